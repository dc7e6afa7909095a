//! Finding the seasonal periods.

use linalg_core::kernels::dot;

use crate::decomposition::{Decomposition, decompose};
use crate::regression::schwarz;
use crate::series::{filled, mean};

/// How many cycles of a period that the calendar suggests must have been seen. Two years may lack a day.
pub(crate) const FEWEST_CYCLES: f64 = 1.9;

/// The correlation that shows a period by itself, and that which is enough in the changes for one of the calendar's.
const PLAIN: f64 = 0.5;
const FAINT: f64 = 0.25;

/// The latest steps, in which other periods are looked for.
const SEARCHED: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Period {
    pub steps: f64,
    pub rhythm: Rhythm,
}

/// How well a period keeps time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Rhythm {
    /// It is the calendar's or the user's, so its profile is always removed.
    Fixed,
    /// It was found in the values, and its profile is removed if that helps.
    Found,
    /// It is the system's own oscillation, which only the baselines treat as a season.
    Free,
}

/// The periods of `calendar` that show in `values`, and up to two that their autocorrelation suggests.
pub(crate) fn find(values: &[f64], calendar: &[f64]) -> Vec<Period> {
    let (_, mut parts) = decompose(values, &[]);
    let is_explained = |parts: &Decomposition| mean(parts.rest.iter().map(|rest| rest * rest)) < 1e-8;
    let mut found = Vec::new();
    for &steps in calendar {
        let (with, score) = parts.with_season(steps, 1.0);
        let levels = filled(parts.rest.clone());
        if !is_explained(&parts)
            && (score < parts.score()
                || repeats(&levels, steps, PLAIN)
                || repeats(&changes(&levels), steps, FAINT))
        {
            found.push(Period { steps, rhythm: Rhythm::Fixed });
            parts = with;
        }
    }
    for _ in 0..2 {
        if is_explained(&parts) {
            break;
        }
        let levels = filled(parts.rest[values.len().saturating_sub(SEARCHED)..].to_vec());
        let changes = changes(&levels);
        // A season that swells or shifts leaves an echo near its own period or a harmonic.
        let is_echo = |steps: f64, known: &Period| {
            let ratio = known.steps / steps;
            (ratio - ratio.round().max(1.0)).abs() < 0.15 && ratio < 6.5
        };
        let mut candidates: Vec<_> =
            [&levels, &changes].into_iter().flat_map(|values| peaks(values)).collect();
        candidates.retain(|&steps| !found.iter().any(|known| is_echo(steps, known)));
        candidates.sort_by(f64::total_cmp);
        candidates.dedup();
        let price = |steps: f64| if steps.fract() == 0.0 { 0.0 } else { schwarz(values.len()) };
        let tried = candidates.into_iter().map(|steps| (steps, parts.with_season(steps, 1.0)));
        let best =
            tried.min_by(|(a, (_, one)), (b, (_, other))| (one + price(*a)).total_cmp(&(other + price(*b))));
        let Some((steps, (with, score))) = best else { break };
        // The period was picked from many, which is worth two more parameters.
        let helps = score + 2.0 * schwarz(values.len()) < parts.score();
        if helps || (found.is_empty() && repeats(&levels, steps, PLAIN)) {
            found.push(Period { steps, rhythm: Rhythm::Found });
            parts = with;
        }
        if !helps {
            break;
        }
    }
    found.sort_by(|a, b| a.steps.total_cmp(&b.steps));
    found
}

/// The mean product of values `lag` apart.
fn covariance(values: &[f64], lag: usize) -> f64 {
    dot(&values[lag..], &values[..values.len() - lag]) / (values.len() - lag) as f64
}

/// A wandering level hides a season, which its changes still show.
fn changes(levels: &[f64]) -> Vec<f64> {
    levels.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

/// Whether values a period apart have the `least` correlation, and are much more alike than those in between.
fn repeats(values: &[f64], period: f64, least: f64) -> bool {
    let correlation = |lag: f64| covariance(values, lag.round() as usize) / covariance(values, 0);
    let chance = 2.5 / (values.len() as f64 - period).sqrt();
    correlation(period) > chance.max(least)
        && correlation(period) - correlation((period / 2.0).floor()) > 0.8 * least
}

/// The [`first_peak`], and the whole number nearest to it.
fn peaks(values: &[f64]) -> impl Iterator<Item = f64> {
    first_peak(values).into_iter().flat_map(|period| [period, period.round()]).filter(|&period| period >= 2.0)
}

/// The shortest period at which the autocorrelation comes near its best, among those seen three times.
fn first_peak(values: &[f64]) -> Option<f64> {
    let covariances: Vec<_> = (0..=values.len() / 2).map(|lag| covariance(values, lag)).collect();
    let highest = |lags: std::ops::RangeInclusive<usize>| {
        lags.max_by(|&a, &b| covariances[a].total_cmp(&covariances[b]))
    };
    let (dip, longest) = (covariances.iter().position(|&covariance| covariance < 0.0)?, values.len() / 3);
    let best = covariances[highest(dip..=longest)?];
    let rise = (dip.max(2)..=longest).find(|&lag| best > 0.0 && covariances[lag] >= 0.6 * best)?;
    let mut period = highest(rise..=(rise + rise / 3).min(longest))? as f64;

    // The peak that lies many cycles out gives the period to a fraction of a step.
    let mut cycles = 1.0;
    while (2.0 * cycles + 0.5) * period < covariances.len() as f64 {
        cycles *= 2.0;
        let [from, to] = [-0.25, 0.25].map(|side| ((cycles + side) * period).round() as usize);
        period = highest(from..=to.min(covariances.len() - 1))? as f64 / cycles;
    }
    Some(period)
}
