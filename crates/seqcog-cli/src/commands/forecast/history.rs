//! A table as a series.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use seqcog::forecast::{Clock, MIN_VALUES, Series, Timeline};
use seqcog::limits::MAX_DATASET_CELLS;
use seqcog::{Column, Kind, Task, Value};

use super::columns::{ColumnArgs, Evidence};
use super::stamps::{DAY, Example, Spelling, Stamp};
use crate::args::ReadArgs;
use crate::layout::Layout;
use crate::output::note;
use crate::source::{self, Source, name_of};
use crate::text::{counted, grouped};

pub struct History {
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

impl History {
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

    /// The names over [`History::stamps`].
    pub fn time_names(&self) -> Vec<String> {
        if self.times.is_empty() {
            vec!["step".into()]
        } else {
            self.times.iter().map(|(name, _)| name.clone()).collect()
        }
    }

    /// The time of a step of the forecast, from 0. With no time column, the steps ahead are counted.
    pub fn stamps(&self, ahead: usize) -> Result<Vec<Stamp>> {
        if self.times.is_empty() {
            return Ok(vec![Stamp::Number(ahead as f64 + 1.0)]);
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
    let column = |&position: &usize| {
        let table::Column { name, kind } = &table.columns()[position];
        let kind = if *kind == table::Kind::Time { Kind::Time } else { Kind::Number };
        (Column { name: name.clone(), kind }, Some(position))
    };
    let inputs: Vec<_> = positions.iter().map(column).collect();
    let start = |((column, _), &position): (&(Column, _), _)| Read {
        position,
        name: column.name.clone(),
        values: Vec::new(),
        example: Example::default(),
    };
    let (mut columns, mut lines): (Vec<_>, _) =
        (inputs.iter().zip(positions).map(start).collect(), Vec::new());
    let layout =
        Layout { inputs, targets: Vec::new(), task: Some(Task::Regress), width: table.columns().len() };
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
fn take_time(columns: &mut Vec<Read>, suspects: &[(usize, Evidence)]) -> Result<Times> {
    let mut take = |is_wanted: &dyn Fn(&Read, Evidence) -> bool| {
        let index = suspects.iter().find_map(|&(position, evidence)| {
            columns.iter().position(|column| column.position == position && is_wanted(column, evidence))
        });
        index.map(|index| columns.remove(index))
    };
    let is_all = |column: &Read, test: fn(f64) -> bool| {
        column.example.format.is_some() && column.values.iter().all(|&time| time.is_nan() || test(time))
    };
    let clock = take(&|column, _| is_all(column, |time| (0.0..=DAY).contains(&time)));
    let date = clock.as_ref().and_then(|_| take(&|column, _| is_all(column, |time| time % DAY == 0.0)));
    let (mut time, clock) = match (date, clock) {
        (Some(date), clock) => (date, clock),
        (None, Some(clock)) => (clock, None),
        (None, None) => match take(&|column, evidence| is_time(&column.values, evidence)) {
            Some(time) => (time, None),
            None => return Ok((None, Vec::new())),
        },
    };
    let mut spellings = vec![match time.example.format {
        Some(format) if clock.is_some() => (time.name, Spelling::DatePart(format)),
        Some(format) => (time.name, Spelling::Written(format)),
        None => (time.name, Spelling::of_numbers(&mut time.values)),
    }];
    if let Some(clock) = clock {
        time.values.iter_mut().zip(clock.values).for_each(|(date, seconds)| *date += seconds);
        spellings.extend(clock.example.format.map(|format| (clock.name, Spelling::Written(format))));
    }
    let given = suspects.iter().filter(|(_, evidence)| *evidence == Evidence::Given).count();
    ensure!(spellings.len() >= given, "--time takes two columns only if they are a date and a time of day");
    Ok((Some(time.values), spellings))
}

fn is_time(values: &[f64], evidence: Evidence) -> bool {
    if evidence <= Evidence::CertainName {
        return true;
    }
    let mut sorted: Vec<_> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let is_digits = matches!(Spelling::of_numbers(&mut sorted.clone()), Spelling::Digits { .. });
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    let mut gaps: Vec<_> = sorted.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    let usual = gaps.get(gaps.len() / 2).copied().unwrap_or(f64::NAN);
    let is_even =
        10 * gaps.iter().filter(|&gap| (gap - usual).abs() <= 0.02 * usual).count() >= 7 * gaps.len();
    let rises = values.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let is_in_order = 10 * rises.max(values.len() - 1 - rises) >= 9 * (values.len() - 1);
    let seldom_repeats = 10 * sorted.len() >= 9 * values.len();
    seldom_repeats
        && match evidence {
            Evidence::LikelyName => is_digits || is_even || is_in_order,
            // Shuffled numbers from 1 to n are a rank or an identifier.
            _ => is_digits || (is_even && is_in_order),
        }
}
