//! The hidden layer: a constant, and Gaussian units that share a metric.

use learner::gain::shortfall;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Lent, Reader, Sample, Target, Writer};
use linalg_core::dense::{Matrix, View};
use linalg_core::kernels::{axpy, weigh};
use linalg_core::with_scratch;

use super::gaussians::Gaussians;
use super::metric::{Metric, bounded};

/// Rows are fired this many at a time, so that their firings stay in the cache.
pub(super) const BLOCK: usize = 128;

/// The constant's entry in the penalty: it is all but free.
pub(super) const BIAS_PENALTY: f64 = 1e-4;

/// Added to each unit's own entry in the penalty, so that coinciding units stay solvable.
const JITTER: f64 = 1e-6;

/// `h₀ = 1` and `hₖ = exp(−‖z − cₖ‖²)`.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Layer {
    pub metric: Metric,
    /// The centres as u, before mixing.
    pub centres: Matrix,
    gaussians: Gaussians,
}

/// Some rows and their firings, each row's times the root of its weight.
#[derive(Debug, Clone, Copy)]
pub(super) struct Block<'a> {
    rows: &'a [Sample<'a>],
    firings: &'a [f64],
    width: usize,
}

impl<'a> Block<'a> {
    pub fn design(self) -> View<'a> {
        View::new(self.firings, self.rows.len(), self.width)
    }

    pub fn len(self) -> usize {
        self.rows.len()
    }

    /// Writes the errors of `weights`, which may be for the first columns only, weighted likewise.
    /// Returns the loss.
    pub fn errors(self, weights: &Matrix, errors: &mut [f64]) -> f64 {
        weigh(self.firings, self.width, weights, errors);
        let mut loss = 0.0;
        for (row, errors) in self.rows.iter().zip(errors.chunks_mut(weights.columns().max(1))) {
            let root = row.weight.sqrt();
            scale(root.recip(), errors);
            loss += row.weight * shortfall(row.y, errors);
            scale(root, errors);
        }
        loss
    }

    /// Adds `Σ e hᵀ` to `slope`, row after row, and returns the loss. Most errors of most classes are 0.
    pub fn add_slope(self, weights: &Matrix, slope: &mut [f64]) -> f64 {
        with_scratch(self.len() * weights.columns(), |errors| {
            let loss = self.errors(weights, errors);
            for (firings, errors) in
                self.firings.chunks(self.width).zip(errors.chunks(weights.columns().max(1)))
            {
                for (output, &error) in errors.iter().enumerate().filter(|(_, error)| **error != 0.0) {
                    axpy(error, firings, &mut slope[output * self.width..][..self.width]);
                }
            }
            loss
        })
    }
}

/// Most rows have weight 1, and need no scaling.
fn scale(factor: f64, values: &mut [f64]) {
    if factor != 1.0 {
        values.iter_mut().for_each(|value| *value *= factor);
    }
}

/// Hands `work` up to [`BLOCK`] of `rows` at a time, gathered on the stack.
pub(super) fn in_batches(rows: Lent<'_, '_>, mut work: impl FnMut(&[Sample<'_>])) {
    while let Some(first) = rows.next() {
        let mut batch = [first; BLOCK];
        let more = batch[1..].iter_mut().zip(&mut *rows).fold(0, |count, (place, row)| {
            *place = row;
            count + 1
        });
        work(&batch[..=more]);
    }
}

/// Rounds to single precision, so that saving at half the size changes nothing.
fn rounded(mut matrix: Matrix) -> Matrix {
    matrix.values_mut().iter_mut().for_each(|value| *value = f64::from(*value as f32));
    matrix
}

impl Layer {
    /// A layer with a unit on each of `rows`.
    pub fn new(metric: Metric, rows: &[Sample<'_>]) -> Self {
        let centres = rounded(metric.scale_all(rows));
        Self::on(metric, centres)
    }

    fn on(metric: Metric, centres: Matrix) -> Self {
        Self { gaussians: Gaussians::new(&metric.mix(centres.clone())), metric, centres }
    }

    pub fn units(&self) -> usize {
        self.centres.rows()
    }

    /// This layer with a unit on each of `rows` as well.
    pub fn with(&self, rows: &[Sample<'_>]) -> Self {
        Self::on(self.metric.clone(), self.centres.stack(&rounded(self.metric.scale_all(rows))))
    }

    /// This layer with only these units.
    pub fn keeping(&self, units: impl Iterator<Item = usize>) -> Self {
        Self::on(self.metric.clone(), self.centres.select(&units.collect::<Vec<_>>()))
    }

    /// This layer with more inputs, which it ignores.
    pub fn widened(&self, count: usize) -> Self {
        let (mut metric, old) = (self.metric.clone(), self.metric.inputs());
        metric.add_inputs(count);
        let entry = |unit, input| if input < old { self.centres[(unit, input)] } else { 0.0 };
        Self::on(metric, Matrix::from_fn(self.units(), old + count, entry))
    }

    /// Hands `work` the firings h of the rows `xs`, one row after another.
    pub fn fire<'a, T>(
        &self,
        xs: impl ExactSizeIterator<Item = &'a [f64]>,
        work: impl FnOnce(&mut [f64]) -> T,
    ) -> T {
        let length = xs.len() * self.metric.padded();
        with_scratch(2 * length + xs.len() * self.gaussians.width(), |scratch| {
            let (firings, scratch) = scratch.split_at_mut(xs.len() * self.gaussians.width());
            let (points, spare) = scratch.split_at_mut(length);
            self.metric.map(xs, points, spare);
            self.gaussians.fire(points, firings);
            work(firings)
        })
    }

    /// Writes `Wᵀh` for each row of `xs`.
    pub fn predict(&self, weights: &Matrix, xs: &[f64], outputs: &mut [f64]) {
        let inputs = self.metric.inputs();
        for (xs, outputs) in
            xs.chunks(BLOCK * inputs).zip(outputs.chunks_mut(BLOCK * weights.columns().max(1)))
        {
            self.fire(xs.chunks(inputs), |firings| weigh(firings, weights.rows(), weights, outputs));
        }
    }

    /// Hands `work` the target and `Wᵀh` of each of `rows`.
    pub fn predict_each(
        &self,
        weights: &Matrix,
        rows: Lent<'_, '_>,
        mut work: impl FnMut(Target<'_>, &mut [f64]),
    ) {
        in_batches(rows, |rows| {
            with_scratch(rows.len() * weights.columns(), |outputs| {
                self.fire(rows.iter().map(|row| row.x), |firings| {
                    weigh(firings, weights.rows(), weights, outputs)
                });
                let pairs = rows.iter().zip(outputs.chunks_mut(weights.columns().max(1)));
                pairs.for_each(|(row, outputs)| work(row.y, outputs));
            });
        });
    }

    /// Hands `work` one block of `rows` after another.
    pub fn each_block(&self, rows: &[Sample<'_>], mut work: impl FnMut(Block<'_>)) {
        let width = self.gaussians.width();
        for block in rows.chunks(BLOCK) {
            self.fire(block.iter().map(|row| row.x), |firings| {
                for (row, firings) in block.iter().zip(firings.chunks_mut(width)) {
                    scale(row.weight.sqrt(), firings);
                }
                work(Block { rows: block, firings, width });
            });
        }
    }

    /// The weighted mean of h over `rows`, if there are any.
    pub fn means(&self, rows: &[Sample<'_>]) -> Option<Vec<f64>> {
        let (total, mut means) =
            (rows.iter().map(|row| row.weight).sum::<f64>(), vec![0.0; self.gaussians.width()]);
        self.each_block(rows, |block| {
            // The constant's firing is the root of the row's weight.
            block
                .firings
                .chunks(block.width)
                .for_each(|firings| axpy(firings[0] / total, firings, &mut means));
        });
        (total > 0.0).then_some(means)
    }

    /// The rows of the penalty R from `first` on. Row 0 is the constant's; the rest is the kernel
    /// matrix of the centres, so that `tr(Wᵀ R W)` is the squared norm of the function.
    pub fn penalty(&self, first: usize) -> Matrix {
        let (width, inputs) = (self.gaussians.width(), self.metric.inputs());
        let centres = self.metric.mix(self.centres.view().rows(first.max(1) - 1..self.units()).to_matrix());
        let entry = |unit, axis| if axis < inputs { centres[(unit, axis)] } else { 0.0 };
        let mut points = Matrix::from_fn(centres.rows(), self.metric.padded(), entry);
        let mut penalty = Matrix::zeros(width - first, width);
        self.gaussians
            .fire(points.values_mut(), &mut penalty.values_mut()[usize::from(first == 0) * width..]);
        for column in first..width {
            penalty[(column - first, 0)] = 0.0;
            penalty[(column - first, column)] = if column == 0 { BIAS_PENALTY } else { 1.0 + JITTER };
        }
        penalty
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.metric.save(&mut to.section("metric"));
        to.count("units", self.units());
        to.singles("centres", self.centres.values());
    }

    pub fn load(from: &Reader<'_>, inputs: usize) -> Result<Self, Error> {
        let metric = Metric::load(&from.section("metric"), inputs)?;
        let units = from.count("units", 100_000)?;
        Ok(Self::on(metric, Matrix::new(units, inputs, bounded(from, "centres", units * inputs, 1e9)?)))
    }
}
