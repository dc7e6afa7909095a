//! Cuts a line of delimited text into cells.
//!
//! The `csv` crate would skip blank lines, which are the gaps of a one-column series, would let an unclosed
//! quote swallow the file, and cannot split at runs of spaces.

use crate::limits::MAX_COLUMNS;
use crate::record::{Form, Record, Span};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Separator {
    /// An ASCII character.
    Byte(u8),
    /// Any run of spaces and tabs.
    Spaces,
    /// Two or more spaces, as between aligned cells that have single spaces within them.
    Gaps,
    /// There is one column.
    None,
}

/// How a line left its row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Split {
    Complete,
    /// Within a quoted cell, which starts at this offset of the record's text.
    InQuotes(usize),
    /// A quote from an earlier line was "closed" by what is really the opening quote of another cell.
    Mismatched,
}

impl Separator {
    /// Starts a row with `line`. Stops just past the limit on columns.
    #[inline]
    pub fn start(self, number: u64, line: &str, record: &mut Record) -> Split {
        record.clear(number);
        match self {
            Self::Byte(separator)
                if line.len() < MAX_COLUMNS && memchr::memchr(b'"', line.as_bytes()).is_none() =>
            {
                record.text.push_str(line);
                split_unquoted(line.as_bytes(), separator, &mut record.spans);
                Split::Complete
            }
            _ => self.split(line, record),
        }
    }

    /// Goes on with a row that was left [`Split::InQuotes`] at `start`.
    pub fn resume(self, start: usize, line: &str, record: &mut Record) -> Split {
        record.text.push('\n');
        let Some(rest) = unquote(line, &mut record.text) else { return Split::InQuotes(start) };
        record.spans.push(Span::new(start, record.text.len(), Form::Quoted));
        match self.cut(rest) {
            (junk, _) if !junk.trim().is_empty() => Split::Mismatched,
            (_, Some(rest)) => self.split(rest, record),
            (_, None) => Split::Complete,
        }
    }

    fn split(self, line: &str, record: &mut Record) -> Split {
        let mut next = Some(if self.is_blank() { line.trim_start_matches([' ', '\t']) } else { line });
        while let Some(text) = next.filter(|_| record.len() <= MAX_COLUMNS) {
            let start = record.text.len();
            if let Some(quoted) = text.trim_start_matches([' ', '\u{feff}']).strip_prefix('"') {
                let Some(rest) = unquote(quoted, &mut record.text) else { return Split::InQuotes(start) };
                let (junk, rest) = self.cut(rest);
                // As in `"Big" Jim`, the quotes were part of the text.
                if !junk.trim().is_empty() {
                    record.text.insert(start, '"');
                    record.text.push('"');
                    record.text.push_str(junk);
                }
                record.spans.push(Span::new(start, record.text.len(), Form::Quoted));
                next = rest;
            } else {
                let (cell, rest) = self.cut(text);
                record.push(cell);
                next = rest;
            }
        }
        Split::Complete
    }

    /// The text before the first separator, and the text after it if there is one.
    fn cut(self, text: &str) -> (&str, Option<&str>) {
        let position = match self {
            Self::Byte(separator) => text.bytes().position(|byte| byte == separator),
            Self::Spaces => text.bytes().position(|byte| byte == b' ' || byte == b'\t'),
            Self::Gaps => text.as_bytes().windows(2).position(|pair| pair == b"  "),
            Self::None => None,
        };
        let Some(position) = position else { return (text, None) };
        let (cell, rest) = (&text[..position], &text[position + 1..]);
        if self.is_blank() {
            (cell, Some(rest.trim_start_matches([' ', '\t'])).filter(|rest| !rest.is_empty()))
        } else {
            (cell, Some(rest))
        }
    }

    pub fn is_blank(self) -> bool {
        matches!(self, Self::Spaces | Self::Gaps)
    }
}

/// Looks at eight bytes at a time: cells are too short for `memchr` and too irregular for a branch on each byte.
fn split_unquoted(line: &[u8], separator: u8, spans: &mut Vec<Span>) {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    let (words, tail) = line.as_chunks::<8>();
    let mut last = [!separator; 8];
    last[..tail.len()].copy_from_slice(tail);
    let mut start = 0;
    for (index, word) in words.iter().chain([&last]).enumerate() {
        let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([separator; 8]);
        // The top bit of each byte that is zero.
        let mut matches = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        while matches != 0 {
            let end = 8 * index + matches.trailing_zeros() as usize / 8;
            spans.push(Span::new(start, end, Form::Bare));
            start = end + 1;
            matches &= matches - 1;
        }
    }
    spans.push(Span::new(start, line.len(), Form::Bare));
}

/// Appends `text` up to its closing quote to `cell`, and returns what follows; `None` if it has none.
fn unquote<'a>(mut text: &'a str, cell: &mut String) -> Option<&'a str> {
    while let Some((piece, rest)) = text.split_once('"') {
        cell.push_str(piece);
        let Some(after_doubled) = rest.strip_prefix('"') else { return Some(rest) };
        cell.push('"');
        text = after_doubled;
    }
    cell.push_str(text);
    None
}
