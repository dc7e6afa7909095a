//! The resource-allocating family.

use rbf_seq::gaussians::GaussianNetwork;
use rbf_seq::ran::{PARAMETERS, Preset, Ran};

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
