//! Pairs of training and test files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use learner::Task;
use table::{Row, Table};

use super::answers::Targets;
use crate::cli::{output, root};
use crate::python::sources;

/// Builds the 16 tables, unless the same recipe has done so, and returns their folder.
pub fn fetch() -> Result<PathBuf> {
    const SCRIPT: &str = "everyday_tables.py";
    let folder = root().join("target/everyday");
    let (recipe, used) = (sources().join(SCRIPT), folder.join("recipe.txt"));
    if fs::read(&used).ok() != Some(fs::read(&recipe)?) {
        let python = super::python(&["tables"])?;
        eprintln!("Building the tables under target/everyday");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        output(python.script(SCRIPT, 1).arg(&folder))?;
        fs::copy(recipe, used)?;
    }
    Ok(folder)
}

pub struct Set {
    pub name: String,
    pub task: Task,
    pub train: PathBuf,
    pub test: PathBuf,
    pub training_rows: usize,
    pub targets: Targets,
}

impl Set {
    /// The sets of these tasks, by task and then by name. If `only` has names, the others are left out.
    pub fn find_all(folder: &Path, tasks: &[Task], only: &[String]) -> Result<Vec<Self>> {
        let mut sets = Vec::new();
        for &task in tasks {
            let tables = folder.join(if task == Task::Classify { "classification" } else { "regression" });
            let entries = fs::read_dir(&tables).into_iter().flatten();
            let mut files = entries
                .map(|entry| Ok(entry?.file_name().display().to_string()))
                .collect::<Result<Vec<_>>>()?;
            files.sort();
            for file in &files {
                let Some((name, ending @ ("csv" | "csv.gz"))) = file.rsplit_once(".train.") else { continue };
                if only.is_empty() || only.iter().any(|wanted| wanted == name) {
                    let test = tables.join(format!("{name}.test.{ending}"));
                    let set = Self::read(name, task, tables.join(file), test);
                    sets.push(set.with_context(|| format!("cannot read the set {name}"))?);
                }
            }
        }
        for name in only {
            let is_found = sets.iter().any(|set| set.name == *name);
            ensure!(is_found, "{} has no set `{name}` for this learner", folder.display());
        }
        ensure!(
            !sets.is_empty(),
            "{} has no NAME.train.csv or NAME.train.csv.gz in classification/ or regression/",
            folder.display()
        );
        Ok(sets)
    }

    fn read(name: &str, task: Task, train: PathBuf, test: PathBuf) -> Result<Self> {
        let label = |row: &Row, column| Ok(row.text(column).map(str::to_owned));
        let seen = last_column(&train, label)?;
        let targets = match task {
            Task::Classify => Targets::classes(&seen, last_column(&test, label)?),
            Task::Regress => Targets::Numbers(last_column(&test, Row::number)?),
        };
        Ok(Self { name: name.into(), task, train, test, training_rows: seen.len(), targets })
    }

    /// The task, as `--task` takes it.
    pub fn task_name(&self) -> &'static str {
        if self.task == Task::Classify { "classify" } else { "regress" }
    }
}

fn last_column<T>(path: &Path, cell: fn(&Row, usize) -> Result<Option<T>, table::Error>) -> Result<Vec<T>> {
    let (mut table, mut row, mut cells) =
        (Table::open(path, &Default::default())?, Row::default(), Vec::new());
    while table.read_row(&mut row)? {
        let target = cell(&row, table.columns().len() - 1)?;
        cells.push(
            target.with_context(|| format!("line {} of {} has no target", row.line(), path.display()))?,
        );
    }
    Ok(cells)
}
