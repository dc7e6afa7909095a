//! The one computation behind both the gain of a new unit and the worth of an old one.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::dense::{Matrix, View};

/// Gaussian elimination of `[M | V]`, for a symmetric M, with pivots that the caller picks.
///
/// Growing and pruning are both this. On a Schur complement and its slopes, `‖vⱼ‖² / Mⱼⱼ` is the
/// loss that adding unit j removes. On A⁻¹ and the weights, it is the loss that dropping j adds.
pub(super) struct Elimination<'a> {
    matrix: &'a Matrix,
    /// What remains of the diagonal of M.
    pub diagonal: Vec<f64>,
    /// What remains of V.
    pub vectors: Matrix,
    /// Whether each index has been a pivot.
    pub taken: Vec<bool>,
    /// The columns of the partial Cholesky factor, one after another.
    factor: Vec<f64>,
}

impl<'a> Elimination<'a> {
    pub fn new(matrix: &'a Matrix, vectors: Matrix) -> Self {
        let diagonal = (0..matrix.rows()).map(|index| matrix[(index, index)]).collect();
        Self { matrix, diagonal, vectors, taken: vec![false; matrix.rows()], factor: Vec::new() }
    }

    /// Each index not yet taken, with its `‖vⱼ‖² / Mⱼⱼ`.
    pub fn scores(&self) -> impl Iterator<Item = (usize, f64)> {
        (0..self.taken.len()).filter(|&index| !self.taken[index]).map(|index| {
            let squares: f64 = self.vectors.row(index).iter().map(|value| value * value).sum();
            (index, squares / self.diagonal[index].max(f64::MIN_POSITIVE))
        })
    }

    /// Eliminates one index.
    pub fn take(&mut self, pivot: usize) {
        self.taken[pivot] = true;
        if self.diagonal[pivot] <= 0.0 {
            return;
        }
        let (size, root) = (self.taken.len(), self.diagonal[pivot].sqrt());
        let earlier = View::new(&self.factor, self.factor.len() / size, size);
        let mut column = Matrix::from_fn(size, 1, |index, _| self.matrix.symmetric(index, pivot) / root);
        column.add_product(-1.0 / root, earlier.transposed(), earlier.columns(pivot..pivot + 1));
        let vector = self.vectors.select(&[pivot]);
        self.vectors.add_product(-1.0 / root, column.view(), vector.view());
        self.diagonal.iter_mut().zip(column.values()).for_each(|(left, entry)| *left -= entry * entry);
        self.factor.extend(column.values());
    }
}
