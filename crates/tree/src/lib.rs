//! Additive models and trees that learn row by row.

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

pub mod decision;
pub mod gain;

pub use gain::{GainTrees, GainTreesConfig};
pub use learner;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
