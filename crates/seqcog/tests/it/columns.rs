//! What the trainer makes of names, labels, categories and times.

use learner::Random;
use seqcog::{Error, Model, Options, Order, Role, Task, Trainer, Value};
use testkit::synthetic::blobs;

use crate::{answers, train, values};

fn model_of_targets<'a>(targets: impl IntoIterator<Item = Value<'a>>, options: Options) -> Model {
    let mut trainer = Trainer::new(["x"], ["y"], Options { learner: "linear".into(), ..options }).unwrap();
    for (row, target) in targets.into_iter().enumerate() {
        trainer.learn(&[(row as f64).sin().into()], &[target]).unwrap();
    }
    trainer.finish().unwrap()
}

#[test]
fn the_task_follows_from_the_target() {
    let task = |target: fn(usize) -> f64| {
        model_of_targets((0..600).map(|row| target(row).into()), Options::default()).task()
    };
    assert_eq!(task(|row| (row % 3) as f64), Task::Classify);
    assert_eq!(task(|row| (row % 26) as f64), Task::Classify, "evenly spread codes");
    assert_eq!(task(|row| (row as f64).sqrt().floor()), Task::Regress, "a count with a thin tail");
    assert_eq!(task(|row| (row % 3) as f64 / 2.0), Task::Regress);
    assert_eq!(task(|row| row as f64), Task::Regress);
}

#[test]
fn a_sensor_that_sat_on_a_whole_number_turns_out_to_be_a_quantity() {
    let readings = (0..500).map(|row| if row < 300 { 20.0 } else { 20.0 + (row as f64).sin() }.into());
    assert_eq!(
        model_of_targets(readings, Options { order: Order::Live, ..Options::default() }).task(),
        Task::Regress
    );
}

#[test]
fn spellings_of_one_label_are_joined() {
    let labels = |keep_case| {
        let spellings =
            ["Yes", " yes ", "YES", "caf\u{e9}", "cafe\u{301}", "1", "1.0", "+1", "01"].map(Value::Text);
        model_of_targets(spellings, Options { keep_case, ..Options::default() }).labels().join("|")
    };
    assert_eq!(labels(false), "Yes|caf\u{e9}|1|01");
    assert_eq!(labels(true).split('|').count(), 9);
}

#[test]
fn each_column_gets_its_role() {
    let inputs = ["column1", "name", "size", "colour", "site", "notes", "logged", "hour"];
    let mut trainer = Trainer::new(inputs, ["y"], Options::learner("linear")).unwrap();
    let mut random = Random::new(1);
    for row in 0..400 {
        let (name, size, colour) = (format!("private {row}"), random.normal(), random.below(3));
        let [logged, hour] = [(); 2].map(|()| 1.7e9 + 3600.0 * random.below(500) as f64);
        let y = size + colour as f64 + (hour / 86_400.0 * std::f64::consts::TAU).sin();
        let inputs = [
            Value::Number(row as f64),
            Value::Text(&name),
            size.into(),
            ["red", "green", "blue"][colour].into(),
            7.0.into(),
            Value::Missing,
            Value::Time(logged),
            Value::Time(hour),
        ];
        trainer.learn(&inputs, &[y.into()]).unwrap();
    }
    let model = trainer.finish().unwrap();
    use Role::*;
    assert_eq!(model.roles(), [Identifier, Identifier, Number, Category, Constant, Empty, Stamp, Time]);
    let stored = model.to_file().to_bytes().unwrap();
    assert!(!stored.windows(7).any(|window| window == b"private"), "a model must not name its rows");

    let at_six = |colour| {
        let mut row = [Value::Missing; 8];
        (row[2], row[3], row[7]) = (1.0.into(), colour, Value::Time(20_000.25 * 86_400.0));
        model.predict(&row).unwrap()
    };
    assert!((at_six("BLUE".into()).values[0] - 4.0).abs() < 0.01);
    assert_eq!(at_six("mauve".into()).repairs.unseen, 1);
}

#[test]
fn a_refused_row_leaves_no_trace() {
    let mut trainer = Trainer::new(["size", "colour"], ["y"], Options::default()).unwrap();
    trainer.learn(&[1.0.into(), "red".into()], &[0.5.into()]).unwrap();
    let before = trainer.checkpoint();
    for (size, target) in
        [(f64::INFINITY.into(), 1.0.into()), ("large".into(), 1.0.into()), (2.0.into(), "tall".into())]
    {
        assert!(trainer.learn(&[size, "new level".into()], &[target]).unwrap_err().is_bad_row());
    }
    assert!(trainer.learn(&[1.0.into()], &[0.5.into()]).unwrap_err().is_bad_row());
    assert_eq!(trainer.checkpoint(), before);
}

#[test]
fn a_target_of_names_is_refused_at_the_class_limit() {
    let mut trainer = Trainer::new(["x"], ["y"], Options::default()).unwrap();
    let refused =
        (0..2000).position(|row| trainer.learn(&[0.0.into()], &[Value::Text(&format!("n{row}"))]).is_err());
    assert_eq!(refused, Some(seqcog::limits::MAX_CLASSES));
    assert!(matches!(Trainer::new(["x"], ["y"], Options::default()).unwrap().finish(), Err(Error::NoRows)));
}

#[test]
fn balancing_finds_a_rare_class() {
    let mut random = Random::new(1);
    let mut row =
        |rare: bool| (vec![random.normal() + 2.0 * f64::from(rare), random.normal()], f64::from(rare));
    let data = testkit::data::Dataset::new(Task::Classify, (0..3000).map(|at| row(at % 50 == 0)));
    let test = testkit::data::Dataset::new(Task::Classify, (0..200).map(|_| row(true)));
    for learner in ["gain-rbf", "linear", "rules"] {
        let recall = |balance| {
            answers(&train(&data, Options { balance, ..Options::learner(learner) }), &test)
                .iter()
                .sum::<f64>()
                / 200.0
        };
        // The best boundaries find 17% of the rare class unweighted, and 84% weighted.
        assert!(
            recall(false) < 0.45 && recall(true) > 0.65,
            "{learner}: {} and {}",
            recall(false),
            recall(true)
        );
    }
}

#[test]
fn far_from_the_data_probabilities_fall_back_to_the_class_frequencies() {
    let (data, test) = blobs(900, 4, 3, 0.2, 1).split_at(600);
    for learner in ["gain-rbf", "rules", "os-elm", "linear"] {
        let model = train(&data, Options::learner(learner));
        let far = model.predict(&values(&[50.0, 0.0, 0.0, 0.0])).unwrap();
        let gaps = far
            .probabilities
            .iter()
            .zip(model.class_frequencies())
            .map(|(p, frequency)| (p - frequency).abs());
        assert!(far.novelty > 5.0 && gaps.fold(0.0, f64::max) < 0.05, "{learner}: {far:?}");
        assert!(test.x.iter().filter(|x| model.predict(&values(x)).unwrap().novelty > 1.0).count() <= 1);
    }
}

#[test]
fn a_row_is_novel_in_a_gap_although_each_number_is_in_range() {
    let mut random = Random::new(1);
    let diagonal =
        (0..400).map(|_| random.between(-1.0, 1.0)).map(|x| (vec![x, x + 0.01 * (99.0 * x).sin()], x));
    let model = train(&testkit::data::Dataset::new(Task::Regress, diagonal), Options::learner("linear"));
    assert!(model.predict(&values(&[0.8, -0.8])).unwrap().novelty > 1.0);
    assert!(model.predict(&values(&[0.8, 0.8])).unwrap().novelty < 1.0);
}

#[test]
fn several_targets_come_back_in_their_own_units() {
    let mut trainer = Trainer::new(["x"], ["tiny", "huge"], Options::default()).unwrap();
    for x in (0..200).map(|row| (row as f64).sin()) {
        trainer.learn(&[x.into()], &[(1e-6 * x * x).into(), (5e9 + 1e6 * x).into()]).unwrap();
    }
    let values = trainer.finish().unwrap().predict(&[0.5.into()]).unwrap().values;
    assert!((values[0] - 0.25e-6).abs() < 1e-8 && (values[1] - 5.0005e9).abs() < 2e4, "{values:?}");
}
