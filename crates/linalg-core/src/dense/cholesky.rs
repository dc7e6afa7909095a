//! The Cholesky factor of a symmetric positive definite matrix.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt::{factor, inverse};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::linalg::{temp_mat_scratch, temp_mat_zeroed};
use faer::mat::AsMatMut;
use faer::{Mat, MatMut, Par};

use super::decompose::with_stack;
use super::{Matrix, View};
use crate::Error;

/// Shares by which a diagonal is raised, in turn, when rounding has left a matrix barely indefinite.
const DAMPINGS: &[f64] = &[1e-14, 1e-11, 1e-8, 1e-4];

fn factor_needs(size: usize) -> StackReq {
    factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default())
}

/// Writes L, with the diagonal of A raised by the first of `dampings` that is enough.
fn factor_into(
    matrix: &Matrix,
    dampings: &[f64],
    mut lower: MatMut<'_, f64>,
    stack: &mut MemStack,
) -> Result<(), Error> {
    let factored = dampings.iter().any(|damping| {
        lower.copy_from_triangular_lower(matrix.view().0);
        (0..matrix.rows()).for_each(|index| lower[(index, index)] *= 1.0 + damping);
        let outcome = factor::cholesky_in_place(
            lower.as_mut(),
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        );
        // Whatever is not finite in a row reaches its pivot.
        outcome.is_ok() && (0..matrix.rows()).all(|index| lower[(index, index)].is_finite())
    });
    if factored { Ok(()) } else { Err(Error::NotPositiveDefinite) }
}

/// L, where L Lᵀ is a symmetric positive definite matrix A.
#[derive(Debug, Clone)]
pub struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factors A, from its lower triangle.
    pub fn new(matrix: &Matrix) -> Result<Self, Error> {
        Self::with_dampings(matrix, &[0.0])
    }

    /// Factors A, after raising its diagonal by the least share, up to 1e-4, that rounding makes necessary.
    pub fn damped(matrix: &Matrix) -> Result<Self, Error> {
        Self::with_dampings(matrix, DAMPINGS)
    }

    fn with_dampings(matrix: &Matrix, dampings: &[f64]) -> Result<Self, Error> {
        let mut lower = Mat::zeros(matrix.rows(), matrix.rows());
        with_stack(factor_needs(matrix.rows()), |stack| {
            factor_into(matrix, dampings, lower.as_mut(), stack)
        })?;
        Ok(Self(lower))
    }

    /// Writes A⁻¹ `right`, row after row, as [`Cholesky::damped`] would solve it. Allocates nothing once warm.
    pub fn solve_once(matrix: &Matrix, right: View<'_>, solution: &mut [f64]) -> Result<(), Error> {
        let (size, columns) = right.0.shape();
        // `with_scratch` would keep room for a factor at each depth that this is called from.
        with_stack(temp_mat_scratch::<f64>(size, size).and(factor_needs(size)), |stack| {
            let (mut lower, stack) = temp_mat_zeroed::<f64, _, _>(size, size, stack);
            let mut lower = lower.as_mat_mut();
            factor_into(matrix, DAMPINGS, lower.as_mut(), stack)?;
            let mut solution = MatMut::from_row_major_slice_mut(solution, size, columns);
            solution.copy_from(right.0);
            solve_lower_triangular_in_place(lower.as_ref(), solution.as_mut(), Par::Seq);
            solve_upper_triangular_in_place(lower.as_ref().transpose(), solution, Par::Seq);
            Ok(())
        })
    }

    /// An entry of L, on or below its diagonal.
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        self.0[(row, column)]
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
