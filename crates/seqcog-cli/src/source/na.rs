//! Whether `NA` among a target's classes is missing, as R writes it, or is North America.

use anyhow::{Result, ensure};
use seqcog::{Kind, Value};
use table::Row;

use crate::output::note;
use crate::text::counted;

/// With fewer than one row in this many, too little is at stake to stop a run.
const RARE: u64 = 10;
/// A stream cannot wait for its end to ask. By this many, a few early gaps no longer pass for a class.
const ENOUGH: u64 = 10;
/// Classes in capitals that are no codes, so that `NA` is not one of their kind.
const WORDS: [&str; 14] =
    ["YES", "NO", "TRUE", "FALSE", "ON", "OFF", "OK", "BAD", "PASS", "FAIL", "POS", "NEG", "LOW", "HIGH"];

/// What the rows so far say.
#[derive(Default)]
pub struct NaCensus {
    target: String,
    /// Rows whose target is `NA`, and the line of the first.
    rows: u64,
    first_line: u64,
    pub labels: Labels,
    example: String,
    has_quoted_na: bool,
    has_na_among_numbers: bool,
}

/// Counts of the rows with a class.
#[derive(Clone, Copy, Default)]
pub struct Labels {
    all: u64,
    /// Those whose class looks as `NA` does.
    coded: u64,
    /// R quotes all its text and leaves `NA` bare.
    quoted: u64,
}

impl Labels {
    fn of(class: &str, is_quoted: bool) -> Self {
        let is_capitals = (2..=5).contains(&class.len()) && class.bytes().all(|b| b.is_ascii_uppercase());
        Self { all: 1, coded: (is_capitals && !WORDS.contains(&class)).into(), quoted: is_quoted.into() }
    }
}

impl std::ops::AddAssign for Labels {
    fn add_assign(&mut self, Self { all, coded, quoted }: Self) {
        *self = Self { all: self.all + all, coded: self.coded + coded, quoted: self.quoted + quoted };
    }
}

fn is_na(row: &Row, position: usize) -> bool {
    row.raw(position).trim() == "NA"
}

impl NaCensus {
    pub fn new(target: &str) -> Self {
        Self { target: target.to_owned(), ..Self::default() }
    }

    /// What a cell of that `kind` adds to the counts, or `None` if it has more to tell.
    pub fn weigh(
        &self,
        row: &Row,
        at: usize,
        kind: Kind,
        is_target: bool,
        value: Value<'_>,
    ) -> Option<Labels> {
        match value {
            Value::Text(class) if is_target => Some(Labels::of(class, row.is_quoted(at)))
                .filter(|labels| labels.coded == 0 || !self.example.is_empty()),
            Value::Missing if kind == Kind::Number => {
                (self.has_na_among_numbers || !is_na(row, at)).then(Labels::default)
            }
            Value::Missing if is_target && is_na(row, at) => None,
            _ => Some(Labels::default()),
        }
    }

    pub fn see(&mut self, row: &Row, at: usize, kind: Kind, is_target: bool, value: Value<'_>) {
        match (self.weigh(row, at, kind, is_target, value), value) {
            (Some(labels), _) => self.labels += labels,
            (None, Value::Text(class)) => {
                class.clone_into(&mut self.example);
                self.labels += Labels::of(class, row.is_quoted(at));
            }
            (None, _) if kind == Kind::Number => self.has_na_among_numbers = true,
            (None, _) => {
                self.rows += 1;
                self.has_quoted_na |= row.is_quoted(at);
                if self.rows == 1 {
                    self.first_line = row.line();
                }
            }
        }
    }

    fn is_in_doubt(&self) -> bool {
        let is_from_r = self.labels.quoted == self.labels.all && !self.has_quoted_na;
        self.rows > 0 && self.labels.all > 0 && !is_from_r
    }

    /// Stops a run that may be dropping a class.
    pub fn check(&self, file: &str, has_ended: bool) -> Result<()> {
        let looks_like_class = self.is_in_doubt()
            && !self.has_na_among_numbers
            && 2 * self.labels.coded >= self.labels.all
            && RARE * self.rows >= self.rows + self.labels.all;
        ensure!(
            !looks_like_class || !has_ended && self.rows < ENOUGH,
            "{file}, line {}: `NA` in `{}` could be missing, or a class like `{}`; pass --na missing or --na text{}",
            self.first_line,
            self.target,
            self.example,
            if has_ended {
                ""
            } else {
                ", and start any checkpoint afresh, since such rows so far were not learnt"
            }
        );
        Ok(())
    }

    pub fn report(&self) {
        if self.is_in_doubt() {
            note(format_args!(
                "`NA` in `{}` is read as missing, on {}; if it is a class, pass --na text",
                self.target,
                counted(self.rows, "row")
            ));
        }
    }
}
