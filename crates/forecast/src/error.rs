use crate::MIN_VALUES;

/// Why a series or a choice was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Error {
    #[error(transparent)]
    Learner(#[from] pipeline::Error),
    #[error("{name} must be from {least} to {most}, but is {value}")]
    Range { name: &'static str, least: usize, most: usize, value: f64 },
    #[error("the interval must be between 0 and 1, such as 0.9, but is {0}")]
    Interval(f64),
    #[error("a forecast needs at least {MIN_VALUES} values, but there are {0}")]
    TooShort(usize),
    #[error("a {name} of {length} needs at least {needed} steps to learn from, but there are {steps}")]
    TooShortFor { name: &'static str, length: f64, needed: usize, steps: usize },
    #[error(
        "a backtest with a horizon of {horizon} needs at least {needed} steps, but there are {steps}; lower the horizon or give more values"
    )]
    TooShortToTest { horizon: usize, needed: usize, steps: usize },
    #[error(
        "only {values} of {steps} steps have a value, which is too few; total or average the rows over a longer step first"
    )]
    TooSparse { values: usize, steps: usize },
    #[error("the series holds an infinity; mark a missing value with NaN")]
    Infinite,
    #[error(
        "the forecast would run past the last time that can be written, which for dates is the year 9999; lower the horizon"
    )]
    PastTheCalendar,
    #[error("a column has {found} rows, but there are {expected} times")]
    ColumnLength { expected: usize, found: usize },
    #[error("there must be at least {MIN_VALUES} different times, but there are {0}")]
    TooFewTimes(usize),
    #[error(
        "this time follows a gap longer than the whole series, and only {times} times come after it; correct them or remove them"
    )]
    CutOff { row: usize, times: usize },
    #[error(
        "this row and {others} others share a time with another value, as if there were several series; forecast them apart, or total them for each time"
    )]
    SeveralSeries { row: usize, others: usize },
}

impl Error {
    /// The row, counted from 0, that the message speaks of.
    pub fn row(&self) -> Option<usize> {
        match self {
            Self::CutOff { row, .. } | Self::SeveralSeries { row, .. } => Some(*row),
            _ => None,
        }
    }
}

impl From<learner::Error> for Error {
    fn from(error: learner::Error) -> Self {
        Self::Learner(error.into())
    }
}
