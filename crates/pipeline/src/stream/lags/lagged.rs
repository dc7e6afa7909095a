//! A second stream, which has lags after its inputs, and how a new one goes through the log.

use std::time::Duration;

use learner::{Reader, Task, Writer};

use super::log::Log;
use crate::columns::schema::Schema;
use crate::errand::{Errand, rows_for};
use crate::model::context::{Context, Duty};
use crate::model::file::File;
use crate::stream::{Stream, StreamOptions};
use crate::train::engine::Engine;
use crate::{Error, Kind, Lag, Options, Order, Trainer, Value};

/// A learner with lags is kept while it has less than this share of the stream's own squared error.
const WORTH_KEEPING: f64 = 0.97;

/// A new one is given so many of the latest targets one by one, and the others in a batch if they are as many.
pub(super) const REPLAYED: usize = 300;
/// About twice what a row of that batch takes, in itself and for each input.
const BATCH_EFFORT: [Duration; 2] = [Duration::from_micros(300), Duration::from_micros(10)];

/// With each row of the stream, it predicts up to so many rows of the log. Learning one counts as the second number.
const REPLAY_PACE: (usize, usize) = (64, 7);

pub(super) struct Lagged {
    pub lags: Vec<Lag>,
    pub stream: Stream,
    /// Running sums of squared errors, the stream's own and this one's: as they answered, and as frozen models would have.
    pub errors: [[f64; 2]; 2],
    pub scored: u64,
}

impl Lagged {
    pub fn leads(&self, kind: usize) -> bool {
        self.errors[kind][1] < WORTH_KEEPING * self.errors[kind][0]
    }

    /// Gives what [`Stream::settle`] does.
    pub fn teach(&mut self, schema: &Schema, number: u64, stored: &[f64]) -> Result<Option<f64>, Error> {
        let own = &mut self.stream.trainer.context.schema;
        let task = own.task.unwrap_or(Task::Regress);
        // So that both number the classes alike.
        if task == Task::Classify && own.labels.len() < schema.labels.len() {
            own.labels = schema.labels.clone();
        }
        self.stream.settle(number, &schema.values_of(stored, task)[schema.inputs.len()..])
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        Lag::save_all(&self.lags, to);
        to.reals("errors", self.errors.as_flattened());
        to.bits("scored", self.scored);
        self.stream.checkpoint().nest(to);
    }

    /// The one that was saved here, if any was.
    pub fn load(from: &Reader<'_>, schema: &Schema, options: StreamOptions) -> Result<Option<Self>, Error> {
        if !from.has("count") {
            return Ok(None);
        }
        let (lags, errors) = (Lag::load_all(from, schema.inputs.len())?, from.reals("errors", 4)?);
        let stream = Stream::resume_plain(&File::nested(from)?, at_once(options), Duty::Lagged)?;
        let errors = [[errors[0], errors[1]], [errors[2], errors[3]]];
        Ok(Some(Self { lags, stream, errors, scored: from.total("scored")? }))
    }
}

fn at_once(options: StreamOptions) -> StreamOptions {
    StreamOptions { delay: 0, interval: None, ..options }
}

/// A new learner that is going through the log. The latest targets reach it when they arrived, so that its
/// experts learn what each is worth at that delay.
pub(super) struct Novice {
    /// `None` if it has failed, as one does that cannot take more inputs, for its memory or its kind.
    learner: Errand<Option<Lagged>>,
    /// The numbers of the first row after its batch, of the latest row when it began, and of the last that it has replayed.
    first: u64,
    began: u64,
    replayed: u64,
}

impl Novice {
    pub fn start(lags: Vec<Lag>, log: &Log, context: &Context, task: Task, options: StreamOptions) -> Self {
        let first =
            log.labelled().nth_back(REPLAYED).filter(|_| log.labelled().count() >= 2 * REPLAYED).unwrap_or(0);
        let batch = Vec::from_iter(log.labelled().take_while(|&at| at < first));
        let learner = if goes_by_gaussians(context, task) { "gain-rbf" } else { context.entry.name };
        let learning = Options {
            learner: learner.into(),
            task: Some(task),
            order: Order::Shuffled,
            ..context.options.clone()
        };
        let mut novice = Self {
            learner: Errand::idle(None),
            first: log.number(first),
            began: log.latest_number(),
            replayed: 0,
        };
        let (schema, log) = (context.schema.clone(), log.clone());
        let effort = (BATCH_EFFORT[0] + BATCH_EFFORT[1] * (schema.inputs.len() + lags.len()) as u32)
            * batch.len() as u32;
        let train = move || {
            let columns =
                schema.inputs.iter().cloned().chain(lags.iter().map(|lag| lag.column(&schema.inputs)));
            let mut trainer = Trainer::new(columns, &schema.targets, learning)?;
            trainer.context.duty = Duty::Lagged;
            if task == Task::Classify {
                trainer.context.schema.labels = schema.labels.clone();
            }
            for at in batch {
                let targets = &schema.values_of(log.stored(at), task)[schema.inputs.len()..];
                trainer.learn(&extended(&lags, &schema, &log, at, log.stored(at)), targets)?;
            }
            let stream = Stream::from_trainer(trainer, at_once(options))?.without_lags();
            Ok::<_, Error>(Lagged { lags, stream, errors: Default::default(), scored: 0 })
        };
        novice.learner.start(rows_for(effort), |learner| *learner = train().ok());
        novice
    }

    /// Goes a little further, and says whether it has caught up or failed.
    pub fn advance(&mut self, schema: &Schema, log: &Log) -> bool {
        self.learner.tick()
            && self.replay(schema, log).unwrap_or_else(|_| self.learner.finish().take().is_some())
    }

    fn replay(&mut self, schema: &Schema, log: &Log) -> Result<bool, Error> {
        let Some(learner) = self.learner.finish() else { return Ok(true) };
        let is_new = |at: usize| log.number(at) >= self.first || log.arrival(at) >= Some(self.began);
        let mut due =
            Vec::from_iter(log.labelled().filter(|&at| is_new(at) && log.arrival(at) > Some(self.replayed)));
        due.sort_by_key(|&at| std::cmp::Reverse((log.arrival(at), at)));
        let mut spent = 0;
        for at in log.place_of(self.replayed + 1)..log.len() {
            if spent >= REPLAY_PACE.0 {
                return Ok(false);
            }
            self.replayed = log.number(at);
            if log.is_awaited(at) || is_new(at) && log.arrival(at).is_some() {
                let inputs = extended(&learner.lags, schema, log, at, log.stored(at));
                learner.stream.hold(Some(self.replayed), &inputs)?;
                spent += 1;
            } else if is_new(at) {
                learner.stream.pass();
            }
            while let Some(due) = due.pop_if(|due| log.arrival(*due) <= Some(self.replayed)) {
                learner.teach(schema, log.number(due), log.stored(due))?;
                let is_behind = learner.stream.trainer.engine.as_ref().is_some_and(Engine::is_behind);
                spent += if is_behind { REPLAY_PACE.0 } else { REPLAY_PACE.1 };
            }
        }
        Ok(true)
    }

    /// The learner, unless it is still on its batch.
    pub fn learner(&mut self) -> Option<&mut Lagged> {
        if self.learner.is_busy() { None } else { self.learner.finish().as_mut() }
    }

    pub fn into_learner(self) -> Option<Lagged> {
        self.learner.into_value()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.totals("marks", [self.first, self.began, self.replayed]);
        self.learner.save_wait(to);
        self.learner.get().iter().for_each(|learner| learner.save(&mut to.section("learner")));
    }

    pub fn load(from: &Reader<'_>, schema: &Schema, options: StreamOptions) -> Result<Self, Error> {
        let (mut learner, marks) = (
            Errand::idle(Lagged::load(&from.section("learner"), schema, options)?),
            from.totals("marks", 3)?,
        );
        learner.restore_wait(from)?;
        Ok(Self { learner, first: marks[0], began: marks[1], replayed: marks[2] })
    }
}

/// The inputs of the row at that place in the log, which are `now`, and then its `lags`.
pub(super) fn extended<'a>(
    lags: &[Lag],
    schema: &'a Schema,
    log: &Log,
    at: usize,
    now: &[f64],
) -> Vec<Value<'a>> {
    let mut inputs = schema.inputs_of(now);
    inputs.extend(lags.iter().map(|&lag| Value::Number(log.lagged(at, now, lag))));
    inputs
}

/// Where neighbouring rows are alike, trees take them for new evidence and grow too many cuts. So for a quantity
/// that sensors foretell, the default's Gaussians advise alone.
pub(super) fn goes_by_gaussians(context: &Context, task: Task) -> bool {
    let has_text = context.schema.inputs.iter().any(|input| input.kind == Kind::Text);
    context.entry.name == crate::registry::DEFAULT && task == Task::Regress && !has_text
}
