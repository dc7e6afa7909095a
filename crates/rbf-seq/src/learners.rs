//! The networks that need a controller, each under its own.

use learner::{Error, Shape};
use metacog::gain::{GainConfig, GainController};
use metacog::threshold::{ThresholdConfig, ThresholdController};

use crate::cognitive::{FilteredConfig, ProjectedConfig, RbfNetwork};
use crate::gain::GainRbf;

/// `gain-rbf`, which picks its own metric, ridge and size. Its inputs may have any scale.
pub fn gain_rbf(shape: Shape, config: GainConfig, seed: u64) -> Result<GainController<GainRbf>, Error> {
    GainController::new(GainRbf::new(shape)?, config, seed)
}

/// McNN, a classifier for inputs within [−1, 1]. [`cognitive`](crate::cognitive) shows how to change its settings.
pub fn mcnn(shape: Shape) -> Result<ThresholdController<RbfNetwork>, Error> {
    ThresholdController::new(RbfNetwork::filtered(shape, FilteredConfig::default())?, ThresholdConfig::mcnn())
}

/// PBL-McRBFN, which is [`mcnn`] with least-squares weights.
pub fn pbl_mcrbfn(shape: Shape, seed: u64) -> Result<ThresholdController<RbfNetwork>, Error> {
    let network = RbfNetwork::projected(shape, ProjectedConfig::default(), seed)?;
    ThresholdController::new(network, ThresholdConfig::pbl_mcrbfn())
}
