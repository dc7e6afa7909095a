//! Limited-memory BFGS (Nocedal 1980), preconditioned by a Cholesky factor.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::dense::{Cholesky, Matrix};

/// The number of past steps that shape the next.
const HISTORY: usize = 5;

/// A step that promises less than this share of the loss is not worth a pass over the rows.
const TOLERANCE: f64 = 1e-4;

/// The curvature condition: a step along which the slope falls by less than this share is not kept in the history.
const LEAST_CURVATURE: f64 = 1e-9;

/// Backtracking keeps at least this share of a step, the usual safeguard on interpolation.
const LEAST_BACKTRACK: f64 = 0.1;

/// Lowers a convex loss with at most `steps + 1` calls of `measure`, and never raises it.
///
/// `measure` gives the loss and its slope: minus half its gradient. `curvature` is near half its Hessian.
pub(super) fn descend(
    point: &mut Matrix,
    curvature: &Cholesky,
    steps: usize,
    mut measure: impl FnMut(&Matrix) -> (f64, Matrix),
) {
    let (mut loss, mut slope) = measure(point);
    let mut history = Vec::new();
    let mut length = 1.0;
    for _ in 0..steps {
        let mut step = direction(&slope, &history, curvature);
        step.values_mut().iter_mut().for_each(|value| *value *= length);
        let promised = step.dot(&slope);
        if promised <= TOLERANCE * length * loss.abs() {
            return;
        }
        let mut next = point.clone();
        next.add(1.0, &step);
        let (next_loss, next_slope) = measure(&next);
        if next_loss < loss {
            slope.add(-1.0, &next_slope);
            if step.dot(&slope) > LEAST_CURVATURE * promised {
                history.push((step, slope));
                history.drain(..history.len().saturating_sub(HISTORY));
            }
            (*point, loss, slope, length) = (next, next_loss, next_slope, 1.0);
        } else {
            // To the lowest point of the parabola through what is known.
            length *= (promised / (next_loss - loss + 2.0 * promised)).max(LEAST_BACKTRACK);
        }
    }
}

/// The two-loop recursion over pairs of a step and the fall in slope along it.
fn direction(slope: &Matrix, history: &[(Matrix, Matrix)], curvature: &Cholesky) -> Matrix {
    let mut rest = slope.clone();
    let mut shares = vec![0.0; history.len()];
    for ((step, fall), share) in history.iter().zip(&mut shares).rev() {
        *share = step.dot(&rest) / step.dot(fall);
        rest.add(-*share, fall);
    }
    let mut direction = curvature.solve(rest);
    if let Some((step, fall)) = history.last() {
        let whitened = curvature.forward(fall.clone());
        let scale = step.dot(fall) / whitened.dot(&whitened);
        direction.values_mut().iter_mut().for_each(|value| *value *= scale);
    }
    for ((step, fall), share) in history.iter().zip(shares) {
        direction.add(share - fall.dot(&direction) / step.dot(fall), step);
    }
    direction
}
