//! The default learner, and its two parts.

use rbf_seq::gain::GainModel;
use rbf_seq::{GainConfig, gain_rbf};

use tree::GainTreesConfig;

use super::{BOTH_TASKS, Entry, InputRange, config_from, settings_of};
use crate::auto::{self, Auto, AutoModel};

const MAX_MEMORY: (&str, &str) =
    ("max_memory", "A hard limit on the state kept between rows, such as 100kB, 1MB or a number of bytes.");
const MAX_ROWS: (&str, &str) =
    ("max_rows", "The most rows remembered and revisited, if max_memory allows as many.");

pub(super) const ENTRIES: &[Entry] = &[
    Entry {
        name: "auto",
        summary: "gain-trees and gain-rbf, weighted by how they do on new rows; the most accurate, and the default",
        citation: "Our own design",
        tasks: BOTH_TASKS,
        inputs: InputRange::Cells,
        parameters: &[
            MAX_MEMORY,
            ("max_units", "The most Gaussian units, if max_memory allows as many."),
            MAX_ROWS,
            (
                "unit_price",
                "Scales the gain that a unit or a cut must bring. Higher gives a smaller, faster model.",
            ),
        ],
        defaults: |_| settings_of(auto::default_config()),
        build: |settings, shape, seed| Ok(Box::new(Auto::new(shape, config_from(settings)?, seed)?)),
        load: |from| Ok(Box::new(AutoModel::load(from)?)),
    },
    Entry {
        name: "gain-trees",
        summary: "a curve or level effects for each column, then boosted cuts that pay a price; for everyday tables",
        citation: "Our own design, after Hastie and Tibshirani 1990 and Friedman 2001",
        tasks: BOTH_TASKS,
        inputs: InputRange::Cells,
        parameters: &[
            MAX_MEMORY,
            ("max_units", "The most cuts, if max_memory allows as many."),
            MAX_ROWS,
            ("unit_price", "Scales the gain that a cut must bring. Higher gives a smaller, faster model."),
        ],
        defaults: |_| settings_of(GainTreesConfig::default()),
        build: |settings, shape, seed| Ok(Box::new(Auto::trees_alone(shape, config_from(settings)?, seed)?)),
        load: |from| Ok(Box::new(AutoModel::load(from)?)),
    },
    Entry {
        name: "gain-rbf",
        summary: "Gaussian network that picks its own metric, ridge and size; for smooth relations among numbers",
        citation: "Our own design, after the projection-based meta-cognitive RBF network of Babu and Suresh 2013",
        tasks: BOTH_TASKS,
        inputs: InputRange::Standard,
        parameters: &[
            MAX_MEMORY,
            ("max_units", "The most units, if max_memory allows as many."),
            MAX_ROWS,
            ("unit_price", "Scales the gain that a unit must bring. Higher gives a smaller, faster model."),
        ],
        defaults: |_| settings_of(GainConfig::default()),
        build: |settings, shape, seed| Ok(Box::new(gain_rbf(shape, config_from(settings)?, seed)?)),
        load: |from| Ok(Box::new(GainModel::load(from)?)),
    },
];
