//! A rule file as words, quoted names and marks.

use super::fault;
use crate::Error;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Token {
    pub text: String,
    /// A name in quotes is never a keyword.
    pub is_quoted: bool,
    pub line: usize,
    /// Whether a space stood before it.
    pub is_spaced: bool,
}

impl Token {
    /// Whether it is this keyword or mark, in any letter case.
    pub fn is(&self, keyword: &str) -> bool {
        !self.is_quoted && self.text.eq_ignore_ascii_case(keyword)
    }

    pub fn is_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is(keyword))
    }
}

/// These stand alone, even with no space beside them.
pub(super) const MARKS: [char; 5] = ['(', ')', ',', '×', '±'];
/// Word processors turn straight quotes into these.
const QUOTES: [char; 3] = ['"', '“', '”'];

pub(super) fn is_special(c: char) -> bool {
    MARKS.contains(&c) || QUOTES.contains(&c) || c.is_whitespace()
}

/// Whether a line is a heading such as `Rule 3: covers 50 rows`.
fn is_heading(line: &str) -> bool {
    let number = line.trim_start().strip_prefix("Rule ").and_then(|rest| rest.split_once(':'));
    let opens_rule = |word: &str| {
        ["IF", "FIXED", "START", "OTHERWISE"].iter().any(|first| first.eq_ignore_ascii_case(word))
    };
    number.is_some_and(|(number, rest)| {
        number.parse::<u32>().is_ok() && !rest.split_whitespace().next().is_some_and(opens_rule)
    })
}

pub(super) fn of(text: &str) -> Result<Vec<Token>, Error> {
    let mut tokens = Vec::new();
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    for (mut rest, line) in text.split(['\n', '\r']).zip(1..).filter(|(line, _)| !is_heading(line)) {
        // A rule may follow its number on the same line.
        rest = rest
            .trim_start()
            .strip_prefix("Rule ")
            .and_then(|after| after.split_once(':'))
            .filter(|(number, _)| number.parse::<u32>().is_ok())
            .map_or(rest, |(_, rule)| rule);
        while let Some(first) = rest.trim_start().chars().next().filter(|&first| first != '#') {
            let (is_spaced, start) = (rest.starts_with(char::is_whitespace), rest.trim_start());
            let text;
            (text, rest) = if QUOTES.contains(&first) {
                quoted(&start[first.len_utf8()..], first)
                    .ok_or_else(|| fault(line, "a name in quotes is not closed, or has an unknown escape"))?
            } else {
                let end = if MARKS.contains(&first) {
                    first.len_utf8()
                } else {
                    start.find(is_special).unwrap_or(start.len())
                };
                (start[..end].to_owned(), &start[end..])
            };
            tokens.push(Token { text, is_quoted: QUOTES.contains(&first), line, is_spaced });
        }
    }
    Ok(tokens)
}

/// The name up to the quote that closes `opening`, and what follows. Escapes are Rust's.
fn quoted(text: &str, opening: char) -> Option<(String, &str)> {
    let (mut name, mut rest) = (String::new(), text.chars());
    loop {
        name.push(match rest.next()? {
            '"' => return Some((name, rest.as_str())),
            '”' if opening != '"' => return Some((name, rest.as_str())),
            '\\' => match rest.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'u' => {
                    let (digits, after) = rest.as_str().strip_prefix('{')?.split_once('}')?;
                    rest = after.chars();
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
                }
                other => Some(other).filter(|other| ['"', '\\'].contains(other))?,
            },
            other => other,
        });
    }
}
