//! The rows that the controller remembers.

use std::ops::Range;

use learner::{Error, Random, Reader, Sample, Shape, Target, Task, Writer};

/// A generator of its own for each `index`.
pub(super) fn stream(seed: u64, index: u64) -> Random {
    Random::new(seed.wrapping_mul(0x2545_f491_4f6c_dd1d).wrapping_add(index))
}

/// Rows, each stored as its inputs, its class or target values, and its weight.
#[derive(Debug, Clone)]
pub(super) struct Memory {
    task: Task,
    inputs: usize,
    stride: usize,
    /// The most rows. No more room than this is ever allocated.
    capacity: usize,
    values: Vec<f64>,
    /// Whether the network counts each row.
    pub counted: Vec<bool>,
    /// The number of rows of each class.
    pub class_sizes: Vec<usize>,
}

impl Memory {
    pub fn new(shape: Shape, capacity: usize) -> Self {
        let stride = shape.inputs + if shape.task == Task::Classify { 1 } else { shape.outputs } + 1;
        let (values, counted, class_sizes) = Default::default();
        Self { task: shape.task, inputs: shape.inputs, stride, capacity, values, counted, class_sizes }
    }

    pub fn len(&self) -> usize {
        self.counted.len()
    }

    pub fn get(&self, slot: usize) -> Sample<'_> {
        let (x, rest) = self.values[slot * self.stride..][..self.stride].split_at(self.inputs);
        let (y, weight) = rest.split_at(rest.len() - 1);
        let y = if self.task == Task::Classify { Target::Class(y[0] as usize) } else { Target::Values(y) };
        Sample { x, y, weight: weight[0] }
    }

    pub fn select(&self, slots: &[usize]) -> Vec<Sample<'_>> {
        slots.iter().map(|&slot| self.get(slot)).collect()
    }

    /// The number of rows that share this row's class, if it has one.
    pub fn class_size(&self, slot: usize) -> Option<usize> {
        if let Target::Class(class) = self.get(slot).y { Some(self.class_sizes[class]) } else { None }
    }

    /// The first `count` rows.
    pub fn first(&self, count: usize) -> Vec<Sample<'_>> {
        (0..count).map(|slot| self.get(slot)).collect()
    }

    /// Swaps each of these rows with a random one up to itself, which keeps all rows in random order
    /// (Durstenfeld 1964). The result does not depend on how many are taken at a time.
    pub fn shuffle_in(&mut self, slots: Range<usize>, seed: u64) {
        for slot in slots {
            self.swap(slot, stream(seed, slot as u64).below(slot + 1));
        }
    }

    fn swap(&mut self, a: usize, b: usize) {
        (0..self.stride).for_each(|at| self.values.swap(a * self.stride + at, b * self.stride + at));
        self.counted.swap(a, b);
    }

    /// Appends a row that does not count yet.
    pub fn push(&mut self, sample: Sample<'_>) {
        if self.values.len() == self.values.capacity() {
            let more = self.len().min(self.capacity.saturating_sub(self.len())).max(1);
            self.values.reserve_exact(more * self.stride);
            self.counted.reserve_exact(more);
        }
        self.values.extend(sample.x);
        match sample.y {
            Target::Values(values) => self.values.extend(values),
            Target::Class(class) => {
                self.values.push(class as f64);
                self.class_sizes.resize(self.class_sizes.len().max(class + 1), 0);
                self.class_sizes[class] += 1;
            }
        }
        self.values.push(sample.weight);
        self.counted.push(false);
    }

    /// Picks the rows to forget so that `keep` remain, and moves them behind those.
    ///
    /// Each newer row takes the place of a random older one with probability `chance`. But a class
    /// with under half an even share of the memory keeps all its rows.
    pub fn sift(&mut self, keep: usize, chance: f64, random: &mut Random) {
        let rare = keep / (2 * self.class_sizes.len().max(1));
        for newer in keep..self.len() {
            let is_rare = |slot| self.class_size(slot).is_some_and(|size| size <= rare);
            if is_rare(newer) || random.unit() < chance {
                // At most half the slots are rare.
                let older = (0..16).map(|_| random.below(keep)).find(|&slot| !is_rare(slot)).unwrap_or(newer);
                self.swap(older, newer);
            }
            if let Target::Class(class) = self.get(newer).y {
                self.class_sizes[class] -= 1;
            }
        }
    }

    /// Forgets the rows that [`Memory::sift`] picked.
    pub fn truncate(&mut self, keep: usize) {
        self.values.truncate(keep * self.stride);
        self.counted.truncate(keep);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.count("count", self.len());
        to.reals("rows", &self.values);
        to.counts("counted", self.counted.iter().map(|&counted| counted.into()));
        to.count("classes", self.class_sizes.len());
    }

    pub fn load(from: &Reader<'_>, shape: Shape, capacity: usize) -> Result<Self, Error> {
        let mut saved = Self::new(shape, capacity);
        let count = from.count("count", capacity)?;
        saved.values = from.reals("rows", count * saved.stride)?;
        let mut memory = Self::new(shape, capacity);
        memory.class_sizes = vec![0; from.count("classes", shape.outputs)?];
        for sample in (0..count).map(|slot| saved.get(slot)) {
            let fits = shape.check(sample).is_ok() && shape.outputs_after(sample.y) == shape.outputs;
            from.ensure("rows", fits, "holds a row that cannot be learnt")?;
            memory.push(sample);
        }
        memory.counted = from.counts("counted", count, 1)?.iter().map(|&counted| counted == 1).collect();
        Ok(memory)
    }
}
