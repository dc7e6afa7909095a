//! Tests of the perceptron through its public interface.

mod accuracy;
mod relatives;
mod shrinking;
mod streams;

use learner::{Archive, Learner};
use mlp::{Mlp, MlpConfig};
use testkit::data::Dataset;

fn one_pass() -> MlpConfig {
    MlpConfig { passes: 1, ..MlpConfig::default() }
}

fn trained(data: &Dataset, config: MlpConfig, seed: u64) -> Mlp {
    let mut network = Mlp::new(data.shape(), config, seed).unwrap();
    data.train(&mut network).unwrap();
    network
}

fn state(network: &Mlp) -> Archive {
    Archive::of(|to| network.save(to))
}
