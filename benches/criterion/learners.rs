//! Every registered learner: a pass over some rows, and predicting them.

use std::cell::LazyCell;

use criterion::{Criterion, Throughput};
use learner::Task;
use seqcog::registry::{self, Settings};
use testkit::scaling::standardised;
use testkit::synthetic::{blobs, friedman};

pub fn bench(criterion: &mut Criterion) {
    let sets = [
        blobs(500, 4, 3, 0.8, 0),
        blobs(4000, 4, 3, 0.8, 0),
        blobs(500, 32, 3, 2.0, 0),
        friedman(500, 1.0, 0),
        friedman(4000, 1.0, 0),
    ];
    for data in sets.iter().map(|data| standardised(data, data)) {
        let (rows, shape, xs) = (data.y.len(), data.shape(), data.x.concat());
        let task = if shape.task == Task::Classify { "classes" } else { "values" };
        for entry in registry::all().filter(|entry| entry.tasks.contains(&shape.task)) {
            let mut group =
                criterion.benchmark_group(format!("{}/{task}/{rows}x{}", entry.name, shape.inputs));
            group.throughput(Throughput::Elements(rows as u64));
            let train = || {
                let mut learner = entry.build(&Settings::new(), shape, 0).unwrap();
                data.train_in_chunks(&mut *learner).unwrap();
                learner
            };
            group.bench_function("train", |bencher| bencher.iter(train));
            let model = LazyCell::new(|| train().model());
            group.bench_function("predict", |bencher| {
                let mut outputs = vec![0.0; rows * model.shape().outputs];
                bencher.iter(|| model.predict_batch(&xs, &mut outputs).unwrap());
            });
        }
    }
}
