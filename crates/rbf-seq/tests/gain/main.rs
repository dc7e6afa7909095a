//! `gain-rbf`: the network under its controller.

mod algebra;
mod limits;
mod pooling;
mod solve;
mod streams;

use learner::{Learner, Random, Shape, Task};
use metacog::gain::{GainConfig, GainController};
use rbf_seq::gain::GainRbf;
use testkit::data::Dataset;

type Gain = GainController<GainRbf>;

fn build(shape: Shape, config: GainConfig) -> Gain {
    GainController::new(GainRbf::new(shape).unwrap(), config, 7).unwrap()
}

fn remembering(max_rows: usize) -> GainConfig {
    GainConfig { max_rows, ..GainConfig::default() }
}

/// Learns all rows as one chunk, and finishes.
fn trained(data: &Dataset, config: GainConfig) -> Gain {
    let mut learner = build(data.shape(), config);
    learner.finish_with(&data.samples(), &mut Vec::new()).unwrap();
    learner
}

/// Learns row by row, and does not finish.
fn feed(learner: &mut Gain, data: &Dataset) {
    data.samples().into_iter().for_each(|sample| _ = learner.learn(sample).unwrap());
}

/// Standard normal inputs, with targets from `target`.
fn generate(
    task: Task,
    rows: usize,
    inputs: usize,
    seed: u64,
    target: impl Fn(&[f64], &mut Random) -> f64,
) -> Dataset {
    let mut random = Random::new(seed);
    let row = |_| {
        let x: Vec<_> = (0..inputs).map(|_| random.normal()).collect();
        let y = target(&x, &mut random);
        (x, y)
    };
    Dataset::new(task, (0..rows).map(row))
}

/// A wave in the first two inputs.
fn wave(rows: usize, inputs: usize, noise: f64, seed: u64) -> Dataset {
    generate(Task::Regress, rows, inputs, seed, |x, random| {
        (1.5 * x[0]).sin() * x[1].cos() + noise * random.normal()
    })
}

/// The quadrant of the first two inputs, with a share `wrong` of the labels moved on by one to three.
fn quadrants(rows: usize, inputs: usize, wrong: f64, seed: u64) -> Dataset {
    generate(Task::Classify, rows, inputs, seed, |x, random| {
        let slip = if random.unit() < wrong { 1 + random.below(3) } else { 0 };
        ((usize::from(x[0] > 0.0) + 2 * usize::from(x[1] > 0.0) + slip) % 4) as f64
    })
}
