//! The self-regulatory threshold controller (after Babu and Suresh 2012).
//!
//! With E the largest error of a row and ψ its familiarity, the first rule that fits decides:
//!
//! ```text
//! grow      the network has no unit for the row's class
//! skip      the class is right, and confidence ≥ β_d or E < skip_error
//! grow      (the class is wrong or E ≥ β_a) and ψ ≤ β_c        then β_a ← δ β_a + (1 − δ) E
//! update    E ≥ β_u                                            then β_u ← δ β_u + (1 − δ) E
//! reserve   otherwise; `finish` presents the row again
//! ```
//!
//! The policies of McNN, McFIS, SRIT2NFIS and McIT2FIS are presets of [`ThresholdConfig`].
//! Departures: a row for which the network has no room updates it instead; nothing is skipped
//! while only one class is known, since any row then looks perfect; and the reserve is bounded.
//!
//! The controller drives any [`Cognitive`] network. The example `own_network` writes one from scratch.

mod config;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Action, Assessment, Cognitive, Error, Learner, Model, Predictor, Reader, Sample};
use learner::{Step, Target, Task, Writer, require};

use crate::rows::Samples;

pub use config::{ThresholdConfig, Trend};

/// A network and the thresholds that decide what it learns. See the [module](self).
#[derive(Debug, Clone)]
pub struct ThresholdController<N> {
    network: N,
    config: ThresholdConfig,
    /// One pair, or one for each class.
    thresholds: Vec<Thresholds>,
    reserve: Samples,
}

/// The two thresholds that regulate themselves.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Thresholds {
    /// β_a.
    pub grow: f64,
    /// β_u.
    pub update: f64,
}

impl<N: Cognitive> ThresholdController<N> {
    /// Puts `network` under control.
    pub fn new(network: N, config: ThresholdConfig) -> Result<Self, Error> {
        config.validate()?;
        network.shape().validate()?;
        require::fits_in_memory("reserve", Samples::reals(config.reserve, network.shape()))?;
        let reserve = Samples::new(network.shape(), config.reserve);
        let mut controller = Self { network, config, thresholds: Vec::new(), reserve };
        controller.add_thresholds();
        Ok(controller)
    }

    /// The network.
    pub fn network(&self) -> &N {
        &self.network
    }

    /// The thresholds as they stand: one pair, or one for each class.
    pub fn thresholds(&self) -> &[Thresholds] {
        &self.thresholds
    }

    /// The rows put aside.
    pub fn reserve(&self) -> &Samples {
        &self.reserve
    }

    fn add_thresholds(&mut self) {
        let shape = self.shape();
        let count = if self.config.per_class && shape.task == Task::Classify { shape.outputs } else { 1 };
        let start = Thresholds { grow: self.config.grow_error, update: self.config.update_error };
        self.thresholds.resize(count, start);
    }

    /// Decides on one row and acts, but leaves the storing of a reserved row to the caller.
    fn present(&mut self, sample: Sample<'_>) -> Step {
        let Self { network, config, thresholds, .. } = self;
        let Assessment { error, largest_error, confidence, familiarity } = network.assess(sample);
        let (classifies, own) = match sample.y {
            Target::Class(class) => (true, &mut thresholds[if config.per_class { class } else { 0 }]),
            Target::Values(_) => (false, &mut thresholds[0]),
        };
        let wrong = classifies && error > 0.0;
        let moved = |threshold: f64, towards| config.inertia * threshold + (1.0 - config.inertia) * towards;

        if network.lacks_unit(sample) && network.grow(sample) {
            return Step::new(Action::Grew, error);
        }

        let confident = classifies && config.skip_confidence.is_some_and(|least| confidence >= least);
        if !wrong && (confident || largest_error < config.skip_error) {
            let unopposed = classifies && network.shape().outputs < 2;
            return Step::new(if unopposed { Action::Reserved } else { Action::Skipped }, error);
        }

        let far_off = largest_error >= own.grow || wrong && network.strongest_share() < config.grow_share;
        let surprising =
            if classifies && config.grow_needs_both { wrong && far_off } else { wrong || far_off };
        let wants_unit = surprising && familiarity <= config.novelty;
        if wants_unit && network.grow(sample) {
            // Scores within ±1 cannot miss by more than 2, so a higher threshold would never be met.
            own.grow = moved(own.grow, if classifies { largest_error.min(2.0) } else { largest_error });
            return Step::new(Action::Grew, error);
        }

        let worth_learning = largest_error >= own.update && (!wrong || config.update_mistakes);
        if !worth_learning && !wants_unit {
            return Step::new(Action::Reserved, error);
        }
        network.update(sample);
        own.update = match config.update_trend {
            Trend::Rising if !wrong => moved(own.update, largest_error),
            Trend::Falling => moved(own.update, -largest_error).max(config.skip_error),
            Trend::Rising | Trend::Fixed => own.update,
        };
        Step { pruned: network.prune(sample), ..Step::new(Action::Updated, error) }
    }
}

impl<N: Cognitive> Predictor for ThresholdController<N> {
    learner::predict_with!(network);
}

impl<N: Cognitive> Learner for ThresholdController<N> {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        let shape = self.shape();
        shape.check(sample)?;
        let outputs = shape.outputs_after(sample.y);
        let is_new_class = outputs > shape.outputs;
        if is_new_class {
            self.network.check_classes(outputs)?;
            (shape.outputs..outputs).for_each(|_| self.network.add_class());
            self.add_thresholds();
        }
        let step = self.present(sample);
        if step.action == Action::Reserved {
            self.reserve.push(sample);
        }
        // A class that was unknown cannot have been predicted.
        Ok(if is_new_class { Step { error: 1.0, ..step } } else { step })
    }

    fn learn_chunk(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        let shape = self.shape();
        chunk.iter().try_for_each(|&sample| shape.check(sample))?;
        let outputs = chunk.iter().map(|sample| shape.outputs_after(sample.y)).max();
        self.network.check_classes(outputs.unwrap_or(shape.outputs))?;
        chunk.iter().try_for_each(|&sample| self.learn(sample).map(|step| steps.push(step)))
    }

    /// Presents the reserve again. Samples that are still not used stay in it.
    fn finish(&mut self) {
        let mut reserve = core::mem::replace(&mut self.reserve, Samples::new(self.network.shape(), 0));
        for _ in 0..self.config.reserve_passes {
            reserve.retain(|sample| self.present(sample).action == Action::Reserved);
        }
        self.reserve = reserve;
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        require::fits_in_memory(
            "reserve",
            Samples::reals(self.config.reserve, self.shape().widened(count)?),
        )?;
        self.network.add_inputs(count).map(|()| self.reserve.add_inputs(count))
    }

    fn model(&self) -> Box<dyn Model> {
        self.network.model()
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.network.save(&mut to.section("network"));
        let (grow, update): (Vec<_>, Vec<_>) =
            self.thresholds.iter().map(|own| (own.grow, own.update)).unzip();
        to.reals("grow_thresholds", &grow);
        to.reals("update_thresholds", &update);
        self.reserve.save(&mut to.section("reserve"));
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.network.restore(&from.section("network"))?;
        self.add_thresholds();
        let grow = from.reals("grow_thresholds", self.thresholds.len())?;
        let update = from.reals("update_thresholds", self.thresholds.len())?;
        self.thresholds =
            grow.into_iter().zip(update).map(|(grow, update)| Thresholds { grow, update }).collect();
        self.reserve.restore(&from.section("reserve"), self.network.shape())
    }
}
