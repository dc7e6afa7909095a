//! What a trainer or a model knows apart from its learner.

use learner::theory::Unit;
use learner::{Reader, Task};
use metacog::rows::Rows;

use crate::auto::Auto;
use crate::columns::census::Census;
use crate::columns::encoder::{Code, Encoder, Scale, Survey};
use crate::columns::schema::Schema;
use crate::registry::{Entry, InputRange, Settings, config_from};
use crate::rules::{Binding, RuleFile};
use crate::{Error, Kind, Options, Order};

#[derive(Debug, Clone)]
pub(crate) struct Context {
    pub entry: &'static Entry,
    pub options: Options,
    /// Every setting of the learner, for each task that it can do.
    pub settings: Vec<(Task, Settings)>,
    pub schema: Schema,
    pub census: Census,
    /// Files hold neither of these. Decisions are kept only if they were asked for.
    pub duty: Duty,
    pub decisions: Option<Vec<crate::Decision>>,
}

/// What a trainer is part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Duty {
    Whole,
    /// A machine of a fleet, which must start small.
    Machine,
    /// A stream's learner with lags. It keeps all that it learns, since the stream itself follows drift.
    Lagged,
    /// A look at the columns for `select`, where a time must not have to show its worth alone.
    Selection,
}

/// In a machine of a fleet, the Gaussians of `auto` start at this row. Until then they would be half its time and memory.
const LEAN_ROWS: u64 = 256;

/// From this many rows on, a label or a level that the rules name and no row has is more likely a slip than a rarity.
const WELL_KNOWN: usize = 50;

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

    /// Whether a learner's long jobs are spread over rows. A fleet's machines would all hold second learners at once.
    pub fn is_paced(&self) -> bool {
        self.options.order == Order::Live && self.duty != Duty::Machine
    }

    pub fn survey<'a>(&'a self, rows: &'a Rows, task: Task) -> Survey<'a> {
        Survey::new(&self.schema, rows, task, self.entry.inputs, &self.options)
            .trusting_times(self.duty == Duty::Selection)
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

    /// How much a stored row counts. Most learners judge their evidence by weight, and would be made rash or timid
    /// by a survey's thousands or by shares of 1, so the mean is brought to 1. For `linear`, weights above that are counts.
    pub fn weight_of(&self, row: &[f64]) -> f64 {
        let (mean, is_balanced) =
            (self.census.mean_weight(), self.options.balance && !self.balances_labels());
        let unit = if self.entry.name == "linear" { mean.min(1.0) } else { mean };
        let factor = if is_balanced { self.census.balancing_weight(Schema::class(row)) } else { 1.0 };
        (factor * Schema::weight(row) / unit.max(f64::MIN_POSITIVE)).clamp(1e-9, 1e9)
    }

    pub fn settings_for(&self, task: Task) -> &Settings {
        self.settings
            .iter()
            .find(|(of, _)| *of == task)
            .map_or(&self.options.settings, |(_, settings)| settings)
    }

    pub fn learner_for(&self, encoder: &Encoder) -> Result<Box<dyn learner::Learner>, Error> {
        let (settings, shape, seed) = (self.settings_for(encoder.task), encoder.shape(), self.options.seed);
        Ok(match (self.duty, self.entry.name) {
            (Duty::Machine, "auto") => {
                Box::new(Auto::new(shape, config_from(settings)?, seed)?.with_gaussians_from(LEAN_ROWS))
            }
            // It may stand in for `auto`, whose models hold no row.
            (Duty::Lagged, "gain-rbf") => {
                Box::new(rbf_seq::gain_rbf(shape, config_from(settings)?, seed)?.with_pooled_centres())
            }
            _ => self.entry.build(settings, shape, seed)?,
        })
    }

    /// Refuses given rules that suit neither the learner nor the columns' names. A live stream, whose first rows cannot show the task, takes it from them.
    pub fn check_given(&mut self) -> Result<(), Error> {
        let Some(file) = self.given()? else { return Ok(()) };
        file.check_for(self.entry.name)?;
        for name in file.columns(&self.schema)?.into_iter().map(|column| &self.schema.inputs[column].name) {
            if !self.options.not_identifiers.contains(name)
                && self.schema.inputs.iter().any(|input| input.name == *name && input.kind != Kind::Text)
            {
                self.options.not_identifiers.push(name.clone());
            }
        }
        self.schema.task =
            self.schema.task.or(file.task(&self.schema).filter(|_| self.options.order == Order::Live));
        Ok(())
    }

    fn given(&self) -> Result<Option<RuleFile>, Error> {
        self.settings.first().map_or(Ok(None), |(_, settings)| RuleFile::given(settings))
    }

    /// Takes in the levels and labels that the given rules name, once so many `rows` have been seen.
    pub fn admit_given(&mut self, task: Task, rows: usize) -> Result<(), Error> {
        let given = self.given()?;
        let mut binding =
            Binding { schema: &mut self.schema, task, scale: &|_| None, is_well_known: rows >= WELL_KNOWN };
        given.map_or(Ok(()), |file| file.bind(&mut binding).map(drop))
    }

    /// On a live stream, names each label that only the given rules have, once that is likely a slip.
    pub fn doubt_given(&mut self) {
        if self.options.order == Order::Live
            && self.census.rows == WELL_KNOWN as u64
            && matches!(self.given(), Ok(Some(_)))
        {
            let Schema { labels, notes, .. } = &mut self.schema;
            let is_unseen =
                |class: &usize| self.census.class_counts.get(*class).is_none_or(|&rows| rows == 0);
            let note = |class: usize| {
                format!(
                    "the rules name the label `{}`, which none of the first {WELL_KNOWN} rows has",
                    labels.spellings()[class]
                )
            };
            notes.extend((0..labels.len()).filter(is_unseen).map(note));
        }
    }

    /// Tells a learner that reads cells the targets' units, and the given rules.
    pub fn start(&self, learner: &mut dyn learner::Learner, encoder: &Encoder) -> Result<(), Error> {
        let scale =
            |input: usize| if let Code::Number(scale) = encoder.codes[input] { Some(scale) } else { None };
        let bind = |file: RuleFile| {
            file.bind(&mut Binding {
                schema: &mut self.schema.clone(),
                task: encoder.task,
                scale: &scale,
                is_well_known: false,
            })
        };
        let units: Vec<_> =
            encoder.targets.iter().map(|&Scale { centre, spread }| Unit { centre, spread }).collect();
        Ok(learner.start_from(&self.given()?.map(bind).transpose()?.unwrap_or_default(), &units)?)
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
