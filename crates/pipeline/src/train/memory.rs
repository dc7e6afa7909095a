//! The rows that the pipeline remembers: to survey, to brief a challenger, and to profile a model.

use learner::{Error, Random, Reader, Writer};
use metacog::rows::Rows;

use crate::columns::schema::Schema;

/// The latest rows that are kept.
pub(crate) const RECENT: usize = 200;
/// Older rows kept, and the most bytes that they may take.
const RESERVOIR: (usize, usize) = (800, 8_000_000);

#[derive(Debug, Clone)]
pub(crate) struct Remembered {
    /// The last [`RECENT`] rows, as a ring.
    recent: Rows,
    /// A fair sample of the rows before those.
    older: Rows,
    random: Random,
    rows: u64,
}

impl Remembered {
    pub fn new(width: usize, seed: u64) -> Self {
        Self { recent: Rows::new(width), older: Rows::new(width), random: Random::new(seed), rows: 0 }
    }

    /// The number of rows that it has been shown.
    pub fn shown(&self) -> u64 {
        self.rows
    }

    pub fn add(&mut self, row: &[f64]) {
        let slot = (self.rows % RECENT as u64) as usize;
        if let Some(earlier) = self.rows.checked_sub(RECENT as u64) {
            let capacity = self.older.fitting(RESERVOIR.1, RESERVOIR.0);
            if let Some(kept) = self.random.reservoir_slot(earlier, capacity) {
                self.older.put(kept, self.recent.row(slot));
            }
        }
        self.recent.put(slot, row);
        self.rows += 1;
    }

    pub fn latest(&self) -> Option<&[f64]> {
        Some(self.recent.row((self.rows.checked_sub(1)? % RECENT as u64) as usize))
    }

    /// Every row kept, ending with the latest in their order.
    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        let oldest = if self.recent.len() < RECENT { 0 } else { (self.rows % RECENT as u64) as usize };
        self.older
            .iter()
            .chain((0..self.recent.len()).map(move |age| self.recent.row((oldest + age) % RECENT)))
    }

    /// A copy of [`Remembered::iter`].
    pub fn to_rows(&self) -> Rows {
        let mut rows = self.older.clone();
        self.iter().skip(self.older.len()).for_each(|row| rows.push(row));
        rows
    }

    /// Makes room for `count` more inputs after the first `at`.
    pub fn widen(&mut self, at: usize, count: usize) {
        self.recent.widen(at, count, f64::NAN);
        self.older.widen(at, count, f64::NAN);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.recent.save(to, "recent");
        self.older.save(to, "older");
        self.random.save(&mut to.section("random"));
        to.bits("rows", self.rows);
    }

    pub fn load(from: &Reader<'_>, schema: &Schema) -> Result<Self, Error> {
        let (recent, older) = (schema.load_rows(from, "recent")?, schema.load_rows(from, "older")?);
        let rows = from.total("rows")?;
        from.ensure("recent", recent.len() as u64 == rows.min(RECENT as u64), "has the wrong length")?;
        Ok(Self { recent, older, random: Random::load(&from.section("random"))?, rows })
    }
}
