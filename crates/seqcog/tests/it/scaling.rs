//! Streams whose first rows are no guide to the later ones.

use learner::Random;
use seqcog::{Options, Order, Task};
use testkit::data::Dataset;
use testkit::synthetic::blobs;

use crate::{answers, error, feed, train, trainer_for};

fn surface(rows: usize, seed: u64, shape: impl Fn(usize, &mut [f64; 3])) -> Dataset {
    let mut random = Random::new(seed);
    let row = |row| {
        let mut x = [(); 3].map(|()| random.between(-1.0, 1.0));
        shape(row, &mut x);
        (x.to_vec(), x[1] * (2.0 * x[0]).sin() + (2.5 * x[2]).sin() + 0.05 * random.normal())
    };
    Dataset::new(Task::Regress, (0..rows).map(row))
}

fn sorted(data: &Dataset, key: impl Fn(usize) -> f64) -> Dataset {
    let mut order: Vec<_> = (0..data.y.len()).collect();
    order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
    data.select(order)
}

fn elm(order: Order) -> Options {
    Options { order, ..Options::learner("os-elm").set("nodes", 60) }
}

#[test]
fn a_live_scaler_stays_within_twice_the_error_of_a_statistics_pass() {
    let (plain, plain_test) = (surface(3000, 1, |_, _| ()), surface(500, 2, |_, _| ()));
    let spoilt = |row: usize| {
        let mut data = plain.clone();
        data.x[row][0] = 1e12;
        data
    };
    let (classes, classes_test) = blobs(3500, 3, 6, 0.25, 3).split_at(3000);
    let by_class = sorted(&classes, |row| classes.y[row]);
    let mut tight = by_class.clone();
    let first = tight.x[0].clone();
    for (x, _) in tight.x.iter_mut().zip(&by_class.y).filter(|(_, class)| **class == 0.0) {
        x.iter_mut().zip(&first).for_each(|(x, centre)| *x = centre + 0.02 * (*x - centre));
    }
    for (name, data, test) in [
        ("shuffled", plain.clone(), &plain_test),
        ("a wild cell in the warm-up", spoilt(50), &plain_test),
        ("a wild cell later", spoilt(1500), &plain_test),
        ("constant at first", surface(3000, 1, |row, x| x[2] *= f64::from(row >= 600)), &plain_test),
        (
            "quiet at first",
            surface(3000, 1, |row, x| x[2] *= if row < 600 { 1e-3 } else { 1.0 }),
            &plain_test,
        ),
        ("sorted by an input", sorted(&plain, |row| plain.x[row][0]), &plain_test),
        ("sorted by class", by_class, &classes_test),
        ("sorted by class, the first tight", tight, &classes_test),
    ] {
        let [live, surveyed] = [Order::Live, Order::AsGiven]
            .map(|order| error(data.task, &answers(&train(&data, elm(order)), test), &test.y));
        assert!(live < 2.0 * surveyed + 0.005 && surveyed < 0.3, "{name}: {live} against {surveyed}");
    }
}

#[test]
fn the_unit_of_an_input_makes_no_difference() {
    let in_unit = |data: &Dataset, unit: f64| {
        let mut data = data.clone();
        data.x.iter_mut().for_each(|x| x[1] *= unit);
        data
    };
    let (data, test) = surface(450, 1, |_, _| ()).split_at(400);
    for options in [elm(Order::Live), elm(Order::Shuffled), Options::default()] {
        let expected = answers(&train(&data, options.clone()), &test);
        for unit in [1e-12, 1e12] {
            let found = answers(&train(&in_unit(&data, unit), options.clone()), &in_unit(&test, unit));
            assert!(
                error(Task::Regress, &found, &expected) < 1e-6,
                "{} in a unit of {unit}",
                options.learner
            );
        }
    }
}

#[test]
fn new_scales_are_reported_and_a_steady_trickle_of_wild_values_does_not_cause_them() {
    let notes = |data: &Dataset| {
        let mut trainer = trainer_for(data, elm(Order::Live));
        feed(&mut trainer, data);
        trainer.take_notes()
    };
    let quiet_at_first = surface(1500, 1, |row, x| x[2] *= if row < 600 { 1e-3 } else { 1.0 });
    assert!(matches!(&notes(&quiet_at_first)[..], [note] if note.contains("new scales took over")));
    let (mut spiky, mut random) = (surface(3000, 1, |_, _| ()), Random::new(1));
    spiky.x.iter_mut().skip(7).step_by(15).for_each(|x| x[0] = random.between(500.0, 900.0));
    assert_eq!(notes(&spiky), [""; 0]);
}

#[test]
fn the_default_learner_takes_up_a_column_that_wakes_late() {
    let data = surface(3000, 1, |row, x| x[2] *= f64::from(row >= 1500));
    let test = surface(300, 2, |_, _| ());
    let model = train(&data, Options { order: Order::Live, ..Options::default() });
    assert!(error(Task::Regress, &answers(&model, &test), &test.y) < 0.12);
}

#[test]
fn an_error_code_for_a_target_is_left_out_but_a_real_jump_is_followed() {
    let (mut data, test) = surface(1300, 1, |_, _| ()).split_at(1000);
    (data.y[50], data.y[700]) = (-9999.0, -9999.0);
    for order in [Order::Shuffled, Order::AsGiven, Order::Live] {
        let model = train(&data, Options { order, ..Options::default() });
        assert!(
            error(Task::Regress, &answers(&model, &test), &test.y) < 0.1 && model.wild_targets() == 2,
            "{order:?}"
        );
    }
    let kept = train(&data, Options { clip: false, ..Options::learner("linear") });
    assert_eq!((kept.tally().rows(), kept.wild_targets()), (1000, 0));

    let mut stream =
        seqcog::Stream::from_trainer(trainer_for(&test, elm(Order::Live)), Default::default()).unwrap();
    let mut step = |row: usize, level: f64| {
        stream.step(&crate::values(&test.x[row]), &[(level + test.y[row]).into()]).unwrap()
    };
    let last = (0..300).map(|row| step(row, if row < 250 { 0.0 } else { 1000.0 })).last().unwrap();
    assert!((last.values[0] - 1000.0).abs() < 50.0, "{last:?}");
}
