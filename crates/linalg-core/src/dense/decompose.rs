//! Factorisations and solves. A right-hand side has `size` rows, and as many columns as fill it.

#[cfg(feature = "std")]
use core::cell::Cell;
use core::mem::MaybeUninit;

use faer::diag::DiagMut;
use faer::dyn_stack::{MemStack, StackReq};

use faer::linalg::{evd, triangular_solve};
use faer::{MatMut, MatRef, Par};

use super::view_mut;
use crate::Error;
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::vector::axpy;

/// `right ← matrix⁻¹ right` for any square matrix, by elimination with row pivoting.
///
/// Overwrites `matrix`. After an error the contents of `right` are unspecified.
pub fn lu_solve(matrix: &mut [f64], size: usize, right: &mut [f64]) -> Result<(), Error> {
    let width = right_side(right, size).ncols();
    assert_eq!(matrix.len(), size * size);
    for step in 0..size {
        let magnitude = |row: usize| matrix[row * size + step].abs();
        let best =
            (step..size).fold(step, |best, row| if magnitude(row) > magnitude(best) { row } else { best });
        let (pivot, below) = matrix[step * size..].split_at_mut(size);
        let (pivot_right, below_right) = right[step * width..].split_at_mut(width);
        if let Some(row) = (best - step).checked_sub(1) {
            pivot.swap_with_slice(&mut below[row * size..][..size]);
            pivot_right.swap_with_slice(&mut below_right[row * width..][..width]);
        }
        if !pivot[step].is_normal() {
            return Err(Error::Singular);
        }
        for (index, row) in below.chunks_exact_mut(size).enumerate() {
            let scale = -row[step] / pivot[step];
            axpy(scale, &pivot[step..], &mut row[step..]);
            axpy(scale, pivot_right, &mut below_right[index * width..][..width]);
        }
    }
    let upper = MatRef::from_row_major_slice(matrix, size, size);
    triangular_solve::solve_upper_triangular_in_place(upper, right_side(right, size), Par::Seq);
    if all_finite(right) { Ok(()) } else { Err(Error::Singular) }
}

/// The eigenvalues of a symmetric matrix in ascending order, and its unit eigenvectors, one a row.
///
/// Reads the lower triangle only.
pub fn symmetric_eigen(matrix: &[f64], size: usize) -> Result<(Vec<f64>, Vec<f64>), Error> {
    if !all_finite(matrix) {
        return Err(Error::NoConvergence);
    }
    let (mut values, mut vectors) = (vec![0.0; size], vec![0.0; size * size]);
    if size > 0 {
        let wanted = evd::ComputeEigenvectors::Yes;
        with_stack(
            evd::self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default()),
            |stack| {
                evd::self_adjoint_evd(
                    MatRef::from_row_major_slice(matrix, size, size),
                    DiagMut::from_slice_mut(&mut values),
                    Some(MatMut::from_column_major_slice_mut(&mut vectors, size, size)),
                    Par::Seq,
                    stack,
                    Default::default(),
                )
            },
        )
        .map_err(|_| Error::NoConvergence)?;
    }
    Ok((values, vectors))
}

fn right_side(right: &mut [f64], size: usize) -> MatMut<'_, f64> {
    let columns = right.len().checked_div(size).unwrap_or(0);
    view_mut(right, size, columns)
}

fn all_finite(values: &[f64]) -> bool {
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}

/// Lends faer its working memory, which the thread keeps for the next call.
#[cfg(feature = "std")]
pub(super) fn with_stack<T>(needs: StackReq, work: impl FnOnce(&mut MemStack) -> T) -> T {
    thread_local! {
        static MEMORY: Cell<Vec<MaybeUninit<u8>>> = const { Cell::new(Vec::new()) };
    }
    let mut memory = MEMORY.try_with(Cell::take).unwrap_or_default();
    memory.resize(memory.len().max(needs.unaligned_bytes_required()), MaybeUninit::uninit());
    let result = work(MemStack::new(&mut memory));
    MEMORY.try_with(|kept| kept.set(memory)).ok();
    result
}

#[cfg(not(feature = "std"))]
pub(super) fn with_stack<T>(needs: StackReq, work: impl FnOnce(&mut MemStack) -> T) -> T {
    work(MemStack::new(&mut vec![MaybeUninit::uninit(); needs.unaligned_bytes_required()]))
}
