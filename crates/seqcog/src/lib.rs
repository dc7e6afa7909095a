//! Sequential learners for named rows.
//!
//! A [`Trainer`] takes rows of numbers, text and times, works out what they are, and gives a
//! [`Model`]. A [`Stream`] predicts each row of a live feed before learning it. Both run any learner
//! in the [`registry`], in one pass and in bounded memory, with nothing to tune.
//!
//! ```
//! use seqcog::{Options, Trainer};
//!
//! let mut trainer = Trainer::new(["weight", "colour"], ["fruit"], Options::default())?;
//! for grams in (0..40).map(f64::from) {
//!     trainer.learn(&[(140.0 + grams).into(), "red".into()], &["apple".into()])?;
//!     trainer.learn(&[(5.0 + grams / 10.0).into(), "red".into()], &["cherry".into()])?;
//! }
//! let model = trainer.finish()?;
//! assert_eq!(model.predict(&[7.0.into(), "red".into()])?.label.as_deref(), Some("cherry"));
//! # Ok::<(), seqcog::Error>(())
//! ```
//!
//! Each use is a cargo feature, and all are on by default:
//!
//! | Feature | Modules |
//! |---|---|
//! | `forecast` | `forecast` |
//! | `report` | `explain`, `chart` and `report` |
//! | `export` | `export` |
//! | `eeg` | `eeg` |

#[cfg(feature = "report")]
#[doc(inline)]
pub use ::report::{chart, explain, page as report};
#[cfg(feature = "eeg")]
#[doc(inline)]
pub use eeg;
#[cfg(feature = "export")]
#[doc(inline)]
pub use export;
#[cfg(feature = "forecast")]
#[doc(inline)]
pub use forecast;
#[doc(inline)]
pub use pipeline::*;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
