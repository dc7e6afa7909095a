//! Short rules under the rehearsal controller.

use fuzzy_tsk::RuleBase;
use fuzzy_tsk::short::{ShortRules, ShortRulesConfig};
use learner::{Learner, Predictor, Random, Rule, Sample, Shape, Target, Task, best_class};
use metacog::rehearsal::{Rehearsal, RehearsalConfig};
use testkit::conformance::{self, Subject};
use testkit::data::{Dataset, shipped};
use testkit::scaling::standardised_score;
use testkit::synthetic;

type Rules = Rehearsal<ShortRules>;

fn limited(shape: Shape, config: ShortRulesConfig) -> Rules {
    Rehearsal::new(ShortRules::new(shape, config).unwrap(), RehearsalConfig::default(), 0).unwrap()
}

fn new(shape: Shape) -> Rules {
    limited(shape, ShortRulesConfig::default())
}

fn rules_of(learner: &Rules) -> Vec<Rule> {
    learner.network().rule_base().rules()
}

fn inputs_used(learner: &Rules) -> Vec<usize> {
    let mut inputs: Vec<_> = rules_of(learner).iter().flat_map(|r| &r.conditions).map(|c| c.input).collect();
    inputs.sort_unstable();
    inputs.dedup();
    inputs
}

fn normal_rows(task: Task, rows: usize, inputs: usize, seed: u64, y: impl Fn(&[f64]) -> f64) -> Dataset {
    let mut random = Random::new(seed);
    let xs = (0..rows).map(|_| (0..inputs).map(|_| random.normal()).collect::<Vec<_>>());
    Dataset::new(task, xs.map(|x| (x.clone(), y(&x))))
}

#[test]
fn conforms() {
    for task in [Task::Classify, Task::Regress] {
        let failures = conformance::check(&Subject {
            task,
            build: &|shape, _| Box::new(new(shape)),
            load: &|from| Ok(Box::new(RuleBase::load(from)?)),
            cap: 64,
        });
        assert!(failures.is_empty(), "{failures:#?}");
    }
}

#[test]
fn noise_columns_stay_out_of_the_rules_for_iris() {
    let iris = Dataset::read(&shipped().join("classification/iris.csv"), Task::Classify).unwrap();
    let (mut noisy, mut random, mut fall) = (iris.clone(), Random::new(1), 0.0);
    noisy.x.iter_mut().for_each(|x| x.extend((0..20).map(|_| random.normal())));
    for seed in 0..5 {
        let [clean, with_noise] = [&iris, &noisy].map(|data| {
            let (train, test) = data.shuffled(seed).split_at(105);
            let mut learner = new(train.shape());
            let accuracy = standardised_score(&mut learner, &train, &test).unwrap();
            assert!(inputs_used(&learner).iter().filter(|&&input| input >= 4).count() <= 2);
            accuracy
        });
        assert!(clean > 0.88);
        fall += (clean - with_noise) / 5.0;
    }
    assert!(fall < 0.03, "{fall}");
}

#[test]
fn exclusive_or_is_found_among_idle_inputs() {
    let rows = |seed| normal_rows(Task::Classify, 1500, 8, seed, |x| f64::from(x[2] * x[5] > 0.0));
    let mut learner = new(Shape::classifier(8));
    rows(1).train(&mut learner).unwrap();
    assert_eq!(inputs_used(&learner), [2, 5]);
    assert!(learner.units() <= 6);
    assert!(rows(2).score(&learner).unwrap() > 0.96);
}

#[test]
fn limits_hold_at_every_row_and_the_best_inputs_fill_them() {
    let rows = |seed| normal_rows(Task::Regress, 1000, 10, seed, |x| 0.8 * x[7] + 0.5 * x[9] + 0.2 * x[0]);
    let config = ShortRulesConfig { max_rules: Some(3), max_conditions: Some(2), ..Default::default() };
    let mut learner = limited(Shape::regressor(10, 1), config);
    let within = |learner: &Rules| {
        learner.units() <= 3 && rules_of(learner).iter().all(|rule| rule.conditions.len() <= 2)
    };
    for sample in rows(1).samples() {
        learner.learn(sample).unwrap();
        assert!(within(&learner));
    }
    learner.finish();
    assert!(within(&learner));
    // Without input 9 the error could not be under 0.5.
    assert!(rows(2).score(&learner).unwrap() < 0.3);
}

#[test]
fn one_input_with_two_answers_gives_their_weighted_shares() {
    for (weight, share) in [(1.0, 0.7), (7.0 / 3.0, 0.5)] {
        let mut learner = new(Shape::classifier(2));
        for row in 0..1000 {
            let (class, weight) = if row % 10 < 7 { (0, 1.0) } else { (1, weight) };
            learner.learn(Sample { x: &[0.0, 0.0], y: Target::Class(class), weight }).unwrap();
            assert!(learner.units() <= 2);
        }
        learner.finish();
        let mut shares = [0.0; 2];
        learner.predict(&[0.0, 0.0], &mut shares).unwrap();
        assert!((shares[0] - share).abs() < 0.04, "{shares:?}");
    }
}

#[test]
fn consequents_are_shares_or_values_that_were_seen() {
    let classes = synthetic::blobs(400, 3, 4, 0.5, 1);
    let mut learner = new(classes.shape());
    classes.train(&mut learner).unwrap();
    for rule in rules_of(&learner) {
        assert!(
            (rule.weights.iter().sum::<f64>() - 1.0).abs() < 1e-9 && rule.weights.iter().all(|&w| w > 0.0)
        );
    }

    let mut learner = new(Shape::regressor(2, 2));
    for x in normal_rows(Task::Regress, 500, 2, 1, |_| 0.0).x {
        learner.learn_one(&x, Target::Values(&[x[0].tanh(), (x[1] * 2.0).cos()])).unwrap();
    }
    learner.finish();
    assert!(rules_of(&learner).iter().flat_map(|rule| &rule.weights).all(|value| value.abs() <= 1.0));
    let mut outputs = [0.0; 2];
    learner.predict(&[0.5, 0.0], &mut outputs).unwrap();
    assert!((outputs[0] - 0.5f64.tanh()).abs() < 0.15 && outputs[1] > 0.8, "{outputs:?}");
}

#[test]
fn a_regression_rules_value_is_near_that_of_its_own_rows() {
    let data = normal_rows(Task::Regress, 1000, 3, 1, |x| 0.8 * x[0] + 0.6 * x[1]);
    let [blended, clear] = [0.0, 1.0].map(|clarity| {
        let mut learner = limited(data.shape(), ShortRulesConfig { clarity, ..Default::default() });
        data.train(&mut learner).unwrap();
        let (model, rules) = (learner.model(), rules_of(&learner));
        let mut firings = vec![0.0; rules.len()];
        let squares = data.x.iter().zip(&data.y).map(|(x, y)| {
            model.firings(x, &mut firings).unwrap();
            (rules[best_class(&firings).unwrap()].weights[0] - y).powi(2)
        });
        (squares.sum::<f64>() / 1000.0).sqrt()
    });
    assert!(clear < 0.75 * blended, "{clear} against {blended}");
}

#[test]
fn a_rare_class_that_comes_last_gets_a_rule() {
    let mut learner = new(Shape::classifier(4));
    let mut data = normal_rows(Task::Classify, 3015, 4, 1, |x| f64::from(x[0] > 0.0));
    for row in 3000..3015 {
        (data.x[row][3], data.y[row]) = (5.0 + 0.3 * data.x[row][3], 2.0);
    }
    data.train(&mut learner).unwrap();
    let mut shares = [0.0; 3];
    learner.predict(&[0.3, 0.0, 0.0, 5.0], &mut shares).unwrap();
    assert_eq!(best_class(&shares), Some(2));
    assert!(data.score(&learner).unwrap() > 0.98);
}

#[test]
fn wide_rows_are_told_apart() {
    let data = normal_rows(Task::Classify, 36, 240, 1, |x| f64::from(x[100] > 0.0));
    let mut learner = new(data.shape());
    data.train(&mut learner).unwrap();
    assert!(data.score(&learner).unwrap() > 0.9);
}
