//! Three guesses at how much each input, or each direction, matters.

use learner::{Sample, Shape, Target, Task};
use linalg_core::dense::{Matrix, symmetric_eigen};
use linalg_core::kernels::{axpy, dot};

use super::metric::Metric;

/// The mean and spread of each input.
pub(super) struct Columns {
    means: Vec<f64>,
    /// Standard deviations; 0 for an input that is constant but for rounding.
    pub deviations: Vec<f64>,
    ranges: Vec<f64>,
}

impl Columns {
    pub fn of(inputs: usize, rows: &[Sample<'_>]) -> Self {
        let count = rows.len().max(1) as f64;
        let mut means = vec![0.0; inputs];
        rows.iter().for_each(|row| axpy(1.0 / count, row.x, &mut means));
        let [mut squares, mut lows, mut highs] = [(); 3].map(|()| vec![0.0; inputs]);
        for row in rows {
            let sums = squares.iter_mut().zip(&mut lows).zip(&mut highs);
            for (((square, low), high), (x, mean)) in sums.zip(row.x.iter().zip(&means)) {
                let offset = x - mean;
                (*square, *low, *high) = (*square + offset * offset, offset.min(*low), offset.max(*high));
            }
        }
        let deviation = |(square, mean): (&f64, &f64)| {
            let deviation = (square / count).sqrt();
            if deviation > 1e-11 * mean.abs() + 1e-100 { deviation } else { 0.0 }
        };
        let deviations = squares.iter().zip(&means).map(deviation).collect();
        Self { means, deviations, ranges: highs.iter().zip(lows).map(|(high, low)| high - low).collect() }
    }
}

/// Scales each input by `ω / deviation`, so that the total variance is 1.
///
/// ```text
/// ω ∝ min(1, 6 deviation / range) / √(1.1 − η)
/// ```
///
/// The first factor tames heavy tails and rare categories. η is the share of the input's variance
/// that lies between classes.
pub(super) fn standardise(shape: Shape, rows: &[Sample<'_>]) -> Metric {
    let Columns { means, deviations, ranges } = Columns::of(shape.inputs, rows);
    let (mut sums, mut sizes) = (Matrix::zeros(shape.outputs, shape.inputs), vec![0.0; shape.outputs]);
    for row in rows {
        if let Target::Class(class) = row.y {
            sizes[class] += 1.0;
            axpy(1.0, row.x, sums.row_mut(class));
        }
    }
    let mut total = 0.0;
    let scale = |input: usize| {
        let deviation = deviations[input];
        if deviation == 0.0 {
            return 0.0;
        }
        let classes = sizes.iter().enumerate().filter(|(_, size)| **size > 0.0);
        let between: f64 =
            classes.map(|(c, size)| size * (sums[(c, input)] / size - means[input]).powi(2)).sum();
        let share = (between / (rows.len() as f64 * deviation * deviation)).min(1.0);
        let weight = (6.0 * deviation / ranges[input]).min(1.0) / (1.1 - share).sqrt();
        total += weight * weight;
        weight / deviation
    };
    let scales = (0..shape.inputs).map(scale).collect();
    Metric { origin: means, scales, mixing: None }.sharpened(1.0 / total.max(1e-9))
}

/// Damps the inputs that, each taken alone, tell little more of the target than chance would.
/// Gives `None` if there are none.
///
/// An input's variance is multiplied by `F³ / (F³ + 6³)`, or by 0.003 at the least, where F is its
/// [`dependence`]. For values, it is the larger of that of the targets and that of their sizes: an
/// input that only acts together with another shows in the sizes alone.
pub(super) fn screen(metric: &Metric, rows: &[Sample<'_>], outputs: usize) -> Option<Metric> {
    let targets = standardised(Matrix::from_fn(rows.len(), outputs, |row, output| rows[row].y.coded(output)));
    let sizes = (rows.first()?.y.task() == Task::Regress).then(|| {
        standardised(Matrix::from_fn(rows.len(), outputs, |row, output| targets[(row, output)].abs()))
    });
    let (mut screened, mut damps) = (metric.clone(), false);
    for (input, scale) in screened.scales.iter_mut().enumerate().filter(|(_, scale)| **scale > 0.0) {
        let values: Vec<_> = rows.iter().map(|row| row.x[input] - metric.origin[input]).collect();
        let ratio = sizes.iter().chain([&targets]).map(|of| dependence(&values, of)).fold(0.0, f64::max);
        let odds = (ratio / 6.0).powi(3);
        *scale *= (odds / (1.0 + odds)).max(0.003).sqrt();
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

/// The variance of standardised `targets` between five bins of centred `values`, over what chance
/// would put there.
fn dependence(values: &[f64], targets: &Matrix) -> f64 {
    const BINS: usize = 5;
    // Normal values fill these bins about equally.
    let span = 2.8 * (dot(values, values) / values.len() as f64).sqrt();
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
    ///
    /// The power p is less than their ½, which overshoots with Gaussian units.
    pub fn apply(self, mut metric: Metric, gradients: &Matrix) -> Option<Metric> {
        let inputs = metric.inputs();
        let mean = gradients.dot(gradients) / inputs as f64;
        let factor = |square: f64, power: f64| (square.max(0.0) / mean + 1e-3).powf(power);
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
                    .for_each(|(scale, square)| *scale *= factor(square, 0.4));
            }
            Self::Directions => {
                let mut outer = Matrix::zeros(inputs, inputs);
                outer.add_gram(1.0, gradients.view());
                let (squares, axes) = symmetric_eigen(outer.values(), inputs).ok()?;
                let mut axes = Matrix::new(inputs, inputs, axes);
                squares
                    .iter()
                    .enumerate()
                    .for_each(|(axis, &square)| axes.scale_row(axis, factor(square, 0.25)));
                let mixing =
                    metric.mixing.map_or_else(|| axes.t().to_matrix(), |old| old.view().times(axes.t()));
                metric.mixing = Some(mixing);
            }
        }
        mean.is_normal().then_some(metric)
    }
}
