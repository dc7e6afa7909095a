//! The recursively trained perceptron.

use mlp::{Mlp, MlpConfig, Perceptron};

use super::{BOTH_TASKS, Entry, InputRange, config_from, settings_of};

pub(super) const ENTRIES: &[Entry] = &[Entry {
    name: "mlp",
    summary: "A perceptron trained by recursive Gauss-Newton; for smooth functions, and can shrink to a skeleton",
    citation: "after Asirvadam, McLoone and Irwin; Ngia and Sjöberg 2000; Ishikawa 1996",
    tasks: BOTH_TASKS,
    inputs: InputRange::Standard,
    parameters: mlp::PARAMETERS,
    defaults: |_| settings_of(MlpConfig::default()),
    build: |settings, shape, seed| Ok(Box::new(Mlp::new(shape, config_from(settings)?, seed)?)),
    load: |from| Ok(Box::new(Perceptron::load(from)?)),
}];
