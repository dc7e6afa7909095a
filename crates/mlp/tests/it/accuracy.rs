//! Test errors on known problems.

use learner::{Predictor, Task};
use mlp::{Layout, Method, Mlp, MlpConfig, Shrink};
use testkit::data::{Dataset, shipped};
use testkit::scaling::standardised_score;
use testkit::synthetic;

use crate::one_pass;

/// x(t + 6) from x(t − 18), x(t − 12), x(t − 6) and x(t), with 8 units: one pass over 2,000 rows from
/// t = 124, then the median RMSE on the next 500 over five seeds.
fn mackey_glass(config: &MlpConfig) -> f64 {
    let rows = synthetic::lagged(&synthetic::mackey_glass(2630)[106..], &[24, 18, 12, 6]);
    let (train, test) = rows.split_at(2000);
    let mut errors = [0, 1, 2, 3, 4].map(|seed| {
        let mut network = Mlp::new(train.shape(), MlpConfig { units: 8, ..config.clone() }, seed).unwrap();
        standardised_score(&mut network, &train, &test).unwrap()
    });
    errors.sort_by(f64::total_cmp);
    errors[2]
}

/// `--nocapture` prints the table of docs/learners/mlp.md.
#[test]
fn one_pass_predicts_mackey_glass() {
    let method = |method| MlpConfig { method, ..one_pass() };
    let neuron = MlpConfig { layout: Layout::Neuron, ..one_pass() };
    let errors = [
        ("rpe", one_pass(), 0.012),
        ("sgd", method(Method::Sgd), 0.09),
        ("rlm", method(Method::Rlm), 0.012),
        ("hrpe", method(Method::Hrpe), 0.012),
        ("hrlm", method(Method::Hrlm), 0.012),
        ("bfgs", method(Method::Bfgs), 0.007),
        ("rpe with a link", MlpConfig { link: true, ..one_pass() }, 0.012),
        ("rpe by layer", MlpConfig { layout: Layout::Layer, ..one_pass() }, 0.012),
        ("rpe by neuron", neuron.clone(), 0.03),
        ("rpe by neuron, own s", MlpConfig { shared_innovation: false, ..neuron }, 0.03),
        ("rpe, window 20", MlpConfig { window: 20, ..one_pass() }, 0.04),
        ("sgd, window 20", MlpConfig { window: 20, ..method(Method::Sgd) }, 0.09),
        // Too much momentum for an ordered series, but it must not diverge: the mean scores 0.23.
        ("sgd, momentum 0.9", MlpConfig { momentum: 0.9, ..method(Method::Sgd) }, 0.23),
    ]
    .map(|(name, config, bound)| {
        let error = mackey_glass(&config);
        println!("| {name} | {error:.4} |");
        assert!(error <= bound, "{name}");
        error
    });
    assert!(5.0 * errors[0] <= errors[1]);
}

#[test]
fn the_default_beats_a_linear_model_on_real_data() {
    let score = |file: &str, task, train| {
        let (train, test) = Dataset::read(&shipped().join(file), task).unwrap().shuffled(1).split_at(train);
        let mut network = Mlp::new(train.shape(), MlpConfig::default(), 1).unwrap();
        standardised_score(&mut network, &train, &test).unwrap()
    };
    // Least squares scores about 0.83 and 3.4.
    assert!(score("classification/image-segmentation.csv", Task::Classify, 1500) > 0.95);
    assert!(score("regression/auto-mpg.csv", Task::Regress, 280) < 3.1);
}

#[test]
#[ignore = "prints the table of real data in docs/learners/mlp.md"]
fn table() {
    let base = MlpConfig::default;
    let configs = [
        base(),
        one_pass(),
        MlpConfig { method: Method::Sgd, ..base() },
        MlpConfig { shrink: Shrink::Forgetting, ..base() },
        MlpConfig { shrink: Shrink::Saliency, ..base() },
    ];
    let classes = ["iris", "wine", "heart", "glass", "vehicle", "image-segmentation"]
        .map(|name| (name, Task::Classify));
    for (name, task) in classes.into_iter().chain(["auto-mpg", "abalone"].map(|name| (name, Task::Regress))) {
        let data = Dataset::read(&shipped().join(format!("{task}/{name}.csv")), task).unwrap();
        let cells = configs.each_ref().map(|config| {
            let (mut score, mut units) = (0.0, 0.0);
            for seed in 0..3 {
                let (train, test) = data.shuffled(seed).split_at(data.y.len() * 7 / 10);
                let mut network = Mlp::new(train.shape(), config.clone(), seed).unwrap();
                score += standardised_score(&mut network, &train, &test).unwrap() / 3.0;
                units += network.units() as f64 / 3.0;
            }
            if config.shrink == Shrink::None {
                format!("{score:.3}")
            } else {
                format!("{score:.3} ({units:.0})")
            }
        });
        println!("| {name} | {} |", cells.join(" | "));
    }
}
