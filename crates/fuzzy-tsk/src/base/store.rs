//! A rule base in an archive.

use learner::{Condition, Error, Predictor, Reader, Rule, Shape, Writer};

use super::{LARGEST, RuleBase};
use crate::Reduction;

const REDUCTIONS: [(Reduction, &str); 3] =
    [(Reduction::Blend, "blend"), (Reduction::NieTan, "nie_tan"), (Reduction::KarnikMendel, "karnik_mendel")];

impl RuleBase {
    /// Reads what [`Model::save`](learner::Model::save) wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let shape = Shape::load(from)?;
        let lower_shares = from.all_reals("lower_shares")?;
        let count = lower_shares.len();
        let weights = from.reals("weights", count * shape.outputs)?;
        let centres = from.all_reals("centres")?;
        let (lengths, inputs) = if from.has("condition_counts") {
            let lengths = from.counts("condition_counts", count, centres.len())?;
            (lengths, from.counts("condition_inputs", centres.len(), shape.inputs - 1)?)
        } else {
            (vec![shape.inputs; count], (0..shape.inputs).cycle().take(centres.len()).collect())
        };
        from.ensure("centres", lengths.iter().sum::<usize>() == centres.len(), "has the wrong length")?;
        let deviations = read_by_condition(from, "deviations", &lengths)?;
        let half_intervals = read_by_condition(from, "half_intervals", &lengths)?;

        let mut conditions = (0..centres.len()).map(|at| Condition {
            input: inputs[at],
            centre: centres[at],
            deviation: deviations[at],
            half_interval: half_intervals[at],
        });
        let rules = (0..count).map(|rule| Rule {
            conditions: conditions.by_ref().take(lengths[rule]).collect(),
            lower_share: lower_shares[rule],
            weights: weights[rule * shape.outputs..][..shape.outputs].to_vec(),
        });
        let mut base = Self::new(shape, rules.collect()).map_err(|error| from.damaged("rules", error))?;

        if from.has("margins") {
            base.margins = from.reals("margins", weights.len())?;
            let in_range = base.margins.iter().all(|margin| (0.0..=LARGEST).contains(margin));
            from.ensure("margins", in_range, "is out of range")?;
        }
        let name = from.text("reduction")?;
        let known = REDUCTIONS.iter().find(|(_, known)| *known == name);
        Ok(base.with_reduction(known.ok_or_else(|| from.damaged("reduction", "is not known"))?.0))
    }

    pub(super) fn write(&self, to: &mut Writer<'_>) {
        let rules: Vec<Vec<_>> =
            (0..self.units()).map(|rule| self.antecedents.conditions(rule).collect()).collect();
        self.shape.save(to);
        to.reals("lower_shares", &self.lower_shares);
        to.reals("weights", &self.weights);
        to.reals("centres", &rules.iter().flatten().map(|condition| condition.centre).collect::<Vec<_>>());
        if !self.antecedents.is_complete() {
            to.counts("condition_counts", rules.iter().map(Vec::len));
            to.counts("condition_inputs", rules.iter().flatten().map(|condition| condition.input));
        }
        write_by_condition(to, "deviations", &rules, |condition| condition.deviation);
        write_by_condition(to, "half_intervals", &rules, |condition| condition.half_interval);
        if !self.margins.is_empty() {
            to.reals("margins", &self.margins);
        }
        if let Some((_, name)) = REDUCTIONS.iter().find(|(reduction, _)| *reduction == self.reduction) {
            to.text("reduction", name);
        }
    }
}

/// Writes one value for each condition, or as `rule_NAME` one for each rule where that says the same.
fn write_by_condition(to: &mut Writer<'_>, name: &str, rules: &[Vec<Condition>], of: fn(&Condition) -> f64) {
    if rules.iter().all(|rule| rule.iter().all(|condition| of(condition) == of(&rule[0]))) {
        let values: Vec<_> = rules.iter().map(|rule| rule.first().map_or(0.0, of)).collect();
        to.reals(&format!("rule_{name}"), &values);
    } else {
        to.reals(name, &rules.iter().flatten().map(of).collect::<Vec<_>>());
    }
}

fn read_by_condition(from: &Reader<'_>, name: &str, lengths: &[usize]) -> Result<Vec<f64>, Error> {
    if from.has(name) {
        return from.reals(name, lengths.iter().sum());
    }
    let values = from.reals(&format!("rule_{name}"), lengths.len())?;
    Ok(values.iter().zip(lengths).flat_map(|(&value, &length)| std::iter::repeat_n(value, length)).collect())
}
