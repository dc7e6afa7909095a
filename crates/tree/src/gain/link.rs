//! Choosing each target's link: is its signal a sum, or a product?

use learner::cells::rounded_beside;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{CellKind, Sample, Target};
use linalg_core::kernels::dot;

use super::backfit::{Stage, Terms};
use super::loss::{Link, Loss, Residuals};
use super::table::Table;

/// The trial fits are on this many rows, with this many knots and slots.
const TRIAL: (usize, usize, usize) = (2000, 12, 200);
/// Fewer rows than this cannot tell the links apart.
const FEWEST_ROWS: usize = 30;
/// If a target's deviation is under this share of its mean, the two links hardly differ.
const LEAST_VARIATION: f64 = 0.1;

/// A product must leave under this share of a sum's squared error, since it goes further wrong on an odd row.
const CLEARLY_BETTER: f64 = 0.6;

/// The ceiling is rounded up to this, so that it does not give the largest target away.
const CEILING_STEP: f64 = 0.25;
/// A target is cut off if a sum is at zero on one row in this many, and this share of those are zero.
const CUT_OFF_ONE_IN: usize = 20;
const SURELY_ZERO: f64 = 0.98;

/// The link for one `target` of `rows`, which are in random order. `zero` is its true zero.
pub(super) fn choose(rows: &[Sample<'_>], kinds: &[CellKind], target: usize, zero: f64) -> Link {
    let values: Vec<_> = rows.iter().map(|row| row.y.coded(target)).collect();
    let mean = values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / rows.len() as f64;
    let deviation =
        (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / rows.len() as f64).sqrt();
    let identity = Link::Identity {
        origin: rounded_beside(mean, deviation),
        unit: if deviation.is_normal() {
            rounded_beside(deviation, deviation)
        } else {
            mean.abs().max(1.0) * 1e-6
        },
    };
    if rows.len() < FEWEST_ROWS
        || deviation <= LEAST_VARIATION * (mean - zero)
        || values.iter().any(|&value| value < zero)
    {
        return identity;
    }
    let unit = rounded_beside(mean - zero, mean - zero);
    let ceiling = ((values.iter().copied().fold(zero, f64::max) - zero) / unit).ln().max(0.0);
    let log = |power| Link::Log {
        origin: zero,
        unit,
        power,
        ceiling: (ceiling / CEILING_STEP).ceil() * CEILING_STEP,
    };
    let rows: Vec<_> = rows
        .iter()
        .zip(values.chunks(1))
        .take(TRIAL.0)
        .map(|(row, y)| Sample { y: Target::Values(y), ..*row })
        .collect();
    let table = Table::of(&rows, kinds, TRIAL.1, TRIAL.2);
    let fitted = |link: Link| -> Vec<f64> {
        let (mut residuals, base) = Residuals::new(Loss::Values(vec![link]), 1, &rows);
        let mut terms = Terms::constant(&table, &base);
        [0.5, 1.0, 1.0]
            .into_iter()
            .for_each(|share| _ = terms.sweep(&table, &mut residuals, Stage::All, share, rows.len()));
        residuals.scores.iter().map(|&score| link.value(score).max(zero)).collect()
    };
    let (sums, products) = (fitted(identity), fitted(log(1.0)));
    let means: Vec<_> = products.iter().map(|value| (value - zero) / (mean - zero)).collect();
    let squares = |fitted: &[f64]| Vec::from_iter(fitted.iter().zip(&values).map(|(f, y)| (f - y).powi(2)));
    let power = variance_power(&means, &squares(&products));
    let weights: Vec<_> = means.iter().map(|mean| mean.powf(-power)).collect();
    let ratio = dot(&squares(&products), &weights) / dot(&squares(&sums), &weights);

    let is_nearer = squares(&products).iter().sum::<f64>() < squares(&sums).iter().sum();
    if ratio < CLEARLY_BETTER && is_nearer && !is_cut_off(&values[..rows.len()], &sums, zero) {
        log(power)
    } else {
        identity
    }
}

/// Whether the target is zero for a reason: on nearly all the rows for which a sum says so, and those are many. An
/// exponential can follow that only by rising ever more steeply.
fn is_cut_off(values: &[f64], sums: &[f64], zero: f64) -> bool {
    let (floored, zeros) = values
        .iter()
        .zip(sums)
        .filter(|(_, sum)| **sum <= zero)
        .fold((0, 0), |(all, zeros), (&y, _)| (all + 1, zeros + usize::from(y == zero)));
    floored * CUT_OFF_ONE_IN > values.len() && zeros as f64 >= SURELY_ZERO * floored as f64
}

/// The p for which the `squares` of the errors go as the `means` to the power p, from the lower and upper thirds of the rows.
fn variance_power(means: &[f64], squares: &[f64]) -> f64 {
    let mut order = Vec::from_iter(0..means.len());
    order.sort_by(|&a, &b| means[a].total_cmp(&means[b]));
    let third = order.len() / 3;
    let growth = |of: &[f64]| {
        let sum = |rows: &[usize]| rows.iter().map(|&row| of[row]).sum::<f64>();
        (sum(&order[order.len() - third..]) / sum(&order[..third])).ln()
    };
    let power = growth(squares) / growth(means);
    if power.is_nan() { 1.0 } else { power.clamp(0.0, 2.0) }
}
