//! The published meta-cognitive learners: each a network under the threshold controller.

use fuzzy_tsk::RuleBase;
use fuzzy_tsk::network::{self as fuzzy, FuzzyNetwork};
use learner::{Cognitive, Learner, Model, Reader, Shape, Task};
use metacog::cognitive::{Filtering, Growth, Projection};
use metacog::threshold::{ThresholdConfig, ThresholdController};
use rbf_seq::cognitive::{self as radial, RbfNetwork};
use rbf_seq::gaussians::GaussianNetwork;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{BOTH_TASKS, Entry, InputRange, Settings, config_from, settings_of};
use crate::Error;

/// The settings of the controller and of growth, those of one way of fitting, then any others.
macro_rules! parameters {
    (projected $(, $other:expr)*) => {
        parameters![@
            ("ridge", "λ: the penalty on the squared output weights"),
            ("memory", "The most learnt rows remembered for refitting when a unit is added")
            $(, $other)*
        ]
    };
    (filtered $(, $other:expr)*) => {
        parameters![@
            ("nearest_only", "Whether a row moves only the nearest unit of its class; otherwise all, at quadratic cost"),
            ("weight_variance", "p₀: the starting variance of a new unit's weights"),
            ("shape_variance", "p₀: the starting variance of its centre and log-width"),
            ("noise", "R: the variance of the noise on a target"),
            ("process_noise", "q: added to the variances at each step, up to their starting values")
            $(, $other)*
        ]
    };
    (@ $($other:expr),*) => {
        &[
            ("skip_confidence", "β_d: a row of the right class is skipped from this confidence on; null for never"),
            ("skip_error", "A row that is not misclassified is skipped if its largest error E is below this"),
            ("grow_error", "β_a at the start: the E that counts as large"),
            ("grow_needs_both", "Whether a row must be both misclassified and far off to add a unit, or either will do"),
            ("grow_share", "A misclassified row counts as far off if no rule has this share of the firing"),
            ("novelty", "β_c: a row adds a unit only if its familiarity ψ is at most this"),
            ("update_error", "β_u at the start: the least E that updates the network"),
            ("update_trend", "How β_u moves when it is met: rising, falling or fixed"),
            ("update_mistakes", "Whether misclassified rows may update the network"),
            ("inertia", "δ: the share of a threshold that it keeps each time it is met; 1 holds it still"),
            ("per_class", "Whether each class has its own β_a and β_u"),
            ("reserve", "The most rows put aside to be tried again; the oldest makes way"),
            ("reserve_passes", "How many times the reserve is gone through when the data ends"),
            ("max_units", "The most units"),
            ("max_units_per_class", "The most units of any one class; null for no such limit"),
            ("placement", "How a new unit's centre and width are chosen: nearest or class_overlap"),
            ("overlap", "κ: a new unit's width, as a multiple of the distance to its neighbour"),
            ("rival_overlap", "η: the same under nearest placement, when the neighbour has another class"),
            ("first_distance", "The distance, over √inputs, that stands in when a unit has no neighbour to go by"),
            ("shift", "ζ: how far class_overlap placement moves a centre away from another class"),
            ("familiarity", "ψ, from the firings of the units of the row's class: mean or largest"),
            $($other),*
        ]
    };
}

type Parameters = &'static [(&'static str, &'static str)];

const PROJECTED_RULES: Parameters =
    parameters![projected, ("half_interval", "How far a set's mean may lie from its centre; 0 is type-1")];

const FILTERED_RULES: Parameters = parameters![
    filtered,
    ("estimate_noise", "Whether R is the running mean squared error whenever that is above `noise`"),
    ("half_interval", "How far a new set's mean may lie from its centre; 0 is type-1"),
    ("interval_variance", "p₀: the starting variance of a new rule's half-interval and blend"),
    (
        "prune_share",
        "A rule is idle while it gives less than this share of its class's score; 0 never prunes"
    ),
    ("prune_patience", "A rule goes after so many successive updates of its class at which it was idle")
];

pub(super) const ENTRIES: &[Entry] = &[
    Entry {
        name: "mcnn",
        summary: "Meta-cognitive RBF classifier with a Kalman filter, also known as EKF-McRBFN",
        citation: "after Babu and Suresh (2012), Neurocomputing, doi:10.1016/j.neucom.2011.12.001",
        tasks: &[Task::Classify],
        inputs: InputRange::Symmetric,
        parameters: parameters![filtered],
        defaults: |_| both(ThresholdConfig::mcnn(), radial::FilteredConfig::default()),
        build: |settings, shape, _| {
            control(RbfNetwork::filtered(shape, network::<Filtering, _>(settings)?)?, settings)
        },
        load: load_gaussians,
    },
    Entry {
        name: "pbl-mcrbfn",
        summary: "Meta-cognitive RBF classifier with least-squares weights",
        citation: "after Babu and Suresh (2013), Applied Soft Computing 13, 654–666",
        tasks: &[Task::Classify],
        inputs: InputRange::Symmetric,
        parameters: parameters![projected],
        defaults: |_| both(ThresholdConfig::pbl_mcrbfn(), radial::ProjectedConfig::default()),
        build: |settings, shape, seed| {
            control(RbfNetwork::projected(shape, network::<Projection, _>(settings)?, seed)?, settings)
        },
        load: load_gaussians,
    },
    Entry {
        name: "mcfis",
        summary: "Meta-cognitive fuzzy system with a Kalman filter",
        citation: "after Subramanian and Suresh (2012), Applied Soft Computing; \
                   Subramanian, Suresh and Sundararajan (2013), IEEE Transactions on Fuzzy Systems",
        tasks: BOTH_TASKS,
        inputs: InputRange::Symmetric,
        parameters: FILTERED_RULES,
        defaults: |task| both(ThresholdConfig::mcfis(task), fuzzy::FilteredConfig::mcfis(task)),
        build: filtered_rules,
        load: load_rules,
    },
    Entry {
        name: "pbl-mcfis",
        summary: "Meta-cognitive fuzzy classifier with least-squares consequents",
        citation: "after Subramanian and Suresh, PBL-McFIS",
        tasks: &[Task::Classify],
        inputs: InputRange::Symmetric,
        parameters: PROJECTED_RULES,
        defaults: |_| both(ThresholdConfig::pbl_mcfis(), fuzzy::ProjectedConfig::pbl_mcfis()),
        build: projected_rules,
        load: load_rules,
    },
    Entry {
        name: "srit2nfis",
        summary: "Self-regulated interval type-2 fuzzy classifier, suited to few rows",
        citation: "after Das, Suresh and Sundararajan (2016), IEEE Transactions on Fuzzy Systems",
        tasks: &[Task::Classify],
        inputs: InputRange::Symmetric,
        parameters: PROJECTED_RULES,
        defaults: |_| both(ThresholdConfig::srit2nfis(), fuzzy::ProjectedConfig::srit2nfis()),
        build: projected_rules,
        load: load_rules,
    },
    Entry {
        name: "mcit2fis",
        summary: "Meta-cognitive interval type-2 fuzzy regressor of at most ten rules",
        citation: "after Das, Subramanian and Suresh (2015), IEEE Transactions on Fuzzy Systems 23",
        tasks: &[Task::Regress],
        inputs: InputRange::Symmetric,
        parameters: FILTERED_RULES,
        defaults: |_| both(ThresholdConfig::mcit2fis(), fuzzy::FilteredConfig::mcit2fis()),
        build: filtered_rules,
        load: load_rules,
    },
];

fn both(controller: ThresholdConfig, network: impl Serialize) -> Settings {
    settings_of(controller).into_iter().chain(settings_of(network)).collect()
}

/// Reads the flattened parts first, so that an error names its setting.
fn network<Fitting: DeserializeOwned, Config: DeserializeOwned>(
    settings: &Settings,
) -> Result<Config, Error> {
    config_from::<Growth>(settings).and(config_from::<Fitting>(settings)).and(config_from(settings))
}

fn control(network: impl Cognitive + 'static, settings: &Settings) -> Result<Box<dyn Learner>, Error> {
    Ok(Box::new(ThresholdController::new(network, config_from(settings)?)?))
}

fn projected_rules(settings: &Settings, shape: Shape, seed: u64) -> Result<Box<dyn Learner>, Error> {
    control(FuzzyNetwork::projected(shape, network::<Projection, _>(settings)?, seed)?, settings)
}

fn filtered_rules(settings: &Settings, shape: Shape, _seed: u64) -> Result<Box<dyn Learner>, Error> {
    control(FuzzyNetwork::filtered(shape, network::<Filtering, _>(settings)?)?, settings)
}

fn load_gaussians(from: &Reader<'_>) -> Result<Box<dyn Model>, learner::Error> {
    Ok(Box::new(GaussianNetwork::load(from)?))
}

fn load_rules(from: &Reader<'_>) -> Result<Box<dyn Model>, learner::Error> {
    Ok(Box::new(RuleBase::load(from)?))
}
