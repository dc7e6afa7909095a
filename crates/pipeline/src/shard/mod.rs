//! Learning the parts of a table apart, and joining the results.

mod merge;
pub mod refit;
