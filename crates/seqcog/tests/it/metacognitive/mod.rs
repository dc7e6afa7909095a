//! The networks of `rbf-seq` and `fuzzy-tsk` under the threshold controller.

mod fitting;
mod stress;

use learner::{Learner, Predictor, Shape, Task};
use seqcog::registry::{self, Entry};
use serde_json::Value;

const NAMES: [&str; 6] = ["mcnn", "pbl-mcrbfn", "mcfis", "pbl-mcfis", "srit2nfis", "mcit2fis"];

/// Each learner, with each of its tasks.
fn all() -> impl Iterator<Item = (&'static Entry, Task)> {
    let entries = NAMES.into_iter().map(|name| registry::find(name).unwrap());
    entries.flat_map(|entry| entry.tasks.iter().map(move |&task| (entry, task)))
}

fn build(name: &str, settings: &Value, shape: Shape) -> Box<dyn Learner> {
    registry::find(name).unwrap().build(settings.as_object().unwrap(), shape, 1).unwrap()
}

fn predict(predictor: &dyn Predictor, x: &[f64]) -> Vec<f64> {
    let mut outputs = vec![0.0; predictor.shape().outputs];
    predictor.predict(x, &mut outputs).unwrap();
    outputs
}
