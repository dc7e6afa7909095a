//! Small tables with a known truth.

use learner::Random;
use seqcog::{Model, Options, Stream, StreamOptions, Task, Trainer, Value};

/// A row, and the truth that its target measures with noise.
#[derive(Clone)]
pub struct Row {
    pub x: Vec<Value<'static>>,
    pub y: f64,
    pub truth: f64,
}

impl Row {
    pub fn new(x: impl IntoIterator<Item = Value<'static>>, truth: f64, noise: f64) -> Self {
        Self { x: x.into_iter().collect(), y: truth + noise, truth }
    }
}

pub fn table(rows: usize, seed: u64, mut row: impl FnMut(usize, &mut Random) -> Row) -> Vec<Row> {
    let mut random = Random::new(seed);
    (0..rows).map(|at| row(at, &mut random)).collect()
}

/// `20 + 3 sin 2a + 2b`, with noise of 0.1. No line fits it to better than 0.8.
pub fn wave(random: &mut Random) -> Row {
    let [a, b] = [(); 2].map(|()| random.between(-1.5, 1.5));
    Row::new([a.into(), b.into()], 20.0 + 3.0 * (2.0 * a).sin() + 2.0 * b, 0.1 * random.normal())
}

pub fn waves(rows: usize, seed: u64) -> Vec<Row> {
    table(rows, seed, |_, random| wave(random))
}

/// A level with a name of its own.
pub fn level(number: usize) -> Value<'static> {
    Value::Text(format!("site {number}").leak())
}

pub fn trainer(rows: &[Row], options: Options) -> Trainer {
    let names: Vec<_> = (0..rows[0].x.len()).map(|input| format!("x{input}")).collect();
    Trainer::new(names.iter().map(String::as_str), ["y"], options).unwrap()
}

pub fn teach(trainer: &mut Trainer, rows: &[Row]) {
    rows.iter().for_each(|row| trainer.learn(&row.x, &[row.y.into()]).unwrap());
}

pub fn fit(rows: &[Row], options: Options) -> Model {
    let mut trainer = trainer(rows, options);
    teach(&mut trainer, rows);
    trainer.finish().unwrap()
}

pub fn stream(rows: &[Row], options: Options) -> Stream {
    Stream::from_trainer(trainer(rows, options), StreamOptions::default()).unwrap()
}

/// What it predicts for each row before learning it, which is NaN at first.
pub fn play(stream: &mut Stream, rows: &[Row]) -> Vec<f64> {
    let step = |row: &Row| match stream.step(&row.x, &[row.y.into()]).unwrap() {
        prediction if prediction.class.is_none() && prediction.values.is_empty() => f64::NAN,
        prediction => crate::answer(&prediction),
    };
    rows.iter().map(step).collect()
}

pub fn predictions(model: &Model, rows: &[Row]) -> Vec<f64> {
    rows.iter().map(|row| crate::answer(&model.predict(&row.x).unwrap())).collect()
}

/// The RMSE to the truth.
pub fn miss(predicted: &[f64], rows: &[Row]) -> f64 {
    crate::error(Task::Regress, predicted, &Vec::from_iter(rows.iter().map(|row| row.truth)))
}

pub fn model_miss(model: &Model, rows: &[Row]) -> f64 {
    miss(&predictions(model, rows), rows)
}

/// That of a default stream, from row `first` on.
pub fn stream_miss(rows: &[Row], first: usize) -> f64 {
    miss(&play(&mut stream(rows, Options::default()), rows)[first..], &rows[first..])
}

#[track_caller]
pub fn assert_below(found: f64, limit: f64, case: &str) {
    assert!(found < limit, "{case}: {found} is not below {limit}");
}
