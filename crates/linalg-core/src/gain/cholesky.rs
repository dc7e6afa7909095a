//! Cholesky factors, whole and one pivot at a time.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt::{factor, inverse};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::linalg::{temp_mat_scratch, temp_mat_zeroed};
use faer::mat::AsMatMut;
use faer::{Mat, MatMut, Par};

use super::{Matrix, View};
use crate::dense::with_stack;
use crate::with_scratch;

fn factor_needs(size: usize) -> StackReq {
    factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default())
}

/// Writes L, after raising the diagonal of A by the least share that rounding makes necessary.
/// Returns whether any share was enough.
fn factor_into(matrix: &Matrix, mut lower: MatMut<'_, f64>, stack: &mut MemStack) -> bool {
    [1e-14, 1e-11, 1e-8, 1e-4].into_iter().any(|damping| {
        lower.copy_from_triangular_lower(matrix.view().0);
        (0..matrix.rows()).for_each(|index| lower[(index, index)] *= 1.0 + damping);
        factor::cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default())
            .is_ok()
    })
}

/// Lends `work` A⁻¹ `right`, row after row, if A can be factored. Allocates nothing once warm.
pub(super) fn with_solution(matrix: &Matrix, right: View<'_>, work: impl FnOnce(&[f64])) {
    let (size, columns) = right.0.shape();
    // `with_scratch` would keep room for a factor at each depth that this is called from.
    with_stack(temp_mat_scratch::<f64>(size, size).and(factor_needs(size)), |stack| {
        let (mut lower, stack) = temp_mat_zeroed::<f64, _, _>(size, size, stack);
        let mut lower = lower.as_mat_mut();
        if factor_into(matrix, lower.as_mut(), stack) {
            with_scratch(size * columns, |values| {
                let mut solution = MatMut::from_row_major_slice_mut(values, size, columns);
                solution.copy_from(right.0);
                solve_lower_triangular_in_place(lower.as_ref(), solution.as_mut(), Par::Seq);
                solve_upper_triangular_in_place(lower.as_ref().transpose(), solution, Par::Seq);
                work(values);
            });
        }
    });
}

/// L, where L Lᵀ is a symmetric positive definite matrix A.
#[derive(Debug, Clone)]
pub(super) struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factors A, as [`factor_into`] does.
    pub fn new(matrix: &Matrix) -> Option<Self> {
        let mut lower = Mat::zeros(matrix.rows(), matrix.rows());
        with_stack(factor_needs(matrix.rows()), |stack| factor_into(matrix, lower.as_mut(), stack))
            .then_some(Self(lower))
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
