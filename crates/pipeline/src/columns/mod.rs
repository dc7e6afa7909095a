//! Named, typed cells into a learner's inputs and targets.
//!
//! The [`schema`] stores each cell as one number, the [`screen`] takes out error codes, the [`census`] counts
//! what is left, and the [`encoder`] gives each column a role and a scale.

pub mod census;
pub mod dictionary;
pub mod encoder;

pub mod schema;
pub mod screen;
pub mod sketch;
mod task;
pub mod value;
