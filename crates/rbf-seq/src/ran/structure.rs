//! When units are added and removed.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Predictor, Sample};

use super::{Growth, Pruning, Ran, mean_square};
use crate::gaussians::Unit;

impl Ran {
    /// The width of the unit that this row calls for, if it calls for one. `error` is E.
    pub(super) fn wanted_width(&self, x: &[f64], error: f64) -> Option<f64> {
        let config = &self.config;
        let scale = (x.len() as f64).sqrt();
        let coarsest = config.max_resolution.unwrap_or(0.5 * scale);
        let resolution = || {
            let shrunk = coarsest * config.resolution_decay.powf(self.rows as f64);
            shrunk.max(config.min_resolution.unwrap_or(0.2 * scale))
        };
        let distance = self.pass.nearest().map(|unit| self.pass.squared_distances[unit].sqrt());
        let width = config.overlap * distance.unwrap_or(coarsest);
        let wanted = error > config.min_error.powi(2)
            && error > config.min_relative_error.powi(2) * self.error_variance
            && distance.is_none_or(|distance| distance > resolution())
            && match config.growth {
                Growth::Novelty => true,
                Growth::Window => {
                    let mean = self.recent_errors.iter().sum::<f64>() / self.recent_errors.len() as f64;
                    mean > config.min_window_error.powi(2)
                }
                // The first unit is narrow. With many inputs it would never pass, and none would follow.
                Growth::Significance if distance.is_none() && !config.classic => true,
                Growth::Significance => {
                    config.significance.of(error.sqrt(), x, width) > config.min_significance
                }
            };
        wanted.then_some(width)
    }

    /// In a full network, removes a unit in favour of the one wanted, if the pruning rule allows.
    pub(super) fn make_room(&mut self, sample: Sample<'_>, width: f64) {
        let units = 0..self.network.units();
        match self.config.pruning {
            Pruning::Idle => {
                let idlest = units.rev().max_by_key(|&unit| self.idle_rows[unit]);
                if let Some(unit) = idlest.filter(|&unit| self.idle_rows[unit] >= self.config.patience) {
                    self.remove_unit(unit);
                }
            }
            Pruning::Replace => {
                let wanted = self.significance(Unit { weights: &self.errors, centre: sample.x, width });
                let scores = units.map(|unit| (unit, self.significance(self.network.unit(unit))));
                let least = scores.min_by(|a, b| a.1.total_cmp(&b.1));
                if let Some((unit, _)) = least.filter(|&(_, score)| score < wanted) {
                    self.remove_unit(unit);
                    self.measure(sample);
                }
            }
            Pruning::None | Pruning::Contribution | Pruning::Significance => {}
        }
    }

    /// Adds a unit at `x` that cancels the error there.
    pub(super) fn add_unit(&mut self, x: &[f64], width: f64) {
        if let Some(filter) = &mut self.filter {
            filter.add_unit(&self.network, width, &self.config);
        }
        self.network.push(Unit { weights: &self.errors, centre: x, width });
        self.pass.squared_distances.push(0.0);
        self.pass.firings.push(1.0);
        self.idle_rows.push(0);
    }

    /// Runs the pruning rule after a row has been learnt.
    pub(super) fn prune(&mut self, grew: bool) {
        match self.config.pruning {
            Pruning::Idle => self.count_idle_rows(),
            Pruning::Contribution => {
                self.count_idle_rows();
                while let Some(unit) = self.idle_rows.iter().position(|&rows| rows >= self.config.patience) {
                    self.remove_unit(unit);
                }
            }
            Pruning::Significance if !grew => {
                let weak =
                    |&unit: &usize| self.significance(self.network.unit(unit)) < self.config.min_significance;
                if let Some(unit) = self.pass.nearest().filter(weak) {
                    self.remove_unit(unit);
                }
            }
            Pruning::None | Pruning::Significance | Pruning::Replace => {}
        }
    }

    /// A unit is idle while `‖wₖ‖ φₖ < δ_p maxⱼ ‖wⱼ‖ φⱼ`.
    fn count_idle_rows(&mut self) {
        let squares = || {
            let units = self.network.iter().zip(&self.pass.firings);
            units.map(|(unit, firing)| mean_square(unit.weights) * firing * firing)
        };
        let least = self.config.min_contribution.powi(2) * squares().fold(0.0, f64::max);
        for (rows, square) in self.idle_rows.iter_mut().zip(squares()) {
            *rows = if square < least { (*rows + 1).min(MAX_IDLE_ROWS) } else { 0 };
        }
    }

    fn significance(&self, unit: Unit<'_>) -> f64 {
        self.config.significance.of(mean_square(unit.weights).sqrt(), unit.centre, unit.width)
    }

    fn remove_unit(&mut self, unit: usize) {
        if let Some(filter) = &mut self.filter {
            filter.remove_unit(&self.network, unit);
        }
        self.network.remove(unit);
        self.pass.squared_distances.remove(unit);
        self.pass.firings.remove(unit);
        self.idle_rows.remove(unit);
    }
}

/// Counts of idle rows stop here, which is also the greatest `patience`.
pub(super) const MAX_IDLE_ROWS: usize = 1_000_000_000;
