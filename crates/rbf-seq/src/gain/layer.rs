//! The hidden layer: a constant, and Gaussian units that share a metric.

use learner::{Error, Reader, Sample, Writer};
use linalg_core::gain::{Gaussians, Matrix, View};

use super::metric::{Metric, bounded, rounded};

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

fn with_scratch<T>(length: usize, work: impl FnOnce(&mut [f64]) -> T) -> T {
    thread_local!(static SCRATCH: std::cell::Cell<Vec<f64>> = const { std::cell::Cell::new(Vec::new()) });
    let mut scratch = SCRATCH.take();
    scratch.resize(length.max(scratch.len()), 0.0);
    let result = work(&mut scratch[..length]);
    SCRATCH.set(scratch);
    result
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
            self.fire(xs.chunks(inputs), |firings| {
                View::new(xs.len() / inputs, weights.rows(), firings).times_into(weights.view(), outputs);
            });
        }
    }

    /// Hands `work` each block of `rows` with its firings, each row's times the root of its weight.
    pub fn each_block(&self, rows: &[Sample<'_>], mut work: impl FnMut(&[Sample<'_>], View<'_>)) {
        let width = self.gaussians.width();
        for block in rows.chunks(BLOCK) {
            self.fire(block.iter().map(|row| row.x), |firings| {
                for (row, firings) in block.iter().zip(firings.chunks_mut(width)) {
                    if row.weight != 1.0 {
                        let root = row.weight.sqrt();
                        firings.iter_mut().for_each(|firing| *firing *= root);
                    }
                }
                work(block, View::new(block.len(), width, firings));
            });
        }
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
