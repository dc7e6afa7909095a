//! Grows a network on the Hermite function, and prints its units and a few predictions.

use rbf_seq::learner::{Error, Learner, Predictor, Random, Shape, Target};
use rbf_seq::ran::{Ran, RanConfig};

fn hermite(x: f64) -> f64 {
    1.1 * (1.0 - x + 2.0 * x * x) * (-x * x / 2.0).exp()
}

fn main() -> Result<(), Error> {
    let mut ran = Ran::new(Shape::regressor(1, 1), RanConfig::default())?;
    let mut random = Random::new(1);
    for _ in 0..500 {
        let x = random.between(-4.0, 4.0);
        ran.learn_one(&[x], Target::Values(&[hermite(x)]))?;
    }

    for unit in ran.network().iter() {
        println!("unit at {:5.2}: width {:.2}, weight {:5.2}", unit.centre[0], unit.width, unit.weights[0]);
    }
    let mut y = [0.0];
    for x in [-3.0, -1.0, 0.0, 2.0] {
        ran.predict(&[x], &mut y)?;
        println!("f({x}) = {:.3}; the true value is {:.3}", y[0], hermite(x));
    }
    Ok(())
}
