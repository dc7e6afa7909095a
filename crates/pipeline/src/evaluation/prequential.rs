//! Test-then-train scores for a stream, beside two baselines that see the same late labels.

use std::collections::VecDeque;

use learner::Task;
use serde::Serialize;

use super::scorer::averaged;
use super::scores::{ClassScorer, ClassScores, ValueScorer, ValueScores};
use crate::{Prediction, Stream, Value};

/// How a stream did. A row with no prediction counts as wrong for classes, and is left out for values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "task", rename_all = "lowercase")]
#[allow(missing_docs)] // `previous` repeats the last target to arrive; the others go by all that have.
pub enum StreamScores {
    Classify { model: ClassScores, previous: ClassScores, majority: ClassScores },
    Regress { model: ValueScores, previous: ValueScores, mean: ValueScores },
}

/// Gathers [`StreamScores`]. It scores both ways until the task is settled.
#[derive(Debug, Clone, Default)]
pub struct Prequential {
    delay: usize,
    rows: u64,
    /// The targets of the latest rows, which the baselines may not see yet.
    held_back: VecDeque<Truth>,
    previous: Truth,
    class_counts: Vec<u64>,
    majority: Option<usize>,
    means: Vec<f64>,
    arrived: u64,
    classes: [ClassScorer; 3],
    values: Vec<[ValueScorer; 3]>,
}

#[derive(Debug, Clone, Default)]
struct Truth {
    class: Option<usize>,
    values: Vec<f64>,
}

impl Prequential {
    /// For a stream whose targets arrive `delay` rows late.
    pub fn new(delay: usize) -> Self {
        Self { delay, ..Self::default() }
    }

    /// Counts what [`Stream::step`] has just returned for a row with these targets.
    ///
    /// Returns the row's error, 0 or 1 for a class, if it had a prediction and a target that is no error code.
    pub fn add(&mut self, stream: &Stream, prediction: &Prediction, targets: &[Value<'_>]) -> Option<f64> {
        let mut truth = Truth::default();
        if !targets.iter().any(|target| target.is_missing()) && !stream.is_error_code(targets) {
            self.rows += 1;
            truth.values = targets.iter().filter_map(|&target| target.number("").ok()).collect();
            let may_be_class = stream.trainer().task() != Some(Task::Regress);
            truth.class = targets.first().filter(|_| may_be_class).and_then(|&label| stream.class_of(label));
        }
        // In its first rows a stream may take numbered classes for a quantity, or the reverse.
        let as_number = prediction
            .label
            .as_ref()
            .filter(|_| !truth.values.is_empty())
            .and_then(|label| label.parse().ok());
        let values = if prediction.values.is_empty() { as_number.as_slice() } else { &prediction.values };

        if let Some(class) = truth.class {
            let probability =
                |class: Option<usize>| class.and_then(|class| prediction.probabilities.get(class)).copied();
            // A label that has never been seen is given the chance that the rule of succession gives it.
            let own = probability(Some(class)).unwrap_or(1.0 / (self.arrived + 2) as f64);
            self.classes[0].add(class, prediction.class, probability(prediction.class).unwrap_or(0.0), own);
            for (scorer, guess) in self.classes[1..].iter_mut().zip([self.previous.class, self.majority]) {
                scorer.add(class, guess, 1.0, f64::from(guess == Some(class)));
            }
        }
        self.values.resize(self.values.len().max(truth.values.len()), Default::default());
        for (output, (scorers, &value)) in self.values.iter_mut().zip(&truth.values).enumerate() {
            for (scorer, guesses) in scorers.iter_mut().zip([values, &self.previous.values, &self.means]) {
                guesses.get(output).into_iter().for_each(|&guess| scorer.add(value, guess));
            }
        }
        let error = match prediction.class {
            Some(class) => truth.class.map(|truth| f64::from(truth != class)),
            None => truth.values.first().zip(values.first()).map(|(truth, value)| (truth - value).abs()),
        };
        self.held_back.push_back(truth);
        if self.held_back.len() > self.delay {
            self.held_back.pop_front().into_iter().for_each(|truth| self.arrive(truth));
        }
        error
    }

    fn arrive(&mut self, truth: Truth) {
        if truth.class.is_none() && truth.values.is_empty() {
            return;
        }
        self.arrived += 1;
        if let Some(class) = truth.class {
            self.class_counts.resize(self.class_counts.len().max(class + 1), 0);
            self.class_counts[class] += 1;
            if self.majority.is_none_or(|leader| self.class_counts[class] > self.class_counts[leader]) {
                self.majority = Some(class);
            }
        }
        self.means.resize(truth.values.len(), 0.0);
        self.means
            .iter_mut()
            .zip(&truth.values)
            .for_each(|(mean, value)| *mean += (value - *mean) / self.arrived as f64);
        self.previous = truth;
    }

    /// Rows that had a target.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The scores so far, for the task that the stream has settled on.
    pub fn scores(&self, task: Task) -> StreamScores {
        if task == Task::Classify {
            let [model, previous, majority] = self.classes.each_ref().map(ClassScorer::scores);
            return StreamScores::Classify { model, previous, majority };
        }
        let scores = |side: usize| {
            averaged(&self.values.iter().map(|scorers| scorers[side].scores()).collect::<Vec<_>>())
        };
        StreamScores::Regress { model: scores(0), previous: scores(1), mean: scores(2) }
    }
}
