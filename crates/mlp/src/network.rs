//! The network and its gradient.

use core::ops::Range;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Activation, Description, Error, Hidden, Model, Neuron, Predictor, Reader, Shape, Writer};
use linalg_core::kernels::{axpy, matrix_vector, tanh};
use linalg_core::with_scratch;

/// The most hidden units.
pub(crate) const MAX_UNITS: usize = 10_000;

/// No weight or input counts for more than this, so that outputs and gradients are always finite.
const LARGEST: f64 = 1e60;

/// A network with one hidden layer: `h = tanh(b + W x)` and `f_o = v_o·h + c_o + a_o·x`.
///
/// The weights θ are in one flat order: `(bₖ, Wₖ)` for each hidden unit, then `(v_o, c_o, a_o)` for
/// each output. The direct link `a` is optional.
///
/// With lateral links, after Agyepong and Kothari 1997, `hⱼ = tanh(bⱼ + Wⱼ x + lⱼ hⱼ₋₁)`. Each `l` is the weight of a first input,
/// which holds the last unit's output while a unit is worked out, and is otherwise 0.
#[derive(Debug, Clone, PartialEq)]
pub struct Perceptron {
    shape: Shape,
    units: usize,
    link: bool,
    pub(crate) lateral: bool,
    /// While it learns as a recurrent network: how many of its first inputs are its own units, and how many are those or its outputs.
    pub(crate) fed_back: Option<(usize, usize)>,
    pub(crate) weights: Vec<f64>,
}

impl Perceptron {
    /// A network of zeros.
    pub(crate) fn new(shape: Shape, units: usize, link: bool) -> Self {
        Self::with_links(shape, units, link, false)
    }

    pub(crate) fn with_links(shape: Shape, units: usize, link: bool, lateral: bool) -> Self {
        let mut network = Self { shape, units, link, lateral, fed_back: None, weights: Vec::new() };
        network.weights.resize(network.output_range(shape.outputs).start, 0.0);
        network
    }

    /// Reads what [`Model::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let (units, link) = (from.count("units", MAX_UNITS)?, from.flag("has_link")?);
        let lateral = from.has("lateral") && from.flag("lateral")?;
        let mut network =
            Self { shape: Shape::load(from)?, units, link, lateral, fed_back: None, weights: Vec::new() };
        network.weights = from.reals("weights", network.output_range(network.shape.outputs).start)?;
        let in_range = network.weights.iter().all(|weight| weight.abs() <= LARGEST);
        from.ensure("weights", in_range, "is out of range").map(|()| network)
    }

    /// The inputs, with that for a lateral link.
    fn width(&self) -> usize {
        usize::from(self.lateral) + self.shape.inputs
    }

    /// Where `(bₖ, Wₖ)` lies in θ.
    pub(crate) fn unit_range(&self, unit: usize) -> Range<usize> {
        unit * (1 + self.width())..(unit + 1) * (1 + self.width())
    }

    /// Where `(v_o, c_o, a_o)` lies in θ.
    pub(crate) fn output_range(&self, output: usize) -> Range<usize> {
        let length = self.units + 1 + usize::from(self.link) * self.width();
        let start = self.hidden_weights() + output * length;
        start..start + length
    }

    /// The number of weights in the hidden layer.
    pub(crate) fn hidden_weights(&self) -> usize {
        self.unit_range(self.units).start
    }

    /// Whether this entry of θ is a `bₖ` or a `c_o`.
    pub(crate) fn is_bias(&self, index: usize) -> bool {
        match index.checked_sub(self.hidden_weights()) {
            None => index.is_multiple_of(1 + self.width()),
            Some(index) => index % self.output_range(0).len() == self.units,
        }
    }

    /// The runs of θ between its biases.
    pub(crate) fn decaying_runs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let layout = Self { weights: Vec::new(), ..*self };
        (0..self.units + self.shape.outputs).flat_map(move |neuron| {
            let (range, bias) = match neuron.checked_sub(layout.units) {
                None => (layout.unit_range(neuron), 0),
                Some(output) => (layout.output_range(output), layout.units),
            };
            [range.start..range.start + bias, range.start + bias + 1..range.end]
        })
    }

    pub(crate) fn has_link(&self) -> bool {
        self.link
    }

    /// Adds a last output, whose weights are 0.
    pub(crate) fn add_output(&mut self) {
        self.weights.resize(self.output_range(self.shape.outputs).end, 0.0);
        self.shape.outputs += 1;
    }

    /// Adds last inputs, whose weights are 0. Returns those weights' places in θ.
    pub(crate) fn add_inputs(&mut self, count: usize) -> Vec<usize> {
        self.shape.inputs += count;
        let units = (0..self.units).map(|unit| self.unit_range(unit));
        let outputs = (0..self.shape.outputs).filter(|_| self.link).map(|output| self.output_range(output));
        let fresh: Vec<_> = units.chain(outputs).flat_map(|range| range.end - count..range.end).collect();
        self.weights = interleaved(&self.weights, &fresh);
        fresh
    }

    /// A copy with only these hidden units.
    pub(crate) fn with_units(&self, kept: &[usize]) -> Self {
        let mut weights: Vec<f64> =
            kept.iter().flat_map(|&unit| &self.weights[self.unit_range(unit)]).copied().collect();
        for row in (0..self.shape.outputs).map(|output| &self.weights[self.output_range(output)]) {
            weights.extend(kept.iter().map(|&unit| &row[unit]).chain(&row[self.units..]));
        }
        Self { units: kept.len(), weights, ..*self }
    }

    /// `θ ← θ + change`.
    #[allow(clippy::manual_clamp)] // `clamp` would keep a NaN.
    pub(crate) fn correct(&mut self, change: &[f64]) {
        for (weight, change) in self.weights.iter_mut().zip(change) {
            *weight = (*weight + change).max(-LARGEST).min(LARGEST);
        }
    }

    /// The length of the signals `(h, 1, x)`. Each row of θ multiplies a run of them.
    pub(crate) fn signals(&self) -> usize {
        self.units + 1 + self.width()
    }

    /// Writes the signals and the outputs at `x`.
    pub(crate) fn forward(&self, x: &[f64], signals: &mut [f64], outputs: &mut [f64]) {
        let (hidden, inputs) = signals.split_at_mut(self.units);
        inputs[0] = 1.0;
        inputs[1] = 0.0;
        inputs[1 + usize::from(self.lateral)..]
            .iter_mut()
            .zip(x)
            .for_each(|(input, x)| *input = x.clamp(-LARGEST, LARGEST));
        let (first, second) = self.weights.split_at(self.hidden_weights());
        matrix_vector(first, inputs, hidden);
        if self.lateral {
            (0..self.units).fold(0.0, |last, unit| {
                hidden[unit] = (hidden[unit] + first[self.unit_range(unit).start + 1] * last).tanh();
                hidden[unit]
            });
        } else {
            tanh(hidden);
        }
        matrix_vector(second, &signals[..self.output_range(0).len()], outputs);
    }

    /// Adds `Σ scale · ∂f_o/∂θ` to `gradient`, over the `(o, scale)` pairs of `mix`.
    ///
    /// ```text
    /// ∂f_o/∂(v_o, c_o, a_o) = (h, 1, x)        ∂f_o/∂(bₖ, Wₖ) = v_ok (1 − hₖ²) (1, x)
    /// ```
    pub(crate) fn add_gradient(
        &self,
        signals: &[f64],
        mix: impl Iterator<Item = (usize, f64)>,
        gradient: &mut [f64],
    ) {
        with_scratch(self.units, |blame| {
            for (output, scale) in mix.filter(|&(_, scale)| scale != 0.0) {
                let range = self.output_range(output);
                axpy(scale, &self.weights[range.clone()][..self.units], blame);
                axpy(scale, &signals[..range.len()], &mut gradient[range]);
            }
            self.add_hidden_gradient(signals, |unit| blame[unit], gradient);
        });
    }

    /// Adds `Σₖ scale(k) · ∂hₖ/∂θ` to `gradient`.
    pub(crate) fn add_hidden_gradient(
        &self,
        signals: &[f64],
        scale: impl Fn(usize) -> f64,
        gradient: &mut [f64],
    ) {
        let (hidden, inputs) = signals.split_at(self.units);
        // δⱼ = (1 − hⱼ²) (scale(j) + lⱼ₊₁ δⱼ₊₁)
        let mut passed_back = 0.0;
        for (unit, h) in hidden.iter().enumerate().rev() {
            let (delta, range) = ((scale(unit) + passed_back) * (1.0 - h * h), self.unit_range(unit));
            axpy(delta, inputs, &mut gradient[range.clone()]);
            if self.lateral && unit > 0 {
                gradient[range.start + 1] += delta * hidden[unit - 1];
                passed_back = (self.weights[range.start + 1] * delta).clamp(-LARGEST, LARGEST);
            }
        }
    }
}

/// `values`, with a default at each of the places `fresh`, which ascend.
pub(crate) fn interleaved<T: Copy + Default>(values: &[T], fresh: &[usize]) -> Vec<T> {
    let (mut all, mut values) = (Vec::new(), values.iter());
    for &place in fresh {
        all.extend(values.by_ref().take(place - all.len()));
        all.push(T::default());
    }
    all.extend(values);
    all
}

impl Predictor for Perceptron {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.units
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_query(x, outputs)?;
        with_scratch(self.signals(), |signals| self.forward(x, signals, outputs));
        Ok(())
    }
}

impl Model for Perceptron {
    fn describe(&self) -> Description {
        let rows = (0..self.shape.outputs).map(|output| &self.weights[self.output_range(output)]);
        let first = 1 + usize::from(self.lateral);
        let neuron = |unit: usize| Neuron {
            bias: self.weights[self.unit_range(unit).start],
            input_weights: self.weights[self.unit_range(unit)][first..].to_vec(),
            weights: rows.clone().map(|row| row[unit]).collect(),
        };
        Description {
            bias: rows.clone().map(|row| row[self.units]).collect(),
            linear: rows
                .clone()
                .filter(|_| self.link)
                .map(|row| row[self.units + first..].to_vec())
                .collect(),
            hidden: match self.units {
                0 if self.link => Hidden::None,
                units => {
                    Hidden::Neurons { activation: Activation::Tanh, units: (0..units).map(neuron).collect() }
                }
            },
            chosen: Vec::new(),
        }
    }

    fn has_other_parts(&self) -> bool {
        self.lateral
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        Shape { outputs: self.units, ..self.shape }.check_query(x, firings)?;
        with_scratch(self.signals() + self.shape.outputs, |scratch| {
            let (signals, outputs) = scratch.split_at_mut(self.signals());
            self.forward(x, signals, outputs);
            firings.copy_from_slice(&signals[..self.units]);
        });
        Ok(())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(to);
        to.count("units", self.units);
        to.flag("has_link", self.link);
        if self.lateral {
            to.flag("lateral", true);
        }
        to.reals("weights", &self.weights);
    }
}
