//! `seqcog eeg`: recordings into trials, trials into CSP features, and features into any classifier.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use seqcog::eeg::{
    self, CspConfig, CutterConfig, DEFAULT_LEARNER, Decoder, Filters, Fold, Rejection, Setup, Trial,
};
use seqcog::evaluation::label_order;
use table::Cell;

use super::evaluate::tables;
use crate::args::{FormatArgs, LearnerArgs, one_of};
use crate::output::{self, note, print_json, say};
use crate::summary::lined_up;
use crate::text::{aligned, bytes, counted, listed};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Fit spatial filters and a classifier, and write both to one model
    #[command(mut_arg("learner", LearnerArgs::naming(DEFAULT_LEARNER)))]
    Train(TrainArgs),
    /// Write a prediction for each trial
    Predict(PredictArgs),
    /// Score the whole pipeline, holding out one recording at a time
    #[command(mut_arg("learner", LearnerArgs::naming(DEFAULT_LEARNER)))]
    Evaluate(EvaluateArgs),
    /// Write each trial's features and event as a table
    Features(FeaturesArgs),
}

#[derive(clap::Args)]
struct RecordingArgs {
    /// EDF or EDF+ recordings
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The annotations that cue a trial, such as T1,T2. In training, each is a class
    #[arg(long, value_name = "LABELS", value_delimiter = ',')]
    events: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Signal processing")]
struct SignalArgs {
    /// The channels to use [default: all at the commonest sampling rate, but for EOG, ECG, EMG and triggers]
    #[arg(long, value_name = "LABELS", value_delimiter = ',')]
    channels: Vec<String>,
    /// The band to pass, in Hz
    #[arg(long, value_name = "LOW,HIGH", default_value = "8,30", value_parser = range)]
    band: [f64; 2],
    /// When a trial starts and ends, in seconds after its cue
    #[arg(long, value_name = "START,END", default_value = "0.5,2.5", value_parser = range, allow_hyphen_values = true)]
    window: [f64; 2],
    /// How to find training trials with artifacts: by median deviation, by z-score, or not at all
    #[arg(long, value_name = "RULE", default_value = "mad", value_parser = one_of(RULES))]
    reject: Rejection,
    /// Spatial filters to keep from each end of the spectrum
    #[arg(long, value_name = "N", default_value_t = CspConfig::default().pairs)]
    pairs: usize,
    /// Shrink each class's covariance by this share towards a multiple of the identity
    #[arg(long, value_name = "SHARE", default_value_t = CspConfig::default().shrinkage)]
    shrinkage: f64,
    /// Divide each trial's covariance by its trace
    #[arg(long)]
    normalise_trace: bool,
}

const RULES: &[(&str, Rejection)] =
    &[("mad", Rejection::MedianDeviation), ("z", Rejection::ZScore), ("none", Rejection::None)];

fn range(text: &str) -> Result<[f64; 2], &'static str> {
    let ends = |(low, high): (&str, &str)| Some([low.trim().parse().ok()?, high.trim().parse().ok()?]);
    text.split_once(',')
        .or_else(|| text.rsplit_once('-'))
        .and_then(ends)
        .ok_or("give two numbers, as in 8,30")
}

impl SignalArgs {
    /// Reads recordings to learn from.
    fn read(&self, recordings: &RecordingArgs) -> Result<(Setup, Vec<Trial>)> {
        let cutter = CutterConfig { band: self.band, window: self.window, ..CutterConfig::default() };
        Ok(Setup::choose(&recordings.files, &recordings.events, &self.channels, cutter, note)?)
    }

    fn csp(&self) -> CspConfig {
        CspConfig { pairs: self.pairs, normalise_trace: self.normalise_trace, shrinkage: self.shrinkage }
    }

    /// Fits filters to all the trials, and says what was left out.
    fn fit<'a>(&self, setup: &Setup, trials: &'a [Trial]) -> Result<Filters<'a>> {
        let filters = Filters::fit(setup, trials, self.reject, self.csp())?;
        filters.dropped.iter().for_each(|trial| note(format_args!("dropped as an artifact: {trial}")));
        filters.note.iter().for_each(note);
        Ok(filters)
    }
}

pub fn run(args: &Args) -> Result<()> {
    match &args.command {
        Command::Train(args) => train(args),
        Command::Predict(args) => predict(args),
        Command::Evaluate(args) => evaluate(args),
        Command::Features(args) => features(args),
    }
}

#[derive(clap::Args)]
struct TrainArgs {
    #[command(flatten)]
    recordings: RecordingArgs,
    /// Where to write the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Keep each trial's class and features in the model, so that `eeg predict --adapt` can go on from them
    #[arg(long)]
    adapt: bool,
    #[command(flatten)]
    signal: SignalArgs,
    #[command(flatten)]
    learner: LearnerArgs,
}

fn train(args: &TrainArgs) -> Result<()> {
    let in_use: Vec<&Path> = args.recordings.files.iter().map(PathBuf::as_path).collect();
    output::check_destination(&args.output, output::Product::Model, &in_use)?;
    let (setup, trials) = args.signal.read(&args.recordings)?;
    let filters = args.signal.fit(&setup, &trials)?;
    let train = if args.adapt { Decoder::train_to_adapt } else { Decoder::train };
    let decoder = train(&setup, &filters, &args.learner.options_or(DEFAULT_LEARNER))?;
    let (size, model) = (bytes(decoder.save(&args.output)? as f64), &decoder.model);

    let count =
        |event: &String| format!("{} {event}", trials.iter().filter(|trial| trial.event == *event).count());
    let (classes, dropped) = (listed(setup.events.iter().map(count)), filters.dropped.len());
    let channels = counted(setup.channels.len(), "channel");
    let CutterConfig { band: [low, high], window: [start, end], .. } = setup.cutter;
    let kept = if args.adapt { ", with the trials' features" } else { "" };
    let lines = vec![
        ("signal", format!("{channels} at {} Hz, {low} to {high} Hz passed", setup.rate)),
        ("trials", format!("{classes}, from {start} to {end} s after the cue; {dropped} dropped")),
        ("features", counted(model.inputs().len(), "spatial filter")),
        ("learner", format!("{}: {}", model.learner().name, counted(model.units(), "unit"))),
        ("model", format!("{}, {size}{kept}", args.output.display())),
    ];
    lined_up(lines).into_iter().for_each(say);
    Ok(())
}

#[derive(clap::Args)]
struct PredictArgs {
    /// A model from `seqcog eeg train`. Its events are the default for --events
    model: PathBuf,
    #[command(flatten)]
    recordings: RecordingArgs,
    /// After predicting a trial, learn its event if that is one of the classes. The model must come from
    /// `eeg train --adapt`, and its file is not changed
    #[arg(long)]
    adapt: bool,
    /// Add a column `p_LABEL` for each class
    #[arg(long)]
    probabilities: bool,
    #[command(flatten)]
    format: FormatArgs,
}

fn predict(args: &PredictArgs) -> Result<()> {
    let decoder = Decoder::load(&args.model)?;
    let trials = decoder.setup.read(&args.recordings.files, &args.recordings.events, note)?;
    let predictions = decoder.predict(&trials, args.adapt)?;

    let labels = decoder.model.labels();
    let classes = if args.probabilities { label_order(labels) } else { Vec::new() };
    let mut names = ["file", "onset", "event", "prediction"].map(String::from).to_vec();
    names.extend(classes.iter().map(|&class| format!("p_{}", labels[class])));
    let mut writer = output::rows(&names, &args.format)?;
    let (mut labelled, mut right) = (0, 0);
    for (trial, prediction) in trials.iter().zip(&predictions) {
        let label = prediction.label.as_deref().unwrap_or_default();
        let cells =
            [Cell::Text(&trial.file), Cell::Number(trial.onset), Cell::Text(&trial.event), Cell::Text(label)];
        let probabilities = classes.iter().map(|&class| Cell::Number(prediction.probabilities[class]));
        writer.write_row(cells.into_iter().chain(probabilities))?;
        labelled += usize::from(decoder.setup.events.contains(&trial.event));
        right += usize::from(label == trial.event);
    }
    writer.flush()?;
    if labelled > 0 {
        note(format_args!("{right} of {} predicted right", counted(labelled, "labelled trial")));
    }
    Ok(())
}

#[derive(clap::Args)]
struct EvaluateArgs {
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

fn evaluate(args: &EvaluateArgs) -> Result<()> {
    let (signal, options) = (&args.signal, args.learner.options_or(DEFAULT_LEARNER));
    let (setup, trials) = signal.read(&args.recordings)?;
    let result = eeg::cross_validate(&setup, &trials, signal.reject, signal.csp(), &options, args.adapt)?;
    let mut notes = BTreeSet::new();
    let mut rows =
        vec![["held out", "trials", "right", "dropped from training", "units"].map(String::from).into()];
    for Fold { held_out, trials, correct, units, dropped, note } in &result.folds {
        notes.extend(dropped.iter().map(|trial| format!("dropped from training as an artifact: {trial}")));
        notes.extend(note.clone());
        let counts = [*trials, *correct, dropped.len(), *units].map(|count| count.to_string());
        rows.push([held_out.clone()].into_iter().chain(counts).collect());
    }
    notes.into_iter().for_each(note);
    if args.json {
        return print_json(&result);
    }
    let headline = format!("{}: {} of {} trials right", result.learner, result.correct, result.trials);
    let heading = [vec![headline, String::new()], aligned(&rows, 1)].concat();
    crate::output::print(tables::scores(heading, &result.scores, None, &Default::default()))
}

#[derive(clap::Args)]
struct FeaturesArgs {
    #[command(flatten)]
    recordings: RecordingArgs,
    /// Use this model's filters, instead of fitting filters to these trials
    #[arg(long, conflicts_with = "SignalArgs")]
    model: Option<PathBuf>,
    /// Start each row with `file` and `onset`
    #[arg(long)]
    onsets: bool,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    signal: SignalArgs,
}

fn features(args: &FeaturesArgs) -> Result<()> {
    let (csp, trials) = if let Some(path) = &args.model {
        let decoder = Decoder::load(path)?;
        let trials = decoder.setup.read(&args.recordings.files, &args.recordings.events, note)?;
        decoder.check_scale(&trials)?;
        (decoder.csp, trials)
    } else {
        let (setup, trials) = args.signal.read(&args.recordings)?;
        let csp = args.signal.fit(&setup, &trials)?.csp;
        note(
            "the filters have seen these trials' events, so any score on these features flatters; use `seqcog eeg evaluate`, or --model",
        );
        (csp, trials)
    };
    let shown = if args.onsets { 2 } else { 0 };
    let names = ["file".into(), "onset".into()].into_iter().take(shown).chain(csp.feature_names());
    let mut writer = output::rows(&names.chain(["event".into()]).collect::<Vec<_>>(), &args.format)?;
    for trial in &trials {
        let place = [Cell::Text(&trial.file), Cell::Number(trial.onset)].into_iter().take(shown);
        let features = csp.features(&trial.covariance)?.into_iter().map(Cell::Number);
        writer.write_row(place.chain(features).chain([Cell::Text(&trial.event)]))?;
    }
    Ok(writer.flush()?)
}
