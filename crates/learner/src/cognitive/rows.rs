//! Bounded stores of rows.

use std::collections::VecDeque;

use crate::{Error, Random, Reader, Sample, Shape, Target, Task, Writer};

/// A queue of copied rows that drops its oldest when full. Once full it allocates nothing.
#[derive(Debug, Clone)]
pub struct Rows {
    rows: VecDeque<Row>,
    capacity: usize,
}

#[derive(Debug, Clone, Default)]
struct Row {
    /// The inputs, then any target values.
    numbers: Vec<f64>,
    inputs: usize,
    class: Option<usize>,
    weight: f64,
}

impl Row {
    fn copy(&mut self, sample: Sample<'_>) {
        let (class, values) = match sample.y {
            Target::Class(class) => (Some(class), &[][..]),
            Target::Values(values) => (None, values),
        };
        self.numbers.clear();
        self.numbers.extend(sample.x.iter().chain(values));
        (self.inputs, self.class, self.weight) = (sample.x.len(), class, sample.weight);
    }

    fn sample(&self) -> Sample<'_> {
        let (x, values) = self.numbers.split_at(self.inputs);
        Sample { x, y: self.class.map_or(Target::Values(values), Target::Class), weight: self.weight }
    }
}

impl Rows {
    /// An empty queue that holds up to `capacity` rows.
    pub fn new(capacity: usize) -> Self {
        Self { rows: VecDeque::new(), capacity }
    }

    /// The size of `capacity` rows, for [`require::fits_in_memory`](crate::require::fits_in_memory).
    pub fn reals(capacity: usize, shape: Shape) -> f64 {
        capacity as f64 * (shape.inputs + values(shape) + size_of::<Row>() / 8) as f64
    }

    /// The number of rows held.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether no row is held.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The rows, oldest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Sample<'_>> {
        self.rows.iter().map(Row::sample)
    }

    /// The row at `index`, counting from the oldest.
    pub fn get(&self, index: usize) -> Option<Sample<'_>> {
        self.rows.get(index).map(Row::sample)
    }

    /// Adds a copy of the sample.
    pub fn push(&mut self, sample: Sample<'_>) {
        let spare = if self.len() < self.capacity { Some(Row::default()) } else { self.rows.pop_front() };
        if let Some(mut row) = spare {
            row.copy(sample);
            self.rows.push_back(row);
        }
    }

    /// Visits the rows, oldest first, and drops those for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(Sample<'_>) -> bool) {
        self.rows.retain(|row| keep(row.sample()));
    }

    /// Lays the rows out for a least-squares fit, a block at a time.
    ///
    /// `fire(x, h)` writes a row's `features` firings. `fold(H, Y, c)` takes a block's firings, its
    /// targets as [`Target::coded`] gives them for `outputs` outputs, and its weights.
    pub fn design<E>(
        &self,
        [features, outputs]: [usize; 2],
        mut fire: impl FnMut(&[f64], &mut [f64]),
        mut fold: impl FnMut(&[f64], &[f64], &[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        const BLOCK: usize = 128;
        let (mut firings, mut targets, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for (at, sample) in self.iter().enumerate() {
            let start = firings.len();
            firings.resize(start + features, 0.0);
            fire(sample.x, &mut firings[start..]);
            targets.extend((0..outputs).map(|output| sample.y.coded(output)));
            weights.push(sample.weight);
            if weights.len() == BLOCK || at + 1 == self.len() {
                fold(&firings, &targets, &weights)?;
                [&mut firings, &mut targets, &mut weights].into_iter().for_each(Vec::clear);
            }
        }
        Ok(())
    }

    /// Writes the rows.
    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("weights", &self.rows.iter().map(|row| row.weight).collect::<Vec<_>>());
        to.reals("rows", &self.rows.iter().flat_map(|row| &row.numbers).copied().collect::<Vec<_>>());
        to.counts("classes", self.rows.iter().filter_map(|row| row.class));
    }

    /// Takes what [`Rows::save`] wrote, if each row is one that a learner of `shape` has accepted.
    pub fn restore(&mut self, from: &Reader<'_>, shape: Shape) -> Result<(), Error> {
        let weights = from.all_reals("weights")?;
        from.ensure("weights", weights.len() <= self.capacity, "has more rows than there is room for")?;
        let width = shape.inputs + values(shape);
        let numbers = from.reals("rows", weights.len() * width)?;
        let labelled = if shape.task == Task::Classify { weights.len() } else { 0 };
        let classes = from.counts("classes", labelled, shape.outputs)?;
        from.ensure("classes", !classes.contains(&shape.outputs), "is out of range")?;
        self.rows.clear();
        for (at, (numbers, weight)) in numbers.chunks_exact(width).zip(weights).enumerate() {
            let class = classes.get(at).copied();
            let row = Row { numbers: numbers.to_vec(), inputs: shape.inputs, class, weight };
            shape.check(row.sample()).map_err(|error| from.damaged("rows", error))?;
            self.rows.push_back(row);
        }
        Ok(())
    }
}

fn values(shape: Shape) -> usize {
    if shape.task == Task::Regress { shape.outputs } else { 0 }
}

/// The rows that a network has learnt: all of them until it is full, then a seeded sample.
#[derive(Debug, Clone)]
pub struct Memory {
    rows: Rows,
    offered: u64,
    random: Random,
}

impl Memory {
    /// An empty memory that holds up to `capacity` rows.
    pub fn new(capacity: usize, seed: u64) -> Self {
        Self { rows: Rows::new(capacity), offered: 0, random: Random::new(seed) }
    }

    /// The rows held.
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    /// Gives the sample the same chance of a place as every row before it.
    pub fn offer(&mut self, sample: Sample<'_>) {
        let slot = self.random.reservoir_slot(self.offered, self.rows.capacity);
        self.put(slot, sample);
    }

    /// Stores the sample, in place of a random row if need be.
    pub fn keep(&mut self, sample: Sample<'_>) {
        let full = self.rows.len() == self.rows.capacity;
        let slot = if full { self.random.below(self.rows.len()) } else { self.rows.len() };
        self.put(Some(slot), sample);
    }

    fn put(&mut self, slot: Option<usize>, sample: Sample<'_>) {
        self.offered += 1;
        match slot.map(|slot| self.rows.rows.get_mut(slot)) {
            Some(Some(row)) => row.copy(sample),
            Some(None) => self.rows.push(sample),
            None => {}
        }
    }

    /// Writes the rows and the state of the sampling.
    pub fn save(&self, to: &mut Writer<'_>) {
        self.rows.save(to);
        to.bits("offered", self.offered);
        self.random.save(to);
    }

    /// Takes what [`Memory::save`] wrote.
    pub fn restore(&mut self, from: &Reader<'_>, shape: Shape) -> Result<(), Error> {
        (self.offered, self.random) = (from.total("offered")?, Random::load(from)?);
        self.rows.restore(from, shape)
    }
}
