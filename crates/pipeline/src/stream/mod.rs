//! Predicting each row of a live feed before learning it.

mod conformal;
mod waiting;

use learner::{Task, require};
use metacog::calibration::RunningSharpness;
use metacog::rows::Rows;

use self::conformal::Conformal;
use self::waiting::{Promise, Waiting, WaitingRows};
use crate::columns::dictionary::Dictionary;
use crate::columns::schema::Schema;
use crate::limits::{MAX_DELAY, MAX_FEATURES};
use crate::model::context::Context;
use crate::model::file::File;
use crate::model::novelty::beyond_range;
use crate::model::prediction::{Interpreter, spreads};
use crate::quantile::{around, check_level};
use crate::tracking::Advice;
use crate::train::engine::{Engine, Timing};
use crate::{Column, Error, Model, Options, Order, Prediction, Trainer, Value};

/// How a [`Stream`] treats time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StreamOptions {
    /// Follow drift with a [`Tracker`](crate::tracking::Tracker).
    pub track: bool,
    /// Let the tracker lean on the last target to arrive.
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
    waiting: WaitingRows,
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
        trainer.catch_up()?;
        trainer.context.options.order = Order::Live;
        if let Some(engine) = &mut trainer.engine {
            engine.set_tracking(&trainer.context, options.track, options.last_label)?;
        }
        let conformal = vec![Conformal::default(); 2 * trainer.targets().len()];
        Ok(Self {
            trainer,
            options,
            waiting: WaitingRows::default(),
            sharpness: RunningSharpness::default(),
            conformal,
            intervals: Vec::new(),
            drifts: 0,
        })
    }

    /// Predicts a row, and then takes its targets, which may be missing.
    pub fn step(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<Prediction, Error> {
        let mut row = Vec::with_capacity(self.trainer.context.schema.width());
        let labelled = self.trainer.admit(inputs, targets, &mut row)?;
        let (prediction, advice) = self.answer(&row[..inputs.len()])?;
        let half_widths: Vec<_> = self
            .conformal
            .iter()
            .map_while(|conformal| conformal.half_width(self.options.interval?))
            .collect();
        let interval = |(target, (&value, floor)): (usize, (&f64, f64))| {
            let scaled = half_widths.get(targets.len() + target).zip(prediction.spreads.get(target));
            let (low, high) = around(
                value,
                scaled.map(|(half, spread)| half * spread).or(half_widths.get(target).copied())?,
            );
            Some((low.max(floor), high))
        };
        self.intervals = prediction
            .values
            .iter()
            .zip(self.trainer.context.floors())
            .enumerate()
            .filter_map(interval)
            .collect();
        if labelled {
            self.trainer.context.census.count(&row);
            let promise = advice.map(|advice| Promise {
                advice,
                generation: self.trainer.engine.as_ref().map_or(0, |engine| engine.generation),
                values: [&prediction.values[..], &prediction.spreads].concat(),
                half_widths,
            });
            self.waiting.push(Waiting { arrived: self.trainer.rows_taken(), row, promise });
        }
        let mut silent = true;
        while let Some(due) = self
            .waiting
            .pop_if_arrived_by(self.trainer.rows_taken().saturating_sub(self.options.delay as u64))
        {
            self.deliver(due)?;
            silent = false;
        }
        self.trainer.engine.iter_mut().filter(|_| silent).for_each(|engine| engine.pass());
        Ok(prediction)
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
        Ok(())
    }

    /// Predicts a row and changes nothing.
    pub fn predict(&self, inputs: &[Value<'_>]) -> Result<Prediction, Error> {
        let mut row = Vec::new();
        self.trainer.context.schema.read_inputs(inputs, &mut row)?;
        Ok(self.answer(&row)?.0)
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

    fn answer(&self, row: &[f64]) -> Result<(Prediction, Option<Advice>), Error> {
        let Some(engine) = self.trainer.engine.as_ref().filter(|engine| engine.remembered.shown() > 0) else {
            return Ok((Prediction::default(), None));
        };
        let (context, encoder, tracker) =
            (&self.trainer.context, &engine.champion.encoder, &engine.champion.tracker);
        let (mut row, mut x) = (row.to_vec(), Vec::with_capacity(encoder.length()));
        engine.screen.blank(&mut row);
        let repairs = encoder.encode(&row, &mut x);
        let advice = tracker.advise(&x)?;
        let sharpness =
            tracker.learner().sharpness().filter(|_| advice.is_own()).unwrap_or(self.sharpness.value());
        let interpreter = Interpreter {
            context,
            encoder,
            balances: context.balances_labels(),
            withheld: self.waiting.class_counts(),
            sharpness,
        };
        let mut prediction =
            interpreter.decode(advice.outputs(), beyond_range(&row, encoder, &context.census), repairs);
        prediction.spreads = spreads(tracker.learner(), encoder, &x, advice.own())?;
        // While a far value repeats, the learner is kept from it, but it is the best guess for the next row.
        for (value, column) in prediction
            .values
            .iter_mut()
            .zip(row.len()..)
            .filter(|_| engine.champion.tracker.uses_last_label())
        {
            *value = engine.screen.run_at(column).unwrap_or(*value);
        }
        Ok((prediction, Some(advice)))
    }

    fn deliver(&mut self, Waiting { mut row, promise, .. }: Waiting) -> Result<(), Error> {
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
        let is_believed = engine.take(context, &mut row, Timing::Now(advice))?;
        self.drifts +=
            u64::from(engine.generation == generation && engine.champion.tracker.drifts() > drifts);
        if let Some(promise) = promise.filter(|_| is_believed) {
            let truths = context.schema.target_values(&row);
            let Some((values, spreads)) = promise.values.split_at_checked(truths.len()) else {
                if !promise.advice.is_own() || engine.champion.tracker.learner().sharpness().is_none() {
                    self.sharpness.observe(promise.advice.outputs(), Schema::class(&row));
                }
                return Ok(());
            };
            let errors = values.iter().zip(truths).map(|(value, truth)| (value - truth).abs());
            let errors = errors.clone().chain(errors.zip(spreads).map(|(error, spread)| error / spread));
            for (at, (conformal, error)) in self.conformal.iter_mut().zip(errors).enumerate() {
                conformal.observe(
                    error.min(1e300),
                    self.options.interval.zip(promise.half_widths.get(at).copied()),
                );
            }
        }
        Ok(())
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
    pub fn labels(&self) -> &[std::sync::Arc<str>] {
        self.trainer.context.schema.labels.spellings()
    }

    /// The position of a label, however it is spelled.
    pub fn class_of(&self, label: Value<'_>) -> Option<usize> {
        self.trainer.context.schema.labels.find(&crate::columns::value::spelling(label)?)
    }

    /// The learner's hidden units or rules.
    pub fn units(&self) -> usize {
        self.trainer.engine.as_ref().map_or(0, |engine| engine.champion.tracker.learner().units())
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
        engine.freeze(&self.trainer.context)
    }

    /// Learns the targets that are still held back, and hands over the trainer, ready to finish.
    pub fn into_trainer(mut self) -> Result<Trainer, Error> {
        while let Some(due) = self.waiting.pop_if_arrived_by(u64::MAX) {
            self.deliver(due)?;
        }
        Ok(self.trainer)
    }

    /// All that is needed to go on. It holds training rows.
    pub fn checkpoint(&self) -> File {
        // To a trainer that resumes from this, the held-back rows are simply its buffer.
        let mut file = self.trainer.checkpoint_with(&self.waiting.rows(self.trainer.context.schema.width()));
        let mut writer = file.archive.writer();
        let mut to = writer.section("stream");
        self.waiting.save(&mut to.section("waiting"));
        self.sharpness.save(&mut to);
        to.bits("drifts", self.drifts);
        for (target, conformal) in self.conformal.iter().enumerate() {
            conformal.save(&mut to.section(&format!("conformal.{target}")));
        }
        file
    }

    /// Goes on from a checkpoint. With the same options, it does exactly as the stream that wrote it would have.
    pub fn resume(file: &File, options: StreamOptions) -> Result<Self, Error> {
        let (mut trainer, from) = (Trainer::resume(file)?, file.archive.reader().section("stream"));
        if !from.has("drifts") {
            return Self::from_trainer(trainer, options);
        }
        let waiting = WaitingRows::load(&from.section("waiting"), &trainer.deck.rows.take())?;
        let conformal = (0..2 * trainer.targets().len())
            .map(|target| Conformal::load(&from.section(&format!("conformal.{target}"))));
        Ok(Self {
            waiting,
            conformal: conformal.collect::<Result<_, _>>()?,
            sharpness: RunningSharpness::load(&from)?,
            drifts: from.total("drifts")?,
            ..Self::from_trainer(trainer, options)?
        })
    }
}
