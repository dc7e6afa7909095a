//! Zero-order TSK and interval type-2 fuzzy rule bases.
//!
//! A [`RuleBase`] is written by hand or learnt. Its sets are Gaussians whose means may be uncertain
//! by a half-interval δ; with δ = 0 it is an ordinary type-1 system.
//!
//! ```
//! use fuzzy_tsk::learner::Predictor;
//! use fuzzy_tsk::{FuzzySet, Interval, Reduction, RuleBase};
//!
//! const TEMPERATURE: usize = 0;
//! const HUMIDITY: usize = 1;
//! let cool = FuzzySet::about(15.0, 5.0).give_or_take(1.0);
//! let hot = FuzzySet::about(30.0, 5.0).give_or_take(2.0);
//! let dry = FuzzySet::about(30.0, 20.0);
//! let damp = FuzzySet::about(80.0, 20.0);
//!
//! let fan = RuleBase::builder(2, 1)
//!     .rule([(TEMPERATURE, cool)], [0.0])
//!     .rule([(TEMPERATURE, hot), (HUMIDITY, dry)], [0.5..=0.7])
//!     .rule([(TEMPERATURE, hot), (HUMIDITY, damp)], [1.0])
//!     .reduction(Reduction::KarnikMendel)
//!     .build()?;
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
//! | a few short rules, for people to read | [`rules`], from the network in [`short`] |
//! | as the published systems do | [`mcfis`], [`pbl_mcfis`], [`srit2nfis`] or [`mcit2fis`], from [`network`] |

mod base;
mod learners;
pub mod network;
pub mod reduction;
pub mod short;
mod tuner;

pub use base::{FuzzySet, RuleBase, RuleBaseBuilder};
pub use learners::{mcfis, mcit2fis, pbl_mcfis, rules, srit2nfis};
pub use reduction::{Interval, Reduction};
pub use tuner::Tuner;
pub use {learner, metacog};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
