//! Rules that compete: a zero-order TSK system with soft edges and a weighted mean.
//!
//! ```text
//! firingₖ = weightₖ × Π over its tests of the fit        hₖ = firingₖ / Σ firings        f = Σₖ hₖ wₖ
//! ```
//!
//! A rule *decides* the rows where it fires most, and is fitted so that its words are true of most of those.

mod descent;
mod draft;
mod finish;
mod growth;
mod pass;
mod structure;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Conclusion, Form, Origin, Statement, Test, Theory};
use learner::{Error, Shape, Task, require};
use metacog::revision::{Evidence, Revise};
use serde::{Deserialize, Serialize};

use self::descent::Free;
use super::Rulebook;
use super::table::Table;
use crate::short::{ShortRules, ShortRulesConfig};

/// The share of the rows that a rule decides, of which its words should be true.
const TRUTH: f64 = 0.8;
/// Rounds in which tests are added and dropped, and then the most in which they are only dropped.
const ROUNDS: (usize, usize) = (4, 8);
/// A split must promise the price of so many tests.
const SPLIT_PRICE: f64 = 3.0;
/// Beside given rules, there is always room for so many more.
const SPARE_RULES: usize = 2;
/// An edge that is given as crisp starts with a width of this many [scales](Contest::scale).
const FIRST_SLOPE: f64 = 0.25;

/// The settings of rules that compete.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CompetingRules {
    /// The most rules, unless more are given. `None` is 64, or two for each class if that is more.
    pub max_rules: Option<usize>,
    /// The most conditions in a rule that is learnt. `None` sets no limit.
    pub max_conditions: Option<usize>,
    /// Multiplies the pull of every condition towards being soft, or forgotten.
    pub decay: f64,
    /// How true each rule must be of its own rows. At 0, rules only have to blend well.
    pub clarity: f64,
    /// Multiplies the loss that a rule or a condition must save to stay.
    pub simplicity: f64,
    /// How many rows a given rule is worth.
    pub trust: f64,
    /// Whether to learn at all. If not, the given rules answer alone.
    pub refine: bool,
}

impl Default for CompetingRules {
    fn default() -> Self {
        Self {
            max_rules: None,
            max_conditions: None,
            decay: 1.0,
            clarity: 1.0,
            simplicity: 1.0,
            trust: 4.0,
            refine: true,
        }
    }
}

impl CompetingRules {
    /// Each unit of clarity leaves the same share of what is still untrue.
    fn truth_goal(&self) -> f64 {
        1.0 - (1.0 - TRUTH).powf(self.clarity)
    }
}

impl Revise for CompetingRules {
    type Fit = Rulebook;

    const GROWTH: f64 = 0.4;

    fn check(&self, task: Task, given: &Theory) -> Result<(), Error> {
        let Self { max_rules, max_conditions, decay, clarity, .. } = *self;
        ShortRules::new(
            Shape::regressor(1, 1),
            ShortRulesConfig { max_rules, max_conditions, decay, clarity },
        )?;
        require::within("simplicity", self.simplicity, 0.0..=1000.0)?;
        require::within("trust", self.trust, 0.0..=1e6)?;
        super::check_given(task, given, false)
    }

    fn revise(&self, evidence: Evidence<'_>) -> Rulebook {
        let (table, given) = (Table::new(evidence), evidence.given);
        let as_given =
            |(at, rule): (usize, &Statement)| Statement { origin: Origin::Given(at), ..rule.clone() };
        let mut theory =
            Theory { form: Form::Competing, rules: given.rules.iter().enumerate().map(as_given).collect() };
        if self.refine && table.rows > 0 {
            let anchors: Vec<_> =
                given.rules.iter().enumerate().map(|(at, rule)| Rule::given(&table, at, rule)).collect();
            theory = Contest::new(&table, *self, &anchors).run(evidence.seed).finish(given);
        }
        Rulebook::new(theory, evidence.shape, evidence.units)
    }
}

#[derive(Debug, Clone, PartialEq)]
struct Rule {
    tests: Vec<Test>,
    weight: f64,
    /// w: votes, or values in the table's standard units.
    conclusion: Vec<f64>,
    /// Its position among the given rules.
    given: Option<usize>,
    is_fixed: bool,
    /// For each class, the running share of all rows that it explains.
    tallies: Vec<f64>,
    /// λ, and the running number of rows that it decides in a step.
    strictness: f64,
    traffic: f64,
}

impl Rule {
    fn new(tests: Vec<Test>, conclusion: Vec<f64>) -> Self {
        let tallies = conclusion.iter().map(|vote| 0.1 * vote).collect();
        Self {
            tests,
            weight: 1.0,
            conclusion,
            given: None,
            is_fixed: false,
            tallies,
            strictness: 0.0,
            traffic: 0.0,
        }
    }

    fn given(table: &Table, at: usize, rule: &Statement) -> Self {
        let mut conclusion = rule
            .conclusion
            .spelt_out(table.outputs, |target| table.units.get(target).map_or(0.0, |unit| unit.centre));
        if let Conclusion::Values(_) = rule.conclusion {
            conclusion
                .iter_mut()
                .zip(&table.units)
                .for_each(|(value, unit)| *value = ((*value - unit.centre) / unit.spread).clamp(-1e6, 1e6));
        }
        Self {
            weight: rule.weight,
            given: Some(at),
            is_fixed: rule.is_fixed,
            ..Self::new(rule.tests().cloned().collect(), conclusion)
        }
    }

    /// Whether the rows that it covers are no nearer its conclusion than rows in general, by more than `trust` nats.
    /// Left in, it would only be fitted into silence.
    fn is_refuted(&self, table: &Table, trust: f64) -> bool {
        let covers = table.firings(&self.tests, true, table.weights.len());
        let sum = |of: &dyn Fn(usize) -> f64| {
            (0..table.rows).map(|row| covers[row] * table.weights[row] * of(row)).sum::<f64>()
        };
        let rows = sum(&|_| 1.0);
        let against = if table.classifies {
            let class = learner::best_class(&self.conclusion).unwrap_or(0);
            let (hits, usual) =
                (sum(&|row| f64::from(table.classes[row] == class)), table.class_shares()[class]);
            // Votes are more extreme than rates, so it is taken to claim only half of its lead.
            let claimed = usual.midpoint(self.conclusion[class]);
            let is_idle = claimed > usual && hits < rows * (usual + usual.min(claimed - usual) / 2.0);
            f64::from(is_idle)
                * (hits * (usual / claimed).ln() + (rows - hits) * ((1.0 - usual) / (1.0 - claimed)).ln())
        } else {
            let against = |(value, targets): (&f64, &Vec<f64>)| -value * sum(&|row| targets[row]);
            self.conclusion.iter().zip(&table.targets).map(against).sum()
        };
        !self.is_fixed && !self.tests.is_empty() && against > trust
    }

    /// Its own test of the same column that faces the same way.
    fn counterpart(&self, test: &Test) -> Option<&Test> {
        let matches = |own: &&Test| match (&own.check, &test.check) {
            (Check::Edge { side: a, .. }, Check::Edge { side: b, .. }) => a == b,
            (own, other) => own == other,
        };
        self.tests.iter().filter(|own| (own.input, own.part) == (test.input, test.part)).find(matches)
    }
}

struct Contest<'a> {
    table: &'a Table,
    settings: CompetingRules,
    /// The rules as they were given.
    given: &'a [Rule],
    rules: Vec<Rule>,
    /// v: the running mean of the squared error, which turns a regression's errors into nats.
    variance: f64,
    /// The least and greatest value of each target.
    ranges: Vec<(f64, f64)>,
    /// The batch that was last used.
    cursor: usize,
}

impl<'a> Contest<'a> {
    fn new(table: &'a Table, settings: CompetingRules, given: &'a [Rule]) -> Self {
        let range = |values: &Vec<f64>| {
            values.iter().fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)))
        };
        let ranges = table.targets.iter().map(range).collect();
        let rules = given.iter().filter(|rule| !rule.is_refuted(table, settings.trust)).cloned().collect();
        Self { table, settings, given, rules, variance: 0.3, ranges, cursor: 0 }
    }

    fn room(&self) -> usize {
        let classes = if self.table.classifies { self.table.outputs } else { 0 };
        self.settings.max_rules.unwrap_or((2 * classes).max(64)).max(self.given.len())
    }

    /// The distance that holds about a third of a column's rows around an edge, as a normal's deviation does at its middle.
    fn scale(&self, test: &Test) -> f64 {
        let (feature, Check::Edge { at, .. }) = (self.table.feature(test), &test.check) else { return 1.0 };
        let (place, reach) = (feature.place(*at).round() as usize, feature.marks.len().div_ceil(6));
        let ends = feature
            .marks
            .get(place.saturating_sub(reach))
            .zip(feature.marks.get(place + reach).or(feature.marks.last()));
        ends.filter(|_| feature.is_ordered)
            .map(|(low, high)| high - low)
            .filter(|span| span.is_normal())
            .unwrap_or(test.width().max(1e-300))
    }

    /// The steps in a round.
    fn round(&self) -> usize {
        32 + (2 * self.table.rows.min(10_000) / 3).isqrt()
    }

    /// The rule that asks nothing.
    fn plainest(&self) -> Rule {
        Rule::new(
            Vec::new(),
            if self.table.classifies { self.table.class_shares() } else { vec![0.0; self.table.outputs] },
        )
    }

    fn run(mut self, seed: u64) -> Self {
        let mut drafted = draft::rules(self.table, &self.settings, seed).unwrap_or_default();
        if !self.rules.is_empty() {
            self.join(&mut drafted);
        }
        self.rules.extend(drafted);
        if self.rules.is_empty() {
            self.rules.push(self.plainest());
        }
        let (round, price) = (self.round(), self.price());
        self.descend(2 * round, 1.0, Free::All);
        let adding = ROUNDS.0;
        for at in 0..adding + ROUNDS.1 {
            let is_joined = self.join_siblings(price);
            let mut appraisals = self.appraise();
            let mut has_changed = self.drop_rules(&appraisals, price) || is_joined;
            if has_changed {
                self.descend(round / 2, 0.7, Free::All);
                appraisals = self.appraise();
            }
            has_changed |= self.drop_tests(&appraisals, price);
            if at < adding {
                self.descend(round / 2, 0.7, Free::All);
                self.add_tests(price);
                self.split_rules(SPLIT_PRICE * price, at);
            } else if !has_changed {
                break;
            }
            self.descend(round, 1.0, Free::All);
        }
        self.descend(3 * round, 0.7, Free::All);
        self
    }

    /// Keeps the drafted rules that add most to the given ones, and gives crisp edges a slope to learn on.
    fn join(&mut self, drafted: &mut Vec<Rule>) {
        let slopes: Vec<Vec<_>> = self
            .rules
            .iter()
            .map(|rule| rule.tests.iter().map(|test| FIRST_SLOPE * self.scale(test)).collect())
            .collect();
        for (rule, slopes) in self.rules.iter_mut().zip(slopes).filter(|(rule, _)| !rule.is_fixed) {
            for (test, slope) in rule.tests.iter_mut().zip(slopes) {
                if let Check::Edge { width: width @ 0.0, .. } = &mut test.check {
                    (*width, test.floor) = (slope, 0.0);
                }
            }
        }
        let with = |rule: &Rule| -self.loss(&[&self.rules[..], core::slice::from_ref(rule)].concat());
        let best = super::ranked(drafted.iter().map(with))
            .into_iter()
            .take(drafted.len().saturating_sub(self.rules.len()).max(SPARE_RULES));
        *drafted = best.map(|at| drafted[at].clone()).collect();
    }
}
