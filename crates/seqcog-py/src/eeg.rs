//! The EEG decoder, on epochs that are cut already.

use std::path::PathBuf;

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use seqcog::eeg::{self, CspConfig, CutterConfig, Filters, Rejection, Setup, Trial};
use seqcog::file::File;
use seqcog::{Options, registry};
use serde::Deserialize;

use crate::error::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Plan {
    channels: Vec<String>,
    events: Vec<String>,
    rate: f64,
    band: [f64; 2],
    window: [f64; 2],
    pairs: usize,
    shrinkage: f64,
    reject: bool,
    learner: String,
    settings: registry::Settings,
    seed: u64,
}

#[pyclass(frozen, module = "seqcog._native")]
pub struct Decoder(eeg::Decoder);

/// `epochs` is trials × samples × channels. Trials past the last of the `classes` have none.
fn trials(py: Python<'_>, setup: &Setup, epochs: &PyBuffer<f64>, classes: &[usize]) -> Result<Vec<Trial>> {
    let length = match *epochs.shape() {
        [_, samples @ (1..), channels @ (1..)] if channels == setup.channels.len() => samples * channels,
        _ => {
            return Err(PyValueError::new_err(format!(
                "each epoch must have {} channels",
                setup.channels.len()
            ))
            .into());
        }
    };
    let event =
        |at: usize| classes.get(at).and_then(|&class| setup.events.get(class)).map_or("", String::as_str);
    let samples = epochs.to_vec(py)?;
    py.detach(|| {
        samples
            .chunks(length)
            .enumerate()
            .map(|(at, frames)| Ok(setup.epoch(at, event(at), frames)?))
            .collect()
    })
}

#[pymethods]
impl Decoder {
    #[new]
    fn new(file: &[u8]) -> Result<Self> {
        let decoder = eeg::Decoder::from_file(&File::from_bytes(file)?)?;
        Ok(Self(decoder.ok_or(seqcog::Error::NotAModel)?))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        Ok((self.0.to_file().to_bytes()?,))
    }

    /// The decoder, and what the user should hear of.
    #[staticmethod]
    fn train(
        py: Python<'_>,
        plan: &str,
        epochs: PyBuffer<f64>,
        classes: Vec<usize>,
    ) -> Result<(Self, Vec<String>)> {
        let Plan { channels, events, rate, band, window, pairs, shrinkage, reject, learner, settings, seed } =
            serde_json::from_str(plan)?;
        let setup =
            Setup::of_epochs(channels, rate, events, CutterConfig { band, window, ..Default::default() });
        let trials = trials(py, &setup, &epochs, &classes)?;
        py.detach(|| {
            let rejection = if reject { Rejection::default() } else { Rejection::None };
            let filters = Filters::fit(
                &setup,
                &trials,
                rejection,
                CspConfig { pairs, shrinkage, ..Default::default() },
            )?;
            let decoder = eeg::Decoder::train(
                &setup,
                &filters,
                &Options { learner, settings, seed, keep_case: true, ..Default::default() },
            )?;
            let dropped = seqcog::text::listed(filters.dropped.iter().map(|trial| &trial.file));
            let dropped = (!dropped.is_empty()).then(|| format!("left out as artifacts: {dropped}"));
            Ok((Self(decoder), dropped.into_iter().chain(filters.note).collect()))
        })
    }

    /// For each epoch, the probability of each class.
    fn predict(&self, py: Python<'_>, epochs: PyBuffer<f64>) -> Result<Vec<Vec<f64>>> {
        let trials = trials(py, &self.0.setup, &epochs, &[])?;
        Ok(py
            .detach(|| self.0.predict(&trials, false))?
            .into_iter()
            .map(|answer| answer.probabilities)
            .collect())
    }

    /// One spatial filter after another.
    fn filters(&self) -> Vec<f64> {
        self.0.csp.filters().to_vec()
    }

    fn save(&self, path: PathBuf) -> Result<usize> {
        Ok(self.0.to_file().write(path)?)
    }
}
