//! One diagonal block of the covariance.

use std::ops::Range;

use super::MAX_VARIANCE;
use super::triangle::{LANES, Lanes, Triangle, lower};

/// Smaller derivatives and gains count as 0, which keeps subnormal numbers out of the covariance.
const NEGLIGIBLE: f64 = 1e-60;

#[derive(Debug, Clone, Default)]
pub(super) struct Block {
    /// The index of its first parameter in the whole filter.
    pub offset: usize,
    pub starting_variances: Vec<f64>,
    pub covariance: Triangle,
    /// Whether the loaded gradient is all zeros, in which case `gain` is stale.
    pub silent: bool,
    /// j: this block's part of one row of the Jacobian.
    gradient: Vec<Lanes>,
    /// g = P j.
    gain: Vec<Lanes>,
}

impl Block {
    pub fn len(&self) -> usize {
        self.starting_variances.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.len()
    }

    pub fn append(&mut self, variances: &[f64]) {
        let first = self.len();
        self.starting_variances.extend(variances.iter().map(|variance| variance.min(MAX_VARIANCE)));
        self.covariance.grow_to(self.len());
        self.gradient.resize(self.len().div_ceil(LANES), [0.0; LANES]);
        self.gain.resize(self.gradient.len(), [0.0; LANES]);
        for (i, &variance) in self.starting_variances.iter().enumerate().skip(first) {
            self.covariance.set(i, i, variance);
        }
    }

    /// Replaces the parameters in `range` by uncorrelated new ones.
    pub fn splice(&mut self, range: Range<usize>, variances: &[f64]) {
        if range.start == self.len() {
            return self.append(variances);
        }
        let old = std::mem::take(self);
        self.append(&old.starting_variances[..range.start]);
        self.append(variances);
        let tail = self.len();
        self.append(&old.starting_variances[range.end..]);
        let kept = (0..range.start).zip(0..).chain((range.end..old.len()).zip(tail..));
        for (count, (old_i, i)) in kept.clone().enumerate() {
            for (old_j, j) in kept.clone().take(count + 1) {
                self.covariance.set(i, j, old.covariance.get(old_i, old_j));
            }
        }
    }

    /// These positions as a block of their own.
    pub fn part(&self, range: Range<usize>) -> Self {
        let mut part = Self::default();
        part.append(&self.starting_variances[range.clone()]);
        for (i, j) in lower(range.len()) {
            part.covariance.set(i, j, self.covariance.get(range.start + i, range.start + j));
        }
        part
    }

    /// Takes this block's part of `row` as `j`, and works out `g = P j`.
    pub fn load(&mut self, row: &[f64]) {
        let row = &row[self.range()];
        let mut heard = false;
        for (to, &from) in self.gradient.as_flattened_mut().iter_mut().zip(row) {
            *to = flushed(from);
            heard |= *to != 0.0;
        }
        self.silent = !heard;
        if heard {
            self.covariance.multiply(&self.gradient, &mut self.gain);
        }
    }

    pub fn gain(&self) -> &[f64] {
        &self.gain.as_flattened()[..self.len()]
    }

    /// `jᵀ g`.
    pub fn spread(&self) -> f64 {
        let mut sums = [0.0; LANES];
        for (gradient, gain) in self.gradient.iter().zip(&self.gain) {
            sums = std::array::from_fn(|lane| sums[lane] + gradient[lane] * gain[lane]);
        }
        sums.iter().sum()
    }

    /// Whether `gᵢ² ≤ Pᵢᵢ S` throughout, as it is for any positive semidefinite `P`.
    pub fn is_sound(&self, innovation_variance: f64) -> bool {
        let limit = innovation_variance * (1.0 + 1e-9);
        let gains = self.gain().iter().enumerate();
        gains.fold(true, |sound, (i, gain)| sound & (gain * gain <= self.covariance.get(i, i) * limit))
    }

    /// Goes back to the starting variances.
    pub fn restart(&mut self) {
        self.covariance.clear();
        for (i, &variance) in self.starting_variances.iter().enumerate() {
            self.covariance.set(i, i, variance);
        }
    }

    /// `P ← P − g gᵀ / S`, given `1/√S`. Overwrites `g`.
    pub fn downdate(&mut self, inverse_deviation: f64) {
        self.gain.as_flattened_mut().iter_mut().for_each(|gain| *gain = flushed(*gain * inverse_deviation));
        self.covariance.subtract_outer(&self.gain);
    }

    /// Divides `P` by `factor`, but for rows and columns whose variance would pass its start.
    pub fn forget(&mut self, factor: f64) {
        let scales = self.gain.as_flattened_mut().iter_mut().zip(&self.starting_variances);
        for (i, (scale, start)) in scales.enumerate() {
            *scale = (start / self.covariance.get(i, i)).min(factor.recip()).max(1.0).sqrt();
        }
        self.covariance.scale(&self.gain);
    }
}

#[inline]
fn flushed(value: f64) -> f64 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}
