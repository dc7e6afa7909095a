//! Forgetting that stays bounded.
//!
//! Fading the factor fades the ridge too, and then a direction that the input has left grows without
//! limit. So each step also restores the ridge of the few features whose turn has come.

use super::{LeastSquares, check_range};
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::{Error, with_scratch};

/// Entries of a fading factor below this are set to 0, long before they could go subnormal and slow.
const NEGLIGIBLE: f64 = 1e-80;

/// What the restored ridge pulls a weight towards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Anchor {
    /// Zero. The fit is then exactly a weighted ridge regression, and its weights are bounded.
    #[default]
    Zero,
    /// Its present value. This has no steady bias, but the weights have no bound.
    Current,
}

impl LeastSquares {
    /// Fades all earlier rows by λ, from 1e-6 to 1, before each new one.
    ///
    /// No eigenvalue of the problem falls below δ/2, whatever the input. Keep the memory `1/(1 − λ)`
    /// above the number of features: a shorter one cannot pin the weights down, and costs up to
    /// O(features³) a row.
    pub fn with_forgetting(mut self, forgetting: f64) -> Result<Self, Error> {
        check_range("forgetting", forgetting, 1e-6, 1.0)?;
        self.forgetting = forgetting;
        Ok(self)
    }

    /// Chooses what forgetting pulls the weights towards.
    pub fn with_anchor(mut self, anchor: Anchor) -> Self {
        self.anchor = anchor;
        self
    }

    /// λ.
    pub fn forgetting(&self) -> f64 {
        self.forgetting
    }

    #[inline(never)]
    pub(super) fn fade(&mut self) {
        let forgetting = self.forgetting;
        for values in [self.factor.pivots_mut(), &mut self.penalties] {
            values.iter_mut().for_each(|value| *value *= forgetting);
        }
        for loss in &mut self.losses {
            *loss = if *loss < NEGLIGIBLE * NEGLIGIBLE { 0.0 } else { *loss * forgetting };
        }
        // At this rate each feature's turn comes before its penalty has halved.
        let due = (self.features() as f64 * -forgetting.log2()).ceil() as usize;
        for turn in 0..self.features() {
            let least = self.penalties.iter().fold(f64::MAX, |least, &p| if p < least { p } else { least });
            if least >= self.ridge || (turn >= due && least >= self.ridge / 2.0) {
                break;
            }
            self.top_up(self.penalties.iter().position(|&penalty| penalty == least).unwrap_or(0));
        }
    }

    /// Rotates in `√(δ − pⱼ) eⱼ`.
    fn top_up(&mut self, feature: usize) {
        for entry in self.factor.row_mut(feature).flat_map(|group| &mut group.0) {
            *entry = if entry.abs() < NEGLIGIBLE { 0.0 } else { *entry };
        }
        with_scratch(self.outputs(), |anchor| {
            if self.anchor == Anchor::Current {
                self.probe(feature, anchor, |h| h[feature] = 1.0);
            }
            self.absorb(feature, self.ridge - self.penalties[feature], |h, y| {
                h[feature] = 1.0;
                y.copy_from_slice(anchor);
            });
        });
        self.penalties[feature] = self.ridge;
    }
}
