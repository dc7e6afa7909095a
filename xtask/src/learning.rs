//! The flags that choose the learner to measure.

use anyhow::{Context, Result};
use seqcog::Options;
use serde_json::Value;

#[derive(clap::Args)]
pub struct LearnerArgs {
    /// The learner to measure
    #[arg(long, value_name = "NAME", default_value = seqcog::registry::DEFAULT)]
    learner: String,
    /// Change one of the learner's settings; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
}

impl LearnerArgs {
    /// For the library.
    pub fn options(&self) -> Result<Options> {
        self.settings.iter().try_fold(Options::learner(&self.learner), |options, setting| {
            let (name, value) =
                setting.split_once('=').with_context(|| format!("`{setting}` is not KEY=VALUE"))?;
            Ok(options.set(name, value.parse().unwrap_or_else(|_| Value::from(value))))
        })
    }

    /// For the command.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        let settings = self.settings.iter().flat_map(|setting| ["--set", setting]);
        ["--learner", &self.learner].into_iter().chain(settings)
    }
}
