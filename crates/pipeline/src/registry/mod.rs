//! The list of learners. Help text, docs, benchmarks, tests and the Python package all read it.
//!
//! A program may [`register`] a learner of its own, which the whole pipeline then takes by name. The
//! example `own_learner` in the `seqcog` crate does so.

mod elm;
mod gain;
mod metacognitive;
mod mlp;
mod ran;
mod rules;
mod trees;

use std::sync::{PoisonError, RwLock};

use learner::{Learner, Model, Reader, Shape, Task, require};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::rules::FORMER_RULES;
use crate::Error;

/// The learner used when none is named.
pub const DEFAULT: &str = "auto";

/// Values by setting name.
pub type Settings = serde_json::Map<String, Value>;

static REGISTERED: RwLock<Vec<&Entry>> = RwLock::new(Vec::new());

fn built_in() -> impl Iterator<Item = &'static Entry> {
    [
        gain::ENTRIES,
        rules::ENTRIES,
        elm::ENTRIES,
        ran::ENTRIES,
        metacognitive::ENTRIES,
        mlp::ENTRIES,
        trees::ENTRIES,
    ]
    .into_iter()
    .flatten()
}

/// Every learner: the default first, and those that were [registered](register) last.
pub fn all() -> impl Iterator<Item = &'static Entry> {
    built_in().chain(REGISTERED.read().unwrap_or_else(PoisonError::into_inner).clone())
}

/// Adds a learner for the life of the program. Registering the same entry again does nothing.
///
/// A file names its learner, so register it before loading one of its models or checkpoints.
pub fn register(entry: &'static Entry) -> Result<(), Error> {
    let is_plain = !entry.name.is_empty() && entry.name == canonical(entry.name);
    require::that("name", entry.name, is_plain, "in lower case, with `-` for `_`")?;
    let mut registered = REGISTERED.write().unwrap_or_else(PoisonError::into_inner);
    match built_in().chain(registered.clone()).find(|known| known.name == entry.name) {
        Some(known) => {
            require::that("name", entry.name, std::ptr::eq(known, entry), "one that no other learner has")?
        }
        None => registered.push(entry),
    }
    Ok(())
}

fn canonical(name: &str) -> String {
    name.trim().to_lowercase().replace('_', "-")
}

/// The learner of that name, in any letter case and with `_` for `-` if need be.
pub fn find(name: &str) -> Result<&'static Entry, Error> {
    let wanted = canonical(name);
    all().find(|entry| entry.name == wanted).ok_or_else(|| Error::UnknownLearner {
        name: name.to_owned(),
        known: all().map(|entry| entry.name).collect::<Vec<_>>().join(", "),
    })
}

/// One learner.
#[derive(Debug)]
pub struct Entry {
    /// Its name on the command line and in files.
    pub name: &'static str,
    /// What it is and when to use it, in a line.
    pub summary: &'static str,
    /// The work it follows.
    pub citation: &'static str,
    /// What it can predict.
    pub tasks: &'static [Task],
    /// How its inputs and targets are scaled.
    pub inputs: InputRange,
    /// Each setting's name and meaning.
    pub parameters: &'static [(&'static str, &'static str)],
    /// Every setting's default, for a task.
    pub defaults: fn(Task) -> Settings,
    /// Makes a new learner.
    pub build: Build,
    /// Reads what its [`Model::save`] wrote.
    pub load: Load,
}

/// Builds a learner from its complete settings, a shape and a seed.
pub type Build = fn(&Settings, Shape, u64) -> Result<Box<dyn Learner>, Error>;
/// Reads a saved model.
pub type Load = fn(&Reader<'_>) -> Result<Box<dyn Model>, learner::Error>;

/// The scale on which a learner's defaults are meant to work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum InputRange {
    /// Mean 0 and standard deviation 1.
    Standard,
    /// From −1 to 1.
    Symmetric,
    /// As `Standard`, and then the table's own [cells](Learner::read_cells).
    Cells,
}

impl Entry {
    /// The defaults for `task` with `overrides` laid over them. Refuses a name that is not a setting.
    pub fn resolve(&self, task: Task, overrides: &Settings) -> Result<Settings, Error> {
        if !self.tasks.contains(&task) {
            return Err(Error::UnsupportedTask { learner: self.name, task });
        }
        let mut settings = (self.defaults)(task);
        for (name, value) in overrides {
            match settings.get_mut(&name.trim().to_lowercase().replace('-', "_")) {
                Some(setting) => *setting = value.clone(),
                None if name == "given" => return Err(Error::TakesNoRules(self.name)),
                None => {
                    let known = settings.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                    let known = if known.is_empty() { "none".into() } else { known };
                    return Err(Error::UnknownSetting { learner: self.name, name: name.clone(), known });
                }
            }
        }
        Ok(settings)
    }

    /// A new learner, with `overrides` in place of the defaults that they name.
    pub fn build(&self, overrides: &Settings, shape: Shape, seed: u64) -> Result<Box<dyn Learner>, Error> {
        (self.build)(&self.resolve(shape.task, overrides)?, shape, seed)
    }

    /// Refuses bad settings before any row is read. With the task open, one task must accept them.
    pub fn check(&self, overrides: &Settings, task: Option<Task>) -> Result<(), Error> {
        let build = |task| {
            let outputs = usize::from(task == Task::Regress);
            self.build(overrides, Shape { task, inputs: 1, outputs }, 0).map(drop)
        };
        match task {
            Some(task) => build(task),
            None => self
                .tasks
                .iter()
                .map(|&task| build(task))
                .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
                .unwrap_or(Ok(())),
        }
    }

    /// Whether its learners are [recurrent](learner::Predictor::is_recurrent).
    pub fn is_recurrent(&self) -> bool {
        self.specimen().is_some_and(|learner| learner.is_recurrent())
    }

    /// Whether its models have a [theory](Model::theory).
    pub fn states_rules(&self) -> bool {
        self.specimen().is_some_and(|learner| learner.model().theory().is_some())
    }

    fn specimen(&self) -> Option<Box<dyn Learner>> {
        self.build(&Settings::new(), Shape { task: *self.tasks.first()?, inputs: 1, outputs: 1 }, 0).ok()
    }

    /// A setting's default as a person would type it, for each task if they differ.
    pub fn default_text(&self, name: &str) -> String {
        let text = |&task| match (self.defaults)(task).remove(name).unwrap_or_default() {
            Value::String(word) => word,
            other => other.to_string(),
        };
        match &self.tasks.iter().map(text).collect::<Vec<_>>()[..] {
            [classes, numbers] if classes != numbers => format!("{classes} (classes), {numbers} (numbers)"),
            texts => texts.first().cloned().unwrap_or_default(),
        }
    }

    /// Reads a model that a learner of this kind handed over.
    pub fn load(&self, from: &Reader<'_>) -> Result<Box<dyn Model>, Error> {
        Ok((self.load)(from)?)
    }
}

const BOTH_TASKS: &[Task] = &[Task::Classify, Task::Regress];

/// The fields of a flat config struct.
pub fn settings_of(config: impl Serialize) -> Settings {
    match serde_json::to_value(config) {
        Ok(Value::Object(settings)) => settings,
        _ => Settings::new(),
    }
}

/// A config struct from the settings that it has fields for. An error names the setting, unless it
/// lies in a `#[serde(flatten)]` part: read such parts on their own first.
pub fn config_from<T: DeserializeOwned>(settings: &Settings) -> Result<T, Error> {
    let settings = Value::Object(settings.clone());
    serde_path_to_error::deserialize(&settings).map_err(|error| {
        let name = error.path().to_string();
        let (name, value) =
            settings.get(&name).map_or(("the settings".into(), &settings), |value| (name, value));
        let problem = error.inner().to_string().replace("usize", "a whole number").replace("f64", "a number");
        Error::BadSetting { name, value: value.to_string(), problem }
    })
}
