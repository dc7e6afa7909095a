//! The resource-allocating family.

use rbf_seq::gaussians::GaussianNetwork;
use rbf_seq::ran::{Preset, Ran};

use super::{BOTH_TASKS, Entry, InputRange, config_from, settings_of};

pub(super) const ENTRIES: &[Entry] = &[
    EKF_RBF,
    Entry {
        name: "ran",
        summary: "The resource-allocating network: adds a Gaussian unit for a novel row, else takes a gradient step",
        citation: "after Platt 1991",
        defaults: |_| settings_of(Preset::Ran.config()),
        ..EKF_RBF
    },
    Entry {
        name: "ran-ekf",
        summary: "RAN with a Kalman filter in place of the gradient step",
        citation: "after Kadirkamanathan and Niranjan 1993",
        defaults: |_| settings_of(Preset::RanEkf.config()),
        ..EKF_RBF
    },
    Entry {
        name: "limited-ran",
        summary: "RAN-EKF that, once full, replaces its least significant unit",
        citation: "after Molina and Niranjan 1996",
        defaults: |_| settings_of(Preset::LimitedRan.config()),
        ..EKF_RBF
    },
    Entry {
        name: "mran",
        summary: "Minimal RAN: grows only while recent errors are large, and removes units that stay idle",
        citation: "after Lu, Sundararajan and Saratchandran 1997",
        defaults: |_| settings_of(Preset::Mran.config()),
        ..EKF_RBF
    },
    Entry {
        name: "dmran",
        summary: "MRAN with a direct linear link from inputs to outputs",
        citation: "after Lu, Sundararajan and Saratchandran 1997, and Asirvadam, McLoone and Irwin 2005",
        defaults: |_| settings_of(Preset::Dmran.config()),
        ..EKF_RBF
    },
    Entry {
        name: "emran",
        summary: "MRAN that updates only the nearest unit: quicker, and less accurate",
        citation: "after Li, Sundararajan and Saratchandran 2000",
        defaults: |_| settings_of(Preset::Emran.config()),
        ..EKF_RBF
    },
    Entry {
        name: "dran-dekf",
        summary: "DMRAN with a decoupled Kalman filter, whose cost is linear in the number of units",
        citation: "after Asirvadam, McLoone and Irwin 2003",
        defaults: |_| settings_of(Preset::DranDekf.config()),
        ..EKF_RBF
    },
    Entry {
        name: "gap-rbf",
        summary: "Grows and prunes by a unit's average effect on the output, and updates the nearest unit",
        citation: "after Huang, Saratchandran and Sundararajan 2004 and 2005",
        defaults: |_| settings_of(Preset::GapRbf.config()),
        ..EKF_RBF
    },
];

const EKF_RBF: Entry = Entry {
    name: "ekf-rbf",
    summary: "A small Gaussian network whose centres and widths a Kalman filter moves; for regression under drift",
    citation: "after Kadirkamanathan and Niranjan 1993, and Lu, Sundararajan and Saratchandran 1997",
    tasks: BOTH_TASKS,
    inputs: InputRange::Standard,
    parameters: PARAMETERS,
    defaults: |_| settings_of(Preset::EkfRbf.config()),
    build: |settings, shape, _| Ok(Box::new(Ran::new(shape, config_from(settings)?)?)),
    load: |from| Ok(Box::new(GaussianNetwork::load(from)?)),
};

const PARAMETERS: &[(&str, &str)] = &[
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
