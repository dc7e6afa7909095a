use std::f64::consts::TAU;

use eeg::{BandPass, Covariance, Cutter, CutterConfig};
use testkit::recording::Recording;

use crate::assert_close;

fn impulse_response() -> Vec<f64> {
    let mut samples = vec![0.0; 2000];
    samples[0] = 1.0;
    BandPass::new(1, 160.0, [8.0, 30.0], 4).unwrap().filter(&mut samples).unwrap();
    samples
}

/// The figures are SciPy's, from `butter` and `sosfilt`.
#[test]
fn the_response_is_that_of_a_butterworth_filter() {
    let response = impulse_response();
    assert_close(
        &response[..6],
        &[0.01397743, 0.06520240, 0.10655704, 0.02501399, -0.16815949, -0.28473864],
        1e-8,
    );
    let gain = |hertz: f64| {
        let sum = |wave: fn(f64) -> f64| {
            response.iter().zip(0..).map(|(h, t)| h * wave(TAU * hertz * f64::from(t) / 160.0)).sum::<f64>()
        };
        sum(f64::cos).hypot(sum(f64::sin))
    };
    let half_power = 0.5_f64.sqrt();
    assert_close(
        &[4.0, 8.0, 16.0, 30.0, 50.0].map(gain),
        &[0.026285, half_power, 1.0, half_power, 0.016337],
        1e-6,
    );
}

#[test]
fn a_bad_sample_is_refused_and_leaves_no_trace() {
    let mut band_pass = BandPass::new(2, 160.0, [8.0, 30.0], 4).unwrap();
    for bad in [&mut [1.0, f64::NAN][..], &mut [1.0, 1e308], &mut [1.0]] {
        assert!(band_pass.filter(bad).is_err());
    }
    let mut frames = [0.0, 1.0, 0.0, 0.0];
    band_pass.filter(&mut frames).unwrap();
    assert_eq!(frames, [0.0, impulse_response()[0], 0.0, impulse_response()[1]]);
}

#[test]
fn impossible_settings_are_refused() {
    let refuses = |config| Cutter::<()>::new(8, 100.0, config).is_err();
    for band in [[0.0, 30.0], [30.0, 8.0], [8.0, 50.0], [f64::NAN, 30.0]] {
        assert!(refuses(CutterConfig { band, ..CutterConfig::default() }), "{band:?}");
    }
    for window in [[1.0, 1.0], [2.0, 1.0], [0.0, 1e9], [-2.0, -1.0], [0.0, f64::NAN]] {
        assert!(refuses(CutterConfig { window, ..CutterConfig::default() }), "{window:?}");
    }
    assert!(refuses(CutterConfig { order: 3, ..CutterConfig::default() }));
}

#[test]
fn a_live_feed_gives_the_trials_of_the_filtered_recording() {
    let frames = Recording::motor_imagery(3, 2, 2, 0).frames;
    let mut filtered = frames.clone();
    BandPass::new(3, 100.0, [8.0, 30.0], 4).unwrap().filter(&mut filtered).unwrap();

    let mut cutter = Cutter::new(3, 100.0, CutterConfig::default()).unwrap();
    [350, 0, 100, 351].into_iter().for_each(|cue| cutter.cue(cue as u64, cue));
    let trials: Vec<_> = frames.chunks(3 * 7).flat_map(|frames| cutter.push(frames).unwrap()).collect();
    let expected = [0, 100, 350]
        .map(|cue| (cue, Covariance::of(&filtered[3 * (cue + 50)..3 * (cue + 250)], 3).unwrap()));
    assert_eq!(trials, expected);
    assert_eq!(cutter.finish(), [351]);
}

#[test]
fn a_covariance_is_about_the_mean() {
    let covariance = Covariance::of(&[101.0, 2.0, 103.0, -2.0], 2).unwrap();
    assert_eq!((covariance.values(), covariance.norm()), (&[1.0, -2.0, -2.0, 4.0][..], 5.0));
}
