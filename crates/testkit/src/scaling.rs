//! Standardising a split, for testing a learner without the pipeline.

use learner::{Error, Learner, Task};

use crate::data::Dataset;

/// Standardises inputs (clipped to ±8) and values by the training rows, trains, and scores the test
/// rows: accuracy, or RMSE in the target's own units.
pub fn standardised_score(learner: &mut dyn Learner, train: &Dataset, test: &Dataset) -> Result<f64, Error> {
    standardised(train, train).train(learner)?;
    Ok(standardised(test, train).score(learner)? * target_moments(train).1)
}

/// `data`, with its inputs (clipped to ±8) and values standardised by the rows of `train`.
pub fn standardised(data: &Dataset, train: &Dataset) -> Dataset {
    let column = |input: usize| moments(&train.x.iter().map(|x| x[input]).collect::<Vec<_>>());
    let columns: Vec<_> = (0..train.shape().inputs).map(column).collect();
    let (mean, deviation) = target_moments(train);
    let rows = data.x.iter().zip(&data.y).map(|(x, y)| {
        let x =
            x.iter().zip(&columns).map(|(x, (mean, deviation))| ((x - mean) / deviation).clamp(-8.0, 8.0));
        (x.collect(), (y - mean) / deviation)
    });
    Dataset::new(data.task, rows)
}

fn target_moments(data: &Dataset) -> (f64, f64) {
    if data.task == Task::Regress { moments(&data.y) } else { (0.0, 1.0) }
}

/// The mean and the standard deviation, or 1 in place of a deviation of 0.
fn moments(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
    (mean, if variance > 0.0 { variance.sqrt() } else { 1.0 })
}
