//! Adaptive conformal intervals, after Gibbs and Candès (2021).
//!
//! An interval is the prediction ± a quantile of the latest errors made before learning. The level
//! of that quantile rises after a miss and falls after a hit, which holds the coverage under drift:
//! `level ← level + γ (missed − (1 − wanted))`.

use std::collections::VecDeque;

use learner::{Error, Reader, Writer};

use crate::quantile::conformal_quantile;

const ERRORS: usize = 300;

/// γ.
const STEP: f64 = 0.01;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Conformal {
    /// Absolute errors in the target's own units, oldest first, and the same in ascending order if intervals are wanted.
    errors: VecDeque<f64>,
    sorted: Option<Vec<f64>>,
    /// What is added to the wanted level.
    correction: f64,
}

impl Conformal {
    pub fn new(gives_intervals: bool) -> Self {
        Self { errors: VecDeque::new(), sorted: gives_intervals.then(Vec::new), correction: 0.0 }
    }

    pub fn half_width(&self, wanted: f64) -> Option<f64> {
        conformal_quantile(
            self.sorted.as_ref()?,
            self.errors.len(),
            (wanted + self.correction).clamp(0.0, 1.0),
        )
    }

    /// `promise` is the level and half-width of the interval that was given, if one was.
    pub fn observe(&mut self, error: f64, promise: Option<(f64, f64)>) {
        if let Some((wanted, half_width)) = promise {
            self.correction += STEP * (f64::from(error > half_width) - (1.0 - wanted));
            self.correction = self.correction.clamp(-wanted, 1.0);
        }
        let oldest = (self.errors.len() == ERRORS).then(|| self.errors.pop_front()).flatten();
        self.errors.push_back(error);
        if let Some(sorted) = &mut self.sorted {
            oldest.inspect(|&oldest| _ = sorted.remove(sorted.partition_point(|&size| size < oldest)));
            sorted.insert(sorted.partition_point(|&size| size < error), error);
        }
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("errors", &self.errors.iter().copied().collect::<Vec<_>>());
        to.real("correction", self.correction);
    }

    /// A checkpoint of format 1 has none for spreads.
    pub fn load(from: &Reader<'_>, gives_intervals: bool) -> Result<Self, Error> {
        if !from.has("errors") {
            return Ok(Self::new(gives_intervals));
        }
        let mut conformal = Self { correction: from.real("correction")?, ..Self::new(gives_intervals) };
        from.all_reals("errors")?.into_iter().for_each(|error| conformal.observe(error, None));
        Ok(conformal)
    }
}
