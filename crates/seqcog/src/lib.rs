//! Sequential learners for named rows: encoding, scaling, evaluation and model files.

mod error;
pub mod registry;

pub use error::Error;
