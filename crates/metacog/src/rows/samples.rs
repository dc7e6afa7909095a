//! A learner's rows, in bounded room.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Random, Reader, Sample, Shape, Target, Task, Writer};

use super::Rows;

/// A queue of copied samples that drops its oldest when full. Once full it allocates nothing.
#[derive(Debug, Clone)]
pub struct Samples {
    rows: Rows,
    shape: Shape,
    capacity: usize,
    len: usize,
    /// Where the oldest row lies. The rows are a ring, which turns only once it is full.
    oldest: usize,
}

/// The cells that a sample of that `shape` takes.
pub fn sample_width(shape: Shape) -> usize {
    shape.inputs + if shape.task == Task::Classify { 1 } else { shape.outputs } + 1
}

/// Writes the inputs, then the class or the target values, then the weight.
pub fn write_sample(Sample { x, y, weight }: Sample<'_>, row: &mut [f64]) {
    let (inputs, rest) = row.split_at_mut(x.len());
    inputs.copy_from_slice(x);
    match y {
        Target::Class(class) => rest[0] = class as f64,
        Target::Values(values) => rest[..values.len()].copy_from_slice(values),
    }
    rest[rest.len() - 1] = weight;
}

/// Reads what [`write_sample`] wrote.
#[inline]
pub fn read_sample(row: &[f64], shape: Shape) -> Sample<'_> {
    let (x, y) = row[..row.len() - 1].split_at(shape.inputs);
    let y = if shape.task == Task::Classify { Target::Class(y[0] as usize) } else { Target::Values(y) };
    Sample { x, y, weight: row[row.len() - 1] }
}

impl Samples {
    /// An empty queue for up to `capacity` samples that have passed [`Shape::check`].
    pub fn new(shape: Shape, capacity: usize) -> Self {
        Self { rows: Rows::new(sample_width(shape)), shape, capacity, len: 0, oldest: 0 }
    }

    /// The size of `capacity` rows, for [`learner::require::fits_in_memory`].
    pub fn reals(capacity: usize, shape: Shape) -> f64 {
        capacity as f64 * sample_width(shape) as f64
    }

    /// The number of rows held.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no row is held.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The rows, oldest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Sample<'_>> + Clone {
        (0..self.len).map(|index| self.at(index))
    }

    /// The row at `index`, counting from the oldest.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Sample<'_>> {
        (index < self.len).then(|| self.at(index))
    }

    #[inline]
    pub(crate) fn at(&self, index: usize) -> Sample<'_> {
        read_sample(self.rows.row(self.slot(index)), self.shape)
    }

    #[inline]
    fn slot(&self, index: usize) -> usize {
        let slot = self.oldest + index;
        if self.oldest > 0 && slot >= self.len { slot - self.len } else { slot }
    }

    /// Adds a copy of the sample.
    pub fn push(&mut self, sample: Sample<'_>) {
        if self.len < self.capacity {
            self.put(self.len, sample);
        } else if self.len > 0 {
            self.put(0, sample);
            self.oldest = (self.oldest + 1) % self.len;
        }
    }

    /// Overwrites a row, or adds one if `index` is the length and there is room.
    fn put(&mut self, index: usize, sample: Sample<'_>) {
        write_sample(sample, self.rows.place(self.slot(index), self.capacity));
        self.len = self.len.max(index + 1);
    }

    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        self.rows.swap(self.slot(a), self.slot(b));
    }

    pub(crate) fn truncate(&mut self, count: usize) {
        self.rows.rotate(core::mem::take(&mut self.oldest));
        self.rows.truncate(count);
        self.len = self.len.min(count);
    }

    /// Changes the capacity, to no less than the number of rows held.
    pub(crate) fn set_capacity(&mut self, capacity: usize) {
        self.truncate(capacity);
        self.rows.shrink_to(capacity);
        self.capacity = capacity;
    }

    /// Gives every row `count` last inputs of 0.
    pub fn add_inputs(&mut self, count: usize) {
        self.rows.widen(self.shape.inputs, count, 0.0);
        self.shape.inputs += count;
    }

    /// Visits the rows, oldest first, and drops those for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(Sample<'_>) -> bool) {
        let mut kept = 0;
        for index in 0..self.len {
            if keep(self.at(index)) {
                self.swap(kept, index);
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    /// Writes the rows.
    pub fn save(&self, to: &mut Writer<'_>) {
        let (mut numbers, mut classes) = (Vec::<f64>::new(), Vec::new());
        for Sample { x, y, .. } in self.iter() {
            numbers.extend(x);
            match y {
                Target::Class(class) => classes.push(class),
                Target::Values(values) => numbers.extend(values),
            }
        }
        to.reals("weights", &self.iter().map(|row| row.weight).collect::<Vec<_>>());
        to.reals("rows", &numbers);
        to.counts("classes", classes);
    }

    /// Takes what [`Samples::save`] wrote, if each row is one that a learner of `shape` has accepted.
    pub fn restore(&mut self, from: &Reader<'_>, shape: Shape) -> Result<(), Error> {
        let (weights, labelled) = (from.all_reals("weights")?, usize::from(shape.task == Task::Classify));
        let width = sample_width(shape) - 1 - labelled;
        let numbers = from.reals("rows", weights.len() * width)?;
        let classes = from.counts("classes", labelled * weights.len(), shape.outputs)?;
        let samples = numbers.chunks_exact(width).zip(weights).enumerate().map(|(at, (numbers, weight))| {
            let (x, values) = numbers.split_at(shape.inputs);
            Sample {
                x,
                y: classes.get(at).map_or(Target::Values(values), |&class| Target::Class(class)),
                weight,
            }
        });
        self.refill(from, shape, samples)
    }

    /// Writes the rows as they lie in the store, which is the gain controller's saved form.
    pub(crate) fn save_flat(&self, to: &mut Writer<'_>) {
        to.count("count", self.len);
        self.rows.save(to, "rows");
    }

    pub(crate) fn restore_flat(&mut self, from: &Reader<'_>, shape: Shape) -> Result<(), Error> {
        let numbers = from.reals("rows", from.count("count", self.capacity)? * sample_width(shape))?;
        self.refill(from, shape, numbers.chunks_exact(sample_width(shape)).map(|row| read_sample(row, shape)))
    }

    fn refill<'a>(
        &mut self,
        from: &Reader<'_>,
        shape: Shape,
        samples: impl Iterator<Item = Sample<'a>>,
    ) -> Result<(), Error> {
        *self = Self::new(shape, self.capacity);
        for sample in samples {
            shape.check(sample).map_err(|error| from.damaged("rows", error))?;
            from.ensure("rows", shape.outputs_after(sample.y) == shape.outputs, "has an unknown class")?;
            from.ensure("rows", self.len < self.capacity, "has more rows than there is room for")?;
            self.push(sample);
        }
        Ok(())
    }
}

/// All the rows offered until it is full, then a seeded sample of them.
#[derive(Debug, Clone)]
pub struct Reservoir {
    rows: Samples,
    offered: u64,
    random: Random,
}

impl Reservoir {
    /// An empty reservoir that holds up to `capacity` rows.
    pub fn new(shape: Shape, capacity: usize, seed: u64) -> Self {
        Self { rows: Samples::new(shape, capacity), offered: 0, random: Random::new(seed) }
    }

    /// The rows held.
    pub fn rows(&self) -> &Samples {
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

    /// As [`Samples::add_inputs`].
    pub fn add_inputs(&mut self, count: usize) {
        self.rows.add_inputs(count);
    }

    fn put(&mut self, slot: Option<usize>, sample: Sample<'_>) {
        self.offered += 1;
        if let Some(slot) = slot.filter(|_| self.rows.capacity > 0) {
            self.rows.put(slot.min(self.rows.len), sample);
        }
    }

    /// Writes the rows and the state of the sampling.
    pub fn save(&self, to: &mut Writer<'_>) {
        self.rows.save(to);
        to.bits("offered", self.offered);
        self.random.save(to);
    }

    /// Takes what [`Reservoir::save`] wrote.
    pub fn restore(&mut self, from: &Reader<'_>, shape: Shape) -> Result<(), Error> {
        (self.offered, self.random) = (from.total("offered")?, Random::load(from)?);
        self.rows.restore(from, shape)
    }
}
