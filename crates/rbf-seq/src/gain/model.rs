//! The part of the network that predicts.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Description, Error, Gaussian, Hidden, Model, Predictor, Reader, Shape, Writer};
use linalg_core::dense::Matrix;

use super::layer::Layer;
use super::metric::bounded;

/// No fit to targets within [`learner::MAX_INPUT`] comes near this, and no sum of such weights overflows.
const MAX_WEIGHT: f64 = 1e100;

/// `f(x) = w₀ + Σₖ wₖ exp(−‖M (x − cₖ)‖²)`.
#[derive(Debug, Clone, PartialEq)]
pub struct GainModel {
    pub(super) shape: Shape,
    pub(super) layer: Layer,
    pub(super) weights: Matrix,
    pub(super) ridge: f64,
}

impl GainModel {
    /// Reads what [`Model::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let shape = Shape::load(&from.section("shape"))?;
        let layer = Layer::load(from, shape.inputs)?;
        let width = layer.units() + 1;
        let weights = bounded(from, "weights", width * shape.outputs, MAX_WEIGHT)?;
        let ridge = from.positives("ridge", 1)?[0];
        Ok(Self { shape, layer, weights: Matrix::new(width, shape.outputs, weights), ridge })
    }

    /// λ, the ridge that the weights were fitted with.
    pub fn ridge(&self) -> f64 {
        self.ridge
    }

    /// R in the penalty `λ tr(Wᵀ R W)`, row after row: symmetric, positive definite and of side
    /// `1 + units`. Index 0 is the constant's, and the units follow as in [`Model::firings`].
    pub fn penalty(&self) -> Vec<f64> {
        self.layer.penalty(0).values().to_vec()
    }

    /// The same units with other weights W: `outputs` for the constant, then as many for each unit.
    pub fn with_weights(&self, outputs: usize, weights: &[f64]) -> Result<Self, Error> {
        let shape = Shape { outputs, ..self.shape };
        shape.validate()?;
        let expected = self.weights.rows() * outputs;
        learner::require::that(
            "weights",
            weights.len(),
            weights.len() == expected,
            format!("{expected} long"),
        )?;
        weights
            .iter()
            .try_for_each(|&w| learner::require::that("weights", w, w.abs() <= MAX_WEIGHT, "below 1e100"))?;
        let weights = Matrix::new(self.weights.rows(), outputs, weights.to_vec());
        Ok(Self { shape, layer: self.layer.clone(), weights, ridge: self.ridge })
    }
}

impl Predictor for GainModel {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.layer.units()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_query(x, outputs).map(|()| self.layer.predict(&self.weights, x, outputs))
    }

    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_batch(xs, outputs).map(|_| self.layer.predict(&self.weights, xs, outputs))
    }
}

impl Model for GainModel {
    fn describe(&self) -> Description {
        let unit = |unit| Gaussian {
            centre: self.layer.metric.unscale(self.layer.centres.row(unit)),
            width: 1.0,
            weights: self.weights.row(unit + 1).to_vec(),
        };
        Description {
            bias: self.weights.row(0).to_vec(),
            linear: Vec::new(),
            hidden: Hidden::Gaussians {
                metric: self.layer.metric.rows(),
                units: (0..self.units()).map(unit).collect(),
            },
            chosen: vec![("ridge", self.ridge)],
        }
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        Shape { outputs: self.units(), ..self.shape }.check_query(x, firings)?;
        self.layer.fire([x].into_iter(), |all| firings.copy_from_slice(&all[1..]));
        Ok(())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(&mut to.section("shape"));
        self.layer.save(to);
        // Wide units cancel each other, so their weights need all their digits.
        to.reals("weights", self.weights.values());
        to.real("ridge", self.ridge);
    }
}
