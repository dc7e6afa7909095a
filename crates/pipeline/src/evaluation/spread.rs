//! How much a score moves from fold to fold, and whether two learners differ by more than that.

use serde::ser::{Serialize, SerializeMap, Serializer};

/// Scores after their names. It serialises as an object, with `null` for one that is undefined.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Figures(pub Vec<(&'static str, Option<f64>)>);

impl Figures {
    /// The score of that name, if it is defined.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|(own, _)| *own == name)?.1
    }

    /// Each score's sample standard deviation, over the `folds` where it is defined.
    pub(super) fn spread<'a>(folds: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let names = folds.clone().take(1).flat_map(|fold| &fold.0).map(|&(name, _)| name);
        let deviation =
            |name| Some(moments(&Vec::from_iter(folds.clone().filter_map(|fold| fold.get(name))))?.1);
        Self(names.map(|name| (name, deviation(name))).collect())
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        self.0.iter().try_for_each(|(name, figure)| map.serialize_entry(name, figure))?;
        map.end()
    }
}

/// The mean and the sample standard deviation of two or more values.
fn moments(values: &[f64]) -> Option<(f64, f64)> {
    let count = values.len() as f64;
    let mean: f64 = values.iter().map(|value| value / count).sum();
    let norm = values.iter().fold(0.0, |norm: f64, value| norm.hypot(value - mean));
    (count > 1.0).then(|| (mean, norm / (count - 1.0).sqrt()))
}

/// Whether the mean of paired `differences` is within its 95% interval of 0, by Nadeau and Bengio's corrected t-test.
/// `overlap` is the rows scored over those trained on if the folds share their training rows, and otherwise 0.
pub(super) fn is_noise(differences: &[f64], overlap: f64) -> bool {
    moments(differences).is_none_or(|(mean, deviation)| {
        mean.abs()
            <= student(differences.len() - 1) * deviation * (1.0 / differences.len() as f64 + overlap).sqrt()
    })
}

/// The 97.5% point of Student's t: from a table, and then by the Cornish-Fisher series.
fn student(freedom: usize) -> f64 {
    let inverse = 1.0 / freedom as f64;
    let series = 1.96 + inverse * (2.372 + inverse * (2.822 + inverse * 2.556));
    [12.706, 4.303, 3.182, 2.776].get(freedom - 1).copied().unwrap_or(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_test_is_students_with_the_correction() {
        for (freedom, published) in [(5, 2.571), (9, 2.262), (49, 2.010)] {
            assert!((student(freedom) - published).abs() < 0.004);
        }
        // Here t is 4.24, and 2.83 or 2.45 once corrected.
        let differences = [1.0, 2.0, 3.0, 4.0, 5.0];
        assert_eq!([0.0, 0.25, 0.4].map(|overlap| is_noise(&differences, overlap)), [false, false, true]);
    }
}
