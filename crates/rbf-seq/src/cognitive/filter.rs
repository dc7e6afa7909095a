//! Units adjusted by an extended Kalman filter.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Predictor, Reader, Sample, Writer};
use linalg_core::ekf::{Blocks, Ceiling, Ekf};
use metacog::cognitive::Filtering;

use crate::gaussians::{GaussianNetwork, Pass, Widths};

#[derive(Debug, Clone)]
pub(super) struct Filter {
    pub config: Filtering,
    ekf: Ekf,
}

impl Filter {
    pub fn new(config: Filtering) -> Self {
        Self { config, ekf: Ekf::default() }
    }

    /// Each unit votes against the new class, the network's last output, as strongly as for its own.
    pub fn add_class(&mut self, network: &mut GaussianNetwork, classes: &[usize]) {
        let new = network.shape().outputs - 1;
        for (unit, &class) in classes.iter().enumerate() {
            let mut weights = network.unit(unit).weights.to_vec();
            weights[new] = -weights[class].clamp(0.0, 1.0);
            network.set_weights(unit, &weights);
            let (block, start) = self.config.locate(unit, network.unit_range(unit).len());
            self.ekf.insert(block, start + new, &[self.config.weight_variance]);
        }
    }

    pub fn add_unit(&mut self, network: &GaussianNetwork) {
        let variances = self.config.variances(network.shape());
        match self.config.locate(network.units() - 1, variances.len()) {
            (_, 0) => self.ekf.push_block(&variances),
            (block, _) => self.ekf.append(block, &variances),
        }
    }

    /// Takes in the centres' new coordinates, at the places `fresh`.
    pub fn add_inputs(&mut self, network: &GaussianNetwork, fresh: &[usize]) {
        let fresh: Vec<_> = fresh.iter().map(|&index| (index, self.config.shape_variance)).collect();
        self.ekf.interleave(&fresh, &self.config.block_sizes(network.units(), network.unit_range(0).len()));
    }

    /// Moves the `winner`, or with none, every unit.
    pub fn update(
        &mut self,
        network: &mut GaussianNetwork,
        winner: Option<usize>,
        (pass, errors): (&Pass, &[f64]),
        sample: Sample<'_>,
    ) {
        let (units, blocks) = match winner {
            Some(unit) => (unit..unit + 1, Blocks::Only(winner.as_slice())),
            None => (0..network.units(), Blocks::All),
        };
        let correction = self.ekf.update(blocks, errors, self.config.noise / sample.weight, |output, row| {
            network.jacobian(sample.x, pass, output, units.clone(), Widths::Log, row);
        });
        network.correct(correction, units, Widths::Log);
        self.ekf.add_process_noise(blocks, Ceiling::Start, |_| self.config.process_noise);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("starting_variances", &self.ekf.starting_variances());
        to.reals("covariances", &self.ekf.covariances());
    }

    pub fn restore(&mut self, from: &Reader<'_>, network: &GaussianNetwork) -> Result<(), Error> {
        let sizes = self.config.block_sizes(network.units(), network.unit_range(0).len());
        let ekf =
            Ekf::import(&sizes, &from.all_reals("starting_variances")?, &from.all_reals("covariances")?);
        self.ekf = ekf.map_err(|error| from.damaged("covariances", error))?;
        Ok(())
    }
}
