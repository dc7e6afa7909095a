//! How good a learner or a model is on the user's own rows.

mod dataset;
mod folds;
mod hazards;
mod prequential;
mod ranking;
mod scorer;
mod scores;
mod spread;
mod study;

use learner::Task;
use metacog::rows::Rows;

pub use self::dataset::{Dataset, stem};
pub use self::hazards::Hazards;
pub use self::prequential::{Prequential, StreamScores};
pub use self::ranking::{Cut, Ranking};
pub use self::scorer::{Scorer, Scores};
pub use self::scores::{
    CalibrationBin, ClassScorer, ClassScores, Confusion, ValueScorer, ValueScores, label_order,
};
pub use self::spread::Figures;
pub use self::study::{Answer, Evaluation, Fold, Protocol, Study};
use crate::columns::dictionary::Dictionary;
use crate::columns::schema::Schema;
use crate::model::context::Duty;
use crate::registry::Entry;
use crate::{DiskShuffle, Error, Model, Options, Prediction, Trainer};

/// Runs a [`Study`] with no repeats, on every core.
pub fn evaluate(
    data: &Dataset,
    protocol: Protocol<'_>,
    candidates: &[Options],
    progress: impl Fn(f64) + Sync,
) -> Result<Vec<Result<Evaluation, Error>>, Error> {
    Study { threads: crate::parallel::cores(), ..Study::new(protocol) }.run(
        data,
        candidates,
        progress,
        |_| Ok(()),
    )
}

/// The options for each of several learners. A setting goes to those of them that have it.
pub fn candidates(learners: &[&Entry], options: &Options, task: Task) -> Result<Vec<Options>, Error> {
    let has = |entry: &Entry, name: &String| {
        entry.resolve(task, &[(name.clone(), serde_json::Value::Null)].into_iter().collect()).is_ok()
    };
    let candidate = |entry: &&Entry| {
        let mut settings = options.settings.clone();
        settings.retain(|name, _| has(entry, name) || !learners.iter().any(|other| has(other, name)));
        entry.check(&settings, Some(task))?;
        Ok(Options { learner: entry.name.into(), settings, ..options.clone() })
    };
    learners.iter().map(candidate).collect()
}

/// For options that start from rules: those for the rules alone, for the rows alone, and for both, each after that word.
pub fn with_and_without_rules(options: &Options) -> [(&'static str, Options); 3] {
    let mut unruled = options.clone();
    unruled.settings.remove(crate::GIVEN);
    [("rules", options.clone().set("refine", false)), ("data", unruled), ("both", options.clone())]
}

/// A model of these rows of `data`.
pub fn train(
    data: &Dataset,
    rows: impl IntoIterator<Item = usize>,
    options: Options,
) -> Result<Model, Error> {
    train_with_notes(data, rows, options).map(|(model, _)| model)
}

/// The same, with the trainer's [notes](Trainer::take_notes).
pub fn train_with_notes(
    data: &Dataset,
    rows: impl IntoIterator<Item = usize>,
    options: Options,
) -> Result<(Model, Vec<String>), Error> {
    teach(Trainer::new(data.inputs().iter().cloned(), data.targets(), options)?, data, rows)
}

fn teach(
    mut trainer: Trainer,
    data: &Dataset,
    rows: impl IntoIterator<Item = usize>,
) -> Result<(Model, Vec<String>), Error> {
    let mut disk = DiskShuffle::default();
    for row in rows {
        trainer.weigh(data.weight(row));
        data.visit([row], |inputs, targets| disk.learn(&mut trainer, inputs, targets))?;
    }
    disk.deal(&mut trainer, |_| true)?;
    Ok((trainer.finish()?, trainer.take_notes()))
}

/// A model that is good only for [encoding](Model::encode) rows: it knows their columns, error codes and scales, and costs little more.
pub fn survey(data: &Dataset, options: &Options) -> Result<Model, Error> {
    survey_for(Duty::Whole, data, options)
}

pub(crate) fn survey_for(duty: Duty, data: &Dataset, options: &Options) -> Result<Model, Error> {
    let cheapest =
        Options { learner: "mlp".into(), settings: Default::default(), balance: false, ..options.clone() };
    let cheapest = cheapest.set("units", 1).set("method", "sgd").set("passes", 1);
    let mut trainer = Trainer::new(data.inputs().iter().cloned(), data.targets(), cheapest)?;
    trainer.context.duty = duty;
    teach(trainer, data, 0..data.len()).map(|(model, _)| model)
}

/// Adds the model's predictions for these rows of `data` to `scorer`.
pub fn score(model: &Model, data: &Dataset, rows: &[usize], scorer: &mut Scorer) -> Result<(), Error> {
    let mut predictions = rows.iter().zip(predict(model, data, rows)?);
    predictions.try_for_each(|(&row, prediction)| {
        data.visit([row], |_, targets| scorer.add_weighted(model, &prediction, targets, data.weight(row)))
    })
}

fn predict(model: &Model, data: &Dataset, rows: &[usize]) -> Result<Vec<Prediction>, Error> {
    let (mut batch, mut predictions) = (model.batch(), Vec::with_capacity(rows.len()));
    for rows in rows.chunks(256) {
        data.visit(rows.iter().copied(), |inputs, _| batch.push(inputs))?;
        predictions.extend(batch.predict()?);
    }
    Ok(predictions)
}

/// The task that a trainer would choose for all of `data`.
pub fn task_of(data: &Dataset, options: &Options) -> Result<Task, Error> {
    Ok(Targets::of(data, options)?.task)
}

/// What a trainer would make of a table's targets.
struct Targets {
    task: Task,
    labels: Dictionary,
    /// Each row's class, or 0 for regression.
    classes: Vec<usize>,
}

impl Targets {
    fn of(data: &Dataset, options: &Options) -> Result<Self, Error> {
        let keep_case = options.keep_case;
        let mut schema = Schema::new(
            vec!["".into()],
            vec![Dictionary::new(keep_case)],
            data.targets().to_vec(),
            options.task,
            keep_case,
        )?;
        let (mut rows, mut row) = (Rows::new(schema.width()), Vec::new());
        data.visit(0..data.len(), |_, targets| {
            schema.admit(&[crate::Value::Missing], targets, (1.0, 0), &mut row).map(|_| rows.push(&row))
        })?;
        if rows.is_empty() {
            return Err(Error::NoRows);
        }
        let task = schema
            .task
            .or(options.balance.then_some(Task::Classify))
            .unwrap_or_else(|| schema.task_for(&rows));
        let classes =
            rows.iter().map(|row| if task == Task::Classify { Schema::class(row) } else { 0 }).collect();
        Ok(Self {
            task,
            classes,
            labels: if task == Task::Classify { schema.labels } else { Dictionary::new(keep_case) },
        })
    }
}
