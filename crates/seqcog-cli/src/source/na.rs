//! Whether `NA` among a target's classes is missing, as R writes it, or is North America.

use anyhow::{Result, ensure};
use seqcog::Value;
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
    /// Rows with a class, and those among them whose class looks as `NA` does.
    labelled: u64,
    coded: u64,
    example: String,
    /// R quotes all its text and leaves `NA` bare.
    quoted: u64,
    has_quoted_na: bool,
    has_na_among_numbers: bool,
}

fn is_na(row: &Row, position: usize) -> bool {
    row.raw(position).trim() == "NA"
}

impl NaCensus {
    pub fn new(target: &str) -> Self {
        Self { target: target.to_owned(), ..Self::default() }
    }

    pub fn see_missing_number(&mut self, row: &Row, position: usize) {
        self.has_na_among_numbers = self.has_na_among_numbers || is_na(row, position);
    }

    pub fn see_target(&mut self, row: &Row, position: usize, value: Value<'_>) {
        match value {
            Value::Text(class) => {
                self.labelled += 1;
                self.quoted += u64::from(row.is_quoted(position));
                let is_capitals =
                    (2..=5).contains(&class.len()) && class.bytes().all(|b| b.is_ascii_uppercase());
                if is_capitals && !WORDS.contains(&class) {
                    self.coded += 1;
                    if self.example.is_empty() {
                        class.clone_into(&mut self.example);
                    }
                }
            }
            Value::Missing if is_na(row, position) => {
                self.rows += 1;
                self.has_quoted_na |= row.is_quoted(position);
                if self.rows == 1 {
                    self.first_line = row.line();
                }
            }
            _ => {}
        }
    }

    fn is_in_doubt(&self) -> bool {
        let is_from_r = self.quoted == self.labelled && !self.has_quoted_na;
        self.rows > 0 && self.labelled > 0 && !is_from_r
    }

    /// Stops a run that may be dropping a class.
    pub fn check(&self, file: &str, has_ended: bool) -> Result<()> {
        let looks_like_class = self.is_in_doubt()
            && !self.has_na_among_numbers
            && 2 * self.coded >= self.labelled
            && RARE * self.rows >= self.rows + self.labelled;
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
