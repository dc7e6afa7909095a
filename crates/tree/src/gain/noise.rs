//! How large each row's error is likely to be: an additive model of the logarithm of its size.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{CellKind, Sample, Target};

use super::additive::Additive;
use super::backfit::{Stage, Terms, evidence};
use super::loss::{Link, Loss, Residuals};
use super::table::Table;

/// It is fitted on this many rows, with this many knots and slots.
pub(super) const MOST_ROWS: usize = 5000;
const MOST_KNOTS: usize = 16;
const MOST_SLOTS: usize = 200;
/// A column must have this much evidence, and there are at most this many.
const LEAST_EVIDENCE: f64 = 10.0;
const MOST_TERMS: usize = 12;
/// An error counts as at least this share of the usual one, and at most this many times it.
const BOUNDS: (f64, f64) = (1e-3, 30.0);

/// A model of `ln |y − f|` for `rows` with these `predictions` f, row after row. Its inputs are f and then the row's own.
pub(super) fn fit(
    rows: &[Sample<'_>],
    kinds: &[CellKind],
    predictions: &[f64],
    most_terms: usize,
) -> Additive {
    let targets = predictions.len() / rows.len();
    let mut errors: Vec<_> = predictions
        .iter()
        .enumerate()
        .map(|(at, f)| (rows[at / targets].y.coded(at % targets) - f).abs())
        .collect();
    let mean = |target: usize| {
        (errors.iter().skip(target).step_by(targets).sum::<f64>() / rows.len() as f64).max(1e-100)
    };
    let means: Vec<_> = (0..targets).map(mean).collect();
    errors
        .iter_mut()
        .zip(means.iter().cycle())
        .for_each(|(error, mean)| *error = (*error / mean).clamp(BOUNDS.0, BOUNDS.1));

    let xs: Vec<_> = rows
        .iter()
        .zip(predictions.chunks(targets))
        .flat_map(|(row, f)| f.iter().chain(row.x))
        .copied()
        .collect();
    let sample =
        |((row, x), y): ((&Sample<'_>, _), _)| Sample { x, y: Target::Values(y), weight: row.weight };
    let rows: Vec<_> =
        rows.iter().zip(xs.chunks(targets + kinds.len())).zip(errors.chunks(targets)).map(sample).collect();
    let mut table = Table::of(
        &rows,
        &[&vec![CellKind::Number; targets], kinds].concat(),
        MOST_KNOTS,
        MOST_SLOTS.min(8 * most_terms),
    );
    // These few rows may not show that a level is rare, so a column with any that might be is left out.
    table.groups.retain(|groups| {
        groups.sizes[1..].iter().all(|&rows| rows as usize >= learner::cells::FEWEST_TO_SHOW)
    });
    let fitted = |table: &Table, shares: &[f64]| {
        let loss = Loss::Values(vec![
            Link::Log { origin: 0.0, unit: 1.0, power: 2.0, ceiling: BOUNDS.1.ln() };
            targets
        ]);
        let (mut residuals, base) = Residuals::new(loss, targets, &rows);
        let mut terms = Terms::constant(table, &base);
        shares
            .iter()
            .for_each(|&share| _ = terms.sweep(table, &mut residuals, Stage::All, share, rows.len()));
        terms
    };
    let screened = fitted(&table, &[1.0]);
    let mut kept: Vec<_> = screened
        .curves
        .iter()
        .chain(&screened.factors)
        .map(|terms| evidence(terms) > LEAST_EVIDENCE)
        .collect();
    screened.keep_best(&mut kept, most_terms.min(MOST_TERMS));
    let (curves, factors) = kept.split_at(table.numbers.len());
    super::online::retain(&mut table.numbers, curves);
    super::online::retain(&mut table.groups, factors);
    let mut additive = fitted(&table, &[0.7, 1.0, 1.0]).to_additive(&table);
    additive.base.iter_mut().zip(means).for_each(|(base, mean)| *base += mean.ln() as f32);
    additive
}
