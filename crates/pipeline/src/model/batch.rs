//! Predicting many rows at once.

use learner::theory::Form;

use super::novelty::beyond_range;
use super::prediction::{Interpreter, spreads};
use crate::{Error, Model, Prediction, Value, parallel};

/// The rows that one thread predicts together.
const PART_ROWS: usize = 256;
/// A batch is worth filling up to so many parts for each thread, and so many numbers.
const PARTS_EACH: usize = 4;
const MOST_NUMBERS: usize = 1 << 21;

/// Rows waiting to be predicted together.
pub struct Batch<'a> {
    model: &'a Model,
    row: Vec<f64>,
    /// The cells of the waiting rows, one after another.
    rows: Vec<f64>,
    /// What a recurrent network carries from row to row.
    state: Vec<f64>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        Self { model, row: Vec::new(), rows: Vec::new(), state: Vec::new() }
    }

    /// How many rows are worth waiting for, to keep [every thread](parallel::with_threads) busy.
    pub fn rows_wanted(&self) -> usize {
        let room = MOST_NUMBERS / (self.model.inputs().len() + self.model.network().shape().outputs);
        PART_ROWS * (room / PART_ROWS).clamp(1, PARTS_EACH * parallel::threads())
    }

    /// Adds a row. After an error the batch is as it was.
    pub fn push(&mut self, inputs: &[Value<'_>]) -> Result<(), Error> {
        self.model.context.schema.read_inputs(inputs, &mut self.row)?;
        self.rows.extend(&self.row);
        Ok(())
    }

    /// Predicts the waiting rows, in order, and empties the batch. To a recurrent network, all the rows that it is ever given are one record.
    pub fn predict(&mut self) -> Result<Vec<Prediction>, Error> {
        if !self.model.network().is_recurrent() {
            return self.predict_apart();
        }
        let predictions = answer(self.model, &mut self.rows, Some(&mut self.state));
        self.rows.clear();
        predictions
    }

    /// The same, but a recurrent network takes each row as if it had held for long.
    pub fn predict_apart(&mut self) -> Result<Vec<Prediction>, Error> {
        let parts = self.rows.chunks_mut(PART_ROWS * self.model.inputs().len());
        let parts = parallel::map(parts, |rows| answer(self.model, rows, None));
        self.rows.clear();
        parts
            .into_iter()
            .try_fold(Vec::new(), |mut all, part| part.map(|part| all.extend(part)).map(|()| all))
    }
}

fn answer(model: &Model, rows: &mut [f64], state: Option<&mut Vec<f64>>) -> Result<Vec<Prediction>, Error> {
    let Model { context, encoder, blend, calibration, profile, .. } = model;
    let (rows, width) = (rows.chunks_mut(model.inputs().len()), blend.main().shape().outputs);
    let (mut xs, mut outputs) =
        (Vec::with_capacity(rows.len() * encoder.length()), vec![0.0; rows.len() * width]);
    let encode = |row: &mut [f64]| {
        model.blank_codes(row);
        let start = xs.len();
        let repairs = encoder.encode(row, &mut xs);
        (
            profile.novelty(&xs[start..][..encoder.width()], beyond_range(row, encoder, &context.census)),
            repairs,
        )
    };
    let doubts = Vec::from_iter(rows.map(encode));
    match state {
        Some(state) => blend.advance_batch(&xs, state, &mut outputs)?,
        None => blend.predict_batch(&xs, &mut outputs)?,
    }
    let interpreter = Interpreter {
        context,
        encoder,
        balances: model.balances_labels(),
        withheld: &[],
        sharpness: calibration.sharpness,
    };
    // A card's chances are those of its printed points, whatever the row.
    let is_card = blend.main().theory().is_some_and(|theory| theory.form == Form::Scorecard);
    let decode = |(at, ((novelty, repairs), x))| {
        let outputs = &outputs[at * width..][..width];
        Ok(Prediction {
            spreads: spreads(blend.main(), encoder, x, outputs)?,
            novelty,
            ..interpreter.decode(outputs, if is_card { 0.0 } else { novelty }, repairs)
        })
    };
    doubts.into_iter().zip(xs.chunks(encoder.length())).enumerate().map(decode).collect()
}
