//! Products and decompositions of row-major matrices, on one thread, through faer.
//!
//! Nothing here is generic, so faer is compiled once, in this crate.
//!
//! # Panics
//! Slices whose lengths do not fit the stated sizes are a bug in the caller, and panic.

mod decompose;

pub(crate) use decompose::with_stack;
pub use decompose::{
    cholesky, cholesky_solve, lu_solve, solve_lower, solve_lower_transposed, symmetric_eigen,
};
use faer::linalg::matmul::{self, triangular::BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};

/// A borrowed matrix.
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a>(pub(crate) MatRef<'a, f64>);

impl<'a> Matrix<'a> {
    /// `rows` rows of `columns` values, one after another.
    pub fn new(values: &'a [f64], rows: usize, columns: usize) -> Self {
        Self(MatRef::from_row_major_slice(values, rows, columns))
    }

    /// As [`Matrix::new`], with each row starting `stride` values after the last.
    pub fn strided(values: &'a [f64], rows: usize, columns: usize, stride: usize) -> Self {
        Self(MatRef::from_row_major_slice_with_stride(values, rows, columns, stride))
    }

    /// The transpose, with nothing copied.
    pub fn transposed(self) -> Self {
        Self(self.0.transpose())
    }
}

/// `out = a b`.
pub fn product(a: Matrix<'_>, b: Matrix<'_>, out: &mut [f64]) {
    multiply(Accum::Replace, 1.0, a, b, out);
}

/// `out ← out + scale · a b`.
pub fn add_product(scale: f64, a: Matrix<'_>, b: Matrix<'_>, out: &mut [f64]) {
    multiply(Accum::Add, scale, a, b, out);
}

/// `out = aᵀa`, in half the time of [`product`]. Both triangles are written.
pub fn gram(a: Matrix<'_>, out: &mut [f64]) {
    out.fill(0.0);
    add_gram(1.0, a, out);
}

/// `out ← out + scale · aᵀa`, for a symmetric `out`. The lower triangle is read, and both are written.
pub fn add_gram(scale: f64, a: Matrix<'_>, out: &mut [f64]) {
    let size = a.0.ncols();
    matmul::triangular::matmul(
        view_mut(out, size, size),
        BlockStructure::TriangularLower,
        Accum::Add,
        a.0.transpose(),
        BlockStructure::Rectangular,
        a.0,
        BlockStructure::Rectangular,
        scale,
        Par::Seq,
    );
    for row in 0..size {
        for column in 0..row {
            out[column * size + row] = out[row * size + column];
        }
    }
}

fn multiply(accumulate: Accum, scale: f64, a: Matrix<'_>, b: Matrix<'_>, out: &mut [f64]) {
    // (a b)ᵀ = bᵀ aᵀ, since faer is at its best when it writes columns.
    let out = view_mut(out, a.0.nrows(), b.0.ncols()).transpose_mut();
    matmul::matmul(out, accumulate, b.0.transpose(), a.0.transpose(), scale, Par::Seq);
}

fn view_mut(values: &mut [f64], rows: usize, columns: usize) -> MatMut<'_, f64> {
    MatMut::from_row_major_slice_mut(values, rows, columns)
}
