//! `bench everyday`: real tables with text, blanks and dates, learnt with defaults on one thread.

mod answers;
mod ours;
mod peers;
mod report;
mod sets;

use std::path::PathBuf;

use anyhow::{Context, Result};
use learner::Task;

use self::answers::FIFTHS;
use self::ours::Seqcog;
use self::peers::Peer;
use self::sets::Set;
use crate::cli::release_binary;
use crate::learning::LearnerArgs;
use crate::python::Python;

#[derive(clap::Args)]
pub struct Args {
    /// Measure these peers too, or both if none is named. CatBoost takes several minutes
    #[arg(long, value_name = "NAMES", value_delimiter = ',', num_args = 0..=1, default_missing_value = "lightgbm,catboost")]
    peers: Vec<Peer>,
    /// A folder with NAME.train.csv and NAME.test.csv, gzipped or not and with the target last, in
    /// classification/ and regression/ [default: 16 tables that Python 3.11 fetches into target/everyday]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Use only these sets
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    learner: LearnerArgs,
    /// Also feed each set to the library one row at a time, with no finishing step. This is slow
    #[arg(long)]
    row_by_row: bool,
    /// Time each training this often, and keep the least. CatBoost is timed once
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// A `seqcog` binary to use in place of a fresh release build
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

/// How one program did on one set.
#[derive(Clone, Copy)]
struct Fit {
    loss: f64,
    cpu_seconds: f64,
    bytes: f64,
}

/// All that was measured on one set.
struct Outcome<'a> {
    set: &'a Set,
    /// Ours, and then each peer's.
    fits: Vec<Fit>,
    row_by_row: Option<f64>,
    /// For a learner of stated rules.
    conditions: Option<f64>,
    /// For numbers, the share of test rows that the intervals hold, from the lowest predictions to the highest.
    coverage: Option<[f64; FIFTHS]>,
}

/// The environment of the scripts, with the pinned packages of `requirements-PART.txt` and no others.
fn python(parts: &[&str]) -> Result<Python> {
    let files: Vec<_> = parts.iter().map(|part| format!("requirements-{part}.txt")).collect();
    Python::with("everyday", &Vec::from_iter(files.iter().map(String::as_str)), &["--no-deps"])
}

pub fn run(args: &Args) -> Result<()> {
    let options = args.learner.options()?;
    let tasks = seqcog::registry::find(&options.learner)?.tasks;
    let sets = Set::find_all(&args.data.clone().map_or_else(sets::fetch, Ok)?, tasks, &args.only)?;
    let python = (!args.peers.is_empty()).then(|| python(&["tables", "boosters"])).transpose()?;
    let seqcog = Seqcog::new(args.binary.clone().map_or_else(release_binary, Ok)?)?;

    // The programs take turns on each set, so that a slow spell of the machine does not fall on one side only.
    let measure = |set| {
        let (cpu_seconds, bytes) = seqcog.train(set, &args.learner, args.runs)?;
        let answers = seqcog.predict(set, set.task == Task::Regress)?;
        let conditions = seqcog.conditions()?;
        let mut fits = vec![Fit { loss: answers.loss(&set.targets)?, cpu_seconds, bytes }];
        if let Some(python) = &python {
            for peer in &args.peers {
                fits.push(peer.fit(python, set, args.runs)?);
            }
        }
        let row_by_row = || {
            seqcog.learn_row_by_row(set, &options)?;
            seqcog.predict(set, false)?.loss(&set.targets)
        };
        let row_by_row = args.row_by_row.then(row_by_row).transpose()?;
        anyhow::Ok(Outcome { set, fits, row_by_row, conditions, coverage: answers.coverage(&set.targets)? })
    };
    let mut outcomes = Vec::new();
    for (done, set) in sets.iter().enumerate() {
        eprintln!("{}/{} {}", done + 1, sets.len(), set.name);
        outcomes.push(measure(set).with_context(|| format!("on {}", set.name))?);
    }
    let ours = format!("`{}`", options.learner);
    report::print(
        &Vec::from_iter([&*ours].into_iter().chain(args.peers.iter().map(|peer| peer.name()))),
        &outcomes,
    );
    Ok(())
}
