//! Answering a feed row by row, in a way that survives a signal, a crash and a closed output.

pub mod feed;
mod signals;

use std::io::{self, StdoutLock};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use seqcog::file::File;
use table::{Cell, Row, Writer};

use self::feed::{Event, Feed};
use crate::args::FormatArgs;
use crate::checkpoint::{Checkpoint, CheckpointArgs};
use crate::layout::{select, select_names};
use crate::output::{self, Product, check_destination, note};
use crate::seen::{self, Skipper};
use crate::source::{ParsedRow, Parser, Source, name_of};
use crate::text::counted;

#[derive(clap::Args)]
pub struct LiveArgs {
    #[command(flatten)]
    checkpoint: CheckpointArgs,
    /// Seconds between checkpoints. One is also written at the end, and on SIGINT, SIGTERM or SIGHUP
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    checkpoint_every: Duration,
    /// When resuming, pass over the rows of DATA that the checkpoint has had already. A new log is learnt whole
    #[arg(long, requires = "resume")]
    skip_seen: bool,
    /// Copy these columns of DATA to the output, separated by commas
    #[arg(long, value_name = "COLS")]
    pub keep: Vec<String>,
    #[command(flatten)]
    format: FormatArgs,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

/// What a command does with a feed's rows.
pub trait Follower {
    /// The names of the cells that it writes.
    fn names(&self) -> Vec<String>;
    /// Takes a row, and writes its answer.
    fn answer(&mut self, record: &ParsedRow<'_>, output: &mut Output) -> Result<()>;
    fn rows_taken(&self) -> u64;
    fn checkpoint(&self) -> File;
    /// Writes the files and the summary that are due at the end.
    fn conclude(self, parser: &Parser) -> Result<()>;
}

/// Standard output. A failure to write must not cost what has been learnt, so it is kept for the end.
pub struct Output {
    /// The columns of DATA that start each row.
    kept: Vec<usize>,
    writer: io::Result<Writer<StdoutLock<'static>>>,
}

impl Output {
    pub fn write<'a>(&mut self, row: &'a Row, cells: impl IntoIterator<Item = Cell<'a>>) {
        let kept = self.kept.iter().map(|&column| Cell::Text(row.raw(column)));
        if let Ok(Err(error)) = self.writer.as_mut().map(|writer| writer.write_row(kept.chain(cells))) {
            self.writer = Err(error);
        }
    }

    fn flush(&mut self) {
        if let Ok(Err(error)) = self.writer.as_mut().map(Writer::flush) {
            self.writer = Err(error);
        }
    }
}

/// A run whose files have been checked and locked.
pub struct Session<'a> {
    args: &'a LiveArgs,
    data: &'a Path,
    pub checkpoint: Option<Checkpoint>,
    /// Whether any file is to be written at the end.
    has_results: bool,
}

impl<'a> Session<'a> {
    /// Also gives the checkpoint's file, if there is one to resume.
    pub fn open(
        args: &'a LiveArgs,
        data: &'a Path,
        results: &[(&Option<PathBuf>, Product)],
    ) -> Result<(Self, Option<File>)> {
        let mut in_use: Vec<&Path> =
            std::iter::once(data).chain(args.checkpoint.checkpoint.as_deref()).collect();
        for (path, product) in results {
            path.iter().try_for_each(|path| check_destination(path, *product, &in_use))?;
            in_use.extend(path.as_deref());
        }
        let (checkpoint, stored) = args.checkpoint.claim(&[data])?;
        let has_results = results.iter().any(|(path, _)| path.is_some());
        Ok((Self { args, data, checkpoint, has_results }, stored))
    }

    /// Follows the source to its end. The output starts with the columns of --by and of `key`, and then those of --keep.
    pub fn run(mut self, mut follower: impl Follower, source: Source, key: Option<usize>) -> Result<()> {
        let Source { table, mut parser, .. } = source;
        let mut kept: Vec<_> = select(&table, &self.args.keep)?
            .into_iter()
            .zip(select_names(&table, &self.args.keep)?)
            .collect();
        for first in key.into_iter().chain(parser.layout.by.as_ref().map(|(at, _)| *at)) {
            if kept.iter().all(|(at, _)| *at != first) {
                kept.insert(0, (first, table.columns()[first].name.clone()));
            }
        }
        let (kept, mut names): (_, Vec<_>) = kept.into_iter().unzip();
        names.extend(follower.names());
        let mut output = Output { kept, writer: Ok(output::rows(&names, &self.args.format)?) };

        let stopped = signals::watch()?;
        let outcome = self.follow(
            &mut follower,
            Feed::start(table, stopped.clone()),
            &mut parser,
            &mut output,
            &stopped,
        );
        // Whatever stopped the run, what was learnt until then is kept.
        output.flush();
        outcome.and(self.save(&follower, &parser))?;
        let (rows, failure) = (follower.rows_taken(), output.writer.err().map(anyhow::Error::from));
        let failure = match failure {
            Some(error) if !self.has_results => return Err(error),
            // After a hang-up there is no terminal to write to, which is no fault.
            Some(_) if stopped.load(Ordering::Relaxed) => None,
            failure => failure.filter(|error| !(self.outlasts_its_reader() && output::is_closed_pipe(error))),
        };
        parser.report_skipped();
        ensure!(rows > 0 || failure.is_some(), "{} has no rows", name_of(self.data));
        (rows > 0).then(|| follower.conclude(&parser)).transpose()?;
        if let Some(error) = failure {
            bail!("the output could not be written ({error}); the run ended after {}", counted(rows, "row"));
        }
        Ok(())
    }

    /// A file is learnt to its end though nobody reads the output. A pipe may have no end.
    fn outlasts_its_reader(&self) -> bool {
        self.has_results && (self.data.is_file() || self.data.is_dir())
    }

    fn follow(
        &mut self,
        follower: &mut impl Follower,
        mut feed: Feed,
        parser: &mut Parser,
        output: &mut Output,
        stopped: &AtomicBool,
    ) -> Result<()> {
        let (mut last_saved, mut unsaved) = (Instant::now(), false);
        let mut skipper =
            self.checkpoint.as_ref().filter(|_| self.args.skip_seen).map(|own| Skipper::new(&own.seen));
        let (data, goes_on_unread) = (self.data, self.outlasts_its_reader());
        while output.writer.is_ok() || goes_on_unread {
            match (feed.next(), skipper.as_mut().zip(self.checkpoint.as_mut())) {
                (Event::End, Some((skipper, checkpoint))) if !stopped.load(Ordering::Relaxed) => {
                    return skipper.end(&checkpoint.seen).with_context(|| name_of(data));
                }
                (Event::End, _) => break,
                (Event::Lull, _) => output.flush(),
                (Event::Row(Err(error)), _) if !error.is_bad_row() => return Err(error.into()),
                (Event::Row(Ok(row)), Some((skipping, _))) if row.is_doubtful() => skipping.hold(Ok(row)),
                (Event::Row(row), Some((skipping, checkpoint))) => {
                    let hash = seen::hash(row.as_ref().unwrap_or(&Row::default()), &parser.layout);
                    if let Some(new) =
                        skipping.offer(&mut checkpoint.seen, hash, row).with_context(|| name_of(data))?
                    {
                        skipping.remark(&checkpoint.seen).into_iter().for_each(note);
                        (skipper, unsaved) = (None, true);
                        new.into_iter()
                            .try_for_each(|row| self.take(follower, row, parser, output).map(drop))?;
                    }
                }
                (Event::Row(row), None) => {
                    unsaved = true;
                    feed.give_back(self.take(follower, row, parser, output)?);
                }
            }
            if unsaved && self.checkpoint.is_some() && last_saved.elapsed() >= self.args.checkpoint_every {
                // Every row that a checkpoint has learnt has had its answer written.
                output.flush();
                self.save(follower, parser)?;
                (last_saved, unsaved) = (Instant::now(), false);
            }
        }
        Ok(())
    }

    /// Answers and learns a row, or passes over one that is unreadable.
    fn take(
        &mut self,
        follower: &mut impl Follower,
        row: Result<Row, table::Error>,
        parser: &mut Parser,
        output: &mut Output,
    ) -> Result<Row> {
        let (answered, row) = parser.parse_read(row, |record| follower.answer(&record, output))?;
        if !answered {
            output.write(&row, []);
        }
        if let Some(checkpoint) = self.checkpoint.as_mut().filter(|_| !row.is_doubtful()) {
            checkpoint.seen.add(seen::hash(&row, &parser.layout));
        }
        Ok(row)
    }

    fn save(&self, follower: &impl Follower, parser: &Parser) -> Result<()> {
        let checkpoint = self.checkpoint.as_ref().filter(|_| follower.rows_taken() > 0);
        checkpoint.map_or(Ok(()), |checkpoint| {
            checkpoint.write(follower.checkpoint(), &parser.layout, parser.skipped)
        })
    }
}
