//! One module for each command.

pub mod demo;
pub mod eeg;
pub mod evaluate;
pub mod explain;
pub mod export;
pub mod forecast;
pub mod inspect;
pub mod learners;
pub mod map;
pub mod merge;
pub mod monitor;
pub mod predict;
pub mod report;
pub mod select;
pub mod stream;
pub mod train;
