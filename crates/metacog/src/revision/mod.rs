//! Learning by revision: remember a fair sample of the rows, and fit it afresh whenever the rows seen have grown by a share.
//!
//! It suits a method that searches over all its rows at once, and reads a table's own [cells](learner::cells). The work of
//! all the revisions is a constant multiple of the last one's. Rows that are [deferred](Learner::defer) are fitted once.

mod model;

use core::time::Duration;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Test, Theory, Unit};
use learner::{
    Action, CellKind, Error, HeldOut, Learner, MAX_INPUT, Model, Predictor, Random, Reader, Sample, Shape,
    Step, Target, Task, Writer, require,
};

pub use self::model::Revised;
use crate::calibration::{copies, fit_sharpness};
use crate::rows::{Rows, read_sample, write_sample};

/// The most bytes of remembered rows. A wide table keeps fewer rows than were asked for.
const MOST_BYTES: usize = 64_000_000;

/// More than a revision usually takes for each cell that is remembered.
const CELL_EFFORT: Duration = Duration::from_micros(10);
/// A new class brings the next revision to within this share of the rows so far.
const HASTE: u64 = 32;
/// Rows may be deferred until they are this many times both the memory and those of the last revision.
const PATIENCE: u64 = 4;
/// The rows whose errors calibrate intervals.
const CALIBRATION_ROWS: usize = 2000;

/// What a revision works from.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    /// That of the cells alone.
    pub shape: Shape,
    /// What each cell holds.
    pub kinds: &'a [CellKind],
    /// The remembered rows, in a random order. There may be none.
    pub rows: &'a [Sample<'a>],
    /// The rules to start from.
    pub given: &'a Theory,
    /// That of each target.
    pub units: &'a [Unit],
    /// For any random choices.
    pub seed: u64,
}

impl Evidence<'_> {
    /// The sharpness that suits the class scores of what `fit` makes of the rows, judged on a fifth that it is not given.
    pub fn sharpness<F: Fit>(&self, fit: impl FnOnce(&[Sample<'_>]) -> F) -> Option<f64> {
        let (held, learnt) = self.rows.split_at(self.rows.len() / 5);
        let trial = (!held.is_empty()).then(|| fit(learnt))?;
        let (mut held_out, mut scores) = (HeldOut::default(), vec![0.0; self.shape.outputs]);
        let mean = held.iter().map(|row| row.weight).sum::<f64>() / held.len() as f64;
        for (row, number) in held.iter().zip(0..) {
            trial.answer(row.x, &mut scores);
            for _ in 0..copies(row.weight / mean, number) {
                held_out.outputs.extend(&scores);
                held_out.targets.extend((0..scores.len()).map(|class| row.y.coded(class)));
            }
        }
        Some(fit_sharpness(&held_out, scores.len()))
    }
}

/// A method that fits some rows.
pub trait Revise: Clone + Send + Sync + 'static {
    /// What it makes of them.
    type Fit: Fit;

    /// The share by which the rows grow from one revision to the next.
    const GROWTH: f64 = 0.25;

    /// Refuses a task, or given rules, that it cannot work with.
    fn check(&self, task: Task, given: &Theory) -> Result<(), Error>;

    /// Fits the rows.
    fn revise(&self, evidence: Evidence<'_>) -> Self::Fit;

    /// Adds what only a reader needs to a fit that is handed over.
    fn publish(&self, fit: &Self::Fit, _evidence: Evidence<'_>) -> Self::Fit {
        fit.clone()
    }
}

/// What one revision gives.
pub trait Fit: Clone + Send + Sync + 'static {
    /// The classes or targets that it knows.
    fn outputs(&self) -> usize;

    /// Its rules or units.
    fn units(&self) -> usize;

    /// About how many numbers were fitted, counting those that the search chose.
    fn freedom(&self) -> f64;

    /// Writes each target's value, or each class's log probability up to a constant.
    fn answer(&self, cells: &[f64], outputs: &mut [f64]);

    /// Writes each unit's firing.
    fn firings(&self, cells: &[f64], firings: &mut [f64]);

    /// As [`Model::theory`].
    fn theory(&self) -> Option<&Theory>;

    /// As [`learner::Description::chosen`].
    fn chosen(&self) -> Vec<(&'static str, f64)> {
        Vec::new()
    }

    /// Visits every test of a cell, to change it.
    fn visit_tests(&mut self, visit: &mut dyn FnMut(&mut Test));

    /// Writes it.
    fn save(&self, to: &mut Writer<'_>);

    /// Reads what [`Fit::save`] wrote, for cells of this `shape`.
    fn load(from: &Reader<'_>, shape: Shape) -> Result<Self, Error>;
}

/// A method under the control of revision.
#[derive(Debug, Clone)]
pub struct Revision<R: Revise> {
    method: R,
    latest: Revised<R::Fit>,
    kinds: Vec<CellKind>,
    given: Theory,
    units: Vec<Unit>,
    /// Each row is the cells, then the class or the targets, then the weight.
    memory: Rows,
    most_rows: usize,
    random: Random,
    seed: u64,
    seen: u64,
    revised_at: u64,
    due: u64,
    /// Room for the answer to a row.
    outputs: Vec<f64>,
}

fn width(task: Task, cells: usize, targets: usize) -> usize {
    cells + if task == Task::Classify { 1 } else { targets } + 1
}

impl<R: Revise> Revision<R> {
    /// A learner that remembers up to `memory` rows. Until it is told to [read cells](Learner::read_cells), its inputs are numbers.
    pub fn new(method: R, shape: Shape, memory: usize, seed: u64) -> Result<Self, Error> {
        shape.validate()?;
        require::within("memory", memory, 32..=1_000_000)?;
        let (given, kinds) = (Theory::default(), vec![CellKind::Number; shape.inputs]);
        method.check(shape.task, &given)?;
        let units = vec![Unit::SAME; if shape.task == Task::Regress { shape.outputs } else { 0 }];
        let fit =
            method.revise(Evidence { shape, kinds: &kinds, rows: &[], given: &given, units: &units, seed });
        Ok(Self {
            method,
            latest: Revised { fit, shape, skipped: None },
            kinds,
            given,
            units,
            memory: Rows::new(width(shape.task, shape.inputs, shape.outputs)),
            most_rows: memory,
            random: Random::new(seed),
            seed,
            seen: 0,
            revised_at: 0,
            due: 1,
            outputs: Vec::new(),
        })
    }

    /// The latest fit.
    pub fn fit(&self) -> &R::Fit {
        &self.latest.fit
    }

    fn capacity(&self) -> usize {
        self.memory.fitting(MOST_BYTES, self.most_rows)
    }

    fn sample<'a>(&self, row: &'a [f64]) -> Sample<'a> {
        read_sample(row, Shape { inputs: self.kinds.len(), ..self.shape() })
    }

    fn with_evidence<T>(&self, work: impl FnOnce(Evidence<'_>) -> T) -> T {
        let mut rows: Vec<_> = self.memory.iter().map(|row| self.sample(row)).collect();
        Random::new(self.seed).shuffle(&mut rows);
        let (shape, Self { kinds, given, units, seed, .. }) =
            (Shape { inputs: self.kinds.len(), ..self.shape() }, self);
        work(Evidence { shape, kinds, rows: &rows, given, units, seed: *seed })
    }

    /// Fits the remembered rows, and has `step` report the change in size.
    fn revise(&mut self, step: Option<&mut Step>) {
        let before = self.units();
        self.latest.fit = self.with_evidence(|evidence| self.method.revise(evidence));
        (self.revised_at, self.due) = (self.seen, self.seen + 1 + (R::GROWTH * self.seen as f64) as u64);
        if let Some(step) = step {
            step.grown += self.units().saturating_sub(before);
            step.pruned += before.saturating_sub(self.units());
            step.action = if step.grown > 0 { Action::Grew } else { step.action };
        }
    }

    fn check(&self, sample: Sample<'_>) -> Result<(), Error> {
        self.latest.cells(sample.x, MAX_INPUT)?;
        Shape { inputs: 0, ..self.shape() }.check(Sample { x: &[], ..sample })
    }

    /// Offers a checked row to the memory.
    fn take(&mut self, sample: Sample<'_>) -> Step {
        let cells = &sample.x[sample.x.len() - self.kinds.len()..];
        self.outputs.resize(self.shape().outputs, 0.0);
        self.latest.answer(cells, &mut self.outputs);
        let (classes, capacity) = (self.shape().outputs_after(sample.y), self.capacity());
        if classes > self.shape().outputs {
            self.latest.shape.outputs = classes;
            self.due = self.due.min(self.seen + 1 + self.seen / HASTE);
        }
        let slot = self.random.reservoir_slot(self.seen, capacity);
        if let Some(slot) = slot {
            write_sample(
                Sample { x: cells, ..sample },
                self.memory.place(slot.min(self.memory.len()), capacity),
            );
        }
        self.seen += 1;
        Step::new(
            if slot.is_some() { Action::Updated } else { Action::Skipped },
            sample.y.error(&self.outputs),
        )
    }

    fn take_all(
        &mut self,
        chunk: &[Sample<'_>],
        steps: &mut Vec<Step>,
        is_due: impl Fn(&Self) -> bool,
    ) -> Result<(), Error> {
        chunk.iter().try_for_each(|&sample| self.check(sample))?;
        for &sample in chunk {
            let mut step = self.take(sample);
            if is_due(self) {
                self.revise(Some(&mut step));
            }
            steps.push(step);
        }
        Ok(())
    }

    /// Makes room for `count` more cells, which have had this `value` so far.
    fn widen(&mut self, count: usize, value: f64) {
        self.memory.widen(self.kinds.len(), count, value);
        self.memory.truncate(self.capacity());
        self.kinds.resize(self.kinds.len() + count, CellKind::Number);
    }
}

impl<R: Revise> Predictor for Revision<R> {
    learner::predict_with!(latest);

    fn sharpness(&self) -> Option<f64> {
        self.latest.sharpness()
    }
}

impl<R: Revise> Learner for Revision<R> {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.begin(sample).map(|(step, _)| self.complete(step))
    }

    fn begin(&mut self, sample: Sample<'_>) -> Result<(Step, Duration), Error> {
        self.check(sample)?;
        let step = self.take(sample);
        let cells = if self.seen >= self.due { self.memory.len() * self.kinds.len() } else { 0 };
        Ok((step, CELL_EFFORT * cells as u32))
    }

    fn complete(&mut self, mut step: Step) -> Step {
        if self.seen >= self.due {
            self.revise(Some(&mut step));
        }
        step
    }

    fn understudy(&self) -> Option<Box<dyn Learner>> {
        Some(Box::new(Self {
            method: self.method.clone(),
            latest: self.latest.clone(),
            kinds: self.kinds.clone(),
            given: self.given.clone(),
            units: self.units.clone(),
            memory: self.memory.select(&[]),
            random: self.random.clone(),
            outputs: Vec::new(),
            ..*self
        }))
    }

    fn learn_chunk(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.take_all(chunk, steps, |learner| learner.seen >= learner.due)
    }

    fn defer(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.take_all(chunk, steps, |learner| {
            learner.seen >= PATIENCE * learner.revised_at.max(2 * learner.capacity() as u64)
        })
    }

    fn chunk_size(&self) -> usize {
        self.capacity()
    }

    fn finish(&mut self) {
        if self.seen > self.revised_at {
            self.revise(None);
        }
    }

    fn finish_with(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.take_all(chunk, steps, |_| false)?;
        if self.seen > self.revised_at {
            self.revise(steps.last_mut());
        }
        Ok(())
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.latest.shape = self.shape().widened(count)?;
        match &mut self.latest.skipped {
            Some(skipped) => *skipped += count,
            None => self.widen(count, 0.0),
        }
        Ok(())
    }

    fn read_cells(&mut self, kinds: &[CellKind], _zeros: &[f64]) -> Result<(), Error> {
        let known = self.latest.skipped.map_or(0, |_| self.kinds.len());
        if kinds.len() < known || (self.latest.skipped.is_none() && self.seen > 0) {
            return Err(Error::FixedInputs);
        }
        let shape = self.shape().widened(kinds.len() - known)?;
        if self.latest.skipped.is_none() {
            (self.latest.skipped, self.kinds) = (Some(self.shape().inputs), Vec::new());
            self.memory = Rows::new(width(shape.task, 0, shape.outputs));
        }
        self.latest.shape = shape;
        self.widen(kinds.len() - known, f64::NAN);
        self.kinds.copy_from_slice(kinds);
        Ok(())
    }

    fn start_from(&mut self, given: &Theory, units: &[Unit]) -> Result<(), Error> {
        let shape = self.shape();
        self.method.check(shape.task, given)?;
        let is_usable = |unit: &Unit| unit.centre.is_finite() && unit.spread > 0.0 && unit.spread.is_finite();
        let are_usable = units.len() == self.units.len() && units.iter().all(is_usable);
        require::that("units", units.len(), are_usable, "one for each target, with a spread above 0")?;
        // Loading makes every check on the rules' numbers.
        let given = Theory::load(
            &learner::Archive::of(|to| given.save(to, "given")).reader(),
            "given",
            self.kinds.len(),
        )?;
        if shape.task == Task::Regress {
            require::within("targets", given.outputs(), 0..=shape.outputs)?;
        }
        self.latest.shape.outputs = shape.outputs.max(given.outputs());
        (self.given, self.units) = (given, units.to_vec());
        self.revise(None);
        Ok(())
    }

    fn visit_remembered(&self, visit: &mut dyn FnMut(Sample<'_>)) {
        self.memory.iter().for_each(|row| visit(self.sample(row)));
    }

    /// Errors on remembered rows, enlarged by Akaike's final prediction error `(n + p) / (n − p)`. None are needed for classes.
    fn held_out(&self) -> Option<HeldOut> {
        let (mut held_out, rows) = (HeldOut::default(), self.memory.len() as f64);
        let freedom = self.fit().freedom().min(0.8 * rows);
        let (factor, mut outputs) =
            (((rows + freedom) / (rows - freedom)).sqrt(), vec![0.0; self.shape().outputs]);
        for row in self.memory.iter().step_by(self.memory.len().div_ceil(CALIBRATION_ROWS).max(1)) {
            if let (Sample { x, y: Target::Values(y), .. }, true) = (self.sample(row), rows > 1.0) {
                self.latest.answer(x, &mut outputs);
                held_out.outputs.extend(outputs.iter().zip(y).map(|(f, y)| y + factor * (f - y)));
                held_out.targets.extend(y);
            }
        }
        Some(held_out)
    }

    fn model(&self) -> Box<dyn Model> {
        let fit = self.with_evidence(|evidence| self.method.publish(self.fit(), evidence));
        Box::new(Revised { fit, shape: self.shape(), skipped: self.latest.skipped })
    }

    fn save(&self, to: &mut Writer<'_>) {
        Model::save(&self.latest, &mut to.section("latest"));
        self.given.save(to, "given");
        self.memory.save(to, "memory");
        self.random.save(&mut to.section("random"));
        to.totals("marks", [self.seen, self.revised_at, self.due]);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let latest = Revised::load(&from.section("latest"))?;
        self.given = Theory::load(from, "given", self.kinds.len())?;
        self.method.check(self.shape().task, &self.given).map_err(|error| from.damaged("given", error))?;
        let fits = self.shape().admits(latest.shape) && latest.skipped == self.latest.skipped;
        from.ensure("latest", fits && latest.shape.outputs >= self.given.outputs(), "is not this learner's")?;
        self.latest = latest;
        let shape = Shape { inputs: 0, ..self.shape() };
        let is_valid = |row: &[f64]| {
            let sample = self.sample(row);
            sample.x.iter().all(|cell| cell.is_nan() || cell.abs() <= MAX_INPUT)
                && shape.check(Sample { x: &[], ..sample }).is_ok()
                && shape.outputs_after(sample.y) == shape.outputs
        };
        self.memory =
            Rows::load(from, "memory", width(shape.task, self.kinds.len(), shape.outputs), is_valid)?;
        from.ensure("memory", self.memory.len() <= self.capacity(), "has more rows than there is room for")?;
        self.random = Random::load(&from.section("random"))?;
        let marks = from.totals("marks", 3)?;
        (self.seen, self.revised_at, self.due) = (marks[0], marks[1], marks[2]);
        Ok(())
    }
}
