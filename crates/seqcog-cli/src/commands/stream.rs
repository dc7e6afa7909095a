use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use seqcog::chart::Trace;
use seqcog::evaluation::{Prequential, StreamScores};
use seqcog::file::File;
use seqcog::{Fleet, Reply, Stream, StreamOptions, Task, Trainer};
use table::Cell;

use super::predict::{answer_cells, interval_cells, interval_names, per_target};
use crate::args::TrainingArgs;
use crate::layout::one_column;
use crate::live::{Follower, LiveArgs, Output, Session};
use crate::output::{self, Product, note, say};
use crate::source::{ParsedRow, Parser, Source, name_of};
use crate::summary::lined_up;
use crate::text::{aligned, counted, figure, shortened};

/// Where a checkpoint keeps the name of the column of --key.
const KEY: &str = "source.key";

#[derive(clap::Args)]
pub struct Args {
    /// The rows in time order, or `-`. A row with no target is only predicted
    data: PathBuf,
    /// Write a model here at the end
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Let each target arrive this many rows late
    #[arg(long, value_name = "N", default_value_t = 0)]
    delay: usize,
    /// A row with no target waits under its value in this column, and a later row with that value and a target labels it
    #[arg(long, value_name = "COL", conflicts_with = "delay")]
    key: Option<String>,
    /// Keep a state for each value of this column, such as each machine of a fleet
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Go by each row alone, and do not look for past inputs that help
    #[arg(long)]
    no_lags: bool,
    /// Use the learner alone, and do not follow drift
    #[arg(long)]
    no_tracking: bool,
    /// Follow drift without leaning on the last target to arrive
    #[arg(long, conflicts_with = "no_tracking")]
    no_last_label: bool,
    /// Add `probability`: that of the predicted class
    #[arg(long, conflicts_with = "interval")]
    probabilities: bool,
    /// Add `lower` and `upper`, which should hold this share of the true values, such as 0.9
    #[arg(long, value_name = "LEVEL")]
    interval: Option<f64>,
    /// Draw the running score, the units and the moments of drift
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    live: LiveArgs,
    #[command(flatten)]
    training: TrainingArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let results = [(&args.output, Product::Model), (&args.plot, Product::Plot)];
    let (mut session, stored) = Session::open(&args.live, &args.data, &results)?;
    let options = StreamOptions {
        track: !args.no_tracking,
        last_label: !args.no_last_label,
        delay: args.delay,
        interval: args.interval,
    };

    let (streams, source, key) = match session.checkpoint.as_mut().zip(stored) {
        Some((checkpoint, file)) => {
            let streams = match Fleet::is_in(&file) {
                true => Fleet::resume(&file, options).map(Streams::Many),
                false => Stream::resume(&file, options).map(Streams::One),
            };
            let streams = streams.map_err(|error| anyhow!("{}: {error}", checkpoint.path.display()))?;
            args.training.learn.check_against(streams.trainer().options(), &checkpoint.path)?;
            let rows = checkpoint.resume(&file, streams.rows_taken());
            checkpoint.announce(rows);
            let source = Source::to_continue(&args.data, &args.training, streams.trainer(), &file, true)?;
            source.parser.layout.check_by(&source.table, args.by.as_ref(), &file)?;
            (streams, source, args.key.clone().or(file.archive.reader().text(KEY).ok().map(String::from)))
        }
        None => {
            let aside = Vec::from_iter(args.by.iter().chain(&args.key).cloned());
            let (mut source, mut learning) =
                Source::to_learn_without(&args.data, &args.training, true, &aside)?;
            learning.task = learning.task.or(args.interval.map(|_| Task::Regress));
            source.parser.layout.by = one_column(&source.table, args.by.as_ref(), "--by")?;
            let (inputs, targets) =
                (source.parser.layout.input_columns(), source.parser.layout.target_names());
            let streams = match args.by {
                Some(_) => Streams::Many(Fleet::new(inputs, targets, learning, options)?),
                None => Streams::One(Stream::new(inputs, targets, learning, options)?),
            };
            (streams, source, args.key.clone())
        }
    };
    ensure!(
        args.interval.is_none() || streams.task() != Some(Task::Classify),
        seqcog::Error::IntervalNeedsRegression
    );
    let streams = match streams {
        Streams::One(stream) if args.no_lags => Streams::One(stream.without_lags()),
        Streams::Many(fleet) if args.no_lags => Streams::Many(fleet.without_lags()),
        streams => streams,
    };
    let key = one_column(&source.table, key.as_ref(), "--key")?;
    let key_at = key.as_ref().map(|(at, _)| *at);
    let (scores, trace) = (Prequential::new(args.delay), Trace::default());
    session.run(Run { args, streams, key, scores, trace, drifts: 0 }, source, key_at)
}

#[allow(clippy::large_enum_variant)] // There is only one.
enum Streams {
    One(Stream),
    Many(Fleet),
}

impl Streams {
    fn trainer(&self) -> &Trainer {
        match self {
            Self::One(stream) => stream.trainer(),
            Self::Many(fleet) => fleet.trainer(),
        }
    }

    fn task(&self) -> Option<Task> {
        if let Self::One(stream) = self { stream.task() } else { self.trainer().task() }
    }

    fn rows_taken(&self) -> u64 {
        if let Self::Many(fleet) = self { fleet.rows_taken() } else { self.trainer().rows_taken() }
    }

    /// Gives the machine's place, its stream, its drifts before this row, and its reply.
    fn step(
        &mut self,
        record: &ParsedRow<'_>,
        key: Option<&str>,
    ) -> Result<(usize, &Stream, u64, Reply), seqcog::Error> {
        let &ParsedRow { inputs, targets, row, machine, weight } = record;
        match self {
            Self::One(stream) => {
                stream.at_line(row.line());
                stream.weigh(weight);
                let drifts = stream.drifts();
                let reply = match key {
                    Some(key) => stream.step_by_key(key, inputs, targets)?,
                    None => Reply::Predicted(stream.step(inputs, targets)?),
                };
                stream.take_notes().into_iter().for_each(note);
                Ok((0, stream, drifts, reply))
            }
            Self::Many(fleet) => {
                let place = fleet.place_of(machine, key)?;
                fleet.at_line(place, row.line());
                fleet.weigh(place, weight);
                let drifts = fleet.machines()[place].1.drifts();
                let (_, reply) = fleet.step(machine, key, inputs, targets)?;
                fleet.take_notes().into_iter().for_each(note);
                Ok((place, &fleet.machines()[place].1, drifts, reply))
            }
        }
    }
}

struct Run<'a> {
    args: &'a Args,
    streams: Streams,
    /// The position and name of the column of --key.
    key: Option<(usize, String)>,
    scores: Prequential,
    trace: Trace,
    /// In this run.
    drifts: u64,
}

impl Follower for Run<'_> {
    fn names(&self) -> Vec<String> {
        let targets = self.streams.trainer().targets();
        let mut names = per_target("prediction", targets);
        names.extend(self.args.interval.iter().flat_map(|_| interval_names(targets)));
        names.extend(self.args.probabilities.then(|| "probability".into()));
        names
    }

    fn answer(&mut self, record: &ParsedRow<'_>, output: &mut Output) -> Result<()> {
        let (rows, key) =
            (self.streams.rows_taken() + 1, self.key.as_ref().map(|(at, _)| record.row.raw(*at)));
        let (place, stream, drifts, reply) = self.streams.step(record, key)?;
        self.drifts += stream.drifts() - drifts;
        let error = self.scores.add_reply(place, stream, &reply, record.targets);
        self.trace.add_counts(rows, stream.units(), self.drifts, error);

        let Reply::Predicted(prediction) = &reply else {
            output.write(record.row, []);
            return Ok(());
        };
        let (targets, probabilities) = (record.targets.len(), &prediction.probabilities);
        let cells = answer_cells(prediction, targets)
            .chain(interval_cells(stream.intervals(), if self.args.interval.is_some() { targets } else { 0 }))
            .chain(probabilities.get(prediction.class.unwrap_or(0)).copied().map(Cell::Number));
        output.write(record.row, cells);
        Ok(())
    }

    fn rows_taken(&self) -> u64 {
        self.streams.rows_taken()
    }

    fn checkpoint(&self) -> File {
        let mut file = match &self.streams {
            Streams::One(stream) => stream.checkpoint(),
            Streams::Many(fleet) => fleet.checkpoint(),
        };
        self.key.iter().for_each(|(_, name)| file.archive.writer().text(KEY, name));
        file
    }

    fn conclude(self, parser: &Parser) -> Result<()> {
        let (finished, remark) = match self.streams {
            Streams::One(stream) => {
                let remark = lags_in_words(&stream).map(|lags| ("lags", lags));
                (stream.finish(), remark)
            }
            Streams::Many(fleet) => {
                let remark = format!(
                    "{}; the lines above are of the model that they share",
                    counted(fleet.machines().len(), "machine")
                );
                (fleet.finish(), Some(("fleet", remark)))
            }
        };
        let (model, notes) = finished.map_err(|error| anyhow!("{}: {error}", name_of(&self.args.data)))?;
        notes.into_iter().for_each(note);
        super::train::save(&model, Some(&parser.layout), self.args.output.as_deref())?;
        lined_up(remark.into_iter().collect()).into_iter().for_each(say);
        if let Some(path) = &self.args.plot {
            output::write_file(path, self.trace.to_svg(&model))?;
        }
        if self.scores.rows() > 0 {
            say("");
            say(format_args!(
                "Each of {} predicted before it was learnt; drift noticed {}:",
                counted(self.scores.rows(), "row"),
                counted(self.drifts, "time")
            ));
            score_lines(self.scores.scores(model.task())).into_iter().for_each(say);
        }
        Ok(())
    }
}

/// Such as "flow at 2, 9; the latest targets".
fn lags_in_words(stream: &Stream) -> Option<String> {
    let (lags, uses_targets) = stream.lags();
    let of_input = |lags: &[seqcog::Lag]| {
        let rows = Vec::from_iter(lags.iter().map(|lag| lag.rows.to_string()));
        format!("{} at {}", shortened(&stream.trainer().inputs()[lags[0].input].name, 40), rows.join(", "))
    };
    let parts: Vec<_> = lags
        .chunk_by(|a, b| a.input == b.input)
        .map(of_input)
        .chain(uses_targets.then(|| "the latest targets".into()))
        .collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn score_lines(scores: StreamScores) -> Vec<String> {
    let row =
        |name: &str, cells: [String; 3]| std::iter::once(name.to_owned()).chain(cells).collect::<Vec<_>>();
    let rows = match scores {
        StreamScores::Classify { model, previous, majority } => [
            row("", ["model", "previous label", "majority"].map(String::from)),
            row("accuracy", [model, previous, majority].map(|scores| format!("{:.4}", scores.accuracy))),
            row(
                "balanced accuracy",
                [model, previous, majority].map(|scores| format!("{:.4}", scores.balanced_accuracy)),
            ),
        ],
        StreamScores::Regress { model, previous, mean } => [
            row("", ["model", "previous value", "mean"].map(String::from)),
            row("RMSE", [model, previous, mean].map(|scores| figure(scores.rmse))),
            row("MAE", [model, previous, mean].map(|scores| figure(scores.mae))),
        ],
    };
    aligned(&rows, 1)
}
