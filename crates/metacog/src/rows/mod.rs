//! The store in which every controller, and the pipeline, keeps rows.
//!
//! [`Rows`] holds the numbers. [`Samples`] reads them as a learner's rows, and [`Reservoir`] keeps a
//! fair sample of those.

mod samples;
mod table;

pub use samples::{Reservoir, Samples, read_sample, sample_width, write_sample};
pub use table::Rows;
