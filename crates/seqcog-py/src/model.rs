//! Predicting, explaining, and files.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use seqcog::explain::{Explainer, Summary};
use seqcog::file::File;
use seqcog::report::Report;
use seqcog::{Doubts, Error, Order, Positive, Prediction};
use serde_json::json;

use crate::block::{Block, Examples};
use crate::error::Result;

/// Where a file keeps what only Python needs, such as the type of its labels.
pub const NOTE: &str = "python.note";

/// Numbers go back to Python as the bytes of native doubles, one row after another.
#[pyclass(frozen, module = "seqcog._native")]
pub struct Model(pub seqcog::Model);

pub fn annotated(mut file: File, note: &str) -> File {
    file.archive.writer().text(NOTE, note);
    file
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, model: &[u8]) -> Result<Self> {
        py.detach(|| Ok(Self(seqcog::Model::from_file(&File::from_bytes(model)?)?)))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        Ok((self.0.to_file().to_bytes()?,))
    }

    fn save(&self, py: Python<'_>, path: PathBuf, note: &str) -> Result<usize> {
        py.detach(|| Ok(annotated(self.0.to_file(), note).write(path)?))
    }

    /// What it takes and gives, and how it was trained, as JSON.
    fn about(&self) -> String {
        let (model, options) = (&self.0, self.0.options());
        let input = |(input, role): (&seqcog::Column, seqcog::Role)| json!({ "name": input.name, "kind": input.kind, "role": role, "needed": role.is_used() });
        let codes = |input| Vec::from_iter(model.error_codes(input));
        let about = json!({
            "task": model.task(),
            "inputs": model.inputs().iter().zip(model.roles()).map(input).collect::<Vec<_>>(),
            "targets": model.targets(),
            "labels": model.labels().iter().map(|label| &**label).collect::<Vec<_>>(),
            "units": model.units(),
            "rows_seen": model.rows_seen(),
            "label_frequencies": model.balances_labels().then(|| model.class_frequencies()),
            "wild_targets": model.wild_targets(),
            "error_codes": (0..model.inputs().len()).map(codes).collect::<Vec<_>>(),
            "learner": options.learner,
            "settings": options.settings,
            "seed": options.seed,
            "shuffle": options.order != Order::AsGiven,
            "balance": options.balance,
            "clip": options.clip,
            "not_identifiers": options.not_identifiers,
        });
        about.to_string()
    }

    /// Refuses a block that has a row which could not be learnt.
    fn check(&self, py: Python<'_>, block: Block) -> Result<()> {
        py.detach(|| block.each_row(|_, inputs| self.0.encode(inputs).map(drop)))
    }

    /// The probability of each label, or the value of each target.
    #[pyo3(signature = (blocks, threads = 1))]
    fn predict(&self, blocks: &Bound<'_, PyAny>, threads: usize) -> Result<Answers> {
        self.answer(blocks, threads, |prediction, numbers| {
            numbers.extend(prediction.probabilities.iter().chain(&prediction.values));
            Ok(())
        })
    }

    /// The two ends of an interval for each target.
    #[pyo3(signature = (blocks, level, threads = 1))]
    fn intervals(&self, blocks: &Bound<'_, PyAny>, level: f64, threads: usize) -> Result<Answers> {
        self.answer(blocks, threads, |prediction, numbers| {
            let mut intervals = self.0.intervals(prediction, level)?;
            intervals.resize(prediction.values.len(), (f64::NEG_INFINITY, f64::INFINITY));
            numbers.extend(intervals.into_iter().flat_map(<[f64; 2]>::from));
            Ok(())
        })
    }

    /// What to say of a score on these pairs of blocks, if it was trained on them.
    fn overlap(&self, blocks: &Bound<'_, PyAny>) -> Result<Option<&'static str>> {
        let mut overlap = self.0.overlap();
        for pair in blocks.try_iter()? {
            let (inputs, targets): (Block, Block) = pair?.extract()?;
            blocks.py().detach(|| inputs.each_example(&targets, &|| true, |x, y| overlap.add(x, y)))?;
        }
        Ok(overlap.note())
    }

    /// The network's own outputs.
    fn scores(&self, py: Python<'_>, block: Block) -> Result<Vec<u8>> {
        py.detach(|| {
            let mut xs = Vec::new();
            block.each_row(|_, inputs| self.0.encode(inputs).map(|x| xs.extend(x)))?;
            let mut scores = vec![0.0; block.rows() * self.0.network().shape().outputs];
            self.0.blend().predict_batch(&xs, &mut scores)?;
            Ok(bytes(&scores))
        })
    }

    /// All that it has learnt, as JSON and as text.
    fn summary(&self, py: Python<'_>) -> Result<(String, String)> {
        py.detach(|| described(&Summary::of(&self.0)?))
    }

    /// Each column's effect, as JSON.
    fn effects(&self, py: Python<'_>) -> Result<String> {
        py.detach(|| Ok(serde_json::to_string(&Summary::effects_of(&self.0)?)?))
    }

    /// The page on how it does on these blocks, of which there may be none, and its warnings.
    fn report(
        &self,
        blocks: &Bound<'_, PyAny>,
        label: Option<String>,
        threshold: Option<f64>,
    ) -> Result<(String, Vec<String>)> {
        let py = blocks.py();
        let mut report = py.detach(|| Report::with_positive(&self.0, &Positive { label, threshold }))?;
        for examples in blocks.try_iter()? {
            let (inputs, targets, weights): Examples = examples?.extract()?;
            py.detach(|| {
                inputs.each_weighted(&targets, &weights, &|| true, |x, y, weight| {
                    report.add_weighted(x, y, weight)
                })
            })?;
        }
        Ok(py.detach(|| (report.to_html("the given table"), report.warnings())))
    }

    /// Each rule or unit in words.
    fn rules(&self, py: Python<'_>) -> Result<Vec<String>> {
        let summary = py.detach(|| Summary::of(&self.0))?;
        if let Some(stated) = summary.stated {
            return Ok(stated.rules.iter().map(seqcog::StatedRule::text).collect());
        }
        let most = if summary.rules().is_empty() { 4 } else { summary.terms.len() };
        Ok((0..summary.units).map(|unit| summary.unit_text(unit, most)).collect())
    }

    /// The text of a rule file, if it has stated rules.
    fn rule_file(&self) -> Option<String> {
        self.0.stated_rules().map(|rules| rules.to_string())
    }

    fn export(&self, py: Python<'_>, format: &str, name: &str) -> PyResult<Vec<u8>> {
        let format = format
            .parse()
            .map_err(|error: seqcog::export::Error| PyValueError::new_err(error.to_string()))?;
        py.detach(|| seqcog::export::export(&self.0, format, name))
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    /// Why each row gets its prediction, as JSON and as text.
    fn explain(&self, py: Python<'_>, block: Block, most: usize) -> Result<Vec<(String, String)>> {
        py.detach(|| {
            let (explainer, mut explanations) = (Explainer::new(&self.0)?, Vec::new());
            block.each_row(|_, inputs| explainer.explain(inputs, most).map(|why| explanations.push(why)))?;
            explanations.iter().map(described).collect()
        })
    }
}

/// The numbers for each block, and what the user should hear of.
type Answers = (Vec<Py<PyBytes>>, Vec<String>);

impl Model {
    fn answer(
        &self,
        blocks: &Bound<'_, PyAny>,
        threads: usize,
        write: impl Fn(&Prediction, &mut Vec<f64>) -> Result<(), Error> + Sync,
    ) -> Result<Answers> {
        let (py, mut parts, mut doubts) = (blocks.py(), Vec::new(), Doubts::default());
        let mut batch = self.0.batch();
        for block in blocks.try_iter()? {
            let (block, mut numbers): (Block, _) = (block?.extract()?, Vec::new());
            let answer = || {
                let together = batch.rows_wanted();
                block.each_row(|row, inputs| {
                    batch.push(inputs)?;
                    if (row + 1) % together == 0 || row + 1 == block.rows() {
                        for prediction in batch.predict()? {
                            doubts.add(&prediction);
                            write(&prediction, &mut numbers)?;
                        }
                    }
                    Ok(())
                })
            };
            py.detach(|| seqcog::parallel::with_threads(threads, answer))?;
            parts.push(PyBytes::new(py, &bytes(&numbers)).unbind());
        }
        Ok((parts, doubts.notes()))
    }
}

fn bytes(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_ne_bytes()).collect()
}

fn described(subject: &(impl serde::Serialize + std::fmt::Display)) -> Result<(String, String)> {
    Ok((serde_json::to_string(subject)?, subject.to_string()))
}
