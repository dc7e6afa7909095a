//! How good a learner or a model is on the user's own rows.

mod dataset;
mod folds;
mod prequential;
mod scorer;
mod scores;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use learner::Task;
use metacog::rows::Rows;
use serde::Serialize;

pub use self::dataset::Dataset;
pub use self::prequential::{Prequential, StreamScores};
pub use self::scorer::{Scorer, Scores};
pub use self::scores::{
    CalibrationBin, ClassScorer, ClassScores, Confusion, ValueScorer, ValueScores, label_order,
};
use crate::columns::dictionary::Dictionary;
use crate::columns::schema::Schema;
use crate::registry::Entry;
use crate::{DiskShuffle, Error, Model, Options, Trainer};

/// Which rows to train on, and which to score.
#[derive(Debug, Clone, Copy)]
pub enum Protocol<'a> {
    /// Score each of this many parts with a model of the others. The parts have equal shares of each class,
    /// and copies of a row stay in one.
    CrossValidation(usize),
    /// Train on every row, and score these, whose columns must be in the same order.
    Test(&'a Dataset),
}

/// How one learner did. Sizes are means over the models trained.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    /// Its name.
    pub learner: &'static str,
    /// Rows scored.
    pub rows: u64,
    /// The scores over all those rows.
    #[serde(flatten)]
    pub scores: Scores,
    /// Hidden units or rules.
    pub units: f64,
    /// The size of the model file.
    pub model_bytes: f64,
    /// Training speed on one core.
    pub rows_per_second: f64,
}

/// Evaluates each candidate on every core. The results, but for speed, do not depend on how many there are.
///
/// `progress` is told the share of the work that is done. The task is that of the first candidate.
pub fn evaluate(
    data: &Dataset,
    protocol: Protocol<'_>,
    candidates: &[Options],
    progress: impl Fn(f64) + Sync,
) -> Result<Vec<Result<Evaluation, Error>>, Error> {
    let Some(first) = candidates.first() else { return Ok(Vec::new()) };
    let (task, classes) = survey(data, first)?;
    let (test, splits): (_, Vec<(Vec<_>, Vec<_>)>) = match protocol {
        Protocol::Test(test) => (test, vec![((0..data.len()).collect(), (0..test.len()).collect())]),
        Protocol::CrossValidation(_) if data.len() < 2 => return Err(Error::TooFewRows(data.len())),
        Protocol::CrossValidation(folds) => {
            learner::require::within("folds", folds, 2..=1000)?;
            let fold_of = folds::of(data, &classes, folds, first.seed)?;
            let folds = fold_of.iter().max().map_or(0, |last| last + 1);
            if folds < 2 {
                return Err(Error::TooFewRows(folds));
            }
            let split = |fold| (0..data.len()).partition(|&row| fold_of[row] != fold);
            (data, (0..folds).map(split).collect())
        }
    };

    let (jobs, done) = (candidates.len() * splits.len(), AtomicUsize::new(0));
    let train = |job: usize| {
        let (options, (rows, _)) = (&candidates[job / splits.len()], &splits[job % splits.len()]);
        let start = Instant::now();
        let trained = train(data, rows.iter().copied(), Options { task: Some(task), ..options.clone() });
        progress((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / jobs as f64);
        trained.map(|model| (model, start.elapsed().as_secs_f64()))
    };
    let mut models = in_parallel(jobs, train).into_iter();
    let evaluation = |_| {
        let models: Vec<_> = models.by_ref().take(splits.len()).collect();
        let models = models.into_iter().collect::<Result<Vec<_>, Error>>()?;
        let mut scorer = Scorer::new(&models[0].0);
        let (mut units, mut bytes, mut rows, mut seconds) = (0, 0, 0, 0.0);
        for ((model, took), (trained, held_out)) in models.iter().zip(&splits) {
            score(model, test, held_out, &mut scorer)?;
            units += model.units();
            bytes += model.to_file().to_bytes()?.len();
            (rows, seconds) = (rows + trained.len(), seconds + took);
        }
        Ok(Evaluation {
            learner: models[0].0.learner().name,
            rows: scorer.rows(),
            scores: scorer.scores(),
            units: units as f64 / models.len() as f64,
            model_bytes: bytes as f64 / models.len() as f64,
            rows_per_second: rows as f64 / f64::max(seconds, 1e-9),
        })
    };
    Ok(candidates.iter().map(evaluation).collect())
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
    let mut trainer = Trainer::new(data.inputs().iter().cloned(), data.targets(), options)?;
    let mut disk = DiskShuffle::default();
    data.visit(rows, |inputs, targets| disk.learn(&mut trainer, inputs, targets))?;
    disk.deal(&mut trainer, |_| true)?;
    trainer.finish()
}

/// Adds the model's predictions for these rows of `data` to `scorer`.
pub fn score(model: &Model, data: &Dataset, rows: &[usize], scorer: &mut Scorer) -> Result<(), Error> {
    let mut batch = model.batch();
    rows.chunks(256).try_for_each(|rows| {
        data.visit(rows.iter().copied(), |inputs, _| batch.push(inputs))?;
        let mut predictions = batch.predict()?.into_iter();
        data.visit(rows.iter().copied(), |_, targets| {
            scorer.add(model, &predictions.next().unwrap_or_default(), targets)
        })
    })
}

/// The task that a trainer would choose for all of `data`.
pub fn task_of(data: &Dataset, options: &Options) -> Result<Task, Error> {
    Ok(survey(data, options)?.0)
}

/// The task, and each row's class (0 for regression).
fn survey(data: &Dataset, options: &Options) -> Result<(Task, Vec<usize>), Error> {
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
        schema.admit(&[crate::Value::Missing], targets, 0, &mut row).map(|_| rows.push(&row))
    })?;
    if rows.is_empty() {
        return Err(Error::NoRows);
    }
    let task =
        schema.task.or(options.balance.then_some(Task::Classify)).unwrap_or_else(|| schema.task_for(&rows));
    Ok((task, rows.iter().map(|row| if task == Task::Classify { Schema::class(row) } else { 0 }).collect()))
}

/// `work(0)` to `work(jobs − 1)`, in that order.
fn in_parallel<T: Send>(jobs: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (next, (sender, receiver)) = (AtomicUsize::new(0), std::sync::mpsc::channel());
    let worker = || {
        let taken =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&job| job < jobs);
        taken.for_each(|job| _ = sender.send((job, work(job))));
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(jobs);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(worker))));
    let mut results: Vec<_> = receiver.try_iter().collect();
    results.sort_by_key(|&(job, _)| job);
    results.into_iter().map(|(_, result)| result).collect()
}
