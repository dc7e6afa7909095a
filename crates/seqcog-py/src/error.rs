//! Errors as Python's own exceptions.

use std::io;

use pyo3::PyErr;
use pyo3::exceptions::PyValueError;
use seqcog::Error;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Lets `?` take any error that the binding meets.
pub struct Failure(PyErr);

impl Failure {
    /// Says which row was refused, if the fault is in the row.
    pub fn in_row(error: Error, row: usize) -> Self {
        if error.is_bad_row() {
            Self(PyValueError::new_err(format!("row {row}: {error}")))
        } else {
            error.into()
        }
    }
}

/// The kind of the system's error that lies under this one, which picks the subclass of `OSError`.
fn io_kind(error: &Error) -> Option<io::ErrorKind> {
    match error {
        Error::Io(error) => Some(error.kind()),
        Error::File { error, .. } => io_kind(error),
        _ => None,
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(match io_kind(&error) {
            Some(kind) => io::Error::new(kind, error.to_string()).into(),
            None => PyValueError::new_err(error.to_string()),
        })
    }
}

impl From<seqcog::eeg::Error> for Failure {
    fn from(error: seqcog::eeg::Error) -> Self {
        Self(PyValueError::new_err(error.to_string()))
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self(PyValueError::new_err(error.to_string()))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
