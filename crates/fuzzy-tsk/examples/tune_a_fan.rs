//! Writes a fan controller by hand, then lets it learn the speeds that its owner chooses.
//!
//! Run it with `cargo run -p fuzzy-tsk --example tune_a_fan`.

use fuzzy_tsk::learner::{Error, Learner, Predictor, Random, Target};
use fuzzy_tsk::{FuzzySet, Interval, RuleBase, Tuner};

fn main() -> Result<(), Error> {
    let [cool, mild, hot] =
        [15.0, 23.0, 31.0].map(|degrees| [(0, FuzzySet::about(degrees, 3.5).give_or_take(0.5))]);
    let guess = RuleBase::builder(1, 1).rule(cool, [0.0]).rule(mild, [0.5]).rule(hot, [1.0]).build()?;

    // This owner wants the fan off below 22 degrees.
    let (mut tuner, mut random) = (Tuner::new(guess.clone(), 1.0)?, Random::new(1));
    for _ in 0..200 {
        let degrees = random.between(12.0, 34.0);
        let chosen = (degrees - 22.0).max(0.0) / 12.0 + 0.03 * random.normal();
        tuner.learn_one(&[degrees], Target::Values(&[chosen]))?;
    }

    println!("degrees  written  learnt  spread of the rules");
    for degrees in [16.0, 22.0, 27.0, 32.0] {
        let (mut written, mut learnt, mut spread) = ([0.0], [0.0], [Interval::default()]);
        guess.predict(&[degrees], &mut written)?;
        tuner.predict(&[degrees], &mut learnt)?;
        tuner.rule_base().spread(&[degrees], &mut spread)?;
        println!(
            "{degrees:7} {:8.2} {:7.2}  {:.2} to {:.2}",
            written[0], learnt[0], spread[0].low, spread[0].high
        );
    }
    Ok(())
}
