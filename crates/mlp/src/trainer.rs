//! The network with all that adjusts it.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Model, Predictor, Random, Reader, Sample, Shape, Task, Writer};
use linalg_core::kernels::{axpy, dot};

use crate::filter::Filter;
use crate::lesson::Lesson;
use crate::network::interleaved;
use crate::{MlpConfig, Perceptron};

/// Errors in values are clipped to this many running deviations.
const CLIP: f64 = 4.0;
/// The starting weight of a lateral link.
const LATERAL: f64 = 0.1;
/// Chained units start with this share of the usual weights.
const LATERAL_START: f64 = 0.1;

#[derive(Debug, Clone)]
pub(crate) struct Trainer {
    pub config: MlpConfig,
    pub network: Perceptron,
    /// Which weights have been removed, and stay 0. A hidden unit is gone if its bias is.
    pub removed: Vec<bool>,
    /// None for SGD.
    pub filter: Option<Filter>,
    /// R: the running mean squared error of values; 1 for classes.
    pub noise: f64,
    /// The last step.
    pub velocity: Vec<f64>,
    pub gradient: Vec<f64>,
    pub lesson: Lesson,
}

impl Trainer {
    pub fn new(shape: Shape, config: MlpConfig, random: &mut Random) -> Self {
        let mut network = Perceptron::with_links(shape, config.units, config.link, config.lateral);
        let spread = 1.5 / (shape.inputs as f64).sqrt();
        for index in 0..network.hidden_weights() {
            network.weights[index] =
                random.between(-1.0, 1.0) * if network.is_bias(index) { 1.0 } else { spread };
        }
        if config.lateral {
            // The units start alike and nearly linear, and the chain sets them apart from its ends inwards.
            let first = network.unit_range(0);
            network.weights[first.clone()].iter_mut().for_each(|weight| *weight *= LATERAL_START);
            network.weights[1] = LATERAL;
            (1..config.units).for_each(|unit| network.weights.copy_within(first.clone(), unit * first.len()));
            for row in Vec::from_iter((0..shape.outputs).map(|output| network.output_range(output))) {
                network.weights[row][..config.units].fill(0.3 / config.units as f64);
            }
        }
        Self::of(network, config)
    }

    pub fn of(network: Perceptron, config: MlpConfig) -> Self {
        let zeros = vec![0.0; network.weights.len()];
        Self {
            removed: vec![false; zeros.len()],
            filter: config.method.has_covariance().then(|| Filter::new(&network, &config)),
            noise: 1.0,
            velocity: zeros.clone(),
            gradient: zeros,
            lesson: Lesson::default(),
            network,
            config,
        }
    }

    /// Adds a class. It gets no weight from a unit or input that the other classes have all lost.
    pub fn add_class(&mut self) {
        let class = self.network.shape().outputs;
        self.network.add_output();
        let weights = self.network.weights.len();
        self.removed.resize(weights, false);
        self.velocity.resize(weights, 0.0);
        self.gradient.resize(weights, 0.0);
        if let Some(filter) = &mut self.filter {
            filter.extend(&self.network, &self.config);
        }
        for (position, index) in self.network.output_range(class).enumerate() {
            if class > 0
                && (0..class).all(|other| self.removed[self.network.output_range(other).start + position])
            {
                self.remove(index);
            }
        }
    }

    /// Adds inputs. They get no weight into a unit that has been removed.
    pub fn add_inputs(&mut self, count: usize) {
        let fresh = self.network.add_inputs(count);
        (self.removed, self.velocity) =
            (interleaved(&self.removed, &fresh), interleaved(&self.velocity, &fresh));
        self.gradient.resize(self.velocity.len(), 0.0);
        self.filter.iter_mut().for_each(|filter| filter.add_inputs(&self.network, &fresh, &self.config));
        for range in Vec::from_iter((0..self.network.units()).map(|unit| self.network.unit_range(unit))) {
            if self.removed[range.start] {
                (range.end - count..range.end).for_each(|index| self.remove(index));
            }
        }
    }

    /// Sets a weight to 0 for good.
    pub fn remove(&mut self, index: usize) {
        (self.network.weights[index], self.velocity[index], self.removed[index]) = (0.0, 0.0, true);
        if let Some(filter) = &mut self.filter {
            filter.freeze(index);
        }
    }

    /// The hidden units that have not been removed.
    pub fn live_units(&self) -> impl Iterator<Item = usize> {
        (0..self.network.units()).filter(|&unit| !self.removed[self.network.unit_range(unit).start])
    }

    /// Fills `lesson`, with the errors in values clipped. Returns their mean square.
    pub fn study(&mut self, sample: Sample<'_>) -> Option<f64> {
        self.lesson.take(&self.network, sample);
        (sample.y.task() == Task::Regress).then(|| self.lesson.clip(CLIP * CLIP * self.noise))
    }

    /// [`Trainer::study`] for a row about to be learnt, which also moves R.
    pub fn meet(&mut self, sample: Sample<'_>) {
        if let Some(square) = self.study(sample) {
            self.noise = (self.noise + 0.01 * sample.weight.min(1.0) * (square - self.noise)).max(1e-6);
        }
    }

    /// One step on the row last studied.
    pub fn step(&mut self) {
        let Self { network, lesson, config, velocity, .. } = self;
        match &mut self.filter {
            Some(_) if lesson.errors.is_empty() => {}
            Some(filter) => {
                velocity.fill(0.0);
                let jacobian = |measurement, row: &mut [f64]| lesson.add_jacobian(network, measurement, row);
                filter.step(
                    network,
                    config,
                    (&lesson.errors, self.noise / lesson.precision),
                    jacobian,
                    velocity,
                );
                network.correct(velocity);
            }
            None => {
                self.gradient.fill(0.0);
                let squares = self.gather(1.0);
                self.descend(squares);
            }
        }
    }

    /// One step on the mean gradient G of these rows.
    ///
    /// With Q the mean squared error of the L rows, the filter sees one measurement, of error `ē = √(Q/L)`
    /// and Jacobian `G/ē`. Where the errors are noise, that adds one row's curvature to `P⁻¹` on average.
    /// For a single row and output, it is the ordinary step.
    pub fn step_on_mean<'a>(&mut self, rows: impl ExactSizeIterator<Item = Sample<'a>>) {
        let (share, mut squares) = (1.0 / rows.len() as f64, 0.0);
        self.gradient.fill(0.0);
        for row in rows {
            self.study(row);
            squares += self.gather(share);
        }
        match &mut self.filter {
            Some(_) if squares == 0.0 => {}
            Some(filter) => {
                self.velocity.fill(0.0);
                let error = (squares * share).sqrt();
                let jacobian = |_, row: &mut [f64]| axpy(error.recip(), &self.gradient, row);
                filter.step(
                    &self.network,
                    &self.config,
                    (&[error], self.noise),
                    jacobian,
                    &mut self.velocity,
                );
                self.network.correct(&self.velocity);
            }
            None => self.descend(squares),
        }
    }

    /// Adds a share of the lesson's downhill gradient to G, and returns what that adds to Q.
    pub fn gather(&mut self, share: f64) -> f64 {
        self.lesson.add_descent(&self.network, share, &mut self.gradient);
        share * self.lesson.precision * self.lesson.squares()
    }

    /// A step of SGD along G, shortened where it would overshoot the error Q that gave rise to it.
    pub fn descend(&mut self, squares: f64) {
        let longest = 0.5 * (1.0 - self.config.momentum) * squares / dot(&self.gradient, &self.gradient);
        let rate = self.config.learning_rate.min(longest);
        // Momentum is dropped when it points uphill: on a periodic input it would resonate.
        let momentum = if dot(&self.velocity, &self.gradient) < 0.0 { 0.0 } else { self.config.momentum };
        for ((velocity, slope), &removed) in self.velocity.iter_mut().zip(&self.gradient).zip(&self.removed) {
            let step = momentum * *velocity + rate * slope;
            // A step that has all but died away would go subnormal.
            *velocity = if removed || !(1e-100..1e100).contains(&step.abs()) { 0.0 } else { step };
        }
        self.network.correct(&self.velocity);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.network.save(&mut to.section("network"));
        to.counts("removed", self.removed.iter().map(|&removed| removed.into()));
        to.real("noise", self.noise);
        match &self.filter {
            Some(filter) => filter.save(&mut to.section("filter")),
            None => to.reals("velocity", &self.velocity),
        }
    }

    pub fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let mut network = Perceptron::load(&from.section("network"))?;
        network.fed_back = self.network.fed_back;
        let (shape, weights) = (network.shape(), network.weights.len());
        let fits = self.network.shape().admits(shape)
            && (network.units(), network.has_link(), network.lateral)
                == (self.config.units, self.config.link, self.config.lateral);
        from.ensure("network", fits, "does not fit the settings")?;
        self.config.check_memory(shape)?;
        self.removed = from.counts("removed", weights, 1)?.into_iter().map(|flag| flag == 1).collect();
        self.noise = from.positives("noise", 1)?[0];
        self.gradient = vec![0.0; weights];
        self.velocity =
            if self.filter.is_some() { vec![0.0; weights] } else { from.reals("velocity", weights)? };
        if let Some(filter) = &mut self.filter {
            *filter = Filter::load(&network, &self.config, &from.section("filter"))?;
        }
        self.network = network;
        Ok(())
    }
}
