//! Finding the past inputs and past targets that help, and the advisers that use them.
//!
//! The stream's own learner never has lags, so a row with no past still gets its answer.

mod arx;
mod log;
mod review;
mod selection;

use learner::{Reader, Task, Writer};

use self::arx::Arx;
use self::log::Log;
use self::review::Review;
use super::council::ADVISERS;
use super::{Stream, StreamOptions};
use crate::columns::schema::Schema;
use crate::model::context::{Context, Duty};
use crate::model::file::File;
use crate::{Error, Kind, Lag, Model, Options, Order, Trainer, Value};

/// A wider table is given no lags: each of its inputs has 32, and most would seem to help by chance.
pub(super) const MOST_INPUTS: usize = 64;

/// Lags are first looked for after so many targets, then each time that those have grown by half, but this often at least.
const FIRST_REVIEW: u64 = 40;
const LONGEST_WAIT: u64 = 5000;

/// A learner with lags is kept while it has less than this share of the stream's own squared error.
const WORTH_KEEPING: f64 = 0.97;

/// It is also kept while it has this much weight in the mix, to which an equal with other errors adds.
const WORTH_A_SAY: f64 = 0.15;

/// It is judged by about so many latest targets, and not before it has had a tenth of them.
const JUDGED: f64 = 500.0;

/// A new one is given so many of the latest targets one by one, and the others in a batch if they are as many.
const REPLAYED: usize = 300;

/// One that has failed is tried again when the targets have grown by this factor.
const PATIENCE: u64 = 3;

pub(super) struct Lags {
    log: Log,
    /// Targets so far, and how many there must be for the next review, and for the next learner.
    targets: u64,
    next_review: u64,
    pub next_learner: u64,
    arx: Option<Arx>,
    learner: Option<Box<Lagged>>,
}

/// A second stream, which has lags after its inputs.
struct Lagged {
    lags: Vec<Lag>,
    stream: Stream,
    /// Running sums of squared errors, the stream's own and this one's: as they answered, and as frozen models would have.
    errors: [[f64; 2]; 2],
    scored: u64,
}

impl Lagged {
    fn leads(&self, kind: usize) -> bool {
        self.errors[kind][1] < WORTH_KEEPING * self.errors[kind][0]
    }

    /// Gives what [`Stream::settle`] does.
    fn teach(&mut self, schema: &Schema, number: u64, stored: &[f64]) -> Result<Option<f64>, Error> {
        let own = &mut self.stream.trainer.context.schema;
        let task = own.task.unwrap_or(Task::Regress);
        // So that both number the classes alike.
        if task == Task::Classify && own.labels.len() < schema.labels.len() {
            own.labels = schema.labels.clone();
        }
        self.stream.settle(number, &schema.values_of(stored, task)[schema.inputs.len()..])
    }
}

impl Lags {
    pub fn new(schema: &Schema) -> Self {
        Self {
            log: Log::new(schema),
            targets: 0,
            next_review: FIRST_REVIEW,
            next_learner: 0,
            arx: None,
            learner: None,
        }
    }

    /// The lags of inputs that are in use, and whether past targets are, given which advisers have a voice.
    pub fn in_use(&self, voiced: [bool; ADVISERS]) -> (Vec<Lag>, bool) {
        let (learner, arx) = (
            self.learner.iter().filter(|learner| voiced[0] || learner.leads(1)),
            self.arx.as_ref().filter(|_| voiced[1] || voiced[2]),
        );
        let all = learner.flat_map(|learner| &learner.lags).chain(arx.iter().flat_map(|arx| &arx.lags));
        let lags: std::collections::BTreeSet<_> = all.copied().filter(|lag| lag.rows > 0).collect();
        (lags.into_iter().collect(), arx.is_some_and(|arx| arx.uses_targets))
    }

    /// What the linear advisers say of the row to come.
    fn linear(&self, now: &[f64]) -> Result<[Vec<f64>; ADVISERS], Error> {
        let [quick, slow] =
            self.arx.as_ref().map(|arx| arx.predict(&self.log, now)).transpose()?.unwrap_or_default();
        Ok([Vec::new(), quick, slow, Vec::new()])
    }

    /// What each adviser would say of a row.
    pub fn peek(&self, schema: &Schema, now: &[f64]) -> Result<[Vec<f64>; ADVISERS], Error> {
        let mut said = self.linear(now)?;
        if let Some(learner) = &self.learner {
            said[0] = super::outputs_of(&learner.stream.predict(&extended(
                &learner.lags,
                schema,
                &self.log,
                self.log.len(),
                now,
            ))?)
            .to_vec();
        }
        Ok(said)
    }

    /// The same for the next row, which becomes the past of later ones.
    pub fn ask(
        &mut self,
        schema: &Schema,
        now: &[f64],
        number: u64,
        is_awaited: bool,
    ) -> Result<[Vec<f64>; ADVISERS], Error> {
        let mut said = self.linear(now)?;
        if let Some(learner) = &mut self.learner {
            let inputs = extended(&learner.lags, schema, &self.log, self.log.len(), now);
            said[0] =
                super::outputs_of(&learner.stream.hold(is_awaited.then_some(number), &inputs)?).to_vec();
        }
        self.log.push(now, number, is_awaited);
        Ok(said)
    }

    /// No target will come for that row.
    pub fn forget(&mut self, number: u64) {
        self.log.settle(number, None);
        self.learner.iter_mut().for_each(|learner| drop(learner.stream.held.remove(&number)));
    }

    /// Learns the target of that row. `errors` are those of [`Council::learn`](super::council::Council::learn),
    /// and `frozen` that which the stream would have made as a frozen model.
    pub fn learn(
        &mut self,
        schema: &Schema,
        number: u64,
        stored: &[f64],
        errors: Option<[f64; 1 + ADVISERS]>,
        frozen: Option<f64>,
    ) -> Result<(), Error> {
        self.targets += 1;
        if let (Some(at), Some(arx)) = (self.log.settle(number, Some(stored)), &mut self.arx) {
            arx.learn(&self.log, at)?;
        }
        if let Some(learner) = &mut self.learner
            && let (Some(theirs), Some(ours), Some(errors)) =
                (learner.teach(schema, number, stored)?, frozen, errors)
        {
            let new = [errors[0], errors[1], ours, theirs];
            learner
                .errors
                .as_flattened_mut()
                .iter_mut()
                .zip(new)
                .for_each(|(sum, new)| *sum += new - *sum / JUDGED);
            learner.scored += 1;
        }
        Ok(())
    }

    /// Chooses the lags afresh, if that is due. `weight` is the learner's in the council.
    pub fn review(
        &mut self,
        context: &Context,
        task: Task,
        options: StreamOptions,
        weight: f64,
    ) -> Result<(), Error> {
        self.learner.take_if(|learner| learner.stream.task() != Some(task));
        if self.targets < self.next_review {
            return Ok(());
        }
        self.next_review = self.targets + (self.targets / 2).min(LONGEST_WAIT);
        let has_failed = |learner: &mut Box<Lagged>| {
            learner.scored as f64 >= JUDGED / 10.0
                && weight < WORTH_A_SAY
                && !learner.leads(0)
                && !learner.leads(1)
        };
        if self.learner.take_if(has_failed).is_some() {
            self.next_learner = PATIENCE.saturating_mul(self.targets);
        }
        let Some(review) = Review::of(&self.log, &context.schema, task) else { return Ok(()) };
        self.arx =
            (task == Task::Regress).then(|| review.arx(&self.log, options.last_label)).transpose()?.flatten();
        let present = self.learner.as_ref().map(|learner| &learner.lags[..]);
        // While the log holds every target, a new learner loses nothing, and gains better scales.
        let known = self.log.labelled().count();
        let is_whole = known >= 2 * REPLAYED && known as u64 >= self.targets - self.targets / 8;
        let needs_gaussians = (self.arx.is_some() || review.is_serial()) && goes_by_gaussians(context, task);
        let same = present.map_or(needs_gaussians.then(Vec::new), |lags| is_whole.then(|| lags.to_vec()));
        if self.targets >= self.next_learner
            && let Some(lags) = review.better_lags(present).or(same)
        {
            // A learner that cannot take more inputs, for its memory or its kind, simply has no lags.
            let (new, old) = (self.trained(lags, context, task, options).ok(), self.learner.take());
            let (errors, scored) = old.map_or_else(Default::default, |old| (old.errors, old.scored));
            self.learner = new.map(|new| Box::new(Lagged { errors, scored, ..new }));
        }
        Ok(())
    }

    /// A new learner that has been through the log. The latest targets reach it when they arrived, so that its
    /// experts learn what each is worth at that delay.
    fn trained(
        &self,
        lags: Vec<Lag>,
        context: &Context,
        task: Task,
        options: StreamOptions,
    ) -> Result<Lagged, Error> {
        let (schema, log) = (&context.schema, &self.log);
        let columns = schema.inputs.iter().cloned().chain(lags.iter().map(|lag| lag.column(&schema.inputs)));
        let learner = if goes_by_gaussians(context, task) { "gain-rbf" } else { context.entry.name };
        let learning = Options {
            learner: learner.into(),
            task: Some(task),
            order: Order::Shuffled,
            ..context.options.clone()
        };
        let mut trainer = Trainer::new(columns, &schema.targets, learning)?;
        trainer.context.duty = Duty::Lagged;
        if task == Task::Classify {
            trainer.context.schema.labels = schema.labels.clone();
        }
        let inputs = |at: usize| extended(&lags, schema, log, at, log.stored(at));
        let first =
            log.labelled().nth_back(REPLAYED).filter(|_| log.labelled().count() >= 2 * REPLAYED).unwrap_or(0);
        for at in log.labelled().take_while(|&at| at < first) {
            trainer.learn(&inputs(at), &schema.values_of(log.stored(at), task)[schema.inputs.len()..])?;
        }
        let stream = Stream::from_trainer(trainer, StreamOptions { delay: 0, interval: None, ..options })?
            .without_lags();
        let mut learner = Lagged { lags: lags.clone(), stream, errors: Default::default(), scored: 0 };
        let mut due: Vec<_> = log.labelled().filter(|&at| at >= first).collect();
        due.sort_by_key(|&at| std::cmp::Reverse((log.arrival(at), at)));
        for at in 0..log.len() {
            let number = Schema::number(log.stored(at));
            if log.is_awaited(at) || at >= first && log.arrival(at).is_some() {
                learner.stream.hold(Some(number), &inputs(at))?;
            } else if at >= first {
                learner.stream.pass();
            }
            while let Some(due) = due.pop_if(|due| log.arrival(*due) <= Some(number)) {
                learner.teach(schema, Schema::number(log.stored(due)), log.stored(due))?;
            }
        }
        Ok(learner)
    }

    pub fn widen(&mut self, count: usize) {
        self.log.widen(count);
        self.learner = None;
    }

    /// The lags and their model, if that would predict better than the stream's own.
    pub fn model(&self) -> Result<Option<(Vec<Lag>, Model)>, Error> {
        let learner = self.learner.as_ref().filter(|learner| learner.leads(1) && !learner.lags.is_empty());
        learner.map(|learner| Ok((learner.lags.clone(), learner.stream.model()?))).transpose()
    }

    /// The same once its learner has finished.
    pub fn finish(self) -> Result<Option<(Vec<Lag>, Model)>, Error> {
        let learner = self.learner.filter(|learner| learner.leads(1) && !learner.lags.is_empty());
        learner.map(|learner| Ok((learner.lags, learner.stream.finish()?.0))).transpose()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.log.save(to);
        [("targets", self.targets), ("review", self.next_review), ("retry", self.next_learner)]
            .into_iter()
            .for_each(|(name, count)| to.bits(name, count));
        self.arx.iter().for_each(|arx| arx.save(&mut to.section("arx")));
        if let Some(learner) = &self.learner {
            let to = &mut to.section("learner");
            Lag::save_all(&learner.lags, to);
            to.reals("errors", learner.errors.as_flattened());
            to.bits("scored", learner.scored);
            learner.stream.checkpoint().nest(to);
        }
    }

    pub fn load(from: &Reader<'_>, schema: &Schema, options: StreamOptions) -> Result<Self, Error> {
        let (inputs, targets) = (schema.inputs.len(), schema.targets.len());
        let learner = |from: Reader<'_>| {
            let (lags, errors, file) =
                (Lag::load_all(&from, inputs)?, from.reals("errors", 4)?, File::nested(&from)?);
            let stream = Stream::resume_plain(
                &file,
                StreamOptions { delay: 0, interval: None, ..options },
                Duty::Lagged,
            )?;
            let errors = [[errors[0], errors[1]], [errors[2], errors[3]]];
            Ok::<_, Error>(Box::new(Lagged { lags, stream, errors, scored: from.total("scored")? }))
        };
        Ok(Self {
            log: Log::load(from, schema)?,
            targets: from.total("targets")?,
            next_review: from.total("review")?,
            next_learner: from.bits("retry")?,
            arx: from
                .has("arx.count")
                .then(|| Arx::load(&from.section("arx"), inputs, targets))
                .transpose()?,
            learner: from.has("learner.count").then(|| learner(from.section("learner"))).transpose()?,
        })
    }
}

/// The inputs of the row at that place in the log, which are `now`, and then its `lags`.
fn extended<'a>(lags: &[Lag], schema: &'a Schema, log: &Log, at: usize, now: &[f64]) -> Vec<Value<'a>> {
    let mut inputs = schema.inputs_of(now);
    inputs.extend(lags.iter().map(|&lag| Value::Number(log.lagged(at, now, lag))));
    inputs
}

/// Where neighbouring rows are alike, trees take them for new evidence and grow too many cuts. So for a quantity
/// that sensors foretell, the default's Gaussians advise alone.
fn goes_by_gaussians(context: &Context, task: Task) -> bool {
    let has_text = context.schema.inputs.iter().any(|input| input.kind == Kind::Text);
    context.entry.name == crate::registry::DEFAULT && task == Task::Regress && !has_text
}
