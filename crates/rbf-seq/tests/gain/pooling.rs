//! Centres that give no row away.

use learner::gain::GainNetwork;
use learner::{Archive, Hidden, Learner, Predictor, Task};
use metacog::gain::GainConfig;
use testkit::data::Dataset;

use crate::{Gain, build, feed, quadrants, remembering, trained, wave};

fn pooled(data: &Dataset, config: GainConfig) -> Gain {
    build(data.shape(), config).with_pooled_centres()
}

fn centres(learner: &Gain) -> Vec<Vec<f64>> {
    let Hidden::Gaussians { units, .. } = learner.model().describe().hidden else { unreachable!() };
    units.into_iter().map(|unit| unit.centre).collect()
}

/// Centres are kept in single precision.
fn same(left: &[f64], right: &[f64]) -> bool {
    left.iter().zip(right).all(|(left, right)| (left - right).abs() <= 1e-5 * right.abs().max(1e-3))
}

fn centres_on_rows(learner: &Gain, data: &Dataset) -> usize {
    centres(learner).iter().filter(|centre| data.x.iter().any(|x| same(centre, x))).count()
}

#[test]
fn no_centre_is_ever_a_row() {
    // Every row comes six times, and one is an outlier.
    let mut data = quadrants(300, 3, 0.0, 1);
    data.x[200] = vec![9.0; 3];
    let data = data.select((0..1800).map(|row| row / 6));
    assert!(centres_on_rows(&trained(&data, remembering(1000)), &data) > 0);

    let mut learner = pooled(&data, remembering(1000));
    for (row, sample) in data.samples().into_iter().enumerate() {
        if learner.learn(sample).unwrap().grown > 0 {
            assert_eq!(centres_on_rows(&learner, &data), 0, "at row {row}");
        }
    }
    learner.finish();
    assert!(learner.units() > 4);
    assert_eq!(centres_on_rows(&learner, &data), 0);
}

#[test]
fn pooling_costs_little_accuracy() {
    let (data, test) = (quadrants(1500, 3, 0.05, 1), quadrants(2000, 3, 0.0, 2));
    let mut learner = pooled(&data, GainConfig::default());
    learner.finish_with(&data.samples(), &mut Vec::new()).unwrap();
    let exact = trained(&data, GainConfig::default());
    let [pooled, exact] = [learner, exact].map(|learner| test.score(&learner).unwrap());
    assert!(pooled > 0.95 && pooled > exact - 0.015, "{pooled} against {exact}");
}

#[test]
fn five_different_rows_are_needed_for_a_unit() {
    let rows = wave(5, 2, 0.0, 1);
    let config = GainConfig { unit_price: 1e-6, ..GainConfig::default() };
    for different in 1..=5 {
        let data = rows.select((0..40).map(|row| row % different));
        let mut learner = pooled(&data, config);
        feed(&mut learner, &data);
        learner.finish();
        let mean = [0, 1].map(|input| rows.x.iter().map(|x| x[input]).sum::<f64>() / 5.0);
        assert_eq!(learner.units() > 0, different == 5);
        assert!(centres(&learner).iter().all(|centre| same(centre, &mean)));
    }
}

#[test]
fn the_model_of_one_row_does_not_hold_its_inputs() {
    let model = |x: f64| {
        let data = Dataset::new(Task::Regress, [(vec![x, 2.0 * x], 1.0)]);
        let mut learner = pooled(&data, GainConfig::default());
        feed(&mut learner, &data);
        Archive::of(|to| learner.model().save(to))
    };
    assert_eq!(model(3.0), model(17.0));
}

#[test]
fn a_challenger_is_pooled_too_and_resuming_is_exact() {
    let mut data = wave(3000, 2, 0.05, 1);
    data.x[..1000].iter_mut().flatten().for_each(|x| *x *= 1e-3);
    data.y[..1000].iter_mut().for_each(|y| *y *= 1e-3);
    let new = || pooled(&data, remembering(400));
    let (mut unbroken, mut resumed, mut challenged) = (new(), new(), false);
    for (row, sample) in data.samples().into_iter().enumerate() {
        assert_eq!(unbroken.learn(sample).unwrap(), resumed.learn(sample).unwrap());
        if row % 37 == 0 {
            let saved = Archive::of(|to| resumed.save(to));
            challenged |= saved.reader().has("challenged");
            resumed = new();
            resumed.restore(&saved.reader()).unwrap();
        }
    }
    assert_eq!(Archive::of(|to| unbroken.save(to)), Archive::of(|to| resumed.save(to)));
    assert!(challenged && wave(500, 2, 0.0, 3).score(&unbroken).unwrap() < 0.1);
    assert_eq!(centres_on_rows(&unbroken, &data), 0);
}

#[test]
fn distances_are_those_that_the_units_measure() {
    let data = wave(300, 3, 0.05, 1);
    let learner = trained(&data, GainConfig::default());
    let (rows, centres) = (data.samples(), centres(&learner));
    let units: Vec<_> = centres.iter().map(|x| learner::Sample { x, ..rows[0] }).collect();
    let distances = learner.network().squared_distances(&units, &rows);
    let (model, mut firings) = (learner.model(), vec![0.0; units.len()]);
    for (index, row) in rows.iter().enumerate() {
        model.firings(row.x, &mut firings).unwrap();
        for (unit, firing) in firings.iter().enumerate() {
            assert!((firing - (-distances[unit * rows.len() + index]).exp()).abs() < 1e-6);
        }
    }
}
