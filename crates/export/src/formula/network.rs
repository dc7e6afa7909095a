//! A network that its [`Description`] says all of.

use learner::{Activation, Condition, Description, Hidden, Rule};

use super::TOLERANCE;
use crate::graph::{Fold, Gaussians, Vector, each};
use crate::{Error, refuse};

pub fn outputs(network: &dyn learner::Model, scaled: &Vector) -> Result<Vector, Error> {
    let (Description { bias, linear, hidden, .. }, shape) = (network.describe(), network.shape());
    let x = scaled.pick(0..shape.inputs);
    let (firings, weights): (_, Vec<&[f64]>) = match &hidden {
        Hidden::None => (Vector::join([]), Vec::new()),
        Hidden::Gaussians { metric, units } => {
            let dense = |entries: &Vec<(usize, f64)>| {
                let mut row = vec![0.0; x.width];
                entries.iter().for_each(|&(input, entry)| row[input] += entry);
                row
            };
            let placed = |centre: &[f64]| match metric.is_empty() {
                true => centre.to_vec(),
                false => metric
                    .iter()
                    .map(|row| row.iter().map(|&(input, entry)| entry * centre[input]).sum())
                    .collect(),
            };
            let weights = Vec::from_iter(units.iter().map(|unit| &*unit.weights));
            let (centres, factors) =
                units.iter().map(|unit| (placed(&unit.centre), -unit.width.powi(-2))).unzip();
            if !units.is_empty() && cancels(&weights, &linear) {
                let metric = match metric.is_empty() {
                    true => (0..x.width).map(|input| dense(&vec![(input, 1.0)])).collect(),
                    false => metric.iter().map(dense).collect(),
                };
                let (weights, mut linear, mut bias) =
                    (weights.into_iter().map(Vec::from).collect(), linear, bias);
                linear.resize(shape.outputs, vec![0.0; x.width]);
                bias.resize(shape.outputs, 0.0);
                return Ok(x.in_doubles(Gaussians { metric, centres, factors, weights, linear, bias }));
            }
            let z = if metric.is_empty() {
                x.clone()
            } else {
                x.through(&Vec::from_iter(metric.iter().map(dense)))
            };
            ((z.distances(&centres) * each(factors, |factor| factor)).exp(), weights)
        }
        Hidden::Rules(rules) => (firings(rules, &x), rules.iter().map(|rule| &*rule.weights).collect()),
        Hidden::Neurons { activation, units } => {
            let sums = x.through(&Vec::from_iter(units.iter().map(|unit| unit.input_weights.clone())))
                + each(units, |unit| unit.bias);
            let firings = match activation {
                Activation::Tanh => sums.tanh(),
                Activation::Sigmoid => 1.0 / ((0.0 - sums).exp() + 1.0),
            };
            (firings, units.iter().map(|unit| &*unit.weights).collect())
        }
    };
    if cancels(&weights, &linear) {
        return refuse(
            "its weights are too large, and cancel too finely, for single precision; train it with a larger ridge, or fewer units",
        );
    }
    let constant = each(bias, |bias| bias).padded(shape.outputs);
    Ok(firings.weighing(shape.outputs, weights.into_iter())
        + x.through(&linear).padded(shape.outputs)
        + constant)
}

/// Whether rounding the units' `weights` to floats would show in an output.
fn cancels(weights: &[&[f64]], linear: &[Vec<f64>]) -> bool {
    let size = |output: usize| {
        let own = weights.iter().map(|weights| weights[output]);
        own.chain(linear.get(output).into_iter().flatten().copied()).fold(0.0, f64::hypot)
    };
    let outputs = weights.first().map_or(linear.len(), |weights| weights.len());
    (0..outputs).any(|output| size(output) * f64::from(f32::EPSILON) > TOLERANCE / 2.0)
}

/// They sum to 1.
fn firings(rules: &[Rule], x: &Vector) -> Vector {
    let all: Vec<&Condition> = rules.iter().flat_map(|rule| &rule.conditions).collect();
    let gaps = (x.pick(all.iter().map(|set| set.input)) - each(&all, |set| set.centre)).abs();
    let log_firings = |gaps: Vector| {
        let squares = (gaps * each(&all, |set| set.deviation.recip())).min(1e17).squared();
        squares.fold(Fold::Sum, rules.iter().map(|rule| rule.conditions.len())) * -0.5
    };
    if all.iter().all(|set| set.half_interval == 0.0) {
        return log_firings(gaps).softmax();
    }
    let reach = || each(&all, |set| set.half_interval);
    let lower = log_firings(&gaps + reach()) + each(rules, |rule| rule.lower_share.ln());
    let upper = log_firings((&gaps - reach()).max(0.0)) + each(rules, |rule| (1.0 - rule.lower_share).ln());
    let both = Vector::join([lower, upper]).softmax();
    both.pick(0..rules.len()) + both.pick(rules.len()..both.width)
}
