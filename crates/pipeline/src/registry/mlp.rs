//! The recursively trained perceptron.

use mlp::{Mlp, MlpConfig, Perceptron};

use super::{BOTH_TASKS, Entry, InputRange, config_from, settings_of};

pub(super) const ENTRIES: &[Entry] = &[Entry {
    name: "mlp",
    summary: "A perceptron trained by recursive Gauss-Newton; for smooth functions, and can shrink to a skeleton",
    citation: "after Asirvadam, McLoone and Irwin; Ngia and Sjöberg 2000; Ishikawa 1996",
    tasks: BOTH_TASKS,
    inputs: InputRange::Standard,
    parameters: &[
        ("units", "The number of hidden units"),
        ("method", "How a row adjusts the weights: sgd, rpe, rlm, or the hybrids hrpe and hrlm"),
        ("layout", "The blocks of the covariance: whole, layer or neuron; finer where that would be slow"),
        ("shared_innovation", "Whether the blocks share one innovation variance, or each has its own"),
        ("link", "Whether each output has a linear term in the inputs"),
        ("starting_variance", "Scales the starting covariance; more learns faster and fits more noise"),
        ("forgetting", "The factor by which earlier rows fade at each step; below 1 follows drift"),
        ("damping", "The damping of rlm and hrlm"),
        ("learning_rate", "The step of sgd, and of shrinking by forgetting"),
        ("momentum", "The share of each such step that is carried into the next"),
        ("window", "Each step follows the mean gradient of this many recent rows"),
        ("spacing", "A row within spacing × √inputs of one in the window replaces it, and not the oldest"),
        ("memory", "The size of the sample of rows that is kept for passes and shrink"),
        ("passes", "The passes over data that fit the memory; longer data get fewer, down to one"),
        ("shrink", "How weights, units and inputs are shed at the end: none, forgetting or saliency"),
        ("decay", "The penalty on each weight's size, in shrinking by forgetting"),
        ("clarification", "Its penalty on hidden outputs that are not near ±1; for classes only"),
        ("min_weight", "It removes the weights that end smaller than this"),
    ],
    defaults: |_| settings_of(MlpConfig::default()),
    build: |settings, shape, seed| Ok(Box::new(Mlp::new(shape, config_from(settings)?, seed)?)),
    load: |from| Ok(Box::new(Perceptron::load(from)?)),
}];
