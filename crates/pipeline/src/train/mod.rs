//! Rows in, model out: the [`trainer`] orders the rows, and the [`engine`] takes each to a learner.

pub mod contender;
pub mod deck;
pub mod disk;
pub mod engine;
mod memory;
mod spool;
pub(crate) mod staging;
mod steward;
mod succession;
pub mod trainer;
