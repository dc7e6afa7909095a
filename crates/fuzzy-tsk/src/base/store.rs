//! A rule base in an archive.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Condition, Error, Predictor, Reader, Rule, Shape, Writer};

use super::set::Outline;
use super::{FuzzySet, LARGEST, RuleBase};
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
        base.read_written(from)?;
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
        if !self.straight.is_empty() {
            to.counts("straight_places", self.straight.iter().flat_map(|&(rule, input, _)| [rule, input]));
            to.reals(
                "straight_sets",
                &Vec::from_iter(self.straight.iter().flat_map(|&(.., set)| numbers(set))),
            );
        }
        for (at, (name, terms)) in self.names.inputs.iter().enumerate() {
            let mut to = to.section(&format!("input{at}"));
            to.text("name", name);
            to.reals("sets", &Vec::from_iter(terms.iter().flat_map(|&(_, set)| numbers(set))));
            terms.iter().enumerate().for_each(|(at, (term, _))| to.text(&format!("term{at}"), term));
        }
        self.names.outputs.iter().enumerate().for_each(|(at, name)| to.text(&format!("output{at}"), name));
    }

    /// Reads the trapezoids and the names, which only a rule base that was written by hand has.
    fn read_written(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        if from.has("straight_sets") {
            let sets = sets(from, "straight_sets")?;
            let places = from.counts("straight_places", 2 * sets.len(), usize::MAX)?;
            self.straight = places
                .as_chunks()
                .0
                .iter()
                .zip(sets)
                .map(|(&[rule, input], set)| (rule, input, set))
                .collect();
            from.ensure(
                "straight_places",
                self.straight.is_sorted_by_key(|condition| condition.0),
                "is out of order",
            )?;
        }
        for from in (0..self.shape.inputs)
            .map(|at| from.section(&format!("input{at}")))
            .take_while(|from| from.has("name"))
        {
            let term = |(at, set)| Ok((from.text(&format!("term{at}"))?.to_owned(), set));
            let terms =
                sets(&from, "sets")?.into_iter().enumerate().map(term).collect::<Result<_, Error>>()?;
            self.names.inputs.push((from.text("name")?.to_owned(), terms));
        }
        self.names.outputs = (0..self.shape.outputs)
            .map_while(|at| from.text(&format!("output{at}")).ok())
            .map(String::from)
            .collect();
        self.check_written().map_err(|error| from.damaged("rules", error))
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
    Ok(values.iter().zip(lengths).flat_map(|(&value, &length)| core::iter::repeat_n(value, length)).collect())
}

/// δ, whether it is a trapezoid, and its own numbers.
fn numbers(FuzzySet { shape, half_interval }: FuzzySet) -> [f64; 6] {
    match shape {
        Outline::Gaussian([centre, deviation]) => [half_interval, 0.0, centre, deviation, 0.0, 0.0],
        Outline::Trapezoid([a, b, c, d]) => [half_interval, 1.0, a, b, c, d],
    }
}

fn sets(from: &Reader<'_>, name: &str) -> Result<Vec<FuzzySet>, Error> {
    let set = |&[half_interval, kind, a, b, c, d]: &[f64; 6]| {
        if kind == 0.0 { FuzzySet::about(a, b) } else { FuzzySet::trapezoid(a, b, c, d) }
            .give_or_take(half_interval)
    };
    Ok(from.all_reals(name)?.as_chunks().0.iter().map(set).collect())
}
