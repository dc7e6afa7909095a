//! A perceptron with one hidden layer, trained one row at a time by recursive Gauss-Newton methods.
//!
//! With `j = ∂f/∂θ`, the error `e`, the noise variance `R` and the forgetting factor `λ`, a step of the
//! default method, recursive prediction error (RPE), is
//!
//! ```text
//! u = P j      s = λ R + jᵀu      θ ← θ + u e / s      P ← (P − u uᵀ / s) / λ
//! ```
//!
//! [`Method`] and [`Layout`] give its damped, hybrid and decomposed forms, after Asirvadam, McLoone and
//! Irwin, and after Ngia and Sjöberg 2000. [`Shrink`] removes the weights, units and inputs that are not
//! needed. A classifier's scores are logits.
//!
//! ```
//! use mlp::learner::{Learner, Predictor, Shape, Target};
//! use mlp::{Mlp, MlpConfig};
//!
//! let mut network = Mlp::new(Shape::regressor(2, 1), MlpConfig::default(), 7)?;
//! for row in 0..1000 {
//!     let x = [f64::from(row * 7 % 31) / 15.0 - 1.0, f64::from(row * 5 % 23) / 11.0 - 1.0];
//!     network.learn_one(&x, Target::Values(&[x[0] * x[1]]))?;
//! }
//! let mut y = [0.0];
//! network.predict(&[0.5, -0.8], &mut y)?;
//! assert!((y[0] + 0.4).abs() < 0.02);
//! # Ok::<(), mlp::learner::Error>(())
//! ```

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

mod averaged;
mod bfgs;
mod config;
mod filter;
pub mod kbann;
mod lesson;
mod network;
pub mod recurrent;
mod shrink;
mod trainer;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Action, Error, Learner, Model, Predictor, Random, Reader, Sample, Shape, Step, Writer};
use linalg_core::kernels::squared_distance;
use metacog::rows::{Reservoir, Samples};
pub use {learner, metacog};

pub use crate::averaged::AveragedPerceptron;
pub use crate::config::{Layout, Method, MlpConfig, PARAMETERS, Shrink};
pub use crate::network::Perceptron;
use crate::trainer::Trainer;

/// A [knowledge-based network](mod@kbann), for classes. Give it its rules with [`Learner::start_from`].
pub fn kbann(shape: Shape, seed: u64) -> Result<metacog::revision::Revision<kbann::Kbann>, Error> {
    metacog::revision::Revision::new(kbann::Kbann::default(), shape, kbann::MEMORY, seed)
}

/// A perceptron that learns. Its [`Learner::model`] is a [`Perceptron`] without the units it has shed.
#[derive(Debug, Clone)]
pub struct Mlp {
    trainer: Trainer,
    window: Samples,
    memory: Reservoir,
    random: Random,
    rows: u64,
}

impl Mlp {
    /// A network with random hidden weights.
    pub fn new(shape: Shape, config: MlpConfig, seed: u64) -> Result<Self, Error> {
        shape.validate()?;
        config.validate()?;
        config.check_memory(shape)?;
        let mut random = Random::new(seed);
        let (window, memory) =
            (Samples::new(shape, config.window), Reservoir::new(shape, config.rows_kept(), random.bits()));
        Ok(Self { trainer: Trainer::new(shape, config, &mut random), window, memory, random, rows: 0 })
    }

    /// Puts a row in the window, in place of a close one if there is one. The window then stays varied
    /// while the input idles.
    fn slide(&mut self, sample: Sample<'_>) {
        let reach = self.trainer.config.spacing.powi(2) * sample.x.len() as f64;
        let distances = self.window.iter().map(|row| squared_distance(row.x, sample.x)).enumerate();
        if let Some((twin, _)) =
            distances.filter(|&(_, distance)| distance < reach).min_by(|a, b| a.1.total_cmp(&b.1))
        {
            let mut slots = 0..;
            self.window.retain(|_| slots.next() != Some(twin));
        }
        self.window.push(sample);
    }
}

impl Predictor for Mlp {
    fn shape(&self) -> Shape {
        self.trainer.network.shape()
    }

    fn units(&self) -> usize {
        self.trainer.live_units().count()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.trainer.network.predict(x, outputs)
    }
}

impl Learner for Mlp {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        let shape = self.shape();
        shape.check(sample)?;
        let outputs = shape.outputs_after(sample.y);
        if outputs > shape.outputs {
            self.trainer.config.check_memory(Shape { outputs, ..shape })?;
            (shape.outputs..outputs).for_each(|_| self.trainer.add_class());
        }
        self.trainer.meet(sample);
        let error = sample.y.error(&self.trainer.lesson.outputs[..shape.outputs]);
        if self.trainer.config.window > 1 {
            self.slide(sample);
            self.trainer.step_on_mean(self.window.iter());
        } else {
            self.trainer.step();
        }
        self.memory.offer(sample);
        self.rows += 1;
        Ok(Step::new(Action::Updated, error))
    }

    /// Makes the further passes, and then shrinks the network.
    fn finish(&mut self) {
        let mut rows: Vec<_> = self.memory.rows().iter().collect();
        if rows.is_empty() {
            return;
        }
        for _ in self.rows.div_ceil(rows.len() as u64)..self.trainer.config.passes as u64 {
            self.trainer.rehearse(&mut rows, &mut self.random);
        }
        if self.trainer.config.method == Method::Bfgs {
            self.trainer.fit_by_bfgs(&rows);
        }
        match self.trainer.config.shrink {
            Shrink::None => {}
            Shrink::Forgetting => self.trainer.forget_weights(&mut rows, &mut self.random),
            Shrink::Saliency => self.trainer.prune_by_saliency(&mut rows, &mut self.random),
        }
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.trainer.config.check_memory(self.shape().widened(count)?)?;
        self.trainer.add_inputs(count);
        self.window.add_inputs(count);
        self.memory.add_inputs(count);
        Ok(())
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.trainer.network.with_units(&self.trainer.live_units().collect::<Vec<_>>()))
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.trainer.save(to);
        self.window.save(&mut to.section("window"));
        self.memory.save(&mut to.section("memory"));
        self.random.save(&mut to.section("random"));
        to.bits("rows", self.rows);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.trainer.restore(from)?;
        self.window.restore(&from.section("window"), self.shape())?;
        self.memory.restore(&from.section("memory"), self.shape())?;
        (self.random, self.rows) = (Random::load(&from.section("random"))?, from.total("rows")?);
        Ok(())
    }
}
