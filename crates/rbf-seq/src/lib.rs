//! Gaussian networks that grow one row at a time.
//!
//! ```text
//! f(x) = b + Σₖ wₖ exp(−‖x − cₖ‖² / σₖ²)
//! ```
//!
//! - [`gain_rbf`] builds the most accurate of them, from the network in [`gain`]. Start there.
//! - [`ran`] has RAN (after Platt 1991), MRAN (after Lu, Sundararajan and Saratchandran 1997) and
//!   their kin, fitted by LMS or the extended Kalman filter.
//! - [`mcnn`] and [`pbl_mcrbfn`] build the published meta-cognitive classifiers, from [`cognitive`].
//! - [`gaussians`] has the layer itself, with its Jacobian.
//!
//! The traits that all of them implement are in [`learner`], and the controllers in [`metacog`].

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

pub mod cognitive;
pub mod gain;
pub mod gaussians;
mod learners;
pub mod ran;

pub use learners::{gain_rbf, mcnn, pbl_mcrbfn};
pub use metacog::gain::GainConfig;
pub use {learner, metacog};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
