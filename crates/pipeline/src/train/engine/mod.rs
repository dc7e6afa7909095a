//! A row's way to the learner, through parts that each see it once:
//!
//! ```text
//! screen → census → steward (new inputs, a challenger's trial) → champion → memory
//! ```
//!
//! A shard has no steward, since its encoder is shared with other shards and must not change.

mod saving;

use std::collections::BTreeSet;

use learner::{Step, Task};
use metacog::rows::Rows;

use super::contender::Contender;
use super::memory::Remembered;
use super::steward::Steward;
use super::succession::Cause;
use crate::columns::dictionary::Dictionary;
use crate::columns::encoder::{Code, Encoder, are_identifiers};
use crate::columns::schema::Schema;
use crate::columns::screen::Screen;
use crate::model::context::{Context, Duty};
use crate::model::history::History;
use crate::tracking::{Advice, Then};
use crate::{Decision, Error, Order};

pub(crate) struct Engine {
    pub screen: Screen,
    pub champion: Contender,
    pub remembered: Remembered,
    pub history: History,
    /// Boxed, since it is moved out for each row.
    steward: Option<Box<Steward>>,
    /// How many times the champion has been replaced. Advice is in the scales of its own champion.
    pub generation: u64,
}

/// When a row is learnt.
#[derive(Clone, Copy)]
pub(crate) enum Timing<'a> {
    /// With others, by the next [`Engine::flush`] at the latest.
    Later,
    /// At once, with what this generation predicted when the row arrived.
    Now(Option<&'a Advice>),
}

impl Engine {
    /// An engine for a shard.
    pub fn pinned(context: &Context, encoder: Encoder) -> Result<Self, Error> {
        let champion = Contender::new(context, encoder)?;
        Ok(Self {
            screen: Screen::new(&context.schema),
            remembered: Remembered::new(context.schema.width(), context.options.seed ^ 0x5eed),
            history: History::new(champion.tracker.predictor().units()),
            steward: None,
            generation: 0,
            champion,
        })
    }

    /// An engine that takes its task, error codes, roles and scales from `rows`, which it is yet to be given.
    pub fn start(context: &mut Context, rows: &Rows) -> Result<Self, Error> {
        let (task, mut screen) = (context.task_for(rows), Screen::new(&context.schema));
        let is_live = context.options.order == Order::Live;
        screen.is_ordered = context.options.order != Order::Shuffled;
        if runs_backwards(&context.schema, rows) && context.entry.is_recurrent() {
            return Err(Error::Recurrent(
                "its rows must run forwards in time; sort them with the oldest first",
            ));
        }
        if context.options.clip && !is_live {
            screen.preview(&context.schema, task, rows, std::iter::empty());
        }
        context.admit_given(task, if is_live { 0 } else { rows.len() })?;
        let encoder = context.fit_encoder(&screen.cleaned(&context.schema, rows), task)?;
        if !is_live {
            // A learner that reads cells is given even names that have not repeated yet.
            let is_useless = |(code, levels): (&Code, &Dictionary)| match code {
                Code::Category(common) => common.is_empty() && are_identifiers(levels.len(), rows.len()),
                _ => matches!(code, Code::Identifier | Code::Empty),
            };
            if encoder.codes.iter().zip(&context.schema.levels).all(is_useless) {
                return Err(Error::NoUsableInputs);
            }
            // Classes that are numbers stay in doubt: a later fraction shows them to be a quantity.
            context.schema.task = context.schema.task.or(Some(task).filter(|&task| task == Task::Regress));
        }
        let has_all = rows.len() as u64 + 1 >= context.census.rows;
        let surveyed = rows.iter().map(Schema::number).max().filter(|_| has_all).unwrap_or(0);
        Ok(Self { screen, steward: Some(Steward::new(surveyed).into()), ..Self::pinned(context, encoder)? })
    }

    /// Looks for error codes in rows that it is about to be given.
    pub fn preview(&mut self, context: &Context, rows: &Rows) {
        if context.options.clip {
            self.screen.is_ordered = context.options.order != Order::Shuffled;
            self.screen.preview(&context.schema, self.champion.encoder.task, rows, self.remembered.iter());
        }
    }

    /// Takes a row, in which it blanks any error code, and says whether its targets are to be believed.
    pub fn take(
        &mut self,
        context: &mut Context,
        row: &mut [f64],
        timing: Timing<'_>,
    ) -> Result<bool, Error> {
        let sample = || self.remembered.iter().collect();
        self.screen.is_ordered = context.options.order != Order::Shuffled;
        let is_believed = self.screen.pass(&context.schema, self.champion.encoder.task, row, sample);
        // What was predicted for this row is out of date once earlier rows have been given back.
        let is_current = self.screen.released.is_empty();
        self.learn_released(context)?;
        if is_believed {
            self.learn(context, row, if is_current { timing } else { Timing::Later })?;
        } else {
            context.census.wild_targets += 1;
            self.pass_inputs(context, row)?;
        }
        context.doubt_given();
        self.learn_released(context)?;
        if let Timing::Now(_) = timing {
            self.champion.flush_if_waiting(context)?;
        }
        self.account(context);
        Ok(is_believed)
    }

    /// A recurrent learner's state must move on, though the row's targets teach it nothing.
    fn pass_inputs(&mut self, context: &Context, row: &[f64]) -> Result<(), Error> {
        if !self.champion.tracker.predictor().is_recurrent() {
            return Ok(());
        }
        let centres = self.champion.encoder.targets.iter().map(|scale| scale.centre);
        let inputs = row[..context.schema.inputs.len()].iter().copied();
        self.champion.push(
            context,
            &Vec::from_iter(inputs.chain(centres).chain([
                f64::MIN_POSITIVE,
                Schema::number(row) as f64,
                0.0,
            ])),
        )
    }

    fn learn_released(&mut self, context: &mut Context) -> Result<(), Error> {
        if !self.screen.released.is_empty() && self.champion.tracker.predictor().is_recurrent() {
            // Their time has passed.
            self.screen.released.take();
        }
        while !self.screen.released.is_empty() {
            for row in self.screen.released.take().iter() {
                context.census.wild_targets = context.census.wild_targets.saturating_sub(1);
                self.learn(context, row, Timing::Later)?;
            }
        }
        Ok(())
    }

    fn learn(&mut self, context: &mut Context, row: &[f64], timing: Timing<'_>) -> Result<(), Error> {
        context.census.measure(&context.schema, row);
        let Some(mut steward) = self.steward.take() else {
            self.teach(context, row, timing)?;
            // A preview rests on more rows than are remembered yet, so its verdicts stand while it lasts.
            if self.remembered.shown().is_power_of_two() && !self.screen.is_previewing() {
                self.rescreen(context);
            }
            return Ok(());
        };
        let outcome = self.learn_under(&mut steward, context, row, timing);
        self.steward = Some(steward);
        if outcome.is_ok() && self.contenders().any(|contender| contender.has_new_experts) {
            let remembered = self.believed(context);
            for contender in self.contenders().filter(|contender| contender.has_new_experts) {
                contender.brief_experts(context, &remembered)?;
            }
        }
        outcome
    }

    fn teach(&mut self, context: &Context, row: &[f64], timing: Timing<'_>) -> Result<(), Error> {
        match timing {
            Timing::Later => self.champion.push(context, row)?,
            Timing::Now(advice) => self.champion.learn_now(context, row, advice)?,
        }
        self.remembered.add(row);
        Ok(())
    }

    fn learn_under(
        &mut self,
        steward: &mut Steward,
        context: &mut Context,
        row: &[f64],
        timing: Timing<'_>,
    ) -> Result<(), Error> {
        steward.listen(context, &self.remembered, row);
        let rows = self.remembered.shown() + 1;
        let is_settling = steward.is_settling(context, rows);
        if context.schema.task.is_some_and(|task| task != self.champion.encoder.task) {
            // No class can be turned into a quantity, so the remembered rows are all that can be kept.
            self.champion.pending.push(row);
            self.remembered.add(row);
            let target = &context.schema.targets[0];
            let note = format!(
                "at row {}, `{target}` proved not to be what it seemed, so its task has changed; name the task to avoid this",
                Schema::number(row)
            );
            context.schema.notes.extend((!is_settling).then_some(note));
            return self.settle(steward, context, true);
        }
        if Schema::number(row) <= steward.surveyed && !is_settling {
            return self.teach(context, row, timing);
        }
        for column in self.champion.grow(context, row)?.into_iter().filter(|_| !is_settling) {
            let name = context.schema.name_of(column);
            context
                .schema
                .notes
                .push(format!("`{name}` was constant, and is used from row {} on", Schema::number(row)));
        }
        steward.succession.score(context, &mut self.champion, row)?;
        self.teach(context, row, timing)?;
        if steward.succession.is_decided(&self.champion) {
            self.champion.flush_if_waiting(context)?;
            self.account(context);
            let remembered = self.believed(context);
            if let Some(cause) =
                steward.succession.conclude(context, &mut self.champion, &remembered, rows)?
            {
                self.crown(steward);
                let (number, advantage) = (Schema::number(row), cause.advantage());
                context.schema.notes.push(format!(
                    "at row {number}, a learner with {advantage} took over, having done better on new rows"
                ));
            }
        }
        let at_once = matches!(timing, Timing::Later) || !context.is_paced();
        if is_settling && steward.settles_at(rows) {
            return self.settle(steward, context, at_once);
        }
        self.crown_heir(steward, context, at_once)?;
        // What follows would have to wait for the learners.
        if is_settling || self.champion.tracker.is_busy() || steward.succession.is_busy() {
            return Ok(());
        }
        if steward.review_is_due(rows, self.screen.shuffled_to_come()) {
            let tainted = self.rescreen(context);
            let remembered = self.believed(context);
            steward.review(context, &mut self.champion, &remembered, rows, tainted)?;
        }
        if steward.suspects_drift(&self.champion, rows) {
            let remembered = self.believed(context);
            steward.succession.start(context, &mut self.champion, Cause::Drift, &remembered, rows)?;
        }
        Ok(())
    }

    /// Starts the champion's heir on the remembered rows, with the task, roles and scales that they call for.
    fn settle(&mut self, steward: &mut Steward, context: &mut Context, at_once: bool) -> Result<(), Error> {
        let task = context.task_for(&self.remembered.to_rows());
        let at_once = at_once || task != self.champion.encoder.task;
        context.admit_given(task, 0)?;
        self.screen.reopen();
        self.rescreen_for(context, task);
        let (remembered, waiting) =
            (steward.without_silence(context, self.believed(context)), self.champion.pending.take());
        let waiting = self.screen.cleaned(&context.schema, &waiting);
        // Rows that are still waiting will be learnt, and counted, in their turn.
        let numbers: BTreeSet<_> = waiting.iter().map(Schema::number).collect();
        let learnt = remembered.iter().filter(|row| !numbers.contains(&Schema::number(row)));
        let heir = self.champion.rival(context, context.fit_encoder(&remembered, task)?, 1.0, learnt)?;
        steward.succession.name_heir(&mut self.champion, heir)?;
        self.crown_heir(steward, context, at_once || !waiting.is_empty())?;
        waiting.iter().try_for_each(|row| self.champion.push(context, row))
    }

    fn crown_heir(
        &mut self,
        steward: &mut Steward,
        context: &mut Context,
        at_once: bool,
    ) -> Result<(), Error> {
        if let Some(heir) = steward.succession.ready_heir(context, &self.champion, at_once)? {
            // Each row is counted by the champion that it came to.
            self.champion.flush_if_waiting(context)?;
            self.champion.tracker.catch_up();
            self.account(context);
            self.champion = heir;
            self.crown(steward);
        }
        Ok(())
    }

    /// Does now what was being spread over the rows to come.
    fn catch_up(&mut self, context: &mut Context) -> Result<(), Error> {
        self.champion.tracker.catch_up();
        self.account(context);
        let Some(mut steward) = self.steward.take() else { return Ok(()) };
        let outcome = self.crown_heir(&mut steward, context, true);
        self.steward = Some(steward);
        outcome
    }

    /// Whether any work is being spread over the rows to come.
    pub fn is_behind(&self) -> bool {
        self.champion.tracker.is_busy()
            || self.steward.as_ref().is_some_and(|steward| steward.succession.is_busy())
    }

    fn crown(&mut self, steward: &mut Steward) {
        self.generation += 1;
        self.history.resize(self.champion.tracker.predictor().units());
        steward.follow(&self.champion);
    }

    fn rescreen(&mut self, context: &mut Context) -> bool {
        self.rescreen_for(context, self.champion.encoder.task)
    }

    /// Moves the screen's fences to suit the remembered rows, and says whether any of those has a code.
    fn rescreen_for(&mut self, context: &mut Context, task: Task) -> bool {
        if !context.options.clip {
            return false;
        }
        let remembered: Vec<_> = self.remembered.iter().collect();
        let tainted = self.screen.review(&context.schema, task, &remembered);
        context.census.wild_targets +=
            tainted.iter().filter(|row| self.screen.rejects(&context.schema, row)).count() as u64;
        if !tainted.is_empty() && remembered.len() as u64 == self.remembered.shown() {
            context.census.measure_afresh(&context.schema, &self.believed(context));
        }
        !tainted.is_empty()
    }

    /// The remembered rows, without the codes that have come to light since.
    pub fn believed(&self, context: &Context) -> Rows {
        let rows = self.remembered.to_rows();
        match self.screen.cleaned(&context.schema, &rows) {
            std::borrow::Cow::Owned(cleaned) => cleaned,
            std::borrow::Cow::Borrowed(_) => rows,
        }
    }

    /// Learns the rows that wait for a chunk, and then, if `last`, finishes.
    pub fn flush(&mut self, context: &mut Context, last: bool) -> Result<(), Error> {
        if last {
            self.catch_up(context)?;
        } else if self.is_behind() && self.champion.pending.is_empty() {
            return Ok(());
        }
        self.champion.flush(context, if last { Then::Finish } else { Then::Predict })?;
        self.account(context);
        self.history.resize(self.champion.tracker.predictor().units());
        Ok(())
    }

    /// Enters what the champion has done in the history and the census.
    fn account(&mut self, context: &mut Context) {
        let unit = self.champion.encoder.error_unit();
        self.champion.tracker.take_steps(&mut self.champion.steps);
        if !self.champion.steps.is_empty() {
            for step in self.champion.steps.drain(..) {
                self.history.record(&step, unit);
                if let Some((decisions, row)) =
                    context.decisions.as_mut().zip(self.champion.numbers.pop_front())
                {
                    let step = Step { error: step.error * unit, ..step };
                    decisions.push(Decision { row, line: None, step, units: self.history.units() });
                }
            }
            self.history.resize(self.champion.tracker.predictor().units());
        }
        context.census.repairs += std::mem::take(&mut self.champion.repairs);
    }

    /// Switches drift tracking on or off. New experts begin on the remembered rows.
    pub fn set_tracking(&mut self, context: &Context, track: bool, last_label: bool) -> Result<(), Error> {
        let (seed, begins) = (context.options.seed, track && !self.champion.tracker.is_tracking());
        let remembered = if begins { self.believed(context) } else { Rows::new(1) };
        for contender in self.contenders() {
            contender.tracker.set_tracking(track, last_label, context.duty == Duty::Machine, seed)?;
            contender.brief_experts(context, &remembered)?;
        }
        Ok(())
    }

    /// Notes that a row went by and no target arrived.
    pub fn pass(&mut self) {
        self.contenders().for_each(|contender| contender.tracker.pass());
    }

    fn contenders(&mut self) -> impl Iterator<Item = &mut Contender> {
        self.steward
            .as_mut()
            .and_then(|steward| steward.succession.challenger())
            .into_iter()
            .chain([&mut self.champion])
    }

    /// Adds the last `count` input columns of the `context`, which have had no value yet. After an error it has not.
    pub fn widen(&mut self, context: &mut Context, count: usize) -> Result<(), Error> {
        self.champion.tracker.catch_up();
        self.account(context);
        let at = self.champion.encoder.codes.len();
        self.champion.widen(context, count)?;
        self.screen.widen(at, count);
        self.remembered.widen(at, count);
        if let Some(Steward { succession, .. }) = self.steward.as_deref_mut()
            && succession.challenger().is_some_and(|challenger| challenger.widen(context, count).is_err())
        {
            succession.dismiss(&mut self.champion)?;
        }
        Ok(())
    }
}

/// Whether the first column of times falls, and never rises.
fn runs_backwards(schema: &Schema, rows: &Rows) -> bool {
    schema.inputs.iter().position(|input| input.kind == crate::Kind::Time).is_some_and(|clock| {
        let times = Vec::from_iter(rows.iter().map(|row| row[clock]).filter(|time| !time.is_nan()));
        times.first() > times.last() && times.is_sorted_by(|a, b| a >= b)
    })
}
