//! Whether a curve goes on rising beyond its knots.

use learner::Sample;
#[cfg(not(feature = "std"))]
use learner::prelude::*;

use super::additive::{Curve, Measure, place};
use super::backfit::Term;
use super::table::Numbers;

/// A trend is steady if it holds over the outer tenth, quarter and half of the span.
const STRETCHES: [f64; 3] = [0.1, 0.25, 0.5];
/// Fewer knots than this are a few settings, and show no trend.
const FEWEST_KNOTS: usize = 5;
/// Nor does a curve that moves its score by less than this.
const LEAST_EFFECT: f64 = 0.2;

/// Gives a curve the trends of its `terms`, and adds those to the `scores` of the `rows` that lie beyond its knots.
/// A column with a long tail gets none, since its farthest rows seldom follow the others.
pub(super) fn add(
    curve: &mut Curve,
    column: &Numbers,
    terms: &[Term],
    rows: &[Sample<'_>],
    scores: &mut [f64],
) {
    let matters = |term: &Term| term.values.iter().any(|value| (value - term.values[0]).abs() > LEAST_EFFECT);
    if curve.knots.len() < FEWEST_KNOTS
        || column.has_long_tail
        || curve.measure != Measure::Value
        || !terms.iter().any(matters)
    {
        return;
    }
    let ends: Vec<_> = terms.iter().map(|term| at_ends(&curve.knots, &term.values)).collect();
    curve.trends = (0..2).flat_map(|end| ends.iter().map(move |ends| ends[end] as f32)).collect();
    for (row, sample) in rows.iter().enumerate() {
        let value = curve.read(sample.x);
        if let Some((end, spans)) = curve.beyond(value) {
            scores[row..]
                .iter_mut()
                .step_by(rows.len())
                .zip(&ends)
                .for_each(|(score, ends)| *score += spans * ends[end]);
            curve.reach_to(value);
        }
    }
}

/// What a curve gains over one span beyond each end: the least of its slopes over the outer stretches if they
/// agree in sign, and otherwise nothing.
fn at_ends(knots: &[f64], values: &[f64]) -> [f64; 2] {
    // The outermost knots may have been rounded away from the rows.
    let (low, high) = (knots[1], knots[knots.len() - 2]);
    let at = |value: f64| {
        let place = place(knots, value);
        let knot = (place as usize).min(knots.len() - 2);
        values[knot] + (place - knot as f64) * (values[knot + 1] - values[knot])
    };
    [(low, high), (high, low)].map(|(end, other)| {
        let rises = STRETCHES.map(|share| (at(end) - at(end + share * (other - end))) / share);
        let least =
            rises.into_iter().reduce(|a, b| if a * b > 0.0 { a.abs().min(b.abs()).copysign(a) } else { 0.0 });
        least.unwrap_or(0.0) * (knots[knots.len() - 1] - knots[0]) / (high - low)
    })
}
