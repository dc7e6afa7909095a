//! ARFF as Weka and KEEL write it, with dense or sparse rows.

use std::borrow::Cow;

use crate::error::excerpt;
use crate::lines::Lines;
use crate::record::{Record, check_size};
use crate::source::{Opened, Source};
use crate::{Error, Kind, Problem};

const FORMAT: &str = "ARFF";

pub(super) fn starts(line: &str) -> bool {
    let (keyword, rest) = keyword(line);
    matches!(keyword.as_str(), "@relation" | "@attribute") && !rest.starts_with(',')
}

struct Attribute {
    name: String,
    kind: Option<Kind>,
    /// What a sparse row means by leaving the attribute out: zero, or the first level.
    omitted: String,
}

pub(super) fn open(mut lines: Lines) -> Result<Opened, Error> {
    let invalid = |reason: String| Problem::BadFile { format: FORMAT, reason };
    let (mut attributes, mut outputs, mut line, mut bytes) = (Vec::new(), Vec::new(), String::new(), 0);
    loop {
        let number =
            lines.next_filled("%", &mut line)?.ok_or_else(|| invalid("there is no @data line".into()))?;
        let (keyword, rest) = keyword(&line);
        match keyword.as_str() {
            "@relation" | "@inputs" | "@input" => {}
            "@attribute" => attributes.push(attribute(rest).map_err(|reason| invalid(reason).at(number))?),
            "@outputs" | "@output" => {
                outputs = rest.split(',').map(|name| token(name, &[]).0.into_owned()).collect()
            }
            "@data" if attributes.is_empty() => {
                return Err(invalid("there is no @attribute line".into()).at(number));
            }
            "@data" => break,
            _ => return Err(invalid(format!("`{}` comes before @data", excerpt(&line))).at(number)),
        }
        bytes += line.len();
        check_size(attributes.len(), bytes).map_err(|problem| problem.at(number))?;
    }

    // KEEL names its targets, which go last.
    outputs.sort_unstable();
    let mut order: Vec<usize> = (0..attributes.len()).collect();
    order.sort_by_key(|&index| outputs.binary_search(&attributes[index].name).is_ok());
    let (mut positions, mut omitted) = (vec![0; order.len()], Record::default());
    for (position, &index) in order.iter().enumerate() {
        positions[index] = position;
        omitted.push(&attributes[index].omitted);
    }
    let columns =
        order.iter().map(|&index| (attributes[index].name.clone(), attributes[index].kind)).collect();
    Ok(Opened::named(Arff { lines, line, positions, omitted }, columns))
}

fn keyword(line: &str) -> (String, &str) {
    let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    (word.to_ascii_lowercase(), rest.trim_start())
}

fn attribute(text: &str) -> Result<Attribute, String> {
    let (name, rest) = token(text, &[' ', '\t', '{']);
    let name = name.trim().to_owned();
    let rest = rest.ok_or("a quote is not closed")?;
    if let Some(levels) = rest.strip_prefix('{') {
        return Ok(Attribute {
            name,
            kind: Some(Kind::Text),
            omitted: token(levels, &[',', '}']).0.into_owned(),
        });
    }
    let declared = rest.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let (kind, omitted) = match declared.to_ascii_lowercase().as_str() {
        "numeric" | "real" | "integer" => (Some(Kind::Number), "0"),
        "string" => (Some(Kind::Text), ""),
        // A date's pattern can be anything, a bare year included.
        "date" => (None, ""),
        _ => return Err(format!("`{}` has the type `{}`, which is not read", excerpt(&name), excerpt(rest))),
    };
    Ok(Attribute { name, kind, omitted: omitted.into() })
}

/// A value, quoted or up to one of `ends`, and what follows it, which is `None` after an unclosed quote.
fn token<'a>(text: &'a str, ends: &[char]) -> (Cow<'a, str>, Option<&'a str>) {
    let text = text.trim_start();
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '\'' | '"')) else {
        let (value, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        return (value.trim_end().into(), Some(rest.trim_start()));
    };
    let (mut value, mut characters) = (String::new(), text[1..].chars());
    while let Some(c) = characters.next() {
        match c {
            '\\' => value.extend(characters.next().map(|escaped| match escaped {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            })),
            _ if c == quote => return (value.into(), Some(characters.as_str().trim_start())),
            _ => value.push(c),
        }
    }
    (value.into(), None)
}

struct Arff {
    lines: Lines,
    line: String,
    /// The column of each attribute.
    positions: Vec<usize>,
    /// A sparse row with nothing in it.
    omitted: Record,
}

impl Source for Arff {
    fn read(&mut self, record: &mut Record, _: &mut Vec<String>) -> Result<bool, Error> {
        let Some(number) = self.lines.next_filled("%", &mut self.line)? else { return Ok(false) };
        record.fill(number, self.positions.len(), "");
        let result = match self.line.strip_prefix('{') {
            Some(pairs) => self.read_sparse(pairs, record),
            None => self.read_dense(record),
        };
        result.map(|()| true).map_err(|problem| problem.at(number))
    }

    fn is_ready(&self) -> bool {
        self.lines.is_ready()
    }
}

impl Arff {
    fn read_dense(&self, record: &mut Record) -> Result<(), Problem> {
        let expected = self.positions.len();
        // Weka also takes spaces and tabs between values, where KEEL has them within values.
        let ends: &[char] = if expected == 1 || self.line.contains(',') { &[','] } else { &[' ', '\t'] };
        let (mut text, mut found) = (self.line.as_str(), 0);
        loop {
            let (value, rest) = token(text, ends);
            let is_quoted = matches!(value, Cow::Owned(_));
            let value = if is_quoted { &value } else { value.split(" %").next().unwrap_or_default() };
            match self.positions.get(found) {
                Some(&column) => {
                    record.spans[column] = record.store(if value == "<null>" { "" } else { value }, false)
                }
                // A weight in braces, or nothing, may follow the last value.
                None if value.is_empty() || value.starts_with(['{', '%']) => break,
                None => {}
            }
            found += 1;
            let rest = rest.ok_or(Problem::UnclosedQuote)?;
            if rest.is_empty() || rest.starts_with('%') {
                break;
            }
            text = rest.strip_prefix(',').unwrap_or(rest);
        }
        if found == expected { Ok(()) } else { Err(Problem::Ragged { found, expected }) }
    }

    fn read_sparse(&self, mut text: &str, record: &mut Record) -> Result<(), Problem> {
        let invalid = |reason: String| Problem::BadRow { format: FORMAT, reason };
        record.text.clone_from(&self.omitted.text);
        record.spans.clone_from(&self.omitted.spans);
        while !text.trim_start().starts_with('}') {
            let (index, rest) =
                text.trim_start().split_once([' ', '\t']).ok_or_else(|| invalid("`}` is lacking".into()))?;
            let column = index.parse().ok().and_then(|index: usize| self.positions.get(index));
            let &column =
                column.ok_or_else(|| invalid(format!("there is no attribute {}", excerpt(index))))?;
            let (value, rest) = token(rest, &[',', '}']);
            record.spans[column] = record.store(&value, false);
            let rest = rest.ok_or(Problem::UnclosedQuote)?;
            text = rest.strip_prefix(',').unwrap_or(rest);
        }
        Ok(())
    }
}
