//! The table's columns, read to their end.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use seqcog::forecast::{Clock, TimeCandidate, TimeClue, TimeColumn, Zone, dividing_column, groups};
use seqcog::limits::MAX_DATASET_CELLS;
use seqcog::{Column, Kind, Task, Value};

use super::columns::{ColumnArgs, Columns};
use super::stamps::{Example, Spelling};
use crate::args::ReadArgs;
use crate::layout::Layout;
use crate::output::Progress;
use crate::source::{self, Source, name_of};
use crate::text::{counted, grouped, shortened};

/// With --by, the table may be this many times larger, since only one series at a time is laid out.
const ROOM_FOR_MANY: usize = 4;

pub struct Sheet {
    pub file: String,
    pub target: Numbers,
    pub inputs: Vec<Numbers>,
    /// The columns that the time is written in; none if the rows are simply in order.
    pub spellings: Vec<(String, Spelling)>,
    pub times: Vec<f64>,
    /// Each row's offset from UTC and the zone, unless the offset can never change.
    pub local: Option<(Vec<i32>, Zone)>,
    pub lines: Vec<u64>,
    pub by: Vec<Words>,
    /// The rows of each series.
    pub groups: Vec<Vec<usize>>,
}

/// A column of numbers or times. NaN marks a missing cell.
pub struct Numbers {
    position: usize,
    pub name: String,
    pub values: Vec<f64>,
    example: Example,
    offsets: Vec<i32>,
}

/// A column of text, each cell as the number of its word. Words that differ only in case are one.
#[derive(Default)]
pub struct Words {
    position: usize,
    pub name: String,
    words: Vec<String>,
    numbers: HashMap<String, u32>,
    cells: Vec<u32>,
}

impl Words {
    fn push(&mut self, word: &str) {
        let number = self.numbers.get(word).copied().unwrap_or_else(|| {
            let number = *self.numbers.entry(seqcog::folded(word)).or_insert(self.words.len() as u32);
            self.words.extend((number as usize == self.words.len()).then(|| word.into()));
            self.numbers.insert(word.into(), number);
            number
        });
        self.cells.push(number);
    }

    pub fn at(&self, row: usize) -> &str {
        &self.words[self.cells[row] as usize]
    }
}

impl Sheet {
    pub fn read(path: &Path, read: &ReadArgs, args: &ColumnArgs) -> Result<Self> {
        let (table, file) = (source::open(path, read, args.names(), false)?, name_of(path));
        let chosen = args.choose(&table)?;
        let (mut inputs, mut by, lines) = hold(table, &chosen, &file, read)?;
        let (target, labels) = (inputs.remove(0), by.split_off(chosen.by.len()));
        let key = |row: usize| Vec::from_iter(by.iter().map(|column| column.cells[row]));
        let groups =
            if by.is_empty() { vec![(0..lines.len()).collect()] } else { groups((0..lines.len()).map(key)) };
        ensure!(!groups.is_empty(), "{file} has no rows");
        let mut sheet = Self {
            file,
            target,
            inputs,
            spellings: Vec::new(),
            times: Vec::new(),
            local: None,
            lines,
            by,
            groups,
        };
        sheet.take_time(&chosen.times)?;
        sheet.inputs.retain(|column| chosen.inputs.contains(&column.position));
        if sheet.by.is_empty() && !sheet.spellings.is_empty() {
            sheet.check_is_one_series(&labels)?;
        }
        Ok(sheet)
    }

    pub fn clock(&self) -> Clock {
        self.spellings.first().map_or(Clock::Numbers, |(_, spelling)| spelling.clock())
    }

    /// The names over the new times.
    pub fn time_names(&self) -> Vec<String> {
        if self.spellings.is_empty() {
            vec!["step".into()]
        } else {
            self.spellings.iter().map(|(name, _)| name.clone()).collect()
        }
    }

    /// Takes the time out of the inputs.
    fn take_time(&mut self, suspects: &[(usize, TimeClue)]) -> Result<()> {
        let with_column =
            |&(at, clue)| Some((self.inputs.iter().find(|column| column.position == at)?, clue));
        let suspects: Vec<_> = suspects.iter().filter_map(with_column).collect();
        let find =
            |suspects: &[(&Numbers, TimeClue)], rows: &[usize]| {
                let columns: Vec<Vec<f64>> = suspects
                    .iter()
                    .map(|(column, _)| rows.iter().map(|&row| column.values[row]).collect())
                    .collect();
                let candidates = suspects.iter().zip(&columns).map(|(&(column, clue), values)| {
                    TimeCandidate { clue, values, is_dated: column.example.format.is_some() }
                });
                TimeColumn::find(&candidates.collect::<Vec<_>>())
            };
        // Over all the series a time repeats, so the longest shows which column it is.
        let longest = self.groups.iter().max_by_key(|rows| rows.len()).map_or(&[][..], Vec::as_slice);
        let Some(time) = find(&suspects, longest) else { return Ok(()) };
        let taken: Vec<_> = [time.position]
            .into_iter()
            .chain(time.time_of_day)
            .map(|at| (suspects[at].0, TimeClue::Given))
            .collect();
        let given = suspects.iter().filter(|(_, clue)| *clue == TimeClue::Given).count();
        ensure!(taken.len() >= given, "--time takes two columns only if they are a date and a time of day");
        let Some(time) = find(&taken, &Vec::from_iter(0..self.lines.len())) else { return Ok(()) };

        let spelling = |(index, (column, _)): (usize, &(&Numbers, TimeClue))| {
            let written = if index + 1 < taken.len() { Spelling::DatePart } else { Spelling::Written };
            let spelling =
                column.example.format.clone().map(written).or(time.numbering.map(Spelling::Numbers));
            Some((column.name.clone(), spelling?))
        };
        self.spellings = taken.iter().enumerate().filter_map(spelling).collect();
        if let [(Numbers { example: Example { format: Some(format), .. }, offsets, values, .. }, _)] =
            taken[..]
            && (format.zone().is_some()
                || offsets
                    .iter()
                    .zip(values)
                    .any(|(&offset, time)| offset != format.offset_seconds() && !time.is_nan()))
        {
            self.local = Some((offsets.clone(), Zone::find(format.zone(), values, offsets)));
        }
        self.times = time.times;
        self.inputs.retain(|column| self.spellings.iter().all(|(name, _)| *name != column.name));
        Ok(())
    }

    fn check_is_one_series(&self, labels: &[Words]) -> Result<()> {
        let words = labels.iter().map(|column| groups(&column.cells));
        let numbers =
            self.inputs.iter().map(|column| groups(column.values.iter().map(|value| value.to_bits())));
        let mut names =
            labels.iter().map(|column| &column.name).chain(self.inputs.iter().map(|column| &column.name));
        if let Some(name) =
            dividing_column(&self.times, self.clock(), words.chain(numbers)).and_then(|at| names.nth(at))
        {
            let name = shortened(name, 40);
            bail!(
                "{}: the rows are several series, one for each `{name}`; pass --by {name:?} to forecast each, or keep one",
                self.file
            );
        }
        Ok(())
    }
}

/// Reads the target and the other numbers; the columns of --by and the other text; and each row's line.
fn hold(
    table: table::Table,
    chosen: &Columns,
    file: &str,
    read: &ReadArgs,
) -> Result<(Vec<Numbers>, Vec<Words>, Vec<u64>)> {
    let (mut inputs, mut columns, mut lines) = (Vec::new(), Vec::<Numbers>::new(), Vec::new());
    for position in [chosen.target]
        .into_iter()
        .chain(chosen.times.iter().map(|&(at, _)| at))
        .chain(chosen.inputs.iter().copied())
    {
        if columns.iter().all(|column| column.position != position) {
            let table::Column { name, kind } = table.columns()[position].clone();
            let kind = if kind == table::Kind::Time { Kind::Time } else { Kind::Number };
            inputs.push((Column { name: name.clone(), kind }, Some(position)));
            columns.push(Numbers {
                position,
                name,
                values: Vec::new(),
                example: Example::default(),
                offsets: Vec::new(),
            });
        }
    }
    let words = |&position: &usize| Words {
        position,
        name: table.columns()[position].name.clone(),
        ..Words::default()
    };
    let mut texts: Vec<_> = chosen.by.iter().chain(&chosen.labels).map(words).collect();
    let layout = Layout { inputs, targets: Vec::new(), task: Some(Task::Regress), ..Layout::default() };
    let (mut source, progress) = (Source::new(table, layout, file.into(), read), Progress::new());
    let most =
        MAX_DATASET_CELLS / columns.len().max(4) * if chosen.by.is_empty() { 1 } else { ROOM_FOR_MANY };
    source.for_each_row(|record, reading| {
        ensure!(
            lines.len() < most,
            "{file}: over {} rows are too many to hold; give the latest rows only",
            grouped(most as u64)
        );
        // A row that was skipped still takes its turn, or the rows after it would move up a step.
        let (row, cells) = record.map_or_else(|row| (row, &[][..]), |record| (record.row, record.inputs));
        if row.line() == 0 && !chosen.by.is_empty() {
            return Ok(()); // Nothing tells whose turn it was.
        }
        lines.push(row.line());
        texts.iter_mut().for_each(|column| column.push(row.raw(column.position).trim()));
        for (at, column) in columns.iter_mut().enumerate() {
            column.values.push(match cells.get(at) {
                Some(&Value::Number(number)) => number,
                Some(&Value::Time(time)) => {
                    column.offsets.resize(lines.len() - 1, 0);
                    column.offsets.push(column.example.see(row, column.position, time));
                    time
                }
                _ => f64::NAN,
            });
        }
        if lines.len() % 4096 == 0 {
            progress.show(reading.progress, format_args!("{} read", counted(lines.len(), "row")));
        }
        Ok(())
    })?;
    columns
        .iter_mut()
        .filter(|column| !column.offsets.is_empty())
        .for_each(|column| column.offsets.resize(lines.len(), 0));
    source.parser.report_skipped();
    Ok((columns, texts, lines))
}
