use std::io;

use learner::Task;

use crate::limits::{
    MAX_CLASSES, MAX_DATASET_CELLS, MAX_FEATURES, MAX_FILE_BYTES, MAX_LABEL_BYTES, MAX_MACHINES,
    MAX_TO_SELECT, MAX_WEIGHT,
};

/// Why a setting, a row or a file was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Error {
    #[error(transparent)]
    Learner(#[from] learner::Error),
    #[error(transparent)]
    Numerics(#[from] linalg_core::Error),
    #[error("there is no learner `{name}`; choose one of {known}")]
    UnknownLearner { name: String, known: String },
    #[error("`{learner}` has no setting `{name}`; it has {known}")]
    UnknownSetting { learner: &'static str, name: String, known: String },
    #[error("`{name}` cannot be {value}: {problem}")]
    BadSetting { name: String, value: String, problem: String },
    #[error("`{learner}` cannot do {task}; choose another learner, such as `auto`")]
    UnsupportedTask { learner: &'static str, task: Task },

    #[error("line {line} of the rules: {problem}")]
    Rules { line: usize, problem: String },
    #[error("`{0}` cannot start from rules; choose `rules`, `scorecard` or `kbann`")]
    TakesNoRules(&'static str),

    #[error("this learner carries a state from row to row, so {0}")]
    Recurrent(&'static str),
    #[error("there must be at least one input column and one target")]
    NoColumns,
    #[error("every input column is empty or an identifier, so there is nothing to learn from")]
    NoUsableInputs,
    #[error("the columns make {0} inputs, over the limit of {MAX_FEATURES}; leave some out")]
    TooManyFeatures(usize),
    #[error(
        "the columns make {0} inputs, and selection takes up to {MAX_TO_SELECT}; leave out those that `inspect` ranks last"
    )]
    TooManyToSelect(usize),
    #[error("classification takes one target, but {0} were named")]
    SeveralClassTargets(usize),
    #[error(
        "class weights need classes, but the task is regression; leave them off, or set the task to classify"
    )]
    BalanceNeedsClasses,
    #[error("the row has {found} {what}, but {expected} were declared")]
    RowLength { what: &'static str, expected: usize, found: usize },
    #[error("column `{column}` holds numbers, but this cell is `{found}`; correct it or leave it empty")]
    NotANumber { column: String, found: String },
    #[error(
        "the target `{0}` has over {MAX_CLASSES} classes; if it is a quantity, set the task to regress, or else choose another target"
    )]
    TooManyClasses(String),
    #[error("a label in `{0}` is over {MAX_LABEL_BYTES} bytes long; is that the right target column?")]
    LongLabel(String),
    #[error("a row's weight must be a number from 0 to {MAX_WEIGHT:e}, but this is {}", if .0.is_nan() { "blank".into() } else { format!("{:?}", .0) })]
    BadWeight(f64),
    #[error("these rows were staged for another trainer, or for other columns; stage them again")]
    StagedForAnother,
    #[error("there are no rows with a target to learn from")]
    NoRows,
    #[error("cross-validation needs at least 2 rows with a target, but there are {0}")]
    TooFewRows(usize),
    #[error("cross-validation needs at least 2 groups, but every row is in the same one")]
    TooFewGroups,
    #[error("`{label}` is not a class of the target; choose one of {known}")]
    UnknownLabel { label: String, known: String },
    #[error("a positive class or a threshold is for classes, but the target is a number")]
    CutNeedsClasses,
    #[error("a threshold among over two classes needs a positive class; name one")]
    CutNeedsPositive,
    #[error(
        "over {MAX_DATASET_CELLS} cells are too many to hold in memory; use fewer rows, or train a model and evaluate that"
    )]
    DatasetTooLarge,
    #[error("intervals are for regression, but this predicts classes; ask for probabilities")]
    IntervalNeedsRegression,
    #[error(
        "there are over {MAX_MACHINES} machines; is that the right column, and are its names spelt alike?"
    )]
    TooManyMachines,
    #[error("this checkpoint is of {0}; go on with it in the same way, or start afresh")]
    OtherStream(&'static str),
    #[error("stopped before the end")]
    Interrupted,

    #[error("{path}: {error}")]
    File { path: String, error: Box<Error> },
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a seqcog model or checkpoint")]
    NotAModel,
    #[error("the file has format version {0}, which is newer than this seqcog reads; upgrade seqcog")]
    NewerFormat(u32),
    #[error("the file is damaged ({0}); restore it from a copy, or train again")]
    Damaged(String),
    #[error("a model or checkpoint may be at most {} MB", MAX_FILE_BYTES / 1_000_000)]
    FileTooLarge,
    #[error("this is a model, which only predicts; going on learning needs a checkpoint")]
    NotACheckpoint,
    #[error("this is a monitor's checkpoint, which holds no learner; go on from it with `seqcog monitor`")]
    IsAMonitor,
    #[error("this is not a monitor's checkpoint; choose another name")]
    NotAMonitor,
}

impl Error {
    /// Whether the fault is in one row, so that the caller may skip it and go on.
    pub fn is_bad_row(&self) -> bool {
        matches!(
            self,
            Self::RowLength { .. } | Self::NotANumber { .. } | Self::LongLabel(_) | Self::BadWeight(_)
        )
    }
}
