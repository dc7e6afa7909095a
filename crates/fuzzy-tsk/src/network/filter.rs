//! Rules adjusted by an extended Kalman filter, and pruned when idle.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Predictor, Reader, Sample, Writer};
use linalg_core::ekf::{Blocks, Ceiling, Ekf};
use metacog::cognitive::Growth;

use super::FilteredConfig;
use super::layer::Layer;

/// The step of the running mean squared error.
const NOISE_STEP: f64 = 0.02;

#[derive(Debug, Clone)]
pub(super) struct Filter {
    pub config: FilteredConfig,
    ekf: Ekf,
    /// R.
    noise: f64,
    /// For each rule, the successive updates of its class at which it was idle.
    idle: Vec<u64>,
}

impl Filter {
    pub fn new(config: FilteredConfig) -> Self {
        Self { config, ekf: Ekf::default(), noise: config.filtering.noise, idle: Vec::new() }
    }

    pub fn add_class(&mut self, layer: &Layer) {
        let filtering = self.config.filtering;
        for rule in 0..layer.base.units() {
            let (block, start) = filtering.locate(rule, layer.rule_length());
            self.ekf.insert(block, start + layer.base.shape().outputs - 1, &[filtering.weight_variance]);
        }
    }

    pub fn add_rule(&mut self, layer: &Layer) {
        let mut variances = self.config.filtering.variances(layer.base.shape());
        variances.resize(layer.rule_length(), self.config.interval_variance);
        match self.config.filtering.locate(self.idle.len(), variances.len()) {
            (_, 0) => self.ekf.push_block(&variances),
            (block, _) => self.ekf.append(block, &variances),
        }
        self.idle.push(0);
    }

    /// Takes in the last `count` coordinates of each centre.
    pub fn add_inputs(&mut self, layer: &Layer, count: usize) {
        let (shape, length, filtering) = (layer.base.shape(), layer.rule_length(), self.config.filtering);
        let ends = (0..layer.base.units()).map(|rule| rule * length + shape.outputs + shape.inputs);
        let fresh: Vec<_> =
            ends.flat_map(|end| end - count..end).map(|index| (index, filtering.shape_variance)).collect();
        self.ekf.interleave(&fresh, &filtering.block_sizes(layer.base.units(), length));
    }

    pub fn update(&mut self, layer: &mut Layer, sample: Sample<'_>) {
        let filtering = self.config.filtering;
        let (rules, block) =
            match filtering.nearest_only.then(|| Growth::winner(sample, layer.units())).flatten() {
                Some(winner) => (winner..winner + 1, Some(winner)),
                None => (0..layer.base.units(), None),
            };
        let blocks = if block.is_some() { Blocks::Only(block.as_slice()) } else { Blocks::All };
        let errors = &layer.pass.errors;
        if self.config.estimate_noise {
            // One wild target must not stall the filter for long, so it counts as 10 deviations at most.
            let square = errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64;
            self.noise += NOISE_STEP * (square.min(100.0 * self.noise) - self.noise);
            self.noise = self.noise.clamp(filtering.noise, 1e12);
        }
        let length = layer.rule_length();
        let correction = self.ekf.update(blocks, errors, self.noise / sample.weight, |output, row| {
            rules
                .clone()
                .for_each(|rule| layer.gradient(sample.x, rule, output, &mut row[rule * length..][..length]));
        });
        rules.for_each(|rule| layer.correct(rule, &correction[rule * length..][..length]));
        self.ekf.add_process_noise(blocks, Ceiling::Start, |_| filtering.process_noise);
    }

    /// A rule's contribution is `h |w_c|`, as a share of the sum over its class. A class keeps its last rule.
    pub fn prune(&mut self, layer: &mut Layer, sample: Sample<'_>) -> usize {
        let class = Growth::class_of(sample);
        let own = (0..self.idle.len()).filter(|&rule| layer.classes[rule] == class);
        let contribution =
            |rule: usize| layer.pass.strengths[rule] * layer.base.weights_of(rule)[class].abs();
        let least = self.config.prune_share * own.clone().map(contribution).sum::<f64>();
        let mut left = 0;
        for rule in own {
            self.idle[rule] = if contribution(rule) < least { self.idle[rule] + 1 } else { 0 };
            left += 1;
        }
        let (before, length) = (self.idle.len(), layer.rule_length());
        for rule in (0..before).rev() {
            if left > 1
                && layer.classes[rule] == class
                && self.idle[rule] >= self.config.prune_patience as u64
            {
                match self.config.filtering.locate(rule, length) {
                    (block, _) if self.config.filtering.nearest_only => self.ekf.remove_block(block),
                    (block, start) => self.ekf.remove(block, start..start + length),
                }
                layer.base.remove_round(rule);
                layer.classes.remove(rule);
                self.idle.remove(rule);
                left -= 1;
            }
        }
        before - self.idle.len()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("starting_variances", &self.ekf.starting_variances());
        to.reals("covariances", &self.ekf.covariances());
        to.real("noise", self.noise);
        to.totals("idle", self.idle.iter().copied());
    }

    pub fn restore(&mut self, from: &Reader<'_>, layer: &Layer) -> Result<(), Error> {
        let sizes = self.config.filtering.block_sizes(layer.base.units(), layer.rule_length());
        let ekf =
            Ekf::import(&sizes, &from.all_reals("starting_variances")?, &from.all_reals("covariances")?);
        self.ekf = ekf.map_err(|error| from.damaged("covariances", error))?;
        self.noise = from.positives("noise", 1)?[0];
        self.idle = from.totals("idle", layer.base.units())?;
        Ok(())
    }
}
