//! Recursive least squares, the extended Kalman filter and SIMD kernels, on plain `f64` slices.
//!
//! ```
//! use linalg_core::LeastSquares;
//!
//! // Fit y = w₀ + w₁ x, one row at a time, with a ridge of 1e-9.
//! let mut fit = LeastSquares::new(2, 1, 1e-9)?;
//! for x in [0.0, 1.0, 2.0] {
//!     fit.update(&[1.0, x], &[3.0 - 2.0 * x], 1.0)?;
//! }
//! let mut y = [0.0];
//! fit.predict(&[1.0, 10.0], &mut y)?;
//! assert!((y[0] + 17.0).abs() < 1e-6);
//! # Ok::<(), linalg_core::Error>(())
//! ```
//!
//! The instruction set is chosen when the program runs: see [`simd_level`]. Matrices are row-major.

pub mod dense;
pub mod ekf;
mod error;

pub mod kernels;
mod least_squares;
pub mod per_row;
mod scratch;
mod simd;
mod vector;

pub use error::Error;
pub use least_squares::{Anchor, LeastSquares, RidgeFit, RidgePath};
pub use scratch::with_scratch;
pub use simd::{SimdLevel, simd_level, vectorised, with_simd_level};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
