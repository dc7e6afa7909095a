//! The rules, their firing at the present row, and the derivatives of the outputs.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Assessment, Error, Model, Predictor, Reader, Sample, Shape, Writer, require};
use metacog::cognitive::{Growth, Unit};

use crate::base::Round;
use crate::{Interval, RuleBase};

#[derive(Debug, Clone)]
pub(super) struct Layer {
    pub base: RuleBase,
    /// Each rule's class.
    pub classes: Vec<usize>,
    pub growth: Growth,
    /// δ for a new rule.
    half_interval: f64,
    pub pass: Pass,
}

/// What [`Layer::assess`] worked out.
#[derive(Debug, Clone, Default)]
pub(super) struct Pass {
    /// The lower and upper firings over T = ΣF.
    lower: Vec<f64>,
    upper: Vec<f64>,
    /// F.
    firings: Vec<f64>,
    /// F / T.
    pub strengths: Vec<f64>,
    outputs: Vec<f64>,
    pub errors: Vec<f64>,
}

impl Layer {
    pub fn new(shape: Shape, growth: Growth, half_interval: f64) -> Result<Self, Error> {
        shape.validate()?;
        growth.validate()?;
        require::within("half_interval", half_interval, 0.0..=1.0)?;
        Ok(Self {
            base: RuleBase::empty(shape),
            classes: Vec::new(),
            growth,
            half_interval,
            pass: Pass::default(),
        })
    }

    pub fn units(&self) -> impl ExactSizeIterator<Item = Unit<'_>> + Clone {
        self.classes.iter().enumerate().map(|(rule, &class)| {
            let Round { centre, width, .. } = self.base.round(rule);
            Unit { centre, width, class }
        })
    }

    pub fn assess(&mut self, sample: Sample<'_>) -> Assessment {
        let Pass { lower, upper, firings, strengths, outputs, errors } = &mut self.pass;
        for values in [&mut *lower, upper, firings, strengths] {
            values.resize(self.base.units(), 0.0);
        }
        for values in [&mut *outputs, errors] {
            values.resize(self.base.shape().outputs, 0.0);
        }
        let scale = self.base.fire(sample.x, lower, upper).exp();
        for (rule, strength) in strengths.iter_mut().enumerate() {
            *strength = Interval { low: lower[rule], high: upper[rule] }.blend(self.base.lower_share(rule));
            firings[rule] = scale * *strength;
        }
        let total: f64 = strengths.iter().sum();
        for values in [lower, upper, &mut *strengths] {
            values.iter_mut().for_each(|value| *value /= total);
        }
        self.base.conclude(strengths, outputs);
        Assessment::measure(
            sample.y,
            outputs,
            self.growth.familiarity(sample, &self.classes, firings),
            errors,
        )
    }

    /// Adds a rule that concludes `y + e ΣF`. If it fires 1 at the sample, the output there is then y.
    pub fn grow(&mut self, sample: Sample<'_>) -> bool {
        let Some((centre, width)) = self.growth.place(sample, self.units()) else { return false };
        let rivals: f64 = self.pass.firings.iter().sum();
        let weights = self
            .pass
            .errors
            .iter()
            .enumerate()
            .map(|(output, error)| sample.y.coded(output) + error * rivals);
        let rule = Round { centre: &centre, width, half_interval: self.half_interval, lower_share: 0.5 };
        self.base.push_round(rule, weights);
        self.classes.push(Growth::class_of(sample));
        true
    }

    /// The number of a rule's parameters: weights, centre, ln σ, and unless it is type-1, δ and q.
    pub fn rule_length(&self) -> usize {
        let shape = self.base.shape();
        shape.outputs + shape.inputs + if self.half_interval > 0.0 { 3 } else { 1 }
    }

    /// Writes an output's derivatives by one rule's parameters over zeros. With
    /// `G = (w − y) / (T σ²)`, `L = G q lower` and `U = G (1 − q) upper`:
    ///
    /// ```text
    /// ∂w = F / T                            ∂mⱼ = (L farⱼ + U nearⱼ) sign(xⱼ − mⱼ)
    /// ∂ln σ = Σⱼ (L farⱼ² + U nearⱼ²)       ∂δ = Σⱼ (U nearⱼ − L farⱼ)       ∂q = (w − y)(lower − upper) / T
    /// ```
    pub fn gradient(&self, x: &[f64], rule: usize, output: usize, slopes: &mut [f64]) {
        let Round { centre, width, half_interval, lower_share } = self.base.round(rule);
        let (lower, upper) = (self.pass.lower[rule], self.pass.upper[rule]);
        let (by_weight, rest) = slopes.split_at_mut(self.pass.outputs.len());
        let (by_centre, by_size) = rest.split_at_mut(x.len());
        by_weight[output] = self.pass.strengths[rule];

        let pull = self.base.weights_of(rule)[output] - self.pass.outputs[output];
        let g = pull / (width * width);
        let (l, u) = (g * lower_share * lower, g * (1.0 - lower_share) * upper);
        let (mut by_log_width, mut by_half_interval) = (0.0, 0.0);
        for ((slope, x), centre) in by_centre.iter_mut().zip(x).zip(centre) {
            let offset = x - centre;
            let (far, near) = (offset.abs() + half_interval, (offset.abs() - half_interval).max(0.0));
            // The lower firing has a ridge at the centre, where neither side is uphill.
            *slope = if offset == 0.0 { 0.0 } else { (l * far + u * near) * offset.signum() };
            by_log_width += l * far * far + u * near * near;
            by_half_interval += u * near - l * far;
        }
        let all = [by_log_width, by_half_interval, pull * (lower - upper)];
        by_size.copy_from_slice(&all[..by_size.len()]);
    }

    /// Adds `changes`, in the order of [`Layer::gradient`], to one rule's parameters.
    pub fn correct(&mut self, rule: usize, changes: &[f64]) {
        let shape = self.base.shape();
        let (by_weight, rest) = changes.split_at(shape.outputs);
        let (by_centre, by_size) = rest.split_at(shape.inputs);
        let Round { width, mut half_interval, mut lower_share, .. } = self.base.round(rule);
        if let [_, by_half_interval, by_lower_share] = by_size {
            half_interval = (half_interval + by_half_interval).clamp(0.0, 1.0);
            lower_share = (lower_share + by_lower_share).clamp(0.05, 0.95);
        }
        let width = Growth::bounded_width(width * by_size[0].exp(), shape.inputs);
        self.base.nudge(rule, by_weight, by_centre);
        self.base.reshape(rule, width, half_interval, lower_share);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.base.save(to);
        to.counts("unit_classes", self.classes.iter().copied());
    }

    pub fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let base = RuleBase::load(from)?;
        from.ensure("centres", base.is_round(), "are not those of learnt rules")?;
        self.classes = self.growth.load_classes(from, [self.base.shape(), base.shape()], base.units())?;
        self.base = base;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use learner::{Random, Target};

    use super::*;

    #[test]
    fn the_gradient_matches_central_differences() {
        let mut random = Random::new(1);
        for half_interval in [0.0, 0.2] {
            let mut layer = Layer::new(Shape::regressor(5, 2), Growth::default(), half_interval).unwrap();
            let mut draw = |count| (0..count).map(|_| random.between(-0.6, 0.6)).collect::<Vec<_>>();
            let length = layer.rule_length();
            for rule in 0..4 {
                let (x, y) = (draw(5), draw(2));
                layer.assess(Sample::new(&x, Target::Values(&y)));
                assert!(layer.grow(Sample::new(&x, Target::Values(&y))));
                layer.correct(rule, &draw(length).iter().map(|change| change / 4.0).collect::<Vec<_>>());
            }
            let x = draw(5);
            layer.assess(Sample::new(&x, Target::Values(&[0.0; 2])));
            for (rule, output) in (0..4).flat_map(|rule| [(rule, 0), (rule, 1)]) {
                let nudged = |index: usize, change: f64| {
                    let (mut layer, mut changes, mut outputs) = (layer.clone(), vec![0.0; length], [0.0; 2]);
                    changes[index] = change;
                    layer.correct(rule, &changes);
                    layer.base.predict(&x, &mut outputs).unwrap();
                    outputs[output]
                };
                let mut slopes = vec![0.0; length];
                layer.gradient(&x, rule, output, &mut slopes);
                for (index, slope) in slopes.into_iter().enumerate() {
                    let difference = (nudged(index, 1e-5) - nudged(index, -1e-5)) / 2e-5;
                    assert!(
                        (slope - difference).abs() < 1e-8,
                        "parameter {index}: {slope} against {difference}"
                    );
                }
            }
        }
    }
}
