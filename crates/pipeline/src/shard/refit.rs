//! Fitting the weights of a `gain-rbf` model on more rows than it was trained on, in shards.
//!
//! The units stay as they are. With firings h, errors e as in [`shortfall`] and the model's penalty λR,
//! a pass over the rows makes one Newton step on the learner's own loss:
//!
//! ```text
//! A = Σ h hᵀ        B = Σ h eᵀ        W ← W + (A + λR)⁻¹ (B − λR W)
//! ```
//!
//! The sums leave out rows whose class is already right by the margin. They add across shards, so the
//! result does not depend on how the rows were divided. For regression one pass reaches the minimum.
//! For classes, make further passes from [`Refit::next_model`] until it gives none.
//!
//! ```
//! # extern crate pipeline as seqcog;
//! use seqcog::refit::Refit;
//! use seqcog::{Options, Trainer};
//!
//! let row = |row: u32| [f64::from(row * 37 % 1000) / 200.0].map(|x| ([x.into()], [x.sin().into()]))[0];
//! let mut sample = Trainer::new(["x"], ["y"], Options::default())?;
//! (0..50).map(row).try_for_each(|(x, y)| sample.learn(&x, &y))?;
//! let model = sample.finish()?;
//!
//! let (mut first, mut second) = (Refit::new(&model)?, Refit::new(&model)?);
//! (0..400).map(row).try_for_each(|(x, y)| first.learn(&x, &y))?;
//! (400..900).map(row).try_for_each(|(x, y)| second.learn(&x, &y))?;
//! first.merge(second)?;
//! (900..1000).map(row).try_for_each(|(x, y)| first.hold_out(&x, &y))?;
//! let model = first.finish()?;
//! assert!((model.predict(&[2.0.into()])?.values[0] - 2.0_f64.sin()).abs() < 0.01);
//! # Ok::<(), seqcog::Error>(())
//! ```

use learner::gain::shortfall;
use learner::{Archive, HeldOut, Hidden, Model as _, Predictor, Target, Task, require};
use linalg_core::dense::{Cholesky, Matrix, View};
use linalg_core::kernels::dot;
use metacog::rows::Rows;
use rbf_seq::gain::GainModel;

use crate::columns::census::Census;

use crate::columns::schema::{Schema, check_length};
use crate::columns::screen::Screen;
use crate::columns::value::spelling;
use crate::model::Blend;
use crate::model::calibration::Calibration;
use crate::model::context::Context;
use crate::model::file::File;
use crate::{Error, Model, Value};

/// The only learner whose weights can be refitted.
pub const LEARNER: &str = "gain-rbf";

/// Rows summed at a time.
const BLOCK: usize = 256;

/// The most rows held out. Any more are learnt.
const MOST_HELD_OUT: usize = 5000;

/// A step that promises to remove less than this share of the loss is the last.
const LEAST_GAIN: f64 = 0.01;

/// The sums of one pass over some of the rows.
pub struct Refit {
    model: Model,
    network: GainModel,
    census: Census,
    screen: Screen,
    /// The lower triangle of A.
    curvature: Matrix,
    /// B.
    slope: Matrix,
    /// Σ ‖e‖².
    loss: f64,
    /// Rows not yet in the sums.
    pending: Rows,
    held_out: Rows,
}

struct NewtonStep {
    /// W.
    weights: Matrix,
    change: Matrix,
    /// The share of the penalised loss that it would remove if no row crossed the margin.
    gain: f64,
}

impl Refit {
    /// Empty sums for a model, which must know every class.
    pub fn new(model: &Model) -> Result<Self, Error> {
        let name = model.learner().name;
        require::that("learner", name, name == LEARNER, format_args!("`{LEARNER}` for a refit"))?;
        let network = GainModel::load(&Archive::of(|to| model.network().save(to)).reader())?;
        let (size, schema) = (network.units() + 1, &model.context.schema);
        Ok(Self {
            model: model.clone(),
            census: Census::new(schema),
            screen: Screen::new(schema),
            curvature: Matrix::zeros(size, size),
            slope: Matrix::zeros(size, network.shape().outputs),
            loss: 0.0,
            pending: Rows::new(schema.width()),
            held_out: Rows::new(schema.width()),
            network,
        })
    }

    /// Adds a row to the sums. A row with a missing target is counted and not learnt.
    pub fn learn(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<(), Error> {
        self.admit(inputs, targets)?.iter().for_each(|row| self.pending.push(row));
        if self.pending.len() >= BLOCK { self.flush() } else { Ok(()) }
    }

    /// Keeps a row that the model was not trained on. [`Refit::finish`] judges the step and calibrates
    /// the result on such rows, and only then learns them. A fair sample of 2,000 is enough.
    pub fn hold_out(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<(), Error> {
        if self.held_out.len() >= MOST_HELD_OUT {
            return self.learn(inputs, targets);
        }
        self.admit(inputs, targets)?.iter().for_each(|row| self.held_out.push(row));
        Ok(())
    }

    fn admit(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<Option<Vec<f64>>, Error> {
        let (schema, mut row) = (&self.model.context.schema, Vec::new());
        check_length("targets", schema.targets.len(), targets)?;
        schema.read_inputs(inputs, &mut row)?;
        if targets.iter().any(|target| target.is_missing()) {
            self.census.rows_without_target += 1;
            return Ok(None);
        }
        let mut class = Some(0);
        for (&target, name) in targets.iter().zip(&schema.targets) {
            if self.model.task() == Task::Classify {
                class = self.model.class_of(target);
                let label = spelling(target).unwrap_or_default();
                require::that("label", label, class.is_some(), "one that the model was trained on")?;
            }
            row.push(if self.model.task() == Task::Classify { 0.0 } else { target.number(name)? });
        }
        self.model.blank_codes(&mut row);
        row.extend([(self.census.rows + 1) as f64, class.unwrap_or(0) as f64]);
        self.census.count(&row);
        self.census.sketch.add(inputs.iter().chain(targets));
        Ok(Some(row))
    }

    /// Adds the sums of other rows, which must be for the same model.
    ///
    /// Hold out no more than 5,000 rows over all the shards. Any more are learnt, by [`Refit::next_model`] too.
    pub fn merge(&mut self, mut other: Self) -> Result<(), Error> {
        if self.model.to_file() != other.model.to_file() {
            return Err(learner::Error::CannotMerge("the refits began from different models".into()).into());
        }
        // Too many rows held out are thinned, each side's in proportion to its rows, and the rest are learnt.
        if self.held_out.len() + other.held_out.len() > MOST_HELD_OUT {
            let share = self.census.rows as f64 / (self.census.rows + other.census.rows).max(1) as f64;
            let ours = ((share * MOST_HELD_OUT as f64) as usize)
                .max(MOST_HELD_OUT.saturating_sub(other.held_out.len()));
            self.hold_out_at_most(ours)?;
            other.hold_out_at_most(MOST_HELD_OUT - self.held_out.len())?;
        }
        other.flush()?;
        self.curvature.add(1.0, &other.curvature);
        self.slope.add(1.0, &other.slope);
        self.loss += other.loss;
        self.census.merge(&other.census, &(0..other.census.class_counts.len()).collect::<Vec<_>>());
        other.held_out.iter().for_each(|row| self.held_out.push(row));
        Ok(())
    }

    /// Keeps `most` evenly spaced rows held out, and learns the others.
    fn hold_out_at_most(&mut self, most: usize) -> Result<(), Error> {
        let rows = self.held_out.take();
        for (at, row) in rows.iter().enumerate() {
            let stays = self.held_out.len() * rows.len() < (at + 1) * most;
            if stays { self.held_out.push(row) } else { self.pending.push(row) }
        }
        self.flush()
    }

    /// The model to start another pass from, or `None` if it is time to [finish](Refit::finish).
    /// It has not learnt the rows held out, so that pass can hold them out again.
    pub fn next_model(&mut self) -> Result<Option<Model>, Error> {
        let step = self.newton_step()?;
        if self.model.task() == Task::Regress || step.gain < LEAST_GAIN {
            return Ok(None);
        }
        let (share, _) = self.judge_step(&step)?;
        self.model_after(&step, share).map(Some)
    }

    /// The model with its new weights. With no rows held out, it keeps the calibration that it had.
    pub fn finish(&mut self) -> Result<Model, Error> {
        let step = self.newton_step()?;
        let (share, held_out) = self.judge_step(&step)?;
        self.pending = self.held_out.take();
        let step = self.newton_step()?;
        let mut model = self.model_after(&step, share)?;
        if !held_out.targets.is_empty() {
            model.calibration = Calibration::fit(&held_out, &model.blend);
        }
        model.context.census = self.census.clone();
        model.context.census.publish(&model.encoder);
        Ok(model)
    }

    /// The sums in the form that is stored, with the model that they are for. It holds the rows held out.
    pub fn to_file(&mut self) -> Result<File, Error> {
        self.flush()?;
        let mut file = self.model.to_file();
        let mut writer = file.archive.writer();
        let mut to = writer.section("refit");
        to.reals("curvature", self.curvature.values());
        to.reals("slope", self.slope.values());
        to.real("loss", self.loss);
        self.census.save(&mut to.section("census"));
        self.held_out.save(&mut to, "held_out");
        Ok(file)
    }

    /// Reads what [`Refit::to_file`] gave.
    pub fn from_file(file: &File) -> Result<Self, Error> {
        let (empty, from) = (Self::new(&Model::from_file(file)?)?, file.archive.reader().section("refit"));
        let (size, outputs) = (empty.slope.rows(), empty.slope.columns());
        Ok(Self {
            curvature: Matrix::new(size, size, from.reals("curvature", size * size)?),
            slope: Matrix::new(size, outputs, from.reals("slope", size * outputs)?),
            loss: from.real("loss")?,
            census: Census::load(&from.section("census"), &empty.model.context.schema)?,
            held_out: empty.model.context.schema.load_rows(&from, "held_out")?,
            ..empty
        })
    }

    fn outputs(&self) -> usize {
        self.network.shape().outputs
    }

    /// Adds the pending rows to A and B.
    fn flush(&mut self) -> Result<(), Error> {
        let rows = self.screened();
        let (size, outputs, encoder) = (self.network.units() + 1, self.outputs(), &self.model.encoder);
        let (mut xs, mut y) = (Vec::new(), Vec::new());
        rows.iter().for_each(|row| self.census.repairs += encoder.encode(row, &mut xs));
        let mut scores = vec![0.0; rows.len() * outputs];
        self.network.predict_batch(&xs, &mut scores)?;

        let (mut design, mut errors) = (Vec::new(), Vec::<f64>::new());
        for ((row, x), error) in rows.iter().zip(xs.chunks(encoder.width())).zip(scores.chunks_mut(outputs)) {
            y.clear();
            encoder.encode_targets(row, &mut y);
            let target = if y.is_empty() { Target::Class(Schema::class(row)) } else { Target::Values(&y) };
            if shortfall(target, error) > 0.0 || target.task() == Task::Regress {
                let (start, root) = (design.len(), self.weight(row).sqrt());
                design.resize(start + size, 1.0);
                self.network.firings(x, &mut design[start + 1..])?;
                design[start..].iter_mut().for_each(|firing| *firing *= root);
                errors.extend(error.iter().map(|error| root * error));
            }
        }
        self.loss += dot(&errors, &errors);
        if let count @ 1.. = design.len() / size {
            let design = View::new(&design, count, size);
            self.curvature.add_gram(1.0, design);
            self.slope.add_product(1.0, design.transposed(), View::new(&errors, count, outputs));
        }
        Ok(())
    }

    /// Takes the pending rows that are to be believed, with any that have proved real since.
    fn screened(&mut self) -> Rows {
        let (Context { schema, options, .. }, task) = (&self.model.context, self.model.task());
        let (pending, mut believed) = (self.pending.take(), Rows::new(schema.width()));
        if options.clip && !pending.is_empty() {
            self.screen.preview(schema, task, &pending, self.held_out.iter().take(BLOCK));
        }
        for mut row in pending.iter().map(<[f64]>::to_vec) {
            if self.screen.pass(schema, task, &mut row, || pending.iter().collect()) {
                believed.push(&row)
            } else {
                self.census.wild_targets += 1
            }
        }
        for row in self.screen.released.take().iter() {
            self.census.wild_targets = self.census.wild_targets.saturating_sub(1);
            believed.push(row);
        }
        believed.iter().for_each(|row| self.census.measure(schema, row));
        believed
    }

    /// Class weights come from the model's own counts, so that every shard uses the same.
    fn weight(&self, row: &[f64]) -> f64 {
        self.model.context.weight_of(row)
    }

    /// Takes in the pending rows, and solves.
    fn newton_step(&mut self) -> Result<NewtonStep, Error> {
        self.flush()?;
        if self.census.rows == 0 {
            return Err(Error::NoRows);
        }
        let (size, outputs) = (self.network.units() + 1, self.outputs());
        let (description, ridge) = (self.network.describe(), self.network.ridge());
        let mut weights = description.bias;
        if let Hidden::Gaussians { units, .. } = description.hidden {
            weights.extend(units.into_iter().flat_map(|unit| unit.weights));
        }
        let (weights, penalty) =
            (Matrix::new(size, outputs, weights), Matrix::new(size, size, self.network.penalty()));
        let (pull, mut descent) = (penalty.view().times(weights.view()), self.slope.clone());
        descent.add(-ridge, &pull);

        // Over many rows, rounding in A outgrows λR. Damping on that scale leaves the weights that the
        // rows cannot tell apart as they were.
        let mut system = self.curvature.clone();
        system.add(ridge, &penalty);
        let trace: f64 = (0..size).map(|at| system[(at, at)]).sum();
        (0..size).for_each(|at| system[(at, at)] += 1e-13 * trace);
        let change = Cholesky::new(&system)?.solve(descent.clone());
        let gain = change.dot(&descent) / (self.loss + ridge * weights.dot(&pull)).max(f64::MIN_POSITIVE);
        Ok(NewtonStep { weights, change, gain })
    }

    fn network_after(&self, step: &NewtonStep, share: f64) -> Result<GainModel, Error> {
        let mut weights = step.weights.clone();
        weights.add(share, &step.change);
        Ok(self.network.with_weights(self.outputs(), weights.values())?)
    }

    fn model_after(&self, step: &NewtonStep, share: f64) -> Result<Model, Error> {
        let mut model = self.model.clone();
        model.blend = Blend::new(Box::new(self.network_after(step, share)?), None);
        Ok(model)
    }

    /// The share of the step to take, and what the network then makes of the rows held out.
    ///
    /// A step takes no account of rows that it pushes into the margin, so it is halved while it
    /// leaves those rows clearly worse off.
    fn judge_step(&self, step: &NewtonStep) -> Result<(f64, HeldOut), Error> {
        let loss = |held_out: &HeldOut| {
            let mut scores = held_out.outputs.clone();
            let rows = self.held_out.iter().zip(scores.chunks_mut(self.outputs()));
            rows.map(|(row, f)| self.weight(row) * shortfall(Target::Class(Schema::class(row)), f))
                .sum::<f64>()
        };
        let (before, mut share) = (self.predict_held_out(&self.network)?, 1.0);
        loop {
            let after = self.predict_held_out(&self.network_after(step, share)?)?;
            if self.model.task() == Task::Regress || loss(&after) <= 1.02 * loss(&before) || share < 0.1 {
                return Ok((share, after));
            }
            share /= 2.0;
        }
    }

    fn predict_held_out(&self, network: &GainModel) -> Result<HeldOut, Error> {
        let (mut xs, mut targets, encoder) = (Vec::new(), Vec::new(), &self.model.encoder);
        let is_believed = |row: &&[f64]| !self.screen.rejects(&self.model.context.schema, row);
        for row in self.held_out.iter().filter(is_believed) {
            encoder.encode(row, &mut xs);
            encoder.encode_targets(row, &mut targets);
            let classes = (0..self.outputs()).filter(|_| encoder.task == Task::Classify);
            targets.extend(classes.map(|output| Target::Class(Schema::class(row)).coded(output)));
        }
        let mut outputs = vec![0.0; targets.len()];
        network.predict_batch(&xs, &mut outputs)?;
        Ok(HeldOut { outputs, targets })
    }
}
