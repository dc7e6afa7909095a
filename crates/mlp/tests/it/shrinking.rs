//! Finding the weights, units and inputs that matter.

use learner::{Hidden, Learner, Predictor, Target, Task};
use mlp::{Mlp, MlpConfig, Shrink};
use testkit::data::Dataset;
use testkit::synthetic;

use crate::{state, trained};

/// `(a or b) and (c or e)` on all 256 rows of eight inputs.
fn boolean() -> Dataset {
    let rows = (0..256).map(|row| {
        let bits @ [a, b, c, _, e, ..]: [bool; 8] = std::array::from_fn(|bit| row >> bit & 1 == 1);
        (bits.map(|bit| if bit { 1.0 } else { -1.0 }).to_vec(), f64::from((a || b) && (c || e)))
    });
    Dataset::new(Task::Classify, rows)
}

/// The distinct sets of inputs that units read, as letters.
fn skeleton(network: &Mlp) -> Vec<String> {
    let Hidden::Neurons { units, .. } = network.model().describe().hidden else { panic!("not a perceptron") };
    assert_eq!(units.len(), network.units());
    let letters =
        |weights: &[f64]| ('a'..).zip(weights).filter(|(_, w)| **w != 0.0).map(|(name, _)| name).collect();
    let mut sets: Vec<String> = units.iter().map(|unit| letters(&unit.input_weights)).collect();
    sets.sort();
    sets.dedup();
    sets
}

fn shrinking(shrink: Shrink) -> MlpConfig {
    MlpConfig { shrink, ..MlpConfig::default() }
}

#[test]
fn both_methods_recover_a_boolean_formula_and_drop_the_other_inputs() {
    for (shrink, seed) in (0..3).flat_map(|seed| [(Shrink::Forgetting, seed), (Shrink::Saliency, seed)]) {
        let network = trained(&boolean().shuffled(seed), shrinking(shrink), seed);
        assert_eq!(skeleton(&network), ["ab", "ce"], "{shrink:?}");
        assert!(network.units() <= 4);
        assert_eq!(boolean().score(&*network.model()), Ok(1.0));
    }
}

#[test]
fn saliency_drops_the_inputs_that_friedmans_function_ignores() {
    let mut data = synthetic::friedman(2000, 1.0, 1);
    data.x.iter_mut().flatten().for_each(|x| *x = (*x - 0.5) * 12f64.sqrt());
    data.y.iter_mut().for_each(|y| *y = (*y - 14.4) / 5.0);
    let (train, test) = data.split_at(1500);
    let network = trained(&train, MlpConfig { units: 10, ..shrinking(Shrink::Saliency) }, 1);
    let used = skeleton(&network).concat();
    assert!(('a'..='j').all(|input| used.contains(input) == (input <= 'e')), "{used}");
    assert!(test.score(&*network.model()).unwrap() * 5.0 < 1.15);
}

#[test]
fn what_was_removed_stays_removed_through_a_save_and_a_new_class() {
    let data = boolean().shuffled(1);
    let saved = state(&trained(&data, shrinking(Shrink::Saliency), 1));
    let mut network = Mlp::new(data.shape(), shrinking(Shrink::Saliency), 1).unwrap();
    network.restore(&saved.reader()).unwrap();
    for (row, x) in data.x.iter().enumerate() {
        network.learn_one(x, Target::Class(row % 3)).unwrap();
    }
    assert_eq!(skeleton(&network), ["ab", "ce"]);
    assert!((data.score(&network).unwrap() - data.score(&*network.model()).unwrap()).abs() < 1e-12);
}
