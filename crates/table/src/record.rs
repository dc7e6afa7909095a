//! One row's cells as text, whatever the format that they came from.

use crate::Problem;
use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};
use crate::value::trim;

#[derive(Debug, Clone, Default)]
pub(crate) struct Record {
    pub line: u64,
    /// Every span lies in here. Offsets fit in 32 bits because a row's length is limited.
    pub text: String,
    pub spans: Vec<Span>,
    /// It may be a comment, a row of totals or a spacer, and is here only because every row was asked for.
    pub is_doubtful: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Span {
    start: u32,
    end: u32,
    pub form: Form,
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
    #[cfg_attr(not(feature = "xlsx"), expect(dead_code))]
    Percent,
}

impl Span {
    pub fn new(start: usize, end: usize, form: Form) -> Self {
        Self { start: start as u32, end: end as u32, form }
    }
}

impl Record {
    pub fn clear(&mut self, line: u64) {
        self.line = line;
        self.text.clear();
        self.spans.clear();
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

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// A cell as written; empty past the row's end.
    #[inline]
    pub fn raw(&self, column: usize) -> &str {
        self.spans.get(column).map_or("", |span| &self.text[span.start as usize..span.end as usize])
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
        size_of::<Self>() + self.text.len() + size_of_val(self.spans.as_slice())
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
