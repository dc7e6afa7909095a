//! Probabilities, skewed amounts, counts and intervals.

use learner::Random;
use seqcog::evaluation::{self, Dataset, Protocol, Scores};
use seqcog::{Model, Options, Stream, StreamOptions, Task};

use crate::rows::*;

/// One row in a hundred is of class 1. The truth is its risk.
fn risks(rows: usize, seed: u64) -> Vec<Row> {
    table(rows, seed, |_, random| {
        let x = [(); 3].map(|()| random.normal());
        let risk = 1.0 / (1.0 + (5.5 - 1.2 * x[0] - 0.8 * x[1]).exp());
        Row { y: f64::from(random.unit() < risk), ..Row::new(x.map(Into::into), risk, 0.0) }
    })
}

#[test]
fn a_rare_class_has_true_probabilities_with_or_without_balance() {
    let (rows, test) = (risks(8000, 1), risks(4000, 2));
    for (learner, balance) in
        [("auto", false), ("auto", true), ("mlp", false), ("mlp", true), ("rules", true)]
    {
        let model = fit(&rows, Options { balance, ..Options::learner(learner) });
        let ratio = |least: f64| {
            let rare = model.class_of(1.0.into()).unwrap();
            let rows = test.iter().filter(|row| row.truth > least);
            rows.clone().map(|row| model.predict(&row.x).unwrap().probabilities[rare]).sum::<f64>()
                / rows.map(|row| row.truth).sum::<f64>()
        };
        let case = format!("{learner}, balance {balance}");
        assert_below(ratio(0.0).ln().abs(), 0.25, &case);
        assert_below(ratio(0.05).ln().abs(), if learner == "auto" { 0.5 } else { 0.8 }, &case);
        let chosen = predictions(&model, &test).iter().sum::<f64>() / 4000.0;
        assert!(if balance { chosen > 0.1 } else { chosen < 0.01 }, "{case}: {chosen}");
    }
}

fn prices(rows: usize, seed: u64) -> Vec<Row> {
    table(rows, seed, |_, random| {
        let x = [(); 3].map(|()| random.normal());
        let mean = (4.0 + 1.2 * x[0] + 0.8 * x[1] + 0.5 * x[2]).exp();
        Row::new(x.map(Into::into), mean, mean * (0.2 * random.normal() - 0.02).exp_m1())
    })
}

fn interval(model: &Model, row: &Row) -> (f64, f64) {
    model.intervals(&model.predict(&row.x).unwrap(), 0.9).unwrap()[0]
}

/// The share of the rows that are `chosen` whose target lies in its interval.
fn coverage(rows: &[Row], intervals: &[(f64, f64)], chosen: impl Fn(&Row) -> bool) -> f64 {
    let rows: Vec<_> = rows.iter().zip(intervals).filter(|(row, _)| chosen(row)).collect();
    rows.iter().filter(|(row, (low, high))| (*low..=*high).contains(&row.y)).count() as f64
        / rows.len() as f64
}

#[test]
fn cheap_and_dear_prices_are_as_near_in_proportion_and_add_up() {
    let (rows, test) = (prices(2000, 1), prices(3000, 2));
    let model = fit(&rows, Options::default());
    let worst = predictions(&model, &test)
        .iter()
        .zip(&test)
        .filter(|(_, row)| row.truth < 10.0)
        .map(|(found, row)| (found / row.truth).ln().abs())
        .fold(0.0, f64::max);
    assert_below(worst, 0.7, "the worst of the cheap");
    let total = predictions(&model, &rows).iter().sum::<f64>() / rows.iter().map(|row| row.y).sum::<f64>();
    assert_below((total - 1.0).abs(), 0.01, "the total");

    let intervals: Vec<_> = test.iter().map(|row| interval(&model, row)).collect();
    assert!(intervals.iter().all(|&(low, _)| low >= 0.0));
    for (case, range) in [("cheap", 0.0..10.0), ("dear", 300.0..f64::MAX)] {
        assert_below((coverage(&test, &intervals, |row| range.contains(&row.truth)) - 0.9).abs(), 0.1, case);
    }
}

#[test]
fn only_a_target_that_has_been_negative_may_be() {
    for (offset, may_fall) in [(0.0, false), (-0.5, true)] {
        let rows = table(400, 1, |_, random| {
            let x = random.unit();
            Row::new([x.into()], 10.0 * x + offset, 0.0)
        });
        let beyond = fit(&rows, Options::default()).predict(&[(-1.0).into()]).unwrap().values[0];
        assert!(if may_fall { beyond < -8.0 } else { beyond == 0.0 }, "{beyond}");
    }
}

#[test]
fn intervals_follow_an_input_that_sets_the_noise() {
    let rows = |seed| {
        table(3000, seed, |_, random| {
            let (x, is_noisy) = (random.normal(), random.below(2));
            Row::new([x.into(), (is_noisy as f64).into()], x, [0.1, 1.0][is_noisy] * random.normal())
        })
    };
    let (model, test) = (fit(&rows(1), Options::default()), rows(2));
    let mut stream = Stream::from_trainer(
        trainer(&test, Options::default()),
        StreamOptions { interval: Some(0.9), ..Default::default() },
    )
    .unwrap();
    let live = |row: &Row| {
        stream
            .step(&row.x, &[row.y.into()])
            .map(|_| stream.intervals().first().copied().unwrap_or_default())
            .unwrap()
    };
    for intervals in
        [test.iter().map(|row| interval(&model, row)).collect::<Vec<_>>(), test.iter().map(live).collect()]
    {
        for kind in [0.0, 1.0] {
            let held = coverage(&test[1000..], &intervals[1000..], |row| row.x[1] == kind.into());
            assert_below((held - 0.9).abs(), 0.05, "a kind of row");
        }
    }
}

#[test]
fn a_count_with_a_tail_is_a_number_and_other_whole_numbers_are_classes() {
    let cases: [(&str, usize, &[usize], Task); 8] = [
        ("rare claims", 0, &[900, 90, 5], Task::Regress),
        ("visits", 0, &[135, 270, 270, 180, 90, 36, 12, 4], Task::Regress),
        ("people in a home", 1, &[280, 340, 160, 130, 60, 20, 8], Task::Regress),
        ("digits", 0, &[100; 10], Task::Classify),
        ("grades", 1, &[10, 150, 400, 200, 12], Task::Classify),
        ("ratings", 1, &[60, 40, 100, 300, 500], Task::Classify),
        ("codes", 1, &[700, 3, 10, 200, 80, 2], Task::Classify),
        ("a rare class", 0, &[990, 10], Task::Classify),
    ];
    for (case, first, counts, task) in cases {
        let values =
            (first..).zip(counts).flat_map(|(value, &count)| std::iter::repeat_n(value as f64, count));
        let rows: Vec<_> =
            values.enumerate().map(|(at, y)| Row::new([(at as f64).sin().into()], y, 0.0)).collect();
        assert_eq!(fit(&rows, Options::learner("linear")).task(), task, "{case}");
    }
}

#[test]
fn copies_of_a_row_do_not_flatter_and_rows_that_are_equal_by_chance_do_not_harm() {
    let accuracy = |rows: Vec<Row>| {
        let mut data = Dataset::new(["a", "b", "c"], ["y"]);
        rows.iter().for_each(|row| data.push(&row.x, &[row.y.into()]).unwrap());
        let found =
            evaluation::evaluate(&data, Protocol::CrossValidation(5), &[Options::default()], |_| ()).unwrap();
        let Scores::Classify { model, .. } = &found[0].as_ref().unwrap().scores else { panic!() };
        model.accuracy
    };
    let flip = |_, random: &mut Random| {
        Row::new([(); 3].map(|()| random.normal().into()), random.below(2) as f64, 0.0)
    };
    assert_below(accuracy(vec![table(200, 1, flip); 4].concat()), 0.6, "coin flips");
    let switches = |_, random: &mut Random| {
        let x = [(); 3].map(|()| random.below(3));
        Row::new(x.map(|x| (x as f64).into()), ((x[0] + x[1] + x[2]) % 2) as f64, 0.0)
    };
    assert_below(1.0 - accuracy(table(400, 1, switches)), 0.1, "27 kinds of row");
}

#[test]
fn a_target_that_is_cut_off_at_zero_does_not_blow_up() {
    let rows = |seed| {
        table(400, seed, |_, random| {
            let x = [(); 2].map(|()| random.normal());
            let sum = 50.0 * (x[0] + x[1] - 1.0);
            Row {
                y: (sum + 3.0 * random.normal()).max(0.0),
                ..Row::new(x.map(Into::into), sum.max(0.0), 0.0)
            }
        })
    };
    assert_below(model_miss(&fit(&rows(1), Options::default()), &rows(2)), 8.0, "a hinge");
    let far = fit(&prices(500, 1), Options::default()).predict(&[9.0.into(); 3]).unwrap().values[0];
    assert_below(far, 1e6, "an exponential, far out");
}
