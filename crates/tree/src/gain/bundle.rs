//! Features with few bins, counted together (after the feature bundling of Ke et al. 2017).
//!
//! One pass over the rows counts each combination of their bins, and each feature's histogram is summed from those.

use super::features::Column;
#[cfg(not(feature = "std"))]
use learner::prelude::*;

/// More combinations than this cost more to sum than they save.
pub(super) const MOST_COMBINATIONS: usize = 48;
/// A feature with more bins than this is counted alone.
const MOST_BINS: usize = 12;

pub(super) struct Bundle {
    /// Each row's combination, and the number of those.
    pub codes: Vec<u8>,
    size: usize,
    /// Each feature, with its bin in each combination.
    pub members: Vec<(usize, Vec<u8>)>,
}

impl Bundle {
    /// Bundles of neighbouring `columns`, which have so many bins each. The flags of one category are neighbours.
    pub fn all(columns: &[Column], sizes: &[usize]) -> Vec<Self> {
        let mut bundles: Vec<Self> = Vec::new();
        // A feature with many bins may still use few, as the ranks of a few levels do.
        let is_small = |column: &Column, size: usize| {
            size <= MOST_BINS
                || matches!(&column.feature, super::Feature::Group { bins, .. } if bins.len() <= MOST_BINS)
        };
        for (feature, column) in
            columns.iter().enumerate().filter(|&(feature, column)| is_small(column, sizes[feature]))
        {
            match bundles.last().and_then(|last| last.with(feature, &column.bins)) {
                Some(larger) => {
                    bundles.pop();
                    bundles.push(larger);
                }
                None => bundles.extend(Self::empty(column.bins.len()).with(feature, &column.bins)),
            }
        }
        bundles.retain(|bundle| bundle.members.len() > 1);
        bundles
    }

    fn empty(rows: usize) -> Self {
        Self { codes: vec![0; rows], size: 1, members: Vec::new() }
    }

    fn with(&self, feature: usize, bins: &[u8]) -> Option<Self> {
        let (mut known, mut pairs) = (vec![[u8::MAX; 256]; self.size], Vec::new());
        let code = |(&old, &bin): (&u8, &u8)| {
            let code = &mut known[usize::from(old)][usize::from(bin)];
            if *code == u8::MAX {
                *code = Some(pairs.len()).filter(|&code| code < MOST_COMBINATIONS)? as u8;
                pairs.push((usize::from(old), bin));
            }
            Some(*code)
        };
        let codes = self.codes.iter().zip(bins).map(code).collect::<Option<_>>()?;
        let earlier = self
            .members
            .iter()
            .map(|(member, bins)| (*member, pairs.iter().map(|&(old, _)| bins[old]).collect()));
        Some(Self {
            codes,
            size: pairs.len(),
            members: earlier.chain([(feature, pairs.iter().map(|&(_, bin)| bin).collect())]).collect(),
        })
    }
}
