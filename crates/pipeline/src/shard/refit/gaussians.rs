//! One Newton step on the weights of Gaussian units. With firings h, errors e as in [`shortfall`] and the penalty λR:
//!
//! ```text
//! A = Σ h hᵀ        B = Σ h eᵀ        W ← W + (A + λR)⁻¹ (B − λR W)
//! ```
//!
//! The sums leave out rows whose class is already right by the margin.

use learner::gain::shortfall;
use learner::{Hidden, Model as _, Predictor, Reader, Sample, Task, Writer};
use linalg_core::dense::{Cholesky, Matrix, View};
use linalg_core::kernels::dot;
use rbf_seq::gain::GainModel;

use crate::Error;

/// A step is halved, down to this share, while it raises the loss of the rows held out by over this factor.
const SHORTEST_STEP: f64 = 0.1;
const CLEARLY_WORSE: f64 = 1.02;

pub(super) struct Sums {
    network: GainModel,
    /// The lower triangle of A.
    curvature: Matrix,
    /// B.
    slope: Matrix,
    /// Σ ‖e‖².
    loss: f64,
}

impl Sums {
    pub fn new(network: GainModel) -> Self {
        let size = network.units() + 1;
        Self {
            curvature: Matrix::zeros(size, size),
            slope: Matrix::zeros(size, network.shape().outputs),
            loss: 0.0,
            network,
        }
    }

    /// Hands `visit` each row's inputs, weight, errors and loss.
    fn each_error(
        network: &GainModel,
        rows: &[Sample<'_>],
        mut visit: impl FnMut(&[f64], f64, &[f64], f64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let shape = network.shape();
        let xs: Vec<_> = rows.iter().flat_map(|row| &row.x[..shape.inputs]).copied().collect();
        let mut outputs = vec![0.0; rows.len() * shape.outputs];
        network.predict_batch(&xs, &mut outputs)?;
        for ((row, x), errors) in
            rows.iter().zip(xs.chunks(shape.inputs)).zip(outputs.chunks_mut(shape.outputs.max(1)))
        {
            let loss = shortfall(row.y, errors);
            visit(x, row.weight, errors, loss)?;
        }
        Ok(())
    }

    pub fn learn(&mut self, rows: &[Sample<'_>]) -> Result<(), Error> {
        let (size, shape) = (self.network.units() + 1, self.network.shape());
        let (mut design, mut errors) = (Vec::new(), Vec::<f64>::new());
        Self::each_error(&self.network, rows, |x, weight, own, loss| {
            if loss > 0.0 || shape.task == Task::Regress {
                let (start, root) = (design.len(), weight.sqrt());
                design.resize(start + size, 1.0);
                self.network.firings(x, &mut design[start + 1..])?;
                design[start..].iter_mut().for_each(|firing| *firing *= root);
                errors.extend(own.iter().map(|error| root * error));
            }
            Ok(())
        })?;
        self.loss += dot(&errors, &errors);
        if let count @ 1.. = design.len() / size {
            let design = View::new(&design, count, size);
            self.curvature.add_gram(1.0, design);
            self.slope.add_product(1.0, design.transposed(), View::new(&errors, count, shape.outputs));
        }
        Ok(())
    }

    pub fn merge(&mut self, other: &Self) {
        self.curvature.add(1.0, &other.curvature);
        self.slope.add(1.0, &other.slope);
        self.loss += other.loss;
    }

    /// The network after this `share` of a step, and the share of the penalised loss that a whole one would remove if no
    /// row crossed the margin.
    pub fn step(&self, share: f64) -> Result<(GainModel, f64), Error> {
        let (size, outputs) = (self.slope.rows(), self.slope.columns());
        let (description, ridge) = (self.network.describe(), self.network.ridge());
        let mut weights = description.bias;
        if let Hidden::Gaussians { units, .. } = description.hidden {
            weights.extend(units.into_iter().flat_map(|unit| unit.weights));
        }
        let (mut weights, penalty) =
            (Matrix::new(size, outputs, weights), Matrix::new(size, size, self.network.penalty()));
        let (pull, mut descent) = (penalty.view().times(weights.view()), self.slope.clone());
        descent.add(-ridge, &pull);

        // Over many rows, rounding in A outgrows λR. Damping on that scale leaves the weights that the
        // rows cannot tell apart as they were.
        let mut system = self.curvature.clone();
        system.add(ridge, &penalty);
        let trace: f64 = (0..size).map(|at| system[(at, at)]).sum();
        (0..size).for_each(|at| system[(at, at)] += 1e-13 * trace);
        let change = Cholesky::new(&system)?.solve(descent.clone());
        let gain = change.dot(&descent) / (self.loss + ridge * weights.dot(&pull)).max(f64::MIN_POSITIVE);
        weights.add(share, &change);
        // For values, one step reaches the minimum.
        let gain = if self.network.shape().task == Task::Regress { 0.0 } else { gain };
        Ok((self.network.with_weights(outputs, weights.values())?, gain))
    }

    /// The share of the step to take. A step takes no account of rows that it pushes into the margin.
    pub fn safe_share(&self, held_out: &[Sample<'_>]) -> Result<f64, Error> {
        let loss = |network: &GainModel| {
            let mut total = 0.0;
            Self::each_error(network, held_out, |_, weight, _, loss| {
                total += weight * loss;
                Ok(())
            })
            .map(|()| total)
        };
        let (before, mut share) = (loss(&self.network)?, 1.0);
        while self.network.shape().task == Task::Classify
            && share >= SHORTEST_STEP
            && loss(&self.step(share)?.0)? > CLEARLY_WORSE * before
        {
            share /= 2.0;
        }
        Ok(share)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("curvature", self.curvature.values());
        to.reals("slope", self.slope.values());
        to.real("loss", self.loss);
    }

    pub fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let (size, outputs) = (self.slope.rows(), self.slope.columns());
        self.curvature = Matrix::new(size, size, from.reals("curvature", size * size)?);
        self.slope = Matrix::new(size, outputs, from.reals("slope", size * outputs)?);
        self.loss = from.real("loss")?;
        Ok(())
    }
}
