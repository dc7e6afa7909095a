//! One triangle of a symmetric matrix, in tiles.
//!
//! Rows of a packed triangle are too short and ragged to vectorise. Square tiles are not, and a tile
//! below the diagonal serves for its mirror image while it is still in registers.

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{LANES, Lanes, Simd, Wide};

/// Eight rows of eight.
type Tile = [Lanes; LANES];

/// The tiles on and below the diagonal, one band of rows after another. Entries past the size are 0.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Triangle {
    tiles: Vec<Tile>,
}

/// The number of tiles in the first `bands` bands.
fn tiles_before(bands: usize) -> usize {
    bands * (bands + 1) / 2
}

/// The positions on and below the diagonal, row by row.
pub(super) fn lower(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

impl Triangle {
    /// Makes room for `size` rows. New entries are 0.
    pub fn grow_to(&mut self, size: usize) {
        self.tiles.resize(tiles_before(size.div_ceil(LANES)), [Lanes::ZERO; LANES]);
    }

    pub fn clear(&mut self) {
        self.tiles.fill([Lanes::ZERO; LANES]);
    }

    #[inline]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        let (row, column) = (i.max(j), i.min(j));
        self.tiles[tiles_before(row / LANES) + column / LANES][row % LANES].0[column % LANES]
    }

    #[inline]
    pub fn set(&mut self, i: usize, j: usize, value: f64) {
        let (row, column) = (i.max(j), i.min(j));
        let tile = &mut self.tiles[tiles_before(row / LANES) + column / LANES];
        tile[row % LANES].0[column % LANES] = value;
        if row / LANES == column / LANES {
            tile[column % LANES].0[row % LANES] = value;
        }
    }

    /// One band's part of the diagonal.
    #[inline(always)]
    pub fn diagonal(&self, band: usize) -> Lanes {
        let (tile, mut diagonal) = (&self.tiles[tiles_before(band) + band], Lanes::ZERO);
        for (lane, row) in tile.iter().enumerate() {
            diagonal.0[lane] = row.0[lane];
        }
        diagonal
    }

    /// `product ← P x`. Vectors are padded with zeros to whole bands.
    #[inline(always)]
    pub fn multiply<S: Simd>(&self, simd: S, x: &[Lanes], product: &mut [Lanes]) {
        for (band, own) in x.iter().enumerate() {
            let tiles = &self.tiles[tiles_before(band)..][..=band];
            let mut result = weighted_rows(simd, &tiles[band], own, Lanes::ZERO);
            if band > 0 {
                let mut along = [Lanes::ZERO; LANES];
                for ((tile, &x), product) in tiles[..band].iter().zip(x).zip(&mut *product) {
                    for row in 0..LANES {
                        along[row] = simd.mul_add(tile[row], x, along[row]);
                    }
                    *product = weighted_rows(simd, tile, own, *product);
                }
                for (result, along) in result.0.iter_mut().zip(along) {
                    *result += simd.sum(along);
                }
            }
            product[band] = result;
        }
    }

    /// `P ← P − u uᵀ`.
    #[inline(always)]
    pub fn subtract_outer<S: Simd>(&mut self, simd: S, u: &[Lanes]) {
        for (band, &Lanes(own)) in u.iter().enumerate() {
            for (tile, &other) in self.tiles[tiles_before(band)..][..=band].iter_mut().zip(u) {
                for row in 0..LANES {
                    tile[row] = simd.neg_mul_add(simd.splat(own[row]), other, tile[row]);
                }
            }
        }
    }

    /// `P ← D P D`, for the diagonal matrix `D`.
    #[inline(always)]
    pub fn scale<S: Simd>(&mut self, simd: S, diagonal: &[Lanes]) {
        for (band, &Lanes(own)) in diagonal.iter().enumerate() {
            for (tile, &other) in self.tiles[tiles_before(band)..][..=band].iter_mut().zip(diagonal) {
                for row in 0..LANES {
                    tile[row] = simd.mul(simd.mul(simd.splat(own[row]), other), tile[row]);
                }
            }
        }
    }
}

/// `start` plus each of a tile's rows times its weight.
#[inline(always)]
fn weighted_rows<S: Simd>(simd: S, tile: &Tile, weights: &Lanes, start: Lanes) -> Lanes {
    let mut sums = [start, Lanes::ZERO];
    for row in 0..LANES {
        sums[row % 2] = simd.mul_add(tile[row], simd.splat(weights.0[row]), sums[row % 2]);
    }
    simd.add(sums[0], sums[1])
}
