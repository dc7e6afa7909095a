//! A table laid out by a person, in delimited text or on a sheet: picks its data out of the titles,
//! comments, blank rows and totals around it.

mod layout;

use std::collections::VecDeque;

pub(crate) use layout::{Layout, Spacing, usual_width};

use crate::ahead::Ahead;
use crate::error::excerpt;
use crate::limits::{MAX_BLANK_BYTES, MAX_BLANK_LINES, SAMPLE_ROWS};
use crate::lines::is_fence;
use crate::record::{Form, Record};
use crate::source::{Opened, Source};
use crate::{Error, Options, Problem};

pub(crate) fn open(
    rows: impl Source + 'static,
    layout: Layout,
    options: &Options,
    notes: &mut Vec<String>,
) -> Opened {
    notes.extend_from_slice(&layout.notes);
    let name = |column: usize| layout.header.as_ref().map_or_else(String::new, |names| names[column].clone());
    Opened {
        columns: layout.columns.clone().map(|column| (name(column), None)).collect(),
        has_header: layout.header.is_some(),
        presume_point: true,
        source: Box::new(Grid {
            rows,
            layout,
            held: VecDeque::new(),
            every_row: options.every_row,
            has_noted_empty_row: false,
            may_have_total: !options.live,
        }),
    }
}

struct Grid<S> {
    rows: S,
    layout: Layout,
    /// What was read to see whether the data goes on.
    held: VecDeque<Held>,
    every_row: bool,
    /// Not on a live input, whose last row cannot be known, nor once "total" has turned out to be a level.
    may_have_total: bool,
    has_noted_empty_row: bool,
}

enum Held {
    /// A blank line that is a row of missing values, since data follows it.
    Gap(u64),
    Row(Box<Record>),
    Failure(Error),
}

impl<S: Source> Source for Grid<S> {
    fn read(&mut self, record: &mut Record, notes: &mut Vec<String>) -> Result<bool, Error> {
        if self.held.is_empty() {
            let result = self.read_data(record, notes);
            let is_total = self.may_have_total && matches!(result, Ok(true)) && is_total(record);
            if self.held.is_empty() && !is_total || matches!(result, Ok(false)) {
                return result;
            } else if is_total {
                self.hold_total(record, notes);
            } else {
                self.hold(result, record);
            }
        }
        match self.held.pop_front() {
            Some(Held::Gap(line)) => record.fill(line, self.layout.columns.len(), ""),
            Some(Held::Row(held)) => *record = *held,
            Some(Held::Failure(error)) => return Err(error),
            None => return Ok(false),
        }
        Ok(true)
    }

    fn is_ready(&self) -> bool {
        !self.held.is_empty() || self.rows.is_ready()
    }

    fn progress(&self) -> Option<f64> {
        self.rows.progress()
    }

    fn ahead(&mut self, most_rows: usize) -> Option<Ahead<'_>> {
        let (layout, may_have_total) = (&self.layout, self.may_have_total);
        Some(self.rows.ahead(most_rows)?.then(move |record| {
            !(record.is_blank() || layout.is_comment(record) || is_furniture(layout, record))
                && cut_to_columns(layout, record).is_ok()
                && !(may_have_total && is_total(record))
        }))
    }

    fn place(&self) -> Option<u64> {
        self.rows.place().filter(|_| self.held.is_empty())
    }

    fn pass(&mut self, place: u64, rows: u64) -> u64 {
        self.rows.pass(place, rows)
    }
}

impl<S: Source> Grid<S> {
    fn hold(&mut self, result: Result<bool, Error>, record: &Record) {
        self.held.push_back(result.map_or_else(Held::Failure, |_| Held::Row(Box::new(record.clone()))));
    }

    /// Reads on from a row labelled as totals, which it is only if no more data follows.
    fn hold_total(&mut self, record: &mut Record, notes: &mut Vec<String>) {
        let (mut total, place) = (Box::new(record.clone()), self.held.len());
        let mut is_last = false;
        for _ in 0..SAMPLE_ROWS {
            let result = self.read_data(record, notes);
            is_last = matches!(result, Ok(false));
            let is_doubtful = result.is_ok() && record.is_doubtful;
            if !is_last {
                self.hold(result, record);
            }
            if is_last || !is_doubtful {
                break;
            }
        }
        self.may_have_total = false;
        total.is_doubtful = is_last;
        let row = format!("the last row, `{}` on line {},", excerpt(total.cell(0)), total.line);
        if is_last && (!self.every_row || self.layout.starts_with_values) {
            notes.push(format!("{row} is left out as a row of totals"));
            while self.held.pop_back_if(|held| matches!(held, Held::Gap(_))).is_some() {}
            return;
        } else if is_last {
            notes.push(format!("{row} may be a row of totals; it is answered, but not learnt"));
        }
        self.held.insert(place, Held::Row(total));
    }

    fn note_empty_row(&mut self, fate: &str, line: u64) -> Option<String> {
        let is_first = !std::mem::replace(&mut self.has_noted_empty_row, true);
        is_first.then(|| format!("rows with nothing in any cell {fate}, the first on line {line}"))
    }

    /// Reads the next row of data, cut to the table's columns, and holds the gaps before it.
    #[inline]
    fn read_data(&mut self, record: &mut Record, notes: &mut Vec<String>) -> Result<bool, Error> {
        let layout = &self.layout;
        let columns = layout.columns.clone();
        let (mut lines, mut bytes, mut empty_row, held) = (0, 0, None, self.held.len());
        let is_sheet = layout.spacing == Spacing::Sheet;
        while lines <= MAX_BLANK_LINES && bytes <= MAX_BLANK_BYTES {
            if !self.rows.read(record, notes)? {
                self.held.truncate(held);
                return Ok(false);
            }
            (lines, bytes) = (lines + 1, bytes + record.text.len() + record.len());
            if record.line < layout.first_line {
                continue;
            }
            if record.is_blank() {
                let has_cells = record.len() > 1 || record.form(0) == Form::Quoted;
                if self.every_row && has_cells && !is_sheet {
                    notes.extend(self.note_empty_row("are answered too", record.line));
                    record.fill(record.line, columns.len(), "");
                    record.is_doubtful = true;
                    return Ok(true);
                } else if columns.len() == 1 || self.every_row && has_cells {
                    self.held.push_back(Held::Gap(record.line));
                } else if has_cells || self.every_row && is_sheet {
                    empty_row.get_or_insert(record.line);
                }
                continue;
            }
            record.is_doubtful = layout.is_comment(record);
            if record.is_doubtful && !(self.every_row && layout.could_be_data(record))
                || is_furniture(layout, record)
            {
                continue;
            }
            if is_sheet && record.len() < columns.end {
                record.spans.resize(columns.end, Default::default());
            }
            cut_to_columns(layout, record).map_err(|problem| problem.at(record.line))?;
            // Its writer may have meant a row with every value missing, and would then count the rows differently.
            notes.extend(empty_row.and_then(|line| self.note_empty_row("are left out", line)));
            return Ok(true);
        }
        Err(Problem::TooManyBlankLines.at(record.line))
    }
}

/// Whether a row is a code fence, or the header again.
#[inline]
fn is_furniture(layout: &Layout, record: &Record) -> bool {
    is_fence(record.cell(0)) || layout.is_header(record)
}

/// Drops the empty cells beside the table.
#[inline]
fn cut_to_columns(Layout { columns, .. }: &Layout, record: &mut Record) -> Result<(), Problem> {
    if record.len() == columns.len() && columns.start == 0 {
        return Ok(());
    }
    let mut outside = (0..columns.start).chain(columns.end..record.len());
    if record.len() < columns.end || outside.any(|column| !record.cell(column).is_empty()) {
        let found = if record.len() < columns.end { record.len() } else { record.extent().max(columns.end) };
        let first = record.cells().take(columns.start).take_while(|cell| cell.is_empty()).count();
        return Err(Problem::Ragged { found: found - first, expected: columns.len() });
    }
    record.spans.truncate(columns.end);
    record.spans.drain(..columns.start);
    Ok(())
}

fn is_total(record: &Record) -> bool {
    let label = record.cell(0).trim_end_matches(':');
    record.len() > 1
        && ["total", "totals", "grand total", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word))
}
