//! The sizes and signs that a series' values take.

use crate::series::{Past, Series, present, range};
use crate::transform::Transform;
use pipeline::quantile::quantile;

/// The largest size of a scaled forecast. Its square is still finite.
const HUGE: f64 = 1e100;

/// Brings every column to a size near 1, so that no square overflows.
pub(crate) struct Units {
    values: f64,
    pub inputs: Vec<f64>,
}

impl Units {
    pub fn fit(past: &Past<'_>) -> Self {
        let inputs = past.inputs.iter().map(|input| unit_of(&input[..past.len()])).collect();
        Self { values: unit_of(past.values), inputs }
    }

    pub fn apply(&self, past: &Past<'_>) -> Series {
        let scaled = |column: &[f64], unit: f64| {
            column.iter().map(|value| (value / unit).clamp(-1e12, 1e12)).collect()
        };
        Series {
            values: scaled(past.values, self.values),
            inputs: past.inputs.iter().zip(&self.inputs).map(|(input, &unit)| scaled(input, unit)).collect(),
            calendar: past.calendar.to_vec(),
        }
    }

    pub fn undo(&self, scaled: f64) -> f64 {
        (scaled * self.values).clamp(f64::MIN, f64::MAX)
    }
}

/// The power of two at or below the size of the large values, but not of a wild few. Dividing by it loses no digit.
fn unit_of(values: &[f64]) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    let mut sizes: Vec<_> = present(values).map(f64::abs).filter(|&size| size > 0.0).collect();
    let large = if sizes.is_empty() { 1.0 } else { quantile(&mut sizes, 0.9) };
    f64::from_bits(large.max(f64::MIN_POSITIVE).to_bits() & EXPONENT)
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
            _ if least >= 0.0 => 0.0,
            _ => -HUGE,
        };
        Self { floor, transform }
    }

    /// With no floor, unless it is transformed.
    pub fn signed(self) -> Self {
        if self.transform == Transform::None { Self { floor: -HUGE, ..self } } else { self }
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
