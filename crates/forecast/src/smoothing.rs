//! Exponential smoothing of the seasonally adjusted series, in its own units, so that the forecast is a mean.
//!
//! ```text
//! e = y − (l + φ b + g c)      l ← l + φ b + α e      b ← φ b + β e      c ← c + γ e / g
//! ```
//!
//! `l` is the level, `b` the slope, `c` a correction to the season at this phase, and `g` the size of the noise at
//! this level. The gains are not optimised: the likeliest of a grid are averaged by their likelihoods.

use crate::adjustment::Adjustment;
use crate::series::{mean, median, present};

const LEVEL_GAINS: [f64; 11] = [0.0, 0.02, 0.05, 0.1, 0.17, 0.25, 0.35, 0.5, 0.65, 0.8, 1.0];
/// As shares of α.
const SLOPE_GAINS: [f64; 4] = [0.01, 0.05, 0.15, 0.4];
const DAMPINGS: [f64; 3] = [0.8, 0.9, 0.97];
/// As shares of 1 − α.
const SEASON_GAINS: [f64; 4] = [0.0, 0.15, 0.35, 0.7];

/// The log-odds in favour of a season that changes. The fixed one was fitted to these same values, which flatters it.
const SEASON_ODDS: f64 = 2.0;

/// A drift is shrunk by this over the square of its t-statistic, after James and Stein.
const CHANCE: f64 = 0.5;

/// The number of stretches between which it is measured.
const STRETCHES: usize = 12;

/// The gain of the running level that gives `g`.
const SIZE_GAIN: f64 = 0.2;

/// How many sets of gains are averaged.
const KEPT: usize = 8;

/// The latest steps that are smoothed, unless six seasons are longer.
const MEMORY: usize = 1000;

/// What becomes of the slope.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Slope {
    /// It follows the errors and fades, after Gardner and McKenzie (1985).
    Damped,
    /// It is the series' mean change, less what chance would give: nearly the theta method (Hyndman and Billah 2003).
    Steady,
}

#[derive(Debug, Clone, Copy)]
struct Gains {
    level: f64,
    slope: f64,
    damping: f64,
    season: f64,
}

pub(crate) struct Smoother {
    /// With their weights.
    bank: Vec<(Gains, f64)>,
    first_slope: f64,
    /// The period whose profile may change, or 1.
    period: usize,
}

/// The latest stretch of a series, with its fixed season taken out.
pub(crate) struct Unseasonal {
    values: Vec<f64>,
    /// `g` at each of those, and after the last.
    sizes: Vec<f64>,
}

impl Unseasonal {
    pub fn of(values: &[f64], adjustment: &Adjustment, period: usize) -> Self {
        let first = values.len().saturating_sub(MEMORY.max(6 * period));
        // A long gap must not leave nothing.
        let first = values[..first]
            .iter()
            .rposition(|value| !value.is_nan())
            .filter(|_| values[first].is_nan())
            .unwrap_or(first);
        let values: Vec<_> =
            (first..values.len()).map(|at| adjustment.with_season(values[at], at, -1.0)).collect();
        let mut level = mean(present(&values).take(4));
        let least = 0.01 * mean(values.iter().map(|value| value.abs())).max(f64::MIN_POSITIVE);
        let size = |value: &f64| {
            let size = adjustment.transform.stretch(level.max(least));
            level += if value.is_nan() { 0.0 } else { SIZE_GAIN * (value - level) };
            size
        };
        Self { sizes: values.iter().chain(&[f64::NAN]).map(size).collect(), values }
    }
}

struct State {
    level: f64,
    slope: f64,
    corrections: Vec<f64>,
    squares: f64,
}

impl Smoother {
    pub fn fit(series: &Unseasonal, period: usize, slope: Slope) -> Self {
        let mut smoother = Self { bank: Vec::new(), first_slope: 0.0, period };
        let (drift, evidence) = drift(&series.values);
        let trends: Vec<_> = match slope {
            Slope::Damped => {
                SLOPE_GAINS.into_iter().flat_map(|slope| DAMPINGS.map(|damping| (slope, damping))).collect()
            }
            Slope::Steady => vec![(0.0, 1.0)],
        };
        smoother.first_slope = drift * (1.0 - CHANCE / evidence).max(0.0);
        let count = present(&series.values).count() as f64;
        for level in LEVEL_GAINS {
            for &(slope, damping) in &trends {
                let seasons = if period > 1 && level < 1.0 { &SEASON_GAINS[..] } else { &[0.0] };
                for season in seasons {
                    let gains =
                        Gains { level, slope: slope * level, damping, season: season * (1.0 - level) };
                    let squares = smoother.run(series, gains).squares + f64::MIN_POSITIVE;
                    let prior = if *season > 0.0 { SEASON_ODDS } else { 0.0 };
                    smoother.bank.push((gains, prior - 0.5 * count * squares.ln()));
                }
            }
        }
        smoother.bank.sort_by(|a, b| b.1.total_cmp(&a.1));
        smoother.bank.truncate(KEPT);
        let best = smoother.bank[0].1;
        let total: f64 = smoother.bank.iter().map(|(_, likelihood)| (likelihood - best).exp()).sum();
        smoother.bank.iter_mut().for_each(|(_, weight)| *weight = (*weight - best).exp() / total);
        smoother.bank.retain(|&(_, weight)| weight > 1e-9);
        smoother
    }

    fn run(&self, series: &Unseasonal, gains: Gains) -> State {
        let Unseasonal { values, sizes } = series;
        let (mut level, mut slope) =
            (present(values).next().unwrap_or(0.0) - self.first_slope, self.first_slope);
        let (mut corrections, mut squares, mut count) = (vec![0.0; self.period], 0.0, 0.0);
        for ((value, size), phase) in values.iter().zip(sizes).zip((0..self.period).cycle()) {
            slope *= gains.damping;
            level += slope;
            let error = value - level - size * corrections[phase];
            if !error.is_nan() {
                count += 1.0;
                // Until α takes over, the level is the mean so far.
                level += gains.level.max(1.0 / count) * error;
                slope += gains.slope * error;
                corrections[phase] += gains.season * (error / size);
                squares += (error / size).powi(2);
            }
        }
        State { level, slope, corrections, squares }
    }

    /// The `steps` after the series.
    pub fn forecast(&self, series: &Unseasonal, steps: usize) -> Vec<f64> {
        let (origin, mut path) = (series.values.len(), vec![0.0; steps]);
        let last = present(&series.values).next_back().unwrap_or(0.0);
        for &(gains, weight) in &self.bank {
            let State { mut level, mut slope, corrections, .. } = self.run(series, gains);
            for (at, sum) in (origin..).zip(&mut path) {
                slope *= gains.damping;
                level += slope;
                *sum += weight * (level + series.sizes[origin] * corrections[at % self.period] - last);
            }
        }
        path.iter().map(|change| last + change).collect()
    }
}

/// The mean change of a step, and the square of its t-statistic.
///
/// It is measured between the means of stretches, so that noise about a steady line does not hide it.
fn drift(values: &[f64]) -> (f64, f64) {
    let length = (values.len() / STRETCHES).max(1);
    let centre = |(index, stretch): (usize, &[f64])| {
        let places =
            (0..length).filter(|&at| !stretch[at].is_nan()).map(|at| at as f64 - (index * length) as f64);
        present(stretch).next().map(|_| (mean(places), mean(stretch.iter().copied())))
    };
    let centres: Vec<_> = values.rchunks_exact(length).enumerate().filter_map(centre).collect();
    let slopes = centres.windows(2).map(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0));
    // Halfway to the median, so that one jump does not make a trend.
    let mut sorted: Vec<_> = slopes.clone().collect();
    let drift = (mean(slopes.clone()) + median(&mut sorted)) / 2.0;
    let variance = mean(slopes.map(|slope| (slope - drift).powi(2))).max(f64::MIN_POSITIVE);
    (drift, (drift * drift * centres.len().saturating_sub(2) as f64 / variance).max(f64::MIN_POSITIVE))
}
