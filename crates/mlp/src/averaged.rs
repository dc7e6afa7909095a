//! Rosenblatt's perceptron for several classes, which answers with its weights' mean over all steps (Freund and Schapire 1999).

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{
    Action, Error, Learner, Model, Predictor, Reader, Sample, Shape, Step, Target, Task, Writer, require,
};
use linalg_core::kernels::{axpy, dot};
use linalg_core::with_scratch;

use crate::Perceptron;

/// A linear classifier that learns only from its mistakes. Its [`Learner::model`] is a [`Perceptron`] with no hidden units.
#[derive(Debug, Clone)]
pub struct AveragedPerceptron {
    latest: Perceptron,
    /// Each change of the weights, times the steps before it. The mean is then `latest − lateness / steps`.
    lateness: Perceptron,
    steps: u64,
}

impl AveragedPerceptron {
    /// One whose weights are 0.
    pub fn new(shape: Shape) -> Result<Self, Error> {
        shape.validate()?;
        if shape.task != Task::Classify {
            return Err(Error::UnsupportedTask(shape.task));
        }
        require::fits_in_memory("classes", 2.0 * (shape.inputs * shape.outputs) as f64)?;
        let zeros = Perceptron::new(shape, 0, true);
        Ok(Self { latest: zeros.clone(), lateness: zeros, steps: 0 })
    }

    /// A class's latest weights, before any averaging: the bias, and then one for each input.
    pub fn weights(&self, class: usize) -> Option<&[f64]> {
        self.latest.weights.get(self.latest.output_range(class))
    }

    fn score(&self, class: usize, x: &[f64]) -> f64 {
        self.weights(class).map_or(0.0, |weights| weights[0] + dot(&weights[1..], x))
    }

    fn add(&mut self, class: usize, scale: f64, x: &[f64]) {
        let range = self.latest.output_range(class);
        for (network, scale) in [(&mut self.latest, scale), (&mut self.lateness, scale * self.steps as f64)] {
            let weights = &mut network.weights[range.clone()];
            weights[0] += scale;
            axpy(scale, x, &mut weights[1..]);
            weights.iter_mut().for_each(|weight| *weight = weight.clamp(-1e60, 1e60));
        }
    }

    fn share(&self) -> f64 {
        -1.0 / self.steps.max(1) as f64
    }
}

impl Predictor for AveragedPerceptron {
    fn shape(&self) -> Shape {
        self.latest.shape()
    }

    fn units(&self) -> usize {
        0
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.latest.predict(x, outputs)?;
        with_scratch(outputs.len(), |late| {
            self.lateness.predict(x, late).map(|()| axpy(self.share(), late, outputs))
        })
    }
}

impl Learner for AveragedPerceptron {
    /// If the best rival scores at least as high as the true class, `(1, x)` is added to the one's weights and taken from the other's.
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        let (shape, Sample { x, y, weight }) = (self.shape(), sample);
        shape.check(sample)?;
        require::fits_in_memory("classes", 2.0 * (shape.inputs * shape.outputs_after(y)) as f64)?;
        let error = with_scratch(shape.outputs, |scores| self.predict(x, scores).map(|()| y.error(scores)))?;
        for _ in shape.outputs..shape.outputs_after(y) {
            [&mut self.latest, &mut self.lateness].into_iter().for_each(Perceptron::add_output);
        }
        let class = if let Target::Class(class) = y { class } else { 0 };
        let rivals = (0..self.shape().outputs)
            .filter(|&other| other != class)
            .map(|other| (other, self.score(other, x)));
        let rival =
            rivals.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, score)| score >= self.score(class, x));
        if let Some((rival, _)) = rival {
            self.add(class, weight, x);
            self.add(rival, -weight, x);
        }
        self.steps += 1;
        Ok(Step::new(if rival.is_some() { Action::Updated } else { Action::Skipped }, error))
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        let shape = self.shape().widened(count)?;
        require::fits_in_memory("classes", 2.0 * (shape.inputs * shape.outputs) as f64)?;
        [&mut self.latest, &mut self.lateness]
            .into_iter()
            .for_each(|network| drop(network.add_inputs(count)));
        Ok(())
    }

    fn model(&self) -> Box<dyn Model> {
        let mut mean = self.latest.clone();
        mean.correct(&Vec::from_iter(self.lateness.weights.iter().map(|late| self.share() * late)));
        Box::new(mean)
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.latest.save(&mut to.section("latest"));
        self.lateness.save(&mut to.section("lateness"));
        to.bits("steps", self.steps);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let (latest, lateness) =
            (Perceptron::load(&from.section("latest"))?, Perceptron::load(&from.section("lateness"))?);
        let is_linear = |own: &Perceptron| {
            own.units() == 0 && own.has_link() && !own.lateral && own.shape() == latest.shape()
        };
        from.ensure(
            "latest",
            self.shape().admits(latest.shape()) && is_linear(&latest) && is_linear(&lateness),
            "is not this learner's",
        )?;
        *self = Self { latest, lateness, steps: from.total("steps")? };
        Ok(())
    }
}
