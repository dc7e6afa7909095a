//! Where a number's knots go.

use learner::cells::{FEWEST_TO_SHOW, decimal, rounded_outwards};
#[cfg(not(feature = "std"))]
use learner::prelude::*;

/// A tail is long if its last value lies this many times as far beyond the last quantile as that does beyond the one before.
const LONG_TAIL: f64 = 4.0;
/// In a long tail, each knot has this many times as many rows beyond it as the next.
const TAIL_RATIO: f64 = 1.2;
const MOST_IN_TAIL: usize = 24;

/// The fewest and most that can be asked for. With the tails', their positions fit in a byte.
pub(super) const FEWEST: usize = 6;
pub(super) const MOST: usize = 200;

/// About `most` knots for values in ascending order, and up to [`MOST_IN_TAIL`] more at each end.
///
/// Three quarters are quantiles. The rest are quantiles of the distinct values, so that a column which is
/// nearly always one value still has knots among its others. No knot is a value that only a few rows have,
/// unless that is a round number.
pub(crate) fn choose(sorted: &[f64], most: usize) -> Vec<f64> {
    let mut knots: Vec<_> = sorted.chunk_by(|a, b| a == b).map(|run| run[0]).collect();
    let is_thinned = knots.len() > most;
    if is_thinned {
        let quantiles = |values: &[f64], count: usize| {
            Vec::from_iter((0..count).map(|at| values[at * (values.len() - 1) / (count - 1)]))
        };
        let even = quantiles(sorted, most * 3 / 4);
        knots = [quantiles(&knots, most / 4 + 2), tails(sorted, &even), even].concat();
        // A knot beyond the last few rows would hang on those alone.
        let inset = (FEWEST_TO_SHOW - 1).min(sorted.len() / 64 + 1);
        knots.iter_mut().for_each(|knot| *knot = knot.clamp(sorted[inset], sorted[sorted.len() - 1 - inset]));
        knots.sort_unstable_by(f64::total_cmp);
        knots.dedup();
    }
    let [low, .., high] = knots[..] else { return knots };
    let is_rare = |value: f64| {
        sorted.get(sorted.partition_point(|&other| other < value) + FEWEST_TO_SHOW - 1) != Some(&value)
    };
    let (below, above) = rounded_outwards(low, high);
    let hidden = |(at, &knot): (usize, &f64)| match at {
        _ if !is_rare(knot) => knot,
        0 if !is_thinned => below,
        _ if knot == high && !is_thinned => above,
        _ => {
            let [before, after] = [at.saturating_sub(1), (at + 1).min(knots.len() - 1)].map(|at| knots[at]);
            roundest(knot - (knot - before) / 3.0, knot + (after - knot) / 3.0).unwrap_or(knot)
        }
    };
    let mut knots: Vec<_> = knots.iter().enumerate().map(hidden).collect();
    knots.dedup();
    knots
}

/// Knots beyond the outermost of the `even` quantiles, on each side where the tail is long.
fn tails(sorted: &[f64], even: &[f64]) -> Vec<f64> {
    let ranks =
        core::iter::successors(Some(sorted.len() as f64 / even.len() as f64), |rank| Some(rank / TAIL_RATIO));
    let ranks = ranks
        .skip(1)
        .take(MOST_IN_TAIL.min(even.len() / 3))
        .map(|rank| rank as usize)
        .take_while(|&rank| rank >= FEWEST_TO_SHOW);
    let is_long = |[end, next, third]: [usize; 3]| {
        (even[end] - even[next]).abs() > LONG_TAIL * (even[next] - even[third]).abs()
    };
    let last = even.len() - 1;
    let low = ranks.clone().filter(|_| is_long([0, 1, 2])).map(|rank| sorted[rank]);
    low.chain(
        ranks.filter(|_| is_long([last, last - 1, last - 2])).map(|rank| sorted[sorted.len() - 1 - rank]),
    )
    .collect()
}

/// The number from `low` to `high` that has the fewest digits.
pub(crate) fn roundest(low: f64, high: f64) -> Option<f64> {
    let coarsest = (high - low).log10().ceil().clamp(-300.0, 300.0) as i32;
    let nearest = |exponent| decimal((low.midpoint(high) / decimal(1.0, exponent)).round(), exponent) + 0.0;
    (coarsest - 2..=coarsest).rev().map(nearest).find(|value| (low..=high).contains(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_values_are_knots_and_rare_ones_are_hidden() {
        let sorted = [&[0.137][..], &[1.234; 5], &[2.731, 3.167], &[4.5; 9], &[9.876]].concat();
        assert_eq!(choose(&sorted, 64), [0.0, 1.234, 2.6, 3.3, 4.5, 10.0]);
    }

    #[test]
    fn a_long_tail_gets_knots_of_its_own() {
        let pareto: Vec<_> = (0..100_000).map(|rank| 1e5 / f64::from(100_000 - rank)).collect();
        let knots = choose(&pareto, 200);
        assert!(knots.len() < 255 && knots.is_sorted_by(|a, b| a < b));
        assert!(knots.iter().filter(|&&knot| knot > 1000.0).count() >= 10);
    }
}
