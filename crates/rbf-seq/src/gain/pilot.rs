//! Chooses the metric and the ridge, by small pilot fits that are judged on left-out rows.

use core::ops::RangeInclusive;

use learner::gain::{shortfall, target_variance};
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Sample, Shape, Target, Task};
use linalg_core::dense::{Matrix, View, add_product};
use linalg_core::kernels::weigh;

use super::layer::{BLOCK, Layer};
use super::leave_one_out::LeaveOneOut;
use super::metric::Metric;
use super::relevance::{Stretch, screen, standardise};

/// The ridges tried, for rows of weight 1.
const RIDGES: [f64; 9] = [1e-4, 4e-4, 0.0016, 0.0064, 0.025, 0.1, 0.4, 1.6, 6.4];
/// The precisions tried are this factor apart, within a range that runs from a nearly linear fit to a lookup table.
const PRECISION_STEP: f64 = 2.0;
const PRECISIONS: RangeInclusive<f64> = 0.01..=100.0;

/// The centre of a log-normal prior on the precision g, or inverse squared width, and the ridge λ. It decides
/// when rows are few. The mapped rows have a total variance of g.
pub(super) const PRIOR: Setting = Setting { precision: 0.35, ridge: 0.2 };
/// The prior's variance for ln g and ln λ. Good ridges differ more between data sets than good widths do.
const PRIOR_VARIANCE: Setting = Setting { precision: 1.5, ridge: 6.0 };
/// The log-likelihood is `−TEMPERING · rows · ln(loss)`: half the Gaussian one, as left-out errors are not independent.
const TEMPERING: f64 = 0.25;

/// A pilot has a unit for this many remembered rows, so that its cost keeps in step with the replay's.
const ROWS_PER_PILOT_UNIT: usize = 96;
const PILOT_UNITS: RangeInclusive<usize> = 96..=160;
/// It is fitted to this many rows for each unit, and to no fewer in all than make its loss steady.
const FITTED_ROWS_PER_UNIT: usize = 16;
const STEADY_ROWS: usize = 1000;
/// Fewer rows than this cannot tell settings apart.
const FEWEST_ROWS: usize = 12;

/// Added to the mean loss before its log is taken, so that rows that are all but solved do not steer the search.
/// For values it is a share of the targets' variance.
const NEGLIGIBLE_HINGE_LOSS: f64 = 0.01;
const NEGLIGIBLE_VARIANCE: f64 = 2e-5;

/// The most inputs that get a full metric, which takes their square in space and in time for each row.
pub(super) const MOST_MIXED: usize = 64;
/// The most times that the metric is stretched in each way. Each costs a fit.
const STRETCHES: usize = 4;

/// A metric made from the pilot's rows lowers the log of their left-out loss even if it is no better. This
/// selection bias is taken as `(BIAS + inputs · BIAS_PER_…) / rows`, in the manner of Akaike's criterion.
const BIAS: f64 = 8.0;
const BIAS_PER_SCALED_INPUT: f64 = 0.25;
const BIAS_PER_MIXED_INPUT: f64 = 1.75;

/// The final network is expected to reach at most one unit for this many rows.
const ROWS_PER_FINAL_UNIT: f64 = 8.0;
/// The precision grows as this power of the units: K units in d dimensions lie `K^(−1/d)` apart, so it suits d ≈ 7.
const NARROWING: f64 = 0.3;

/// The metric is rounded to steps of one part in this many. Its last digits are noise, which would make the
/// network depend on the last digits of its rows. Without them the mixing matrix is also exact in single precision.
const RESOLUTION: f64 = 256.0;

/// A test for a stale metric takes at most this many rows: half to choose a rival, and half to judge.
const STALENESS_ROWS: usize = 8192;
/// The rival must lower the log of the loss by enough to repay a rebuild, and by so many standard errors more.
const STALENESS_MARGIN: f64 = 0.1;
const STALENESS_SIGNIFICANCE: f64 = 3.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Setting {
    precision: f64,
    pub ridge: f64,
}

/// A metric and a ridge for a network of up to `budget` units on `rows`, which are in random order.
pub(super) fn choose(shape: Shape, rows: &[Sample<'_>], budget: usize) -> (Metric, f64) {
    let pilot = Pilot::new(shape, rows, budget);
    let start = standardise(shape.inputs, rows);
    let (metric, setting) = pilot.search(start.clone(), rows.len(), budget).unwrap_or((start.clone(), PRIOR));

    let coarse = |value: f64| (value * RESOLUTION).round() / RESOLUTION;
    let mut metric = metric.narrowed(setting.precision);
    for (scale, &first) in metric.scales.iter_mut().zip(&start.scales).filter(|(_, first)| **first > 0.0) {
        *scale = first * coarse((*scale / first).ln()).exp();
    }
    metric.mixing.iter_mut().flat_map(Matrix::values_mut).for_each(|entry| *entry = coarse(*entry));
    (metric, setting.ridge * pilot.mean_weight)
}

/// Whether a metric chosen on half of `rows` clearly beats `present` on the other half.
pub(super) fn can_beat(present: &Metric, shape: Shape, rows: &[Sample<'_>], budget: usize) -> bool {
    let rows = &rows[..rows.len().min(STALENESS_ROWS)];
    let (first, second) = rows.split_at(rows.len() / 2);
    let judge = Pilot::new(shape, second, budget);
    let loss = |metric: Metric| judge.fit(metric, 1.0).map(|fit| fit.loss);
    let needed = STALENESS_MARGIN + STALENESS_SIGNIFICANCE / (judge.rows.len() as f64).sqrt();
    loss(present.clone())
        .zip(loss(choose(shape, first, budget).0))
        .is_some_and(|(old, new)| old - new > needed)
}

/// Some rows, to fit with units on the first few of them.
struct Pilot<'a> {
    rows: &'a [Sample<'a>],
    units: usize,
    mean_weight: f64,
    /// The root of each row's weight over the mean weight.
    roots: Vec<f64>,
    /// The coded targets, times `roots`.
    targets: Matrix,
    /// A loss so small that going below it is not worth anything.
    negligible: f64,
}

/// One fit to those rows.
struct Fit {
    layer: Layer,
    /// Its precision with the most probable ridge, and the log of their posterior, up to a constant.
    setting: Setting,
    log_posterior: f64,
    /// ln of the mean leave-one-out loss, at the ridge where that is least.
    loss: f64,
    /// The weights and the effective degrees of freedom at that ridge.
    weights: Matrix,
    freedom: f64,
}

impl<'a> Pilot<'a> {
    fn new(shape: Shape, rows: &'a [Sample<'a>], budget: usize) -> Self {
        let units = (rows.len() / ROWS_PER_PILOT_UNIT).clamp(*PILOT_UNITS.start(), *PILOT_UNITS.end());
        let units = units.min(rows.len()).min(budget);
        let rows = &rows[..rows.len().min((FITTED_ROWS_PER_UNIT * units).max(STEADY_ROWS))];
        let count = rows.len().max(1) as f64;
        let mean_weight = (rows.iter().map(|row| row.weight).sum::<f64>() / count).max(1e-9);
        let roots: Vec<_> = rows.iter().map(|row| (row.weight / mean_weight).sqrt()).collect();
        let targets = Matrix::from_fn(rows.len(), shape.outputs, |row, o| roots[row] * rows[row].y.coded(o));
        let negligible = match shape.task {
            Task::Classify => NEGLIGIBLE_HINGE_LOSS,
            Task::Regress => NEGLIGIBLE_VARIANCE * target_variance(rows, shape.outputs),
        };
        Self { rows, units, mean_weight, roots, targets, negligible }
    }

    /// Finds a precision, reshapes the metric while that pays, and finds the precision again.
    /// The network will have `all_rows` rows. The metric returned has precision 1.
    fn search(&self, metric: Metric, all_rows: usize, budget: usize) -> Option<(Metric, Setting)> {
        let inputs = metric.inputs();
        let bias = |per_input: f64| (BIAS + per_input * inputs as f64) / self.rows.len() as f64;
        let mut fit = self.climb(self.fit(metric.narrowed(PRIOR.precision), PRIOR.precision)?);

        let screened = screen(&fit.layer.metric, self.rows, self.targets.columns());
        self.adopt(&mut fit, screened, bias(BIAS_PER_SCALED_INPUT));
        self.stretch(&mut fit, Stretch::Inputs, bias(BIAS_PER_SCALED_INPUT));
        if (2..=MOST_MIXED.min(budget)).contains(&inputs) {
            self.stretch(&mut fit, Stretch::Directions, bias(BIAS_PER_MIXED_INPUT));
        }

        let Fit { layer, setting, freedom, .. } = self.climb(fit);
        // A pilot that uses all its degrees of freedom is held back by its few units, and more can be narrower.
        let saturation = freedom / self.units as f64;
        let growth = (budget as f64).min(all_rows as f64 / ROWS_PER_FINAL_UNIT) / self.units as f64;
        let precision = setting.precision * growth.max(1.0).powf(NARROWING * saturation * saturation);
        Some((layer.metric.narrowed(1.0 / setting.precision), Setting { precision, ..setting }))
    }

    /// Stretches the metric for as long as the loss falls by more than `bias`.
    fn stretch(&self, fit: &mut Fit, stretch: Stretch, bias: f64) {
        for _ in 0..STRETCHES {
            let stretched = stretch.apply(fit.layer.metric.clone(), &self.gradients(fit));
            if !self.adopt(fit, stretched, bias) {
                break;
            }
        }
    }

    /// Refits with `metric` at the same precision, and keeps that if the loss falls by more than `bias`.
    /// Returns whether it did.
    fn adopt(&self, fit: &mut Fit, metric: Option<Metric>, bias: f64) -> bool {
        let spread = |metric: &Metric| {
            let points = metric.mix(metric.scale_all(self.rows));
            points.dot(&points)
        };
        let next = metric.and_then(|metric| {
            let factor = spread(&fit.layer.metric) / spread(&metric);
            factor.is_normal().then(|| self.fit(metric.narrowed(factor), fit.setting.precision))?
        });
        next.filter(|next| fit.loss - next.loss > bias).map(|next| *fit = next).is_some()
    }

    /// Steps the precision up, or failing that down, while the posterior rises.
    fn climb(&self, mut best: Fit) -> Fit {
        let start = best.setting.precision;
        for factor in [PRECISION_STEP, 1.0 / PRECISION_STEP] {
            while PRECISIONS.contains(&(best.setting.precision * factor))
                && let Some(next) =
                    self.fit(best.layer.metric.clone().narrowed(factor), best.setting.precision * factor)
                && next.log_posterior > best.log_posterior
            {
                best = next;
            }
            if best.setting.precision != start {
                break;
            }
        }
        best
    }

    /// The log of the posterior of a setting whose `loss` is as in [`Fit`], up to a constant.
    fn log_posterior(&self, Setting { precision, ridge }: Setting, loss: f64) -> f64 {
        let squares = (precision / PRIOR.precision).ln().powi(2) / PRIOR_VARIANCE.precision
            + (ridge / PRIOR.ridge).ln().powi(2) / PRIOR_VARIANCE.ridge;
        -TEMPERING * self.rows.len() as f64 * loss - squares / 2.0
    }

    /// Fits with `metric`, which has that precision.
    fn fit(&self, metric: Metric, precision: f64) -> Option<Fit> {
        if self.rows.len() < FEWEST_ROWS {
            return None;
        }
        let layer = Layer::new(metric, &self.rows[..self.units]);
        let mut design = Vec::with_capacity(self.rows.len() * (self.units + 1));
        for block in self.rows.chunks(BLOCK) {
            layer.fire(block.iter().map(|row| row.x), |firings| design.extend_from_slice(firings));
        }
        let mut design = Matrix::new(self.rows.len(), self.units + 1, design);
        self.roots.iter().enumerate().for_each(|(row, &root)| design.scale_row(row, root));
        let path = LeaveOneOut::new(design, &layer.penalty(0), &self.targets)?;
        let mut losses = [0.0; RIDGES.len()];
        for (loss, mut outputs) in losses.iter_mut().zip(path.left_out(&RIDGES)) {
            for (index, (row, root)) in self.rows.iter().zip(&self.roots).enumerate() {
                outputs.scale_row(index, root.recip());
                // Judged by the nearest rival alone, a weak signal among many classes would lose to a constant.
                *loss += root * root * shortfall(row.y, outputs.row_mut(index));
            }
            *loss = (*loss / self.rows.len() as f64 + self.negligible).ln();
        }
        let best = learner::best_class(&losses.map(|loss| -loss))?;
        let (weights, freedom) = (path.weights(RIDGES[best]), path.freedom(RIDGES[best]));
        let settings = RIDGES.map(|ridge| Setting { precision, ridge });
        let posteriors: Vec<_> =
            settings.iter().zip(losses).map(|(&setting, loss)| self.log_posterior(setting, loss)).collect();
        let mode = learner::best_class(&posteriors)?;
        let (setting, log_posterior) = (settings[mode], posteriors[mode]);
        let fit = Fit { layer, setting, log_posterior, loss: losses[best], weights, freedom };
        losses.iter().all(|loss| loss.is_finite()).then_some(fit)
    }

    /// For each row, `∇f ∝ Σₖ hₖ wₖ (cₖ − z)` of one output: for a class, its lead over its nearest rival.
    fn gradients(&self, Fit { layer, weights, .. }: &Fit) -> Matrix {
        let (width, by_output) = (weights.rows(), weights.t().to_matrix());
        let centres = layer.metric.mix(layer.centres.clone());
        let mut gradients = layer.metric.mix(layer.metric.scale_all(self.rows));
        let blocks = gradients.values_mut().chunks_mut(BLOCK * centres.columns());
        for ((first, rows), points) in (0..).step_by(BLOCK).zip(self.rows.chunks(BLOCK)).zip(blocks) {
            layer.fire(rows.iter().map(|row| row.x), |pulls| {
                let mut outputs = Matrix::zeros(rows.len(), weights.columns());
                weigh(pulls, width, weights, outputs.values_mut());
                let each = pulls.chunks_mut(width).zip(points.chunks_mut(centres.columns()));
                for (index, (pulls, z)) in each.enumerate() {
                    let (own, rival) = match rows[index].y {
                        Target::Values(values) => ((first + index) % values.len(), None),
                        Target::Class(class) => {
                            outputs[(index, class)] = f64::MIN;
                            (class, learner::best_class(outputs.row(index)))
                        }
                    };
                    for (unit, pull) in pulls.iter_mut().enumerate() {
                        let weight =
                            by_output[(own, unit)] - rival.map_or(0.0, |rival| by_output[(rival, unit)]);
                        *pull *= self.roots[first + index] * weight;
                    }
                    let total: f64 = pulls[1..].iter().sum();
                    z.iter_mut().for_each(|z| *z *= -total);
                }
                add_product(
                    1.0,
                    View::new(pulls, rows.len(), width).columns(1..width),
                    centres.view(),
                    points,
                );
            });
        }
        gradients
    }
}
