//! The conformance suite, and data for tests and benchmarks.

pub mod conformance;
pub mod data;
pub mod ranges;
pub mod recording;
pub mod scaling;
pub mod snapshot;
pub mod synthetic;
