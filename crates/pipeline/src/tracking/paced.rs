//! A learner whose long jobs hold up no row.
//!
//! While it is away on one, its last model answers and new rows wait. So it learns the same rows, in the same order.

use learner::{Action, Learner, Model, Predictor, Reader, Sample, Step, Target, Task, Writer};
use metacog::rows::Rows;

use crate::Error;
use crate::errand::Errand;
use crate::registry::Entry;

/// The waiting rows that are learnt with each new one.
const CATCH_UP_ROWS: usize = 8;
/// When those that wait fill this many bytes, the next row waits for the job.
const MOST_WAITING_BYTES: usize = 8_000_000;

const ACTIONS: [Action; 4] = [Action::Skipped, Action::Reserved, Action::Updated, Action::Grew];

pub(super) struct Paced {
    /// With the step of the row that set off its last job.
    learner: Errand<(Box<dyn Learner>, Option<Step>)>,
    stand_in: Option<Box<dyn Model>>,
    /// Each row is the inputs, the class or the targets, and the weight.
    waiting: Rows,
    /// Those of the rows learnt, until the caller takes them.
    pub steps: Vec<Step>,
}

impl Paced {
    pub fn new(learner: Box<dyn Learner>) -> Self {
        Self {
            learner: Errand::idle((learner, None)),
            stand_in: None,
            waiting: Rows::new(1),
            steps: Vec::new(),
        }
    }

    /// What answers for now.
    pub fn predictor(&self) -> &dyn Predictor {
        self.stand_in.as_deref().map_or_else(|| self.get() as &dyn Predictor, |model| model)
    }

    /// The learner once any job is done. It may have rows yet to learn.
    pub fn get(&self) -> &dyn Learner {
        &*self.learner.get().0
    }

    /// The learner once it has learnt every row.
    pub fn get_mut(&mut self) -> &mut dyn Learner {
        while self.is_busy() {
            self.take_back();
            self.catch_up(usize::MAX);
        }
        &mut *self.learner.finish().0
    }

    pub fn is_busy(&self) -> bool {
        self.stand_in.is_some() || !self.waiting.is_empty()
    }

    pub fn learn(&mut self, sample: Sample<'_>) -> Result<(), Error> {
        let shape = self.predictor().shape();
        // A new class changes the shape of the answers, and may be refused.
        if !self.is_busy()
            || shape.outputs_after(sample.y) > shape.outputs
            || self.waiting.len() >= self.waiting.fitting(MOST_WAITING_BYTES, usize::MAX)
        {
            self.get_mut();
            return self.begin(sample);
        }
        if self.waiting.is_empty() {
            self.waiting = Rows::new(self.width());
        }
        let class = [if let Target::Class(class) = sample.y { class as f64 } else { 0.0 }];
        let y = if let Target::Values(values) = sample.y { values } else { &class };
        self.waiting.push(&[sample.x, y, &[sample.weight]].concat());
        if self.learner.tick() {
            self.take_back();
            self.catch_up(CATCH_UP_ROWS);
        }
        Ok(())
    }

    fn width(&self) -> usize {
        let shape = self.predictor().shape();
        shape.inputs + if shape.task == Task::Classify { 1 } else { shape.outputs } + 1
    }

    fn begin(&mut self, sample: Sample<'_>) -> Result<(), Error> {
        let learner = &mut self.learner.finish().0;
        let (step, effort) = learner.begin(sample)?;
        if crate::errand::is_brief(effort) {
            self.steps.push(learner.complete(step));
        } else {
            self.stand_in = Some(learner.model());
            self.learner.start(effort, move |(learner, done)| *done = Some(learner.complete(step)));
        }
        Ok(())
    }

    fn take_back(&mut self) {
        self.steps.extend(self.learner.finish().1.take());
        self.stand_in = None;
    }

    /// Learns up to so many waiting `rows`, and none after one that sets off a job.
    fn catch_up(&mut self, rows: usize) {
        let (mut waiting, shape, mut learnt) = (self.waiting.take(), self.predictor().shape(), 0);
        while learnt < rows.min(waiting.len()) && self.stand_in.is_none() {
            let row = waiting.row(learnt);
            let (x, y) = row[..row.len() - 1].split_at(shape.inputs);
            let y =
                if shape.task == Task::Classify { Target::Class(y[0] as usize) } else { Target::Values(y) };
            // Only a damaged checkpoint could hold an encoded row, of a known class, that is refused.
            if self.begin(Sample { x, y, weight: row[row.len() - 1] }).is_err() {
                self.steps.push(Step::new(Action::Skipped, 0.0));
            }
            learnt += 1;
        }
        waiting.drop_first(learnt);
        self.waiting = waiting;
    }

    /// Writes all but the learner.
    pub fn save(&self, to: &mut Writer<'_>) {
        if !self.waiting.is_empty() {
            self.waiting.save(to, "waiting");
        }
        if let (Some(stand_in), (_, Some(step))) = (&self.stand_in, self.learner.get()) {
            self.learner.save_wait(to);
            stand_in.save(&mut to.section("stand_in"));
            to.count("action", step.action as usize);
            to.counts("units", [step.grown, step.pruned]);
            to.real("error", step.error.min(f64::MAX));
        }
    }

    /// The learner, which is that of this `entry`, must have been restored.
    pub fn restore(&mut self, from: &Reader<'_>, entry: &Entry) -> Result<(), Error> {
        if from.has("waiting") {
            self.waiting = Rows::load(from, "waiting", self.width(), |_| true)?;
        }
        if from.has("action") {
            let (stand_in, units) =
                (entry.load(&from.section("stand_in"))?, from.counts("units", 2, u32::MAX as usize)?);
            from.ensure("stand_in", stand_in.shape() == self.get().shape(), "does not fit the learner")?;
            let (action, error) = (ACTIONS[from.count("action", ACTIONS.len() - 1)?], from.real("error")?);
            self.learner.finish().1 = Some(Step { action, grown: units[0], pruned: units[1], error });
            self.learner.restore_wait(from)?;
            self.stand_in = Some(stand_in);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use learner::Archive;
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
                paced.learn(sample).unwrap();
                busy_rows += usize::from(paced.is_busy());
            }
            assert!((1..350).contains(&busy_rows), "{name} was busy on {busy_rows} rows");
            assert!(Archive::of(|to| paced.get_mut().save(to)) == Archive::of(|to| plain.save(to)), "{name}");
            assert_eq!(paced.steps, steps, "{name}");
        }
    }
}
