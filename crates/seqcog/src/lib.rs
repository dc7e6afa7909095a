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

mod calibration;
mod census;
pub mod chart;
mod context;
mod dictionary;
mod encoder;
mod engine;
mod error;
pub mod evaluation;
pub mod explain;
pub mod file;
pub mod forecast;
mod history;
pub mod limits;
mod merge;
mod model;
mod novelty;
mod options;
mod prediction;
pub mod refit;
pub mod registry;
pub mod report;
mod rows;
mod schema;
mod stream;
pub mod text;
pub mod tracking;
mod trainer;
mod value;
mod watch;

pub use encoder::{Cycle, Feature, Form, Repairs, Scale};
pub use error::Error;
pub use history::Stretch;
pub use learner::{self, Task};
pub use model::{Batch, Model, Role, Support};
pub use options::{Options, Order};
pub use prediction::Prediction;
pub use stream::{Stream, StreamOptions, around};
pub use trainer::Trainer;
pub use value::{Column, Kind, Value, position_of};

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
