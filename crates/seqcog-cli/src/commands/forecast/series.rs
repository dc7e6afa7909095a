//! One series of the table, with its names, its lines and its way of writing times.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use seqcog::forecast::{Error, Findings, History, MIN_VALUES, Moment, Times};

use super::sheet::Sheet;
use super::stamps::TimeCell;
use crate::text::{counted, figure, shortened};

pub struct NamedSeries<'a> {
    pub sheet: &'a Sheet,
    /// Its rows of the sheet.
    rows: &'a [usize],
    pub history: History,
}

impl<'a> NamedSeries<'a> {
    pub fn of(sheet: &'a Sheet, rows: &'a [usize]) -> Result<Self> {
        let own = |column: &[f64]| Vec::from_iter(rows.iter().map(|&row| column[row]));
        let values = own(&sheet.target.values);
        let count = values.iter().filter(|value| !value.is_nan()).count();
        ensure!(
            count >= MIN_VALUES,
            "{}: a forecast needs at least {MIN_VALUES} values, but `{}` has {count}{}",
            place(sheet, rows, None),
            sheet.target.name,
            if sheet.by.is_empty() { "; give more, or name another column with --target" } else { "" }
        );
        let times = if sheet.spellings.is_empty() {
            (1..=rows.len()).map(|row| row as f64).collect()
        } else {
            own(&sheet.times)
        };
        let local = sheet
            .local
            .as_ref()
            .map(|(offsets, zone)| (Vec::from_iter(rows.iter().map(|&row| offsets[row])), zone));
        let times = Times {
            times: &times,
            clock: sheet.clock(),
            local: local.as_ref().map(|(offsets, zone)| (&offsets[..], *zone)),
        };
        let inputs: Vec<_> = sheet.inputs.iter().map(|input| own(&input.values)).collect();
        let explain = |error: Error| {
            let by = if matches!(error, Error::SeveralSeries { .. }) {
                "--by names the columns that tell series apart; "
            } else {
                ""
            };
            let time = sheet.spellings.first().map(|(name, _)| {
                format!(" ({by}the time is `{name}`; --time names another column, or `none`)")
            });
            anyhow!("{}: {error}{}", place(sheet, rows, error.row()), time.unwrap_or_default())
        };
        let history = History::new(times, &values, &Vec::from_iter(inputs.iter().map(Vec::as_slice)))
            .map_err(explain)?;
        Ok(Self { sheet, rows, history })
    }

    /// Its value in each column of --by.
    pub fn key(&self) -> impl Iterator<Item = &'a str> {
        self.sheet.by.iter().map(|column| column.at(self.rows[0]))
    }

    pub fn failure(&self, error: Error) -> anyhow::Error {
        anyhow!("{}: {error}", place(self.sheet, self.rows, None))
    }

    /// The cells of a time that is forecast. With no time column, the steps ahead are counted.
    pub fn stamps(&self, moment: &Moment) -> Result<Vec<TimeCell>> {
        if self.sheet.spellings.is_empty() {
            return Ok(vec![TimeCell::Number((moment.step + 1 - self.history.series.origin()) as f64)]);
        }
        let cells = self
            .sheet
            .spellings
            .iter()
            .map(|(_, spelling)| spelling.spell(moment.time, moment.offset_seconds));
        cells.collect::<Option<_>>().ok_or_else(|| self.failure(Error::PastTheCalendar))
    }

    /// What was done about its times.
    pub fn notes_on_times(&self) -> Vec<String> {
        let (series, place) = (&self.history.series, |row| place(self.sheet, self.rows, row));
        let mut notes: Vec<_> = self
            .history
            .irregularities()
            .iter()
            .map(|found| format!("{}: {found}", place(found.row())))
            .collect();
        if series.origin() < series.values.len() && self.sheet.by.is_empty() {
            let steps = counted(series.values.len() - series.origin(), "step");
            notes.push(format!(
                "`{}` is empty for {steps} at the end, so the forecast starts there",
                self.sheet.target.name
            ));
        }
        notes
    }

    /// Names each value that was discounted, and each lasting step.
    pub fn notes_on_values(&self, findings: &Findings) -> Vec<String> {
        let series = &self.history.series;
        let row = |step: usize| self.history.timeline.rows_at(step).next();
        let place = |step: usize| place(self.sheet, self.rows, row(step));
        let when = |word: &str, step: usize| {
            row(step)
                .and_then(|row| self.written_time(self.rows[row]))
                .map_or(String::new(), |time| format!(" {word} {time}"))
        };
        let discounted = |&Range { start, end }: &Range<usize>| {
            let what = match end - start {
                1 => format!("the value {}{} is", figure(series.values[start]), when("at", start)),
                steps => {
                    format!("{}{}{} are", counted(steps, "step"), when("from", start), when("to", end - 1))
                }
            };
            let doubt = if end == series.origin() {
                "; if the next values agree, it will be followed as a step"
            } else {
                ""
            };
            format!("{}: {what} far from the values around, and so discounted{doubt}", place(start))
        };
        let step = |&step: &usize| {
            format!(
                "{}: the level moved{} and has stayed, so the forecast follows it",
                place(step),
                when("at", step)
            )
        };
        findings.discounted.iter().map(discounted).chain(findings.lasting_steps.iter().map(step)).collect()
    }

    fn written_time(&self, row: usize) -> Option<String> {
        let Sheet { spellings, times, local, .. } = self.sheet;
        let fixed = if let seqcog::forecast::Clock::Dates { offset_seconds } = self.sheet.clock() {
            offset_seconds
        } else {
            0
        };
        let (time, offset) = (*times.get(row)?, local.as_ref().map_or(fixed, |(offsets, _)| offsets[row]));
        let cells =
            spellings.iter().map(|(_, spelling)| spelling.spell(time, offset).map(|cell| cell.to_string()));
        Some(cells.collect::<Option<Vec<_>>>()?.join(" "))
    }
}

/// The file, the series if there are several, and the line of its `row`.
fn place(sheet: &Sheet, rows: &[usize], row: Option<usize>) -> String {
    let series =
        sheet.by.iter().map(|column| format!(", {} `{}`", column.name, shortened(column.at(rows[0]), 60)));
    let line = row.map(|row| format!(", line {}", sheet.lines[rows[row]]));
    [sheet.file.clone()].into_iter().chain(series).chain(line).collect()
}
