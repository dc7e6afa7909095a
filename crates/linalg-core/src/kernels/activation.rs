//! Exponentials and the activations built on them, to within a few units in the last place.
//!
//! Any argument but NaN, infinities included, gives a finite result.

use core::f64::consts::LOG2_E;

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch};

/// Activations below `e⁻²³⁰ ≈ 1e-100` are 0, so that products of them do not go subnormal and slow.
const FAINTEST: f64 = -230.0;

/// Replaces each group of eight values, the short last one too, by `$result`.
macro_rules! map_lanes {
    ($simd:ident, $values:expr, |$x:ident| $result:expr) => {{
        let (whole, rest) = $values.as_chunks_mut::<LANES>();
        for group in whole {
            let $x = Lanes(*group);
            *group = $result.0;
        }
        if !rest.is_empty() {
            let $x = $simd.load(rest);
            $simd.store(rest, $result);
        }
    }};
}

/// `v ← eᵛ`. Gives 0 below `e⁻⁷⁰⁷`, never a subnormal, and stops at `e⁷⁰⁹`.
pub fn exp(values: &mut [f64]) {
    dispatch!(|simd| map_lanes!(simd, values, |x| exp_on(simd, x, -707.0)));
}

/// `v ← eᵛ` for exponents that only rounding can have put above 0. Gives 0 below about 1e-100.
pub fn decay(values: &mut [f64]) {
    dispatch!(|simd| map_lanes!(simd, values, |x| exp_on(simd, simd.min(x, Lanes::ZERO), FAINTEST)));
}

/// `v ← tanh v`.
pub fn tanh(values: &mut [f64]) {
    dispatch!(|simd| map_lanes!(simd, values, |x| {
        // tanh x = m / (m + 2) with m = e²ˣ − 1, which keeps its digits near 0.
        let doubled = simd.min(simd.max(simd.add(x, x), simd.splat(-40.0)), simd.splat(40.0));
        let (power, fraction) = split_exp(simd, doubled);
        let m = simd.mul_add(power, fraction, simd.sub(power, simd.splat(1.0)));
        simd.div(m, simd.add(m, simd.splat(2.0)))
    }));
}

/// `v ← 1 / (1 + e⁻ᵛ)`. Gives 0 below about 1e-100.
pub fn sigmoid(values: &mut [f64]) {
    dispatch!(|simd| map_lanes!(simd, values, |x| {
        let e = exp_on(simd, simd.min(x, simd.splat(40.0)), FAINTEST);
        simd.div(e, simd.add(e, simd.splat(1.0)))
    }));
}

/// Turns squared distances into Gaussian firings: `vₖ ← exp(−vₖ · precisions[k])`, where a precision
/// is `1 / width²`. Gives 0 below about 1e-100.
pub fn gaussians(values: &mut [f64], precisions: &[f64]) {
    assert_eq!(values.len(), precisions.len());
    dispatch!(|simd| {
        for (value, precision) in values.iter_mut().zip(precisions) {
            *value *= -precision;
        }
        map_lanes!(simd, values, |x| exp_on(simd, x, FAINTEST));
    });
}

/// Turns exponents into firings that sum to 1: `vₖ ← exp(vₖ) / Σⱼ exp(vⱼ)`. Returns `ln Σⱼ exp(vⱼ)`.
///
/// The largest exponent is subtracted first, so the result holds however far a point is from every
/// unit. If every exponent is −∞, the units share equally. Gives 0 below about 1e-100.
pub fn normalised_firings(values: &mut [f64]) -> f64 {
    dispatch!(|simd| {
        let mut largest = f64::MIN;
        for value in values.iter_mut() {
            *value = value.clamp(f64::MIN, f64::MAX);
            largest = largest.max(*value);
        }
        map_lanes!(simd, values, |x| exp_on(simd, simd.sub(x, simd.splat(largest)), FAINTEST));
        let total: f64 = values.iter().sum();
        let share = total.recip();
        values.iter_mut().for_each(|value| *value *= share);
        largest + total.max(1.0).ln()
    })
}

/// `eˣ`, or 0 where `x < floor`.
#[cfg_attr(not(target_arch = "arm"), inline(always))]
fn exp_on<S: Simd>(simd: S, x: Lanes, floor: f64) -> Lanes {
    let floor = simd.splat(floor);
    let (power, fraction) = split_exp(simd, simd.min(simd.max(x, floor), simd.splat(709.0)));
    simd.keep_if_at_least(x, floor, simd.mul(power, simd.add(fraction, simd.splat(1.0))))
}

/// `(2ᵏ, eʳ − 1)` with `x = k ln 2 + r` and `|r| ≤ ln 2 / 2`, for `x` from −707 to 709.
#[cfg_attr(not(target_arch = "arm"), inline(always))]
fn split_exp<S: Simd>(simd: S, x: Lanes) -> (Lanes, Lanes) {
    /// Adding this rounds to a whole number, and leaves the biased exponent in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    /// ln 2 in two parts. The first has 21 trailing zero bits, so its product with k is exact.
    const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
    /// 1/2!, 1/3!, … 1/13!. The first term left out is below 5e-18.
    const TAYLOR: [f64; 12] = {
        let (mut terms, mut index) = ([0.5; 12], 1);
        while index < terms.len() {
            terms[index] = terms[index - 1] / (index + 2) as f64;
            index += 1;
        }
        terms
    };

    let mut power = simd.mul_add(x, simd.splat(LOG2_E), simd.splat(ROUNDER));
    let k = simd.sub(power, simd.splat(ROUNDER));
    for lane in &mut power.0 {
        *lane = f64::from_bits(lane.to_bits() << 52);
    }
    let r = simd.neg_mul_add(k, simd.splat(LN_2[1]), simd.neg_mul_add(k, simd.splat(LN_2[0]), x));
    // Even and odd terms apart, which halves the chain of dependent operations.
    let square = simd.mul(r, r);
    let (mut even, mut odd) = (simd.splat(TAYLOR[10]), simd.splat(TAYLOR[11]));
    for pair in (0..5).rev() {
        even = simd.mul_add(even, square, simd.splat(TAYLOR[2 * pair]));
        odd = simd.mul_add(odd, square, simd.splat(TAYLOR[2 * pair + 1]));
    }
    (power, simd.mul_add(simd.mul_add(odd, r, even), square, r))
}
