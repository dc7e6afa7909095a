//! The weights that learning arrives at, against the loss that they should minimise.

use learner::gain::{GainNetwork, shortfall};
use learner::{Cognitive, Learner, Model, Predictor, Sample, Shape};
use linalg_core::dense::lu_solve;
use rbf_seq::gain::{GainModel, GainRbf};

use crate::{build, feed, quadrants, remembering, trained, wave};

/// The constant, then each unit's firing.
fn design(model: &GainModel, x: &[f64]) -> Vec<f64> {
    let mut firings = vec![1.0; model.units() + 1];
    model.firings(x, &mut firings[1..]).unwrap();
    firings
}

/// The model's units, with weights from the normal equations over all `rows` at once.
fn direct(model: &GainModel, rows: &[Sample<'_>]) -> GainModel {
    let size = model.units() + 1;
    let mut normal: Vec<_> = model.penalty().iter().map(|entry| model.ridge() * entry).collect();
    let mut weights = vec![0.0; size];
    for row in rows {
        let h = design(model, row.x);
        for i in 0..size {
            weights[i] += row.weight * h[i] * row.y.coded(0);
            (0..size).for_each(|j| normal[i * size + j] += row.weight * h[i] * h[j]);
        }
    }
    lu_solve(&mut normal, size, &mut weights).unwrap();
    model.with_weights(1, &weights).unwrap()
}

fn largest_gap(left: &GainModel, right: &GainModel) -> f64 {
    let xs = wave(200, left.shape().inputs, 0.0, 99).x.concat();
    let [left, right] = [left, right].map(|model| {
        let mut outputs = vec![0.0; 200];
        model.predict_batch(&xs, &mut outputs).unwrap();
        outputs
    });
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).fold(0.0, f64::max)
}

#[test]
fn a_regressor_equals_the_direct_weighted_solve() {
    let data = wave(700, 3, 0.1, 1);
    let weighted = |(row, sample)| Sample { weight: 0.5 + (row % 5) as f64, ..sample };
    let rows: Vec<_> = data.samples().into_iter().enumerate().map(weighted).collect();
    let mut learner = build(data.shape(), remembering(1000));
    learner.finish_with(&rows, &mut Vec::new()).unwrap();
    let model = learner.network().to_model();
    assert!(model.units() > 10);
    assert!(largest_gap(&model, &direct(&model, &rows)) < 1e-5);
}

#[test]
fn rows_that_were_updated_on_and_retired_still_count_exactly() {
    let data = wave(600, 2, 0.1, 2);
    let rows = data.samples();
    let mut network = GainRbf::new(data.shape()).unwrap();
    network.reset(&rows, 100);
    network.grow_all(&rows[..30]);
    rows.chunks(70).for_each(|block| assert!(network.update_all(&mut block.iter().copied())));
    assert!(largest_gap(&network.to_model(), &direct(&network.to_model(), &rows)) < 1e-5);

    network.retire(&mut rows[..400].iter().copied());
    network.dismiss_all();
    network.enlist(&rows[400..]);
    network.dismiss(&rows[500..]);
    assert!(network.refit(&rows[400..500], 1));
    network.prune_worst(0.0, 20);
    assert_eq!(network.units(), 20);
    assert!(largest_gap(&network.to_model(), &direct(&network.to_model(), &rows[..500])) < 1e-5);
}

#[test]
fn a_classifier_is_near_the_minimum_of_its_loss() {
    let data = quadrants(500, 2, 0.1, 3);
    let mut network = trained(&data, remembering(1000)).network().clone();
    let objective = |model: &GainModel| {
        let description = model.describe();
        let learner::Hidden::Gaussians { units, .. } = description.hidden else { unreachable!() };
        let weights: Vec<_> =
            [description.bias].into_iter().chain(units.into_iter().map(|u| u.weights)).collect();
        let product =
            |at: usize| linalg_core::kernels::dot(&weights[at / weights.len()], &weights[at % weights.len()]);
        let norm: f64 = model.penalty().iter().enumerate().map(|(at, entry)| entry * product(at)).sum();
        let loss = |row: Sample<'_>| {
            let mut outputs = [0.0; 4];
            model.predict(row.x, &mut outputs).unwrap();
            shortfall(row.y, &mut outputs)
        };
        data.samples().into_iter().map(loss).sum::<f64>() + model.ridge() * norm
    };
    let found = objective(&network.to_model());
    (0..5).for_each(|_| assert!(network.refit(&data.samples(), 50)));
    let least = objective(&network.to_model());
    assert!(least <= found && found < 1.01 * least, "{found} against {least}");
}

#[test]
fn forgotten_rows_go_on_helping() {
    let (data, test) = (wave(12_000, 2, 0.5, 4), wave(1000, 2, 0.0, 5));
    let mut learner = build(data.shape(), remembering(300));
    feed(&mut learner, &data);
    let few = test.score(&trained(&data.split_at(300).0, remembering(300))).unwrap();
    let all = test.score(&learner).unwrap();
    assert!(all < 0.6 * few, "{all} against {few}");
}

#[test]
fn the_network_also_learns_one_row_at_a_time() {
    let mut network = GainRbf::new(Shape::regressor(2, 1)).unwrap();
    for row in wave(600, 2, 0.0, 6).samples() {
        if network.assess(row).familiarity > 0.6 || !network.grow(row) {
            network.update(row);
        }
    }
    assert!(wave(300, 2, 0.0, 7).score(&network).unwrap() < 0.1);
}

/// Rounding can leave the curvature indefinite. Here a saved state is made so.
#[test]
fn sums_that_cannot_be_solved_are_counted_afresh() {
    let config = remembering(2000);
    let learnt = trained(&wave(2000, 2, 0.05, 1), config);
    let mut state = learner::Archive::of(|to| learnt.save(to));
    let length = state.reader().section("network").all_reals("curvature").unwrap().len();
    state.writer().section("network").reals("curvature", &vec![-1e6; length]);
    let mut damaged = build(learnt.shape(), config);
    damaged.restore(&state.reader()).unwrap();

    let rows = wave(100, 2, 0.05, 2);
    assert!(!damaged.network().clone().update_all(&mut rows.samples().into_iter()));
    feed(&mut damaged, &rows);
    assert!(damaged.network().clone().update_all(&mut rows.samples().into_iter()));
}
