//! The library, as its users call it.

mod columns;
mod conformance;
mod files;
mod forecast;
mod history;
mod keeping;
mod metacognitive;
mod reading;
mod repository;
mod rows;
mod scaling;
mod scores;
mod shards;
mod snapshots;
mod streams;
mod tables;

use seqcog::{Model, Options, Task, Trainer, Value};
use testkit::data::Dataset;

fn names(data: &Dataset) -> Vec<String> {
    (0..data.shape().inputs).map(|input| format!("x{input}")).collect()
}

fn values(x: &[f64]) -> Vec<Value<'static>> {
    x.iter().copied().map(Value::Number).collect()
}

fn trainer_for(data: &Dataset, options: Options) -> Trainer {
    Trainer::new(names(data).iter().map(String::as_str), ["y"], Options { task: Some(data.task), ..options })
        .unwrap()
}

fn feed(trainer: &mut Trainer, data: &Dataset) {
    data.x.iter().zip(&data.y).for_each(|(x, &y)| trainer.learn(&values(x), &[y.into()]).unwrap());
}

fn train(data: &Dataset, options: Options) -> Model {
    let mut trainer = trainer_for(data, options);
    feed(&mut trainer, data);
    trainer.finish().unwrap()
}

/// A value, or a class number.
fn answer(prediction: &seqcog::Prediction) -> f64 {
    prediction.label.as_ref().map_or_else(|| prediction.values[0], |label| label.parse().unwrap())
}

fn answers(model: &Model, data: &Dataset) -> Vec<f64> {
    data.x.iter().map(|x| answer(&model.predict(&values(x)).unwrap())).collect()
}

/// The share of wrong classes, or the RMSE.
fn error(task: Task, answers: &[f64], truths: &[f64]) -> f64 {
    let mean = |loss: fn(f64) -> f64| {
        answers.iter().zip(truths).map(|(a, y)| loss(a - y)).sum::<f64>() / truths.len() as f64
    };
    match task {
        Task::Classify => mean(|gap| f64::from(gap != 0.0)),
        Task::Regress => mean(|gap| gap * gap).sqrt(),
    }
}
