//! Ranks of values and of errors, and the intervals that they give.

use learner::require;

/// The value with `share` of the others below it, or 0 if there are none. Reorders `values`.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    match values.len().checked_sub(1) {
        Some(last) => *values.select_nth_unstable_by((last as f64 * share) as usize, f64::total_cmp).1,
        None => 0.0,
    }
}

/// In the order of [`f64::total_cmp`]. Sorting the keys that it compares takes half the time.
pub(crate) fn sorted(values: Vec<f64>) -> Vec<f64> {
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let mut keys = Vec::from_iter(values.into_iter().map(|value| flip(value.to_bits() as i64)));
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect()
}

/// As [`quantile`], where each value stands for as many as its weight, in units of the least weight if that is under 1.
pub(crate) fn weighted_quantile(values: &mut [(f64, f64)], share: f64) -> f64 {
    let order = |a: &(f64, f64), b: &(f64, f64)| a.0.total_cmp(&b.0);
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    if values.iter().all(|&(_, weight)| weight == 1.0) {
        return values.select_nth_unstable_by((last as f64 * share) as usize, order).1.0;
    }
    values.sort_unstable_by(order);
    let (total, one) =
        values.iter().fold((0.0, 1.0), |(total, one), (_, weight)| (total + weight, weight.min(one)));
    let mut below = (total - one) * share;
    values
        .iter()
        .find(|(_, weight)| {
            below -= weight;
            below < 0.0
        })
        .unwrap_or(&values[last])
        .0
}

/// The size of rank `level · (errors + 1)`, read from `sorted`, which holds evenly spaced ranks.
///
/// Past the largest error nothing is known; there it is stretched as an exponential tail would be.
pub fn conformal_quantile(sorted: &[f64], errors: usize, level: f64) -> Option<f64> {
    let largest = sorted.last()?;
    let share = level * (errors + 1) as f64 / errors as f64;
    if share > 1.0 {
        return Some(
            largest * (1.0 - level).max(1e-6).ln().abs().max((errors as f64).ln_1p())
                / (errors as f64).ln_1p(),
        );
    }
    Some(sorted[((share * sorted.len() as f64).ceil() as usize).clamp(1, sorted.len()) - 1])
}

pub(crate) fn check_level(level: f64) -> Result<(), learner::Error> {
    require::that("interval", level, level > 0.0 && level < 1.0, "between 0 and 1, such as 0.9")
}

/// The ends of an interval, kept finite.
pub fn around(value: f64, half_width: f64) -> (f64, f64) {
    ((value - half_width).max(f64::MIN), (value + half_width).min(f64::MAX))
}

#[test]
fn sorting_by_keys_gives_the_total_order() {
    let mut values = vec![3.5, -0.0, f64::MAX, 0.0, -1e-310, -2.0, f64::MIN, 1e-310, -2.5, 3.5];
    let by_keys = sorted(values.clone());
    values.sort_by(f64::total_cmp);
    assert!(by_keys.iter().map(|value| value.to_bits()).eq(values.iter().map(|value| value.to_bits())));
}
