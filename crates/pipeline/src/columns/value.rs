//! Cells and columns, as a caller hands them in.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::Error;

/// Numbers are limited to this size, so that differences between them are finite.
pub(crate) const LARGEST: f64 = 1e300;

/// One cell of a row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// No value. An input is filled in; a row with no target is not learnt.
    Missing,
    /// A number. NaN counts as missing, and an infinity is refused.
    Number(f64),
    /// A number with its spelling, so that a label such as `01` or `+1` is kept as written.
    Written(f64, &'a str),
    /// A moment, in seconds since 1970.
    Time(f64),
    /// A category or a label.
    Text(&'a str),
}

impl Value<'_> {
    /// The kind of column that this value belongs in: [`Kind::Unknown`] if it is missing.
    pub fn kind(self) -> Kind {
        match self {
            Self::Missing => Kind::Unknown,
            Self::Number(number) | Self::Written(number, _) | Self::Time(number) if number.is_nan() => {
                Kind::Unknown
            }
            Self::Text(text) if text.trim().is_empty() => Kind::Unknown,
            Self::Number(_) | Self::Written(..) => Kind::Number,
            Self::Time(_) => Kind::Time,
            Self::Text(_) => Kind::Text,
        }
    }

    /// Whether the cell holds nothing.
    pub fn is_missing(self) -> bool {
        self.kind() == Kind::Unknown
    }

    /// The cell as one of a numeric `column`: NaN if it is missing, and an error if it is not a number.
    pub fn number(self, column: &str) -> Result<f64, Error> {
        match self {
            _ if self.is_missing() => Ok(f64::NAN),
            Self::Number(number) | Self::Written(number, _) | Self::Time(number) if number.is_finite() => {
                Ok(number.clamp(-LARGEST, LARGEST))
            }
            _ => {
                let found = spelling(self).unwrap_or_default().chars().take(40).collect();
                Err(Error::NotANumber { column: column.to_owned(), found })
            }
        }
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Numbers.
    Number,
    /// Dates or times.
    Time,
    /// Categories.
    Text,
    /// To be settled by the first value that is not missing.
    Unknown,
}

/// A named input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), kind: Kind::Unknown }
    }
}

/// The position of the name `wanted`: an exact match, or else one that differs in case or outer spaces.
pub fn position_of<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str> + Clone) -> Option<usize> {
    let key = folded(wanted);
    let exact = names.clone().into_iter().position(|name| name == wanted);
    exact.or_else(|| names.into_iter().position(|name| folded(name) == key))
}

/// Text without outer spaces, in lower case and usual width, and with each accent composed with its letter.
pub fn folded(text: &str) -> String {
    let lower = text.trim().to_lowercase();
    // NFKC would also make `m2` of `m²`.
    let narrow = |c: char| match c {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(c) - 0xfee0) as u8),
        _ => c,
    };
    if lower.is_ascii() { lower } else { lower.nfc().map(narrow).collect() }
}

/// A value as the text of a label or level, or `None` if it is missing.
pub(crate) fn spelling(value: Value<'_>) -> Option<Cow<'_, str>> {
    match value {
        _ if value.is_missing() => None,
        Value::Text(text) | Value::Written(_, text) => Some(text.into()),
        // Adding 0 turns −0 into 0.
        Value::Number(number) | Value::Time(number) => Some((number + 0.0).to_string().into()),
        Value::Missing => None,
    }
}
