//! Learning one row at a time.

use pyo3::prelude::*;
use seqcog::file::File;
use seqcog::{StreamOptions, Value};

use crate::block::Cell;
use crate::error::Result;
use crate::model::Model;
use crate::shared::Shared;
use crate::trainer::Plan;

#[pyclass(frozen, module = "seqcog._native")]
pub struct Stream {
    stream: Shared<seqcog::Stream>,
    track: bool,
}

fn options(track: bool) -> StreamOptions {
    StreamOptions { track, ..StreamOptions::default() }
}

fn values(cells: &[Cell]) -> Vec<Value<'_>> {
    cells.iter().map(Cell::value).collect()
}

#[pymethods]
impl Stream {
    #[new]
    fn new(py: Python<'_>, checkpoint: &[u8], track: bool) -> Result<Self> {
        let stream = py.detach(|| seqcog::Stream::resume(&File::from_bytes(checkpoint)?, options(track)))?;
        Ok(Self { stream: Shared::new(stream), track })
    }

    #[staticmethod]
    fn start(plan: &str, track: bool) -> Result<Self> {
        Ok(Self {
            stream: Shared::new(seqcog::Stream::from_trainer(Plan::start(plan)?, options(track))?),
            track,
        })
    }

    fn __getnewargs__(&self, py: Python<'_>) -> Result<(Vec<u8>, bool)> {
        Ok((self.stream.with(py, |stream| stream.checkpoint().to_bytes())?, self.track))
    }

    /// Python cannot see what Rust holds, and river reports a model's memory from this.
    fn __sizeof__(&self, py: Python<'_>) -> usize {
        self.stream.with(py, |stream| stream.checkpoint().archive.bytes())
    }

    fn add_inputs(&self, py: Python<'_>, names: Vec<String>) -> Result<()> {
        Ok(self.stream.with(py, |stream| stream.add_inputs(names.iter().map(String::as_str)))?)
    }

    /// Returns what the user should hear of.
    fn learn(&self, py: Python<'_>, inputs: Vec<Cell>, target: Cell) -> Result<Vec<String>> {
        self.stream.with(py, |stream| {
            stream.step(&values(&inputs), &[target.value()])?;
            Ok(stream.take_notes())
        })
    }

    /// The probability of each label in order of first appearance, or the value.
    fn predict(&self, py: Python<'_>, inputs: Vec<Cell>) -> Result<Vec<f64>> {
        let prediction = self.stream.with(py, |stream| stream.predict(&values(&inputs)))?;
        Ok(if prediction.values.is_empty() { prediction.probabilities } else { prediction.values })
    }

    fn model(&self, py: Python<'_>) -> Result<Model> {
        Ok(Model(self.stream.with(py, |stream| stream.model())?))
    }
}
