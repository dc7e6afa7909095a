//! A frozen model that predicts named rows.

mod batch;
pub mod blend;
pub mod calibration;
pub mod context;
pub mod file;
pub mod history;
mod migration;
pub mod novelty;
pub mod overlap;
pub mod positive;
pub mod prediction;
mod profile;
pub mod sequence;
pub mod stated;
mod storage;

use std::path::Path;
use std::sync::Arc;

use learner::theory::{Check, Test};
use learner::{Archive, HeldOut, Predictor, Tally, Task};
use metacog::rows::Rows;

pub use self::batch::Batch;
pub use self::blend::Blend;
use self::profile::Profile;
pub use self::profile::Support;
use crate::auto::AutoModel;
use crate::columns::encoder::{Code, Encoder, Feature, Repairs, Scale};
use crate::columns::schema::UNLISTED;
use crate::columns::screen::{is_surely_code, load_codes, save_codes};
use crate::model::calibration::Calibration;
use crate::model::context::Context;
use crate::model::file::{Contents, File};
use crate::model::history::{History, Stretch};
use crate::model::novelty::{Familiarity, ranges};

use crate::quantile::{around, check_level};
use crate::registry::{Entry, InputRange, Settings};
use crate::{Column, Error, Kind, Prediction, Value};

/// Predicts rows in the user's own names and units. It holds no buffer of training rows, though
/// the centres of units may be training rows.
#[derive(Clone)]
pub struct Model {
    pub(crate) context: Context,
    pub(crate) encoder: Encoder,
    pub(crate) blend: Blend,
    pub(crate) calibration: Calibration,
    /// The values of inputs that are read as blank, each after its column.
    pub(crate) error_codes: Vec<(usize, f64)>,
    pub(crate) profile: Profile,
    pub(crate) observed: stated::Observations,
    history: History,
    pub(crate) inner: sequence::Inner,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model")
            .field("learner", &self.learner().name)
            .field("task", &self.task())
            .field("inputs", &self.inputs())
            .field("targets", &self.targets())
            .field("units", &self.units())
            .finish_non_exhaustive()
    }
}

/// What a model makes of an input column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A number.
    Number,
    /// A category.
    Category,
    /// A date or time that bears on the target.
    Time,
    /// A date or time that showed no bearing on the target, and is left out.
    Stamp,
    /// A name or number for each row, which is left out.
    Identifier,
    /// It never varied.
    Constant,
    /// It never had a value.
    Empty,
}

impl Role {
    /// Whether the column can affect a prediction. If not, [`Value::Missing`] may stand in for it.
    pub fn is_used(self) -> bool {
        matches!(self, Self::Number | Self::Category | Self::Time)
    }
}

impl Model {
    /// `held_out` calibrates it, and `remembered` are the rows that it keeps a profile of.
    pub(crate) fn new(
        context: &Context,
        encoder: &Encoder,
        blend: Blend,
        held_out: &HeldOut,
        remembered: &Rows,
        history: History,
    ) -> Result<Self, Error> {
        let profile = Profile::of(remembered, encoder, blend.main())?;
        let (mut xs, mut typical) = (Vec::new(), Vec::new());
        if encoder.task == Task::Classify
            && blend.main().sharpness().is_none()
            && context.options.order == crate::Order::Shuffled
        {
            remembered.iter().for_each(|row| _ = encoder.encode(row, &mut xs));
            typical.resize(remembered.len() * blend.main().shape().outputs, 0.0);
            blend.predict_batch(&xs, &mut typical)?;
        }
        let (encoder, mut blend) = with_named_levels(context, encoder.clone(), blend);
        let (encoder, schema) = encoder.pruned(&context.schema);
        let mut context = Context { schema, decisions: None, ..context.clone() };
        context.census.publish(&encoder);
        let known = blend.main().sharpness().filter(|_| blend.recent().is_none());
        let calibration = Calibration::fit(held_out, &mut blend, &context, &typical, known);
        Ok(Self {
            context,
            encoder,
            blend,
            calibration,
            error_codes: Vec::new(),
            observed: Default::default(),
            profile,
            history,
            inner: Default::default(),
        })
    }

    /// Predicts one row, whose cells are in the order of [`Model::inputs`].
    pub fn predict(&self, inputs: &[Value<'_>]) -> Result<Prediction, Error> {
        let mut batch = self.batch();
        batch.push(inputs)?;
        Ok(batch.predict()?.pop().unwrap_or_default())
    }

    /// A way to predict many rows at once, which is faster. A few hundred at a time is enough.
    pub fn batch(&self) -> Batch<'_> {
        Batch::new(self)
    }

    /// An interval for each target of `prediction` that should hold the truth a share `level` of the time.
    ///
    /// It is empty if the model learnt too few rows to have made any error.
    pub fn intervals(&self, prediction: &Prediction, level: f64) -> Result<Vec<(f64, f64)>, Error> {
        check_level(level)?;
        if self.task() == Task::Classify {
            return Err(Error::IntervalNeedsRegression);
        }
        let interval = |(output, ((&value, scale), floor)): (usize, ((&f64, &Scale), f64))| {
            let spread = prediction.spreads.get(output).unwrap_or(&scale.spread);
            let (low, high) = around(value, self.calibration.half_width(output, level)? * spread);
            Some((low.max(floor), high))
        };
        Ok(prediction
            .values
            .iter()
            .zip(&self.encoder.targets)
            .zip(self.context.floors())
            .enumerate()
            .filter_map(interval)
            .collect())
    }

    /// Writes a model file atomically, and returns its size in bytes.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<usize, Error> {
        self.to_file().write(path)
    }

    /// The form that is stored.
    pub fn to_file(&self) -> File {
        let archive = Archive::of(|to| {
            self.encoder.save(&mut to.section("encoder"));
            self.blend.save(to);
            save_codes(&self.error_codes, to);
            self.calibration.save(&mut to.section("calibration"));
            self.profile.save(&mut to.section("profile"));
            self.observed.save(&mut to.section("observed"));
            self.history.save(&mut to.section("history"));
            self.inner.save(to);
        });
        File::new(Contents::Model, &self.context, archive)
    }

    /// Reads what [`Model::to_file`] gave.
    pub(crate) fn read(file: &File) -> Result<Self, Error> {
        Self::read_to_depth(file, 2)
    }

    fn read_to_depth(file: &File, depth: usize) -> Result<Self, Error> {
        let (context, from) = (file.context()?, file.archive.reader());
        let encoder = Encoder::load(&from.section("encoder"), &context.schema)?;
        let blend = Blend::load(&from, context.entry)?;
        context.check_shape(&from, blend.main().shape(), &encoder)?;
        let cells = AutoModel::of(blend.main()).map(|auto| auto.trees.shape().inputs);
        from.ensure(
            "encoder",
            cells.is_none_or(|cells| encoder.gives_cells && cells == encoder.codes.len()),
            "does not fit the trees",
        )?;
        let mut fits = true;
        blend.main().with_tests(&mut |test| fits &= encoder.gives_cells && test.input < encoder.codes.len());
        from.ensure("encoder", fits, "does not fit the rules")?;
        from.ensure("encoder", context.schema.task == Some(encoder.task), "is for another task")?;
        let model = Self {
            error_codes: load_codes(&from, &context.schema)?,
            calibration: Calibration::load(&from.section("calibration"), encoder.targets.len())?,
            profile: Profile::load(&from.section("profile"), encoder.width(), blend.main().units())?,
            observed: stated::Observations::load(&from.section("observed"), blend.main())?,
            history: History::load(&from.section("history"))?,
            context,
            encoder,
            blend,
            inner: Default::default(),
        };
        Ok(Self { inner: sequence::Inner::load(&from, &model, depth)?, ..model })
    }
}

/// What the model takes and gives.
impl Model {
    /// What it predicts.
    pub fn task(&self) -> Task {
        self.encoder.task
    }

    /// The input columns, used or not.
    pub fn inputs(&self) -> &[Column] {
        &self.context.schema.inputs
    }

    /// What it makes of each input column.
    pub fn roles(&self) -> Vec<Role> {
        let role = |code: &Code| match code {
            Code::Identifier => Role::Identifier,
            Code::Empty => Role::Empty,
            Code::Number(_) if code.is_used() => Role::Number,
            Code::Number(_) => Role::Constant,
            Code::Category(levels) if levels.is_empty() => Role::Identifier,
            Code::Category(_) => Role::Category,
            Code::Time(..) if code.is_used() => Role::Time,
            Code::Time(..) => Role::Stamp,
        };
        let mut roles: Vec<_> = self.encoder.codes.iter().map(role).collect();
        for input in self.cells_used() {
            roles[input] = match self.inputs()[input].kind {
                Kind::Text => Role::Category,
                Kind::Time => Role::Time,
                Kind::Number | Kind::Unknown => Role::Number,
            };
        }
        roles
    }

    /// The input columns whose own cells its trees or its tests read. One may come twice.
    pub fn cells_used(&self) -> Vec<usize> {
        let mut inputs = Vec::from_iter(self.auto().into_iter().flat_map(|auto| auto.trees.inputs_used()));
        self.network().with_tests(&mut |test| inputs.push(test.input));
        inputs
    }

    /// The levels of an input column that it tells apart.
    pub fn levels(&self, input: usize) -> &[Arc<str>] {
        self.context.schema.levels.get(input).map_or(&[], |levels| levels.spellings())
    }

    /// The least and greatest value learnt of a column of numbers or times.
    pub fn range(&self, input: usize) -> Option<(f64, f64)> {
        let census = &self.context.census;
        Some((*census.lows.get(input)?, *census.highs.get(input)?)).filter(|(low, high)| low <= high)
    }

    /// The values of an input column that were taken for error codes, and that it reads as blank.
    pub fn error_codes(&self, input: usize) -> impl Iterator<Item = f64> {
        self.error_codes.iter().filter(move |(column, _)| *column == input).map(|&(_, value)| value)
    }

    /// Blanks those in a stored row, and any far value that can only be a code, though training never met it.
    pub(crate) fn blank_codes(&self, row: &mut [f64]) {
        for &(column, value) in &self.error_codes {
            row[column] = if row[column] == value { f64::NAN } else { row[column] };
        }
        for (cell, code) in row.iter_mut().zip(&self.encoder.codes) {
            let is_far = matches!(code, Code::Number(scale) if (*cell - scale.centre).abs() > self.clip() * scale.spread);
            if is_far && self.tail() > 0.0 && is_surely_code(*cell) {
                *cell = f64::NAN;
            }
        }
    }

    /// The names of the targets.
    pub fn targets(&self) -> &[String] {
        &self.context.schema.targets
    }

    /// The class labels, in the order of [`Prediction::probabilities`]: that of first appearance.
    pub fn labels(&self) -> &[Arc<str>] {
        let labels = self.context.schema.labels.spellings();
        &labels[..labels.len().min(self.network().shape().outputs)]
    }

    /// The position of a label, however it is spelled.
    pub fn class_of(&self, label: Value<'_>) -> Option<usize> {
        self.context
            .schema
            .labels
            .find(&crate::columns::value::spelling(label)?)
            .filter(|&class| class < self.labels().len())
    }
}

/// How it was learnt.
impl Model {
    /// The learner.
    pub fn learner(&self) -> &'static Entry {
        self.context.entry
    }

    /// Every setting of the learner.
    pub fn settings(&self) -> &Settings {
        self.context.settings_for(self.task())
    }

    /// The options that it was trained with.
    pub fn options(&self) -> &crate::Options {
        &self.context.options
    }

    /// Hidden units or rules.
    pub fn units(&self) -> usize {
        self.network().units()
    }

    /// Rows that had a target.
    pub fn rows_seen(&self) -> u64 {
        self.context.census.rows
    }

    /// Rows that were not learnt for want of a target, or for a weight of 0.
    pub fn rows_without_target(&self) -> u64 {
        self.context.census.rows_without_target
    }

    /// Whether its rows had weights. Its class frequencies and target means then go by those.
    pub fn is_weighted(&self) -> bool {
        self.context.census.is_weighted
    }

    /// Input cells of the training rows that could not be used as they were.
    pub fn repairs(&self) -> Repairs {
        self.context.census.repairs
    }

    /// Rows that were not learnt, because a target was taken for an error code.
    pub fn wild_targets(&self) -> u64 {
        self.context.census.wild_targets
    }

    /// What the learner did with its rows.
    pub fn tally(&self) -> Tally {
        self.history.tally()
    }

    /// The same over time, with the error and size.
    pub fn history(&self) -> Vec<Stretch> {
        self.history.stretches(self.task())
    }

    /// The share of the training rows that had each label.
    pub fn class_frequencies(&self) -> Vec<f64> {
        self.context.census.frequencies(self.labels().len(), &[])
    }

    /// The mean of each regression target over the training rows.
    pub fn target_means(&self) -> &[f64] {
        &self.context.census.target_means[..self.encoder.targets.len()]
    }
}

/// Its inner workings, in the learner's own coordinates.
impl Model {
    /// The learner's model.
    pub fn network(&self) -> &dyn learner::Model {
        self.blend.main()
    }

    /// Its trees and Gaussians, if it is of `auto` or `gain-trees`. The trees' inputs are the columns, and their
    /// levels are numbered as in [`Model::levels`].
    pub fn auto(&self) -> Option<&AutoModel> {
        AutoModel::of(self.network())
    }

    /// Whether its label is the one that is most probable for its [frequency](Model::class_frequencies).
    pub fn balances_labels(&self) -> bool {
        self.context.balances_labels() || (self.options().balance && !self.blend.offsets.is_empty())
    }

    /// The least that each regression target may be predicted to be.
    pub fn floors(&self) -> Vec<f64> {
        self.context.floors().take(self.encoder.targets.len()).collect()
    }

    /// The network with the short-memory model that a stream which followed drift mixes into it.
    pub fn blend(&self) -> &Blend {
        &self.blend
    }

    /// How each of the network's inputs is derived.
    pub fn features(&self) -> Vec<Feature> {
        self.encoder.features(&self.context.schema)
    }

    /// The size c beyond which a scaled number is compressed.
    pub fn clip(&self) -> f64 {
        self.encoder.limit()
    }

    /// w: a scaled number z beyond c is fed as `c + w ln(1 + (z − c) / w)`. If w is 0, it is fed as c.
    pub fn tail(&self) -> f64 {
        if self.encoder.clip { self.encoder.tail } else { 0.0 }
    }

    /// How each of the network's outputs is turned into a target's units; empty for classes.
    pub fn target_scales(&self) -> &[Scale] {
        &self.encoder.targets
    }

    /// τ in `softmax(τ · outputs)`, which gives the probabilities for rows that are not novel.
    pub fn sharpness(&self) -> f64 {
        self.calibration.sharpness
    }

    /// The network's inputs for a row: its [features](Model::features), and then its cells if the learner reads those.
    pub fn encode(&self, inputs: &[Value<'_>]) -> Result<Vec<f64>, Error> {
        let (mut row, mut x) = (Vec::new(), Vec::new());
        self.context.schema.read_inputs(inputs, &mut row)?;
        self.blank_codes(&mut row);
        self.encoder.encode(&row, &mut x);
        Ok(x)
    }

    /// The network's inputs at the middles of a few clusters of training rows.
    pub fn typical_inputs(&self) -> impl Iterator<Item = &[f64]> {
        self.profile.clusters.means()
    }

    /// What its [novelty](Prediction::novelty) is measured by.
    pub fn familiarity(&self) -> Familiarity {
        let clusters = self.profile.finest();
        let means = clusters.means().filter(|_| clusters.radius > 0.0).map(Vec::from).collect();
        Familiarity {
            means,
            radii: clusters.widths.iter().map(|width| width * clusters.radius).collect(),
            ranges: ranges(&self.encoder, &self.context.census).collect(),
        }
    }

    /// The same model, but that only the columns' ranges measure its novelty. That makes an export smaller.
    #[must_use]
    pub fn without_clusters(mut self) -> Self {
        self.profile.ignore_clusters();
        self
    }

    /// For each rule, how it fared on a sample of the training rows. Empty for other kinds of unit.
    pub fn support(&self) -> &[Support] {
        &self.profile.support
    }
}

/// Has the encoder keep the names of the levels that the learner's model tells apart by its cells, and numbers
/// them there as they will be once the other names are gone.
fn with_named_levels(context: &Context, mut encoder: Encoder, blend: Blend) -> (Encoder, Blend) {
    let is_text = |input: usize| context.schema.inputs[input].kind == Kind::Text;
    let mut keep = |test: &mut Test| {
        if let (Check::Among { values, .. }, true) = (&test.check, is_text(test.input)) {
            encoder.add_levels(test.input, values.iter().map(|&level| level as usize));
        }
    };
    if blend.main().with_tests(&mut keep).is_some() {
        let renumbered = blend.main().with_tests(&mut |test| {
            if let (Check::Among { values, .. }, true) = (&mut test.check, is_text(test.input)) {
                values.iter_mut().for_each(|level| {
                    *level =
                        encoder.pruned_level(test.input, *level as usize).map_or(UNLISTED, |new| new as f64)
                });
            }
        });
        return (encoder, renumbered.map_or(blend.clone(), |main| blend.with_main(main)));
    }
    let Some(mut auto) = AutoModel::of(blend.main()).cloned() else {
        // Another learner's levels cannot be numbered anew, so they all stay.
        for (column, levels) in
            context.schema.levels.iter().enumerate().filter(|_| context.entry.inputs == InputRange::Cells)
        {
            encoder.add_levels(column, 0..levels.len());
        }
        return (encoder, blend);
    };
    auto.trees.pool_rare_levels(|column| context.schema.levels.get(column).map_or(0, |levels| levels.len()));
    auto.trees.visit_levels(|column, level| encoder.add_levels(column, level.iter().copied()));
    auto.trees.renumber_levels(|column, level| encoder.pruned_level(column, level));
    (encoder, blend.with_main(Box::new(auto)))
}
