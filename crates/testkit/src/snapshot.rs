//! Readable dumps of a learner, and a comparison that allows for rounding.

use std::fmt::Write;

use insta::{Comparator, Snapshot};
use learner::{Action, Error, Hidden, Learner, Tally};

use crate::data::Dataset;

/// Units shown in a dump. The probe predictions depend on all of them.
const SHOWN_UNITS: usize = 8;

/// Reals are written to six decimals, and may differ by this with the instruction set.
const TOLERANCE: f64 = 2e-5;

/// Trains `learner` on `data`, and writes its decisions, counts, units and predictions for `probes`.
pub fn dump(learner: &mut dyn Learner, data: &Dataset, probes: &[Vec<f64>]) -> Result<String, Error> {
    let (mut tally, mut text) =
        (Tally::default(), String::from("decisions (. skipped, r reserved, u updated, G grew)"));
    for (row, sample) in data.samples().into_iter().enumerate() {
        let step = learner.learn(sample)?;
        tally.record(&step);
        text += if row % 40 == 0 { "\n  " } else { "" };
        text.push(match step.action {
            Action::Skipped => '.',
            Action::Reserved => 'r',
            Action::Updated => 'u',
            Action::Grew => 'G',
        });
    }
    learner.finish();
    let Tally { skipped, reserved, learnt, grown, pruned } = tally;
    _ = writeln!(
        text,
        "\nskipped {skipped} reserved {reserved} learnt {learnt} grown {grown} pruned {pruned}"
    );
    _ = writeln!(text, "units after finishing {}", learner.units());

    let places: Vec<(&str, Vec<f64>)> = match learner.model().describe().hidden {
        Hidden::None => Vec::new(),
        Hidden::Gaussians { units, .. } => units.into_iter().map(|unit| ("centre", unit.centre)).collect(),
        Hidden::Neurons { units, .. } => {
            units.into_iter().map(|unit| ("weights", unit.input_weights)).collect()
        }
        Hidden::Rules(rules) => rules
            .iter()
            .map(|rule| ("centre", rule.conditions.iter().map(|set| set.centre).collect()))
            .collect(),
    };
    for (unit, (what, values)) in places.iter().take(SHOWN_UNITS).enumerate() {
        _ = writeln!(text, "  unit {unit} {what} {}", reals(values));
    }
    let mut outputs = vec![0.0; learner.shape().outputs];
    for x in probes {
        learner.predict(x, &mut outputs)?;
        _ = writeln!(text, "probe {} gives {}", reals(x), reals(&outputs));
    }
    Ok(text)
}

fn reals(values: &[f64]) -> String {
    values.iter().map(|value| format!("{value:+.6}")).collect::<Vec<_>>().join(" ")
}

/// Whether two dumps agree: words and counts exactly, and reals to a tolerance.
pub fn agree(left: &str, right: &str) -> bool {
    let same = |(left, right): (&str, &str)| match (left.parse::<f64>(), right.parse::<f64>()) {
        (Ok(a), Ok(b)) if left.contains('.') => (a - b).abs() <= TOLERANCE,
        _ => left == right,
    };
    let (left, right) = (left.split_whitespace(), right.split_whitespace());
    left.clone().count() == right.clone().count() && left.zip(right).all(same)
}

/// Runs snapshot assertions with [`agree`] as the comparison.
pub fn tolerant(assertions: impl FnOnce()) {
    let mut settings = insta::Settings::clone_current();
    settings.set_comparator(Box::new(Tolerant));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(assertions);
}

struct Tolerant;

impl Comparator for Tolerant {
    fn matches(&self, reference: &Snapshot, test: &Snapshot) -> bool {
        reference
            .as_text()
            .zip(test.as_text())
            .is_some_and(|(left, right)| agree(&left.to_string(), &right.to_string()))
    }

    fn dyn_clone(&self) -> Box<dyn Comparator> {
        Box::new(Self)
    }
}
