//! The least-squares core, beside the textbook recursion, and the EKF.

use criterion::Criterion;
use linalg_core::LeastSquares;
use linalg_core::ekf::{Blocks, Ekf};

use crate::normals;

const ROWS: usize = 400;
const RIDGE: f64 = 0.1;

pub fn bench(criterion: &mut Criterion) {
    for (features, outputs) in [(16, 1), (64, 1), (180, 7), (256, 1), (512, 1)] {
        let mut group = criterion.benchmark_group(format!("least_squares/{features}x{outputs}"));
        let (h, y) = (normals(ROWS * features, 0), normals(ROWS * outputs, 1));
        let mut rows = h.chunks(features).zip(y.chunks(outputs)).cycle();
        let mut each_row = |name: &str, step: &mut dyn FnMut(&[f64], &[f64])| {
            group.bench_function(name, |bencher| bencher.iter(|| rows.next().map(|(h, y)| step(h, y))));
        };
        let mut fit = LeastSquares::new(features, outputs, RIDGE).unwrap();
        let mut forgetful = fit.clone().with_forgetting(0.999).unwrap();
        let (mut textbook, mut predictions) = (Textbook::new(features, outputs), vec![0.0; outputs]);
        let mut ekf = Ekf::default();
        ekf.push_block(&vec![1.0; features]);
        each_row("update", &mut |h, y| fit.update(h, y, 1.0).unwrap());
        each_row("textbook_update", &mut |h, y| textbook.update(h, y));
        each_row("forgetful_update", &mut |h, y| forgetful.update(h, y, 1.0).unwrap());
        each_row("predict", &mut |h, _| _ = fit.predict(h, &mut predictions).unwrap());
        each_row("ekf_update", &mut |h, y| {
            _ = ekf.update(Blocks::All, &y[..1], 1.0, |_, row| row.copy_from_slice(h))
        });
        group.bench_function("chunk_of_400", |bencher| {
            bencher.iter(|| fit.update_chunk(&h, &y, &[1.0; ROWS]))
        });
        group.bench_function("weights", |bencher| bencher.iter(|| fit.weights()));
        group.bench_function("ridge_path", |bencher| bencher.iter(|| fit.ridge_path()));
    }
}

/// `g = P h`, `w ← w + g (y − wᵀh) / s`, `P ← P − g gᵀ / s` with `s = 1 + hᵀg`, in plain loops that
/// allocate nothing.
struct Textbook {
    covariance: Vec<f64>,
    weights: Vec<f64>,
    gain: Vec<f64>,
}

impl Textbook {
    fn new(features: usize, outputs: usize) -> Self {
        let covariance =
            (0..features * features).map(|at| f64::from(at % (features + 1) == 0) / RIDGE).collect();
        Self { covariance, weights: vec![0.0; outputs * features], gain: vec![0.0; features] }
    }

    fn update(&mut self, h: &[f64], y: &[f64]) {
        let dot = |row: &[f64]| row.iter().zip(h).map(|(a, b)| a * b).sum::<f64>();
        self.gain.iter_mut().zip(self.covariance.chunks(h.len())).for_each(|(gain, row)| *gain = dot(row));
        let s = 1.0 + dot(&self.gain);
        let add =
            |row: &mut [f64], scale: f64| row.iter_mut().zip(&self.gain).for_each(|(a, g)| *a += scale * g);
        for (weights, y) in self.weights.chunks_mut(h.len()).zip(y) {
            add(weights, (y - dot(weights)) / s);
        }
        for (row, gain) in self.covariance.chunks_mut(h.len()).zip(&self.gain) {
            add(row, -gain / s);
        }
    }
}
