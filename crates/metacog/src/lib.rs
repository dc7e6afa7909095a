//! Controllers that decide what, when and how a network learns.
//!
//! A controller wraps a network and is then a [`learner::Learner`]. It knows the network only through
//! a trait of the [`learner`] crate, so it drives those of `rbf-seq` and `fuzzy-tsk`, or one of your own.
//!
//! | Module | Decides by |
//! |---|---|
//! | [`threshold`] | self-regulating error and novelty thresholds, as in McNN, McFIS and SRIT2NFIS |
//! | [`gain`] | what a unit would take off the loss |
//! | [`rehearsal`] | replaying remembered rows |
//! | [`revision`] | fitting remembered rows afresh, ever less often |

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

pub mod calibration;
pub mod cognitive;
pub mod contest;
pub mod gain;
pub mod predictions;
pub mod rehearsal;
pub mod revision;
pub mod rows;
pub mod threshold;

pub use learner;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
