//! Rows that are read together, so that the next ones can be read while these are used.

use table::{Error, Row, Table};

/// A run ends at so many rows or bytes. Threads wait for each other once in each.
const MOST_ROWS: usize = 2048;
const MOST_BYTES: usize = 1 << 20;
/// The rows whose numbers one thread reads at a time.
const SHARE: usize = 128;

/// How reading stands after a run.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// As [`Table::progress`] and [`Table::is_ready`].
    pub progress: Option<f64>,
    pub is_ready: bool,
}

#[derive(Default)]
pub struct Run {
    /// Those after the first `count` are kept for their buffers.
    rows: Vec<Row>,
    count: usize,
    /// What came in place of the next row.
    pub error: Option<Error>,
    pub is_last: bool,
    pub reading: Reading,
}

impl Run {
    pub fn rows(&self) -> &[Row] {
        &self.rows[..self.count]
    }

    /// Reads the next rows. From a pipe it takes one, since the next may be long in coming.
    pub fn refill(&mut self, table: &mut Table) {
        let (most, mut bytes) = (if table.is_whole() { MOST_ROWS } else { 1 }, 0);
        self.count = 0;
        while self.count < most && bytes < MOST_BYTES && self.error.is_none() && !self.is_last {
            self.rows.resize_with(self.rows.len().max(self.count + 1), Row::default);
            match table.read_row(&mut self.rows[self.count]) {
                Ok(true) => (bytes, self.count) = (bytes + self.rows[self.count].bytes(), self.count + 1),
                Ok(false) => self.is_last = true,
                Err(error) => (self.is_last, self.error) = (!error.is_bad_row(), Some(error)),
            }
        }
        // A long row must not leave its buffer behind in every place.
        self.rows.truncate(self.count + 1);
        if self.count > 1 {
            seqcog::parallel::map(self.rows[..self.count].chunks_mut(SHARE), |rows| {
                rows.iter_mut().for_each(Row::read_numbers)
            });
        }
        self.reading = Reading { progress: table.progress(), is_ready: table.is_ready() };
    }
}
