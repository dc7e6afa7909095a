/// Why a setting, a row, a saved state or a matrix was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Error {
    #[error("`{name}` must be from {least:e} to {most:e}, but is {value:e}")]
    Parameter { name: &'static str, least: f64, most: f64, value: f64 },
    #[error("expected {expected} {what}, but found {found}")]
    Length { what: &'static str, expected: usize, found: usize },
    #[error("one of the {what} is {value:e}; each must be a number no larger than 1e60")]
    Value { what: &'static str, value: f64 },
    #[error("there is no {what} {index}: they are numbered from 0, and there are {count}")]
    Index { what: &'static str, index: usize, count: usize },
    #[error("{features} features and {outputs} outputs are too many to hold; use fewer")]
    TooLarge { features: usize, outputs: usize },
    #[error("is not the state of a least-squares fit: {0}")]
    State(&'static str),
    #[error("{0}")]
    CannotMerge(&'static str),
    #[error("the matrix is not positive definite; add a ridge to its diagonal")]
    NotPositiveDefinite,
    #[error("the matrix is singular, or holds a value that is not finite")]
    Singular,
    #[error("the eigenvalues did not converge; check that the matrix is finite")]
    NoConvergence,
}
