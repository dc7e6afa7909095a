//! A table's rows as the values that a trainer or a model takes.

mod ahead;
mod na;
mod parser;
mod units;

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use seqcog::file::File;
use seqcog::{Kind, Model, Options, Task, Trainer};
use table::{Na, Row, Table};

pub use self::ahead::{Consumer, Familiar};
pub use self::parser::{ParsedRow, Parser};
pub use self::units::Units;
use crate::args::{PlaceArgs, ReadArgs, TrainingArgs};
use crate::layout::{Expected, Layout, names_in, one_column, select, select_names};
use crate::output::note;

/// An open table, and what to make of its columns.
pub struct Source {
    pub table: Table,
    pub parser: Parser,
    /// How many of the table's notes have been shown.
    notes_shown: usize,
    /// The row in hand, and the table's progress when that was last asked for.
    row: Row,
    progress: Option<f64>,
}

/// Asking for the progress takes a call to the system, so it is done on one line in so many.
const PROGRESS_LINES: u64 = 1024;

/// How reading stands, as [`Table::progress`] and [`Table::is_ready`] say.
#[derive(Clone, Copy)]
pub struct Reading {
    pub progress: Option<f64>,
    pub is_ready: bool,
}

/// What is to be done with the rows.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Learn or score them.
    Study,
    /// Write a row for each.
    Answer,
    /// Both, as they come.
    Stream,
}

impl Purpose {
    fn learning(live: bool) -> Self {
        if live { Self::Stream } else { Self::Study }
    }

    fn options(self, read: &ReadArgs, expected_columns: Vec<String>) -> table::Options {
        table::Options {
            live: self != Self::Study,
            every_row: self != Self::Study,
            // No other file could be relied on to have it.
            drops_unnamed_dates: true,
            expected_columns,
            ..read.table_options()
        }
    }
}

/// Opens DATA, in the hope of finding these columns in it.
pub fn open(path: &Path, read: &ReadArgs, hoped_for: Vec<String>, live: bool) -> Result<Table> {
    Ok(Table::open(path, &table::Options { live, expected_columns: hoped_for, ..read.table_options() })?)
}

/// What messages call DATA.
pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

impl Source {
    pub fn new(table: Table, layout: Layout, name: String, read: &ReadArgs) -> Self {
        let (parser, progress) = (Parser::new(layout, name, read), table.progress());
        let mut source = Self { table, parser, notes_shown: 0, row: Row::default(), progress };
        source.show_notes();
        source
    }

    /// Opens DATA to start learning, and gives the options that the flags ask for.
    pub fn to_learn(path: &Path, args: &TrainingArgs, live: bool) -> Result<(Self, Options)> {
        Self::to_learn_without(path, args, live, &[])
    }

    /// The same, with the columns named `aside` left out.
    pub fn to_learn_without(
        path: &Path,
        args: &TrainingArgs,
        live: bool,
        aside: &[String],
    ) -> Result<(Self, Options)> {
        let TrainingArgs { columns, learn, read } = args;
        let names =
            names_in(columns.target.iter().chain(&columns.ignore).chain(&columns.weight).chain(aside))
                .collect();
        let table = Table::open(path, &Purpose::learning(live).options(read, names))?;
        let mut options =
            Options { not_identifiers: select_names(&table, &columns.not_identifiers)?, ..learn.options() };
        let layout = Layout::choose(&table, columns, options.task, aside)?;
        if options.task.is_none()
            && layout.targets.iter().all(|(target, _)| target.kind == Kind::Text)
            && layout.targets.len() == 1
        {
            options.task = Some(Task::Classify);
        }
        let mut source = Self::new(table, layout, name_of(path), read);
        source.parser.watch_na(read, live);
        Ok((source, options))
    }

    /// Opens DATA to start monitoring. Its inputs are the columns but those to `ignore` and that of `by`.
    pub fn to_watch(path: &Path, read: &ReadArgs, ignore: &[String], by: Option<&String>) -> Result<Self> {
        let table =
            Table::open(path, &Purpose::Stream.options(read, names_in(ignore.iter().chain(by)).collect()))?;
        let by = one_column(&table, by, "--by")?;
        let left_out: Vec<_> =
            select(&table, ignore)?.into_iter().chain(by.as_ref().map(|(at, _)| *at)).collect();
        let layout = Layout { by, ..Layout::without_targets(&table, &left_out) };
        Ok(Self::new(table, layout, name_of(path), read))
    }

    /// Opens DATA for what was trained on `expected`.
    pub fn matching(
        path: &Path,
        read: &ReadArgs,
        expected: &Expected<'_>,
        place: &PlaceArgs,
        live: bool,
    ) -> Result<Self> {
        Self::find(path, read, expected, place, Purpose::learning(live))
    }

    fn find(
        path: &Path,
        read: &ReadArgs,
        expected: &Expected<'_>,
        place: &PlaceArgs,
        purpose: Purpose,
    ) -> Result<Self> {
        let names = expected.inputs.iter().map(|input| &input.name).chain(expected.targets);
        let mut options = purpose.options(read, names.cloned().collect());
        if Units::predate(expected.file) {
            (options.as_stored, options.na) = (true, options.na.or(Some(Na::Missing)));
        }
        let table = Table::open(path, &options)?;
        let layout =
            Layout::find(&table, expected, place).map_err(|error| anyhow!("{}: {error}", name_of(path)))?;
        let mut source = Self::new(table, layout, name_of(path), read);
        source.parser.reads_targets = purpose != Purpose::Answer;
        source.parser.know_levels(expected.file, read);
        Ok(source)
    }

    /// Loads a model or checkpoint, and opens DATA to score it on.
    pub fn with_model(
        model: &Path,
        data: &Path,
        read: &ReadArgs,
        place: &PlaceArgs,
    ) -> Result<(Model, Self)> {
        Self::load(model, data, read, place, Purpose::Study)
    }

    /// Loads a model or checkpoint, and opens DATA for it to answer row for row.
    pub fn to_answer(model: &Path, data: &Path, read: &ReadArgs, place: &PlaceArgs) -> Result<(Model, Self)> {
        Self::load(model, data, read, place, Purpose::Answer)
    }

    fn load(
        model: &Path,
        data: &Path,
        read: &ReadArgs,
        place: &PlaceArgs,
        purpose: Purpose,
    ) -> Result<(Model, Self)> {
        let (model, file) = File::open(model, |file| Ok((Model::from_file(file)?, file.clone())))?;
        let mut source = Self::find(data, read, &Expected::of(&model, &file), place, purpose)?;
        source.parser.layout.units.know_sizes(&model);
        if let (Some(name), None) = (Layout::by_in(&file), &source.parser.layout.by) {
            note(format_args!(
                "the data has no column `{name}`, so the fleet's shared model answers every row"
            ));
        }
        Ok((model, source))
    }

    /// Opens DATA for a trainer that `file` has started.
    pub fn to_continue(
        path: &Path,
        TrainingArgs { columns, read, .. }: &TrainingArgs,
        trainer: &Trainer,
        file: &File,
        live: bool,
    ) -> Result<Self> {
        let (inputs, targets) = (trainer.inputs(), trainer.targets());
        let expected =
            Expected { inputs, needed: vec![true; inputs.len()], targets, task: trainer.task(), file };
        let mut source = Self::matching(path, read, &expected, &PlaceArgs::default(), live)?;
        source.parser.watch_na(read, live);
        source.parser.layout.weigh_by(&source.table, columns.weight.as_ref(), Some(file))?;
        let layout = &source.parser.layout;
        let among = |columns: &[(seqcog::Column, Option<usize>)], at: &usize| {
            columns.iter().any(|(_, own)| *own == Some(*at))
        };
        let agrees = select(&source.table, &columns.target)?.iter().all(|at| among(&layout.targets, at))
            && !select(&source.table, &columns.ignore)?.iter().any(|at| among(&layout.inputs, at));
        ensure!(
            agrees,
            "learning began with another --target or --ignore; leave the flag out, or start afresh"
        );
        Ok(source)
    }

    /// Hands each row to `visit`, with the share of the file read. A row that was skipped is `Err`.
    pub fn for_each_row(
        &mut self,
        mut visit: impl FnMut(Result<ParsedRow<'_>, &Row>, Reading) -> Result<()>,
    ) -> Result<()> {
        while self.next_row(&mut visit)? {}
        self.end()
    }

    /// Does so with one row, and says whether there was any.
    fn next_row(
        &mut self,
        mut visit: impl FnMut(Result<ParsedRow<'_>, &Row>, Reading) -> Result<()>,
    ) -> Result<bool> {
        let Self { table, parser, row, progress, .. } = self;
        let read = table.read_row(row);
        if row.line().is_multiple_of(PROGRESS_LINES) {
            *progress = table.progress();
        }
        let reading = Reading { progress: *progress, is_ready: table.is_ready() };
        row.read_numbers();
        let is_parsed = match read {
            Ok(false) => return Ok(false),
            Ok(true) => parser.parse(row, |record| visit(Ok(record), reading))?,
            Err(error) => parser.skip(error.is_bad_row(), error.into()).map(|()| false)?,
        };
        if is_parsed { Ok(true) } else { visit(Err(row), reading).map(|()| true) }
    }

    fn end(&mut self) -> Result<()> {
        self.show_notes();
        self.parser.check_na(true)
    }

    /// Every row that has a target, and the number of the others.
    pub fn read_all(&mut self) -> Result<(seqcog::evaluation::Dataset, u64)> {
        let mut left_out = 0;
        let mut data = seqcog::evaluation::Dataset::new(
            self.parser.layout.input_columns(),
            self.parser.layout.target_names(),
        );
        self.for_each_record(|record, _| {
            left_out += u64::from(!data.push_with(record.inputs, record.targets, record.weight, "")?);
            Ok(())
        })?;
        Ok((data, left_out))
    }

    /// As [`Source::for_each_row`], for a caller with no use for skipped rows.
    pub fn for_each_record(
        &mut self,
        mut visit: impl FnMut(ParsedRow<'_>, Reading) -> Result<()>,
    ) -> Result<()> {
        self.for_each_row(|record, reading| record.map_or(Ok(()), |record| visit(record, reading)))?;
        self.parser.report_skipped();
        Ok(())
    }

    fn show_notes(&mut self) {
        self.table.notes().iter().skip(self.notes_shown).for_each(note);
        self.notes_shown = self.table.notes().len();
    }
}
