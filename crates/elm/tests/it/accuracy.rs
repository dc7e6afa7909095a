//! The published figures on the data that we ship, and drift.

use elm::learner::{Learner, Task};
use elm::{Config, Node, OsElm};
use testkit::data::{Dataset, shipped};
use testkit::synthetic::{flip, lagged, mackey_glass_trapezoidal};

use crate::untrained;

/// The mean test score of the paper's sigmoid network.
fn published_score(nodes: usize, trials: u64, split: impl Fn(u64) -> (Dataset, Dataset)) -> f64 {
    let trial = |seed| {
        let (train, test) = split(seed);
        let mut elm = OsElm::new(train.shape(), Config::published(Node::Sigmoid, nodes), seed).unwrap();
        elm.finish_with(&train.samples(), &mut Vec::new()).unwrap();
        test.score(&elm.to_model()).unwrap()
    };
    (0..trials).map(trial).sum::<f64>() / trials as f64
}

fn table_score(file: &str, task: Task, train_rows: usize, nodes: usize, trials: u64) -> f64 {
    let data = testkit::ranges::as_published(Dataset::read(&shipped().join(file), task).unwrap());
    published_score(nodes, trials, |seed| data.shuffled(seed).split_at(train_rows))
}

#[test]
fn the_published_tables_are_reproduced() {
    assert!(table_score("regression/auto-mpg.csv", Task::Regress, 320, 25, 50) <= 0.081);
    assert!(table_score("regression/abalone.csv", Task::Regress, 3000, 25, 10) <= 0.080);
    assert!(table_score("classification/image-segmentation.csv", Task::Classify, 1500, 180, 10) >= 0.938);
}

#[test]
fn nearly_collinear_features_reach_the_published_mackey_glass_error() {
    let data = lagged(&mackey_glass_trapezoidal(6000), &[50, 56, 62, 68]);
    let split = |seed| data.select((100 * seed as usize..).take(4500)).split_at(4000);
    assert!(published_score(120, 10, split) <= 0.020);
}

#[test]
fn forgetting_follows_a_changed_function() {
    let data = flip(6000, 0.05, 0);
    let late_error = |forgetting| {
        let mut elm = untrained(&data, Config { forgetting, ..Config::default() });
        let errors: Vec<f64> =
            data.samples().into_iter().map(|sample| elm.learn(sample).unwrap().error).collect();
        (errors[3500..].iter().map(|error| error * error).sum::<f64>() / 2500.0).sqrt()
    };
    assert!(late_error(0.995) < 0.12 && late_error(1.0) > 0.4);
}
