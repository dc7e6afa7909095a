//! The scorecard: a zero-order TSK system with ramps and a weighted sum.
//!
//! ```text
//! score = start + Σ over rules of points × Π over its tests of the fit
//! ```
//!
//! The search lowers the loss, plus a price for each thing that a reader must take in, plus a fine for each rule that would mislead.

mod edges;
mod finish;
mod moves;
mod points;
mod scan;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Conclusion, Form, Origin, Statement, Test, Theory};
use learner::{Error, Random, Task, best_class, require};
use metacog::revision::{Evidence, Revise};
use serde::{Deserialize, Serialize};

use self::points::{Card, PINNED, Prior, Rows, Rule};
use super::Rulebook;
use super::table::{Feature, Table};

/// The share of a rule's firing that must fall on the rows where its words hold, and of its silence on the others.
const TRUTH: f64 = 0.7;
const LONGEST_RULE: usize = 4;

/// The search grows to this many times the limit before it prunes.
const OVERSHOOT: f64 = 1.3;
/// The first cycle works on so many rows, and neither on more rows × scores than `CELLS`. The points are fitted on all.
const FIRST_ROWS: usize = 8000;
const CELLS: usize = 100_000;

/// Prices in nats: for a condition, and more for each after a rule's first.
const CONDITION_PRICE: f64 = 3.0;
const LENGTH_PRICE: f64 = 2.0;
/// These multiply the logarithm of the number of ramps, and of lists, from which one was chosen.
const CHOICE_PRICES: (f64, f64) = (1.0, 1.5);
/// The fine for a rule that would mislead, in nats a row.
const FINE: f64 = 0.01;
/// The pull of points towards 0, for classes and for numbers.
const RIDGES: (f64, f64) = (0.4, 3.0);
/// The log odds that a given rule starts with if it only names a class.
const NAMED_CLASS: f64 = 2.0;

/// The settings of the scorecard's search.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scorecard {
    /// The most conditions on the card, unless more are given.
    pub max_conditions: usize,
    /// Multiplies the loss that a condition must save to stay.
    pub simplicity: f64,
    /// How many rows a given rule is worth.
    pub trust: f64,
    /// Whether to learn at all. If not, the given rules answer alone.
    pub refine: bool,
}

impl Default for Scorecard {
    fn default() -> Self {
        Self { max_conditions: 40, simplicity: 1.0, trust: 4.0, refine: true }
    }
}

impl Revise for Scorecard {
    type Fit = Rulebook;

    fn check(&self, task: Task, given: &Theory) -> Result<(), Error> {
        require::within("max_conditions", self.max_conditions, 1..=400)?;
        require::within("simplicity", self.simplicity, 0.0..=1000.0)?;
        require::within("trust", self.trust, 0.0..=1e6)?;
        require::within("given conditions", given.conditions(), 0..=400)?;
        super::check_given(task, given, true)
    }

    fn revise(&self, evidence: Evidence<'_>) -> Rulebook {
        let table = Table::new(evidence);
        let is_learnable = self.refine && table.rows > 0 && table.outputs > usize::from(table.classifies);
        let theory = if is_learnable {
            Search::new(&table, *self, evidence).run()
        } else {
            as_given(&table, evidence.given)
        };
        Rulebook::new(theory, evidence.shape, evidence.units)
    }
}

/// A given rule's points for each class or target, in the user's units.
fn points_of(table: &Table, rule: &Statement) -> Vec<f64> {
    let mean = |output: usize| table.units.get(output).map_or(0.0, |unit| unit.centre);
    let zero = |output| if rule.items.is_empty() { mean(output) } else { 0.0 };
    match &rule.conclusion {
        Conclusion::Votes(_) => {
            let votes = rule.conclusion.spelt_out(table.outputs, |_| 0.0);
            let least = votes.iter().copied().fold(1.0, f64::min);
            // An OTHERWISE is half as strong as a rule, so that one rule is enough to overturn it.
            let most = if rule.items.is_empty() { NAMED_CLASS / 2.0 } else { NAMED_CLASS };
            votes.iter().map(|vote| (10.0 * (vote / least).ln().min(most)).round() / 10.0).collect()
        }
        Conclusion::Values(_) => {
            let values = rule.conclusion.spelt_out(table.outputs, mean);
            values
                .iter()
                .enumerate()
                .map(|(output, value)| (value - mean(output) + zero(output)).clamp(-1e300, 1e300))
                .collect()
        }
        other => other.spelt_out(table.outputs, zero),
    }
}

/// The given rules as a card. With no start of their own, they start from the targets' means.
fn as_given(table: &Table, given: &Theory) -> Theory {
    let with_points = |(at, rule): (usize, &Statement)| {
        let points = points_of(table, rule)
            .into_iter()
            .enumerate()
            .filter(|&(output, points)| points != 0.0 || rule.conclusion.pairs()[0].0 == output);
        let conclusion = if let Conclusion::Points(_) = rule.conclusion {
            rule.conclusion.clone()
        } else {
            Conclusion::Points(points.collect())
        };
        Statement { conclusion, weight: 1.0, origin: Origin::Given(at), ..rule.clone() }
    };
    let (starts, mut rules): (Vec<_>, Vec<_>) =
        given.rules.iter().enumerate().map(with_points).partition(|rule| rule.items.is_empty());
    let means = (0..table.outputs).map(|output| {
        table
            .units
            .get(output)
            .map_or(0.0, |unit| learner::cells::rounded_beside(unit.centre, unit.spread / 1e4))
    });
    // A class that no rule names would only blur what the total stands for.
    let is_named = |output: usize| {
        rules.is_empty()
            || rules.iter().any(|rule| rule.conclusion.pairs().iter().any(|pair| pair.0 == output))
    };
    let means =
        means.enumerate().filter(|&(output, _)| !table.units.is_empty() || is_named(output)).collect();
    rules.push(starts.into_iter().next().unwrap_or_else(|| Statement::new([], Conclusion::Points(means))));
    Theory { form: Form::Scorecard, rules }
}

/// Whether two tests on one column face the same way.
fn same_side(a: &Test, b: &Test) -> bool {
    match (&a.check, &b.check) {
        (Check::Edge { side: a, .. }, Check::Edge { side: b, .. }) => a.sign() == b.sign(),
        (Check::Among { negated: a, .. }, Check::Among { negated: b, .. }) => a == b,
        _ => false,
    }
}

struct Search<'a> {
    rows: Rows<'a>,
    card: Card,
    settings: Scorecard,
    given: &'a Theory,
    /// The features that are scanned under a parent.
    shortlist: Vec<usize>,
    random: Random,
    next_id: usize,
}

impl<'a> Search<'a> {
    fn new(table: &'a Table, settings: Scorecard, Evidence { given, seed, .. }: Evidence<'a>) -> Self {
        let shares = if table.classifies { table.class_shares() } else { Vec::new() };
        // Of two classes, points go to the one that the given rules speak of, or else to the rarer.
        let named = given
            .rules
            .iter()
            .find(|rule| !rule.items.is_empty())
            .and_then(|rule| rule.conclusion.pairs().first());
        let positive =
            (shares.len() == 2).then(|| named.map_or(1 - best_class(&shares).unwrap_or(0), |pair| pair.0));
        let rows = Rows::new(table, FIRST_ROWS.min(CELLS / table.outputs).max(1000), positive);
        let usual = |score: usize| match positive {
            Some(class) => (shares[class] / shares[1 - class]).ln(),
            None => shares.get(score).map_or(0.0, |share| share.ln()),
        };
        let points: Vec<_> = (0..rows.scores()).map(usual).collect();
        let priors = points.iter().map(|&centre| Prior { centre, pull: 1e-3 }).collect();
        let start = Rule { id: 0, tests: Vec::new(), given: None, points, priors, seen: rows.see(&[]) };
        let card = rows.card(vec![start]);
        let mut search = Self {
            rows,
            card,
            settings,
            given,
            shortlist: Vec::new(),
            random: Random::new(seed),
            next_id: 1,
        };

        let mut rules = search.card.rules.clone();
        for (at, rule) in given.rules.iter().enumerate() {
            // Each row of a class tells about a quarter as much of its log odds as a row of a number does of its mean.
            let pull = if rule.is_fixed {
                PINNED
            } else {
                settings.trust * if table.classifies { 0.25 } else { 1.0 } + 1e-3
            };
            let points = search.given_points(at);
            let priors = points.iter().map(|&centre| Prior { centre, pull }).collect();
            let rule =
                Rule { given: Some(at), points, priors, ..search.new_rule(rule.tests().cloned().collect()) };
            if rule.tests.is_empty() { rules[0] = rule } else { rules.push(rule) }
        }
        search.card = search.rows.settle(&search.card, rules, 20);
        search
    }

    fn run(mut self) -> Theory {
        let table = self.rows.table;
        self.cycle();
        self.widen(CELLS / self.rows.scores());
        let first = self.card.clone();
        self.cycle();
        if self.cost(&first) < self.cost(&self.card) {
            self.card = first;
        }
        self.widen(table.rows);
        self.finish()
    }

    /// Grows past the limit, and then keeps the best.
    fn cycle(&mut self) {
        let budget = self.settings.max_conditions.max(self.given.conditions());
        // A condition may come in a little under its price, as others may then make it pay.
        let (mut pool, enough) = (Vec::new(), -0.5 * self.condition_price());
        for step in 0..3 * budget {
            let is_full = self.card.conditions() as f64 >= OVERSHOOT * budget as f64;
            if is_full || !(self.grow(&mut pool, enough, false) || self.grow(&mut pool, enough, true)) {
                break;
            } else if step % 3 == 1 {
                self.tune(1);
            }
        }
        self.swap();
        self.tune(3);
        for step in 0.. {
            if !self.prune(budget) {
                break;
            } else if step % 4 == 3 {
                self.tune(1);
            }
        }
        self.swap();
        self.unmask();
        self.tune(5);
    }

    /// Goes on with up to so many rows, if that is more.
    fn widen(&mut self, rows: usize) {
        if self.rows.table.span(rows) > self.rows.span {
            self.rows = Rows::new(self.rows.table, rows, self.rows.positive);
            let seen = |rule: &Rule| Rule { seen: self.rows.see(&rule.tests), ..rule.clone() };
            let card = self.rows.card(self.card.rules.iter().map(seen).collect());
            self.card = self.rows.settle(&card, card.rules.clone(), 5);
        }
    }

    fn new_rule(&mut self, tests: Vec<Test>) -> Rule {
        let (scores, seen) = (self.rows.scores(), self.rows.see(&tests));
        self.next_id += 1;
        let priors = vec![Prior { centre: 0.0, pull: self.ridge() }; scores];
        Rule { id: self.next_id, tests, given: None, points: vec![0.0; scores], priors, seen }
    }

    /// The points of a given rule, for each score.
    fn given_points(&self, at: usize) -> Vec<f64> {
        let (table, rule) = (self.rows.table, &self.given.rules[at]);
        let points = points_of(table, rule);
        let scaled = |(unit, points): (&learner::theory::Unit, &f64)| {
            ((points - if rule.items.is_empty() { unit.centre } else { 0.0 }) / unit.spread).clamp(-1e6, 1e6)
        };
        match self.rows.positive {
            Some(class) => vec![(points[class] - points[1 - class]).clamp(-1e6, 1e6)],
            None if table.classifies => points.iter().map(|points| points.clamp(-1e6, 1e6)).collect(),
            None => table.units.iter().zip(&points).map(scaled).collect(),
        }
    }

    fn was_given(&self, test: &Test, rule: Option<usize>) -> bool {
        rule.is_some_and(|at| self.given.rules[at].tests().any(|given| given == test))
    }

    fn is_fixed(&self, rule: &Rule) -> bool {
        rule.given.is_some_and(|at| self.given.rules[at].is_fixed)
    }

    fn ridge(&self) -> f64 {
        if self.rows.table.classifies { RIDGES.0 } else { RIDGES.1 }
    }

    fn condition_price(&self) -> f64 {
        self.settings.simplicity * CONDITION_PRICE * (self.rows.count / 2000.0).powf(0.25).min(1.0)
    }

    fn fine(&self) -> f64 {
        FINE * self.rows.count + 2.0 * self.condition_price()
    }

    /// For a ramp that spans so many bins. A steep one was chosen from more.
    fn ramp_price(&self, feature: &Feature, span: f64) -> f64 {
        CHOICE_PRICES.0 * ((feature.marks.len().max(2) - 1) as f64 / span.max(1.0)).ln()
    }

    fn list_price(&self, feature: &Feature, length: usize) -> f64 {
        let choices = if feature.is_ordered {
            2
        } else {
            (feature.marks.len() + usize::from(feature.has_blanks)).max(2)
        };
        CHOICE_PRICES.1 * (length as f64 - 0.5) * (choices as f64 / 2.0).ln()
    }

    /// What was given has a negative price, so it stays unless the rows speak against it.
    fn price(&self, tests: &[Test], given: Option<usize>) -> f64 {
        let price = |(at, test): (usize, &Test)| {
            let feature = self.rows.table.feature(test);
            let choice = match test.check {
                _ if self.was_given(test, given) => return -self.settings.trust / 4.0,
                Check::Edge { at, width, .. } => {
                    self.ramp_price(feature, feature.place(at + width) - feature.place(at - width))
                }
                Check::Among { ref values, blank, .. } => {
                    self.list_price(feature, values.len() + usize::from(blank))
                }
                Check::About { .. } => 0.0,
            };
            choice + self.condition_price() + if at > 0 { LENGTH_PRICE } else { 0.0 }
        };
        let trust = if given.is_some() && !tests.is_empty() { self.settings.trust } else { 0.0 };
        tests.iter().enumerate().map(price).sum::<f64>() - trust
    }

    /// Whether it neither covers nor leaves out so few rows that they could be told from its figures.
    fn is_wide(&self, rule: &Rule) -> bool {
        rule.seen.cover.count.min(self.rows.count - rule.seen.cover.count) >= self.rows.table.least
    }

    fn are_twins(&self, a: &Rule, b: &Rule) -> bool {
        a.seen.cover.is_like(&b.seen.cover, self.rows.count, true)
    }

    /// The loss, the prices, and a fine for each learnt rule that repeats another, is too narrow, or has points that go against the rate on its rows.
    fn cost(&self, card: &Card) -> f64 {
        let faults = |(at, rule): (usize, &Rule)| {
            let others = card
                .rules
                .iter()
                .enumerate()
                .skip(1)
                .filter(|&(other, rule)| other < at || rule.given.is_some());
            let is_contrary = linalg_core::kernels::dot(&rule.points, &rule.seen.lifts) < 0.0;
            others.filter(|(_, other)| self.are_twins(rule, other)).count()
                + usize::from(is_contrary)
                + usize::from(!self.is_wide(rule))
        };
        let faults: usize =
            card.rules.iter().enumerate().skip(1).filter(|(_, rule)| rule.given.is_none()).map(faults).sum();
        let prices: f64 = card.rules.iter().map(|rule| self.price(&rule.tests, rule.given)).sum();
        card.loss + prices + faults as f64 * self.fine()
    }
}
