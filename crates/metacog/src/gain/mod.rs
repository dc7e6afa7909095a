//! A controller that judges every unit by its exact effect on the loss.
//!
//! It drives any [`GainNetwork`](learner::gain::GainNetwork), on three time scales:
//!
//! - **Each row** is skipped if it is already predicted well, and otherwise reserved. Reserved rows
//!   are learnt a block at a time, with as many remembered rows tried again.
//! - **A review** goes over the remembered rows, grows the units that gain more than a price and
//!   prunes those worth less. One is held when the rows have doubled, or when errors drift up.
//! - **A rebuild** lets the network pick its form afresh and replays the memory. One is held each
//!   time the rows have grown fourfold, and whenever the form is stale, but only while every row is
//!   remembered. After that a stale form is replaced only by a challenger that has done better.
//!
//! So callers make one pass, but the learner revisits the rows it remembers. A row that leaves the
//! memory stays in the network's sums. See `rbf_seq::gain` for an example.

mod challenge;
mod config;
mod controller;
mod memory;
mod pooling;
mod review;

pub use config::{ByteSize, GainConfig};
pub use controller::GainController;
