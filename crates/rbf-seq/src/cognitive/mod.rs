//! The radial basis networks of McNN and PBL-McRBFN (after Babu and Suresh 2012, 2013).
//!
//! ```text
//! hₖ = exp(−‖x − μₖ‖² / σₖ²)        f = Wᵀh
//! ```
//!
//! An [`RbfNetwork`] computes; a controller from `metacog` decides what it learns. Departures: there
//! is no bias, widths are filtered as logarithms, and a projection is refitted to a bounded memory of
//! real rows instead of to pseudo-samples, which can leave its matrix indefinite.
//!
//! ```
//! use learner::{Learner, Predictor, Shape, Target, best_class};
//! use metacog::threshold::{ThresholdConfig, ThresholdController};
//! use rbf_seq::cognitive::{ProjectedConfig, RbfNetwork};
//!
//! let network = RbfNetwork::projected(Shape::classifier(2), ProjectedConfig::default(), 0)?;
//! let mut mcrbfn = ThresholdController::new(network, ThresholdConfig::pbl_mcrbfn())?;
//! for (x, class) in [([-0.5, -0.5], 0), ([0.5, -0.5], 1), ([0.5, 0.5], 0), ([-0.5, 0.5], 1)] {
//!     mcrbfn.learn_one(&x, Target::Class(class))?;
//! }
//!
//! let mut scores = [0.0; 2];
//! mcrbfn.predict(&[-0.4, 0.6], &mut scores)?;
//! assert_eq!(best_class(&scores), Some(1));
//! # Ok::<(), learner::Error>(())
//! ```

mod filter;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Assessment, Cognitive, Error, Model, Predictor, Reader, Sample, Shape, Writer};
use linalg_core::{LeastSquares, with_scratch};
use metacog::cognitive::{Filtering, Growth, Projection, Unit};
use metacog::rows::{Reservoir, Samples};
use serde::{Deserialize, Serialize};

use crate::gaussians::{self, GaussianNetwork, Head, Pass};
use filter::Filter;

const NO_HEAD: Head = Head { bias: false, link: false };

/// Settings for [`RbfNetwork::projected`]. The default is PBL-McRBFN, for inputs within [−1, 1].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ProjectedConfig {
    /// How units are added.
    #[serde(flatten)]
    pub growth: Growth,
    /// How their weights are fitted.
    #[serde(flatten)]
    pub projection: Projection,
}

/// Settings for [`RbfNetwork::filtered`]. The default is McNN, also known as EKF-McRBFN, for inputs within [−1, 1].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct FilteredConfig {
    /// How units are added.
    #[serde(flatten)]
    pub growth: Growth,
    /// How they are adjusted.
    #[serde(flatten)]
    pub filtering: Filtering,
}

/// Gaussian units that each belong to a class. Its model is a [`GaussianNetwork`]. See the [module](self).
#[derive(Debug, Clone)]
pub struct RbfNetwork {
    network: GaussianNetwork,
    /// Each unit's class.
    classes: Vec<usize>,
    growth: Growth,
    fit: Fit,
    /// The firings and errors at the row last assessed.
    pass: Pass,
    errors: Vec<f64>,
}

#[derive(Debug, Clone)]
enum Fit {
    Projection { config: Projection, sums: LeastSquares, memory: Reservoir },
    Filter(Filter),
}

impl RbfNetwork {
    /// Units that stay where they were placed, with weights fitted by least squares.
    ///
    /// The seed picks the rows remembered once the memory is full.
    pub fn projected(shape: Shape, config: ProjectedConfig, seed: u64) -> Result<Self, Error> {
        let ProjectedConfig { growth, projection: config } = config;
        let unfit =
            |error| Error::Parameter { name: "ridge", allowed: "from 1e-12 to 1e12".into(), value: error };
        let sums = LeastSquares::new(0, 0, config.ridge).map_err(|_| unfit(config.ridge.to_string()))?;
        Self::new(
            shape,
            growth,
            Fit::Projection { config, sums, memory: Reservoir::new(shape, config.memory, seed) },
        )
    }

    /// Units whose every parameter is adjusted by an extended Kalman filter. A new unit's weights are the errors.
    pub fn filtered(shape: Shape, config: FilteredConfig) -> Result<Self, Error> {
        Self::new(shape, config.growth, Fit::Filter(Filter::new(config.filtering)))
    }

    /// The learnt rows that a projected network remembers.
    pub fn memory(&self) -> Option<&Samples> {
        match &self.fit {
            Fit::Projection { memory, .. } => Some(memory.rows()),
            Fit::Filter(_) => None,
        }
    }

    fn new(shape: Shape, growth: Growth, fit: Fit) -> Result<Self, Error> {
        shape.validate()?;
        growth.validate()?;
        let network = GaussianNetwork::new(shape, NO_HEAD);
        let new =
            Self { network, classes: Vec::new(), growth, fit, pass: Pass::default(), errors: Vec::new() };
        new.check_classes(shape.outputs).map(|()| new)
    }

    fn check_size(&self, shape: Shape) -> Result<(), Error> {
        match &self.fit {
            Fit::Projection { config, .. } => config.validate(shape, self.growth.max_units),
            Fit::Filter(filter) => filter.config.validate(shape, self.growth.max_units),
        }
    }
}

fn units<'a>(
    network: &'a GaussianNetwork,
    classes: &'a [usize],
) -> impl ExactSizeIterator<Item = Unit<'a>> + Clone {
    classes.iter().enumerate().map(|(unit, &class)| {
        let gaussians::Unit { centre, width, .. } = network.unit(unit);
        Unit { centre, width, class }
    })
}

/// The settings and rows have been checked against tighter limits than the fit's own, so it refuses none.
fn project(sums: &mut LeastSquares, memory: &Reservoir, network: &mut GaussianNetwork) {
    let projected =
        sums.project([network.units(), network.shape().outputs], memory.rows().iter(), |row, h, y| {
            _ = network.firings(row.x, h);
            row.y.code(y);
            row.weight
        });
    _ = projected.and_then(|()| solve(sums, network));
}

fn solve(sums: &LeastSquares, network: &mut GaussianNetwork) -> Result<(), linalg_core::Error> {
    with_scratch(sums.features() * sums.outputs(), |weights| {
        sums.weights_into(weights)?;
        let rows = weights.chunks_exact(sums.outputs().max(1));
        rows.enumerate().for_each(|(unit, weights)| network.set_weights(unit, weights));
        Ok(())
    })
}

impl Predictor for RbfNetwork {
    learner::predict_with!(network);
}

impl Cognitive for RbfNetwork {
    fn check_classes(&self, classes: usize) -> Result<(), Error> {
        self.check_size(Shape { outputs: classes, ..self.shape() })
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.check_size(self.shape().widened(count)?)?;
        let fresh = self.network.add_inputs(count);
        match &mut self.fit {
            Fit::Projection { memory, .. } => memory.add_inputs(count),
            Fit::Filter(filter) => filter.add_inputs(&self.network, &fresh),
        }
        Ok(())
    }

    fn add_class(&mut self) {
        self.network.add_output();
        match &mut self.fit {
            Fit::Projection { sums, memory, .. } => project(sums, memory, &mut self.network),
            Fit::Filter(filter) => filter.add_class(&mut self.network, &self.classes),
        }
    }

    fn assess(&mut self, sample: Sample<'_>) -> Assessment {
        self.network.forward(sample.x, &mut self.pass);
        self.errors.resize(self.pass.outputs.len(), 0.0);
        let familiarity = self.growth.familiarity(sample, &self.classes, &self.pass.firings);
        Assessment::measure(sample.y, &self.pass.outputs, familiarity, &mut self.errors)
    }

    fn lacks_unit(&self, sample: Sample<'_>) -> bool {
        !self.classes.contains(&Growth::class_of(sample))
    }

    fn grow(&mut self, sample: Sample<'_>) -> bool {
        let Some((centre, width)) = self.growth.place(sample, units(&self.network, &self.classes)) else {
            return false;
        };
        self.network.push(gaussians::Unit { weights: &self.errors, centre: &centre, width });
        self.classes.push(Growth::class_of(sample));
        match &mut self.fit {
            Fit::Projection { sums, memory, .. } => {
                memory.keep(sample);
                project(sums, memory, &mut self.network);
            }
            Fit::Filter(filter) => filter.add_unit(&self.network),
        }
        true
    }

    fn update(&mut self, sample: Sample<'_>) {
        match &mut self.fit {
            Fit::Projection { sums, memory, .. } => {
                memory.offer(sample);
                sample.y.code(&mut self.errors);
                _ = sums
                    .update(&self.pass.firings, &self.errors, sample.weight)
                    .and_then(|()| solve(sums, &mut self.network));
            }
            Fit::Filter(filter) => {
                let nearest = || Growth::winner(sample, units(&self.network, &self.classes));
                let winner = filter.config.nearest_only.then(nearest).flatten();
                filter.update(&mut self.network, winner, (&self.pass, &self.errors), sample);
            }
        }
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.network.clone())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.network.save(to);
        to.counts("unit_classes", self.classes.iter().copied());
        match &self.fit {
            Fit::Projection { sums, memory, .. } => {
                to.reals("factor", &sums.export());
                memory.save(&mut to.section("memory"));
            }
            Fit::Filter(filter) => filter.save(to),
        }
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let network = GaussianNetwork::load(from)?;
        from.ensure("has_bias", network.head() == NO_HEAD, "belongs to another kind of network")?;
        self.classes = self.growth.load_classes(from, [self.shape(), network.shape()], network.units())?;
        self.network = network;
        self.check_classes(self.shape().outputs)?;
        match &mut self.fit {
            Fit::Projection { sums, memory, .. } => {
                let (units, shape) = (self.network.units(), self.network.shape());
                if units > 0 {
                    sums.import(units, shape.outputs, &from.all_reals("factor")?)
                        .map_err(|error| from.damaged("factor", error))?;
                }
                memory.restore(&from.section("memory"), shape)
            }
            Fit::Filter(filter) => filter.restore(from, &self.network),
        }
    }
}
