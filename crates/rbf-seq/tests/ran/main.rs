//! Tests of the resource-allocating networks.

mod accuracy;
mod steps;
mod stress;

use learner::{Archive, Learner, Predictor};
use rbf_seq::ran::{Ran, RanConfig};
use testkit::data::Dataset;

fn trained(data: &Dataset, config: RanConfig) -> Ran {
    let mut ran = Ran::new(data.shape(), config).unwrap();
    data.train(&mut ran).unwrap();
    ran
}

fn state(ran: &Ran) -> Archive {
    Archive::of(|to| ran.save(to))
}

fn predict(ran: &Ran, x: &[f64]) -> Vec<f64> {
    let mut outputs = vec![0.0; ran.shape().outputs];
    ran.predict(x, &mut outputs).unwrap();
    outputs
}
