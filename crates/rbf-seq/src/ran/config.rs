//! The settings, and their checks.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Shape, require};
use serde::{Deserialize, Serialize};

use super::Significance;
use super::structure::MAX_IDLE_ROWS;
use crate::gaussians::Head;

/// Settings of a [`Ran`](super::Ran). The defaults suit standardised inputs and targets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RanConfig {
    /// What a novel row must also pass to add a unit.
    pub growth: Growth,
    /// How the other rows adjust the parameters.
    pub update: Update,
    /// When units are removed.
    pub pruning: Pruning,
    /// Whether each output has a linear term in the inputs.
    pub link: bool,
    /// Whether each output has a constant term.
    pub bias: bool,
    /// The most units.
    pub max_units: usize,
    /// ε_max: the distance from every centre that makes a row novel, at first. `None` is `0.5 √inputs`.
    pub max_resolution: Option<f64>,
    /// ε_min: the least that this distance shrinks to. `None` is `0.2 √inputs`.
    pub min_resolution: Option<f64>,
    /// γ: the factor by which it shrinks with each row.
    pub resolution_decay: f64,
    /// κ: a new unit's width, as a multiple of the distance to the nearest centre.
    pub overlap: f64,
    /// e_min: errors below this never add a unit.
    pub min_error: f64,
    /// τ: nor do errors below this multiple of the running RMS error.
    pub min_relative_error: f64,
    /// M: the number of rows in the window test.
    pub window: usize,
    /// e_rms: the RMS error that the window must exceed.
    pub min_window_error: f64,
    /// δ_p: a unit is idle on a row if its output is below this share of the largest.
    pub min_contribution: f64,
    /// M_p: the run of idle rows after which a unit may go.
    pub patience: usize,
    /// How a unit's average effect is estimated.
    pub significance: Significance,
    /// s_min: the least significance for which a unit is added or kept.
    pub min_significance: f64,
    /// R: the variance of the noise on the targets. `None` is the running error variance.
    pub measurement_noise: Option<f64>,
    /// q / R: what each variance gains per row, which lets the filter follow drift.
    pub process_noise: f64,
    /// The full filter turns into the decoupled one once `outputs × parameters²` passes this.
    pub full_limit: f64,
    /// η: the step of [`Update::Lms`].
    pub learning_rate: f64,
    /// Leaves out our safeguards, to repeat the papers: raw widths, starting variances of 1 and no
    /// ceiling on them, unclipped errors, plain LMS, and a bias that starts at the first target.
    pub classic: bool,
}

/// The test that a row must pass to add a unit, besides being far from every centre and badly predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Growth {
    /// No other test.
    Novelty,
    /// The recent rows were badly predicted too.
    Window,
    /// The new unit would be significant.
    Significance,
}

/// How a row that adds no unit adjusts the parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    /// A gradient step on weights and centres.
    Lms,
    /// The extended Kalman filter over all parameters.
    Full,
    /// The same with one covariance block for each unit and each output's head.
    Decoupled,
    /// The decoupled filter, on the heads and the nearest unit only.
    Winner,
}

/// When a unit is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pruning {
    /// Never.
    None,
    /// Once it has been idle for `patience` rows. This erases regions that the inputs have left.
    Contribution,
    /// The same, but only to make room in a full network.
    Idle,
    /// When it is the nearest unit and is not significant.
    Significance,
    /// To make room in a full network for a more significant one.
    Replace,
}

impl Default for RanConfig {
    fn default() -> Self {
        Self {
            growth: Growth::Window,
            update: Update::Full,
            pruning: Pruning::Idle,
            link: true,
            bias: true,
            max_units: 24,
            max_resolution: None,
            min_resolution: None,
            resolution_decay: 0.99,
            overlap: 0.8,
            min_error: 0.02,
            min_relative_error: 0.5,
            window: 25,
            min_window_error: 0.1,
            min_contribution: 0.01,
            patience: 100,
            significance: Significance::Normal,
            min_significance: 0.003,
            measurement_noise: None,
            process_noise: 1e-4,
            full_limit: 1e6,
            learning_rate: 0.15,
            classic: false,
        }
    }
}

impl RanConfig {
    pub(super) fn validate(&self) -> Result<(), Error> {
        require::within("max_units", self.max_units, 0..=1_000_000)?;
        self.max_resolution.map_or(Ok(()), |value| require::positive("max_resolution", value))?;
        self.min_resolution.map_or(Ok(()), |value| require::positive("min_resolution", value))?;
        require::fraction("resolution_decay", self.resolution_decay)?;
        require::positive("overlap", self.overlap)?;
        require::non_negative("min_error", self.min_error)?;
        require::non_negative("min_relative_error", self.min_relative_error)?;
        require::within("window", self.window, 1..=100_000)?;
        require::non_negative("min_window_error", self.min_window_error)?;
        require::within("min_contribution", self.min_contribution, 0.0..=1.0)?;
        require::within("patience", self.patience, 1..=MAX_IDLE_ROWS)?;
        require::non_negative("min_significance", self.min_significance)?;
        self.measurement_noise.map_or(Ok(()), |value| require::positive("measurement_noise", value))?;
        require::within("process_noise", self.process_noise, 0.0..=1.0)?;
        require::within("full_limit", self.full_limit, 0.0..=1e8)?;
        require::fraction("learning_rate", self.learning_rate)
    }

    /// Refuses a shape whose state would be too large at the cap.
    pub(super) fn check_memory(&self, shape: Shape) -> Result<(), Error> {
        let (inputs, outputs, units) = (shape.inputs as f64, shape.outputs as f64, self.max_units as f64);
        let (head, unit) = (1.0 + f64::from(self.link) * inputs, outputs + inputs + 1.0);
        // A block also has vectors of its own, and is padded.
        let block = |size: f64| (size + 10.0).powi(2) / 2.0;
        let covariance =
            f64::from(self.update != Update::Lms) * (outputs * block(head) + units * block(unit));
        require::fits_in_memory("max_units", outputs * head + units * unit + covariance)
    }

    pub(super) fn head(&self) -> Head {
        Head { bias: self.bias, link: self.link }
    }
}

/// Each setting's name and meaning, for help text.
pub const PARAMETERS: &[(&str, &str)] = &[
    (
        "growth",
        "The test that a novel row must also pass to add a unit: novelty (none), window or significance",
    ),
    (
        "update",
        "How other rows adjust the parameters: lms, or a Kalman filter that is full, decoupled or winner",
    ),
    ("pruning", "When units are removed: none, contribution, idle, significance or replace"),
    ("link", "Whether each output has a linear term in the inputs"),
    ("bias", "Whether each output has a constant term"),
    ("max_units", "The most units"),
    (
        "max_resolution",
        "The distance from every centre that makes a row novel, at first; unset is 0.5 √inputs",
    ),
    ("min_resolution", "The least that this distance shrinks to; unset is 0.2 √inputs"),
    ("resolution_decay", "The factor by which it shrinks with each row"),
    ("overlap", "A new unit's width, as a multiple of the distance to the nearest centre"),
    ("min_error", "Errors below this never add a unit"),
    ("min_relative_error", "Nor do errors below this multiple of the running RMS error"),
    ("window", "The number of rows in the window test"),
    ("min_window_error", "The RMS error that the window must exceed"),
    ("min_contribution", "A unit is idle on a row if its output is below this share of the largest"),
    ("patience", "The run of idle rows after which a unit may be removed"),
    ("significance", "How a unit's average effect is estimated: normal, volume, unit_box or norm"),
    ("min_significance", "The least significance for which a unit is added or kept"),
    ("measurement_noise", "The filter's variance of the targets' noise; unset is the running error variance"),
    (
        "process_noise",
        "What each variance gains per row, as a share of that noise; more follows drift faster",
    ),
    ("full_limit", "The full filter turns into the decoupled one once outputs × parameters² passes this"),
    ("learning_rate", "The step of the lms update"),
    ("classic", "Leave out the safeguards on widths, variances and outliers, as the papers do"),
];
