//! From a fitted card to the one that is printed. The rounded numbers are the model.

use learner::cells::rounded_beside;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Conclusion, Form, Origin, Statement, Test, Theory};

use super::super::ranked;
use super::edges::{narrow, part_ramps};
use super::points::{PINNED, Prior, Rows, Rule};
use super::{Search, TRUTH};

/// With several scores, a rule names one only if that saves so many nats.
const POINT_PRICE: f64 = 2.0;
/// Points are rounded in so many batches, and the others refitted after each.
const BATCHES: usize = 3;

impl Search<'_> {
    pub(super) fn finish(mut self) -> Theory {
        let mut rules = self.card.rules.clone();
        for rule in rules[1..].iter_mut() {
            rule.tests = self.said(self.exception(rule), rule.given);
            rule.seen = self.rows.see(&rule.tests);
        }
        rules.retain(|rule| rule.tests.is_empty() || rule.given.is_some() || self.is_wide(rule));
        self.card = self.rows.settle(&self.card, rules, 20);
        while let Some(at) = self.weakest_twin() {
            let mut rules = self.card.rules.clone();
            rules.remove(at);
            self.card = self.rows.settle(&self.card, rules, 20);
        }
        self.restore_given_points();
        if self.rows.scores() > 1 {
            self.name_fewer_scores();
        }
        self.round_points();

        let order = ranked(self.card.rules.iter().map(|rule| self.importance(rule)));
        let mut order: Vec<_> = order.into_iter().map(|at| &self.card.rules[at]).collect();
        order.sort_by_key(|rule| (rule.tests.is_empty(), rule.given.unwrap_or(usize::MAX)));
        Theory {
            form: Form::Scorecard,
            rules: order.into_iter().filter_map(|rule| self.statement(rule)).collect(),
        }
    }

    /// The variance of what it adds, times the number of rows.
    fn importance(&self, rule: &Rule) -> f64 {
        let (sum, squares) =
            rule.seen.firings.iter().fold((0.0, 0.0), |(sum, squares), f| (sum + f, squares + f * f));
        rule.points.iter().map(|points| points * points).sum::<f64>()
            * (squares - sum * sum / self.rows.count)
    }

    /// The lesser of two rules that say nearly the same, unless it was given.
    fn weakest_twin(&self) -> Option<usize> {
        let rules = &self.card.rules;
        let has_twin = |&at: &usize| {
            (1..rules.len()).any(|other| other != at && self.are_twins(&rules[at], &rules[other]))
        };
        let twins = (1..rules.len()).filter(|&at| rules[at].given.is_none()).filter(has_twin);
        twins.min_by(|&a, &b| self.importance(&rules[a]).total_cmp(&self.importance(&rules[b])))
    }

    /// A lone test that holds of most rows is turned round, to name the exception and not the norm.
    fn exception(&self, rule: &Rule) -> Vec<Test> {
        let ([test], None, true) =
            (&rule.tests[..], rule.given, rule.seen.cover.count > self.rows.count / 2.0)
        else {
            return rule.tests.clone();
        };
        let feature = self.rows.table.feature(test);
        vec![match test.check {
            Check::Edge { side, at, width, or_blank } => feature.test(Check::Edge {
                side: side.opposite(),
                at,
                width,
                or_blank: feature.has_blanks && !or_blank,
            }),
            Check::Among { ref values, blank, negated } => {
                let bins = (0..feature.marks.len()).filter(|&bin| values.contains(&feature.marks[bin]));
                feature.among(&Vec::from_iter(bins.chain(blank.then_some(feature.marks.len()))), !negated)
            }
            Check::About { .. } => test.clone(),
        }]
    }

    /// The tests with round numbers, and narrower if rounding has left them untrue or idle.
    fn said(&self, mut tests: Vec<Test>, given: Option<usize>) -> Vec<Test> {
        let table = self.rows.table;
        let say = |test: &Test| {
            if self.was_given(test, given) { test.clone() } else { table.feature(test).said(test) }
        };
        for _ in 0..30 {
            let said: Vec<_> = tests.iter().map(say).collect();
            let is_idle = |test: &Test| {
                table.firings(core::slice::from_ref(test), true, self.rows.span)[..table.rows]
                    .iter()
                    .all(|&holds| holds > 0.0)
            };
            let mut parted = said.clone();
            part_ramps(&mut parted, |_| true);
            if said == tests && given.is_some()
                || self.truth(&said) >= TRUTH && parted == said && !said.iter().any(is_idle)
            {
                return said;
            }
            tests.iter_mut().filter(|test| !self.was_given(test, given)).for_each(|test| narrow(test, 0.93));
        }
        tests.iter_mut().filter(|test| !self.was_given(test, given)).for_each(|test| narrow(test, 0.0));
        tests.iter().map(say).collect()
    }

    fn pin(&mut self, points: impl IntoIterator<Item = (usize, usize, f64)>) {
        let mut rules = self.card.rules.clone();
        for (rule, score, centre) in points {
            (rules[rule].priors[score], rules[rule].points[score]) = (Prior { centre, pull: PINNED }, centre);
        }
        self.card = self.rows.settle(&self.card, rules, 10);
    }

    /// Points that were given go back to that figure, unless the rows speak against it by more than the trust in it.
    fn restore_given_points(&mut self) {
        let mut kept = Vec::new();
        let has_figures = |rule: &Rule| {
            rule.given.is_some_and(|at| matches!(self.given.rules[at].conclusion, Conclusion::Points(_)))
        };
        for score in (0..self.rows.scores()).filter(|_| self.card.rules.iter().any(has_figures)) {
            let covariance =
                Rows::covariance(&self.card.rules, &self.card.basis, self.card.curvatures.row(score), score);
            for (at, rule) in self.card.rules.iter().enumerate().filter(|(_, rule)| has_figures(rule)) {
                let centre = rule.priors[score].centre;
                let cost = (rule.points[score] - centre).powi(2)
                    / (2.0 * self.card.variance * covariance.row(at)[at]);
                kept.extend((cost < self.settings.trust / 2.0).then_some((at, score, centre)));
            }
        }
        if !kept.is_empty() {
            self.pin(kept);
        }
    }

    /// Sets points to 0 where they do not pay, a few of each score at a time, as they may be standing in for each other.
    fn name_fewer_scores(&mut self) {
        let price = POINT_PRICE * (self.rows.count / 2000.0).sqrt().min(1.0);
        for _ in 0..12 {
            let rules = &self.card.rules;
            let is_free = |rule: &Rule, score: usize| rule.priors[score].pull < PINNED;
            let mut named: Vec<_> = rules
                .iter()
                .map(|rule| rule.priors.iter().filter(|prior| prior.pull < PINNED).count())
                .collect();
            let mut dropped = Vec::new();
            for score in 0..self.rows.scores() {
                let mut covariance =
                    Rows::covariance(rules, &self.card.basis, self.card.curvatures.row(score), score);
                let mut points: Vec<_> = rules.iter().map(|rule| rule.points[score]).collect();
                let mut open: Vec<_> = (1..rules.len()).filter(|&at| is_free(&rules[at], score)).collect();
                for _ in 0..(rules.len() / 6).max(1) {
                    let cost =
                        |at: usize| points[at].powi(2) / (2.0 * self.card.variance * covariance.row(at)[at]);
                    open.retain(|&at| named[at] > 1);
                    let cheapest = open.iter().copied().min_by(|&a, &b| cost(a).total_cmp(&cost(b)));
                    let Some(at) = cheapest.filter(|&at| cost(at) < price) else { break };
                    // The others take over what they can, as in optimal brain surgery.
                    let (column, own) = (covariance.row(at).to_vec(), points[at]);
                    for other in 0..rules.len() {
                        points[other] -= column[other] * own / column[at];
                        linalg_core::kernels::axpy(
                            -column[other] / column[at],
                            &column,
                            covariance.row_mut(other),
                        );
                    }
                    open.retain(|&other| other != at);
                    named[at] -= 1;
                    dropped.push((at, score, 0.0));
                }
            }
            if dropped.is_empty() {
                return;
            }
            self.pin(dropped);
        }
    }

    /// The size of a point in the user's units, and the start's zero.
    fn unit(&self, rule: &Rule, score: usize) -> (f64, f64) {
        let unit = self.rows.table.units.get(score);
        (
            unit.map_or(1.0, |unit| unit.spread),
            unit.filter(|_| rule.tests.is_empty()).map_or(0.0, |unit| unit.centre),
        )
    }

    /// A rule's points for a score as they are printed: to two digits, or for the start, to a hundredth of the unit or so.
    fn figure(&self, rule: &Rule, score: usize) -> f64 {
        let ((spread, zero), prior) = (self.unit(rule, score), rule.priors[score]);
        let figure = (zero + spread * if prior.pull < PINNED { rule.points[score] } else { prior.centre })
            .clamp(-1e300, 1e300);
        let error = spread * self.card.variance.sqrt();
        rounded_beside(
            figure,
            if rule.tests.is_empty() { error / 5.0 } else { figure.abs().min(10.0 * error) },
        ) + 0.0
    }

    fn round_points(&mut self) {
        let order = ranked(self.card.rules[1..].iter().map(|rule| self.importance(rule)));
        for batch in order.chunks(order.len().div_ceil(BATCHES).max(1)) {
            let places =
                batch.iter().flat_map(|&at| (0..self.rows.scores()).map(move |score| (at + 1, score)));
            let rounded = |(at, score): (usize, usize)| {
                let rule = &self.card.rules[at];
                (rule.priors[score].pull < PINNED)
                    .then(|| (at, score, self.figure(rule, score) / self.unit(rule, score).0))
            };
            self.pin(Vec::from_iter(places.filter_map(rounded)));
        }
    }

    /// `None` for a learnt rule that is left with no points.
    fn statement(&self, rule: &Rule) -> Option<Statement> {
        let figures = (0..self.rows.scores())
            .map(|score| (self.rows.positive.unwrap_or(score), self.figure(rule, score)));
        let mut figures: Vec<_> = figures.collect();
        let is_idle = figures.iter().all(|(_, figure)| *figure == 0.0);
        if !rule.tests.is_empty() {
            figures.sort_by(|a, b| b.1.total_cmp(&a.1));
            figures.retain(|(_, figure)| *figure != 0.0 || is_idle);
        }
        let learnt = Statement::new(rule.tests.clone(), Conclusion::Points(figures));
        let Some(at) = rule.given else { return (rule.tests.is_empty() || !is_idle).then_some(learnt) };
        let (given, centres) = (&self.given.rules[at], self.given_points(at));
        let has_figures = matches!(given.conclusion, Conclusion::Points(_));
        let is_same = match has_figures {
            true => rule
                .priors
                .iter()
                .zip(&centres)
                .all(|(prior, &centre)| *prior == Prior { centre, pull: PINNED }),
            // A rule that only named a class or a value is borne out by any points that go its way.
            false => linalg_core::kernels::dot(&rule.points, &centres) >= 0.0,
        };
        Some(match is_same && given.tests().eq(&rule.tests) {
            true if has_figures => Statement { origin: Origin::Given(at), ..given.clone() },
            true => Statement { origin: Origin::Given(at), is_fixed: given.is_fixed, ..learnt },
            false => Statement { origin: Origin::Changed(at), ..learnt },
        })
    }
}
