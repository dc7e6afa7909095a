//! Ill-conditioned, stuck and malformed input, with no scaler in front.

use linalg_core::LeastSquares;

use crate::reference::*;

/// `sin 3x₁ · cos 2x₂` seen through random sigmoids, which are almost collinear.
fn sigmoid_rows(units: usize) -> impl Iterator<Item = Row> {
    let mut draw = Draw::new(1);
    let layer = draw.uniforms(3 * units);
    std::iter::repeat_with(move || {
        let x = [draw.uniform(), draw.uniform(), 1.0];
        let h = layer.chunks(3).map(|unit| 1.0 / (1.0 + (-dot(unit, &x)).exp())).collect();
        Row::new(h, (3.0 * x[0]).sin() * (2.0 * x[1]).cos() + 0.05 * draw.normal())
    })
}

/// An intercept and seven normal inputs.
fn linear_rows(count: usize) -> Vec<Row> {
    let mut draw = Draw::new(2);
    let row = |_| {
        let h: Vec<f64> = (0..8).map(|j| if j == 0 { 1.0 } else { draw.normal() }).collect();
        noisy(h, &mut draw)
    };
    (0..count).map(row).collect()
}

/// The target under weights spaced from −1 to 1.
fn noisy(h: Vec<f64>, draw: &mut Draw) -> Row {
    let y: f64 = h.iter().enumerate().map(|(j, h)| h * (2.0 * j as f64 / 7.0 - 1.0)).sum();
    Row::new(h, y + 0.05 * draw.normal())
}

fn varied(count: usize, draw: &mut Draw) -> Vec<Row> {
    (0..count).map(|_| noisy(draw.uniforms(8), draw)).collect()
}

/// Row by row and as a chunk, on each instruction set.
#[track_caller]
fn assert_gap(rows: &[Row], probes: &[Row], ridge: f64, limit: f64) {
    let expected = batch(rows, &vec![ridge; rows[0].h.len()], 0);
    on_every_level(|| {
        for learn in [learn, learn_chunk] {
            let mut fit = LeastSquares::new(rows[0].h.len(), 1, ridge).unwrap();
            learn(&mut fit, rows);
            let gap = gap(&fit, &expected, probes);
            assert!(gap < limit, "gap {gap:e} at ridge {ridge:e}");
        }
    });
}

fn forgetful(features: usize, forgetting: f64) -> LeastSquares {
    LeastSquares::new(features, 1, 1e-3).unwrap().with_forgetting(forgetting).unwrap()
}

/// The errors before learning. Checks the penalties' bounds at every step.
fn track(fit: &mut LeastSquares, rows: &[Row]) -> Vec<f64> {
    let step = |row: &Row| {
        let error = row.y[0] - predict(fit, &row.h)[0];
        fit.update(&row.h, &row.y, 1.0).unwrap();
        assert!(fit.penalties().iter().all(|penalty| (0.5e-3..=1e-3).contains(penalty)));
        error
    };
    rows.iter().map(step).collect()
}

fn rms(errors: &[f64]) -> f64 {
    (dot(errors, errors) / errors.len() as f64).sqrt()
}

#[test]
fn collinear_sigmoids_down_to_a_ridge_of_1e_20() {
    let rows: Vec<Row> = sigmoid_rows(100).take(2200).collect();
    for (ridge, limit) in [(1e-6, 1e-9), (1e-12, 1e-7), (1e-20, 1e-3)] {
        assert_gap(&rows[200..], &rows[..200], ridge, limit);
    }
}

#[test]
fn a_million_rows_do_not_drift() {
    // Fifty passes over the rows are the batch problem with weights of 50.
    let mut rows: Vec<Row> = sigmoid_rows(20).take(20_000).collect();
    let mut fit = LeastSquares::new(20, 1, 1e-6).unwrap();
    let size = fit.export().len();
    (0..50).for_each(|_| learn(&mut fit, &rows));
    rows.iter_mut().for_each(|row| row.weight = 50.0);
    assert!(gap(&fit, &batch(&rows, &[1e-6; 20], 0), &rows[..200]) < 1e-7);
    assert_eq!(fit.export().len(), size);
}

#[test]
fn fewer_rows_than_features() {
    let rows = linear_rows(100);
    let mut fit = LeastSquares::new(8, 1, 1e-6).unwrap();
    assert_eq!(predict(&fit, &rows[9].h), [0.0]);
    learn(&mut fit, &rows[..1]);
    assert!(predict(&fit, &rows[9].h)[0].is_finite());
    assert_gap(&rows[..3], &rows, 1e-6, 1e-10);
}

#[test]
fn a_copied_column_of_large_inputs() {
    let mut rows = linear_rows(2000);
    for row in &mut rows {
        row.h.push(row.h[3]);
        row.h[1..].iter_mut().for_each(|value| *value *= 1e6);
    }
    assert_gap(&rows, &rows[..200], 1e-6, 1e-8);
}

#[test]
fn huge_offsets_and_one_huge_row() {
    let mut rows = linear_rows(2000);
    rows.iter_mut().for_each(|row| row.h[1..3].iter_mut().for_each(|value| *value += 1e9));
    assert_gap(&rows, &rows[..200], 1e-6, 1e-4);
    let mut rows = linear_rows(2000);
    rows[1000].h[1..].fill(1e12);
    assert_gap(&rows, &rows[..200], 1e-6, 1e-4);
}

#[test]
fn a_stuck_input_does_not_wind_up() {
    let (mut draw, mut fit) = (Draw::new(6), forgetful(8, 0.99));
    track(&mut fit, &varied(2000, &mut draw));
    let stuck = draw.uniforms(8);
    track(&mut fit, &(0..100_000).map(|_| noisy(stuck.clone(), &mut draw)).collect::<Vec<_>>());
    let errors = track(&mut fit, &varied(1000, &mut draw));
    assert!(errors.iter().all(|error| error.abs() < 10.0));
    assert!(rms(&errors[500..]) < 0.07);
}

#[test]
fn forgetting_through_silence_is_a_weighted_batch_fit() {
    for forgetting in [0.99, 0.3, 0.9999] {
        let (mut draw, mut fit) = (Draw::new(7), forgetful(8, forgetting));
        let mut rows = varied(2000, &mut draw);
        rows.extend((0..100_000).map(|_| noisy(vec![0.0; 8], &mut draw)));
        rows.extend(varied(1000, &mut draw));
        assert!(track(&mut fit, &rows).iter().all(|error| error.is_finite()));
        rows.iter_mut().rev().zip(0..).for_each(|(row, age)| row.weight = forgetting.powi(age));
        rows.retain(|row| row.weight > 1e-100 && row.h[0] != 0.0);
        assert!(gap(&fit, &batch(&rows, fit.penalties(), 0), &varied(200, &mut draw)) < 1e-9);
    }
}

#[test]
fn a_sign_flip_is_followed_despite_a_dead_column() {
    let mut rows = varied(6500, &mut Draw::new(8));
    rows.iter_mut().for_each(|row| row.h.insert(4, 0.0));
    rows[6000..].iter_mut().for_each(|row| row.y[0] *= -1.0);
    let errors = track(&mut forgetful(9, 0.99), &rows);
    assert!(rms(&errors[6000..6050]) > 1.0 && rms(&errors[6450..]) < 0.1);
}

#[test]
fn silent_columns_leave_no_subnormals() {
    let (mut draw, mut fit) = (Draw::new(9), forgetful(40, 0.9));
    for index in 0..40_000 {
        let live = |j: usize| index < 500 || j % 4 == 1;
        let h = (0..40).map(|j| if live(j) { draw.uniform() } else { 0.0 }).collect();
        learn(&mut fit, &[noisy(h, &mut draw)]);
        assert!(index % 50 != 49 || !fit.export().iter().any(|value| value.is_subnormal()), "row {index}");
    }
}

#[test]
fn a_thousand_deletions_and_births() {
    let mut draw = Draw::new(10);
    let mut fit = LeastSquares::new(50, 1, 1e-6).unwrap();
    let (mut source, mut seen) = (sigmoid_rows(50), Vec::<Row>::new());
    let mut order: Vec<usize> = (0..50).collect();
    for cycle in 0..=1000 {
        let reorder = |row: Row| Row::new(order.iter().map(|&unit| row.h[unit]).collect(), row.y[0]);
        let rows: Vec<Row> =
            source.by_ref().take(if cycle % 1000 == 0 { 300 } else { 2 }).map(reorder).collect();
        learn(&mut fit, &rows);
        seen.extend(rows);
        let feature = (25.0 * (draw.uniform() + 1.0)) as usize;
        fit.delete_feature(feature).unwrap();
        fit.append_feature(&[]).unwrap();
        order[feature..].rotate_left(1);
        for row in &mut seen {
            row.h.remove(feature);
            row.h.push(0.0);
        }
    }
    assert!(gap(&fit, &batch(&seen, &[1e-6; 50], 0), &seen[seen.len() - 200..]) < 1e-9);
}

#[test]
fn two_shards_merge_into_the_single_pass() {
    let rows: Vec<Row> = sigmoid_rows(50).take(2000).collect();
    let [mut first, second] = [&rows[..700], &rows[700..]].map(|rows| {
        let mut fit = LeastSquares::new(50, 1, 1e-6).unwrap();
        learn(&mut fit, rows);
        fit
    });
    first.merge(&second, &[0]).unwrap();
    assert!(gap(&first, &batch(&rows, &[1e-6; 50], 0), &rows[..200]) < 1e-9);
}

#[test]
fn bad_rows_and_settings_are_refused_and_change_nothing() {
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(LeastSquares::new(3, 1, bad).is_err());
        assert!(forgetful(3, 1.0).with_forgetting(bad).is_err());
    }
    assert!(forgetful(3, 1.0).with_forgetting(1.01).is_err());
    assert!(LeastSquares::new(usize::MAX, 1, 1.0).is_err());
    on_every_level(|| {
        for forgetting in [1.0, 0.9] {
            let mut fit = forgetful(11, forgetting);
            learn(&mut fit, &sigmoid_rows(11).take(20).collect::<Vec<_>>());
            let before = fit.export();
            for (position, bad) in
                (0..13).flat_map(|i| [f64::NAN, f64::INFINITY, -f64::INFINITY, 1e61].map(|v| (i, v)))
            {
                let mut row = [1.0; 13];
                row[position] = bad;
                assert!(fit.update(&row[..11], &row[11..12], row[12]).is_err());
                let after_nine = |last: &[f64]| [&vec![1.0; 9 * last.len()], last].concat();
                let [h, y, weights] = [&row[..11], &row[11..12], &row[12..]].map(after_nine);
                assert!(fit.update_chunk(&h, &y, &weights).is_err());
                assert_eq!(fit.predict(&row[..11], &mut [0.0]).is_err(), position < 11);
            }
            for (features, outputs) in [(10, 1), (12, 1), (11, 0), (11, 2)] {
                let (h, mut y) = (vec![1.0; features], vec![1.0; outputs]);
                assert!(fit.update(&h, &y, 1.0).is_err() && fit.update_chunk(&h, &y, &[1.0]).is_err());
                assert!(fit.predict(&h, &mut y).is_err());
            }
            assert!(fit.update(&[1.0; 11], &[1.0], -1.0).is_err());
            assert!(fit.delete_feature(11).is_err() && fit.append_feature(&[f64::NAN]).is_err());
            assert_eq!(fit.export(), before);
        }
    });
}
