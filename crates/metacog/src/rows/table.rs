//! Rows of one width, side by side in memory.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Writer};

/// Rows of equal width: one `f64` a cell, NaN where missing.
///
/// A position past the end, or a row of another width, is a bug in the caller and may panic.
#[derive(Debug, Clone, PartialEq)]
pub struct Rows {
    width: usize,
    cells: Vec<f64>,
}

/// Archives hold only finite numbers, and no stored cell is this large.
const SAVED_MISSING: f64 = f64::MAX;

/// Moving more cells than this would stall a stream, so their room then grows by this factor instead of doubling.
/// Room that is never written to takes no memory.
const LARGE_CELLS: usize = 1 << 17;
const LARGE_GROWTH: usize = 64;

impl Rows {
    /// No rows yet.
    pub fn new(width: usize) -> Self {
        Self { width: width.max(1), cells: Vec::new() }
    }

    /// Moves the rows out, leaving none.
    pub fn take(&mut self) -> Self {
        core::mem::replace(self, Self::new(self.width))
    }

    /// How many rows of this width fit in `bytes`, from 1 to `most`.
    #[inline]
    pub fn fitting(&self, bytes: usize, most: usize) -> usize {
        (bytes / (8 * self.width)).clamp(1, most.max(1))
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len() / self.width
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Drops every row, and keeps the room.
    pub fn clear(&mut self) {
        self.cells.clear();
    }

    /// One row.
    #[inline]
    pub fn row(&self, index: usize) -> &[f64] {
        &self.cells[index * self.width..][..self.width]
    }

    /// The rows in order.
    pub fn iter(&self) -> core::slice::ChunksExact<'_, f64> {
        self.cells.chunks_exact(self.width)
    }

    /// All the cells, row after row.
    pub fn cells(&self) -> &[f64] {
        &self.cells
    }

    /// Keeps or adds rows until there are `count`, and gives all their cells to write to.
    pub fn resize(&mut self, count: usize) -> &mut [f64] {
        self.cells.resize(count * self.width, 0.0);
        &mut self.cells
    }

    /// Appends a row.
    #[inline]
    pub fn push(&mut self, row: &[f64]) {
        self.cells.extend_from_slice(row);
    }

    /// Overwrites a row, or appends one if `index` is past the end.
    #[inline]
    pub fn put(&mut self, index: usize, row: &[f64]) {
        if index < self.len() {
            self.cells[index * self.width..][..self.width].copy_from_slice(row);
        } else {
            self.push(row);
        }
    }

    /// One row, to write to. If `index` is the length, a row is added, and room is made for no more than `most`.
    #[inline]
    pub fn place(&mut self, index: usize, most: usize) -> &mut [f64] {
        if index * self.width == self.cells.len() {
            if self.cells.len() == self.cells.capacity() {
                let more = if self.cells.len() < LARGE_CELLS { index } else { LARGE_GROWTH * index };
                self.cells.reserve_exact(more.min(most.saturating_sub(index)).max(1) * self.width);
            }
            self.cells.resize(self.cells.len() + self.width, 0.0);
        }
        &mut self.cells[index * self.width..][..self.width]
    }

    /// Exchanges two rows.
    pub fn swap(&mut self, a: usize, b: usize) {
        if let Ok([a, b]) =
            self.cells.get_disjoint_mut([a, b].map(|row| row * self.width..(row + 1) * self.width))
        {
            a.swap_with_slice(b);
        }
    }

    /// Moves the first `count` rows to the end.
    pub fn rotate(&mut self, count: usize) {
        self.cells.rotate_left(count * self.width);
    }

    /// Drops the first `count` rows.
    pub fn drop_first(&mut self, count: usize) {
        self.cells.drain(..count * self.width);
    }

    /// Keeps the first `count` rows.
    pub fn truncate(&mut self, count: usize) {
        self.cells.truncate(count * self.width);
    }

    /// Gives back any room beyond `most` rows.
    pub fn shrink_to(&mut self, most: usize) {
        self.cells.shrink_to(most.saturating_mul(self.width));
    }

    /// A copy of the rows at these positions.
    pub fn select(&self, positions: &[usize]) -> Self {
        let mut cells = Vec::with_capacity(positions.len() * self.width);
        positions.iter().for_each(|&position| cells.extend_from_slice(self.row(position)));
        Self { width: self.width, cells }
    }

    /// Inserts `count` cells of this `value` before cell `at` of every row.
    pub fn widen(&mut self, at: usize, count: usize, value: f64) {
        let mut cells = Vec::with_capacity(self.len() * (self.width + count));
        for row in self.iter() {
            cells.extend(row[..at].iter().chain(core::iter::repeat_n(&value, count)).chain(&row[at..]));
        }
        *self = Self { width: self.width + count, cells };
    }

    /// Writes the cells as one field.
    pub fn save(&self, to: &mut Writer<'_>, name: &str) {
        let finite: Vec<_> =
            self.cells.iter().map(|&cell| if cell.is_nan() { SAVED_MISSING } else { cell }).collect();
        to.reals(name, &finite);
    }

    /// Reads what [`Rows::save`] wrote, and refuses any row that is not `valid`.
    pub fn load(
        from: &Reader<'_>,
        name: &str,
        width: usize,
        valid: impl Fn(&[f64]) -> bool,
    ) -> Result<Self, Error> {
        let mut rows = Self { width, cells: from.all_reals(name)? };
        rows.cells.iter_mut().filter(|cell| **cell == SAVED_MISSING).for_each(|cell| *cell = f64::NAN);
        let whole = rows.cells.len().is_multiple_of(width) && rows.iter().all(valid);
        from.ensure(name, whole, "has rows that do not fit the columns").map(|()| rows)
    }
}
