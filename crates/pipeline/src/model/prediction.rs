//! A learner's outputs, in the user's terms.

use std::sync::Arc;

use learner::{Task, best_class};
use metacog::calibration::softmax;

use crate::columns::encoder::{Encoder, Repairs};
use crate::model::context::Context;
use crate::model::novelty::fall_back;

/// The answer for one row. A stream that has learnt nothing yet gives no label and no values.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prediction {
    /// The most probable label, for classes. Under `balance`, the most probable for its frequency.
    pub label: Option<Arc<str>>,
    /// Its position among the labels.
    pub class: Option<usize>,
    /// The probability of each label known so far.
    pub probabilities: Vec<f64>,
    /// The value of each target, for regression.
    pub values: Vec<f64>,
    /// How large an error to expect in each, up to a factor. It is empty if all rows are alike.
    pub spreads: Vec<f64>,
    /// How unlike the learnt rows the input is. Above 1 it is unlike all of them.
    pub novelty: f64,
    /// Cells of the row that could not be used as they were.
    pub repairs: Repairs,
}

/// What turns outputs into a [`Prediction`].
pub(crate) struct Interpreter<'a> {
    pub context: &'a Context,
    pub encoder: &'a Encoder,
    /// The weight of the rows of each class whose labels have not arrived yet.
    pub withheld: &'a [f64],
    pub sharpness: f64,
    /// Whether the label is the one that is most probable for its frequency.
    pub balances: bool,
}

impl Interpreter<'_> {
    pub fn decode(&self, outputs: &[f64], novelty: f64, repairs: Repairs) -> Prediction {
        let Context { schema, census, .. } = self.context;
        let mut prediction = Prediction { novelty, repairs, ..Prediction::default() };
        match self.encoder.task {
            Task::Regress => {
                let values = self.encoder.targets.iter().zip(outputs).map(|(scale, &f)| scale.undo(f));
                prediction.values =
                    values.zip(self.context.floors()).map(|(value, floor)| value.max(floor)).collect();
            }
            Task::Classify => {
                let frequencies = || census.frequencies(outputs.len(), self.withheld);
                prediction.probabilities = outputs.to_vec();
                softmax(&mut prediction.probabilities, self.sharpness);
                fall_back(&mut prediction.probabilities, novelty, frequencies);
                prediction.class = if self.balances {
                    let lift = |(probability, frequency): (&f64, f64)| {
                        if frequency > 0.0 { probability / frequency } else { 0.0 }
                    };
                    best_class(
                        &prediction.probabilities.iter().zip(frequencies()).map(lift).collect::<Vec<_>>(),
                    )
                } else {
                    best_class(&prediction.probabilities)
                };
                prediction.label =
                    prediction.class.and_then(|class| schema.labels.spellings().get(class).cloned());
            }
        }
        prediction
    }
}

/// [`Prediction::spreads`], in the targets' units, for the `outputs` that a learner gave at `x`.
pub(crate) fn spreads(
    learner: &dyn learner::Predictor,
    encoder: &Encoder,
    x: &[f64],
    outputs: &[f64],
) -> Result<Vec<f64>, learner::Error> {
    let mut spreads = vec![0.0; if encoder.gives_cells { encoder.targets.len() } else { 0 }];
    if !spreads.is_empty() {
        learner.spreads(x, outputs, &mut spreads)?;
    }
    spreads
        .iter_mut()
        .zip(&encoder.targets)
        .for_each(|(spread, scale)| *spread = (*spread * scale.spread).clamp(f64::MIN_POSITIVE, f64::MAX));
    Ok(spreads)
}

/// What is doubtful in a run of predictions, for the user to hear of at its end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Doubts {
    /// The cells that could not be used as they were.
    pub repairs: Repairs,
    /// The rows whose [novelty](Prediction::novelty) is above 1.
    pub novel: u64,
}

impl Doubts {
    /// Counts one more prediction.
    pub fn add(&mut self, prediction: &Prediction) {
        self.repairs += prediction.repairs;
        self.novel += u64::from(prediction.novelty > 1.0);
    }

    /// A sentence for each kind of doubt that there is, with that on novel rows last.
    pub fn notes(&self) -> Vec<String> {
        let novel = || {
            format!(
                "{} out of the range that was learnt, so trust those predictions less",
                crate::text::counted(self.novel, "row")
            )
        };
        self.repairs.note().into_iter().chain((self.novel > 0).then(novel)).collect()
    }
}
