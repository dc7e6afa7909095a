//! Parquet files, read a batch of rows at a time. Structs are flattened; lists and maps are left out.

mod column;
mod pages;

use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use self::column::{Meaning, Values};
use self::pages::Pages;
use super::Input;
use super::packed::{Seekable, contain, invalid};
use crate::error::excerpt;
use crate::limits::MAX_COLUMNS;
use crate::record::Record;
use crate::source::{Opened, Source};
use crate::{Error, Problem};

const FORMAT: &str = "Parquet";
/// Cells decoded at once, over all columns.
const BATCH_CELLS: usize = 1 << 16;

pub(super) fn open(input: Input, notes: &mut Vec<String>) -> Result<Opened, Error> {
    let bytes = Seekable::new(input)?;
    let metadata =
        contain(FORMAT, || ParquetMetaDataReader::new().parse_and_finish(&bytes).map_err(explain))?;
    let schema = metadata.file_metadata().schema_descr();
    if schema.num_columns() > MAX_COLUMNS {
        return Err(Problem::TooManyColumns.into());
    }
    let (mut leaves, mut columns, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
    for (index, leaf) in schema.columns().iter().enumerate() {
        let name = leaf.path().string();
        match Meaning::of(leaf) {
            // pandas stores an unnamed index after the columns, where it would be taken for the target.
            _ if name.starts_with("__index_level_") && schema.num_columns() > 1 => {}
            Some(meaning) => {
                leaves.push((index, meaning));
                columns.push((name.trim().to_owned(), meaning.kind()));
            }
            None => left_out.push(name),
        }
    }
    if columns.is_empty() {
        return Err(Problem::Unsupported("no column holds plain numbers, times or text").into());
    }
    if let Some(first) = left_out.first() {
        notes.push(format!(
            "columns of lists, maps or binary data are left out, such as `{}`",
            excerpt(first)
        ));
    }
    let source = Parquet {
        bytes,
        metadata,
        leaves,
        next_group: 0,
        values: Vec::new(),
        in_group: 0,
        in_batch: 0,
        line: 0,
    };
    Ok(Opened::named(source, columns))
}

/// Turns the library's error into ours, which it may carry.
fn explain(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast::<Problem>()
            .map_or_else(|cause| invalid(FORMAT, cause), |problem| (*problem).into()),
        ParquetError::General(reason) | ParquetError::EOF(reason) => invalid(FORMAT, reason),
        other => invalid(FORMAT, other),
    }
}

struct Parquet {
    bytes: Seekable,
    metadata: ParquetMetaData,
    /// The columns that are read, by their index in the file.
    leaves: Vec<(usize, Meaning)>,
    next_group: usize,
    values: Vec<Box<dyn Values>>,
    /// Rows of the group that are not yet decoded, and rows of the batch that are not yet handed over.
    in_group: usize,
    in_batch: usize,
    line: u64,
}

impl Parquet {
    /// Decodes the next rows; `false` at the end.
    fn next_batch(&mut self) -> Result<bool, ParquetError> {
        while self.in_group == 0 {
            let Some(group) = self.metadata.row_groups().get(self.next_group) else { return Ok(false) };
            self.next_group += 1;
            self.in_group = group.num_rows().try_into()?;
            let budget = Arc::default();
            self.values.clear();
            for &(index, meaning) in &self.leaves {
                let chunk = group
                    .columns()
                    .get(index)
                    .ok_or_else(|| ParquetError::General("a column is lacking".into()))?;
                let pages = Pages::open(self.bytes.clone(), chunk, self.in_group, Arc::clone(&budget))?;
                self.values.push(column::values(chunk.column_descr_ptr(), pages, meaning));
            }
        }
        self.in_batch = self.in_group.min((BATCH_CELLS / self.leaves.len()).clamp(1, 256));
        self.in_group -= self.in_batch;
        self.values.iter_mut().try_for_each(|values| values.decode(self.in_batch)).map(|()| true)
    }
}

impl Source for Parquet {
    fn read(&mut self, record: &mut Record, _: &mut Vec<String>) -> Result<bool, Error> {
        contain(FORMAT, || {
            if self.in_batch == 0 && !self.next_batch().map_err(explain)? {
                return Ok(false);
            }
            self.in_batch -= 1;
            self.line += 1;
            record.clear(self.line);
            for values in &mut self.values {
                values.push_next(record);
                record.check_limits().map_err(|problem| problem.at(self.line))?;
            }
            Ok(true)
        })
    }

    fn progress(&self) -> Option<f64> {
        Some((self.line as f64 / self.metadata.file_metadata().num_rows().max(1) as f64).min(1.0))
    }
}
