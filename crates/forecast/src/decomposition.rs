//! A series as a straight line, some sine waves and the rest.

use std::f64::consts::TAU;

use crate::regression::{Design, MOST_ROWS, Term, longest_order, schwarz};
use crate::series::{filled, learnable, mean};

/// The numbers of harmonics that are tried for a season. The last gives a week a detail of two hours.
const HARMONICS: [usize; 13] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 84];

/// The search ends after so many of those in a row have brought nothing.
const PATIENCE: usize = 4;

/// `cosine · cos(2π f t) + sine · sin(2π f t)`.
#[derive(Debug, Clone, Copy)]
struct Wave {
    frequency: f64,
    cosine: f64,
    sine: f64,
}

impl Wave {
    /// The cosine and the sine at steps 0, 1, 2…, by rotation.
    fn phases(&self) -> impl Iterator<Item = (f64, f64)> + use<> {
        let (sin, cos) = (TAU * self.frequency).sin_cos();
        std::iter::successors(Some((1.0, 0.0)), move |(c, s)| Some((c * cos - s * sin, s * cos + c * sin)))
    }

    /// Moves into the wave whatever `rest` holds at its frequency.
    fn absorb(&mut self, rest: &mut [f64]) {
        // At a period of 2 the sine is zero throughout.
        let (mut cc, mut ss, mut cs, mut cy, mut sy) = (1e-9, 1e-9, 0.0, 0.0, 0.0);
        for (y, (c, s)) in rest.iter().zip(self.phases()).filter(|(y, _)| !y.is_nan()) {
            (cc, ss, cs, cy, sy) = (cc + c * c, ss + s * s, cs + c * s, cy + c * y, sy + s * y);
        }
        let ridge = 1e-9 * (cc + ss);
        let (cc, ss) = (cc + ridge, ss + ridge);
        let determinant = cc * ss - cs * cs;
        let (cosine, sine) = ((ss * cy - cs * sy) / determinant, (cc * sy - cs * cy) / determinant);
        rest.iter_mut().zip(self.phases()).for_each(|(y, (c, s))| *y -= cosine * c + sine * s);
        (self.cosine, self.sine) = (self.cosine + cosine, self.sine + sine);
    }
}

/// `value(t) = intercept + slope · t + Σ waves(t) + rest(t)`, fitted by least squares, a part at a time.
#[derive(Debug, Clone)]
pub(crate) struct Decomposition {
    pub intercept: f64,
    pub slope: f64,
    waves: Vec<Wave>,
    /// NaN where the value is missing.
    pub rest: Vec<f64>,
    /// What the waves count for in an information criterion.
    pub parameters: f64,
}

impl Decomposition {
    /// With waves of these frequencies, in cycles a step.
    fn new(values: Vec<f64>, frequencies: &[f64]) -> Self {
        let waves = frequencies.iter().map(|&frequency| Wave { frequency, cosine: 0.0, sine: 0.0 }).collect();
        let mut parts = Self { intercept: 0.0, slope: 0.0, waves, rest: values, parameters: 0.0 };
        parts.absorb_line();
        parts.settle();
        parts
    }

    /// Refits each part in turn. They are nearly orthogonal, and the more so the longer the series.
    fn settle(&mut self) {
        let work = self.rest.len() * self.waves.len();
        for _ in 0..100_000_usize.checked_div(work).map_or(0, |sweeps| sweeps.clamp(2, 16)) {
            self.waves.iter_mut().for_each(|wave| wave.absorb(&mut self.rest));
            self.absorb_line();
        }
    }

    fn absorb_line(&mut self) {
        let points =
            || self.rest.iter().enumerate().filter(|(_, y)| !y.is_nan()).map(|(t, &y)| (t as f64, y));
        let (middle, level) = (mean(points().map(|(t, _)| t)), mean(points().map(|(_, y)| y)));
        let variance = mean(points().map(|(t, _)| (t - middle).powi(2)));
        let slope = mean(points().map(|(t, y)| (t - middle) * (y - level))) / variance.max(f64::MIN_POSITIVE);
        let intercept = level - slope * middle;
        self.rest.iter_mut().enumerate().for_each(|(t, y)| *y -= intercept + slope * t as f64);
        (self.intercept, self.slope) = (self.intercept + intercept, self.slope + slope);
    }

    pub fn frequencies(&self) -> Vec<f64> {
        self.waves.iter().map(|wave| wave.frequency).collect()
    }

    /// The line and the rest.
    pub fn unseasonal(&self) -> Vec<f64> {
        self.rest.iter().enumerate().map(|(t, rest)| rest + self.intercept + self.slope * t as f64).collect()
    }

    /// The sum of the waves at the first `length` steps.
    pub fn season(&self, length: usize) -> Vec<f64> {
        let mut season = vec![0.0; length];
        for wave in &self.waves {
            season
                .iter_mut()
                .zip(wave.phases())
                .for_each(|(y, (c, s))| *y += wave.cosine * c + wave.sine * s);
        }
        season
    }

    /// Lower is better.
    pub fn score(&self) -> f64 {
        score(filled(self.rest.clone()), &learnable(&self.rest), self.parameters)
    }

    /// With the best number of harmonics of `period`, one at the least, and the score then.
    /// Each coefficient counts as `cost` parameters.
    pub fn with_season(&self, period: f64, cost: f64) -> (Self, f64) {
        let (mut trial, mut best) = (self.clone(), None::<(Self, f64)>);
        let (mut done, mut failures) = (0, 0);
        for harmonics in HARMONICS.map(|harmonics| harmonics.min((period / 2.0) as usize)) {
            if harmonics == done || failures == PATIENCE {
                break;
            }
            for frequency in (done + 1..=harmonics).map(|harmonic| harmonic as f64 / period) {
                // A week's seventh harmonic is the day's first.
                let is_same =
                    |wave: &Wave| (wave.frequency - frequency).abs() * (self.rest.len() as f64) < 0.5;
                if !self.waves.iter().any(is_same) {
                    let mut wave = Wave { frequency, cosine: 0.0, sine: 0.0 };
                    wave.absorb(&mut trial.rest);
                    trial.waves.push(wave);
                    trial.parameters += cost * if frequency == 0.5 { 1.0 } else { 2.0 };
                }
            }
            trial.absorb_line();
            (done, failures) = (harmonics, failures + 1);
            let score = trial.score();
            if best.as_ref().is_none_or(|(_, best)| score < *best) {
                (best, failures) = (Some((trial.clone(), score)), 0);
            }
        }
        let mut best = best.map_or(trial, |(best, _)| best);
        best.settle();
        let score = best.score();
        (best, score)
    }
}

/// The centre and spread of `values`, and the parts of their standardised form.
pub(crate) fn decompose(values: &[f64], frequencies: &[f64]) -> ((f64, f64), Decomposition) {
    let (centre, spread) = standard(values);
    let standardised = values.iter().map(|value| (value - centre) / spread).collect();
    ((centre, spread), Decomposition::new(standardised, frequencies))
}

/// Schwarz's criterion for the best autoregression of `values`, which took `spent` parameters to get.
///
/// So a trend or a season earns its place only by telling what the latest values do not.
pub(crate) fn score(values: Vec<f64>, rows: &[usize], spent: f64) -> f64 {
    let lags: Vec<_> = (1..=longest_order(values.len())).map(Term::own).collect();
    Design { columns: &[values], rows }.best(&[], &lags, schwarz(rows.len()), spent).1
}

/// The steps of `values` that a [`score`] rests on.
pub(crate) fn scored_rows(values: &[f64]) -> Vec<usize> {
    Design { columns: &[], rows: &learnable(values) }
        .rows_after(longest_order(values.len()), MOST_ROWS)
        .to_vec()
}

/// The mean and the standard deviation, or 1 for values that do not vary.
pub(crate) fn standard(values: &[f64]) -> (f64, f64) {
    // Measured from one of the values, so that a constant is met exactly.
    let first = values.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0);
    let centre = first + mean(values.iter().map(|value| value - first));
    let spread = mean(values.iter().map(|value| (value - centre).powi(2))).sqrt();
    (centre, if spread > 0.0 { spread } else { 1.0 })
}
