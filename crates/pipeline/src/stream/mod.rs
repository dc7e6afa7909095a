//! Predicting each row of a live feed before learning it.

mod answering;
mod conformal;
mod council;
mod fleet;
mod keys;
mod lags;
mod saving;
mod waiting;

use std::sync::Arc;

use learner::{Task, best_class, require};
use metacog::calibration::RunningSharpness;
use metacog::rows::Rows;

use self::conformal::Conformal;
use self::council::Council;
pub use self::fleet::Fleet;
use self::keys::Keys;
pub use self::keys::Reply;
use self::lags::Lags;
use self::waiting::{Waiting, WaitingRows};
use crate::columns::dictionary::Dictionary;
use crate::columns::schema::Schema;
use crate::limits::{MAX_DELAY, MAX_FEATURES, MAX_WAITING};
use crate::model::context::Context;
use crate::quantile::check_level;
use crate::train::engine::{Engine, Timing};
use crate::{Column, Error, Lag, Model, Options, Order, Prediction, Trainer, Value};

const LATE_TARGETS: Error = Error::Recurrent("its targets cannot come late; choose another learner");

/// How a [`Stream`] treats time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StreamOptions {
    /// Follow drift with a [`Tracker`](crate::tracking::Tracker), and look for lags.
    pub track: bool,
    /// Lean on the last targets to arrive.
    pub last_label: bool,
    /// Hold each target back until this many more rows have been predicted.
    pub delay: usize,
    /// The share of regression targets that [`Stream::intervals`] should hold.
    pub interval: Option<f64>,
}

impl Default for StreamOptions {
    fn default() -> Self {
        Self { track: true, last_label: true, delay: 0, interval: None }
    }
}

/// A trainer for rows whose order is time: it answers from the second row on, and follows drift.
///
/// ```
/// # extern crate pipeline as seqcog;
/// use seqcog::{Options, Stream, StreamOptions};
///
/// let mut stream = Stream::new(["load"], ["heat"], Options::learner("linear"), StreamOptions::default())?;
/// for row in 0..300 {
///     let load = (row as f64).sin();
///     let prediction = stream.step(&[load.into()], &[(20.0 + 3.0 * load).into()])?;
///     assert!(row < 100 || (prediction.values[0] - 20.0 - 3.0 * load).abs() < 0.1);
/// }
/// # Ok::<(), seqcog::Error>(())
/// ```
pub struct Stream {
    trainer: Trainer,
    options: StreamOptions,
    /// Rows whose targets are known but delayed, and the weight of each class among them.
    delayed: WaitingRows,
    withheld: Vec<f64>,
    /// Rows whose targets are still to come, and their keys.
    held: WaitingRows,
    keys: Keys,
    most_waiting: usize,
    lags: Option<Lags>,
    council: Council,
    /// What it shares with its fleet, if it is in one.
    tie: Option<fleet::Tie>,
    sharpness: RunningSharpness,
    /// One for each target's errors, and then one for each's errors over their spreads.
    conformal: Vec<Conformal>,
    /// Those of the latest prediction.
    intervals: Vec<(f64, f64)>,
    /// Drifts noticed, over all the trackers that there have been.
    drifts: u64,
}

impl Stream {
    /// As [`Trainer::new`]; the order in `options` is not used.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<Column>>,
        targets: impl IntoIterator<Item = impl Into<String>>,
        options: Options,
        stream_options: StreamOptions,
    ) -> Result<Self, Error> {
        Self::from_trainer(
            Trainer::new(inputs, targets, Options { order: Order::Live, ..options })?,
            stream_options,
        )
    }

    /// Goes on from whatever a trainer has taken.
    pub fn from_trainer(mut trainer: Trainer, options: StreamOptions) -> Result<Self, Error> {
        require::within("delay", options.delay, 0..=MAX_DELAY)?;
        options.interval.map(check_level).transpose()?;
        if trainer.is_recurrent && options.delay > 0 {
            return Err(LATE_TARGETS);
        }
        trainer.catch_up()?;
        trainer.context.options.order = Order::Live;
        if let Some(engine) = &mut trainer.engine {
            engine.set_tracking(&trainer.context, options.track, options.last_label)?;
        }
        let conformal = vec![Conformal::new(options.interval.is_some()); 2 * trainer.targets().len()];
        let Context { schema, options: learning, .. } = &trainer.context;
        // A label that is chosen for balance is not the most probable, so it cannot be mixed.
        let has_lags = options.track
            && !trainer.is_recurrent
            && !learning.balance
            && schema.inputs.len() <= lags::MOST_INPUTS;
        Ok(Self {
            lags: has_lags.then(|| Lags::new(schema)),
            trainer,
            options,
            delayed: WaitingRows::new(),
            withheld: Vec::new(),
            held: WaitingRows::new(),
            keys: Keys::default(),
            most_waiting: MAX_WAITING,
            council: Council::new(0.0)?,
            tie: None,
            sharpness: RunningSharpness::default(),
            conformal,
            intervals: Vec::new(),
            drifts: 0,
        })
    }

    /// The same, going by each row alone.
    pub fn without_lags(self) -> Self {
        Self { lags: None, ..self }
    }

    /// Predicts a row, and then takes its targets, which may be missing.
    pub fn step(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<Prediction, Error> {
        let (mut row, number) =
            (Vec::with_capacity(self.trainer.context.schema.width()), self.trainer.rows_taken() + 1);
        let labelled = self.trainer.admit(inputs, targets, &mut row)?;
        let (prediction, promise) = self.ask(&row[..inputs.len()], number, labelled)?;
        if labelled {
            self.trainer.context.census.count(&row);
            if self.options.delay == 0 && self.delayed.is_empty() {
                self.deliver(number, Waiting { row, promise })?;
                return self.advance_lags().map(|()| prediction);
            }
            self.withhold(number, Waiting { row, promise });
        }
        if !self.deliver_delayed(number.saturating_sub(self.options.delay as u64))? {
            self.pass();
        }
        self.advance_lags().map(|()| prediction)
    }

    fn advance_lags(&mut self) -> Result<(), Error> {
        let task = self.task();
        self.lags.iter_mut().try_for_each(|lags| lags.advance(&self.trainer.context, task, self.options))
    }

    fn withhold(&mut self, number: u64, waiting: Waiting) {
        let class = Schema::class(&waiting.row);
        self.withheld.resize(self.withheld.len().max(class + 1), 0.0);
        self.withheld[class] += Schema::weight(&waiting.row);
        self.delayed.insert(number, waiting);
    }

    /// Learns the delayed rows up to that number, and says whether there were any.
    fn deliver_delayed(&mut self, last: u64) -> Result<bool, Error> {
        let before = self.delayed.len();
        while let Some(due) = self.delayed.first_entry().filter(|due| *due.key() <= last) {
            let (number, waiting) = due.remove_entry();
            self.withheld[Schema::class(&waiting.row)] -= Schema::weight(&waiting.row);
            self.deliver(number, waiting)?;
        }
        Ok(self.delayed.len() < before)
    }

    /// Notes that a row went by and no target arrived.
    fn pass(&mut self) {
        self.trainer.engine.iter_mut().for_each(Engine::pass);
    }

    /// Predicts a row that has no target yet. Under a `number`, it waits for one.
    fn hold(&mut self, number: Option<u64>, inputs: &[Value<'_>]) -> Result<Prediction, Error> {
        if self.trainer.is_recurrent {
            return Err(LATE_TARGETS);
        }
        let (Context { schema, census, .. }, mut row) = (&mut self.trainer.context, Vec::new());
        schema.read_inputs(inputs, &mut row)?;
        number.inspect(|_| schema.admit_levels(inputs, &mut row));
        census.rows_without_target += 1;
        self.trainer.next_row();
        let (prediction, promise) = self.ask(&row, number.unwrap_or(0), number.is_some())?;
        self.held.extend(number.map(|number| (number, Waiting { row, promise })));
        self.pass();
        self.advance_lags().map(|()| prediction)
    }

    /// Learns the targets of a row that is held, if it is. Gives what [`Stream::deliver`] does.
    fn settle(&mut self, number: u64, targets: &[Value<'_>]) -> Result<Option<f64>, Error> {
        let Some(mut row) = self.held.get(&number).map(|waiting| waiting.row.clone()) else {
            return Ok(None);
        };
        let next = self.trainer.next_row();
        let Context { schema, census, .. } = &mut self.trainer.context;
        if !schema.admit_targets(targets, next, &mut row)? {
            return Ok(None);
        }
        census.sketch.add(schema.inputs_of(&row).iter().chain(targets));
        census.count(&row);
        let promise = self.held.remove(&number).and_then(|waiting| waiting.promise);
        self.deliver(number, Waiting { row, promise })
    }

    /// Adds inputs after the others, as if they had been missing from every row so far.
    ///
    /// Each is used from its first value on, and what has been learnt is kept.
    /// A stream with a delay refuses.
    pub fn add_inputs(&mut self, inputs: impl IntoIterator<Item = impl Into<Column>>) -> Result<(), Error> {
        require::that("delay", self.options.delay, self.options.delay == 0, "0 for inputs to be added")?;
        let Trainer { context, deck, engine, .. } = &mut self.trainer;
        let added: Vec<Column> = inputs.into_iter().map(Into::into).collect();
        let (at, count) = (context.schema.inputs.len(), added.len());
        if at + count > MAX_FEATURES {
            return Err(Error::TooManyFeatures(at + count));
        }
        context.schema.inputs.extend(added);
        let widened = engine.iter_mut().try_for_each(|engine| engine.widen(context, count));
        widened.inspect_err(|_| context.schema.inputs.truncate(at))?;
        let Context { schema, census, .. } = context;
        schema.levels.resize(at + count, Dictionary::new(schema.keep_case));
        census.lows.resize(at + count, f64::MAX);
        census.highs.resize(at + count, f64::MIN);
        deck.rows.widen(at, count, f64::NAN);
        self.trainer.identity = Arc::default();
        self.held.values_mut().for_each(|waiting| waiting.row.resize(at + count, f64::NAN));
        self.lags.take_if(|_| at + count > lags::MOST_INPUTS);
        self.lags.iter_mut().for_each(|lags| lags.widen(count));
        Ok(())
    }

    /// An interval for each target of the row that [`Stream::step`] last predicted, as wide as that row needs.
    /// There are none unless [`StreamOptions::interval`] is set and some errors have been seen.
    pub fn intervals(&self) -> &[(f64, f64)] {
        &self.intervals
    }

    /// Half the width of an interval around the next prediction of each target, whatever its row.
    pub fn half_widths(&self) -> impl Iterator<Item = f64> {
        self.conformal[..self.conformal.len() / 2]
            .iter()
            .filter_map(|conformal| conformal.half_width(self.options.interval?))
    }

    /// Learns a row whose target has arrived. Gives the squared error that a frozen model would have made on it.
    fn deliver(&mut self, number: u64, Waiting { mut row, promise }: Waiting) -> Result<Option<f64>, Error> {
        let Trainer { context, engine, .. } = &mut self.trainer;
        let engine = match engine {
            Some(engine) => engine,
            None => {
                let mut first = Rows::new(row.len());
                first.push(&row);
                let engine = engine.insert(Engine::start(context, &first)?);
                engine.set_tracking(context, self.options.track, self.options.last_label)?;
                engine
            }
        };
        let (generation, drifts) = (engine.generation, engine.champion.tracker.drifts());
        let advice = promise
            .as_ref()
            .filter(|promise| promise.generation == generation)
            .map(|promise| &promise.advice);
        let (class, encoder) = (Schema::class(&row), &engine.champion.encoder);
        let frozen = advice.map(|advice| match encoder.task {
            Task::Classify => f64::from(best_class(advice.steady()) != Some(class)),
            Task::Regress => {
                let guesses =
                    encoder.targets.iter().zip(advice.steady()).map(|(scale, &output)| scale.undo(output));
                guesses
                    .zip(context.schema.target_values(&row))
                    .map(|(guess, truth)| (guess - truth).powi(2))
                    .sum::<f64>()
                    .min(1e250)
            }
        });
        let is_believed = engine.take(context, &mut row, Timing::Now(advice))?;
        self.drifts +=
            u64::from(engine.generation == generation && engine.champion.tracker.drifts() > drifts);
        if !is_believed {
            self.lags.iter_mut().for_each(|lags| lags.forget(number));
            return Ok(None);
        }
        let (task, truths, mut errors) =
            (engine.champion.encoder.task, context.schema.target_values(&row), None);
        if let Some(promise) = promise {
            if let Some((values, spreads)) = promise.values.split_at_checked(truths.len()) {
                errors = self
                    .council
                    .learn(&promise.opinions, |target| truths.get(target).copied().unwrap_or(0.0))?;
                let sizes = values.iter().zip(truths).map(|(value, truth)| (value - truth).abs());
                let sizes = sizes.clone().chain(sizes.zip(spreads).map(|(size, spread)| size / spread));
                for (at, (conformal, size)) in self.conformal.iter_mut().zip(sizes).enumerate() {
                    conformal.observe(
                        size.min(1e300),
                        self.options.interval.zip(promise.half_widths.get(at).copied()),
                    );
                }
            } else {
                errors = self.council.learn(&promise.opinions, |output| f64::from(output == class))?;
                if !promise.advice.is_own() || engine.champion.tracker.predictor().sharpness().is_none() {
                    self.sharpness.observe_weighted(
                        promise.advice.outputs(),
                        class,
                        context.census.relative_weight(&row),
                    );
                }
            }
        }
        if let Some(lags) = &mut self.lags {
            lags.learn(&context.schema, number, &row, errors, frozen)?;
            lags.review(context, task, self.options, self.council.weight(0));
        }
        self.tie.iter_mut().for_each(|tie| tie.arrivals.push((std::mem::take(&mut row), errors)));
        Ok(frozen)
    }

    /// The lags of inputs that it is using, and whether it is using the latest targets with them.
    pub fn lags(&self) -> (Vec<Lag>, bool) {
        self.lags.as_ref().map(|lags| lags.in_use(self.council.has_voice())).unwrap_or_default()
    }

    /// Whether any of these targets is a value that is being taken for an error code.
    pub fn is_error_code(&self, targets: &[Value<'_>]) -> bool {
        let is_code = |(target, column): (&Value<'_>, usize)| {
            self.trainer
                .engine
                .iter()
                .any(|engine| target.number("").is_ok_and(|value| engine.screen.is_code(column, value)))
        };
        targets.iter().zip(self.trainer.inputs().len()..).any(is_code)
    }

    /// As [`Trainer::weigh`]. A target that comes by key has the weight of the row that brings it.
    ///
    /// A stream with weights has no lags, as those are chosen and mixed in by their plain errors.
    pub fn weigh(&mut self, weight: f64) {
        self.lags.take_if(|_| weight != 1.0);
        self.trainer.weigh(weight);
    }

    /// As [`Trainer::at_line`].
    pub fn at_line(&mut self, line: u64) {
        self.trainer.at_line(line);
    }

    /// The columns, options and row counts.
    pub fn trainer(&self) -> &Trainer {
        &self.trainer
    }

    /// As [`Trainer::take_notes`].
    pub fn take_notes(&mut self) -> Vec<String> {
        self.trainer.take_notes()
    }

    /// The task that it is doing now. Until the first 200 targets have come, that may change.
    pub fn task(&self) -> Option<Task> {
        self.trainer.engine.as_ref().map(|engine| engine.champion.encoder.task).or(self.trainer.task())
    }

    /// The labels seen so far, in the order of [`Prediction::probabilities`].
    pub fn labels(&self) -> &[Arc<str>] {
        self.trainer.context.schema.labels.spellings()
    }

    /// The position of a label, however it is spelled.
    pub fn class_of(&self, label: Value<'_>) -> Option<usize> {
        self.trainer.context.schema.labels.find(&crate::columns::value::spelling(label)?)
    }

    /// The learner's hidden units or rules.
    pub fn units(&self) -> usize {
        self.trainer.engine.as_ref().map_or(0, |engine| engine.champion.tracker.predictor().units())
    }

    /// How many times the learner's error has jumped, which is the sign of drift.
    pub fn drifts(&self) -> u64 {
        self.drifts
    }

    /// A frozen model of the rows whose targets have arrived. The stream is not changed.
    pub fn model(&self) -> Result<Model, Error> {
        let engine = self
            .trainer
            .engine
            .as_ref()
            .filter(|engine| engine.remembered.shown() > 0)
            .ok_or(Error::NoRows)?;
        let mut model = engine.freeze(&self.trainer.context, None)?;
        model.inner.lagged = self.lags.as_ref().map(Lags::model).transpose()?.flatten().map(Arc::new);
        Ok(model)
    }

    /// Learns the targets that are still held back, and hands over the trainer, ready to finish. It has no lags.
    pub fn into_trainer(mut self) -> Result<Trainer, Error> {
        self.deliver_delayed(u64::MAX).map(|_| self.trainer)
    }

    /// Learns those targets, lets the learners finish, and gives the model and the last [notes](Stream::take_notes).
    pub fn finish(mut self) -> Result<(Model, Vec<String>), Error> {
        self.deliver_delayed(u64::MAX)?;
        let mut model = self.trainer.finish()?;
        model.inner.lagged = self.lags.map(Lags::finish).transpose()?.flatten().map(Arc::new);
        Ok((model, self.trainer.take_notes()))
    }
}

/// The probabilities, or else the values.
fn outputs_of(prediction: &Prediction) -> &[f64] {
    if prediction.values.is_empty() { &prediction.probabilities } else { &prediction.values }
}
