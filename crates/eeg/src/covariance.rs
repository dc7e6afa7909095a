use linalg_core::dense::{Matrix, View};
use linalg_core::kernels::{axpy, dot};

use crate::Error;
use crate::error::{require, require_channels, require_frames};

/// All that CSP needs of a trial: `C = X Xᵀ / T`, for `T` samples `X` less each channel's mean.
#[derive(Debug, Clone, PartialEq)]
pub struct Covariance {
    channels: usize,
    values: Vec<f64>,
}

impl Covariance {
    /// Of at least two frames, each of which is one sample of every channel.
    pub fn of(frames: &[f64], channels: usize) -> Result<Self, Error> {
        require_channels(channels)?;
        require_frames(frames, channels)?;
        require(
            frames.len() >= 2 * channels,
            "a trial's length",
            "at least 2 samples",
            frames.len() / channels,
        )?;
        Ok(Self::of_checked(frames.to_vec(), channels))
    }

    pub(crate) fn of_checked(mut frames: Vec<f64>, channels: usize) -> Self {
        let samples = frames.len() / channels;
        let mut sums = vec![0.0; channels];
        frames.chunks_exact(channels).for_each(|frame| axpy(1.0, frame, &mut sums));
        frames.chunks_exact_mut(channels).for_each(|frame| axpy(-1.0 / samples as f64, &sums, frame));
        let sums = Matrix::gram(View::new(&frames, samples, channels));
        Self { channels, values: sums.values().iter().map(|sum| sum / samples as f64).collect() }
    }

    /// The number of rows, and of columns.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// The entries, row by row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The Frobenius norm, ‖C‖.
    pub fn norm(&self) -> f64 {
        dot(&self.values, &self.values).sqrt()
    }

    /// `wᵀ C w`: the variance of the trial as seen through the spatial filter `w`.
    pub(crate) fn variance_along(&self, filter: &[f64]) -> f64 {
        self.values
            .chunks_exact(self.channels)
            .zip(filter)
            .map(|(row, weight)| weight * dot(row, filter))
            .sum()
    }
}
