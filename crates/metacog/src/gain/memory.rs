//! The rows that the controller remembers.

use core::ops::Range;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Random, Reader, Sample, Shape, Target, Writer};

use crate::rows::Samples;

/// At most half the slots hold a rare class, so this many draws all but surely find one that does not.
const DRAWS: usize = 16;

/// A generator of its own for each `index`.
pub(super) fn stream(seed: u64, index: u64) -> Random {
    Random::new(seed.wrapping_mul(0x2545_f491_4f6c_dd1d).wrapping_add(index))
}

/// Rows in random order, with what the controller knows of each.
#[derive(Debug, Clone)]
pub(super) struct Memory {
    rows: Samples,
    /// The most rows. No more room than this is ever allocated.
    capacity: usize,
    /// Whether the network counts each row.
    pub counted: Vec<bool>,
    /// The number of rows of each class.
    pub class_sizes: Vec<usize>,
}

impl Memory {
    pub fn new(shape: Shape, capacity: usize) -> Self {
        Self { rows: Samples::new(shape, capacity), capacity, counted: Vec::new(), class_sizes: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.counted.len()
    }

    pub fn get(&self, slot: usize) -> Sample<'_> {
        self.rows.at(slot)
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
        self.rows.swap(a, b);
        self.counted.swap(a, b);
    }

    /// Appends a row that does not count yet.
    pub fn push(&mut self, sample: Sample<'_>) {
        if self.len() == self.counted.capacity() {
            self.counted.reserve_exact(self.len().min(self.capacity.saturating_sub(self.len())).max(1));
        }
        if let Target::Class(class) = sample.y {
            self.class_sizes.resize(self.class_sizes.len().max(class + 1), 0);
            self.class_sizes[class] += 1;
        }
        self.rows.push(sample);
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
                let older =
                    (0..DRAWS).map(|_| random.below(keep)).find(|&slot| !is_rare(slot)).unwrap_or(newer);
                self.swap(older, newer);
            }
            if let Target::Class(class) = self.get(newer).y {
                self.class_sizes[class] -= 1;
            }
        }
    }

    /// Forgets the rows that [`Memory::sift`] picked.
    pub fn truncate(&mut self, keep: usize) {
        self.rows.truncate(keep);
        self.counted.truncate(keep);
    }

    /// Changes the most rows, to no less than there are.
    pub fn set_capacity(&mut self, capacity: usize) {
        self.rows.set_capacity(capacity);
        self.counted.shrink_to(capacity);
        self.capacity = capacity;
    }

    pub fn add_inputs(&mut self, count: usize) {
        self.rows.add_inputs(count);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.rows.save_flat(to);
        to.counts("counted", self.counted.iter().map(|&counted| counted.into()));
        to.count("classes", self.class_sizes.len());
    }

    pub fn load(from: &Reader<'_>, shape: Shape, capacity: usize) -> Result<Self, Error> {
        let (mut saved, mut memory) = (Samples::new(shape, capacity), Self::new(shape, capacity));
        saved.restore_flat(from, shape)?;
        memory.class_sizes = vec![0; from.count("classes", shape.outputs)?];
        saved.iter().for_each(|sample| memory.push(sample));
        memory.counted =
            from.counts("counted", saved.len(), 1)?.iter().map(|&counted| counted == 1).collect();
        Ok(memory)
    }
}
