//! Products and decompositions of row-major matrices, on one thread, through faer.
//!
//! Nothing here is generic, so faer is compiled once, in this crate.
//!
//! # Panics
//! Slices whose lengths do not fit the stated sizes are a bug in the caller, and panic.

mod cholesky;
mod decompose;
mod matrix;

pub use cholesky::Cholesky;
pub use decompose::{lu_solve, symmetric_eigen};
use faer::linalg::matmul;
use faer::{Accum, MatMut, Par};
pub use matrix::{Matrix, View};

/// `out = a b`.
pub fn product(a: View<'_>, b: View<'_>, out: &mut [f64]) {
    multiply(Accum::Replace, 1.0, a, b, out);
}

/// `out ← out + scale · a b`.
pub fn add_product(scale: f64, a: View<'_>, b: View<'_>, out: &mut [f64]) {
    multiply(Accum::Add, scale, a, b, out);
}

fn multiply(accumulate: Accum, scale: f64, a: View<'_>, b: View<'_>, out: &mut [f64]) {
    // (a b)ᵀ = bᵀ aᵀ, since faer is at its best when it writes columns.
    let out = view_mut(out, a.0.nrows(), b.0.ncols()).transpose_mut();
    matmul::matmul(out, accumulate, b.0.transpose(), a.0.transpose(), scale, Par::Seq);
}

fn view_mut(values: &mut [f64], rows: usize, columns: usize) -> MatMut<'_, f64> {
    MatMut::from_row_major_slice_mut(values, rows, columns)
}
