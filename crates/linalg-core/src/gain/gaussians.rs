//! The firings of many Gaussian units on many points, as one matrix product.

use super::{Matrix, View};
use crate::dense::product;
use crate::kernels::{add_weighted_rows, decay, dot, dot_on};
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch};
use crate::with_scratch;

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

/// `scaled = (x − origin) ⊙ scales`, cut off at `±reach`.
pub fn rescale(x: &[f64], origin: &[f64], scales: &[f64], reach: f64, scaled: &mut [f64]) {
    let ((xs, x), (origins, origin)) = (x.as_chunks::<LANES>(), origin.as_chunks::<LANES>());
    let ((factors, scales), (groups, rest)) = (scales.as_chunks::<LANES>(), scaled.as_chunks_mut::<LANES>());
    dispatch!(|simd| {
        for (group, ((&x, &origin), &scales)) in groups.iter_mut().zip(xs.iter().zip(origins).zip(factors)) {
            *group = rescale_on(simd, [x, origin, scales].map(Lanes), reach).0;
        }
        simd.store(rest, rescale_on(simd, [simd.load(x), simd.load(origin), simd.load(scales)], reach));
    });
}

#[inline(always)]
fn rescale_on<S: Simd>(simd: S, [x, origin, scales]: [Lanes; 3], reach: f64) -> Lanes {
    simd.min(simd.max(simd.mul(simd.sub(x, origin), scales), simd.splat(-reach)), simd.splat(reach))
}

/// Writes `Wᵀh` for rows of firings h that start `stride` apart. W has a row for each firing used.
pub fn weigh(firings: &[f64], stride: usize, weights: &Matrix, outputs: &mut [f64]) {
    let (width, count) = (weights.rows(), weights.columns());
    if firings.len() == stride {
        outputs.fill(0.0);
        add_weighted_rows(&firings[..width], weights.values(), outputs);
    } else if count <= LANES / 2 {
        // A matrix product would leave most lanes empty.
        with_scratch(width, |column| {
            for output in 0..count {
                column.iter_mut().enumerate().for_each(|(unit, weight)| *weight = weights[(unit, output)]);
                dispatch!(|simd| for (row, firings) in firings.chunks_exact(stride).enumerate() {
                    outputs[row * count + output] = dot_on(simd, &firings[..width], column);
                });
            }
        });
    } else {
        product(View::strided(firings, firings.len() / stride, width, stride), weights.view(), outputs);
    }
}
