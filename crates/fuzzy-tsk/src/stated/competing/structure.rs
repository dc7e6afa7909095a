//! Dropping the tests and rules that do not pay.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Test};
use linalg_core::per_row::{LANES, PerRow, vectorised};

use super::super::ranked;
use super::super::table::Cover;
use super::pass::{Pass, REACH};
use super::{Contest, Rule};

/// The rows on which changes are judged.
const JURY: usize = 4096;
/// A test's price in nats, and the rows that add as much again: on many rows even a useless gain is significant.
/// For classes, those are rows for each class.
const CLASS_PRICE: (f64, f64) = (0.5, 600.0);
const NUMBER_PRICE: (f64, f64) = (4.0, 20_000.0);
/// The share of λ that a test is charged for a row on which it makes its rule untrue, for classes and for numbers.
const CHARGE: (f64, f64) = (0.03, 0.2);

/// Conclusions are much the same if no vote, or value in deviations, differs by more.
const ALIKE: f64 = 0.25;

impl Rule {
    /// The tests that two learnt rules share, each at the looser of their edges, if they conclude much the same.
    fn common_ground(&self, other: &Self) -> Option<Self> {
        let conclusions = || self.conclusion.iter().zip(&other.conclusion);
        if self.given.or(other.given).is_some() || conclusions().any(|(a, b)| (a - b).abs() > ALIKE) {
            return None;
        }
        let looser = |own: &Test| {
            let theirs = other.counterpart(own)?;
            let reach = |test: &Test| {
                if let Check::Edge { side, at, .. } = test.check { -side.sign() * at } else { 0.0 }
            };
            Some(if reach(theirs) > reach(own) { theirs } else { own }.clone())
        };
        let tests: Vec<_> = self.tests.iter().filter_map(looser).collect();
        let conclusion = conclusions().map(|(a, b)| a.midpoint(*b)).collect();
        (!tests.is_empty() && tests.len() + 1 >= self.tests.len().max(other.tests.len())).then(|| Self {
            tests,
            conclusion,
            weight: self.weight.max(other.weight),
            ..self.clone()
        })
    }
}

/// What a rule does on the rows. Worth is in nats over the whole table.
#[derive(Clone, Default)]
pub(super) struct Appraisal {
    pub worth: f64,
    /// The rows that it decides, and those of them of which its words are true.
    pub decided: f64,
    pub truly: f64,
    /// For each test, its worth, and the change in the logarithm of the rule's weight that best makes up for its loss.
    pub tests: Vec<(f64, f64)>,
}

impl Contest<'_> {
    fn jury(&self) -> core::ops::Range<usize> {
        0..self.table.span(JURY) / LANES
    }

    /// Turns a sum of [`Pass::loss_if`] over the jury into nats over the whole table. A regression's errors are taken as Gaussian.
    fn nats(&self, sum: f64) -> f64 {
        let (mean, channels) = (
            sum / self.table.weights[..self.jury().end * LANES].iter().sum::<f64>(),
            self.table.outputs as f64,
        );
        self.table.rows as f64
            * if self.table.classifies { mean } else { 0.5 * channels * (mean / channels + 1e-4).ln() }
    }

    /// Shows `visit` the answer of `rules` to each batch of the first `rows`.
    pub(super) fn visit(&self, rules: &[Rule], rows: usize, mut visit: impl FnMut(&Pass<'_>, usize)) {
        let mut pass = Pass::new(self.table, rules);
        for batch in 0..self.table.span(rows.min(self.table.rows)) / LANES {
            vectorised(
                #[inline(always)]
                || {
                    pass.fire(rules, batch);
                    visit(&pass, batch);
                },
            );
        }
    }

    /// The loss of these rules, in nats.
    pub(super) fn loss(&self, rules: &[Rule]) -> f64 {
        let mut sum = 0.0;
        self.visit(
            rules,
            JURY,
            #[inline(always)]
            |pass, _| sum += pass.loss_if(PerRow::ZERO, &rules[0]),
        );
        self.nats(sum)
    }

    pub(super) fn appraise(&self) -> Vec<Appraisal> {
        let rules = &self.rules;
        // Without a test, a rule would fire more everywhere. Its mean fit, where the rule matters, stands in for it.
        let (mut fits, mut weights) =
            (vec![0.0; rules.iter().map(|rule| rule.tests.len()).sum()], vec![1e-300; rules.len()]);
        self.visit(
            rules,
            JURY,
            #[inline(always)]
            |pass, _| {
                let mut places = fits.iter_mut().zip(&pass.readings);
                for (at, rule) in rules.iter().enumerate() {
                    let weight = pass.weights * pass.shares[at] * (PerRow::from(1.001) - pass.shares[at]);
                    weights[at] += weight.sum();
                    for (sum, reading) in places.by_ref().take(rule.tests.len()) {
                        *sum += (weight * reading.log_fit.max(-REACH)).sum();
                    }
                }
            },
        );
        let mut fits = fits.into_iter();
        let start = |(rule, weight): (&Rule, &f64)| Appraisal {
            tests: fits.by_ref().take(rule.tests.len()).map(|sum| (0.0, sum / weight)).collect(),
            ..Appraisal::default()
        };
        let mut untrue = vec![0.0; rules.iter().map(|rule| rule.tests.len()).sum()];
        let (mut appraisals, mut present): (Vec<_>, _) =
            (rules.iter().zip(&weights).map(start).collect(), 0.0);
        self.visit(
            rules,
            JURY,
            #[inline(always)]
            |pass, _| {
                present += pass.loss_if(PerRow::ZERO, &rules[0]);
                let mut readings = pass.readings.iter().zip(&mut untrue);
                for (at, (rule, appraisal)) in rules.iter().zip(&mut appraisals).enumerate() {
                    appraisal.worth += pass.loss_if(pass.shares[at] * -1.0, rule);
                    appraisal.decided += pass.decided(at).sum();
                    appraisal.truly += (pass.decided(at) * pass.holds[at]).sum();
                    for ((worth, offset), (reading, untrue)) in appraisal.tests.iter_mut().zip(&mut readings)
                    {
                        *untrue +=
                            (pass.decided(at) * (PerRow::from(1.0) - reading.holds)).sum() * rule.strictness;
                        let share =
                            (pass.log_shares[at] - reading.log_fit + *offset).max(-REACH).min(REACH).exp();
                        *worth += pass.loss_if(share - pass.shares[at], rule);
                    }
                }
            },
        );
        let scale = self.table.weights.len() as f64 / (self.jury().end * LANES) as f64;
        for appraisal in &mut appraisals {
            (appraisal.decided, appraisal.truly) = (appraisal.decided * scale, appraisal.truly * scale);
            for worth in appraisal.tests.iter_mut().map(|(worth, _)| worth).chain([&mut appraisal.worth]) {
                *worth = self.nats(*worth) - self.nats(present);
            }
        }

        let tests = appraisals.iter_mut().flat_map(|appraisal| &mut appraisal.tests);
        tests.zip(untrue).for_each(|((worth, _), untrue)| {
            *worth -= if self.table.classifies { CHARGE.0 } else { CHARGE.1 } * scale * untrue
        });
        appraisals
    }

    /// The nats that a test must save.
    pub(super) fn price(&self) -> f64 {
        let (base, rows) = if self.table.classifies {
            (CLASS_PRICE.0, CLASS_PRICE.1 * self.table.outputs as f64)
        } else {
            NUMBER_PRICE
        };
        self.settings.simplicity * base * (1.0 + self.table.rows as f64 / rows)
    }

    pub(super) fn cover(&self, rule: &Rule) -> Cover {
        Cover::of(&self.table.firings(&rule.tests, true, self.table.weights.len()))
    }

    /// Whether a learnt rule covers or leaves out so few rows that they could be told from its figures.
    pub(super) fn is_narrow(&self, rule: &Rule, cover: &Cover) -> bool {
        let rest = if rule.tests.is_empty() { f64::MAX } else { self.table.rows as f64 - cover.count };
        rule.given.is_none()
            && cover.count.min(rest) < self.table.least.min(learner::cells::FEWEST_TO_SHOW as f64)
    }

    /// Removes the weakest rule if it does not pay, and any that are too narrow or say nearly what a better one does.
    pub(super) fn drop_rules(&mut self, appraisals: &[Appraisal], price: f64) -> bool {
        let (rules, rows) = (&self.rules, self.table.rows as f64);
        let covers: Vec<_> = rules.iter().map(|rule| self.cover(rule)).collect();
        let class = |rule: &Rule| learner::best_class(&rule.conclusion).filter(|_| self.table.classifies);
        let surplus = |at: usize| match rules[at].given {
            Some(given) if self.given[given].is_fixed => f64::MAX,
            Some(_) => appraisals[at].worth + self.settings.trust,
            None => appraisals[at].worth - price * (1.0 + 0.5 * rules[at].tests.len().min(8) as f64),
        };
        let (mut is_kept, mut unpaid) = (vec![true; rules.len()], rules.len().div_ceil(12));
        let (mut otherwise, mut emptied) = (rules.iter().position(|rule| rule.tests.is_empty()), None);
        for at in ranked((0..rules.len()).map(|at| -surplus(at))) {
            let (rule, others) =
                (&rules[at], || (0..rules.len()).filter(|&other| other != at && is_kept[other]));
            let is_last =
                others().all(|other| class(&rules[other]) != class(rule)) && appraisals[at].worth > 0.0;
            let is_unpaid = surplus(at) < 0.0 && unpaid > 0 && !(is_last && rule.given.is_none());
            let is_spare = rule.given.is_none()
                && (others().count() >= self.room() || rule.tests.is_empty() && otherwise != Some(at));
            let is_twin =
                |other: usize| Some(other) != emptied && covers[at].is_like(&covers[other], rows, false);
            let misleads =
                rule.given.is_none() && (others().any(is_twin) || self.is_narrow(rule, &covers[at]));
            if others().count() == 0 {
                break;
            } else if misleads
                && !is_unpaid
                && !is_spare
                && otherwise.is_none()
                && covers[at].count > rows / 2.0
            {
                // A broad rule whose words add nothing can still be the answer where no other rule's hold.
                (otherwise, emptied) = (Some(at), Some(at));
            } else if is_unpaid || is_spare || misleads {
                (is_kept[at], unpaid) = (false, unpaid.saturating_sub(1));
            }
        }
        if let Some(at) = emptied {
            self.rules[at].weight *=
                appraisals[at].tests.iter().map(|(_, offset)| offset).sum::<f64>().exp().max(1e-3);
            self.rules[at].tests.clear();
        }
        let mut kept = is_kept.iter();
        self.rules.retain(|_| kept.next() == Some(&true));
        is_kept.contains(&false) || emptied.is_some()
    }

    /// Joins two learnt rules that differ in one test each at most, if that loses less than the price of what goes.
    /// Neither could be dropped alone, as each serves its own rows.
    pub(super) fn join_siblings(&mut self, price: f64) -> bool {
        let (mut loss, count) = (None, self.rules.len());
        for (a, b) in (0..count).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let Some(both) = self.rules[a].common_ground(&self.rules[b]) else { continue };
            let saved = 1 + self.rules[a].tests.len() + self.rules[b].tests.len() - both.tests.len();
            let mut rules = self.rules.clone();
            rules[a] = both;
            rules.remove(b);
            if self.loss(&rules) < *loss.get_or_insert_with(|| self.loss(&self.rules)) + price * saved as f64
            {
                self.rules = rules;
                return true;
            }
        }
        false
    }

    /// Drops the weakest third of each rule's tests that do not pay, as they may be standing in for each other. One rule may lose all, and become the `OTHERWISE`.
    pub(super) fn drop_tests(&mut self, appraisals: &[Appraisal], price: f64) -> bool {
        let (longest, mut has_dropped) = (self.settings.max_conditions.unwrap_or(usize::MAX), false);
        let mut has_otherwise = self.rules.iter().any(|rule| rule.tests.is_empty());
        let (mut touched, few) = (Vec::new(), self.rules.len() < 8);
        for (rule, appraisal) in self.rules.iter_mut().zip(appraisals) {
            let anchor = rule.given.map(|at| &self.given[at]);
            let price = anchor
                .map_or(price, |anchor| if anchor.is_fixed { f64::MIN } else { -self.settings.trust / 4.0 });
            let (count, unpaid) =
                (rule.tests.len(), appraisal.tests.iter().filter(|(worth, _)| *worth < price).count());
            let forced = if anchor.is_none() { count.saturating_sub(longest) } else { 0 };
            let mut weakest = ranked(appraisal.tests.iter().map(|(worth, _)| -worth));
            weakest.truncate(
                unpaid
                    .div_ceil(3)
                    .min(count.saturating_sub((has_otherwise || anchor.is_some()).into()))
                    .max(forced),
            );
            // Among a few rules, tests on one column are often two sides of one boundary.
            let is_shielded = |&at: &usize| {
                few && forced == 0
                    && touched.contains(&rule.tests[at].input)
                    && appraisal.tests[at].0 > 0.2 * price
            };
            weakest.retain(|at| !is_shielded(at));
            weakest.sort_unstable();
            for at in weakest.into_iter().rev() {
                touched.push(rule.tests.remove(at).input);
                rule.weight *= appraisal.tests[at].1.exp().max(1e-3);
                (has_dropped, has_otherwise) = (true, has_otherwise || rule.tests.is_empty());
            }
        }
        has_dropped
    }
}
