//! One row against the factor: Gentleman's root-free Givens rotations, and the two triangular solves.
//!
//! ```text
//! t₀ = 1/c      for each i:   vᵢ = hᵢ               tᵢ₊₁ = tᵢ + vᵢ²/dᵢ
//!                             h ← h − vᵢ uᵢ         uᵢ ← uᵢ + (vᵢ / dᵢtᵢ₊₁) h        dᵢ ← dᵢ + vᵢ²/tᵢ
//! ```
//!
//! `v` solves `Uᵀv = h` and does not depend on `t`, so a panel's eight rotations are found together,
//! with vector divisions. The targets are left holding `y − Zᵀv`: the errors before learning.

use super::factor::{AFTER, Factor, Tile};
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch};

impl Factor {
    /// Rotates in a padded row of weight `c`, which is zero before panel `first`. Returns the last `t`.
    pub fn rotate_in(&mut self, row: &mut [Lanes], weight: f64, first: usize) -> f64 {
        dispatch!(|simd| self.rotate_in_on(simd, row, weight, first))
    }

    #[inline(always)]
    pub fn rotate_in_on<S: Simd>(&mut self, simd: S, row: &mut [Lanes], weight: f64, first: usize) -> f64 {
        let mut t = weight.recip();
        let start = self.panel_start(first);
        let mut tiles = &mut self.tiles[start..];
        for (panel, pivots) in self.pivots.iter_mut().enumerate().skip(first) {
            let (head, tail) = row[panel..].split_at_mut(1);
            let (diagonal, rest) = tiles.split_at_mut(1);
            let (right, rest) = rest.split_at_mut(tail.len());
            tiles = rest;

            let stages = substitute(simd, &diagonal[0], head[0]);
            let v = stages[LANES - 1];
            let ratio = simd.div(v, *pivots);
            let gain = simd.mul(v, ratio);
            let (mut before, mut other) = (simd.splat(t), Lanes::ZERO);
            for lane in (0..LANES).step_by(2) {
                before = simd.mul_add(simd.splat(gain.0[lane]), AFTER[lane], before);
                other = simd.mul_add(simd.splat(gain.0[lane + 1]), AFTER[lane + 1], other);
            }
            let before = simd.add(before, other);
            let after = simd.add(before, gain);
            let sine = simd.div(ratio, after);
            *pivots = simd.mul_add(v, simd.div(v, before), *pivots);
            let gentle = after.0[LANES - 1] <= 4.0 * t.abs();
            t = after.0[LANES - 1];

            if gentle {
                for lane in 0..LANES - 1 {
                    let step = simd.mul(simd.splat(sine.0[lane]), AFTER[lane]);
                    diagonal[0][lane] = simd.mul_add(step, stages[lane], diagonal[0][lane]);
                }
                rotate_gently(simd, right, tail, &v, &sine);
            } else {
                // When a pivot grows much, `u + s h` cancels. `(tᵢ/tᵢ₊₁) u + s h`, with the `h` from
                // before the step, is the same number and does not (Fletcher and Powell 1974).
                let cosine = simd.div(before, after);
                rotate_safely(simd, diagonal, head, &v, &sine, &cosine);
                for (entries, mask) in diagonal[0].iter_mut().zip(AFTER) {
                    *entries = simd.mul(*entries, mask);
                }
                rotate_safely(simd, right, tail, &v, &sine, &cosine);
            }
        }
        t
    }

    /// Subtracts the prediction from a padded row's targets. Returns the leverage `hᵀ(UᵀDU)⁻¹h`.
    pub fn eliminate(&self, row: &mut [Lanes], first: usize) -> f64 {
        dispatch!(|simd| {
            let mut leverage = Lanes::ZERO;
            for panel in first..self.panels() {
                let tiles = &self.tiles[self.panel_start(panel)..];
                let v = substitute(simd, &tiles[0], row[panel])[LANES - 1];
                leverage = simd.mul_add(v, simd.div(v, self.pivots[panel]), leverage);
                for (tile, group) in tiles[1..].iter().zip(&mut row[panel + 1..]) {
                    let mut h = *group;
                    for (&v, &u) in v.0.iter().zip(tile) {
                        h = simd.neg_mul_add(simd.splat(v), u, h);
                    }
                    *group = h;
                }
            }
            simd.sum(leverage)
        })
    }

    /// Solves `U W = Z` for one group of eight outputs: `weights[i]` is feature `i`'s, padding included.
    pub fn back_substitute(&self, group: usize, weights: &mut [Tile]) {
        dispatch!(|simd| for panel in (0..self.panels()).rev() {
            let tiles = &self.tiles[self.panel_start(panel)..];
            let mut sums = tiles[self.panels() - panel + group];
            for (tile, known) in tiles[1..].iter().zip(&weights[panel + 1..]) {
                for (column, &known) in known.iter().enumerate() {
                    for (sum, u) in sums.iter_mut().zip(tile) {
                        *sum = simd.neg_mul_add(simd.splat(u.0[column]), known, *sum);
                    }
                }
            }
            for column in (1..LANES).rev() {
                for row in 0..column {
                    sums[row] =
                        simd.neg_mul_add(simd.splat(tiles[0][row].0[column]), sums[column], sums[row]);
                }
            }
            weights[panel] = sums;
        });
    }
}

/// Forward substitution within a diagonal tile: `h` after each of the eight steps. The last is `v`.
#[inline(always)]
fn substitute<S: Simd>(simd: S, diagonal: &Tile, mut h: Lanes) -> Tile {
    let mut stages = [h; LANES];
    for lane in 0..LANES - 1 {
        h = simd.neg_mul_add(simd.splat(h.0[lane]), diagonal[lane], h);
        stages[lane] = h;
    }
    stages[LANES - 1] = h;
    stages
}

#[inline(always)]
fn rotate_gently<S: Simd>(simd: S, tiles: &mut [Tile], row: &mut [Lanes], v: &Lanes, sine: &Lanes) {
    for (tile, group) in tiles.iter_mut().zip(row) {
        let mut h = *group;
        for (lane, u) in tile.iter_mut().enumerate() {
            h = simd.neg_mul_add(simd.splat(v.0[lane]), *u, h);
            *u = simd.mul_add(simd.splat(sine.0[lane]), h, *u);
        }
        *group = h;
    }
}

#[inline(always)]
fn rotate_safely<S: Simd>(
    simd: S,
    tiles: &mut [Tile],
    row: &mut [Lanes],
    v: &Lanes,
    sine: &Lanes,
    cosine: &Lanes,
) {
    for (tile, group) in tiles.iter_mut().zip(row) {
        let mut h = *group;
        for (lane, u) in tile.iter_mut().enumerate() {
            let old = *u;
            *u = simd.mul_add(simd.splat(sine.0[lane]), h, simd.mul(simd.splat(cosine.0[lane]), old));
            h = simd.neg_mul_add(simd.splat(v.0[lane]), old, h);
        }
        *group = h;
    }
}
