//! Users' names as identifiers, which no name can break out of.

use std::collections::HashSet;

/// The longest identifier, before any number that sets it apart.
const LONGEST: usize = 48;

/// Hands out identifiers that differ from each other and from some reserved words, in any letter case.
pub(crate) struct Identifiers(HashSet<String>);

impl Identifiers {
    pub fn without<'a>(reserved: impl IntoIterator<Item = &'a str>) -> Self {
        Self(reserved.into_iter().map(str::to_ascii_lowercase).collect())
    }

    /// The ASCII letters and digits of `name`, with one underscore for each run of anything else.
    pub fn next(&mut self, name: &str) -> String {
        let mut stem =
            Vec::from_iter(name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()))
                .join("_");
        stem.truncate(LONGEST);
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'x');
        }
        let mut choices = [stem.clone()].into_iter().chain((2..).map(|copy| format!("{stem}_{copy}")));
        choices.find(|choice| self.0.insert(choice.to_ascii_lowercase())).unwrap_or_default()
    }
}
