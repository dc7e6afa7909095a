//! Refining the weights on the true class's margin: its logit less the logarithm of the sum of the others' exponentials.
//!
//! With j the margin's gradient, p the true class's probability and `r = max(p, ¼)`, a step of the default method is
//!
//! ```text
//! u = P ⊙ j        s = 1 / (r (1 − p)) + jᵀu        θ ← θ + u / (r s)        P ← P − u ⊙ u / s
//! ```

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Random, Sample, Target};
use metacog::calibration::softmax;

use super::KbannMethod;
use super::network::{RuleNetwork, Wiring};

/// Passes over the rows, for the filter and for backpropagation.
const PASSES: (usize, usize) = (10, 20);
const RATE: f64 = 0.1;

pub(super) fn fit(wiring: &Wiring, rows: &[Sample<'_>], method: KbannMethod, seed: u64) -> RuleNetwork {
    let (mut network, mut variances) = (wiring.network.clone(), wiring.variances.clone());
    let (units, first_unit) = (network.weights.len(), network.source(0));
    let (mut sources, mut logits) = (vec![0.0; network.source(units)], vec![0.0; network.logits.len()]);
    // Most signals of a row are 0, and their weights do not move.
    let sensed = |row: &Sample<'_>| {
        network.sense(row.x, &mut sources);
        Vec::from_iter(sources[..first_unit].iter().copied().enumerate().filter(|(_, signal)| *signal != 0.0))
    };
    let signals: Vec<_> = rows.iter().map(sensed).collect();
    let (mut order, mut random, mut slopes) =
        (Vec::from_iter(0..rows.len()), Random::new(seed), vec![0.0; units]);
    for _ in 0..if method == KbannMethod::Rpe { PASSES.0 } else { PASSES.1 } {
        random.shuffle(&mut order);
        for (row, signals) in
            order.iter().map(|&at| (rows[at], &signals[at])).filter(|_| wiring.network.logits.len() > 1)
        {
            let Target::Class(class) = row.y else { continue };
            sources.fill(0.0);
            signals.iter().for_each(|&(source, signal)| sources[source] = signal);
            network.forward(&mut sources, &mut logits);
            let right = margin_slopes(&network, &sources, &mut logits, class, &mut slopes);

            let active = |unit: usize| {
                signals
                    .iter()
                    .copied()
                    .chain((first_unit..first_unit + unit).map(|source| (source, sources[source])))
            };
            let gradient = || {
                slopes.iter().enumerate().flat_map(|(unit, slope)| {
                    active(unit).map(move |(source, value)| (unit, source, slope * value))
                })
            };
            let (doubt, trusted) = (row.weight * (1.0 - right).max(1e-12), right.max(0.25));
            let spread = || gradient().map(|(unit, source, j)| variances[unit][source] * j * j).sum::<f64>();
            let s = if method == KbannMethod::Rpe { 1.0 / (trusted * doubt) + spread() } else { 0.0 };
            for (unit, source, j) in gradient() {
                let (weight, variance) = (&mut network.weights[unit][source], &mut variances[unit][source]);
                let u = *variance * j;
                match method {
                    KbannMethod::Rpe => {
                        (*weight, *variance) = (*weight + u / (trusted * s), *variance - u * u / s)
                    }
                    KbannMethod::Sgd => *weight += f64::from(*variance > 0.0) * RATE * doubt.min(10.0) * j,
                }
            }
        }
    }
    network
}

/// Writes the margin's slope in each unit's sum, and returns p. It spends the `logits`.
fn margin_slopes(
    network: &RuleNetwork,
    sources: &[f64],
    logits: &mut [f64],
    class: usize,
    slopes: &mut [f64],
) -> f64 {
    let own = core::mem::replace(&mut logits[class], f64::MIN);
    let top = logits.iter().copied().fold(f64::MIN, f64::max);
    let margin = own - top - logits.iter().map(|logit| (logit - top).exp()).sum::<f64>().ln();
    softmax(logits, 1.0);
    slopes.fill(0.0);
    for (other, unit) in network.logits.iter().enumerate() {
        unit.iter().for_each(|&unit| slopes[unit] = if other == class { 1.0 } else { -logits[other] });
    }
    for unit in (0..slopes.len()).rev() {
        let (source, firing) = (network.source(unit), sources[network.source(unit)]);
        let above: f64 =
            (unit + 1..slopes.len()).map(|later| slopes[later] * network.weights[later][source]).sum();
        slopes[unit] += above * firing * (1.0 - firing);
    }
    super::network::sigmoid(margin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slopes_match_finite_differences() {
        let mut random = Random::new(1);
        let weights = (0..5)
            .map(|unit| (0..=unit).map(|source| if source > 3 { 0.0 } else { random.normal() }).collect())
            .collect();
        let network = RuleNetwork {
            signals: Vec::new(),
            weights,
            logits: vec![Some(3), None, Some(4)],
            sharpness: 1.0,
            reading: None,
        };
        for class in 0..3 {
            let run = |network: &RuleNetwork| {
                let (mut sources, mut logits, mut slopes) = ([1.0; 6], [0.0; 3], [0.0; 5]);
                network.forward(&mut sources, &mut logits);
                let right = margin_slopes(network, &sources, &mut logits, class, &mut slopes);
                ((right / (1.0 - right)).ln(), slopes)
            };
            for (unit, slope) in run(&network).1.into_iter().enumerate() {
                let [up, down] = [1e-6, -1e-6].map(|step| {
                    let mut moved = network.clone();
                    moved.weights[unit][0] += step;
                    run(&moved).0
                });
                assert!(slope.abs() > 1e-3 && (slope - (up - down) / 2e-6).abs() < 1e-7, "{class} {unit}");
            }
        }
    }
}
