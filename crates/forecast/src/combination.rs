//! The methods' weights and the band's width at each step ahead, from errors made before learning.

use std::collections::BTreeSet;

use learner::Random;

use crate::members::Each;
use crate::units::Domain;
use pipeline::quantile::conformal_quantile;

/// Resamplings of the errors, whose best weights are averaged.
const RESAMPLINGS: usize = 48;

/// The most stretches of time that are resampled as wholes.
const BLOCKS: usize = 16;

/// The pull towards weights in inverse proportion to the squared errors, in independent errors' worth.
const CAUTION: f64 = 2.0;

/// A true value, which may be missing, and how far each method was above it.
#[derive(Clone, Copy)]
pub(crate) struct StepErrors {
    pub truth: f64,
    pub errors: Each<f64>,
}

/// A forecast from an origin in the past, as its errors at each step.
pub(crate) type Hindcast = Vec<StepErrors>;

/// The hindcasts of methods that had not learnt what they forecast.
pub(crate) struct Validation {
    /// In order of time.
    pub hindcasts: Vec<Hindcast>,
    /// The number of steps among which they start.
    pub span: usize,
    /// For each input, the steps ahead after which it is no longer given. Errors jump there.
    pub known_ahead: Vec<usize>,
    pub domain: Domain,
}

/// Weights and widths are measured 1, 2, 4… steps ahead and on both sides of a jump, and interpolated between.
#[derive(Debug, Clone, Copy)]
struct Knot {
    step: usize,
    weights: Each<f64>,
    half_width: f64,
}

pub(crate) struct Combination {
    knots: Vec<Knot>,
    /// Past the last knot, the band grows with this power of the step.
    growth: f64,
}

/// How far hindcasts must run to settle the first `horizon` steps.
pub(crate) fn steps_needed(horizon: usize) -> usize {
    *around(horizon.next_power_of_two()).end()
}

/// The steps whose errors are pooled at a knot.
fn around(step: usize) -> std::ops::RangeInclusive<usize> {
    step - step / 4..=step + step / 4
}

impl Combination {
    /// For up to `reach` steps ahead. `None` if there is no error to go by.
    pub fn fit(validation: &Validation, reach: usize, level: f64, wanders: bool) -> Option<Self> {
        let jumps = validation.known_ahead.iter().flat_map(|&known| [known, known + 1]);
        let steps: BTreeSet<_> = (0..=reach.ilog2()).map(|power| 1 << power).chain(jumps).collect();
        let mut knots: Vec<Knot> = Vec::new();
        for &step in steps.range(1..=reach) {
            let Some(mut knot) = Knot::fit(validation, step, level) else { break };
            knot.half_width = knot.half_width.max(knots.last().map_or(0.0, |nearer| nearer.half_width));
            knots.push(knot);
        }
        let (last, earlier) = (knots.last()?, knots[knots.len().saturating_sub(3)]);
        let measured =
            (last.half_width / earlier.half_width).ln() / (last.step as f64 / earlier.step as f64).ln();
        // A random walk spreads with the root of time. So may a series too short to tell.
        let least = if wanders || knots.len() < 3 { 0.5 } else { 0.0 };
        Some(Self { growth: measured.max(least).min(if wanders { 1.0 } else { 0.5 }), knots })
    }

    /// The furthest step at which errors were measured.
    pub fn reach(&self) -> usize {
        self.knots.last().map_or(0, |knot| knot.step)
    }

    /// The weights and the band's half-width, `step` steps ahead, from 1.
    pub fn at(&self, step: usize) -> (Each<f64>, f64) {
        let passed = self.knots.partition_point(|knot| knot.step <= step);
        let near = self.knots[passed - 1];
        let Some(far) = self.knots.get(passed) else {
            return (near.weights, near.half_width * (step as f64 / near.step as f64).powf(self.growth));
        };
        let share = (step - near.step) as f64 / (far.step - near.step) as f64;
        let between = |near: f64, far: f64| near + share * (far - near);
        let weights = std::array::from_fn(|method| between(near.weights[method], far.weights[method]));
        (weights, between(near.half_width, far.half_width))
    }
}

impl Knot {
    /// Bagged stacking, after Breiman (1996): the mean of the best convex weights under Bayesian-bootstrap
    /// resamplings of whole stretches. A method that is only luckily ahead gains little, while one that is
    /// ahead throughout takes all.
    fn fit(validation: &Validation, step: usize, level: f64) -> Option<Self> {
        let Validation { hindcasts, span, known_ahead, domain } = validation;
        let is_alike = |other: &usize| known_ahead.iter().all(|&known| (*other <= known) == (step <= known));
        let pooled = |hindcast: &Hindcast| -> Vec<StepErrors> {
            let outcomes = around(step).filter(is_alike).filter_map(|step| hindcast.get(step - 1).copied());
            outcomes.filter(|outcome| !outcome.truth.is_nan()).collect()
        };
        let pools: Vec<_> = hindcasts.iter().map(pooled).filter(|pool| !pool.is_empty()).collect();
        if pools.is_empty() {
            return None;
        }
        // Forecasts that overlap share their errors.
        let independent = (span / step).clamp(1, pools.len());
        let blocks: Vec<_> =
            pools.chunks(pools.len().div_ceil(independent.clamp(3, BLOCKS))).map(products).collect();

        let (mut random, mut weights) = (Random::new(0), Each::<f64>::default());
        for _ in 0..RESAMPLINGS {
            let mut sum = Each::<Each<f64>>::default();
            for block in &blocks {
                let share = -(1.0 - random.unit()).ln();
                sum.as_flattened_mut()
                    .iter_mut()
                    .zip(block.as_flattened())
                    .for_each(|(sum, x)| *sum += share * x);
            }
            for (method, row) in sum.iter_mut().enumerate() {
                row[method] *= 1.0 + CAUTION / independent as f64;
            }
            weights
                .iter_mut()
                .zip(best_weights(&sum))
                .for_each(|(sum, weight)| *sum += weight / RESAMPLINGS as f64);
        }

        let size = |&StepErrors { truth, errors }: &StepErrors| {
            domain.distance(truth + weighted(&weights, &errors), truth)
        };
        let mut sizes: Vec<_> = pools.iter().flatten().map(size).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let half_width = conformal_quantile(&sizes, (4 * independent).max(20).min(pools.len()), level)?;
        Some(Self { step, weights, half_width })
    }
}

pub(crate) fn weighted(weights: &Each<f64>, values: &Each<f64>) -> f64 {
    weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
}

/// `Σ e eᵀ`.
fn products(pools: &[Vec<StepErrors>]) -> Each<Each<f64>> {
    let sum = |i: usize, j: usize| {
        pools.iter().flatten().map(|outcome| outcome.errors[i] * outcome.errors[j]).sum()
    };
    std::array::from_fn(|i| std::array::from_fn(|j| sum(i, j)))
}

/// The `w ≥ 0` with `Σ w = 1` that minimises `wᵀ C w`, by moving weight within one pair at a time.
fn best_weights(products: &Each<Each<f64>>) -> Each<f64> {
    let mut weights = Each::<f64>::default();
    let methods = 0..weights.len();
    let best = methods.clone().min_by(|&a, &b| products[a][a].total_cmp(&products[b][b]));
    weights[best.unwrap_or(0)] = 1.0;
    for _ in 0..30 {
        for (i, j) in methods.clone().flat_map(|i| (0..i).map(move |j| (i, j))) {
            let curvature = products[i][i] + products[j][j] - 2.0 * products[i][j];
            if curvature > 0.0 {
                let slope = weighted(&weights, &products[i]) - weighted(&weights, &products[j]);
                let moved = (slope / curvature).min(weights[i]).max(-weights[j]);
                (weights[i], weights[j]) = (weights[i] - moved, weights[j] + moved);
            }
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn independent_errors_are_weighed_by_their_precision() {
        let variances = [1.0, 2.0, 4.0, 8.0, 8.0];
        let products = std::array::from_fn(|i| std::array::from_fn(|j| f64::from(i == j) * variances[i]));
        for (weight, variance) in best_weights(&products).into_iter().zip(variances) {
            assert!((weight - 0.5 / variance).abs() < 1e-9);
        }
    }
}
