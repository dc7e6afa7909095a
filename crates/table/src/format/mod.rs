//! Tells a file's format from its first bytes and lines, and opens it as a [`Source`](crate::source::Source) of records.

mod arff;
mod delimited;
#[cfg(feature = "gzip")]
mod gzip;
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

use std::path::Path;

use input::Container;
pub(crate) use input::{Input, Progress};

use crate::lines::{Lines, is_substantial};
use crate::source::Opened;
use crate::value::trim;
use crate::{Error, Options, Problem};

pub(crate) fn open(mut input: Input, options: &Options, notes: &mut Vec<String>) -> Result<Opened, Error> {
    match input.unpack()? {
        Container::Text => open_text(input, options, notes),
        #[cfg(feature = "xlsx")]
        Container::Zip => xlsx::open(input, options, notes),
        #[cfg(feature = "parquet")]
        Container::Parquet => parquet::open(input, options, notes),
        other => Err(Problem::Unsupported(other.refusal()).into()),
    }
}

/// Opens a folder of Parquet files as one table.
#[cfg_attr(not(feature = "parquet"), expect(unused_variables, clippy::ptr_arg))]
pub(crate) fn open_folder(path: &Path, options: &Options, notes: &mut Vec<String>) -> Result<Opened, Error> {
    #[cfg(feature = "parquet")]
    return parquet::open_folder(path, options, notes);
    #[cfg(not(feature = "parquet"))]
    Err(Problem::Unsupported("reading a folder needs the `parquet` feature").into())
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
        arff::open(lines, options, notes)
    } else if json::starts(first) {
        json::open(lines)
    } else if rows.clone().take(20).any(libsvm::is_row) && rows.by_ref().take(2).all(libsvm::may_be_row) {
        libsvm::open(lines, path, options)
    } else {
        delimited::open(lines, may_grow, options, notes)
    }
}
