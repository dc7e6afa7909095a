//! Variable-memory BFGS: the two-loop recursion on a store of pairs that is emptied whenever it is full.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Predictor, Sample, Task};
use linalg_core::kernels::{axpy, dot};

use crate::trainer::Trainer;

const STEPS: usize = 200;
/// Wolfe's constants: for a sufficient decrease, and for curvature.
const WOLFE: (f64, f64) = (1e-4, 0.9);
const MOST_TRIALS: usize = 40;

/// A point, the loss there, and its gradient.
#[derive(Clone)]
struct Point {
    theta: Vec<f64>,
    loss: f64,
    gradient: Vec<f64>,
}

/// Takes up to so many `steps` from `theta`, and gives where it ends and how many it took. `loss` adds its gradient to its second argument.
fn minimise(
    theta: Vec<f64>,
    steps: usize,
    most_pairs: usize,
    mut loss: impl FnMut(&[f64], &mut [f64]) -> f64,
) -> (Vec<f64>, usize) {
    let mut at = |theta: Vec<f64>| {
        let mut gradient = vec![0.0; theta.len()];
        Point { loss: loss(&theta, &mut gradient), theta, gradient }
    };
    // Each pair is s = Δθ and z = Δgradient.
    let (mut here, mut pairs) = (at(theta), Vec::<[Vec<f64>; 2]>::new());
    for step in 0..steps {
        let Some(next) = search(&here, &direction(&here.gradient, &pairs), &mut at) else {
            return (here.theta, step);
        };
        let change =
            |new: &[f64], old: &[f64]| Vec::from_iter(new.iter().zip(old).map(|(new, old)| new - old));
        let (s, z) = (change(&next.theta, &here.theta), change(&next.gradient, &here.gradient));
        if dot(&s, &z) > 1e-10 * (dot(&s, &s) * dot(&z, &z)).sqrt() {
            pairs.truncate(if pairs.len() < most_pairs { most_pairs } else { 0 });
            pairs.push([s, z]);
        }
        here = next;
    }
    (here.theta, steps)
}

/// `−H gradient`, where H starts from the newest pair's `sᵀz / zᵀz`.
fn direction(gradient: &[f64], pairs: &[[Vec<f64>; 2]]) -> Vec<f64> {
    let (mut q, mut alphas) = (Vec::from_iter(gradient.iter().map(|slope| -slope)), Vec::new());
    for [s, z] in pairs.iter().rev() {
        let alpha = dot(s, &q) / dot(s, z);
        axpy(-alpha, z, &mut q);
        alphas.push(alpha);
    }
    let scale =
        pairs.last().map_or(dot(gradient, gradient).sqrt().max(1.0).recip(), |[s, z]| dot(s, z) / dot(z, z));
    q.iter_mut().for_each(|entry| *entry *= scale);
    for ([s, z], alpha) in pairs.iter().zip(alphas.into_iter().rev()) {
        axpy(alpha - dot(z, &q) / dot(s, z), s, &mut q);
    }
    q
}

/// A point along `direction` that meets Wolfe's conditions, found by bisection. `None` if nothing is left to gain.
fn search(here: &Point, direction: &[f64], at: &mut impl FnMut(Vec<f64>) -> Point) -> Option<Point> {
    let slope = Some(dot(&here.gradient, direction)).filter(|&slope| slope < -1e-15 * (1.0 + here.loss))?;
    let (mut low, mut length, mut high) = (0.0, 1.0, f64::INFINITY);
    for _ in 0..MOST_TRIALS {
        let mut theta = here.theta.clone();
        axpy(length, direction, &mut theta);
        let there = at(theta);
        match (
            there.loss <= here.loss + WOLFE.0 * length * slope,
            dot(&there.gradient, direction) >= WOLFE.1 * slope,
        ) {
            (true, true) => return Some(there),
            (true, false) => low = length,
            (false, _) => high = length,
        }
        length = if high.is_finite() { low.midpoint(high) } else { 2.0 * length };
    }
    None
}

impl Trainer {
    /// Lowers the summed loss on these rows, plus `‖θ‖²/2` for classes.
    pub fn fit_by_bfgs(&mut self, rows: &[Sample<'_>]) {
        let (start, decay) =
            (self.network.weights.clone(), f64::from(self.network.shape().task == Task::Classify));
        let Self { network, lesson, removed, config, .. } = self;
        let loss = |theta: &[f64], gradient: &mut [f64]| {
            network.weights.fill(0.0);
            network.correct(theta);
            axpy(decay, theta, gradient);
            let of_row = |&row: &Sample<'_>| {
                lesson.take(network, row);
                lesson.add_descent(network, -1.0, gradient);
                lesson.loss
            };
            let loss = rows.iter().map(of_row).sum::<f64>() + decay * dot(theta, theta) / 2.0;
            gradient
                .iter_mut()
                .zip(&*removed)
                .filter(|(_, removed)| **removed)
                .for_each(|(slope, _)| *slope = 0.0);
            loss
        };
        let (theta, _) = minimise(start, STEPS, config.pairs, loss);
        network.weights.fill(0.0);
        network.correct(&theta);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rosenbrocks_valley_is_crossed_within_100_steps() {
        let (theta, steps) = super::minimise(vec![-1.2, 1.0], 1000, 20, |theta, gradient| {
            let (x, bend) = (theta[0], theta[1] - theta[0] * theta[0]);
            gradient.copy_from_slice(&[-400.0 * x * bend - 2.0 * (1.0 - x), 200.0 * bend]);
            100.0 * bend * bend + (1.0 - x).powi(2)
        });
        assert!(steps < 100 && theta.iter().all(|x| (x - 1.0).abs() < 1e-6), "{theta:?} after {steps}");
    }
}
