//! The two ends of a layer that is evaluated for many rows at once.

use super::{add_weighted_rows, dot_on};
use crate::dense::{Matrix, View, product};
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch};
use crate::with_scratch;

/// `scaled = (x − origin) ⊙ scales`, cut off at `±reach`.
pub fn rescale(x: &[f64], origin: &[f64], scales: &[f64], reach: f64, scaled: &mut [f64]) {
    let ((xs, x), (origins, origin)) = (x.as_chunks::<LANES>(), origin.as_chunks::<LANES>());
    let ((factors, scales), (groups, rest)) = (scales.as_chunks::<LANES>(), scaled.as_chunks_mut::<LANES>());
    dispatch!(|simd| {
        for (group, ((&x, &origin), &scales)) in groups.iter_mut().zip(xs.iter().zip(origins).zip(factors)) {
            *group = rescale_on(simd, [x, origin, scales].map(Lanes), reach).0;
        }
        simd.store(rest, rescale_on(simd, [simd.load(x), simd.load(origin), simd.load(scales)], reach));
    });
}

#[inline(always)]
fn rescale_on<S: Simd>(simd: S, [x, origin, scales]: [Lanes; 3], reach: f64) -> Lanes {
    simd.min(simd.max(simd.mul(simd.sub(x, origin), scales), simd.splat(-reach)), simd.splat(reach))
}

/// Writes `Wᵀh` for rows of firings h that start `stride` apart. W has a row for each firing used.
pub fn weigh(firings: &[f64], stride: usize, weights: &Matrix, outputs: &mut [f64]) {
    let (width, count) = (weights.rows(), weights.columns());
    if firings.len() == stride {
        outputs.fill(0.0);
        add_weighted_rows(&firings[..width], weights.values(), outputs);
    } else if count <= LANES / 2 {
        // A matrix product would leave most lanes empty.
        with_scratch(width, |column| {
            for output in 0..count {
                column.iter_mut().enumerate().for_each(|(unit, weight)| *weight = weights[(unit, output)]);
                dispatch!(|simd| for (row, firings) in firings.chunks_exact(stride).enumerate() {
                    outputs[row * count + output] = dot_on(simd, &firings[..width], column);
                });
            }
        });
    } else {
        product(View::strided(firings, firings.len() / stride, width, stride), weights.view(), outputs);
    }
}
