//! What the rehearsal controller asks of a network.
//!
//! A unit is made of *parts*, each of which ties it to one input: a rule's parts are its conditions.
//! Losses are in nats a row, so that the controller can weigh them against the size of the network.

pub use crate::Lent;
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::{Cognitive, Sample};

/// The most rows in one step of [`Rehearse::rehearse`].
pub const BATCH: usize = 32;

/// A network that learns from batches of remembered rows, and can say what each piece of it is worth.
pub trait Rehearse: Cognitive + Clone {
    /// The most units that it may have.
    fn room(&self) -> usize;

    /// Takes one step down the loss on the first [`BATCH`] rows.
    fn rehearse(&mut self, batch: &[Sample<'_>], pace: Pace);

    /// Which of the first [`BATCH`] rows it predicts worst, and that row's largest error.
    fn worst(&mut self, batch: &[Sample<'_>]) -> Option<(usize, f64)>;

    /// Adds a unit at whichever candidate leaves the least loss on `rows`, and says whether it did.
    fn grow_best(&mut self, candidates: &[Sample<'_>], rows: Lent<'_, '_>) -> bool;

    /// Returns the loss on `rows`, and writes one appraisal for each unit.
    fn appraise(&mut self, rows: Lent<'_, '_>, units: &mut Vec<Appraisal>) -> f64;

    /// Removes a unit. The others keep their order.
    fn remove(&mut self, unit: usize);

    /// Removes some of the parts that save less loss on `rows` than their price, and any that were
    /// lent by [`Parts::OneSpare`]. Returns how many.
    fn simplify(&mut self, rows: Lent<'_, '_>, prices: Prices) -> usize;
}

/// How to take a step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    /// The length of the step, from 0 to 1 of the network's usual one.
    pub rate: f64,
    /// n: the number of rows from which batches are drawn. Penalties fade as it grows.
    pub evidence: f64,
    /// Whether units may take on parts.
    pub parts: Parts,
}

/// Whether units may take on parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Parts {
    /// No new parts.
    Fixed,
    /// Up to the network's limit.
    Free,
    /// One over the limit, until the next [`Rehearse::simplify`], so that a good part can oust a poor one.
    OneSpare,
}

/// What a unit does for the network.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Appraisal {
    /// How much the loss would rise without it. Infinite if it is a class's only unit, or the only one of all.
    pub worth: f64,
    /// The number of its parts.
    pub parts: usize,
    /// The steps that it has taken.
    pub age: usize,
}

/// The loss that a part must save to stay.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Prices {
    /// For each part.
    pub part: f64,
    /// For each input in use, shared among the parts that use it.
    pub input: f64,
}
