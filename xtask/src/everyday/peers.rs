//! Running benches/peers/boosters.py.

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::Fit;
use super::answers::Answers;
use super::sets::Set;
use crate::cli::output;
use crate::python::Python;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Peer {
    Lightgbm,
    Catboost,
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lightgbm => "LightGBM",
            Self::Catboost => "CatBoost",
        }
    }

    pub fn fit(self, python: &Python, set: &Set, runs: u32) -> Result<Fit> {
        let (answers, runs) = (NamedTempFile::new()?, if self == Self::Catboost { 1 } else { runs });
        let mut script = python.script("boosters.py", 1);
        script.args([self.name(), set.task_name(), &runs.to_string()]);
        let printed = output(script.arg(&set.train).arg(&set.test).arg(answers.path()))?;
        let figures = printed.lines().last().and_then(|line| line.split_once(' '));
        let (seconds, bytes) =
            figures.with_context(|| format!("{script:?} printed no figures: {printed}"))?;
        let loss = Answers::read(&std::fs::read(&answers)?)?.loss(&set.targets)?;
        Ok(Fit { loss, cpu_seconds: seconds.parse()?, bytes: bytes.parse()? })
    }
}
