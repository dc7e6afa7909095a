//! Reading a file's plain rows on several threads.
//!
//! A row is plain if reading it changes nothing but the table's place. Stretches of those are read ahead, and
//! the table later passes over each if it comes to stand at its start. It reads all other rows in turn, so
//! quotes over several lines, comments, totals and errors are dealt with as ever.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::Row;
use crate::record::Record;
use crate::row::Dialect;

/// The parts that are read at a time. It is the same for any number of threads, and so are the stretches.
pub(crate) const PARTS: usize = 32;
/// The rest of a part is left to be read in turn after so many stretches, or so many bytes of cells.
const MOST_STRETCHES: usize = 32;
const MOST_BYTES: usize = 1 << 20;
/// The lines that are searched for the plain row after one that is not.
const MOST_SKIPPED: usize = 4;

/// Reads the row at a place. Gives the place of the next, and whether this one is plain.
type ReadAt<'a> = Box<dyn Fn(u64, &mut Record) -> (u64, bool) + Sync + 'a>;

/// A source's rows to come. Their places rise, in a unit of its own.
pub(crate) struct Ahead<'a> {
    /// The place at which each part starts, and then that at which the last ends.
    pub bounds: Vec<u64>,
    pub read: ReadAt<'a>,
}

impl<'a> Ahead<'a> {
    /// Passes each plain row through `step`, which says whether it still is.
    pub fn then(self, step: impl Fn(&mut Record) -> bool + Sync + 'a) -> Self {
        let read = move |place, record: &mut Record| {
            let (next, is_plain) = (self.read)(place, record);
            (next, is_plain && step(record))
        };
        Self { bounds: self.bounds, read: Box::new(read) }
    }

    /// The last is always an empty one at the end of all the parts, so that no row is read ahead twice.
    pub fn stretches<T: Send>(
        &self,
        dialect: &Arc<Dialect>,
        gather: impl Fn(&mut PlainRows<'_>) -> Option<T> + Sync,
    ) -> Vec<Stretch<T>> {
        let stretch = |gathered, places, rows| Stretch { gathered, places, rows, dialect: dialect.clone() };
        let read_part = |part: &[u64]| {
            let row = Row { record: Record::default(), dialect: dialect.clone() };
            let mut rows =
                PlainRows { read: &self.read, row, left: part[0]..part[1], taken: (0, 0), bytes: 0 };
            let next = |_| {
                let start = rows.left.start;
                rows.taken = (0, start);
                let gathered = (!rows.left.is_empty()).then(|| gather(&mut rows))??;
                (rows.taken.0 > 0).then(|| stretch(Some(gathered), start..rows.taken.1, rows.taken.0))
            };
            Vec::from_iter((0..MOST_STRETCHES).filter_map(next))
        };
        let end = self.bounds.last().map(|&end| stretch(None, end..end, 0));
        share(self.bounds.len() > 2, self.bounds.windows(2).collect(), read_part)
            .into_iter()
            .flatten()
            .chain(end)
            .collect()
    }
}

/// Does `work` on each of the `items`, on the threads of the caller's rayon pool if it is in one and that `is_worth_it`.
pub(crate) fn share<T: Send, R: Send>(
    is_worth_it: bool,
    items: Vec<T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    match is_worth_it && rayon::current_thread_index().is_some() {
        true => items.into_par_iter().map(&work).collect(),
        false => items.into_iter().map(work).collect(),
    }
}

/// The rows from the start of a [`Stretch`] on.
pub struct PlainRows<'a> {
    read: &'a ReadAt<'a>,
    row: Row,
    left: Range<u64>,
    /// The rows of the stretch so far, and the place after them.
    taken: (u64, u64),
    bytes: usize,
}

impl PlainRows<'_> {
    /// Offers each row in turn, until one is not plain or `take` refuses it. Call it once. The rows have no [line](Row::line) yet.
    pub fn offer(&mut self, mut take: impl FnMut(&Row) -> bool) {
        while self.read_next() {
            self.row.read_numbers();
            if !take(&self.row) {
                return;
            }
            self.taken = (self.taken.0 + 1, self.left.start);
        }
        // The table passes over blank lines and comments in reading the row after them, so that starts no stretch.
        (0..MOST_SKIPPED).any(|_| self.read_next());
    }

    /// Says whether there was a row, and it was plain.
    #[inline]
    fn read_next(&mut self) -> bool {
        if self.left.is_empty() {
            return false;
        }
        let (next, is_plain) = (self.read)(self.left.start, &mut self.row.record);
        self.bytes += self.row.record.text.len();
        self.left.start = if self.bytes > MOST_BYTES { self.left.end } else { next };
        is_plain && self.bytes <= MOST_BYTES
    }
}

/// Rows that follow one another, and what was gathered from them. See [`Table::read_ahead`](crate::Table::read_ahead).
pub struct Stretch<T> {
    pub(crate) gathered: Option<T>,
    pub(crate) places: Range<u64>,
    pub(crate) rows: u64,
    /// The conventions by which they were read.
    pub(crate) dialect: Arc<Dialect>,
}
