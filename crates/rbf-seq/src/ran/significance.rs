//! A unit's average effect on the output.

use core::f64::consts::PI;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use serde::{Deserialize, Serialize};

/// The assumption about the `d` inputs under which a unit's effect is averaged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Significance {
    /// The root mean square over standard normal inputs: `w (1 + 4/σ²)^(−d/4) exp(−‖c‖² / (σ² + 4))`.
    Normal,
    /// After GAP-RBF, for inputs in a box of volume 1: `w (1.8 σ)^d`.
    Volume,
    /// After GGAP-RBF, the mean over the unit box: `w Πᵢ (√π/2) σ (erf((1 − cᵢ)/σ) + erf(cᵢ/σ))`.
    UnitBox,
    /// After limited RAN, the unit's norm as a function: `w σ^(d/2)`.
    Norm,
}

impl Significance {
    /// The significance of a unit whose weights have the root mean square `weight`.
    pub(super) fn of(self, weight: f64, centre: &[f64], width: f64) -> f64 {
        let inputs = centre.len() as f64;
        let reach = match self {
            Self::Normal => {
                let (offset, spread) = (centre.iter().map(|c| c * c).sum::<f64>(), width * width);
                (-inputs / 4.0 * (4.0 / spread).ln_1p() - offset / (spread + 4.0)).exp()
            }
            Self::Volume => (1.8 * width).powf(inputs),
            Self::UnitBox => centre
                .iter()
                .map(|c| PI.sqrt() / 2.0 * width * (libm::erf((1.0 - c) / width) + libm::erf(c / width)))
                .product(),
            Self::Norm => width.powf(inputs / 2.0),
        };
        weight * reach.min(f64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The midpoint rule over a square.
    fn integral(low: f64, high: f64, f: impl Fn(f64, f64) -> f64) -> f64 {
        let step = (high - low) / 300.0;
        let points = || (0..300).map(|i| low + (f64::from(i) + 0.5) * step);
        points().flat_map(|a| points().map(move |b| (a, b))).map(|(a, b)| f(a, b) * step * step).sum()
    }

    #[test]
    fn the_closed_forms_match_their_integrals() {
        let output = |a: f64, b: f64| 1.5 * (-((a - 0.2).powi(2) + (b - 0.9).powi(2)) / 0.49).exp();
        let density = |a: f64, b: f64| (-(a * a + b * b) / 2.0).exp() / (2.0 * PI);
        let normal = integral(-6.0, 6.0, |a, b| output(a, b).powi(2) * density(a, b)).sqrt();
        assert!((Significance::Normal.of(1.5, &[0.2, 0.9], 0.7) - normal).abs() < 1e-6);
        assert!((Significance::UnitBox.of(1.5, &[0.2, 0.9], 0.7) - integral(0.0, 1.0, output)).abs() < 1e-5);
    }
}
