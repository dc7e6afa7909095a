//! One triangle of a symmetric matrix, in tiles.
//!
//! Rows of a packed triangle are too short and ragged to vectorise. Square tiles are not, and a tile
//! below the diagonal serves for its mirror image while it is still in registers. Nothing here is
//! fused or reordered, so every processor gives the same bits.

use std::array::from_fn;

/// The side of a tile.
pub(super) const LANES: usize = 4;

/// A piece of a vector. Vectors are padded with zeros to whole pieces.
pub(super) type Lanes = [f64; LANES];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(align(64))]
struct Tile([Lanes; LANES]);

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
        self.tiles.resize(tiles_before(size.div_ceil(LANES)), Tile::default());
    }

    pub fn clear(&mut self) {
        self.tiles.fill(Tile::default());
    }

    #[inline]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        let (row, column) = (i.max(j), i.min(j));
        self.tiles[tiles_before(row / LANES) + column / LANES].0[row % LANES][column % LANES]
    }

    #[inline]
    pub fn set(&mut self, i: usize, j: usize, value: f64) {
        let (row, column) = (i.max(j), i.min(j));
        let Tile(tile) = &mut self.tiles[tiles_before(row / LANES) + column / LANES];
        tile[row % LANES][column % LANES] = value;
        if row / LANES == column / LANES {
            tile[column % LANES][row % LANES] = value;
        }
    }

    /// `product ← P x`.
    pub fn multiply(&self, x: &[Lanes], product: &mut [Lanes]) {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (band, &own) in x.iter().enumerate() {
                    let tiles = &self.tiles[tiles_before(band)..][..=band];
                    let mut along = [[0.0; LANES]; LANES];
                    for ((Tile(tile), x), product) in tiles[..band].iter().zip(x).zip(&mut *product) {
                        along = from_fn(|r| add(along[r], times(tile[r], *x)));
                        *product = add(*product, combine(tile, own));
                    }
                    let sums = from_fn(|r| (along[r][0] + along[r][1]) + (along[r][2] + along[r][3]));
                    product[band] = add(sums, combine(&tiles[band].0, own));
                }
            },
        );
    }

    /// `P ← P − u uᵀ`.
    pub fn subtract_outer(&mut self, u: &[Lanes]) {
        self.combine_with_outer(u, |entry, outer| entry - outer);
    }

    /// `P ← D P D`, for the diagonal matrix `D`.
    pub fn scale(&mut self, diagonal: &[Lanes]) {
        self.combine_with_outer(diagonal, |entry, outer| entry * outer);
    }

    #[inline(always)]
    fn combine_with_outer(&mut self, u: &[Lanes], operation: impl Fn(f64, f64) -> f64) {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (band, &own) in u.iter().enumerate() {
                    let tiles = &mut self.tiles[tiles_before(band)..][..=band];
                    for (Tile(tile), &other) in tiles.iter_mut().zip(u) {
                        *tile = from_fn(|r| from_fn(|c| operation(tile[r][c], own[r] * other[c])));
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn add(a: Lanes, b: Lanes) -> Lanes {
    from_fn(|lane| a[lane] + b[lane])
}

#[inline(always)]
fn times(a: Lanes, b: Lanes) -> Lanes {
    from_fn(|lane| a[lane] * b[lane])
}

/// The sum of a tile's rows, each times its weight.
#[inline(always)]
fn combine(tile: &[Lanes; LANES], weights: Lanes) -> Lanes {
    let rows: [Lanes; LANES] = from_fn(|r| times(tile[r], [weights[r]; LANES]));
    add(add(rows[0], rows[1]), add(rows[2], rows[3]))
}
