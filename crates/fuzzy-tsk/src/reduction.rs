//! Type reduction: from rules that fire over intervals to one answer.
//!
//! [`RuleBase`](crate::RuleBase) applies these itself. They are public for callers whose firings
//! come from other membership functions.
//!
//! ```
//! use fuzzy_tsk::reduction::{Fired, karnik_mendel, nie_tan};
//!
//! let rules = [Fired::new(0.2..=0.6, 2.0), Fired::new(0.5..=0.9, -1.0), Fired::new(0.1..=0.7, 0.5)];
//! let spread = karnik_mendel(&rules).unwrap();
//! assert!((spread.low + 0.375).abs() < 1e-12 && (spread.high - 0.625).abs() < 1e-12);
//! assert!((nie_tan(&rules).unwrap() - 0.2).abs() < 1e-12);
//! ```

use core::ops::RangeInclusive;

/// How a rule base turns firing intervals into an output. All three agree on type-1 rules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    /// `Σ F w / Σ F` with `F = q · lower + (1 − q) · upper`, by each rule's own q.
    #[default]
    Blend,
    /// The same with q = ½ for every rule (Nie and Tan 2008).
    NieTan,
    /// The middle of the exact range of `Σ f w / Σ f` over `lower ≤ f ≤ upper` (Karnik and Mendel 2001).
    KarnikMendel,
}

/// The numbers from `low` to `high`. Converts from a number, and from `low..=high`.
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Interval {
    /// The left end.
    pub low: f64,
    /// The right end.
    pub high: f64,
}

impl Interval {
    /// The midpoint.
    pub fn middle(self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// `q · low + (1 − q) · high`, with q the `lower_share`.
    pub fn blend(self, lower_share: f64) -> f64 {
        lower_share * self.low + (1.0 - lower_share) * self.high
    }
}

impl From<f64> for Interval {
    fn from(value: f64) -> Self {
        Self { low: value, high: value }
    }
}

impl From<RangeInclusive<f64>> for Interval {
    fn from(range: RangeInclusive<f64>) -> Self {
        Self { low: *range.start(), high: *range.end() }
    }
}

/// One rule at one input.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fired {
    /// Its lower and upper firing, neither below 0.
    pub firing: Interval,
    /// What it concludes.
    pub consequent: Interval,
}

impl Fired {
    /// Each argument is a number or a range.
    pub fn new(firing: impl Into<Interval>, consequent: impl Into<Interval>) -> Self {
        Self { firing: firing.into(), consequent: consequent.into() }
    }
}

/// `[y_l, y_r]`: the least and greatest `Σ f c / Σ f` that the intervals allow, or `None` if no rule fires.
///
/// Exact, by EIASC (after Wu and Nie 2011), in O(rules · log rules).
pub fn karnik_mendel(rules: &[Fired]) -> Option<Interval> {
    let mut rules = rules.to_vec();
    rules.sort_by(|a, b| a.consequent.low.total_cmp(&b.consequent.low));
    let low = least_mean(rules.iter().map(|rule| (rule.firing, rule.consequent.low)))?;
    rules.sort_by(|a, b| b.consequent.high.total_cmp(&a.consequent.high));
    let high = -least_mean(rules.iter().map(|rule| (rule.firing, -rule.consequent.high)))?;
    Some(Interval { low, high })
}

/// The mean of the consequents' midpoints, weighted by the firings' midpoints; `None` if no rule fires.
pub fn nie_tan(rules: &[Fired]) -> Option<f64> {
    blend(rules, 0.5)
}

/// The mean of the consequents' midpoints, weighted by `q · lower + (1 − q) · upper` with q the
/// `lower_share`; `None` if no rule fires.
pub fn blend(rules: &[Fired], lower_share: f64) -> Option<f64> {
    let (sum, total) = rules.iter().fold((0.0, 0.0), |(sum, total), rule| {
        let strength = rule.firing.blend(lower_share);
        (sum + strength * rule.consequent.middle(), total + strength)
    });
    (total > 0.0).then(|| sum / total)
}

/// `y_l`, from firings and consequents in ascending order of consequent.
///
/// All rules start at their lower firing. Raising one to its upper firing lowers the mean exactly
/// when its consequent is below the mean, so the first that is not ends the search.
pub(crate) fn least_mean(ascending: impl Iterator<Item = (Interval, f64)> + Clone) -> Option<f64> {
    let (mut sum, mut total) = ascending
        .clone()
        .fold((0.0, 0.0), |(sum, total), (firing, value)| (sum + firing.low * value, total + firing.low));
    for (firing, value) in ascending {
        if total > 0.0 && sum / total <= value {
            break;
        }
        sum += (firing.high - firing.low) * value;
        total += firing.high - firing.low;
    }
    (total > 0.0).then(|| sum / total)
}
