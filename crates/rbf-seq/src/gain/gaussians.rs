//! The firings of many Gaussian units on many points, as one matrix product.

use linalg_core::dense::{Matrix, View, product};
use linalg_core::kernels::{decay, dot};

/// A constant, then one unit `exp(−‖z − c‖²)` for each centre c.
///
/// The exponent is the product of `[z, 1, ‖z‖²]` and `[2c, −‖c‖², −1]`. That loses the digits of
/// `‖z‖²`, so points should lie within some thousands of widths of the origin.
#[derive(Debug, Clone, PartialEq)]
pub struct Gaussians {
    /// One column for each unit, after a column of zeros.
    exponents: Matrix,
}

impl Gaussians {
    /// The entries that a point needs after its coordinates.
    pub const PADDING: usize = 2;

    /// Units on the rows of `centres`.
    pub fn new(centres: &Matrix) -> Self {
        let dimensions = centres.columns();
        let exponents = Matrix::from_fn(dimensions + Self::PADDING, centres.rows() + 1, |entry, unit| {
            match unit.checked_sub(1).map(|unit| centres.row(unit)) {
                None => 0.0,
                Some(centre) if entry < dimensions => 2.0 * centre[entry],
                Some(centre) if entry == dimensions => -dot(centre, centre),
                Some(_) => -1.0,
            }
        });
        Self { exponents }
    }

    /// The number of firings for a point: one more than the number of centres.
    pub fn width(&self) -> usize {
        self.exponents.columns()
    }

    /// Writes a row of firings for each of `points`, whose padding it overwrites.
    pub fn fire(&self, points: &mut [f64], firings: &mut [f64]) {
        let length = self.exponents.rows();
        for point in points.chunks_exact_mut(length) {
            let (z, padding) = point.split_at_mut(length - Self::PADDING);
            padding.copy_from_slice(&[1.0, dot(z, z)]);
        }
        product(View::new(points, points.len() / length, length), self.exponents.view(), firings);
        decay(firings);
    }
}
