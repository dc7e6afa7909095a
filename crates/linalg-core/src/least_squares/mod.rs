//! Recursive least squares on a triangular factor.

mod edit;
mod factor;
mod forget;
mod project;
mod reflect;
mod ridge_path;
mod rotate;
mod state;

use factor::Factor;
pub use forget::Anchor;
use reflect::{BLOCK_ROWS, strip_stride};
pub use ridge_path::{RidgeFit, RidgePath};

use crate::Error;
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::scratch::with_dirty_lanes;
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch, flat};

/// With features and targets below this and a ridge above its inverse, nothing overflows.
const LARGEST: f64 = 1e60;

/// Ridge regression with several outputs, kept exact as rows arrive.
///
/// After rows `(hₜ, yₜ)` of weight `cₜ`, the weights `W` minimise
///
/// ```text
/// Σₜ λᴺ⁻ᵗ cₜ ‖Wᵀhₜ − yₜ‖² + Σⱼ pⱼ ‖wⱼ‖²
/// ```
///
/// where every penalty `pⱼ` is the ridge δ, or with forgetting (λ < 1) stays between δ/2 and δ.
/// The state is a triangular factor of the problem, changed only by orthogonal steps (Gentleman 1973).
/// No covariance matrix is kept and no normal equations are solved, so there is no initial batch, and
/// a ridge as small as 1e-20 is safe.
///
/// A call that returns an error changes nothing. Updates and predictions allocate nothing once warm.
#[derive(Debug, PartialEq)]
pub struct LeastSquares {
    factor: Factor,
    ridge: f64,
    forgetting: f64,
    anchor: Anchor,
    /// p.
    penalties: Vec<f64>,
    /// ρ: each output's share of the minimum.
    losses: Vec<f64>,
}

impl Clone for LeastSquares {
    fn clone(&self) -> Self {
        Self {
            factor: self.factor.clone(),
            penalties: self.penalties.clone(),
            losses: self.losses.clone(),
            ..*self
        }
    }

    /// Reuses the memory already held.
    fn clone_from(&mut self, source: &Self) {
        (self.ridge, self.forgetting, self.anchor) = (source.ridge, source.forgetting, source.anchor);
        (self.factor.features, self.factor.outputs) = (source.features(), source.outputs());
        self.factor.pivots.clone_from(&source.factor.pivots);
        self.factor.tiles.clone_from(&source.factor.tiles);
        self.penalties.clone_from(&source.penalties);
        self.losses.clone_from(&source.losses);
    }
}

impl LeastSquares {
    /// A fit with no rows, whose weights are 0. Either size may be 0. The ridge is from 1e-60 to 1e60.
    pub fn new(features: usize, outputs: usize, ridge: f64) -> Result<Self, Error> {
        check_range("ridge", ridge, 1e-60, LARGEST)?;
        check_size(features, outputs)?;
        Ok(Self {
            factor: Factor::new(features, outputs, ridge),
            ridge,
            forgetting: 1.0,
            anchor: Anchor::Zero,
            penalties: vec![ridge; features],
            losses: vec![0.0; outputs],
        })
    }

    /// The length of a feature row.
    pub fn features(&self) -> usize {
        self.factor.features
    }

    /// The length of a target row.
    pub fn outputs(&self) -> usize {
        self.factor.outputs
    }

    /// δ.
    pub fn ridge(&self) -> f64 {
        self.ridge
    }

    /// p: the ridge now in force on each feature.
    pub fn penalties(&self) -> &[f64] {
        &self.penalties
    }

    /// The minimum itself: squared errors plus penalties, summed over the outputs.
    pub fn loss(&self) -> f64 {
        self.losses.iter().sum()
    }

    /// Learns a row, in O(features × (features + outputs)). An ordinary `weight` is 1; the most is 1e30.
    pub fn update(&mut self, features: &[f64], targets: &[f64], weight: f64) -> Result<(), Error> {
        self.learn(features, targets, weight, &mut [])
    }

    /// As [`LeastSquares::update`], and writes what would have been predicted for the row, at no
    /// extra cost. With forgetting, that is after this step's fading.
    pub fn predict_and_update(
        &mut self,
        features: &[f64],
        targets: &[f64],
        weight: f64,
        predictions: &mut [f64],
    ) -> Result<(), Error> {
        check_length("predictions", self.outputs(), predictions.len())?;
        self.learn(features, targets, weight, predictions)
    }

    fn learn(
        &mut self,
        features: &[f64],
        targets: &[f64],
        weight: f64,
        out: &mut [f64],
    ) -> Result<(), Error> {
        check_length("features", self.features(), features.len())?;
        check_length("targets", self.outputs(), targets.len())?;
        check_weight(weight)?;
        with_dirty_lanes(self.factor.width(), |row| {
            dispatch!(|simd| {
                let (h, y) = row.split_at_mut(self.factor.panels());
                if !(pad(simd, features, 1.0, h, 1) & pad(simd, targets, 1.0, y, 1)) {
                    check_values("features", features)?;
                    check_values("targets", targets)?;
                }
                if self.forgetting < 1.0 {
                    self.fade();
                }
                let t = self.factor.rotate_in_on(simd, row, weight.max(1e-100), 0);
                let errors = self.record_losses(row, t);
                for ((out, target), error) in out.iter_mut().zip(targets).zip(errors) {
                    *out = target - error;
                }
                Ok(())
            })
        })
    }

    /// Learns `weights.len()` rows, laid one after another. Agrees with [`LeastSquares::update`] to
    /// rounding, and without forgetting is several times faster.
    pub fn update_chunk(&mut self, features: &[f64], targets: &[f64], weights: &[f64]) -> Result<(), Error> {
        let (n, k, rows) = (self.features(), self.outputs(), weights.len());
        check_length("features", rows * n, features.len())?;
        check_length("targets", rows * k, targets.len())?;
        check_values("features", features)?;
        check_values("targets", targets)?;
        weights.iter().try_for_each(|&weight| check_weight(weight))?;
        let row = |index: usize| (&features[index * n..][..n], &targets[index * k..][..k], weights[index]);
        if self.forgetting < 1.0 || rows < LANES {
            return (0..rows).map(row).try_for_each(|(h, y, weight)| self.update(h, y, weight));
        }
        let length = rows.div_ceil(rows.div_ceil(BLOCK_ROWS));
        for start in (0..rows).step_by(length) {
            let rows = length.min(rows - start);
            let stride = strip_stride(rows);
            let first_target = self.factor.panels() * stride;
            self.absorb_block(rows, 0, |strips| {
                dispatch!(|simd| for index in 0..rows {
                    let (h, y, weight) = row(start + index);
                    let (h_strips, y_strips) = strips.split_at_mut(first_target);
                    pad(simd, h, weight.sqrt(), h_strips.get_mut(index..).unwrap_or_default(), stride);
                    pad(simd, y, weight.sqrt(), y_strips.get_mut(index..).unwrap_or_default(), stride);
                });
            });
        }
        Ok(())
    }

    /// Writes `Wᵀh` without solving for `W`, in half the time of an update, and returns the leverage
    /// `hᵀ(Σ c hhᵀ + diag p)⁻¹h`. For many rows, multiply by [`LeastSquares::weights`] instead.
    pub fn predict(&self, features: &[f64], predictions: &mut [f64]) -> Result<f64, Error> {
        check_length("features", self.features(), features.len())?;
        check_length("predictions", self.outputs(), predictions.len())?;
        check_values("features", features)?;
        Ok(self.probe(0, predictions, |h| h.copy_from_slice(features)))
    }

    /// `W`: a row of `outputs` weights for each feature. O(features² × outputs).
    pub fn weights(&self) -> Vec<f64> {
        let mut weights = vec![0.0; self.features() * self.outputs()];
        self.solve(&mut weights);
        weights
    }

    /// [`LeastSquares::weights`], into the caller's buffer.
    pub fn weights_into(&self, weights: &mut [f64]) -> Result<(), Error> {
        check_length("weights", self.features() * self.outputs(), weights.len())?;
        self.solve(weights);
        Ok(())
    }

    fn solve(&self, weights: &mut [f64]) {
        let outputs = self.outputs();
        with_dirty_lanes(self.factor.first_target(), |solved| {
            for first in (0..outputs).step_by(LANES) {
                self.factor.back_substitute(first / LANES, solved.as_chunks_mut().0);
                dispatch!(|simd| for (row, solved) in weights.chunks_exact_mut(outputs).zip(&*solved) {
                    simd.store(&mut row[first..], *solved);
                });
            }
        });
    }

    /// Predicts for the row that `fill` writes over zeros, none of it before feature `first`.
    fn probe(&self, first: usize, predictions: &mut [f64], fill: impl FnOnce(&mut [f64])) -> f64 {
        with_dirty_lanes(self.factor.width(), |row| {
            row.fill(Lanes::ZERO);
            fill(self.factor.split(row).0);
            let leverage = self.factor.eliminate(row, first / LANES);
            predictions.iter_mut().zip(self.factor.split(row).1).for_each(|(out, left)| *out = 0.0 - *left);
            leverage
        })
    }

    /// Rotates in the row that `fill` writes over zeros, none of it before feature `first`.
    fn absorb(&mut self, first: usize, weight: f64, fill: impl FnOnce(&mut [f64], &mut [f64])) {
        with_dirty_lanes(self.factor.width(), |row| {
            row.fill(Lanes::ZERO);
            let (features, targets) = self.factor.split(row);
            fill(features, targets);
            let t = self.factor.rotate_in(row, weight, first / LANES);
            self.record_losses(row, t);
        });
    }

    /// Reflects in the strips that `fill` writes, which are taken to be zero before feature `first`.
    fn absorb_block(&mut self, rows: usize, first: usize, fill: impl FnOnce(&mut [Lanes])) {
        let stride = strip_stride(rows);
        with_dirty_lanes(self.factor.width() * stride, |strips| {
            fill(strips);
            self.factor.reflect_in(strips, rows, first / LANES);
            let targets = strips[self.factor.panels() * stride..].chunks(stride);
            for (losses, strip) in self.losses.chunks_mut(LANES).zip(targets) {
                for (lane, loss) in losses.iter_mut().enumerate() {
                    *loss += strip[..rows].iter().map(|left| left.0[lane] * left.0[lane]).sum::<f64>();
                }
            }
        });
    }

    /// Adds what a rotated row left unexplained, and returns its errors.
    #[inline(always)]
    fn record_losses<'a>(&mut self, row: &'a [Lanes], t: f64) -> &'a [f64] {
        let (errors, share) = (flat(&row[self.factor.panels()..]), t.recip());
        for (loss, error) in self.losses.iter_mut().zip(errors) {
            *loss = (*loss + error * (error * share)).max(0.0);
        }
        errors
    }
}

/// Writes `scale · values` to every `stride`th group, padded with zeros. False means that the values
/// need a closer look.
#[inline(always)]
fn pad<S: Simd>(simd: S, values: &[f64], scale: f64, groups: &mut [Lanes], stride: usize) -> bool {
    let (whole, rest) = values.as_chunks::<LANES>();
    let last = simd.load(rest);
    let mut squares = simd.mul(last, last);
    for (index, &group) in whole.iter().enumerate() {
        squares = simd.mul_add(Lanes(group), Lanes(group), squares);
        groups[index * stride] = simd.mul(simd.splat(scale), Lanes(group));
    }
    if !rest.is_empty() {
        groups[whole.len() * stride] = simd.mul(simd.splat(scale), last);
    }
    simd.sum(squares) < LARGEST * LARGEST
}

fn check_values(what: &'static str, values: &[f64]) -> Result<(), Error> {
    if crate::kernels::dot(values, values) < LARGEST * LARGEST {
        return Ok(());
    }
    let bad = values.iter().find(|value| value.is_nan() || value.abs() > LARGEST);
    bad.map_or(Ok(()), |&value| Err(Error::Value { what, value }))
}

#[inline]
fn check_length(what: &'static str, expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}

#[inline]
fn check_range(name: &'static str, value: f64, least: f64, most: f64) -> Result<(), Error> {
    if (least..=most).contains(&value) { Ok(()) } else { Err(Error::Parameter { name, least, most, value }) }
}

#[inline]
fn check_weight(weight: f64) -> Result<(), Error> {
    check_range("weight", weight, 0.0, 1e30)
}

fn check_index(what: &'static str, index: usize, count: usize) -> Result<(), Error> {
    if index < count { Ok(()) } else { Err(Error::Index { what, index, count }) }
}

/// Refuses a factor of over 2 GB, where a failed allocation would abort the program.
fn check_size(features: usize, outputs: usize) -> Result<(), Error> {
    let reals = (features as f64 + 8.0) * (features as f64 / 2.0 + outputs as f64);
    if reals <= 2.5e8 { Ok(()) } else { Err(Error::TooLarge { features, outputs }) }
}
