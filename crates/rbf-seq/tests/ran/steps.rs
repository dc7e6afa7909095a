//! Single steps, against worked values.

use learner::{Action, Error, Learner, Predictor, Sample, Shape, Target, Task};
use rbf_seq::ran::{Benchmark, Preset, Pruning, Ran, RanConfig, Update};
use testkit::{conformance, synthetic};

use crate::{predict, state, trained};

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

fn centres(ran: &Ran) -> Vec<f64> {
    ran.network().iter().map(|unit| unit.centre[0]).collect()
}

#[test]
fn four_rows_give_the_worked_values() {
    let first = [0.0, 0.0, 1.0, 0.0, -0.916291];
    let second = [&first[..], &[-1.001930, 1.0, -0.223144]].concat();
    let third = [0.028241, 0.005648, 1.021994, 0.004399, -0.915191, -0.991541, 1.008328, -0.225225];
    let fourth = [0.045163, -0.027859, 1.018273, 0.003654, -0.915377, -0.993298, 1.006921, -0.224875];
    let mut ran = Ran::new(Shape::regressor(1, 1), RanConfig::default()).unwrap();
    for (x, y, prediction, action, variance, parameters) in [
        (0.0, 1.0, 0.0, Action::Grew, 1.0, &first[..]),
        (1.0, -1.0, 0.001930, Action::Grew, 1.001288, &second),
        (0.2, 0.5, 0.410211, Action::Updated, 0.752982, &third),
        (-1.5, 0.1, 0.019719, Action::Updated, 0.603674, &fourth),
    ] {
        assert_close(&predict(&ran, &[x]), &[prediction], 1e-6);
        assert_eq!(ran.learn_one(&[x], Target::Values(&[y])).unwrap().action, action);
        assert_close(&[ran.error_variance()], &[variance], 1e-6);
        let mut found = ran.network().parameters().to_vec();
        found.iter_mut().skip(4).step_by(3).for_each(|width| *width = width.ln());
        assert_close(&found, parameters, 1e-6);
    }
}

#[test]
fn without_units_the_three_filters_agree() {
    let data = synthetic::blobs(200, 4, 3, 1.0, 1);
    let [full, decoupled, winner] = [Update::Full, Update::Decoupled, Update::Winner]
        .map(|update| trained(&data, RanConfig { update, max_units: 0, ..RanConfig::default() }));
    assert_close(decoupled.network().parameters(), full.network().parameters(), 1e-12);
    assert_close(winner.network().parameters(), full.network().parameters(), 1e-12);
    assert!(data.score(&full).unwrap() > 0.7);
}

#[test]
fn a_bias_alone_is_the_weighted_mean() {
    let fixed = RanConfig { measurement_noise: Some(1.0), process_noise: 0.0, ..RanConfig::default() };
    let mut ran = Ran::new(Shape::regressor(1, 1), RanConfig { max_units: 0, link: false, ..fixed }).unwrap();
    for (y, weight) in [(1.0, 3.0), (-0.5, 0.5), (2.0, 1.0)] {
        ran.learn(Sample { x: &[0.0], y: Target::Values(&[y]), weight }).unwrap();
    }
    // The starting variance of 1 acts as a row with target 0 and weight 1.
    assert_close(ran.network().parameters(), &[(3.0 - 0.25 + 2.0) / 5.5], 1e-12);
}

#[test]
fn the_classic_form_starts_at_the_first_target_and_takes_plain_steps() {
    let mut ran = Ran::new(Shape::regressor(1, 1), Preset::Ran.classic(Benchmark::Hermite)).unwrap();
    for (x, y) in [(0.0, 5.0), (1.0, 25.0), (1.0, 26.0)] {
        ran.learn_one(&[x], Target::Values(&[y])).unwrap();
    }
    assert_close(ran.network().parameters(), &[5.02, 20.02, 1.0, 0.87 * 2.0], 1e-12);
}

#[test]
fn the_winner_update_moves_only_the_nearest_unit() {
    let mut ran = trained(&synthetic::hermite(100, 0.0, 1), Preset::Emran.config());
    let before = ran.network().clone();
    ran.learn_one(&[before.unit(2).centre[0] + 1e-3], Target::Values(&[3.0])).unwrap();
    let moved: Vec<_> =
        (0..ran.units()).filter(|&unit| ran.network().unit(unit) != before.unit(unit)).collect();
    assert_eq!(moved, [2]);
}

#[test]
fn each_pruning_rule_removes_the_unit_that_it_should() {
    // A weak unit at 0, a strong one at 2, a stay at 2, and a novel row at −2.
    let rows = [(0.0, 0.6), (2.0, 2.0), (2.0, 2.0), (2.0, 2.0), (2.0, 2.0), (-2.0, -1.5)];
    for (pruning, pruned_at, left) in [
        (Pruning::None, None, [0.0, 2.0]),
        (Pruning::Contribution, Some(3), [2.0, -2.0]),
        (Pruning::Idle, Some(5), [2.0, -2.0]),
        (Pruning::Replace, Some(5), [2.0, -2.0]),
    ] {
        let config = RanConfig { pruning, max_units: 2, patience: 3, ..Preset::Ran.config() };
        let mut ran = Ran::new(Shape::regressor(1, 1), config).unwrap();
        let steps = rows.map(|(x, y)| ran.learn_one(&[x], Target::Values(&[y])).unwrap());
        assert_eq!(steps.iter().position(|step| step.pruned == 1), pruned_at, "{pruning:?}");
        assert_close(&centres(&ran), &left, 0.2);
    }

    let config = RanConfig { min_significance: 0.1, bias: false, ..Preset::GapRbf.config() };
    let mut gap = Ran::new(Shape::regressor(1, 1), config).unwrap();
    assert_eq!(gap.learn_one(&[0.0], Target::Values(&[1.0])).unwrap().grown, 1);
    let pruned: usize = (0..20).map(|_| gap.learn_one(&[0.0], Target::Values(&[0.0])).unwrap().pruned).sum();
    assert_eq!((pruned, gap.units()), (1, 0));
}

#[test]
fn a_full_filter_decouples_at_its_limit_and_still_resumes() {
    let config = RanConfig { full_limit: 3000.0, ..RanConfig::default() };
    let (early, late) = synthetic::blobs(300, 3, 3, 1.0, 1).split_at(150);
    let mut ran = trained(&early, config.clone());
    assert!(!state(&ran).reader().section("filter").flag("full").unwrap());
    let mut resumed = Ran::new(early.shape(), config).unwrap();
    resumed.restore(&state(&ran).reader()).unwrap();
    late.train(&mut ran).unwrap();
    late.train(&mut resumed).unwrap();
    assert_eq!(state(&resumed), state(&ran));
}

#[test]
fn a_state_that_does_not_fit_is_refused() {
    let data = conformance::stream(Task::Regress, 50, 1);
    let good = state(&trained(&data, RanConfig::default()));
    let restore =
        |archive: &learner::Archive, shape, config| Ran::new(shape, config)?.restore(&archive.reader());
    for name in good.names() {
        let (mut as_reals, mut as_count) = (good.clone(), good.clone());
        as_reals.writer().reals(name, &[-1.0; 2]);
        as_count.writer().count(name, usize::MAX);
        for damaged in [as_reals, as_count] {
            assert!(restore(&damaged, data.shape(), RanConfig::default()).is_err(), "{name}");
        }
    }
    assert!(restore(&good, Shape::regressor(3, 2), RanConfig::default()).is_err());
    assert!(restore(&good, data.shape(), Preset::Mran.config()).is_err());
    assert!(restore(&good, data.shape(), Preset::DranDekf.config()).is_err());
}

#[test]
fn a_class_that_would_not_fit_in_memory_is_refused_and_changes_nothing() {
    let mut ran = Ran::new(Shape::classifier(1000), RanConfig::default()).unwrap();
    let before = state(&ran);
    assert!(matches!(ran.learn_one(&[0.0; 1000], Target::Class(500)), Err(Error::TooLarge { .. })));
    assert_eq!(state(&ran), before);
}
