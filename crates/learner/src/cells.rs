//! The cells of a table, for a learner that can read them as they are, and what a model may keep of them.

#[cfg(not(feature = "std"))]
use crate::prelude::*;

/// What an input holds. NaN is a blank in any of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellKind {
    /// A number, on any scale.
    Number,
    /// A level of a category, numbered from 0. A negative number is one that has no number.
    Level,
    /// Seconds since 1970.
    Time,
}

impl CellKind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [Self; 3] = [Self::Number, Self::Level, Self::Time];
}

/// A value on fewer rows than this is rare, and may give those rows away.
pub const FEWEST_TO_SHOW: usize = 5;

/// Whether a level that is on so many `rows`, in a column of so many `levels`, may be someone's name.
pub fn is_rare_level(rows: usize, levels: usize) -> bool {
    /// A column with no more levels than this is a list of choices.
    const MOST_CHOICES: usize = 20;
    rows < FEWEST_TO_SHOW && levels > MOST_CHOICES
}

/// The ends of a range, moved out to a round grid of 4 to 10 steps, so that neither is one row's own value.
///
/// ```
/// assert_eq!(learner::cells::rounded_outwards(18.2, 67.1), (15.0, 70.0));
/// ```
pub fn rounded_outwards(low: f64, high: f64) -> (f64, f64) {
    let tenth = if high > low { high / 10.0 - low / 10.0 } else { low.abs() / 10.0 };
    if !tenth.is_normal() {
        return (low, high);
    }
    let exponent = tenth.log10().floor() as i32;
    let digit = [1.0, 2.0, 5.0].into_iter().find(|digit| decimal(*digit, exponent) >= tenth).unwrap_or(10.0);
    let step = decimal(digit, exponent);
    let [below, above] =
        [(low / step).floor(), (high / step).ceil()].map(|steps| decimal(steps * digit, exponent));
    (below.min(low), above.max(high))
}

/// A mean or the like, to the decimal place after the first digit of its column's `spread`. An exact one gives away
/// the column's total, and so the value of a row that stands alone.
///
/// ```
/// assert_eq!(learner::cells::rounded_beside(80.3525, 12.0), 80.0);
/// ```
pub fn rounded_beside(value: f64, spread: f64) -> f64 {
    let exponent = (spread.abs().log10().floor() as i32).saturating_sub(1).clamp(-300, 300);
    Some(decimal((value / decimal(1.0, exponent)).round(), exponent))
        .filter(|rounded| rounded.is_finite() && spread.is_normal())
        .unwrap_or(value)
}

/// `digits × 10^exponent`, as it would be read from text if both are small.
pub fn decimal(digits: f64, exponent: i32) -> f64 {
    if exponent < 0 { digits / 10_f64.powi(-exponent) } else { digits * 10_f64.powi(exponent) }
}
