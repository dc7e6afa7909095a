//! Hard data and hard orders.

use learner::{Action, Learner, Predictor, Sample, Shape, Tally, Target, Task, best_class};
use metacog::gain::GainConfig;
use testkit::conformance::{Subject, check};
use testkit::data::Dataset;
use testkit::synthetic::blobs;

use crate::{build, feed, generate, quadrants, remembering, trained, wave};

/// The registry's tests run the suite at the defaults, where no row ever leaves the memory.
#[test]
fn it_conforms_with_a_memory_that_overflows() {
    for task in [Task::Classify, Task::Regress] {
        let config = GainConfig { max_units: 12, ..remembering(48) };
        let load = |from: &learner::Reader<'_>| Ok(Box::new(rbf_seq::gain::GainModel::load(from)?) as _);
        let subject =
            Subject { task, build: &|shape, _| Box::new(build(shape, config)), load: &load, cap: 12 };
        assert_eq!(check(&subject), [""; 0], "{task}");
    }
}

#[test]
fn useless_inputs_and_mixed_scales_cost_little() {
    let spoil = |mut data: Dataset| {
        data.x.iter_mut().for_each(|x| (x[0], x[1], x[2]) = (x[0] * 1e-12, x[1] + 1e8, x[2] * 1e12));
        data
    };
    let learner = trained(&spoil(wave(500, 30, 0.05, 1)), GainConfig::default());
    assert!(spoil(wave(500, 30, 0.0, 2)).score(&learner).unwrap() < 0.08);
}

#[test]
fn a_slanted_direction_is_found() {
    let ridge =
        |rows, seed| generate(Task::Regress, rows, 8, seed, |x, _| (0.7 * x.iter().sum::<f64>()).sin());
    assert!(ridge(500, 2).score(&trained(&ridge(800, 1), GainConfig::default())).unwrap() < 0.1);
}

#[test]
fn growth_stops_on_wrong_labels() {
    let learner = trained(&quadrants(12_000, 4, 0.1, 1), remembering(3000));
    assert!(learner.units() < 250, "{} units", learner.units());
    assert!(quadrants(2000, 4, 0.0, 2).score(&learner).unwrap() > 0.96);
}

#[test]
fn rows_sorted_by_class_are_not_forgotten() {
    let (data, test) = (quadrants(4000, 3, 0.0, 1), quadrants(1000, 3, 0.0, 2));
    let mut learner = build(data.shape(), remembering(400));
    for class in [0.0, 1.0, 2.0, 3.0] {
        feed(&mut learner, &data.select((0..4000).filter(|&row| data.y[row] == class)));
        let accuracy = test.select((0..1000).filter(|&row| test.y[row] <= class)).score(&learner).unwrap();
        assert!(accuracy > 0.89, "{accuracy} after class {class}");
    }
    learner.finish();
    assert!(test.score(&learner).unwrap() > 0.93);
}

/// With a wide margin nearly every row is skipped, and a class's only unit looks worthless.
#[test]
fn pruning_strands_no_class() {
    for seed in 0..40 {
        let mut data = generate(Task::Classify, 200, 2, seed, |_, random| random.below(4) as f64);
        for (x, &class) in data.x.iter_mut().zip(&data.y) {
            (x[0], x[1]) = (x[0] + 12.0 * (class % 2.0), x[1] + 12.0 * (class / 2.0).floor());
        }
        assert!(data.score(&trained(&data, GainConfig::default())).unwrap() > 0.99, "seed {seed}");
    }
}

#[test]
fn a_late_rare_class_is_known_after_a_few_rows() {
    let stray = |rows, seed| {
        let mut data = generate(Task::Classify, rows, 2, seed, |_, _| 4.0);
        data.x.iter_mut().flatten().for_each(|x| *x = 4.0 + 0.1 * *x);
        data
    };
    let mut learner = trained(&quadrants(3000, 2, 0.05, 1), remembering(1000));
    for seed in 2..10 {
        feed(&mut learner, &stray(1, seed));
        feed(&mut learner, &quadrants(10, 2, 0.05, seed));
    }
    assert!(stray(100, 0).score(&learner).unwrap() > 0.9);
    feed(&mut learner, &quadrants(20_000, 2, 0.05, 11));
    assert!(stray(100, 0).score(&learner).unwrap() > 0.9);
}

#[test]
fn an_input_that_wakes_after_the_memory_is_full_is_used() {
    let mut early = wave(2000, 2, 0.0, 1);
    for (x, y) in early.x.iter_mut().zip(&mut early.y) {
        (x[1], *y) = (0.0, (1.5 * x[0]).sin());
    }
    let mut learner = build(early.shape(), remembering(500));
    feed(&mut learner, &early);
    feed(&mut learner, &wave(2000, 2, 0.0, 2));
    assert!(wave(500, 2, 0.0, 3).score(&learner).unwrap() < 0.1);
}

#[test]
fn a_scale_that_drifts_is_followed() {
    let mut early = wave(2000, 2, 0.0, 1);
    early.x.iter_mut().flatten().for_each(|x| *x *= 1e-3);
    early.y = early.x.iter().map(|x| (1.5 * x[0]).sin() * x[1].cos()).collect();
    let mut learner = build(early.shape(), remembering(500));
    feed(&mut learner, &early);
    feed(&mut learner, &wave(3000, 2, 0.0, 2));
    assert!(wave(500, 2, 0.0, 3).score(&learner).unwrap() < 0.1);
}

#[test]
fn one_input_with_many_labels_gets_the_commonest() {
    let data = Dataset::new(Task::Classify, (0..1000).map(|row| (vec![0.5; 3], f64::from(row % 10 < 7))));
    let mut learner = build(data.shape(), remembering(200));
    data.train(&mut learner).unwrap();
    assert!(learner.units() <= 2);
    assert!((data.score(&learner).unwrap() - 0.7).abs() < 1e-9);
}

#[test]
fn many_inputs_and_many_classes_work() {
    for (rows, inputs, classes, spread) in [(120, 2000, 2, 3.0), (900, 12, 100, 0.2)] {
        let (train, test) = blobs(rows, inputs, classes, spread, 1).split_at(rows * 2 / 3);
        let accuracy = test.score(&trained(&train, GainConfig::default())).unwrap();
        assert!(accuracy > 0.95, "{accuracy} with {inputs} inputs and {classes} classes");
    }
}

#[test]
fn a_common_factor_in_the_weights_changes_nothing() {
    let data = wave(300, 2, 0.1, 1);
    let [light, heavy] = [2.0_f64.powi(-28), 2.0_f64.powi(28)].map(|weight| {
        let rows: Vec<_> = data.samples().into_iter().map(|sample| Sample { weight, ..sample }).collect();
        let mut learner = build(data.shape(), GainConfig::default());
        learner.finish_with(&rows, &mut Vec::new()).unwrap();
        data.score(&learner).unwrap()
    });
    assert!((light - heavy).abs() < 1e-9, "{light} against {heavy}");
}

#[test]
fn held_out_outputs_are_as_wrong_as_new_rows() {
    // Few noisy rows in many inputs, where the error on learnt rows is far too low.
    let learner = trained(&quadrants(600, 12, 0.25, 1), GainConfig::default());
    let held_out = learner.held_out().unwrap();
    let pairs = held_out.outputs.chunks(4).zip(held_out.targets.chunks(4));
    let right = pairs.filter(|(outputs, targets)| best_class(outputs) == best_class(targets)).count();
    let expected = quadrants(3000, 12, 0.25, 2).score(&learner).unwrap();
    assert!((right as f64 / (held_out.outputs.len() / 4) as f64 - expected).abs() < 0.06);
}

#[test]
fn the_steps_of_chunks_add_up_and_show_learning() {
    let data = quadrants(3000, 2, 0.0, 1);
    let (mut learner, mut steps) = (build(Shape::classifier(2), remembering(2000)), Vec::new());
    for chunk in [0..7, 7..2100, 2100..3000] {
        learner.learn_chunk(&data.samples()[chunk], &mut steps).unwrap();
    }
    let mut tally = Tally::default();
    steps.iter().for_each(|step| tally.record(step));
    assert_eq!((tally.rows(), tally.grown - tally.pruned), (3000, learner.units() as u64));
    assert!(tally.skipped > tally.learnt && tally.learnt > 10 * tally.reserved, "{tally:?}");
    let mistakes = |steps: &[learner::Step]| steps.iter().map(|step| step.error).sum::<f64>();
    assert!(mistakes(&steps[..200]) > 2.0 * mistakes(&steps[1800..2000]));
    assert_eq!(learner.learn_one(&[0.7, 0.7], Target::Class(3)).unwrap().action, Action::Skipped);
}
