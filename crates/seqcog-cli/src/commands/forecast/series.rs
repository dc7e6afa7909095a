//! A table as a series.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use seqcog::forecast::{Clock, MIN_VALUES, Series, TimeCandidate, TimeClue, TimeColumn, Timeline};
use seqcog::limits::MAX_DATASET_CELLS;
use seqcog::{Column, Kind, Task, Value};

use super::columns::ColumnArgs;
use super::stamps::{Example, Spelling, TimeCell};
use crate::args::ReadArgs;
use crate::layout::Layout;
use crate::output::note;
use crate::source::{self, Source, name_of};
use crate::text::{counted, grouped};

/// A series, with the table's names and its way of writing times.
pub struct NamedSeries {
    pub series: Series,
    pub target: String,
    pub inputs: Vec<String>,
    /// The columns that the time is written in; none if the rows are simply in order.
    pub times: Vec<(String, Spelling)>,
    pub timeline: Timeline,
    /// The first step to be forecast.
    pub origin: usize,
}

/// One column, read to its end. NaN marks a missing cell.
struct Read {
    position: usize,
    name: String,
    values: Vec<f64>,
    example: Example,
}

impl NamedSeries {
    pub fn read(path: &Path, read: &ReadArgs, args: &ColumnArgs) -> Result<Self> {
        let (table, file) = (source::open(path, read, args.names(), false)?, name_of(path));
        let chosen = args.choose(&table)?;
        let mut positions = vec![chosen.target];
        for position in chosen.times.iter().map(|&(at, _)| at).chain(chosen.inputs.iter().copied()) {
            positions.extend(Some(position).filter(|position| !positions.contains(position)));
        }
        let (mut columns, lines) = hold(table, &positions, &file, read)?;
        let target = columns.remove(0);
        let count = target.values.iter().filter(|value| !value.is_nan()).count();
        ensure!(
            count >= MIN_VALUES,
            "{file}: a forecast needs at least {MIN_VALUES} values, but `{}` has {count}; give more, or name another column with --target",
            target.name
        );

        let (times, spellings) = take_time(&mut columns, &chosen.times)?;
        let times = times.unwrap_or_else(|| (1..=lines.len()).map(|row| row as f64).collect());
        let place =
            |row: Option<usize>| row.map_or(file.clone(), |row| format!("{file}, line {}", lines[row]));
        let explain = |error: seqcog::forecast::Error| match spellings.first() {
            Some((name, _)) => anyhow!(
                "{}: {error} (the time is `{name}`; --time names another column, or `none`)",
                place(error.row())
            ),
            None => anyhow!("{file}: {error}"),
        };
        let clock = spellings.first().map_or(Clock::Numbers, |(_, spelling)| spelling.clock());
        let timeline = Timeline::new(&times, clock).map_err(explain)?;
        columns.retain(|column| chosen.inputs.contains(&column.position));
        let inputs: Vec<_> = columns.iter().map(|column| column.values.as_slice()).collect();
        let series = timeline.series(&target.values, &inputs).map_err(explain)?;
        for irregularity in timeline.irregularities() {
            note(format_args!("{}: {irregularity}", place(irregularity.row())));
        }

        let origin = series.origin();
        let inputs = columns.into_iter().map(|column| column.name).collect();
        if origin < series.values.len() {
            let steps = counted(series.values.len() - origin, "step");
            note(format_args!(
                "`{}` is empty for {steps} at the end, so the forecast starts there",
                target.name
            ));
        }
        Ok(Self { series, target: target.name, inputs, times: spellings, timeline, origin })
    }

    /// The names over [`NamedSeries::stamps`].
    pub fn time_names(&self) -> Vec<String> {
        if self.times.is_empty() {
            vec!["step".into()]
        } else {
            self.times.iter().map(|(name, _)| name.clone()).collect()
        }
    }

    /// The time of a step of the forecast, from 0. With no time column, the steps ahead are counted.
    pub fn stamps(&self, ahead: usize) -> Result<Vec<TimeCell>> {
        if self.times.is_empty() {
            return Ok(vec![TimeCell::Number(ahead as f64 + 1.0)]);
        }
        let spell = |time| self.times.iter().map(|(_, spelling)| spelling.spell(time)).collect();
        let stamps = self.timeline.time(self.origin + ahead).and_then(spell);
        stamps.context("the forecast would run past the last time that can be written, which for dates is the year 9999; lower --horizon")
    }
}

/// Reads the columns at `positions`, and each row's line. The first is the target.
fn hold(
    table: table::Table,
    positions: &[usize],
    file: &str,
    read: &ReadArgs,
) -> Result<(Vec<Read>, Vec<u64>)> {
    let (mut inputs, mut columns, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    for &position in positions {
        let table::Column { name, kind } = table.columns()[position].clone();
        let kind = if kind == table::Kind::Time { Kind::Time } else { Kind::Number };
        inputs.push((Column { name: name.clone(), kind }, Some(position)));
        columns.push(Read { position, name, values: Vec::new(), example: Example::default() });
    }
    let layout = Layout { inputs, targets: Vec::new(), task: Some(Task::Regress), ..Layout::default() };
    let mut source = Source::new(table, layout, file.into(), read);
    let most = MAX_DATASET_CELLS / positions.len().max(4);
    source.for_each_row(|record, _| {
        ensure!(
            lines.len() < most,
            "{file}: over {} rows are too many to hold; give the latest rows only",
            grouped(most as u64)
        );
        // A row that was skipped still takes its turn, or the rows after it would move up a step.
        let (row, cells) = record.map_or_else(|row| (row, &[][..]), |record| (record.row, record.inputs));
        lines.push(row.line());
        for (at, column) in columns.iter_mut().enumerate() {
            column.values.push(match cells.get(at) {
                Some(&Value::Number(number)) => number,
                Some(&Value::Time(time)) => {
                    column.example.see(row, column.position, time);
                    time
                }
                _ => f64::NAN,
            });
        }
        Ok(())
    })?;
    source.parser.report_skipped();
    Ok((columns, lines))
}

/// Each row's time, if there is one, and the names and spellings of its columns.
type Times = (Option<Vec<f64>>, Vec<(String, Spelling)>);

/// Takes the time out of `columns`.
fn take_time(columns: &mut Vec<Read>, suspects: &[(usize, TimeClue)]) -> Result<Times> {
    let with_column = |&(at, clue)| Some((columns.iter().find(|column| column.position == at)?, clue));
    let suspects: Vec<_> = suspects.iter().filter_map(with_column).collect();
    let candidates = suspects.iter().map(|&(Read { values, example, .. }, clue)| TimeCandidate {
        clue,
        values,
        is_dated: example.format.is_some(),
    });
    let Some(time) = TimeColumn::find(&candidates.collect::<Vec<_>>()) else { return Ok((None, Vec::new())) };
    let taken: Vec<_> =
        [time.position].into_iter().chain(time.time_of_day).map(|at| suspects[at].0).collect();
    let given = suspects.iter().filter(|(_, clue)| *clue == TimeClue::Given).count();
    ensure!(taken.len() >= given, "--time takes two columns only if they are a date and a time of day");

    let spelling = |(index, column): (usize, &&Read)| {
        let written = if index + 1 < taken.len() { Spelling::DatePart } else { Spelling::Written };
        let spelling = column.example.format.clone().map(written).or(time.numbering.map(Spelling::Numbers));
        Some((column.name.clone(), spelling?))
    };
    let spellings: Vec<(String, _)> = taken.iter().enumerate().filter_map(spelling).collect();
    columns.retain(|column| spellings.iter().all(|(name, _)| *name != column.name));
    Ok((Some(time.times), spellings))
}
