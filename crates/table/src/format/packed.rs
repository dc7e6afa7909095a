//! What workbooks and Parquet files share: they are read out of order, by other libraries, and hold typed values.

use std::cell::Cell;
use std::fmt::{Display, LowerExp, Write};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, Once, PoisonError};

use jiff::civil::{DateTime, Time};

use super::Input;
use crate::limits::MAX_UNPACKED_BYTES;
use crate::record::{Form, Record, Span};
use crate::{Error, Problem};

/// A position in a file, or in a pipe's bytes held in memory. Clones move on their own.
#[derive(Clone)]
pub(super) struct Seekable {
    bytes: Arc<Mutex<dyn ReadSeek>>,
    position: u64,
    pub length: u64,
}

trait ReadSeek: Read + Seek + Send {}
impl<T: Read + Seek + Send> ReadSeek for T {}

impl Seekable {
    pub fn new(input: Input) -> Result<Self, Error> {
        if let Some(path) = input.path().filter(|_| !input.is_compressed) {
            let file = File::open(path)?;
            return Ok(Self {
                length: file.metadata()?.len(),
                bytes: Arc::new(Mutex::new(file)),
                position: 0,
            });
        }
        let (mut input, mut bytes) = (input.take(MAX_UNPACKED_BYTES), Vec::new());
        let length = input.read_to_end(&mut bytes)? as u64;
        if input.into_inner().read(&mut [0])? > 0 {
            return Err(Problem::TooLarge("a workbook or Parquet file in a pipe or in gzip").into());
        }
        Ok(Self { bytes: Arc::new(Mutex::new(io::Cursor::new(bytes))), position: 0, length })
    }
}

impl Read for Seekable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.seek(SeekFrom::Start(self.position))?;
        let count = bytes.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Seekable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

pub(super) fn invalid(format: &'static str, reason: impl Display) -> Error {
    Problem::BadFile { format, reason: reason.to_string().chars().take(200).collect() }.into()
}

/// Runs a library that may panic on a damaged file. The caller must not use what it worked on after an error.
pub(super) fn contain<T>(format: &'static str, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    thread_local!(static IS_CONTAINED: Cell<bool> = const { Cell::new(false) });
    static QUIETEN: Once = Once::new();
    // The error says all that a user needs. Every other panic is reported as it was before.
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CONTAINED.get() {
                report(info)
            }
        }));
    });
    IS_CONTAINED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(false);
    result.unwrap_or_else(|_| Err(invalid(format, "it is damaged")))
}

/// Appends a cell that the format holds as a number.
pub(super) fn push_number(record: &mut Record, number: impl Display) {
    push_with(record, Form::Number, |text| write!(text, "{number}"));
}

/// Appends a real number in its shortest form.
pub(super) fn push_real<T: Display + LowerExp + zmij::Float + Into<f64> + Copy>(
    record: &mut Record,
    real: T,
) {
    push_with(record, Form::Number, |text| crate::value::number::spell(text, real));
}

pub(super) fn push_text(record: &mut Record, text: impl Display) {
    push_with(record, Form::Bare, |cell| write!(cell, "{text}"));
}

/// Appends a date in ISO form, with its time of day unless that is midnight.
pub(super) fn push_moment(record: &mut Record, moment: DateTime) {
    if moment.time() == Time::midnight() {
        push_text(record, moment.date());
    } else {
        push_text(record, format_args!("{} {}", moment.date(), moment.time()));
    }
}

pub(super) fn push_with(
    record: &mut Record,
    form: Form,
    write: impl FnOnce(&mut String) -> std::fmt::Result,
) {
    let start = record.text.len();
    _ = write(&mut record.text); // Writing to a string cannot fail.
    record.spans.push(Span::new(start, record.text.len(), form));
}
