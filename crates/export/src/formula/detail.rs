//! Refusing a model that tells apart numbers which a float cannot.

use learner::theory::{Check, Part, Test};
use pipeline::Kind;
use pipeline::tree::gain::{Ensemble, Feature};

use super::Cells;
use crate::graph::single;
use crate::{Error, refuse};

/// Rounding a cell may move a score by this much, or cover this share of a ramp or of the gap that a cut lies in.
const MOST_BLUR: f64 = 0.01;

/// The farthest that a number of this size is from a float.
fn rounding(size: f64) -> f64 {
    f64::from(single(size).abs().next_up() - single(size).abs()) / 2.0
}

fn refuse_if(is_too_fine: bool, cells: &Cells<'_>, column: usize) -> Result<(), Error> {
    let column = &cells.model.inputs()[column];
    if !is_too_fine || column.kind != Kind::Number {
        return Ok(());
    }
    refuse(format!(
        "it tells apart values of `{}` that a float cannot; train with that column rounded, less its usual value, or as a category",
        column.name
    ))
}

pub fn check_curves(trees: &Ensemble, cells: &Cells<'_>) -> Result<(), Error> {
    let (width, curves) = (trees.additive.base.len(), &trees.additive.curves);
    let mut is_cut = vec![[false; 256]; curves.len()];
    for cut in trees.forest.trees().flat_map(|(cuts, _)| cuts) {
        if let Feature::Knot { curve } = trees.features[usize::from(cut.feature)] {
            is_cut[curve][usize::from(cut.bin)] = true;
        }
    }
    curves.iter().zip(is_cut).try_for_each(|(curve, is_cut)| {
        let is_blurred = |(at, pair): (usize, &[f64])| {
            let ends = [pair[0], pair[1]].map(|knot| knot - cells.origins[curve.input]);
            let is_exact = ends.iter().all(|&end| end.fract() == 0.0 && rounding(end) <= 0.5);
            let (low, high) = curve.values[at * width..][..2 * width].split_at(width);
            let rise = low.iter().zip(high).map(|(low, high)| (high - low).abs()).fold(0.0, f32::max);
            let share = (rounding(ends[0].abs().max(ends[1].abs())) / (ends[1] - ends[0])).min(1.0);
            !is_exact && share * f64::from(rise.max(is_cut[at].into())) > MOST_BLUR
        };
        refuse_if(curve.knots.windows(2).enumerate().any(is_blurred), cells, curve.input)
    })
}

/// An edge has no more digits than it needs, so a float must hold them all.
pub fn check_tests(tests: &[&Test], cells: &Cells<'_>) -> Result<(), Error> {
    tests.iter().filter(|test| matches!(test.part, Part::Value | Part::Date)).try_for_each(|test| {
        let origin = cells.origins[test.input];
        let is_lost = |value: f64| {
            let held = origin + super::cells::decimal(single(value - origin));
            (held - value).abs() > 1e-14 * value.abs().max(origin.abs())
        };
        let is_too_fine = match &test.check {
            Check::Among { values, .. } => values.iter().any(|&value| is_lost(value)),
            Check::Edge { at, width, .. } if *width == 0.0 => is_lost(*at),
            Check::Edge { at, .. } | Check::About { centre: at, .. } => {
                rounding(at - origin) > MOST_BLUR * test.width()
            }
        };
        refuse_if(is_too_fine, cells, test.input)
    })
}
