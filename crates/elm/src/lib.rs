//! The online sequential extreme learning machine (OS-ELM).
//!
//! A hidden layer is drawn at random and never changes. The output weights `β` are the ridge
//! regression on all rows so far, kept exact one row or one chunk at a time:
//!
//! ```text
//! h(x) = [1, x, g₁(x), … g_L(x)]        β = argmin Σₜ λᴺ⁻ᵗ ‖βᵀh(xₜ) − yₜ‖² + δ‖β‖²        f(x) = βᵀh(x)
//! ```
//!
//! So the order of the rows changes nothing, and learners trained on different rows merge exactly.
//! With no hidden nodes this is linear regression. Scale the inputs to a size near 1 first.
//!
//! ```
//! use elm::learner::{Learner, Predictor, Shape, Target};
//! use elm::{Config, OsElm};
//!
//! let mut elm = OsElm::new(Shape::regressor(1, 1), Config::default(), 7)?;
//! for step in 0..200 {
//!     let x = f64::from(step) / 50.0 - 2.0;
//!     elm.learn_one(&[x], Target::Values(&[x.sin()]))?;
//! }
//! elm.finish();
//! let mut y = [0.0];
//! elm.predict(&[0.5], &mut y)?;
//! assert!((y[0] - 0.5_f64.sin()).abs() < 1e-3);
//! # Ok::<(), elm::learner::Error>(())
//! ```
//!
//! Liang, Huang, Saratchandran and Sundararajan (2006), "A fast and accurate online sequential
//! learning algorithm for feedforward networks", IEEE Transactions on Neural Networks 17(6), 1411–1423.
//!
//! Departures: the paper starts from a batch of at least `L` rows and updates a covariance matrix.
//! This starts from a ridge, which it chooses by generalised cross-validation, and updates a triangular
//! factor. [`Config::published`] gives the paper's nodes.

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

mod config;
mod layer;
mod model;
mod os_elm;
mod readout;

pub use config::{Config, Draw, FadeTo, Node};
pub use learner;
pub use model::ElmModel;
pub use os_elm::OsElm;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
