//! Storage for the root-free factor.
//!
//! `UᵀDU = Σ c hhᵀ + diag(p)` with `U` unit upper-triangular, and `U W = Z` for the weights `W`.
//! `[U Z]` is cut into tiles of 8 × 8. A *panel* is eight rows: the tile on the diagonal, the tiles
//! to its right, then the tiles of `Z`. Panels follow each other, so an update reads memory in order.
//! The diagonal of ones is stored as zeros, and padding is zero too, with a pivot of 1.

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{LANES, Lanes, flat, flat_mut};

pub(super) type Tile = [Lanes; LANES];

/// Row `r` is 1 in the lanes after `r`, and 0 elsewhere.
pub(super) const AFTER: Tile = band(1, LANES);
/// Row `r` is 1 in lane `r` alone.
pub(super) const ONLY: Tile = band(0, 1);

/// Ones from `start` to before `end` lanes right of the diagonal.
const fn band(start: usize, end: usize) -> Tile {
    let (mut tile, mut index) = ([Lanes::ZERO; LANES], 0);
    while index < LANES * LANES {
        let (row, lane) = (index / LANES, index % LANES);
        if row + start <= lane && lane < row + end {
            tile[row].0[lane] = 1.0;
        }
        index += 1;
    }
    tile
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Factor {
    pub features: usize,
    pub outputs: usize,
    /// The diagonal of `D`: one group for each panel.
    pub pivots: Vec<Lanes>,
    pub tiles: Vec<Tile>,
}

impl Factor {
    /// The factor of `ridge · I`.
    pub fn new(features: usize, outputs: usize, ridge: f64) -> Self {
        let pivots = vec![Lanes([1.0; LANES]); features.div_ceil(LANES)];
        let mut factor = Self { features, outputs, pivots, tiles: Vec::new() };
        factor.tiles = vec![[Lanes::ZERO; LANES]; factor.panel_start(factor.panels())];
        factor.pivots_mut().fill(ridge);
        factor
    }

    #[inline(always)]
    pub fn panels(&self) -> usize {
        self.pivots.len()
    }

    /// The groups of eight in a padded row `[h y]`.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.panels() + self.outputs.div_ceil(LANES)
    }

    /// Where the targets start in a padded row.
    #[inline(always)]
    pub fn first_target(&self) -> usize {
        self.panels() * LANES
    }

    /// The index of a panel's diagonal tile.
    #[inline(always)]
    pub fn panel_start(&self, panel: usize) -> usize {
        panel * (2 * self.width() + 1 - panel) / 2
    }

    pub fn pivots(&self) -> &[f64] {
        &flat(&self.pivots)[..self.features]
    }

    pub fn pivots_mut(&mut self) -> &mut [f64] {
        &mut flat_mut(&mut self.pivots)[..self.features]
    }

    /// A row's groups, from the one that holds its diagonal.
    pub fn row_mut(&mut self, row: usize) -> impl Iterator<Item = &mut Lanes> {
        let tiles = self.panel_start(row / LANES)..self.panel_start(row / LANES + 1);
        self.tiles[tiles].iter_mut().map(move |tile| &mut tile[row % LANES])
    }

    /// Copies a row of `[U Z]` into a padded row, with 0 on the diagonal.
    pub fn read_row(&self, row: usize, padded: &mut [Lanes]) {
        let (before, rest) = padded.split_at_mut(row / LANES);
        before.fill(Lanes::ZERO);
        for (group, tile) in rest.iter_mut().zip(&self.tiles[self.panel_start(row / LANES)..]) {
            *group = tile[row % LANES];
        }
    }

    /// The reverse of [`Factor::read_row`].
    pub fn write_row(&mut self, row: usize, padded: &[Lanes]) {
        self.row_mut(row).zip(&padded[row / LANES..]).for_each(|(group, new)| *group = *new);
    }

    /// The features and the targets of a padded row.
    #[inline(always)]
    pub fn split<'a>(&self, padded: &'a mut [Lanes]) -> (&'a mut [f64], &'a mut [f64]) {
        let (features, targets) = flat_mut(padded).split_at_mut(self.first_target());
        (&mut features[..self.features], &mut targets[..self.outputs])
    }

    /// A copy with more or fewer trailing features and outputs. New pivots are 1, and new entries 0.
    pub fn resized(&self, features: usize, outputs: usize) -> Self {
        let mut new = Self::new(features, outputs, 1.0);
        let (mut from, mut to) = (vec![Lanes::ZERO; self.width()], vec![Lanes::ZERO; new.width()]);
        let (features, outputs) = (features.min(self.features), outputs.min(self.outputs));
        new.pivots_mut()[..features].copy_from_slice(&self.pivots()[..features]);
        for row in 0..features {
            self.read_row(row, &mut from);
            let (old, copy) = (self.split(&mut from), new.split(&mut to));
            copy.0[..features].copy_from_slice(&old.0[..features]);
            copy.1[..outputs].copy_from_slice(&old.1[..outputs]);
            new.write_row(row, &to);
        }
        new
    }
}
