use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use seqcog::Kind;
use seqcog::chart::Alarms;
use seqcog::file::File;
use seqcog::monitor::{Monitor, NORMAL_ROWS};
use table::Cell;

use crate::args::{PlaceArgs, ReadArgs};
use crate::layout::{Expected, select};
use crate::live::{Follower, LiveArgs, Output, Session};
use crate::output::{self, Product, note, say};
use crate::source::{ParsedRow, Parser, Source, name_of};
use crate::summary::lined_up;
use crate::text::{counted, grouped, listed};

#[derive(clap::Args)]
pub struct Args {
    /// The sensors' readings in time order, or `-`. Every column of numbers is watched
    data: PathBuf,
    /// Take this many first rows as normal [default: 400]
    #[arg(long, value_name = "N")]
    normal_rows: Option<usize>,
    /// Watch a machine for each value of this column
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Columns to leave out, separated by commas
    #[arg(long, value_name = "COLS")]
    ignore: Vec<String>,
    /// Take the present state of each machine that is in alarm as its new normal
    #[arg(long, requires = "resume")]
    accept: bool,
    /// Draw the score, the threshold and the alarms
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    live: LiveArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut session, stored) = Session::open(&args.live, &args.data, &[(&args.plot, Product::Plot)])?;
    let (monitor, source) = match session.checkpoint.as_mut().zip(stored) {
        Some((checkpoint, file)) => {
            let monitor =
                Monitor::resume(&file).map_err(|error| anyhow!("{}: {error}", checkpoint.path.display()))?;
            let rows = checkpoint.resume(&file, monitor.rows_taken());
            checkpoint.announce(rows);
            resume(args, monitor, &file)?
        }
        None => {
            let source = Source::to_watch(&args.data, &args.read, &args.ignore, args.by.as_ref())?;
            let (watched, others): (Vec<_>, Vec<_>) = (source.parser.layout.input_columns())
                .partition(|column| matches!(column.kind, Kind::Number | Kind::Unknown));
            ensure!(
                !watched.is_empty(),
                "{} has no column of numbers to watch, only {}; check --delimiter and --ignore",
                name_of(&args.data),
                listed(others.iter().map(|column| &column.name))
            );
            let columns = source.parser.layout.input_columns();
            (Monitor::new(columns, args.normal_rows.unwrap_or(NORMAL_ROWS))?, source)
        }
    };
    session.run(Run { args, monitor, alarms: Alarms::default() }, source, None)
}

/// Opens DATA for a monitor.
fn resume(args: &Args, mut monitor: Monitor, file: &File) -> Result<(Monitor, Source)> {
    let inputs = monitor.columns();
    let expected = Expected { inputs, needed: vec![true; inputs.len()], targets: &[], task: None, file };
    let source = Source::matching(&args.data, &args.read, &expected, &PlaceArgs::default(), true)?;
    source.parser.layout.check_by(&source.table, args.by.as_ref(), file)?;
    let ignored = select(&source.table, &args.ignore)?;
    let is_ignored = |(_, at): &(_, Option<usize>)| at.is_some_and(|at| ignored.contains(&at));
    ensure!(
        args.normal_rows.is_none_or(|rows| rows == monitor.normal_rows())
            && !source.parser.layout.inputs.iter().any(is_ignored),
        "monitoring began with another --normal-rows or --ignore; leave the flag out, or start afresh"
    );
    if args.accept {
        note(match monitor.accept()? {
            names if names.is_empty() => "there is no alarm to accept".into(),
            _ if source.parser.layout.by.is_none() => "the present state is taken as normal".into(),
            names => format!("the present state is taken as normal for {}", listed(names)),
        });
    }
    Ok((monitor, source))
}

struct Run<'a> {
    args: &'a Args,
    monitor: Monitor,
    alarms: Alarms,
}

impl Follower for Run<'_> {
    fn names(&self) -> Vec<String> {
        ["score", "alarm", "cause"].map(String::from).into()
    }

    fn answer(&mut self, record: &ParsedRow<'_>, output: &mut Output) -> Result<()> {
        let verdict = self.monitor.step(record.machine, record.inputs)?;
        self.alarms.add(self.monitor.rows_taken(), &verdict);
        let names = verdict.causes.iter().map(|&column| self.monitor.columns()[column].name.as_str());
        let cause = Vec::from_iter(names).join("; ");
        let cause = if cause.is_empty() { Cell::Empty } else { Cell::Text(&cause) };
        output
            .write(record.row, [Cell::Number(verdict.score), Cell::Number(verdict.is_alarm().into()), cause]);
        Ok(())
    }

    fn rows_taken(&self) -> u64 {
        self.monitor.rows_taken()
    }

    fn checkpoint(&self) -> File {
        self.monitor.checkpoint()
    }

    fn conclude(self, parser: &Parser) -> Result<()> {
        if let Some(path) = &self.args.plot {
            output::write_file(path, self.alarms.to_svg())?;
        }
        let (columns, machines) = (self.monitor.columns(), self.monitor.machines());
        let (ready, learning): (Vec<_>, Vec<_>) =
            machines.iter().partition(|(_, own)| own.rows_wanted() == 0);
        let is_watched = |&column: &usize| ready.iter().any(|(_, own)| own.watches(column));
        let (watched, others): (Vec<_>, Vec<_>) = (0..columns.len()).partition(is_watched);
        let why = |&column: &usize| match columns[column].kind {
            Kind::Text => "text",
            Kind::Time => "times",
            _ if ready.iter().any(|(_, own)| own.is_counter(column)) => "a counter",
            _ => "too few readings",
        };
        let mut lines = Vec::new();
        if !ready.is_empty() {
            lines.push(("watched", listed(watched.iter().map(|&column| &columns[column].name))));
            let others = others.iter().map(|column| format!("{} ({})", columns[*column].name, why(column)));
            lines.extend((others.len() > 0).then(|| ("left out", listed(others))));
        }
        let (alarms, rows) = self.alarms.counts();
        lines.push(("alarms", format!("on {} of {}", grouped(alarms), counted(rows, "row"))));
        lined_up(lines).into_iter().for_each(say);

        let of = |names: Vec<&String>| {
            parser.layout.by.as_ref().map_or(String::new(), |_| format!(" for {}", listed(names)))
        };
        if !learning.is_empty() {
            note(format_args!(
                "no row is being scored yet{}: the first {} are taken as normal, which --normal-rows changes",
                of(learning.iter().map(|(name, _)| name).collect()),
                grouped(self.monitor.normal_rows() as u64)
            ));
        }
        let alarmed: Vec<_> =
            machines.iter().filter(|(_, own)| own.is_alarmed()).map(|(name, _)| name).collect();
        if !alarmed.is_empty() {
            note(format_args!(
                "the alarm still stands{}; if this state is normal, go on from a checkpoint with --resume --accept",
                of(alarmed)
            ));
        }
        Ok(())
    }
}
