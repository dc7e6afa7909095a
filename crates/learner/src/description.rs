#[cfg(not(feature = "std"))]
use crate::prelude::*;
use serde::Serialize;

/// Every parameter of a model, in a form that needs no knowledge of how it was learnt.
///
/// ```text
/// output[o] = bias[o] + Σⱼ linear[o][j] x[j] + Σₖ firingₖ(x) weightsₖ[o]
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Description {
    /// One constant for each output, or empty.
    pub bias: Vec<f64>,
    /// For each output, one coefficient for each input; or empty.
    pub linear: Vec<Vec<f64>>,
    /// The hidden units.
    pub hidden: Hidden,
    /// Values that the learner chose for itself, such as a ridge.
    pub chosen: Vec<(&'static str, f64)>,
}

/// A hidden layer.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hidden {
    /// A purely linear model.
    #[default]
    None,
    /// Units that fire `exp(−‖M (x − centre)‖² / width²)`.
    Gaussians {
        /// The rows of M, which all units share, each as `(input, entry)` for the entries that are
        /// not 0. Empty for the identity.
        metric: Vec<Vec<(usize, f64)>>,
        /// The units.
        units: Vec<Gaussian>,
    },
    /// Fuzzy rules, whose firings are divided by their sum.
    Rules(Vec<Rule>),
    /// Units that fire `activation(bias + Σⱼ input_weights[j] x[j])`.
    Neurons {
        /// The squashing function.
        activation: Activation,
        /// The units.
        units: Vec<Neuron>,
    },
}

/// A radial unit.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Gaussian {
    /// Where it fires most.
    pub centre: Vec<f64>,
    /// The distance at which its firing falls to 1/e.
    pub width: f64,
    /// One weight for each output.
    pub weights: Vec<f64>,
}

/// A zero-order TSK rule. Before normalising it fires `q · lower + (1 − q) · upper`, where each is
/// the product of that membership over its conditions.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Rule {
    /// The inputs that it mentions.
    pub conditions: Vec<Condition>,
    /// q, which has no effect on a type-1 rule.
    pub lower_share: f64,
    /// The consequent: one value for each output.
    pub weights: Vec<f64>,
}

/// A Gaussian fuzzy set whose mean lies anywhere in `centre ± half_interval`.
///
/// The membership is `exp(−a² / 2 deviation²)`, with `a` the distance to the nearest such mean for
/// the upper membership and to the farthest for the lower.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Condition {
    /// The index of the input.
    pub input: usize,
    /// The middle of the set.
    pub centre: f64,
    /// Its standard deviation.
    pub deviation: f64,
    /// δ, which is 0 for a type-1 set.
    pub half_interval: f64,
}

/// An additive unit.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Neuron {
    /// One weight for each input.
    pub input_weights: Vec<f64>,
    /// The constant added to their sum.
    pub bias: f64,
    /// One weight for each output.
    pub weights: Vec<f64>,
}

/// The squashing function of an additive unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// `tanh(a)`.
    Tanh,
    /// `1 / (1 + exp(−a))`.
    Sigmoid,
}
