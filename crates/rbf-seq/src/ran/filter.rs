//! The Kalman filter's blocks, kept in step with the network's outputs and units.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Predictor, Reader, Writer};
use linalg_core::ekf::{Blocks, Ceiling, Ekf};

use super::{RanConfig, Update};
use crate::gaussians::{GaussianNetwork, Pass, Widths};

/// Each method that edits the filter is called just before the same edit to the network, but for `add_inputs`.
#[derive(Debug, Clone)]
pub(super) struct Filter {
    ekf: Ekf,
    /// One block for everything; otherwise one for each head, then one for each unit.
    full: bool,
    /// The blocks of a winner-only step.
    active: Vec<usize>,
}

impl Filter {
    /// The filter for a network with no units, or none for LMS.
    pub fn new(network: &GaussianNetwork, config: &RanConfig) -> Option<Self> {
        if config.update == Update::Lms {
            return None;
        }
        let full = config.update == Update::Full
            && within_limit(network.shape().outputs, network.parameters().len(), config);
        let mut ekf = Ekf::default();
        block_sizes(network, full).into_iter().for_each(|size| ekf.push_block(&vec![1.0; size]));
        Some(Self { ekf, full, active: Vec::new() })
    }

    pub fn add_unit(&mut self, network: &GaussianNetwork, width: f64, config: &RanConfig) {
        let shape = network.shape();
        let mut variances = vec![1.0; network.unit_range(0).len()];
        if !config.classic {
            variances[shape.outputs..].fill(centre_variance(width, shape.inputs));
            variances[shape.outputs + shape.inputs] = 0.1;
        }
        self.keep_within_limit(network, shape.outputs, variances.len(), config);
        if self.full { self.ekf.append(0, &variances) } else { self.ekf.push_block(&variances) }
    }

    pub fn remove_unit(&mut self, network: &GaussianNetwork, unit: usize) {
        if self.full {
            self.ekf.remove(0, network.unit_range(unit));
        } else {
            self.ekf.remove_block(network.shape().outputs + unit);
        }
    }

    pub fn add_output(&mut self, network: &GaussianNetwork, config: &RanConfig) {
        let outputs = network.shape().outputs;
        let head = network.head_range(outputs);
        self.keep_within_limit(network, outputs + 1, head.len() + network.units(), config);
        // From the back, so that the positions still to come do not move.
        for unit in (0..network.units()).rev() {
            let (block, start) =
                if self.full { (0, network.unit_range(unit).start) } else { (outputs + unit, 0) };
            self.ekf.insert(block, start + outputs, &[1.0]);
        }
        let variances = vec![1.0; head.len()];
        if self.full {
            self.ekf.insert(0, head.start, &variances)
        } else {
            self.ekf.insert_block(outputs, &variances)
        }
    }

    /// Takes in the parameters that new inputs have given `network`, at the places `fresh`.
    pub fn add_inputs(&mut self, network: &GaussianNetwork, fresh: &[usize], config: &RanConfig) {
        let (shape, units) = (network.shape(), network.unit_range(0));
        let variance = |index: usize| match index.checked_sub(units.start).filter(|_| !config.classic) {
            Some(place) => centre_variance(network.unit(place / units.len()).width, shape.inputs),
            None => 1.0,
        };
        self.full &= within_limit(shape.outputs, network.parameters().len(), config);
        let fresh: Vec<_> = fresh.iter().map(|&index| (index, variance(index))).collect();
        self.ekf.interleave(&fresh, &block_sizes(network, self.full));
    }

    /// Decouples for good if `outputs` and `added` more parameters would make the full filter too slow.
    fn keep_within_limit(
        &mut self,
        network: &GaussianNetwork,
        outputs: usize,
        added: usize,
        config: &RanConfig,
    ) {
        if self.full && !within_limit(outputs, self.ekf.parameters() + added, config) {
            self.ekf.split(0, &block_sizes(network, false));
            self.full = false;
        }
    }

    /// One step of the filter on a row, and then the process noise.
    pub fn update(&mut self, network: &mut GaussianNetwork, row: Row<'_>, config: &RanConfig) {
        let shape = network.shape();
        let (blocks, units) = if config.update == Update::Winner {
            let nearest = row.pass.nearest();
            self.active.clear();
            self.active.extend((0..shape.outputs).chain(nearest.map(|unit| shape.outputs + unit)));
            (Blocks::Only(&self.active), nearest.map_or(0..0, |unit| unit..unit + 1))
        } else {
            (Blocks::All, 0..network.units())
        };
        let (widths, ceiling) =
            if config.classic { (Widths::Raw, Ceiling::None) } else { (Widths::Log, Ceiling::Start) };
        let correction = self.ekf.update(blocks, row.errors, row.noise / row.weight, |output, slopes| {
            network.jacobian(row.x, row.pass, output, units.clone(), widths, slopes);
        });
        network.correct(correction, units, widths);

        // The noise on a link's weights adds up over the inputs, so they share one q.
        let q = config.process_noise * row.noise;
        let link_q = if config.classic { q } else { q / shape.inputs as f64 };
        let (head, heads) = (network.head_range(0).len(), network.unit_range(0).start);
        let is_link = |index: usize| index < heads && index % head >= usize::from(config.bias);
        self.ekf.add_process_noise(blocks, ceiling, |index| if is_link(index) { link_q } else { q });
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.flag("full", self.full);
        to.reals("starting_variances", &self.ekf.starting_variances());
        to.reals("covariances", &self.ekf.covariances());
    }

    pub fn restore(&mut self, network: &GaussianNetwork, from: &Reader<'_>) -> Result<(), Error> {
        let full = from.flag("full")?;
        from.ensure("full", self.full || !full, "does not fit the settings")?;
        let (starts, entries) = (from.all_reals("starting_variances")?, from.all_reals("covariances")?);
        let ekf = Ekf::import(&block_sizes(network, full), &starts, &entries);
        (self.ekf, self.full) = (ekf.map_err(|problem| from.damaged("covariances", problem))?, full);
        Ok(())
    }
}

/// A row as the filter sees it.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub x: &'a [f64],
    pub pass: &'a Pass,
    pub errors: &'a [f64],
    pub weight: f64,
    /// R, for a row of weight 1.
    pub noise: f64,
}

fn within_limit(outputs: usize, parameters: usize, config: &RanConfig) -> bool {
    outputs as f64 * (parameters as f64).powi(2) <= config.full_limit
}

fn centre_variance(width: f64, inputs: usize) -> f64 {
    0.5 * width * width / inputs as f64
}

fn block_sizes(network: &GaussianNetwork, full: bool) -> Vec<usize> {
    if full {
        return vec![network.parameters().len()];
    }
    let heads = (0..network.shape().outputs).map(|output| network.head_range(output));
    heads.chain((0..network.units()).map(|unit| network.unit_range(unit))).map(|range| range.len()).collect()
}
