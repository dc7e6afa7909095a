mod feed;
mod signals;

use std::io::StdoutLock;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use seqcog::chart::Trace;
use seqcog::evaluation::{Prequential, StreamScores};
use seqcog::{Stream, StreamOptions, Task};
use table::{Cell, Row, Writer};

use self::feed::{Event, Feed};
use super::predict::{answer_cells, interval_cells, interval_names, per_target};
use crate::args::{FormatArgs, TrainingArgs};
use crate::checkpoint::{Checkpoint, CheckpointArgs};
use crate::layout::{select, select_names};
use crate::output::{self, Product, check_destination, note, say};
use crate::seen::{self, Skipper};
use crate::source::{ParsedRow, Parser, Source, name_of};
use crate::text::{aligned, counted, figure};

#[derive(clap::Args)]
pub struct Args {
    /// The rows in time order, or `-`. A row with no target is only predicted
    data: PathBuf,
    #[command(flatten)]
    checkpoint: CheckpointArgs,
    /// Seconds between checkpoints. One is also written at the end, and on SIGINT, SIGTERM or SIGHUP
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    checkpoint_every: Duration,
    /// When resuming, pass over the rows of DATA that the checkpoint has had already. A new log is learnt whole
    #[arg(long, requires = "resume")]
    skip_seen: bool,
    /// Write a model here at the end
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Let each target arrive this many rows late
    #[arg(long, value_name = "N", default_value_t = 0)]
    delay: usize,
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
    /// Copy these columns of DATA to the output, separated by commas
    #[arg(long, value_name = "COLS")]
    keep: Vec<String>,
    /// Draw the running score, the units and the moments of drift
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    training: TrainingArgs,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

pub fn run(args: &Args) -> Result<()> {
    let mut in_use: Vec<&Path> =
        std::iter::once(&*args.data).chain(args.checkpoint.checkpoint.as_deref()).collect();
    for (path, product) in [(&args.output, Product::Model), (&args.plot, Product::Plot)] {
        path.iter().try_for_each(|path| check_destination(path, product, &in_use))?;
        in_use.extend(path.as_deref());
    }
    let (mut checkpoint, stored) = args.checkpoint.claim(&[&args.data])?;
    let options = StreamOptions {
        track: !args.no_tracking,
        last_label: !args.no_last_label,
        delay: args.delay,
        interval: args.interval,
    };

    let (stream, source) = match checkpoint.as_mut().zip(stored) {
        Some((checkpoint, file)) => {
            let stream = Stream::resume(&file, options)
                .map_err(|error| anyhow!("{}: {error}", checkpoint.path.display()))?;
            args.training.learn.check_against(stream.trainer().options(), &checkpoint.path)?;
            let rows = checkpoint.resume(&file, stream.trainer().rows_taken());
            checkpoint.announce(rows);
            let source = Source::to_continue(&args.data, &args.training, stream.trainer(), &file, true)?;
            (stream, source)
        }
        None => {
            let (source, mut learning) = Source::to_learn(&args.data, &args.training, true)?;
            learning.task = learning.task.or(args.interval.map(|_| Task::Regress));
            let layout = &source.parser.layout;
            (Stream::new(layout.input_columns(), layout.target_names(), learning, options)?, source)
        }
    };
    ensure!(
        args.interval.is_none() || stream.task() != Some(Task::Classify),
        seqcog::Error::IntervalNeedsRegression
    );

    let Source { table, mut parser, .. } = source;
    let targets = stream.trainer().targets();
    let mut names = [select_names(&table, &args.keep)?, per_target("prediction", targets)].concat();
    names.extend(args.interval.iter().flat_map(|_| interval_names(targets)));
    names.extend(args.probabilities.then(|| "probability".into()));
    let mut run = Run {
        args,
        kept: select(&table, &args.keep)?,
        writer: Some(output::rows(&names, &args.format)?),
        write_error: None,
        scores: Prequential::new(args.delay),
        trace: Trace::default(),
        stream,
        checkpoint,
    };

    let stopped = signals::watch()?;
    let outcome = run.follow(Feed::start(table, stopped.clone()), &mut parser, &stopped);
    // Whatever stopped the run, what was learnt until then is kept.
    let saved = run.save(&parser);
    outcome.and(saved)?;
    run.write(Writer::flush);
    let Some(error) = run.write_error.take() else { return run.conclude(&parser) };
    if !args.has_results() {
        return Err(error);
    }
    // After a hang-up there is no terminal to write to, which is no fault.
    if stopped.load(Ordering::Relaxed) || args.outlasts_its_reader() && output::is_closed_pipe(&error) {
        return run.conclude(&parser);
    }
    let rows = run.stream.trainer().rows_taken();
    (rows > 0).then(|| run.conclude(&parser)).transpose()?;
    bail!("the predictions could not be written ({error}); the run ended after {}", counted(rows, "row"))
}

impl Args {
    /// Whether anything is to be written at the end.
    fn has_results(&self) -> bool {
        self.output.is_some() || self.plot.is_some()
    }

    /// A file is learnt to its end though nobody reads the predictions. A pipe may have no end.
    fn outlasts_its_reader(&self) -> bool {
        self.has_results() && (self.data.is_file() || self.data.is_dir())
    }
}

struct Run<'a> {
    args: &'a Args,
    stream: Stream,
    checkpoint: Option<Checkpoint>,
    kept: Vec<usize>,
    /// There is none after a `write_error`.
    writer: Option<Writer<StdoutLock<'static>>>,
    write_error: Option<anyhow::Error>,
    scores: Prequential,
    trace: Trace,
}

impl Run<'_> {
    fn follow(&mut self, mut feed: Feed, parser: &mut Parser, stopped: &AtomicBool) -> Result<()> {
        let (mut last_saved, mut unsaved) = (Instant::now(), false);
        let mut skipper =
            self.checkpoint.as_ref().filter(|_| self.args.skip_seen).map(|own| Skipper::new(&own.seen));
        let (data, goes_on_unread) = (&self.args.data, self.args.outlasts_its_reader());
        loop {
            match (feed.next(), skipper.as_mut().zip(self.checkpoint.as_mut())) {
                (Event::End, Some((skipper, checkpoint))) if !stopped.load(Ordering::Relaxed) => {
                    return skipper.end(&checkpoint.seen).with_context(|| name_of(data));
                }
                (Event::End, _) => return Ok(()),
                (Event::Lull, _) => self.write(Writer::flush),
                (Event::Row(Err(error)), _) if !error.is_bad_row() => return Err(error.into()),
                (Event::Row(row), Some((skipping, checkpoint))) => {
                    let hash = seen::hash(row.as_ref().unwrap_or(&Row::default()), &parser.layout);
                    if let Some(new) =
                        skipping.offer(&mut checkpoint.seen, hash, row).with_context(|| name_of(data))?
                    {
                        skipping.remark(&checkpoint.seen).into_iter().for_each(note);
                        (skipper, unsaved) = (None, true);
                        new.into_iter().try_for_each(|row| self.take(row, parser))?;
                    }
                }
                (Event::Row(row), None) => {
                    unsaved = true;
                    self.take(row, parser)?;
                }
            }
            if unsaved && self.checkpoint.is_some() && last_saved.elapsed() >= self.args.checkpoint_every {
                // Every row that a checkpoint has learnt has had its prediction written.
                self.write(Writer::flush);
                self.save(parser)?;
                (last_saved, unsaved) = (Instant::now(), false);
            }
            if self.writer.is_none() && !goes_on_unread {
                return Ok(());
            }
        }
    }

    /// Answers and learns a row, or passes over one that is unreadable.
    fn take(&mut self, row: Result<Row, table::Error>, parser: &mut Parser) -> Result<()> {
        let (answered, row) = match row {
            Ok(row) => (parser.parse(&row, |record| self.answer(&record))?, row),
            Err(error) => (parser.skip(error.is_bad_row(), error.into()).map(|()| false)?, Row::default()),
        };
        if !answered {
            let kept: Vec<_> = self.kept.iter().map(|&column| Cell::Text(row.raw(column))).collect();
            self.write(|writer| writer.write_row(kept));
        }
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.seen.add(seen::hash(&row, &parser.layout));
        }
        Ok(())
    }

    /// A failure to write must not cost what has been learnt, so it is kept for the end.
    fn write(&mut self, write: impl FnOnce(&mut Writer<StdoutLock<'static>>) -> std::io::Result<()>) {
        if let Some(Err(error)) = self.writer.as_mut().map(write) {
            (self.writer, self.write_error) = (None, Some(error.into()));
        }
    }

    fn answer(&mut self, record: &ParsedRow<'_>) -> Result<()> {
        self.stream.at_line(record.row.line());
        let prediction = self.stream.step(record.inputs, record.targets)?;
        self.stream.take_notes().into_iter().for_each(note);
        let error = self.scores.add(&self.stream, &prediction, record.targets);
        self.trace.add(&self.stream, error);

        let targets = record.targets.len();
        let (intervals, kept) = (self.stream.intervals().to_vec(), std::mem::take(&mut self.kept));
        let cells = (kept.iter().map(|&column| Cell::Text(record.row.raw(column))))
            .chain(answer_cells(&prediction, targets))
            .chain(interval_cells(&intervals, if self.args.interval.is_some() { targets } else { 0 }))
            .chain(prediction.class.map(|class| Cell::Number(prediction.probabilities[class])));
        self.write(|writer| writer.write_row(cells));
        self.kept = kept;
        Ok(())
    }

    fn save(&self, parser: &Parser) -> Result<()> {
        let Some(checkpoint) = self.checkpoint.as_ref().filter(|_| self.stream.trainer().rows_taken() > 0)
        else {
            return Ok(());
        };
        checkpoint.write(self.stream.checkpoint(), &parser.layout, parser.skipped)
    }

    fn conclude(self, parser: &Parser) -> Result<()> {
        parser.report_skipped();
        ensure!(self.stream.trainer().rows_taken() > 0, "{} has no rows", name_of(&self.args.data));
        let drifts = self.stream.drifts();
        let mut trainer = self.stream.into_trainer()?;
        let model = trainer.finish().map_err(|error| anyhow!("{}: {error}", name_of(&self.args.data)))?;
        trainer.take_notes().into_iter().for_each(note);
        super::train::save(&model, Some(&parser.layout), self.args.output.as_deref())?;
        if let Some(path) = &self.args.plot {
            output::write_file(path, &self.trace.to_svg(&model))?;
        }
        if self.scores.rows() > 0 {
            say("");
            say(format_args!(
                "Each of {} predicted before it was learnt; drift noticed {}:",
                counted(self.scores.rows(), "row"),
                counted(drifts, "time")
            ));
            score_lines(self.scores.scores(model.task())).into_iter().for_each(say);
        }
        Ok(())
    }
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
