//! Scoring the whole decoder on trials that it has not seen.

use pipeline::evaluation::{Scorer, Scores};
use pipeline::{Options, Value};
use serde::Serialize;

use crate::{CspConfig, Decoder, Error, Filters, Rejection, Setup, Trial};

/// A single recording is held out in this many consecutive blocks.
const BLOCKS: usize = 5;

/// The outcome of [`cross_validate`].
#[derive(Debug, Clone, Serialize)]
pub struct CrossValidation<'a> {
    /// The classifier's name.
    pub learner: &'static str,
    /// The trials scored.
    pub trials: usize,
    /// How many of them were predicted right.
    pub correct: usize,
    /// The scores over all of them.
    #[serde(flatten)]
    pub scores: Scores,
    /// One for each part that was held out.
    pub folds: Vec<Fold<'a>>,
}

/// How one held-out part went.
#[derive(Debug, Clone, Serialize)]
pub struct Fold<'a> {
    /// The recording's name, or the block's.
    pub held_out: String,
    /// Its trials.
    pub trials: usize,
    /// How many of them were predicted right.
    pub correct: usize,
    /// The classifier's units or rules.
    pub units: usize,
    /// From the training trials. A held-out trial is never dropped.
    pub dropped: Vec<&'a Trial>,
    /// See [`Filters::note`].
    #[serde(skip)]
    pub note: Option<String>,
}

/// Holds out each recording in turn, or five blocks of a single one. Rejection, filters and scales are all
/// fitted without the trials held out. `adapt` is as in [`Decoder::predict`].
pub fn cross_validate<'a>(
    setup: &Setup,
    trials: &'a [Trial],
    rejection: Rejection,
    config: CspConfig,
    options: &Options,
    adapt: bool,
) -> Result<CrossValidation<'a>, Error> {
    let mut parts: Vec<_> = trials.chunk_by(|a, b| a.file == b.file).collect();
    let is_single = parts.len() == 1;
    if is_single {
        parts = trials.chunks(trials.len().div_ceil(BLOCKS)).collect();
    }
    let (mut folds, mut scored) = (Vec::new(), None);
    for (index, &part) in parts.iter().enumerate() {
        let held_out =
            if is_single { format!("block {} of {}", index + 1, parts.len()) } else { part[0].file.clone() };
        let training = parts[..index].iter().chain(&parts[index + 1..]).copied().flatten();
        let filters = Filters::fit(setup, training, rejection, config)
            .map_err(|error| error.within(format_args!("with {held_out} held out")))?;
        let decoder = Decoder::train(setup, &filters, options)?;
        let model = &decoder.model;
        let (_, scorer) = scored.get_or_insert_with(|| (model.learner().name, Scorer::new(model)));
        let mut correct = 0;
        for (trial, prediction) in part.iter().zip(decoder.predict(part, adapt)?) {
            scorer.add(model, &prediction, &[Value::Text(&trial.event)])?;
            correct += usize::from(prediction.label.as_deref() == Some(&trial.event));
        }
        let Filters { dropped, note, .. } = filters;
        folds.push(Fold { held_out, trials: part.len(), correct, units: model.units(), dropped, note });
    }
    let (learner, scorer) = scored.ok_or(Error::NoTrials)?;
    let correct = folds.iter().map(|fold| fold.correct).sum();
    Ok(CrossValidation { learner, trials: trials.len(), correct, scores: scorer.scores(), folds })
}
