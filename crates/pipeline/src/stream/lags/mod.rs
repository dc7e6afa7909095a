//! Finding the past inputs and past targets that help, and the advisers that use them.
//!
//! The stream's own learner never has lags, so a row with no past still gets its answer.

mod arx;
mod lagged;
mod log;
mod review;
mod selection;

use learner::{Reader, Task, Writer};

use self::arx::Arx;
use self::lagged::{Lagged, Novice, REPLAYED, extended, goes_by_gaussians};
use self::log::Log;
use self::review::Review;
use super::StreamOptions;
use super::council::ADVISERS;
use crate::columns::schema::Schema;
use crate::errand::{Errand, rows_for};
use crate::model::context::Context;
use crate::{Error, Kind, Lag, Model};

/// A wider table is given no lags: each of its inputs has 32, and most would seem to help by chance.
pub(super) const MOST_INPUTS: usize = 64;

/// Lags are first looked for after so many targets, then each time that those have grown by half, but this often at least.
const FIRST_REVIEW: u64 = 40;
const LONGEST_WAIT: u64 = 5000;

/// A learner with lags that does not [lead](Lagged::leads) is kept while it has this much weight in the mix, to which an
/// equal with other errors adds.
const WORTH_A_SAY: f64 = 0.15;

/// It is judged by about so many latest targets, and not before it has had a tenth of them.
const JUDGED: f64 = 500.0;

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
    /// A review that is under way, and then any new learner that it called for.
    findings: Errand<Option<Findings>>,
    novice: Option<Box<Novice>>,
}

/// What a review of the log up to the row of that `number` has found.
struct Findings {
    number: u64,
    task: Task,
    arx: Option<Arx>,
    /// Those of a new learner.
    lags: Option<Vec<Lag>>,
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
            findings: Errand::idle(None),
            novice: None,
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
        let novice = self.novice.as_mut().and_then(|novice| novice.learner());
        for learner in self.learner.as_deref_mut().into_iter().chain(novice) {
            learner.stream.held.remove(&number);
        }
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

    /// Starts to choose the lags afresh, if that is due. `weight` is the learner's in the council.
    pub fn review(&mut self, context: &Context, task: Task, options: StreamOptions, weight: f64) {
        self.learner.take_if(|learner| learner.stream.task() != Some(task));
        if self.targets < self.next_review || self.findings.is_busy() || self.novice.is_some() {
            return;
        }
        // One that had to wait does not put the later ones off.
        self.next_review =
            (self.next_review + (self.next_review / 2).min(LONGEST_WAIT)).max(self.targets + 1);
        let has_failed = |learner: &mut Box<Lagged>| {
            learner.scored as f64 >= JUDGED / 10.0
                && weight < WORTH_A_SAY
                && !learner.leads(0)
                && !learner.leads(1)
        };
        if self.learner.take_if(has_failed).is_some() {
            self.next_learner = PATIENCE.saturating_mul(self.targets);
        }
        let (inputs, classes) = (&context.schema.inputs, context.schema.labels.len());
        let numbers = Vec::from_iter((0..inputs.len()).filter(|&input| inputs[input].kind == Kind::Number));
        let present = self.learner.as_ref().map(|learner| learner.lags.clone());
        // While the log holds every target, a new learner loses nothing, and gains better scales.
        let known = self.log.labelled().count();
        let is_whole = known >= 2 * REPLAYED && known as u64 >= self.targets - self.targets / 8;
        let (log, by_gaussians, may_start) =
            (self.log.clone(), goes_by_gaussians(context, task), self.targets >= self.next_learner);
        self.findings.start(rows_for(Review::effort(&log, numbers.len())), move |findings| {
            *findings = Review::of(&log, &numbers, task, classes).map(|review| {
                let arx =
                    (task == Task::Regress).then(|| review.arx(&log, options.last_label).ok()?).flatten();
                let needs_gaussians = by_gaussians && (arx.is_some() || review.is_serial());
                let same = present
                    .as_ref()
                    .map_or(needs_gaussians.then(Vec::new), |lags| is_whole.then(|| lags.clone()));
                let better = || review.better_lags(present.as_deref().unwrap_or_default(), is_whole).or(same);
                let lags = may_start.then(better).flatten();
                Findings { number: log.latest_number(), task, arx, lags }
            });
        });
    }

    /// Takes a review, or a new learner, one row further. Either is dropped if it is not for the `present` task.
    pub fn advance(
        &mut self,
        context: &Context,
        present: Option<Task>,
        options: StreamOptions,
    ) -> Result<(), Error> {
        if self.findings.tick()
            && let Some(Findings { number, task, mut arx, lags }) = self.findings.finish().take()
            && Some(task) == present
        {
            // By key, more targets may have arrived with that row after the review began.
            for at in self.log.labelled().filter(|&at| self.log.arrival(at) >= Some(number)) {
                arx.iter_mut().try_for_each(|arx| arx.learn(&self.log, at))?;
            }
            self.arx = arx;
            self.novice = lags.map(|lags| Box::new(Novice::start(lags, &self.log, context, task, options)));
        } else if let Some(novice) = self.novice.take_if(|novice| novice.advance(&context.schema, &self.log))
        {
            let (errors, scored) =
                self.learner.take().map_or_else(Default::default, |old| (old.errors, old.scored));
            self.learner = novice
                .into_learner()
                .filter(|new| new.stream.task() == present)
                .map(|new| Box::new(Lagged { errors, scored, ..new }));
        }
        Ok(())
    }

    pub fn widen(&mut self, count: usize) {
        self.log.widen(count);
        (self.learner, self.novice, self.findings) = (None, None, Errand::idle(None));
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
        self.learner.iter().for_each(|learner| learner.save(&mut to.section("learner")));
        self.novice.iter().for_each(|novice| novice.save(&mut to.section("novice")));
        let to = &mut to.section("findings");
        self.findings.save_wait(to);
        if let Some(Findings { number, task, arx, lags }) = self.findings.get() {
            to.bits("number", *number);
            to.flag("classifies", *task == Task::Classify);
            arx.iter().for_each(|arx| arx.save(&mut to.section("arx")));
            lags.iter().for_each(|lags| Lag::save_all(lags, to));
        }
    }

    pub fn load(from: &Reader<'_>, schema: &Schema, options: StreamOptions) -> Result<Self, Error> {
        let (inputs, targets, found) = (schema.inputs.len(), schema.targets.len(), from.section("findings"));
        let arx = |from: &Reader<'_>| {
            from.has("arx.count").then(|| Arx::load(&from.section("arx"), inputs, targets)).transpose()
        };
        let findings = || {
            Ok::<_, Error>(Findings {
                number: found.total("number")?,
                task: if found.flag("classifies")? { Task::Classify } else { Task::Regress },
                arx: arx(&found)?,
                lags: found.has("count").then(|| Lag::load_all(&found, inputs)).transpose()?,
            })
        };
        let mut findings = Errand::idle(found.has("number").then(findings).transpose()?);
        findings.restore_wait(&found)?;
        let novice = || Novice::load(&from.section("novice"), schema, options).map(Box::new);
        Ok(Self {
            log: Log::load(from, schema)?,
            targets: from.total("targets")?,
            next_review: from.total("review")?,
            next_learner: from.bits("retry")?,
            arx: arx(from)?,
            learner: Lagged::load(&from.section("learner"), schema, options)?.map(Box::new),
            findings,
            novice: from.has("novice.marks").then(novice).transpose()?,
        })
    }
}
