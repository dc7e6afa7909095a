//! Whole commands, from a CSV file, by the wall clock.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use learner::Task;
use testkit::data::Dataset;
use testkit::scaling::standardised;

use super::peers::printed_number;
use super::rows::Rows;
use super::{Bench, Line};
use crate::cli::{output, release_binary};

pub fn stream(bench: &Bench) -> Result<()> {
    let path = bench.data.join("streams/electricity.csv");
    if !path.exists() {
        eprintln!("`stream` is left out: it needs streams/electricity.csv under --data");
        return Ok(());
    }
    let data = Dataset::read(&path, Task::Classify)?;
    let mut command = Command::new(release_binary()?);
    command.arg("stream").arg(&path);
    let ours = data.y.len() as f64 / seconds(&mut command)?;
    let rows = Rows::of(&[&standardised(&data, &data)]);
    for (peer, driver, goal) in [("river ARF", "river_arf", 3.0), ("MOA ARF", "moa_arf", 1.0)] {
        let theirs = bench.peer(|peers| peers.in_python(driver, &rows, &[]))?;
        bench.record(&Line {
            work: "`seqcog stream`, electricity",
            ours,
            flops: None,
            peer,
            theirs,
            goal: Some(goal),
        });
    }
    Ok(())
}

pub fn train(bench: &Bench) -> Result<()> {
    const ROWS: usize = 300_000;
    let folder = tempfile::tempdir()?;
    let (data, model) = (folder.path().join("data.csv"), folder.path().join("model"));
    write_csv(&testkit::synthetic::blobs(ROWS, 19, 7, 2.0, 0), &data)?;
    let mut command = Command::new(release_binary()?);
    command.arg("train").arg(&data).args(["--learner", "os-elm", "-o"]).arg(&model);
    let ours = ROWS as f64 / seconds(&mut command)?;

    let (threads, mut after_imports) = (std::thread::available_parallelism()?.get(), f64::INFINITY);
    let whole = bench.peer(|peers| {
        let mut script = peers.script("train_csv.py", threads);
        script.arg(&data).arg(folder.path().join("peer-model"));
        let start = Instant::now();
        after_imports = printed_number(&mut script)?;
        Ok(start.elapsed().as_secs_f64())
    })?;
    let work = &format!("`seqcog train --learner os-elm`, 300,000 × 19, {threads} cores");
    for (peer, seconds, goal) in [
        ("pandas + hpelm", whole, Some(1.5)),
        ("the same, after its imports", whole.and(Some(after_imports)), None),
    ] {
        bench.record(&Line {
            work,
            ours,
            flops: None,
            peer,
            theirs: seconds.map(|seconds| ROWS as f64 / seconds),
            goal,
        });
    }
    Ok(())
}

/// By the wall clock.
pub fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command).map(|_| start.elapsed().as_secs_f64())
}

pub fn write_csv(data: &Dataset, path: &Path) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    (0..data.shape().inputs).try_for_each(|input| write!(file, "x{input},"))?;
    writeln!(file, "y")?;
    for (x, y) in data.x.iter().zip(&data.y) {
        x.iter().try_for_each(|value| write!(file, "{value:.5},"))?;
        writeln!(file, "{}{y}", if data.task == Task::Classify { "c" } else { "" })?;
    }
    Ok(file.flush()?)
}
