//! Motor-imagery EEG into classes, with any classifier.
//!
//! ```text
//! recording → band-pass → trials → covariances → drop artifact trials → CSP → log-variance → classifier
//!   edf::Edf   └──────────── Cutter ────────┘         Rejection          └───── Csp ─────┘
//! └───────────────── Setup ─────────────────┘   └──────────────── Filters ───────────────┘    Decoder
//! ```
//!
//! [`Decoder`] shows the way from files to predictions, and [`cross_validate`] scores it.
//! Samples go through in order and only a trial's worth is held, so a live feed gives the same numbers as a file.
//!
//! ```
//! use eeg::{Csp, CspConfig, Cutter, CutterConfig};
//!
//! // Two channels at 100 Hz. A 12 Hz rhythm is strong on the first in even trials, on the second in odd ones.
//! let mut cutter = Cutter::new(2, 100.0, CutterConfig::default())?;
//! let mut trials = Vec::new();
//! for trial in 0..8 {
//!     cutter.cue(300 * trial, trial % 2);
//!     for sample in 0..300 {
//!         let phase = 0.75 * f64::from(sample);
//!         let [strong, weak] = [3.0 * phase.sin(), phase.cos()];
//!         trials.extend(cutter.push(&if trial % 2 == 0 { [strong, weak] } else { [weak, strong] })?);
//!     }
//! }
//! let labelled: Vec<_> = trials.iter().map(|(class, covariance)| (*class as usize, covariance)).collect();
//! let csp = Csp::fit(&labelled, CspConfig::default())?;
//! let (even, odd) = (csp.features(&trials[0].1)?, csp.features(&trials[1].1)?);
//! assert!(even[0] > odd[0] + 1.0 && odd[1] > even[1] + 1.0);
//! # Ok::<(), eeg::Error>(())
//! ```

mod band_pass;
mod covariance;
mod csp;
mod cutter;
mod decoder;
pub mod edf;
mod error;
mod evaluation;
mod filters;
mod order;
mod rejection;
mod trials;

pub use band_pass::BandPass;
pub use covariance::Covariance;
pub use csp::{Csp, CspConfig};
pub use cutter::{Cutter, CutterConfig};
pub use decoder::{DEFAULT_LEARNER, Decoder};
pub use error::Error;
pub use evaluation::{CrossValidation, Fold, cross_validate};
pub use filters::Filters;
pub use order::typical_first;
pub use rejection::Rejection;
pub use trials::{Setup, Trial};

/// The most channels in a trial.
pub const MAX_CHANNELS: usize = 512;

/// The most values in a trial: its samples times its channels.
pub const MAX_TRIAL_VALUES: usize = 10_000_000;

/// The largest size of a sample. Fourth powers of anything smaller are finite.
pub const MAX_SAMPLE: f64 = 1e50;
