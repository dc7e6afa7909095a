//! From fitted rules to those that are printed. The rounded numbers are the model.

use learner::best_class;
use learner::cells::{decimal, rounded_beside};
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Conclusion, Form, LEAST_FIT, Origin, SURE, Statement, Test, Theory};

use super::super::ranked;
use super::descent::Free;
use super::structure::Appraisal;
use super::{Contest, Rule};

/// A figure is left unsaid if that costs under so many nats.
const UNSAID: f64 = 1.0;
/// An edge and its width are rounded to so many steps in the width, or more.
const GRID: f64 = 6.0;
/// Rules whose truth is this far under its goal are fitted again, up to so many times.
const SHORTFALL: f64 = 0.03;
const INSISTENCE: usize = 5;
/// A conclusion names up to so many classes.
const MOST_NAMED: usize = 4;

/// The nearest of 1, 1.5, 2, 3, 5 and 7 times a power of ten.
fn roughly(value: f64) -> f64 {
    let exponent = value.log10().floor() as i32;
    let near = [10.0, 15.0, 20.0, 30.0, 50.0, 70.0, 100.0].map(|digits| decimal(digits, exponent - 1));
    near.into_iter().min_by(|a, b| (a / value).ln().abs().total_cmp(&(b / value).ln().abs())).unwrap_or(value)
}

impl Rule {
    /// Beside `not blank`, an edge must not say `or blank`. It then fits a blank by half, which the other test makes up for.
    fn speak_once_of_blanks(&mut self) {
        let is_not_blank =
            |test: &Test| matches!(test.check, Check::Among { blank: true, negated: true, .. });
        for list in Vec::from_iter((0..self.tests.len()).filter(|&at| is_not_blank(&self.tests[at]))) {
            for at in 0..self.tests.len() {
                if self.tests[at].input == self.tests[list].input
                    && let Check::Edge { or_blank: or_blank @ true, .. } = &mut self.tests[at].check
                {
                    *or_blank = false;
                    self.tests[list].floor = (2.0 * self.tests[list].floor).min(0.7);
                }
            }
        }
    }
}

impl Contest<'_> {
    pub(super) fn finish(mut self, given: &Theory) -> Theory {
        let (table, steps) = (self.table, self.round());
        self.restore_given();
        self.rules.iter_mut().filter(|rule| !rule.is_fixed).for_each(Rule::speak_once_of_blanks);
        let mut appraisals = Vec::new();
        for attempt in 0.. {
            self.say(Free::Widths, |test| {
                let feature = table.feature(test);
                if let Check::Edge { at, width, .. } = &mut test.check
                    && *width > 0.0
                {
                    *at = feature.said_at(*at, *width, GRID);
                }
            });
            appraisals = self.appraise();
            let is_untrue = attempt < INSISTENCE && self.insist(&appraisals);
            if !self.drop_rules(&appraisals, f64::MIN) && !is_untrue {
                break;
            }
            self.descend(steps, 0.7, Free::All);
        }
        self.say(Free::Weights, |test| {
            let feature = table.feature(test);
            if let Check::Edge { width, .. } = &mut test.check
                && *width > 0.0
            {
                *width = feature.said_width(*width, GRID);
            }
        });
        self.leave_unsaid();
        self.rules
            .iter_mut()
            .filter(|rule| !rule.is_fixed)
            .for_each(|rule| rule.weight = roughly(rule.weight));
        self.say(Free::Conclusions, |test| {
            test.floor = if test.floor < 2.0 * LEAST_FIT { 0.0 } else { roughly(test.floor) }
        });
        if let [Rule { given: None, .. }] = self.rules[..] {
            self.rules[0] = Rule { weight: learner::theory::OTHERWISE_WEIGHT, ..self.plainest() };
        }

        let mut order = ranked(appraisals.iter().map(|appraisal| appraisal.decided));
        let key = |rule: &Rule| {
            if table.classifies {
                best_class(&rule.conclusion).unwrap_or(0) as f64
            } else {
                rule.conclusion[0]
            }
        };
        order.sort_by(|&a, &b| key(&self.rules[a]).total_cmp(&key(&self.rules[b])));
        order
            .sort_by_key(|&at| (self.rules[at].tests.is_empty(), self.rules[at].given.unwrap_or(usize::MAX)));
        let statement = |at: usize| self.statement(&self.rules[at], &appraisals[at], given);
        Theory { form: Form::Competing, rules: order.into_iter().map(statement).collect() }
    }

    /// If the rules fall well short of their truth, raises the price on those at fault, and says so.
    fn insist(&mut self, appraisals: &[Appraisal]) -> bool {
        let goal = self.settings.truth_goal() - SHORTFALL;
        let lack = |appraisal: &Appraisal| goal * appraisal.decided - appraisal.truly;
        let is_short = self
            .rules
            .iter()
            .zip(appraisals)
            .filter(|(rule, _)| !rule.is_fixed)
            .map(|(_, own)| lack(own))
            .sum::<f64>()
            > 0.0;
        for (rule, _) in self.rules.iter_mut().zip(appraisals).filter(|(_, own)| is_short && lack(own) > 0.0)
        {
            rule.strictness = 2.0 * rule.strictness + 0.2;
        }
        is_short
    }

    /// Rounds the tests of every rule that may change, and refits what is still `free`.
    fn say(&mut self, free: Free, round: impl Fn(&mut Test)) {
        for rule in self.rules.iter_mut().filter(|rule| !rule.is_fixed) {
            let anchor = rule.given.map(|at| &self.given[at]);
            rule.tests
                .iter_mut()
                .filter(|test| anchor.is_none_or(|anchor| !anchor.tests.contains(test)))
                .for_each(&round);
        }
        self.descend(self.round(), 0.4, free);
    }

    /// Keeps a change if it costs under `allowance` nats.
    fn allow(&mut self, loss: &mut f64, allowance: f64, change: impl FnOnce(&mut [Rule])) -> bool {
        let mut rules = self.rules.clone();
        change(&mut rules);
        let new = if rules == self.rules { *loss } else { self.loss(&rules) };
        let is_cheap = new < *loss + allowance;
        if is_cheap {
            (self.rules, *loss) = (rules, new);
        }
        is_cheap
    }

    /// Rules go back to how they were given, unless the rows speak against that by more than the trust in them.
    /// They then stay so.
    fn restore_given(&mut self) {
        let (anchors, trust, mut loss) = (self.given, self.settings.trust, self.loss(&self.rules));
        let restore = |rule: &mut Rule| {
            rule.given.into_iter().for_each(|at| *rule = Rule { is_fixed: true, ..anchors[at].clone() })
        };
        let given: Vec<_> = (0..self.rules.len()).filter(|&at| self.rules[at].given.is_some()).collect();
        // Each fitted number gains half a nat by chance: a weight, a conclusion, and two for each test.
        let allowance = |&at: &usize| (trust + 2.0 + 2.0 * self.rules[at].tests.len() as f64) / 2.0;
        let allowances: Vec<_> = given.iter().map(allowance).collect();
        if !self.allow(&mut loss, allowances.iter().sum(), |rules| rules.iter_mut().for_each(restore)) {
            given.into_iter().zip(allowances).for_each(|(at, allowance)| {
                _ = self.allow(&mut loss, allowance, |rules| restore(&mut rules[at]))
            });
        }
    }

    /// Weights of 1 and floors of 0 need no words. Many rules would take too long to try.
    fn leave_unsaid(&mut self) {
        let mut loss = self.loss(&self.rules);
        let free: Vec<_> =
            (0..self.rules.len()).filter(|&at| self.rules.len() <= 12 && !self.rules[at].is_fixed).collect();
        if !self.allow(&mut loss, UNSAID * free.len() as f64 / 2.0, |rules| {
            free.iter().for_each(|&at| rules[at].weight = 1.0)
        }) {
            free.iter()
                .for_each(|&at| _ = self.allow(&mut loss, UNSAID / 2.0, |rules| rules[at].weight = 1.0));
        }
        for at in free {
            for place in 0..self.rules[at].tests.len() {
                self.allow(&mut loss, UNSAID, |rules| rules[at].tests[place].floor = 0.0);
            }
        }
    }

    fn votes(&self, rule: &Rule, decided: f64) -> Conclusion {
        let (shares, order) = (&rule.conclusion, ranked(rule.conclusion.iter().copied()));
        let cost = |votes: &Conclusion| {
            let said = votes.spelt_out(shares.len(), |_| 0.0);
            decided.max(1.0)
                * shares.iter().zip(said).map(|(share, said)| share * (share / said).ln()).sum::<f64>()
        };
        let naming = |count: usize| {
            // What is left for the other classes keeps a digit of its own.
            let rest = 1.0 - order[..count].iter().map(|&class| shares[class]).sum::<f64>();
            let vote = |&class: &usize| (class, rounded_beside(shares[class], (2.0 * rest).clamp(1e-4, 0.5)));
            Conclusion::Votes(order[..count].iter().map(vote).collect())
        };
        let most = MOST_NAMED.min(shares.len() - 1).max(1);
        let mut ways = [Conclusion::Votes(vec![(order[0], SURE)])]
            .into_iter()
            .filter(|_| shares[order[0]] > 0.9)
            .chain((1..most).map(naming));
        ways.find(|votes| cost(votes) < UNSAID).unwrap_or_else(|| naming(most))
    }

    fn statement(&self, rule: &Rule, appraisal: &Appraisal, given: &Theory) -> Statement {
        let value = |(target, (unit, value)): (usize, (&learner::theory::Unit, &f64))| {
            let value = (unit.centre + unit.spread * value).clamp(-1e300, 1e300);
            (target, rounded_beside(value, unit.spread * self.variance.sqrt()) + 0.0)
        };
        let conclusion = match self.table.classifies {
            true => self.votes(rule, appraisal.decided),
            false => Conclusion::Values(
                self.table.units.iter().zip(&rule.conclusion).enumerate().map(value).collect(),
            ),
        };
        // The strongest test comes first, and the two edges of a column stand together.
        let mut tests: Vec<_> = ranked(appraisal.tests.iter().map(|(worth, _)| *worth))
            .into_iter()
            .filter_map(|at| rule.tests.get(at))
            .collect();
        let columns: Vec<_> = tests.iter().map(|test| (test.input, test.part)).collect();
        let is_falling = |test: &Test| matches!(test.check, Check::Edge { side, .. } if side.sign() < 0.0);
        tests.sort_by_key(|test| {
            (columns.iter().position(|&column| column == (test.input, test.part)), is_falling(test))
        });
        let learnt =
            Statement { weight: rule.weight, ..Statement::new(tests.into_iter().cloned(), conclusion) };
        match rule.given {
            None => learnt,
            Some(at) if rule.is_fixed => Statement { origin: Origin::Given(at), ..given.rules[at].clone() },
            Some(at) => Statement {
                origin: Origin::Changed(at),
                items: rule.tests.iter().cloned().map(Into::into).collect(),
                ..learnt
            },
        }
    }
}
