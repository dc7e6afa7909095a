//! What useless columns, wrong labels and a small memory cost.

use std::time::Duration;

use anyhow::Result;
use cpu_time::ThreadTime;
use learner::{Archive, Random, Task};
use seqcog::{Options, registry};
use testkit::data::Dataset;

use super::sets::{Set, mean};

pub fn run(sets: &[Set], options: &Options) -> Result<()> {
    let learner = registry::find(&options.learner)?;
    let has_limit = learner.parameters.iter().any(|(name, _)| *name == "max_memory");
    let limits: &[&str] = if has_limit { &["1MB", "100kB"] } else { &[] };
    let headings: String = limits.iter().map(|limit| format!(" `max_memory={limit}` |")).collect();
    println!("| Set | As it is | With as many noise columns |{headings}");
    println!("|---|--:|--:|{}", "--:|".repeat(limits.len()));
    for &task in learner.tasks {
        let mut lines = Vec::new();
        for set in sets.iter().filter(|set| set.task == task) {
            let mut scores =
                vec![set.measure(options)?.score, with_noise_columns(set).measure(options)?.score];
            for &limit in limits {
                scores.push(set.measure(&options.clone().set("max_memory", limit))?.score);
            }
            print_line(&set.name, scores.iter().copied());
            lines.push(scores);
        }
        let name = if task == Task::Classify { "**mean accuracy**" } else { "**mean NRMSE**" };
        if !lines.is_empty() {
            print_line(name, (0..lines[0].len()).filter_map(|c| mean(lines.iter().map(|line| line[c]))));
        }
    }
    if learner.tasks.contains(&Task::Classify) { wrong_labels(options) } else { Ok(()) }
}

fn print_line(name: &str, scores: impl Iterator<Item = f64>) {
    println!("| {name} |{}", scores.map(|score| format!(" {score:.3} |")).collect::<String>());
}

/// The set with a column of standard normal noise for each of its inputs.
fn with_noise_columns(set: &Set) -> Set {
    let (mut noisy, mut random, inputs) = (set.clone(), Random::new(0), set.header.len() - 1);
    noisy.header.splice(..0, (0..inputs).map(|column| format!("noise {column}")));
    for row in &mut noisy.rows {
        row.splice(..0, (0..inputs).map(|_| format!("{:.4}", random.normal())));
    }
    noisy
}

/// Four classes of three clouds each, in six inputs, with a tenth of the training labels wrong.
fn wrong_labels(options: &Options) -> Result<()> {
    const TEST_ROWS: usize = 12_000;
    const LENGTHS: [usize; 5] = [2000, 10_000, 25_000, 50_000, 200_000];
    let clouds = testkit::synthetic::blobs(TEST_ROWS + LENGTHS[4], 6, 12, 0.6, 1);
    let mut random = Random::new(2);
    let row = |(index, (x, &cloud)): (usize, (&Vec<f64>, &f64))| {
        let slip = if index >= TEST_ROWS && random.unit() < 0.1 { 1 + random.below(3) } else { 0 };
        x.iter()
            .map(|x| format!("{x:.4}"))
            .chain([format!("class {}", (cloud as usize + slip) % 4)])
            .collect()
    };
    let mut set = Set {
        name: "noisy clouds".into(),
        task: Task::Classify,
        header: ["a", "b", "c", "d", "e", "f", "class"].map(str::to_owned).into(),
        rows: clouds.x.iter().zip(&clouds.y).enumerate().map(row).collect(),
        splits: Vec::new(),
    };
    println!(
        "\n| Rows, 10% wrongly labelled | Size | Model, kB | Accuracy on true labels |\n|--:|--:|--:|--:|"
    );
    for length in LENGTHS {
        set.splits = vec![((TEST_ROWS..TEST_ROWS + length).collect(), (0..TEST_ROWS).collect())];
        let outcome = set.measure(options)?;
        let size = match (outcome.gaussians, outcome.cuts) {
            (Some(gaussians), Some(cuts)) => format!("{gaussians:.0} Gaussians, {cuts:.0} cuts"),
            (None, Some(cuts)) => format!("{cuts:.0} cuts"),
            (_, None) => format!("{:.0} units", outcome.units),
        };
        println!("| {length} | {size} | {:.1} | {:.3} |", outcome.bytes / 1e3, outcome.score);
    }
    let labels = set.rows.iter().map(|row| row[6].trim_start_matches("class ").parse());
    let noisy = Dataset { y: labels.collect::<Result<_, _>>()?, ..clouds };
    longest_pause(&noisy.split_at(TEST_ROWS).1, options)
}

/// Feeds the bare learner one row at a time, and prints the most CPU time that any row took.
fn longest_pause(data: &Dataset, options: &Options) -> Result<()> {
    let mut learner = registry::find(&options.learner)?.build(&options.settings, data.shape(), 0)?;
    let mut longest = Duration::ZERO;
    for sample in data.samples() {
        let start = ThreadTime::now();
        learner.learn(sample)?;
        longest = longest.max(start.elapsed());
    }
    let megabytes = Archive::of(|to| learner.save(to)).bytes() as f64 / 1e6;
    println!("\nRow by row, the longest pause is {longest:.0?} and the saved state is {megabytes:.1} MB");
    Ok(())
}
