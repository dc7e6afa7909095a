//! The settings, and how a limit in bytes is shared out.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Shape, Task, require};
use metacog::gain::ByteSize;
use serde::{Deserialize, Serialize};

use super::boost::Budget;

/// Settings of [`GainTrees`](super::GainTrees).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GainTreesConfig {
    /// A hard limit on the state that is kept between rows.
    pub max_memory: ByteSize,
    /// The most cuts, if `max_memory` allows as many.
    pub max_units: usize,
    /// The most rows remembered, if `max_memory` allows as many.
    pub max_rows: usize,
    /// Scales the gain that a cut must bring. Higher gives a smaller model.
    pub unit_price: f64,
}

impl Default for GainTreesConfig {
    fn default() -> Self {
        Self { max_memory: ByteSize(40_000_000), max_units: 20_000, max_rows: 200_000, unit_price: 1.0 }
    }
}

/// The shares of the limit that go to the rows, and to the leaves, the levels and the knots.
const ROWS: f64 = 0.56;
const LEAVES: f64 = 0.12;
const SLOTS: f64 = 0.2;
const KNOTS: f64 = 0.12;

/// The share of the limit that is lent to a challenger, out of the rows'.
pub(super) const LOAN: f64 = 0.3;

/// Set aside for the structs themselves and the names in a saved state.
const OVERHEAD: u64 = 1500;
const FEWEST_ROWS: usize = 16;
/// A fit works on four numbers for each row and score, so it takes no more rows than make this many.
const MOST_SCORES: usize = 2_000_000;
/// About the most bytes that the cuts may take in a model file.
const CUT_BYTES: usize = 70_000;

/// What the settings allow, for some shape.
#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub rows: usize,
    /// The most rows in one fit.
    pub fitted: usize,
    /// The most knots on a curve, curves and factors in all, and slots in all factors.
    pub knots: usize,
    pub terms: usize,
    pub slots: usize,
    pub budget: Budget,
}

/// The numbers in a remembered row: its inputs, target, weight, number and the loss that it had on arrival.
pub(super) fn row_width(shape: Shape) -> usize {
    shape.inputs + if shape.task == Task::Classify { 1 } else { shape.outputs } + 3
}

impl GainTreesConfig {
    /// Checks the settings, and shares out this `share` of the bytes, less any that are `lent`.
    pub(super) fn limits(&self, shape: Shape, share: f64, lent: f64) -> Result<Limits, Error> {
        let most = ByteSize(require::MAX_STATE_BYTES);
        require::that(
            "max_memory",
            self.max_memory,
            self.max_memory <= most,
            format_args!("at most {most}"),
        )?;
        require::within("max_units", self.max_units, 1..=100_000)?;
        require::within("max_rows", self.max_rows, FEWEST_ROWS..=100_000_000)?;
        require::within("unit_price", self.unit_price, 1e-6..=1e6)?;

        // Each size is the larger of that in memory and that as saved. A list that grows has room to spare.
        let (scores, inputs) = (shape.outputs.max(1), shape.inputs);
        let within = |limit: u64| {
            let count = |part: f64, each: usize| {
                (share * part * limit.saturating_sub(OVERHEAD) as f64) as usize / each
            };
            let rows = count(ROWS - lent, 8 * row_width(shape)).min(self.max_rows);
            // A term has its own struct and sums, and as much again for its features and its part in the spreads.
            let (term, knot) = (2 * (200 + 32 * scores), 3 * (24 + 4 * scores));
            let knots = (count(KNOTS, inputs).saturating_sub(term) / knot)
                .clamp(super::knots::FEWEST, super::knots::MOST);
            let terms = count(KNOTS, term + knots * knot);
            let budget = Budget {
                bytes: CUT_BYTES,
                leaves: count(LEAVES, 28 + 8 * scores),
                cuts: self.max_units,
                price: self.unit_price,
            };
            let limits = Limits {
                rows,
                fitted: MOST_SCORES / scores,
                knots,
                terms,
                slots: count(SLOTS, 56 + 16 * scores),
                budget,
            };
            (rows >= FEWEST_ROWS).then_some(limits)
        };
        within(self.max_memory.0).ok_or_else(|| {
            let mut sizes = (3..12).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
            let enough = ByteSize(sizes.find(|&bytes| within(bytes).is_some()).unwrap_or(u64::MAX));
            let allowed = format!("about {enough} or more for {inputs} inputs and {} outputs", shape.outputs);
            Error::Parameter { name: "max_memory", allowed, value: self.max_memory.to_string() }
        })
    }
}
