//! Training and predicting with seqcog.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use learner::Task;
use seqcog::{Column, Kind, Options, Stream, StreamOptions, Value};
use table::{Row, Table};
use tempfile::TempDir;

use super::answers::Answers;
use super::sets::Set;
use crate::cli::output;
use crate::learning::LearnerArgs;

/// The command, and a folder for the latest model.
pub struct Seqcog {
    binary: PathBuf,
    folder: TempDir,
}

impl Seqcog {
    pub fn new(binary: PathBuf) -> Result<Self> {
        Ok(Self { binary, folder: tempfile::tempdir()? })
    }

    fn model(&self) -> PathBuf {
        self.folder.path().join("model")
    }

    /// The least CPU seconds of the whole command, reading and writing included, and the model's bytes.
    pub fn train(&self, set: &Set, learner: &LearnerArgs, runs: u32) -> Result<(f64, f64)> {
        let mut command = Command::new(&self.binary);
        command.arg("train").arg(&set.train).arg("-o").arg(self.model());
        command.args(["--threads", "1", "--task", set.task_name()]).args(learner.flags());
        let mut least = f64::INFINITY;
        for _ in 0..runs {
            let before = children_cpu_seconds()?;
            output(&mut command)?;
            least = least.min(children_cpu_seconds()? - before);
        }
        Ok((least, fs::metadata(self.model())?.len() as f64))
    }

    /// Those in the latest model's rules, if it has any.
    pub fn conditions(&self) -> Result<Option<f64>> {
        Ok(seqcog::Model::load(self.model())?.network().theory().map(|theory| theory.conditions() as f64))
    }

    /// Makes the model of a stream that has had each training row in turn, and has not been finished.
    pub fn learn_row_by_row(&self, set: &Set, options: &Options) -> Result<()> {
        let mut table = Table::open(&set.train, &Default::default())?;
        let mut columns: Vec<_> = table.columns().iter().map(column).collect();
        let inputs = columns.len() - 1;
        columns[inputs].kind = if set.task == Task::Classify { Kind::Text } else { Kind::Number };
        let mut stream = Stream::new(
            columns[..inputs].to_vec(),
            [&columns[inputs].name],
            Options { task: Some(set.task), ..options.clone() },
            StreamOptions { track: false, ..StreamOptions::default() },
        )?;
        let mut row = Row::default();
        while table.read_row(&mut row)? {
            let cells = columns.iter().enumerate().map(|(at, column)| cell(&row, at, column.kind));
            let cells = cells.collect::<Result<Vec<_>>>()?;
            stream.step(&cells[..inputs], &cells[inputs..])?;
        }
        stream.model()?.save(self.model())?;
        Ok(())
    }

    /// What the latest model makes of the test rows, with 90% intervals if they are wanted.
    pub fn predict(&self, set: &Set, with_intervals: bool) -> Result<Answers> {
        let mut command = Command::new(&self.binary);
        command.arg("predict").arg(self.model()).arg(&set.test);
        command.args((set.task == Task::Classify).then_some("--probabilities"));
        command.args(with_intervals.then_some("--interval=0.9"));
        Answers::read(output(&mut command)?.as_bytes())
    }
}

fn column(column: &table::Column) -> Column {
    let kind = match column.kind {
        table::Kind::Number => Kind::Number,
        table::Kind::Time => Kind::Time,
        // A column is of unknown kind if its first rows are all blank, and any cell can be read as text.
        table::Kind::Text | table::Kind::Unknown => Kind::Text,
    };
    Column { name: column.name.clone(), kind }
}

fn cell(row: &Row, column: usize, kind: Kind) -> Result<Value<'_>> {
    let value = match kind {
        Kind::Number => row.number(column)?.map(Value::Number),
        Kind::Time => row.time(column)?.map(Value::Time),
        Kind::Text | Kind::Unknown => row.text(column).map(Value::Text),
    };
    Ok(value.unwrap_or(Value::Missing))
}

/// The user and system time of all the child processes that have ended.
#[cfg(unix)]
fn children_cpu_seconds() -> Result<f64> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

#[cfg(not(unix))]
fn children_cpu_seconds() -> Result<f64> {
    anyhow::bail!("this benchmark needs Unix, to time a command")
}
