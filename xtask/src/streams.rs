//! Test-then-train scores, the coverage of intervals, and the latency of a row.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::ThreadTime;
use learner::Random;
use seqcog::evaluation::{Prequential, StreamScores};
use seqcog::{Options, Stream, StreamOptions, Task, Trainer, Value};
use testkit::data::{Dataset, shipped};
use testkit::synthetic::{flip, moving};

use crate::speed::large;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with streams/, regression/ and splits/ [default: the sets in the repository]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

const LEVEL: f64 = 0.9;
/// The RMSE of one synthetic stream varies twofold with its seed.
const SEEDS: u64 = 20;

pub fn run(args: &Args) -> Result<()> {
    let folder = args.data.clone().unwrap_or_else(shipped);
    let defaults = StreamOptions::default();
    let streams = sets(&folder.join("streams"), Task::Classify)?;
    if !streams.is_empty() {
        println!(
            "| Stream | Default | `--no-last-label` | `--no-tracking` | Previous label | `--delay 48` | Its previous label |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
    }
    for (name, data) in &streams {
        let plain = follow(data, defaults)?;
        let without_label = follow(data, StreamOptions { last_label: false, ..defaults })?.accuracy;
        let untracked = follow(data, StreamOptions { track: false, ..defaults })?.accuracy;
        let late = follow(data, StreamOptions { delay: 48, ..defaults })?;
        let scores = [plain.accuracy, without_label, untracked, plain.previous, late.accuracy, late.previous];
        println!("| {name} | {} |", scores.map(|score| format!("{score:.4}")).join(" | "));
    }

    println!(
        "\n| Stream | Rows | Median row | Worst, in CPU | Worst, by the clock | Rows over 20 ms by the clock |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, data) in &streams {
        time_rows(name, trainer_for(data)?, rows(data))?;
    }
    let mut random = Random::new(0);
    let million = (0..1_000_000).map(move |_| {
        let x = std::array::from_fn(|_| random.unit());
        (x.map(Value::Number).to_vec(), large::truth(&x) + random.normal())
    });
    time_rows("Friedman's function", trainer(large::INPUTS, Task::Regress)?, million)?;

    let with_intervals = StreamOptions { interval: Some(LEVEL), ..defaults };
    println!("\n| Drift | RMSE | With `--no-tracking` | 90% intervals hold |\n|---|--:|--:|--:|");
    for (name, generate) in [("move", moving as fn(usize, f64, u64) -> Dataset), ("flip", flip)] {
        let mut means = [0.0; 3];
        for data in (0..SEEDS).map(|seed| generate(6000, 0.05, seed)) {
            let (tracked, alone) =
                (follow(&data, with_intervals)?, follow(&data, StreamOptions { track: false, ..defaults })?);
            let rmse = |run: &Run| {
                (run.errors[3500..].iter().map(|error| error * error).sum::<f64>() / 2500.0).sqrt()
            };
            means
                .iter_mut()
                .zip([rmse(&tracked), rmse(&alone), tracked.coverage])
                .for_each(|(mean, one)| *mean += one / SEEDS as f64);
        }
        println!("| {name} | {:.3} | {:.3} | {:.1}% |", means[0], means[1], 100.0 * means[2]);
    }

    println!("\n| Set | 90% intervals hold, `stream` | `predict` |\n|---|--:|--:|");
    for (name, data) in sets(&folder.join("regression"), Task::Regress)? {
        let mut frozen = Vec::new();
        for split in (0..)
            .map_while(|seed| std::fs::read_to_string(folder.join(format!("splits/{name}.{seed}.txt"))).ok())
        {
            let order = split.split_whitespace().map(str::parse).collect::<Result<Vec<usize>, _>>()?;
            let (train, test) = data.select(order).split_at(data.y.len() * 7 / 10);
            frozen.push(frozen_coverage(&train, &test)?);
        }
        let frozen = frozen.iter().sum::<f64>() / frozen.len() as f64;
        println!(
            "| {name} | {:.1}% | {:.1}% |",
            100.0 * follow(&data, with_intervals)?.coverage,
            100.0 * frozen
        );
    }
    Ok(())
}

fn sets(folder: &Path, task: Task) -> Result<Vec<(String, Dataset)>> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let read = |path: PathBuf| {
        Ok((path.file_stem().unwrap_or_default().display().to_string(), Dataset::read(&path, task)?))
    };
    paths.into_iter().map(read).collect()
}

fn trainer_for(data: &Dataset) -> Result<Trainer> {
    trainer(data.shape().inputs, data.task)
}

fn trainer(inputs: usize, task: Task) -> Result<Trainer> {
    let names: Vec<_> = (0..inputs).map(|input| format!("x{input}")).collect();
    Ok(Trainer::new(
        names.iter().map(String::as_str),
        ["y"],
        Options { task: Some(task), ..Options::default() },
    )?)
}

fn rows(data: &Dataset) -> impl Iterator<Item = (Vec<Value<'static>>, f64)> {
    data.x.iter().zip(&data.y).map(|(x, &y)| (x.iter().copied().map(Value::Number).collect(), y))
}

#[derive(Default)]
struct Run {
    accuracy: f64,
    previous: f64,
    coverage: f64,
    errors: Vec<f64>,
}

fn follow(data: &Dataset, options: StreamOptions) -> Result<Run> {
    let mut stream = Stream::from_trainer(trainer_for(data)?, options)?;
    let (mut scores, mut run) = (Prequential::new(options.delay), Run::default());
    for (inputs, y) in rows(data) {
        let prediction = stream.step(&inputs, &[y.into()])?;
        let error = scores.add(&stream, &prediction, &[y.into()]);
        let is_held = stream.intervals().first().is_some_and(|&(low, high)| (low..=high).contains(&y));
        run.coverage += f64::from(is_held) / data.y.len() as f64;
        run.errors.push(error.unwrap_or(f64::NAN));
    }
    if let StreamScores::Classify { model, previous, .. } = scores.scores(data.task) {
        (run.accuracy, run.previous) = (model.accuracy, previous.accuracy);
    }
    Ok(run)
}

/// Each row comes as soon as the last is answered, which leaves long jobs the least time.
fn time_rows(
    name: &str,
    trainer: Trainer,
    rows: impl Iterator<Item = (Vec<Value<'static>>, f64)> + Send,
) -> Result<()> {
    let mut stream = Stream::from_trainer(trainer, StreamOptions::default())?;
    let time = |(inputs, y): (Vec<Value<'_>>, f64)| {
        let (cpu, clock) = (ThreadTime::now(), Instant::now());
        stream.step(&inputs, &[y.into()])?;
        Ok((clock.elapsed(), cpu.elapsed()))
    };
    let mut times: Vec<_> = seqcog::parallel::with_threads(2, || rows.map(time).collect::<Result<_>>())?;
    times.sort();
    let (count, cpu) = (times.len(), times.iter().map(|times| times.1).max().unwrap_or_default());
    let (median, worst) = (times[count / 2].0.as_micros(), times[count - 1].0.as_millis());
    let slow = times.iter().filter(|times| times.0 > Duration::from_millis(20)).count();
    println!("| {name} | {count} | {median} µs | {} ms | {worst} ms | {slow} |", cpu.as_millis());
    Ok(())
}

fn frozen_coverage(train: &Dataset, test: &Dataset) -> Result<f64> {
    let mut trainer = trainer_for(train)?;
    rows(train).try_for_each(|(inputs, y)| trainer.learn(&inputs, &[y.into()]))?;
    let (model, mut held) = (trainer.finish()?, 0);
    for (inputs, y) in rows(test) {
        held += model
            .intervals(&model.predict(&inputs)?, LEVEL)?
            .iter()
            .filter(|(low, high)| (*low..=*high).contains(&y))
            .count();
    }
    Ok(held as f64 / test.y.len() as f64)
}
