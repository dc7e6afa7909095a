//! Power transforms, after Box and Cox (1964), for series whose swings grow with their level.

use serde::Serialize;

use crate::series::{present, range};

/// What is modelled in place of the values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Transform {
    /// The values themselves.
    None,
    /// Their square roots, which suit counts.
    SquareRoot,
    /// Their logarithms, which suit growth by a percentage.
    Logarithm,
}

impl Transform {
    /// Those besides `None` that `values` allow, and that could make a difference to them.
    pub(crate) fn candidates(values: &[f64]) -> &'static [Self] {
        let (low, high) = range(values);
        // A heap of zeros would make the likelihood favour the root whatever the rest does.
        let zeros = present(values).filter(|&value| value == 0.0).count();
        match low {
            _ if low < 0.0 || high <= 1.5 * low || 10 * zeros > values.len() => &[],
            0.0 => &[Self::SquareRoot],

            _ => &[Self::SquareRoot, Self::Logarithm],
        }
    }

    /// NaN where it is not defined: a series that was positive when it was learnt may not stay so.
    pub(crate) fn apply(self, value: f64) -> f64 {
        match self {
            Self::None => value,
            Self::SquareRoot => value.sqrt(),
            Self::Logarithm if value > 0.0 => value.ln(),
            Self::Logarithm => f64::NAN,
        }
    }

    pub(crate) fn undo(self, transformed: f64) -> f64 {
        match self {
            Self::None => transformed,
            Self::SquareRoot => transformed.max(0.0).powi(2),
            Self::Logarithm => transformed.min(300.0).exp(),
        }
    }

    /// The mean of [`Transform::undo`] over normal errors of this variance.
    pub(crate) fn mean(self, transformed: f64, variance: f64) -> f64 {
        match self {
            Self::None => transformed,
            Self::SquareRoot => self.undo(transformed) + variance,
            Self::Logarithm => self.undo(transformed + variance / 2.0),
        }
    }

    /// The derivative of [`Transform::undo`] where it gives `value`.
    pub(crate) fn stretch(self, value: f64) -> f64 {
        match self {
            Self::None => 1.0,
            Self::SquareRoot => 2.0 * value.sqrt(),
            Self::Logarithm => value,
        }
    }
}
