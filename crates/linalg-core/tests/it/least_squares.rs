//! Each operation against a batch solve, at sizes on either side of the tile edges.

use linalg_core::{Anchor, LeastSquares};

use crate::reference::*;

const SIZES: [(usize, usize); 9] =
    [(1, 1), (2, 3), (7, 1), (8, 8), (9, 9), (16, 2), (23, 17), (33, 1), (57, 7)];
const RIDGE: f64 = 0.01;

fn random_rows(count: usize, features: usize, outputs: usize) -> Vec<Row> {
    let mut draw = Draw::new(features as u64);
    let row = |_| Row { h: draw.uniforms(features), y: draw.uniforms(outputs), weight: 1.5 + draw.uniform() };
    (0..count).map(row).collect()
}

fn fitted(rows: &[Row], ridge: f64) -> LeastSquares {
    let mut fit = LeastSquares::new(rows[0].h.len(), rows[0].y.len(), ridge).unwrap();
    learn(&mut fit, rows);
    fit
}

fn squared_error(rows: &[Row], weights: &[f64], output: usize) -> f64 {
    rows.iter().map(|row| row.weight * (dot(&row.h, weights) - row.y[output]).powi(2)).sum()
}

#[track_caller]
fn assert_is_batch_fit(fit: &LeastSquares, rows: &[Row], ridge: f64) {
    let (weights, mut loss) = (fit.weights(), 0.0);
    for output in 0..fit.outputs() {
        let expected = batch(rows, &vec![ridge; fit.features()], output);
        let found: Vec<f64> = weights.iter().skip(output).step_by(fit.outputs()).copied().collect();
        assert_close(&found, &expected, 1e-10);
        assert_close(&[predict(fit, &rows[0].h)[output]], &[dot(&rows[0].h, &expected)], 1e-10);
        loss += squared_error(rows, &expected, output) + ridge * dot(&expected, &expected);
    }
    assert_close(&[fit.loss()], &[loss], 1e-10);
}

#[test]
fn rows_and_chunks_give_the_batch_fit() {
    on_every_level(|| {
        for ((features, outputs), count) in SIZES.into_iter().zip([5, 8, 300, 129, 64, 11, 131, 9, 70]) {
            let rows = random_rows(count, features, outputs);
            assert_is_batch_fit(&fitted(&rows, RIDGE), &rows, RIDGE);
            let mut fit = fitted(&rows[..1], RIDGE);
            learn_chunk(&mut fit, &rows[1..]);
            assert_is_batch_fit(&fit, &rows, RIDGE);
        }
    });
}

#[test]
fn an_update_reports_the_prediction_from_before_it() {
    let rows = random_rows(30, 11, 3);
    let mut fit = fitted(&rows[1..], RIDGE);
    let (before, mut reported) = (predict(&fit, &rows[0].h), [0.0; 3]);
    fit.predict_and_update(&rows[0].h, &rows[0].y, 2.0, &mut reported).unwrap();
    assert_close(&reported, &before, 1e-13);
}

#[test]
fn deleting_any_feature_refits_and_costs_what_was_foretold() {
    for (features, outputs) in [(1, 1), (8, 2), (9, 9), (19, 1)] {
        let rows = random_rows(40, features, outputs);
        let whole = fitted(&rows, RIDGE);
        for feature in 0..features {
            let (mut fit, mut rows) = (whole.clone(), rows.clone());
            fit.delete_feature(feature).unwrap();
            rows.iter_mut().for_each(|row| _ = row.h.remove(feature));
            assert_is_batch_fit(&fit, &rows, RIDGE);
            assert_close(&[whole.deletion_loss(feature).unwrap()], &[fit.loss() - whole.loss()], 1e-11);
        }
    }
}

#[test]
fn features_and_outputs_can_be_added_from_nothing() {
    let mut fit = LeastSquares::new(0, 0, RIDGE).unwrap();
    learn_chunk(&mut fit, &random_rows(10, 0, 0));
    let mut seen: Vec<Row> = Vec::new();
    for size in 1..=18 {
        fit.append_feature(&[]).unwrap();
        let copies = size % 3 == 0;
        if copies { fit.duplicate_output(1) } else { fit.append_output() }.unwrap();
        for row in &mut seen {
            row.h.push(0.0);
            row.y.push(if copies { row.y[1] } else { 0.0 });
        }
        let rows = random_rows(5, size, size);
        learn(&mut fit, &rows);
        seen.extend(rows);
    }
    assert_is_batch_fit(&fit, &seen, RIDGE);
}

#[test]
fn a_new_feature_starts_at_its_prior() {
    let mut fit = fitted(&random_rows(20, 8, 2), RIDGE);
    let mut expected = fit.weights();
    expected.extend([3.0, -4.0]);
    fit.append_feature(&[3.0, -4.0]).unwrap();
    assert_close(&fit.weights(), &expected, 1e-14);
}

#[test]
fn merging_counts_the_ridge_once_and_maps_the_outputs() {
    for (count, ridge) in [(4, 1.0), (60, 1.0), (60, 1e-8)] {
        let mut rows = random_rows(count, 13, 3);
        let (first, second) = rows.split_at_mut(count / 2);
        second.iter_mut().for_each(|row| row.y[1] = 0.0);
        let theirs: Vec<Row> =
            second.iter().map(|row| Row { y: vec![row.y[2], row.y[0]], ..row.clone() }).collect();
        let mut fit = fitted(first, ridge);
        fit.merge(&fitted(&theirs, ridge), &[2, 0]).unwrap();
        assert_is_batch_fit(&fit, &rows, ridge);
    }
}

#[test]
fn merging_refuses_unlike_fits() {
    let rows = random_rows(5, 3, 2);
    let original = fitted(&rows, RIDGE);
    let mut fit = original.clone();
    assert!(fit.merge(&fitted(&rows, 1.0), &[0, 1]).is_err());
    assert!(fit.merge(&original.clone().with_forgetting(0.9).unwrap(), &[0, 1]).is_err());
    assert!(fit.merge(&fitted(&random_rows(5, 4, 2), RIDGE), &[0, 1]).is_err());
    for outputs in [&[0][..], &[0, 0], &[0, 2]] {
        assert!(fit.merge(&original, outputs).is_err());
    }
    assert_eq!(fit, original);
}

#[test]
fn a_raised_ridge_and_the_ridge_path_match_a_fresh_fit() {
    on_every_level(|| {
        for (count, features, outputs) in [(50, 1, 1), (50, 21, 3), (6, 17, 2), (9, 75, 2)] {
            let rows = random_rows(count, features, outputs);
            let base = fitted(&rows, 1e-8);
            let path = base.ridge_path();
            for ridge in [1e-8, 1e-3, 1.0, 300.0] {
                let mut fit = base.clone();
                fit.raise_ridge(ridge).unwrap();
                assert_is_batch_fit(&fit, &rows, ridge);
                let weights = |output| batch(&rows, &vec![ridge; features], output);
                let error = (0..outputs).map(|output| squared_error(&rows, &weights(output), output)).sum();
                let leverage = |row: &Row| row.weight * fit.predict(&row.h, &mut vec![0.0; outputs]).unwrap();
                let found = path.at(ridge);
                assert_close(&[found.squared_error], &[error], 1e-12);
                assert_close(&[found.degrees_of_freedom], &[rows.iter().map(leverage).sum()], 1e-9);
            }
        }
    });
}

#[test]
fn anchoring_to_the_current_weights_removes_the_bias_of_forgetting() {
    let settled = |anchor| {
        let mut fit =
            LeastSquares::new(1, 1, 10.0).unwrap().with_forgetting(0.9).unwrap().with_anchor(anchor);
        learn(&mut fit, &vec![Row::new(vec![1.0], 1.0); 2000]);
        fit.weights()
    };
    // Ten rows' worth of data against a ridge of 10.
    assert_close(&settled(Anchor::Zero), &[0.5], 1e-12);
    assert_close(&settled(Anchor::Current), &[1.0], 1e-12);
}

#[test]
fn an_imported_state_goes_on_bit_for_bit() {
    for (features, outputs) in SIZES {
        let rows = random_rows(60, features + 1, outputs);
        let blank = LeastSquares::new(features + 1, outputs, RIDGE).unwrap().with_forgetting(0.95).unwrap();
        let (mut fit, mut copy) = (blank.clone(), blank);
        learn(&mut fit, &rows[..30]);
        fit.delete_feature(0).unwrap();
        copy.import(features, outputs, &fit.export()).unwrap();
        for fit in [&mut fit, &mut copy] {
            fit.append_feature(&[]).unwrap();
            learn(fit, &rows[30..]);
        }
        assert_eq!(fit, copy);
    }
}

#[test]
fn a_damaged_state_is_refused() {
    let original = fitted(&random_rows(9, 3, 2), RIDGE);
    let (mut fit, state) = (original.clone(), original.export());
    assert!(fit.import(3, 2, &state[1..]).is_err());
    assert!(fit.import(usize::MAX, usize::MAX, &state).is_err());
    for index in 0..state.len() {
        for value in [f64::NAN, f64::INFINITY, -1e300] {
            let mut state = state.clone();
            state[index] = value;
            assert!(fit.import(3, 2, &state).is_err(), "{value} at {index}");
        }
    }
    assert_eq!(fit, original);
}

#[test]
fn the_extremes_of_every_range_stay_finite() {
    for (ridge, forgetting) in [(1e-60, 1.0), (1e60, 1.0), (1e-60, 1e-6), (1e-8, 0.5)] {
        let mut rows = random_rows(200, 10, 1);
        for (index, row) in rows.iter_mut().enumerate() {
            row.weight = [0.0, 1e30, 1.0, 1e-300, 1.0][index % 5];
            row.h.iter_mut().chain(&mut row.y).for_each(|value| *value *= [1e60, 1.0, 1e-200][index % 3]);
        }
        for learn in [learn, learn_chunk] {
            let mut fit = LeastSquares::new(10, 1, ridge).unwrap().with_forgetting(forgetting).unwrap();
            learn(&mut fit, &rows);
            assert!(fit.weights().iter().all(|weight| weight.is_finite()));
            fit.clone().import(10, 1, &fit.export()).unwrap();
        }
    }
}

#[test]
fn inserted_features_equal_ones_that_were_zero_until_then() {
    let mut draw = Draw::new(3);
    for (features, at, count) in [(3, 0, 1), (7, 2, 3), (17, 9, 8), (8, 8, 2)] {
        let mut grown = LeastSquares::new(features, 2, 0.1).unwrap();
        let mut whole = LeastSquares::new(features + count, 2, 0.1).unwrap();
        for _ in 0..40 {
            let (mut h, y) = (draw.uniforms(features), draw.uniforms(2));
            grown.update(&h, &y, 1.0).unwrap();
            h.splice(at..at, vec![0.0; count]);
            whole.update(&h, &y, 1.0).unwrap();
        }
        grown.insert_features(at, count).unwrap();
        for _ in 0..20 {
            let (h, y) = (draw.uniforms(features + count), draw.uniforms(2));
            [&mut grown, &mut whole].into_iter().for_each(|fit| fit.update(&h, &y, 1.0).unwrap());
        }
        assert_close(&grown.weights(), &whole.weights(), 1e-12);
    }
}
