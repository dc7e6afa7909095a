//! Learning from blocks of rows.

use std::path::PathBuf;

use pyo3::prelude::*;
use seqcog::file::{Contents, File, Lock};
use seqcog::{Column, DiskShuffle, Error, Kind, Options, Order, Task};
use serde::Deserialize;

use crate::block::{Block, Examples};
use crate::error::Result;
use crate::model::{Model, NOTE, annotated};
use crate::shared::Shared;

/// All that a trainer or a stream starts from, which comes as JSON.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    inputs: Vec<(String, Kind)>,
    targets: Vec<String>,
    learner: String,
    settings: seqcog::registry::Settings,
    task: Task,
    seed: u64,
    #[serde(with = "OrderName")]
    order: Order,
    balance: bool,
    clip: bool,
    not_identifiers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(remote = "Order", rename_all = "kebab-case")]
enum OrderName {
    Shuffled,
    AsGiven,
    Live,
}

impl Plan {
    pub fn start(json: &str) -> Result<seqcog::Trainer> {
        let Self { inputs, targets, learner, settings, task, seed, order, balance, clip, not_identifiers } =
            serde_json::from_str(json)?;
        // To Python, "a" and "A" are different values.
        let (task, keep_case) = (Some(task), true);
        let options =
            Options { learner, settings, task, seed, order, balance, keep_case, clip, not_identifiers };
        Ok(seqcog::Trainer::new(
            inputs.into_iter().map(|(name, kind)| Column { name, kind }),
            targets,
            options,
        )?)
    }
}

#[pyclass(frozen, module = "seqcog._native")]
pub struct Trainer(Shared<seqcog::Trainer>);

impl From<seqcog::Trainer> for Trainer {
    fn from(trainer: seqcog::Trainer) -> Self {
        Self(Shared::new(trainer))
    }
}

#[pymethods]
impl Trainer {
    #[new]
    fn new(py: Python<'_>, checkpoint: &[u8]) -> Result<Self> {
        py.detach(|| Ok(seqcog::Trainer::resume(&File::from_bytes(checkpoint)?)?.into()))
    }

    #[staticmethod]
    fn start(plan: &str) -> Result<Self> {
        Ok(Plan::start(plan)?.into())
    }

    /// A learner's settings as JSON. There are none for an unknown learner.
    #[staticmethod]
    fn defaults(learner: &str, classifies: bool) -> Result<String> {
        let task = if classifies { Task::Classify } else { Task::Regress };
        let settings =
            seqcog::registry::find(learner).and_then(|entry| entry.resolve(task, &Default::default()));
        Ok(serde_json::to_string(&settings.unwrap_or_default())?)
    }

    fn use_threads(&self, threads: usize) {
        self.0.threads.store(threads, std::sync::atomic::Ordering::Relaxed);
    }

    fn __getnewargs__(&self, py: Python<'_>) -> Result<(Vec<u8>,)> {
        Ok((self.to_bytes(py)?,))
    }

    fn to_bytes(&self, py: Python<'_>) -> Result<Vec<u8>> {
        Ok(self.0.with(py, |trainer| trainer.checkpoint().to_bytes())?)
    }

    fn save(&self, py: Python<'_>, path: PathBuf, note: &str) -> Result<usize> {
        let named = |error: std::io::Error| Error::File {
            path: path.display().to_string(),
            error: Box::new(error.into()),
        };
        let _lock = Lock::take(&path).map_err(named)?;
        Ok(self.0.with(py, |trainer| annotated(trainer.checkpoint(), note).write(&path))?)
    }

    #[pyo3(signature = (inputs, targets, weights = Vec::new()))]
    fn learn(&self, py: Python<'_>, inputs: Block, targets: Block, weights: Vec<f64>) -> Result<()> {
        self.0.run(py, move |trainer, go_on| {
            inputs.each_weighted(&targets, &weights, go_on, |x, y, weight| {
                trainer.weigh(weight);
                trainer.learn(x, y)
            })
        })
    }

    /// Learns a whole table from its blocks, so that its order does not matter at any size.
    fn learn_table(&self, py: Python<'_>, blocks: &Bound<'_, PyAny>) -> Result<()> {
        let mut disk = DiskShuffle::default();
        for pair in blocks.try_iter()? {
            let (inputs, targets, weights): Examples = pair?.extract()?;
            disk = self.0.run(py, move |trainer, go_on| {
                inputs
                    .each_weighted(&targets, &weights, go_on, |x, y, weight| {
                        trainer.weigh(weight);
                        disk.learn(trainer, x, y)
                    })
                    .map(|()| disk)
            })?;
        }
        self.0.run(py, |trainer, go_on| Ok(disk.deal(trainer, |_| go_on())?))
    }

    fn finish(&self, py: Python<'_>) -> Result<Model> {
        self.0.run(py, |trainer, go_on| Ok(Model(trainer.finish_while(|_| go_on())?)))
    }

    fn snapshot(&self, py: Python<'_>) -> Result<Model> {
        self.0.run(py, |trainer, go_on| Ok(Model(trainer.snapshot_while(|_| go_on())?)))
    }

    fn take_notes(&self, py: Python<'_>) -> Vec<String> {
        self.0.with(py, seqcog::Trainer::take_notes)
    }

    fn new_shard(&self, py: Python<'_>) -> Result<Self> {
        self.0.run(py, |trainer, _| Ok(trainer.check_mergeable().and_then(|()| trainer.new_shard())?.into()))
    }

    fn compact(&self, py: Python<'_>) -> Result<()> {
        self.0.run(py, |trainer, _| Ok(trainer.compact()?))
    }

    fn merge(&self, py: Python<'_>, other: Vec<u8>) -> Result<()> {
        self.0.run(py, move |trainer, _| {
            Ok(trainer.merge(seqcog::Trainer::resume(&File::from_bytes(&other)?)?)?)
        })
    }
}

/// A file's model, its trainer if it is a checkpoint, and its note if Python wrote it.
#[pyfunction]
pub fn load(py: Python<'_>, path: PathBuf) -> Result<(Model, Option<Trainer>, Option<String>)> {
    let open = |file: &File| {
        let trainer = (file.contents() == Contents::Checkpoint).then(|| seqcog::Trainer::resume(file));
        let note = file.archive.reader().text(NOTE).ok().map(String::from);
        Ok::<_, seqcog::Error>((
            Model(seqcog::Model::from_file(file)?),
            trainer.transpose()?.map(Into::into),
            note,
        ))
    };
    let (loaded, has_percentages) =
        py.detach(|| File::open(path, |file| Ok((open(file)?, has_percentages(file)))))?;
    if has_percentages {
        let note = "this model learnt a column in per cent, so give it 73 for 73%; pandas reads that from a sheet as 0.73";
        py.import("seqcog._notes")?.call_method1("warn", ([note],))?;
    }
    Ok(loaded)
}

/// By the units that the command recorded.
fn has_percentages(file: &File) -> bool {
    file.archive.reader().text("source.units").is_ok_and(|units| units.split(',').any(|unit| unit == "%"))
}
