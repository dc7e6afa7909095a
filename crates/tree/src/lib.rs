//! Additive models and trees that learn row by row.

pub mod decision;
pub mod gain;

pub use gain::{GainTrees, GainTreesConfig};
pub use learner;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
