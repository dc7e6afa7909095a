//! Whole commands on millions of rows, by the wall clock.

use std::f64::consts::PI;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use learner::Random;
use tempfile::TempDir;

use super::peers::printed_number;
use super::{Bench, Line};
use crate::cli::{output, release_binary};

const ROWS: usize = 2_000_000;
pub const INPUTS: usize = 20;

/// A folder with `rows.csv`, and with `truth.csv`, whose targets have no noise.
pub struct Files(TempDir);

/// Friedman's first function of 1991, with two more interactions.
pub fn truth(x: &[f64; INPUTS]) -> f64 {
    let friedman = 10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4];
    friedman + 4.0 * x[6] * (9.0 * x[5]).sin() + 3.0 * x[8] * f64::from(x[7] > 0.5)
}

fn write(path: &Path, rows: usize, noise: f64) -> Result<()> {
    let (mut file, mut random) = (BufWriter::new(File::create(path)?), Random::new(rows as u64));
    (0..INPUTS).try_for_each(|input| write!(file, "x{input},"))?;
    writeln!(file, "y")?;
    for _ in 0..rows {
        let digits = [(); INPUTS].map(|()| random.below(100_000));
        digits.iter().try_for_each(|digits| write!(file, "0.{digits:05},"))?;
        writeln!(file, "{:.5}", truth(&digits.map(|digits| digits as f64 / 1e5)) + noise * random.normal())?;
    }
    Ok(file.flush()?)
}

impl Files {
    fn new(rows: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        write(&folder.path().join("rows.csv"), rows, 1.0)?;
        write(&folder.path().join("truth.csv"), 50_000, 0.0)?;
        Ok(Self(folder))
    }

    fn command(&self, arguments: &str) -> Result<Command> {
        let mut command = Command::new(release_binary()?);
        command.current_dir(&self.0).args(arguments.split(' '));
        Ok(command)
    }

    /// Rows a second, with the output going to a file.
    fn rate(&self, arguments: &str) -> Result<f64> {
        let (mut command, answers) =
            (self.command(arguments)?, File::create(self.0.path().join("answers.csv"))?);
        let start = Instant::now();
        ensure!(
            command.stdout(answers).stderr(Stdio::null()).status()?.success(),
            "seqcog {arguments} failed"
        );
        Ok(ROWS as f64 / start.elapsed().as_secs_f64())
    }

    fn error(&self) -> Result<f64> {
        let scores: serde_json::Value =
            serde_json::from_str(&output(&mut self.command("evaluate truth.csv --model model --json")?)?)?;
        scores["rmse"].as_f64().context("`evaluate` gave no RMSE")
    }
}

pub fn commands(bench: &Bench) -> Result<()> {
    let is_first = bench.large.get().is_none();
    let files = match bench.large.get() {
        Some(files) => files,
        None => Files::new(ROWS).map(|files| bench.large.get_or_init(|| files))?,
    };
    let peer = |job: &str| {
        bench.peer(|peers| {
            printed_number(peers.script("large.py", seqcog::parallel::cores()).arg(job).current_dir(&files.0))
        })
    };
    let rate = |job: &str| Ok::<_, anyhow::Error>(peer(job)?.map(|seconds| ROWS as f64 / seconds));
    let record = |work: &str, ours, peer, theirs, goal| {
        bench.record(&Line {
            work: &format!("{work}, 2 million rows"),
            ours,
            flops: None,
            peer,
            theirs,
            goal: Some(goal),
        });
    };

    let (alone, all) =
        (files.rate("train rows.csv -o model --threads 1")?, files.rate("train rows.csv -o model")?);
    record("`seqcog train`", all, "Polars and LightGBM", rate("train")?, 2.0);
    record("`seqcog train`", all, "itself on one core", Some(alone), 1.6);
    record(
        "`seqcog predict`",
        files.rate("predict model rows.csv")?,
        "Polars and LightGBM",
        rate("predict")?,
        3.5,
    );
    if is_first {
        let theirs = peer("error")?.map_or_else(String::new, |error| format!(", and LightGBM's {error:.3}"));
        eprintln!("The default's RMSE to the truth is {:.3}{theirs}.", files.error()?);
        peer("convert")?;
    }
    let linear = files.rate("train rows.csv --learner linear -o linear")?;
    record("`seqcog train --learner linear`", linear, "Polars only reading", rate("read")?, 0.75);
    if bench.peers.is_some() {
        let parquet = files.rate("train rows.parquet --learner linear -o linear")?;
        record("The same from Parquet", parquet, "itself from CSV", Some(linear), 1.5);
    }
    let stream = files.rate("stream rows.csv --learner linear --no-tracking")?;
    record("`seqcog stream --learner linear --no-tracking`", stream, "Vowpal Wabbit", rate("stream")?, 2.0);
    Ok(())
}

pub fn scaling() -> Result<()> {
    println!(
        "\n| Rows | Seconds for `seqcog train` | Peak memory, MB | RMSE to the truth |\n|--:|--:|--:|--:|"
    );
    for rows in [ROWS / 10, ROWS, 10 * ROWS] {
        let files = Files::new(rows)?;
        let (mut command, start) = (files.command("train rows.csv -o model")?, Instant::now());
        let peak = crate::memory::peak_bytes(command.stderr(Stdio::null()).spawn()?)? as f64 / 1e6;
        let seconds = start.elapsed().as_secs_f64();
        println!("| {} | {seconds:.1} | {peak:.0} | {:.3} |", super::rounded(rows as f64), files.error()?);
    }
    Ok(())
}
