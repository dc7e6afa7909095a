//! Learning without a target: a monitor, a [self-organising map](som) and an [associative memory](associative).
//!
//! A [`residual::Detector`] learns what a machine's sensors normally do, and scores each later row.
//!
//! ```
//! use unsupervised::learner::Random;
//! use unsupervised::residual::Detector;
//!
//! let (mut detector, mut random) = (Detector::new(2, 400)?, Random::new(1));
//! for row in 0..1000 {
//!     let leak = if row < 800 { 0.0 } else { 1.0 };
//!     let verdict = detector.step(&[60.0 + random.normal(), 5.0 + 0.1 * random.normal() - leak])?;
//!     assert_eq!(verdict.causes, if row < 800 { vec![] } else { vec![1] });
//! }
//! # Ok::<(), unsupervised::learner::Error>(())
//! ```

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

pub mod associative;
pub mod residual;
pub mod som;

pub use learner;
