//! How the published meta-cognitive networks place their units and fit them.

mod fitting;
mod growth;

pub use fitting::{Filtering, Projection};
pub use growth::{Familiarity, Growth, Placement, Unit};
