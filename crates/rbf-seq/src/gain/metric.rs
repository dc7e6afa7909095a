//! The map from inputs to the space in which every unit has width 1.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Sample, Writer};
use linalg_core::dense::{Matrix, View, product};
use linalg_core::kernels::{dot, rescale};

use super::gaussians::Gaussians;
use super::layer::BLOCK;

/// Scaled inputs are cut off here, far beyond any unit's reach, so that distances keep their digits.
const REACH: f64 = 1e3;

/// `u = (x − origin) ⊙ scales`, then `z = u L` if there is a mixing matrix L. Inputs that were
/// added after L was chosen pass it by.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Metric {
    pub origin: Vec<f64>,
    pub scales: Vec<f64>,
    pub mixing: Option<Matrix>,
}

impl Metric {
    /// The inputs as they are.
    pub fn identity(inputs: usize) -> Self {
        Self { origin: vec![0.0; inputs], scales: vec![1.0; inputs], mixing: None }
    }

    pub fn inputs(&self) -> usize {
        self.origin.len()
    }

    /// The room that one point takes on its way to the units.
    pub fn padded(&self) -> usize {
        self.inputs() + Gaussians::PADDING
    }

    /// Writes u.
    pub fn scale(&self, x: &[f64], scaled: &mut [f64]) {
        rescale(x, &self.origin, &self.scales, REACH, scaled);
    }

    /// u for each row.
    pub fn scale_all(&self, rows: &[Sample<'_>]) -> Matrix {
        let mut scaled = Matrix::zeros(rows.len(), self.inputs());
        rows.iter().enumerate().for_each(|(index, row)| self.scale(row.x, scaled.row_mut(index)));
        scaled
    }

    /// z for each u.
    pub fn mix(&self, mut scaled: Matrix) -> Matrix {
        let mut spare = vec![0.0; scaled.values().len()];
        self.mix_in_place(scaled.values_mut(), self.inputs(), &mut spare);
        scaled
    }

    /// `‖z − z′‖²` from each of `rows` to each of `others`, row after row.
    pub fn squared_distances(&self, rows: &[Sample<'_>], others: &[Sample<'_>]) -> Vec<f64> {
        let squares = |z: &Matrix| Vec::from_iter((0..z.rows()).map(|row| dot(z.row(row), z.row(row))));
        let points = self.mix(self.scale_all(rows));
        let (own, mut distances) = (squares(&points), vec![0.0; rows.len() * others.len()]);
        for (first, block) in (0..).step_by(BLOCK).zip(others.chunks(BLOCK)) {
            let block = self.mix(self.scale_all(block));
            let (theirs, products) = (squares(&block), points.view().times(block.t()));
            for (row, distances) in distances.chunks_mut(others.len()).enumerate() {
                for (distance, (theirs, product)) in
                    distances[first..].iter_mut().zip(theirs.iter().zip(products.row(row)))
                {
                    *distance = (own[row] + theirs - 2.0 * product).max(0.0);
                }
            }
        }
        distances
    }

    /// Turns u into z, for points that start `stride` apart.
    fn mix_in_place(&self, points: &mut [f64], stride: usize, spare: &mut [f64]) {
        if let Some(mixing) = &self.mixing {
            let (rows, side) = (points.len() / stride, mixing.rows());
            let mixed = &mut spare[..rows * side];
            product(View::strided(points, rows, side, stride), mixing.view(), mixed);
            let pairs = points.chunks_exact_mut(stride).zip(mixed.chunks_exact(side));
            pairs.for_each(|(point, z)| point[..side].copy_from_slice(z));
        }
    }

    /// Adds last inputs, which it ignores.
    pub fn add_inputs(&mut self, count: usize) {
        self.origin = [&self.origin[..], &vec![0.0; count]].concat();
        self.scales = [&self.scales[..], &vec![0.0; count]].concat();
    }

    /// How far z moves when an input's u moves by 1.
    pub fn gain(&self, input: usize) -> f64 {
        let row = self.mixing.as_ref().filter(|mixing| input < mixing.rows()).map(|mixing| mixing.row(input));
        row.map_or(1.0, |row| dot(row, row).sqrt())
    }

    /// Writes z for each x, [`Metric::padded`] apart. `spare` is as long as `points`.
    pub fn map<'a>(&self, xs: impl Iterator<Item = &'a [f64]>, points: &mut [f64], spare: &mut [f64]) {
        let (inputs, padded) = (self.inputs(), self.padded());
        xs.zip(points.chunks_exact_mut(padded)).for_each(|(x, point)| self.scale(x, &mut point[..inputs]));
        self.mix_in_place(points, padded, spare);
    }

    /// Multiplies every squared distance by `factor`, which divides the squared width of the units by it.
    pub fn narrowed(mut self, factor: f64) -> Self {
        self.scales.iter_mut().for_each(|scale| *scale *= factor.sqrt());
        self
    }

    /// The rows of M, where `z = M (x − origin)`, as their entries that are not 0.
    pub fn rows(&self) -> Vec<Vec<(usize, f64)>> {
        let row = |axis: usize| {
            let matrix = self.mixing.as_ref().filter(|mixing| axis < mixing.rows());
            let inputs = matrix.map_or(axis..axis + 1, |mixing| 0..mixing.rows());
            let mixing = |input| matrix.map_or(1.0, |mixing| mixing[(input, axis)]);
            inputs
                .map(|input| (input, self.scales[input] * mixing(input)))
                .filter(|&(_, entry)| entry != 0.0)
                .collect()
        };
        (0..self.inputs()).map(row).collect()
    }

    /// An x that has this u.
    pub fn unscale(&self, scaled: &[f64]) -> Vec<f64> {
        let inputs = scaled.iter().zip(&self.origin).zip(&self.scales);
        inputs.map(|((u, origin), &scale)| if scale > 0.0 { origin + u / scale } else { *origin }).collect()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("origin", &self.origin);
        to.reals("scales", &self.scales);
        if let Some(mixing) = &self.mixing {
            to.singles("mixing", mixing.values());
        }
    }

    pub fn load(from: &Reader<'_>, inputs: usize) -> Result<Self, Error> {
        let origin = bounded(from, "origin", inputs, 1e60)?;
        let scales = from.reals("scales", inputs)?;
        from.ensure("scales", scales.iter().all(|&scale| scale >= 0.0), "is negative")?;
        if !from.has("mixing") {
            return Ok(Self { origin, scales, mixing: None });
        }
        let side = from.all_reals("mixing")?.len().isqrt().clamp(1, inputs);
        Ok(Self {
            origin,
            scales,
            mixing: Some(Matrix::new(side, side, bounded(from, "mixing", side * side, 1e9)?)),
        })
    }
}

/// Reads `length` numbers, none larger than `limit`, beyond which outputs could overflow.
pub(super) fn bounded(from: &Reader<'_>, name: &str, length: usize, limit: f64) -> Result<Vec<f64>, Error> {
    let values = from.reals(name, length)?;
    from.ensure(name, values.iter().all(|value| value.abs() <= limit), "is out of range").map(|()| values)
}
