//! Controllers that decide what, when and how a network learns.

pub mod calibration;
pub mod gain;
pub mod rehearsal;
pub mod threshold;
