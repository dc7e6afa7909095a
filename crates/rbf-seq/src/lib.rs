//! Gaussian networks that grow one row at a time.

pub mod cognitive;
pub mod gain;
pub mod gaussians;
pub mod ran;
