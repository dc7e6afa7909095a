//! Settings.

use learner::{Error, Shape, require};
use serde::{Deserialize, Serialize};

/// The settings of an [`OsElm`](crate::OsElm). The defaults suit inputs of mean 0 and deviation 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// L: the number of hidden nodes. Time and memory grow with its square.
    pub nodes: usize,
    /// What each node computes.
    pub node: Node,
    /// How the nodes' parameters are drawn.
    pub draw: Draw,
    /// s: multiplies each node's weights, or divides its width. Larger gives sharper features.
    pub sharpness: f64,
    /// The least `b` of an RBF node that is drawn uniformly.
    pub min_spread: f64,
    /// The greatest `b` of an RBF node that is drawn uniformly.
    pub max_spread: f64,
    /// Whether a constant and the inputs themselves are features too.
    pub direct_link: bool,
    /// δ. `None` chooses it from the data, or with forgetting means 0.01.
    pub ridge: Option<f64>,
    /// λ: each row fades the earlier ones by this. Keep `1/(1 − λ)` above the number of features.
    pub forgetting: f64,
    /// Where forgetting takes a weight that the recent rows say nothing about.
    pub fade_to: FadeTo,
}

/// A hidden node with random parameters `a` and `b`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    /// `tanh(a·x + b)`.
    Tanh,
    /// `1 / (1 + exp(−a·x − b))`.
    Sigmoid,
    /// `exp(−‖x − a‖² / b)`.
    Rbf,
}

/// The distribution of a node's parameters, for `d` inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Draw {
    /// Keeps a node's argument near 1 at any `d`. Additive: `a ~ N(0, I/d)` and `b ~ N(0, 1)`.
    /// RBF: `a ~ N(0, I)` and `b = d`.
    Normal,
    /// As published: all uniform in ±1, but for an RBF node's `b`, which is uniform between the spreads.
    Uniform,
}

/// What the ridge pulls the weights towards while old rows fade.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FadeTo {
    /// Zero, which bounds the weights whatever the input.
    Zero,
    /// Their present values, which has no steady bias and no bound.
    Current,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            nodes: 128,
            node: Node::Tanh,
            draw: Draw::Normal,
            sharpness: 1.0,
            min_spread: 0.2,
            max_spread: 4.2,
            direct_link: true,
            ridge: None,
            forgetting: 1.0,
            fade_to: FadeTo::Zero,
        }
    }
}

impl Config {
    /// Linear regression: no hidden nodes.
    pub fn linear() -> Self {
        Self { nodes: 0, ..Self::default() }
    }

    /// The network of Liang et al. (2006), for inputs in [0, 1] or [−1, 1]. The paper has no ridge;
    /// 1e-16 stands in for none.
    pub fn published(node: Node, nodes: usize) -> Self {
        Self { nodes, node, draw: Draw::Uniform, direct_link: false, ridge: Some(1e-16), ..Self::default() }
    }

    /// δ, unless it is to be chosen. Cross-validation does no better than a constant on a short memory.
    pub(crate) fn fixed_ridge(&self) -> Option<f64> {
        self.ridge.or((self.forgetting < 1.0).then_some(0.01))
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        require::that("nodes", 0, self.nodes > 0 || self.direct_link, "above 0 when `direct_link` is off")?;
        require::within("sharpness", self.sharpness, 1e-6..=1e6)?;
        require::within("min_spread", self.min_spread, 1e-6..=1e6)?;
        require::within("max_spread", self.max_spread, self.min_spread..=1e6)?;
        if let Some(ridge) = self.ridge {
            require::that("ridge", ridge, (1e-30..=1e30).contains(&ridge), "from 1e-30 to 1e30")?;
        }
        require::within("forgetting", self.forgetting, 1e-6..=1.0)
    }

    /// Counts two factors, the copy that choosing a ridge works on, and the layer in two layouts.
    pub(crate) fn check_memory(&self, shape: Shape) -> Result<(), Error> {
        let (nodes, inputs, outputs) = (self.nodes as f64, shape.inputs as f64, shape.outputs as f64);
        let features = nodes + if self.direct_link { 1.0 + inputs } else { 0.0 };
        require::fits_in_memory("nodes", features * (2.0 * features + 4.0 * outputs) + 2.0 * nodes * inputs)
    }
}
