use core::time::Duration;

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::theory::{Test, Theory, Unit};
use crate::{CellKind, Description, Error, Reader, Sample, Shape, Step, Target, Writer};

/// Anything that maps inputs to outputs.
pub trait Predictor: Send + Sync {
    /// The task, and the present lengths of inputs and outputs.
    fn shape(&self) -> Shape;

    /// The number of hidden units or rules.
    fn units(&self) -> usize;

    /// Writes one value for each target, or one score for each class (the highest wins).
    ///
    /// Changes nothing and, once warm, allocates nothing. Any finite input gives finite outputs.
    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error>;

    /// Predicts many rows, laid one after another. Agrees with [`Predictor::predict`] to rounding.
    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        let shape = self.shape();
        shape.check_batch(xs, outputs)?;
        let mut rows = xs.chunks(shape.inputs.max(1)).zip(outputs.chunks_mut(shape.outputs.max(1)));
        rows.try_for_each(|(x, outputs)| self.predict(x, outputs))
    }

    /// Whether its answer depends on the rows before. Rows must then come in time order, with none left out.
    fn is_recurrent(&self) -> bool {
        false
    }

    /// Predicts the next row of a record, and moves `state` on. That is empty before the first row.
    fn advance(&self, x: &[f64], _state: &mut Vec<f64>, outputs: &mut [f64]) -> Result<(), Error> {
        self.predict(x, outputs)
    }

    /// τ, if `softmax(τ · scores)` are true probabilities by construction. Otherwise the caller fits it.
    fn sharpness(&self) -> Option<f64> {
        None
    }

    /// Writes how large an error to expect in each of the `outputs` that it gave at `x`, up to a factor.
    /// It is 1 if all rows are alike.
    fn spreads(&self, _x: &[f64], _outputs: &[f64], spreads: &mut [f64]) -> Result<(), Error> {
        spreads.fill(1.0);
        Ok(())
    }
}

/// The body of a [`Predictor`] that answers as one of its fields does: `predict_with!(layer.network);`.
#[macro_export]
macro_rules! predict_with {
    ($($field:ident).+) => {
        fn shape(&self) -> $crate::Shape {
            self.$($field).+.shape()
        }

        fn units(&self) -> usize {
            self.$($field).+.units()
        }

        fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), $crate::Error> {
            self.$($field).+.predict(x, outputs)
        }

        fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), $crate::Error> {
            self.$($field).+.predict_batch(xs, outputs)
        }
    };
}

/// A frozen predictor. It holds no buffer of rows, though unit centres may be training rows.
pub trait Model: Predictor + core::any::Any {
    /// Every parameter, in the coordinates of the inputs it was given.
    fn describe(&self) -> Description;

    /// Whether it has parts, such as trees, that [`Model::describe`] has no form for.
    fn has_other_parts(&self) -> bool {
        false
    }

    /// Writes each unit's firing at `x`, in the order of [`Model::describe`]: the number that
    /// multiplies its output weights.
    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error>;

    /// Its rules on a table's cells, if it can be read as such.
    fn theory(&self) -> Option<&Theory> {
        None
    }

    /// A copy in which `edit` has been shown every test of a cell, if tests are all that it asks of cells.
    fn with_tests(&self, _edit: &mut dyn FnMut(&mut Test)) -> Option<Box<dyn Model>> {
        None
    }

    /// Writes all that the model type's `load` needs.
    fn save(&self, to: &mut Writer<'_>);
}

/// Learns one row at a time, in bounded memory.
///
/// A call that returns an error leaves the learner unchanged.
pub trait Learner: Predictor {
    /// Learns one weighted row.
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error>;

    /// Learns one row of weight 1.
    fn learn_one(&mut self, x: &[f64], y: Target<'_>) -> Result<Step, Error> {
        self.learn(Sample::new(x, y))
    }

    /// The first part of [`Learner::learn`], which leaves any long job that the row sets off, such as a fresh fit.
    /// Also gives a generous guess at that job's time, which depends on no clock.
    ///
    /// Until [`Learner::complete`] it may only predict, or give an [understudy](Learner::understudy).
    fn begin(&mut self, sample: Sample<'_>) -> Result<(Step, Duration), Error> {
        self.learn(sample).map(|step| (step, Duration::ZERO))
    }

    /// Does what [`Learner::begin`] left, and brings the `step` that it gave up to date.
    fn complete(&mut self, step: Step) -> Step {
        step
    }

    /// A copy without the remembered rows, to answer while this one completes a job. It can [begin](Learner::begin)
    /// rows, and be saved and restored, but must never complete one.
    fn understudy(&self) -> Option<Box<dyn Learner>> {
        None
    }

    /// Learns rows in order and appends one step for each.
    ///
    /// May be faster than [`Learner::learn`], and predicts the same afterwards, to rounding.
    /// A step's error may be measured against the learner as it stood some rows earlier.
    fn learn_chunk(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        let shape = self.shape();
        chunk.iter().try_for_each(|&sample| shape.check(sample))?;
        chunk.iter().try_for_each(|&sample| self.learn(sample).map(|step| steps.push(step)))
    }

    /// Takes rows whose effect is not needed before the next call that learns or finishes.
    ///
    /// A learner may put them and their steps off until then, and fit them together. That need not give
    /// what learning them one by one would.
    fn defer(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.learn_chunk(chunk, steps)
    }

    /// The chunk length from which [`Learner::learn_chunk`] would now run at its best speed.
    fn chunk_size(&self) -> usize {
        1
    }

    /// Ends a finite pass, for example by trying reserved rows again. Learning may go on afterwards.
    fn finish(&mut self) {}

    /// Learns the last chunk and finishes, which lets a learner skip work that finishing would redo.
    fn finish_with(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.learn_chunk(chunk, steps)?;
        self.finish();
        Ok(())
    }

    /// Adds `count` inputs after the others, as if they had been 0 on every row so far.
    ///
    /// What was learnt is kept. To restore the learner afterwards, build it with all its inputs.
    fn add_inputs(&mut self, _count: usize) -> Result<(), Error> {
        Err(Error::FixedInputs)
    }

    /// Says that every row from now on ends with a table's own cells, of these `kinds`, and where each
    /// target's true zero lies. A later call may add cells, or give a kind to one that has been blank.
    ///
    /// Inputs that are [added](Learner::add_inputs) later go before the cells.
    fn read_cells(&mut self, _kinds: &[CellKind], _zeros: &[f64]) -> Result<(), Error> {
        Err(Error::FixedInputs)
    }

    /// Gives a new learner each target's unit, so that it can state rules in the user's numbers, and any rules to start from.
    fn start_from(&mut self, given: &Theory, _units: &[Unit]) -> Result<(), Error> {
        crate::require::that("given", given.rules.len(), given.rules.is_empty(), "no rules, for this learner")
    }

    /// Shows `visit` the cells and targets of a fair sample of the rows, if it has a [theory](Model::theory) to count them for.
    fn visit_remembered(&self, _visit: &mut dyn FnMut(Sample<'_>)) {}

    /// Makes room for a challenger inside its memory limit, and returns the share of that limit which
    /// it gave up: 0 if it can spare none, and 1 if it has no limit.
    fn lend_memory(&mut self) -> f64 {
        1.0
    }

    /// Keeps within a share of its memory limit, as a challenger must. A share of 1 takes back a loan.
    fn use_memory(&mut self, _share: f64) -> Result<(), Error> {
        Ok(())
    }

    /// Outputs for remembered rows as if each had not been learnt, from a learner that can tell.
    ///
    /// Callers calibrate on these. Given `None`, they must predict rows before learning them.
    /// A learner that answers at all answers from its first row on.
    fn held_out(&self) -> Option<HeldOut> {
        None
    }

    /// A copy of the part that predicts.
    fn model(&self) -> Box<dyn Model>;

    /// Writes all that is needed to go on learning, but for the settings.
    fn save(&self, to: &mut Writer<'_>);

    /// Takes the state that [`Learner::save`] wrote, so that learning goes on bit for bit.
    ///
    /// `self` must be newly built with the same settings, task and inputs. After an error, drop it.
    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error>;

    /// Adds what another learner saved, as if this one had learnt its rows too.
    ///
    /// `classes[i]` is this learner's number for the other's class `i`; it is empty for regression.
    fn merge(&mut self, _other: &Reader<'_>, _classes: &[usize]) -> Result<(), Error> {
        Err(Error::CannotMerge("what this learner builds depends on the order of its rows".into()))
    }
}

/// Predictions that did not see their own rows, with the right answers. Values are in units of their
/// row's [spread](Predictor::spreads).
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HeldOut {
    /// The outputs, one row after another.
    pub outputs: Vec<f64>,
    /// The targets in the same layout, as [`Target::coded`] gives them.
    pub targets: Vec<f64>,
}
