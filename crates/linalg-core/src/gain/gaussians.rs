//! The firings of many Gaussian units on many points, as one matrix product.

use super::{Matrix, View};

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
                Some(centre) if entry == dimensions => -centre.iter().map(|c| c * c).sum::<f64>(),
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
            padding.copy_from_slice(&[1.0, z.iter().map(|z| z * z).sum()]);
        }
        View::new(points.len() / length, length, points).times_into(self.exponents.view(), firings);
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || firings.iter_mut().for_each(|value| *value = decay(*value)),
        );
    }
}

/// `exp(x)` for x up to 0, to 14 digits. It levels off at e⁻¹⁰⁰, so that no product is subnormal.
#[inline(always)]
fn decay(x: f64) -> f64 {
    const SHIFT: f64 = 1.5 * (1u64 << 52) as f64;
    let x = if x > -100.0 { x } else { -100.0 };
    let x = if x < 0.0 { x } else { 0.0 };
    let shifted = x.mul_add(std::f64::consts::LOG2_E, SHIFT);
    let r = (shifted - SHIFT).mul_add(-std::f64::consts::LN_2, x);
    let mut p = 1.0 / 39916800.0_f64;
    for c in [3628800.0, 362880.0, 40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        p = p.mul_add(r, 1.0 / c);
    }
    f64::from_bits(p.to_bits().wrapping_add(shifted.to_bits() << 52))
}
