//! Standard output, standard error, and files that are not models.

use std::fmt::Display;
use std::io::{self, IsTerminal, StdoutLock, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use seqcog::file::{self, Contents};
use table::{OutputFormat, Writer, WriterOptions, escape_controls, escape_json_controls};

use crate::args::FormatArgs;

/// One line on standard error, with control characters spelt out.
pub fn say(line: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr(), "{}", escape_controls(&line.to_string()));
}

pub fn note(line: impl Display) {
    say(format_args!("note: {line}"));
}

/// Lines on standard output, with control characters spelt out.
pub fn print(lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
    let mut output = io::BufWriter::new(io::stdout().lock());
    lines.into_iter().try_for_each(|line| writeln!(output, "{}", escape_controls(&line.to_string())))?;
    Ok(output.flush()?)
}

/// JSON on standard output.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?.lines().map(escape_json_controls))
}

/// Starts a table of results on standard output.
pub fn rows(
    names: &[String],
    &FormatArgs { format }: &FormatArgs,
) -> io::Result<Writer<StdoutLock<'static>>> {
    let options = WriterOptions { format, flush_each_row: false, terminal: io::stdout().is_terminal() };
    table_to(io::stdout().lock(), names, options)
}

/// Starts a CSV table in memory, for [`write_file`].
pub fn sheet(names: &[String]) -> io::Result<Writer<Vec<u8>>> {
    table_to(
        Vec::new(),
        names,
        WriterOptions { format: OutputFormat::Csv, flush_each_row: false, terminal: false },
    )
}

/// A name that repeats gets a number.
fn table_to<W: Write>(output: W, names: &[String], options: WriterOptions) -> io::Result<Writer<W>> {
    // The command's own columns come last, and keep their names.
    let mut taken = std::collections::HashSet::new();
    let unique = |name: &String| {
        let numbered = (2..).map(|copy| format!("{name}_{copy}"));
        std::iter::once(name.clone())
            .chain(numbered)
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    let names: Vec<_> = names.iter().rev().map(unique).collect();
    Writer::new(output, names.iter().rev(), options)
}

/// What a flag writes.
#[derive(Clone, Copy)]
pub enum Product {
    Model,
    Checkpoint,
    Plot,
    Page,
    Export,
    Predictions,
    Decisions,
}

/// Refuses, before any work is done, a destination that cannot be written or that would lose data.
pub fn check_destination(path: &Path, product: Product, in_use: &[&Path]) -> Result<()> {
    let name = path.display();
    ensure!(path != Path::new("-"), "this result cannot go to standard output; give a file name");
    ensure!(!path.is_dir(), "{name} is a folder; give a file name");
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "{name} cannot be written: there is no folder {}", folder.display());
    let is_same = |other: &&Path| {
        let files = [path, other].map(|path| path.is_file());
        let absolute = [path, other].map(|path| std::path::absolute(path).ok());
        absolute[0] == absolute[1]
            || (files == [true; 2] && same_file::is_same_file(path, other).unwrap_or(false))
    };
    if in_use.iter().any(is_same) {
        bail!("{name} is also in use as another file of this command; choose another name for the result");
    }
    if let Some(data) =
        in_use.iter().find(|other| other.is_dir() && same_file::is_same_file(folder, other).unwrap_or(false))
    {
        bail!(
            "{name} would be read as part of the folder {}; choose another name, outside it",
            data.display()
        );
    }
    // How each begins, and a phrase near its start that sets it apart from other people's.
    let (what, start, phrase) = match product {
        Product::Model => return Ok(Contents::Model.check_replaces(path)?),
        Product::Checkpoint => return Ok(Contents::Checkpoint.check_replaces(path)?),
        Product::Plot => ("plot", "<svg ", r##"font-size="11" fill="#4a5361">"##),
        Product::Predictions => ("table of predictions", "row,line,repeat,fold,", "prediction"),
        Product::Decisions => ("table of decisions", "row,line,decision,", "pruned"),
        Product::Export => ("export", "", seqcog::export::MARK),
        Product::Page => {
            ("report", "<!doctype html>", "default-src 'none'; style-src 'unsafe-inline'\">\n<title>")
        }
    };
    let old = file::first_bytes(path).with_context(|| format!("cannot read {name}"))?;
    let old = String::from_utf8_lossy(&old);
    ensure!(
        old.is_empty() || old.starts_with(start) && old.contains(phrase),
        "{name}: this is not a seqcog {what}, so it is not replaced by one; choose another name, or delete it first"
    );
    Ok(())
}

/// Writes a whole file, or leaves what was there.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    // A device or a pipe cannot be replaced.
    let is_device = path.metadata().is_ok_and(|metadata| !metadata.is_file());
    let written =
        if is_device { std::fs::write(path, contents) } else { file::replace(path, contents.as_ref()) };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Whether the error is that the reader of standard output, such as `head`, has all that it wants.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Shows on a terminal how far a job is. It is gone once dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {msg} ({elapsed})");
        let bar = ProgressBar::new(1000).with_finish(ProgressFinish::AndClear);
        Self(bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub fn show(&self, share: Option<f64>, message: impl Display) {
        if !self.0.is_hidden() {
            self.0.set_position((share.unwrap_or(0.0) * 1000.0) as u64);
            self.0.set_message(message.to_string());
        }
    }

    pub fn notes(&self, notes: Vec<String>) {
        if !notes.is_empty() {
            self.0.suspend(|| notes.into_iter().for_each(note));
        }
    }
}
