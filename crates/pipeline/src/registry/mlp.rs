//! Perceptrons, plain and recurrent.

use learner::Task;
use mlp::recurrent::{Recurrent, RecurrentConfig, Simulator};
use mlp::{AveragedPerceptron, Mlp, MlpConfig, Perceptron};

use super::{BOTH_TASKS, Entry, InputRange, config_from, settings_of};

pub(super) const ENTRIES: &[Entry] = &[
    Entry {
        name: "mlp",
        summary: "A perceptron trained by recursive Gauss-Newton; for smooth functions, and can shrink to a skeleton",
        citation: "after Asirvadam, McLoone and Irwin; Ngia and Sjöberg 2000; Ishikawa 1996",
        tasks: BOTH_TASKS,
        inputs: InputRange::Standard,
        parameters: mlp::PARAMETERS,
        defaults: |_| settings_of(MlpConfig::default()),
        build: |settings, shape, seed| Ok(Box::new(Mlp::new(shape, config_from(settings)?, seed)?)),
        load: |from| Ok(Box::new(Perceptron::load(from)?)),
    },
    Entry {
        name: "recurrent",
        summary: "Elman, Jordan or fully recurrent networks. For rows in time order: it simulates a plant from its inputs alone",
        citation: "after Elman 1990; Jordan 1986; Williams and Zipser 1989",
        tasks: &[Task::Regress],
        inputs: InputRange::Standard,
        parameters: &[
            ("units", "The hidden units of each of its three networks"),
            ("lags", "Each input is read at lags 0 to one less than this"),
            ("feedback", "What is fed back: hidden (Elman), output (Jordan) or both"),
        ],
        defaults: |_| settings_of(RecurrentConfig::default()),
        build: |settings, shape, seed| Ok(Box::new(Recurrent::new(shape, config_from(settings)?, seed)?)),
        load: |from| Ok(Box::new(Simulator::load(from)?)),
    },
    Entry {
        name: "perceptron",
        summary: "The averaged perceptron: a linear classifier that learns only from its mistakes, in the least time and memory",
        citation: "Rosenblatt 1958; Freund and Schapire 1999",
        tasks: &[Task::Classify],
        inputs: InputRange::Standard,
        parameters: &[],
        defaults: |_| Default::default(),
        build: |_, shape, _| Ok(Box::new(AveragedPerceptron::new(shape)?)),
        load: |from| Ok(Box::new(Perceptron::load(from)?)),
    },
];
