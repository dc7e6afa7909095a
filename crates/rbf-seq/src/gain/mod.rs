//! The network of `gain-rbf`: Gaussian units that share one learnt metric, fitted by projection.
//!
//! [`GainRbf`] computes, and a controller decides. [`gain_rbf`](crate::gain_rbf) joins the two, as here:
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

// The model.
mod gaussians;
mod layer;
mod metric;
mod model;

// Its weights, gains and worths.
mod descent;
mod elimination;
mod network;
mod readout;

// Choosing the metric and the ridge.
mod leave_one_out;
mod pilot;
mod relevance;
mod waking;

pub use gaussians::Gaussians;
pub use leave_one_out::LeaveOneOut;
pub use model::GainModel;
pub use network::GainRbf;
pub use readout::{Penalty, Readout, Trial};
