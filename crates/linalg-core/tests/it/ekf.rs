//! Checks against the textbook filter, written with dense matrices and explicit inverses.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use linalg_core::ekf::{Blocks, Ceiling, Ekf, ImportError};
use linalg_core::{SimdLevel, with_simd_level};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

fn random(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    Mat::from_fn(rows, columns, |_, _| generator.random_range(-1.0..1.0))
}

fn inverse(matrix: &Mat<f64>) -> Mat<f64> {
    matrix.partial_piv_lu().inverse()
}

fn column(values: &[f64]) -> Mat<f64> {
    Mat::from_fn(values.len(), 1, |i, _| values[i])
}

fn dense(filter: &Ekf) -> Mat<f64> {
    let mut matrix = Mat::zeros(filter.parameters(), filter.parameters());
    let mut entries = filter.covariances().into_iter();
    for range in (0..filter.blocks()).map(|block| filter.block_range(block)) {
        for (i, j) in range.clone().flat_map(|i| (range.start..=i).map(move |j| (i, j))) {
            matrix[(i, j)] = entries.next().unwrap();
            matrix[(j, i)] = matrix[(i, j)];
        }
    }
    matrix
}

#[track_caller]
fn assert_close(found: &Mat<f64>, expected: &Mat<f64>) {
    assert!(found.is_all_finite() && (found - expected).norm_max() < 1e-11, "{found:?} is not {expected:?}");
}

fn step(filter: &mut Ekf, blocks: Blocks<'_>, jacobian: &Mat<f64>, errors: &[f64], noise: f64) -> Mat<f64> {
    column(filter.update(blocks, errors, noise, |output, row| {
        row.iter_mut().enumerate().for_each(|(i, slope)| *slope = jacobian[(output, i)]);
    }))
}

/// `K = P Jᵀ (R I + J P Jᵀ)⁻¹`; returns `K e` and `P − K J P`.
fn textbook(p: &Mat<f64>, jacobian: &Mat<f64>, errors: &[f64], noise: f64) -> (Mat<f64>, Mat<f64>) {
    let spread = jacobian * p * jacobian.transpose();
    let noise = Mat::from_fn(errors.len(), errors.len(), |i, j| if i == j { noise } else { 0.0 });
    let gain = p * jacobian.transpose() * inverse(&(spread + noise));
    (&gain * column(errors), p - &gain * jacobian * p)
}

/// A filter whose blocks have become correlated within themselves.
fn used(sizes: &[usize]) -> Ekf {
    let mut filter = Ekf::default();
    for &size in sizes {
        filter.push_block(&(0..size).map(|i| 1.0 + i as f64 / 8.0).collect::<Vec<_>>());
    }
    let jacobian = random(3, filter.parameters(), 99);
    step(&mut filter, Blocks::All, &jacobian, &[0.0; 3], 1.0);
    filter
}

#[test]
fn the_full_filter_is_the_textbook_filter() {
    for level in [SimdLevel::Portable, SimdLevel::Avx2, SimdLevel::Avx512] {
        with_simd_level(level, compare_with_the_textbook);
    }
}

fn compare_with_the_textbook() {
    for size in [1, 3, 8, 9, 16, 37] {
        let mut filter = used(&[size]);
        let mut p = dense(&filter);
        for row in 0..50 {
            let (jacobian, errors) = (random(3, size, row), [0.3, -1.0, row as f64 / 50.0]);
            let correction;
            (correction, p) = textbook(&p, &jacobian, &errors, 0.5);
            (0..size).for_each(|i| p[(i, i)] += 0.01 * i as f64);
            assert_close(&step(&mut filter, Blocks::All, &jacobian, &errors, 0.5), &correction);
            filter.add_process_noise(Blocks::All, Ceiling::None, |i| 0.01 * i as f64);
            assert_close(&dense(&filter), &p);
        }
    }
}

#[test]
fn blocks_share_the_innovation_and_those_left_out_do_not_change() {
    let block_of = [0, 0, 0, 1, 1, 1, 1, 1, 2, 2];
    for (blocks, left_out) in [(Blocks::All, None), (Blocks::Only(&[2, 0]), Some(1))] {
        let mut filter = used(&[3, 5, 2]);
        let jacobian = random(1, 10, 1);
        let heard = Mat::from_fn(1, 10, |_, i| jacobian[(0, i)] * f64::from(Some(block_of[i]) != left_out));
        let (correction, p) = textbook(&dense(&filter), &heard, &[0.7], 0.2);
        assert_close(&step(&mut filter, blocks, &jacobian, &[0.7], 0.2), &correction);
        let p = Mat::from_fn(10, 10, |i, j| p[(i, j)] * f64::from(block_of[i] == block_of[j]));
        assert_close(&dense(&filter), &p);
    }
}

#[test]
fn inserting_and_removing_keep_the_other_entries() {
    let mut filter = used(&[2, 9]);
    let before = dense(&filter);
    filter.remove(1, 1..4);
    filter.insert(1, 3, &[7.0, 7.0]);
    filter.append(1, &[7.0]);
    filter.insert_block(1, &[7.0]);
    filter.remove_block(0);
    let sources = [None, Some(2), Some(6), Some(7), None, None, Some(8), Some(9), Some(10), None];
    let expected = Mat::from_fn(10, 10, |i, j| match (sources[i], sources[j]) {
        (Some(i), Some(j)) => before[(i, j)],
        _ => 7.0 * f64::from(i == j),
    });
    assert_close(&dense(&filter), &expected);
}

#[test]
fn splitting_drops_only_the_entries_between_the_parts() {
    let mut filter = used(&[7]);
    let before = dense(&filter);
    filter.split(0, &[2, 5]);
    assert_close(&dense(&filter), &Mat::from_fn(7, 7, |i, j| before[(i, j)] * f64::from((i < 2) == (j < 2))));
}

#[test]
fn noise_and_forgetting_stop_at_the_starting_variances() {
    let mut filter = used(&[2]);
    let before = dense(&filter);
    filter.forget(0.99);
    assert_close(&dense(&filter), &(before / 0.99));

    let (mut forgetful, mut noisy) = (used(&[6]), used(&[6]));
    for _ in 0..1000 {
        forgetful.forget(0.5);
        noisy.add_process_noise(Blocks::All, Ceiling::Start, |_| 0.1);
    }
    for filter in [forgetful, noisy] {
        let variances: Vec<_> = (0..6).map(|i| filter.variance(i)).collect();
        assert_close(&column(&variances), &column(&filter.starting_variances()));
        assert!(dense(&filter).llt(faer::Side::Lower).is_ok());
    }
}

#[test]
fn observing_a_parameter_damps_it_or_removes_it() {
    let mut filter = used(&[2, 6]);
    let mut information = inverse(&dense(&filter));
    information[(4, 4)] += 0.25;
    filter.observe(4, 0.0, 4.0);
    let p = dense(&filter);
    assert_close(&p, &inverse(&information));
    assert_close(&column(filter.times(&[1.0; 8])), &(&p * column(&[1.0; 8])));

    let surgeon = Mat::from_fn(8, 1, |i, _| -0.3 * p[(i, 5)] / p[(5, 5)]);
    assert_close(&column(filter.observe(5, -0.3, 0.0)), &surgeon);
    filter.freeze(5);
    filter.forget(0.5);
    filter.add_process_noise(Blocks::All, Ceiling::Start, |_| 1.0);
    assert_eq!(step(&mut filter, Blocks::All, &random(1, 8, 3), &[1.0], 1.0)[(5, 0)], 0.0);
}

#[test]
fn an_imported_filter_goes_on_bit_for_bit() {
    let mut filter = used(&[5, 0, 6]);
    let (sizes, starts, entries) = (filter.block_sizes(), filter.starting_variances(), filter.covariances());
    let mut copy = Ekf::import(&sizes, &starts, &entries).unwrap();
    let next = |filter: &mut Ekf| step(filter, Blocks::All, &random(2, 11, 5), &[1.0, -1.0], 0.1);
    assert_eq!(next(&mut copy), next(&mut filter));
    assert_eq!(copy.covariances(), filter.covariances());

    assert_eq!(Ekf::import(&[usize::MAX, 12], &starts, &entries).unwrap_err(), ImportError::Length);
    assert_eq!(Ekf::import(&sizes, &starts, &entries[1..]).unwrap_err(), ImportError::Length);
    assert_eq!(Ekf::import(&[1], &[-1.0], &[1.0]).unwrap_err(), ImportError::Value);
    assert_eq!(Ekf::import(&[1], &[1.0], &[f64::NAN]).unwrap_err(), ImportError::Value);
}

#[test]
fn an_indefinite_block_starts_again() {
    let mut filter = Ekf::import(&[2], &[1.0, 1.0], &[1.0, 5.0, 1.0]).unwrap();
    let jacobian = Mat::from_fn(1, 2, |_, i| [1.0, -1.0][i]);
    let (correction, p) = textbook(&Mat::identity(2, 2), &jacobian, &[1.0], 0.1);
    assert_close(&step(&mut filter, Blocks::All, &jacobian, &[1.0], 0.1), &correction);
    assert_close(&dense(&filter), &p);
}

#[test]
fn wild_derivatives_leave_everything_finite() {
    let mut filter = used(&[7, 3]);
    for (row, scale) in (0..500).zip([1e50, 1.0, 1e-200, 1e200, f64::NAN, 1e12].into_iter().cycle()) {
        let correction = step(&mut filter, Blocks::All, &(random(2, 10, row) * scale), &[1e50, 1.0], 1e-15);
        assert!(correction.is_all_finite() && dense(&filter).norm_max() < 2.0);
    }
}

#[test]
fn interleaving_equals_inserting_one_at_a_time_and_splitting() {
    let (mut inserted, slopes) = (Ekf::default(), random(12, 9, 1));
    inserted.push_block(&[1.0; 9]);
    for step in 0..12 {
        inserted
            .update(Blocks::All, &[0.5], 0.1, |_, row| (0..9).for_each(|at| row[at] = slopes[(step, at)]));
    }
    let (mut interleaved, fresh) = (inserted.clone(), [(0, 2.0), (4, 3.0), (5, 4.0), (12, 5.0)]);
    fresh.iter().for_each(|&(at, variance)| inserted.insert(0, at, &[variance]));
    inserted.split(0, &[5, 8]);
    interleaved.interleave(&fresh, &[5, 8]);
    assert_eq!(interleaved.covariances(), inserted.covariances());
    assert_eq!(interleaved.starting_variances(), inserted.starting_variances());
}
