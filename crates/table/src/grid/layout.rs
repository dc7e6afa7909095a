//! Finds the header, the columns and the first row of data among a grid's first records.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::Options;
use crate::lines::{has_comment_mark, is_fence};
use crate::record::Record;
use crate::value::number::is_unit;
use crate::value::{is_missing, is_value};

/// Which columns hold values is told from this many rows, the last of those given.
const TYPED_ROWS: usize = 50;

/// What a row's width says.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Spacing {
    /// Every row has the table's width.
    Delimited,
    /// Likewise, but a title splits into words as a row does into cells.
    Aligned,
    /// Nothing: a sheet's row ends with its last value.
    Sheet,
}

pub(crate) struct Layout {
    pub spacing: Spacing,
    /// The names, by position in a record.
    pub header: Option<Vec<String>>,
    /// The positions in a record that belong to the table.
    pub columns: Range<usize>,
    /// The data starts on this line or after it.
    pub first_line: u64,
    pub notes: Vec<String>,
    /// The usual width of a record.
    width: usize,
    /// Whether the first column holds numbers or times, so that a row with a label there is no data.
    pub starts_with_values: bool,
}

/// The rows that are not blank, and what most of them are like.
struct Head<'a> {
    rows: Vec<&'a Record>,
    spacing: Spacing,
    width: usize,
    /// The columns that hold numbers or times.
    typed: Vec<usize>,
    /// How many columns hold anything.
    used: usize,
}

impl Layout {
    /// `None` if there is nothing but blank rows and comments.
    pub fn find(records: &[Record], spacing: Spacing, options: &Options) -> Option<Self> {
        let head = Head::new(records, spacing)?;
        let rows = &head.rows;
        // Up to the first row that is plainly data, any row may be a title or the header.
        let plain = rows.iter().position(|row| head.is_plain_data(row));
        let first_wide = rows.iter().position(|row| head.is_wide(row) && !head.is_comment(row));
        let first_wide = first_wide.into_iter().chain(plain).min().unwrap_or(0);
        let header = match options.header {
            Some(false) => None,
            given => head
                .named_row(plain, &options.expected_columns)
                .or_else(|| head.header_above(plain?))
                .or_else(|| head.is_header_by_contrast(first_wide).then_some(first_wide))
                .or(given.map(|_| first_wide)),
        };

        let mut notes = Vec::new();
        let top = header.unwrap_or(first_wide);
        let (mut first, mut first_line) = (top, rows[top].line);
        if header.is_none() && options.every_row && spacing == Spacing::Delimited && head.width > 1 {
            // With no header to mark the start, a row that is mostly blank may be the first of the data.
            let above = records.iter().rev().skip_while(|row| row.line >= rows[top].line);
            let may_be_data =
                |row: &&Record| row.len() == head.width && (row.is_blank() || head.typed.first() != Some(&0));
            first_line = above.take_while(may_be_data).last().map_or(first_line, |row| row.line);
        }
        if rows[..top].iter().any(|row| row.line < first_line && !has_comment_mark(row.cell(0))) {
            notes.push(format!("the table starts on line {first_line}; the text above it is left out"));
        }
        if header.is_some() {
            if options.header.is_none() && rows[top].cells().any(is_value) {
                notes.push(format!(
                    "line {} is taken as the header; --no-header reads it as data",
                    rows[top].line
                ));
            }
            first += 1;
            if rows.get(first).is_some_and(|row| head.is_units(row, rows[top], options.every_row)) {
                notes.push(format!("line {} is left out as part of the header", rows[first].line));
                first += 1;
            }
            first_line = rows[first - 1].line + 1;
        } else if options.header.is_none() {
            notes.push("there is no header, so the columns are named column1, column2…".into());
        }

        let header = header.map(|index| head.names(rows[index]));
        let columns = head.columns(header.as_deref(), &rows[first..]);
        let header = header.map(|mut names| {
            names.resize(columns.end, String::new());
            names
        });
        let starts_with_values = head.typed.first() == Some(&columns.start);
        Some(Self { spacing, header, columns, first_line, notes, width: head.width, starts_with_values })
    }

    /// Whether a row among the data is a comment, and not a row whose first cell is `#12` or `#N/A`.
    #[inline]
    pub fn is_comment(&self, record: &Record) -> bool {
        record.text.starts_with('#') && is_remark(record, self.spacing, self.width, self.starts_with_values)
    }

    /// Whether a comment would also do as a row of data, as `# 2 fuel,` does.
    pub fn could_be_data(&self, comment: &Record) -> bool {
        let is_in_text = !self.starts_with_values && self.columns.start == 0;
        match self.spacing {
            Spacing::Delimited => is_in_text && comment.len() == self.width,
            Spacing::Aligned => false,
            Spacing::Sheet => is_in_text,
        }
    }

    /// Whether a row repeats the header, as it does in concatenated files.
    #[inline]
    pub fn is_header(&self, record: &Record) -> bool {
        self.header.as_ref().is_some_and(|names| {
            self.columns.clone().all(|column| record.cell(column).eq_ignore_ascii_case(&names[column]))
        })
    }
}

/// Whether a row that begins with a comment mark is a comment.
fn is_remark(record: &Record, spacing: Spacing, width: usize, starts_with_values: bool) -> bool {
    let first = record.cell(0);
    let is_set_off = first.get(1..).is_some_and(|rest| rest.starts_with([' ', '#']) || rest.is_empty());
    spacing != Spacing::Sheet && record.len() != width
        || is_set_off && (starts_with_values || record.filled() == 1 || spacing == Spacing::Aligned)
}

/// The commonest width. Of equally common ones the first to occur wins, but not a title's single cell.
pub(crate) fn usual_width<'a>(records: impl Iterator<Item = &'a Record>) -> usize {
    let mut tally = HashMap::new();
    for (index, record) in records.enumerate() {
        tally.entry(record.len()).or_insert((0, record.len() > 1, Reverse(index))).0 += 1;
    }
    tally.into_iter().max_by_key(|&(_, rank)| rank).map_or(0, |(width, _)| width)
}

fn is_word(cell: &str) -> bool {
    !is_missing(cell) && !is_value(cell)
}

impl<'a> Head<'a> {
    fn new(records: &'a [Record], spacing: Spacing) -> Option<Self> {
        let rows: Vec<&Record> =
            records.iter().filter(|row| !row.is_blank() && !is_fence(row.cell(0))).collect();
        let mut body: Vec<&Record> =
            rows.iter().copied().filter(|row| !has_comment_mark(row.cell(0))).collect();
        if body.len() <= 1 {
            // Every row may begin with a mark, as `#12` does.
            let is_code = |row: &&Record| row.cell(0).len() > 1 && !row.cell(0).contains(' ');
            body =
                rows.iter().copied().filter(|row| !has_comment_mark(row.cell(0)) || is_code(row)).collect();
        }
        let width = match spacing {
            Spacing::Sheet => body.iter().map(|row| row.len()).max()?,
            _ => Some(usual_width(body.iter().copied())).filter(|&width| width > 0)?,
        };
        body.retain(|row| spacing == Spacing::Sheet || row.len() == width);
        let tail = &body[(body.len() / 2).max(body.len().saturating_sub(TYPED_ROWS))..];
        let (mut typed, mut used) = (Vec::new(), 0);
        for column in 0..width {
            let cells = tail.iter().map(|row| row.cell(column));
            let present = cells.clone().filter(|cell| !is_missing(cell));
            let values = present.clone().filter(|cell| is_value(cell)).count();
            used += usize::from(cells.clone().any(|cell| !cell.is_empty()));
            // A column of 2, 3, 4 and "more" must not make a row of data look like a header.
            let words = present.count() - values;
            typed.extend((values > 0 && words <= 1.max(values / 10)).then_some(column));
        }
        Some(Self { rows, spacing, width, typed, used })
    }

    fn is_comment(&self, row: &Record) -> bool {
        has_comment_mark(row.cell(0))
            && is_remark(row, self.spacing, self.width, self.typed.first() == Some(&0))
    }

    /// Whether a row fills enough of the table's width to be no title.
    fn is_wide(&self, row: &Record) -> bool {
        match self.spacing {
            Spacing::Aligned => row.len() == self.width,
            // pandas leaves the first name empty.
            _ => 2 * row.filled() + usize::from(row.cell(0).is_empty()) > self.used,
        }
    }

    /// How many of the columns of values hold a value in this row, and how many a word.
    fn values_and_words(&self, row: &Record) -> (usize, usize) {
        let present = self.typed.iter().map(|&column| row.cell(column)).filter(|cell| !is_missing(cell));
        let words = present.clone().filter(|cell| !is_value(cell)).count();
        (present.count() - words, words)
    }

    fn is_plain_data(&self, row: &Record) -> bool {
        let (values, words) = self.values_and_words(row);
        // `Rate,100,,,` is a remark on the data; `7,100,,,` is data.
        values > 0 && words == 0 && !self.is_comment(row) && (self.is_wide(row) || !row.cells().any(is_word))
    }

    /// The row, down to the first of plain data, with the most of the names that the caller expects.
    fn named_row(&self, plain: Option<usize>, expected: &[String]) -> Option<usize> {
        let expected: HashSet<String> = expected.iter().map(|name| name.trim().to_lowercase()).collect();
        let matches = |row: &Record| {
            let found: HashSet<String> =
                row.cells().map(str::to_lowercase).filter(|cell| expected.contains(cell)).collect();
            // A lone number is a column's position, and matches a cell by chance.
            let is_telling = found.iter().any(|name| is_word(name))
                || found.len() > 2 && found.len() + 1 >= expected.len();
            if is_telling && self.is_wide(row) && !self.is_comment(row) { found.len() } else { 0 }
        };
        let candidates = self.rows.iter().take(plain.map_or(TYPED_ROWS, |plain| plain + 1)).enumerate();
        let best = candidates.map(|(index, row)| (matches(row), Reverse(index))).max()?;
        (best.0 > 0).then_some(best.1.0)
    }

    /// The row above the plain data that has words over the columns of values, and the most names.
    fn header_above(&self, plain: usize) -> Option<usize> {
        let rank = |index: usize| {
            let row = self.rows[index];
            let names = self.names(row);
            let distinct = names.iter().filter(|name| !name.is_empty()).collect::<HashSet<_>>().len();
            let (values, words) = self.values_and_words(row);
            let is_comment = self.is_comment(row);
            let is_candidate = if is_comment {
                // As numpy writes it, just above the data; but `# Source: lab` is a remark.
                index + 1 == plain
                    && names.len() == self.width
                    && distinct > 1
                    && !names.iter().any(|name| name.ends_with(':') || name.contains(": ") || is_value(name))
            } else {
                words > 0
                    && words >= values
                    && (self.is_wide(row) || index + 1 == plain && self.lacks_row_names(row))
            };
            // A title is set off by a blank line, and a row of units or a stray word is not.
            let is_attached = self.rows[index + 1].line == row.line + 1;
            is_candidate.then_some((!is_comment, distinct.min(self.width), is_attached, Reverse(index)))
        };
        (0..plain).filter_map(rank).max().map(|(.., index)| index.0)
    }

    /// Whether a row is a header although it has no word over a column of values.
    fn is_header_by_contrast(&self, index: usize) -> bool {
        let row = self.rows[index];
        let others = self.rows[index + 1..].iter().filter(|other| !other.cells().eq(row.cells()));
        let words: Vec<usize> = (0..row.len()).filter(|&column| is_word(row.cell(column))).collect();
        let recurring = words
            .iter()
            .filter(|&&column| others.clone().any(|other| other.cell(column) == row.cell(column)));
        if !row.cells().any(is_value) {
            let has_gaps = row.cells().any(|cell| matches!(cell, "?" | "NA" | "NaN"));
            return !words.is_empty() && !has_gaps && 2 * recurring.count() < words.len();
        }
        // Years, wavelengths, or the 0, 1, 2 that pandas writes. Less will do beside a word such as `target`.
        let is_out_of_place = |&column: &usize| {
            let levels: HashSet<&str> = others.clone().map(|other| other.cell(column)).collect();
            self.typed.contains(&column) || 2 * levels.len() <= others.clone().count()
        };
        let has_name = words.iter().any(is_out_of_place);
        recurring.count() == 0
            && others.clone().count() >= 3
            && is_axis(row, has_name)
            && !others.take(TYPED_ROWS).any(|other| is_axis(other, has_name))
    }

    /// Whether a row gives units, or is only a rule under the header.
    fn is_units(&self, row: &Record, header: &Record, every_row: bool) -> bool {
        // Where each row is answered, dashes beside text or blanks are a row whose numbers are missing.
        let is_dashes = |cell: &str| cell.chars().all(|c| "-+: ".contains(c));
        let is_rule = row.cells().all(|cell| !cell.is_empty() && is_dashes(cell));
        if every_row && !is_rule && self.typed.iter().all(|&column| is_dashes(row.cell(column))) {
            return false;
        } else if row.text.contains("--") && row.cells().all(is_dashes) {
            return true;
        }
        let is_unit =
            |cell: &str| cell == "-" || is_unit(cell) || cell.starts_with(['[', '(']) && is_word(cell);
        let (values, words) = self.values_and_words(row);
        // On a sheet, a name with no unit is often merged over both rows.
        let is_merged = |column| !row.cell(column).is_empty() && row.cell(column) == header.cell(column);
        let units =
            self.typed.iter().filter(|&&column| is_unit(row.cell(column)) || is_merged(column)).count();
        values == 0 && words > 0 && 2 * units >= words && 2 * words > self.typed.len()
    }

    /// R and pandas print no name above the row names.
    fn lacks_row_names(&self, header: &Record) -> bool {
        self.spacing == Spacing::Aligned
            && header.len() + 1 == self.width
            && !has_comment_mark(header.cell(0))
    }

    fn names(&self, row: &Record) -> Vec<String> {
        let mut names: Vec<String> = row.cells().map(str::to_owned).collect();
        if self.lacks_row_names(row) {
            names.insert(0, String::new());
        } else if self.spacing == Spacing::Aligned
            && matches!(row.cell(0), "#" | "%")
            && row.len() > self.width
        {
            names.remove(0);
        } else if let Some(name) = row.cell(0).strip_prefix("# ").filter(|name| !name.starts_with("of ")) {
            names[0] = name.trim_start().to_owned();
        }
        names
    }

    /// The table's columns, less those at its edges that have neither a name nor a value.
    fn columns(&self, names: Option<&[String]>, data: &[&Record]) -> Range<usize> {
        let width = match names {
            Some(names) if self.spacing != Spacing::Sheet => names.len(),
            _ => self.width.max(names.map_or(0, <[String]>::len)),
        };
        let is_used = |&column: &usize| {
            names.and_then(|names| names.get(column)).is_some_and(|name| !name.is_empty())
                || data.iter().any(|row| !row.cell(column).is_empty() && !self.is_comment(row))
        };
        let end = (0..width).rfind(is_used).map_or(width, |last| last + 1);
        // Without names, a column's position is all that identifies it.
        let keeps_first = names.is_none() && self.spacing != Spacing::Sheet;
        let start = if keeps_first { 0 } else { (0..end).find(is_used).unwrap_or(0) };
        start..end
    }
}

/// Whether a row's numbers rise in a way that data hardly does by chance.
fn is_axis(row: &Record, is_lenient: bool) -> bool {
    let numbers: Vec<f64> = row.cells().filter_map(|cell| cell.parse().ok()).collect();
    let [first, second, ..] = numbers[..] else { return false };
    let step = second - first;
    let is_even = numbers.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 0.01 * step);
    let are_years = numbers.iter().all(|number| (1800.0..2200.0).contains(number) && number.fract() == 0.0);
    let counts = is_even && step == 1.0 && !row.text.contains('.');
    if is_lenient {
        is_even && are_years
            || counts && first <= 1.0
            || numbers.len() >= 8 && numbers.is_sorted_by(|a, b| a < b)
    } else {
        is_even && (are_years || numbers.len() >= 8) || counts && first == 0.0 && numbers.len() >= 4
    }
}
