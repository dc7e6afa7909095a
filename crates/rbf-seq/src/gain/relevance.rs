//! How much each input, or each direction, matters: standardising, screening and stretching.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Sample, Task};
use linalg_core::dense::{Matrix, symmetric_eigen};
use linalg_core::kernels::{axpy, dot};

use super::metric::Metric;

/// An input is constant if its deviation is within rounding of its mean, or too small to square.
const ROUNDING: f64 = 1e-11;
const TINY: f64 = 1e-100;

/// Screening halves an input's variance at this F statistic, which chance seldom reaches among hundreds of inputs.
const CRITICAL_F: f64 = 6.0;
/// The power of F in the damping, so that an input at chance level, F = 1, is all but dropped.
const STEEPNESS: i32 = 3;
/// The least share of its variance that a screened input keeps, so that a stretch can bring it back.
const LEAST_VARIANCE: f64 = 0.003;
/// Enough bins to show a bend, with rows to spare in each.
const BINS: usize = 5;
/// The standard deviations that the bins span. Normal values then fill them about equally.
const BIN_SPAN: f64 = 2.8;

/// The powers of G for a stretch. Both are under the published ½, which overshoots with Gaussian units, and the
/// full matrix, which is the noisier estimate, takes the shorter step.
const INPUT_POWER: f64 = 0.4;
const DIRECTION_POWER: f64 = 0.25;
/// Added to G, relative to its mean eigenvalue, so that no direction collapses in one stretch.
const GRADIENT_FLOOR: f64 = 1e-3;

/// The mean and spread of each input.
pub(super) struct Columns {
    means: Vec<f64>,
    /// Standard deviations; 0 for an input that is constant but for rounding.
    pub deviations: Vec<f64>,
}

impl Columns {
    pub fn of(inputs: usize, rows: &[Sample<'_>]) -> Self {
        let count = rows.len().max(1) as f64;
        let mut means = vec![0.0; inputs];
        rows.iter().for_each(|row| axpy(1.0 / count, row.x, &mut means));
        let mut squares = vec![0.0; inputs];
        for row in rows {
            for (square, (x, mean)) in squares.iter_mut().zip(row.x.iter().zip(&means)) {
                *square += (x - mean).powi(2);
            }
        }
        let deviation = |(square, mean): (&f64, &f64)| {
            let deviation = (square / count).sqrt();
            if deviation > ROUNDING * mean.abs() + TINY { deviation } else { 0.0 }
        };
        let deviations = squares.iter().zip(&means).map(deviation).collect();
        Self { means, deviations }
    }
}

/// Gives the inputs that vary equal variances, which add up to 1.
pub(super) fn standardise(inputs: usize, rows: &[Sample<'_>]) -> Metric {
    let Columns { means, deviations } = Columns::of(inputs, rows);
    let varying = deviations.iter().filter(|&&deviation| deviation > 0.0).count();
    let scales = deviations.iter().map(|&deviation| if deviation > 0.0 { 1.0 / deviation } else { 0.0 });
    Metric { origin: means, scales: scales.collect(), mixing: None }.narrowed(1.0 / varying.max(1) as f64)
}

/// Damps the inputs that, each taken alone, tell little more of the target than chance would.
/// Gives `None` if there are none.
///
/// An input's variance is multiplied by `F³ / (F³ + CRITICAL_F³)`, where F is its [`f_statistic`]. For values,
/// F is the larger of that of the targets and that of their absolute deviations, as in Levene's test: an input
/// that only acts together with another shows in the spread alone.
pub(super) fn screen(metric: &Metric, rows: &[Sample<'_>], outputs: usize) -> Option<Metric> {
    let targets = standardised(Matrix::from_fn(rows.len(), outputs, |row, output| rows[row].y.coded(output)));
    let spreads = (rows.first()?.y.task() == Task::Regress).then(|| {
        standardised(Matrix::from_fn(rows.len(), outputs, |row, output| targets[(row, output)].abs()))
    });
    let (mut screened, mut damps) = (metric.clone(), false);
    for (input, scale) in screened.scales.iter_mut().enumerate().filter(|(_, scale)| **scale > 0.0) {
        let values: Vec<_> = rows.iter().map(|row| row.x[input] - metric.origin[input]).collect();
        let f = spreads.iter().chain([&targets]).map(|of| f_statistic(&values, of)).fold(0.0, f64::max);
        let odds = (f / CRITICAL_F).powi(STEEPNESS);
        *scale *= (odds / (1.0 + odds)).max(LEAST_VARIANCE).sqrt();
        damps |= odds < 1.0;
    }
    damps.then_some(screened)
}

/// Centres each column, and scales all alike to a total variance of 1.
fn standardised(mut targets: Matrix) -> Matrix {
    let (count, mut mean) = (targets.rows(), vec![0.0; targets.columns()]);
    (0..count).for_each(|row| axpy(1.0 / count as f64, targets.row(row), &mut mean));
    (0..count).for_each(|row| axpy(-1.0, &mean, targets.row_mut(row)));
    let deviation = (targets.dot(&targets) / count as f64).sqrt().max(1e-150);
    targets.values_mut().iter_mut().for_each(|value| *value /= deviation);
    targets
}

/// The variance of standardised `targets` between bins of centred `values`, over what chance
/// would put there.
fn f_statistic(values: &[f64], targets: &Matrix) -> f64 {
    let span = BIN_SPAN * (dot(values, values) / values.len() as f64).sqrt();
    let (mut sums, mut sizes) = (Matrix::zeros(BINS, targets.columns()), [0.0; BINS]);
    for (row, value) in values.iter().enumerate() {
        let bin = ((BINS as f64 * (0.5 + value / span)) as usize).min(BINS - 1);
        sizes[bin] += 1.0;
        sums.row_mut(bin).iter_mut().zip(targets.row(row)).for_each(|(sum, y)| *sum += y);
    }
    let filled = (0..BINS).filter(|&bin| sizes[bin] > 0.0);
    let between: f64 = filled.clone().map(|bin| dot(sums.row(bin), sums.row(bin)) / sizes[bin]).sum();
    between / (filled.count().max(2) - 1) as f64
}

/// How a metric may be stretched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stretch {
    /// Along each input. Only for a metric that does not mix them yet.
    Inputs,
    /// Along any direction.
    Directions,
}

impl Stretch {
    /// Stretches the metric where a fit changes fastest, after the recursive feature machines of
    /// Radhakrishnan et al. 2024: `z ← z Gᵖ`, for `G = Σ ∇f ∇fᵀ` or its diagonal.
    pub fn apply(self, mut metric: Metric, gradients: &Matrix) -> Option<Metric> {
        let inputs = metric.inputs();
        let mean = gradients.dot(gradients) / inputs as f64;
        let factor = |square: f64, power: f64| (square.max(0.0) / mean + GRADIENT_FLOOR).powf(power);
        match self {
            Self::Inputs => {
                let mut squares = vec![0.0; inputs];
                for gradient in gradients.values().chunks(inputs) {
                    squares.iter_mut().zip(gradient).for_each(|(square, g)| *square += g * g);
                }
                metric
                    .scales
                    .iter_mut()
                    .zip(squares)
                    .for_each(|(scale, square)| *scale *= factor(square, INPUT_POWER));
            }
            Self::Directions => {
                let mut outer = Matrix::zeros(inputs, inputs);
                outer.add_gram(1.0, gradients.view());
                let (squares, axes) = symmetric_eigen(outer.values(), inputs).ok()?;
                let mut axes = Matrix::new(inputs, inputs, axes);
                squares
                    .iter()
                    .enumerate()
                    .for_each(|(axis, &square)| axes.scale_row(axis, factor(square, DIRECTION_POWER)));
                let mixing =
                    metric.mixing.map_or_else(|| axes.t().to_matrix(), |old| old.view().times(axes.t()));
                metric.mixing = Some(mixing);
            }
        }
        mean.is_normal().then_some(metric)
    }
}
