//! What every learner must do, whoever wrote it.

use std::error::Error;

use learner::{Activation, Archive, Description, Hidden, Learner, Model, Predictor, Random, Reader};
use learner::{Sample, Shape, Target, Task};

use crate::data::Dataset;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Check = fn(&Subject<'_>) -> Outcome;

/// A kind of learner, on one task.
#[allow(clippy::type_complexity)]
pub struct Subject<'a> {
    /// The task to try it on.
    pub task: Task,
    /// Makes a new one from a shape and a seed.
    pub build: &'a dyn Fn(Shape, u64) -> Box<dyn Learner>,
    /// Reads a saved model.
    pub load: &'a dyn Fn(&Reader<'_>) -> Outcome<Box<dyn Model>>,
    /// The most units that it may have, with three classes.
    pub cap: usize,
}

/// Runs every check, and returns one line for each that failed.
pub fn check(subject: &Subject<'_>) -> Vec<String> {
    let checks: [(&str, Check); 12] = [
        ("it learns", learns),
        ("predicting changes nothing", predicting_changes_nothing),
        ("a refused row changes nothing", refused_row_changes_nothing),
        ("a chunk equals its rows", chunk_equals_rows),
        ("resuming equals an unbroken run", resuming_is_exact),
        ("a seed repeats", seed_repeats),
        ("a late class, or a second target, works", more_outputs_work),
        ("a late input costs nothing, and is learnt", more_inputs_work),
        ("size stays within the cap", size_is_capped),
        ("nothing is ever NaN", nothing_is_nan),
        ("the model equals the learner", model_equals_learner),
        ("weights count", weights_count),
    ];
    let failure = |(name, check): (&str, Check)| check(subject).err().map(|why| format!("{name}: {why}"));
    checks.into_iter().filter_map(failure).collect()
}

macro_rules! ensure {
    ($holds:expr, $($why:tt)+) => {
        match $holds {
            true => {}
            false => return Err(format!($($why)+).into()),
        }
    };
}

const INPUTS: usize = 3;

/// Three well-separated classes, or a smooth surface, on inputs within about [−1, 1].
pub fn stream(task: Task, rows: usize, seed: u64) -> Dataset {
    let mut random = Random::new(seed);
    let row = |_| match task {
        Task::Classify => {
            let class = random.below(3);
            let x = (0..INPUTS).map(|input| if input == class { 0.6 } else { -0.3 } + 0.18 * random.normal());
            (x.collect(), class as f64)
        }
        Task::Regress => {
            let x: Vec<f64> = (0..INPUTS).map(|_| random.between(-1.0, 1.0)).collect();
            let y = 0.7 * (1.5 * x[0]).sin() + 0.3 * x[1] + 0.02 * random.normal();
            (x, y)
        }
    };
    Dataset::new(task, (0..rows).map(row))
}

impl Subject<'_> {
    fn fresh(&self) -> Box<dyn Learner> {
        (self.build)(stream(self.task, 1, 0).shape(), 7)
    }

    fn after(&self, samples: &[Sample<'_>]) -> Outcome<Box<dyn Learner>> {
        let mut learner = self.fresh();
        feed(&mut *learner, samples)?;
        Ok(learner)
    }

    fn probe(&self, predictor: &dyn Predictor) -> Outcome<Vec<f64>> {
        let rows = stream(self.task, 20, 99).x;
        Ok(rows.iter().map(|x| predict(predictor, x)).collect::<Outcome<Vec<_>>>()?.concat())
    }
}

fn feed(learner: &mut dyn Learner, samples: &[Sample<'_>]) -> Outcome {
    Ok(samples.iter().try_for_each(|&sample| learner.learn(sample).map(drop))?)
}

fn predict(predictor: &dyn Predictor, x: &[f64]) -> Outcome<Vec<f64>> {
    let mut outputs = vec![f64::NAN; predictor.shape().outputs];
    predictor.predict(x, &mut outputs)?;
    ensure!(outputs.iter().all(|output| output.is_finite()), "{x:?} gave {outputs:?}");
    Ok(outputs)
}

fn state(learner: &dyn Learner) -> Archive {
    Archive::of(|to| learner.save(to))
}

fn close(what: &str, left: &[f64], right: &[f64], tolerance: f64) -> Outcome {
    ensure!(left.len() == right.len(), "{what}: {} values against {}", left.len(), right.len());
    for (a, b) in left.iter().zip(right) {
        ensure!((a - b).abs() <= tolerance, "{what}: {a} against {b}");
    }
    Ok(())
}

fn learns(subject: &Subject<'_>) -> Outcome {
    let mut learner = subject.fresh();
    stream(subject.task, 400, 1).train(&mut *learner)?;
    let score = stream(subject.task, 200, 2).score(&*learner)?;
    match subject.task {
        Task::Classify => ensure!(score > 0.9, "accuracy is {score}"),
        Task::Regress => ensure!(score < 0.25, "RMSE is {score}, where the mean scores 0.54"),
    }
    Ok(())
}

fn predicting_changes_nothing(subject: &Subject<'_>) -> Outcome {
    let data = stream(subject.task, 80, 1);
    let mut asked = subject.fresh();
    for sample in data.samples() {
        predict(&*asked, sample.x)?;
        asked.model();
        asked.learn(sample)?;
    }
    ensure!(state(&*asked) == state(&*subject.after(&data.samples())?), "the saved states differ");
    Ok(())
}

fn refused_row_changes_nothing(subject: &Subject<'_>) -> Outcome {
    let data = stream(subject.task, 40, 1);
    let good = data.samples()[0];
    let mut learner = subject.after(&data.samples())?;
    let before = state(&*learner);

    let non_finite = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    let mut inputs = vec![vec![], vec![0.0; INPUTS - 1], vec![0.0; INPUTS + 1]];
    for (position, value) in (0..INPUTS).flat_map(|position| non_finite.map(|value| (position, value))) {
        inputs.push((0..INPUTS).map(|input| if input == position { value } else { 0.0 }).collect());
    }
    let mut bad: Vec<_> = inputs.iter().map(|x| Sample { x, ..good }).collect();
    bad.extend([0.0, -1.0, f64::NAN, f64::INFINITY].map(|weight| Sample { weight, ..good }));
    bad.extend(non_finite.chunks(1).map(|y| Sample::new(good.x, Target::Values(y))));
    bad.extend([Target::Values(&[0.0, 0.0]), Target::Class(usize::MAX)].map(|y| Sample::new(good.x, y)));
    for sample in bad {
        ensure!(learner.learn(sample).is_err(), "it accepted {sample:?}");
        ensure!(
            learner.learn_chunk(&[good, sample], &mut Vec::new()).is_err(),
            "a chunk accepted {sample:?}"
        );
        ensure!(state(&*learner) == before, "{sample:?} changed the state");
    }
    let outputs = learner.shape().outputs;
    for x in &inputs {
        ensure!(learner.predict(x, &mut vec![0.0; outputs]).is_err(), "it predicted for {x:?}");
    }
    ensure!(learner.predict(good.x, &mut vec![0.0; outputs + 1]).is_err(), "it took too long a buffer");
    Ok(())
}

fn chunk_equals_rows(subject: &Subject<'_>) -> Outcome {
    let data = stream(subject.task, 300, 1);
    let samples = data.samples();
    let mut by_row = subject.after(&samples[..250])?;
    let (mut by_chunk, mut steps) = (subject.fresh(), Vec::new());
    for ends in [0, 0, 1, 4, 70, 250].windows(2) {
        by_chunk.learn_chunk(&samples[ends[0]..ends[1]], &mut steps)?;
    }
    close("predictions", &subject.probe(&*by_row)?, &subject.probe(&*by_chunk)?, 1e-6)?;

    feed(&mut *by_row, &samples[250..])?;
    by_row.finish();
    by_chunk.finish_with(&samples[250..], &mut steps)?;
    ensure!(steps.len() == samples.len(), "{} steps for {} rows", steps.len(), samples.len());
    close("predictions after finishing", &subject.probe(&*by_row)?, &subject.probe(&*by_chunk)?, 1e-6)
}

fn resuming_is_exact(subject: &Subject<'_>) -> Outcome {
    let data = stream(subject.task, 260, 1);
    let mut unbroken = subject.fresh();
    let mut resumed = subject.fresh();
    // Reloading before every row puts a break next to every birth, deletion and rebuild.
    for (row, sample) in data.samples().into_iter().enumerate() {
        let saved = state(&*resumed);
        resumed = subject.fresh();
        resumed.restore(&saved.reader())?;
        ensure!(unbroken.learn(sample)? == resumed.learn(sample)?, "the steps differ at row {row}");
        ensure!(
            predict(&*unbroken, sample.x)? == predict(&*resumed, sample.x)?,
            "predictions differ at row {row}"
        );
    }
    unbroken.finish();
    resumed.finish();
    ensure!(state(&*unbroken) == state(&*resumed), "the saved states differ");
    ensure!(subject.fresh().restore(&Archive::default().reader()).is_err(), "it restored from nothing");
    Ok(())
}

fn seed_repeats(subject: &Subject<'_>) -> Outcome {
    let data = stream(subject.task, 100, 1);
    ensure!(
        state(&*subject.after(&data.samples())?) == state(&*subject.after(&data.samples())?),
        "two runs differ"
    );
    Ok(())
}

fn more_outputs_work(subject: &Subject<'_>) -> Outcome {
    let (data, test) = (stream(subject.task, 700, 1), stream(subject.task, 200, 2));
    if subject.task == Task::Classify {
        let mut learner = subject.fresh();
        data.select((0..700).filter(|&row| row >= 350 || data.y[row] < 2.0)).train(&mut *learner)?;
        for class in 0..3 {
            let recall = test.select((0..200).filter(|&row| test.y[row] == class as f64)).score(&*learner)?;
            ensure!(recall > 0.8, "class {class} has recall {recall}");
        }
        // A first class that is not 0 adds the classes before it.
        let mut learner = subject.fresh();
        learner.learn_one(&data.x[0], Target::Class(2))?;
        ensure!(predict(&*learner, &data.x[0])?.len() == 3, "class 2 did not make three outputs");
        return Ok(());
    }
    let mut learner = (subject.build)(Shape::regressor(INPUTS, 2), 7);
    for (x, &y) in data.x.iter().zip(&data.y) {
        learner.learn_one(x, Target::Values(&[y, -y]))?;
    }
    learner.finish();
    let mut squares = 0.0;
    for (x, &y) in test.x.iter().zip(&test.y) {
        squares += Target::Values(&[y, -y]).error(&predict(&*learner, x)?).powi(2) / 200.0;
    }
    ensure!(squares.sqrt() < 0.25, "RMSE on two targets is {}", squares.sqrt());
    Ok(())
}

fn more_inputs_work(subject: &Subject<'_>) -> Outcome {
    let early = stream(subject.task, 400, 1);
    let mut learner = subject.after(&early.samples())?;
    let before = subject.probe(&*learner)?;
    match learner.add_inputs(2) {
        Err(learner::Error::FixedInputs) => return Ok(()),
        outcome => outcome?,
    }
    let padded =
        stream(subject.task, 20, 99).x.into_iter().map(|x| predict(&*learner, &[x, vec![0.0; 2]].concat()));
    // An interval type-2 set never fits fully, so a new condition shifts the firings a little.
    let is_type_2 = matches!(learner.model().describe().hidden, Hidden::Rules(rules)
        if rules.iter().flat_map(|rule| &rule.conditions).any(|set| set.half_interval > 0.0));
    close(
        "predictions",
        &before,
        &padded.collect::<Outcome<Vec<_>>>()?.concat(),
        if is_type_2 { 0.1 } else { 1e-9 },
    )?;

    // The first new input is useless. The second marks a class of its own, or adds to the value.
    let later = |rows, seed| {
        let mut data = stream(subject.task, rows, seed);
        for (row, (x, y)) in data.x.iter_mut().zip(&mut data.y).enumerate() {
            x.extend([f64::from(row % 3 == 0), f64::from(row % 2 == 0)]);
            *y = if row % 2 == 1 {
                *y
            } else if subject.task == Task::Classify {
                0.0
            } else {
                *y + 0.8
            };
        }
        data
    };
    let mut resumed = (subject.build)(learner.shape(), 7);
    resumed.restore(&state(&*learner).reader())?;
    later(1500, 2).train(&mut *learner)?;
    later(1500, 2).train(&mut *resumed)?;
    ensure!(state(&*learner) == state(&*resumed), "a reloaded copy went on differently");
    let score = later(200, 3).score(&*learner)?;
    ensure!(
        if subject.task == Task::Classify { score > 0.85 } else { score < 0.3 },
        "it then scores {score}"
    );
    Ok(())
}

fn size_is_capped(subject: &Subject<'_>) -> Outcome {
    let (mut learner, mut random) = (subject.fresh(), Random::new(3));
    let mut units = learner.units();
    for row in 0..1000 {
        let x = [(); INPUTS].map(|()| random.between(-2.0, 2.0));
        let step = match subject.task {
            Task::Classify => learner.learn_one(&x, Target::Class(random.below(3)))?,
            Task::Regress => learner.learn_one(&x, Target::Values(&[random.normal()]))?,
        };
        ensure!(
            units + step.grown == learner.units() + step.pruned,
            "{step:?} misreports the size at row {row}"
        );
        units = learner.units();
        ensure!(units <= subject.cap, "{units} units at row {row}, over the cap of {}", subject.cap);
    }
    Ok(())
}

fn nothing_is_nan(subject: &Subject<'_>) -> Outcome {
    let mut data = stream(subject.task, 200, 1);
    // The origin, one input with many labels, then inputs of wild sizes, then ordinary rows.
    data.x[..10].fill(vec![0.0; INPUTS]);
    data.x[10..60].fill(vec![0.5; INPUTS]);
    for (row, size) in [1e-300, 1e6, -1e12, 1e50].into_iter().enumerate() {
        data.x[100 + row] = vec![size, -size, 0.0];
    }
    let mut learner = subject.fresh();
    let far = [0.0, 5e-324, 40.0, 1e12, -1e154, 1e308, f64::MIN].map(|size| [size, size, -size]);
    for (row, sample) in data.samples().into_iter().enumerate() {
        if row < 3 || row % 20 == 0 {
            let model = learner.model();
            far.iter().try_for_each(|x| predict(&*learner, x).and(predict(&*model, x)).map(drop))?;
        }
        let step = learner.learn(sample)?;
        ensure!(step.error.is_finite(), "row {row} reported an error of {}", step.error);
    }
    learner.finish();
    // Restoring refuses any number that is not finite.
    subject.fresh().restore(&state(&*learner).reader())?;
    subject.probe(&*learner).map(drop)
}

fn model_equals_learner(subject: &Subject<'_>) -> Outcome {
    let probes = stream(subject.task, 20, 99).x;
    for rows in [0, 1, 150] {
        let mut learner = subject.after(&stream(subject.task, rows, 1).samples())?;
        learner.finish();
        let model = learner.model();
        let expected = subject.probe(&*model)?;
        // A model may be stored in single precision.
        close("the model and the learner", &expected, &subject.probe(&*learner)?, 1e-3)?;
        let loaded = (subject.load)(&Archive::of(|to| model.save(to)).reader())?;
        close("the model and its reloaded copy", &expected, &subject.probe(&*loaded)?, 0.0)?;
        ensure!(loaded.units() == learner.units(), "the model has another number of units");

        let mut batch = vec![f64::NAN; expected.len()];
        loaded.predict_batch(&probes.concat(), &mut batch)?;
        close("a batch and its rows", &expected, &batch, 1e-8)?;

        let description = loaded.describe();
        for x in probes.iter().filter(|_| !loaded.has_other_parts()) {
            let (firings, outputs) = evaluate(&description, x, loaded.shape().outputs);
            let mut reported = vec![f64::NAN; loaded.units()];
            loaded.firings(x, &mut reported)?;
            close("described firings", &firings, &reported, 1e-8)?;
            close("described outputs", &outputs, &predict(&*loaded, x)?, 1e-7)?;
        }
    }
    Ok(())
}

fn weights_count(subject: &Subject<'_>) -> Outcome {
    // The classes are made to overlap, or a learner might rightly skip every row.
    let mut data = stream(subject.task, 120, 1);
    for (x, noise) in data.x.iter_mut().zip(stream(Task::Regress, 120, 5).x) {
        x.iter_mut().zip(noise).for_each(|(x, noise)| *x += 0.5 * noise);
    }
    let weighted = |sample: Sample<'_>| if sample.x[0] > 0.0 { 5.0 } else { 0.2 };
    let samples: Vec<_> =
        data.samples().into_iter().map(|sample| Sample { weight: weighted(sample), ..sample }).collect();
    let (mut plain, mut tilted) = (subject.after(&data.samples())?, subject.after(&samples)?);
    plain.finish();
    tilted.finish();
    ensure!(subject.probe(&*plain)? != subject.probe(&*tilted)?, "weights made no difference");
    Ok(())
}

/// The firings and outputs that a description stands for, straight from its documented formulas.
fn evaluate(description: &Description, x: &[f64], outputs: usize) -> (Vec<f64>, Vec<f64>) {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (firings, weights): (Vec<f64>, Vec<&Vec<f64>>) = match &description.hidden {
        Hidden::None => (vec![], vec![]),
        Hidden::Gaussians { metric, units } => units
            .iter()
            .map(|unit| {
                let offset: Vec<f64> = x.iter().zip(&unit.centre).map(|(x, c)| x - c).collect();
                let mapped: Vec<f64> = metric
                    .iter()
                    .map(|row| row.iter().map(|&(input, entry)| entry * offset[input]).sum())
                    .collect();
                let mapped = if metric.is_empty() { offset } else { mapped };
                ((-dot(&mapped, &mapped) / unit.width.powi(2)).exp(), &unit.weights)
            })
            .unzip(),
        Hidden::Neurons { activation, units } => units
            .iter()
            .map(|unit| {
                let sum = unit.bias + dot(&unit.input_weights, x);
                let firing =
                    if *activation == Activation::Tanh { sum.tanh() } else { 1.0 / (1.0 + (-sum).exp()) };
                (firing, &unit.weights)
            })
            .unzip(),
        Hidden::Rules(rules) => {
            let exponent = |rule: &learner::Rule, side: f64| -> f64 {
                let term = |set: &learner::Condition| {
                    let distance = ((x[set.input] - set.centre).abs() + side * set.half_interval).max(0.0);
                    -0.5 * (distance / set.deviation).powi(2)
                };
                rule.conditions.iter().map(term).sum()
            };
            let top = rules.iter().map(|rule| exponent(rule, -1.0)).fold(f64::MIN, f64::max);
            let strength = |rule: &learner::Rule| {
                rule.lower_share * (exponent(rule, 1.0) - top).exp()
                    + (1.0 - rule.lower_share) * (exponent(rule, -1.0) - top).exp()
            };
            let total: f64 = rules.iter().map(strength).sum();
            rules.iter().map(|rule| (strength(rule) / total, &rule.weights)).unzip()
        }
    };
    let output = |output: usize| {
        description.bias.get(output).unwrap_or(&0.0)
            + description.linear.get(output).map_or(0.0, |row| dot(row, x))
            + firings.iter().zip(&weights).map(|(firing, weights)| firing * weights[output]).sum::<f64>()
    };
    let outputs = (0..outputs).map(output).collect();
    (firings, outputs)
}
