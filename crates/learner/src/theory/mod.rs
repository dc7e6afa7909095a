//! Rules on a table's own [cells](crate::cells), in the user's units: what a learner starts from, or hands over to be read.

mod store;
mod test;

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use serde::Serialize;

pub use self::test::{Check, LEAST_FIT, Part, SHOULDER, Side, Test};

/// The most rules in a theory, and the most items in a rule.
pub const MAX_RULES: usize = 2000;
/// The vote of a conclusion that names one class and no figure.
pub const SURE: f64 = 0.995;
/// The weight of an `OTHERWISE` that names none. It beats a rule of which a test clearly fails.
pub const OTHERWISE_WEIGHT: f64 = 0.1;

/// How rules give an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// Each has a say in proportion to its weight times its tests' [soft fits](Test::soft_log_fit).
    #[default]
    Competing,
    /// Each adds its points times its tests' [fits](Test::fit). The last has no tests, and is the start.
    Scorecard,
    /// Each holds or not. A fact holds if any rule for it does, and the first rule for a class that holds decides.
    Logic,
    /// Each is a path down a tree, so just one holds of a row. That is the one that [fires](crate::Model::firings).
    Tree,
}

/// Some rules. Every rule for a fact comes before those that use it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Theory {
    /// How they give an answer.
    pub form: Form,
    /// The rules.
    pub rules: Vec<Statement>,
}

/// One rule.
#[derive(Debug, Clone, PartialEq)]
pub struct Statement {
    /// What it asks. With no items it is the start of a scorecard, or else the `OTHERWISE`.
    pub items: Vec<Item>,
    /// How many of the items must hold, each counted [so many times](Item::times). `None` is all.
    pub at_least: Option<u32>,
    /// What follows.
    pub conclusion: Conclusion,
    /// Multiplies its say among rules that compete.
    pub weight: f64,
    /// Whether learning must leave it as it is.
    pub is_fixed: bool,
    /// Where it came from.
    pub origin: Origin,
}

/// One thing that a rule asks.
#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    /// What it looks at.
    pub signal: Signal,
    /// Whether that must be false.
    pub negated: bool,
    /// How much it counts towards [`Statement::at_least`].
    pub times: u32,
}

/// Something that is true of a row or not.
#[derive(Debug, Clone, PartialEq)]
pub enum Signal {
    /// A test of a cell.
    Test(Test),
    /// The fact of this number.
    Fact(usize),
}

/// What a rule concludes. Each pair is a class or a target, and a figure.
#[derive(Debug, Clone, PartialEq)]
pub enum Conclusion {
    /// Points to add: log odds, or the target's units.
    Points(Vec<(usize, f64)>),
    /// Shares of the rule's say. The classes that are not named divide the rest.
    Votes(Vec<(usize, f64)>),
    /// The targets' values.
    Values(Vec<(usize, f64)>),
    /// The fact of this number.
    Fact(usize),
}

/// Whether a rule was given to the learner, and if so which of those it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// It was learnt.
    New,
    /// It is as it was given.
    Given(usize),
    /// Learning has changed it.
    Changed(usize),
}

/// Maps a learner's output z to the user's units: `centre + spread · z`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)] // The formula says it.
pub struct Unit {
    pub centre: f64,
    pub spread: f64,
}

impl Unit {
    /// For a learner that is given the user's own numbers.
    pub const SAME: Self = Self { centre: 0.0, spread: 1.0 };
}

impl From<Test> for Item {
    fn from(test: Test) -> Self {
        Self { signal: Signal::Test(test), negated: false, times: 1 }
    }
}

impl Conclusion {
    /// Its pairs. A fact has none.
    pub fn pairs(&self) -> &[(usize, f64)] {
        match self {
            Self::Points(pairs) | Self::Votes(pairs) | Self::Values(pairs) => pairs,
            Self::Fact(_) => &[],
        }
    }

    /// A figure for each of so many outputs. Votes are above 0 and sum to 1. Otherwise `unnamed` gives those that it lacks.
    pub fn spelt_out(&self, outputs: usize, unnamed: impl Fn(usize) -> f64) -> Vec<f64> {
        const LEAST_VOTE: f64 = 1e-6;
        let pairs = || self.pairs().iter().filter(|(output, _)| *output < outputs);
        let mut figures: Vec<_> = (0..outputs).map(unnamed).collect();
        if let Self::Votes(_) = self {
            let rest = 1.0 - pairs().map(|(_, vote)| vote).sum::<f64>();
            figures.fill(rest / outputs.saturating_sub(pairs().count()).max(1) as f64);
        }
        pairs().for_each(|&(output, figure)| figures[output] = figure);
        if let Self::Votes(_) = self {
            let total: f64 = figures.iter().map(|vote| vote.max(LEAST_VOTE)).sum();
            figures.iter_mut().for_each(|vote| *vote = vote.max(LEAST_VOTE) / total);
        }
        figures
    }
}

impl Statement {
    /// A learnt rule that asks for all of `tests`.
    pub fn new(tests: impl IntoIterator<Item = Test>, conclusion: Conclusion) -> Self {
        let items = tests.into_iter().map(Item::from).collect();
        Self { items, at_least: None, conclusion, weight: 1.0, is_fixed: false, origin: Origin::New }
    }

    /// Its items that test a cell.
    pub fn tests(&self) -> impl Iterator<Item = &Test> + Clone {
        self.items.iter().filter_map(|item| match &item.signal {
            Signal::Test(test) => Some(test),
            Signal::Fact(_) => None,
        })
    }

    /// Whether it asks only for all of some tests, and concludes no fact.
    pub fn is_flat(&self) -> bool {
        let is_plain = |item: &Item| matches!(item.signal, Signal::Test(_)) && !item.negated;
        self.at_least.is_none()
            && self.items.iter().all(is_plain)
            && !matches!(self.conclusion, Conclusion::Fact(_))
    }

    /// The count that its items must reach.
    pub fn needed(&self) -> u32 {
        self.at_least.unwrap_or_else(|| self.items.iter().map(|item| item.times).sum())
    }
}

impl Theory {
    /// The number of its facts.
    pub fn facts(&self) -> usize {
        let fact = |rule: &Statement| if let Conclusion::Fact(fact) = rule.conclusion { fact + 1 } else { 0 };
        self.rules.iter().map(fact).max().unwrap_or(0)
    }

    /// The number of classes or targets, up to the last that it names.
    pub fn outputs(&self) -> usize {
        self.rules
            .iter()
            .flat_map(|rule| rule.conclusion.pairs())
            .map(|(output, _)| output + 1)
            .max()
            .unwrap_or(0)
    }

    /// The number of items in all its rules.
    pub fn conditions(&self) -> usize {
        self.rules.iter().map(|rule| rule.items.len()).sum()
    }

    /// Writes whether each rule's words hold of a row. An `OTHERWISE` holds where no rule for an output does.
    pub fn covers(&self, cells: &[f64], holds: &mut Vec<bool>) {
        let (mut facts, mut is_covered) = (vec![false; self.facts()], false);
        holds.clear();
        for rule in &self.rules {
            let is_true = |item: &&Item| match &item.signal {
                Signal::Test(test) => test.holds(test.read(cells)) != item.negated,
                Signal::Fact(fact) => facts.get(*fact).is_some_and(|&holds| holds) != item.negated,
            };
            let is_met = match rule.at_least {
                Some(needed) => {
                    rule.items.iter().filter(is_true).map(|item| item.times).sum::<u32>() >= needed
                }
                None => rule.items.iter().all(|item| is_true(&item)),
            };
            match rule.conclusion {
                Conclusion::Fact(fact) => facts[fact] |= is_met,
                _ => is_covered |= is_met && !rule.items.is_empty(),
            }
            holds.push(is_met);
        }
        if self.form != Form::Scorecard {
            let defaults = self.rules.iter().zip(holds).filter(|(rule, _)| rule.items.is_empty());
            defaults.for_each(|(_, holds)| *holds = !is_covered);
        }
    }

    /// The rule that decides a row if the rules are read as [logic](Form::Logic), from what [`Theory::covers`] wrote.
    pub fn first_to_conclude(&self, holds: &[bool]) -> Option<usize> {
        (self.rules.iter().zip(holds)).position(|(rule, &holds)| holds && !rule.conclusion.pairs().is_empty())
    }

    /// Visits every test, to change it.
    pub fn visit_tests(&mut self, visit: &mut dyn FnMut(&mut Test)) {
        for item in self.rules.iter_mut().flat_map(|rule| &mut rule.items) {
            if let Signal::Test(test) = &mut item.signal {
                visit(test);
            }
        }
    }
}
