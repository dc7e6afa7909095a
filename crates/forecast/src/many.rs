//! Many series in one long table.

use std::collections::HashMap;
use std::hash::Hash;

use crate::series::range;
use crate::{Clock, Irregularity, MIN_VALUES, Timeline};

/// The groups whose times are looked at: the largest.
const SAMPLED: usize = 20;

/// The rows of each key, in order of first appearance.
pub fn groups<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Vec<Vec<usize>> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (row, key) in keys.into_iter().enumerate() {
        let place = *places.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(row);
    }
    groups
}

/// The position of a column whose values part the rows into several series, if as one series they would be averaged.
///
/// Each of `columns` is that column's [`groups`]. It is not looked at if the rows lie well as they are.
pub fn dividing_column(
    times: &[f64],
    clock: Clock,
    mut columns: impl Iterator<Item = Vec<Vec<usize>>>,
) -> Option<usize> {
    // The share of the rows that have no step to themselves. Steps with no row count a little.
    let muddle = |times: &[f64], gap_weight: f64| {
        let rows = |irregularity: &Irregularity| match *irregularity {
            Irregularity::Shared { rows, .. } | Irregularity::Uneven { rows, .. } => rows as f64,
            Irregularity::Gaps { steps, .. } => gap_weight * steps as f64,
            _ => 0.0,
        };
        let share =
            |timeline: Timeline| timeline.irregularities().iter().map(rows).sum::<f64>() / times.len() as f64;
        Timeline::new(times, clock).map_or(1.0, share)
    };
    let together =
        Some(muddle(times, 0.0)).filter(|&share| share * times.len() as f64 > 2.0 && share > 0.01)?;
    columns.position(|mut groups| {
        groups.retain(|rows| rows.len() >= MIN_VALUES);
        groups.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
        let covered: usize = groups.iter().map(Vec::len).sum();
        let apart: Vec<Vec<f64>> =
            groups.iter().take(SAMPLED).map(|rows| rows.iter().map(|&row| times[row]).collect()).collect();
        let [first, others @ ..] = &apart[..] else { return false };
        let overlaps = |other: &Vec<f64>| range(first).0 < range(other).1 && range(other).0 < range(first).1;
        let left = apart.iter().map(|times| muddle(times, 0.1)).sum::<f64>() / apart.len() as f64;
        2 * covered > times.len() && others.iter().any(overlaps) && left < together / 4.0
    })
}
