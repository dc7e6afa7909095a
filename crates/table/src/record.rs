//! One row's cells as text, whatever the format that they came from.

use std::ops::Range;
use std::sync::OnceLock;

use crate::Problem;
use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};
use crate::value::number::spell;
use crate::value::trim;

#[derive(Debug, Clone, Default)]
pub(crate) struct Record {
    pub line: u64,
    /// Every span lies in here. Offsets fit in 32 bits because a row's length is limited.
    pub text: String,
    pub spans: Vec<Span>,
    /// The values of the cells that are known to be numbers.
    pub numbers: Vec<f64>,
    /// How many of those the format gave as numbers, and their texts, once they are asked for.
    pub given: usize,
    pub spellings: OnceLock<Box<[OnceLock<String>]>>,
    /// It may be a comment, a row of totals or a spacer, and is here only because every row was asked for.
    pub is_doubtful: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Span {
    start: u32,
    end: u32,
    pub form: Form,
    /// Its place among the record's numbers, counted from 1; or 0.
    number: u32,
}

/// What the format says of a cell, besides its text.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Form {
    /// Nothing.
    #[default]
    Bare,
    /// It stood within quotes in delimited text.
    Quoted,
    /// It is there: the format has a mark of its own for what is missing, so `NA` is text.
    Literal,
    /// It was stored as a number, so it has a decimal point whatever the column's other cells have.
    Number,
    /// It was stored as a fraction, and is written as the percentage that a sheet shows: `73%`.
    Percent,
}

impl Span {
    pub fn new(start: usize, end: usize, form: Form) -> Self {
        Self { start: start as u32, end: end as u32, form, number: 0 }
    }
}

impl Record {
    pub fn clear(&mut self, line: u64) {
        self.line = line;
        self.text.clear();
        self.spans.clear();
        self.numbers.clear();
        (self.given, self.spellings) = (0, OnceLock::new());
        self.is_doubtful = false;
    }

    /// Starts a sparse row, in which every cell reads `filler` until it is set.
    pub fn fill(&mut self, line: u64, width: usize, filler: &str) {
        self.clear(line);
        let span = self.store(filler, Form::Number);
        self.spans.resize(width, span);
    }

    /// Keeps `cell` in the row's text, for the caller to place.
    pub fn store(&mut self, cell: &str, form: Form) -> Span {
        let start = self.text.len();
        self.text.push_str(cell);
        Span::new(start, self.text.len(), form)
    }

    pub fn push(&mut self, cell: &str) {
        self.push_as(cell, Form::Bare);
    }

    pub fn push_as(&mut self, cell: &str, form: Form) {
        let span = self.store(cell, form);
        self.spans.push(span);
    }

    /// Appends a finite number, which is spelt only if its text is asked for.
    #[cfg(feature = "parquet")]
    #[inline]
    pub fn push_value(&mut self, value: f64) {
        self.numbers.push(value);
        self.given += 1;
        self.spans.push(Span { number: self.numbers.len() as u32, ..Span::new(0, 0, Form::Number) });
    }

    /// The cell's number, if that is known without reading its text.
    #[inline]
    pub fn value(&self, column: usize) -> Option<f64> {
        self.numbers.get((self.spans.get(column)?.number as usize).wrapping_sub(1)).copied()
    }

    /// Keeps the number that `read` finds in each cell's text, given its column and form, the row's text and its place in that.
    #[inline]
    pub fn find_values(&mut self, read: impl Fn(usize, Form, &str, Range<usize>) -> Option<f64>) {
        for (column, span) in self.spans.iter_mut().enumerate().filter(|(_, span)| span.number == 0) {
            if let Some(value) = read(column, span.form, &self.text, span.start as usize..span.end as usize) {
                self.numbers.push(value);
                span.number = self.numbers.len() as u32;
            }
        }
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// A cell as written; empty past the row's end.
    #[inline]
    pub fn raw(&self, column: usize) -> &str {
        let Some(span) = self.spans.get(column) else { return "" };
        match (span.number as usize).wrapping_sub(1) {
            at if at < self.given => self.spelling(at),
            _ => &self.text[span.start as usize..span.end as usize],
        }
    }

    fn spelling(&self, at: usize) -> &str {
        self.spellings.get_or_init(|| vec![OnceLock::new(); self.given].into())[at].get_or_init(|| {
            let mut text = String::new();
            _ = spell(&mut text, self.numbers[at]);
            text
        })
    }

    #[inline]
    pub fn is_given_as_number(&self, column: usize) -> bool {
        self.spans.get(column).is_some_and(|span| (1..=self.given).contains(&(span.number as usize)))
    }

    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        trim(self.raw(column))
    }

    #[inline]
    pub fn form(&self, column: usize) -> Form {
        self.spans.get(column).map_or(Form::Bare, |span| span.form)
    }

    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        (0..self.len()).map(|column| self.cell(column))
    }

    /// How many cells are not empty.
    pub fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// The width without empty cells at the end.
    pub fn extent(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    /// The memory that a copy takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&*self.spans) + size_of_val(&*self.numbers)
    }

    pub fn check_limits(&self) -> Result<(), Problem> {
        check_size(self.len(), self.text.len())
    }
}

/// Refuses a row, or a header, that is past the limits.
pub(crate) fn check_size(columns: usize, bytes: usize) -> Result<(), Problem> {
    if columns > MAX_COLUMNS {
        Err(Problem::TooManyColumns)
    } else if bytes > MAX_LINE_BYTES {
        Err(Problem::LineTooLong)
    } else {
        Ok(())
    }
}
