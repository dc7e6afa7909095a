//! The network's answer to a batch of rows, one row to a lane.
//!
//! The loss needs only the share of the true class, so a classifier has one *channel* however many
//! classes there are. A regression has one for each target.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::rehearsal::{BATCH, Lent};
use learner::{Sample, Shape, Target, Task};
use linalg_core::per_row::{GROUP, LANES, PerInput, PerRow, vectorised};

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
    /// x again, for each group of inputs and each row.
    pub groups: Vec<[PerInput; LANES]>,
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
            groups: vec![[PerInput::ZERO; LANES]; shape.inputs.div_ceil(GROUP)],
            targets: channels.clone(),
            classes: [0; LANES],
            weights: PerRow::ZERO,
            shares: Vec::new(),
            outputs: channels,
            log_total: PerRow::ZERO,
        }
    }

    /// Takes the next rows, and says whether there were any.
    pub fn load_next(&mut self, rows: Lent<'_, '_>) -> bool {
        let mut batch = [Sample::new(&[], Target::Class(0)); LANES];
        let count = batch.iter_mut().zip(rows).map(|(place, row)| *place = row).count();
        self.load(&batch[..count])
    }

    /// Takes the first rows, and says whether there were any.
    pub fn load(&mut self, rows: &[Sample<'_>]) -> bool {
        let Some(first) = rows.first() else { return false };
        vectorised(
            #[inline(always)]
            || {
                for lane in 0..LANES {
                    let row = rows.get(lane).unwrap_or(first);
                    self.weights.0[lane] = if lane < rows.len() { row.weight } else { 0.0 };
                    let (whole, rest) = row.x.as_chunks();
                    self.groups.iter_mut().zip(whole).for_each(|(group, x)| group[lane].0 = *x);
                    if let Some(group) = self.groups.get_mut(whole.len()) {
                        group[lane] = PerInput::from_fn(|at| rest.get(at).copied().unwrap_or(0.0));
                    }
                    match row.y {
                        Target::Class(class) => self.classes[lane] = class,
                        Target::Values(y) => {
                            self.targets.iter_mut().zip(y).for_each(|(to, &y)| to.0[lane] = y)
                        }
                    }
                }
                for (input, values) in self.inputs.iter_mut().enumerate() {
                    let group = &self.groups[input / GROUP];
                    *values = PerRow::from_fn(|lane| group[lane].0[input % GROUP]);
                }
            },
        );
        true
    }

    /// How far f falls short of 1 for the true class, or is furthest from a target.
    pub fn largest_errors(&self) -> PerRow {
        if self.classifies {
            return PerRow::from(1.0) - self.outputs[0];
        }
        self.outputs.iter().zip(&self.targets).fold(PerRow::ZERO, |most, (&f, &y)| most.max(f - y).max(y - f))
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
        // Among a few inputs, adding a forgotten condition's 0 is quicker than a branch that is hard to predict.
        let (span, few) = (table.inputs_of(rule), self.inputs.len() <= 2 * GROUP);
        let sets = table.precisions[span.clone()].iter().zip(&table.centres[span]);
        for (&values, (&precision, &centre)) in self.inputs.iter().zip(sets) {
            if few || precision > 0.0 {
                fit = fit - (values - centre) * (values - centre) * precision;
            }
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
