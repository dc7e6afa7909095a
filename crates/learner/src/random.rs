//! Seeded random numbers that a saved learner can go on drawing.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::{Error, Reader, Writer};

/// A portable generator.
///
/// Only the raw output of `rand`'s generator is promised to stay the same, so ranges are derived here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Random {
    generator: Xoshiro256PlusPlus,
    /// The generator is reseeded from itself every [`EPOCH`] draws, so these two numbers are its state.
    seed: u64,
    drawn: usize,
}

const EPOCH: usize = 4096;

impl Random {
    /// The same seed gives the same draws on every machine.
    pub fn new(seed: u64) -> Self {
        Self { generator: Xoshiro256PlusPlus::seed_from_u64(seed), seed, drawn: 0 }
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        if self.drawn == EPOCH {
            *self = Self::new(self.generator.next_u64());
        }
        self.drawn += 1;
        self.generator.next_u64()
    }

    /// Uniform in [0, 1).
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in [`low`, `high`).
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    /// Standard normal, by the Box-Muller transform.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.unit()).ln()).sqrt();
        radius * (core::f64::consts::TAU * self.unit()).cos()
    }

    /// Uniform in `0..count`; 0 if `count` is 0.
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// Reservoir sampling: the slot for an item that follows `seen` others, or `None` to drop it.
    pub fn reservoir_slot(&mut self, seen: u64, capacity: usize) -> Option<usize> {
        let mut draw = || ((u128::from(self.bits()) * (u128::from(seen) + 1)) >> 64) as u64;
        let slot = if seen < capacity as u64 { seen } else { draw() };
        (slot < capacity as u64).then_some(slot as usize)
    }

    /// Writes the state.
    pub fn save(&self, to: &mut Writer<'_>) {
        to.bits("seed", self.seed);
        to.count("drawn", self.drawn);
    }

    /// Reads what [`Random::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let mut random = Self::new(from.bits("seed")?);
        for _ in 0..from.count("drawn", EPOCH)? {
            random.bits();
        }
        Ok(random)
    }
}
