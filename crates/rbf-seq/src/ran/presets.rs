//! The published learners, as settings.

use super::{Growth, Pruning, RanConfig, Significance, Update};

/// A member of the family.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Preset {
    /// Our own choice, which is [`RanConfig::default`].
    EkfRbf,
    /// After Platt 1991.
    Ran,
    /// After Kadirkamanathan and Niranjan 1993.
    RanEkf,
    /// After Molina and Niranjan 1996.
    LimitedRan,
    /// After Lu, Sundararajan and Saratchandran 1997.
    Mran,
    /// MRAN with a direct link.
    Dmran,
    /// MRAN that updates only the nearest unit.
    Emran,
    /// After Asirvadam, McLoone and Irwin 2003.
    DranDekf,
    /// After Huang, Saratchandran and Sundararajan 2004 and 2005.
    GapRbf,
}

/// A problem from the papers. Each had thresholds of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Benchmark {
    /// The Hermite function on [−4, 4].
    Hermite,
    /// The unscaled Mackey-Glass series.
    MackeyGlass,
    /// Real data, with inputs and target scaled to [0, 1].
    UnitRange,
}

impl Preset {
    /// Every preset.
    pub const ALL: [Self; 9] = [
        Self::EkfRbf,
        Self::Ran,
        Self::RanEkf,
        Self::LimitedRan,
        Self::Mran,
        Self::Dmran,
        Self::Emran,
        Self::DranDekf,
        Self::GapRbf,
    ];

    /// The method's four choices, with our thresholds and safeguards. For standardised data.
    pub fn config(self) -> RanConfig {
        let (growth, update, pruning, link) = match self {
            Self::EkfRbf => return RanConfig::default(),
            Self::Ran => (Growth::Novelty, Update::Lms, Pruning::None, false),
            Self::RanEkf => (Growth::Novelty, Update::Full, Pruning::None, false),
            Self::LimitedRan => (Growth::Novelty, Update::Full, Pruning::Replace, false),
            Self::Mran => (Growth::Window, Update::Full, Pruning::Contribution, false),
            Self::Dmran => (Growth::Window, Update::Full, Pruning::Contribution, true),
            Self::Emran => (Growth::Window, Update::Winner, Pruning::Contribution, false),
            Self::DranDekf => (Growth::Window, Update::Decoupled, Pruning::Contribution, true),
            Self::GapRbf => (Growth::Significance, Update::Winner, Pruning::Significance, false),
        };
        let config = RanConfig { growth, update, pruning, link, ..RanConfig::default() };
        if update == Update::Lms { RanConfig { max_units: 200, ..config } } else { config }
    }

    /// The method in its classic form, for comparing with published figures.
    ///
    /// The thresholds are a best guess at the papers' values, not confirmed ones. The cap of 5,000
    /// units stands in for none; limited RAN keeps its own.
    pub fn classic(self, benchmark: Benchmark) -> RanConfig {
        let ours = self.config();
        let (resolution, resolution_decay, min_error, min_window_error) = match benchmark {
            Benchmark::Hermite => ([2.0, 0.2], 0.977, 0.02, 0.3),
            Benchmark::MackeyGlass => ([0.7, 0.07], 0.999, 0.05, 0.04),
            Benchmark::UnitRange => ([1.15, 0.04], 0.999, 1e-4, 0.0),
        };
        let (window, min_contribution, min_significance, process_noise) = match benchmark {
            Benchmark::Hermite => (25, 0.01, 1e-3, 0.02),
            Benchmark::MackeyGlass => (90, 0.01, 1e-3, 2e-4),
            Benchmark::UnitRange => (90, 1e-4, 1e-4, 1e-5),
        };
        let gap = self == Self::GapRbf;
        RanConfig {
            bias: !gap,
            max_units: if self == Self::LimitedRan { ours.max_units } else { 5000 },
            max_resolution: Some(resolution[0]),
            min_resolution: Some(resolution[1]),
            resolution_decay,
            overlap: 0.87,
            min_error: if gap { min_significance } else { min_error },
            min_relative_error: 0.0,
            window,
            min_window_error,
            min_contribution,
            patience: window,
            significance: if gap { Significance::Volume } else { Significance::Norm },
            min_significance,
            measurement_noise: Some(1.0),
            process_noise,
            full_limit: 1e8,
            learning_rate: 0.02,
            classic: true,
            ..ours
        }
    }
}
