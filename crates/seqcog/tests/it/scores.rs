use learner::Random;
use seqcog::evaluation::{self, ClassScorer, Dataset, Protocol, Scores, ValueScorer};
use seqcog::{Options, Task};
use testkit::synthetic::friedman;

use crate::{train, values};

fn close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
}

#[test]
fn class_scores_match_a_worked_example() {
    let mut scorer = ClassScorer::default();
    for (truth, predicted, confidence) in [(0, 0, 0.95), (0, 0, 0.95), (0, 1, 0.65), (1, 1, 0.65)] {
        scorer.add(
            truth,
            Some(predicted),
            confidence,
            if truth == predicted { confidence } else { 1.0 - confidence },
        );
    }
    let scores = scorer.scores();
    close(scores.accuracy, 0.75);
    close(scores.balanced_accuracy, 5.0 / 6.0);
    close(scores.geometric_mean, (2.0_f64 / 3.0).sqrt());
    close(scores.log_loss, -(0.95_f64 * 0.95 * 0.35 * 0.65).ln() / 4.0);
    close(scores.calibration_error, 0.5 * 0.05 + 0.5 * 0.15);
    let confusion = scorer.confusion(&["10".into(), "9".into()]);
    assert_eq!(
        (confusion.labels, confusion.matrix),
        (vec!["9".into(), "10".into()], vec![vec![1, 0], vec![1, 2]])
    );
}

#[test]
fn value_scores_match_a_worked_example() {
    let mut scorer = ValueScorer::default();
    [(3.0, 2.5), (-0.5, 0.0), (2.0, 2.0), (7.0, 8.0)]
        .into_iter()
        .for_each(|(truth, value)| scorer.add(truth, value));
    let scores = scorer.scores();
    close(scores.rmse, 0.375_f64.sqrt());
    close(scores.mae, 0.5);
    close(scores.r2, 1.0 - 1.5 / 29.1875);
}

#[test]
fn cross_validation_scores_random_labels_at_chance() {
    let (mut data, mut random) = (Dataset::new(["a", "b"], ["y"]), Random::new(1));
    for _ in 0..600 {
        data.push(&values(&[random.normal(), random.normal()]), &[["no", "yes"][random.below(2)].into()])
            .unwrap();
    }
    // With so many nodes and no ridge, any row that leaked into training would be remembered.
    let memoriser = Options::learner("os-elm").set("nodes", 400).set("sharpness", 10).set("ridge", 1e-8);
    let result = evaluation::evaluate(&data, Protocol::CrossValidation(3), &[memoriser], drop)
        .unwrap()
        .remove(0)
        .unwrap();
    let Scores::Classify { model, baseline, .. } = result.scores else { panic!("the labels are text") };
    assert!(
        result.rows == 600
            && (model.accuracy - 0.5).abs() < 0.07
            && (baseline.log_loss - 2.0_f64.ln()).abs() < 0.01
    );
}

#[test]
fn intervals_of_a_frozen_model_hold_their_share() {
    let (data, test) = friedman(4000, 1.0, 1).split_at(2000);
    for learner in ["gain-rbf", "os-elm", "ekf-rbf"] {
        let model = train(&data, Options::learner(learner));
        let holds = |(x, y): (&Vec<f64>, &f64)| {
            let (low, high) = model.intervals(&model.predict(&values(x)).unwrap(), 0.9).unwrap()[0];
            f64::from((low..=high).contains(y))
        };
        let coverage = test.x.iter().zip(&test.y).map(holds).sum::<f64>() / 2000.0;
        assert!((0.87..=0.935).contains(&coverage), "{learner}: {coverage}");
    }
}

#[test]
fn a_model_recognises_its_training_rows() {
    let (data, fresh) = friedman(6000, 1.0, 1).split_at(3000);
    let model = train(&data, Options { task: Some(Task::Regress), ..Options::learner("linear") });
    let share = |data: &testkit::data::Dataset| {
        let mut overlap = model.overlap();
        data.x.iter().zip(&data.y).for_each(|(x, &y)| overlap.add(&values(x), &[y.into()]).unwrap());
        overlap.trained_share()
    };
    assert_eq!((share(&data), share(&fresh)), (1.0, 0.0));
    assert!((share(&friedman(6000, 1.0, 1)) - 0.5).abs() < 0.15, "half of these were trained on");
}

#[test]
fn the_default_learner_finds_a_weak_signal_spread_over_many_inputs() {
    let mut data = testkit::synthetic::blobs(7000, 200, 200, 1.8, 1).shuffled(1);
    data.y.iter_mut().for_each(|cluster| *cluster %= 4.0);
    let (data, test) = data.split_at(6000);
    let error =
        crate::error(Task::Classify, &crate::answers(&train(&data, Options::default()), &test), &test.y);
    assert!(error < 0.62, "{error}, where chance gives 0.75");
}
