//! Named rows into predictions, for any learner. Programs reach it through the `seqcog` crate.
//!
//! Each folder uses only those before it: [`auto`], [`registry`], `columns`, `rules`, `model`, [`tracking`], `train`,
//! and then `stream`, `shard` and [`evaluation`]. [`map`] and [`selection`] come last, and [`monitor`] needs no learner.

pub mod auto;
mod columns;
mod errand;
mod error;
pub mod evaluation;
pub mod limits;
pub mod map;
mod model;
pub mod monitor;
mod options;
pub mod parallel;
pub mod quantile;
pub mod registry;
mod rules;
pub mod selection;
mod shard;
mod stream;
pub mod text;
pub mod tracking;
mod train;

/// The numbers that a model reads as blank when they lie far out, though training never met them.
pub mod codes {
    pub use crate::columns::screen::tail::{FILL, negative_codes};
}

pub use columns::encoder::{Cycle, Feature, Form, Repairs, Scale};
pub use columns::sketch::hash_of;
pub use columns::value::{Column, Kind, Value, folded, position_of};
pub use error::Error;
pub use fuzzy_tsk::stated::Rulebook;
pub use learner::{self, Task};
pub use metacog::gain::ByteSize;
pub use model::history::{Decision, Stretch};
pub use model::novelty::Familiarity;
pub use model::overlap::Overlap;
pub use model::positive::Positive;
pub use model::prediction::{Doubts, Prediction};
pub use model::sequence::{Lag, Sequence};
pub use model::stated::{Observed, Seen, StatedRule, StatedRules};
pub use model::{Batch, Model, Role, Support, file};
pub use options::{Options, Order};
pub use quantile::around;
pub use rules::{GIVEN, RuleFile};
pub use shard::refit;
pub use stream::{Fleet, Reply, Stream, StreamOptions};
pub use train::disk::DiskShuffle;
pub use train::staging::{Staged, Stager};
pub use train::trainer::Trainer;
pub use tree;
