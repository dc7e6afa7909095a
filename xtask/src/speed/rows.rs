//! The rows that both sides are timed on.

use learner::Random;
use testkit::data::Dataset;

/// Each row's inputs, then its targets or its class number.
pub struct Rows {
    pub inputs: usize,
    pub outputs: usize,
    pub values: Vec<f64>,
}

impl Rows {
    pub const SYNTHETIC: usize = 4000;

    /// Normal inputs, and targets that are sines of random mixtures of them.
    pub fn synthetic(inputs: usize, outputs: usize) -> Self {
        let mut random = Random::new(0);
        let mixtures: Vec<f64> =
            (0..inputs * outputs).map(|_| random.normal() / (inputs as f64).sqrt()).collect();
        let mut values = Vec::new();
        for _ in 0..Self::SYNTHETIC {
            let x: Vec<f64> = (0..inputs).map(|_| random.normal()).collect();
            values.extend(&x);
            values
                .extend(mixtures.chunks(inputs).map(|mixture| linalg_core::kernels::dot(mixture, &x).sin()));
        }
        Self { inputs, outputs, values }
    }

    /// Data sets, one after another.
    pub fn of(parts: &[&Dataset]) -> Self {
        let rows = parts.iter().flat_map(|data| data.x.iter().zip(&data.y));
        let values = rows.flat_map(|(x, y)| x.iter().chain([y])).copied().collect();
        Self { inputs: parts[0].shape().inputs, outputs: 1, values }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[f64], &[f64])> {
        self.values.chunks(self.inputs + self.outputs).map(|row| row.split_at(self.inputs))
    }
}
