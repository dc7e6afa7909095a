//! Vector kernels. None allocates once warm.
//!
//! # Panics
//! Slices whose lengths do not fit each other are a bug in the caller, and panic.

mod activation;
mod affine;
mod batch;
mod distance;

pub use activation::{decay, exp, gaussians, normalised_firings, sigmoid, tanh};
pub use affine::Affine;
pub use batch::{rescale, weigh};
pub use distance::{FARTHEST, squared_distance, squared_distances, squared_distances_batch};

use crate::simd::{LANES, Lanes, Wide, dispatch};
pub use crate::vector::{axpy, dot};
pub(crate) use crate::vector::{axpy_on, dot_on};

/// `out = matrix · x`, for a matrix of `out.len()` rows of `x.len()`.
pub fn matrix_vector(matrix: &[f64], x: &[f64], out: &mut [f64]) {
    assert_eq!(matrix.len(), x.len() * out.len());
    dispatch!(|simd| for (row, out) in out.iter_mut().enumerate() {
        *out = dot_on(simd, &matrix[row * x.len()..][..x.len()], x);
    });
}

/// `out ← out + Σₖ scales[k] · rowₖ`, for `scales.len()` rows of `out.len()`.
///
/// With firings as the scales and a row of weights for each unit, this is a network's output.
pub fn add_weighted_rows(scales: &[f64], rows: &[f64], out: &mut [f64]) {
    let width = out.len();
    assert_eq!(rows.len(), scales.len() * width);
    if let [out] = out {
        *out += dot(scales, rows);
        return;
    }
    dispatch!(|simd| {
        let (groups, rest) = out.as_chunks_mut::<{ 4 * LANES }>();
        for (index, group) in groups.iter_mut().enumerate() {
            let group = group.as_chunks_mut::<LANES>().0;
            let mut sums = [Lanes(group[0]), Lanes(group[1]), Lanes(group[2]), Lanes(group[3])];
            for (row, &scale) in scales.iter().enumerate() {
                let row = rows[row * width + index * 4 * LANES..][..4 * LANES].as_chunks::<LANES>().0;
                for (sum, &values) in sums.iter_mut().zip(row) {
                    *sum = simd.mul_add(simd.splat(scale), Lanes(values), *sum);
                }
            }
            for (out, sum) in group.iter_mut().zip(sums) {
                *out = sum.0;
            }
        }
        let done = width - rest.len();
        for (index, out) in rest.chunks_mut(LANES).enumerate() {
            // Four sums over alternate rows, so that each addition need not wait for the last.
            let mut sums = [simd.load(out), Lanes::ZERO, Lanes::ZERO, Lanes::ZERO];
            let mut at = done + index * LANES;
            let (fours, last) = scales.as_chunks::<4>();
            for four in fours {
                for (sum, &scale) in sums.iter_mut().zip(four) {
                    *sum = simd.mul_add(simd.splat(scale), simd.load(&rows[at..][..out.len()]), *sum);
                    at += width;
                }
            }
            for &scale in last {
                sums[0] = simd.mul_add(simd.splat(scale), simd.load(&rows[at..][..out.len()]), sums[0]);
                at += width;
            }
            simd.store(out, simd.add(simd.add(sums[0], sums[1]), simd.add(sums[2], sums[3])));
        }
    });
}
