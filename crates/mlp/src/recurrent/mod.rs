//! Elman, Jordan and fully recurrent networks, which simulate a plant from its inputs alone.
//!
//! With x the inputs at their latest lags:
//!
//! ```text
//! h ← tanh(W x + U h + G c + b)        f = V h + A x + v₀        c ← α c + (1 − α) f
//! ```
//!
//! That is a [`Perceptron`](crate::Perceptron) whose first inputs are h and c. Three are trained by real-time recurrent
//! learning, and the answer is their median.
//!
//! ```
//! use mlp::learner::{Learner, Random, Shape, Target};
//! use mlp::recurrent::{Recurrent, RecurrentConfig};
//!
//! let mut network = Recurrent::new(Shape::regressor(1, 1), RecurrentConfig::default(), 1)?;
//! let (mut level, mut inflow, mut random) = (0.0, 0.0, Random::new(1));
//! for row in 0..1500 {
//!     inflow = if row % 20 == 0 { random.normal() } else { inflow };
//!     level += 0.05 * (inflow - level);
//!     network.learn_one(&[inflow], Target::Values(&[level]))?;
//! }
//! let (model, mut state, mut level) = (network.model(), Vec::new(), [0.0]);
//! for inflow in [0.0].into_iter().chain([1.0; 30]) {
//!     model.advance(&[inflow], &mut state, &mut level)?;
//! }
//! assert!((level[0] - (1.0 - 0.95_f64.powi(30))).abs() < 0.1);
//! # Ok::<(), mlp::learner::Error>(())
//! ```

mod rtrl;
mod simulator;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{
    Action, Error, HeldOut, Learner, Model, Predictor, Random, Reader, Sample, Shape, Step, Task, Writer,
    require,
};
use linalg_core::with_scratch;
use metacog::rows::Samples;
use serde::{Deserialize, Serialize};

use self::rtrl::Rtrl;
pub(crate) use self::rtrl::starting_variance;
pub use self::simulator::Simulator;
use self::simulator::{NETWORKS, Wiring};

/// A short record is replayed at the end, up to so many passes or so many steps in all.
const MOST_PASSES: usize = 10;
const MOST_STEPS: usize = 10_000;

/// What a network reads of its own last step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Feedback {
    /// Its hidden units, after Elman 1990.
    Hidden,
    /// A running mean of its outputs, after Jordan 1986.
    Output,
    /// Both: the fully recurrent network of Williams and Zipser 1989.
    Both,
}

/// Settings of a [`Recurrent`] learner. The defaults suit standardised inputs and targets.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecurrentConfig {
    /// The hidden units of each network.
    pub units: usize,
    /// Each input is read at lags 0 to one less than this.
    pub lags: usize,
    /// What is fed back.
    pub feedback: Feedback,
}

impl Default for RecurrentConfig {
    fn default() -> Self {
        Self { units: 8, lags: 12, feedback: Feedback::Hidden }
    }
}

/// A regressor for rows in time order. [`Predictor::predict`] answers the row that would come next, and [`Learner::finish`] ends the record.
#[derive(Debug, Clone)]
pub struct Recurrent {
    wiring: Wiring,
    members: Vec<Rtrl>,
    /// The first rows of the record, and how many it has had.
    record: Samples,
    rows: u64,
    /// Whether the next row begins a new record.
    is_at_rest: bool,
    seed: u64,
}

impl Recurrent {
    /// Networks with random weights.
    pub fn new(shape: Shape, config: RecurrentConfig, seed: u64) -> Result<Self, Error> {
        let (wiring, mut random) = (Wiring::new(shape, config)?, Random::new(seed));
        let members = (0..NETWORKS).map(|_| Rtrl::new(wiring, &mut random)).collect();
        Ok(Self {
            wiring,
            members,
            record: Samples::new(shape, MOST_STEPS / 2),
            rows: 0,
            is_at_rest: true,
            seed,
        })
    }

    fn networks(&self) -> impl Iterator<Item = &crate::Perceptron> {
        self.members.iter().map(Rtrl::network)
    }
}

/// The passes over a record of so many rows.
fn passes(rows: usize) -> usize {
    (MOST_STEPS / rows.max(1)).clamp(1, MOST_PASSES)
}

impl Predictor for Recurrent {
    fn shape(&self) -> Shape {
        self.wiring.shape
    }

    fn units(&self) -> usize {
        NETWORKS * self.wiring.config.units
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        with_scratch(NETWORKS * self.wiring.width(), |state| {
            state
                .chunks_mut(self.wiring.width())
                .zip(&self.members)
                .for_each(|(state, member)| state.copy_from_slice(&member.state));
            self.wiring.answer(self.networks(), x, state, self.is_at_rest, outputs)
        })
    }

    fn is_recurrent(&self) -> bool {
        true
    }

    fn advance(&self, x: &[f64], state: &mut Vec<f64>, outputs: &mut [f64]) -> Result<(), Error> {
        self.wiring.advance(self.networks(), x, state, outputs)
    }
}

impl Learner for Recurrent {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.shape().check(sample)?;
        let error = with_scratch(self.shape().outputs, |outputs| {
            self.predict(sample.x, outputs).map(|()| sample.y.error(outputs))
        })?;
        if self.is_at_rest {
            (self.record, self.rows) = (Samples::new(self.shape(), MOST_STEPS / 2), 0);
        }
        self.members.iter_mut().for_each(|member| member.learn(self.wiring, sample, self.is_at_rest));
        if self.record.len() < MOST_STEPS / 2 {
            self.record.push(sample);
        }
        (self.rows, self.is_at_rest) = (self.rows + 1, false);
        Ok(Step::new(Action::Updated, error))
    }

    fn finish(&mut self) {
        if !core::mem::replace(&mut self.is_at_rest, true) {
            let further = passes(self.rows.min(MOST_STEPS as u64) as usize) - 1;
            self.members
                .iter_mut()
                .for_each(|member| member.replay(self.wiring, self.record.iter(), further));
        }
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.wiring = Wiring::new(self.shape().widened(count)?, self.wiring.config)?;
        self.members.iter_mut().for_each(|member| member.add_inputs(count * self.wiring.config.lags));
        self.record.add_inputs(count);
        Ok(())
    }

    /// The free run of new networks over the last quarter of the record, after learning the rest. Errors made while
    /// learning would be far smaller, since each one corrects the state.
    fn held_out(&self) -> Option<HeldOut> {
        /// A row of less weight is there only to move the state.
        const LEAST_WEIGHT: f64 = 1e-8;
        let (rows, mut held_out) = (self.record.len(), HeldOut::default());
        let (mut trial, learnt) =
            (Self::new(self.shape(), self.wiring.config, self.seed).ok()?, rows - rows / 4);
        trial
            .members
            .iter_mut()
            .for_each(|member| member.replay(self.wiring, self.record.iter().take(learnt), passes(learnt)));
        let (mut state, mut outputs) = (Vec::new(), vec![0.0; self.shape().outputs]);
        for (at, row) in self.record.iter().enumerate() {
            trial.advance(row.x, &mut state, &mut outputs).ok()?;
            if at >= learnt && row.weight > LEAST_WEIGHT {
                held_out.outputs.extend(&outputs);
                held_out.targets.extend((0..outputs.len()).map(|target| row.y.coded(target)));
            }
        }
        Some(held_out)
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(Simulator { wiring: self.wiring, networks: self.networks().cloned().collect() })
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.members
            .iter()
            .enumerate()
            .for_each(|(at, member)| member.save(&mut to.section(&at.to_string())));
        self.record.save(&mut to.section("record"));
        to.bits("rows", self.rows);
        to.flag("at_rest", self.is_at_rest);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        for (at, member) in self.members.iter_mut().enumerate() {
            member.restore(&from.section(&at.to_string()))?;
        }
        self.record.restore(&from.section("record"), self.wiring.shape)?;
        (self.rows, self.is_at_rest) = (from.total("rows")?, from.flag("at_rest")?);
        Ok(())
    }
}

impl RecurrentConfig {
    fn check(self, shape: Shape) -> Result<(), Error> {
        shape.validate()?;
        if shape.task != Task::Regress {
            return Err(Error::UnsupportedTask(shape.task));
        }
        require::within("units", self.units, 1..=200)?;
        require::within("lags", self.lags, 1..=1000)?;
        require::fits_in_memory("lags", Samples::reals(MOST_STEPS / 2, shape))
    }
}
