//! LIBSVM's sparse rows: `label index:value index:value…`. Index 7 is `column7`, and `label` comes last.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::Input;
use crate::error::excerpt;
use crate::limits::{MAX_COLUMNS, SAMPLE_BYTES};
use crate::lines::Lines;
use crate::record::{Form, Record};
use crate::source::{Opened, Source};
use crate::value::time::Stamp;
use crate::{Error, Kind, Options, Problem};

/// Whether a line is a row of this format and of no other: `7 10:15` may be a number and a time.
pub(super) fn is_row(line: &str) -> bool {
    may_be_row(line) && {
        let mut pairs = split(line).1;
        pairs.clone().count() > 2 || pairs.any(|pair| Stamp::read(pair).is_none())
    }
}

pub(super) fn may_be_row(line: &str) -> bool {
    let is_pair = |pair: &str| {
        pair.split_once(':').is_some_and(|(index, value)| {
            !index.is_empty()
                && index.bytes().all(|byte| byte.is_ascii_digit())
                && value.parse::<f64>().is_ok()
        })
    };
    let (label, pairs) = split(line);
    (label.split(',').all(|label| label.parse::<f64>().is_ok())
        || !label.contains([',', ';', '|', ':', '/']) && Stamp::read(label).is_none())
        && pairs.take(100).all(is_pair)
}

/// A line's label, which may be lacking, and its pairs.
fn split(line: &str) -> (&str, impl Iterator<Item = &str> + Clone) {
    let line = line.split('#').next().unwrap_or_default();
    let mut words = line.split_ascii_whitespace().filter(|word| !word.starts_with("qid:")).peekable();
    (words.next_if(|word| !word.contains(':')).unwrap_or_default(), words)
}

pub(super) fn open(mut lines: Lines, path: Option<PathBuf>, options: &Options) -> Result<Opened, Error> {
    let expected =
        options.expected_columns.iter().filter_map(|name| name.strip_prefix("column")?.parse().ok());
    let expected: Vec<usize> = expected.filter(|&index| index < MAX_COLUMNS).collect();
    let mut indices = expected.iter().fold(1..=1, |indices, &index| widen(indices, index));
    // The width is not declared. A file is read through for it; of a pipe, as much as a sample may hold.
    if let Some(path) = path {
        let mut input = Input::open(&path)?;
        input.unpack()?;
        let mut again = Lines::new(input, options)?;
        let mut line = String::new();
        while let Some(number) = again.next_filled("#", &mut line)? {
            indices = cover(indices, &line, number)?;
        }
    } else {
        let (mut seen, mut bytes) = (Vec::new(), 0);
        while bytes < SAMPLE_BYTES
            && lines.is_ready()
            && let Some((number, line)) = lines.next()?
        {
            indices = cover(indices, line, number)?;
            bytes += line.len() + size_of::<String>();
            seen.push(line.to_owned());
        }
        lines.give_back(seen);
    }
    let inputs = indices.clone().map(|index| (format!("column{index}"), Some(Kind::Number)));
    let columns = inputs.chain([("label".to_owned(), None)]).collect();
    // One expected name is a target or a column to ignore; several are a model's, which has no use for more.
    let source = Libsvm { lines, line: String::new(), indices, ignores_extra: expected.len() > 1 };
    Ok(Opened::named(source, columns))
}

fn widen(indices: RangeInclusive<usize>, index: usize) -> RangeInclusive<usize> {
    index.min(*indices.start())..=index.max(*indices.end())
}

/// Widens `indices` to those of `line`. A malformed pair is left for the reading of its row to report.
fn cover(indices: RangeInclusive<usize>, line: &str, number: u64) -> Result<RangeInclusive<usize>, Error> {
    let (label, pairs) = split(line);
    check_label(label, number)?;
    let written = pairs.filter_map(|pair| Some(pair.split_once(':')?.0));
    let mut written =
        written.filter(|index| !index.is_empty() && index.bytes().all(|byte| byte.is_ascii_digit()));
    written.try_fold(indices, |indices, index| match index.parse() {
        Ok(index) if index < MAX_COLUMNS - 1 => Ok(widen(indices, index)),
        _ => Err(Problem::TooManyColumns.at(number)),
    })
}

/// The format has no decimal comma: `1,2` is two labels.
fn check_label(label: &str, number: u64) -> Result<(), Error> {
    if label.contains(',') { Err(Problem::Multilabel(excerpt(label)).at(number)) } else { Ok(()) }
}

struct Libsvm {
    lines: Lines,
    line: String,
    indices: RangeInclusive<usize>,
    ignores_extra: bool,
}

impl Source for Libsvm {
    fn read(&mut self, record: &mut Record, _: &mut Vec<String>) -> Result<bool, Error> {
        let Some(number) = self.lines.next_filled("#", &mut self.line)? else { return Ok(false) };
        let invalid = |reason: String| Problem::BadRow { format: "LIBSVM", reason }.at(number);
        let (first, last) = self.indices.clone().into_inner();
        let (label, pairs) = split(&self.line);
        check_label(label, number)?;
        record.fill(number, last - first + 1, "0");
        for pair in pairs {
            let parsed =
                pair.split_once(':').and_then(|(index, value)| Some((index.parse::<usize>().ok()?, value)));
            let (index, value) =
                parsed.ok_or_else(|| invalid(format!("`{}` is not index:value", excerpt(pair))))?;
            if self.indices.contains(&index) {
                record.spans[index - first] = record.store(value, Form::Number);
            } else if !self.ignores_extra {
                return Err(invalid(format!(
                    "index {index} is outside the first rows' {first} to {last}; read the data from a file, not a pipe"
                )));
            }
        }
        record.push(label);
        Ok(true)
    }

    fn is_ready(&self) -> bool {
        self.lines.is_ready()
    }
}
