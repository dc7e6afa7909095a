//! Fitting the weights of an `auto`, `gain-trees` or `gain-rbf` model on more rows than it was trained on, in shards.
//!
//! The units, knots and cuts stay as they are. A pass over the rows gathers sums for one step on the learner's own loss.
//! They add across shards, so the result does not depend on how the rows were divided. Make further passes from
//! [`Refit::next_model`] until it gives none.
//!
//! ```
//! # extern crate pipeline as seqcog;
//! use seqcog::refit::Refit;
//! use seqcog::{Options, Trainer};
//!
//! let row = |row: u32| [f64::from(row * 37 % 1000) / 200.0].map(|x| ([x.into()], [x.sin().into()]))[0];
//! let mut sample = Trainer::new(["x"], ["y"], Options::learner("gain-rbf"))?;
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

mod gaussians;

use learner::{HeldOut, Sample, Task, require};
use metacog::rows::Rows;
use rbf_seq::gain::GainModel;
use tree::gain::Reweighing;

use crate::columns::census::Census;

use crate::columns::schema::check_length;
use crate::columns::screen::Screen;
use crate::columns::value::spelling;
use crate::model::Blend;
use crate::model::calibration::Calibration;
use crate::model::context::Context;
use crate::model::file::File;
use crate::train::contender::sample;
use crate::{Error, Model, Repairs, Value};

/// The learners whose weights can be refitted.
pub const LEARNERS: [&str; 3] = ["auto", "gain-trees", LEARNER];

/// The one of them that needs a single pass for values.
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
    census: Census,
    screen: Screen,
    gaussians: Option<gaussians::Sums>,
    trees: Option<Reweighing>,
    /// Rows not yet in the sums.
    pending: Rows,
    held_out: Rows,
}

impl Refit {
    /// Empty sums for a model, which must know every class.
    pub fn new(model: &Model) -> Result<Self, Error> {
        let name = model.learner().name;
        require::that(
            "learner",
            name,
            LEARNERS.contains(&name),
            format_args!("one of {} for a refit", LEARNERS.join(", ")),
        )?;
        let own = (model.network() as &dyn std::any::Any).downcast_ref::<GainModel>();
        let network = own.or_else(|| Some(&model.auto()?.gaussians.as_ref()?.network));
        let schema = &model.context.schema;
        Ok(Self {
            model: model.clone(),
            census: Census::new(schema),
            screen: Screen::new(schema),
            gaussians: network.cloned().map(gaussians::Sums::new),
            trees: model.auto().map(|auto| Reweighing::new(&auto.trees)),
            pending: Rows::new(schema.width()),
            held_out: Rows::new(schema.width()),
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
        row.extend([1.0, (self.census.rows + 1) as f64, class.unwrap_or(0) as f64]);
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
        self.gaussians.iter_mut().zip(&other.gaussians).for_each(|(ours, theirs)| ours.merge(theirs));
        self.trees.iter_mut().zip(&other.trees).for_each(|(ours, theirs)| ours.merge(theirs));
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
        let (model, gain) =
            self.stepped(self.held_out.clone(), None).map(|(model, gain, _)| (model, gain))?;
        Ok((gain >= LEAST_GAIN).then_some(model))
    }

    /// The model with its new weights. With no rows held out, it keeps the calibration that it had.
    pub fn finish(&mut self) -> Result<Model, Error> {
        let rows = self.held_out.clone();
        let (unseen, _, share) = self.stepped(rows.clone(), None)?;
        let held_out = self.predict(&unseen, &rows)?;
        self.pending = self.held_out.take();
        let mut model = self.stepped(rows, Some(share))?.0;
        if !held_out.targets.is_empty() {
            // New weights leave the Gaussians' sharpness out of date. That of trees alone is their loss's own.
            let known = model.network().sharpness().filter(|_| self.gaussians.is_none());
            model.calibration =
                Calibration::fit(&held_out, &mut model.blend, &model.context, &held_out.outputs, known);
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
        self.gaussians.iter().for_each(|sums| sums.save(&mut to));
        self.trees.iter().for_each(|sums| sums.save(&mut to.section("trees")));
        self.census.save(&mut to.section("census"));
        self.held_out.save(&mut to, "held_out");
        Ok(file)
    }

    /// Reads what [`Refit::to_file`] gave.
    pub fn from_file(file: &File) -> Result<Self, Error> {
        let (mut empty, from) =
            (Self::new(&Model::from_file(file)?)?, file.archive.reader().section("refit"));
        empty.gaussians.iter_mut().try_for_each(|sums| sums.restore(&from))?;
        Ok(Self {
            trees: empty
                .model
                .auto()
                .map(|auto| Reweighing::load(&from.section("trees"), &auto.trees))
                .transpose()?,
            census: Census::load(&from.section("census"), &empty.model.context.schema)?,
            held_out: empty.model.context.schema.load_rows(&from, "held_out")?,
            ..empty
        })
    }

    /// Adds the pending rows to the sums.
    fn flush(&mut self) -> Result<(), Error> {
        let rows = self.screened();
        let encoded = Encoded::of(&self.model, rows.iter());
        let samples = encoded.samples(&self.model);
        self.census.repairs += encoded.repairs;
        self.gaussians.iter_mut().try_for_each(|sums| sums.learn(&samples))?;
        if let Some((sums, auto)) = self.trees.as_mut().zip(self.model.auto()) {
            cells_of(&self.model, &samples)
                .into_iter()
                .try_for_each(|sample| sums.learn(&auto.trees, sample))?;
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

    fn believed<'a>(&self, rows: &'a Rows) -> Encoded<'a> {
        Encoded::of(
            &self.model,
            rows.iter().filter(|row| !self.screen.rejects(&self.model.context.schema, row)),
        )
    }

    /// Takes in the pending rows, and steps as far as the `sampled` rows allow, or for Gaussians by a given `share`.
    /// Returns the model, the share of the loss that the step promised to remove, and the Gaussians' share.
    fn stepped(&mut self, sampled: Rows, share: Option<f64>) -> Result<(Model, f64, f64), Error> {
        self.flush()?;
        if self.census.rows == 0 {
            return Err(Error::NoRows);
        }
        let encoded = self.believed(&sampled);
        let (samples, mut model) = (encoded.samples(&self.model), self.model.clone());
        let share = share
            .map(Ok)
            .or_else(|| Some(self.gaussians.as_ref()?.safe_share(&samples)))
            .transpose()?
            .unwrap_or(1.0);
        let (network, mut gain) = self.gaussians.as_ref().map(|sums| sums.step(share)).transpose()?.unzip();
        if let Some((sums, mut auto)) = self.trees.as_ref().zip(self.model.auto().cloned()) {
            let (trees, own) = sums.step(&auto.trees, &cells_of(&self.model, &samples))?;
            (auto.trees, gain) = (trees, Some(own.max(gain.unwrap_or(0.0))));
            auto.gaussians
                .iter_mut()
                .zip(network)
                .for_each(|(gaussians, network)| gaussians.network = network);
            model.blend = Blend::new(Box::new(auto), None);
        } else if let Some(network) = network {
            model.blend = Blend::new(Box::new(network), None);
        }
        model.blend.offsets.clone_from(&self.model.blend.offsets);
        Ok((model, gain.unwrap_or(0.0), share))
    }

    /// What a `model` makes of some `rows`.
    fn predict(&self, model: &Model, rows: &Rows) -> Result<HeldOut, Error> {
        let (encoded, network) = (self.believed(rows), model.network());
        let (width, mut held_out) = (network.shape().outputs, HeldOut::default());
        let (mut outputs, mut spreads) = (vec![0.0; width], vec![1.0; width]);
        for sample in encoded.samples(model) {
            network.predict(sample.x, &mut outputs)?;
            if model.task() == Task::Regress {
                network.spreads(sample.x, &outputs, &mut spreads)?;
            }
            held_out.outputs.extend(outputs.iter().zip(&spreads).map(|(output, spread)| output / spread));
            held_out
                .targets
                .extend(spreads.iter().enumerate().map(|(output, spread)| sample.y.coded(output) / spread));
        }
        Ok(held_out)
    }
}

/// Stored rows, with a model's inputs and targets for them.
struct Encoded<'a> {
    rows: Vec<&'a [f64]>,
    xs: Vec<f64>,
    ys: Vec<f64>,
    repairs: Repairs,
}

impl<'a> Encoded<'a> {
    fn of(model: &Model, rows: impl Iterator<Item = &'a [f64]>) -> Self {
        let mut encoded =
            Self { rows: rows.collect(), xs: Vec::new(), ys: Vec::new(), repairs: Repairs::default() };
        for row in &encoded.rows {
            encoded.repairs += model.encoder.encode(row, &mut encoded.xs);
            model.encoder.encode_targets(row, &mut encoded.ys);
        }
        encoded
    }

    /// Class weights come from the model's own counts, so that every shard uses the same.
    fn samples(&self, model: &Model) -> Vec<Sample<'_>> {
        let sample = |(at, row): (usize, &&[f64])| {
            sample(&model.encoder, &model.context, (&self.xs, &self.ys), at, row)
        };
        self.rows.iter().enumerate().map(sample).collect()
    }
}

/// The same rows as the trees read them.
fn cells_of<'a>(model: &Model, samples: &[Sample<'a>]) -> Vec<Sample<'a>> {
    samples.iter().map(|&sample| Sample { x: &sample.x[model.encoder.width()..], ..sample }).collect()
}
