//! `cargo bench -p benches [-- FILTER]`: each kernel and each learner, over sizes.

mod kernels;
mod learners;
mod least_squares;

use std::time::Duration;

use criterion::Criterion;
use learner::Random;

fn main() {
    // There are hundreds of cases, so each is short unless the command line says otherwise.
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();
    kernels::bench(&mut criterion);
    least_squares::bench(&mut criterion);
    learners::bench(&mut criterion);
    criterion.final_summary();
}

fn normals(count: usize, seed: u64) -> Vec<f64> {
    let mut random = Random::new(seed);
    (0..count).map(|_| random.normal()).collect()
}
