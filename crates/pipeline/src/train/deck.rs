//! The buffer through which rows are shuffled in one pass.
//!
//! Once it is full, each new row displaces another, which is learnt. The first half is then a fair sample
//! of all the rows so far, and is learnt last: however the rows were sorted, learning ends on all kinds.

use learner::{Error, Random, Reader, Task, Writer};
use metacog::rows::Rows;

use crate::columns::encoder::Encoder;
use crate::columns::schema::Schema;
use crate::limits::{SHUFFLE_BYTES, SHUFFLE_ROWS};

/// The rows of each half that are compared, and the share of them by which their distributions
/// must differ. Chance alone gives about 0.03.
const COMPARED: usize = 2000;
const SORTED: f64 = 0.12;

/// The most rows, and bytes, that are gathered at a time.
const GATHERED: (usize, usize) = (1024, 200_000);

pub(crate) struct Deck {
    pub rows: Rows,
    pub capacity: usize,
    random: Random,
    /// Rows displaced since it was last empty.
    displaced: u64,
}

impl Deck {
    pub fn new(width: usize, seed: u64) -> Self {
        let rows = Rows::new(width);
        Self {
            capacity: rows.fitting(SHUFFLE_BYTES, SHUFFLE_ROWS),
            rows,
            random: Random::new(seed),
            displaced: 0,
        }
    }

    pub fn is_full(&self) -> bool {
        self.rows.len() >= self.capacity
    }

    pub fn has_overflowed(&self) -> bool {
        self.displaced > 0
    }

    /// Exchanges `row` for one of those held.
    pub fn exchange(&mut self, row: &mut [f64]) {
        let (count, half) = (self.rows.len(), self.rows.len() / 2);
        if self.displaced == 0 {
            self.shuffle();
        }
        let slot = self.random.reservoir_slot(count as u64 + self.displaced, half);
        let slot = slot.unwrap_or_else(|| half + self.random.below(count - half));
        self.rows.place(slot, count).swap_with_slice(row);
        self.displaced += 1;
    }

    /// The positions of its rows, in a random order.
    pub fn mixed(&mut self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.rows.len());
        self.random.shuffle(&mut order);
        order
    }

    fn shuffle(&mut self) {
        (1..self.rows.len()).rev().for_each(|last| self.rows.swap(last, self.random.below(last + 1)));
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.displaced = 0;
    }

    /// Moves the rows out, with the order in which to learn them.
    pub fn deal(&mut self, shuffled: bool) -> (Rows, Vec<usize>) {
        let mut order: Vec<_> = (0..self.rows.len()).collect();
        let sample = if std::mem::take(&mut self.displaced) > 0 { order.len() / 2 } else { 0 };
        if shuffled {
            self.random.shuffle(&mut order[sample..]);
            self.random.shuffle(&mut order[..sample]);
            order.rotate_left(sample);
        }
        (self.rows.take(), order)
    }

    /// A column in use, counting the inputs and then the targets, in which the latest rows differ most from the rest, if they clearly do.
    pub fn sorted_column(&self, schema: &Schema, encoder: &Encoder) -> Option<usize> {
        let half = if self.has_overflowed() { self.rows.len() / 2 } else { return None };
        let gap = |cell: usize| {
            let cells =
                |start: usize| (start..start + half.min(COMPARED)).map(move |row| self.rows.row(row)[cell]);
            let mut both: Vec<_> =
                cells(0).map(|cell| (cell, 1.0)).chain(cells(half).map(|cell| (cell, -1.0))).collect();
            both.sort_by(|a, b| a.0.total_cmp(&b.0));
            // Kolmogorov's distance. Levels are numbered as they come, so it suits them too.
            let steps = both
                .chunk_by(|a, b| a.0.total_cmp(&b.0).is_eq())
                .map(|run| run.iter().map(|(_, side)| side).sum::<f64>());
            steps.fold((0.0, 0.0_f64), |(sum, most), step| (sum + step, most.max(f64::abs(sum + step)))).1
        };
        let inputs = schema.inputs.len();
        let target = if encoder.task == Task::Classify { schema.width() - 1 } else { inputs };
        let cells = (0..inputs).filter(|&input| encoder.codes[input].is_used()).map(|input| (input, input));
        let gaps = cells.chain([(inputs, target)]).map(|(column, cell)| (column, gap(cell)));
        let (column, widest) = gaps.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (widest > SORTED * COMPARED as f64).then_some(column)
    }

    /// Writes `rows` as those that it holds.
    pub fn save(&self, to: &mut Writer<'_>, rows: &Rows) {
        rows.save(to, "buffer");
        self.random.save(&mut to.section("random"));
        to.bits("displaced", self.displaced);
    }

    pub fn load(from: &Reader<'_>, schema: &Schema) -> Result<Self, Error> {
        let (rows, random) = (schema.load_rows(from, "buffer")?, Random::load(&from.section("random"))?);
        Ok(Self { rows, random, displaced: from.total("displaced")?, ..Self::new(schema.width(), 0) })
    }
}

/// Hands `visit` copies of the `rows` at these `positions`, some at a time, each after the number before it. The next
/// are fetched meanwhile, since rows in a random order are slow to come from memory.
pub(super) fn gather<E>(
    rows: &Rows,
    positions: &[usize],
    mut visit: impl FnMut(usize, &mut Rows) -> Result<(), E>,
) -> Result<(), E> {
    let step = rows.fitting(GATHERED.1, GATHERED.0).max(1);
    let mut parts = positions.chunks(step);
    let mut fetch = || rows.select(parts.next().unwrap_or_default());
    let mut next = fetch();
    (0..positions.len()).step_by(step).try_for_each(|done| {
        let mut part = next.take();
        crate::parallel::beside(|| next = fetch(), || visit(done, &mut part))
    })
}
