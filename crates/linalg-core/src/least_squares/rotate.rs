//! One row against the factor: Gentleman's root-free Givens rotations, and the two triangular solves.
//!
//! ```text
//! t₀ = 1/c      for each i:   vᵢ = hᵢ               tᵢ₊₁ = tᵢ + vᵢ²/dᵢ
//!                             h ← h − vᵢ uᵢ         uᵢ ← uᵢ + (vᵢ / dᵢtᵢ₊₁) h        dᵢ ← dᵢ + vᵢ²/tᵢ
//! ```
//!
//! `v` solves `Uᵀv = h` and does not depend on `t`, so a panel's eight rotations are found together,
//! with vector divisions. The targets are left holding `y − Zᵀv`: the errors before learning.

use super::factor::{AFTER, Factor, ONLY, Tile};
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch, unrolled};

impl Factor {
    /// Rotates in a padded row of weight `c`, which is zero before panel `first`. Returns the last `t`.
    pub fn rotate_in(&mut self, row: &mut [Lanes], weight: f64, first: usize) -> f64 {
        dispatch!(|simd| self.rotate_in_on(simd, row, weight, first))
    }

    #[inline(always)]
    pub fn rotate_in_on<S: Simd>(&mut self, simd: S, row: &mut [Lanes], weight: f64, first: usize) -> f64 {
        let mut t = weight.recip();
        let start = self.panel_start(first);
        let (mut tiles, mut row) = (&mut self.tiles[start..], &mut row[first..]);
        for pivots in &mut self.pivots[first..] {
            let (panel, later) = tiles.split_at_mut(row.len());
            let (head, tail) = row.split_at_mut(1);
            let (diagonal, right) = panel.split_at_mut(1);
            let rotations = Rotations::find(simd, &diagonal[0], pivots, &head[0], &mut t);
            rotations.apply(simd, right, tail);
            rotations.apply_to_diagonal(simd, &mut diagonal[0], head[0]);
            (tiles, row) = (later, tail);
        }
        t
    }

    /// Subtracts the prediction from a padded row's targets. Returns the leverage `hᵀ(UᵀDU)⁻¹h`.
    pub fn eliminate(&self, row: &mut [Lanes], first: usize) -> f64 {
        dispatch!(|simd| {
            let mut leverage = Lanes::ZERO;
            for panel in first..self.panels() {
                let tiles = &self.tiles[self.panel_start(panel)..];
                let v = substitute(simd, &tiles[0], &row[panel]);
                leverage = simd.mul_add(Lanes(v), simd.div(Lanes(v), self.pivots[panel]), leverage);
                for (tile, group) in tiles[1..].iter().zip(&mut row[panel + 1..]) {
                    let mut h = *group;
                    for (&v, &u) in v.iter().zip(tile) {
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

/// One panel's eight rotations.
struct Rotations {
    v: [f64; LANES],
    /// `vᵢ / dᵢtᵢ₊₁`.
    sine: [f64; LANES],
    /// `tᵢ / tᵢ₊₁`.
    cosine: [f64; LANES],
    /// When a pivot grows much, `u + s h` cancels. `c u + s h`, with the `h` from before the step, is
    /// the same number and does not, but costs half as much again (after Fletcher and Powell 1974).
    steep: bool,
}

impl Rotations {
    /// Also updates the pivots and `t`.
    #[inline(always)]
    fn find<S: Simd>(simd: S, diagonal: &Tile, pivots: &mut Lanes, h: &Lanes, t: &mut f64) -> Self {
        let inverse_pivots = simd.div(simd.splat(1.0), *pivots);
        let v = substitute(simd, diagonal, h);
        let (mut sine, mut cosine, start) = ([0.0; LANES], [0.0; LANES], *t);
        let (mut inverse, mut grown) = (t.recip(), *pivots);
        for lane in 0..LANES {
            let (ratio, before) = (v[lane] * inverse_pivots.0[lane], *t);
            // Given eight adjacent stores here, the compiler would turn this whole loop into slow shuffles.
            grown = simd.mul_add(simd.splat(v[lane] * (v[lane] * inverse)), ONLY[lane], grown);
            *t = mul_add::<S>(v[lane], ratio, before);
            inverse = t.recip();
            (sine[lane], cosine[lane]) = (ratio * inverse, before * inverse);
        }
        *pivots = grown;
        Self { v, sine, cosine, steep: *t > 4.0 * start.abs() }
    }

    /// Changes only the entries above the diagonal.
    #[inline(always)]
    fn apply_to_diagonal<S: Simd>(&self, simd: S, tile: &mut Tile, mut h: Lanes) {
        for (lane, u) in tile[..LANES - 1].iter_mut().enumerate() {
            let (old, sine) = (*u, simd.mul(simd.splat(self.sine[lane]), AFTER[lane]));
            *u = simd.mul_add(sine, h, simd.mul(simd.splat(self.cosine[lane]), old));
            h = simd.neg_mul_add(simd.splat(self.v[lane]), old, h);
        }
    }

    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, tiles: &mut [Tile], row: &mut [Lanes]) {
        let Self { v, sine, cosine, steep } = self;
        if *steep {
            for (tile, h) in tiles.iter_mut().zip(row) {
                for (lane, u) in tile.iter_mut().enumerate() {
                    let old = *u;
                    *u = simd.mul_add(simd.splat(sine[lane]), *h, simd.mul(simd.splat(cosine[lane]), old));
                    *h = simd.neg_mul_add(simd.splat(v[lane]), old, *h);
                }
            }
            return;
        }
        for (tile, group) in tiles.iter_mut().zip(row) {
            let mut h = *group;
            for (lane, u) in tile.iter_mut().enumerate() {
                h = simd.neg_mul_add(simd.splat(v[lane]), *u, h);
                *u = simd.mul_add(simd.splat(sine[lane]), h, *u);
            }
            *group = h;
        }
    }
}

/// Solves `Uᵀv = h` within a diagonal tile. In scalars, since each step waits for the last, and moving
/// a value between lanes takes longer than the arithmetic.
#[inline(always)]
fn substitute<S: Simd>(_: S, diagonal: &Tile, h: &Lanes) -> [f64; LANES] {
    let mut v = h.0;
    unrolled!(column < LANES, {
        unrolled!(row < column, {
            v[column] = mul_add::<S>(-v[row], diagonal[row].0[column], v[column]);
        });
    });
    v
}

#[inline(always)]
fn mul_add<S: Simd>(a: f64, b: f64, c: f64) -> f64 {
    if S::IS_SCALAR { a * b + c } else { a.mul_add(b, c) }
}
