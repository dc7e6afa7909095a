//! What one cell says, taken by itself.

pub(crate) mod number;
pub(crate) mod time;

/// Removes outer spaces, the NULs and end-of-file marks of old exports, and the byte-order mark that
/// concatenating files leaves mid-way.
#[inline]
pub(crate) fn trim(cell: &str) -> &str {
    let bytes = cell.as_bytes();
    if bytes.first().is_some_and(u8::is_ascii_graphic) && bytes.last().is_some_and(u8::is_ascii_graphic) {
        return cell;
    }
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\x1a' | '\u{feff}' | '\u{200b}'))
}

/// Whether a trimmed cell stands for no value. `Na` does not: it is sodium. Nor does `None`, a common level.
#[inline]
pub fn is_missing(cell: &str) -> bool {
    cell.len() <= 4
        && (matches!(cell, "" | "?" | "NA" | "na" | "<NA>" | "NaT" | "\\N")
            || ["nan", "-nan", "null", "n/a", "#n/a"].iter().any(|word| cell.eq_ignore_ascii_case(word)))
}

/// Whether a trimmed cell is a number or a time under some convention.
pub(crate) fn is_value(cell: &str) -> bool {
    number::Numeral::read(cell).is_some() || time::Stamp::read(cell).is_some()
}

/// The readings of a cell under two rival conventions, such as the two decimal marks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Readings(pub [Option<f64>; 2]);

impl Readings {
    /// The only convention under which the cell makes sense, if there is just one.
    pub fn evidence(self) -> Option<usize> {
        match self.0 {
            [Some(_), None] => Some(0),
            [None, Some(_)] => Some(1),
            _ => None,
        }
    }

    /// The value, unless it depends on the convention.
    pub fn agreed(self) -> Option<f64> {
        match self.0 {
            [Some(first), Some(second)] if first != second => None,
            [first, second] => first.or(second),
        }
    }
}
