//! The recurrent networks, Rosenblatt's perceptron, and lateral links.

use learner::{Learner, Random, Shape, Target, Task};
use mlp::recurrent::{Feedback, Recurrent, RecurrentConfig};
use mlp::{AveragedPerceptron, Mlp, MlpConfig};
use testkit::data::{Dataset, shipped};
use testkit::scaling::standardised_score;
use testkit::synthetic::lagged;

fn narma_10(rows: usize) -> Dataset {
    let mut random = Random::new(1);
    let (u, mut y) = (Vec::from_iter((0..rows + 200).map(|_| random.between(0.0, 0.5))), vec![0.2; 10]);
    for t in 10..u.len() {
        y.push(y[t - 1] * (0.3 + 0.05 * y[t - 10..].iter().sum::<f64>()) + 1.5 * u[t - 1] * u[t - 10] + 0.1);
    }
    Dataset::new(Task::Regress, u.into_iter().zip(y).skip(200).map(|(u, y)| (vec![u], y)))
}

#[test]
fn recurrent_networks_simulate_narma_10_from_its_input_alone() {
    let (train, test) = narma_10(5000).split_at(4000);
    let (mean, deviation) = (0.38, 0.11);
    for (feedback, bound) in [(Feedback::Hidden, 0.008), (Feedback::Output, 0.02), (Feedback::Both, 0.008)] {
        let config = RecurrentConfig { feedback, ..RecurrentConfig::default() };
        let mut network = Recurrent::new(train.shape(), config, 1).unwrap();
        let scaled = |x: &[f64]| [(x[0] - 0.25) / 0.144];
        for (x, y) in train.x.iter().zip(&train.y) {
            network.learn_one(&scaled(x), Target::Values(&[(y - mean) / deviation])).unwrap();
        }
        network.finish();
        let (model, mut state, mut output) = (network.model(), Vec::new(), [0.0]);
        let errors = test.x.iter().zip(&test.y).map(|(x, y)| {
            model.advance(&scaled(x), &mut state, &mut output).unwrap();
            (mean + deviation * output[0] - y).powi(2)
        });
        // The run starts from rest, and the plant does not.
        let error = (errors.skip(50).sum::<f64>() / 950.0).sqrt();
        println!("{feedback:?}: {error:.4}");
        assert!(error < bound, "{feedback:?}: {error}");
    }
}

#[test]
fn the_perceptron_learns_and_as_by_hand() {
    let mut perceptron = AveragedPerceptron::new(Shape { outputs: 2, ..Shape::classifier(2) }).unwrap();
    for [a, b] in [[0, 0], [0, 1], [1, 0], [1, 1]].repeat(10) {
        perceptron.learn_one(&[a as f64, b as f64], Target::Class(a & b)).unwrap();
    }
    assert_eq!(perceptron.weights(1), Some(&[-4.0, 3.0, 2.0][..]));
}

#[test]
fn one_pass_of_the_perceptron_segments_images() {
    let data = Dataset::read(&shipped().join("classification/image-segmentation.csv"), Task::Classify);
    let (train, test) = data.unwrap().shuffled(1).split_at(1617);
    let score = standardised_score(&mut AveragedPerceptron::new(train.shape()).unwrap(), &train, &test);
    assert!(score.unwrap() > 0.87);
}

#[test]
fn four_chained_units_predict_sunspots() {
    let years = Dataset::read(&shipped().join("series/sunspots-yearly.csv"), Task::Regress).unwrap();
    // The test years are 1921 to 1979.
    let (train, test) = lagged(&years.y[..280], &Vec::from_iter(1..=12)).split_at(221 - 12);
    // Many small steps stand in for the gradient descent on all rows that the chain was made for.
    let descent =
        MlpConfig { method: mlp::Method::Sgd, learning_rate: 0.002, passes: 770, ..MlpConfig::default() };
    let config = MlpConfig { units: 4, lateral: true, ..descent };
    let score =
        |seed| standardised_score(&mut Mlp::new(train.shape(), config.clone(), seed).unwrap(), &train, &test);
    let error = (0..5).map(|seed| score(seed).unwrap() / 5.0).sum::<f64>();
    assert!(error < 21.0, "{error}");
}
