//! Fitting the rules' numbers, by Adam's steps on a few batches at a time.
//!
//! With s a rule's log firing and g the slope of the loss in s, an edge whose log fit is `−κ u²` has
//!
//! ```text
//! ∂/∂at = ∓2 κ g u / width        ∂/∂ ln width = −2 κ g u (1 − u)
//! ```
//!
//! Each rule also pays a price λ for each row that it decides though its words fail. That pushes its edges out past such rows,
//! and its floors down. A small price on the rows that it covers and does not decide draws them in.
//! λ rises and falls to hold the rule's truth at its goal, as a Lagrange multiplier does.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, LEAST_FIT, SHOULDER};
use linalg_core::per_row::{LANES, PerRow, vectorised};

use super::pass::{LEAST_SHARE, Pass};
use super::{Contest, Rule};

/// A step has at least so many batches, and one for so many rules, so that each rule meets a few of its rows.
const BATCHES: usize = 2;
const RULES_A_BATCH: usize = 6;
/// The length of a first step: in widths for an edge, and otherwise in nats or deviations.
const STEP: f64 = 0.05;
/// The share by which a step moves the votes' tallies, and λ for each unit that a rule's truth falls short.
const EM_STEP: f64 = 0.05;
const DUAL_STEP: f64 = 0.02;
/// λ pushes a floor down with this share of its force. More makes rules overfit a few yes-or-no columns.
const FLOOR_PUSH: f64 = 0.2;
/// This share of a rule's votes comes from the rows that it decides, which keeps them nearer to the rate observed there.
const CANDOUR: f64 = 0.1;

/// Ridges in nats: on an edge's sharpness for classes and for numbers, on the logarithm of a floor, and on that of a weight.
const SOFTNESS: (f64, f64) = (0.4, 1.0);
const FLOOR_RIDGE: f64 = 0.2;
const WEIGHT_RIDGE: f64 = 2.0;
/// Past this sharpness its ridge grows only linearly, so that a true threshold can become one.
const SHARP: f64 = 2.5;
/// A fit is full no farther beyond the values seen than this share of their range.
const OVERHANG: f64 = 0.3;

/// A row is on the brink of an edge if it is within this share of the width inside it.
const BRINK: f64 = 0.3;
/// The nats that a rule pays for a row that it covers and does not decide, which keeps its words from being broader than its work.
const TIGHTNESS: f64 = 0.03;

/// Which numbers may still move. Each stage frees fewer.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Free {
    Conclusions,
    /// And floors.
    Weights,
    Widths,
    All,
}

/// Running means of a slope and of its square.
#[derive(Clone, Copy, Default)]
struct Adam {
    mean: f64,
    square: f64,
}

impl Adam {
    /// The direction of step number `age`, of a size near 1 or less.
    #[inline(always)]
    fn turn(&mut self, slope: f64, age: f64) -> f64 {
        self.mean += (1.0 / age).max(0.2) * (slope - self.mean);
        self.square += (1.0 / age).max(0.02) * (slope * slope - self.square);
        -self.mean / (self.square.sqrt() + 1e-5)
    }
}

/// Sums over the rows of a step.
#[derive(Clone)]
struct Slopes {
    /// For each test: by its edge or its floor, and by its width.
    tests: Vec<[PerRow; 2]>,
    /// For each rule: by its weight, then the rows that it decides, and those of which its words are true.
    rules: Vec<[PerRow; 3]>,
    /// Rules × outputs: the slope by a value, or the rows of a class that the rule explains.
    conclusions: Vec<f64>,
    squares: f64,
    rows: f64,
}

impl Contest<'_> {
    /// Takes so many steps, at a rate that falls evenly from `rate` to nearly 0.
    pub(super) fn descend(&mut self, steps: usize, rate: f64, free: Free) {
        let (mut pass, outputs) = (Pass::new(self.table, &self.rules), self.table.outputs);
        let empty = Slopes {
            tests: vec![[PerRow::ZERO; 2]; pass.readings.len()],
            rules: vec![[PerRow::ZERO; 3]; self.rules.len()],
            conclusions: vec![0.0; self.rules.len() * outputs],
            squares: 0.0,
            rows: 0.0,
        };
        let (mut slopes, batches) = (empty.clone(), self.table.weights.len() / LANES);
        let mut memory = vec![Adam::default(); 2 * empty.tests.len() + self.rules.len() * (1 + outputs)];
        let scales: Vec<_> =
            self.rules.iter().flat_map(|rule| &rule.tests).map(|test| self.scale(test)).collect();
        for step in 0..steps {
            slopes.clone_from(&empty);
            for _ in 0..batches.min((self.rules.len() / RULES_A_BATCH).max(BATCHES)) {
                self.cursor = (self.cursor + 1) % batches;
                vectorised(
                    #[inline(always)]
                    || {
                        pass.fire(&self.rules, self.cursor);
                        self.add_slopes(&pass, &scales, &mut slopes);
                    },
                );
            }
            self.step(
                &slopes,
                &scales,
                &mut memory,
                (step + 1) as f64,
                rate * (1.0 - step as f64 / steps as f64),
                free,
            );
        }
    }

    #[inline(always)]
    fn add_slopes(&self, pass: &Pass<'_>, scales: &[f64], slopes: &mut Slopes) {
        let (outputs, mut place) = (self.table.outputs, 0);
        slopes.rows += pass.weights.sum();
        for (&output, &target) in pass.outputs.iter().zip(&pass.targets) {
            slopes.squares += ((output - target) * (output - target) * pass.weights).sum();
        }
        for (at, rule) in self.rules.iter().enumerate() {
            let (decided, share) = (pass.decided(at), pass.shares[at]);
            let untrue = decided * (PerRow::from(1.0) - pass.holds[at]) * rule.strictness;
            let slope = pass.slope(at, rule, self.variance).0
                + untrue * (PerRow::from(1.0) - share) * f64::from(rule.tests.is_empty());
            let loose = (pass.weights - decided) * pass.holds[at] * (TIGHTNESS * self.settings.clarity);
            let sums = &mut slopes.rules[at];
            *sums = [sums[0] + slope, sums[1] + decided, sums[2] + decided * pass.holds[at]];
            for test in &rule.tests {
                let (reading, sums) = (&pass.readings[place], &mut slopes.tests[place]);
                let fails = PerRow::from(1.0) - reading.holds;
                if test.width() > 0.0 {
                    // A far row counts as one at a few widths.
                    let shortfall = reading.shortfall.min(3.0);
                    let pull = slope * shortfall * (-2.0 * SHOULDER);
                    sums[0] += pull + untrue * fails * shortfall.min(1.0) * (test.width() / scales[place]);
                    sums[0] += loose.keep_where(shortfall, 1.0 - BRINK) * (-1.0 / BRINK);
                    sums[1] += pull * (PerRow::from(1.0) - shortfall);
                } else {
                    sums[0] += (slope + untrue * (PerRow::from(1.0) - share) * FLOOR_PUSH) * fails;
                }
                place += 1;
            }
            let sums = &mut slopes.conclusions[at * outputs..][..outputs];
            if self.table.classifies {
                let candour = (CANDOUR * self.settings.clarity).min(1.0);
                let explained = pass.weights * share * pass.pick(rule, 0) / (pass.outputs[0] + LEAST_SHARE)
                    * (1.0 - candour)
                    + decided * candour;
                pass.classes.iter().zip(explained.0).for_each(|(&class, explained)| sums[class] += explained);
            } else {
                for (channel, sum) in sums.iter_mut().enumerate() {
                    *sum += (pass.weights * share * (pass.outputs[channel] - pass.targets[channel])).sum()
                        / self.variance;
                }
            }
        }
    }

    fn step(
        &mut self,
        slopes: &Slopes,
        scales: &[f64],
        memory: &mut [Adam],
        age: f64,
        rate: f64,
        free: Free,
    ) {
        let (table, settings, given) = (self.table, self.settings, self.given);
        let (rows, all, length) = (slopes.rows.max(1e-9), table.rows as f64, STEP * rate);
        self.variance += 0.05 * (slopes.squares / rows / table.outputs as f64 + 1e-4 - self.variance);
        let (mut memory, mut tests) = (memory.iter_mut(), slopes.tests.iter().zip(scales));
        // A slope from the rows, and one from a prior in nats.
        let mut turn = |slope: f64, prior: f64| {
            memory.next().map_or(0.0, |adam| length * adam.turn(slope / rows + prior / all, age))
        };
        let (goal, ridge) = (settings.truth_goal(), if table.classifies { SOFTNESS.0 } else { SOFTNESS.1 });
        for ((rule, sums), conclusions) in
            self.rules.iter_mut().zip(&slopes.rules).zip(slopes.conclusions.chunks(table.outputs))
        {
            let anchor = rule.given.map(|at| &given[at]);
            let may_move = |stage: Free| f64::from(!rule.is_fixed && free >= stage);
            for (test, (sums, scale)) in rule.tests.iter_mut().zip(&mut tests) {
                let start = anchor
                    .and_then(|anchor| anchor.counterpart(test))
                    .map(|start| (&start.check, start.floor));
                let ((low, high), (first, last)) =
                    (table.feature(test).range(), table.feature(test).telling_range());
                match &mut test.check {
                    Check::Edge { side, at, width, .. } if *width > 0.0 => {
                        let sharpness = 2.0 * scale / *width;
                        let priors = match start {
                            Some((&Check::Edge { at: first, width: usual, .. }, _)) => {
                                let usual = if usual > 0.0 { usual } else { super::FIRST_SLOPE * scale };
                                [(*at - first) * *width / (usual * usual), (*width / usual).ln()]
                                    .map(|gap| settings.trust * gap)
                            }
                            _ => [0.0, -ridge * settings.decay * sharpness * sharpness.min(SHARP)],
                        };
                        let shift = may_move(Free::All)
                            * turn(side.sign() * sums[0].sum(), priors[0])
                            * width.min(2.0 * scale);
                        let growth = may_move(Free::Widths) * turn(sums[1].sum(), priors[1]);
                        // What is given may lie outside, but goes no farther out.
                        let (first, last) = if start.is_some() || shift == 0.0 {
                            (first.min(*at), last.max(*at))
                        } else {
                            (first, last)
                        };
                        *at = (*at + shift).max(first).min(last);
                        let room = if side.sign() > 0.0 { high - *at } else { *at - low }.max(0.0)
                            + OVERHANG * (high - low);
                        let widest = if start.is_some() || growth == 0.0 { room.max(*width) } else { room };
                        *width = (*width * growth.exp()).min(widest).max(width.min(0.01 * scale));
                    }
                    Check::Among { .. } => {
                        let own = test.floor.max(LEAST_FIT).ln();
                        let prior = start.map_or(FLOOR_RIDGE * own, |(_, floor)| {
                            0.1 * settings.trust * (own - floor.max(LEAST_FIT).ln())
                        });
                        test.floor = if may_move(Free::Weights) > 0.0 {
                            (own + 2.0 * turn(sums[0].sum(), prior)).exp().clamp(LEAST_FIT, 0.95)
                        } else {
                            test.floor
                        };
                    }
                    _ => {}
                }
            }
            let usual = anchor.map_or(
                if rule.tests.is_empty() { learner::theory::OTHERWISE_WEIGHT } else { 1.0 },
                |anchor| anchor.weight,
            );
            rule.weight *= (may_move(Free::Weights)
                * turn(sums[0].sum(), WEIGHT_RIDGE * (rule.weight / usual).ln()))
            .exp();

            let (decided, truly) = (sums[1].sum(), sums[2].sum());
            rule.traffic += (1.0 / age).max(0.05) * (decided - rule.traffic);
            let shortfall = (goal * decided - truly) / (rule.traffic + 0.3);
            rule.strictness =
                (rule.strictness + DUAL_STEP * shortfall * (1.0 + 4.0 * rule.strictness)).clamp(0.0, 10.0);
            if rule.is_fixed {
                continue;
            } else if table.classifies {
                rule.count_votes(conclusions, rows, rate, anchor, settings.trust, all);
                continue;
            }
            for (target, (value, &slope)) in rule.conclusion.iter_mut().zip(conclusions).enumerate() {
                let prior = anchor.map_or(0.0, |anchor| {
                    settings.trust * (*value - anchor.conclusion[target]) / self.variance
                });
                let (low, high) = self.ranges[target];
                *value = (*value + 0.5 * turn(slope, prior)).clamp(low.min(*value), high.max(*value));
            }
        }
    }
}

impl Rule {
    /// A step of online EM: a rule's votes are the shares of the rows that it explains, each row counting `h w / f`.
    fn count_votes(
        &mut self,
        explained: &[f64],
        rows: f64,
        rate: f64,
        anchor: Option<&Self>,
        trust: f64,
        all: f64,
    ) {
        /// So many rows, spread over the classes, keep every vote above 0.
        const PRIOR_ROWS: f64 = 0.3;
        let blend = EM_STEP * rate;
        self.tallies
            .iter_mut()
            .zip(explained)
            .for_each(|(tally, own)| *tally += blend * (own / rows - *tally));
        let even = PRIOR_ROWS / explained.len() as f64;
        let count = |class: usize| {
            all * self.tallies[class] + even + anchor.map_or(0.0, |anchor| trust * anchor.conclusion[class])
        };
        let total: f64 = (0..explained.len()).map(count).sum();
        self.conclusion = (0..explained.len()).map(|class| count(class) / total).collect();
    }
}
