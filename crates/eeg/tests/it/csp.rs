use eeg::{Covariance, Csp, CspConfig, Error, Rejection};
use learner::Random;
use testkit::recording::{Recording, mixing};

use crate::{assert_close, trials_of};

const CHANNELS: usize = 8;

fn borrowed(trials: &[(usize, Covariance)]) -> Vec<(usize, &Covariance)> {
    trials.iter().map(|(class, covariance)| (*class, covariance)).collect()
}

fn fit(trials: &[(usize, Covariance)]) -> Csp {
    Csp::fit(&borrowed(trials), CspConfig::default()).unwrap()
}

/// The share of a filter's output that comes from one source.
fn purity(csp: &Csp, filter: usize, source: usize) -> f64 {
    let weights = &csp.filters()[filter * CHANNELS..][..CHANNELS];
    let power = |source: usize| {
        mixing(CHANNELS).iter().zip(weights).map(|(row, w)| row[source] * w).sum::<f64>().powi(2)
    };
    power(source) / (0..CHANNELS).map(power).sum::<f64>()
}

#[test]
fn the_outer_filters_recover_the_sources_that_differ() {
    let csp = fit(&trials_of(&Recording::motor_imagery(CHANNELS, 2, 60, 1)));
    assert!(purity(&csp, 0, 1) > 0.98 && purity(&csp, 5, 0) > 0.98);
    // Half the amplitude is a quarter of the variance: 1 / (1 + ¼) and ¼ / (1 + ¼).
    assert_close(csp.shares(), &[0.8, 0.5, 0.5, 0.5, 0.5, 0.2], 0.04);
}

#[test]
fn each_of_several_classes_gets_filters_against_the_rest() {
    let csp = fit(&trials_of(&Recording::motor_imagery(CHANNELS, 3, 90, 1)));
    assert_eq!(csp.shares().len(), 18);
    assert!((0..3).all(|class| purity(&csp, 6 * class + 5, class) > 0.98));
}

#[test]
fn the_filters_whiten_the_sum_and_diagonalise_each_class() {
    let trials = trials_of(&Recording::motor_imagery(CHANNELS, 2, 11, 2));
    for (normalise_trace, shrinkage) in [(false, 0.0), (true, 0.1)] {
        let csp = Csp::fit(&borrowed(&trials), CspConfig { pairs: 3, normalise_trace, shrinkage }).unwrap();
        // uᵀ S v for the mean S of a class, term by term.
        let form = |class: usize, u: &[f64], v: &[f64]| {
            let members: Vec<_> =
                trials.iter().filter(|trial| trial.0 == class).map(|trial| trial.1.values()).collect();
            let of_trial = |c: &&[f64]| {
                let trace: f64 = (0..CHANNELS).map(|i| c[i * CHANNELS + i]).sum();
                let entry = |i: usize, j: usize| {
                    (1.0 - shrinkage) * c[i * CHANNELS + j]
                        + shrinkage * f64::from(i == j) * trace / CHANNELS as f64
                };
                let sum: f64 = (0..CHANNELS)
                    .flat_map(|i| (0..CHANNELS).map(move |j| (i, j)))
                    .map(|(i, j)| u[i] * entry(i, j) * v[j])
                    .sum();
                if normalise_trace { sum / trace } else { sum }
            };
            members.iter().map(of_trial).sum::<f64>() / members.len() as f64
        };
        for (i, u) in csp.filters().chunks(CHANNELS).enumerate() {
            for (j, v) in csp.filters().chunks(CHANNELS).enumerate() {
                let expected =
                    [csp.shares()[i], 1.0 - csp.shares()[i]].map(|share| share * f64::from(i == j));
                assert_close(&[form(0, u, v), form(1, u, v)], &expected, 1e-9);
            }
            assert!(u.iter().any(|&weight| u.iter().all(|other| weight >= other.abs())));
        }
    }
}

#[test]
fn features_do_not_depend_on_how_channels_are_arranged() {
    let recording = Recording::motor_imagery(CHANNELS, 2, 10, 3);
    let features = |arrange: &dyn Fn(&[f64]) -> Vec<f64>| {
        let frames: Vec<f64> = recording.frames.chunks(CHANNELS).flat_map(arrange).collect();
        let labels = vec![String::new(); CHANNELS * frames.len() / recording.frames.len()];
        let trials = trials_of(&Recording { labels, frames, ..recording.clone() });
        fit(&trials).features(&trials[0].1).unwrap()
    };
    let plain = features(&|frame| frame.to_vec());
    assert_close(&features(&|frame| frame.iter().rev().copied().collect()), &plain, 1e-7);
    assert_close(&features(&|frame| [frame, &[frame[2], 0.0]].concat()), &plain, 1e-7);
    assert_close(&features(&|frame| frame.iter().map(|sample| 1e-6 * sample).collect()), &plain, 1e-7);
    assert_eq!(features(&|frame| vec![frame[0], frame[1], frame[2], frame[0] + frame[1]]).len(), 2);
}

#[test]
fn rejection_finds_artifacts_and_saves_the_filters() {
    let mut recording = Recording::motor_imagery(CHANNELS, 2, 30, 4);
    let hit = [2, 11, 20];
    let mut random = Random::new(0);
    hit.iter().for_each(|&trial| recording.add_artifact(recording.events[trial].0, 150.0, &mut random));
    let trials = trials_of(&recording);
    let drops = Rejection::MedianDeviation.drops(&borrowed(&trials));
    assert!((0..30).filter(|&trial| drops[trial]).eq(hit));
    assert!(purity(&fit(&trials), 0, 1) < 0.5);
    let kept: Vec<_> =
        trials.into_iter().zip(drops).filter(|(_, dropped)| !dropped).map(|(trial, _)| trial).collect();
    assert!(purity(&fit(&kept), 0, 1) > 0.95);
}

#[test]
fn each_rule_of_rejection_cuts_where_it_says() {
    let dropped = |rule: Rejection, norms: &[f64]| {
        let trials: Vec<_> =
            norms.iter().map(|norm| (0, Covariance::of(&[norm.sqrt(), -norm.sqrt()], 1).unwrap())).collect();
        norms
            .iter()
            .zip(rule.drops(&borrowed(&trials)))
            .filter(|(_, drops)| *drops)
            .map(|(&norm, _)| norm)
            .collect::<Vec<_>>()
    };
    // With no spread, the cut is at a factor of e^0.3 = 1.3499.
    assert_eq!(
        dropped(Rejection::MedianDeviation, &[1.0, 1.0, 1.0, 1.0, 1.0, 1.34, 1.36, 0.7, 0.0]),
        [1.36, 0.7, 0.0]
    );
    // One of six is √5 deviations out, and two of six only √2.
    assert_eq!(dropped(Rejection::ZScore, &[1.0, 1.0, 1.0, 1.0, 1.0, 9.0]), [9.0]);
    assert!(dropped(Rejection::ZScore, &[1.0, 1.0, 1.0, 1.0, 9.0, 9.0]).is_empty());
    assert!(dropped(Rejection::None, &[1.0, 1.0, 1.0, 0.0, 1e9]).is_empty());
}

#[test]
fn too_little_to_fit_is_an_error_and_a_flat_trial_is_not() {
    let trials = trials_of(&Recording::motor_imagery(CHANNELS, 2, 4, 5));
    let error = |trials| Csp::fit(&borrowed(trials), CspConfig::default()).unwrap_err();
    assert!(matches!(error(&trials[..3]), Error::TooFewTrials { class: 1, found: 1 }));
    assert!(matches!(error(&[]), Error::TooFewTrials { class: 0, found: 0 }));
    let flat = Covariance::of(&[0.0; 2 * CHANNELS], CHANNELS).unwrap();
    let all_flat = [0, 0, 1, 1].map(|class| (class, flat.clone()));
    assert!(matches!(error(&all_flat), Error::NoSignal));
    assert!(fit(&trials).features(&flat).unwrap().iter().all(|feature| feature.is_finite()));
    assert!(fit(&trials).features(&Covariance::of(&[0.0; 4], 2).unwrap()).is_err());
}

#[test]
fn typical_trials_come_first_and_classes_take_turns() {
    let trials = [(1, 90.0), (0, 0.0), (0, 9.0), (1, 50.0), (0, 4.0), (1, 60.0), (0, 5.5)];
    assert_eq!(eeg::typical_first(&trials.map(|(class, x)| (class, vec![x, 1.0]))), [4, 5, 6, 3, 2, 0, 1]);
}
