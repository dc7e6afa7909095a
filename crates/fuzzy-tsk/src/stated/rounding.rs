//! Numbers as a person would say them.

use learner::cells::decimal;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Side, Test};

use super::table::Feature;

/// A ramp is rounded to a third of its width or better.
const RAMP_STEPS: f64 = 3.0;
/// An edge with under this share of the rows on its slope is as good as crisp.
const BARE_SLOPE: f64 = 0.004;
/// Rounding a crisp edge may move it past this share of the rows on its smaller side.
const SLACK: f64 = 0.02;

/// Multiples of `digit × 10^exponent`, where the digit is 1 or 5.
#[derive(Clone, Copy)]
struct Grid {
    digit: f64,
    exponent: i32,
}

impl Grid {
    /// The coarsest whose step is at most `size`.
    fn within(size: f64) -> Self {
        let exponent = (size.log10() + 1e-9).floor().clamp(-300.0, 300.0) as i32;
        Self { digit: if decimal(5.0, exponent) <= size * (1.0 + 1e-9) { 5.0 } else { 1.0 }, exponent }
    }

    fn step(self) -> f64 {
        decimal(self.digit, self.exponent)
    }

    fn finer(self) -> Self {
        Self::within(0.9 * self.step())
    }

    fn snap(self, value: f64, round: fn(f64) -> f64) -> f64 {
        Some(decimal(round(value / self.step()) * self.digit, self.exponent) + 0.0)
            .filter(|near| near.is_finite())
            .unwrap_or(value)
    }
}

impl Feature {
    /// What an edge is said in: for a time, days, hours or seconds.
    fn unit(&self, width: f64) -> f64 {
        let size = if width > 0.0 { width / 3.0 } else { (self.range().1 - self.range().0) / 30.0 };
        let is_fit =
            |unit: &f64| *unit <= size || self.sorted.iter().take(200).all(|time| time % unit == 0.0);
        [86_400.0, 3600.0].into_iter().find(is_fit).filter(|_| self.is_time).unwrap_or(1.0)
    }

    fn rows_below(&self, value: f64) -> f64 {
        self.sorted.partition_point(|&x| x < value) as f64
    }

    /// An edge's place on a grid of so many `steps` to its width. If it had rows on both sides, it still has.
    pub fn said_at(&self, at: f64, width: f64, steps: f64) -> f64 {
        let (unit, is_whole) = (self.unit(width), self.sorted.iter().all(|value| value.fract() == 0.0));
        let least = if self.is_time { 1.0 } else { 0.5 * f64::from(is_whole) };
        let (grid, (low, high)) = (Grid::within((width / unit / steps).max(least)), self.range());
        let grids = core::iter::successors(Some(grid), |grid| Some(grid.finer())).take(8);
        let mut nearby = grids.flat_map(|grid| {
            [f64::round, f64::ceil, f64::floor].map(|round| grid.snap(at / unit, round) * unit)
        });
        let is_near = |near: f64| (near - at).abs() <= 0.75 * grid.step() * unit;
        nearby
            .find(|&near| low < near && near <= high && is_near(near))
            .unwrap_or(grid.snap(at / unit, f64::round) * unit)
    }

    /// A width on a grid of so many `steps` to itself.
    pub fn said_width(&self, width: f64, steps: f64) -> f64 {
        let unit = self.unit(width);
        Grid::within(width / unit / steps).snap(width / unit, f64::round) * unit
    }

    /// A ramp with round numbers. One whose slope has almost no rows becomes crisp.
    pub fn said(&self, test: &Test) -> Test {
        let Check::Edge { side, at, width, or_blank } = test.check else { return test.clone() };
        let on_slope = self.rows_below(at + 0.9 * width) - self.rows_below((at - 0.9 * width).next_up());
        let check = if on_slope >= BARE_SLOPE * self.sorted.len() as f64 {
            Check::Edge {
                side,
                at: self.said_at(at, width, RAMP_STEPS),
                width: self.said_width(width, RAMP_STEPS),
                or_blank,
            }
        } else {
            // `above 3` is `at least` the next number up.
            let at = self.crisp(if matches!(side, Side::Above | Side::AtMost) { at.next_up() } else { at });
            Check::Edge {
                side: if side.sign() > 0.0 { Side::AtLeast } else { Side::Below },
                at,
                width: 0.0,
                or_blank,
            }
        };
        Test { check, ..test.clone() }
    }

    /// The roundest number that has nearly the same rows below it.
    fn crisp(&self, at: f64) -> f64 {
        let ((low, high), unit, below) = (self.range(), self.unit(0.0), self.rows_below(at));
        let slack = SLACK * below.min(self.sorted.len() as f64 - below);
        let grids =
            core::iter::successors(Some(Grid::within((high - low) / unit)), |grid| Some(grid.finer()))
                .take(32);
        let mut nearby =
            grids.flat_map(|grid| [f64::round, f64::ceil].map(|round| grid.snap(at / unit, round) * unit));
        nearby.find(|&near| (self.rows_below(near) - below).abs() <= slack).unwrap_or(at)
    }
}
