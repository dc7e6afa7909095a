//! Training and scoring learners on the same parts of a table.

use std::time::Instant;

use learner::require;
use serde::Serialize;

use super::folds::{Dealer, Split, forward};
use super::spread::{Figures, is_noise};
use super::{Dataset, Scorer, Scores, Targets, predict, train};
use crate::{Error, Model, Options, Positive, Prediction, parallel};

/// With one fold, learners are compared on so many runs of its rows.
const BLOCKS: usize = 10;
/// The rows that set a recurrent network's state before it is scored.
const RUN_UP: usize = 1000;

/// Which rows to train on, and which to score.
#[derive(Debug, Clone, Copy)]
pub enum Protocol<'a> {
    /// Score each of this many parts with a model of the others. The parts have equal shares of each class.
    /// Copies of a row stay in one, and so do the rows of a [group](Dataset::push_with).
    CrossValidation(usize),
    /// Cut the later half of the rows into this many parts, and score each with a model of all the rows before it.
    /// Time is that of a column of times, unless there is none or the target plainly follows the order of the rows instead.
    Forward(usize),
    /// Train on every row, and score these, whose columns must be in the same order.
    Test(&'a Dataset),
}

/// How to evaluate. Every candidate gets the same folds.
#[derive(Debug, Clone)]
pub struct Study<'a> {
    /// The folds.
    pub protocol: Protocol<'a>,
    /// How many times to do it all. Each time the seeds of the folds and of the learners are one more.
    pub repeats: usize,
    /// The share of each fold's training rows to use, for a learning curve. Going forward, they are the latest.
    pub share: f64,
    /// The class that is looked for.
    pub positive: Positive,
    /// How many folds to train at once. The results, but for speed, do not depend on it.
    pub threads: usize,
}

/// How one learner did. Sizes are means over the models trained.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    /// Its name.
    pub learner: &'static str,
    /// Rows scored in each repeat.
    pub rows: u64,
    /// The label of the positive class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub positive: Option<String>,
    /// The scores over all the predictions together.
    #[serde(flatten)]
    pub scores: Scores,
    /// Each score's standard deviation over the folds.
    pub spread: Figures,
    /// Hidden units or rules.
    pub units: f64,
    /// The size of the model file.
    pub model_bytes: f64,
    /// Training speed on one core.
    pub rows_per_second: f64,
    /// Each fold of each repeat.
    pub folds: Vec<Fold>,
    /// Accuracy, or the RMSE negated, on each fold, or on each block if the folds all score the same rows.
    #[serde(skip)]
    merits: Vec<f64>,
    #[serde(skip)]
    overlap: f64,
}

/// How one model did.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fold {
    /// From 1.
    pub repeat: usize,
    /// From 1 in each repeat.
    pub fold: usize,
    /// The rows that it learnt.
    pub trained_rows: usize,
    /// Those that it was scored on.
    pub rows: usize,
    /// Its scores.
    #[serde(flatten)]
    pub scores: Figures,
}

/// A prediction for a row that the model had not seen.
#[derive(Debug, Clone, Copy)]
pub struct Answer<'a> {
    /// The candidate's position.
    pub candidate: usize,
    /// As in [`Fold`].
    pub repeat: usize,
    /// As in [`Fold`].
    pub fold: usize,
    /// The row's position among those that can be scored.
    pub row: usize,
    /// The model.
    pub model: &'a Model,
    /// What it said.
    pub prediction: &'a Prediction,
}

impl Evaluation {
    /// Whether chance could explain the gap in accuracy or RMSE to another result of the same study, at the 5% level.
    pub fn is_within_noise_of(&self, other: &Self) -> bool {
        is_noise(&Vec::from_iter(self.merits.iter().zip(&other.merits).map(|(a, b)| a - b)), self.overlap)
    }
}

/// What one job hands over.
struct Trial {
    model: Model,
    trained_rows: usize,
    seconds: f64,
    bytes: usize,
    answers: Vec<(usize, Prediction)>,
}

impl<'a> Study<'a> {
    /// Once, on all the rows and one thread, with the usual positive class.
    pub fn new(protocol: Protocol<'a>) -> Self {
        Self { protocol, repeats: 1, share: 1.0, positive: Positive::default(), threads: 1 }
    }

    /// Evaluates each candidate.
    ///
    /// `progress` is told the share of the work that is done, and `observe` is shown every prediction.
    /// The task and the seed of the folds are those of the first candidate.
    pub fn run(
        &self,
        data: &Dataset,
        candidates: &[Options],
        progress: impl Fn(f64),
        mut observe: impl FnMut(Answer<'_>) -> Result<(), Error>,
    ) -> Result<Vec<Result<Evaluation, Error>>, Error> {
        let Some(first) = candidates.first() else { return Ok(Vec::new()) };
        require::within("repeats", self.repeats, 1..=1000)?;
        require::that("share", self.share, self.share > 0.0 && self.share <= 1.0, "above 0, and at most 1")?;
        let Targets { task, labels, classes } = Targets::of(data, first)?;
        let mut counts = vec![0.0; labels.len().max(1)];
        classes.iter().for_each(|&class| counts[class] += 1.0);
        let positive = self.positive.among(task, &labels, &counts)?;
        let empty = Scorer::among(task, labels, &positive, data.targets().len());
        let splitter = Splitter::new(self, data, &classes, first.seed)?;
        let (folds, test) =
            (splitter.folds, if let Protocol::Test(test) = self.protocol { test } else { data });
        let (each, jobs) = (folds * self.repeats, folds * self.repeats * candidates.len());

        let work = |job: usize| {
            let (options, repeat) = (&candidates[job / each], job % each / folds);
            let ((learnt, scored), start) = (splitter.split(repeat, job % folds), Instant::now());
            let options = Options {
                task: Some(task),
                seed: options.seed.wrapping_add(repeat as u64),
                ..options.clone()
            };
            let model = train(data, learnt.iter().copied(), options)?;
            // A recurrent network comes to the later rows by way of those before them.
            let run_up = match (model.network().is_recurrent(), self.protocol) {
                (true, Protocol::CrossValidation(_)) => {
                    return Err(Error::Recurrent("it must be scored on later rows, not on random ones"));
                }
                (true, Protocol::Forward(_)) => &learnt[learnt.len().saturating_sub(RUN_UP)..],
                _ => &[],
            };
            let (seconds, bytes) = (start.elapsed().as_secs_f64(), model.to_file().to_bytes()?.len());
            let mut predictions = predict(&model, test, &[run_up, &scored].concat())?.split_off(run_up.len());
            predictions.iter_mut().for_each(|prediction| positive.apply(&model, prediction));
            Ok(Trial {
                model,
                trained_rows: learnt.len(),
                seconds,
                bytes,
                answers: scored.into_iter().zip(predictions).collect(),
            })
        };
        let (mut results, mut ledger) = (Vec::new(), Ok(Ledger::new(&empty, folds)));
        parallel::in_order(jobs, self.threads, work, |job, trial: Result<Trial, Error>| {
            let (candidate, repeat, fold) = (job / each, job % each / folds + 1, job % folds + 1);
            match (&mut ledger, trial) {
                (Ok(ledger), Ok(trial)) => {
                    ledger.enter(&trial, test, (repeat, fold))?;
                    for &(row, ref prediction) in &trial.answers {
                        observe(Answer { candidate, repeat, fold, row, model: &trial.model, prediction })?;
                    }
                }
                (Ok(_), Err(error)) => ledger = Err(error),
                (Err(_), _) => {}
            }
            if (job + 1) % each == 0 {
                results.push(
                    std::mem::replace(&mut ledger, Ok(Ledger::new(&empty, folds)))
                        .map(|ledger| ledger.close(self, data)),
                );
            }
            progress((job + 1) as f64 / jobs as f64);
            Ok::<_, Error>(())
        })?;
        Ok(results)
    }
}

/// Gives the rows of any fold of any repeat.
struct Splitter<'a> {
    study: &'a Study<'a>,
    rows: usize,
    folds: usize,
    seed: u64,
    dealer: Option<Dealer<'a>>,
    /// Going forward: the rows in time order, and where each part starts and ends among them.
    order: Vec<usize>,
    parts: Vec<(usize, usize)>,
}

impl<'a> Splitter<'a> {
    fn new(study: &'a Study<'a>, data: &Dataset, classes: &'a [usize], seed: u64) -> Result<Self, Error> {
        let mut new = Self {
            study,
            rows: data.len(),
            folds: 1,
            seed,
            dealer: None,
            order: Vec::new(),
            parts: Vec::new(),
        };
        match study.protocol {
            Protocol::Test(_) => {
                new.dealer = (study.share < 1.0).then(|| Dealer::new(data, classes)).transpose()?
            }
            _ if data.len() < 2 => return Err(Error::TooFewRows(data.len())),
            Protocol::CrossValidation(folds) => {
                require::within("folds", folds, 2..=1000)?;
                let dealer = new.dealer.insert(Dealer::new(data, classes)?);
                new.folds = dealer.deal(folds, seed).into_iter().max().map_or(1, |last| last + 1);
            }
            Protocol::Forward(folds) => {
                require::within("folds", folds, 1..=1000)?;
                let order = data.in_time_order();
                (new.parts, new.order) =
                    (forward(&order, folds), order.into_iter().map(|(row, _)| row).collect());
                new.folds = new.parts.len();
                require::that(
                    "the later half of the rows",
                    "all of one time",
                    new.folds > 0,
                    "of several times, to test on later rows",
                )?;
            }
        }
        Ok(new)
    }

    fn split(&self, repeat: usize, fold: usize) -> Split {
        let (seed, share) = (self.seed.wrapping_add(repeat as u64), self.study.share);
        let (learnt, scored): Split = match (self.study.protocol, &self.dealer) {
            (Protocol::Test(test), _) => ((0..self.rows).collect(), (0..test.len()).collect()),
            (_, Some(dealer)) => {
                let fold_of = dealer.deal(self.folds, seed);
                (0..self.rows).partition(|&row| fold_of[row] != fold)
            }
            (_, None) => {
                let (start, end) = self.parts[fold];
                (
                    self.order[((1.0 - share) * start as f64) as usize..start].to_vec(),
                    self.order[start..end].to_vec(),
                )
            }
        };
        (
            self.dealer
                .as_ref()
                .filter(|_| share < 1.0)
                .map(|dealer| dealer.thin(&learnt, share, seed))
                .unwrap_or(learnt),
            scored,
        )
    }
}

/// One candidate's results so far.
struct Ledger<'a> {
    empty: &'a Scorer,
    all: Scorer,
    blocks: Vec<Scorer>,
    folds: Vec<Fold>,
    merits: Vec<f64>,
    learner: &'static str,
    /// Units, bytes and seconds.
    costs: [f64; 3],
}

fn merit(scores: &Scores) -> f64 {
    if let Scores::Regress { model, .. } = scores { -model.rmse } else { scores.merit() }
}

impl<'a> Ledger<'a> {
    fn new(empty: &'a Scorer, folds: usize) -> Self {
        let blocks = vec![empty.clone(); if folds == 1 { BLOCKS } else { 0 }];
        Self {
            empty,
            all: empty.clone(),
            blocks,
            folds: Vec::new(),
            merits: Vec::new(),
            learner: "",
            costs: [0.0; 3],
        }
    }

    fn enter(&mut self, trial: &Trial, test: &Dataset, (repeat, fold): (usize, usize)) -> Result<(), Error> {
        let (mut own, rows) = (self.empty.clone(), trial.answers.len());
        for (at, (row, prediction)) in trial.answers.iter().enumerate() {
            let mut scorers =
                [&mut self.all, &mut own].into_iter().chain(self.blocks.get_mut(at * BLOCKS / rows));
            test.visit([*row], |_, targets| {
                scorers.try_for_each(|scorer| {
                    scorer.add_weighted(&trial.model, prediction, targets, test.weight(*row))
                })
            })?;
        }
        let scores = own.scores();
        self.merits.push(merit(&scores));
        self.folds.push(Fold {
            repeat,
            fold,
            trained_rows: trial.trained_rows,
            rows,
            scores: Figures(scores.figures()),
        });
        self.learner = trial.model.learner().name;
        let costs = [trial.model.units() as f64, trial.bytes as f64, trial.seconds];
        self.costs.iter_mut().zip(costs).for_each(|(sum, cost)| *sum += cost);
        Ok(())
    }

    fn close(self, study: &Study<'_>, data: &Dataset) -> Evaluation {
        let Self { all, blocks, folds, mut merits, learner, costs: [units, bytes, seconds], .. } = self;
        let trained = folds.iter().map(|fold| fold.trained_rows as f64).sum::<f64>();
        let (scored, mut scores) = (blocks.iter().filter(|block| block.rows() > 0), all.scores());
        let is_forward = matches!(study.protocol, Protocol::Forward(_));
        if is_forward {
            // Every repeat has the same folds, so it is no new evidence.
            let count = merits.len() / study.repeats;
            merits = (0..count)
                .map(|fold| merits[fold..].iter().step_by(count).sum::<f64>() / study.repeats as f64)
                .collect();
        }
        // These folds' models learn different shares of the classes, so one's probabilities cannot be ranked among another's.
        if let (Scores::Classify { model, .. }, true) = (&mut scores, is_forward || data.group_count() > 0) {
            for (area, name) in [(&mut model.roc_auc, "roc_auc"), (&mut model.pr_auc, "pr_auc")] {
                let areas = Vec::from_iter(folds.iter().filter_map(|fold| fold.scores.get(name)));
                *area = (!areas.is_empty()).then(|| areas.iter().sum::<f64>() / areas.len() as f64).or(*area);
            }
        }
        Evaluation {
            learner,
            rows: all.rows() / study.repeats as u64,
            positive: all.positive().map(String::from),
            scores,
            spread: Figures::spread(folds.iter().map(|fold| &fold.scores)),
            units: units / folds.len() as f64,
            model_bytes: bytes / folds.len() as f64,
            rows_per_second: trained / seconds.max(1e-9),
            overlap: if blocks.is_empty() { all.rows() as f64 / trained } else { 0.0 },
            merits: if blocks.is_empty() {
                merits
            } else {
                scored.map(|block| merit(&block.scores())).collect()
            },
            folds,
        }
    }
}
