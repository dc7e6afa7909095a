//! What a trainer or a model knows apart from its learner.

use learner::{Reader, Task};
use metacog::rows::Rows;

use crate::columns::census::Census;
use crate::columns::encoder::{Encoder, Survey};
use crate::columns::schema::Schema;
use crate::registry::{Entry, InputRange, Settings};
use crate::{Error, Options, Order};

#[derive(Debug, Clone)]
pub(crate) struct Context {
    pub entry: &'static Entry,
    pub options: Options,
    /// Every setting of the learner, for each task that it can do.
    pub settings: Vec<(Task, Settings)>,
    pub schema: Schema,
    pub census: Census,
}

impl Context {
    /// The task, as given or as `rows` suggest.
    pub fn task_for(&self, rows: &Rows) -> Task {
        match (self.schema.task, self.entry.tasks) {
            (Some(task), _) => task,
            // The first few rows of a stream cannot show that the target is not what the learner needs.
            (None, &[only]) if self.options.order == Order::Live => only,
            (None, _) if self.options.balance => Task::Classify,
            (None, _) => self.schema.task_for(rows),
        }
    }

    pub fn survey<'a>(&'a self, rows: &'a Rows, task: Task) -> Survey<'a> {
        Survey::new(&self.schema, rows, task, self.entry.inputs, &self.options)
    }

    pub fn fit_encoder(&self, rows: &Rows, task: Task) -> Result<Encoder, Error> {
        if self.options.balance && task == Task::Regress {
            return Err(Error::BalanceNeedsClasses);
        }
        Encoder::fit(&self.survey(rows, task))
    }

    /// Whether `balance` is met by the choice of label alone, which leaves the probabilities true.
    pub fn balances_labels(&self) -> bool {
        self.options.balance && self.entry.inputs == InputRange::Cells
    }

    /// The least that each target may be predicted to be.
    pub fn floors(&self) -> impl Iterator<Item = f64> {
        self.census
            .negatives
            .iter()
            .map(|&any| if any || self.entry.inputs != InputRange::Cells { f64::MIN } else { 0.0 })
    }

    /// How much a stored row counts.
    pub fn weight_of(&self, row: &[f64]) -> f64 {
        if self.options.balance && !self.balances_labels() {
            self.census.balancing_weight(Schema::class(row))
        } else {
            1.0
        }
    }

    pub fn settings_for(&self, task: Task) -> &Settings {
        self.settings
            .iter()
            .find(|(of, _)| *of == task)
            .map_or(&self.options.settings, |(_, settings)| settings)
    }

    pub fn learner_for(&self, encoder: &Encoder) -> Result<Box<dyn learner::Learner>, Error> {
        self.entry.build(self.settings_for(encoder.task), encoder.shape(), self.options.seed)
    }

    /// Refuses a loaded learner or model that does not fit the columns.
    pub fn check_shape(
        &self,
        from: &Reader<'_>,
        shape: learner::Shape,
        encoder: &Encoder,
    ) -> Result<(), Error> {
        let outputs_fit = match encoder.task {
            Task::Classify => shape.outputs <= self.schema.labels.len(),
            Task::Regress => shape.outputs == encoder.targets.len(),
        };
        let fits = outputs_fit && shape.task == encoder.task && shape.inputs == encoder.length();
        Ok(from.ensure("learner", fits, "does not fit the columns")?)
    }
}
