//! The growing rule bases of McFIS, PBL-McFIS, SRIT2NFIS and McIT2FIS.
//!
//! Each rule has a centre, one width σ and a half-interval δ, and the outputs are the q-blend of a
//! [`RuleBase`]. A [`FuzzyNetwork`] computes; a controller from `metacog` decides what it learns.
//!
//! ```
//! use fuzzy_tsk::learner::{Learner, Predictor, Shape, Target, best_class};
//! use fuzzy_tsk::network::{FuzzyNetwork, ProjectedConfig};
//! use metacog::threshold::{ThresholdConfig, ThresholdController};
//!
//! let network = FuzzyNetwork::projected(Shape::classifier(2), ProjectedConfig::srit2nfis(), 0)?;
//! let mut srit2nfis = ThresholdController::new(network, ThresholdConfig::srit2nfis())?;
//! for (x, class) in [([-0.5, -0.4], 0), ([0.6, 0.5], 1), ([-0.3, -0.7], 0), ([0.4, 0.8], 1)] {
//!     srit2nfis.learn_one(&x, Target::Class(class))?;
//! }
//! srit2nfis.finish();
//!
//! let mut scores = [0.0; 2];
//! srit2nfis.predict(&[0.5, 0.6], &mut scores)?;
//! assert_eq!(best_class(&scores), Some(1));
//! # Ok::<(), fuzzy_tsk::learner::Error>(())
//! ```

mod config;
mod filter;
mod layer;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Assessment, Cognitive, Error, Model, Predictor, Reader, Sample, Shape, Writer, require};
use linalg_core::LeastSquares;
use metacog::cognitive::{Growth, Projection};
use metacog::rows::{Reservoir, Samples};

use crate::RuleBase;
use crate::tuner::{absorb, solve, unfit};
pub use config::{FilteredConfig, ProjectedConfig};
use filter::Filter;
use layer::Layer;

/// A rule base that can grow and be adjusted. See the [module](self).
#[derive(Debug, Clone)]
pub struct FuzzyNetwork {
    layer: Layer,
    fit: Fit,
}

#[derive(Debug, Clone)]
enum Fit {
    Projection { config: Projection, sums: LeastSquares, memory: Reservoir },
    Filter(Filter),
}

impl FuzzyNetwork {
    /// Rules that stay where they were placed, with consequents fitted by least squares.
    ///
    /// A new rule alters every normalised firing, so it costs a fresh fit to the memory:
    /// O(memory × rules × (rules + inputs)). The seed picks the rows remembered once that is full.
    pub fn projected(shape: Shape, config: ProjectedConfig, seed: u64) -> Result<Self, Error> {
        let layer = Layer::new(shape, config.growth, config.half_interval)?;
        config.projection.validate(shape, config.growth.max_units)?;
        let config = config.projection;
        let sums = LeastSquares::new(0, shape.outputs, config.ridge).map_err(unfit)?;
        Ok(Self {
            layer,
            fit: Fit::Projection { config, sums, memory: Reservoir::new(shape, config.memory, seed) },
        })
    }

    /// Rules whose every parameter is adjusted by an extended Kalman filter.
    pub fn filtered(shape: Shape, config: FilteredConfig) -> Result<Self, Error> {
        let layer = Layer::new(shape, config.growth, config.half_interval)?;
        config.filtering.validate(shape, config.growth.max_units)?;
        require::within("interval_variance", config.interval_variance, 0.0..=1e6)?;
        require::within("prune_share", config.prune_share, 0.0..=1.0)?;
        require::within("prune_patience", config.prune_patience, 1..=1_000_000_000)?;
        Ok(Self { layer, fit: Fit::Filter(Filter::new(config)) })
    }

    /// The rules as they stand.
    pub fn rule_base(&self) -> &RuleBase {
        &self.layer.base
    }

    /// The learnt rows that a projected network remembers.
    pub fn memory(&self) -> Option<&Samples> {
        match &self.fit {
            Fit::Projection { memory, .. } => Some(memory.rows()),
            Fit::Filter(_) => None,
        }
    }

    fn check_size(&self, shape: Shape) -> Result<(), Error> {
        match &self.fit {
            Fit::Projection { config, .. } => config.validate(shape, self.layer.growth.max_units),
            Fit::Filter(filter) => filter.config.filtering.validate(shape, self.layer.growth.max_units),
        }
    }
}

/// The settings and rows have been checked against tighter limits than the fit's own, so it refuses none.
fn project(sums: &mut LeastSquares, memory: &Reservoir, base: &mut RuleBase) {
    let projected = sums.project([base.units(), base.shape().outputs], memory.rows().iter(), |row, h, y| {
        base.strengths(row.x, h);
        row.y.code(y);
        row.weight
    });
    _ = projected.and_then(|()| solve(sums, base));
}

impl Predictor for FuzzyNetwork {
    learner::predict_with!(layer.base);
}

impl Cognitive for FuzzyNetwork {
    fn check_classes(&self, classes: usize) -> Result<(), Error> {
        self.check_size(Shape { outputs: classes, ..self.shape() })
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.check_size(self.shape().widened(count)?)?;
        self.layer.base.add_inputs(count);
        match &mut self.fit {
            Fit::Projection { memory, .. } => memory.add_inputs(count),
            Fit::Filter(filter) => filter.add_inputs(&self.layer, count),
        }
        Ok(())
    }

    fn add_class(&mut self) {
        // No rule so far was made for the new class.
        self.layer.base.add_output(-1.0);
        match &mut self.fit {
            Fit::Projection { sums, memory, .. } => project(sums, memory, &mut self.layer.base),
            Fit::Filter(filter) => filter.add_class(&self.layer),
        }
    }

    fn assess(&mut self, sample: Sample<'_>) -> Assessment {
        self.layer.assess(sample)
    }

    fn lacks_unit(&self, sample: Sample<'_>) -> bool {
        !self.layer.classes.contains(&Growth::class_of(sample))
    }

    fn strongest_share(&self) -> f64 {
        self.layer.pass.strengths.iter().fold(0.0, |most, strength| strength.max(most))
    }

    fn grow(&mut self, sample: Sample<'_>) -> bool {
        if !self.layer.grow(sample) {
            return false;
        }
        match &mut self.fit {
            Fit::Projection { sums, memory, .. } => {
                memory.keep(sample);
                project(sums, memory, &mut self.layer.base);
            }
            Fit::Filter(filter) => filter.add_rule(&self.layer),
        }
        true
    }

    fn update(&mut self, sample: Sample<'_>) {
        match &mut self.fit {
            Fit::Projection { sums, memory, .. } => {
                memory.offer(sample);
                _ = absorb(sums, &mut self.layer.base, &self.layer.pass.strengths, sample);
            }
            Fit::Filter(filter) => filter.update(&mut self.layer, sample),
        }
    }

    fn prune(&mut self, sample: Sample<'_>) -> usize {
        match &mut self.fit {
            Fit::Projection { .. } => 0,
            Fit::Filter(filter) => filter.prune(&mut self.layer, sample),
        }
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.layer.base.clone())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.layer.save(to);
        match &self.fit {
            Fit::Projection { sums, memory, .. } => {
                to.reals("factor", &sums.export());
                memory.save(&mut to.section("memory"));
            }
            Fit::Filter(filter) => filter.save(to),
        }
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.layer.restore(from)?;
        self.check_classes(self.shape().outputs)?;
        match &mut self.fit {
            Fit::Projection { sums, memory, .. } => {
                let (rules, shape) = (self.layer.base.units(), self.layer.base.shape());
                sums.import(rules, shape.outputs, &from.all_reals("factor")?)
                    .map_err(|error| from.damaged("factor", error))?;
                memory.restore(&from.section("memory"), shape)
            }
            Fit::Filter(filter) => filter.restore(from, &self.layer),
        }
    }
}
