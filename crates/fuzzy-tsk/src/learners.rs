//! Each network under its controller, with the default settings. The networks' modules show how to change those.

use learner::{Error, Shape};
use metacog::rehearsal::{Rehearsal, RehearsalConfig};
use metacog::revision::Revision;
use metacog::threshold::{ThresholdConfig, ThresholdController};

use crate::network::{FilteredConfig, FuzzyNetwork, ProjectedConfig};
use crate::short::{ShortRules, ShortRulesConfig};

use crate::stated::{self, CompetingRules, Scorecard};

/// [Rules that compete](crate::stated) and are true as read, for inputs and targets in any units.
pub fn competing_rules(shape: Shape, seed: u64) -> Result<Revision<CompetingRules>, Error> {
    Revision::new(CompetingRules::default(), shape, stated::MEMORY, seed)
}

/// A [scorecard](crate::stated), for inputs and targets in any units.
pub fn scorecard(shape: Shape, seed: u64) -> Result<Revision<Scorecard>, Error> {
    Revision::new(Scorecard::default(), shape, stated::MEMORY, seed)
}

/// A few [short](crate::short) rules, for inputs and targets of mean 0 and deviation 1.
pub fn rules(shape: Shape, seed: u64) -> Result<Rehearsal<ShortRules>, Error> {
    Rehearsal::new(ShortRules::new(shape, ShortRulesConfig::default())?, RehearsalConfig::default(), seed)
}

/// McFIS, for inputs and targets within [−1, 1].
pub fn mcfis(shape: Shape) -> Result<ThresholdController<FuzzyNetwork>, Error> {
    let network = FuzzyNetwork::filtered(shape, FilteredConfig::mcfis(shape.task))?;
    ThresholdController::new(network, ThresholdConfig::mcfis(shape.task))
}

/// PBL-McFIS, a classifier for inputs within [−1, 1].
pub fn pbl_mcfis(shape: Shape, seed: u64) -> Result<ThresholdController<FuzzyNetwork>, Error> {
    let network = FuzzyNetwork::projected(shape, ProjectedConfig::pbl_mcfis(), seed)?;
    ThresholdController::new(network, ThresholdConfig::pbl_mcfis())
}

/// SRIT2NFIS, an interval type-2 classifier for inputs within [−1, 1].
pub fn srit2nfis(shape: Shape, seed: u64) -> Result<ThresholdController<FuzzyNetwork>, Error> {
    let network = FuzzyNetwork::projected(shape, ProjectedConfig::srit2nfis(), seed)?;
    ThresholdController::new(network, ThresholdConfig::srit2nfis())
}

/// McIT2FIS, an interval type-2 regressor for inputs and targets within [−1, 1].
pub fn mcit2fis(shape: Shape) -> Result<ThresholdController<FuzzyNetwork>, Error> {
    ThresholdController::new(
        FuzzyNetwork::filtered(shape, FilteredConfig::mcit2fis())?,
        ThresholdConfig::mcit2fis(),
    )
}
