//! The default learner.

use rbf_seq::gain::GainModel;
use rbf_seq::{GainConfig, gain_rbf};

use super::{BOTH_TASKS, Entry, InputRange, config_from, settings_of};

pub(super) const ENTRIES: &[Entry] = &[Entry {
    name: "gain-rbf",
    summary: "Gaussian network that picks its own metric, ridge and size; the most accurate, and the default",
    citation: "Our own design, after the projection-based meta-cognitive RBF network of Babu and Suresh 2013",
    tasks: BOTH_TASKS,
    inputs: InputRange::Standard,
    parameters: &[
        (
            "max_memory",
            "A hard limit on the state kept between rows, such as 100kB, 1MB or a number of bytes.",
        ),
        ("max_units", "The most units, if max_memory allows as many."),
        ("max_rows", "The most rows remembered and revisited, if max_memory allows as many."),
        ("unit_price", "Scales the gain that a unit must bring. Higher gives a smaller, faster model."),
    ],
    defaults: |_| settings_of(GainConfig::default()),
    build: |settings, shape, seed| Ok(Box::new(gain_rbf(shape, config_from(settings)?, seed)?)),
    load: |from| Ok(Box::new(GainModel::load(from)?)),
}];
