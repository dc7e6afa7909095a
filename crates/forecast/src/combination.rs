//! The methods' weights and the band's width at each step ahead, from errors made before learning.

use std::collections::BTreeSet;

use crate::adjustment::Trend;
use crate::members::{Each, Method};
use crate::series::mean;
use crate::units::Domain;
use crate::weights::{Evidence, Likeness, weighted};
use pipeline::quantile::conformal_quantile;

/// The most stretches of time that are resampled as wholes.
const BLOCKS: usize = 16;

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
    pub trend: Trend,
    pub likeness: Likeness,
}

impl Validation {
    /// See [`Evidence::edge`].
    fn edge(&self) -> f64 {
        let squares = |method: Method| {
            let errors = self.hindcasts.iter().filter_map(|hindcast| hindcast.first());
            mean(errors.map(|outcome| outcome.errors[method as usize].powi(2)))
        };
        squares(Method::AdjustedAr) / (squares(Method::SteadyTrend) + f64::MIN_POSITIVE)
    }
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
    pub fn fit(validation: &Validation, reach: usize, level: f64) -> Option<Self> {
        let (wanders, edge) = (validation.trend.wanders(), validation.edge());
        let jumps = validation.known_ahead.iter().flat_map(|&known| [known, known + 1]);
        let steps: BTreeSet<_> = (0..=reach.ilog2()).map(|power| 1 << power).chain(jumps).collect();
        let mut knots: Vec<Knot> = Vec::new();
        for &step in steps.range(1..=reach) {
            let Some(mut knot) = Knot::fit(validation, step, level, edge) else { break };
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
    fn fit(validation: &Validation, step: usize, level: f64, edge: f64) -> Option<Self> {
        let Validation { hindcasts, span, known_ahead, domain, trend, likeness } = validation;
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

        let weights =
            Evidence { blocks, independent, span: *span, trend: *trend, likeness: *likeness, edge }.weights();

        let size = |&StepErrors { truth, errors }: &StepErrors| {
            domain.distance(truth + weighted(&weights, &errors), truth)
        };
        let mut sizes: Vec<_> = pools.iter().flatten().map(size).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let half_width = conformal_quantile(&sizes, (4 * independent).max(20).min(pools.len()), level)?;
        Some(Self { step, weights, half_width })
    }
}

/// `Σ e eᵀ`.
fn products(pools: &[Vec<StepErrors>]) -> Each<Each<f64>> {
    let sum = |i: usize, j: usize| {
        pools.iter().flatten().map(|outcome| outcome.errors[i] * outcome.errors[j]).sum()
    };
    std::array::from_fn(|i| std::array::from_fn(|j| sum(i, j)))
}
