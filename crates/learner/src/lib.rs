//! The contract between a sequential learner and its caller.
//!
//! A [`Learner`] takes one [`Sample`] at a time and reports what it did as a [`Step`]. It can
//! predict at any moment, and can hand over a [`Model`]: the part of it that predicts, without the
//! state that only learning needs. Inputs are plain `f64` slices; columns, labels and scaling
//! belong to the caller.

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

pub mod archive;
pub mod cells;
pub mod cognitive;
mod description;
mod error;
pub mod gain;
#[cfg(not(feature = "std"))]
pub mod prelude;
pub mod random;
pub mod rehearsal;
pub mod require;
mod sample;
mod step;
pub mod theory;
mod traits;

pub use archive::{Archive, Reader, Writer};
pub use cells::CellKind;
pub use cognitive::{Assessment, Cognitive, Lent};
pub use description::{Activation, Condition, Description, Gaussian, Hidden, Neuron, Rule};
pub use error::Error;
pub use random::Random;
pub use sample::{MAX_CLASSES, MAX_INPUT, Sample, Shape, Target, Task, best_class};
pub use step::{Action, Step, Tally};
pub use traits::{HeldOut, Learner, Model, Predictor};
