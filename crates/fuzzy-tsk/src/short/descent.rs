//! One step on a batch.
//!
//! The loss L is `−ln f` of the true class, or `‖f − y‖² / 2v`. With `u = x − μ`:
//!
//! ```text
//! gₖ = ∂L/∂sₖ = hₖ (∂L/∂f)ᵀ(wₖ − f)        ∂aₖⱼ = −gₖ uⱼ²        ∂μₖⱼ = 2 aₖⱼ gₖ uⱼ
//! ```
//!
//! Left to L alone, rules blend from afar: a rule's rows lie in the tails of its conditions, and its
//! value is far from theirs. So two terms make each rule true of the rows where it fires: `−ε Σₖ hₖ sₖ`
//! with h held fixed, and for regression `γ Σₖ hₖ ‖wₖ − f‖² / 2`.
//!
//! Each parameter moves by its mean gradient over its root mean square gradient, as in Adam. The factor
//! `2a` cancels in that ratio and is left out. So the centre of a forgotten condition goes on moving to
//! where the condition would help most, and it returns if it then outweighs the forgetting.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::rehearsal::{Pace, Parts};
use linalg_core::per_row::{GROUP, LANES, PerInput, PerRow, vectorised};

use super::ShortRules;
use super::batch::LEAST_SHARE;
use super::table::{LEAST_PRECISION, MOST_PRECISION, OLDEST};

/// η.
const STEP: f64 = 0.03;
/// Added to a root mean square, so that a gradient of nothing moves nothing.
const STILL: f64 = 1e-5;
/// λ₁.
const LASSO: f64 = 0.035;
/// λ₂.
const RIDGE: f64 = 0.5;
/// ε.
const COHESION: f64 = 0.007;
/// γ.
const AGREEMENT: f64 = 0.2;

impl ShortRules {
    pub(super) fn descend(&mut self, pace: Pace) {
        self.batch.fire(&self.table);
        vectorised(
            #[inline(always)]
            || {
                self.widen_ranges();
                self.set_decays(pace);
                let weights = self.batch.weights / self.batch.weights.sum();
                let spread = if self.batch.classifies { PerRow::ZERO } else { self.measure_values(weights) };
                // ∂L/∂f is this times 1 for a class, or times f − y.
                let slope = match self.batch.classifies {
                    true => weights * -1.0 / (self.batch.outputs[0] + LEAST_SHARE),
                    false => weights / self.variance,
                };
                for rule in 0..self.table.len() {
                    self.table.ages[rule] = OLDEST.min(self.table.ages[rule] + 1);
                    let (pull, held) = (
                        self.batch.shares[rule] * slope,
                        self.batch.shares[rule] * weights * self.config.clarity,
                    );
                    let gradient = match self.batch.classifies {
                        true => self.move_shares(rule, pull, pace),
                        false => {
                            self.move_values(rule, pull, held * AGREEMENT, pace)
                                - held * spread * (0.5 * AGREEMENT)
                        }
                    } - held * COHESION;
                    // The share is spent, so its space takes g.
                    self.batch.shares[rule] = gradient;
                }
                // Short loops let the work on one rule overlap with that on the next.
                for rule in 0..self.table.len() {
                    self.follow_gradients(rule);
                }
                for rule in 0..self.table.len() {
                    self.move_conditions(rule, pace);
                }
            },
        );
    }

    #[inline(always)]
    fn widen_ranges(&mut self) {
        let columns = self.batch.inputs.iter().chain(&self.batch.targets);
        for ((low, high), values) in self.table.lows.iter_mut().zip(&mut self.table.highs).zip(columns) {
            if values.0.iter().fold(false, |outside, value| outside | (value < low) | (value > high)) {
                *low = values.0.into_iter().fold(*low, f64::min);
                *high = values.0.into_iter().fold(*high, f64::max);
            }
        }
        let ranges = self.table.lows.iter().zip(&self.table.highs).take(self.table.shape.inputs);
        for (input, (low, high)) in ranges.enumerate() {
            // A centre a little outside the data makes a one-sided condition: "high" or "low".
            let margin = (0.15 * (high - low)).min(0.3);
            let [least, greatest] = &mut self.bounds[input / GROUP];
            (least.0[input % GROUP], greatest.0[input % GROUP]) = (low - margin, high + margin);
        }
    }

    /// Updates v, and returns `Σₖ hₖ ‖wₖ − f‖²`.
    #[inline(always)]
    fn measure_values(&mut self, weights: PerRow) -> PerRow {
        let mut squares = PerRow::ZERO;
        for (&output, &target) in self.batch.outputs.iter().zip(&self.batch.targets) {
            squares += (output - target) * (output - target);
        }
        let mean = (squares * weights).sum() / self.batch.outputs.len() as f64;
        self.variance += 0.02 * (mean + 1e-4 - self.variance);

        let mut spread = PerRow::ZERO;
        for (rule, &share) in self.batch.shares.iter().enumerate() {
            for (&output, &value) in self.batch.outputs.iter().zip(self.table.consequent(rule)) {
                spread += (output - value) * (output - value) * share;
            }
        }
        spread
    }

    /// A step of online EM: a rule's class shares are those of the rows that it explains, each row
    /// counting `h w / f`. Returns g.
    #[inline(always)]
    fn move_shares(&mut self, rule: usize, pull: PerRow, pace: Pace) -> PerRow {
        let (table, batch) = (&mut self.table, &self.batch);
        let own = batch.pick(table.consequent(rule), 0);
        let (span, step) = (table.outputs_of(rule), 0.03 * pace.rate);
        let (tallies, shares) = (&mut table.tallies[span.clone()], &mut table.consequents[span]);
        tallies.iter_mut().for_each(|tally| *tally = *tally * (1.0 - step) + 1e-12);
        let explained = pull * own * -step;
        for lane in 0..LANES {
            if let Some(tally) = tallies.get_mut(batch.classes[lane]) {
                *tally += explained.0[lane];
            }
        }
        // Three tenths of a row, spread over the classes, keeps every share above 0.
        let prior = 0.3 / pace.evidence / shares.len() as f64;
        let total = tallies.iter().map(|tally| tally + prior).sum::<f64>();
        shares.iter_mut().zip(tallies).for_each(|(share, tally)| *share = (*tally + prior) / total);
        pull * (own - batch.outputs[0])
    }

    /// Moves a rule's target values, never outside the range seen. Returns g.
    #[inline(always)]
    fn move_values(&mut self, rule: usize, pull: PerRow, agreement: PerRow, pace: Pace) -> PerRow {
        let (table, batch) = (&mut self.table, &self.batch);
        let blend = (1.0 / table.ages[rule] as f64).max(0.01);
        let mut gradient = PerRow::ZERO;
        for (channel, at) in table.outputs_of(rule).enumerate() {
            let pull = pull * (batch.outputs[channel] - batch.targets[channel]);
            let lead = PerRow::from(table.consequents[at]) - batch.outputs[channel];
            gradient += (pull + agreement * lead * 0.5) * lead;
            let slope = (pull + agreement * lead).sum();
            table.tallies[at] += blend * (slope * slope - table.tallies[at]);
            let moved =
                table.consequents[at] - 0.5 * STEP * pace.rate * slope / (table.tallies[at].sqrt() + STILL);
            let column = table.shape.inputs + channel;
            table.consequents[at] = moved.max(table.lows[column]).min(table.highs[column]);
        }
        gradient
    }

    /// Sums `∂a` and `∂μ / 2a` over the batch, and updates the running means of them and their squares.
    #[inline(always)]
    fn follow_gradients(&mut self, rule: usize) {
        let (table, gradient) = (&mut self.table, &self.batch.shares[rule].0);
        let youth = 1.0 / table.ages[rule] as f64;
        let (quick, slow) = (youth.max(0.2), youth.max(0.01));
        for (group, rows) in self.batch.groups.iter().enumerate() {
            let at = table.inputs_of(rule).start + group * GROUP;
            let centre = read(&table.centres, at);
            let (mut of_a, mut of_mu) = (PerInput::ZERO, PerInput::ZERO);
            for (&row, &gradient) in rows.iter().zip(gradient) {
                let offset = row - centre;
                of_mu += offset * gradient;
                of_a = of_a - offset * gradient * offset;
            }
            let [a_means, a_squares, mu_means, mu_squares] = &mut table.moments;
            // The tiny terms keep the means from going subnormal.
            follow(a_means, at, of_a + 1e-30, quick);
            follow(a_squares, at, of_a * of_a + 1e-12, slow);
            follow(mu_means, at, of_mu + 1e-30, quick);
            follow(mu_squares, at, of_mu * of_mu + 1e-12, slow);
        }
    }

    /// `cⱼ = λ₁ (1 + 1.5 / (1 + 5 Σₖ aₖⱼ)) / √n`: about the size of a useless condition's gradient on n rows,
    /// and more for an input that no rule uses. Once the conditions are chosen it only biases them, so it eases.
    #[inline(always)]
    fn set_decays(&mut self, pace: Pace) {
        let ease = if pace.parts == Parts::Fixed { 0.4 } else { 1.0 };
        let usual = ease * self.config.decay * LASSO / pace.evidence.sqrt();
        self.table.total_precisions(&mut self.decays);
        self.decays.iter_mut().for_each(|decay| *decay = usual * (1.0 + 1.5 / (1.0 + 5.0 * *decay)));
    }

    /// Forgetting adds `cⱼ / (1 + a/2)` to ∂a, and the gradient of `λ₂ a² (1 + μ²) / 2n` to ∂a and ∂μ.
    /// The first removes conditions. The second keeps rules soft while rows are few.
    #[inline(always)]
    fn move_conditions(&mut self, rule: usize, pace: Pace) {
        let most = self.max_conditions() + usize::from(pace.parts == Parts::OneSpare);
        let table = &mut self.table;
        let (span, inputs) = (table.inputs_of(rule), table.shape.inputs);
        let (step, ridge) = (STEP * pace.rate, self.config.decay * RIDGE / pace.evidence);
        let needed = if pace.parts == Parts::Fixed { LEAST_PRECISION } else { 0.0 };
        let before = &mut self.for_each_input[0];
        if most < inputs {
            before.copy_from_slice(&table.precisions[span.clone()]);
        }
        for (group, &[least, greatest]) in self.bounds.iter().enumerate() {
            let at = span.start + group * GROUP;
            let (a, centre) = (read(&table.precisions, at), read(&table.centres, at));
            let [a_means, a_squares, mu_means, mu_squares] = &table.moments;

            let decay =
                read(&self.decays, group * GROUP) / (a * 0.5 + 1.0) + a * ridge * (centre * centre + 1.0);
            let size = (read(a_squares, at) + decay * decay).sqrt() + STILL;
            let moved = a - (a + 0.3) * step * (read(a_means, at) + decay) / size;
            let a = moved.min(MOST_PRECISION).keep_where(moved, LEAST_PRECISION).keep_where(a, needed);
            write(&mut table.precisions, at, a);

            let size = (read(mu_squares, at).sqrt() + STILL) * (a + 1.0).sqrt();
            let slope = (read(mu_means, at) + a * (0.5 * ridge) * centre) / size;
            write(
                &mut table.centres,
                at,
                (centre - slope.max(-10.0).min(10.0) * step).max(least).min(greatest),
            );
        }
        if most < inputs {
            // Conditions that a rule has keep their places, and the keenest newcomers take any left.
            let next = &mut table.precisions[span];
            self.order.clear();
            self.order.extend((0..inputs).filter(|&input| next[input] > 0.0 && before[input] == 0.0));
            let held = next.iter().filter(|&&a| a > 0.0).count() - self.order.len();
            spare_largest(&mut self.order, most.saturating_sub(held), |input| next[input]);
            self.order.iter().for_each(|&input| next[input] = 0.0);
        }
    }
}

/// The group that starts at `at`.
#[inline(always)]
fn read(array: &[f64], at: usize) -> PerInput {
    let mut group = PerInput::ZERO;
    group.0.copy_from_slice(&array[at..at + GROUP]);
    group
}

#[inline(always)]
fn write(array: &mut [f64], at: usize, group: PerInput) {
    array[at..at + GROUP].copy_from_slice(&group.0);
}

/// Moves the running means of a group `blend` of the way to `values`.
#[inline(always)]
fn follow(means: &mut [f64], at: usize, values: PerInput, blend: f64) {
    let old = read(means, at);
    write(means, at, old + (values - old) * blend);
}

/// Takes the `count` inputs of largest `size` out of `inputs`, which leaves those to be dropped.
pub(super) fn spare_largest(inputs: &mut Vec<usize>, count: usize, size: impl Fn(usize) -> f64) {
    if count > 0 {
        inputs.sort_unstable_by(|&a, &b| size(a).total_cmp(&size(b)).then(b.cmp(&a)));
        inputs.truncate(inputs.len().saturating_sub(count));
    }
}

#[cfg(test)]
mod tests {
    use learner::{Cognitive, Random, Sample, Shape, Target};

    use super::*;
    use crate::short::{ShortRulesConfig, Table};

    #[test]
    fn gradients_match_finite_differences() {
        let mut random = Random::new(1);
        let rows: Vec<[f64; 4]> = (0..20).map(|_| [(); 4].map(|()| random.normal())).collect();
        for shape in [Shape { outputs: 3, ..Shape::classifier(2) }, Shape::regressor(2, 2)] {
            let sample = |at: usize| Sample {
                x: &rows[at][..2],
                y: if shape.outputs == 3 { Target::Class(at % 3) } else { Target::Values(&rows[at][2..]) },
                weight: 1.0 + at as f64,
            };
            let mut network = ShortRules::new(shape, ShortRulesConfig::default()).unwrap();
            assert!((0..4).all(|at| network.grow(sample(at))));
            network.batch.load_next(&mut (0..20).map(sample));
            // A step of no length leaves the first gradients in the running means.
            let table = network.table.clone();
            network.descend(Pace { rate: 0.0, evidence: 20.0, parts: Parts::Free });

            let fits = |table: &Table, x: &[f64]| -> [f64; 4] {
                std::array::from_fn(|rule| {
                    -table.conditions(rule).map(|(j, a, mu)| a * (x[j] - mu).powi(2)).sum::<f64>()
                })
            };
            let shares = |fits: [f64; 4]| fits.map(|fit| fit.exp() / fits.map(f64::exp).iter().sum::<f64>());
            let loss = |change: &dyn Fn(&mut Table)| {
                let (mut moved, mut f) = (table.clone(), vec![0.0; shape.outputs]);
                change(&mut moved);
                let losses = (0..20).map(sample).map(|row| {
                    moved.predict(row.x, &mut f);
                    let (s, held) = (fits(&moved, row.x), shares(fits(&table, row.x)));
                    let gap = |rule| Target::Values(moved.consequent(rule)).error(&f).powi(2);
                    let spread: f64 = (0..4).map(|rule| shares(s)[rule] * gap(rule)).sum();
                    let own = match row.y {
                        Target::Class(class) => -f[class].ln(),
                        Target::Values(_) => row.y.error(&f).powi(2) / network.variance + AGREEMENT * spread,
                    };
                    row.weight * (own - COHESION * (0..4).map(|rule| held[rule] * s[rule]).sum::<f64>())
                });
                losses.sum::<f64>() / 210.0
            };
            for at in (0..4).flat_map(|rule| table.inputs_of(rule)) {
                let of_a = (loss(&|t| t.precisions[at] += 1e-6) - loss(&|t| t.precisions[at] -= 1e-6)) / 2e-6;
                let of_mu = (loss(&|t| t.centres[at] += 1e-6) - loss(&|t| t.centres[at] -= 1e-6)) / 2e-6;
                assert!(of_a.abs() > 1e-4 && (network.table.moments[0][at] - of_a).abs() < 1e-5);
                assert!((2.0 * table.precisions[at] * network.table.moments[2][at] - of_mu).abs() < 1e-5);
            }
        }
    }
}
