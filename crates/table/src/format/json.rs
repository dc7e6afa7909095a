//! JSON Lines: an object, or an array, on each line. Nested values become columns such as `pos.x` and `rgb.0`.
//!
//! The parser is our own because it must keep numbers as written, and take the `NaN` that Python writes.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::error::excerpt;
use crate::lines::{Lines, is_substantial};
use crate::record::{Form, Record, check_size};
use crate::source::{Opened, Source};
use crate::value::trim;
use crate::{Error, Problem};

const MAX_DEPTH: usize = 32;

pub(super) fn starts(line: &str) -> bool {
    let rest = line.get(1..).unwrap_or_default().trim_start();
    line.starts_with('{') && (rest.is_empty() || rest.starts_with(['"', '}']))
        || line.starts_with('[')
            && (rest.is_empty() || rest.starts_with('{') || flatten(line, &mut |_, _, _| {}).is_ok())
}

pub(super) fn open(lines: Lines) -> Result<Opened, Error> {
    let rows = lines.head().iter().zip(1..).filter(|(line, _)| is_substantial(line));
    let mut keys = Keys::default();
    let mut first_error = None;
    for (index, (line, number)) in rows.enumerate() {
        let line = trim(line);
        let opens_objects = line.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'));
        if index == 0 && (opens_objects || line == "[" || line == "{") {
            let advice =
                "this is one JSON document, not JSON Lines; write one object a line, as `jq -c '.[]'` does";
            return Err(Problem::Unsupported(advice).into());
        }
        match flatten(line, &mut |_, _, _| {}) {
            Ok(()) => keys.add_row(line).map_err(|problem| problem.at(number))?,
            Err(problem) => _ = first_error.get_or_insert(problem.at(number)),
        }
    }
    let names = keys.in_order();
    if names.is_empty() {
        return Err(first_error.unwrap_or_else(|| Problem::Empty.into()));
    }
    let is_named = lines.head().iter().any(|line| trim(line).starts_with('{'));
    let columns =
        names.iter().map(|name| (if is_named { name.clone() } else { String::new() }, None)).collect();
    let folded = names.iter().map(|name| name.to_lowercase()).zip(0..);
    let positions = folded.chain(names.iter().cloned().zip(0..)).collect();
    let source = JsonLines { lines, line: String::new(), names, positions, has_noted_key: false };
    Ok(Opened { has_header: is_named, ..Opened::named(source, columns) })
}

/// The keys of the first rows. One that earlier rows lack goes after its neighbour, so that the last stays last.
#[derive(Default)]
struct Keys {
    /// A linked list: each name, and the index of the next.
    names: Vec<(String, Option<usize>)>,
    first: Option<usize>,
    exact: HashMap<String, usize>,
    folded: HashMap<String, usize>,
    bytes: usize,
}

impl Keys {
    fn add_row(&mut self, line: &str) -> Result<(), Problem> {
        let mut previous: Option<usize> = None;
        let mut in_row = HashSet::new();
        flatten(line, &mut |key, _, _| {
            if check_size(self.names.len(), self.bytes).is_err() {
                return;
            }
            let folded = key.to_lowercase();
            // `T` is `t` of another row, but not of the same row.
            let in_other_case = self.folded.get(&folded).filter(|index| !in_row.contains(*index));
            let index = self.exact.get(key).or(in_other_case).copied().unwrap_or_else(|| {
                let index = self.names.len();
                let link = previous.map_or(&mut self.first, |previous| &mut self.names[previous].1);
                let next = link.replace(index);
                self.names.push((key.to_owned(), next));
                self.bytes += key.len();
                self.folded.entry(folded).or_insert(index);
                self.exact.insert(key.to_owned(), index);
                index
            });
            in_row.insert(index);
            previous = Some(index);
        })?;
        check_size(self.names.len(), self.bytes)
    }

    fn in_order(&self) -> Vec<String> {
        std::iter::successors(self.first, |&index| self.names[index].1)
            .map(|index| self.names[index].0.clone())
            .collect()
    }
}

struct JsonLines {
    lines: Lines,
    line: String,
    names: Vec<String>,
    positions: HashMap<String, usize>,
    has_noted_key: bool,
}

impl Source for JsonLines {
    fn read(&mut self, record: &mut Record, notes: &mut Vec<String>) -> Result<bool, Error> {
        let Some(number) = self.lines.next_filled("//", &mut self.line)? else { return Ok(false) };
        record.fill(number, self.names.len(), "");
        let mut next = 0;
        let mut place = |key: &str, value: &str, form: Form| {
            let is_next = self.names.get(next).is_some_and(|name| name == key);
            let found =
                || self.positions.get(key).or_else(|| self.positions.get(&key.to_lowercase())).copied();
            if let Some(column) = if is_next { Some(next) } else { found() } {
                record.spans[column] = record.store(value, form);
                next = column + 1;
            } else if !value.is_empty() && !std::mem::replace(&mut self.has_noted_key, true) {
                notes.push(format!(
                    "keys that the first rows lack are left out, such as `{}` on line {number}",
                    excerpt(key)
                ));
            }
        };
        flatten(&self.line, &mut place).map(|()| true).map_err(|problem| problem.at(number))
    }

    fn is_ready(&self) -> bool {
        self.lines.is_ready()
    }
}

/// Takes a value's key, its text and its form.
type Visit<'a> = dyn FnMut(&str, &str, Form) + 'a;

/// Visits each value of the object or array on a line.
fn flatten(line: &str, visit: &mut Visit) -> Result<(), Problem> {
    let mut parser = Parser { rest: line, key: String::new(), visit };
    let is_valid =
        line.starts_with(['{', '[']) && parser.value(0).is_some() && matches!(parser.rest.trim(), "" | ",");
    is_valid.then_some(()).ok_or_else(|| Problem::BadRow {
        format: "JSON",
        reason: match parser.rest {
            "" => "it ends too soon".to_owned(),
            rest => format!("unexpected `{}`", excerpt(rest)),
        },
    })
}

struct Parser<'a, 'v> {
    rest: &'a str,
    key: String,
    visit: &'a mut Visit<'v>,
}

impl<'a> Parser<'a, '_> {
    fn value(&mut self, depth: usize) -> Option<()> {
        if self.eat('{') {
            self.members('}', depth)
        } else if self.eat('[') {
            self.members(']', depth)
        } else if self.rest.starts_with('"') {
            let text = self.string()?;
            (self.visit)(&self.key, &text, Form::Bare);
            Some(())
        } else {
            let (word, rest) =
                self.rest.split_at(self.rest.find([',', '}', ']', ' ', '\t']).unwrap_or(self.rest.len()));
            match word {
                "null" => (self.visit)(&self.key, "", Form::Bare),
                "true" | "false" => (self.visit)(&self.key, word, Form::Bare),
                _ => word.parse::<f64>().ok().map(|_| (self.visit)(&self.key, word, Form::Number))?,
            }
            self.rest = rest;
            Some(())
        }
    }

    fn members(&mut self, close: char, depth: usize) -> Option<()> {
        let outer = self.key.len();
        // A long key over a long array would take time in proportion to their product.
        (depth < MAX_DEPTH && outer <= 1024).then_some(())?;
        for index in 0_usize.. {
            if self.eat(close) {
                break;
            }
            self.key.extend((depth > 0).then_some('.'));
            if close == '}' {
                let name = self.string()?;
                self.key.push_str(trim(&name));
                self.eat(':').then_some(())?;
            } else {
                self.key.push_str(&index.to_string());
            }
            self.value(depth + 1)?;
            self.key.truncate(outer);
            (self.eat(',') || self.rest.starts_with(close)).then_some(())?;
        }
        Some(())
    }

    fn string(&mut self) -> Option<Cow<'a, str>> {
        let bytes = self.rest.strip_prefix('"')?.as_bytes();
        let (mut length, mut has_escapes) = (0, false);
        loop {
            length += memchr::memchr2(b'"', b'\\', bytes.get(length..)?)?;
            if bytes[length] == b'"' {
                break;
            }
            (length, has_escapes) = (length + 2, true);
        }
        let (quoted, rest) = self.rest.split_at(length + 2);
        let text = if has_escapes {
            Cow::Owned(serde_json::from_str(quoted).ok()?)
        } else {
            quoted[1..=length].into()
        };
        self.rest = rest;
        Some(text)
    }

    /// Skips spaces, and then `wanted` if it comes next.
    fn eat(&mut self, wanted: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }
}
