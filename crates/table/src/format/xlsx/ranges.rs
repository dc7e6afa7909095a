//! What a workbook declares about ranges of a sheet: which are merged, and which are a table's totals.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, BufReader};
use std::ops::Range;

use calamine::Dimensions;
use quick_xml::XmlVersion;
use quick_xml::events::Event;

use super::{Archive, FORMAT, Workbook};
use crate::format::packed::invalid;
use crate::limits::MAX_COLUMNS;
use crate::record::{Form, Record, Span};
use crate::{Error, Options, Problem};

#[derive(Clone)]
pub(super) struct Ranges {
    /// The merged ranges that no row has reached yet, the next last.
    merged: Vec<Dimensions>,
    /// Those that the present row is in, by their first column.
    open: BTreeMap<usize, Merged>,
    /// The columns of the totals on each line that has any.
    totals: BTreeMap<u64, Vec<Range<usize>>>,
    /// Above this line a range that is merged across is a title, which must not look like a row of names.
    pub first_data_line: u64,
    /// Whether a cell that is shown as a percentage is read so.
    pub shows_percentages: bool,
}

#[derive(Clone)]
struct Merged {
    last_line: u64,
    columns: Range<usize>,
    value: String,
    form: Form,
}

impl Default for Ranges {
    fn default() -> Self {
        Self {
            merged: Vec::new(),
            open: BTreeMap::new(),
            totals: BTreeMap::new(),
            first_data_line: u64::MAX,
            shows_percentages: false,
        }
    }
}

impl Ranges {
    pub fn of(
        workbook: &mut Workbook,
        archive: &mut Archive,
        sheet: &str,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let mut ranges = Self { shows_percentages: !options.as_stored, ..Self::default() };
        if !options.as_stored {
            ranges.merged =
                workbook.merge_cells_by_sheet_name(sheet).map_err(|error| invalid(FORMAT, error))?;
            ranges.merged.sort_by_key(|range| Reverse(range.start));
        }

        // The library knows which sheet a table is on, but does not tell of its totals.
        let mut tables = Vec::new();
        for index in 0..archive.len() {
            let part = archive.by_index(index).map_err(|error| invalid(FORMAT, error))?;
            tables.extend(declared_totals(BufReader::new(part)));
        }
        if !tables.is_empty() {
            workbook.load_tables().map_err(|error| invalid(FORMAT, error))?;
            let on_sheet: HashSet<_> = workbook.table_names_in_sheet(sheet).into_iter().collect();
            for (_, line, columns) in tables.into_iter().filter(|(name, ..)| on_sheet.contains(name)) {
                ranges.totals.entry(line).or_default().push(columns);
            }
        }
        if let Some(line) = ranges.totals.keys().next() {
            notes.push(format!("line {line} is a table's row of totals, and is left out"));
        }
        Ok(ranges)
    }

    /// Clears a row's totals and fills in its merged cells. Returns `false` if it held only totals.
    /// Every row must come, in order.
    pub fn apply(&mut self, record: &mut Record) -> Result<bool, Problem> {
        let totals = self.totals.remove(&record.line).unwrap_or_default();
        for columns in &totals {
            record
                .spans
                .iter_mut()
                .take(columns.end)
                .skip(columns.start)
                .for_each(|span| *span = Span::default());
        }
        // A row with nothing of its own only makes the row above it taller.
        let filled = record.filled();
        if filled == 0 {
            self.merged
                .truncate(self.merged.partition_point(|range| u64::from(range.start.0) >= record.line));
            return Ok(totals.is_empty());
        }
        self.open.retain(|_, range| range.last_line >= record.line);
        while let Some(range) = self.merged.pop_if(|range| u64::from(range.start.0) < record.line) {
            let columns = range.start.1 as usize..(range.end.1 as usize + 1).min(MAX_COLUMNS);
            let (value, form) = (record.raw(columns.start), record.form(columns.start));
            if !value.is_empty() {
                // With nothing beside it, it is the heading of a section.
                let is_data = record.line >= self.first_data_line && filled > 1;
                let columns = if is_data { columns } else { columns.start..columns.start + 1 };
                let last_line = u64::from(range.end.0) + 1;
                self.open.insert(columns.start, Merged { last_line, columns, value: value.into(), form });
            }
        }
        let mut free = 0;
        for Merged { columns, value, form, .. } in self.open.values() {
            let span = record.store(value, *form);
            record.spans.resize(record.len().max(columns.end), Span::default());
            // Ranges overlap only in a damaged file, which must not cost more than a row's width.
            record
                .spans
                .iter_mut()
                .take(columns.end)
                .skip(columns.start.max(free))
                .for_each(|cell| *cell = span);
            free = free.max(columns.end);
            record.check_limits()?;
        }
        Ok(true)
    }
}

/// If a part of the workbook defines a table with totals: its name, and their line and columns.
fn declared_totals(part: impl BufRead) -> Option<(String, u64, Range<usize>)> {
    let (mut xml, mut buffer) = (quick_xml::Reader::from_reader(part), Vec::new());
    let root = loop {
        buffer.clear();
        match xml.read_event_into(&mut buffer).ok()? {
            Event::Start(root) | Event::Empty(root) => break root,
            Event::Eof => return None,
            _ => {}
        }
    };
    let attribute = |name: &str| {
        Some(root.try_get_attribute(name).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
    };
    (root.local_name().as_ref() == "table" && attribute("totalsRowCount")? != "0").then_some(())?;
    let range = attribute("ref")?.replace('$', "");
    let (first, last) = range.split_once(':')?;
    let ((start, _), (end, line)) = (position(first)?, position(last)?);
    Some((attribute("displayName")?, line, start..end + 1))
}

/// The column, from 0, and the line of a reference such as `AB12`.
fn position(reference: &str) -> Option<(usize, u64)> {
    let (letters, digits) = reference.split_at(reference.find(|c: char| !c.is_ascii_uppercase())?);
    let column =
        letters.bytes().take(4).fold(0, |column, letter| 26 * column + usize::from(letter - b'A') + 1);
    Some((column.checked_sub(1)?, digits.parse().ok()?))
}
