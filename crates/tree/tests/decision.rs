//! The decision trees on real tables.

use testkit::data::{Dataset, shipped};
use testkit::scaling::standardised_score;
use tree::decision::{id3, mgm_boost};
use tree::learner::{Learner, Shape, Task};

/// By five folds.
fn accuracy<L: Learner>(name: &str, build: impl Fn(Shape) -> L) -> f64 {
    let data = Dataset::read(&shipped().join(format!("classification/{name}.csv")), Task::Classify).unwrap();
    let (data, rows) = (data.shuffled(1), 0..data.y.len());
    let fold = |fold| {
        let [train, test] =
            [false, true].map(|is_test| data.select(rows.clone().filter(|row| (row % 5 == fold) == is_test)));
        standardised_score(&mut build(train.shape()), &train, &test).unwrap() / 5.0
    };
    (0..5).map(fold).sum()
}

#[test]
fn a_tree_is_accurate_and_boosting_more_so() {
    let [images, glass] =
        ["image-segmentation", "glass"].map(|name| accuracy(name, |shape| id3(shape, 1).unwrap()));
    let boosted = accuracy("glass", |shape| mgm_boost(shape, 1).unwrap());
    assert!(images > 0.93 && glass > 0.62 && boosted > 0.70, "{images} {glass} {boosted}");
}
