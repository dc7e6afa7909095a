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

#![cfg_attr(not(feature = "std"), no_std)]

#[cfg_attr(not(feature = "std"), macro_use)]
extern crate alloc;

pub mod dense;
pub mod ekf;
mod error;

pub mod kernels;
mod least_squares;
pub mod parallel;
pub mod per_row;
mod scratch;
mod simd;
mod vector;

/// What `std` would have put in scope.
#[cfg(not(feature = "std"))]
mod prelude {
    pub use alloc::vec::Vec;

    pub use num_traits::Float;
}

pub use error::Error;
pub use least_squares::{Anchor, LeastSquares, RidgeFit, RidgePath};
pub use scratch::{with_byte_scratch, with_scratch};
pub use simd::{SimdLevel, vectorised};
#[cfg(feature = "std")]
pub use simd::{simd_level, with_simd_level};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
