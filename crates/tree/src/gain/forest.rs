//! The cuts: small trees over inputs of a byte each.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use serde::Serialize;

use super::additive::{Additive, place};

/// The most features, so that a row's bins fit on the stack.
pub(super) const MOST_FEATURES: usize = 1024;
/// The most leaves in a tree, and the most cuts on the way to one.
pub(super) const MOST_LEAVES: usize = 48;
pub(super) const MOST_DEPTH: usize = 8;

/// A row's bin of each feature.
pub(super) type Bins = [u8; MOST_FEATURES];

/// A byte for each of the rows that are routed together.
pub(super) const LANES: usize = 128;
pub(super) type Lanes = [u8; LANES];

/// A bin whose bits are in order as an `i8`, since vectors compare only those in one step.
#[inline(always)]
pub(super) fn signed(bin: u8) -> u8 {
    bin ^ 0x80
}

/// Adds the `values` of some rows' `leaves` in one tree to their `scores`, which are so wide.
#[inline(always)]
pub(super) fn add_leaves(values: &[f32], leaves: &Lanes, width: usize, scores: &mut [f64]) {
    if let (1, Some(values)) = (width, values.first_chunk::<64>()) {
        // No tree has so many leaves, so this needs no check.
        scores
            .iter_mut()
            .zip(leaves)
            .for_each(|(score, &leaf)| *score += f64::from(values[usize::from(leaf) % 64]));
        return;
    }
    for (scores, &leaf) in scores.chunks_exact_mut(width).zip(leaves) {
        scores
            .iter_mut()
            .zip(&values[usize::from(leaf) * width..])
            .for_each(|(score, &value)| *score += f64::from(value));
    }
}

/// What a cut can ask of a row. Each gives a bin, from 0 to 254.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)] // Each variant documents its fields.
pub enum Feature {
    /// The position of the nearest knot of a curve.
    Knot { curve: usize },
    /// A bin for each slot of a factor: a flag for one level, or the levels in the order of their effects.
    Group { factor: usize, bins: Vec<u8> },
    /// The nearest of `knots` to `a − ratio · b`, for the numbers of two curves, each kept within its own knots.
    Contrast { curves: [usize; 2], ratio: f64, knots: Vec<f64> },
}

impl Feature {
    /// `place_of` each term is as [`Additive::score`] wrote it.
    #[inline(always)]
    pub(super) fn bin(&self, additive: &Additive, x: &[f64], place_of: impl Fn(usize) -> f64) -> u8 {
        match self {
            Self::Knot { curve } => nearest(place_of(*curve)),
            // A level that has come since the fit goes with the pooled ones.
            Self::Group { factor, bins } => {
                *bins.get(place_of(additive.curves.len() + factor) as usize).unwrap_or(&bins[0])
            }
            Self::Contrast { curves, ratio, knots } => {
                let [a, b] = curves
                    .map(|curve| &additive.curves[curve])
                    .map(|curve| curve.within_knots(curve.read(x)));
                bin_among(knots, a - ratio * b)
            }
        }
    }
}

/// The position of the nearest of two or more ascending `knots`.
#[inline]
pub fn bin_among(knots: &[f64], value: f64) -> u8 {
    nearest(place(knots, value))
}

#[inline]
pub(super) fn nearest(place: f64) -> u8 {
    (place + 0.5) as u8
}

/// Cut q of a tree, counting from 1, moves the rows of `leaf` whose bin of `feature` is over `bin` to a new leaf q.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Cut {
    pub leaf: u8,
    pub feature: u16,
    pub bin: u8,
}

/// A fork goes to node `left`, or the one after. A leaf has its number for a feature, and leads to itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Node {
    feature: u16,
    bin: u8,
    left: u8,
}

/// Trees whose leaves add to the scores.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Forest {
    cuts: Vec<Cut>,
    /// The number of leaves in all trees before each one.
    starts: Vec<u32>,
    nodes: Vec<Node>,
    depth: usize,
    /// The scores of each leaf in turn.
    pub(super) values: Vec<f32>,
}

/// Trees are walked this many at a time, a level at a time, so that no step waits for the one before.
const ABREAST: usize = 8;
/// The nodes that follow the last tree's.
const SPARE_NODES: usize = 256;

impl Forest {
    /// The number of cuts in all.
    pub fn cuts(&self) -> usize {
        self.cuts.len()
    }

    pub(super) fn leaves(&self) -> usize {
        self.cuts.len() + self.starts.len()
    }

    /// The cuts of each tree, with the scores of its leaves in turn.
    pub fn trees(&self) -> impl Iterator<Item = (&[Cut], &[f32])> {
        let width = self.values.len() / self.leaves().max(1);
        let ends = self.starts.iter().skip(1).map(|&end| end as usize).chain([self.leaves()]);
        self.starts.iter().zip(ends).enumerate().map(move |(tree, (&start, end))| {
            let start = start as usize;
            (&self.cuts[start - tree..end - tree - 1], &self.values[start * width..end * width])
        })
    }

    /// Adds a tree of fewer than [`MOST_LEAVES`] cuts, each of a leaf that exists by then.
    pub(super) fn push(&mut self, cuts: &[Cut], values: impl IntoIterator<Item = f32>) {
        let root = self.cuts.len() + self.leaves();
        self.nodes.truncate(root);
        let leaf =
            |number: usize, node: usize| Node { feature: number as u16, bin: u8::MAX, left: node as u8 };
        let (mut node_of, mut depths) = ([0; MOST_LEAVES], [0; MOST_LEAVES]);
        self.starts.push(self.leaves() as u32);
        self.nodes.push(leaf(0, 0));
        for (new, &Cut { leaf: old, feature, bin }) in (1..).zip(cuts) {
            let (old, left) = (usize::from(old), 2 * new - 1);
            self.nodes[root + node_of[old]] = Node { feature, bin, left: left as u8 };
            self.nodes.extend([leaf(old, left), leaf(new, left + 1)]);
            (node_of[old], node_of[new]) = (left, left + 1);
            (depths[old], depths[new]) = (depths[old] + 1, depths[old] + 1);
            self.depth = self.depth.max(depths[new]);
        }
        self.nodes.extend([leaf(0, 0); SPARE_NODES]);
        self.cuts.extend(cuts);
        self.values.extend(values);
    }

    /// Hands `visit` the row's leaf in each tree, counting the leaves of all trees.
    #[inline]
    pub(super) fn walk(&self, bins: &Bins, mut visit: impl FnMut(usize)) {
        let Some(first) = self.nodes.first_chunk::<SPARE_NODES>() else { return };
        for (block, starts) in self.starts.chunks(ABREAST).enumerate() {
            // Each tree has room for any byte, so a step needs no check.
            let mut trees = [first; ABREAST];
            for (lane, (tree, &start)) in trees.iter_mut().zip(starts).enumerate() {
                *tree = self.nodes[2 * start as usize - (block * ABREAST + lane)..]
                    .first_chunk()
                    .unwrap_or(first);
            }
            let mut at = [0_u8; ABREAST];
            for _ in 0..self.depth {
                for (at, tree) in at.iter_mut().zip(&trees) {
                    let node = tree[usize::from(*at)];
                    *at = node
                        .left
                        .wrapping_add((bins[usize::from(node.feature) % MOST_FEATURES] > node.bin).into());
                }
            }
            for ((&start, tree), at) in starts.iter().zip(trees).zip(at) {
                visit(start as usize + usize::from(tree[usize::from(at)].feature));
            }
        }
    }

    /// Hands `visit` each tree's first leaf, counting those of all trees, and the leaves of some rows within it.
    /// The `bins` are [`signed`]. Each cut is made on all the rows at once, which suits vectors better than a walk does.
    #[inline(always)]
    pub(super) fn route(&self, bins: &[Lanes], mut visit: impl FnMut(usize, &Lanes)) {
        let ends = self.starts.iter().skip(1).map(|&end| end as usize).chain([self.leaves()]);
        for (tree, (&start, end)) in self.starts.iter().zip(ends).enumerate() {
            let mut leaves = [0; LANES];
            for (new, cut) in (1..).zip(&self.cuts[start as usize - tree..end - tree - 1]) {
                for (leaf, &own) in leaves.iter_mut().zip(&bins[usize::from(cut.feature)]) {
                    *leaf =
                        if (*leaf == cut.leaf) & (own as i8 > signed(cut.bin) as i8) { new } else { *leaf };
                }
            }
            visit(start as usize, &leaves);
        }
    }

    /// Drops the last trees, until there are no more than so many `leaves`.
    pub(super) fn truncate(&mut self, leaves: usize) {
        if self.leaves() > leaves {
            for (cuts, values) in core::mem::take(self).trees() {
                if self.leaves() + cuts.len() >= leaves {
                    break;
                }
                self.push(cuts, values.iter().copied());
            }
        }
    }

    /// Drops the features that no cut asks for.
    pub(super) fn keep_used(&mut self, features: &mut Vec<Feature>) {
        let mut used: Vec<_> = self.cuts.iter().map(|cut| cut.feature).collect();
        used.sort_unstable();
        used.dedup();
        *features = used.iter().map(|&feature| features[usize::from(feature)].clone()).collect();
        let renumbered = |cut: &Cut| Cut {
            feature: used.partition_point(|&feature| feature < cut.feature) as u16,
            ..*cut
        };
        for (cuts, values) in core::mem::take(self).trees() {
            self.push(&cuts.iter().map(renumbered).collect::<Vec<_>>(), values.iter().copied());
        }
        self.cuts.shrink_to_fit();
        self.nodes.shrink_to_fit();
        self.values.shrink_to_fit();
    }
}
