//! Drift, idling, growth in the number of classes, and saved state.

use learner::{Archive, Learner, Predictor, Random, Shape, Target, Task};
use mlp::{Layout, Method, Mlp, MlpConfig, Perceptron, Shrink};
use testkit::conformance::{self, Subject};
use testkit::synthetic;

use crate::{one_pass, state, trained};

/// The registry's tests cover the default.
#[test]
fn the_other_methods_conform() {
    let small = MlpConfig { units: 6, passes: 2, ..MlpConfig::default() };
    let split = MlpConfig { layout: Layout::Neuron, shared_innovation: false, link: true, ..small.clone() };
    let configs = [
        MlpConfig { method: Method::Sgd, window: 4, ..small.clone() },
        MlpConfig { method: Method::Hrlm, ..split },
        MlpConfig { method: Method::Rlm, window: 4, forgetting: 0.995, ..small.clone() },
        MlpConfig { shrink: Shrink::Saliency, ..small },
    ];
    for (config, task) in
        configs.iter().flat_map(|config| [(config, Task::Classify), (config, Task::Regress)])
    {
        let failures = conformance::check(&Subject {
            task,
            build: &|shape, seed| Box::new(Mlp::new(shape, config.clone(), seed).unwrap()),
            load: &|from| Ok(Box::new(Perceptron::load(from)?)),
            cap: 6,
        });
        assert!(failures.is_empty(), "{config:?} {task}: {failures:?}");
    }
}

#[test]
fn forgetting_follows_a_changed_function() {
    let data = synthetic::flip(6000, 0.05, 1);
    let (train, test) = data.split_at(5500);
    let error = |forgetting| test.score(&trained(&train, MlpConfig { forgetting, ..one_pass() }, 1)).unwrap();
    assert!(error(0.998) < 0.15 && error(0.998) < error(1.0), "{} {}", error(0.998), error(1.0));
}

#[test]
fn a_stuck_input_does_not_wind_the_filter_up() {
    let config = MlpConfig { units: 8, forgetting: 0.98, ..one_pass() };
    let (mut network, mut random) = (trained(&synthetic::ripple(2000, 0.05, 1), config, 1), Random::new(2));
    for _ in 0..100_000 {
        network.learn_one(&[0.3, -0.2], Target::Values(&[0.72 + 0.05 * random.normal()])).unwrap();
    }
    let resumed = synthetic::ripple(1000, 0.05, 3);
    let errors: Vec<_> = resumed.samples().into_iter().map(|row| network.learn(row).unwrap().error).collect();
    let peak = errors.iter().copied().fold(0.0, f64::max);
    assert!(peak < 3.0, "{peak}");
    assert!(errors[500..].iter().sum::<f64>() / 500.0 < 0.1);
}

#[test]
fn the_managed_window_stays_varied_while_the_input_idles() {
    let varied = synthetic::ripple(200, 0.05, 1);
    let distinct_rows_left = |spacing| {
        let mut network = trained(&varied, MlpConfig { window: 20, spacing, ..one_pass() }, 1);
        varied.select([0; 100]).train(&mut network).unwrap();
        let mut rows = state(&network).reader().section("window").all_reals("rows").unwrap();
        rows.sort_by(f64::total_cmp);
        rows.dedup();
        rows.len() / 3
    };
    assert_eq!((distinct_rows_left(0.05), distinct_rows_left(0.0)), (20, 1));
}

#[test]
fn the_blocks_get_finer_as_classes_appear_and_it_still_resumes() {
    // Whole at first, then by layer, then by neuron; and a row so wide that neurons are cut up.
    for (inputs, classes) in [(20, 30), (300, 3)] {
        let (early, late) = synthetic::blobs(600, inputs, classes, 0.5, 1).split_at(450);
        let mut network = trained(&early, one_pass(), 1);
        let saved = state(&network);
        assert!(saved.bytes() < 3_000_000 && late.score(&network).unwrap() > 0.9);
        let mut resumed = Mlp::new(early.shape(), one_pass(), 1).unwrap();
        resumed.restore(&saved.reader()).unwrap();
        late.train(&mut network).unwrap();
        late.train(&mut resumed).unwrap();
        assert!(state(&resumed) == state(&network));
    }
}

#[test]
fn a_state_that_does_not_fit_is_refused() {
    let data = conformance::stream(Task::Regress, 50, 1);
    let good = state(&trained(&data, MlpConfig::default(), 1));
    let restore = |archive: &Archive, shape, config| Mlp::new(shape, config, 1)?.restore(&archive.reader());
    for name in good.names() {
        let mut damaged = good.clone();
        damaged.writer().reals(name, &[-1.0; 2]);
        assert!(restore(&damaged, data.shape(), MlpConfig::default()).is_err(), "{name}");
    }
    assert!(restore(&good, Shape { outputs: 2, ..data.shape() }, MlpConfig::default()).is_err());
    assert!(restore(&good, data.shape(), MlpConfig { units: 5, ..MlpConfig::default() }).is_err());
    assert!(
        restore(&good, data.shape(), MlpConfig { layout: Layout::Layer, ..MlpConfig::default() }).is_err()
    );
}

#[test]
fn classes_that_come_in_blocks_are_all_learnt_by_the_end() {
    let data = synthetic::blobs(750, 4, 3, 0.3, 1);
    let network =
        trained(&data.select((0..750).map(|row| row % 250 * 3 + row / 250)), MlpConfig::default(), 1);
    assert!(network.shape().outputs == 3 && data.score(&network).unwrap() > 0.98);
}
