//! The two vector kernels that all the others build on.

use crate::simd::{LANES, Lanes, Simd, Wide, dispatch};

/// `Σ aᵢ bᵢ`.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    dispatch!(|simd| dot_on(simd, a, b))
}

/// `y ← y + scale · x`.
pub fn axpy(scale: f64, x: &[f64], y: &mut [f64]) {
    dispatch!(|simd| axpy_on(simd, scale, x, y));
}

/// [`dot`], for use inside a `dispatch!`.
#[inline(always)]
pub(crate) fn dot_on<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    let (mut even, mut odd) = (Lanes::ZERO, Lanes::ZERO);
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let ((a_pairs, a_last), (b_pairs, b_last)) = (a.as_chunks::<2>(), b.as_chunks::<2>());
    for (a, b) in a_pairs.iter().zip(b_pairs) {
        even = simd.mul_add(Lanes(a[0]), Lanes(b[0]), even);
        odd = simd.mul_add(Lanes(a[1]), Lanes(b[1]), odd);
    }
    if let ([a], [b]) = (a_last, b_last) {
        even = simd.mul_add(Lanes(*a), Lanes(*b), even);
    }
    if !a_rest.is_empty() {
        odd = simd.mul_add(simd.load(a_rest), simd.load(b_rest), odd);
    }
    simd.sum(simd.add(even, odd))
}

/// [`axpy`], for use inside a `dispatch!`.
#[inline(always)]
pub(crate) fn axpy_on<S: Simd>(simd: S, scale: f64, x: &[f64], y: &mut [f64]) {
    assert_eq!(x.len(), y.len());
    let scale = simd.splat(scale);
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks_mut::<LANES>());
    for (x, y) in x.iter().zip(y) {
        *y = simd.mul_add(scale, Lanes(*x), Lanes(*y)).0;
    }
    if !x_rest.is_empty() {
        simd.store(y_rest, simd.mul_add(scale, simd.load(x_rest), simd.load(y_rest)));
    }
}
