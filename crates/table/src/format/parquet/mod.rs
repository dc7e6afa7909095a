//! Parquet files, read a batch of rows at a time. Structs are flattened; lists and maps are left out.

mod arrow;
mod codec;
mod column;
mod folder;
mod pages;
mod period;
mod schema;

use std::ops::Range;
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use self::column::Values;
pub(super) use self::folder::open as open_folder;
use self::pages::Pages;
use self::schema::Leaf;
use super::Input;
use super::packed::{Seekable, contain, invalid, push_number};
use crate::ahead::{Ahead, PARTS, share};
use crate::limits::MAX_LINE_BYTES;
use crate::record::Record;
use crate::source::{Opened, Source};
use crate::{Error, Kind, Options, Problem};

const FORMAT: &str = "Parquet";
/// The cells that are decoded at once, over all columns, and about the most bytes of those.
const BATCH_CELLS: usize = 1 << 18;
const BATCH_BYTES: usize = 16 << 20;
/// The cells that are worth handing to a thread.
const PART_CELLS: usize = BATCH_CELLS / PARTS;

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
    /// The group's rows after the batch.
    in_group: usize,
    /// The places of the rows that every column has decoded. A row's place is the number of those before it.
    batch: Range<u64>,
    place: u64,
    /// What cut the batch short.
    failure: Option<Error>,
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
            batch: 0..0,
            place: 0,
            failure: None,
        })
    }

    fn columns(&self) -> impl Iterator<Item = (String, Option<Kind>)> {
        let range = self.range.iter().map(|(name, ..)| (name.clone(), Some(Kind::Number)));
        range.chain(self.leaves.iter().map(|leaf| (leaf.name.clone(), leaf.kind)))
    }

    /// Opens the next group that has rows; `false` at the end.
    fn next_group(&mut self) -> Result<bool, ParquetError> {
        while self.in_group == 0 {
            let Some(group) = self.metadata.row_groups().get(self.next_group) else { return Ok(false) };
            self.next_group += 1;
            (self.in_group, self.batch) = (group.num_rows().try_into()?, self.place..self.place);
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
        Ok(true)
    }

    /// Decodes the next rows; `false` at the end.
    fn next_batch(&mut self) -> Result<bool, Error> {
        self.failure.take().map_or(Ok(()), Err)?;
        if !contain(FORMAT, || self.next_group().map_err(explain))? {
            return Ok(false);
        }
        let (columns, used) = (self.leaves.len(), (self.batch.end - self.batch.start) as usize);
        let wanted = self.in_group.min(BATCH_CELLS.div_ceil(columns));
        let failures = share(wanted * columns > PART_CELLS, self.values.iter_mut().collect(), |values| {
            contain(FORMAT, || values.decode(used, wanted, BATCH_BYTES / columns).map_err(explain)).err()
        });
        self.failure = failures.into_iter().flatten().next();
        let rows = self.values.iter().map(|values| values.rows()).fold(wanted, usize::min);
        (self.in_group, self.batch) = (self.in_group - rows, self.place..self.place + rows as u64);
        Ok(true)
    }

    /// Reads the row of the batch at that `place`.
    #[inline]
    fn read_at(&self, place: u64, record: &mut Record) -> Result<(), Error> {
        record.clear(place + 1);
        if let Some((_, start, step)) = self.range {
            push_number(record, i128::from(start) + i128::from(step) * i128::from(place));
        }
        contain(FORMAT, || {
            for values in &self.values {
                values.push((place - self.batch.start) as usize, record);
                if record.text.len() > MAX_LINE_BYTES {
                    break;
                }
            }
            record.check_limits().map_err(|problem| problem.at(place + 1))
        })
    }
}

impl Source for Parquet {
    fn read(&mut self, record: &mut Record, _: &mut Vec<String>) -> Result<bool, Error> {
        while self.place == self.batch.end {
            if !self.next_batch()? {
                return Ok(false);
            }
        }
        self.place += 1;
        self.read_at(self.place - 1, record).map(|()| true)
    }

    fn progress(&self) -> Option<f64> {
        Some((self.place as f64 / self.metadata.file_metadata().num_rows().max(1) as f64).min(1.0))
    }

    fn ahead(&mut self, most_rows: usize) -> Option<Ahead<'_>> {
        let starts =
            (self.place..self.batch.end).step_by(most_rows.min(PART_CELLS.div_ceil(self.leaves.len())));
        let bounds = starts.chain([self.batch.end]).take(PARTS + 1).collect();
        Some(Ahead {
            bounds,
            read: Box::new(|place, record| (place + 1, self.read_at(place, record).is_ok())),
        })
    }

    fn place(&self) -> Option<u64> {
        Some(self.place)
    }

    fn pass(&mut self, place: u64, _: u64) -> u64 {
        std::mem::replace(&mut self.place, place) + 1
    }
}
