//! Tells a file's format from its first bytes and lines, and opens it as a [`Source`] of records.

mod arff;
mod delimited;
mod input;
mod json;
mod libsvm;
#[cfg(any(feature = "parquet", feature = "xlsx"))]
mod packed;
#[cfg(feature = "parquet")]
mod parquet;
mod split;
#[cfg(feature = "xlsx")]
mod xlsx;

use input::Container;
pub(crate) use input::{Input, Progress};

use crate::lines::{Lines, is_substantial};
use crate::record::Record;
use crate::value::trim;
use crate::{Error, Kind, Options, Problem};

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
    fn named(source: impl Source + 'static, columns: Vec<(String, Option<Kind>)>) -> Self {
        Self { source: Box::new(source), columns, has_header: true, presume_point: true }
    }
}

pub(crate) fn open(mut input: Input, options: &Options, notes: &mut Vec<String>) -> Result<Opened, Error> {
    match input.unpack()? {
        Container::Text => open_text(input, options, notes),
        #[cfg(feature = "xlsx")]
        Container::Zip => xlsx::open(input, options, notes),
        #[cfg(feature = "parquet")]
        Container::Parquet => parquet::open(input, notes),
        other => Err(Problem::Unsupported(other.refusal()).into()),
    }
}

fn open_text(input: Input, options: &Options, notes: &mut Vec<String>) -> Result<Opened, Error> {
    let path = input.path();
    let mut lines = Lines::new(input, options)?;
    let mut may_grow = lines.look_ahead()?;
    while may_grow && !lines.is_ready() {
        may_grow = lines.look_ahead()?;
    }
    let mut rows = lines.head().iter().filter(|line| is_substantial(line)).map(|line| trim(line));
    let first = rows.clone().next().unwrap_or_default();
    // Padding NULs come in runs; in UTF-16 and in binary files they stand between other characters.
    if first.split('\0').filter(|piece| piece.len() == 1).count() > 2 {
        Err(Problem::Binary.into())
    } else if options.delimiter.is_some() {
        delimited::open(lines, may_grow, options, notes)
    } else if arff::starts(first) {
        arff::open(lines)
    } else if json::starts(first) {
        json::open(lines)
    } else if rows.clone().take(20).any(libsvm::is_row) && rows.by_ref().take(2).all(libsvm::may_be_row) {
        libsvm::open(lines, path, options)
    } else {
        delimited::open(lines, may_grow, options, notes)
    }
}
