//! A warm learner allocates only to grow.

use allocation_counter::measure;
use learner::{Learner, Predictor, Task};
use seqcog::registry::{self, Settings};
use testkit::conformance::stream;
use testkit::data::Dataset;

const WARM_ROWS: usize = 2500;
const COUNTED_ROWS: usize = 200;

/// Runs `count` on each learner and task, with the learner warm, and fails if any count is above 0.
fn assert_none(count: impl Fn(&str, &mut dyn Learner, &Dataset) -> u64) {
    let mut failures = Vec::new();
    for entry in registry::all() {
        for &task in entry.tasks {
            let (warm, counted) = stream(task, WARM_ROWS + COUNTED_ROWS, 1).split_at(WARM_ROWS);
            // Stores of rows grow until they are full, so make them as small as each learner allows.
            let stores = entry.parameters.iter().filter(|(name, _)| ["memory", "reserve"].contains(name));
            let build = |rows: u32| {
                let settings = stores.clone().map(|&(name, _)| (name.to_owned(), rows.into())).collect();
                entry.build(&settings, warm.shape(), 0)
            };
            let mut learner = build(2).or_else(|_| build(32)).unwrap();
            warm.samples().into_iter().for_each(|sample| _ = learner.learn(sample).unwrap());
            match count(entry.name, &mut *learner, &counted) {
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
    assert_none(|_, learner, data| {
        allocations_to_predict(learner, data) + allocations_to_predict(&*learner.model(), data)
    });
}

#[test]
fn an_update_that_neither_grows_nor_prunes_allocates_nothing() {
    assert_none(|name, learner, data| {
        let count = |sample| {
            let mut resized = false;
            let counted =
                measure(|| resized = learner.learn(sample).is_ok_and(|step| step.grown + step.pruned > 0));
            u64::from(!resized && counted.count_total > 0)
        };
        // `gain-rbf` refits once for each block of 16 rows or more, and allocates for that.
        let refits = if name == "gain-rbf" { COUNTED_ROWS.div_ceil(16) as u64 } else { 0 };
        data.samples().into_iter().map(count).sum::<u64>().saturating_sub(refits)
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
