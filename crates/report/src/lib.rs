//! Showing a model to a person: summaries and explanations, charts, and a page with both.

pub mod chart;
pub mod explain;
pub mod page;
