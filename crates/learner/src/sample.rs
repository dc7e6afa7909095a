use core::fmt;

use serde::{Deserialize, Serialize};

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::{Error, Reader, Writer};

/// The most classes that a learner takes.
pub const MAX_CLASSES: usize = 1000;

/// The largest size of an input or target that is learnt from. Its fourth power is still finite.
pub const MAX_INPUT: f64 = 1e50;

/// The most inputs or outputs, which bounds what a saved shape can make a loader allocate.
const MAX_WIDTH: usize = 100_000;

/// What is being predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// One of several classes.
    Classify,
    /// One or more numbers.
    Regress,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Classify => "classification",
            Self::Regress => "regression",
        })
    }
}

/// The right answer for one row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target<'a> {
    /// A class, numbered from 0. A number not seen before adds every class up to it.
    Class(usize),
    /// One value for each output.
    Values(&'a [f64]),
}

impl Target<'_> {
    /// The task that this is a target for.
    pub fn task(self) -> Task {
        match self {
            Self::Class(_) => Task::Classify,
            Self::Values(_) => Task::Regress,
        }
    }

    /// The target for one output: +1 for the true class and −1 for the others, or the value itself.
    pub fn coded(self, output: usize) -> f64 {
        match self {
            Self::Class(class) if class == output => 1.0,
            Self::Class(_) => -1.0,
            Self::Values(values) => values.get(output).copied().unwrap_or(0.0),
        }
    }

    /// Writes [`Target::coded`] for every output.
    pub fn code(self, outputs: &mut [f64]) {
        outputs.iter_mut().enumerate().for_each(|(output, target)| *target = self.coded(output));
    }

    /// How wrong `outputs` are, as [`Step::error`](crate::Step::error) defines it.
    pub fn error(self, outputs: &[f64]) -> f64 {
        match self {
            Self::Class(class) => f64::from(best_class(outputs) != Some(class)),
            Self::Values(values) => {
                let squares: f64 = values.iter().zip(outputs).map(|(y, f)| (y - f) * (y - f)).sum();
                (squares / values.len().max(1) as f64).sqrt()
            }
        }
    }
}

/// The class with the highest score, the first on a tie, or `None` before any class is known.
pub fn best_class(scores: &[f64]) -> Option<usize> {
    (0..scores.len()).reduce(|best, class| if scores[class] > scores[best] { class } else { best })
}

/// One row to learn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample<'a> {
    /// The inputs.
    pub x: &'a [f64],
    /// The right answer.
    pub y: Target<'a>,
    /// How much the row counts; 1 is an ordinary row.
    pub weight: f64,
}

impl<'a> Sample<'a> {
    /// A sample of weight 1.
    pub fn new(x: &'a [f64], y: Target<'a>) -> Self {
        Self { x, y, weight: 1.0 }
    }
}

/// A learner's task and the lengths of what goes in and comes out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// What is being predicted.
    pub task: Task,
    /// The length of every `x`.
    pub inputs: usize,
    /// The number of targets, or of classes known so far.
    pub outputs: usize,
}

impl Shape {
    /// A classifier that has seen no class yet.
    pub fn classifier(inputs: usize) -> Self {
        Self { task: Task::Classify, inputs, outputs: 0 }
    }

    /// A regressor with `outputs` targets.
    pub fn regressor(inputs: usize, outputs: usize) -> Self {
        Self { task: Task::Regress, inputs, outputs }
    }

    /// Refuses a shape that no learner can be built on.
    pub fn validate(self) -> Result<(), Error> {
        crate::require::within("inputs", self.inputs, 1..=MAX_WIDTH)?;
        match self.task {
            Task::Classify => crate::require::within("classes", self.outputs, 0..=MAX_CLASSES),
            Task::Regress => crate::require::within("outputs", self.outputs, 1..=MAX_CLASSES),
        }
    }

    /// The number of outputs once `y` has been learnt.
    pub fn outputs_after(self, y: Target<'_>) -> usize {
        match y {
            Target::Class(class) => self.outputs.max(class.saturating_add(1)),
            Target::Values(_) => self.outputs,
        }
    }

    /// This shape with `count` more inputs, if a learner could be built on that.
    pub fn widened(self, count: usize) -> Result<Self, Error> {
        let wider = Self { inputs: self.inputs.saturating_add(count), ..self };
        wider.validate().map(|()| wider)
    }

    /// Whether a learner built with this shape can have come to have `saved`: only classes may differ.
    pub fn admits(self, saved: Self) -> bool {
        saved
            == Self {
                outputs: if self.task == Task::Classify { saved.outputs } else { self.outputs },
                ..self
            }
    }

    /// Checks a whole sample. Learners call this before they touch any state.
    pub fn check(self, sample: Sample<'_>) -> Result<(), Error> {
        self.check_inputs(sample.x, MAX_INPUT)?;
        if !(1e-9..=1e9).contains(&sample.weight) {
            return Err(Error::Weight(sample.weight));
        }
        match sample.y {
            y if y.task() != self.task => Err(Error::WrongTask { expected: self.task, found: y.task() }),
            Target::Class(class) if class >= MAX_CLASSES => {
                Err(Error::TooManyClasses { class, limit: MAX_CLASSES })
            }
            Target::Class(_) => Ok(()),
            Target::Values(values) => {
                self.check_outputs(values.len())?;
                check_sizes(values, MAX_INPUT, |index, value| Error::NonFiniteTarget { index, value })
            }
        }
    }

    /// Checks the arguments of a prediction. Any finite input is allowed.
    pub fn check_query(self, x: &[f64], outputs: &[f64]) -> Result<(), Error> {
        self.check_inputs(x, f64::MAX)?;
        self.check_outputs(outputs.len())
    }

    /// Checks the arguments of a batch prediction, and returns the number of rows.
    pub fn check_batch(self, xs: &[f64], outputs: &[f64]) -> Result<usize, Error> {
        let rows = xs.chunks(self.inputs.max(1));
        let count = rows.len();
        rows.into_iter().try_for_each(|x| self.check_inputs(x, f64::MAX))?;
        if outputs.len() != count * self.outputs {
            return Err(Error::OutputLength { expected: count * self.outputs, found: outputs.len() });
        }
        Ok(count)
    }

    fn check_inputs(self, x: &[f64], limit: f64) -> Result<(), Error> {
        if x.len() != self.inputs {
            return Err(Error::InputLength { expected: self.inputs, found: x.len() });
        }
        check_sizes(x, limit, |index, value| Error::NonFiniteInput { index, value })
    }

    fn check_outputs(self, found: usize) -> Result<(), Error> {
        if found == self.outputs {
            Ok(())
        } else {
            Err(Error::OutputLength { expected: self.outputs, found })
        }
    }

    /// Writes the shape.
    pub fn save(self, to: &mut Writer<'_>) {
        to.flag("classifies", self.task == Task::Classify);
        to.count("inputs", self.inputs);
        to.count("outputs", self.outputs);
    }

    /// Reads what [`Shape::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let task = if from.flag("classifies")? { Task::Classify } else { Task::Regress };
        let shape = Self {
            task,
            inputs: from.count("inputs", MAX_WIDTH)?,
            outputs: from.count("outputs", MAX_CLASSES)?,
        };
        shape.validate().map(|()| shape)
    }
}

fn check_sizes(values: &[f64], limit: f64, non_finite: fn(usize, f64) -> Error) -> Result<(), Error> {
    // No early exit, so that the usual case is vectorised.
    if values.iter().fold(true, |fine, value| fine & (value.abs() <= limit)) {
        return Ok(());
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(non_finite(index, values[index])),
        None => Err(Error::HugeValue { value: values.iter().fold(0.0, |most, value| value.abs().max(most)) }),
    }
}
