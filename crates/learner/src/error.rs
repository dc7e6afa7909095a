#[cfg(not(feature = "std"))]
use crate::prelude::*;

/// Why a learner refused a setting, a row or a saved state.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Error {
    #[error("`{name}` must be {allowed}, but is {value}")]
    Parameter { name: &'static str, allowed: String, value: String },
    #[error(
        "the learner would need {} MB, over the limit of {} MB; lower `{setting}` or use fewer inputs or classes",
        needed.div_ceil(1_000_000),
        limit / 1_000_000
    )]
    TooLarge { setting: &'static str, needed: u64, limit: u64 },
    #[error("the model takes {expected} inputs, but the sample has {found}")]
    InputLength { expected: usize, found: usize },
    #[error("the model has {expected} outputs, but {found} were given")]
    OutputLength { expected: usize, found: usize },
    #[error("input {index} is {value}; fill in or drop missing values first")]
    NonFiniteInput { index: usize, value: f64 },
    #[error("target {index} is {value}; leave out rows that have no target")]
    NonFiniteTarget { index: usize, value: f64 },
    #[error("{value:e} is too large to learn from; scale inputs and targets to a size near 1")]
    HugeValue { value: f64 },
    #[error("a sample's weight must be from 1e-9 to 1e9, but is {0}")]
    Weight(f64),
    #[error("the learner was built for {expected}, but was given a target for {found}")]
    WrongTask { expected: crate::Task, found: crate::Task },
    #[error("this learner cannot do {0}; choose another")]
    UnsupportedTask(crate::Task),
    #[error("class {class} is past the limit of {limit} classes; number the classes from 0")]
    TooManyClasses { class: usize, limit: usize },
    #[error("the saved state is damaged: `{field}` {problem}")]
    Damaged { field: String, problem: String },
    #[error("this learner cannot take more inputs than it was built with")]
    FixedInputs,
    #[error("cannot merge: {0}")]
    CannotMerge(String),
}
