//! Test-then-train scores for a stream, beside two baselines that see the same late labels.

use std::collections::VecDeque;

use learner::Task;
use serde::Serialize;

use super::scorer::averaged;
use super::scores::{ClassScorer, ClassScores, ValueScorer, ValueScores};
use crate::columns::dictionary::Dictionary;
use crate::{Prediction, Reply, Stream, Value};

/// How a stream did. A row with no prediction counts as wrong for classes, and is left out for values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "task", rename_all = "lowercase")]
#[allow(missing_docs)] // `previous` repeats the last target to arrive; the others go by all that have.
#[allow(clippy::large_enum_variant)] // A stream has only one.
pub enum StreamScores {
    Classify { model: ClassScores, previous: ClassScores, majority: ClassScores },
    Regress { model: ValueScores, previous: ValueScores, mean: ValueScores },
}

/// The baseline of a row that is labelled by key is looked up among so many latest targets.
const REMEMBERED: usize = 10_000;

/// Gathers [`StreamScores`]. It scores both ways until the task is settled.
#[derive(Debug, Clone)]
pub struct Prequential {
    delay: usize,
    rows: u64,
    /// One for each machine.
    baselines: Vec<Baselines>,
    /// Machines number their classes differently.
    labels: Dictionary,
    classes: [ClassScorer; 3],
    values: Vec<[ValueScorer; 3]>,
}

#[derive(Debug, Clone, Default)]
struct Truth {
    class: Option<usize>,
    values: Vec<f64>,
}

#[derive(Debug, Clone, Default)]
struct Baselines {
    /// The targets of the latest rows, which the baselines may not see yet.
    held_back: VecDeque<Truth>,
    /// The latest to arrive, each after the number of the row that brought it.
    latest: VecDeque<(u64, Truth)>,
    class_counts: Vec<u64>,
    majority: Option<usize>,
    means: Vec<f64>,
    arrived: u64,
}

impl Baselines {
    fn arrive(&mut self, row: u64, truth: Truth, most: usize) {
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
        if self.latest.len() >= most {
            self.latest.pop_front();
        }
        self.latest.push_back((row, truth));
    }

    /// The last target to have arrived before that row.
    fn before(&self, row: u64) -> Option<&Truth> {
        let count = self.latest.partition_point(|(arrival, _)| *arrival < row);
        self.latest.get(count.checked_sub(1)?).map(|(_, truth)| truth)
    }
}

impl Default for Prequential {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Prequential {
    /// For a stream whose targets arrive `delay` rows late.
    pub fn new(delay: usize) -> Self {
        Self {
            delay,
            rows: 0,
            baselines: Vec::new(),
            labels: Dictionary::new(true),
            classes: Default::default(),
            values: Vec::new(),
        }
    }

    /// Counts what [`Stream::step`] has just returned for a row with these targets.
    ///
    /// Returns the row's error, 0 or 1 for a class, if it had a prediction and a target that is no error code.
    pub fn add(&mut self, stream: &Stream, prediction: &Prediction, targets: &[Value<'_>]) -> Option<f64> {
        self.score(0, stream, None, prediction, targets)
    }

    /// The same for a [`Reply`] from the machine at that place, which is 0 outside a fleet.
    pub fn add_reply(
        &mut self,
        machine: usize,
        stream: &Stream,
        reply: &Reply,
        targets: &[Value<'_>],
    ) -> Option<f64> {
        match reply {
            Reply::Predicted(prediction) => self.score(machine, stream, None, prediction, targets),
            Reply::Labelled { row, prediction } => {
                self.score(machine, stream, Some(*row), prediction, targets)
            }
            Reply::Ignored => None,
        }
    }

    fn class(&mut self, label: &str) -> usize {
        self.labels.find(label).unwrap_or_else(|| self.labels.add(label))
    }

    /// `earlier` is the number of the row that was predicted, if it is not the latest.
    fn score(
        &mut self,
        machine: usize,
        stream: &Stream,
        earlier: Option<u64>,
        prediction: &Prediction,
        targets: &[Value<'_>],
    ) -> Option<f64> {
        let (mut truth, mut own_class) = (Truth::default(), None);
        if !targets.iter().any(|target| target.is_missing()) && !stream.is_error_code(targets) {
            self.rows += 1;
            truth.values = targets.iter().filter_map(|&target| target.number("").ok()).collect();
            let may_be_class = stream.trainer().task() != Some(Task::Regress);
            own_class = targets.first().filter(|_| may_be_class).and_then(|&label| stream.class_of(label));
            truth.class = own_class.map(|class| self.class(&stream.labels()[class]));
        }
        // In its first rows a stream may take numbered classes for a quantity, or the reverse.
        let as_number = prediction
            .label
            .as_ref()
            .filter(|_| !truth.values.is_empty())
            .and_then(|label| label.parse().ok());
        let values = if prediction.values.is_empty() { as_number.as_slice() } else { &prediction.values };
        let guess = prediction.label.as_ref().map(|label| self.class(label));

        self.baselines.resize_with(self.baselines.len().max(machine + 1), Default::default);
        let (baselines, none) = (&mut self.baselines[machine], Truth::default());
        let previous = baselines.before(earlier.unwrap_or(u64::MAX)).unwrap_or(&none);
        if let Some(class) = truth.class {
            let probability =
                |class: Option<usize>| class.and_then(|class| prediction.probabilities.get(class)).copied();
            // A label that has never been seen is given the chance that the rule of succession gives it.
            let own = probability(own_class).unwrap_or(1.0 / (baselines.arrived + 2) as f64);
            self.classes[0].add(class, guess, probability(prediction.class).unwrap_or(0.0), own);
            for (scorer, guess) in self.classes[1..].iter_mut().zip([previous.class, baselines.majority]) {
                scorer.add(class, guess, 1.0, f64::from(guess == Some(class)));
            }
        }
        self.values.resize(self.values.len().max(truth.values.len()), Default::default());
        for (output, (scorers, &value)) in self.values.iter_mut().zip(&truth.values).enumerate() {
            for (scorer, guesses) in scorers.iter_mut().zip([values, &previous.values, &baselines.means]) {
                guesses.get(output).into_iter().for_each(|&guess| scorer.add(value, guess));
            }
        }
        let error = match guess {
            Some(class) => truth.class.map(|truth| f64::from(truth != class)),
            None => truth.values.first().zip(values.first()).map(|(truth, value)| (truth - value).abs()),
        };
        baselines.held_back.push_back(truth);
        if baselines.held_back.len() > self.delay
            && let Some(truth) = baselines.held_back.pop_front()
        {
            baselines.arrive(
                stream.trainer().rows_taken(),
                truth,
                if earlier.is_some() { REMEMBERED } else { 1 },
            );
        }
        error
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
