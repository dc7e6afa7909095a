//! What every format gives the reader.

use crate::ahead::Ahead;
use crate::record::Record;
use crate::{Error, Kind};

/// The rows of a file in one format.
pub(crate) trait Source: Send {
    /// Reads the next row; `false` at the end.
    fn read(&mut self, record: &mut Record, notes: &mut Vec<String>) -> Result<bool, Error>;

    /// Whether a row can be read without waiting on a live input.
    fn is_ready(&self) -> bool {
        true
    }

    /// The share of the rows read, where the bytes read do not tell it.
    fn progress(&self) -> Option<f64> {
        None
    }

    /// The rows from its [place](Source::place) on, in parts of at most so many, if threads can share them.
    fn ahead(&mut self, _most_rows: usize) -> Option<Ahead<'_>> {
        None
    }

    /// That of the next row, unless it is holding any back.
    fn place(&self) -> Option<u64> {
        None
    }

    /// Moves on to a place, over so many plain rows, and gives the line of the first.
    fn pass(&mut self, _place: u64, _rows: u64) -> u64 {
        0
    }
}

/// A source that stands before its first row of data. Each of its records has one cell for each column.
pub(crate) struct Opened {
    pub source: Box<dyn Source>,
    /// Each name as written, which may be empty, and the kind if the format declares it.
    pub columns: Vec<(String, Option<Kind>)>,
    pub has_header: bool,
    /// Whether `1.234` has a decimal point unless some cell shows a decimal comma.
    pub presume_point: bool,
}

impl Opened {
    /// A format that names its own columns.
    pub fn named(source: impl Source + 'static, columns: Vec<(String, Option<Kind>)>) -> Self {
        Self { source: Box::new(source), columns, has_header: true, presume_point: true }
    }
}
