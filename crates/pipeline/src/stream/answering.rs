//! A stream's answer to a row: its learner's, moved by its advisers, with intervals.

use learner::best_class;

use super::council::{ADVISERS, SHARED};
use super::waiting::{Opinions, Promise};
use super::{Stream, outputs_of};
use crate::model::novelty::beyond_range;
use crate::model::prediction::{Interpreter, spreads};
use crate::quantile::around;
use crate::tracking::Advice;
use crate::{Error, Prediction, Value};

/// A mix of probabilities can fall below 0. It leaves each class at least this share of the stream's own.
const LEAST_OF_OWN: f64 = 0.1;

impl Stream {
    /// Answers the row of that `number`. There is a promise to judge it by if its target `is_awaited`.
    pub(super) fn ask(
        &mut self,
        row: &[f64],
        number: u64,
        is_awaited: bool,
    ) -> Result<(Prediction, Option<Promise>), Error> {
        let row = self.screened(row);
        let (mut prediction, advice) = self.answer(&row)?;
        let schema = &self.trainer.context.schema;
        let mut said = self
            .lags
            .as_mut()
            .map(|lags| lags.ask(schema, &row, number, is_awaited))
            .transpose()?
            .unwrap_or_default();
        said[SHARED] = self.tie.as_mut().map(|tie| std::mem::take(&mut tie.opinion)).unwrap_or_default();
        let opinions = self.consult(&mut prediction, said);

        let half_widths: Vec<_> = self
            .conformal
            .iter()
            .map_while(|conformal| conformal.half_width(self.options.interval?))
            .collect();
        let interval = |(target, (&value, floor)): (usize, (&f64, f64))| {
            let scaled =
                half_widths.get(prediction.values.len() + target).zip(prediction.spreads.get(target));
            let (low, high) = around(
                value,
                scaled.map(|(half, spread)| half * spread).or(half_widths.get(target).copied())?,
            );
            Some((low.max(floor), high))
        };
        self.intervals = prediction
            .values
            .iter()
            .zip(self.trainer.context.floors())
            .enumerate()
            .filter_map(interval)
            .collect();
        let promise = advice.filter(|_| is_awaited).map(|advice| Promise {
            advice,
            generation: self.trainer.engine.as_ref().map_or(0, |engine| engine.generation),
            values: [&prediction.values[..], &prediction.spreads].concat(),
            half_widths,
            opinions,
        });
        Ok((prediction, promise))
    }

    /// Moves the stream's own `prediction` towards what its advisers have `said`.
    fn consult(&self, prediction: &mut Prediction, mut said: [Vec<f64>; ADVISERS]) -> Opinions {
        let classifies = prediction.class.is_some();
        if classifies && said.iter().any(|said| !said.is_empty()) {
            // An adviser may know of more classes, or of fewer.
            let classes = said.iter().map(Vec::len).fold(prediction.probabilities.len(), usize::max);
            said.iter_mut()
                .chain([&mut prediction.probabilities])
                .filter(|said| !said.is_empty())
                .for_each(|said| said.resize(classes, 0.0));
        }
        let mut opinions = self.council.hear(outputs_of(prediction), &said);
        let answer = &mut opinions.all[..opinions.outputs];
        if *answer == *outputs_of(prediction) {
            return opinions;
        }
        if classifies {
            answer
                .iter_mut()
                .zip(&prediction.probabilities)
                .for_each(|(mixed, own)| *mixed = mixed.max(LEAST_OF_OWN * own));
            let total: f64 = answer.iter().sum();
            answer.iter_mut().for_each(|mixed| *mixed /= total);
            (prediction.class, prediction.probabilities) = (best_class(answer), answer.to_vec());
            prediction.label = prediction.class.and_then(|class| self.labels().get(class).cloned());
        } else {
            answer
                .iter_mut()
                .zip(self.trainer.context.floors())
                .for_each(|(mixed, floor)| *mixed = mixed.max(floor));
            prediction.values = answer.to_vec();
        }
        opinions
    }

    /// The stored inputs, with their error codes made blank.
    fn screened(&self, row: &[f64]) -> Vec<f64> {
        let mut row = row.to_vec();
        self.trainer.engine.iter().for_each(|engine| engine.screen.blank(&mut row));
        row
    }

    /// Predicts a row as the next one, and changes nothing.
    pub fn predict(&self, inputs: &[Value<'_>]) -> Result<Prediction, Error> {
        let mut row = Vec::new();
        self.trainer.context.schema.read_inputs(inputs, &mut row)?;
        let row = self.screened(&row);
        let mut prediction = self.answer(&row)?.0;
        if let Some(lags) = &self.lags {
            self.consult(&mut prediction, lags.peek(&self.trainer.context.schema, &row)?);
        }
        Ok(prediction)
    }

    fn answer(&self, row: &[f64]) -> Result<(Prediction, Option<Advice>), Error> {
        let Some(engine) = self.trainer.engine.as_ref().filter(|engine| engine.remembered.shown() > 0) else {
            return Ok((Prediction::default(), None));
        };
        let (context, encoder, tracker) =
            (&self.trainer.context, &engine.champion.encoder, &engine.champion.tracker);
        let mut x = Vec::with_capacity(encoder.length());
        let repairs = encoder.encode(row, &mut x);
        let advice = tracker.advise(&x)?;
        let sharpness =
            tracker.predictor().sharpness().filter(|_| advice.is_own()).unwrap_or(self.sharpness.value());
        let interpreter = Interpreter {
            context,
            encoder,
            balances: context.balances_labels(),
            withheld: &self.withheld,
            sharpness,
        };
        let mut prediction =
            interpreter.decode(advice.outputs(), beyond_range(row, encoder, &context.census), repairs);
        prediction.spreads = spreads(tracker.predictor(), encoder, &x, advice.own())?;
        // While a far value repeats, the learner is kept from it, but it is the best guess for the next row.
        for (value, column) in prediction
            .values
            .iter_mut()
            .zip(row.len()..)
            .filter(|_| engine.champion.tracker.uses_last_label())
        {
            *value = engine.screen.run_at(column).unwrap_or(*value);
        }
        Ok((prediction, Some(advice)))
    }
}
