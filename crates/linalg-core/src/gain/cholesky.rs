//! Cholesky factors, whole and one pivot at a time.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, inverse};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, Par};

use super::{Matrix, View};

/// L, where L Lᵀ is a symmetric positive definite matrix A.
#[derive(Debug, Clone)]
pub(super) struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factors A, with its diagonal raised by the least share that rounding makes necessary.
    pub fn new(matrix: &Matrix) -> Option<Self> {
        let size = matrix.rows();
        let scratch = factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(scratch);
        [1e-14, 1e-11, 1e-8, 1e-4].into_iter().find_map(|damping| {
            let mut lower = matrix.view().0.to_owned();
            (0..size).for_each(|index| lower[(index, index)] *= 1.0 + damping);
            let stack = MemStack::new(&mut scratch);
            factor::cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default())
                .ok()
                .map(|_| Self(lower))
        })
    }

    /// L⁻¹ `right`.
    pub fn forward(&self, mut right: Matrix) -> Matrix {
        solve_lower_triangular_in_place(self.0.as_ref(), right.faer(), Par::Seq);
        right
    }

    /// L⁻ᵀ `right`.
    pub fn backward(&self, mut right: Matrix) -> Matrix {
        solve_upper_triangular_in_place(self.0.transpose(), right.faer(), Par::Seq);
        right
    }

    /// A⁻¹ `right`.
    pub fn solve(&self, right: Matrix) -> Matrix {
        self.backward(self.forward(right))
    }

    /// The lower triangle of A⁻¹.
    pub fn inverse(self) -> Matrix {
        let size = self.0.nrows();
        let mut result = Matrix::zeros(size, size);
        let mut scratch = MemBuffer::new(inverse::inverse_scratch::<f64>(size, Par::Seq));
        inverse::inverse(result.faer(), self.0.as_ref(), Par::Seq, MemStack::new(&mut scratch));
        result
    }
}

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
