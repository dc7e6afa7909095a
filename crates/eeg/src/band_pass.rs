use std::f64::consts::PI;

use num_complex::Complex64;

use crate::Error;
use crate::error::{require, require_channels, require_frames};

/// A causal Butterworth band-pass for several channels, starting from rest.
///
/// It is the bilinear transform of the analogue filter of order n, as n sections of second order in series:
///
/// ```text
/// y[t] = g (x[t] − x[t−2]) − a₁ y[t−1] − a₂ y[t−2]
/// ```
///
/// The result equals SciPy's `sosfilt(butter(n, band, "bandpass", fs=rate, output="sos"), x)`.
#[derive(Debug, Clone)]
pub struct BandPass {
    channels: usize,
    sections: Vec<Section>,
}

#[derive(Debug, Clone)]
struct Section {
    /// g, which gives the section a gain of 1 at the band's centre.
    gain: f64,
    /// a₁ and a₂.
    feedback: [f64; 2],
    /// The two delays of the transposed direct form, each with a value for each channel.
    delays: [Vec<f64>; 2],
}

impl BandPass {
    /// A filter that passes `low` to `high` Hz of samples at `rate` Hz. `order` is n, and must be even.
    pub fn new(channels: usize, rate: f64, [low, high]: [f64; 2], order: usize) -> Result<Self, Error> {
        require_channels(channels)?;
        require(rate.is_finite() && rate > 0.0, "the sampling rate", "above 0", rate)?;
        let allowed =
            format_args!("a rising range between 0 and {} Hz, which is half the sampling rate", rate / 2.0);
        require(
            1e-6 * rate <= low && low < high && high < rate / 2.0,
            "the band",
            allowed,
            format_args!("{low} to {high} Hz"),
        )?;
        require(
            order.is_multiple_of(2) && (2..=16).contains(&order),
            "the filter's order",
            "even and from 2 to 16",
            order,
        )?;

        // w₁ and w₂ are the band's edges warped for the bilinear transform, and z₀ is its centre.
        let [lower, upper] = [low, high].map(|edge| (PI * edge / rate).tan());
        let centre = Complex64::from_polar(1.0, 2.0 * (lower * upper).sqrt().atan());
        let section = |analogue: Complex64| {
            let pole = (1.0 + analogue) / (1.0 - analogue);
            let (first, second) = (-2.0 * pole.re, pole.norm_sqr());
            let gain =
                ((centre * centre + first * centre + second) / (centre * centre - 1.0)).norm_sqr().sqrt();
            Section { gain, feedback: [first, second], delays: [vec![0.0; channels], vec![0.0; channels]] }
        };
        // Each low-pass pole in the upper half-plane, scaled to h, gives the band-pass poles h ± √(h² − w₁w₂).
        let sections = (0..order / 2).flat_map(|k| {
            let half = Complex64::from_polar(
                (upper - lower) / 2.0,
                PI * (2 * k + order + 1) as f64 / (2 * order) as f64,
            );
            let square = half * half - lower * upper;
            let root = Complex64::from_polar(square.norm_sqr().powf(0.25), square.im.atan2(square.re) / 2.0);
            [section(half + root), section(half - root)]
        });
        Ok(Self { channels, sections: sections.collect() })
    }

    /// Filters frames in place. A frame is one sample of each channel. After an error nothing has changed.
    pub fn filter(&mut self, frames: &mut [f64]) -> Result<(), Error> {
        require_frames(frames, self.channels)?;
        for frame in frames.chunks_exact_mut(self.channels) {
            for Section { gain, feedback, delays: [first, second] } in &mut self.sections {
                for ((sample, first), second) in frame.iter_mut().zip(first).zip(second) {
                    let input = *gain * *sample;
                    // A flat channel would decay into subnormal numbers, which are slow.
                    let output = if (input + *first).abs() < 1e-100 { 0.0 } else { input + *first };
                    *first = *second - feedback[0] * output;
                    *second = -input - feedback[1] * output;
                    *sample = output;
                }
            }
        }
        Ok(())
    }

    /// Returns to rest, as after a break in the recording.
    pub fn reset(&mut self) {
        self.sections.iter_mut().flat_map(|section| &mut section.delays).for_each(|delay| delay.fill(0.0));
    }
}
