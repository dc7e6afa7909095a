//! A table's rows as the values that a trainer or a model takes.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use seqcog::file::File;
use seqcog::{Kind, Model, Options, Task, Trainer, Value};
use table::{Row, Table};

use crate::args::{PlaceArgs, ReadArgs, TrainingArgs};
use crate::layout::{Expected, Layout, names_in, select, select_names};
use crate::output::note;
use crate::text::counted;

/// An open table, and what to make of its columns.
pub struct Source {
    pub table: Table,
    pub parser: Parser,
    /// How many of the table's notes have been shown.
    notes_shown: usize,
}

/// Turns rows into values, and keeps count of those that it cannot.
pub struct Parser {
    pub layout: Layout,
    /// Whether to read the targets. A column that is not needed must not be able to stop a run.
    pub reads_targets: bool,
    pub skipped: u64,
    name: String,
    skip_bad_rows: bool,
    first_skipped: Option<String>,
    /// An empty list, kept for its capacity.
    spare: Vec<Value<'static>>,
}

/// One row that could be read.
pub struct ParsedRow<'a> {
    pub inputs: &'a [Value<'a>],
    pub targets: &'a [Value<'a>],
    pub row: &'a Row,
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
        let skip_bad_rows = read.skip_bad_rows;
        let parser = Parser {
            layout,
            reads_targets: true,
            skipped: 0,
            name,
            skip_bad_rows,
            first_skipped: None,
            spare: vec![],
        };
        let mut source = Self { table, parser, notes_shown: 0 };
        source.show_notes();
        source
    }

    /// Opens DATA to start learning, and gives the options that the flags ask for.
    pub fn to_learn(path: &Path, args: &TrainingArgs, live: bool) -> Result<(Self, Options)> {
        let TrainingArgs { columns, learn, read } = args;
        let table = open(path, read, names_in(columns.target.iter().chain(&columns.ignore)).collect(), live)?;
        let mut options =
            Options { not_identifiers: select_names(&table, &columns.not_identifiers)?, ..learn.options() };
        let layout = Layout::choose(&table, columns, options.task)?;
        if options.task.is_none()
            && layout.targets.iter().all(|(target, _)| target.kind == Kind::Text)
            && layout.targets.len() == 1
        {
            options.task = Some(Task::Classify);
        }
        Ok((Self::new(table, layout, name_of(path), read), options))
    }

    /// Opens DATA for what was trained on `expected`.
    pub fn matching(
        path: &Path,
        read: &ReadArgs,
        expected: &Expected<'_>,
        place: &PlaceArgs,
        live: bool,
    ) -> Result<Self> {
        let names = expected.inputs.iter().map(|input| &input.name).chain(expected.targets);
        let table = open(path, read, names.cloned().collect(), live)?;
        let layout =
            Layout::find(&table, expected, place).map_err(|error| anyhow!("{}: {error}", name_of(path)))?;
        Ok(Self::new(table, layout, name_of(path), read))
    }

    /// Loads a model or checkpoint, and opens DATA for it.
    pub fn with_model(
        model: &Path,
        data: &Path,
        read: &ReadArgs,
        place: &PlaceArgs,
    ) -> Result<(Model, Self)> {
        let (model, file) = File::open(model, |file| Ok((Model::from_file(file)?, file.clone())))?;
        let source = Self::matching(data, read, &Expected::of(&model, &file), place, false)?;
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
        let source = Self::matching(path, read, &expected, &PlaceArgs::default(), live)?;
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
        mut visit: impl FnMut(Result<ParsedRow<'_>, &Row>, &Table) -> Result<()>,
    ) -> Result<()> {
        let mut row = Row::default();
        loop {
            let used = match self.table.read_row(&mut row) {
                Ok(false) => break,
                Ok(true) => self.parser.parse(&row, |record| visit(Ok(record), &self.table))?,
                Err(error) => {
                    row = Row::default();
                    self.parser.skip(error.is_bad_row(), error.into()).map(|()| false)?
                }
            };
            if !used {
                visit(Err(&row), &self.table)?;
            }
        }
        self.show_notes();
        Ok(())
    }

    /// As [`Source::for_each_row`], for a caller with no use for skipped rows.
    pub fn for_each_record(
        &mut self,
        mut visit: impl FnMut(ParsedRow<'_>, &Table) -> Result<()>,
    ) -> Result<()> {
        self.for_each_row(|record, table| record.map_or(Ok(()), |record| visit(record, table)))?;
        self.parser.report_skipped();
        Ok(())
    }

    fn show_notes(&mut self) {
        self.table.notes().iter().skip(self.notes_shown).for_each(note);
        self.notes_shown = self.table.notes().len();
    }
}

impl Parser {
    /// Hands the row's values to `visit`, and returns `false` if the row was skipped instead.
    pub fn parse(&mut self, row: &Row, visit: impl FnOnce(ParsedRow<'_>) -> Result<()>) -> Result<bool> {
        let mut values: Vec<Value<'_>> = std::mem::take(&mut self.spare);
        if let Err(error) = self.read(row, &mut values) {
            let in_open_target = values.len() >= self.layout.inputs.len() && self.layout.task.is_none();
            let hint = if in_open_target { "; if the target is classes, pass --task classify" } else { "" };
            return self.skip(error.is_bad_row(), anyhow!("{error}{hint}")).map(|()| false);
        }
        let (inputs, targets) = values.split_at(self.layout.inputs.len());
        if let Err(error) = visit(ParsedRow { inputs, targets, row }) {
            let Some(is_bad_row) = error.downcast_ref().map(seqcog::Error::is_bad_row) else {
                return Err(error);
            };
            return self
                .skip(is_bad_row, anyhow!("{}, line {}: {error}", self.name, row.line()))
                .map(|()| false);
        }
        values.clear();
        // Collecting an empty list reuses its allocation, under a longer lifetime.
        self.spare = values.into_iter().map(|_| Value::Missing).collect();
        Ok(true)
    }

    fn read<'a>(&mut self, row: &'a Row, values: &mut Vec<Value<'a>>) -> Result<(), table::Error> {
        for (column, position) in &mut self.layout.inputs {
            values
                .push(position.map_or(Ok(Value::Missing), |position| cell(row, position, &mut column.kind))?);
        }
        for (column, position) in &mut self.layout.targets {
            let Some((position, text)) =
                position.filter(|_| self.reads_targets).and_then(|at| Some((at, row.text(at)?)))
            else {
                values.push(Value::Missing);
                continue;
            };
            match self.layout.task {
                Some(Task::Classify) => column.kind = Kind::Text,
                Some(Task::Regress) => column.kind = Kind::Number,
                None => {}
            }
            values.push(match cell(row, position, &mut column.kind)? {
                Value::Number(number) => Value::Written(number, text),
                _ => Value::Text(text),
            });
        }
        Ok(())
    }

    /// Counts a bad row if those are being skipped, and otherwise stops with its error.
    pub fn skip(&mut self, is_bad_row: bool, error: anyhow::Error) -> Result<()> {
        match (is_bad_row, self.skip_bad_rows) {
            (false, _) => Err(error),
            (true, false) => Err(anyhow!("{error} (--skip-bad-rows passes over such rows)")),
            (true, true) => {
                self.skipped += 1;
                self.first_skipped.get_or_insert_with(|| error.to_string());
                Ok(())
            }
        }
    }

    pub fn report_skipped(&self) {
        if let Some(first) = &self.first_skipped {
            note(format_args!("{} skipped as unreadable; the first: {first}", counted(self.skipped, "row")));
        }
    }
}

/// A column of unknown kind takes that of its first value.
fn cell<'a>(row: &'a Row, position: usize, kind: &mut Kind) -> Result<Value<'a>, table::Error> {
    if *kind == Kind::Unknown && row.text(position).is_some() {
        let fits = |read: Result<_, table::Error>| {
            read.map_or_else(|error| !error.is_bad_row(), |_: Option<f64>| true)
        };
        *kind = match (fits(row.number(position)), fits(row.time(position))) {
            (true, _) => Kind::Number,
            (_, true) => Kind::Time,
            _ => Kind::Text,
        };
    }
    let value = match kind {
        Kind::Number => row.number(position)?.map(Value::Number),
        Kind::Time => row.time(position)?.map(Value::Time),
        Kind::Text | Kind::Unknown => row.text(position).map(Value::Text),
    };
    Ok(value.unwrap_or(Value::Missing))
}
