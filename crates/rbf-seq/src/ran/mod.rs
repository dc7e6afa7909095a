//! Resource-allocating networks: RAN, RAN-EKF, MRAN, GAP-RBF and their kin, as settings of one learner.
//!
//! The [network](crate::gaussians) starts empty. With `e = y − f(x)`, `E = ‖e‖² / outputs`, `v` the
//! running mean of `E` and `D` the distance to the nearest centre, row `n` is novel if
//!
//! ```text
//! D > max(ε_max γⁿ, ε_min)      E > e_min²      E > τ² v
//! ```
//!
//! A novel row that also passes the [`Growth`] test adds a unit with `w = e`, `c = x` and `σ = κ D`.
//! Any other row takes an [`Update`] step. Then the [`Pruning`] rule runs. [`Preset`] names the
//! published combinations and their authors.
//!
//! ```
//! use rbf_seq::learner::{Learner, Predictor, Shape, Target};
//! use rbf_seq::ran::{Preset, Ran};
//!
//! let mut mran = Ran::new(Shape::regressor(1, 1), Preset::Mran.config())?;
//! for row in 0..1000 {
//!     let x = f64::from(row * 37 % 100) / 25.0 - 2.0;
//!     mran.learn_one(&[x], Target::Values(&[f64::sin(3.0 * x)]))?;
//! }
//! let mut y = [0.0];
//! mran.predict(&[0.5], &mut y)?;
//! assert!((y[0] - f64::sin(1.5)).abs() < 0.02);
//! # Ok::<(), rbf_seq::learner::Error>(())
//! ```

mod config;
mod filter;
mod presets;
mod significance;
mod structure;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Action, Error, Learner, Model, Predictor, Reader, Sample, Shape, Step, Writer};

pub use self::config::{Growth, PARAMETERS, Pruning, RanConfig, Update};
use self::filter::{Filter, Row};
pub use self::presets::{Benchmark, Preset};
pub use self::significance::Significance;
use crate::gaussians::{GaussianNetwork, Pass};

/// Errors are clipped to this many running deviations, so that an outlier makes no tall unit.
const CLIP: f64 = 3.0;

/// A growing Gaussian network. Its [`Learner::model`] is a [`GaussianNetwork`].
#[derive(Debug, Clone)]
pub struct Ran {
    config: RanConfig,
    network: GaussianNetwork,
    filter: Option<Filter>,
    /// n.
    rows: u64,
    /// v.
    error_variance: f64,
    /// E for the last M rows; row n is in slot n mod M.
    recent_errors: Vec<f64>,
    /// For each unit, the run of rows on which it has been idle.
    idle_rows: Vec<usize>,
    pass: Pass,
    /// e, for the row being learnt.
    errors: Vec<f64>,
}

impl Ran {
    /// An empty network.
    pub fn new(shape: Shape, config: RanConfig) -> Result<Self, Error> {
        shape.validate()?;
        config.validate()?;
        config.check_memory(shape)?;
        let network = GaussianNetwork::new(shape, config.head());
        Ok(Self {
            filter: Filter::new(&network, &config),
            network,
            rows: 0,
            error_variance: 1.0,
            recent_errors: Vec::with_capacity(config.window),
            idle_rows: Vec::new(),
            pass: Pass::default(),
            errors: Vec::new(),
            config,
        })
    }

    /// The network as it stands.
    pub fn network(&self) -> &GaussianNetwork {
        &self.network
    }

    /// v: the mean squared error over about the last 100 rows, with outliers clipped.
    pub fn error_variance(&self) -> f64 {
        self.error_variance
    }

    fn add_classes(&mut self, classes: usize) -> Result<(), Error> {
        self.config.check_memory(Shape { outputs: classes, ..self.shape() })?;
        for class in self.shape().outputs..classes {
            if let Some(filter) = &mut self.filter {
                filter.add_output(&self.network, &self.config);
            }
            self.network.add_output();
            if self.rows > 0 {
                // Every earlier row had the target −1 for this class.
                self.network.set_bias(class, -1.0);
            }
        }
        Ok(())
    }

    /// Fills `pass` and `errors`.
    fn measure(&mut self, sample: Sample<'_>) {
        self.network.forward(sample.x, &mut self.pass);
        self.errors.clear();
        self.errors
            .extend(self.pass.outputs.iter().enumerate().map(|(o, output)| sample.y.coded(o) - output));
    }

    fn remember_error(&mut self, error: f64) {
        match self.recent_errors.get_mut((self.rows % self.config.window as u64) as usize) {
            Some(oldest) => *oldest = error,
            None => self.recent_errors.push(error),
        }
    }

    /// Clips the errors, and moves v towards what is left of them.
    fn track_variance(&mut self, weight: f64) {
        let (error, limit) = (mean_square(&self.errors), CLIP * CLIP * self.error_variance);
        if error > limit && !self.config.classic {
            self.errors.iter_mut().for_each(|value| *value *= (limit / error).sqrt());
        }
        let rate = (self.rows as f64 + 2.0).recip().max(0.01) * weight.min(1.0);
        self.error_variance =
            (self.error_variance + rate * (error.min(limit) - self.error_variance)).max(1e-6);
    }

    fn update(&mut self, sample: Sample<'_>) {
        let Sample { x, weight, .. } = sample;
        if let Some(filter) = &mut self.filter {
            let noise = self.config.measurement_noise.unwrap_or(self.error_variance);
            let row = Row { x, pass: &self.pass, errors: &self.errors, weight, noise };
            return filter.update(&mut self.network, row, &self.config);
        }
        let rate = (self.config.learning_rate * weight).min(1.0);
        for (output, error) in self.errors.iter_mut().enumerate() {
            // A bias makes the squared slope at least 1. Without one, a far row would take a huge step.
            let slope =
                if self.config.classic { 1.0 } else { self.network.squared_slope(x, &self.pass, output) };
            *error *= rate / slope.max(1.0);
        }
        self.network.descend(x, &self.pass, &self.errors);
    }
}

impl Predictor for Ran {
    learner::predict_with!(network);
}

impl Learner for Ran {
    /// A row's weight multiplies its E in the growth tests, divides R, and multiplies η up to a full step.
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        let (shape, units) = (self.shape(), self.units());
        shape.check(sample)?;
        let outputs = shape.outputs_after(sample.y);
        if outputs > shape.outputs {
            self.add_classes(outputs)?;
        }
        self.measure(sample);
        let reported = sample.y.error(&self.pass.outputs[..shape.outputs]);
        if self.config.classic && self.rows == 0 {
            (0..outputs).for_each(|output| self.network.set_bias(output, sample.y.coded(output)));
            self.measure(sample);
        }

        let error = sample.weight * mean_square(&self.errors);
        self.remember_error(error);
        let width = self.wanted_width(sample.x, error);
        self.track_variance(sample.weight);
        if let Some(width) = width.filter(|_| units == self.config.max_units) {
            self.make_room(sample, width);
        }
        let width = width.filter(|_| self.units() < self.config.max_units);
        match width {
            Some(width) => self.add_unit(sample.x, width),
            None => self.update(sample),
        }
        self.prune(width.is_some());
        self.rows += 1;

        let step = Step::new(if width.is_some() { Action::Grew } else { Action::Updated }, reported);
        Ok(Step { pruned: units + step.grown - self.units(), ..step })
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.config.check_memory(self.shape().widened(count)?)?;
        let fresh = self.network.add_inputs(count);
        self.filter.iter_mut().for_each(|filter| filter.add_inputs(&self.network, &fresh, &self.config));
        Ok(())
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.network.clone())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.network.save(&mut to.section("network"));
        if let Some(filter) = &self.filter {
            filter.save(&mut to.section("filter"));
        }
        to.bits("rows", self.rows);
        to.real("error_variance", self.error_variance);
        to.reals("recent_errors", &self.recent_errors);
        to.counts("idle_rows", self.idle_rows.iter().copied());
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let network = GaussianNetwork::load(&from.section("network"))?;
        let fits = self.shape().admits(network.shape())
            && network.head() == self.config.head()
            && network.units() <= self.config.max_units;
        from.ensure("network", fits, "does not fit the settings")?;
        self.config.check_memory(network.shape())?;
        if let Some(filter) = &mut self.filter {
            filter.restore(&network, &from.section("filter"))?;
        }
        self.rows = from.total("rows")?;
        self.error_variance = from.positives("error_variance", 1)?[0];
        self.recent_errors =
            from.reals("recent_errors", self.rows.min(self.config.window as u64) as usize)?;
        self.idle_rows = from.counts("idle_rows", network.units(), structure::MAX_IDLE_ROWS)?;
        self.network = network;
        Ok(())
    }
}

fn mean_square(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64
}
