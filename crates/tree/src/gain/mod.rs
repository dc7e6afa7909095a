//! `gain-trees`: an additive part, then cuts that are admitted only if their gain pays a price.
//!
//! It remembers rows, and fits them afresh each time they have grown by nearly half. In between, each row
//! moves the weights that it touches. So callers make one pass, but the learner revisits the rows it remembers.
//!
//! ```
//! use tree::learner::{CellKind, Learner, Predictor, Shape, Target};
//! use tree::{GainTrees, GainTreesConfig};
//!
//! let mut learner = GainTrees::new(Shape::regressor(2, 1), GainTreesConfig::default(), 0)?;
//! learner.read_cells(&[CellKind::Number, CellKind::Level], &[0.0])?;
//! for row in 0..600 {
//!     let (age, shop) = (f64::from(row * 37 % 60), f64::from(row % 7));
//!     learner.learn_one(&[age, shop], Target::Values(&[age + if shop == 3.0 { 20.0 } else { 0.0 }]))?;
//! }
//! let mut y = [0.0];
//! learner.predict(&[30.0, 3.0], &mut y)?;
//! assert!((y[0] - 50.0).abs() < 0.5);
//! # Ok::<(), tree::learner::Error>(())
//! ```

// The model.
mod additive;
mod ensemble;
mod forest;
mod loss;
mod saved;

// One fit: reading the columns, the additive part, the cuts, and what is added at the end.
mod backfit;
mod boost;
mod bundle;
mod features;
mod fit;
pub(crate) mod knots;
mod link;
mod noise;
mod search;
mod smoother;
mod table;
mod trend;
mod trust;

// Row by row, and shard by shard.
mod absorb;
mod config;
mod learning;
mod online;
mod reweigh;

pub use additive::{Additive, Curve, Factor, Grouping, Measure, REACH_STEP, TREND_REACH};
pub use config::GainTreesConfig;
pub use ensemble::Ensemble;
pub use forest::{Cut, Feature, Forest, bin_among};
pub use learning::{GainTrees, LeftOut, is_held_out};
pub use loss::{Link, Loss};
pub use reweigh::Reweighing;
