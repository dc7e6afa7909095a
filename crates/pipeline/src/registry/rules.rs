//! Short fuzzy rules.

use fuzzy_tsk::RuleBase;
use fuzzy_tsk::short::{ShortRules, ShortRulesConfig};
use metacog::rehearsal::{Rehearsal, RehearsalConfig};

use super::{BOTH_TASKS, Entry, InputRange, config_from, settings_of};

pub(super) const ENTRIES: &[Entry] = &[Entry {
    name: "rules",
    summary: "A few short IF-THEN rules. Choose it when a person must read the model",
    citation: "Zero-order TSK rules, with structural learning with forgetting after Ishikawa 1996",
    tasks: BOTH_TASKS,
    inputs: InputRange::Standard,
    parameters: &[
        ("max_rules", "The most rules at any time. Unset, it is 64, or two for each class if that is more"),
        ("max_conditions", "The most conditions in a rule at any time. Unset, there is no limit"),
        ("decay", "Multiplies the pull of every condition towards being forgotten"),
        (
            "clarity",
            "Multiplies the pull that makes each rule true of its own rows. 0 fits smooth targets closer",
        ),
        ("memory", "The most rows remembered for rehearsal"),
        ("simplicity", "Multiplies what a rule or condition must save to stay. Raise it for fewer of both"),
    ],
    defaults: |_| {
        let mut settings = settings_of(ShortRulesConfig::default());
        settings.extend(settings_of(RehearsalConfig::default()));
        settings
    },
    build: |settings, shape, seed| {
        let network = ShortRules::new(shape, config_from(settings)?)?;
        Ok(Box::new(Rehearsal::new(network, config_from(settings)?, seed)?))
    },
    load: |from| Ok(Box::new(RuleBase::load(from)?)),
}];
