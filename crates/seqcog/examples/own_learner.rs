//! A learner of your own in the pipeline: here, a linear model trained by normalised least mean squares.
//!
//! Run it with `cargo run -p seqcog --example own_learner`.

use seqcog::evaluation::{Dataset, Protocol, evaluate, train};
use seqcog::learner::{self, Action, Description, Learner, Predictor, Reader, Sample, Shape, Step, Writer};
use seqcog::registry::{self, Entry, InputRange, config_from, settings_of};
use seqcog::{Model, Options, Stream, StreamOptions, Task};

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Config {
    rate: f64,
}

/// For each output, a constant and then a weight for each input.
#[derive(Clone)]
struct Lms {
    shape: Shape,
    rate: f64,
    weights: Vec<f64>,
}

static LMS: Entry = Entry {
    name: "lms",
    summary: "a linear model that takes one gradient step for each row",
    citation: "after Widrow and Hoff 1960",
    tasks: &[Task::Regress],
    inputs: InputRange::Standard,
    parameters: &[("rate", "the share of each error that is corrected")],
    defaults: |_| settings_of(Config { rate: 0.5 }),
    build: |settings, shape, _seed| {
        let Config { rate } = config_from(settings)?;
        learner::require::fraction("rate", rate)?;
        Ok(Box::new(Lms { shape, rate, weights: vec![0.0; (shape.inputs + 1) * shape.outputs] }))
    },
    load: |from| Ok(Box::new(Lms::load(from, 0.0)?)),
};

impl Lms {
    fn load(from: &Reader<'_>, rate: f64) -> Result<Self, learner::Error> {
        let shape = Shape::load(from)?;
        Ok(Self { shape, rate, weights: from.reals("weights", (shape.inputs + 1) * shape.outputs)? })
    }

    fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.weights.chunks(self.shape.inputs + 1)
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Predictor for Lms {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        0
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), learner::Error> {
        self.shape.check_query(x, outputs)?;
        outputs.iter_mut().zip(self.rows()).for_each(|(output, w)| *output = w[0] + dot(&w[1..], x));
        Ok(())
    }
}

impl learner::Model for Lms {
    fn describe(&self) -> Description {
        let (bias, linear) = self.rows().map(|w| (w[0], w[1..].to_vec())).unzip();
        Description { bias, linear, ..Description::default() }
    }

    fn firings(&self, _x: &[f64], _firings: &mut [f64]) -> Result<(), learner::Error> {
        Ok(()) // There are no hidden units to fire.
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(to);
        to.reals("weights", &self.weights);
    }
}

impl Learner for Lms {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, learner::Error> {
        self.shape.check(sample)?;
        let mut outputs = vec![0.0; self.shape.outputs];
        self.predict(sample.x, &mut outputs)?;
        for (output, weights) in self.weights.chunks_mut(self.shape.inputs + 1).enumerate() {
            let step =
                self.rate * (sample.y.coded(output) - outputs[output]) / (1.0 + dot(sample.x, sample.x));
            weights.iter_mut().zip([1.0].iter().chain(sample.x)).for_each(|(weight, x)| *weight += step * x);
        }
        Ok(Step::new(Action::Updated, sample.y.error(&outputs)))
    }

    fn model(&self) -> Box<dyn learner::Model> {
        Box::new(self.clone())
    }

    fn save(&self, to: &mut Writer<'_>) {
        learner::Model::save(self, to);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), learner::Error> {
        Self::load(from, self.rate).map(|saved| *self = saved)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    registry::register(&LMS)?;
    let options = Options::learner("lms").set("rate", 0.8);
    let row = |row: u32| {
        let (km, tariff) = (f64::from(row * 7 % 40), if row.is_multiple_of(3) { "night" } else { "day" });
        ([km.into(), tariff.into()], [(if tariff == "night" { 8.0 } else { 3.0 } + 2.0 * km).into()])
    };
    let night_ride = [10.0.into(), "night".into()];

    let mut data = Dataset::new(["km", "tariff"], ["fare"]);
    (0..500).map(row).try_for_each(|(inputs, fare)| data.push(&inputs, &fare))?;
    let evaluation =
        evaluate(&data, Protocol::CrossValidation(5), std::slice::from_ref(&options), |_| {})?.remove(0)?;
    println!("R² on held-out rows: {:.4}", evaluation.scores.merit());
    assert!(evaluation.scores.merit() > 0.999);

    let folder = tempfile::tempdir()?;
    train(&data, 0..data.len(), options.clone())?.save(folder.path().join("fares.model"))?;
    let model = Model::load(folder.path().join("fares.model"))?;
    println!("{model:?}");
    assert!((model.clone().predict(&night_ride)?.values[0] - 28.0).abs() < 0.1);

    let mut stream = Stream::new(["km", "tariff"], ["fare"], options, StreamOptions::default())?;
    (0..500).map(row).try_for_each(|(inputs, fare)| stream.step(&inputs, &fare).map(drop))?;
    let resumed = Stream::resume(&stream.checkpoint(), StreamOptions::default())?;
    assert!((resumed.predict(&night_ride)?.values[0] - 28.0).abs() < 0.1);
    Ok(())
}

#[test]
fn it_is_evaluated_trained_saved_loaded_and_streamed() {
    main().unwrap();
    registry::register(&LMS).unwrap();
    assert_eq!(registry::all().filter(|entry| entry.name == "lms").count(), 1);

    let error = LMS.check(&Options::default().set("rate", "fast").settings, None).unwrap_err();
    assert!(error.to_string().starts_with("`rate` cannot be \"fast\""), "{error}");
    for (name, reason) in [("linear", "no other learner"), ("My_Lms", "lower case")] {
        let error = registry::register(Box::leak(Box::new(Entry { name, ..LMS }))).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}
