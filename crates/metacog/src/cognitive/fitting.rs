//! Settings for the two ways in which the published meta-cognitive networks are fitted.

use serde::{Deserialize, Serialize};

use crate::rows::Samples;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Shape, require};

/// Projection-based learning: the output weights are the ridge fit to the rows learnt.
///
/// ```text
/// W = (Σ c h hᵀ + λ I)⁻¹ Σ c h yᵀ
/// ```
///
/// An update adds its row to the sums. A new unit or class starts them again from the remembered
/// rows, so W is the batch solution on all rows learnt until the memory fills.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Projection {
    /// λ.
    pub ridge: f64,
    /// The most learnt rows that are remembered.
    pub memory: usize,
}

impl Default for Projection {
    fn default() -> Self {
        Self { ridge: 0.01, memory: 2000 }
    }
}

impl Projection {
    /// Refuses settings that are out of range, or that need too much room with so many `units`.
    pub fn validate(&self, shape: Shape, units: usize) -> Result<(), Error> {
        require::that("ridge", self.ridge, (1e-12..=1e12).contains(&self.ridge), "from 1e-12 to 1e12")?;
        require::within("memory", self.memory, 1..=10_000_000)?;
        let (units, rows) = (units as f64, Samples::reals(self.memory, shape));
        require::fits_in_memory("memory", rows)?;
        // A fuzzy rule has five numbers for each input.
        require::fits_in_memory(
            "max_units",
            rows + units * (units + (5 * shape.inputs + 3 * shape.outputs) as f64),
        )
    }
}

/// An extended Kalman filter over the units' weights, centres and log-widths.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filtering {
    /// Whether a row moves only the nearest unit of its class, each unit keeping its own block of the
    /// covariance P. Otherwise it moves all, at a cost that grows as the square of their number.
    pub nearest_only: bool,
    /// p₀ for a new unit's weights.
    pub weight_variance: f64,
    /// p₀ for its centre and log-width.
    pub shape_variance: f64,
    /// R: the variance of the noise on a target.
    pub noise: f64,
    /// q: added to the variances at each step, up to their starting values.
    pub process_noise: f64,
}

impl Default for Filtering {
    fn default() -> Self {
        Self {
            nearest_only: true,
            weight_variance: 0.1,
            shape_variance: 0.1,
            noise: 1.0,
            process_noise: 1e-4,
        }
    }
}

impl Filtering {
    /// Refuses settings that are out of range, or that need too much room with so many `units`.
    pub fn validate(&self, shape: Shape, units: usize) -> Result<(), Error> {
        require::within("weight_variance", self.weight_variance, 0.0..=1e6)?;
        require::within("shape_variance", self.shape_variance, 0.0..=1e6)?;
        require::that("noise", self.noise, (1e-12..=1e12).contains(&self.noise), "from 1e-12 to 1e12")?;
        require::within("process_noise", self.process_noise, 0.0..=1e6)?;
        let each = (shape.outputs + shape.inputs + 3) as f64;
        let all = units as f64 * each;
        require::fits_in_memory("max_units", all * (8.0 + if self.nearest_only { each } else { all } / 2.0))
    }

    /// The starting variances of a unit's weights, centre and log-width, in that order.
    pub fn variances(&self, shape: Shape) -> Vec<f64> {
        [vec![self.weight_variance; shape.outputs], vec![self.shape_variance; shape.inputs + 1]].concat()
    }

    /// The block of P that holds a unit of `length` parameters, and where in that block it starts.
    pub fn locate(&self, unit: usize, length: usize) -> (usize, usize) {
        if self.nearest_only { (unit, 0) } else { (0, unit * length) }
    }

    /// The sizes of the blocks of P, for so many units of `length` parameters.
    pub fn block_sizes(&self, units: usize, length: usize) -> Vec<usize> {
        if self.nearest_only { vec![length; units] } else { vec![length * units; units.min(1)] }
    }
}
