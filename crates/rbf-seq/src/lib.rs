//! Gaussian networks that grow one row at a time.
//!
//! ```text
//! f(x) = b + Σₖ wₖ exp(−‖x − cₖ‖² / σₖ²)
//! ```
//!
//! - [`ran`] has complete learners: RAN (after Platt 1991), MRAN (after Lu, Sundararajan and
//!   Saratchandran 1997) and their kin, fitted by LMS or the extended Kalman filter. Start there.
//! - [`gain`] and [`cognitive`] have networks that learn under a controller from the `metacog` crate.
//! - [`gaussians`] has the layer itself, with its Jacobian.
//!
//! The traits that all of them implement are in [`learner`].

pub mod cognitive;
pub mod gain;
pub mod gaussians;
pub mod ran;

pub use learner;
