//! Numbers for the labels, or the levels of a category, in order of first appearance.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

/// Booleans as Python, JSON and spreadsheets write them. Their case is the format's, so it is never kept.
const TRUTHS: [[&str; 3]; 2] = [["True", "true", "TRUE"], ["False", "false", "FALSE"]];

#[derive(Debug, Clone)]
pub(crate) struct Dictionary {
    keep_case: bool,
    /// The first spelling of each entry.
    spellings: Vec<Arc<str>>,
    /// Entries by key, and by first spelling as a short cut.
    numbers: HashMap<Arc<str>, usize>,
}

impl Dictionary {
    pub fn new(keep_case: bool) -> Self {
        Self { keep_case, spellings: Vec::new(), numbers: HashMap::new() }
    }

    pub fn of(keep_case: bool, spellings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut dictionary = Self::new(keep_case);
        spellings.into_iter().for_each(|spelling| _ = dictionary.add(spelling.as_ref()));
        dictionary
    }

    pub fn spellings(&self) -> &[Arc<str>] {
        &self.spellings
    }

    pub fn len(&self) -> usize {
        self.spellings.len()
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        let found = self.numbers.get(text).or_else(|| self.numbers.get(&*self.key(text)));
        let spellings = || TRUTHS.iter().find(|spellings| spellings.contains(&text));
        found.or_else(|| spellings()?.iter().find_map(|spelling| self.numbers.get(*spelling))).copied()
    }

    /// Adds an entry that [`Dictionary::find`] did not find.
    pub fn add(&mut self, text: &str) -> usize {
        let spelling: Arc<str> = if self.keep_case { text } else { text.trim() }.into();
        // A stored model may have two entries that now share a key.
        self.numbers.entry(self.key(text).into()).or_insert(self.spellings.len());
        self.numbers.insert(spelling.clone(), self.len());
        self.spellings.push(spelling);
        self.len() - 1
    }

    /// What two spellings of one entry have in common. `+1` and `1.0` are `1`, but `01` is a code of its own.
    fn key<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let trimmed = text.trim();
        let whole = match trimmed.split_once(['.', ',']) {
            Some((whole, "0" | "00")) => whole,
            _ => trimmed,
        };
        let whole = whole.strip_prefix('+').unwrap_or(whole);
        let digits = whole.strip_prefix('-').unwrap_or(whole);
        if self.keep_case {
            text.into()
        } else if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            whole.into()
        } else {
            crate::columns::value::folded(trimmed).into()
        }
    }
}
