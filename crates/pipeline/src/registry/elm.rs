//! OS-ELM and the linear learner.

use elm::{Config, ElmModel, OsElm};
use learner::{Learner, Model, Reader, Shape};

use super::{BOTH_TASKS, Entry, InputRange, Settings, config_from, settings_of};
use crate::Error;

pub(super) const ENTRIES: &[Entry] = &[
    Entry {
        name: "os-elm",
        summary: "random features with an exact least-squares fit: very fast, blind to row order, and mergeable",
        citation: "Liang, Huang, Saratchandran and Sundararajan 2006",
        tasks: BOTH_TASKS,
        inputs: InputRange::Standard,
        parameters: &[
            ("nodes", "the number of hidden nodes; 512 is more accurate on large tables, and slower"),
            ("node", "what each node computes: tanh, sigmoid or rbf"),
            (
                "draw",
                "how nodes are drawn: normal (scaled to the number of inputs) or uniform (as published)",
            ),
            ("sharpness", "multiplies each node's weights, or divides its width"),
            ("min_spread", "the least squared width of a uniformly drawn rbf node"),
            ("max_spread", "the greatest squared width of a uniformly drawn rbf node"),
            ("direct_link", "whether a constant and the inputs themselves are features too"),
            RIDGE,
            FORGETTING,
            FADE_TO,
        ],
        defaults: |_| settings_of(Config::default()),
        build: |settings, shape, seed| build(config_from(settings)?, shape, seed),
        load,
    },
    Entry {
        name: "linear",
        summary: "ridge regression that chooses its own ridge: the baseline to beat, and mergeable",
        citation: "recursive least squares, after Gentleman 1973",
        tasks: BOTH_TASKS,
        inputs: InputRange::Standard,
        parameters: LINEAR_PARAMETERS,
        defaults: |_| linear_defaults(),
        build: |settings, shape, seed| build(Config { nodes: 0, ..config_from(settings)? }, shape, seed),
        load,
    },
];

type Parameter = (&'static str, &'static str);

const RIDGE: Parameter =
    ("ridge", "the penalty on squared weights; null chooses it from the data, or with forgetting means 0.01");
const FORGETTING: Parameter = (
    "forgetting",
    "each row fades the earlier ones by this; keep 1/(1 - forgetting) above the number of weights",
);
const FADE_TO: Parameter =
    ("fade_to", "where forgetting takes an unused weight: zero (bounded) or current (no steady bias)");
const LINEAR_PARAMETERS: &[Parameter] = &[RIDGE, FORGETTING, FADE_TO];

fn linear_defaults() -> Settings {
    let mut settings = settings_of(Config::linear());
    settings.retain(|name, _| LINEAR_PARAMETERS.iter().any(|(known, _)| known == name));
    settings
}

fn build(config: Config, shape: Shape, seed: u64) -> Result<Box<dyn Learner>, Error> {
    Ok(Box::new(OsElm::new(shape, config, seed)?))
}

fn load(from: &Reader<'_>) -> Result<Box<dyn Model>, learner::Error> {
    Ok(Box::new(ElmModel::load(from)?))
}
