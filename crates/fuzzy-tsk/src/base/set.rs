//! Fuzzy sets.

use core::fmt;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Condition, Error, require};
use serde::{Deserialize, Serialize};

use super::LARGEST;
use crate::Interval;

/// Outside a trapezoid the log membership starts here, far below any that counts beside a rule that fires. It goes on
/// falling with the distance, so that where no rule fires the nearest answers.
const OUTSIDE: f64 = -1e4;

/// A fuzzy set, such as "warm".
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FuzzySet {
    pub(super) shape: Outline,
    #[serde(default)]
    pub(super) half_interval: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outline {
    /// Its centre and deviation.
    Gaussian([f64; 2]),
    Trapezoid([f64; 4]),
}

impl FuzzySet {
    /// The type-1 set `exp(−(x − centre)² / 2 deviation²)`.
    pub const fn about(centre: f64, deviation: f64) -> Self {
        Self { shape: Outline::Gaussian([centre, deviation]), half_interval: 0.0 }
    }

    /// The set that rises from 0 at `left` to 1 at `peak`, and falls to 0 at `right`.
    pub const fn triangle(left: f64, peak: f64, right: f64) -> Self {
        Self::trapezoid(left, peak, peak, right)
    }

    /// The set that rises from 0 at `left` to 1 at `start`, and falls from 1 at `end` to 0 at `right`.
    /// For a shoulder that stays at 1, make both corners of that side infinite.
    pub const fn trapezoid(left: f64, start: f64, end: f64, right: f64) -> Self {
        const fn finite(corner: f64) -> f64 {
            if corner.is_infinite() { LARGEST.copysign(corner) } else { corner }
        }
        Self {
            shape: Outline::Trapezoid([finite(left), finite(start), finite(end), finite(right)]),
            half_interval: 0.0,
        }
    }

    /// The interval type-2 set that is this one shifted by anything up to `half_interval` (δ) either way.
    pub const fn give_or_take(self, half_interval: f64) -> Self {
        Self { half_interval, ..self }
    }

    pub(super) fn of(condition: Condition) -> Self {
        Self::about(condition.centre, condition.deviation).give_or_take(condition.half_interval)
    }

    pub(super) fn check(self) -> Result<(), Error> {
        super::sized("half_interval", self.half_interval, 0.0)?;
        match self.shape {
            Outline::Gaussian([centre, deviation]) => super::sized("centre", centre, -LARGEST)
                .and(super::sized("deviation", deviation, 1.0 / LARGEST)),
            Outline::Trapezoid(corners) => {
                corners.iter().try_for_each(|&corner| super::sized("corner", corner, -LARGEST))?;
                require::that("corners", self, corners.is_sorted(), "in order from left to right")
            }
        }
    }
}

/// The logarithms of the lower and upper membership of `x` in a trapezoid. Both are finite.
pub(super) fn log_membership([left, start, end, right]: [f64; 4], half_interval: f64, x: f64) -> Interval {
    let log = |x: f64| {
        let x = x.clamp(-LARGEST, LARGEST);
        let (gap, run) = if x < start { (start - x, start - left) } else { (x - end, right - end) };
        match gap {
            ..=0.0 => 0.0,
            _ if gap < run => (1.0 - gap / run).ln(),
            _ => OUTSIDE - 1e3 * ((gap - run) / if run > 0.0 { run } else { 1.0 }).min(1e100),
        }
    };
    let nearest = x.clamp(start, end).clamp(x - half_interval, x + half_interval);
    Interval { low: log(x - half_interval).min(log(x + half_interval)), high: log(nearest) }
}

impl fmt::Display for FuzzySet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show =
            |corner: f64| if corner.abs() == LARGEST { f64::INFINITY.copysign(corner) } else { corner };
        match self.shape {
            Outline::Gaussian([centre, deviation]) => write!(f, "about {centre} (±{deviation})"),
            Outline::Trapezoid([left, start, end, right]) if start == end => {
                write!(f, "triangle {left}, {start}, {right}")
            }
            Outline::Trapezoid(corners) => {
                write!(f, "trapezoid {}", corners.map(|corner| show(corner).to_string()).join(", "))
            }
        }?;
        if self.half_interval == 0.0 { Ok(()) } else { write!(f, ", give or take {}", self.half_interval) }
    }
}
