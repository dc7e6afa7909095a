//! `seqcog._native`: the `seqcog` crate, as the Python package calls it.
//!
//! `python/seqcog/_native.pyi` states the same interface in Python's terms.
#![cfg(feature = "python")]

mod block;
mod eeg;
mod error;
mod forecast;
mod model;
mod monitor;
mod refit;
mod shared;
mod stream;
mod trainer;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;
    use seqcog::{limits, registry};
    use serde_json::json;

    #[pymodule_export]
    use crate::{
        eeg::Decoder, forecast::forecast_all, model::Model, monitor::Monitor, refit::Refit, stream::Stream,
        trainer::Trainer, trainer::load,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const DEFAULT_LEARNER: &str = registry::DEFAULT;
    #[pymodule_export]
    const EEG_LEARNER: &str = seqcog::eeg::DEFAULT_LEARNER;
    #[pymodule_export]
    const REFIT_LEARNERS: [&str; 3] = seqcog::refit::LEARNERS;
    #[pymodule_export]
    const MAX_CLASSES: usize = limits::MAX_CLASSES;
    #[pymodule_export]
    const NORMAL_ROWS: usize = seqcog::monitor::NORMAL_ROWS;
    #[pymodule_export]
    const SHUFFLE_BYTES: usize = limits::SHUFFLE_BYTES;
    #[pymodule_export]
    const SHUFFLE_ROWS: usize = limits::SHUFFLE_ROWS;

    /// The registry, as JSON.
    #[pyfunction]
    fn learners() -> String {
        let describe = |entry: &registry::Entry| {
            let setting = |&(name, meaning): &(&str, &str)| {
                (name.to_owned(), json!({ "default": entry.default_text(name), "meaning": meaning }))
            };
            let settings: registry::Settings = entry.parameters.iter().map(setting).collect();
            let (summary, citation, tasks) = (entry.summary, entry.citation, entry.tasks);
            let about =
                json!({ "summary": summary, "citation": citation, "tasks": tasks, "settings": settings });
            (entry.name.to_owned(), about)
        };
        serde_json::Value::Object(registry::all().map(describe).collect()).to_string()
    }

    /// For each name wanted, its position among `names`, by the rule that the command uses.
    #[pyfunction]
    fn positions(wanted: Vec<String>, names: Vec<String>) -> Vec<Option<usize>> {
        let find = |(at, name): (usize, &String)| match names.get(at) {
            Some(same) if same == name => Some(at),
            _ => seqcog::position_of(name, names.iter().map(String::as_str)),
        };
        wanted.iter().enumerate().map(find).collect()
    }
}
