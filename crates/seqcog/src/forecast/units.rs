//! The sizes and signs that a series' values take.

use super::series::{Past, Series, present, range};
use crate::encoder::quantile;

/// A lone value is wild at this many times the usual distance from the median.
const WILD: f64 = 20.0;

/// Brings every column to a size near 1, so that no square overflows, and sets wild values aside.
pub(super) struct Units {
    values: f64,
    pub inputs: Vec<f64>,
    median: f64,
    /// The distance from the median at which a lone value is wild.
    limit: f64,
}

impl Units {
    pub fn fit(past: &Past<'_>) -> Self {
        let median = quantile(&mut present(past.values).collect::<Vec<_>>(), 0.5);
        let distances = present(past.values).map(|value| (value - median).abs());
        let usual =
            quantile(&mut distances.clone().filter(|&distance| distance > 0.0).collect::<Vec<_>>(), 0.9);
        // Spikes that keep coming are part of the series.
        let are_rare =
            distances.filter(|&distance| distance > WILD * usual).count() <= (past.len() / 200).max(1);
        let limit = if are_rare { WILD * usual } else { f64::INFINITY };
        let inputs = past.inputs.iter().map(|input| unit_of(&input[..past.len()])).collect();
        let units = Self { values: 1.0, inputs, median, limit };
        Self { values: unit_of(&units.tamed(past.values)), ..units }
    }

    /// The last value is never wild, since it may be the first of a new level.
    fn tamed(&self, values: &[f64]) -> Vec<f64> {
        let distance = |value: f64| (value - self.median).abs();
        let is_near = |value: f64| distance(value) <= self.limit / 4.0;
        let is_wild = |at: usize| {
            distance(values[at]) > self.limit
                && present(&values[at + 1..]).next().is_some_and(is_near)
                && present(&values[..at]).next_back().is_none_or(is_near)
        };
        (0..values.len()).map(|at| if is_wild(at) { f64::NAN } else { values[at] }).collect()
    }

    pub fn apply(&self, past: &Past<'_>) -> Series {
        let scaled = |column: &[f64], unit: f64| {
            column.iter().map(|value| (value / unit).clamp(-1e12, 1e12)).collect()
        };
        Series {
            values: scaled(&self.tamed(past.values), self.values),
            inputs: past.inputs.iter().zip(&self.inputs).map(|(input, &unit)| scaled(input, unit)).collect(),
            calendar: Vec::new(),
        }
    }

    pub fn undo(&self, scaled: f64) -> f64 {
        (scaled * self.values).clamp(f64::MIN, f64::MAX)
    }
}

/// The power of two at or below the largest size. Dividing by it loses no digit.
fn unit_of(values: &[f64]) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    f64::from_bits(
        present(values).fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most)).to_bits() & EXPONENT,
    )
}

/// Where forecasts may lie, and how their errors are measured for the band.
#[derive(Debug, Clone, Copy)]
pub(super) enum Domain {
    Plain,
    /// A count or an amount: it has been 0 more than once, and never less.
    NotNegative,
    /// Errors grow with the level, so they are measured as ratios.
    Positive {
        floor: f64,
    },
}

impl Domain {
    pub fn of(values: &[f64], logarithm: bool) -> Self {
        match range(values).0 {
            least if logarithm => Self::Positive { floor: (1e-3 * least).max(f64::MIN_POSITIVE) },
            0.0 if values.iter().filter(|&&value| value == 0.0).count() > 1 => Self::NotNegative,
            _ => Self::Plain,
        }
    }

    /// The nearest value that is allowed, and whose square is finite.
    pub fn hold(self, value: f64) -> f64 {
        let least = match self {
            Self::Plain => -1e100,
            Self::NotNegative => 0.0,
            Self::Positive { floor } => floor,
        };
        value.clamp(least, 1e100)
    }

    pub fn distance(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Positive { .. } => (self.hold(a).ln() - self.hold(b).ln()).abs(),
            _ => (a - b).abs(),
        }
    }

    /// Moves `value` by a signed [distance](Domain::distance).
    pub fn shift(self, value: f64, offset: f64) -> f64 {
        match self {
            Self::Positive { .. } => value * offset.exp(),
            _ => self.hold(value + offset),
        }
    }
}
