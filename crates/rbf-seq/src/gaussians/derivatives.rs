//! The Jacobian, and the steps that follow it.

use core::ops::Range;

use learner::Predictor;
#[cfg(not(feature = "std"))]
use learner::prelude::*;

use super::{GaussianNetwork, MIN_WIDTH, Pass, Widths, bounded};

impl GaussianNetwork {
    /// Writes `∂f_o/∂θ` for the head and for `units` into `row`, which must be zeros as long as θ.
    ///
    /// ```text
    /// ∂b_o = 1      ∂a_o = x      ∂w_ko = φₖ      u = 2 w_ko φₖ / σₖ²
    /// ∂cₖ = u (x − cₖ)      ∂ln σₖ = u rₖ²      ∂σₖ = u rₖ² / σₖ
    /// ```
    pub fn jacobian(
        &self,
        x: &[f64],
        pass: &Pass,
        output: usize,
        units: Range<usize>,
        widths: Widths,
        row: &mut [f64],
    ) {
        let (bias, link) = row[self.head_range(output)].split_at_mut(usize::from(self.head.bias));
        bias.fill(1.0);
        link.copy_from_slice(&x[..link.len()]);
        for k in units {
            let unit = self.unit(k);
            let (by_weight, rest) = row[self.unit_range(k)].split_at_mut(self.shape.outputs);
            by_weight[output] = pass.firings[k];
            let u = 2.0 * unit.weights[output] * pass.firings[k] / (unit.width * unit.width);
            rest.iter_mut().zip(x).zip(unit.centre).for_each(|((slope, x), c)| *slope = u * (x - c));
            let by_log_width = u * pass.squared_distances[k];
            rest[x.len()] = if widths == Widths::Log { by_log_width } else { by_log_width / unit.width };
        }
    }

    /// Adds the entries of `correction`, which is as long as θ, for the heads and for `units`.
    pub fn correct(&mut self, correction: &[f64], units: Range<usize>, widths: Widths) {
        let add = |values: &mut [f64], changes: &[f64]| {
            values.iter_mut().zip(changes).for_each(|(value, change)| *value = bounded(*value + change));
        };
        let heads = ..self.unit_range(0).start;
        add(&mut self.parameters[heads], correction);
        for k in units {
            let range = self.unit_range(k);
            let (first, last) = (range.start, range.end - 1);
            add(&mut self.parameters[first..last], &correction[first..]);
            let width = match widths {
                Widths::Log => self.parameters[last] * correction[last].exp(),
                // Only σ² matters, so a width that crosses zero is the same unit as its mirror image.
                Widths::Raw => (self.parameters[last] + correction[last]).abs(),
            };
            self.parameters[last] = bounded(width).max(MIN_WIDTH);
        }
    }

    /// `‖∂f_o/∂θ‖²`, with the widths held fixed.
    pub fn squared_slope(&self, x: &[f64], pass: &Pass, output: usize) -> f64 {
        let link = if self.head.link { x.iter().map(|x| x * x).sum() } else { 0.0 };
        let units =
            self.iter().zip(&pass.firings).zip(&pass.squared_distances).map(|((unit, firing), r2)| {
                let u = 2.0 * unit.weights[output] * firing / (unit.width * unit.width);
                firing * firing + u * u * r2
            });
        f64::from(self.head.bias) + link + units.sum::<f64>()
    }

    /// `θ ← θ + Σ_o steps[o] ∂f_o/∂θ`, with the widths held fixed. O(units × (inputs + outputs)).
    pub fn descend(&mut self, x: &[f64], pass: &Pass, steps: &[f64]) {
        let add = |value: &mut f64, change: f64| *value = bounded(*value + change);
        for (output, &step) in steps.iter().enumerate() {
            let range = self.head_range(output);
            let slopes = [1.0].iter().take(usize::from(self.head.bias)).chain(x);
            self.parameters[range].iter_mut().zip(slopes).for_each(|(value, slope)| add(value, step * slope));
        }
        for (k, &firing) in pass.firings.iter().enumerate().take(self.units()) {
            let range = self.unit_range(k);
            let (weights, rest) = self.parameters[range].split_at_mut(steps.len());
            let width = rest[x.len()];
            let blame: f64 = weights.iter().zip(steps).map(|(weight, step)| weight * step).sum();
            let pull = 2.0 * blame * firing / (width * width);
            rest.iter_mut().zip(x).for_each(|(centre, x)| add(centre, pull * (x - *centre)));
            weights.iter_mut().zip(steps).for_each(|(weight, step)| add(weight, step * firing));
        }
    }
}

#[cfg(test)]
mod tests {
    use learner::{Random, Shape};

    use super::*;
    use crate::gaussians::{Head, Unit};

    const X: [f64; 3] = [0.3, -0.4, 0.1];

    /// Two outputs and four units, and its pass at [`X`].
    fn network(head: Head) -> (GaussianNetwork, Pass) {
        let mut random = Random::new(1);
        let mut network = GaussianNetwork::new(Shape::regressor(3, 2), head);
        for _ in 0..4 {
            let values = [(); 5].map(|()| random.between(-1.0, 1.0));
            network.push(Unit {
                weights: &values[..2],
                centre: &values[2..],
                width: random.between(0.7, 1.5),
            });
        }
        let mut pass = Pass::default();
        network.forward(&X, &mut pass);
        (network, pass)
    }

    fn row(network: &GaussianNetwork, pass: &Pass, output: usize, widths: Widths) -> Vec<f64> {
        let mut row = vec![0.0; network.parameters().len()];
        network.jacobian(&X, pass, output, 0..4, widths, &mut row);
        row
    }

    fn heads() -> impl Iterator<Item = Head> {
        (0..4).map(|bits| Head { bias: bits & 1 == 1, link: bits & 2 == 2 })
    }

    #[test]
    fn the_jacobian_matches_central_differences() {
        for (head, widths) in heads().flat_map(|head| [(head, Widths::Log), (head, Widths::Raw)]) {
            let (network, pass) = network(head);
            let nudged = |index: usize, change: f64| {
                let (mut network, mut outputs) = (network.clone(), [0.0; 2]);
                let mut correction = vec![0.0; network.parameters().len()];
                correction[index] = change;
                network.correct(&correction, 0..4, widths);
                network.predict(&X, &mut outputs).unwrap();
                outputs
            };
            for output in 0..2 {
                for (index, slope) in row(&network, &pass, output, widths).into_iter().enumerate() {
                    let difference = (nudged(index, 1e-5)[output] - nudged(index, -1e-5)[output]) / 2e-5;
                    assert!((slope - difference).abs() < 1e-9, "{head:?} {widths:?} {index}");
                }
            }
        }
    }

    #[test]
    fn descent_follows_the_jacobian() {
        for head in heads() {
            let (mut network, pass) = network(head);
            let mut expected = network.parameters().to_vec();
            let steps = [0.3, -0.2];
            for (output, step) in steps.into_iter().enumerate() {
                let mut row = row(&network, &pass, output, Widths::Log);
                (0..4).for_each(|unit| row[network.unit_range(unit).end - 1] = 0.0);
                let squares: f64 = row.iter().map(|slope| slope * slope).sum();
                assert!((network.squared_slope(&X, &pass, output) - squares).abs() < 1e-12);
                expected.iter_mut().zip(row).for_each(|(value, slope)| *value += step * slope);
            }
            network.descend(&X, &pass, &steps);
            assert!(network.parameters().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12));
        }
    }
}
