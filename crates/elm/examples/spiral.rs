//! Two learners each see half of the points on two spirals, and merge into one that tells them apart.

use elm::learner::{Archive, Error, Learner, Predictor, Random, Shape, Target, best_class};
use elm::{Config, OsElm};

fn point(random: &mut Random) -> ([f64; 2], usize) {
    let (class, radius) = (random.below(2), random.between(0.3, 2.0));
    let angle = 4.0 * radius + std::f64::consts::PI * class as f64;
    ([angle.cos(), angle.sin()].map(|side| radius * side + 0.05 * random.normal()), class)
}

fn main() -> Result<(), Error> {
    let mut random = Random::new(1);
    let mut first = OsElm::new(Shape::classifier(2), Config::default(), 0)?;
    let mut second = first.clone();
    for shard in [&mut first, &mut second] {
        for _ in 0..500 {
            let (x, class) = point(&mut random);
            shard.learn_one(&x, Target::Class(class))?;
        }
    }
    first.merge(&Archive::of(|to| second.save(to)).reader(), &[0, 1])?;

    let (model, mut scores, mut right) = (first.to_model(), [0.0; 2], 0);
    for _ in 0..1000 {
        let (x, class) = point(&mut random);
        model.predict(&x, &mut scores)?;
        right += usize::from(best_class(&scores) == Some(class));
    }
    println!("{right} of 1000 new points right, with a ridge of {:.0e}", first.ridge());
    Ok(())
}
