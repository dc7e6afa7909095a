//! ARFF as Weka and KEEL write it, with dense or sparse rows.

mod date;
mod header;
mod token;

use self::header::{Attribute, Header, keyword};
use self::token::{Token, token, without_comment};
use crate::error::excerpt;
use crate::lines::Lines;
use crate::record::{Form, Record};
use crate::source::{Opened, Source};
use crate::value::is_missing;
use crate::{Error, Options, Problem};

const FORMAT: &str = "ARFF";

pub(super) fn starts(line: &str) -> bool {
    let (keyword, rest) = keyword(line);
    matches!(keyword.as_str(), "@relation" | "@attribute") && !rest.starts_with(',')
}

pub(super) fn open(mut lines: Lines, options: &Options, notes: &mut Vec<String>) -> Result<Opened, Error> {
    let Header { mut attributes, mut outputs } = Header::read(&mut lines, notes)?;
    if options.as_stored {
        attributes.iter_mut().for_each(|attribute| attribute.pattern = None);
    }

    // KEEL names its targets, which go last.
    outputs.sort_unstable();
    let mut order: Vec<usize> = (0..attributes.len()).collect();
    order.sort_by_key(|&index| outputs.binary_search(&attributes[index].name).is_ok());
    let (mut positions, mut omitted) = (vec![0; order.len()], Record::default());
    for (position, &index) in order.iter().enumerate() {
        positions[index] = position;
        omitted.push_as(&attributes[index].omitted, Form::Literal);
    }
    let columns =
        order.iter().map(|&index| (attributes[index].name.clone(), attributes[index].kind)).collect();
    Ok(Opened::named(Arff { lines, line: String::new(), attributes, positions, omitted }, columns))
}

struct Arff {
    lines: Lines,
    line: String,
    attributes: Vec<Attribute>,
    /// The column of each attribute.
    positions: Vec<usize>,
    /// A sparse row with nothing in it.
    omitted: Record,
}

impl Source for Arff {
    fn read(&mut self, record: &mut Record, _: &mut Vec<String>) -> Result<bool, Error> {
        let Some(number) = self.lines.next_filled("%", &mut self.line)? else { return Ok(false) };
        record.fill(number, self.positions.len(), "");
        let line = without_comment(&self.line);
        let result = match line.strip_prefix('{') {
            Some(pairs) => self.read_sparse(pairs, record),
            None => self.read_dense(without_weight(line), record),
        };
        result.map(|()| true).map_err(|problem| problem.at(number))
    }

    fn is_ready(&self) -> bool {
        self.lines.is_ready()
    }
}

impl Arff {
    /// Weka takes spaces and tabs for commas, where KEEL has them within values.
    fn read_dense(&self, line: &str, record: &mut Record) -> Result<(), Problem> {
        let expected = self.positions.len();
        let (values, found) = match split(line, &[',', ' ', '\t'], expected) {
            Ok((values, found)) if found == expected || expected > 1 && !line.contains(',') => {
                (values, found)
            }
            _ => split(line, &[','], expected)?,
        };
        if found != expected {
            return Err(Problem::Ragged { found, expected });
        }
        values.iter().enumerate().try_for_each(|(attribute, value)| self.set(attribute, value, record))
    }

    fn read_sparse(&self, mut text: &str, record: &mut Record) -> Result<(), Problem> {
        record.text.clone_from(&self.omitted.text);
        record.spans.clone_from(&self.omitted.spans);
        while !text.trim_start().starts_with('}') {
            let (index, rest) =
                text.trim_start().split_once([' ', '\t']).ok_or_else(|| invalid("`}` is lacking".into()))?;
            let attribute = index.parse().ok().filter(|&index: &usize| index < self.positions.len());
            let attribute =
                attribute.ok_or_else(|| invalid(format!("there is no attribute {}", excerpt(index))))?;
            let value = token(rest, &[',', '}', '\t']).ok_or(Problem::UnclosedQuote)?;
            self.set(attribute, &value, record)?;
            text = value.rest.strip_prefix(',').unwrap_or(value.rest);
        }
        Ok(())
    }

    fn set(&self, attribute: usize, token: &Token<'_>, record: &mut Record) -> Result<(), Problem> {
        let (Attribute { name, pattern, .. }, value) = (&self.attributes[attribute], &*token.value);
        record.spans[self.positions[attribute]] = match pattern {
            _ if !token.is_quoted && value == "?" => record.store(value, Form::Bare),
            // KEEL's mark for a missing value.
            _ if !token.is_quoted && value == "<null>" => record.store("", Form::Bare),
            Some(pattern) if !is_missing(value) => {
                let date = pattern.to_iso(value.trim()).ok_or_else(|| {
                    let [value, name, pattern] = [value, name, &pattern.written].map(excerpt);
                    invalid(format!("`{value}` does not fit the pattern of `{name}`, which is `{pattern}`"))
                })?;
                record.store(&date, Form::Bare)
            }
            _ => record.store(value, Form::Literal),
        };
        Ok(())
    }
}

fn invalid(reason: String) -> Problem {
    Problem::BadRow { format: FORMAT, reason }
}

/// A row without the weight, such as `{0.5}`, that may follow its last value.
fn without_weight(line: &str) -> &str {
    match line.strip_suffix('}').and_then(|line| line.rsplit_once('{')) {
        Some((values, weight)) if weight.trim().parse::<f64>().is_ok() => {
            values.trim_end().trim_end_matches(',')
        }
        _ => line,
    }
}

/// The first `expected` values of a dense row, and how many it has. Commas after the last value do not count.
fn split<'a>(mut text: &'a str, ends: &[char], expected: usize) -> Result<(Vec<Token<'a>>, usize), Problem> {
    let (mut values, mut found) = (Vec::with_capacity(expected), 0);
    loop {
        let value = token(text, ends).ok_or(Problem::UnclosedQuote)?;
        let rest = value.rest;
        found += usize::from(found < expected || !value.value.is_empty());
        values.extend((values.len() < expected).then_some(value));
        if rest.is_empty() {
            return Ok((values, found));
        }
        text = rest.strip_prefix(',').unwrap_or(rest);
    }
}
