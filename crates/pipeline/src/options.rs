//! How to train.

use learner::Task;

use crate::registry::{self, Settings};

/// The choices that a caller may make. The defaults suit any table.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    /// A name from the [`registry`].
    pub learner: String,
    /// Settings to use in place of that learner's defaults.
    pub settings: Settings,
    /// What to predict. By default text, or a few distinct whole numbers, means classes.
    pub task: Option<Task>,
    /// The same seed and rows give the same model.
    pub seed: u64,
    /// What the order of the rows means.
    pub order: Order,
    /// Make every class count the same in the choice of a label.
    pub balance: bool,
    /// Keep labels and categories apart that differ only in letter case or outer spaces.
    pub keep_case: bool,
    /// Compress inputs that are over 8 deviations from their mean, and set aside error codes such as −9999.
    /// Turn it off to take every number as it is, which lets `linear` extrapolate.
    pub clip: bool,
    /// Inputs to use even if they look like identifiers.
    pub not_identifiers: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            learner: registry::DEFAULT.into(),
            settings: Settings::new(),
            task: None,
            seed: 0,
            order: Order::Shuffled,
            balance: false,
            keep_case: false,
            clip: true,
            not_identifiers: Vec::new(),
        }
    }
}

impl Options {
    /// The defaults, with another learner.
    pub fn learner(name: &str) -> Self {
        Self { learner: name.into(), ..Self::default() }
    }

    /// The defaults, with the learner that suits these [rules](crate::RuleFile) and starts from them.
    pub fn from_rules(text: &str) -> Result<Self, crate::Error> {
        Ok(Self::learner(crate::RuleFile::parse(text)?.learner()).set(crate::GIVEN, text))
    }

    /// Changes one setting of the learner.
    #[must_use]
    pub fn set(mut self, name: &str, value: impl Into<serde_json::Value>) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }
}

/// What the order of the rows means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// An accident: rows are drawn at random from a bounded buffer.
    Shuffled,
    /// Rows are learnt as they come, after one look at a bufferful to set the scales.
    AsGiven,
    /// Each row is learnt at once, so that the next can be predicted.
    Live,
}
