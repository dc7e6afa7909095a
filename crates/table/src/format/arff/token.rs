//! The words of an ARFF line.

use std::borrow::Cow;

pub(super) const BLANKS: [char; 3] = [' ', '\t', '\n'];

pub(super) struct Token<'a> {
    pub value: Cow<'a, str>,
    pub is_quoted: bool,
    /// What follows, without the spaces between.
    pub rest: &'a str,
}

/// A value that is quoted, or else runs up to one of `ends`. `None` if its quote is not closed.
pub(super) fn token<'a>(text: &'a str, ends: &[char]) -> Option<Token<'a>> {
    let text = text.trim_start();
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '\'' | '"')) else {
        let (value, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        return Some(Token { value: value.trim_end().into(), is_quoted: false, rest: rest.trim_start() });
    };
    let (mut value, mut characters) = (String::new(), text[1..].chars());
    loop {
        match characters.next()? {
            '\\' => value.push(match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }),
            c if c == quote => break,
            c => value.push(c),
        }
    }
    Some(Token { value: value.into(), is_quoted: true, rest: characters.as_str().trim_start() })
}

/// A line up to its first `%` that is not within quotes.
pub(super) fn without_comment(line: &str) -> &str {
    if !line.contains('%') {
        return line;
    }
    let mut rest = line;
    while let Some(word) = token(rest, &[' ', '\t', ',', '{', '}', '%']) {
        if word.rest.is_empty() || word.rest.starts_with('%') {
            return line[..line.len() - word.rest.len()].trim_end();
        }
        rest = word.rest.strip_prefix([',', '{', '}']).unwrap_or(word.rest);
    }
    line
}
