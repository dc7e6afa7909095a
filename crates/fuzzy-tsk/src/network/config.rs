use learner::Task;
use metacog::cognitive::{Familiarity, Filtering, Growth, Placement, Projection};
use serde::{Deserialize, Serialize};

/// Settings for [`FuzzyNetwork::projected`](super::FuzzyNetwork::projected), for inputs within [−1, 1].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectedConfig {
    /// How rules are added.
    #[serde(flatten)]
    pub growth: Growth,
    /// How their consequents are fitted.
    #[serde(flatten)]
    pub projection: Projection,
    /// δ for every rule; 0 is type-1.
    pub half_interval: f64,
}

impl ProjectedConfig {
    /// PBL-McFIS (after Subramanian and Suresh).
    pub fn pbl_mcfis() -> Self {
        Self { growth: mcfis_growth(), projection: Projection::default(), half_interval: 0.0 }
    }

    /// SRIT2NFIS (after Das, Suresh and Sundararajan 2016). This is the default.
    pub fn srit2nfis() -> Self {
        let growth = Growth {
            max_units_per_class: Some(28),
            placement: Placement::Nearest,
            overlap: 1.2,
            rival_overlap: 1.2,
            first_distance: 0.5,
            ..Growth::default()
        };
        Self { growth, projection: Projection { ridge: 0.003, ..Projection::default() }, half_interval: 0.1 }
    }
}

impl Default for ProjectedConfig {
    fn default() -> Self {
        Self::srit2nfis()
    }
}

/// Settings for [`FuzzyNetwork::filtered`](super::FuzzyNetwork::filtered), for inputs and targets within [−1, 1].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FilteredConfig {
    /// How rules are added.
    #[serde(flatten)]
    pub growth: Growth,
    /// How they are adjusted.
    #[serde(flatten)]
    pub filtering: Filtering,
    /// Whether R is the running mean squared error whenever that is above `noise`.
    pub estimate_noise: bool,
    /// δ for a new rule. At 0 the rules are type-1; otherwise each learns its own δ and q.
    pub half_interval: f64,
    /// p₀ for a new rule's δ and q.
    pub interval_variance: f64,
    /// A rule is idle while it gives less than this share of its class's score; 0 never prunes.
    pub prune_share: f64,
    /// A rule goes after so many successive updates of its class at which it was idle.
    pub prune_patience: usize,
}

impl FilteredConfig {
    /// McFIS (after Subramanian and Suresh 2012; with Sundararajan 2013).
    pub fn mcfis(task: Task) -> Self {
        let classifier = Self {
            growth: mcfis_growth(),
            filtering: Filtering::default(),
            estimate_noise: false,
            half_interval: 0.0,
            interval_variance: 0.01,
            prune_share: 0.001,
            prune_patience: 25,
        };
        match task {
            Task::Classify => classifier,
            Task::Regress => Self {
                growth: Growth {
                    max_units: 30,
                    placement: Placement::Nearest,
                    first_distance: 0.5,
                    ..Growth::default()
                },
                filtering: Filtering {
                    nearest_only: false,
                    noise: 0.01,
                    process_noise: 1e-6,
                    ..Filtering::default()
                },
                estimate_noise: true,
                prune_share: 0.0,
                ..classifier
            },
        }
    }

    /// McIT2FIS, for regression (after Das, Subramanian and Suresh 2015). This is the default.
    pub fn mcit2fis() -> Self {
        let type_1 = Self::mcfis(Task::Regress);
        Self {
            growth: Growth { max_units: 10, familiarity: Familiarity::Largest, ..type_1.growth },
            filtering: Filtering {
                weight_variance: 1.0,
                shape_variance: 0.2,
                process_noise: 3e-5,
                ..type_1.filtering
            },
            half_interval: 0.1,
            ..type_1
        }
    }
}

impl Default for FilteredConfig {
    fn default() -> Self {
        Self::mcit2fis()
    }
}

/// The 2σ² in a fuzzy set makes it √2 times as wide as a radial unit of the same σ.
fn mcfis_growth() -> Growth {
    Growth { overlap: 0.5, rival_overlap: 0.5, ..Growth::default() }
}
