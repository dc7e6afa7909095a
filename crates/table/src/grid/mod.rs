//! A table laid out by a person, in delimited text or on a sheet: picks its data out of the titles,
//! comments, blank rows and totals around it.

mod layout;

use std::collections::VecDeque;

pub(crate) use layout::{Layout, Spacing, usual_width};

use crate::error::excerpt;
use crate::limits::{MAX_BLANK_BYTES, MAX_BLANK_LINES};
use crate::lines::is_fence;
use crate::record::Record;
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
            gaps: 0..0,
            has_noted_empty_row: false,
            may_have_total: !options.live,
        }),
    }
}

struct Grid<S> {
    rows: S,
    layout: Layout,
    /// Rows that were read to see whether the data goes on.
    held: VecDeque<Result<Record, Error>>,
    /// The blank lines of a one-column table that come before the held rows.
    gaps: std::ops::Range<u64>,
    /// Not on a live input, whose last row cannot be known, nor once "total" has turned out to be a level.
    may_have_total: bool,
    has_noted_empty_row: bool,
}

impl<S: Source> Source for Grid<S> {
    fn read(&mut self, record: &mut Record, notes: &mut Vec<String>) -> Result<bool, Error> {
        if self.gaps.is_empty() && self.held.is_empty() {
            let result = self.read_data(record, notes);
            let is_total = self.may_have_total && matches!(result, Ok(true)) && is_total(record);
            if self.gaps.is_empty() && !is_total || matches!(result, Ok(false)) {
                return result;
            }
            self.held.push_back(result.map(|_| record.clone()));
            if is_total {
                let (line, label) = (record.line, excerpt(record.cell(0)));
                match self.read_data(record, notes) {
                    Ok(false) => {
                        notes.push(format!(
                            "the last row, `{label}` on line {line}, is left out as a row of totals"
                        ));
                        return Ok(false);
                    }
                    next => self.held.push_back(next.map(|_| record.clone())),
                }
                self.may_have_total = false;
            }
        }
        match self.gaps.next() {
            Some(line) => record.fill(line, 1, ""),
            None => *record = self.held.pop_front().unwrap_or_else(|| Ok(Record::default()))?,
        }
        Ok(true)
    }

    fn is_ready(&self) -> bool {
        !self.held.is_empty() || self.rows.is_ready()
    }

    fn progress(&self) -> Option<f64> {
        self.rows.progress()
    }
}

impl<S: Source> Grid<S> {
    /// Reads the next row of data, cut to the table's columns.
    #[inline]
    fn read_data(&mut self, record: &mut Record, notes: &mut Vec<String>) -> Result<bool, Error> {
        let layout = &self.layout;
        let columns = layout.columns.clone();
        let (mut lines, mut bytes, mut empty_row) = (0, 0, None);
        while lines <= MAX_BLANK_LINES && bytes <= MAX_BLANK_BYTES {
            if !self.rows.read(record, notes)? {
                return Ok(false);
            }
            (lines, bytes) = (lines + 1, bytes + record.text.len() + record.len());
            if record.line < layout.first_line {
                continue;
            }
            if record.is_blank() {
                empty_row = empty_row.or((columns.len() > 1 && record.len() > 1).then_some(record.line));
                if columns.len() == 1 && self.held.is_empty() {
                    self.gaps =
                        if self.gaps.is_empty() { record.line } else { self.gaps.start }..record.line + 1;
                }
                continue;
            }
            if layout.is_comment(record) || is_fence(record.cell(0)) || layout.is_header(record) {
                continue;
            }
            if layout.spacing == Spacing::Sheet && record.len() < columns.end {
                record.spans.resize(columns.end, Default::default());
            }
            if record.len() != columns.len() || columns.start > 0 {
                let mut outside = (0..columns.start).chain(columns.end..record.len());
                if record.len() < columns.end || outside.any(|column| !record.cell(column).is_empty()) {
                    let found = if record.len() < columns.end {
                        record.len()
                    } else {
                        record.extent().max(columns.end)
                    };
                    let first = record.cells().take(columns.start).take_while(|cell| cell.is_empty()).count();
                    return Err(
                        Problem::Ragged { found: found - first, expected: columns.len() }.at(record.line)
                    );
                }
                record.spans.truncate(columns.end);
                record.spans.drain(..columns.start);
            }
            // Its writer may have meant a row with every value missing, and would then count the rows differently.
            if let Some(line) = empty_row.filter(|_| !self.has_noted_empty_row) {
                notes.push(format!("rows with nothing in any cell are left out, the first on line {line}"));
                self.has_noted_empty_row = true;
            }
            return Ok(true);
        }
        Err(Problem::TooManyBlankLines.at(record.line))
    }
}

fn is_total(record: &Record) -> bool {
    let label = record.cell(0).trim_end_matches(':');
    record.len() > 1
        && ["total", "totals", "grand total", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word))
}
