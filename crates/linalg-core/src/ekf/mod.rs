//! The extended Kalman filter (EKF) for the parameters of a network.
//!
//! The caller keeps the parameters θ, in one flat order. [`Ekf`] keeps their covariance `P` as one
//! triangle of each diagonal block, and answers each row with the correction Δ to add to θ. One block
//! gives the full filter, and several the decoupled one (after Puskorius and Feldkamp 1991).
//!
//! ```
//! use linalg_core::ekf::{Blocks, Ekf};
//!
//! // Fit y = a·exp(b·x).
//! let (mut a, mut b) = (1.0, 0.0);
//! let mut filter = Ekf::default();
//! filter.push_block(&[1.0, 1.0]);
//! for step in 0..2000 {
//!     let x = f64::from(step % 20) / 20.0;
//!     let curve = f64::exp(b * x);
//!     let error = 2.0 * f64::exp(-0.5 * x) - a * curve;
//!     let correction = filter.update(Blocks::All, &[error], 0.01, |_output, row| {
//!         row.copy_from_slice(&[curve, a * x * curve]);
//!     });
//!     (a, b) = (a + correction[0], b + correction[1]);
//! }
//! assert!((a - 2.0).abs() < 0.01 && (b + 0.5).abs() < 0.01);
//! ```

mod block;
mod state;

mod triangle;

use core::ops::Range;

use block::Block;
pub use state::ImportError;

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{Lanes, Simd, dispatch, flat};

/// No variance passes this, even under [`Ceiling::None`], so that products of them stay finite.
const MAX_VARIANCE: f64 = 1e100;

/// The covariance of a parameter vector. See the [module](self).
///
/// Only the methods that add or remove parameters allocate. A block or parameter index out of range
/// panics, as it does for a slice.
#[derive(Debug, Clone, Default)]
pub struct Ekf {
    blocks: Vec<Block>,
    /// One row of the Jacobian.
    row: Vec<f64>,
    /// Δ.
    correction: Vec<f64>,
}

/// The blocks that take part in a step. The others are left as they are.
#[derive(Debug, Clone, Copy)]
pub enum Blocks<'a> {
    /// Every block.
    All,
    /// These, each named once.
    Only(&'a [usize]),
}

impl Blocks<'_> {
    fn indices(self, count: usize) -> impl Iterator<Item = usize> + Clone {
        let (all, only) = match self {
            Self::All => (0..count, &[][..]),
            Self::Only(blocks) => (0..0, blocks),
        };
        all.chain(only.iter().copied())
    }
}

/// How far process noise may lift a variance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ceiling {
    /// To its starting value, so that a stuck input cannot wind the filter up.
    Start,
    /// Without limit, as in the textbook.
    None,
}

impl Ekf {
    /// The number of parameters.
    pub fn parameters(&self) -> usize {
        self.row.len()
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// The parameters of one block.
    pub fn block_range(&self, block: usize) -> Range<usize> {
        self.blocks[block].range()
    }

    /// One parameter's variance.
    pub fn variance(&self, index: usize) -> f64 {
        let block = &self.blocks[self.block_of(index)];
        block.covariance.get(index - block.offset, index - block.offset)
    }

    /// Adds a last block of uncorrelated parameters with these starting variances.
    pub fn push_block(&mut self, variances: &[f64]) {
        self.insert_block(self.blocks.len(), variances);
    }

    /// Adds a block before the one numbered `block`.
    pub fn insert_block(&mut self, block: usize, variances: &[f64]) {
        self.blocks.insert(block, Block::default());
        self.append(block, variances);
    }

    /// Removes a block and its parameters. The others keep their order.
    pub fn remove_block(&mut self, block: usize) {
        self.blocks.remove(block);
        self.renumber();
    }

    /// Adds uncorrelated parameters at the end of a block.
    pub fn append(&mut self, block: usize, variances: &[f64]) {
        self.insert(block, self.blocks[block].len(), variances);
    }

    /// Adds uncorrelated parameters to a block, before position `at` within it.
    pub fn insert(&mut self, block: usize, at: usize, variances: &[f64]) {
        self.blocks[block].splice(at..at, variances);
        self.renumber();
    }

    /// Removes these positions of a block, with their rows and columns. The others keep their order.
    pub fn remove(&mut self, block: usize, positions: Range<usize>) {
        self.blocks[block].splice(positions, &[]);
        self.renumber();
    }

    /// Cuts a block into blocks of these sizes, and drops the covariances between them.
    pub fn split(&mut self, block: usize, sizes: &[usize]) {
        let (whole, mut end) = (core::mem::take(&mut self.blocks[block]), 0);
        let parts = sizes.iter().map(|size| {
            end += size;
            whole.part(end - size..end)
        });
        self.blocks.splice(block..=block, parts);
        self.renumber();
    }

    /// Adds uncorrelated parameters anywhere, and cuts the whole into blocks of these `sizes`.
    ///
    /// `fresh` has each new parameter's index among all, in ascending order, and its starting variance.
    /// The others keep their order, and their covariances wherever they still share a block.
    pub fn interleave(&mut self, fresh: &[(usize, f64)], sizes: &[usize]) {
        let old = core::mem::take(self);
        let mut kept =
            old.blocks.iter().enumerate().flat_map(|(block, of)| (0..of.len()).map(move |at| (block, at)));
        let (mut fresh, mut indices) = (fresh.iter().peekable(), 0..);
        for &size in sizes {
            let (mut block, mut sources) = (Block::default(), Vec::new());
            for (position, index) in (0..size).zip(&mut indices) {
                if let Some(&(_, variance)) = fresh.next_if(|(at, _)| *at == index) {
                    block.append(&[variance]);
                } else if let Some((from, at)) = kept.next() {
                    block.append(&[old.blocks[from].starting_variances[at]]);
                    sources.push((position, from, at));
                    for &(other, _, other_at) in sources.iter().filter(|source| source.1 == from) {
                        block.covariance.set(position, other, old.blocks[from].covariance.get(at, other_at));
                    }
                }
            }
            self.blocks.push(block);
        }
        self.renumber();
    }

    /// Learns one row, and returns the correction Δ to add to θ: 0 outside `blocks`, and always finite.
    ///
    /// `errors` holds `e = y − f(x)` for each output. `noise` is the measurement variance R, above 0;
    /// for a row of weight `w`, pass `R / w`. `jacobian(o, row)` writes `∂f_o/∂θ` into a row of zeros as
    /// long as θ, and need only fill the parts for `blocks`. For each output in turn, over the blocks `b`:
    ///
    /// ```text
    /// g_b = P_b j_b     S = R + Σ_b j_bᵀ g_b     Δ ← Δ + g (e_o − jᵀΔ) / S     P_b ← P_b − g_b g_bᵀ / S
    /// ```
    ///
    /// With one block this equals the textbook update, without its inverse. A block whose derivatives
    /// are all 0 costs next to nothing. One that rounding has left indefinite goes back to its starting
    /// variances.
    pub fn update(
        &mut self,
        blocks: Blocks<'_>,
        errors: &[f64],
        noise: f64,
        mut jacobian: impl FnMut(usize, &mut [f64]),
    ) -> &[f64] {
        let indices = blocks.indices(self.blocks.len());
        indices.clone().for_each(|block| self.blocks[block].correction.fill(Lanes::ZERO));
        for (output, &error) in errors.iter().enumerate() {
            self.row.fill(0.0);
            jacobian(output, &mut self.row);
            self.absorb(blocks, error, noise);
        }
        self.correction.fill(0.0);
        for block in indices.map(|block| &self.blocks[block]) {
            self.correction[block.range()].copy_from_slice(&flat(&block.correction)[..block.len()]);
        }
        if !self.correction.iter().fold(true, |finite, change| finite & change.is_finite()) {
            self.correction.fill(0.0);
        }
        &self.correction
    }

    /// Adds `noise(index)`, which is q, to the variance of each parameter in `blocks`.
    pub fn add_process_noise(&mut self, blocks: Blocks<'_>, ceiling: Ceiling, noise: impl Fn(usize) -> f64) {
        for block in blocks.indices(self.blocks.len()) {
            let Block { offset, starting_variances, covariance, .. } = &mut self.blocks[block];
            for (i, &start) in starting_variances.iter().enumerate() {
                let most = if ceiling == Ceiling::Start { start } else { MAX_VARIANCE };
                covariance.set(i, i, (covariance.get(i, i) + noise(*offset + i)).min(most));
            }
        }
    }

    /// Exponential forgetting, `P ← P / λ`, for a `factor` λ in (0, 1].
    ///
    /// No variance passes its starting value: such a row and column are scaled by less, which keeps
    /// `P` positive semidefinite. This, then [`Ekf::update`] with R = 1, is a step of recursive Gauss-Newton.
    pub fn forget(&mut self, factor: f64) {
        if factor < 1.0 {
            dispatch!(|simd| for block in &mut self.blocks {
                block.forget(simd, factor);
            });
        }
    }

    /// [`Ekf::update`] for a direct measurement of one parameter.
    ///
    /// With no error, this adds `1/noise` to that diagonal entry of `P⁻¹`: the damping of recursive
    /// Levenberg-Marquardt. With the error `−θᵢ` and no noise, it is the step of optimal brain surgeon.
    pub fn observe(&mut self, index: usize, error: f64, noise: f64) -> &[f64] {
        self.update(Blocks::Only(&[self.block_of(index)]), &[error], noise, |_, row| row[index] = 1.0)
    }

    /// Zeroes a parameter's row, column and starting variance, so that no later step under
    /// [`Ceiling::Start`] moves it.
    pub fn freeze(&mut self, index: usize) {
        let block = self.block_of(index);
        let block = &mut self.blocks[block];
        let i = index - block.offset;
        block.starting_variances[i] = 0.0;
        (0..block.len()).for_each(|j| block.covariance.set(i, j, 0.0));
    }

    /// `P` times a vector as long as θ.
    pub fn times(&mut self, vector: &[f64]) -> &[f64] {
        self.correction.fill(0.0);
        for block in &mut self.blocks {
            dispatch!(|simd| block.load(simd, vector));
            if !block.silent {
                self.correction[block.range()].copy_from_slice(block.gain());
            }
        }
        &self.correction
    }

    /// The update for one output, whose derivatives are in `self.row`.
    #[inline(never)] // One copy, however many Jacobians `update` is compiled for.
    fn absorb(&mut self, blocks: Blocks<'_>, error: f64, noise: f64) {
        dispatch!(|simd| self.absorb_on(simd, blocks, error, noise));
    }

    #[inline(always)]
    fn absorb_on<S: Simd>(&mut self, simd: S, blocks: Blocks<'_>, error: f64, noise: f64) {
        let indices = blocks.indices(self.blocks.len());
        // The second try follows a restart.
        for _ in 0..2 {
            let (mut variance, mut innovation) = (noise, error);
            for block in indices.clone() {
                let block = &mut self.blocks[block];
                block.load(simd, &self.row);
                if !block.silent {
                    let (spread, explained) = block.projections(simd);
                    variance += spread.abs();
                    innovation -= explained;
                }
            }
            if !variance.is_normal() {
                return;
            }
            let mut restarted = false;
            for block in indices.clone() {
                let block = &mut self.blocks[block];
                if !block.silent && !block.is_sound(simd, variance) {
                    block.restart();
                    restarted = true;
                }
            }
            if !restarted {
                let (step, inverse_deviation) = (innovation / variance, variance.sqrt().recip());
                for block in indices {
                    if !self.blocks[block].silent {
                        self.blocks[block].advance(simd, step, inverse_deviation);
                    }
                }
                return;
            }
        }
    }

    fn block_of(&self, index: usize) -> usize {
        self.blocks.partition_point(|block| block.range().end <= index)
    }

    fn renumber(&mut self) {
        let mut parameters = 0;
        for block in &mut self.blocks {
            block.offset = parameters;
            parameters += block.len();
        }
        self.row.resize(parameters, 0.0);
        self.correction.resize(parameters, 0.0);
    }
}
