//! The fit at every ridge, from the factor alone (after Eldén 1977).
//!
//! With `R = √D U` reduced once to a bidiagonal `B = QᵀR V`, and `z = Qᵀ√D Z`, a ridge `δ ≥ δ₀` is the
//! problem `min ‖B y − z‖² + (δ − δ₀)‖y‖²`, which rotations solve in O(features × outputs).
//! This gives what a singular value decomposition would, without its iteration or its vectors.

use super::LeastSquares;
use crate::kernels::{axpy_on, dot_on};
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{Lanes, Simd, dispatch};

/// What a fit would have been with a larger ridge. See [`LeastSquares::ridge_path`].
#[derive(Debug, Clone)]
pub struct RidgePath {
    diagonal: Vec<f64>,
    /// The entries above the diagonal, then a 0.
    above: Vec<f64>,
    /// z, one output after another.
    targets: Vec<f64>,
    ridge: f64,
    loss: f64,
}

/// A fit at one ridge.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RidgeFit {
    /// The trace of the hat matrix.
    pub degrees_of_freedom: f64,
    /// The weighted squared errors on the rows learnt, summed over the outputs.
    pub squared_error: f64,
}

impl LeastSquares {
    /// Prepares to judge other ridges, in O(features² × min(features, rows)).
    /// Meant for a fit that does not forget.
    pub fn ridge_path(&self) -> RidgePath {
        let (n, k) = (self.features(), self.outputs());
        // Row j holds column j of [R z].
        let mut columns = vec![0.0; (n + k) * n];
        let mut copy = vec![Lanes::ZERO; self.factor.width()];
        for (row, pivot) in self.factor.pivots().iter().enumerate() {
            self.factor.read_row(row, &mut copy);
            let (features, targets) = self.factor.split(&mut copy);
            features[row] = 1.0;
            let scale = pivot.sqrt();
            for (column, entry) in features.iter().chain(&*targets).enumerate().skip(row) {
                columns[column * n + row] = scale * entry;
            }
        }
        let (diagonal, above) = dispatch!(|simd| bidiagonalise(simd, &mut columns, n, self.ridge));
        RidgePath {
            diagonal,
            above,
            targets: columns[n * n..].to_vec(),
            ridge: self.ridge,
            loss: self.loss(),
        }
    }
}

impl RidgePath {
    /// The fit at `ridge`, or at the factor's own if that is larger.
    pub fn at(&self, ridge: f64) -> RidgeFit {
        let (n, ridge) = (self.diagonal.len(), ridge.max(self.ridge));
        let extra = (ridge - self.ridge).sqrt();
        // Rotate the rows `extra · eᵢ` into B. Each leaves a remainder that joins the next.
        let (mut steps, mut remainder) = (Vec::with_capacity(n), 0.0_f64);
        for (&diagonal, &above) in self.diagonal.iter().zip(&self.above) {
            let penalty = extra.hypot(remainder);
            let pivot = diagonal.hypot(penalty).max(self.ridge.sqrt());
            let carried = if penalty > 0.0 { remainder / penalty } else { 0.0 };
            let (cosine, sine) = (diagonal / pivot, penalty / pivot);
            steps.push(Rotation { carried, cosine, sine, pivot, above: cosine * above });
            remainder = -sine * above;
        }

        let (mut trace, mut row_norm) = (0.0, 0.0);
        for step in steps.iter().rev() {
            row_norm = (1.0 + step.above * step.above * row_norm) / (step.pivot * step.pivot);
            trace += row_norm;
        }

        let (mut squared_error, mut rotated) = (self.loss, vec![0.0; n]);
        for z in self.targets.chunks_exact(n.max(1)) {
            let mut left = 0.0;
            for ((step, z), rotated) in steps.iter().zip(z).zip(&mut rotated) {
                left *= step.carried;
                (*rotated, left) = (step.cosine * z + step.sine * left, step.cosine * left - step.sine * z);
            }
            let mut next = 0.0;
            for (i, step) in steps.iter().enumerate().rev() {
                let y = (rotated[i] - step.above * next) / step.pivot;
                let misfit = self.diagonal[i] * y + self.above[i] * next - z[i];
                squared_error += misfit * misfit - self.ridge * y * y;
                next = y;
            }
        }
        RidgeFit {
            degrees_of_freedom: (n as f64 - ridge * trace).max(0.0),
            squared_error: squared_error.max(0.0),
        }
    }
}

struct Rotation {
    /// The share of the last remainder in this step's penalty row.
    carried: f64,
    cosine: f64,
    sine: f64,
    pivot: f64,
    above: f64,
}

/// Golub-Kahan reduction of the first `n` columns. The later ones get the left reflections only.
#[inline(always)]
fn bidiagonalise<S: Simd>(simd: S, columns: &mut [f64], n: usize, ridge: f64) -> (Vec<f64>, Vec<f64>) {
    let (mut diagonal, mut above) = (vec![ridge.sqrt(); n], vec![0.0; n]);
    let (mut right, mut image) = (vec![0.0; n], vec![0.0; n]);
    for i in 0..n {
        let exhausted = i % 16 == 15 && is_all_ridge(simd, &columns[i * n..n * n], n, i, ridge);
        let (left, later) = columns[i * n..].split_at_mut(n);
        let left = &mut left[i..];
        diagonal[i] = make_reflector(simd, left);
        for column in later.chunks_exact_mut(n) {
            axpy_on(simd, -dot_on(simd, left, &column[i..]), left, &mut column[i..]);
        }
        let (right, image) = (&mut right[i + 1..], &mut image[i + 1..]);
        if exhausted || right.is_empty() {
            break;
        }
        right.iter_mut().zip(later.chunks_exact(n)).for_each(|(entry, column)| *entry = column[i]);
        above[i] = make_reflector(simd, right);
        image.fill(0.0);
        for (&entry, column) in right.iter().zip(later.chunks_exact(n)) {
            axpy_on(simd, entry, &column[i + 1..], image);
        }
        for (&entry, column) in right.iter().zip(later.chunks_exact_mut(n)) {
            axpy_on(simd, -entry, image, &mut column[i + 1..]);
        }
    }
    (diagonal, above)
}

/// Whether the block left after `done` steps holds no data, as happens early when there were fewer rows
/// than features. No singular value is below √δ₀, so if their squares average δ₀ the block is √δ₀ times
/// an orthogonal matrix, and needs no reducing.
#[inline(always)]
fn is_all_ridge<S: Simd>(simd: S, columns: &[f64], n: usize, done: usize, ridge: f64) -> bool {
    let mut spare = (n - done) as f64 * ridge * (1.0 + 1e-9);
    for column in columns.chunks_exact(n) {
        spare -= dot_on(simd, &column[done..], &column[done..]);
        if spare < 0.0 {
            return false;
        }
    }
    true
}

/// Replaces `x` by the `v` for which `(I − vvᵀ) x = β e₁`, and returns β.
#[inline(always)]
fn make_reflector<S: Simd>(simd: S, x: &mut [f64]) -> f64 {
    let norm = dot_on(simd, x, x).sqrt();
    if norm < 1e-140 {
        x.fill(0.0);
        return 0.0;
    }
    let beta = -norm.copysign(x[0]);
    x[0] -= beta;
    let scale = (norm * x[0].abs()).sqrt().recip();
    x.iter_mut().for_each(|entry| *entry *= scale);
    beta
}
