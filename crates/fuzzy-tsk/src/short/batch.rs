//! The network's answer to a batch of rows, one row to a lane.
//!
//! The loss needs only the share of the true class, so a classifier has one *channel* however many
//! classes there are. A regression has one for each target.

use learner::rehearsal::{BATCH, Lent};
use learner::{Sample, Shape, Target, Task};
use linalg_core::per_row::{LANES, PerRow, vectorised};

use super::table::Table;

const _: () = assert!(BATCH == LANES);

/// No rule's share is taken as less than e⁻²⁷ ≈ 2e-12, so that `1 − h` keeps some digits.
const REACH: f64 = 27.0;
/// Keeps the loss of a row that no rule explains finite.
pub(super) const LEAST_SHARE: f64 = 1e-6;

#[derive(Debug, Clone)]
pub(super) struct Batch {
    pub classifies: bool,
    /// x, for each input.
    pub inputs: Vec<PerRow>,
    /// y, for each channel of a regression.
    pub targets: Vec<PerRow>,
    pub classes: [usize; LANES],
    /// The rows' weights; 0 in a lane that only repeats another.
    pub weights: PerRow,
    /// h, for each rule.
    pub shares: Vec<PerRow>,
    /// f, for each channel.
    pub outputs: Vec<PerRow>,
    /// ln Σ exp s.
    log_total: PerRow,
}

impl Batch {
    pub fn new(shape: Shape) -> Self {
        let classifies = shape.task == Task::Classify;
        let channels = vec![PerRow::ZERO; if classifies { 1 } else { shape.outputs }];
        Self {
            classifies,
            inputs: vec![PerRow::ZERO; shape.inputs],
            targets: channels.clone(),
            classes: [0; LANES],
            weights: PerRow::ZERO,
            shares: Vec::new(),
            outputs: channels,
            log_total: PerRow::ZERO,
        }
    }

    /// Takes the next rows, and says whether there were any.
    pub fn load(&mut self, rows: Lent<'_, '_>) -> bool {
        let Some(first) = rows.next() else { return false };
        // Finding every row before reading any lets their cache misses overlap.
        let mut batch = [Sample { weight: 0.0, ..first }; LANES];
        batch[0] = first;
        batch[1..].iter_mut().zip(rows).for_each(|(place, row)| *place = row);
        for (input, values) in self.inputs.iter_mut().enumerate() {
            *values = PerRow::from_fn(|lane| batch[lane].x.get(input).copied().unwrap_or(0.0));
        }
        for (lane, row) in batch.iter().enumerate() {
            self.weights.0[lane] = row.weight;
            match row.y {
                Target::Class(class) => self.classes[lane] = class,
                Target::Values(y) => self.targets.iter_mut().zip(y).for_each(|(to, &y)| to.0[lane] = y),
            }
        }
        true
    }

    /// Works out h and f for the rows loaded.
    pub fn fire(&mut self, table: &Table) {
        self.shares.resize(table.len(), PerRow::ZERO);
        vectorised(
            #[inline(always)]
            || {
                let mut best = PerRow::from(f64::MIN);
                for rule in 0..table.len() {
                    let fit = self.fit(table, rule);
                    self.shares[rule] = fit;
                    best = best.max(fit);
                }
                let mut total = PerRow::ZERO;
                for share in &mut self.shares {
                    *share = (*share - best).max(-REACH).exp();
                    total += *share;
                }
                self.log_total = best + total.ln();
                let scale = PerRow::from(1.0) / total;
                self.outputs.fill(PerRow::ZERO);
                for rule in 0..table.len() {
                    let share = self.shares[rule] * scale;
                    self.shares[rule] = share;
                    for channel in 0..self.outputs.len() {
                        let part = share * self.pick(table.consequent(rule), channel);
                        self.outputs[channel] += part;
                    }
                }
            },
        );
    }

    /// s for one rule.
    #[inline(always)]
    pub fn fit(&self, table: &Table, rule: usize) -> PerRow {
        let mut fit = PerRow::ZERO;
        for (input, precision, centre) in table.conditions(rule) {
            let offset = self.inputs[input] - centre;
            fit = fit - offset * offset * precision;
        }
        fit
    }

    /// What a consequent gives to a channel.
    #[inline(always)]
    pub fn pick(&self, consequent: &[f64], channel: usize) -> PerRow {
        if self.classifies {
            PerRow::from_fn(|lane| consequent.get(self.classes[lane]).copied().unwrap_or(0.0))
        } else {
            consequent[channel].into()
        }
    }

    /// The firing of a rule whose s is `fit`, over the sum of the present rules' firings.
    #[inline(always)]
    pub fn relative(&self, fit: PerRow) -> PerRow {
        (fit - self.log_total).max(-REACH).min(REACH).exp()
    }

    /// The weighted sum of `−ln f`, or of squared errors, if the share of a rule with this consequent
    /// changed by t:
    ///
    /// ```text
    /// f′ = (f + t w) / (1 + t)
    /// ```
    ///
    /// That covers a new rule, a rule removed (t = −h) and a condition dropped.
    #[inline(always)]
    pub fn loss_if(&self, change: PerRow, consequent: &[f64]) -> f64 {
        let scale = PerRow::from(1.0) / (change + 1.0).max(1e-15);
        let mut loss = PerRow::ZERO;
        for (channel, (&output, &target)) in self.outputs.iter().zip(&self.targets).enumerate() {
            let output = (output + change * self.pick(consequent, channel)) * scale;
            loss += if self.classifies {
                output.max(LEAST_SHARE).ln() * -1.0
            } else {
                (output - target) * (output - target)
            };
        }
        (loss * self.weights).sum()
    }

    /// Turns a mean of [`Batch::loss_if`] into nats a row. A regression's errors are taken as Gaussian.
    pub fn nats(&self, mean: f64) -> f64 {
        let channels = self.outputs.len() as f64;
        if self.classifies { mean } else { 0.5 * channels * PerRow::from(mean / channels + 1e-4).ln().0[0] }
    }
}
