use fuzzy_tsk::{FuzzySet, Reduction, RuleBase, Tuner};
use learner::{Archive, Learner, Model, Random, Sample, Target};

use crate::assert_near;

fn guess() -> RuleBase {
    let [left, right] = [-1.0, 1.0].map(|centre| [(0, FuzzySet::about(centre, 0.8).give_or_take(0.1))]);
    RuleBase::builder(1, 1).rule(left, [0.5]).rule(right, [-3.0..=-1.0]).build().unwrap()
}

#[test]
fn consequents_equal_the_ridge_solution_about_the_guess_across_a_restart() {
    let (mut tuner, mut random) = (Tuner::new(guess(), 2.0).unwrap(), Random::new(1));
    let (mut a, mut b) = ([[2.0, 0.0], [0.0, 2.0]], [2.0 * 0.5, 2.0 * -2.0]);
    for _ in 0..30 {
        let (x, y, weight, mut h) = ([random.normal()], random.normal(), random.between(0.5, 2.0), [0.0; 2]);
        tuner.learn(Sample { x: &x, y: Target::Values(&[y]), weight }).unwrap();
        guess().firings(&x, &mut h).unwrap();
        for i in 0..2 {
            b[i] += weight * h[i] * y;
            a[i] = [0, 1].map(|j| a[i][j] + weight * h[i] * h[j]);
        }
        let saved = Archive::of(|to| tuner.save(to));
        tuner = Tuner::new(guess(), 2.0).unwrap();
        tuner.restore(&saved.reader()).unwrap();
    }
    let (rules, determinant) = (tuner.rule_base().rules(), a[0][0] * a[1][1] - a[0][1] * a[1][0]);
    assert_near(rules[0].weights[0], (b[0] * a[1][1] - b[1] * a[0][1]) / determinant, 1e-12);
    assert_near(rules[1].weights[0], (b[1] * a[0][0] - b[0] * a[1][0]) / determinant, 1e-12);
}

#[test]
fn a_reduction_that_is_not_linear_is_refused() {
    assert!(Tuner::new(guess().with_reduction(Reduction::KarnikMendel), 1.0).is_err());
}
