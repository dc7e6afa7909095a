//! Showing a model to a person: summaries, explanations and reports.

mod effects;
mod rebuild;
mod rebuild_trees;
mod report;
mod words;

use seqcog::learner::Random;
use seqcog::{Model, Options, Trainer, Value};

const INPUTS: [&str; 6] = ["depth", "soil", "watered", "when", "site", "noise"];
const SOILS: [&str; 3] = ["clay", "loam", "sand"];

/// A row of every kind of column, with its yield.
fn field(random: &mut Random) -> (Vec<Value<'static>>, f64) {
    let (depth, soil, watered) = (random.normal(), random.below(3), random.below(2));
    let days = random.between(0.0, 40.0);
    let crop = 2.0 * depth
        + [0.0, 3.0, 0.0][soil]
        + 2.0 * watered as f64
        + 2.0 * (std::f64::consts::TAU * days).cos();
    let cells = vec![
        (1200.0 + 30.0 * depth).into(),
        SOILS[soil].into(),
        ["no", "yes"][watered].into(),
        Value::Time(1_700_006_400.0 + 86_400.0 * days),
        7.0.into(),
        (1e-6 * random.normal()).into(),
    ];
    (cells, 500.0 + 10.0 * (crop + 0.1 * days))
}

fn grade(crop: f64) -> Value<'static> {
    (if crop < 525.0 {
        "poor"
    } else if crop < 555.0 {
        "fair"
    } else {
        "good"
    })
    .into()
}

fn train<'a>(
    options: Options,
    inputs: &[&str],
    targets: &[&str],
    rows: usize,
    mut row: impl FnMut(&mut Random) -> (Vec<Value<'a>>, Vec<Value<'a>>),
) -> Model {
    let mut trainer = Trainer::new(inputs.iter().copied(), targets.iter().copied(), options).unwrap();
    let mut random = Random::new(1);
    for _ in 0..rows {
        let (inputs, targets) = row(&mut random);
        trainer.learn(&inputs, &targets).unwrap();
    }
    trainer.finish().unwrap()
}
