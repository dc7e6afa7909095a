//! Parquet files, read a batch of rows at a time. Structs are flattened; lists and maps are left out.

mod arrow;
mod codec;
mod column;
mod folder;
mod pages;
mod period;
mod schema;

use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use self::column::Values;
pub(super) use self::folder::open as open_folder;
use self::pages::Pages;
use self::schema::Leaf;
use super::Input;
use super::packed::{Seekable, contain, invalid, push_number};
use crate::limits::MAX_LINE_BYTES;
use crate::record::Record;
use crate::source::{Opened, Source};
use crate::{Error, Kind, Options, Problem};

const FORMAT: &str = "Parquet";
/// Cells decoded at once, over all columns.
const BATCH_CELLS: usize = 1 << 16;

pub(super) fn open(input: Input, options: &Options, notes: &mut Vec<String>) -> Result<Opened, Error> {
    let file = Parquet::open(input, options, notes)?;
    let columns = file.columns().collect();
    Ok(Opened::named(file, columns))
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
    /// An index that comes first, as its name, start and step.
    range: Option<(String, i64, i64)>,
    /// The columns that are read, in the table's order.
    leaves: Vec<Leaf>,
    next_group: usize,
    values: Vec<Box<dyn Values>>,
    /// Rows of the group that are not yet decoded, and rows of the batch that are not yet handed over.
    in_group: usize,
    in_batch: usize,
    line: u64,
}

impl Parquet {
    fn open(input: Input, options: &Options, notes: &mut Vec<String>) -> Result<Self, Error> {
        let bytes = Seekable::new(input)?;
        let metadata =
            contain(FORMAT, || ParquetMetaDataReader::new().parse_and_finish(&bytes).map_err(explain))?;
        let leaves = schema::leaves(metadata.file_metadata(), options, notes)?;
        let range = schema::named_range(metadata.file_metadata());
        Ok(Self {
            range: range
                .filter(|(name, ..)| !options.as_stored && leaves.iter().all(|leaf| leaf.name != *name)),
            bytes,
            metadata,
            leaves,
            next_group: 0,
            values: Vec::new(),
            in_group: 0,
            in_batch: 0,
            line: 0,
        })
    }

    fn columns(&self) -> impl Iterator<Item = (String, Option<Kind>)> {
        let range = self.range.iter().map(|(name, ..)| (name.clone(), Some(Kind::Number)));
        range.chain(self.leaves.iter().map(|leaf| (leaf.name.clone(), leaf.kind)))
    }

    /// Decodes the next rows; `false` at the end.
    fn next_batch(&mut self) -> Result<bool, ParquetError> {
        while self.in_group == 0 {
            let Some(group) = self.metadata.row_groups().get(self.next_group) else { return Ok(false) };
            self.next_group += 1;
            self.in_group = group.num_rows().try_into()?;
            let budget = Arc::default();
            self.values.clear();
            for leaf in &self.leaves {
                let chunk = group
                    .columns()
                    .get(leaf.index)
                    .ok_or_else(|| ParquetError::General("a column is lacking".into()))?;
                let pages = Pages::open(self.bytes.clone(), chunk, self.in_group, Arc::clone(&budget))?;
                self.values.push(column::values(chunk.column_descr_ptr(), pages, leaf.meaning.clone()));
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
            if let Some((_, start, step)) = self.range {
                push_number(record, i128::from(start) + i128::from(step) * i128::from(self.line - 1));
            }
            for values in &mut self.values {
                values.push_next(record);
                if record.text.len() > MAX_LINE_BYTES {
                    break;
                }
            }
            record.check_limits().map_err(|problem| problem.at(self.line))?;
            Ok(true)
        })
    }

    fn progress(&self) -> Option<f64> {
        Some((self.line as f64 / self.metadata.file_metadata().num_rows().max(1) as f64).min(1.0))
    }
}
