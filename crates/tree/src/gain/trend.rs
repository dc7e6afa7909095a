//! Whether a curve goes on rising beyond its knots.

use super::table::Numbers;

/// A trend is steady if it holds over the outer tenth, quarter and half of the span.
const STRETCHES: [f64; 3] = [0.1, 0.25, 0.5];
/// Fewer knots than this are a few settings, and show no trend.
const FEWEST_KNOTS: usize = 5;

/// What the curve with these `values` gains over one span beyond each end: the least of its slopes over the
/// outer stretches if they agree in sign, and otherwise nothing.
pub(super) fn at_ends(column: &Numbers, values: &[f64]) -> [f64; 2] {
    let knots = &column.curve.knots;
    if knots.len() < FEWEST_KNOTS {
        return [0.0; 2];
    }
    // The outermost knots may have been rounded away from the rows.
    let (low, high) = (knots[1], knots[knots.len() - 2]);
    let at = |value: f64| {
        let place = super::additive::place(knots, value);
        let knot = (place as usize).min(knots.len() - 2);
        values[knot] + (place - knot as f64) * (values[knot + 1] - values[knot])
    };
    [(low, high, column.long_tails[0]), (high, low, column.long_tails[1])].map(|(end, other, is_long)| {
        let rises = STRETCHES.map(|share| (at(end) - at(end + share * (other - end))) / share);
        let least =
            rises.into_iter().reduce(|a, b| if a * b > 0.0 { a.abs().min(b.abs()).copysign(a) } else { 0.0 });
        least.filter(|_| !is_long).unwrap_or(0.0) * (knots[knots.len() - 1] - knots[0]) / (high - low)
    })
}
