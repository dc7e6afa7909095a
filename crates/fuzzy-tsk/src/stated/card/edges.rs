//! Moving ramps: narrowing them until a rule is true as read, and Levenberg–Marquardt steps on all of them with the points.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Test};
use linalg_core::dense::Matrix;
use linalg_core::kernels::dot;

use super::points::{Card, inverse, times, weighted_gram};
use super::{Search, TRUTH};

/// The truth that each ramp must have alone, so that none is vacuous as read, as `at least 0 (±200)` is.
const OWN_TRUTH: f64 = 0.4;
/// The most that a step moves an edge, in widths, or the logarithm of its width.
const LONGEST_STEP: f64 = 0.7;
/// The steps stop once one saves under so many nats.
const CONVERGED: f64 = 0.3;

pub(super) fn narrow(test: &mut Test, factor: f64) {
    if let Check::Edge { width, .. } = &mut test.check {
        *width *= factor;
    }
}

/// Keeps a rising and a falling ramp on one column from overlapping, so that together they are a trapezoid.
pub(super) fn part_ramps(tests: &mut [Test], is_free: impl Fn(&Test) -> bool) {
    for (a, b) in (0..tests.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        if let (Check::Edge { at: first, .. }, Check::Edge { at: second, .. }) =
            (&tests[a].check, &tests[b].check)
            && (tests[a].input, tests[a].part) == (tests[b].input, tests[b].part)
        {
            let factor = (first - second).abs() / (tests[a].width() + tests[b].width());
            let free = [a, b].map(|at| (at, factor < 1.0 && is_free(&tests[at])));
            free.into_iter()
                .filter(|(_, is_free)| *is_free)
                .for_each(|(at, _)| narrow(&mut tests[at], factor));
        }
    }
}

impl Search<'_> {
    /// The share of a rule's firing that falls where its words hold, or of its silence where they do not, if that is less.
    pub(super) fn truth(&self, tests: &[Test]) -> f64 {
        let [firings, holds] =
            [false, true].map(|crisp| self.rows.table.firings(tests, crisp, self.rows.span));
        let ones = &self.card.rules[0].seen.firings;
        let (both, fired, held) = (dot(&firings, &holds), dot(&firings, ones), dot(&holds, ones));
        (both / (fired + 1e-9))
            .min((self.rows.count - held - fired + both) / (self.rows.count - fired + 1e-9))
    }

    /// The tests, with the ramps that were not given made narrow enough to be true.
    pub(super) fn narrowed(&self, mut tests: Vec<Test>, given: Option<usize>) -> Vec<Test> {
        let is_free = |test: &Test| test.width() > 0.0 && !self.was_given(test, given);
        part_ramps(&mut tests, is_free);
        let is_several = tests.len() > 1;
        for test in tests.iter_mut().filter(|test| is_several && is_free(test)) {
            for _ in 0..12 {
                if self.truth(core::slice::from_ref(test)) >= OWN_TRUTH {
                    break;
                }
                narrow(test, 0.8);
            }
        }
        for _ in 0..if tests.iter().any(is_free) { 24 } else { 0 } {
            let shortfall = TRUTH - self.truth(&tests);
            if shortfall <= 0.0 {
                break;
            }
            tests
                .iter_mut()
                .filter(|test| is_free(test))
                .for_each(|test| narrow(test, (0.98 - 1.5 * shortfall).max(0.7)));
        }
        tests
    }

    /// Takes up to so many steps on the edges and widths of the ramps that were not given.
    pub(super) fn tune(&mut self, steps: usize) {
        let mut damping = 0.03;
        for _ in 0..steps {
            let rules = self.card.rules.iter().enumerate();
            let places = rules.flat_map(|(at, rule)| {
                rule.tests.iter().enumerate().map(move |(place, test)| (at, place, rule, test))
            });
            let is_free = |test: &Test, given| {
                matches!(test.check, Check::Edge { width, .. } if width > 0.0) && !self.was_given(test, given)
            };
            let ramps: Vec<_> = places
                .filter(|(.., rule, test)| is_free(test, rule.given))
                .map(|(at, place, ..)| (at, place))
                .collect();
            if ramps.is_empty() {
                return;
            }
            let derivatives = self.derivatives(&ramps);
            let ((curvature, slopes), walls) =
                (self.normal_equations(&ramps, &derivatives), self.walls(&ramps, &derivatives));
            let mut saving = 0.0;
            for _ in 0..3 {
                let card =
                    self.stepped(&ramps, &step(&curvature, &slopes, &walls, damping, self.card.variance));
                saving = self.cost(&self.card) - self.cost(&card);
                if saving > 0.0 {
                    self.card = card;
                    break;
                }
                damping *= 8.0;
            }
            damping /= 3.0;
            if saving < CONVERGED {
                return;
            }
        }
    }

    /// For each ramp, the derivatives of its rule's firing by its edge, in widths, and by the logarithm of its width. Then B.
    fn derivatives(&self, ramps: &[(usize, usize)]) -> Matrix {
        let mut values = Vec::with_capacity((2 * ramps.len() + self.card.rules.len()) * self.rows.span);
        for &(rule, place) in ramps {
            let rule = &self.card.rules[rule];
            let Check::Edge { side, .. } = rule.tests[place].check else { continue };
            let fits = self.rows.table.firings(&rule.tests[place..=place], false, self.rows.span);
            let others =
                |(&fit, firing): (&f64, &f64)| if fit > 0.0 && fit < 1.0 { firing / fit } else { 0.0 };
            let others: Vec<_> = fits.iter().zip(&rule.seen.firings).map(others).collect();
            values.extend(others.iter().map(|others| -0.5 * side.sign() * others));
            values.extend(others.iter().zip(&fits).map(|(others, fit)| (0.5 - fit) * others));
        }
        values.extend(self.card.basis.values());
        Matrix::new(values.len() / self.rows.span, self.rows.span, values)
    }

    /// The Gauss–Newton curvature and slopes in the ramps, with the points following them.
    fn normal_equations(&self, ramps: &[(usize, usize)], derivatives: &Matrix) -> (Matrix, Vec<f64>) {
        let (card, size, rules) = (&self.card, 2 * ramps.len(), self.card.rules.len());
        let (mut curvature, mut slopes, of_points) =
            (Matrix::zeros(size, size), vec![0.0; size], card.slopes());
        for score in 0..self.rows.scores() {
            let gram = weighted_gram(derivatives, card.curvatures.row(score));
            let points = |at: usize| card.rules[ramps[at / 2].0].points[score];
            let pull = |a: usize, b: usize| if a == b { card.rules[a].priors[score].pull } else { 0.0 };
            let covariance =
                inverse(&Matrix::from_fn(rules, rules, |a, b| gram.row(size + a)[size + b] + pull(a, b)));
            let overlaps = Matrix::from_fn(size, rules, |at, rule| points(at) * gram.row(at)[size + rule]);
            let shares = overlaps.view().times(covariance.view());
            curvature.add(1.0, &Matrix::from_fn(size, size, |a, b| points(a) * points(b) * gram.row(a)[b]));
            curvature.add_product(-1.0, shares.view(), overlaps.t());
            for (at, slope) in slopes.iter_mut().enumerate() {
                *slope += points(at) * dot(derivatives.row(at), card.residuals.row(score))
                    - dot(shares.row(at), of_points.row(score));
            }
        }
        (curvature, slopes)
    }

    /// For each rule that is barely true enough, the direction in which it would become crisper.
    fn walls(&self, ramps: &[(usize, usize)], derivatives: &Matrix) -> Vec<Vec<f64>> {
        let wall = |own: &[(usize, usize)]| {
            let (rule, ones) = (&self.card.rules[own[0].0], &self.card.rules[0].seen.firings);
            if self.truth(&rule.tests) > TRUTH + 0.02 {
                return None;
            }
            // The slope of Σf² / Σf, for the firing or the silence, whichever is rarer.
            let sign = if dot(&rule.seen.firings, ones) < self.rows.count / 2.0 { 1.0 } else { -1.0 };
            let rarer: Vec<_> = rule
                .seen
                .firings
                .iter()
                .zip(ones)
                .map(|(f, one)| if sign > 0.0 { *f } else { one - f })
                .collect();
            let crispness = dot(&rarer, &rarer) / (dot(&rarer, ones) + 1e-9);
            let slope = |at: usize| {
                sign * (2.0 * dot(derivatives.row(at), &rarer) - crispness * dot(derivatives.row(at), ones))
            };
            let wall: Vec<_> = (0..2 * ramps.len())
                .map(|at| if ramps[at / 2].0 == own[0].0 { slope(at) } else { 0.0 })
                .collect();
            let length = dot(&wall, &wall).sqrt() + 1e-12;
            Some(wall.iter().map(|part| part / length).collect())
        };
        ramps.chunk_by(|a, b| a.0 == b.0).filter_map(wall).collect()
    }

    fn stepped(&self, ramps: &[(usize, usize)], step: &[f64]) -> Card {
        let mut rules = self.card.rules.clone();
        for (&(rule, place), &[shift, growth]) in ramps.iter().zip(step.as_chunks().0) {
            let (low, high) = self.rows.table.feature(&rules[rule].tests[place]).range();
            if let Check::Edge { at, width, .. } = &mut rules[rule].tests[place].check {
                (*at, *width) =
                    ((*at + shift * *width).clamp(low, high), (*width * growth.exp()).min(high - low));
            }
        }
        for at in ramps.chunk_by(|a, b| a.0 == b.0).map(|own| own[0].0) {
            let rule = &mut rules[at];
            rule.tests = self.narrowed(core::mem::take(&mut rule.tests), rule.given);
            rule.seen = self.rows.see(&rule.tests);
            if !self.is_wide(rule) {
                *rule = self.card.rules[at].clone();
            }
        }
        self.rows.settle(&self.card, rules, 1)
    }
}

/// The damped step, turned aside from any wall that it would run into.
fn step(curvature: &Matrix, slopes: &[f64], walls: &[Vec<f64>], damping: f64, variance: f64) -> Vec<f64> {
    /// Damping also adds as much curvature as so many rows would, for a ramp that has few on its slope.
    const STIFFNESS: f64 = 30.0;
    let mut damped = curvature.clone();
    (0..slopes.len()).for_each(|at| {
        damped.row_mut(at)[at] += damping * (curvature.row(at)[at].max(0.0) + STIFFNESS * variance)
    });
    let stiff = 1e3 * damped.values().iter().copied().fold(0.0, f64::max);
    let mut step = times(&inverse(&damped), slopes);
    for _ in 0..2 {
        for wall in walls.iter().filter(|wall| dot(wall, &step) < -1e-3) {
            (0..slopes.len())
                .for_each(|at| linalg_core::kernels::axpy(stiff * wall[at], wall, damped.row_mut(at)));
        }
        step = times(&inverse(&damped), slopes);
    }
    step.into_iter()
        .map(|part| if part.is_nan() { 0.0 } else { part.clamp(-LONGEST_STEP, LONGEST_STEP) })
        .collect()
}
