//! The crate as its users see it.

mod band_pass;
mod csp;
mod decoder;
mod edf;

use eeg::{Covariance, Cutter, CutterConfig};
use testkit::recording::Recording;

/// Each trial of a synthetic recording, with its class.
fn trials_of(recording: &Recording) -> Vec<(usize, Covariance)> {
    let rate = recording.rate as f64;
    let mut cutter = Cutter::new(recording.labels.len(), rate, CutterConfig::default()).unwrap();
    for (onset, label) in &recording.events {
        cutter.cue((onset * rate) as u64, label[1..].parse::<usize>().unwrap() - 1);
    }
    cutter.push(&recording.frames).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_close =
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close, "{found:?} is not within {tolerance} of {expected:?}");
}
