//! Standardising a split, for testing a learner without the pipeline.

use learner::{Error, Learner, Task};

use crate::data::Dataset;

/// Standardises inputs (clipped to ±8) and values by the training rows, trains, and scores the test
/// rows: accuracy, or RMSE in the target's own units.
pub fn standardised_score(learner: &mut dyn Learner, train: &Dataset, test: &Dataset) -> Result<f64, Error> {
    let column = |input: usize| moments(&train.x.iter().map(|x| x[input]).collect::<Vec<_>>());
    let columns: Vec<_> = (0..train.shape().inputs).map(column).collect();
    let (mean, deviation) = if train.task == Task::Regress { moments(&train.y) } else { (0.0, 1.0) };
    let scaled = |data: &Dataset| {
        let rows = data.x.iter().zip(&data.y).map(|(x, y)| {
            let x = x
                .iter()
                .zip(&columns)
                .map(|(x, (mean, deviation))| ((x - mean) / deviation).clamp(-8.0, 8.0));
            (x.collect(), (y - mean) / deviation)
        });
        Dataset::new(data.task, rows)
    };
    scaled(train).train(learner)?;
    Ok(scaled(test).score(learner)? * deviation)
}

/// The mean and the standard deviation, or 1 in place of a deviation of 0.
fn moments(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
    (mean, if variance > 0.0 { variance.sqrt() } else { 1.0 })
}
