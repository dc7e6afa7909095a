//! The network of `gain-rbf`: Gaussian units that share one learnt metric, fitted by projection.
//!
//! [`GainRbf`] computes, and a controller such as `metacog::gain::GainController` decides.
//!
//! ```
//! use learner::{Learner, Predictor, Shape, Target};
//! use metacog::gain::{GainConfig, GainController};
//! use rbf_seq::gain::GainRbf;
//!
//! let network = GainRbf::new(Shape::regressor(1, 1))?;
//! let mut learner = GainController::new(network, GainConfig::default(), 0)?;
//! for row in 0..200 {
//!     let x = f64::from(row * 37 % 200) / 30.0;
//!     learner.learn_one(&[x], Target::Values(&[x.sin()]))?;
//! }
//! let mut y = [0.0];
//! learner.predict(&[2.0], &mut y)?;
//! assert!((y[0] - 2.0_f64.sin()).abs() < 0.02);
//! # Ok::<(), learner::Error>(())
//! ```

mod layer;
mod metric;
mod model;
mod network;
mod pilot;
mod relevance;

pub use model::GainModel;
pub use network::GainRbf;
