//! Squared Euclidean distances.

use super::dot_on;
use crate::dense::{self, View};
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch};
use crate::with_scratch;

/// Squared distances stop here, so that they are finite for any finite point.
pub const FARTHEST: f64 = 1e300;

/// `‖a − b‖²`, at most [`FARTHEST`].
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    dispatch!(|simd| squared_distance_on(simd, a, b))
}

/// `out[k] = ‖x − centreₖ‖²`, at most [`FARTHEST`], for `out.len()` centres laid one after another.
pub fn squared_distances(x: &[f64], centres: &[f64], out: &mut [f64]) {
    assert_eq!(centres.len(), x.len() * out.len());
    dispatch!(|simd| for (unit, out) in out.iter_mut().enumerate() {
        *out = squared_distance_on(simd, x, &centres[unit * x.len()..][..x.len()]);
    });
}

/// [`squared_distances`] for many points of `inputs` values each: a row of `out` for each point.
///
/// Uses `‖x‖² + ‖c‖² − 2 x·c`, whose error is about 1e-16 of the squared norms. Points or centres
/// far from the origin, where that would show, are done directly.
pub fn squared_distances_batch(xs: &[f64], centres: &[f64], inputs: usize, out: &mut [f64]) {
    const LARGEST_NORM: f64 = 1e6;
    if inputs == 0 || centres.is_empty() {
        return out.fill(0.0);
    }
    let (points, units) = (xs.len() / inputs, centres.len() / inputs);
    dense::product(View::new(xs, points, inputs), View::new(centres, units, inputs).transposed(), out);
    with_scratch(units, |norms| {
        dispatch!(|simd| {
            let mut largest = 0.0;
            for (norm, centre) in norms.iter_mut().zip(centres.chunks_exact(inputs)) {
                *norm = dot_on(simd, centre, centre);
                largest = norm.max(largest);
            }
            for (x, out) in xs.chunks_exact(inputs).zip(out.chunks_exact_mut(units)) {
                let own = dot_on(simd, x, x);
                if own.max(largest) > LARGEST_NORM {
                    squared_distances(x, centres, out);
                    continue;
                }
                for (out, norm) in out.iter_mut().zip(&*norms) {
                    *out = (own + norm - 2.0 * *out).max(0.0);
                }
            }
        });
    });
}

#[inline(always)]
fn squared_distance_on<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let gap = simd.sub(simd.load(a_rest), simd.load(b_rest));
    let mut sum = simd.mul(gap, gap);
    for (a, b) in a.iter().zip(b) {
        let gap = simd.sub(Lanes(*a), Lanes(*b));
        sum = simd.mul_add(gap, gap, sum);
    }
    simd.sum(sum).min(FARTHEST)
}
