//! Rows in, model out: the [`trainer`] orders the rows, and the [`engine`] feeds them to a learner.

pub mod engine;
pub mod trainer;
mod watch;
