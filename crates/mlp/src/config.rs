//! The settings, and their checks.

use learner::{Error, Shape, require};
use metacog::rows::Samples;
use serde::{Deserialize, Serialize};

use crate::filter::{MAX_COVARIANCES, SLICE};
use crate::network::MAX_UNITS;

/// Settings of an [`Mlp`](crate::Mlp). The defaults suit standardised inputs and targets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MlpConfig {
    /// The number of hidden units.
    pub units: usize,
    /// How a row adjusts the weights.
    pub method: Method,
    /// The coarsest blocks of the covariance. Finer ones are used where these would be slow.
    pub layout: Layout,
    /// Whether the blocks share one innovation variance `s`, or each has its own.
    pub shared_innovation: bool,
    /// Whether each output has a linear term in the inputs.
    pub link: bool,
    /// Whether each hidden unit also reads the one before it.
    pub lateral: bool,
    /// Scales the starting covariance. More learns faster and fits more noise.
    pub starting_variance: f64,
    /// The value that λ tends to. Below 1, the filter follows drift.
    pub forgetting: f64,
    /// ρ: the damping of RLM and HRLM.
    pub damping: f64,
    /// η: the step of SGD, and of learning with forgetting.
    pub learning_rate: f64,
    /// The share of each SGD step that is carried into the next.
    pub momentum: f64,
    /// L: each step follows the mean gradient of this many recent rows.
    pub window: usize,
    /// A row within `spacing × √inputs` of one in the window replaces it, and not the oldest.
    pub spacing: f64,
    /// The size of the sample of rows that is kept for `passes` and `shrink`.
    pub memory: usize,
    /// The passes over a data set that fits the memory; all but the first come at the end. Each further
    /// memoryful of rows takes the place of one, so a long stream gets a single pass.
    pub passes: usize,
    /// The pairs that BFGS holds before it starts afresh. 1 is memoryless BFGS.
    pub pairs: usize,
    /// How the network sheds weights at the end.
    pub shrink: Shrink,
    /// ε: the penalty on each weight's size, in learning with forgetting.
    pub decay: f64,
    /// c: the penalty on hidden outputs that are not near ±1, in learning with forgetting of classes.
    pub clarification: f64,
    /// θ: learning with forgetting removes the weights that end smaller than this.
    pub min_weight: f64,
}

/// How a row adjusts the weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Stochastic gradient descent with momentum.
    Sgd,
    /// Recursive prediction error: the recursive form of Gauss-Newton.
    Rpe,
    /// Recursive Levenberg-Marquardt: RPE that damps one weight in each step.
    Rlm,
    /// Recursive least squares for the output weights, and RPE for the hidden ones.
    Hrpe,
    /// Recursive least squares for the output weights, and RLM for the hidden ones.
    Hrlm,
    /// SGD row by row, and then variable-memory BFGS on the remembered rows, after McLoone and Irwin 1999.
    Bfgs,
}

impl Method {
    pub(crate) fn has_covariance(self) -> bool {
        !matches!(self, Self::Sgd | Self::Bfgs)
    }
}

/// Which weights share a block of the covariance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// All of them. The hybrid methods go by layer instead.
    Whole,
    /// Those of one layer.
    Layer,
    /// Those into one hidden unit or one output.
    Neuron,
}

/// How [`Learner::finish`](learner::Learner::finish) removes weights, and with them units and inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shrink {
    /// It does not.
    None,
    /// Structural learning with forgetting, after Ishikawa 1996.
    Forgetting,
    /// Optimal brain surgeon, after Hassibi and Stork 1993, with the filter's covariance.
    Saliency,
}

impl Default for MlpConfig {
    fn default() -> Self {
        Self {
            units: 24,
            method: Method::Rpe,
            layout: Layout::Whole,
            shared_innovation: true,
            link: false,
            lateral: false,
            pairs: 20,
            starting_variance: 1.0,
            forgetting: 1.0,
            damping: 0.001,
            learning_rate: 0.02,
            momentum: 0.2,
            window: 1,
            spacing: 0.05,
            memory: 4000,
            passes: 5,
            shrink: Shrink::None,
            decay: 3e-3,
            clarification: 1e-3,
            min_weight: 0.1,
        }
    }
}

impl MlpConfig {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        require::within("units", self.units, 1..=MAX_UNITS)?;
        require::within("starting_variance", self.starting_variance, 1e-6..=1e6)?;
        require::within("forgetting", self.forgetting, 0.5..=1.0)?;
        require::positive("damping", self.damping)?;
        require::fraction("learning_rate", self.learning_rate)?;
        require::within("momentum", self.momentum, 0.0..=0.999)?;
        require::within("window", self.window, 1..=10_000)?;
        require::non_negative("spacing", self.spacing)?;
        require::within("passes", self.passes, 1..=10_000)?;
        if self.shrink != Shrink::None {
            require::that("memory", self.memory, self.memory > 0, "above 0 when `shrink` is set")?;
        }
        let has_covariance = self.shrink != Shrink::Saliency || self.method.has_covariance();
        require::within("pairs", self.pairs, 1..=1000)?;
        require::that(
            "memory",
            self.memory,
            self.memory > 0 || self.method != Method::Bfgs,
            "above 0 for bfgs",
        )?;
        require::that(
            "shrink",
            "set",
            !self.lateral || self.shrink == Shrink::None,
            "none where units have lateral links",
        )?;
        require::that(
            "method",
            "sgd or bfgs",
            has_covariance,
            "rpe, rlm, hrpe or hrlm when `shrink` is saliency",
        )?;
        require::within("decay", self.decay, 0.0..=1.0)?;
        require::within("clarification", self.clarification, 0.0..=1.0)?;
        require::non_negative("min_weight", self.min_weight)
    }

    /// The number of rows that are kept for the end.
    pub(crate) fn rows_kept(&self) -> usize {
        if self.passes > 1 || self.method == Method::Bfgs || self.shrink != Shrink::None {
            self.memory
        } else {
            0
        }
    }

    /// Refuses a shape whose state would be too large.
    pub(crate) fn check_memory(&self, shape: Shape) -> Result<(), Error> {
        let (inputs, units) = (shape.inputs as f64, self.units as f64);
        let weights =
            units * (1.0 + inputs) + shape.outputs as f64 * (units + 1.0 + f64::from(self.link) * inputs);
        let covariances = match self.method {
            Method::Sgd => 0.0,
            Method::Bfgs => 2.0 * self.pairs as f64 * weights,
            _ => MAX_COVARIANCES + weights * SLICE as f64,
        };
        // Pruning by saliency keeps a copy of the best network so far.
        let trainer = (4.0 * weights + covariances) * if self.shrink == Shrink::Saliency { 2.0 } else { 1.0 };
        require::fits_in_memory("units", trainer)?;
        let with_window = trainer + Samples::reals(self.window, shape);
        require::fits_in_memory("window", with_window)?;
        require::fits_in_memory("memory", with_window + Samples::reals(self.rows_kept(), shape))
    }
}

/// Each setting's name and meaning, for help text.
pub const PARAMETERS: &[(&str, &str)] = &[
    ("units", "The number of hidden units"),
    (
        "method",
        "How a row adjusts the weights: sgd, rpe, rlm, the hybrids hrpe and hrlm, or bfgs, which fits the remembered rows at the end",
    ),
    ("layout", "The blocks of the covariance: whole, layer or neuron; finer where that would be slow"),
    ("shared_innovation", "Whether the blocks share one innovation variance, or each has its own"),
    ("link", "Whether each output has a linear term in the inputs"),
    ("lateral", "Whether each hidden unit also reads the one before it"),
    ("starting_variance", "Scales the starting covariance; more learns faster and fits more noise"),
    ("forgetting", "The factor by which earlier rows fade at each step; below 1 follows drift"),
    ("damping", "The damping of rlm and hrlm"),
    ("learning_rate", "The step of sgd, and of shrinking by forgetting"),
    ("momentum", "The share of each such step that is carried into the next"),
    ("window", "Each step follows the mean gradient of this many recent rows"),
    ("spacing", "A row within spacing × √inputs of one in the window replaces it, and not the oldest"),
    ("memory", "The size of the sample of rows that is kept for passes and shrink"),
    ("passes", "The passes over data that fit the memory; longer data get fewer, down to one"),
    ("pairs", "The pairs that bfgs holds before it starts afresh; 1 is memoryless"),
    ("shrink", "How weights, units and inputs are shed at the end: none, forgetting or saliency"),
    ("decay", "The penalty on each weight's size, in shrinking by forgetting"),
    ("clarification", "Its penalty on hidden outputs that are not near ±1; for classes only"),
    ("min_weight", "It removes the weights that end smaller than this"),
];
