//! The network as a predictor that can be described and saved.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Description, Error, Gaussian, Hidden, Model, Predictor, Reader, Shape, Writer};
use linalg_core::kernels::squared_distance;
use linalg_core::with_scratch;

use super::{GaussianNetwork, Head, MAX_PARAMETER, MIN_WIDTH};

impl GaussianNetwork {
    /// Reads what [`Model::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let head = Head { bias: from.flag("has_bias")?, link: from.flag("has_link")? };
        let network = Self { shape: Shape::load(from)?, head, parameters: from.all_reals("parameters")? };
        let in_units = network.parameters.len().checked_sub(network.unit_range(0).start);
        let whole = in_units.is_some_and(|length| length.is_multiple_of(network.unit_length()));
        from.ensure("parameters", whole, "does not fit the network's shape")?;
        let in_range = network.parameters.iter().all(|value| value.abs() <= MAX_PARAMETER)
            && network.iter().all(|unit| unit.width >= MIN_WIDTH);
        from.ensure("parameters", in_range, "is out of range").map(|()| network)
    }

    /// The terms that its outputs have besides the units.
    pub fn head(&self) -> Head {
        self.head
    }

    fn firings_at(&self, x: &[f64], firings: &mut [f64]) {
        firings
            .iter_mut()
            .zip(self.iter())
            .for_each(|(value, unit)| *value = squared_distance(x, unit.centre));
        self.fire(firings);
    }
}

impl Predictor for GaussianNetwork {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.iter().len()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_query(x, outputs)?;
        with_scratch(self.units(), |firings| {
            self.firings_at(x, firings);
            self.combine(x, firings, outputs);
        });
        Ok(())
    }
}

impl Model for GaussianNetwork {
    fn describe(&self) -> Description {
        let heads = (0..self.shape.outputs).map(|output| self.head_of(output));
        let units = self.iter().map(|unit| Gaussian {
            centre: unit.centre.to_vec(),
            width: unit.width,
            weights: unit.weights.to_vec(),
        });
        Description {
            bias: heads.clone().flat_map(|(bias, _)| bias).copied().collect(),
            linear: heads.filter(|_| self.head.link).map(|(_, link)| link.to_vec()).collect(),
            hidden: Hidden::Gaussians { metric: Vec::new(), units: units.collect() },
            chosen: Vec::new(),
        }
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        Shape { outputs: self.units(), ..self.shape }.check_query(x, firings)?;
        self.firings_at(x, firings);
        Ok(())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(to);
        to.flag("has_bias", self.head.bias);
        to.flag("has_link", self.head.link);
        to.reals("parameters", &self.parameters);
    }
}
