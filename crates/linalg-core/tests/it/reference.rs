//! Seeded data, and a batch ridge solve that shares no code with the crate.

use linalg_core::{LeastSquares, SimdLevel, with_simd_level};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub fn on_every_level(mut test: impl FnMut()) {
    for level in [SimdLevel::Portable, SimdLevel::Avx2, SimdLevel::Avx512] {
        with_simd_level(level, &mut test);
    }
}

pub struct Draw(Xoshiro256PlusPlus);

impl Draw {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// In ±1.
    pub fn uniform(&mut self) -> f64 {
        self.0.random_range(-1.0..1.0)
    }

    pub fn uniforms(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.uniform()).collect()
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.0.random::<f64>()).ln()).sqrt() * (std::f64::consts::PI * self.uniform()).cos()
    }
}

#[derive(Clone)]
pub struct Row {
    pub h: Vec<f64>,
    pub y: Vec<f64>,
    pub weight: f64,
}

impl Row {
    pub fn new(h: Vec<f64>, y: f64) -> Self {
        Self { h, y: vec![y], weight: 1.0 }
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * (1.0 + b.abs()), "[{index}] is {a:e}, not {b:e}");
    }
}

pub fn learn(fit: &mut LeastSquares, rows: &[Row]) {
    rows.iter().for_each(|row| fit.update(&row.h, &row.y, row.weight).unwrap());
}

pub fn learn_chunk(fit: &mut LeastSquares, rows: &[Row]) {
    let h: Vec<f64> = rows.iter().flat_map(|row| row.h.iter().copied()).collect();
    let y: Vec<f64> = rows.iter().flat_map(|row| row.y.iter().copied()).collect();
    fit.update_chunk(&h, &y, &rows.iter().map(|row| row.weight).collect::<Vec<_>>()).unwrap();
}

/// One output's ridge weights, by modified Gram-Schmidt on `[H y; √p 0]`, which is backward stable.
pub fn batch(rows: &[Row], penalties: &[f64], output: usize) -> Vec<f64> {
    let n = penalties.len();
    let column = |j: usize| -> Vec<f64> {
        let data = rows.iter().map(|row| row.weight.sqrt() * if j < n { row.h[j] } else { row.y[output] });
        data.chain((0..n).map(|i| if i == j { penalties[j].sqrt() } else { 0.0 })).collect()
    };
    let mut columns: Vec<_> = (0..=n).map(column).collect();
    let mut upper = vec![vec![0.0; n + 1]; n];
    for i in 0..n {
        let (done, later) = columns.split_at_mut(i + 1);
        let square = dot(&done[i], &done[i]);
        for (column, entry) in later.iter_mut().zip(&mut upper[i][i + 1..]) {
            *entry = dot(&done[i], column) / square;
            column.iter_mut().zip(&done[i]).for_each(|(value, basis)| *value -= *entry * basis);
        }
    }
    let mut weights = vec![0.0; n];
    for i in (0..n).rev() {
        weights[i] = upper[i][n] - dot(&upper[i][i + 1..n], &weights[i + 1..]);
    }
    weights
}

pub fn predict(fit: &LeastSquares, h: &[f64]) -> Vec<f64> {
    let mut outputs = vec![0.0; fit.outputs()];
    fit.predict(h, &mut outputs).unwrap();
    outputs
}

/// The RMS gap between the first output and `weights`' predictions, over the spread of those.
pub fn gap(fit: &LeastSquares, weights: &[f64], probes: &[Row]) -> f64 {
    let expected: Vec<f64> = probes.iter().map(|row| dot(&row.h, weights)).collect();
    let mean = expected.iter().sum::<f64>() / expected.len() as f64;
    let misses = probes.iter().zip(&expected).map(|(row, y)| (predict(fit, &row.h)[0] - y).powi(2));
    (misses.sum::<f64>() / expected.iter().map(|y| (y - mean).powi(2)).sum::<f64>()).sqrt()
}
