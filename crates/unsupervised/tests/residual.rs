//! The residual detector, on series whose faults are known.

use std::ops::Range;

use unsupervised::learner::{Archive, Random};
use unsupervised::residual::{Detector, NORMAL_ROWS, Verdict};

/// Series with a deviation of about 1: white noise, a slow process, a cycle, and one in whole steps.
const KINDS: [fn(usize, f64, f64) -> f64; 4] = [
    |_, _, noise| noise,
    |_, last, noise| 0.9 * last + 0.436 * noise,
    |row, _, noise| 1.35 * (row as f64 / 8.0).sin() + 0.3 * noise,
    |_, _, noise| noise.round(),
];

/// Each column is of the next kind, starting from `first`.
fn healthy(rows: usize, columns: usize, first: usize, seed: u64) -> Vec<Vec<f64>> {
    let (mut random, mut last) = (Random::new(seed), vec![0.0; columns]);
    let next = |row| {
        for (column, last) in last.iter_mut().enumerate() {
            *last = KINDS[(first + column) % KINDS.len()](row, *last, random.normal());
        }
        last.clone()
    };
    (0..rows).map(next).collect()
}

fn shift(rows: &mut [Vec<f64>], column: usize, by: f64) {
    rows.iter_mut().for_each(|row| row[column] += by);
}

fn follow(detector: &mut Detector, rows: &[Vec<f64>]) -> Vec<Verdict> {
    rows.iter().map(|row| detector.step(row).unwrap()).collect()
}

fn verdicts(rows: &[Vec<f64>]) -> Vec<Verdict> {
    follow(&mut Detector::new(rows[0].len(), NORMAL_ROWS).unwrap(), rows)
}

fn alarms(verdicts: &[Verdict], rows: Range<usize>) -> f64 {
    verdicts[rows.clone()].iter().filter(|verdict| verdict.is_alarm()).count() as f64 / rows.len() as f64
}

#[test]
fn a_healthy_machine_is_quiet_whatever_its_size() {
    for (seed, columns) in [1, 1, 1, 1, 4, 30, 300].into_iter().enumerate() {
        assert!(alarms(&verdicts(&healthy(5000, columns, seed, seed as u64)), 0..5000) < 0.003, "{seed}");
    }
}

#[test]
fn a_spike_is_one_alarm_and_a_shift_lasts_until_it_is_repaired() {
    for (kind, columns) in (0..4).flat_map(|kind| [(kind, 1), (kind, 6), (kind, 200)]) {
        let mut rows = healthy(4200, columns, kind, 7);
        shift(&mut rows[700..701], 0, 12.0);
        shift(&mut rows[800..801], 0, -9999.0);
        shift(&mut rows[1000..4000], 0, 5.0);
        let found = verdicts(&rows);
        assert_eq!([&found[700].causes, &found[800].causes], [&[0]; 2], "{kind}, {columns}");
        assert!(alarms(&found, 701..800) + alarms(&found, 801..1000) < 0.02, "{kind}, {columns}");
        let lasting = alarms(&found, 1020..4000);
        assert!(lasting > 0.99 && found[3999].causes[0] == 0, "{kind}, {columns}: {lasting}");
        assert!(alarms(&found, 4040..4200) < 0.02, "{kind}, {columns}");
    }
}

#[test]
fn slow_drift_and_a_random_walk_are_followed() {
    let (mut rows, mut walk) = (healthy(20_000, 3, 0, 3), 0.0);
    for (at, row) in rows.iter_mut().enumerate() {
        walk += row[2] - 1.35 * (at as f64 / 8.0).sin();
        (row[0], row[2]) = (row[0] + at as f64 / 1000.0, walk);
    }
    assert!(alarms(&verdicts(&rows), 0..20_000) < 0.01);
}

#[test]
fn two_sensors_that_part_raise_an_alarm_though_each_is_in_range() {
    let mut random = Random::new(1);
    let mut rows: Vec<_> =
        (0..1000).map(|_| [random.normal()].map(|x| vec![x, x + 0.1 * random.normal()])[0].clone()).collect();
    shift(&mut rows[700..], 1, 0.7);
    let found = verdicts(&rows);
    assert!(alarms(&found, 0..700) == 0.0 && alarms(&found, 730..1000) > 0.95);
}

#[test]
fn blanks_codes_counters_and_late_columns_hide_no_fault() {
    let (mut rows, mut random) = (healthy(3000, 6, 0, 5), Random::new(9));
    shift(&mut rows[2500..2600], 0, 5.0);
    shift(&mut rows[2800..], 4, 5.0);
    for (at, row) in rows.iter_mut().enumerate() {
        let is_blank = [random.below(5) == 0, (900..1500).contains(&at), at % 10 > 0, false, at < 1000];
        row.iter_mut().zip(is_blank).filter(|(_, is_blank)| *is_blank).for_each(|(cell, _)| *cell = f64::NAN);
        (row[3], row[5]) = (0.1, (at + at / 2000 * 500) as f64);
    }
    rows[100][0] = -9999.0;
    let found = verdicts(&rows);
    assert!(alarms(&found, 0..2500) < 0.005);
    assert_eq!([&found[2599].causes, &found[2750].causes, &found[2999].causes], [&[0][..], &[], &[4]]);
}

#[test]
fn a_change_that_is_accepted_is_normal_and_the_next_is_found() {
    for accepted_at in [1100, 2500] {
        let mut rows = healthy(3500, 4, 0, 2);
        shift(&mut rows[1000..], 1, 8.0);
        shift(&mut rows[3200..], 1, -8.0);
        let mut detector = Detector::new(4, NORMAL_ROWS).unwrap();
        follow(&mut detector, &rows[..900]);
        assert!(!detector.accept().unwrap() && detector.rows_wanted() == 0);
        follow(&mut detector, &rows[900..accepted_at]);
        assert!(detector.accept().unwrap() && (detector.rows_wanted() == 0) == (accepted_at == 2500));
        let (found, back) = (follow(&mut detector, &rows[accepted_at..]), 3200 - accepted_at);
        assert!(alarms(&found, 0..back) < 0.005 && alarms(&found, back..found.len()) > 0.99);
    }
}

#[test]
fn scoring_changes_nothing_and_a_saved_detector_goes_on_exactly() {
    let mut rows = healthy(1200, 5, 0, 4);
    shift(&mut rows[800..1000], 2, 9.0);
    rows[..450].iter_mut().for_each(|row| row[4] = f64::NAN);
    let (expected, mut detector) = (verdicts(&rows), Detector::new(5, NORMAL_ROWS).unwrap());
    for (row, expected) in rows.iter().zip(&expected) {
        detector = Detector::load(&Archive::of(|to| detector.save(to)).reader()).unwrap();
        assert_eq!([&detector.score(row).unwrap(), &detector.step(row).unwrap()], [expected; 2]);
    }
}

#[test]
fn no_reading_gives_a_score_that_is_not_finite() {
    let (mut random, odd) = (Random::new(1), [f64::NAN, f64::INFINITY, -1e308, 1e-320, 0.0, 1.0]);
    for kinds in 1..=odd.len() {
        let rows: Vec<_> =
            (0..600).map(|at| vec![odd[random.below(if at < 500 { kinds } else { odd.len() })]; 2]).collect();
        assert!(verdicts(&rows).iter().all(|verdict| verdict.score.is_finite()));
    }
}
