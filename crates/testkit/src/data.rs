//! Numeric data sets in memory.

use std::io;
use std::path::{Path, PathBuf};

use learner::{Error, Learner, Predictor, Sample, Shape, Target, Task};

/// Rows of inputs with one target each.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    /// What the targets are.
    pub task: Task,
    /// The inputs of each row.
    pub x: Vec<Vec<f64>>,
    /// The target of each row: a value, or a class number.
    pub y: Vec<f64>,
}

/// The folder of data sets that the repository ships.
pub fn shipped() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benches/data")
}

impl Dataset {
    /// Collects `(inputs, target)` pairs.
    pub fn new(task: Task, rows: impl IntoIterator<Item = (Vec<f64>, f64)>) -> Self {
        let (x, y) = rows.into_iter().unzip();
        Self { task, x, y }
    }

    /// Reads a clean CSV file with the target last. Text inputs are one-hot encoded.
    pub fn read(path: &Path, task: Task) -> io::Result<Self> {
        let records = csv::Reader::from_path(path)?.into_records().collect::<Result<Vec<_>, _>>()?;
        let target = records.first().map_or(0, |record| record.len() - 1);
        let numbers = |column: usize| {
            records.iter().map(|record| record[column].parse().ok()).collect::<Option<Vec<f64>>>()
        };
        let levels = |column: usize| {
            let mut known = Vec::new();
            let numbered = records.iter().map(|record| {
                known.iter().position(|&level| level == &record[column]).unwrap_or_else(|| {
                    known.push(&record[column]);
                    known.len() - 1
                })
            });
            (numbered.collect::<Vec<_>>(), known.len())
        };
        let mut x = vec![Vec::new(); records.len()];
        for column in 0..target {
            if let Some(values) = numbers(column) {
                x.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
            } else {
                let (numbered, count) = levels(column);
                x.iter_mut()
                    .zip(numbered)
                    .for_each(|(row, level)| row.extend((0..count).map(|l| f64::from(l == level))));
            }
        }
        let y = match task {
            Task::Classify => levels(target).0.into_iter().map(|class| class as f64).collect(),
            Task::Regress => numbers(target).ok_or_else(|| io::Error::other("the target is not numeric"))?,
        };
        Ok(Self { task, x, y })
    }

    /// The shape of a learner that has not seen these rows yet.
    pub fn shape(&self) -> Shape {
        let inputs = self.x.first().map_or(0, Vec::len);
        match self.task {
            Task::Classify => Shape::classifier(inputs),
            Task::Regress => Shape::regressor(inputs, 1),
        }
    }

    /// The rows, ready to learn.
    pub fn samples(&self) -> Vec<Sample<'_>> {
        let target = |y| match self.task {
            Task::Classify => Target::Class(*(y as &f64) as usize),
            Task::Regress => Target::Values(std::slice::from_ref(y)),
        };
        self.x.iter().zip(&self.y).map(|(x, y)| Sample::new(x, target(y))).collect()
    }

    /// The rows with these numbers, in that order.
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self::new(self.task, rows.into_iter().map(|row| (self.x[row].clone(), self.y[row])))
    }

    /// The first `train` rows, and the rest.
    pub fn split_at(&self, train: usize) -> (Self, Self) {
        (self.select(0..train), self.select(train..self.y.len()))
    }

    /// The rows in a seeded random order.
    pub fn shuffled(&self, seed: u64) -> Self {
        let mut order: Vec<_> = (0..self.y.len()).collect();
        learner::Random::new(seed).shuffle(&mut order);
        self.select(order)
    }

    /// Learns every row in order, one at a time, and finishes.
    pub fn train(&self, learner: &mut dyn Learner) -> Result<(), Error> {
        self.samples().into_iter().try_for_each(|sample| learner.learn(sample).map(drop))?;
        learner.finish();
        Ok(())
    }

    /// Learns every row in order, in the chunks that the learner asks for, and finishes.
    pub fn train_in_chunks(&self, learner: &mut dyn Learner) -> Result<(), Error> {
        let (samples, mut steps) = (self.samples(), Vec::new());
        let mut rest = &samples[..];
        while let Some((chunk, later @ [_, ..])) = rest.split_at_checked(learner.chunk_size().max(1)) {
            learner.learn_chunk(chunk, &mut steps)?;
            rest = later;
        }
        learner.finish_with(rest, &mut steps)
    }

    /// Accuracy for classes, RMSE for values. The rows are one run, from rest.
    pub fn score(&self, predictor: &dyn Predictor) -> Result<f64, Error> {
        let mut outputs = vec![0.0; predictor.shape().outputs];
        let (mut squares, mut state) = (0.0, Vec::new());
        for sample in self.samples() {
            predictor.advance(sample.x, &mut state, &mut outputs)?;
            squares += sample.y.error(&outputs).powi(2) / self.y.len() as f64;
        }
        Ok(match self.task {
            Task::Classify => 1.0 - squares,
            Task::Regress => squares.sqrt(),
        })
    }
}
