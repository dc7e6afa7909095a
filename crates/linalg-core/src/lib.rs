//! Recursive least squares, the extended Kalman filter and SIMD kernels.

pub mod dense;
pub mod ekf;
pub mod gain;
