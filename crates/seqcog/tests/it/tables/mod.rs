//! The default learner on everyday columns and targets.

mod columns;
mod parts;
mod privacy;
mod targets;
