//! Whether a target of whole numbers is classes or a quantity.

use learner::Task;
use metacog::rows::Rows;

use super::schema::Schema;

/// A numeric target with more distinct values than this is a quantity.
pub(super) const MOST_NUMBERED_CLASSES: usize = 30;

impl Schema {
    /// The task for these rows. Whole numbers are classes if they are few and repeat, or if they
    /// are up to 30 and about equally common, as codes are and quantities with their thin tails are not.
    /// A count is a quantity however few its values.
    pub fn task_for(&self, rows: &Rows) -> Task {
        self.task.unwrap_or_else(|| {
            let mut counts = vec![0; self.labels.len()];
            rows.iter().for_each(|row| counts[Self::class(row)] += 1);
            let numbers = self
                .labels
                .spellings()
                .iter()
                .map(|label| label.replace(',', ".").parse().unwrap_or(f64::NAN));
            if is_count(numbers.zip(counts.iter().copied())) {
                return Task::Regress;
            }
            counts.retain(|&count| count > 0);
            let (distinct, rarest) = (counts.len(), counts.iter().copied().min().unwrap_or(0));
            let few = distinct <= 2 || (distinct <= 12 && rows.len() >= 2 * distinct);
            let even = rarest >= 5 && 3 * distinct * rarest >= rows.len();
            if few || even { Task::Classify } else { Task::Regress }
        })
    }
}

/// Whether whole numbers, each with its rows, start at 0 or 1, rise to one early peak and fall away in a tail.
/// Grades peak in the middle or late, and digits and codes have no tail.
fn is_count(values: impl Iterator<Item = (f64, usize)>) -> bool {
    /// The last value has under this share of the peak's rows.
    const TAIL: f64 = 0.05;
    /// The standard errors by which a frequency may go against the slope.
    const NOISE: f64 = 2.0;
    let mut rows = [0.0_f64; MOST_NUMBERED_CLASSES];
    for (value, count) in values.filter(|&(_, count)| count > 0) {
        let Some(rows) = rows.get_mut(value as usize).filter(|_| value >= 0.0) else { return false };
        *rows += count as f64;
    }
    let (Some(first @ ..=1), Some(last)) =
        (rows.iter().position(|&rows| rows > 0.0), rows.iter().rposition(|&rows| rows > 0.0))
    else {
        return false;
    };
    let peak = learner::best_class(&rows).unwrap_or(0);
    let follows_slope = |at: usize| {
        (rows[at + 1] - rows[at]) * if at < peak { -1.0 } else { 1.0 }
            <= NOISE * (rows[at] + rows[at + 1]).sqrt()
    };
    // Classes are often numbered from 1 by falling size, so those need a longer tail.
    last - peak >= (peak - first).max(first) + 2
        && rows[last] < TAIL * rows[peak]
        && (first..last).all(follows_slope)
}
