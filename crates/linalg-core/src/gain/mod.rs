//! Penalised least squares over a basis that grows and shrinks, a block of rows at a time.

mod cholesky;
mod descent;
mod gaussians;
mod matrix;
mod projection;
mod ridge_path;

pub use gaussians::{Gaussians, rescale, weigh};
pub use matrix::{Matrix, View};
pub use projection::{Penalty, Projection, Trial};
pub use ridge_path::RidgePath;
