/// Why a setting, a row or a file was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Error {
    #[error(transparent)]
    Learner(#[from] learner::Error),
    #[error("there is no learner `{name}`; choose one of {known}")]
    UnknownLearner { name: String, known: String },
    #[error("`{learner}` has no setting `{name}`; it has {known}")]
    UnknownSetting { learner: &'static str, name: String, known: String },
    #[error("`{name}` cannot be {value}: {problem}")]
    BadSetting { name: String, value: String, problem: String },
    #[error("`{learner}` cannot do {task}; choose another learner, such as `gain-rbf`")]
    UnsupportedTask { learner: &'static str, task: learner::Task },
}
