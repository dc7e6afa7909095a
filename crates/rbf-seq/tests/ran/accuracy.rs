//! One-pass test RMSE, as means over ten seeds.

use learner::{Learner, Task};
use rbf_seq::ran::{Benchmark, Preset, Ran};
use testkit::data::{Dataset, shipped};
use testkit::scaling::standardised_score;
use testkit::synthetic;

use crate::trained;

type Problem = fn(Preset, u64) -> f64;

/// Each problem, with the most error that the default may have on it.
const PROBLEMS: [(&str, Problem, f64); 7] = [
    ("abalone", abalone, 0.079),
    ("Mackey-Glass", mackey_glass, 0.025),
    ("Friedman", |preset, seed| holdout(preset, synthetic::friedman(4000, 1.0, seed).split_at(3000)), 1.75),
    (
        "sinc",
        |preset, seed| holdout(preset, (synthetic::sinc(2000, 0.05, seed), synthetic::sinc(1000, 0.0, 99))),
        0.04,
    ),
    (
        "Hermite",
        |preset, seed| holdout(preset, (synthetic::hermite(200, 0.0, seed), synthetic::hermite_grid(200))),
        0.04,
    ),
    ("moving", |preset, seed| tracking(preset, &synthetic::moving(6000, 0.05, seed)), 0.14),
    ("flip", |preset, seed| tracking(preset, &synthetic::flip(6000, 0.05, seed)), 0.15),
];

fn holdout(preset: Preset, (train, test): (Dataset, Dataset)) -> f64 {
    standardised_score(&mut Ran::new(train.shape(), preset.config()).unwrap(), &train, &test).unwrap()
}

/// With the target scaled to [0, 1].
fn abalone(preset: Preset, seed: u64) -> f64 {
    let data = Dataset::read(&shipped().join("regression/abalone.csv"), Task::Regress).unwrap();
    holdout(preset, data.shuffled(seed).split_at(3000)) / 28.0
}

fn mackey_glass(preset: Preset, seed: u64) -> f64 {
    holdout(preset, mackey_glass_split(seed))
}

fn mackey_glass_split(seed: u64) -> (Dataset, Dataset) {
    let rows = synthetic::lagged(&synthetic::mackey_glass_trapezoidal(5600), &[50, 56, 62, 68]);
    rows.select((100 * seed as usize..).take(4500)).split_at(4000)
}

/// Each of the last 2,500 rows is predicted before it is learnt.
fn tracking(preset: Preset, data: &Dataset) -> f64 {
    let (early, late) = data.split_at(3500);
    let mut ran = trained(&early, preset.config());
    let squares = late.samples().into_iter().map(|row| ran.learn(row).unwrap().error.powi(2));
    (squares.sum::<f64>() / 2500.0).sqrt()
}

fn mean(problem: Problem, preset: Preset) -> f64 {
    (0..10).map(|seed| problem(preset, seed)).sum::<f64>() / 10.0
}

#[test]
fn the_default_meets_its_bounds() {
    for (name, problem, bound) in PROBLEMS {
        let error = mean(problem, Preset::EkfRbf);
        assert!(error <= bound, "{name}: {error}");
    }
}

#[test]
fn the_classic_forms_are_near_or_below_the_published_errors() {
    // Liang, Huang, Saratchandran and Sundararajan (2006). Our GAP-RBF falls short of theirs.
    let (train, test) = mackey_glass_split(0);
    for (preset, bound) in [
        (Preset::Ran, 0.0466),
        (Preset::RanEkf, 0.024),
        (Preset::Mran, 0.0337),
        (Preset::GapRbf, 1.6 * 0.0368),
    ] {
        let error = test.score(&trained(&train, preset.classic(Benchmark::MackeyGlass))).unwrap();
        assert!(error < bound, "{preset:?}: {error}");
    }
}

#[test]
#[ignore = "prints the table of docs/learners/ran.md"]
fn table() {
    println!("| | {} |", PROBLEMS.map(|(name, ..)| name).join(" | "));
    for preset in Preset::ALL {
        let errors = PROBLEMS.map(|(_, problem, _)| format!("{:.4}", mean(problem, preset)));
        println!("| {preset:?} | {} |", errors.join(" | "));
    }
}
