//! The scaling that the papers use.

use learner::Task;

use crate::data::Dataset;

/// As Liang, Huang, Saratchandran and Sundararajan (2006): for regression, inputs and target to [0, 1];
/// for classification, inputs to [−1, 1]. The ranges are the whole table's. A constant column becomes 0.
pub fn as_published(mut data: Dataset) -> Dataset {
    let low = if data.task == Task::Regress { 0.0 } else { -1.0 };
    for input in 0..data.shape().inputs {
        stretch(data.x.iter_mut().map(|x| &mut x[input]).collect(), low);
    }
    if data.task == Task::Regress {
        stretch(data.y.iter_mut().collect(), low);
    }
    data
}

fn stretch(column: Vec<&mut f64>, low: f64) {
    let (least, most) =
        column.iter().fold((f64::MAX, f64::MIN), |(a, b), value| (a.min(**value), b.max(**value)));
    for value in column {
        *value = if most > least { low + (1.0 - low) * (*value - least) / (most - least) } else { 0.0 };
    }
}
