//! Scoring rows with no target.

use pyo3::prelude::*;
use seqcog::file::File;
use seqcog::monitor::Verdict;
use seqcog::{Column, Value};

use crate::block::Cell;
use crate::error::{Failure, Result};
use crate::shared::Shared;

#[pyclass(frozen, module = "seqcog._native")]
pub struct Monitor(Shared<seqcog::monitor::Monitor>);

/// A score, and the columns that caused an alarm.
type Answer = (f64, Vec<usize>);

fn answer(Verdict { score, causes }: Verdict) -> Answer {
    (score, causes)
}

#[pymethods]
impl Monitor {
    #[new]
    fn new(checkpoint: &[u8]) -> Result<Self> {
        Ok(Self(Shared::new(seqcog::monitor::Monitor::resume(&File::from_bytes(checkpoint)?)?)))
    }

    #[staticmethod]
    fn start(names: Vec<String>, normal_rows: usize) -> Result<Self> {
        Ok(Self(Shared::new(seqcog::monitor::Monitor::new(names.iter().map(String::as_str), normal_rows)?)))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> Result<(Vec<u8>,)> {
        Ok((self.0.with(py, |monitor| monitor.checkpoint().to_bytes())?,))
    }

    fn add_columns(&self, py: Python<'_>, names: Vec<String>) -> Result<()> {
        Ok(self
            .0
            .with(py, |monitor| monitor.add_columns(names.iter().map(|name| Column::from(name.as_str()))))?)
    }

    /// Scores a row as the next, and if it `learns`, takes it.
    fn score(&self, py: Python<'_>, row: Vec<Cell>, learns: bool) -> Result<Answer> {
        let row = || Vec::from_iter(row.iter().map(Cell::value));
        Ok(answer(
            self.0.with(
                py,
                |monitor| if learns { monitor.step("", &row()) } else { monitor.score("", &row()) },
            )?,
        ))
    }

    /// Takes rows in order, as native doubles, row after row.
    fn follow(&self, py: Python<'_>, cells: &[u8]) -> Result<Vec<Answer>> {
        self.0.with(py, |monitor| {
            let values = Vec::from_iter(
                cells.as_chunks().0.iter().map(|&bytes| Value::Number(f64::from_ne_bytes(bytes))),
            );
            let rows = values.chunks(monitor.columns().len()).enumerate();
            rows.map(|(at, row)| {
                monitor.step("", row).map(answer).map_err(|error| Failure::in_row(error, at))
            })
            .collect()
        })
    }

    fn accept(&self, py: Python<'_>) -> Result<bool> {
        Ok(!self.0.with(py, |monitor| monitor.accept())?.is_empty())
    }
}
