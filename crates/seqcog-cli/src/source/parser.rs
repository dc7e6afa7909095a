//! One row's cells as the values of a model's columns.

use anyhow::{Result, anyhow};
use seqcog::file::File;
use seqcog::{Kind, Task, Value};
use table::{Na, Row};

use super::na::{Labels, NaCensus};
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
        let record = match self.parsed(row, &values) {
            Ok(record) => record,
            Err(error) => return self.skip(error.is_bad_row(), error.into()).map(|()| false),
        };
        if self.is_stream {
            self.check_na(false)?;
        }
        if let Err(error) = visit(record) {
            let Some(is_bad_row) = error.downcast_ref().map(seqcog::Error::is_bad_row) else {
                return Err(error);
            };
            return self
                .skip(is_bad_row, anyhow!("{}, line {}: {error}", self.name, row.line()))
                .map(|()| false);
        }
        self.spare = recycled(values);
        Ok(true)
    }

    /// The row whose inputs and targets are these `values`.
    #[inline]
    pub(super) fn parsed<'a>(
        &self,
        row: &'a Row,
        values: &'a [Value<'a>],
    ) -> Result<ParsedRow<'a>, table::Error> {
        let (inputs, targets) = values.split_at(self.layout.inputs.len());
        let machine = self.layout.by.as_ref().map_or("", |(at, _)| row.raw(*at).trim());
        let weight = self.layout.weight.as_ref().map_or(Ok(Some(1.0)), |(at, _)| row.number(*at))?;
        Ok(ParsedRow { inputs, targets, row, machine, weight: weight.unwrap_or(f64::NAN) })
    }

    /// The kind of an input or target, and its position if it is to be read. `index` counts the inputs, then the targets.
    #[inline]
    fn column(&self, index: usize, row: &Row) -> (Kind, Option<usize>) {
        let Some(target) = index.checked_sub(self.layout.inputs.len()) else {
            return (self.layout.inputs[index].0.kind, self.layout.inputs[index].1);
        };
        let (column, position) = &self.layout.targets[target];
        let kind =
            self.layout.task.map(|task| if task == Task::Classify { Kind::Text } else { Kind::Number });
        (kind.unwrap_or(column.kind), position.filter(|_| self.reads_targets && !row.is_doubtful()))
    }

    fn width(&self) -> usize {
        self.layout.inputs.len() + self.layout.targets.len()
    }

    /// The position of an input whose numbers need no look, in this row or any other of its conventions.
    #[inline]
    fn bare_number(&self, index: usize, row: &Row) -> Option<usize> {
        let (column, position) = self.layout.inputs.get(index)?;
        position
            .filter(|&at| column.kind == Kind::Number && self.layout.units.is_as_learnt(index, row.unit(at)))
    }

    pub(super) fn bare_numbers(&self, row: &Row) -> Vec<Option<usize>> {
        (0..self.width()).map(|index| self.bare_number(index, row)).collect()
    }

    fn read<'a>(&mut self, row: &'a Row, values: &mut Vec<Value<'a>>) -> Result<()> {
        for index in 0..self.width() {
            if let Some(number) = self.bare_number(index, row).and_then(|at| row.known_number(at)) {
                values.push(Value::Number(number));
                continue;
            }
            let (kind, Some(position)) = self.column(index, row) else {
                values.push(Value::Missing);
                continue;
            };
            let kind = if kind == Kind::Unknown { kind_of(row, position) } else { kind };
            let value = self.value(index, kind, row, position);
            let Layout { inputs, targets, units, .. } = &mut self.layout;
            let (column, _) = match index.checked_sub(inputs.len()) {
                Some(target) => &mut targets[target],
                None => &mut inputs[index],
            };
            column.kind = kind;
            let mut value = value?;
            if let Value::Number(number) | Value::Written(number, _) = &mut value {
                *number = (units.admit(index, &column.name, row, position, *number))
                    .map_err(|error| anyhow!("{}, line {}: {error}", self.name, row.line()))?;
            }
            self.na
                .iter_mut()
                .for_each(|census| census.see(row, position, kind, index >= inputs.len(), value));
            values.push(value);
        }
        Ok(())
    }

    /// As [`Parser::read`], for a row that would change nothing but the counts of labels, which it gives.
    #[inline]
    pub(super) fn read_familiar<'a>(
        &self,
        row: &'a Row,
        bare_numbers: &[Option<usize>],
        values: &mut Vec<Value<'a>>,
    ) -> Option<Labels> {
        let mut labels = Labels::default();
        for (index, bare) in bare_numbers.iter().enumerate() {
            if let Some(number) = bare.and_then(|at| row.known_number(at)) {
                values.push(Value::Number(number));
                continue;
            }
            values.push(match self.column(index, row) {
                (_, None) => Value::Missing,
                (Kind::Unknown, Some(at)) => row.raw(at).is_empty().then_some(Value::Missing)?,
                (kind, Some(at)) => {
                    let value = self.value(index, kind, row, at).ok()?;
                    (value.kind() != Kind::Number || self.layout.units.is_as_learnt(index, row.unit(at)))
                        .then_some(())?;
                    if let Some(census) = &self.na {
                        labels += census.weigh(row, at, kind, index >= self.layout.inputs.len(), value)?;
                    }
                    value
                }
            });
        }
        Some(labels)
    }

    pub(super) fn count_labels(&mut self, labels: Labels) {
        self.na.iter_mut().for_each(|census| census.labels += labels);
    }

    fn value<'a>(
        &self,
        index: usize,
        kind: Kind,
        row: &'a Row,
        at: usize,
    ) -> Result<Value<'a>, table::Error> {
        let is_target = index >= self.layout.inputs.len();
        let value = match kind {
            Kind::Number => row.number(at)?.map(|number| {
                // A target's spelling matters only if it may be a label.
                let may_be_label = is_target && !(row.is_stored_as_number(at) && number.fract() != 0.0);
                let text = may_be_label.then(|| row.text(at)).flatten();
                text.map_or(Value::Number(number), |text| Value::Written(number, text))
            }),
            Kind::Time if is_target => row.time(at)?.and(row.text(at)).map(Value::Text),
            Kind::Time => row.time(at)?.map(Value::Time),
            Kind::Text => {
                let odd_level = || {
                    let written = row.raw(at).trim();
                    self.odd_levels.get(index)?.iter().any(|word| word == written).then_some(written)
                };
                row.text(at).or_else(odd_level).map(Value::Text)
            }
            Kind::Unknown => row.text(at).filter(|text| !table::is_missing(text)).map(Value::Text),
        };
        Ok(value.unwrap_or(Value::Missing))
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

/// Empties a list, and keeps its allocation for values of another lifetime.
pub(super) fn recycled(mut values: Vec<Value<'_>>) -> Vec<Value<'static>> {
    values.clear();
    values.into_iter().map(|_| Value::Missing).collect()
}

/// A column of unknown kind takes that of its first value. `NA` may be a level, or a gap among numbers, so it settles nothing.
fn kind_of(row: &Row, position: usize) -> Kind {
    let fits = |read: Result<Option<f64>, table::Error>| {
        read.map_or_else(|error| !error.is_bad_row(), |value| value.is_some())
    };
    match row.text(position) {
        text if text.is_none_or(table::is_missing) || row.is_doubtful() => Kind::Unknown,
        _ if fits(row.number(position)) => Kind::Number,
        _ if fits(row.time(position)) => Kind::Time,
        _ => Kind::Text,
    }
}
