//! A layer of Gaussian units, its derivatives, and the model that it makes.
//!
//! ```text
//! rₖ² = ‖x − cₖ‖²      φₖ = exp(−rₖ² / σₖ²)      f_o(x) = b_o + a_o·x + Σₖ w_ko φₖ
//! ```
//!
//! The parameters θ are in one flat order, which a filter's covariance can share: the head
//! `(b_o, a_o)` of each output, then `(wₖ, cₖ, σₖ)` for each unit.

mod derivatives;
mod model;

use core::ops::Range;

use learner::Shape;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::kernels::{dot, exp, squared_distance};
use serde::{Deserialize, Serialize};

/// No width falls below this. One taken from the distance to a repeated input would be 0.
pub const MIN_WIDTH: f64 = 1e-9;

/// No parameter's size passes this, so that outputs and derivatives are always finite.
const MAX_PARAMETER: f64 = 1e60;

/// A Gaussian network. It computes and can be edited; when to do so is for a learner to decide.
#[derive(Debug, Clone, PartialEq)]
pub struct GaussianNetwork {
    shape: Shape,
    head: Head,
    parameters: Vec<f64>,
}

/// The terms of an output that do not pass through a unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Head {
    /// The constant `b`.
    pub bias: bool,
    /// The direct link `a·x`.
    pub link: bool,
}

/// The form in which widths are differentiated and corrected.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Widths {
    /// `ln σ`, which no step can drive through zero.
    Log,
    /// `σ` itself, as in the papers.
    Raw,
}

/// One unit's parameters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit<'a> {
    /// w: one weight for each output.
    pub weights: &'a [f64],
    /// c.
    pub centre: &'a [f64],
    /// σ.
    pub width: f64,
}

/// What [`GaussianNetwork::forward`] works out for one input. Reuse it from row to row.
#[derive(Debug, Clone, Default)]
pub struct Pass {
    /// rₖ² for each unit.
    pub squared_distances: Vec<f64>,
    /// φₖ for each unit.
    pub firings: Vec<f64>,
    /// f(x).
    pub outputs: Vec<f64>,
}

impl Pass {
    /// The unit with the nearest centre, the first on a tie.
    pub fn nearest(&self) -> Option<usize> {
        let distances = &self.squared_distances;
        (0..distances.len()).reduce(|best, unit| if distances[unit] < distances[best] { unit } else { best })
    }
}

impl GaussianNetwork {
    /// A network with no units and a head of zeros.
    pub fn new(shape: Shape, head: Head) -> Self {
        let mut network = Self { shape, head, parameters: Vec::new() };
        network.parameters.resize(network.unit_range(0).start, 0.0);
        network
    }

    /// θ, with each width as σ.
    pub fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    /// Where an output's head lies in θ.
    pub fn head_range(&self, output: usize) -> Range<usize> {
        output * self.head_length()..(output + 1) * self.head_length()
    }

    /// Where a unit lies in θ.
    pub fn unit_range(&self, unit: usize) -> Range<usize> {
        let start = self.shape.outputs * self.head_length() + unit * self.unit_length();
        start..start + self.unit_length()
    }

    /// One unit.
    pub fn unit(&self, unit: usize) -> Unit<'_> {
        self.view(&self.parameters[self.unit_range(unit)])
    }

    /// Every unit, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Unit<'_>> {
        self.parameters[self.unit_range(0).start..]
            .chunks_exact(self.unit_length())
            .map(|unit| self.view(unit))
    }

    /// Replaces a unit's weights.
    pub fn set_weights(&mut self, unit: usize, weights: &[f64]) {
        let range = self.unit_range(unit);
        let old = self.parameters[range][..self.shape.outputs].iter_mut();
        old.zip(weights).for_each(|(old, &new)| *old = bounded(new));
    }

    /// Replaces an output's constant, if the head has one.
    pub fn set_bias(&mut self, output: usize, bias: f64) {
        if self.head.bias {
            let at = self.head_range(output).start;
            self.parameters[at] = bounded(bias);
        }
    }

    /// Adds a last unit.
    ///
    /// # Panics
    /// If its weights or centre do not fit the network's shape.
    pub fn push(&mut self, unit: Unit<'_>) {
        assert_eq!((unit.weights.len(), unit.centre.len()), (self.shape.outputs, self.shape.inputs));
        self.parameters.extend(unit.weights.iter().chain(unit.centre).map(|&value| bounded(value)));
        self.parameters.push(bounded(unit.width).max(MIN_WIDTH));
    }

    /// Removes a unit. The others keep their order.
    pub fn remove(&mut self, unit: usize) {
        self.parameters.drain(self.unit_range(unit));
    }

    /// Adds a last output, whose head and weights are 0.
    pub fn add_output(&mut self) {
        let mut wider = Self::new(Shape { outputs: self.shape.outputs + 1, ..self.shape }, self.head);
        let heads = ..self.unit_range(0).start;
        wider.parameters[heads].copy_from_slice(&self.parameters[heads]);
        for Unit { weights, centre, width } in self.iter() {
            wider.parameters.extend(weights.iter().chain(&[0.0]).chain(centre).chain(&[width]));
        }
        *self = wider;
    }

    /// Adds last inputs, at which every centre and link is 0. Returns the new parameters' places in θ.
    pub fn add_inputs(&mut self, count: usize) -> Vec<usize> {
        let (mut parameters, mut fresh) = (Vec::new(), Vec::new());
        let heads =
            (0..self.shape.outputs).filter(|_| self.head.link).map(|output| self.head_range(output).end);
        let mut copied = 0;
        for end in heads.chain((0..self.iter().len()).map(|unit| self.unit_range(unit).end - 1)) {
            parameters.extend(&self.parameters[core::mem::replace(&mut copied, end)..end]);
            fresh.extend(parameters.len()..parameters.len() + count);
            parameters.resize(parameters.len() + count, 0.0);
        }
        parameters.extend(&self.parameters[copied..]);
        (self.parameters, self.shape.inputs) = (parameters, self.shape.inputs + count);
        fresh
    }

    /// Evaluates the network at `x`, and keeps what learning needs. Allocates only if `pass` must grow.
    pub fn forward(&self, x: &[f64], pass: &mut Pass) {
        pass.squared_distances.clear();
        pass.squared_distances.extend(self.iter().map(|unit| squared_distance(x, unit.centre)));
        pass.firings.clone_from(&pass.squared_distances);
        self.fire(&mut pass.firings);
        pass.outputs.resize(self.shape.outputs, 0.0);
        self.combine(x, &pass.firings, &mut pass.outputs);
    }

    /// Turns each rₖ² into φₖ.
    fn fire(&self, values: &mut [f64]) {
        for (value, unit) in values.iter_mut().zip(self.iter()) {
            *value /= -(unit.width * unit.width);
        }
        exp(values);
    }

    /// The outputs for these firings.
    fn combine(&self, x: &[f64], firings: &[f64], outputs: &mut [f64]) {
        for (output, value) in outputs.iter_mut().enumerate() {
            let (bias, link) = self.head_of(output);
            let through_units: f64 =
                self.iter().zip(firings).map(|(unit, firing)| unit.weights[output] * firing).sum();
            let linear = if self.head.link { bounded(dot(link, x)) } else { 0.0 };
            *value = bias.first().unwrap_or(&0.0) + linear + through_units;
        }
    }

    /// `b_o` and `a_o`, each empty if the head lacks it.
    fn head_of(&self, output: usize) -> (&[f64], &[f64]) {
        self.parameters[self.head_range(output)].split_at(usize::from(self.head.bias))
    }

    fn head_length(&self) -> usize {
        usize::from(self.head.bias) + usize::from(self.head.link) * self.shape.inputs
    }

    fn unit_length(&self) -> usize {
        self.shape.outputs + self.shape.inputs + 1
    }

    fn view<'a>(&self, unit: &'a [f64]) -> Unit<'a> {
        let (weights, rest) = unit.split_at(self.shape.outputs);
        Unit { weights, centre: &rest[..self.shape.inputs], width: rest[self.shape.inputs] }
    }
}

/// Limits a value's size, and turns NaN into a number.
#[inline]
#[allow(clippy::manual_clamp)] // `clamp` would keep a NaN.
fn bounded(value: f64) -> f64 {
    value.max(-MAX_PARAMETER).min(MAX_PARAMETER)
}
