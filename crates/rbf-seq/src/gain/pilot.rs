//! Chooses the metric and the ridge, by small pilot fits that are judged on left-out rows.

use learner::gain::{shortfall, target_variance};
use learner::{Sample, Shape, Target, Task};
use linalg_core::dense::{Matrix, View, add_product};
use linalg_core::kernels::weigh;

use super::layer::{BLOCK, Layer};
use super::leave_one_out::LeaveOneOut;
use super::metric::Metric;
use super::relevance::{Stretch, screen, standardise};

/// The ridges tried, for rows of weight 1.
const RIDGES: [f64; 9] = [1e-4, 4e-4, 0.0016, 0.0064, 0.025, 0.1, 0.4, 1.6, 6.4];

/// The precision g, or inverse squared width, and the ridge λ that few rows are drawn towards. The mapped
/// rows have a total variance of g.
const USUAL: Setting = Setting { precision: 0.35, ridge: 0.2 };

/// Fewer rows than this cannot tell settings apart.
const FEWEST_ROWS: usize = 12;

/// The most inputs that get a full metric.
pub(super) const MOST_MIXED: usize = 64;

/// The most times that the metric is stretched in each way.
const STRETCHES: usize = 4;

/// A fall in the log of the loss that is too small to act on.
const SLIGHT: f64 = 0.01;

#[derive(Debug, Clone, Copy)]
struct Setting {
    precision: f64,
    ridge: f64,
}

/// A metric and a ridge for a network of up to `budget` units on `rows`, which are in random order.
pub(super) fn choose(shape: Shape, rows: &[Sample<'_>], budget: usize) -> (Metric, f64) {
    let pilot = Pilot::new(shape, rows, budget);
    let start = standardise(shape, rows);
    let (metric, setting) = pilot.search(start.clone(), rows.len(), budget).unwrap_or((start.clone(), USUAL));

    // The last digits of a pilot are noise, which would make the network depend on the last digits
    // of its rows. Without them the mixing matrix is also exact in single precision.
    let coarse = |value: f64| (value * 256.0).round() / 256.0;
    let coarse_ratio = |ratio: f64| coarse(ratio.ln()).exp();
    let mut metric = metric.sharpened(setting.precision);
    for (scale, &first) in metric.scales.iter_mut().zip(&start.scales).filter(|(_, first)| **first > 0.0) {
        *scale = first * coarse_ratio(*scale / first);
    }
    metric.mixing.iter_mut().flat_map(Matrix::values_mut).for_each(|entry| *entry = coarse(*entry));
    (metric, coarse_ratio(setting.ridge) * pilot.mean_weight)
}

/// Whether a metric chosen on half of `rows` clearly beats `present` on the other half.
pub(super) fn can_beat(present: &Metric, shape: Shape, rows: &[Sample<'_>], budget: usize) -> bool {
    let (first, second) = rows[..rows.len().min(8192)].split_at(rows.len().min(8192) / 2);
    let judge = Pilot::new(shape, second, budget);
    let loss = |metric: Metric| judge.fit(metric, 1.0).map(|fit| fit.loss);
    let needed = 0.1 + 3.0 / (judge.rows.len() as f64).sqrt();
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
    precision: f64,
    /// ln of the mean leave-one-out loss at each of [`RIDGES`], and the least of them.
    losses: [f64; RIDGES.len()],
    loss: f64,
    /// The weights and the effective number of parameters at the best ridge.
    weights: Matrix,
    freedom: f64,
}

impl<'a> Pilot<'a> {
    fn new(shape: Shape, rows: &'a [Sample<'a>], budget: usize) -> Self {
        let units = (rows.len() / 96).clamp(96, 160).min(rows.len()).min(budget);
        let rows = &rows[..rows.len().min((16 * units).max(1000))];
        let count = rows.len().max(1) as f64;
        let mean_weight = (rows.iter().map(|row| row.weight).sum::<f64>() / count).max(1e-9);
        let roots: Vec<_> = rows.iter().map(|row| (row.weight / mean_weight).sqrt()).collect();
        let targets = Matrix::from_fn(rows.len(), shape.outputs, |row, o| roots[row] * rows[row].y.coded(o));
        let negligible = match shape.task {
            Task::Classify => 0.01,
            Task::Regress => 2e-5 * target_variance(rows, shape.outputs),
        };
        Self { rows, units, mean_weight, roots, targets, negligible }
    }

    /// Finds a precision, then reshapes the metric while that pays, then settles both settings.
    /// The network will have `all_rows` rows. The metric returned has precision 1.
    fn search(&self, metric: Metric, all_rows: usize, budget: usize) -> Option<(Metric, Setting)> {
        let inputs = metric.inputs();
        let mut fits = self.climb(self.fit(metric.sharpened(USUAL.precision), USUAL.precision)?, 3.0);
        let mut fit = fits.swap_remove(self.favourite(&fits));
        drop(fits);

        // A metric made from these rows biases their left-out loss, by luck and with each input.
        let selection_bias =
            |luck: f64, each_input: f64| (luck + each_input * inputs as f64) / self.rows.len() as f64;
        let screened = screen(&fit.layer.metric, self.rows, self.targets.columns());
        self.adopt(&mut fit, screened, selection_bias(2.0, 0.2));
        let mixes = (2..=MOST_MIXED.min(budget)).contains(&inputs);
        let ways =
            [(Stretch::Inputs, selection_bias(8.0, 0.25)), (Stretch::Directions, selection_bias(8.0, 1.75))];
        for (stretch, selection_bias) in ways.into_iter().take(1 + usize::from(mixes)) {
            for _ in 0..STRETCHES {
                let stretched = stretch.apply(fit.layer.metric.clone(), &self.gradients(&fit));
                if self.adopt(&mut fit, stretched, selection_bias) < SLIGHT + 0.4 * selection_bias {
                    break;
                }
            }
        }

        let fits = self.climb(fit, 2.0);
        let (best, mut setting) = (&fits[self.favourite(&fits)], self.average(&fits));
        // A pilot that uses all its freedom is held back by its few units. More can be narrower, and
        // leave more of the smoothing to the ridge.
        let strain = best.freedom / self.units as f64;
        let growth = (budget as f64).min(all_rows as f64 / 8.0) / self.units as f64;
        let surplus = growth.max(1.0).powf(strain * strain);
        setting.precision *= surplus.powf(0.3);
        setting.ridge *= surplus.sqrt();
        Some((best.layer.metric.clone().sharpened(1.0 / best.precision), setting))
    }

    /// Refits with `metric` at the same precision, and keeps that if the loss falls by more than
    /// `needed`. Returns by how much more.
    fn adopt(&self, fit: &mut Fit, metric: Option<Metric>, needed: f64) -> f64 {
        let spread = |metric: &Metric| {
            let points = metric.mix(metric.scale_all(self.rows));
            points.dot(&points)
        };
        let next = metric.and_then(|metric| {
            let factor = spread(&fit.layer.metric) / spread(&metric);
            factor.is_normal().then(|| self.fit(metric.sharpened(factor), fit.precision))?
        });
        match next.filter(|next| fit.loss - next.loss > needed) {
            Some(next) => std::mem::replace(fit, next).loss - fit.loss - needed,
            None => 0.0,
        }
    }

    /// Fits at precisions `ratio` apart, on each side of `start`, until they stop improving.
    fn climb(&self, start: Fit, ratio: f64) -> Vec<Fit> {
        let mut fits = vec![start];
        for factor in [ratio, 1.0 / ratio] {
            let mut from = 0;
            while self.favourite(&fits) == from && (0.01..=100.0).contains(&(fits[from].precision * factor)) {
                let metric = fits[from].layer.metric.clone().sharpened(factor);
                let Some(next) = self.fit(metric, fits[from].precision * factor) else { break };
                from = fits.len();
                fits.push(next);
            }
        }
        fits
    }

    /// Each of a fit's settings with the log of its plausibility: its evidence and a prior around [`USUAL`].
    fn preferences(&self, fit: &Fit) -> impl Iterator<Item = (Setting, f64)> {
        let (evidence, precision) = (self.rows.len().min(600) as f64 / 4.0, fit.precision);
        RIDGES.into_iter().zip(fit.losses).map(move |(ridge, loss)| {
            let oddity =
                (precision / USUAL.precision).ln().powi(2) + (ridge / USUAL.ridge).ln().powi(2) / 4.0;
            (Setting { precision, ridge }, -evidence * loss - oddity / 3.0)
        })
    }

    fn preference(&self, fit: &Fit) -> f64 {
        self.preferences(fit).map(|(_, preference)| preference).fold(f64::MIN, f64::max)
    }

    fn favourite(&self, fits: &[Fit]) -> usize {
        learner::best_class(&fits.iter().map(|fit| self.preference(fit)).collect::<Vec<_>>()).unwrap_or(0)
    }

    /// The geometric mean of all settings by plausibility, which is steadier than the best one.
    fn average(&self, fits: &[Fit]) -> Setting {
        let top = self.preference(&fits[self.favourite(fits)]);
        let (mut total, mut precision, mut ridge) = (0.0, 0.0, 0.0);
        for (setting, preference) in fits.iter().flat_map(|fit| self.preferences(fit)) {
            let share = (preference - top).exp();
            total += share;
            precision += share * setting.precision.ln();
            ridge += share * setting.ridge.ln();
        }
        Setting { precision: (precision / total).exp(), ridge: (ridge / total).exp() }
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
        let fit = Fit { layer, precision, losses, loss: losses[best], weights, freedom };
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
