//! One diagonal block of the covariance.

use core::ops::Range;

use super::MAX_VARIANCE;
use super::triangle::{Triangle, lower};
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{LANES, Lanes, Simd, Wide, flat, flat_mut};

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
    /// Δ, summed over the outputs so far.
    pub correction: Vec<Lanes>,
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
        let bands = self.len().div_ceil(LANES);
        for vector in [&mut self.gradient, &mut self.gain, &mut self.correction] {
            vector.resize(bands, Lanes::ZERO);
        }
        for (i, &variance) in self.starting_variances.iter().enumerate().skip(first) {
            self.covariance.set(i, i, variance);
        }
    }

    /// Replaces the parameters in `range` by uncorrelated new ones.
    pub fn splice(&mut self, range: Range<usize>, variances: &[f64]) {
        if range.start == self.len() {
            return self.append(variances);
        }
        let old = core::mem::take(self);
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
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, row: &[f64]) {
        let (row, mut squares) = (&row[self.range()], Lanes::ZERO);
        for (gradient, values) in self.gradient.iter_mut().zip(row.chunks(LANES)) {
            *gradient = flushed(simd, simd.load(values));
            squares = simd.mul_add(*gradient, *gradient, squares);
        }
        self.silent = simd.sum(squares) == 0.0;
        if !self.silent {
            self.covariance.multiply(simd, &self.gradient, &mut self.gain);
        }
    }

    pub fn gain(&self) -> &[f64] {
        &flat(&self.gain)[..self.len()]
    }

    /// `jᵀ g` and `jᵀ Δ`.
    #[inline(always)]
    pub fn projections<S: Simd>(&self, simd: S) -> (f64, f64) {
        let (mut on_gain, mut on_correction) = (Lanes::ZERO, Lanes::ZERO);
        for ((&gradient, &gain), &correction) in self.gradient.iter().zip(&self.gain).zip(&self.correction) {
            on_gain = simd.mul_add(gradient, gain, on_gain);
            on_correction = simd.mul_add(gradient, correction, on_correction);
        }
        (simd.sum(on_gain), simd.sum(on_correction))
    }

    /// Whether `gᵢ² ≤ Pᵢᵢ S` throughout, as it is for any positive semidefinite `P`.
    #[inline(always)]
    pub fn is_sound<S: Simd>(&self, simd: S, innovation_variance: f64) -> bool {
        let (limit, mut excess) = (simd.splat(innovation_variance * (1.0 + 1e-9)), Lanes::ZERO);
        for (band, &gain) in self.gain.iter().enumerate() {
            excess = simd
                .max(excess, simd.neg_mul_add(self.covariance.diagonal(band), limit, simd.mul(gain, gain)));
        }
        simd.sum(excess) == 0.0
    }

    /// Goes back to the starting variances.
    pub fn restart(&mut self) {
        self.covariance.clear();
        for (i, &variance) in self.starting_variances.iter().enumerate() {
            self.covariance.set(i, i, variance);
        }
    }

    /// `Δ ← Δ + g · step` and `P ← P − g gᵀ / S`, given `1/√S`. Overwrites `g`.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, step: f64, inverse_deviation: f64) {
        for (gain, correction) in self.gain.iter_mut().zip(&mut self.correction) {
            *correction = simd.mul_add(*gain, simd.splat(step), *correction);
            *gain = flushed(simd, simd.mul(*gain, simd.splat(inverse_deviation)));
        }
        self.covariance.subtract_outer(simd, &self.gain);
    }

    /// Divides `P` by `factor`, but for rows and columns whose variance would pass its start.
    #[inline(always)]
    pub fn forget<S: Simd>(&mut self, simd: S, factor: f64) {
        for (band, starts) in self.starting_variances.chunks(LANES).enumerate() {
            let variances = simd.max(self.covariance.diagonal(band), simd.splat(f64::MIN_POSITIVE));
            let growth = simd.min(simd.div(simd.load(starts), variances), simd.splat(factor.recip()));
            self.gain[band] = simd.max(growth, simd.splat(1.0));
        }
        for growth in flat_mut(&mut self.gain) {
            *growth = growth.sqrt();
        }
        self.covariance.scale(simd, &self.gain);
    }
}

#[inline(always)]
fn flushed<S: Simd>(simd: S, values: Lanes) -> Lanes {
    simd.keep_if_at_least(simd.mul(values, values), simd.splat(NEGLIGIBLE * NEGLIGIBLE), values)
}
