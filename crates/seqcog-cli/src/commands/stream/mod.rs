mod feed;

use std::io::StdoutLock;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use seqcog::chart::Trace;
use seqcog::evaluation::{Prequential, StreamScores};
use seqcog::{Stream, StreamOptions, Task};
use table::{Cell, Row, Writer};

use self::feed::{Event, Feed};
use super::predict::{answer_cells, interval_cells, interval_names, per_target};
use crate::args::{FormatArgs, TrainingArgs};
use crate::checkpoint::{Checkpoint, CheckpointArgs};
use crate::layout::{select, select_names};
use crate::output::{self, check_destination, note, say};
use crate::source::{ParsedRow, Parser, Source, name_of};
use crate::text::{aligned, counted, figure};

#[derive(clap::Args)]
pub struct Args {
    /// The rows in time order, or `-`. A row with no target is only predicted
    data: PathBuf,
    #[command(flatten)]
    checkpoint: CheckpointArgs,
    /// Seconds between checkpoints. One is also written at the end, and on SIGINT or SIGTERM
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    checkpoint_every: Duration,
    /// When resuming, pass over as many rows of DATA as the checkpoint has had already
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
    for destination in [&args.output, &args.plot].into_iter().flatten() {
        check_destination(destination, &in_use)?;
        in_use.push(destination);
    }
    let (checkpoint, stored) = args.checkpoint.claim(&[&args.data])?;
    let options = StreamOptions {
        track: !args.no_tracking,
        last_label: !args.no_last_label,
        delay: args.delay,
        interval: args.interval,
    };
    let mut seen = 0;
    let (stream, source) = match checkpoint.as_ref().zip(stored) {
        Some((checkpoint, file)) => {
            let stream = Stream::resume(&file, options)
                .map_err(|error| anyhow!("{}: {error}", checkpoint.path.display()))?;
            args.training.learn.check_against(stream.trainer().options(), &checkpoint.path)?;
            seen = checkpoint.announce(stream.trainer().rows_taken());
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
        writer: output::rows(&names, &args.format)?,
        scores: Prequential::new(args.delay),
        trace: Trace::default(),
        stream,
        checkpoint,
    };

    let outcome = run.follow(Feed::start(table)?, &mut parser, if args.skip_seen { seen } else { 0 });
    // Whatever stopped the run, what was learnt until then is kept.
    let saved = run.save(&parser);
    outcome.and(saved)?;
    run.writer.flush()?;
    run.conclude(&parser)
}

struct Run<'a> {
    args: &'a Args,
    stream: Stream,
    checkpoint: Option<Checkpoint>,
    kept: Vec<usize>,
    writer: Writer<StdoutLock<'static>>,
    scores: Prequential,
    trace: Trace,
}

impl Run<'_> {
    fn follow(&mut self, mut feed: Feed, parser: &mut Parser, mut to_pass: u64) -> Result<()> {
        let (mut last_saved, mut unsaved) = (Instant::now(), false);
        loop {
            match feed.next() {
                Event::End => return Ok(()),
                Event::Lull => self.writer.flush()?,
                Event::Row(row)
                    if to_pass > 0 && row.as_ref().map_or_else(table::Error::is_bad_row, |_| true) =>
                {
                    to_pass -= 1
                }
                Event::Row(row) => {
                    unsaved = true;
                    let (answered, row) = match row {
                        Ok(row) => (parser.parse(&row, |record| self.answer(&record))?, row),
                        Err(error) => {
                            (parser.skip(error.is_bad_row(), error.into()).map(|()| false)?, Row::default())
                        }
                    };
                    if !answered {
                        self.writer.write_row(self.kept.iter().map(|&column| Cell::Text(row.raw(column))))?;
                    }
                }
            }
            if unsaved && self.checkpoint.is_some() && last_saved.elapsed() >= self.args.checkpoint_every {
                // Every row that a checkpoint has learnt has had its prediction written.
                self.writer.flush()?;
                self.save(parser)?;
                (last_saved, unsaved) = (Instant::now(), false);
            }
        }
    }

    fn answer(&mut self, record: &ParsedRow<'_>) -> Result<()> {
        self.stream.at_line(record.row.line());
        let prediction = self.stream.step(record.inputs, record.targets)?;
        self.stream.take_notes().into_iter().for_each(note);
        let error = self.scores.add(&self.stream, &prediction, record.targets);
        self.trace.add(&self.stream, error);

        let targets = record.targets.len();
        let intervals = self.stream.intervals().to_vec();
        let cells = (self.kept.iter().map(|&column| Cell::Text(record.row.raw(column))))
            .chain(answer_cells(&prediction, targets))
            .chain(interval_cells(&intervals, if self.args.interval.is_some() { targets } else { 0 }))
            .chain(prediction.class.map(|class| Cell::Number(prediction.probabilities[class])));
        Ok(self.writer.write_row(cells)?)
    }

    fn save(&self, parser: &Parser) -> Result<()> {
        let Some(checkpoint) = self.checkpoint.as_ref().filter(|_| self.stream.trainer().rows_taken() > 0)
        else {
            return Ok(());
        };
        let mut file = self.stream.checkpoint();
        parser.layout.record(&mut file);
        checkpoint.write(file, parser.skipped)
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
