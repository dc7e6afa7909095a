//! OS-ELM against batch solves, the published recursion and the published figures.

mod accuracy;
mod exactness;
mod robustness;

use elm::learner::{Archive, Learner, Predictor};
use elm::{Config, OsElm};
use testkit::data::Dataset;

fn untrained(data: &Dataset, config: Config) -> OsElm {
    OsElm::new(data.shape(), config, 3).unwrap()
}

fn trained(data: &Dataset, config: Config) -> OsElm {
    let mut elm = untrained(data, config);
    data.train(&mut elm).unwrap();
    elm
}

fn saved(elm: &OsElm) -> Archive {
    Archive::of(|to| elm.save(to))
}

fn predictions(predictor: &dyn Predictor, data: &Dataset) -> Vec<f64> {
    let mut outputs = vec![f64::NAN; data.y.len() * predictor.shape().outputs];
    predictor.predict_batch(&data.x.concat(), &mut outputs).unwrap();
    outputs
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (a, b) in found.iter().zip(expected) {
        assert!((a - b).abs() <= tolerance, "{a} is not {b}");
    }
}
