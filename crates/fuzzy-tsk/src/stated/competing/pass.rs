//! The rules' answer to a batch of rows, one row to a lane.
//!
//! The loss needs only the share of the true class, so a classifier has one *channel*. A regression has one for each target.

use core::f64::consts::LN_2;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, LEAST_FIT, SHOULDER, Test};
use linalg_core::per_row::{LANES, Pack, PerRow};

use super::super::table::Table;
use super::Rule;

/// No rule's share is taken as less than e⁻²⁷ ≈ 2e-12, so that `1 − h` keeps some digits.
pub(super) const REACH: f64 = 27.0;
/// No row is taken to lie more widths than this from an edge.
const FARTHEST: f64 = 1e6;
/// Keeps the loss of a row that no rule explains finite.
pub(super) const LEAST_SHARE: f64 = 1e-6;

/// One test on a batch.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub log_fit: PerRow,
    pub holds: PerRow,
    /// For an edge, u: the widths by which a row falls short of a full fit. It is 0 for a blank.
    pub shortfall: PerRow,
}

pub(super) struct Pass<'a> {
    pub table: &'a Table,
    /// The values that each test reads, rule after rule.
    columns: Vec<&'a [[f64; LANES]]>,
    pub readings: Vec<Reading>,
    /// For each rule: h, its logarithm, and 1 where all its words hold.
    pub shares: Vec<PerRow>,
    pub log_shares: Vec<PerRow>,
    pub holds: Vec<PerRow>,
    /// The largest h.
    pub top: PerRow,
    /// f and y, for each channel.
    pub outputs: Vec<PerRow>,
    pub targets: Vec<PerRow>,
    pub classes: &'a [usize],
    pub weights: PerRow,
}

#[inline(always)]
fn read(test: &Test, values: PerRow, to: &mut Reading) {
    let blank = f64::from(test.holds(f64::NAN));
    let or_blank = |known: PerRow, blank: f64| {
        PerRow::from_fn(|lane| if values.0[lane].is_nan() { blank } else { known.0[lane] })
    };
    match test.check {
        Check::Edge { side, at, width, or_blank: names_blank } if width > 0.0 => {
            let z = (values - at) * (width.recip().min(f64::MAX) * side.sign());
            let least = if side.is_closed() { 0.0 } else { f64::MIN_POSITIVE };
            to.holds = or_blank(PerRow::from(1.0).keep_where(z, least), blank);
            to.shortfall = (PerRow::from(1.0) - z).max(0.0).min(FARTHEST);
            to.log_fit =
                or_blank(to.shortfall * to.shortfall * -SHOULDER, if names_blank { 0.0 } else { -LN_2 });
        }
        Check::Among { values: ref named, negated, .. } => {
            let (mut holds, log_floor) = (PerRow::from(f64::from(negated)), test.floor.max(LEAST_FIT).ln());
            for &named in named {
                holds = PerRow::from_fn(|lane| {
                    if values.0[lane] == named { f64::from(!negated) } else { holds.0[lane] }
                });
            }
            to.holds = or_blank(holds, blank);
            to.log_fit = (PerRow::from(1.0) - to.holds) * log_floor;
        }
        _ => {
            to.holds = PerRow::from_fn(|lane| f64::from(test.holds(values.0[lane])));
            to.log_fit = PerRow::from_fn(|lane| test.soft_log_fit(values.0[lane])).max(-FARTHEST);
        }
    }
}

impl<'a> Pass<'a> {
    /// For these rules, whose numbers may then change but whose tests may not.
    pub fn new(table: &'a Table, rules: &[Rule]) -> Self {
        let columns: Vec<_> = rules
            .iter()
            .flat_map(|rule| &rule.tests)
            .map(|test| table.feature(test).values.as_chunks().0)
            .collect();
        let channels = vec![PerRow::ZERO; if table.classifies { 1 } else { table.outputs }];
        let blank = Reading { log_fit: PerRow::ZERO, holds: PerRow::ZERO, shortfall: PerRow::ZERO };
        Self {
            table,
            readings: vec![blank; columns.len()],
            columns,
            shares: vec![PerRow::ZERO; rules.len()],
            log_shares: vec![PerRow::ZERO; rules.len()],
            holds: vec![PerRow::ZERO; rules.len()],
            top: PerRow::ZERO,
            outputs: channels.clone(),
            targets: channels,
            classes: &[],
            weights: PerRow::ZERO,
        }
    }

    #[inline(always)]
    pub fn fire(&mut self, rules: &[Rule], batch: usize) {
        self.classes = &self.table.classes[batch * LANES..][..LANES];
        self.weights = Pack(self.table.weights.as_chunks().0[batch]);
        self.targets
            .iter_mut()
            .zip(&self.table.targets)
            .for_each(|(to, values)| *to = Pack(values.as_chunks().0[batch]));
        let (mut best, mut covered, mut at) = (PerRow::from(f64::MIN), PerRow::ZERO, 0);
        for (rule, (own, all_hold)) in rules.iter().zip(self.log_shares.iter_mut().zip(&mut self.holds)) {
            let (mut firing, mut holds) =
                (PerRow::from(rule.weight.ln()), PerRow::from(f64::from(!rule.tests.is_empty())));
            for test in &rule.tests {
                let reading = &mut self.readings[at];
                read(test, Pack(self.columns[at][batch]), reading);
                (firing, holds, at) = (firing + reading.log_fit, holds * reading.holds, at + 1);
            }
            (*own, *all_hold, best, covered) = (firing, holds, best.max(firing), covered.max(holds));
        }
        let mut total = PerRow::ZERO;
        for (share, &firing) in self.shares.iter_mut().zip(&self.log_shares) {
            *share = (firing - best).max(-REACH).exp();
            total += *share;
        }
        let log_total = best + total.ln();
        self.top = PerRow::from(1.0) / total;
        self.outputs.fill(PerRow::ZERO);
        for (at, rule) in rules.iter().enumerate() {
            (self.shares[at], self.log_shares[at]) =
                (self.shares[at] * self.top, self.log_shares[at] - log_total);
            if rule.tests.is_empty() {
                self.holds[at] = PerRow::from(1.0) - covered;
            }
            for channel in 0..self.outputs.len() {
                let part = self.shares[at] * self.pick(rule, channel);
                self.outputs[channel] += part;
            }
        }
    }

    /// What a rule's conclusion gives to a channel.
    #[inline(always)]
    pub fn pick(&self, rule: &Rule, channel: usize) -> PerRow {
        if self.table.classifies {
            PerRow::from_fn(|lane| rule.conclusion[self.classes[lane]])
        } else {
            rule.conclusion[channel].into()
        }
    }

    /// The weight of each row that a rule decides, and 0 for the others.
    #[inline(always)]
    pub fn decided(&self, rule: usize) -> PerRow {
        self.weights.keep_where(self.shares[rule] - self.top, 0.0)
    }

    /// The weighted sum of `−ln f`, or of squared errors, if a rule's share changed by t: `f′ = (f + t w) / (1 + t)`.
    #[inline(always)]
    pub fn loss_if(&self, change: PerRow, rule: &Rule) -> f64 {
        let (scale, mut loss) = (PerRow::from(1.0) / (change + 1.0).max(1e-12), PerRow::ZERO);
        for (channel, (&output, &target)) in self.outputs.iter().zip(&self.targets).enumerate() {
            let output = (output + change * self.pick(rule, channel)) * scale;
            loss += if self.table.classifies {
                output.max(LEAST_SHARE).min(1.0).ln() * -1.0
            } else {
                (output - target) * (output - target)
            };
        }
        (loss * self.weights).sum()
    }

    /// The slope of each row's loss in the logarithm of a rule's firing, and its Gauss–Newton curvature. `variance` is a regression's.
    #[inline(always)]
    pub fn slope(&self, at: usize, rule: &Rule, variance: f64) -> (PerRow, PerRow) {
        let (mut slope, mut curvature) = (PerRow::ZERO, PerRow::ZERO);
        for (channel, (&output, &target)) in self.outputs.iter().zip(&self.targets).enumerate() {
            let moved = self.shares[at] * (self.pick(rule, channel) - output);
            if self.table.classifies {
                slope = moved * -1.0 / (output + LEAST_SHARE);
                curvature = slope * slope;
            } else {
                slope += moved * (output - target) * variance.recip();
                curvature += moved * moved * variance.recip();
            }
        }
        (slope * self.weights, curvature * self.weights)
    }
}
