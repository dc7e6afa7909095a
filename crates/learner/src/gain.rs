//! What the gain controller asks of a network.

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::{Cognitive, Lent, Sample, Target};

/// A network that is linear in its output weights, and so can tell exactly what a unit is worth.
///
/// It takes the steps of [`Cognitive`] for many rows at once. It keeps sums over the rows that
/// *count*, and lowers the weighted sum of their [`shortfall`]s plus a penalty of its own. Prices
/// are in the units of that loss. Every row has passed [`Shape::check`](crate::Shape::check), and
/// its class has been added.
pub trait GainNetwork: Cognitive {
    /// The most units that it can keep in `bytes`, if it had `outputs` outputs.
    fn units_within(&self, bytes: usize, outputs: usize) -> usize;

    /// Forgets everything, and picks the form of up to `budget` future units to suit `rows`, which
    /// are in random order.
    fn reset(&mut self, rows: &[Sample<'_>], budget: usize);

    /// Whether [`GainNetwork::reset`] would pick a clearly better form than the present one. Unless
    /// `suspected`, it looks closely only if the inputs have changed since it last did.
    fn is_stale(&mut self, rows: &[Sample<'_>], budget: usize, suspected: bool) -> bool;

    /// Starts to use any input that it has ignored, if its errors on `rows` depend on that input.
    /// The rows must then be counted afresh.
    fn wake_inputs(&mut self, _rows: &[Sample<'_>]) {}

    /// The squared distance from each of `rows` to each of `others`, row after row, as the units
    /// measure it. The default is Euclidean.
    fn squared_distances(&self, rows: &[Sample<'_>], others: &[Sample<'_>]) -> Vec<f64> {
        let between = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
        rows.iter().flat_map(|row| others.iter().map(move |other| between(row.x, other.x))).collect()
    }

    /// Hands `work` the target and outputs of each of `rows` in turn.
    fn predict_each(&self, rows: Lent<'_, '_>, work: &mut dyn FnMut(Target<'_>, &mut [f64]));

    /// Starts to count `rows`. The weights stay as they are.
    fn enlist(&mut self, rows: &[Sample<'_>]);

    /// Stops counting `rows`. The weights stay as they are.
    fn dismiss(&mut self, rows: &[Sample<'_>]);

    /// Stops counting all but the retired rows.
    fn dismiss_all(&mut self);

    /// Keeps for good the evidence of `rows`, which count and will not be shown again.
    fn retire(&mut self, rows: Lent<'_, '_>);

    /// Adds a unit for each of `rows` on trust. The outputs stay as they are.
    fn grow_all(&mut self, rows: &[Sample<'_>]);

    /// Adds units for up to `room` of `candidates`: those that lower the loss by more than `price`.
    /// `rows` are all that count and are not retired. The outputs stay as they are.
    fn grow_best(&mut self, rows: &[Sample<'_>], candidates: &[Sample<'_>], price: f64, room: usize);

    /// Starts to count `rows`, and adjusts the weights to them.
    /// Returns `false`, with the weights as they were, if the sums could not be solved.
    #[must_use]
    fn update_all(&mut self, rows: Lent<'_, '_>) -> bool;

    /// Fits the weights to `rows` and the retired rows, with about `passes` looks at each.
    /// Returns `false`, with the weights as they were, if the sums could not be solved.
    #[must_use]
    fn refit(&mut self, rows: &[Sample<'_>], passes: usize) -> bool;

    /// Removes the units that are worth less than `price`, and the least useful beyond `budget`.
    fn prune_worst(&mut self, price: f64, budget: usize);
}

/// The lead over every other class at which a row has nothing more to teach.
pub const MARGIN: f64 = 2.0;

/// By how much a class leads its nearest rival beyond [`MARGIN`]. Values never have any slack.
#[inline]
pub fn slack(y: Target<'_>, outputs: &[f64]) -> f64 {
    let Target::Class(class) = y else { return f64::NEG_INFINITY };
    let score = |(other, &score)| if other == class { f64::NEG_INFINITY } else { score };
    let rival =
        outputs.iter().enumerate().map(score).fold(f64::NEG_INFINITY, |a, b| if a > b { a } else { b });
    outputs.get(class).map_or(f64::NEG_INFINITY, |own| own - rival - MARGIN)
}

/// Replaces `outputs` by the hinge residual e, the least change that would make them right, and returns ‖e‖².
///
/// Values are right when they equal the target. Scores are right when the true class c leads by
/// [`MARGIN`]; for two classes this gives the usual hinge error. The nearest such scores are
///
/// ```text
/// t_c = τ + 2        tⱼ = min(fⱼ, τ)        with τ such that Σ t = Σ f
/// ```
///
/// ```
/// let mut scores = [0.0, 1.0, -3.0];
/// assert_eq!(learner::gain::shortfall(learner::Target::Class(0), &mut scores), 4.5);
/// assert_eq!(scores, [1.5, -1.5, 0.0]);
/// ```
#[inline]
pub fn shortfall(y: Target<'_>, outputs: &mut [f64]) -> f64 {
    match y {
        Target::Values(values) => outputs.iter_mut().zip(values).for_each(|(f, y)| *f = y - *f),
        Target::Class(_) if slack(y, outputs) >= 0.0 => {
            outputs.fill(0.0);
            return 0.0;
        }
        Target::Class(class) => {
            let Some(own) = outputs.get_mut(class) else { return MARGIN * MARGIN };
            let floor = core::mem::replace(own, f64::NEG_INFINITY) - MARGIN;
            // τ only rises, and is final once no rival drops below it (Michelot 1986).
            let (mut ceiling, mut rivals) = (floor, usize::MAX);
            loop {
                let add = |(sum, count), &score| {
                    (sum + if score > ceiling { score } else { 0.0 }, count + usize::from(score > ceiling))
                };
                let (sum, count) = outputs.iter().fold((floor, 0), add);
                if count == 0 || count >= rivals {
                    break;
                }
                (ceiling, rivals) = (sum / (count + 1) as f64, count);
            }
            outputs.iter_mut().for_each(|score| *score = (ceiling - *score).min(0.0));
            outputs[class] = ceiling - floor;
        }
    }
    outputs.iter().map(|error| error * error).sum()
}

/// The variance of the [coded](Target::coded) targets of `rows`, summed over `outputs` outputs.
/// It is never quite 0, so that it can set a scale.
pub fn target_variance(rows: &[Sample<'_>], outputs: usize) -> f64 {
    let count = rows.len().max(1) as f64;
    let variance = |output| {
        let mean = rows.iter().map(|row| row.y.coded(output)).sum::<f64>() / count;
        rows.iter().map(|row| (row.y.coded(output) - mean).powi(2)).sum::<f64>() / count + 1e-12 * mean * mean
    };
    (0..outputs).map(variance).sum::<f64>() + 1e-200
}
