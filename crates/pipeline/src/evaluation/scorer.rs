//! Scores a model's predictions beside those of a trivial baseline.

use learner::{Task, best_class};
use serde::Serialize;

use super::scores::{CalibrationBin, ClassScorer, ClassScores, Confusion, ValueScorer, ValueScores};
use crate::columns::dictionary::Dictionary;
use crate::columns::value::spelling;
use crate::limits::MAX_CLASSES;
use crate::{Error, Model, Prediction, Value};

/// How a model did on some rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "task", rename_all = "lowercase")]
pub enum Scores {
    /// For classes. The baseline always gives the class frequencies of the training rows.
    Classify {
        /// The model's scores.
        #[serde(flatten)]
        model: ClassScores,
        /// The baseline's.
        baseline: ClassScores,
        /// The model's mistakes.
        confusion: Confusion,
        /// How often it was right at each confidence.
        calibration: Vec<CalibrationBin>,
    },
    /// For values. The baseline always gives the mean of the training rows.
    Regress {
        /// The model's scores, averaged over the targets.
        #[serde(flatten)]
        model: ValueScores,
        /// The baseline's.
        baseline: ValueScores,
        /// The model's scores for each target.
        by_target: Vec<ValueScores>,
    },
}

impl Scores {
    /// One figure to rank models by, where higher is better: accuracy or R².
    pub fn merit(&self) -> f64 {
        match self {
            Self::Classify { model, .. } => model.accuracy,
            Self::Regress { model, .. } => model.r2,
        }
    }
}

/// Gathers [`Scores`], from one model or from several with the same targets.
#[derive(Debug, Clone)]
pub struct Scorer {
    task: Task,
    rows: u64,
    labels: Dictionary,
    /// The model's, then the baseline's.
    classes: [ClassScorer; 2],
    values: Vec<[ValueScorer; 2]>,
}

impl Scorer {
    /// A scorer for models like this one.
    pub fn new(model: &Model) -> Self {
        Self {
            task: model.task(),
            rows: 0,
            labels: Dictionary::of(model.options().keep_case, model.labels()),
            classes: Default::default(),
            values: vec![Default::default(); model.target_means().len()],
        }
    }

    /// Counts a prediction of `model`, unless a target is missing. After an error nothing is counted.
    pub fn add(
        &mut self,
        model: &Model,
        prediction: &Prediction,
        targets: &[Value<'_>],
    ) -> Result<(), Error> {
        if targets.len() != model.targets().len() {
            return Err(Error::RowLength {
                what: "targets",
                expected: model.targets().len(),
                found: targets.len(),
            });
        }
        if targets.iter().any(|target| target.is_missing()) {
            return Ok(());
        }
        if self.task == Task::Classify {
            let truth = self.number_of(&spelling(targets[0]).unwrap_or_default(), model)?;
            let known = model.class_of(targets[0]);
            for (scorer, probabilities) in
                [&prediction.probabilities, &model.class_frequencies()].into_iter().enumerate()
            {
                let best = best_class(probabilities).filter(|&class| class < model.labels().len());
                let predicted =
                    best.map(|class| self.number_of(&model.labels()[class], model)).transpose()?;
                let probability = |class: Option<usize>| {
                    class.and_then(|class| probabilities.get(class)).map_or(0.0, |&p| p)
                };
                self.classes[scorer].add(truth, predicted, probability(best), probability(known));
            }
        } else {
            let truths = targets.iter().zip(model.targets()).map(|(&target, name)| target.number(name));
            let truths = truths.collect::<Result<Vec<_>, _>>()?;
            let guesses = prediction.values.iter().zip(model.target_means());
            for (([scorer, baseline], truth), (&value, &mean)) in
                self.values.iter_mut().zip(truths).zip(guesses)
            {
                scorer.add(truth, value);
                baseline.add(truth, mean);
            }
        }
        self.rows += 1;
        Ok(())
    }

    fn number_of(&mut self, label: &str, model: &Model) -> Result<usize, Error> {
        match self.labels.find(label) {
            Some(class) => Ok(class),
            None if self.labels.len() < 2 * MAX_CLASSES => Ok(self.labels.add(label)),
            None => Err(Error::TooManyClasses(model.targets()[0].clone())),
        }
    }

    /// The rows counted.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The scores so far.
    pub fn scores(&self) -> Scores {
        match self.task {
            Task::Classify => Scores::Classify {
                model: self.classes[0].scores(),
                baseline: self.classes[1].scores(),
                confusion: self.classes[0].confusion(self.labels.spellings()),
                calibration: self.classes[0].calibration().to_vec(),
            },
            Task::Regress => {
                let each =
                    |side: usize| self.values.iter().map(|pair| pair[side].scores()).collect::<Vec<_>>();
                Scores::Regress {
                    model: averaged(&each(0)),
                    baseline: averaged(&each(1)),
                    by_target: each(0),
                }
            }
        }
    }
}

pub(super) fn averaged(scores: &[ValueScores]) -> ValueScores {
    let mean = |of: fn(&ValueScores) -> f64| scores.iter().map(of).sum::<f64>() / scores.len().max(1) as f64;
    ValueScores { rmse: mean(|s| s.rmse), mae: mean(|s| s.mae), r2: mean(|s| s.r2), nrmse: mean(|s| s.nrmse) }
}
