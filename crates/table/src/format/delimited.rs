//! Delimited text: finds the separator, and joins lines into records.

use std::collections::VecDeque;

use super::split::{Separator, Split};
use crate::ahead::{Ahead, PARTS};
use crate::grid::{self, Layout, Spacing, usual_width};
use crate::limits::{MAX_LINE_BYTES, MAX_QUOTED_LINES};
use crate::lines::{Lines, first_line, has_comment_mark, is_substantial};
use crate::record::Record;
use crate::source::{Opened, Source};
use crate::value::{is_missing, is_value, trim};
use crate::{Decimal, Error, Options, Problem};

/// Between equally good separators the earlier wins: it is the less likely to stand within a cell.
const CANDIDATES: [Separator; 6] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b';'),
    Separator::Byte(b','),
    Separator::Byte(b'|'),
    Separator::Spaces,
    Separator::Gaps,
];
const SEPARATING: [char; 4] = ['\t', ';', ',', '|'];
/// A separator is scored on this many lines from each end of the head, and on this many cells of each.
const SCORED: usize = 40;
/// The text that a thread reads ahead at a time.
const PART_BYTES: usize = 64 << 10;

pub(super) fn open(
    mut lines: Lines,
    mut may_grow: bool,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Opened, Error> {
    let hinted = lines.head().front().and_then(|line| excel_hint(line));
    if hinted.is_some() {
        lines.next()?;
    }
    let given = match options.delimiter.or(hinted) {
        Some(b'"' | b'\n' | b'\r' | 0x80..) => return Err(Problem::BadDelimiter.into()),
        Some(b' ') => Some(Separator::Spaces),
        byte => byte.map(Separator::Byte),
    };
    loop {
        let separator = given.unwrap_or_else(|| choose_separator(lines.head(), options));
        let head = split_head(lines.head(), separator, 1 + u64::from(hinted.is_some()));
        if let Some(error) = head.iter().find_map(|record| Some(record.check_limits().err()?.at(record.line)))
        {
            return Err(error);
        }
        let spacing = if separator.is_blank() { Spacing::Aligned } else { Spacing::Delimited };
        let layout = Layout::find(&head, spacing, options);
        // A device's greeting has neither values nor separators, and is not yet a table.
        let has_data = |layout: &Layout| {
            let mut rows =
                head.iter().filter(|record| record.line >= layout.first_line && !record.is_blank());
            rows.any(|row| {
                matches!(separator, Separator::Byte(_))
                    || row.cells().any(|cell| is_missing(cell) || is_value(cell))
            })
        };
        if may_grow && !layout.as_ref().is_some_and(has_data) {
            may_grow = lines.look_ahead()?;
            continue;
        }
        let opened =
            grid::open(Delimited { lines, separator }, layout.ok_or(Problem::Empty)?, options, notes);
        // Semicolons are what spreadsheets use where the comma is the decimal mark.
        return Ok(Opened { presume_point: separator != Separator::Byte(b';'), ..opened });
    }
}

/// The separator named by a first line such as `sep=;`.
fn excel_hint(line: &str) -> Option<u8> {
    match line.trim_matches('"').strip_prefix("sep=")?.as_bytes() {
        &[separator] => Some(separator),
        _ => None,
    }
}

fn choose_separator(head: &VecDeque<String>, options: &Options) -> Separator {
    let is_marked = |line: &str| has_comment_mark(trim(line)) && !trim(line).is_empty();
    let mut lines: Vec<&String> = head.iter().filter(|line| is_substantial(line)).collect();
    if lines.len() <= 1 {
        // Every row may begin with a mark, as `#12` does.
        lines.extend(head.iter().filter(|line| is_marked(line) && !line.starts_with("# ")));
    }
    if is_one_column(&lines, options) {
        return Separator::None;
    }
    let mut best = (0.0, Separator::None);
    for separator in CANDIDATES {
        if !separator.is_blank()
            && !lines.iter().any(|line| line.bytes().any(|byte| Separator::Byte(byte) == separator))
        {
            continue;
        }
        let mut records = split_head(lines.iter().copied(), separator, 1);
        if records.len() > 2 * SCORED {
            records.drain(SCORED..records.len() - SCORED);
        }
        let score = score(&records, separator);
        if score > best.0 {
            best = (score, separator);
        }
    }
    best.1
}

/// Whether the lines are values such as `12,5` or `2024-01-31 10:15`, which would also split.
fn is_one_column(lines: &[&String], options: &Options) -> bool {
    let Some((first, rest)) = lines.split_first() else { return true };
    let is_whole = |line: &str| is_missing(trim(line)) || is_value(trim(line));
    // `100 200` is two numbers sooner than one, unless a single name stands above it.
    let is_named = !first.contains(SEPARATING) && !is_whole(first) && !trim(first).contains(' ');
    let is_single = |line: &str| {
        is_whole(line)
            && !line.contains('\t')
            && (is_named || !trim(line).contains(' ') || line.contains(':'))
    };
    let may_have_comma = options.decimal == Some(Decimal::Comma) && is_single(first);
    (!first.contains(SEPARATING) || may_have_comma)
        && (if rest.is_empty() {
            is_single(first)
        } else {
            10 * rest.iter().filter(|line| is_single(line)).count() >= 9 * rest.len()
        })
}

/// How well a separator cuts lines into rows of one width, and those into sensible cells; 0 if it does not.
fn score(records: &[Record], separator: Separator) -> f64 {
    let width = usual_width(records.iter());
    let regular = records.iter().filter(|record| record.len() == width);
    let regularity = regular.clone().count() as f64 / records.len().max(1) as f64;
    let (mut cells, mut values, mut words) = (0.0, 0.0, 0.0);
    for cell in regular.flat_map(|record| record.cells().take(SCORED)) {
        cells += 1.0;
        if is_missing(cell) || is_value(cell) {
            values += 1.0;
        } else if !looks_unsplit(cell) {
            words += 1.0;
        }
    }
    // Spaces also stand between the words of titles and of a single column of text.
    let is_prose = separator.is_blank() && values == 0.0 && regularity < 1.0;
    if width < 2 || regularity < 0.25 || is_prose {
        return 0.0;
    }
    regularity * (0.5 + (values + 0.6 * words) / cells) * if separator.is_blank() { 0.9 } else { 1.0 }
}

fn looks_unsplit(cell: &str) -> bool {
    let has_quoted_part = cell.starts_with('"') || cell.contains(" \"");
    cell.contains(SEPARATING) || has_quoted_part || cell.contains("  ") || cell.split(' ').all(is_value)
}

/// The records among `lines`, the first of which is line `first`. One with an unclosed quote is left out.
fn split_head<'a>(
    lines: impl IntoIterator<Item = &'a String>,
    separator: Separator,
    first: u64,
) -> Vec<Record> {
    let lines: Vec<&String> = lines.into_iter().collect();
    let (mut records, mut index) = (Vec::new(), 0);
    while let Some(line) = lines.get(index) {
        let mut record = Record::default();
        let mut split = separator.start(first + index as u64, line, &mut record);
        index += 1;
        let mut end = index;
        while let (Split::InQuotes(start), Some(line)) =
            (split, lines.get(end).filter(|_| end - index < MAX_QUOTED_LINES))
        {
            split = separator.resume(start, line, &mut record);
            end += 1;
        }
        if split == Split::Complete {
            index = end;
            records.push(record);
        }
    }
    records
}

struct Delimited {
    lines: Lines,
    separator: Separator,
}

impl Source for Delimited {
    #[inline]
    fn read(&mut self, record: &mut Record, _: &mut Vec<String>) -> Result<bool, Error> {
        let Some((number, line)) = self.lines.next()? else { return Ok(false) };
        let mut split = self.separator.start(number, line, record);
        let mut swallowed = Vec::new();
        while let Split::InQuotes(start) = split
            && swallowed.len() < MAX_QUOTED_LINES
            && record.check_limits().is_ok()
            && let Some((_, line)) = self.lines.next()?
        {
            split = self.separator.resume(start, line, record);
            swallowed.push(line.to_owned());
        }
        if split != Split::Complete {
            self.lines.give_back(swallowed);
            return Err(Problem::UnclosedQuote.at(number));
        }
        record.check_limits().map(|()| true).map_err(|problem| problem.at(number))
    }

    fn is_ready(&self) -> bool {
        self.lines.is_ready()
    }

    fn ahead(&mut self, most_rows: usize) -> Option<Ahead<'_>> {
        let ((first, window), separator) = (self.lines.window(PARTS * PART_BYTES), self.separator);
        let end_of_part = |&start: &usize| {
            let mut ends = memchr::memchr_iter(b'\n', &window[start..]).map(|end| start + end + 1).zip(1..);
            let end = ends.find(|&(end, rows)| end - start >= PART_BYTES || rows == most_rows);
            (start < window.len()).then(|| end.map_or(window.len(), |(end, _)| end))
        };
        let bounds = std::iter::successors(Some(0), end_of_part).take(PARTS + 1);
        let read = move |place: u64, record: &mut Record| {
            let (length, line) = first_line(&window[(place - first) as usize..]);
            let is_row = |line: &str| {
                line.len() <= MAX_LINE_BYTES
                    && separator.start(0, line, record) == Split::Complete
                    && record.check_limits().is_ok()
            };
            (place + length as u64, line.is_some_and(is_row))
        };
        Some(Ahead { bounds: bounds.map(|bound| first + bound as u64).collect(), read: Box::new(read) })
    }

    fn place(&self) -> Option<u64> {
        self.lines.place()
    }

    fn pass(&mut self, place: u64, rows: u64) -> u64 {
        self.lines.pass(place, rows)
    }
}
