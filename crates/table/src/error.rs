use std::borrow::Cow;
use std::fmt::{self, Write};

use crate::limits::{
    MAX_BLANK_BYTES, MAX_BLANK_LINES, MAX_COLUMNS, MAX_EXPANSION, MAX_LINE_BYTES, MAX_UNPACKED_BYTES,
};

/// A [`Problem`] and where it is. It displays as one line that is safe to print on a terminal.
#[derive(Debug)]
pub struct Error(Box<Located>);

#[derive(Debug)]
struct Located {
    file: String,
    line: Option<u64>,
    column: Option<String>,
    problem: Problem,
}

/// Why a file, a row or a cell could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Problem {
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("`{0}` is not a known encoding; try windows-1252, shift_jis or utf-16le")]
    UnknownEncoding(String),
    #[error("the text is not UTF-8; name its encoding, as in --encoding windows-1252")]
    NotUtf8,
    #[error("this is not a table in a known format; if it is UTF-16 text, pass --encoding utf-16le")]
    Binary,
    #[error("the delimiter must be an ASCII character other than a quote or a line end")]
    BadDelimiter,
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("not valid {format}: {reason}")]
    BadFile { format: &'static str, reason: String },
    #[error("only one of this part and `{first}` has the column `{column}`; give each part the same columns")]
    OtherColumns { first: String, column: String },
    #[error("`{0}` is several labels, and multilabel data is not read; write a file for each label")]
    Multilabel(String),
    #[error("there is no sheet `{wanted}`; the sheets are {present}")]
    NoSuchSheet { wanted: String, present: String },

    #[error("the row is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    #[error("there are more columns than the limit of {MAX_COLUMNS}")]
    TooManyColumns,
    #[error("a run of blank lines is past the limit of {MAX_BLANK_LINES} lines or {} MiB", MAX_BLANK_BYTES >> 20)]
    TooManyBlankLines,
    #[error("{0} is larger than the limit of {mib} MiB; save the data as CSV", mib = MAX_UNPACKED_BYTES >> 20)]
    TooLarge(&'static str),
    #[error("the workbook unpacks to more than the limit of {MAX_EXPANSION} times its size")]
    TooCompressed,

    #[error(
        "`{0}` could have a decimal mark or a thousands separator; pass --decimal point or --decimal comma"
    )]
    AmbiguousNumber(String),
    #[error(
        "`{0}` could have the day or the month first; pass --date-order day-first or --date-order month-first"
    )]
    AmbiguousDate(String),

    #[error("the row has {found} {}, but the table has {expected}", if *found == 1 { "column" } else { "columns" })]
    Ragged { found: usize, expected: usize },
    #[error("a quote opens here and is not closed; close it, or write a quote within a cell as \"\"")]
    UnclosedQuote,
    #[error("not a valid {format} row: {reason}")]
    BadRow { format: &'static str, reason: String },
    #[error("`{0}` is not a number")]
    NotANumber(String),
    #[error("`{0}` is not a finite number")]
    NotFinite(String),
    #[error("`{value}` is not a number with a decimal {mark}, as this column's are; see --decimal")]
    OtherDecimal { value: String, mark: &'static str },
    #[error("`{value}` is not in {unit}, as this column's numbers are; convert it")]
    OtherUnit { value: String, unit: &'static str },
    #[error("`{0}` is not a date or a time")]
    NotATime(String),
    #[error("`{value}` is not a date with the {first} first, as this column's are; see --date-order")]
    OtherDateOrder { value: String, first: &'static str },
}

impl Error {
    /// Whether only one row is at fault, so that reading can go on with the next.
    pub fn is_bad_row(&self) -> bool {
        use Problem::*;
        matches!(
            self.0.problem,
            Ragged { .. }
                | NotUtf8
                | UnclosedQuote
                | BadRow { .. }
                | NotANumber(_)
                | NotFinite(_)
                | OtherDecimal { .. }
                | OtherUnit { .. }
                | NotATime(_)
                | OtherDateOrder { .. }
        )
    }

    /// What is wrong.
    pub fn problem(&self) -> &Problem {
        &self.0.problem
    }

    /// The line, counted from 1. In a workbook or a Parquet file it is the row.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// Names the file, unless one within a folder is named already.
    pub(crate) fn in_file(mut self, file: &str) -> Self {
        if self.0.file.is_empty() {
            file.clone_into(&mut self.0.file);
        }
        self
    }

    pub(crate) fn in_column(mut self, column: &str) -> Self {
        self.0.column = Some(excerpt(column));
        self
    }
}

impl Problem {
    pub(crate) fn at(self, line: u64) -> Error {
        let mut error = Error::from(self);
        error.0.line = Some(line);
        error
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self(Box::new(Located { file: String::new(), line: None, column: None, problem }))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Problem::Io(error).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Located { file, line, column, problem } = &*self.0;
        let mut message = file.clone();
        if let Some(line) = line {
            write!(message, ", line {line}")?;
        }
        if let Some(column) = column {
            write!(message, ", column `{column}`")?;
        }
        write!(message, ": {problem}")?;
        formatter.write_str(&escape_controls(&message))
    }
}

impl std::error::Error for Error {}

/// Spells out the characters that a terminal would obey, as `\n` or `\u{1b}`: the controls, the line
/// separators, and those that reverse the direction of text.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    escape_controls_with(text, |escaped, control| escaped.extend(control.escape_default()))
}

pub(crate) fn escape_controls_with(text: &str, spell: impl Fn(&mut String, char)) -> Cow<'_, str> {
    let is_obeyed =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_obeyed) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_obeyed(c) { spell(&mut escaped, c) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// As much of a file's text as a message has room for.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
