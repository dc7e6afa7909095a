//! The centre and spread of a numeric column, unmoved by a few wild values.

use learner::cells::rounded_beside;

use crate::quantile::weighted_quantile;
use crate::registry::InputRange;

/// In usual distances. A column that is nearly always one value has a tiny deviation, which would
/// make all its other values far ones.
const LEAST_SPREAD: f64 = 0.25;

/// Maps a value in the user's units to `(value − centre) / spread`.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct Scale {
    /// The value that becomes 0, and that stands in for a missing one.
    pub centre: f64,
    /// The distance that becomes 1. It is 0 for a column that has not varied, which is fed as 0.
    pub spread: f64,
}

impl Scale {
    /// Fits the values that lie within ten times the usual distance of the median.
    pub fn fit(values: Vec<f64>, range: InputRange) -> Self {
        Self::fit_weighted(values.into_iter().map(|value| (value, 1.0)).collect(), range)
    }

    /// The same for values that each come with a weight.
    pub(super) fn fit_weighted(values: Vec<(f64, f64)>, range: InputRange) -> Self {
        Self::fit_within(values, range, 10.0)
    }

    /// Fits all the values. Targets that have passed the screen are real, however large.
    pub(super) fn fit_all(values: Vec<(f64, f64)>, range: InputRange) -> Self {
        Self::fit_within(values, range, 1e100)
    }

    fn fit_within(mut values: Vec<(f64, f64)>, range: InputRange, reach: f64) -> Self {
        let median = weighted_quantile(&mut values, 0.5);
        let distances = values.iter().map(|&(value, weight)| ((value - median).abs(), weight));
        let usual = weighted_quantile(&mut Vec::from_iter(distances.filter(|&(gap, _)| gap > 0.0)), 0.9);
        if usual == 0.0 {
            return Self { centre: median, spread: 0.0 };
        }
        // Measured from the median in usual distances, so that no size or offset loses digits.
        values.iter_mut().for_each(|(value, _)| *value = (*value - median) / usual);
        values.retain(|(value, _)| value.abs() <= reach);
        let (centre, spread) = match range {
            InputRange::Standard | InputRange::Cells => {
                let total: f64 = values.iter().map(|(_, weight)| weight).sum();
                let mean = values.iter().map(|(value, weight)| weight * value).sum::<f64>() / total;
                let squares: f64 = values.iter().map(|(value, weight)| weight * (value - mean).powi(2)).sum();
                (mean, (squares / total).sqrt())
            }
            InputRange::Symmetric => {
                let (low, high) = values
                    .iter()
                    .fold((0.0, 0.0), |(low, high), (value, _)| (value.min(low), value.max(high)));
                ((high + low) / 2.0, (high - low) / 2.0)
            }
        };
        Self { centre: median + usual * centre, spread: usual * spread.max(LEAST_SPREAD) }.suited_to(range)
    }

    /// A model that reads cells is for sharing, so its scales are round numbers.
    pub(super) fn suited_to(self, range: InputRange) -> Self {
        let [centre, spread] = [self.centre, self.spread].map(|value| rounded_beside(value, self.spread));
        if range == InputRange::Cells { Self { centre, spread } } else { self }
    }

    /// From the user's units. A missing value gives 0.
    pub fn apply(self, value: f64) -> f64 {
        if self.spread == 0.0 || value.is_nan() { 0.0 } else { (value - self.centre) / self.spread }
    }

    /// Back to the user's units.
    pub fn undo(self, scaled: f64) -> f64 {
        (self.centre + self.spread * scaled).clamp(f64::MIN, f64::MAX)
    }
}
