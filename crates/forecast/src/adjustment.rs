//! Taking trend and season out of a series, and putting them back.

use serde::Serialize;

use crate::decomposition::{Decomposition, decompose, score, scored_rows, standard};
use crate::periods::{Period, Rhythm};
use crate::regression::schwarz;
use crate::series::{filled, learnable, mean, present};
use crate::transform::Transform;

/// How a series moves in the long run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trend {
    /// It returns to its mean, which is removed.
    Level,
    /// It returns to a straight line, which is removed.
    Line,
    /// It wanders, so its changes are modelled.
    Walk,
    /// It wanders with a steady drift, so its changes less their mean are modelled.
    Drift,
}

impl Trend {
    /// Each with its number of parameters. Having a level to return to is one of them. A line is charged
    /// one more, since a random walk often seems to follow one (after Dickey and Fuller 1979).
    const ALL: [(Self, f64); 4] =
        [(Self::Level, 1.0), (Self::Walk, 0.0), (Self::Drift, 1.0), (Self::Line, 3.0)];

    pub(crate) fn wanders(self) -> bool {
        matches!(self, Self::Walk | Self::Drift)
    }
}

/// `z(t) = (y(t) − curve(t)) / spread`, where `y` is transformed; for a trend that wanders, `z(t) − z(t − 1)`.
#[derive(Debug, Clone)]
pub(crate) struct Adjustment {
    pub transform: Transform,
    pub trend: Trend,
    /// Those of the seasonal waves.
    pub frequencies: Vec<f64>,
    /// Trend and season at every step that will be asked for.
    pub curve: Vec<f64>,
    /// The season alone.
    season: Vec<f64>,
    pub spread: f64,
}

impl Adjustment {
    /// The form with the best [`score`], for use up to step `end`.
    pub fn choose(values: &[f64], periods: &[Period], end: usize) -> Self {
        let (mut best, mut best_score) = Self::best(values, periods, end);
        let (rows, plain_spread) = (scored_rows(values), best.spread);
        // A zero stands for anything too small to record.
        let least = present(values).filter(|&value| value > 0.0).fold(f64::MAX, f64::min) / 4.0;
        for &transform in Transform::candidates(values) {
            let transformed: Vec<_> = values.iter().map(|&value| transform.apply(value)).collect();
            let (adjustment, score) = Self::best(&transformed, periods, end);
            // The Jacobian makes the likelihoods comparable.
            let stretch =
                |row: usize| transform.stretch(values[row].max(least)) * adjustment.spread / plain_spread;
            let jacobian: f64 = rows.iter().map(|&row| 2.0 * stretch(row).ln()).sum();
            let score = score + jacobian + schwarz(rows.len());
            // Exact fits have no likelihoods to compare. One that needs no recursion extrapolates best.
            let is_exact =
                adjustment.apply(&transformed, values.len()).0.iter().all(|left| left.abs() < 1e-9);
            let score = if is_exact { f64::NEG_INFINITY } else { score };
            if score < best_score {
                (best, best_score) = (Self { transform, ..adjustment }, score);
            }
        }
        best
    }

    fn best(values: &[f64], periods: &[Period], end: usize) -> (Self, f64) {
        let (scale, mut parts) = decompose(values, &[]);
        for period in periods.iter().filter(|period| 1.5 * period.steps <= values.len() as f64) {
            let is_fixed = period.rhythm == Rhythm::Fixed;
            // With the season beyond doubt, its detail need only be more right than wrong.
            let (with, score) = parts.with_season(period.steps, if is_fixed { 0.5 } else { 1.0 });
            if is_fixed || score < parts.score() {
                parts = with;
            }
        }
        let (rows, season) = (learnable(values), parts.season(end));
        let may_wander = level_moves(&parts.unseasonal());
        let scored = Trend::ALL.map(|(trend, parameters)| {
            let adjustment = Self::new(scale, &parts, &season, trend);
            if trend.wanders() && !may_wander {
                return (adjustment, f64::INFINITY);
            }
            let score = score(adjustment.apply(values, values.len()).0, &rows, parts.parameters + parameters);
            (adjustment, score)
        });
        let [first, others @ ..] = scored;
        others.into_iter().fold(first, |best, next| if next.1 < best.1 { next } else { best })
    }

    /// Removes the mean alone.
    pub fn centring(values: &[f64], end: usize) -> Self {
        let (centre, spread) = standard(values);
        Self {
            transform: Transform::None,
            trend: Trend::Level,
            frequencies: Vec::new(),
            curve: vec![centre; end],
            season: vec![0.0; end],
            spread,
        }
    }

    /// The same form fitted to an input, so that what is left of it can explain what is left of the series.
    pub fn alike(&self, input: &[f64]) -> Self {
        let (scale, parts) = decompose(input, &self.frequencies);
        Self::new(scale, &parts, &parts.season(self.curve.len()), self.trend)
    }

    fn new((centre, spread): (f64, f64), parts: &Decomposition, season: &[f64], trend: Trend) -> Self {
        let unseasonal = parts.unseasonal();
        let (intercept, slope) = match trend {
            Trend::Level | Trend::Walk => (mean(unseasonal), 0.0),
            Trend::Line => (parts.intercept, parts.slope),
            Trend::Drift => {
                (parts.intercept, mean(filled(unseasonal).windows(2).map(|pair| pair[1] - pair[0])))
            }
        };
        let at = |(t, season): (usize, &f64)| centre + spread * (intercept + slope * t as f64 + season);
        let curve = season.iter().enumerate().map(at).collect();
        let season = season.iter().map(|season| spread * season).collect();
        Self { transform: Transform::None, trend, frequencies: parts.frequencies(), curve, season, spread }
    }

    /// `value` with the season of step `at` put in, or for a `sign` of −1 taken out.
    pub fn with_season(&self, value: f64, at: usize, sign: f64) -> f64 {
        match self.transform {
            _ if self.frequencies.is_empty() || value.is_nan() => value,
            Transform::Logarithm => value * (sign * self.season[at]).exp(),
            Transform::SquareRoot => self.transform.undo(value.max(0.0).sqrt() + sign * self.season[at]),
            Transform::None => value + sign * self.season[at],
        }
    }

    /// The last `count` steps of `values`, adjusted and with their gaps filled, and the last `z`.
    /// Steps before the first are 0.
    pub fn apply(&self, values: &[f64], count: usize) -> (Vec<f64>, f64) {
        let start = values.len().saturating_sub(count + 1);
        let start = values[..start].iter().rposition(|value| !value.is_nan()).unwrap_or(start);
        let adjust = |(&value, curve): (&f64, &f64)| (self.transform.apply(value) - curve) / self.spread;
        let z = filled(values[start..].iter().zip(&self.curve[start..]).map(adjust).collect());
        let back = |steps: usize| match z.len().checked_sub(steps) {
            Some(at) if !self.trend.wanders() => z[at],
            Some(at) if at > 0 => z[at] - z[at - 1],
            _ => 0.0,
        };
        ((1..=count).rev().map(back).collect(), z.last().copied().unwrap_or(0.0))
    }

    /// Undoes [`Adjustment::apply`] for a path that starts at step `origin`, after `z`.
    ///
    /// The path's errors have these `variances`, on the transformed scale. With none, they are taken as 0.
    pub fn restore(&self, path: &[f64], origin: usize, mut z: f64, variances: &[f64]) -> Vec<f64> {
        let restore = |(step, (next, curve)): (usize, (&f64, &f64))| {
            z = if self.trend.wanders() { z + next } else { *next };
            let variance = variances.get(step).or(variances.last()).copied().unwrap_or(0.0);
            self.transform.mean(curve + self.spread * z, variance)
        };
        path.iter().zip(&self.curve[origin..]).enumerate().map(restore).collect()
    }

    /// The mean square of what the curve leaves of `values`, about its mean.
    pub fn variance(&self, values: &[f64]) -> f64 {
        let left = values.iter().zip(&self.curve).map(|(&value, curve)| self.transform.apply(value) - curve);
        let centre = mean(left.clone());
        mean(left.map(|left| (left - centre).powi(2)))
    }
}

/// Whether the means of the sixths of a series hold a good part of its variance, as a random walk's do.
///
/// One step ahead, a smooth oscillation is predicted as well from its changes, but its level would be lost.
fn level_moves(values: &[f64]) -> bool {
    let centre = mean(values.iter().copied());
    let offset = |part: &[f64]| mean(part.iter().map(|value| value - centre));
    let between = mean(values.chunks(values.len().div_ceil(6)).map(|sixth| offset(sixth).powi(2)));
    between > 0.3 * mean(values.iter().map(|value| (value - centre).powi(2)))
}
