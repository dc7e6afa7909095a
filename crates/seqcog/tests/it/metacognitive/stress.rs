use learner::{Archive, Hidden, Learner, Random, Shape, Target, Task, best_class};
use metacog::cognitive::{Filtering, Growth};
use metacog::threshold::{ThresholdConfig, ThresholdController};
use rbf_seq::cognitive::{FilteredConfig, RbfNetwork};
use serde_json::{Value, json};
use testkit::conformance::stream;
use testkit::synthetic::ripple;

use super::{all, build, predict};

fn shape(task: Task, inputs: usize) -> Shape {
    if task == Task::Classify { Shape::classifier(inputs) } else { Shape::regressor(inputs, 1) }
}

fn state(learner: &dyn Learner) -> Archive {
    Archive::of(|to| learner.save(to))
}

fn assert_widths_positive(name: &str, learner: &dyn Learner) {
    let widths: Vec<f64> = match learner.model().describe().hidden {
        Hidden::Gaussians { units, .. } => units.iter().map(|unit| unit.width).collect(),
        Hidden::Rules(rules) => rules.iter().map(|rule| rule.conditions[0].deviation).collect(),
        other => panic!("{other:?}"),
    };
    assert!(widths.iter().all(|width| (1e-9..1e9).contains(width)), "{name}: {widths:?}");
}

/// Class 0 seven times in ten, or a normal value.
fn learn_noise(learner: &mut dyn Learner, x: &[f64], random: &mut Random) {
    match learner.shape().task {
        Task::Classify => learner.learn_one(x, Target::Class(usize::from(random.unit() > 0.7))),
        Task::Regress => learner.learn_one(x, Target::Values(&[0.3 * random.normal()])),
    }
    .unwrap();
}

#[test]
fn one_input_with_random_labels_makes_one_unit_for_each_class() {
    for (entry, task) in all() {
        let (mut learner, mut random) = (build(entry.name, &json!({}), shape(task, 2)), Random::new(1));
        for rows in [1000, 99_000] {
            (0..rows).for_each(|_| learn_noise(&mut *learner, &[0.0, 0.0], &mut random));
            learner.finish();
            assert_widths_positive(entry.name, &*learner);
            assert_eq!(learner.units(), learner.shape().outputs, "{}", entry.name);
            assert!(state(&*learner).bytes() < 100_000, "{}", entry.name);
            if (entry.defaults)(task).contains_key("ridge") {
                assert_eq!(best_class(&predict(&*learner, &[0.0, 0.0])), Some(0), "{}", entry.name);
            }
        }
    }
}

#[test]
fn a_million_rows_of_noise_stay_within_the_caps() {
    for (entry, task) in all() {
        let mut settings = json!({"max_units": 4, "reserve": 20});
        if (entry.defaults)(task).contains_key("memory") {
            settings["memory"] = 50.into();
        }
        let (mut learner, mut random) = (build(entry.name, &settings, shape(task, 1)), Random::new(2));
        for _ in 0..1_000_000 {
            learn_noise(&mut *learner, &[random.between(-1.0, 1.0)], &mut random);
        }
        assert_widths_positive(entry.name, &*learner);
        assert!(learner.units() <= 4 && state(&*learner).bytes() < 4000, "{}", entry.name);
    }
}

#[test]
fn a_stuck_input_does_not_wind_the_filters_up() {
    let (before, after) = (ripple(2000, 0.05, 1), ripple(1000, 0.05, 2));
    let radial = FilteredConfig {
        growth: Growth { max_units: 10, ..Growth::default() },
        filtering: Filtering { nearest_only: false, noise: 0.01, ..Filtering::default() },
    };
    let radial = RbfNetwork::filtered(before.shape(), radial).unwrap();
    let radial: Box<dyn Learner> =
        Box::new(ThresholdController::new(radial, ThresholdConfig::mcfis_regressor()).unwrap());
    let fuzzy =
        ["mcfis", "mcit2fis"].map(|name| (name, build(name, &json!({"max_units": 10}), before.shape())));
    for (name, mut learner) in fuzzy.into_iter().chain([("the network of mcnn", radial)]) {
        let mut random = Random::new(3);
        before.train(&mut *learner).unwrap();
        for _ in 0..100_000 {
            learner.learn_one(&before.x[0], Target::Values(&[before.y[0] + 0.05 * random.normal()])).unwrap();
        }
        assert_widths_positive(name, &*learner);
        let saved = state(&*learner);
        let [starts, triangle] = ["starting_variances", "covariances"]
            .map(|name| saved.reader().section("network").all_reals(name).unwrap());
        for (i, &start) in starts.iter().enumerate() {
            assert!((0.0..=start).contains(&triangle[i * (i + 3) / 2]), "{name}: variance {i}");
        }
        let errors = after.samples().into_iter().map(|sample| learner.learn(sample).unwrap().error);
        assert!(errors.fold(0.0, f64::max) < 3.0, "{name}");
    }
}

#[test]
fn few_rows_of_many_inputs_are_told_apart() {
    for (entry, task) in all().filter(|&(_, task)| task == Task::Classify) {
        let (mut learner, mut random) = (build(entry.name, &json!({}), shape(task, 240)), Random::new(4));
        let mut row =
            |class: usize| (0..240).map(|_| 0.3 * class as f64 + 0.4 * random.normal()).collect::<Vec<_>>();
        for class in [0, 1].repeat(18) {
            learner.learn_one(&row(class), Target::Class(class)).unwrap();
        }
        learner.finish();
        let right = [0, 1]
            .repeat(20)
            .into_iter()
            .filter(|&class| best_class(&predict(&*learner, &row(class))) == Some(class));
        assert!(right.count() >= 32, "{}", entry.name);
    }
}

/// Each field in turn loses a value, or has its first value replaced.
#[test]
fn a_damaged_state_is_refused_or_harmless() {
    for (entry, task) in all() {
        let data = stream(task, 30, 1);
        let fresh = || build(entry.name, &json!({}), data.shape());
        let mut learner = fresh();
        data.train(&mut *learner).unwrap();
        let sound = serde_json::to_value(state(&*learner)).unwrap();
        let mut refused = 0;
        for name in sound.as_object().unwrap().keys() {
            for value in [
                None,
                Some(json!(0)),
                Some(json!(3)),
                Some(json!(u64::MAX)),
                Some(json!(-1e140)),
                Some(json!(1e308)),
            ] {
                let mut damaged = sound.clone();
                let field = damaged[name].as_object_mut().unwrap().values_mut().next();
                match (field, value) {
                    (Some(Value::Array(values)), None) => drop(values.pop()),
                    (Some(Value::Array(values)), Some(value)) if !values.is_empty() => values[0] = value,
                    _ => continue,
                }
                let (Ok(damaged), mut learner) = (serde_json::from_value::<Archive>(damaged), fresh()) else {
                    continue;
                };
                if learner.restore(&damaged.reader()).is_err() {
                    refused += 1;
                    continue;
                }
                data.train(&mut *learner).unwrap();
                assert!(
                    predict(&*learner, &data.x[0]).iter().all(|output| output.is_finite()),
                    "{} {name}",
                    entry.name
                );
            }
        }
        assert!(refused > 20, "{}", entry.name);
    }
}
