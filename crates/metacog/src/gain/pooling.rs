//! Centres that are means of several rows, after microaggregation in statistical disclosure control.

use learner::Sample;
use learner::gain::GainNetwork;
#[cfg(not(feature = "std"))]
use learner::prelude::*;

/// The rows in a pool: the usual least group size for published statistics.
const POOL: usize = 5;

/// Neighbours are sought among this many rows, so that the search costs little beside a round of growth.
pub(super) const SEARCHED: usize = 2048;

/// Where units are put.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Centres {
    /// On a remembered row.
    Rows,
    /// On the mean of a remembered row and its nearest neighbours.
    Pooled,
}

/// Whether `rows` have enough different inputs to fill a pool.
pub(super) fn can_pool(rows: &[Sample<'_>]) -> bool {
    let mut different = Vec::with_capacity(POOL);
    rows.iter().any(|row| {
        if !different.contains(&row.x) {
            different.push(row.x);
        }
        different.len() == POOL
    })
}

/// The mean input of each candidate's pool, which is itself and its nearest rows in `sample`, if that can be filled.
pub(super) fn means(
    network: &impl GainNetwork,
    candidates: &[Sample<'_>],
    sample: &[Sample<'_>],
) -> Vec<Option<Vec<f64>>> {
    let distances = network.squared_distances(candidates, sample);
    let mean = |(candidate, distances): (&Sample<'_>, &[f64])| {
        // Nearest first. Copies count once, or the mean of a repeated row would be that row.
        let mut pool = vec![(f64::NEG_INFINITY, candidate.x)];
        for (row, &distance) in sample.iter().zip(distances) {
            let is_near = pool.get(POOL - 1).is_none_or(|&(farthest, _)| distance < farthest);
            if is_near && pool.iter().all(|&(_, x)| x != row.x) {
                pool.insert(pool.partition_point(|&(nearer, _)| nearer <= distance), (distance, row.x));
                pool.truncate(POOL);
            }
        }
        let mean = |input: usize| pool.iter().map(|(_, x)| x[input]).sum::<f64>() / POOL as f64;
        (pool.len() == POOL).then(|| (0..candidate.x.len()).map(mean).collect())
    };
    candidates.iter().zip(distances.chunks(sample.len().max(1))).map(mean).collect()
}
