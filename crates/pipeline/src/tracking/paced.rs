//! A learner whose long jobs hold up no row.
//!
//! While it is away on one, an understudy answers and learns. The new rows also wait for the learner, which so
//! learns the same rows in the same order, and answers again once it has caught up.

use learner::{Action, Learner, Predictor, Reader, Sample, Step, Writer};
use metacog::rows::{Rows, read_sample, sample_width, write_sample};

use crate::Error;
use crate::errand::{Errand, rows_for};

/// The waiting rows that are learnt with each new one.
const CATCH_UP_ROWS: usize = 16;
/// An understudy is never fitted afresh. So jobs may keep it on for only one row in so many of those before it, and so many more.
const TERM: (u64, u64) = (16, 2);
/// When the rows that wait fill this many bytes, the next row waits for the job.
const MOST_WAITING_BYTES: usize = 8_000_000;

const ACTIONS: [Action; 4] = [Action::Skipped, Action::Reserved, Action::Updated, Action::Grew];

pub(super) struct Paced {
    /// During a job, with the step of the row that set it off.
    learner: Errand<(Box<dyn Learner>, Option<Step>)>,
    understudy: Option<Box<dyn Learner>>,
    /// The rows that are left of its term.
    term: u64,
    waiting: Rows,
    /// Those of the rows learnt, until the caller takes them.
    pub steps: Vec<Step>,
}

impl Paced {
    pub fn new(learner: Box<dyn Learner>) -> Self {
        Self {
            learner: Errand::idle((learner, None)),
            understudy: None,
            term: 0,
            waiting: Rows::new(1),
            steps: Vec::new(),
        }
    }

    /// What answers for now.
    pub fn predictor(&self) -> &dyn Predictor {
        self.understudy.as_deref().unwrap_or_else(|| self.get())
    }

    /// The learner once any job is done. It may have rows yet to learn.
    pub fn get(&self) -> &dyn Learner {
        &*self.learner.get().0
    }

    /// The learner once it has learnt every row.
    pub fn get_mut(&mut self) -> &mut dyn Learner {
        while self.is_busy() {
            self.catch_up(usize::MAX);
        }
        &mut *self.learner.finish().0
    }

    pub fn is_busy(&self) -> bool {
        self.understudy.is_some()
    }

    /// Learns the row that follows so many others.
    pub fn learn(&mut self, sample: Sample<'_>, rows: u64) -> Result<(), Error> {
        let most_waiting = self.waiting.fitting(MOST_WAITING_BYTES, usize::MAX);
        if self.waiting.len() >= most_waiting {
            self.get_mut();
        }
        let Some(understudy) = &mut self.understudy else {
            self.term = rows / TERM.0 + TERM.1;
            return self.begin(sample);
        };
        understudy.begin(sample)?;
        self.term = self.term.saturating_sub(1);
        write_sample(sample, self.waiting.place(self.waiting.len(), most_waiting));
        if self.learner.tick() {
            self.catch_up(CATCH_UP_ROWS);
        }
        Ok(())
    }

    fn begin(&mut self, sample: Sample<'_>) -> Result<(), Error> {
        let (step, effort) = self.learner.finish().0.begin(sample)?;
        let rows = rows_for(effort).min(self.term);
        if rows > 0 && !self.is_busy() {
            (self.understudy, self.waiting) =
                (self.get().understudy(), Rows::new(sample_width(self.get().shape())));
        }
        if rows > 0 && self.is_busy() {
            self.learner.start(rows, move |(learner, done)| *done = Some(learner.complete(step)));
        } else {
            self.steps.push(self.learner.finish().0.complete(step));
        }
        Ok(())
    }

    /// Ends any job, and learns up to so many waiting `rows`, but none after one that sets off another.
    fn catch_up(&mut self, rows: usize) {
        self.steps.extend(self.learner.finish().1.take());
        let (mut waiting, shape, mut learnt) = (self.waiting.take(), self.predictor().shape(), 0);
        while learnt < rows.min(waiting.len()) && !self.learner.is_busy() {
            // The understudy took it, so only a row from a damaged checkpoint can be refused.
            if self.begin(read_sample(waiting.row(learnt), shape)).is_err() {
                self.steps.push(Step::new(Action::Skipped, 0.0));
            }
            learnt += 1;
        }
        waiting.drop_first(learnt);
        if waiting.is_empty() && !self.learner.is_busy() {
            self.understudy = None;
        } else {
            self.waiting = waiting;
        }
    }

    /// Writes all but the learner.
    pub fn save(&self, to: &mut Writer<'_>) {
        let Some(understudy) = &self.understudy else { return };
        understudy.save(&mut to.section("understudy"));
        self.waiting.save(to, "waiting");
        to.bits("term", self.term);
        self.learner.save_wait(to);
        if let Some(step) = self.learner.get().1 {
            to.count("action", step.action as usize);
            to.counts("units", [step.grown, step.pruned]);
            to.real("error", step.error.min(f64::MAX));
        }
    }

    /// The learner must have been restored. `new` builds another like it, to restore the understudy into.
    pub fn restore(
        &mut self,
        from: &Reader<'_>,
        new: impl FnOnce() -> Result<Self, Error>,
    ) -> Result<(), Error> {
        if !from.has("waiting") {
            return Ok(());
        }
        let mut understudy = new()?.learner.into_value().0;
        understudy.restore(&from.section("understudy"))?;
        from.ensure("understudy", self.get().shape().admits(understudy.shape()), "does not fit the learner")?;
        (self.waiting, self.understudy) =
            (Rows::load(from, "waiting", sample_width(self.get().shape()), |_| true)?, Some(understudy));
        if from.has("action") {
            let (action, error) = (ACTIONS[from.count("action", ACTIONS.len() - 1)?], from.real("error")?);
            let units = from.counts("units", 2, u32::MAX as usize)?;
            self.learner.finish().1 = Some(Step { action, grown: units[0], pruned: units[1], error });
        }
        self.term = from.total("term")?;
        Ok(self.learner.restore_wait(from)?)
    }
}

#[cfg(test)]
mod tests {
    use learner::{Archive, Task};
    use testkit::synthetic::{blobs, flip};

    use super::*;

    #[test]
    fn it_ends_as_a_learner_that_never_waited_does() {
        for (name, data) in [
            ("auto", flip(700, 0.05, 1)),
            ("gain-rbf", blobs(700, 3, 4, 1.0, 1)),
            ("scorecard", flip(700, 0.05, 1)),
        ] {
            let shape = data.shape();
            let shape = learner::Shape { outputs: usize::from(shape.task == Task::Regress), ..shape };
            let build = || crate::registry::find(name).unwrap().build(&Default::default(), shape, 0).unwrap();
            let (mut plain, mut paced) = (build(), Paced::new(build()));
            let (mut steps, mut busy_rows) = (Vec::new(), 0);
            for sample in data.samples() {
                steps.push(plain.learn(sample).unwrap());
                paced.learn(sample, steps.len() as u64).unwrap();
                busy_rows += usize::from(paced.is_busy());
            }
            assert!((1..350).contains(&busy_rows), "{name} was busy on {busy_rows} rows");
            assert!(Archive::of(|to| paced.get_mut().save(to)) == Archive::of(|to| plain.save(to)), "{name}");
            assert_eq!(paced.steps, steps, "{name}");
        }
    }
}
