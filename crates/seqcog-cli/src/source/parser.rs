//! One row's cells as the values of a model's columns.

use anyhow::{Result, anyhow};
use seqcog::file::File;
use seqcog::{Kind, Task, Value};
use table::{Na, Row};

use super::na::NaCensus;
use crate::args::ReadArgs;
use crate::layout::Layout;
use crate::output::note;
use crate::text::counted;

/// Turns rows into values, and keeps count of those that it cannot.
pub struct Parser {
    pub layout: Layout,
    /// Whether to read the targets. A column that is not needed must not be able to stop a run.
    pub(super) reads_targets: bool,
    pub skipped: u64,
    name: String,
    skip_bad_rows: bool,
    first_skipped: Option<String>,
    /// For each column, the levels of the model that would otherwise be read as missing, such as `NA`.
    odd_levels: Vec<Vec<String>>,
    /// Set when learning, unless a flag says what `NA` means.
    na: Option<NaCensus>,
    /// Whether the rows are learnt as they come, so that a question cannot wait for the end.
    is_stream: bool,
    /// An empty list, kept for its capacity.
    spare: Vec<Value<'static>>,
}

/// One row that could be read.
pub struct ParsedRow<'a> {
    pub inputs: &'a [Value<'a>],
    pub targets: &'a [Value<'a>],
    pub row: &'a Row,
    /// Its cell in the column of --by, or nothing.
    pub machine: &'a str,
    /// Its cell in the column of --weight, which is NaN if blank, or else 1.
    pub weight: f64,
}

impl Parser {
    pub(super) fn new(layout: Layout, name: String, read: &ReadArgs) -> Self {
        Self {
            layout,
            reads_targets: true,
            skipped: 0,
            name,
            skip_bad_rows: read.skip_bad_rows,
            first_skipped: None,
            odd_levels: Vec::new(),
            na: None,
            is_stream: false,
            spare: Vec::new(),
        }
    }

    /// A model that learnt `NA` as a level, by a flag or from a format with real nulls, finds it in any file.
    pub(super) fn know_levels(&mut self, file: &File, read: &ReadArgs) {
        let odd = |words: &[String]| words.iter().filter(|word| table::is_missing(word)).cloned().collect();
        self.odd_levels = file.words().filter(|_| read.na != Some(Na::Missing)).map(odd).collect();
    }

    pub(super) fn watch_na(&mut self, read: &ReadArgs, is_stream: bool) {
        if let ([(target, _)], None) = (&self.layout.targets[..], read.na) {
            (self.na, self.is_stream) = (Some(NaCensus::new(&target.name)), is_stream);
        }
    }

    pub(super) fn check_na(&self, has_ended: bool) -> Result<()> {
        self.na.as_ref().map_or(Ok(()), |census| census.check(&self.name, has_ended))
    }

    /// As [`Parser::parse`], for whatever reading a row gave. It returns the row too, or an empty one.
    pub fn parse_read(
        &mut self,
        read: Result<Row, table::Error>,
        visit: impl FnOnce(ParsedRow<'_>) -> Result<()>,
    ) -> Result<(bool, Row)> {
        match read {
            Ok(row) => Ok((self.parse(&row, visit)?, row)),
            Err(error) => self.skip(error.is_bad_row(), error.into()).map(|()| (false, Row::default())),
        }
    }

    /// Hands the row's values to `visit`, and returns `false` if the row was skipped instead.
    pub fn parse(&mut self, row: &Row, visit: impl FnOnce(ParsedRow<'_>) -> Result<()>) -> Result<bool> {
        let mut values: Vec<Value<'_>> = std::mem::take(&mut self.spare);
        if let Err(error) = self.read(row, &mut values) {
            let error = error.downcast::<table::Error>()?;
            let in_open_target = values.len() >= self.layout.inputs.len() && self.layout.task.is_none();
            let hint = if in_open_target { "; if the target is classes, pass --task classify" } else { "" };
            return self.skip(error.is_bad_row(), anyhow!("{error}{hint}")).map(|()| false);
        }
        let weight = match self.layout.weight.as_ref().map(|(at, _)| row.number(*at)) {
            Some(Err(error)) => return self.skip(error.is_bad_row(), error.into()).map(|()| false),
            Some(Ok(weight)) => weight.unwrap_or(f64::NAN),
            None => 1.0,
        };
        if self.is_stream {
            self.check_na(false)?;
        }
        let (inputs, targets) = values.split_at(self.layout.inputs.len());
        let machine = self.layout.by.as_ref().map_or("", |(at, _)| row.raw(*at).trim());
        if let Err(error) = visit(ParsedRow { inputs, targets, row, machine, weight }) {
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

    fn read<'a>(&mut self, row: &'a Row, values: &mut Vec<Value<'a>>) -> Result<()> {
        let Layout { inputs, targets, task, units, .. } = &mut self.layout;
        let first_target = inputs.len();
        let reads_targets = self.reads_targets && !row.is_doubtful();
        for (index, (column, position)) in inputs.iter_mut().chain(targets).enumerate() {
            let is_target = index >= first_target;
            let Some(position) = position.filter(|_| reads_targets || !is_target) else {
                values.push(Value::Missing);
                continue;
            };
            if let (false, Kind::Number, Some(number)) = (is_target, column.kind, row.known_number(position))
                && units.is_as_learnt(index, row.unit(position))
            {
                values.push(Value::Number(number));
                continue;
            }
            match task {
                Some(Task::Classify) if is_target => column.kind = Kind::Text,
                Some(Task::Regress) if is_target => column.kind = Kind::Number,
                _ => {}
            }
            let value = match cell(row, position, &mut column.kind)? {
                Value::Number(number) => {
                    let number = (units.admit(index, &column.name, row, position, number))
                        .map_err(|error| anyhow!("{}, line {}: {error}", self.name, row.line()))?;
                    // A target's spelling matters only if it may be a label.
                    let is_quantity = row.is_stored_as_number(position) && number.fract() != 0.0;
                    match (is_target && !is_quantity).then(|| row.text(position)).flatten() {
                        Some(text) => Value::Written(number, text),
                        None => Value::Number(number),
                    }
                }
                Value::Time(_) if is_target => row.text(position).map_or(Value::Missing, Value::Text),
                Value::Missing if column.kind == Kind::Text => {
                    let written = row.raw(position).trim();
                    let is_level = |words: &Vec<String>| words.iter().any(|word| word == written);
                    if self.odd_levels.get(index).is_some_and(is_level) {
                        Value::Text(written)
                    } else {
                        Value::Missing
                    }
                }
                value => value,
            };
            match (&mut self.na, column.kind, value) {
                (Some(census), Kind::Number, Value::Missing) => census.see_missing_number(row, position),
                (Some(census), ..) if is_target => census.see_target(row, position, value),
                _ => {}
            }
            values.push(value);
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
        self.na.iter().for_each(NaCensus::report);
        if let Some(first) = &self.first_skipped {
            note(format_args!("{} skipped as unreadable; the first: {first}", counted(self.skipped, "row")));
        }
    }
}

/// A column of unknown kind takes that of its first value.
fn cell<'a>(row: &'a Row, position: usize, kind: &mut Kind) -> Result<Value<'a>, table::Error> {
    // `NA` may be a level, or a gap among numbers, so it settles nothing.
    if *kind == Kind::Unknown && row.text(position).is_some_and(table::is_missing) {
        return Ok(Value::Missing);
    } else if *kind == Kind::Unknown && row.text(position).is_some() && !row.is_doubtful() {
        let fits = |read: Result<_, table::Error>| {
            read.map_or_else(|error| !error.is_bad_row(), |value: Option<f64>| value.is_some())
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
