//! The seam between a network, which computes, and a controller, which decides.

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::{Error, Model, Predictor, Reader, Sample, Target, Writer};

/// Rows on loan from a controller. They need not lie side by side, so picking some out allocates nothing.
pub type Lent<'a, 'b> = &'a mut dyn Iterator<Item = Sample<'b>>;

/// A network that a controller can drive.
///
/// For each row the controller checks the sample, calls [`Cognitive::assess`], and then at most one
/// of `grow` and `update` with the same sample, so a network may keep what it worked out in between.
pub trait Cognitive: Predictor {
    /// Refuses a number of classes that the network could not hold. Asked before any is added.
    fn check_classes(&self, _classes: usize) -> Result<(), Error> {
        Ok(())
    }

    /// Makes room for one more class.
    fn add_class(&mut self);

    /// As [`Learner::add_inputs`](crate::Learner::add_inputs).
    fn add_inputs(&mut self, _count: usize) -> Result<(), Error> {
        Err(Error::FixedInputs)
    }

    /// Measures the network against a sample without learning from it.
    fn assess(&mut self, sample: Sample<'_>) -> Assessment;

    /// Whether the sample needs a unit however well it is predicted, as the first of its class does.
    fn lacks_unit(&self, _sample: Sample<'_>) -> bool {
        self.units() == 0
    }

    /// The strongest unit's share of all firing at the sample last assessed, where that has a meaning.
    fn strongest_share(&self) -> f64 {
        1.0
    }

    /// Adds a unit for the sample. Returns `false`, with nothing changed, if there is no room.
    fn grow(&mut self, sample: Sample<'_>) -> bool;

    /// Adjusts the existing parameters towards the sample.
    fn update(&mut self, sample: Sample<'_>);

    /// Removes units that have stopped mattering, and returns how many.
    fn prune(&mut self, _sample: Sample<'_>) -> usize {
        0
    }

    /// A copy of the part that predicts.
    fn model(&self) -> Box<dyn Model>;

    /// As [`Learner::save`](crate::Learner::save).
    fn save(&self, to: &mut Writer<'_>);

    /// As [`Learner::restore`](crate::Learner::restore).
    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error>;
}

/// What a network knows about a sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Assessment {
    /// The error as [`Step::error`](crate::Step::error) defines it, so 0 for a class that is right.
    pub error: f64,
    /// E: the largest hinge error over the classes, or the largest absolute error over the targets.
    pub largest_error: f64,
    /// The score of the true class, mapped to [0, 1].
    pub confidence: f64,
    /// ψ: how well the units cover the input, from 0 (novel) to 1.
    pub familiarity: f64,
}

impl Assessment {
    /// Measures `outputs` (f) against the target, and writes each output's error to `errors`.
    ///
    /// ```text
    /// values:   e = y − f
    /// classes:  y = ±1;  e = 0 if y f > 1, else y − f        confidence = (clamp(f_c, −1, 1) + 1) / 2
    /// ```
    pub fn measure(target: Target<'_>, outputs: &[f64], familiarity: f64, errors: &mut [f64]) -> Self {
        for (output, (error, &found)) in errors.iter_mut().zip(outputs).enumerate() {
            let wanted = target.coded(output);
            let past_margin = matches!(target, Target::Class(_)) && wanted * found > 1.0;
            *error = if past_margin { 0.0 } else { wanted - found };
        }
        let score = match target {
            Target::Class(class) => outputs.get(class).copied(),
            Target::Values(_) => None,
        };
        Self {
            error: target.error(outputs),
            largest_error: errors.iter().fold(0.0, |largest, error| error.abs().max(largest)),
            confidence: score.map_or(0.0, |score| score.clamp(-1.0, 1.0).midpoint(1.0)),
            familiarity,
        }
    }
}
