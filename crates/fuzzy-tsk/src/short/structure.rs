//! Changes of structure, each judged by the loss that it would leave on remembered rows.

use learner::Sample;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::rehearsal::{Appraisal, Lent, Prices};
use linalg_core::per_row::{PerRow, vectorised};

use super::ShortRules;
use super::batch::Batch;
use super::descent::spare_largest;
use super::table::Table;

/// The sums of precisions that a new rule is tried with.
const SHARPNESSES: [f64; 7] = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];

impl ShortRules {
    /// Runs through `rows`, letting `tally` add to `count` losses. Leaves those in `self.losses` as
    /// rises over the present loss, which it returns; all in nats a row.
    #[inline(always)]
    fn survey(
        &mut self,
        rows: Lent<'_, '_>,
        count: usize,
        mut tally: impl FnMut(&Batch, &Table, &mut [f64]),
    ) -> f64 {
        self.losses.clear();
        self.losses.resize(count, 0.0);
        let (mut present, mut weight) = (0.0, f64::MIN_POSITIVE);
        while self.table.len() > 0 && self.batch.load_next(rows) {
            self.batch.fire(&self.table);
            vectorised(
                #[inline(always)]
                || {
                    present += self.batch.loss_if(PerRow::ZERO, self.table.consequent(0));
                    weight += self.batch.weights.sum();
                    tally(&self.batch, &self.table, &mut self.losses);
                },
            );
        }
        let present = self.batch.nats(present / weight);
        self.losses.iter_mut().for_each(|loss| *loss = self.batch.nats(*loss / weight) - present);
        present
    }

    pub(super) fn appraise_rules(&mut self, rows: Lent<'_, '_>, units: &mut Vec<Appraisal>) -> f64 {
        let loss = self.survey(
            rows,
            self.table.len(),
            #[inline(always)]
            |batch, table, losses| {
                for (rule, loss) in losses.iter_mut().enumerate() {
                    *loss += batch.loss_if(batch.shares[rule] * -1.0, table.consequent(rule));
                }
            },
        );
        let rules_of_class = &mut self.order;
        rules_of_class.clear();
        rules_of_class.resize(self.table.shape.outputs.max(1), 0);
        (0..self.table.len()).for_each(|rule| rules_of_class[self.table.class_of(rule)] += 1);
        units.clear();
        units.extend(self.losses.iter().enumerate().map(|(rule, &rise)| Appraisal {
            worth: if rules_of_class[self.table.class_of(rule)] == 1 { f64::INFINITY } else { rise },
            parts: self.table.conditions(rule).count(),
            age: self.table.ages[rule],
        }));
        loss
    }

    /// Tries a rule at each candidate with each sharpness. It attends mostly to the inputs that the
    /// other rules use, and a little to all.
    pub(super) fn add_best_rule(&mut self, candidates: &[Sample<'_>], rows: Lent<'_, '_>) -> bool {
        let inputs = self.table.shape.inputs;
        let total = self.table.precisions.iter().sum::<f64>() + 1e-6;
        self.table.total_precisions(&mut self.for_each_input[0]);
        self.for_each_input[0]
            .iter_mut()
            .for_each(|share| *share = 0.8 * *share / total + 0.2 / inputs as f64);
        // For each candidate, its precisions at sharpness 1 and then its consequent.
        let mut trials = core::mem::take(&mut self.outputs);
        trials.clear();
        for candidate in candidates {
            self.focus(candidate.x);
            trials.extend(&self.for_each_input[1]);
            trials
                .extend((0..self.table.shape.outputs).map(|at| self.table.first_consequent(candidate.y, at)));
        }
        let width = inputs + self.table.shape.outputs;
        self.survey(
            rows,
            candidates.len() * SHARPNESSES.len(),
            #[inline(always)]
            |batch, _, losses| {
                let losses = losses.chunks_exact_mut(SHARPNESSES.len());
                for ((candidate, trial), losses) in
                    candidates.iter().zip(trials.chunks_exact(width)).zip(losses)
                {
                    let (metric, consequent) = trial.split_at(inputs);
                    let mut distance = PerRow::ZERO;
                    for ((&values, &centre), &share) in batch.inputs.iter().zip(candidate.x).zip(metric) {
                        distance += (values - centre) * (values - centre) * share;
                    }
                    for (loss, sharpness) in losses.iter_mut().zip(SHARPNESSES) {
                        *loss += batch.loss_if(batch.relative(distance * -sharpness), consequent);
                    }
                }
            },
        );
        // A second rule at the same point could say nothing new.
        let vacant = |x: &[f64]| {
            self.table.centres.chunks_exact(self.table.stride()).all(|centre| centre[..inputs] != *x)
        };
        let best = (0..self.losses.len())
            .filter(|trial| vacant(candidates[trial / SHARPNESSES.len()].x))
            .min_by(|&a, &b| self.losses[a].total_cmp(&self.losses[b]));
        if let Some(best) = best {
            let (at, sharpness) = (best / SHARPNESSES.len(), SHARPNESSES[best % SHARPNESSES.len()]);
            self.table.push(candidates[at], &trials[at * width..][..inputs], sharpness);
        }
        self.outputs = trials;
        best.is_some()
    }

    /// Copies the first working metric to the second, cut to `max_conditions` inputs. Those in which
    /// `x` is unusual come first.
    pub(super) fn focus(&mut self, x: &[f64]) {
        let most = self.max_conditions();
        let [metric, focused] = &mut self.for_each_input;
        focused.copy_from_slice(metric);
        self.order.clear();
        self.order.extend(0..metric.len());
        spare_largest(&mut self.order, most, |input| metric[input] * (1.0 + x[input] * x[input]));
        self.order.iter().for_each(|&input| focused[input] = 0.0);
    }

    /// Drops the weakest third of each rule's conditions that do not pay, as they may be standing in
    /// for each other. A rule keeps its last condition, for without it the rule would fit every row best.
    pub(super) fn drop_conditions(&mut self, rows: Lent<'_, '_>, prices: Prices) -> usize {
        let (rules, most) = (self.table.len(), self.max_conditions());
        let within_limit = (0..rules).all(|rule| self.table.conditions(rule).count() <= most);
        if within_limit && prices.part == f64::NEG_INFINITY {
            return 0;
        }
        self.survey(
            rows,
            self.table.precisions.len(),
            #[inline(always)]
            |batch, table, losses| {
                for rule in 0..rules {
                    let (fit, losses) = (batch.fit(table, rule), &mut losses[table.inputs_of(rule)]);
                    for (input, precision, centre) in table.conditions(rule) {
                        let offset = batch.inputs[input] - centre;
                        let change = batch.relative(fit + offset * offset * precision) - batch.shares[rule];
                        losses[input] += batch.loss_if(change.max(0.0), table.consequent(rule));
                    }
                }
            },
        );
        let [users, dropped] = &mut self.for_each_input;
        users.fill(0.0);
        dropped.fill(0.0);
        (0..rules).flat_map(|rule| self.table.conditions(rule)).for_each(|(input, ..)| users[input] += 1.0);

        let mut count = 0;
        for rule in 0..rules {
            let rises = &self.losses[self.table.inputs_of(rule)];
            let cost = |input: usize| rises[input] - prices.input / users[input];
            self.order.clear();
            self.order.extend(self.table.conditions(rule).map(|(input, ..)| input));
            self.order.sort_unstable_by(|&a, &b| cost(a).total_cmp(&cost(b)).then(a.cmp(&b)));
            let held = self.order.len();
            let unpaid = self.order.iter().filter(|&&input| cost(input) < prices.part).count();
            let forced = held.saturating_sub(most);
            let weakest = unpaid.div_ceil(3).min(held.saturating_sub(usize::from(rules > 1))).max(forced);
            for (rank, &input) in self.order[..weakest].iter().enumerate() {
                // Among a few rules, one input's conditions are often two sides of one boundary.
                let shielded = rules < 8 && dropped[input] > 0.0 && rises[input] > 0.2 * prices.part;
                if rank < forced || !shielded {
                    let at = self.table.inputs_of(rule).start + input;
                    self.table.precisions[at] = 0.0;
                    dropped[input] += 1.0;
                    count += 1;
                }
            }
        }
        count
    }
}
