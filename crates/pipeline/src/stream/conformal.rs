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

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Conformal {
    /// Absolute errors in the target's own units, oldest first, and the same in ascending order.
    errors: VecDeque<f64>,
    sorted: Vec<f64>,
    /// What is added to the wanted level.
    correction: f64,
}

impl Conformal {
    pub fn half_width(&self, wanted: f64) -> Option<f64> {
        conformal_quantile(&self.sorted, self.sorted.len(), (wanted + self.correction).clamp(0.0, 1.0))
    }

    /// `promise` is the level and half-width of the interval that was given, if one was.
    pub fn observe(&mut self, error: f64, promise: Option<(f64, f64)>) {
        if let Some((wanted, half_width)) = promise {
            self.correction += STEP * (f64::from(error > half_width) - (1.0 - wanted));
            self.correction = self.correction.clamp(-wanted, 1.0);
        }
        if self.errors.len() == ERRORS
            && let Some(oldest) = self.errors.pop_front()
        {
            self.sorted.remove(self.sorted.partition_point(|&size| size < oldest));
        }
        self.errors.push_back(error);
        self.sorted.insert(self.sorted.partition_point(|&size| size < error), error);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("errors", &self.errors.iter().copied().collect::<Vec<_>>());
        to.real("correction", self.correction);
    }

    /// A checkpoint of format 1 has none for spreads.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        if !from.has("errors") {
            return Ok(Self::default());
        }
        let mut conformal = Self { correction: from.real("correction")?, ..Self::default() };
        from.all_reals("errors")?.into_iter().for_each(|error| conformal.observe(error, None));
        Ok(conformal)
    }
}
