//! Zero-order TSK and interval type-2 fuzzy rule bases.
//!
//! A [`RuleBase`] is written by hand or learnt. Its sets are Gaussians, triangles or trapezoids, whose places may be
//! uncertain by a half-interval δ; with δ = 0 it is an ordinary type-1 system.
//!
//! ```
//! use fuzzy_tsk::learner::Predictor;
//! use fuzzy_tsk::{FuzzySet, Interval, Reduction, RuleBase};
//!
//! let (cool, hot) = (FuzzySet::about(15.0, 5.0).give_or_take(1.0), FuzzySet::about(30.0, 5.0).give_or_take(2.0));
//! let (dry, damp) = (FuzzySet::triangle(0.0, 30.0, 80.0), FuzzySet::trapezoid(30.0, 80.0, 100.0, 100.0));
//!
//! let fan = RuleBase::named()
//!     .input("temperature", [("cool", cool), ("hot", hot)])
//!     .input("humidity", [("dry", dry), ("damp", damp)])
//!     .output("speed")
//!     .when([("temperature", "cool")], [0.0])
//!     .when([("temperature", "hot"), ("humidity", "dry")], [0.5..=0.7])
//!     .when([("temperature", "hot"), ("humidity", "damp")], [1.0])
//!     .reduction(Reduction::KarnikMendel)
//!     .build()?;
//!
//! assert!(fan.to_string().contains("IF temperature is hot AND humidity is dry THEN speed is 0.5 to 0.7"));
//!
//! let (mut speed, mut spread) = ([0.0], [Interval::default()]);
//! fan.predict(&[29.0, 75.0], &mut speed)?;
//! fan.spread(&[29.0, 75.0], &mut spread)?;
//! assert!(0.85 < spread[0].low && spread[0].low < speed[0] && speed[0] < spread[0].high);
//! # Ok::<(), fuzzy_tsk::learner::Error>(())
//! ```
//!
//! | To learn | Use |
//! |---|---|
//! | the consequents of rules that you wrote | [`Tuner`] |
//! | rules that are true as read | [`scorecard`] or [`competing_rules`], from [`stated`] |
//! | a few short rules of Gaussian bells | [`rules`], from the network in [`short`] |
//! | as the published systems do | [`mcfis`], [`pbl_mcfis`], [`srit2nfis`] or [`mcit2fis`], from [`network`] |

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

mod base;
mod learners;
pub mod network;
pub mod reduction;
pub mod short;
pub mod stated;
mod tuner;

pub use base::{FuzzySet, RuleBase, RuleBaseBuilder};
pub use learners::{competing_rules, mcfis, mcit2fis, pbl_mcfis, rules, scorecard, srit2nfis};
pub use reduction::{Interval, Reduction};
pub use tuner::Tuner;
pub use {learner, metacog};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
