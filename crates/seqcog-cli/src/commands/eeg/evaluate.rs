//! Scores the whole pipeline. Rejection, filters and scales are all fitted without the trials held out.

use anyhow::{Context, Result};
use seqcog::Value;
use seqcog::evaluation::{Scorer, Scores};
use serde::Serialize;

use super::decoder::Decoder;
use super::session::Trial;
use super::{RecordingArgs, SignalArgs, learner_options};
use crate::args::LearnerArgs;
use crate::commands::evaluate::details;
use crate::output::{note, print, print_json};
use crate::text::aligned;

/// A single recording is held out in this many consecutive blocks.
const BLOCKS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    recordings: RecordingArgs,
    /// After predicting a held-out trial, learn it
    #[arg(long)]
    adapt: bool,
    /// Print the scores as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    signal: SignalArgs,
    #[command(flatten)]
    learner: LearnerArgs,
}

#[derive(Serialize)]
struct Evaluation<'a> {
    learner: &'static str,
    trials: usize,
    correct: usize,
    #[serde(flatten)]
    scores: Scores,
    folds: Vec<Fold<'a>>,
}

#[derive(Serialize)]
struct Fold<'a> {
    held_out: String,
    trials: usize,
    correct: usize,
    units: usize,
    /// From the training trials. A held-out trial is never dropped.
    dropped: Vec<Dropped<'a>>,
}

#[derive(Serialize)]
struct Dropped<'a> {
    file: &'a str,
    onset: f64,
    event: &'a str,
}

pub fn run(args: &Args) -> Result<()> {
    let (setup, trials) = args.signal.read(&args.recordings)?;
    let is_single = args.recordings.files.len() == 1;
    let parts: Vec<&[Trial]> = if is_single {
        trials.chunks(trials.len().div_ceil(BLOCKS)).collect()
    } else {
        trials.chunk_by(|a, b| a.file == b.file).collect()
    };
    let (mut folds, mut scored, mut notes) = (Vec::new(), None, Vec::new());
    for (index, part) in parts.iter().enumerate() {
        let held_out =
            if is_single { format!("block {} of {}", index + 1, parts.len()) } else { part[0].file.clone() };
        let others = parts.iter().enumerate().filter(|&(other, _)| other != index);
        let training: Vec<&Trial> = others.flat_map(|(_, part)| part.iter()).collect();
        let filters =
            args.signal.fit(&setup, &training).with_context(|| format!("with {held_out} held out"))?;
        let dropped: Vec<&Trial> = filters.dropped.iter().map(|&index| training[index]).collect();
        notes.extend(dropped.iter().map(|trial| format!("dropped from training as an artifact: {trial}")));
        notes.extend(filters.shortfall.clone());

        let decoder = Decoder::train(setup.clone(), filters, learner_options(&args.learner))?;
        let model = &decoder.model;
        let (_, scorer) = scored.get_or_insert_with(|| (model.learner().name, Scorer::new(model)));
        let mut correct = 0;
        for (trial, prediction) in
            part.iter().zip(decoder.predict(&part.iter().collect::<Vec<_>>(), args.adapt)?)
        {
            scorer.add(model, &prediction, &[Value::Text(&trial.event)])?;
            correct += usize::from(prediction.label.as_deref() == Some(&trial.event));
        }
        let dropped = dropped.into_iter().map(|trial| Dropped {
            file: &trial.file,
            onset: trial.onset,
            event: &trial.event,
        });
        folds.push(Fold {
            held_out,
            trials: part.len(),
            correct,
            units: model.units(),
            dropped: dropped.collect(),
        });
    }
    notes.sort();
    notes.dedup();
    notes.into_iter().for_each(note);

    let (learner, scorer) = scored.context("there are no trials")?;
    let correct = folds.iter().map(|fold| fold.correct).sum();
    let evaluation = Evaluation { learner, trials: trials.len(), correct, scores: scorer.scores(), folds };
    if args.json { print_json(&evaluation) } else { Ok(print(evaluation.lines())?) }
}

impl Evaluation<'_> {
    fn lines(&self) -> Vec<String> {
        let row = |fold: &Fold| {
            let counts =
                [fold.trials, fold.correct, fold.dropped.len(), fold.units].map(|count| count.to_string());
            std::iter::once(fold.held_out.clone()).chain(counts).collect()
        };
        let heading =
            ["held out", "trials", "right", "dropped from training", "units"].map(String::from).to_vec();
        let rows: Vec<_> = std::iter::once(heading).chain(self.folds.iter().map(row)).collect();
        let headline = format!("{}: {} of {} trials right", self.learner, self.correct, self.trials);
        [vec![headline], aligned(&rows, 1), details(&self.scores)].join(&String::new())
    }
}
