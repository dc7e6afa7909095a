//! The declarations before `@data`.

use super::FORMAT;
use super::date::Pattern;
use super::token::{BLANKS, Token, token, without_comment};
use crate::error::excerpt;
use crate::limits::MAX_LINE_BYTES;
use crate::lines::Lines;
use crate::record::check_size;
use crate::{Error, Kind, Problem};

#[derive(Default)]
pub(super) struct Header {
    pub attributes: Vec<Attribute>,
    /// The targets, which only KEEL names.
    pub outputs: Vec<String>,
}

pub(super) struct Attribute {
    pub name: String,
    pub kind: Option<Kind>,
    /// What a sparse row means by leaving the attribute out: zero, or the first level.
    pub omitted: String,
    pub pattern: Option<Pattern>,
}

const KEYWORDS: [&str; 7] = ["@relation", "@attribute", "@inputs", "@input", "@outputs", "@output", "@data"];

/// A statement's first word in lower case, and the rest.
pub(super) fn keyword(statement: &str) -> (String, &str) {
    let (word, rest) = statement.split_once(BLANKS).unwrap_or((statement, ""));
    (word.to_ascii_lowercase(), rest.trim_start())
}

impl Header {
    /// Reads up to `@data` and no further. A declaration runs on until the next keyword.
    pub fn read(lines: &mut Lines, notes: &mut Vec<String>) -> Result<Self, Error> {
        let invalid = |reason: String| Problem::BadFile { format: FORMAT, reason };
        let (mut header, mut line, mut bytes) = (Self::default(), String::new(), 0);
        let (mut statement, mut start) = (String::new(), 0);
        loop {
            let number = lines.next_filled("%", &mut line)?;
            let text = without_comment(&line);
            let word = keyword(text).0;
            bytes += text.len();
            let runs_on = !statement.is_empty() && !KEYWORDS.contains(&word.as_str());
            if runs_on && number.is_some() && bytes <= MAX_LINE_BYTES {
                statement.extend(["\n", text]);
                continue;
            }
            header.declare(&statement, notes).map_err(|reason| invalid(reason).at(start))?;
            check_size(header.attributes.len(), bytes).map_err(|problem| problem.at(start))?;
            let number = number.ok_or_else(|| invalid("there is no @data line".into()))?;
            if word == "@data" && header.attributes.is_empty() {
                return Err(invalid("there is no @attribute line".into()).at(number));
            } else if word == "@data" {
                return Ok(header);
            }
            text.clone_into(&mut statement);
            start = number;
        }
    }

    fn declare(&mut self, statement: &str, notes: &mut Vec<String>) -> Result<(), String> {
        let stray = |text: &str| format!("`{}` comes before @data", excerpt(text));
        let (keyword, rest) = keyword(statement);
        let ending = match keyword.as_str() {
            "@attribute" => {
                let (attribute, ending) = attribute(rest, notes)?;
                self.attributes.push(attribute);
                ending
            }
            "@outputs" | "@output" => {
                let names = rest.split(',').filter_map(|name| token(name, &[]));
                self.outputs = names.map(|name| name.value.into_owned()).collect();
                ""
            }
            "" | "@inputs" | "@input" => "",
            "@relation" => rest,
            _ => return Err(stray(statement)),
        };
        // KEEL's range of values may have a line of its own.
        ending.lines().skip(1).find(|line| !line.starts_with('[')).map_or(Ok(()), |line| Err(stray(line)))
    }
}

/// An attribute, and the text from the last line of its declaration on.
fn attribute<'a>(text: &'a str, notes: &mut Vec<String>) -> Result<(Attribute, &'a str), String> {
    let word = |text: &'a str, ends: &[char]| token(text, ends).ok_or("a quote is not closed");
    let Token { value, rest, .. } = word(text, &[' ', '\t', '\n', '{'])?;
    let name = value.trim().to_owned();
    if let Some(levels) = rest.strip_prefix('{') {
        let omitted = word(levels, &[',', '}', '\n'])?.value.into_owned();
        let ending = levels.rsplit_once('}').map_or("", |(_, ending)| ending);
        return Ok((Attribute { name, kind: Some(Kind::Text), omitted, pattern: None }, ending));
    }
    let (declared, mut ending) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
    let (kind, omitted, pattern) = match declared.to_ascii_lowercase().as_str() {
        "numeric" | "real" | "integer" => (Some(Kind::Number), "0", None),
        "string" => (Some(Kind::Text), "", None),
        "date" if ending.is_empty() => (None, "", None),
        "date" => {
            ending = ending.trim_start();
            let written = word(ending, &['\n'])?.value;
            let pattern = Pattern::new(&written);
            if pattern.is_none() {
                let (written, name) = (excerpt(&written), excerpt(&name));
                notes.push(format!(
                    "the date pattern `{written}` is not understood, so `{name}` is read by its look"
                ));
            }
            // A bare year stays a number.
            (None, "", pattern)
        }
        _ => {
            return Err(format!(
                "`{}` has the type `{}`, which is not read",
                excerpt(&name),
                excerpt(rest.lines().next().unwrap_or_default())
            ));
        }
    };
    Ok((Attribute { name, kind, omitted: omitted.into(), pattern }, ending))
}
