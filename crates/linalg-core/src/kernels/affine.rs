//! A fixed matrix, laid out to be applied to one vector after another.

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{LANES, Lanes, Simd, Wide, dispatch};

/// The map `x ↦ A x + b`. Several times as fast as [`matrix_vector`](super::matrix_vector) when the
/// rows are many and short, as in a hidden layer.
#[derive(Debug, Clone, PartialEq)]
pub struct Affine {
    inputs: usize,
    outputs: usize,
    /// `b`, then each column of `A`, all padded to whole groups.
    columns: Vec<Lanes>,
}

impl Affine {
    /// `matrix` has one row for each of the `offsets`.
    pub fn new(matrix: &[f64], offsets: &[f64]) -> Self {
        let outputs = offsets.len();
        let (inputs, groups) = (matrix.len().checked_div(outputs).unwrap_or(0), outputs.div_ceil(LANES));
        assert_eq!(matrix.len(), inputs * outputs);
        let mut columns = vec![Lanes::ZERO; (inputs + 1) * groups];
        for (row, offset) in offsets.iter().enumerate() {
            for (column, &entry) in [offset].into_iter().chain(&matrix[row * inputs..][..inputs]).enumerate()
            {
                columns[column * groups + row / LANES].0[row % LANES] = entry;
            }
        }
        Self { inputs, outputs, columns }
    }

    /// `out = A x + b`.
    pub fn apply(&self, x: &[f64], out: &mut [f64]) {
        assert!(out.len() == self.outputs && (out.is_empty() || x.len() == self.inputs));
        dispatch!(|simd| self.apply_on(simd, x, out));
    }

    /// Sums as many groups at a time as the registers hold.
    #[inline(always)]
    fn apply_on<S: Simd>(&self, simd: S, x: &[f64], out: &mut [f64]) {
        let (groups, mut done) = (self.outputs.div_ceil(LANES), 0);
        while done < groups {
            done += match (groups - done).min(S::F64_LANES.max(2)) {
                1 => self.sum_groups::<S, 1>(simd, done, x, out),
                2 => self.sum_groups::<S, 2>(simd, done, x, out),
                3 => self.sum_groups::<S, 3>(simd, done, x, out),
                4 => self.sum_groups::<S, 4>(simd, done, x, out),
                5 => self.sum_groups::<S, 5>(simd, done, x, out),
                6 => self.sum_groups::<S, 6>(simd, done, x, out),
                7 => self.sum_groups::<S, 7>(simd, done, x, out),
                _ => self.sum_groups::<S, 8>(simd, done, x, out),
            };
        }
    }

    #[inline(always)]
    fn sum_groups<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        first: usize,
        x: &[f64],
        out: &mut [f64],
    ) -> usize {
        let groups = self.outputs.div_ceil(LANES);
        let mut sums = [Lanes::ZERO; COUNT];
        sums.copy_from_slice(&self.columns[first..][..COUNT]);
        for (input, &value) in x.iter().enumerate() {
            for (sum, &entries) in sums.iter_mut().zip(&self.columns[(input + 1) * groups + first..][..COUNT])
            {
                *sum = simd.mul_add(simd.splat(value), entries, *sum);
            }
        }
        for (index, sum) in sums.into_iter().enumerate() {
            let out = &mut out[(first + index) * LANES..];
            match out.first_chunk_mut() {
                Some(whole) => *whole = sum.0,
                None => simd.store(out, sum),
            }
        }
        COUNT
    }
}
