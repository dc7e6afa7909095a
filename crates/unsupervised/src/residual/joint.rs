//! The sensors taken together: how far their smoothed residuals lie from 0.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Writer};
use linalg_core::dense::{Cholesky, Matrix};
use linalg_core::kernels::dot;

use super::channel::Watch;

/// The length of d independent normal numbers is about √d ± 0.7. The normal rows count as having reached this
/// share of five deviations past that.
const LEAST_REACH: (f64, f64) = (2.0 / 3.0, 3.5);

/// The limit lies this many times as far out as they went.
const MARGIN: f64 = 1.6;

/// The whitened length is touchy, since it magnifies whatever has been quietest. So it has a wider margin.
const WHITENED_MARGIN: f64 = 2.5;

/// Correlations are shrunk by at least this share, so that two copies of a sensor can be inverted.
const LEAST_SHRINKAGE: f64 = 0.01;

#[derive(Debug, Clone, Default)]
pub(super) struct Joint {
    /// The columns that were there from the start.
    pub members: Vec<usize>,
    /// The inverse of their residuals' correlations.
    precision: Vec<f64>,
    /// For the plain length and for the whitened one.
    limits: [f64; 2],
}

impl Joint {
    /// From each member's state after each normal row.
    pub fn calibrate(members: Vec<usize>, watches: &[Vec<Watch>]) -> Result<Self, linalg_core::Error> {
        let (size, rows) = (members.len(), watches.first().map_or(0, Vec::len));
        let residuals = Matrix::from_fn(rows, size, |row, member| watches[member][row].residual);
        let sums = Matrix::gram(residuals.view());
        let kept = 1.0 - (size as f64 / (size + rows).max(1) as f64).max(LEAST_SHRINKAGE);
        let correlation = |a: usize, b: usize| match sums.symmetric(a, a) * sums.symmetric(b, b) {
            _ if a == b => 1.0,
            product => kept * sums.symmetric(a, b) / product.sqrt().max(1.0),
        };
        let inverse = Cholesky::new(&Matrix::from_fn(size, size, correlation))?.inverse();
        let precision = (0..size * size).map(|at| inverse.symmetric(at / size, at % size)).collect();
        let joint = Self { members, precision, limits: [1.0; 2] };

        let mut longest = [0.0_f64; 2];
        for row in 0..rows {
            let smoothed: Vec<_> = watches.iter().map(|watches| watches[row].smoothed).collect();
            let lengths = lengths(joint.shares(&smoothed));
            longest = [0, 1].map(|kind| longest[kind].max(lengths[kind]));
        }
        let least = LEAST_REACH.0 * ((size as f64).sqrt() + LEAST_REACH.1);
        let limit = |longest: f64, margin: f64| margin * longest.max(least);
        Ok(Self { limits: [limit(longest[0], MARGIN), limit(longest[1], WHITENED_MARGIN)], ..joint })
    }

    /// Each member's share of the two squared lengths, each over its limit.
    pub fn shares<'a>(&'a self, smoothed: &'a [f64]) -> impl Iterator<Item = [f64; 2]> + 'a {
        let [plain, whitened] = self.limits.map(|limit| limit * limit);
        let rows = self.precision.chunks_exact(smoothed.len().max(1));
        smoothed
            .iter()
            .zip(rows)
            .map(move |(own, row)| [own * own / plain, own * dot(row, smoothed) / whitened])
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.count("size", self.members.len());
        to.counts("members", self.members.iter().copied());
        to.reals("precision", &self.precision);
        to.reals("limits", &self.limits);
    }

    pub fn load(from: &Reader<'_>, columns: usize) -> Result<Self, Error> {
        let (size, limits) = (from.count("size", columns)?, from.positives("limits", 2)?);
        Ok(Self {
            members: from.counts("members", size, columns.saturating_sub(1))?,
            precision: from.reals("precision", size * size)?,
            limits: [limits[0], limits[1]],
        })
    }
}

/// The two lengths that these shares add up to.
pub(super) fn lengths(shares: impl Iterator<Item = [f64; 2]>) -> [f64; 2] {
    shares
        .fold([0.0; 2], |sums, shares| [sums[0] + shares[0], sums[1] + shares[1]])
        .map(|sum: f64| sum.max(0.0).sqrt())
}
