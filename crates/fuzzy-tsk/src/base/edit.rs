//! The changes that learning makes. Each keeps the rule base within the range that loading accepts.

use learner::{Condition, Predictor, Shape};

use super::{LARGEST, RuleBase};
use crate::Reduction;

/// The IF part of a rule that mentions every input with the same σ and δ.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Round<'a> {
    pub centre: &'a [f64],
    pub width: f64,
    pub half_interval: f64,
    pub lower_share: f64,
}

impl RuleBase {
    /// Whether the methods for round rules apply.
    pub(crate) fn is_round(&self) -> bool {
        self.antecedents.is_complete()
            && self.margins.is_empty()
            && self.straight.is_empty()
            && self.reduction == Reduction::Blend
    }

    pub(crate) fn round(&self, rule: usize) -> Round<'_> {
        let (width, half_interval) = self.antecedents.size(rule);
        Round {
            centre: self.antecedents.centre(rule),
            width,
            half_interval,
            lower_share: self.lower_shares[rule],
        }
    }

    pub(crate) fn push_round(&mut self, rule: Round<'_>, weights: impl Iterator<Item = f64>) {
        let Round { centre, width: deviation, half_interval, lower_share } = rule;
        let condition =
            |(input, &centre)| Condition { input, centre: bounded(centre), deviation, half_interval };
        self.push(centre.iter().enumerate().map(condition), lower_share, weights.map(bounded));
    }

    /// Adds to a round rule's weights and centre.
    pub(crate) fn nudge(&mut self, rule: usize, by_weight: &[f64], by_centre: &[f64]) {
        let weights = self.weights[rule * self.shape.outputs..].iter_mut().zip(by_weight);
        for (value, change) in weights.chain(self.antecedents.centre_mut(rule).iter_mut().zip(by_centre)) {
            *value = bounded(*value + change);
        }
    }

    pub(crate) fn reshape(&mut self, rule: usize, width: f64, half_interval: f64, lower_share: f64) {
        self.antecedents.resize(rule, width, half_interval);
        self.lower_shares[rule] = lower_share;
    }

    pub(crate) fn remove_round(&mut self, rule: usize) {
        self.antecedents.remove(rule);
        self.lower_shares.remove(rule);
        self.weights.drain(rule * self.shape.outputs..(rule + 1) * self.shape.outputs);
    }

    /// Adds a last output to round rules, all of which conclude `weight` for it.
    pub(crate) fn add_output(&mut self, weight: f64) {
        let widened =
            (0..self.units()).flat_map(|rule| self.weights_of(rule).iter().copied().chain([weight]));
        self.weights = widened.collect();
        self.shape.outputs += 1;
    }

    /// Adds last inputs to round rules, each of which is centred on 0 there.
    pub(crate) fn add_inputs(&mut self, count: usize) {
        let mut wider = Self::empty(Shape { inputs: self.shape.inputs + count, ..self.shape });
        for rule in 0..self.units() {
            let round = self.round(rule);
            let centre = [round.centre, &vec![0.0; count]].concat();
            wider.push_round(Round { centre: &centre, ..round }, self.weights_of(rule).iter().copied());
        }
        *self = wider;
    }

    /// Lets `write` replace the consequents' midpoints: rules × outputs.
    pub(crate) fn set_weights<T>(&mut self, write: impl FnOnce(&mut [f64]) -> T) -> T {
        let result = write(&mut self.weights);
        self.weights.iter_mut().for_each(|weight| *weight = bounded(*weight));
        result
    }
}

fn bounded(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value.clamp(-LARGEST, LARGEST) }
}
