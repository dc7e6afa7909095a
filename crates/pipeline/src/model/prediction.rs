//! A learner's outputs, in the user's terms.

use std::sync::Arc;

use learner::{Task, best_class};
use metacog::calibration::softmax;

use crate::columns::census::Census;
use crate::columns::encoder::{Encoder, Repairs};
use crate::columns::schema::Schema;
use crate::model::novelty::fall_back;

/// The answer for one row. A stream that has learnt nothing yet gives no label and no values.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prediction {
    /// The most probable label, for classes.
    pub label: Option<Arc<str>>,
    /// Its position among the labels.
    pub class: Option<usize>,
    /// The probability of each label known so far.
    pub probabilities: Vec<f64>,
    /// The value of each target, for regression.
    pub values: Vec<f64>,
    /// How unlike the learnt rows the input is. Above 1 it is unlike all of them.
    pub novelty: f64,
    /// Cells of the row that could not be used as they were.
    pub repairs: Repairs,
}

/// What turns outputs into a [`Prediction`].
pub(crate) struct Interpreter<'a> {
    pub schema: &'a Schema,
    pub encoder: &'a Encoder,
    pub census: &'a Census,
    /// Rows of each class whose labels have not arrived yet.
    pub withheld: &'a [u64],
    pub sharpness: f64,
}

impl Interpreter<'_> {
    pub fn decode(&self, outputs: &[f64], novelty: f64, repairs: Repairs) -> Prediction {
        let mut prediction = Prediction { novelty, repairs, ..Prediction::default() };
        match self.encoder.task {
            Task::Regress => {
                prediction.values =
                    self.encoder.targets.iter().zip(outputs).map(|(scale, &f)| scale.undo(f)).collect();
            }
            Task::Classify => {
                prediction.probabilities = outputs.to_vec();
                softmax(&mut prediction.probabilities, self.sharpness);
                fall_back(&mut prediction.probabilities, novelty, || {
                    self.census.frequencies(outputs.len(), self.withheld)
                });
                prediction.class = best_class(&prediction.probabilities);
                prediction.label =
                    prediction.class.and_then(|class| self.schema.labels.spellings().get(class).cloned());
            }
        }
        prediction
    }
}
