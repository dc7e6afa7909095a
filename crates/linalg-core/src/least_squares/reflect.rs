//! Many rows against the factor: Householder reflections in root-free form, eight at a time.
//!
//! For column `i` of the block `H`, with `v` that column and `uᵢ` the factor's row:
//!
//! ```text
//! d′ = d + vᵀv        u′ = (d u + vᵀH) / d′        H ← H − v w,   w = (√d u + √d′ u′) / (√d + √d′)
//! ```
//!
//! A panel's eight reflections reach the columns to its right as two matrix products, `VᵀH` and
//! `H − V W`, which keep their small operand in registers. No normal equations are formed.

use super::factor::{AFTER, Factor, Tile};
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch, unrolled};

/// The most rows in a block: few enough that the strips in use stay in the first-level cache.
pub(super) const BLOCK_ROWS: usize = 128;

/// A block of rows of `[H Y]` is stored as one strip for each group of eight columns. This is the
/// distance between strips, which is odd so that they do not compete for the same cache sets.
#[inline(always)]
pub(super) fn strip_stride(rows: usize) -> usize {
    rows | 1
}

/// One panel's reflections.
struct Reflections {
    /// `overlaps[i][j] = vᵢᵀvⱼ` for `j < i`.
    overlaps: Tile,
    /// `d / d′`.
    kept: [f64; LANES],
    /// `1 / d′`.
    inverse: [f64; LANES],
    /// `√d / (√d + √d′)`.
    blend: [f64; LANES],
}

impl Reflections {
    /// Updates row `i` of a tile given `vᵢᵀH`, and returns its `w`.
    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, i: usize, u: &mut Lanes, product: Lanes) -> Lanes {
        let old = *u;
        *u = simd.mul_add(simd.splat(self.inverse[i]), product, simd.mul(simd.splat(self.kept[i]), old));
        simd.mul_add(simd.splat(self.blend[i]), simd.sub(old, *u), *u)
    }
}

impl Factor {
    /// Absorbs a block from panel `first` on. Its targets are left holding what was not explained.
    pub fn reflect_in(&mut self, strips: &mut [Lanes], rows: usize, first: usize) {
        let (stride, width) = (strip_stride(rows), self.width());
        for panel in first..self.panels() {
            let start = self.panel_start(panel);
            let (diagonal, right) = self.tiles[start..][..width - panel].split_at_mut(1);
            let (v, strips) = strips[panel * stride..].split_at_mut(stride);
            let (v, pivots) = (&mut v[..rows], &mut self.pivots[panel]);
            let columns = self.features - panel * LANES;
            let reflections = dispatch!(|simd| reflect_panel(simd, &mut diagonal[0], pivots, v, columns));
            dispatch!(|simd| apply_all(simd, &reflections, v, right, strips));
        }
    }
}

/// Finds the reflections of a panel's first `columns`, and leaves their vectors in those of `strip`.
#[inline(always)]
fn reflect_panel<S: Simd>(
    simd: S,
    tile: &mut Tile,
    pivots: &mut Lanes,
    strip: &mut [Lanes],
    columns: usize,
) -> Reflections {
    let zeros = [0.0; LANES];
    let mut found = Reflections { overlaps: [Lanes::ZERO; LANES], kept: zeros, inverse: zeros, blend: zeros };
    let mut w = Lanes::ZERO;
    for i in 0..columns.min(LANES) {
        // One pass applies the last reflection and takes this column's products.
        let last = i.saturating_sub(1);
        let (mut sums, own) = ([Lanes::ZERO; 4], simd.splat(w.0[i]));
        let (fours, rest) = strip.as_chunks_mut::<4>();
        for four in fours {
            for (sum, h) in sums.iter_mut().zip(four) {
                *sum = advance(simd, h, (last, i), (w, own), *sum);
            }
        }
        for h in rest {
            sums[0] = advance(simd, h, (last, i), (w, own), sums[0]);
        }
        let product = simd.add(simd.add(sums[0], sums[1]), simd.add(sums[2], sums[3]));
        found.overlaps[i] = product;
        let old = pivots.0[i];
        let new = old + found.overlaps[i].0[i];
        (pivots.0[i], found.inverse[i], found.kept[i]) = (new, new.recip(), old / new);
        found.blend[i] = old.sqrt() / (old.sqrt() + new.sqrt());
        w = found.step(simd, i, &mut tile[i], simd.mul(product, AFTER[i]));
    }
    found
}

/// `h ← h − h[last] w`, then `sum + h[next] h`. `own` is `w[next]`, which gives the new `h[next]` in every
/// lane sooner than a shuffle would.
#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    h: &mut Lanes,
    (last, next): (usize, usize),
    (w, own): (Lanes, Lanes),
    sum: Lanes,
) -> Lanes {
    let scale = simd.splat(h.0[last]);
    let v = simd.neg_mul_add(scale, own, simd.splat(h.0[next]));
    *h = simd.neg_mul_add(scale, w, *h);
    simd.mul_add(v, *h, sum)
}

/// Takes as many strips and reflections at a time as the registers hold.
#[inline(always)]
fn apply_all<S: Simd>(simd: S, found: &Reflections, v: &[Lanes], tiles: &mut [Tile], strips: &mut [Lanes]) {
    let stride = strip_stride(v.len());
    let mut done = 0;
    while done < tiles.len() {
        let (tiles, strips) = (&mut tiles[done..], &mut strips[done * stride..]);
        done += match tiles.len() {
            _ if S::F64_LANES < LANES => apply::<S, 1, 4>(simd, found, v, tiles, strips),
            1 => apply::<S, 1, LANES>(simd, found, v, tiles, strips),
            2 | 4 => apply::<S, 2, LANES>(simd, found, v, tiles, strips),
            _ => apply::<S, 3, LANES>(simd, found, v, tiles, strips),
        };
    }
}

/// Applies a panel's reflections, `DEPTH` at a time, to the first `STRIPS` tiles and strips.
#[inline(always)]
#[allow(clippy::needless_range_loop)] // The indices are those of the matrix products.
fn apply<S: Simd, const STRIPS: usize, const DEPTH: usize>(
    simd: S,
    found: &Reflections,
    v: &[Lanes],
    tiles: &mut [Tile],
    strips: &mut [Lanes],
) -> usize {
    let mut rest = strips;
    let strips: [&mut [Lanes]; STRIPS] = core::array::from_fn(
        #[inline(always)]
        |_| {
            let (strip, later) = core::mem::take(&mut rest).split_at_mut(strip_stride(v.len()));
            rest = later;
            &mut strip[..v.len()]
        },
    );
    for first in (0..LANES).step_by(DEPTH) {
        let mut w = [[Lanes::ZERO; STRIPS]; DEPTH];
        for row in 0..v.len() {
            for i in 0..DEPTH {
                let scale = simd.splat(v[row].0[first + i]);
                for s in 0..STRIPS {
                    w[i][s] = simd.mul_add(scale, strips[s][row], w[i][s]);
                }
            }
        }
        // Each product was taken before the earlier reflections had acted, so correct it for them.
        unrolled!(i < DEPTH, {
            for s in 0..STRIPS {
                let mut product = w[i][s];
                for j in 0..DEPTH {
                    if j < i {
                        let overlap = simd.splat(found.overlaps[first + i].0[first + j]);
                        product = simd.neg_mul_add(overlap, w[j][s], product);
                    }
                }
                w[i][s] = found.step(simd, first + i, &mut tiles[s][first + i], product);
            }
        });
        for row in 0..v.len() {
            let mut h = [Lanes::ZERO; STRIPS];
            for s in 0..STRIPS {
                h[s] = strips[s][row];
            }
            for i in 0..DEPTH {
                let scale = simd.splat(v[row].0[first + i]);
                for s in 0..STRIPS {
                    h[s] = simd.neg_mul_add(scale, w[i][s], h[s]);
                }
            }
            for s in 0..STRIPS {
                strips[s][row] = h[s];
            }
        }
    }
    STRIPS
}
