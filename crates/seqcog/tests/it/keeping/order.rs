//! Tables that are sorted, and larger than the buffer.

use seqcog::limits::SHUFFLE_ROWS;
use seqcog::{DiskShuffle, Options, Trainer, Value};

use crate::rows::*;

/// With a short memory, so that it fits the line of whichever rows come last.
fn forgetful() -> Trainer {
    Trainer::new(["x"], ["y"], Options::learner("linear").set("forgetting", 0.9999)).unwrap()
}

/// A parabola on [−1, 1], from left to right. Its best line is flat, at 1/3.
fn parabola() -> impl Iterator<Item = ([Value<'static>; 1], [Value<'static>; 1])> {
    let rows = SHUFFLE_ROWS * 3 / 2;
    (0..rows).map(move |row| 2.0 * row as f64 / rows as f64 - 1.0).map(|x| ([x.into()], [(x * x).into()]))
}

fn assert_flat(trainer: &mut Trainer) {
    let model = trainer.finish().unwrap();
    assert_eq!(model.tally().rows(), SHUFFLE_ROWS as u64 * 3 / 2);
    for x in [-1.0, 1.0] {
        assert_below((model.predict(&[x.into()]).unwrap().values[0] - 1.0 / 3.0).abs(), 0.02, "an end");
    }
}

#[test]
fn a_sorted_table_is_mixed_in_full() {
    let (mut trainer, mut disk) = (forgetful(), DiskShuffle::default());
    parabola().for_each(|(x, y)| disk.learn(&mut trainer, &x, &y).unwrap());
    disk.deal(&mut trainer, |_| true).unwrap();
    assert_flat(&mut trainer);
    assert_eq!(trainer.take_notes(), [""; 0]);
}

#[test]
fn one_pass_ends_on_all_kinds_of_row_and_says_that_they_were_sorted() {
    let mut trainer = forgetful();
    parabola().for_each(|(x, y)| trainer.learn(&x, &y).unwrap());
    assert_flat(&mut trainer);
    assert!(trainer.take_notes().iter().any(|note| note.contains("sorted by `x`")));
}
