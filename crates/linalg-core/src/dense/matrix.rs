//! A row-major matrix, owned or borrowed.

use core::ops::{Index, IndexMut, Range};

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::{dense, vector};

/// A dense matrix, stored row after row. Of a symmetric one, only the lower triangle is read.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

impl Matrix {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: vec![0.0; rows * columns] }
    }

    /// Takes values laid row after row.
    ///
    /// # Panics
    /// Unless there are `rows × columns` of them.
    pub fn new(rows: usize, columns: usize, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), rows * columns);
        Self { rows, columns, values }
    }

    /// A matrix whose entries are `entry(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        (0..rows).for_each(|row| values.extend((0..columns).map(|column| entry(row, column))));
        Self { rows, columns, values }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// All entries, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// All entries, row after row.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// One row.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// One row.
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.columns..][..self.columns]
    }

    /// The whole matrix, as a factor for a product.
    pub fn view(&self) -> View<'_> {
        View::new(&self.values, self.rows, self.columns)
    }

    /// The transpose, as a factor for a product.
    pub fn t(&self) -> View<'_> {
        self.view().transposed()
    }

    /// A copy of these rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.columns, |row, column| self[(rows[row], column)])
    }

    /// This matrix with the rows of `below` under it.
    pub fn stack(&self, below: &Self) -> Self {
        Self::new(self.rows + below.rows, self.columns, [&self.values[..], &below.values[..]].concat())
    }

    /// `rowsᵀ rows`, in half the time of a product. Both triangles are written.
    pub fn gram(rows: View<'_>) -> Self {
        let size = rows.0.ncols();
        let mut lower = Self::zeros(size, size);
        lower.add_gram(1.0, rows);
        Self::from_fn(size, size, |row, column| lower.symmetric(row, column))
    }

    /// Multiplies one row by `factor`.
    pub fn scale_row(&mut self, row: usize, factor: f64) {
        if factor != 1.0 {
            self.row_mut(row).iter_mut().for_each(|value| *value *= factor);
        }
    }

    /// Adds `factor · other`.
    pub fn add(&mut self, factor: f64, other: &Self) {
        vector::axpy(factor, &other.values, &mut self.values);
    }

    /// The sum of the products of corresponding entries.
    pub fn dot(&self, other: &Self) -> f64 {
        vector::dot(&self.values, &other.values)
    }

    /// Adds `factor · left · right`.
    pub fn add_product(&mut self, factor: f64, left: View<'_>, right: View<'_>) {
        dense::add_product(factor, left, right, &mut self.values);
    }

    /// Adds `factor · rowsᵀ rows` to the lower triangle.
    pub fn add_gram(&mut self, factor: f64, rows: View<'_>) {
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        triangular::matmul(
            self.faer(),
            lower,
            Accum::Add,
            rows.0.transpose(),
            full,
            rows.0,
            full,
            factor,
            Par::Seq,
        );
    }

    /// The product of this symmetric matrix and `right`.
    pub fn symmetric_times(&self, right: View<'_>) -> Self {
        let mut product = Self::zeros(self.rows, right.0.ncols());
        let full = BlockStructure::Rectangular;
        for (half, part) in [
            (self.view(), BlockStructure::TriangularLower),
            (self.t(), BlockStructure::StrictTriangularUpper),
        ] {
            triangular::matmul(product.faer(), full, Accum::Add, half.0, part, right.0, full, 1.0, Par::Seq);
        }
        product
    }

    /// The entry of a symmetric matrix, wherever it lies.
    pub fn symmetric(&self, row: usize, column: usize) -> f64 {
        self[(row.max(column), row.min(column))]
    }

    pub(super) fn faer(&mut self) -> MatMut<'_, f64> {
        MatMut::from_row_major_slice_mut(&mut self.values, self.rows, self.columns)
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.values[row * self.columns + column]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.values[row * self.columns + column]
    }
}

/// A borrowed [`Matrix`], or a slice read as one.
#[derive(Debug, Clone, Copy)]
pub struct View<'a>(pub(crate) MatRef<'a, f64>);

impl<'a> View<'a> {
    /// `rows` rows of `columns` values, one after another.
    pub fn new(values: &'a [f64], rows: usize, columns: usize) -> Self {
        Self(MatRef::from_row_major_slice(values, rows, columns))
    }

    /// As [`View::new`], with each row starting `stride` values after the last.
    pub fn strided(values: &'a [f64], rows: usize, columns: usize, stride: usize) -> Self {
        Self(MatRef::from_row_major_slice_with_stride(values, rows, columns, stride))
    }

    /// The transpose, with nothing copied.
    pub fn transposed(self) -> Self {
        Self(self.0.transpose())
    }

    /// A block of columns.
    pub fn columns(self, range: Range<usize>) -> Self {
        Self(self.0.subcols(range.start, range.len()))
    }

    /// A block of rows.
    pub fn rows(self, range: Range<usize>) -> Self {
        Self(self.0.subrows(range.start, range.len()))
    }

    /// The product of this and `right`.
    pub fn times(self, right: View<'_>) -> Matrix {
        let mut product = Matrix::zeros(self.0.nrows(), right.0.ncols());
        dense::product(self, right, &mut product.values);
        product
    }

    /// A copy.
    pub fn to_matrix(self) -> Matrix {
        Matrix::from_fn(self.0.nrows(), self.0.ncols(), |row, column| self.0[(row, column)])
    }
}
