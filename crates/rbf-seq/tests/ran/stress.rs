//! Long and degenerate streams.

use learner::{Learner, Predictor, Random, Shape, Target, Task};
use rbf_seq::ran::{Preset, Ran, RanConfig};
use testkit::data::Dataset;
use testkit::synthetic;

use crate::{predict, state, trained};

fn assert_healthy(ran: &Ran, config: RanConfig) {
    assert!(ran.units() <= config.max_units && ran.network().iter().all(|unit| unit.width > 1e-6));
    // Restoring refuses any number that is not finite.
    Ran::new(ran.shape(), config).unwrap().restore(&state(ran).reader()).unwrap();
}

#[test]
fn repeating_one_row_erases_nothing_unless_idle_units_are_pruned_at_once() {
    let scale = |data: Dataset| {
        let rows = data.x.iter().zip(&data.y).map(|(x, y)| (vec![x[0] / 5.8, x[1] / 5.8], y / 0.17));
        Dataset::new(Task::Regress, rows)
    };
    let (train, test) = (scale(synthetic::sinc(2000, 0.05, 1)), scale(synthetic::sinc(500, 0.0, 2)));
    let growth_of_error = |preset: Preset| {
        let mut ran = trained(&train, preset.config());
        let before = test.score(&ran).unwrap();
        train.select([0; 300]).train(&mut ran).unwrap();
        test.score(&ran).unwrap() / before
    };
    assert!(growth_of_error(Preset::EkfRbf) < 1.2);
    assert!(growth_of_error(Preset::Dmran) > 2.0);
}

#[test]
fn a_constant_column_does_no_harm_over_a_long_run() {
    let mut data = synthetic::hermite(100_000, 0.05, 1);
    data.x.iter_mut().for_each(|x| x.push(1.0));
    let config = RanConfig { max_units: 12, ..RanConfig::default() };
    let ran = trained(&data, config.clone());
    assert!(data.select(0..1000).score(&ran).unwrap() < 0.06);
    assert_healthy(&ran, config);
}

#[test]
fn one_input_with_random_labels_makes_one_unit_at_most() {
    for preset in Preset::ALL {
        let (mut ran, mut random) =
            (Ran::new(Shape::classifier(2), preset.config()).unwrap(), Random::new(1));
        for _ in 0..100_000 {
            ran.learn_one(&[0.5, -1.0], Target::Class(usize::from(random.unit() < 0.05))).unwrap();
        }
        assert!(ran.units() <= 1 && predict(&ran, &[0.5, -1.0])[0] > 0.0, "{preset:?}");
        assert_healthy(&ran, preset.config());
    }
}

#[test]
fn pure_noise_stays_within_the_cap() {
    let config = RanConfig { max_units: 6, ..RanConfig::default() };
    let (mut ran, mut random) = (Ran::new(Shape::regressor(2, 1), config.clone()).unwrap(), Random::new(1));
    let mut sizes = Vec::new();
    for row in 1..=1_000_000 {
        let [a, b, y] = [(); 3].map(|()| random.between(-1.7, 1.7));
        ran.learn_one(&[a, b], Target::Values(&[y])).unwrap();
        if row % 100_000 == 0 {
            assert_healthy(&ran, config.clone());
            sizes.push(state(&ran).bytes());
        }
    }
    assert!(sizes.iter().all(|&size| size <= sizes[0]), "{sizes:?}");
}

#[test]
fn a_stuck_input_does_not_wind_the_filter_up() {
    let config = RanConfig { process_noise: 0.02, max_units: 12, ..RanConfig::default() };
    let (mut ran, mut random) = (trained(&synthetic::ripple(2000, 0.05, 1), config.clone()), Random::new(2));
    for _ in 0..100_000 {
        ran.learn_one(&[0.3, -0.2], Target::Values(&[0.72 + 0.05 * random.normal()])).unwrap();
    }
    assert_healthy(&ran, config);
    let saved = state(&ran);
    let [starts, entries] = ["starting_variances", "covariances"]
        .map(|name| saved.reader().section("filter").all_reals(name).unwrap());
    assert!(starts.iter().enumerate().all(|(i, &start)| entries[i * (i + 3) / 2] <= start));

    let resumed = synthetic::ripple(1000, 0.05, 3);
    let peak = resumed.samples().into_iter().map(|row| ran.learn(row).unwrap().error).fold(0.0, f64::max);
    assert!(peak < 3.0, "{peak}");
}

#[test]
fn every_preset_learns_from_wide_rows() {
    let (train, test) = synthetic::blobs(100, 240, 2, 0.5, 1).split_at(60);
    for preset in Preset::ALL {
        assert!(test.score(&trained(&train, preset.config())).unwrap() > 0.9, "{preset:?}");
    }
}

#[test]
fn outliers_do_not_become_units() {
    let mut train = synthetic::hermite(2000, 0.05, 1);
    train.y.iter_mut().skip(150).step_by(200).for_each(|y| *y += 20.0);
    assert!(synthetic::hermite_grid(200).score(&trained(&train, RanConfig::default())).unwrap() < 0.03);
}
