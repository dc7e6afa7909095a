//! However the rows arrive, the result is the batch fit.

use elm::learner::{Error, Learner, Model, Predictor, Random, Sample, Target, Task};
use elm::{Config, Node, OsElm};
use linalg_core::LeastSquares;
use testkit::data::Dataset;
use testkit::synthetic::{blobs, ripple};

use crate::{assert_close, predictions, saved, trained, untrained};

fn small(ridge: Option<f64>) -> Config {
    Config { nodes: 30, ridge, ..Config::default() }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn features(elm: &OsElm, data: &Dataset) -> Vec<Vec<f64>> {
    let (model, mut nodes) = (elm.to_model(), vec![0.0; elm.units()]);
    let row = |x: &Vec<f64>| {
        model.firings(x, &mut nodes).unwrap();
        [&[1.0], &x[..], &nodes].concat()
    };
    data.x.iter().map(row).collect()
}

/// The paper's recursion from `P = I/δ`. Returns the fitted values, row by row, and the hat matrix's trace.
fn published_recursion(
    rows: &[Vec<f64>],
    samples: &[Sample<'_>],
    outputs: usize,
    ridge: f64,
) -> (Vec<f64>, f64) {
    let size = rows[0].len();
    let mut p: Vec<Vec<f64>> =
        (0..size).map(|i| (0..size).map(|j| f64::from(i == j) / ridge).collect()).collect();
    let mut beta = vec![vec![0.0; size]; outputs];
    for (h, sample) in rows.iter().zip(samples) {
        let g: Vec<f64> = p.iter().map(|row| dot(row, h)).collect();
        let s = 1.0 / sample.weight + dot(h, &g);
        let add = |to: &mut [f64], scale: f64| to.iter_mut().zip(&g).for_each(|(to, g)| *to += scale * g / s);
        for (output, beta) in beta.iter_mut().enumerate() {
            let error = sample.y.coded(output) - dot(beta, h);
            add(beta, error);
        }
        p.iter_mut().zip(&g).for_each(|(row, g)| add(row, -g));
    }
    let fitted = rows.iter().flat_map(|h| beta.iter().map(|beta| dot(beta, h))).collect();
    (fitted, size as f64 - ridge * (0..size).map(|i| p[i][i]).sum::<f64>())
}

#[test]
fn four_rows_give_the_worked_values() {
    let (mut base, mut fit) = (LeastSquares::new(3, 1, 1e-8).unwrap(), LeastSquares::new(3, 1, 1.0).unwrap());
    for (x, y) in [(0.0, 0.0), (1.0, 1.0), (-1.0, 1.0), (2.0, 3.0)] {
        for fit in [&mut base, &mut fit] {
            fit.update(&[1.0, x, f64::tanh(x + 0.5)], &[y], 1.0).unwrap();
        }
    }
    assert_close(&fit.weights(), &[0.765_046_85, 0.690_666_34, -0.109_192_85], 1e-8);
    let at = base.ridge_path().at(1.0);
    let gcv = 4.0 * at.squared_error / (4.0 - 1.4 * at.degrees_of_freedom).powi(2);
    assert_close(
        &[at.degrees_of_freedom, at.squared_error, gcv],
        &[1.759_204_26, 2.328_097_47, 3.941_386_02],
        1e-8,
    );
}

#[test]
fn weighted_rows_follow_the_published_recursion() {
    for data in [ripple(300, 0.05, 1), blobs(300, 4, 5, 0.7, 1)] {
        for node in [Node::Tanh, Node::Sigmoid, Node::Rbf] {
            let mut samples = data.samples();
            samples.iter_mut().step_by(3).for_each(|sample| sample.weight = 4.0);
            let mut elm = untrained(&data, Config { node, ..small(Some(1.0)) });
            samples[..100].iter().for_each(|&sample| _ = elm.learn(sample).unwrap());
            elm.learn_chunk(&samples[100..], &mut Vec::new()).unwrap();
            let expected = published_recursion(&features(&elm, &data), &samples, elm.shape().outputs, 1.0).0;
            assert_close(&predictions(&elm, &data), &expected, 1e-9);
            assert_close(&predictions(&elm.to_model(), &data), &expected, 1e-9);
        }
    }
}

#[test]
fn the_chosen_ridge_has_the_least_score_computed_from_the_rows() {
    for noise in [0.3, 1.0] {
        let data = ripple(200, noise, 2);
        let elm = trained(&data, small(None));
        let rows = features(&elm, &data);
        let score = |ridge: f64| {
            let (fitted, freedom) = published_recursion(&rows, &data.samples(), 1, ridge);
            fitted.iter().zip(&data.y).map(|(f, y)| (f - y).powi(2)).sum::<f64>()
                / (200.0 - 1.4 * freedom).powi(2)
        };
        let candidates = (-12..=8).map(|half_decades| 10.0_f64.powf(f64::from(half_decades) / 2.0));
        let best = candidates.min_by(|a, b| score(*a).total_cmp(&score(*b))).unwrap();
        assert_close(&[elm.ridge() / best], &[1.0], 1e-12);
    }
}

#[test]
fn chunks_and_order_change_nothing() {
    for data in [ripple(1500, 0.3, 3), blobs(1500, 4, 11, 0.7, 3)] {
        for ridge in [Some(1.0), None] {
            let (mut by_row, mut by_chunk) = (untrained(&data, small(ridge)), untrained(&data, small(ridge)));
            let (samples, mut random, mut steps) = (data.samples(), Random::new(0), Vec::new());
            while steps.len() < samples.len() {
                let chunk = &samples[steps.len()..samples.len().min(steps.len() + random.below(200))];
                by_chunk.learn_chunk(chunk, &mut steps).unwrap();
                chunk.iter().for_each(|&sample| _ = by_row.learn(sample).unwrap());
                assert_eq!(by_chunk.ridge(), by_row.ridge());
            }
            assert_close(&predictions(&by_chunk, &data), &predictions(&by_row, &data), 1e-9);

            by_row.finish();
            let mut shuffled = untrained(&data, small(ridge));
            shuffled.finish_with(&data.shuffled(1).samples(), &mut steps).unwrap();
            assert_close(&predictions(&shuffled, &data), &predictions(&by_row, &data), 1e-9);
        }
    }
}

#[test]
fn a_step_reports_the_error_from_before_it() {
    let data = ripple(100, 0.1, 4);
    let (samples, mut elm) = (data.samples(), trained(&ripple(300, 0.1, 5), small(None)));
    let expected: Vec<f64> =
        predictions(&elm, &data).iter().zip(&data.y).map(|(f, y)| (f - y).abs()).collect();
    assert_close(&[elm.clone().learn(samples[0]).unwrap().error], &expected[..1], 1e-9);
    let mut steps = Vec::new();
    elm.learn_chunk(&samples, &mut steps).unwrap();
    assert_close(&steps.iter().map(|step| step.error).collect::<Vec<_>>(), &expected, 1e-9);
}

#[test]
fn merged_shards_equal_the_single_fit() {
    let data = ripple(800, 0.3, 6);
    for config in [small(Some(10.0)), small(None), Config::linear()] {
        let mut merged = untrained(&data, config);
        merged.merge(&saved(&merged).reader(), &[]).unwrap();
        for ends in [0, 3, 100, 450, 800].windows(2) {
            merged.merge(&saved(&trained(&data.select(ends[0]..ends[1]), config)).reader(), &[]).unwrap();
        }
        assert_close(&predictions(&merged, &data), &predictions(&trained(&data, config), &data), 1e-9);
    }
}

#[test]
fn merging_matches_classes_by_the_map() {
    let data = blobs(400, 3, 4, 0.7, 7);
    let is_ours = |row: &usize| data.y[*row] == 0.0 || (data.y[*row] == 1.0 && *row < 200);
    let mut theirs = data.select((0..400).filter(|row| !is_ours(row)));
    theirs.y.iter_mut().for_each(|class| *class = 3.0 - *class);
    for config in [small(Some(1.0)), small(None)] {
        let mut merged = trained(&data.select((0..400).filter(is_ours)), config);
        merged.merge(&saved(&trained(&theirs, config)).reader(), &[3, 2, 1]).unwrap();
        assert_close(&predictions(&merged, &data), &predictions(&trained(&data, config), &data), 1e-9);
    }
}

#[test]
fn unlike_shards_are_refused_with_the_reason() {
    let data = blobs(40, 3, 2, 0.5, 8);
    let (plain, forgetful) = (small(None), Config { forgetting: 0.99, ..small(None) });
    let mut regressor = untrained(&Dataset { task: Task::Regress, ..data.clone() }, plain);
    regressor.learn_one(&[0.0; 3], Target::Values(&[1.0])).unwrap();
    let cases = [
        (plain, OsElm::new(data.shape(), plain, 4).unwrap(), &[][..], "hidden layers"),
        (plain, trained(&data, Config { nodes: 31, ..plain }), &[0, 1], "hidden layers"),
        (plain, trained(&data, small(Some(1.0))), &[0, 1], "`ridge` is automatic in one learner and 1.0"),
        (small(Some(2.0)), trained(&data, small(Some(1.0))), &[0, 1], "`ridge`"),
        (plain, trained(&data, forgetful), &[0, 1], "`forgetting` is 1 in one learner and 0.99"),
        (forgetful, trained(&data, forgetful), &[0, 1], "order"),
        (plain, regressor, &[], "task"),
        (plain, trained(&data, plain), &[0], "classes"),
        (plain, trained(&data, plain), &[5, 5], "classes"),
        (plain, trained(&data, plain), &[0, usize::MAX], "classes"),
    ];
    for (config, other, classes, reason) in cases {
        let mut elm = trained(&data, config);
        let before = saved(&elm);
        let outcome = elm.merge(&saved(&other).reader(), classes);
        assert!(matches!(&outcome, Err(Error::CannotMerge(why)) if why.contains(reason)), "{outcome:?}");
        assert_eq!(saved(&elm), before);
    }
}
