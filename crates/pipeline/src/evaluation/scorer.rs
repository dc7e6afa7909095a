//! Scores a model's predictions beside those of a trivial baseline.

use learner::{Task, best_class};
use serde::Serialize;

use super::ranking::Ranking;
use super::scores::{CalibrationBin, ClassScorer, ClassScores, Confusion, ValueScorer, ValueScores};
use crate::columns::dictionary::Dictionary;
use crate::columns::schema::check_weight;
use crate::columns::value::spelling;
use crate::limits::MAX_CLASSES;
use crate::{Error, Model, Positive, Prediction, Value};

/// So many distinct probabilities, over all the classes that are ranked, give exact areas.
const MOST_RANKED: usize = 1_000_000;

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

    /// Each of the model's scores after its name in JSON. It is `None` if it is undefined.
    pub fn figures(&self) -> Vec<(&'static str, Option<f64>)> {
        self.figures_of(false)
    }

    /// The same for the baseline.
    pub fn baseline_figures(&self) -> Vec<(&'static str, Option<f64>)> {
        self.figures_of(true)
    }

    fn figures_of(&self, is_baseline: bool) -> Vec<(&'static str, Option<f64>)> {
        match self {
            Self::Classify { model, baseline, .. } => {
                let own = if is_baseline { baseline } else { model };
                vec![
                    ("accuracy", Some(own.accuracy)),
                    ("balanced_accuracy", Some(own.balanced_accuracy)),
                    ("geometric_mean", Some(own.geometric_mean)),
                    ("log_loss", Some(own.log_loss)),
                    ("calibration_error", Some(own.calibration_error)),
                    ("roc_auc", own.roc_auc),
                    ("pr_auc", own.pr_auc),
                    ("sensitivity", own.sensitivity),
                    ("specificity", own.specificity),
                ]
            }
            Self::Regress { model, baseline, .. } => {
                let own = if is_baseline { baseline } else { model };
                let all = [("rmse", own.rmse), ("mae", own.mae), ("r2", own.r2), ("nrmse", own.nrmse)];
                all.map(|(name, figure)| (name, Some(figure).filter(|figure| !figure.is_nan()))).into()
            }
        }
    }
}

/// Gathers [`Scores`], from one model or from several with the same targets.
#[derive(Debug, Clone)]
pub struct Scorer {
    task: Task,
    rows: u64,
    labels: Dictionary,
    positive: Option<usize>,
    /// The model's, then the baseline's.
    classes: [ClassScorer; 2],
    /// For the positive class, or else for each of the classes that it began with.
    rankings: Vec<(usize, [Ranking; 2])>,
    values: Vec<[ValueScorer; 2]>,
}

impl Scorer {
    /// A scorer for models like this one.
    pub fn new(model: &Model) -> Self {
        Self::with_positive(model, &Positive::default().for_model(model).unwrap_or_default())
    }

    /// The same, with the class that [`Positive::for_model`] gave.
    pub fn with_positive(model: &Model, positive: &Positive) -> Self {
        let labels = Dictionary::of(model.options().keep_case, model.labels());
        Self::among(model.task(), labels, positive, model.targets().len())
    }

    pub(super) fn among(task: Task, labels: Dictionary, positive: &Positive, targets: usize) -> Self {
        let positive = positive.label.as_ref().and_then(|label| labels.find(label));
        let ranked = positive
            .map_or(0..if task == Task::Classify { labels.len() } else { 0 }, |class| class..class + 1);
        let empty = Ranking::new(MOST_RANKED / ranked.len().max(1));
        Self {
            task,
            rows: 0,
            labels,
            positive,
            classes: Default::default(),
            rankings: ranked.map(|class| (class, [empty.clone(), empty.clone()])).collect(),
            values: vec![Default::default(); if task == Task::Regress { targets } else { 0 }],
        }
    }

    /// Counts a prediction of `model`, unless a target is missing. After an error nothing is counted.
    pub fn add(
        &mut self,
        model: &Model,
        prediction: &Prediction,
        targets: &[Value<'_>],
    ) -> Result<(), Error> {
        self.add_weighted(model, prediction, targets, 1.0)
    }

    /// The same for a row with a weight. One of weight 0 is not counted.
    pub fn add_weighted(
        &mut self,
        model: &Model,
        prediction: &Prediction,
        targets: &[Value<'_>],
        weight: f64,
    ) -> Result<(), Error> {
        crate::columns::schema::check_length("targets", model.targets().len(), targets)?;
        if targets.iter().any(|target| target.is_missing()) || check_weight(weight)? == 0.0 {
            return Ok(());
        }
        if self.task == Task::Classify {
            let truth = self.number_of(&spelling(targets[0]).unwrap_or_default(), model)?;
            let (known, frequencies) = (model.class_of(targets[0]), model.class_frequencies());
            let chance = |chances: &[f64], class: Option<usize>| {
                class.and_then(|class| chances.get(class)).map_or(0.0, |&p| p)
            };
            let answers =
                [(prediction.class, &prediction.probabilities), (best_class(&frequencies), &frequencies)];
            for (side, (best, chances)) in answers.into_iter().enumerate() {
                let predicted = best.and_then(|class| model.labels().get(class));
                let predicted = predicted.map(|label| self.number_of(label, model)).transpose()?;
                self.classes[side].add_weighted(
                    truth,
                    predicted,
                    [best, known].map(|class| chance(chances, class)),
                    weight,
                );
            }
            for (class, [own, baseline]) in &mut self.rankings {
                let label = &self.labels.spellings()[*class];
                let place = (model.labels().get(*class) == Some(label))
                    .then_some(*class)
                    .or_else(|| model.class_of(Value::Text(label)));
                own.add(chance(&prediction.probabilities, place), truth == *class, weight);
                // The baseline ranks no row above another, though its frequencies differ between folds.
                baseline.add(0.0, truth == *class, weight);
            }
        } else {
            let truths = targets.iter().zip(model.targets()).map(|(&target, name)| target.number(name));
            let truths = truths.collect::<Result<Vec<_>, _>>()?;
            let guesses = prediction.values.iter().zip(model.target_means());
            for (([scorer, baseline], truth), (&value, &mean)) in
                self.values.iter_mut().zip(truths).zip(guesses)
            {
                scorer.add_weighted(truth, value, weight);
                baseline.add_weighted(truth, mean, weight);
            }
        }
        self.rows += 1;
        Ok(())
    }

    /// The label of the positive class, if there is one.
    pub fn positive(&self) -> Option<&str> {
        self.positive.map(|class| &*self.labels.spellings()[class])
    }

    /// How the model ranks the positive class, or else each class, after its label.
    pub fn rankings(&self) -> impl Iterator<Item = (&str, &Ranking)> {
        self.rankings.iter().map(|(class, [own, _])| (&*self.labels.spellings()[*class], own))
    }

    fn class_scores(&self, side: usize) -> ClassScores {
        let (roc, pr): (Vec<_>, Vec<_>) = self.rankings.iter().map(|(_, both)| both[side].areas()).unzip();
        let mean = |areas: &[Option<f64>]| {
            Some(areas.iter().copied().sum::<Option<f64>>()? / areas.len() as f64)
                .filter(|mean| !mean.is_nan())
        };
        let (sensitivity, specificity) =
            self.positive.map(|class| self.classes[side].rates(class)).unwrap_or_default();
        ClassScores {
            roc_auc: mean(&roc),
            pr_auc: mean(&pr),
            sensitivity,
            specificity,
            ..self.classes[side].scores()
        }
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
                model: self.class_scores(0),
                baseline: self.class_scores(1),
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
