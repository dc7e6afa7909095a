//! What one row says about the weights, as measurements for a Gauss-Newton step.
//!
//! For values, each output is a measurement. For classes, the scores are logits and the one
//! measurement is the margin `z = f_y − ln Σ_{o≠y} exp f_o`. The cross-entropy is `ln(1 + e⁻ᶻ)`, so a
//! row costs one update of the covariance however many classes there are.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Predictor, Sample, Target};
use linalg_core::kernels::normalised_firings;

use crate::Perceptron;

/// A rival class with a smaller share than this is left out of the gradient, and so costs nothing.
const FAINTEST_RIVAL: f64 = 1e-4;

/// The loss has the downhill gradient `Σᵢ precision · errors[i] · jᵢ` and the curvature `Σᵢ precision · jᵢ jᵢᵀ`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Lesson {
    /// `(h, 1, x)`.
    pub signals: Vec<f64>,
    pub outputs: Vec<f64>,
    /// One for each measurement; none if there is nothing to learn.
    pub errors: Vec<f64>,
    /// The row's weight, times the curvature of the cross-entropy for classes.
    pub precision: f64,
    /// Half the squared error, or the cross-entropy; times the row's weight.
    pub loss: f64,
    /// `∂z/∂f_o`; empty for values.
    margin_slopes: Vec<f64>,
}

impl Lesson {
    pub fn take(&mut self, network: &Perceptron, sample: Sample<'_>) {
        self.signals.resize(network.signals(), 0.0);
        self.outputs.resize(network.shape().outputs, 0.0);
        network.forward(sample.x, &mut self.signals, &mut self.outputs);
        self.errors.clear();
        (self.precision, self.loss) = match sample.y {
            Target::Values(values) => {
                self.errors.extend(values.iter().zip(&self.outputs).map(|(y, f)| y - f));
                (1.0, self.squares() / 2.0)
            }
            Target::Class(_) if self.outputs.len() == 1 => (0.0, 0.0),
            Target::Class(class) => self.take_margin(class),
        };
        self.precision *= sample.weight;
        self.loss *= sample.weight;
    }

    /// Returns the curvature and the loss.
    fn take_margin(&mut self, class: usize) -> (f64, f64) {
        self.margin_slopes.clone_from(&self.outputs);
        self.margin_slopes[class] = f64::NEG_INFINITY;
        let margin = self.outputs[class] - normalised_firings(&mut self.margin_slopes);
        for share in &mut self.margin_slopes {
            *share = if *share < FAINTEST_RIVAL { 0.0 } else { -*share };
        }
        self.margin_slopes[class] = 1.0;

        // The slope is 1 − p and the curvature p (1 − p). That vanishes on a row that is badly wrong,
        // and the step would have no bound; so p counts for at least a quarter.
        let wrong = 1.0 / (1.0 + margin.exp());
        let right = (1.0 - wrong).max(0.25);
        if wrong > FAINTEST_RIVAL {
            self.errors.push(1.0 / right);
        }
        (right * wrong, (-margin).max(0.0) + (-margin.abs()).exp().ln_1p())
    }

    /// `Σᵢ errors[i]²`.
    pub fn squares(&self) -> f64 {
        self.errors.iter().map(|error| error * error).sum()
    }

    /// Scales the errors down, if need be, to this mean square. Returns the mean square that is left.
    pub fn clip(&mut self, limit: f64) -> f64 {
        let mean = self.squares() / self.errors.len() as f64;
        if mean > limit {
            self.errors.iter_mut().for_each(|error| *error *= (limit / mean).sqrt());
        }
        mean.min(limit)
    }

    /// Adds `jᵢ`, the gradient of one measurement, to `row`.
    pub fn add_jacobian(&self, network: &Perceptron, measurement: usize, row: &mut [f64]) {
        if self.margin_slopes.is_empty() {
            network.add_gradient(&self.signals, [(measurement, 1.0)].into_iter(), row);
        } else {
            network.add_gradient(&self.signals, self.margin_slopes.iter().copied().enumerate(), row);
        }
    }

    /// Adds `scale` times the downhill gradient to `gradient`.
    pub fn add_descent(&self, network: &Perceptron, scale: f64, gradient: &mut [f64]) {
        let Some(first) = self.errors.first() else { return };
        let (mix, scale) = if self.margin_slopes.is_empty() {
            (&self.errors, scale)
        } else {
            (&self.margin_slopes, scale * first)
        };
        network.add_gradient(
            &self.signals,
            mix.iter().map(|part| part * scale * self.precision).enumerate(),
            gradient,
        );
    }
}

#[cfg(test)]
mod tests {
    use learner::{Random, Shape};

    use super::*;

    /// The central difference of `value` in each weight.
    fn differences(network: &Perceptron, sample: Sample<'_>, value: impl Fn(&Lesson) -> f64) -> Vec<f64> {
        let nudged = |index: usize, change: f64| {
            let (mut network, mut lesson) = (network.clone(), Lesson::default());
            network.weights[index] += change;
            lesson.take(&network, sample);
            value(&lesson)
        };
        (0..network.weights.len()).map(|index| (nudged(index, 1e-5) - nudged(index, -1e-5)) / 2e-5).collect()
    }

    #[test]
    fn gradients_match_central_differences() {
        let mut random = Random::new(1);
        let targets = [Target::Values(&[0.3, -1.0, 0.8]), Target::Class(0), Target::Class(2)];
        for (y, link, lateral) in
            targets.into_iter().flat_map(|y| [(y, false, false), (y, true, false), (y, true, true)])
        {
            let mut network =
                Perceptron::with_links(Shape { task: y.task(), inputs: 2, outputs: 3 }, 5, link, lateral);
            network.weights.fill_with(|| random.between(-1.0, 1.0));
            let (sample, mut lesson) = (Sample { x: &[0.4, -0.7], y, weight: 1.5 }, Lesson::default());
            lesson.take(&network, sample);
            let check = |add: &dyn Fn(&mut [f64]), value: &dyn Fn(&Lesson) -> f64| {
                let mut found = vec![0.0; network.weights.len()];
                add(&mut found);
                let expected = differences(&network, sample, value);
                assert!(
                    found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-8),
                    "{found:?} {expected:?}"
                );
            };
            check(&|row| lesson.add_descent(&network, 2.0, row), &|lesson| -2.0 * lesson.loss);
            check(&|row| lesson.add_jacobian(&network, lesson.errors.len() - 1, row), &|lesson| match y {
                Target::Values(_) => lesson.outputs[2],
                Target::Class(class) => {
                    let odds: Vec<_> = lesson.outputs.iter().map(|score| score.exp()).collect();
                    (odds[class] / (odds.iter().sum::<f64>() - odds[class])).ln()
                }
            });
        }
    }
}
