//! The sizes and signs that a series' values take.

use crate::series::{Past, Series, present, range};
use crate::transform::Transform;
use pipeline::quantile::quantile;

/// A lone value is wild at this many times the usual distance from the median.
const WILD: f64 = 20.0;

/// The largest size of a scaled forecast. Its square is still finite.
const HUGE: f64 = 1e100;

/// Brings every column to a size near 1, so that no square overflows, and sets wild values aside.
pub(crate) struct Units {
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
pub(crate) struct Domain {
    floor: f64,
    transform: Transform,
}

impl Domain {
    pub fn of(values: &[f64], transform: Transform) -> Self {
        let least = range(values).0;
        let floor = match transform {
            Transform::Logarithm => (1e-3 * least).max(f64::MIN_POSITIVE),
            Transform::SquareRoot => 0.0,
            // A count or an amount has been 0 more than once, and never less.
            Transform::None if least == 0.0 && present(values).filter(|&value| value == 0.0).count() > 1 => {
                0.0
            }
            Transform::None => -HUGE,
        };
        Self { floor, transform }
    }

    /// The nearest value that is allowed.
    pub fn hold(self, value: f64) -> f64 {
        value.clamp(self.floor, HUGE)
    }

    pub fn distance(self, a: f64, b: f64) -> f64 {
        (self.transform.apply(self.hold(a)) - self.transform.apply(self.hold(b))).abs()
    }

    /// The values at that [distance](Domain::distance) below and above `value`.
    pub fn around(self, value: f64, distance: f64) -> [f64; 2] {
        let shifted = |offset: f64| self.hold(self.transform.undo(self.transform.apply(value) + offset));
        // The way there and back may round past the value.
        [shifted(-distance).min(value), shifted(distance).max(value)]
    }
}
