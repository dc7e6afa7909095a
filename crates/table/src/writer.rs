//! Results as CSV or JSON Lines.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use crate::error::escape_controls_with;
use crate::escape_controls;
use crate::value::number::Numeral;

/// Writes rows of results under fixed column names.
///
/// ```
/// use table::{Cell, Writer, WriterOptions};
///
/// let mut writer = Writer::new(Vec::new(), ["label", "score"], WriterOptions::default())?;
/// writer.write_row([Cell::Text("=1+1"), Cell::Number(-0.5)])?;
/// writer.write_row([Cell::Text("-1"), Cell::Empty])?;
/// assert_eq!(writer.finish()?, b"label,score\n'=1+1,-0.5\n-1,\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Writer<W: Write> {
    output: BufWriter<W>,
    /// Each column's name as a JSON key, with its colon.
    keys: Arc<[Vec<u8>]>,
    options: WriterOptions,
}

/// How a [`Writer`] writes.
#[derive(Debug, Clone, Copy, Default)]
pub struct WriterOptions {
    /// CSV or JSON Lines.
    pub format: OutputFormat,
    /// Hands over each row at once, for a reader at the end of a pipe.
    pub flush_each_row: bool,
    /// The output is a terminal, so control characters are spelt out.
    pub terminal: bool,
}

/// The formats of a [`Writer`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OutputFormat {
    /// With a header. Text that a spreadsheet would run as a formula gets an apostrophe in front.
    #[default]
    Csv,
    /// One object a line, with all text unchanged.
    JsonLines,
}

/// One value for a [`Writer`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    /// A label, or any other text.
    Text(&'a str),
    /// Written in the fewest digits that read back exactly. One that is not finite is written as empty.
    Number(f64),
    /// Nothing in CSV, and `null` in JSON.
    Empty,
}

impl<W: Write> Writer<W> {
    /// Starts the output, with the header if it is CSV. The writer buffers it.
    pub fn new(
        output: W,
        names: impl IntoIterator<Item: AsRef<str>>,
        options: WriterOptions,
    ) -> io::Result<Self> {
        let names: Vec<_> = names.into_iter().collect();
        let key = |name: &str| {
            let mut key = Vec::new();
            write_json_text(&mut key, name, options.terminal)?;
            key.push(b':');
            Ok(key)
        };
        let keys = names.iter().map(|name| key(name.as_ref())).collect::<io::Result<_>>()?;
        let mut writer = Self { output: BufWriter::with_capacity(64 << 10, output), keys, options };
        if options.format == OutputFormat::Csv {
            writer.write_row(names.iter().map(|name| Cell::Text(name.as_ref())))?;
        }
        Ok(writer)
    }

    /// Writes one cell for each name. Cells that are lacking are empty, and any beyond the names are ignored.
    pub fn write_row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> io::Result<()> {
        let (output, terminal) = (&mut self.output, self.options.terminal);
        let is_json = self.options.format == OutputFormat::JsonLines;
        let mut cells = cells.into_iter();
        output.write_all(if is_json { b"{" } else { b"" })?;
        for (index, key) in self.keys.iter().enumerate() {
            output.write_all(if index > 0 { b"," } else { b"" })?;
            output.write_all(if is_json { key } else { b"" })?;
            match cells.next().unwrap_or(Cell::Empty) {
                Cell::Number(value) if value.is_finite() => write_number(output, value)?,
                Cell::Text(text) if is_json => write_json_text(output, text, terminal)?,
                Cell::Text(text) if !text.is_empty() => write_csv_text(output, text, terminal)?,
                _ if is_json => output.write_all(b"null")?,
                // Most readers would skip a blank line, and so lose count of the rows.
                _ if self.keys.len() == 1 => output.write_all(b"\"\"")?,
                _ => {}
            }
        }
        output.write_all(if is_json { b"}\n" } else { b"\n" })?;
        if self.options.flush_each_row { output.flush() } else { Ok(()) }
    }

    /// Makes writers like this one that write to memory and have no header, for rows that other threads work out.
    pub fn drafts(&self) -> impl Fn() -> Writer<Vec<u8>> + Sync + use<W> {
        let (keys, options) = (self.keys.clone(), self.options);
        move || Writer { output: BufWriter::new(Vec::new()), keys: keys.clone(), options }
    }

    /// Writes the rows of one of those.
    pub fn append(&mut self, draft: Writer<Vec<u8>>) -> io::Result<()> {
        self.output.write_all(&draft.finish()?)?;
        if self.options.flush_each_row { self.flush() } else { Ok(()) }
    }

    /// Hands over the rows written so far.
    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    /// Flushes and returns the output. Dropping the writer flushes too, but hides any error.
    pub fn finish(mut self) -> io::Result<W> {
        self.flush()?;
        self.output.into_inner().map_err(io::IntoInnerError::into_error)
    }
}

fn write_number(output: &mut impl Write, value: f64) -> io::Result<()> {
    let whole = value as i64;
    if whole as f64 == value && value.abs() < 1e15 {
        Ok(serde_json::to_writer(output, &whole)?)
    } else {
        Ok(serde_json::to_writer(output, &value)?)
    }
}

fn write_json_text(output: &mut impl Write, text: &str, terminal: bool) -> io::Result<()> {
    if !terminal {
        return Ok(serde_json::to_writer(output, text)?);
    }
    output.write_all(escape_json_controls(&serde_json::to_string(text)?).as_bytes())
}

/// A line of JSON that means the same, and is safe on a terminal. JSON requires escapes only below U+0020.
pub fn escape_json_controls(json: &str) -> Cow<'_, str> {
    escape_controls_with(json, |escaped, control| _ = write!(escaped, "\\u{:04x}", u32::from(control)))
}

fn write_csv_text(output: &mut impl Write, text: &str, terminal: bool) -> io::Result<()> {
    let guard = if is_formula(text) { "'" } else { "" };
    let text = if terminal { escape_controls(text) } else { text.into() };
    // A spreadsheet may split at semicolons or tabs, and run what follows one.
    if text.bytes().any(|byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\n' | b'\r')) {
        write!(output, "\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        output.write_all(guard.as_bytes())?;
        output.write_all(text.as_bytes())
    }
}

/// Whether a spreadsheet would run the text. A signed number, or a sign alone, it only shows.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    match text.chars().next() {
        Some('=' | '@' | '＝' | '＠') => true,
        Some('+' | '-' | '＋' | '－') => {
            text.len() > 1
                && !(text.contains(|c: char| c.is_ascii_digit()) && Numeral::read(text.trim_end()).is_some())
        }
        _ => false,
    }
}
