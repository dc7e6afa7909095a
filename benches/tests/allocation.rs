//! A warm learner allocates only to grow.

use allocation_counter::measure;
use learner::{Learner, Predictor, Task};
use seqcog::registry::{self, Settings};
use testkit::conformance::stream;
use testkit::data::Dataset;

/// No revision, which fits afresh, falls among the rows that follow these.
const WARM_ROWS: usize = 2500;
const COUNTED_ROWS: usize = 150;

/// The memory of `gain-rbf`. Its reviews, which allocate, then come near rows 2,100 and 4,200, and
/// so miss the counted rows.
const MAX_ROWS: u32 = 256;

/// Runs `count` on each learner and task, with the learner warm, and fails if any count is above 0.
fn assert_none(count: impl Fn(&mut dyn Learner, &Dataset) -> u64) {
    let mut failures = Vec::new();
    for entry in registry::all() {
        for &task in entry.tasks {
            let (warm, counted) = stream(task, WARM_ROWS + COUNTED_ROWS, 1).split_at(WARM_ROWS);
            // Stores of rows grow until they are full, so make them small.
            let build = |rows: u32| {
                let limit = |&(name, _): &(&str, _)| match name {
                    "memory" | "reserve" => Some((name.to_owned(), rows.into())),
                    "max_rows" => Some((name.to_owned(), MAX_ROWS.into())),
                    _ => None,
                };
                let settings = entry.parameters.iter().filter_map(limit).collect();
                entry.build(&settings, warm.shape(), 0)
            };
            let mut learner = build(2).or_else(|_| build(32)).unwrap();
            warm.samples().into_iter().for_each(|sample| _ = learner.learn(sample).unwrap());
            match count(&mut *learner, &counted) {
                0 => {}
                count => failures.push(format!("{}, {task}: {count}", entry.name)),
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

fn allocations_to_predict(predictor: &dyn Predictor, data: &Dataset) -> u64 {
    let (xs, width) = (data.x.concat(), predictor.shape().outputs);
    let mut outputs = vec![0.0; data.y.len() * width];
    let mut predict = || {
        data.x.iter().for_each(|x| predictor.predict(x, &mut outputs[..width]).unwrap());
        predictor.predict_batch(&xs, &mut outputs).unwrap();
    };
    predict();
    measure(predict).count_total
}

#[test]
fn predicting_allocates_nothing() {
    assert_none(|learner, data| {
        allocations_to_predict(learner, data) + allocations_to_predict(&*learner.model(), data)
    });
}

#[test]
fn an_update_that_neither_grows_nor_prunes_allocates_nothing() {
    assert_none(|learner, data| {
        let count = |sample| {
            let mut resized = false;
            let counted =
                measure(|| resized = learner.learn(sample).is_ok_and(|step| step.grown + step.pruned > 0));
            u64::from(!resized && counted.count_total > 0)
        };
        data.samples().into_iter().map(count).sum()
    });
}

#[test]
fn least_squares_chunks_and_forgetting_allocate_nothing() {
    let data = stream(Task::Classify, 700, 1);
    let samples = data.samples();
    for (name, value) in [("ridge", 0.1), ("forgetting", 0.99)] {
        let settings = Settings::from_iter([(name.to_owned(), value.into())]);
        let mut learner = registry::find("os-elm").unwrap().build(&settings, data.shape(), 0).unwrap();
        let mut steps = Vec::with_capacity(samples.len());
        learner.learn_chunk(&samples[..500], &mut steps).unwrap();
        assert_eq!(
            measure(|| learner.learn_chunk(&samples[500..], &mut steps).unwrap()).count_total,
            0,
            "{name}"
        );
    }
}
