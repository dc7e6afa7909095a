//! The learners that are made to be read.

use fuzzy_tsk::RuleBase;
use fuzzy_tsk::short::{ShortRules, ShortRulesConfig};
use fuzzy_tsk::stated::{self, CompetingRules, Rulebook, Scorecard};
use learner::{Learner, Shape, Task};
use metacog::rehearsal::{Rehearsal, RehearsalConfig};
use metacog::revision::{Revise, Revised, Revision};
use mlp::kbann::{self, Kbann, RuleNetwork};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{BOTH_TASKS, Entry, InputRange, Settings, config_from, settings_of};
use crate::Error;

const MAX_RULES: (&str, &str) =
    ("max_rules", "The most rules. Unset, it is 64, or two for each class if that is more");
const MAX_CONDITIONS: (&str, &str) =
    ("max_conditions", "The most conditions in a rule. Unset, there is no limit");
const DECAY: (&str, &str) = ("decay", "Multiplies the pull of every condition towards being forgotten");
const CLARITY: (&str, &str) = (
    "clarity",
    "Multiplies the pull that makes each rule true of its own rows. 0 fits smooth targets closer",
);
const SIMPLICITY: (&str, &str) =
    ("simplicity", "Multiplies what a rule or condition must save to stay. Raise it for fewer of both");
pub(super) const MEMORY: (&str, &str) = ("memory", "The most rows remembered and revisited");
const GIVEN: (&str, &str) =
    ("given", "The text of the rules to start from. The command reads it from --rules FILE");
const TRUST: (&str, &str) = ("trust", "How many rows a given rule is worth");
const REFINE: (&str, &str) = ("refine", "Whether to learn at all. If false, the given rules answer alone");

/// The settings that every learner under revision has. The pipeline reads the rules, since it knows the names.
#[derive(Serialize, Deserialize)]
struct Revising {
    memory: usize,
    given: Option<String>,
}

fn defaults(method: impl Serialize, memory: usize) -> Settings {
    settings_of(method).into_iter().chain(settings_of(Revising { memory, given: None })).collect()
}

pub(super) fn build<R: Revise + DeserializeOwned>(
    settings: &Settings,
    shape: Shape,
    seed: u64,
) -> Result<Box<dyn Learner>, Error> {
    Ok(Box::new(Revision::new(
        config_from::<R>(settings)?,
        shape,
        config_from::<Revising>(settings)?.memory,
        seed,
    )?))
}

const GAUSSIAN_RULES: Entry = Entry {
    name: "gaussian-rules",
    summary: "Short rules of Gaussian bells that learn at every row; for a stream whose rules need not be read as thresholds",
    citation: "Zero-order TSK rules, with structural learning with forgetting after Ishikawa 1996",
    tasks: BOTH_TASKS,
    inputs: InputRange::Standard,
    parameters: &[MAX_RULES, MAX_CONDITIONS, DECAY, CLARITY, MEMORY, SIMPLICITY],
    defaults: |_| {
        settings_of(ShortRulesConfig::default())
            .into_iter()
            .chain(settings_of(RehearsalConfig::default()))
            .collect()
    },
    build: |settings, shape, seed| {
        let network = ShortRules::new(shape, config_from(settings)?)?;
        Ok(Box::new(Rehearsal::new(network, config_from(settings)?, seed)?))
    },
    load: |from| Ok(Box::new(RuleBase::load(from)?)),
};

/// In format 1, `rules` named the Gaussian rules.
pub(crate) const FORMER_RULES: &Entry = &Entry { name: "rules", ..GAUSSIAN_RULES };

pub(super) const ENTRIES: &[Entry] = &[
    Entry {
        name: "scorecard",
        summary: "Rules that add points. Choose it when a person must read a model of a risk or an amount",
        citation: "Our own design: zero-order TSK rules with ramps and a weighted sum",
        tasks: BOTH_TASKS,
        inputs: InputRange::Cells,
        parameters: &[
            ("max_conditions", "The most conditions on the card, unless more are given"),
            SIMPLICITY,
            TRUST,
            REFINE,
            MEMORY,
            GIVEN,
        ],
        defaults: |_| defaults(Scorecard::default(), stated::MEMORY),
        build: build::<Scorecard>,
        load: |from| Ok(Box::new(Revised::<Rulebook>::load(from)?)),
    },
    Entry {
        name: "rules",
        summary: "A few IF-THEN rules that compete. Choose it when a person must read a model of several classes",
        citation: "Our own design: zero-order TSK rules, drafted by structural learning with forgetting after Ishikawa 1996",
        tasks: BOTH_TASKS,
        inputs: InputRange::Cells,
        parameters: &[MAX_RULES, MAX_CONDITIONS, DECAY, CLARITY, SIMPLICITY, TRUST, REFINE, MEMORY, GIVEN],
        defaults: |_| defaults(CompetingRules::default(), stated::MEMORY),
        build: build::<CompetingRules>,
        load: |from| Ok(Box::new(Revised::<Rulebook>::load(from)?)),
    },
    Entry {
        name: "kbann",
        summary: "A network built from your rules, refined on rows and read back as rules; for a theory with intermediate facts",
        citation: "after Towell, Shavlik and Noordewier 1990",
        tasks: &[Task::Classify],
        inputs: InputRange::Cells,
        parameters: &[
            ("method", "`rpe`, a filter with a diagonal covariance; or `sgd`, backpropagation"),
            REFINE,
            MEMORY,
            GIVEN,
        ],
        defaults: |_| defaults(Kbann::default(), kbann::MEMORY),
        build: build::<Kbann>,
        load: |from| Ok(Box::new(Revised::<RuleNetwork>::load(from)?)),
    },
    GAUSSIAN_RULES,
];
