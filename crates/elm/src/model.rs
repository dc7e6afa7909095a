//! The part of an OS-ELM that predicts.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Description, Error, Model, Predictor, Reader, Shape, Writer};
use linalg_core::kernels;

use crate::layer::Layer;

/// A hidden layer and its output weights: all that is needed to predict.
#[derive(Debug, Clone)]
pub struct ElmModel {
    pub(crate) shape: Shape,
    pub(crate) layer: Layer,
    /// β: a row of outputs for each feature.
    pub(crate) weights: Vec<f64>,
    pub(crate) ridge: f64,
}

impl ElmModel {
    /// Reads what [`Model::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let shape = Shape::load(&from.section("shape"))?;
        let layer = Layer::load(&from.section("layer"), shape.inputs)?;
        let weights = from.reals("weights", layer.features().saturating_mul(shape.outputs))?;
        from.ensure("weights", weights.iter().all(|weight| weight.abs() <= 1e150), "is out of range")?;
        Ok(Self { shape, layer, weights, ridge: from.positives("ridge", 1)?[0] })
    }

    fn weights_of(&self, feature: usize) -> &[f64] {
        &self.weights[feature * self.shape.outputs..][..self.shape.outputs]
    }
}

impl Predictor for ElmModel {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.layer.nodes()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_query(x, outputs)?;
        apply(&self.layer, &self.weights, x, outputs);
        Ok(())
    }
}

/// `outputs = βᵀh(x)`.
pub(crate) fn apply(layer: &Layer, weights: &[f64], x: &[f64], outputs: &mut [f64]) {
    outputs.fill(0.0);
    layer.with_features(x, |features| kernels::add_weighted_rows(features, weights, outputs));
}

impl Model for ElmModel {
    fn describe(&self) -> Description {
        let linked = self.layer.linked();
        let mut description = Description {
            hidden: self.layer.describe(|node| self.weights_of(linked + node).to_vec()),
            chosen: vec![("ridge", self.ridge)],
            ..Description::default()
        };
        if linked > 0 {
            let slopes = |output: usize| (1..linked).map(|input| self.weights_of(input)[output]).collect();
            description.bias = self.weights_of(0).to_vec();
            description.linear = (0..self.shape.outputs).map(slopes).collect();
        }
        description
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        Shape { outputs: self.units(), ..self.shape }.check_query(x, firings)?;
        self.layer.with_features(x, |features| firings.copy_from_slice(&features[self.layer.linked()..]));
        Ok(())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(&mut to.section("shape"));
        self.layer.save(&mut to.section("layer"));
        to.reals("weights", &self.weights);
        to.real("ridge", self.ridge);
    }
}
