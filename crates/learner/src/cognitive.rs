//! The seam between a network, which computes, and a controller, which decides.

use crate::{Error, Model, Predictor, Reader, Sample, Writer};

/// A network that a controller can drive.
///
/// For each row the controller checks the sample, calls [`Cognitive::assess`], and then at most one
/// of `grow` and `update` with the same sample, so a network may keep what it worked out in between.
pub trait Cognitive: Predictor {
    /// Makes room for one more class.
    fn add_class(&mut self);

    /// Measures the network against a sample without learning from it.
    fn assess(&mut self, sample: Sample<'_>) -> Assessment;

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
