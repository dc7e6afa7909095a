//! Decoded text as numbered lines, with look-ahead.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::excerpt;
use crate::limits::{MAX_BLANK_BYTES, MAX_BLANK_LINES, MAX_LINE_BYTES, SAMPLE_ROWS};
use crate::value::trim;
use crate::{Error, Options, Problem};

/// The most that one read asks for; a pipe holds no more.
pub(crate) const CHUNK_BYTES: usize = 64 << 10;
/// Bounds on the look-ahead, which comments or wide rows would otherwise stretch.
const HEAD_LINES: usize = 20 * SAMPLE_ROWS;
const HEAD_BYTES: usize = 2 << 20;

pub(crate) struct Lines {
    scanner: Scanner,
    /// Lines that were looked at, or given back, and come next.
    ahead: VecDeque<String>,
    current: String,
    number: u64,
    live: bool,
}

/// The text of a small file that is no table, or of its first `most` bytes. It is UTF-8, or as a byte-order mark says.
pub fn read_text(path: &std::path::Path, most: u64) -> std::io::Result<String> {
    let decoder =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(std::fs::File::open(path)?);
    std::io::read_to_string(decoder.take(most))
}

impl Lines {
    pub fn new(bytes: impl Read + Send + 'static, options: &Options) -> Result<Self, Error> {
        let named = |label: &String| {
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or_else(|| Problem::UnknownEncoding(excerpt(label)))
        };
        let encoding = options.encoding.as_ref().map(named).transpose()?;
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
            .utf8_passthru(true)
            .bom_override(true)
            .strip_bom(true)
            .build(bytes);
        let scanner = Scanner {
            text: Box::new(text),
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            end: 0,
            after_return: false,
            ended: false,
            dropped: 0,
            failure: None,
        };
        Ok(Self { scanner, ahead: VecDeque::new(), current: String::new(), number: 0, live: options.live })
    }

    /// The next line and its number.
    #[inline]
    pub fn next(&mut self) -> Result<Option<(u64, &str)>, Error> {
        let number = self.number + 1;
        let line = match self.ahead.pop_front() {
            Some(line) => {
                self.current = line;
                Some(self.current.as_str())
            }
            None => self.scanner.next(true).map_err(|problem| {
                self.number = number; // Reading may go on after a line of noise.
                problem.at(number)
            })?,
        };
        self.number += u64::from(line.is_some());
        Ok(line.map(|line| (number, line)))
    }

    /// Copies into `line` the next line that is not blank and does not start with `comment`, trimmed.
    pub fn next_filled(&mut self, comment: &str, line: &mut String) -> Result<Option<u64>, Error> {
        let (mut lines, mut bytes) = (0, 0);
        while lines <= MAX_BLANK_LINES && bytes <= MAX_BLANK_BYTES {
            let Some((number, text)) = self.next()? else { return Ok(None) };
            (lines, bytes) = (lines + 1, bytes + text.len());
            let text = trim(text);
            if !text.is_empty() && !text.starts_with(comment) && !is_fence(text) {
                text.clone_into(line);
                return Ok(Some(number));
            }
        }
        Err(Problem::TooManyBlankLines.at(self.number))
    }

    /// Makes the lines last read come again.
    pub fn give_back(&mut self, lines: Vec<String>) {
        self.number -= lines.len() as u64;
        lines.into_iter().rev().for_each(|line| self.ahead.push_front(line));
    }

    /// The lines looked at so far, without consuming them.
    pub fn head(&self) -> &VecDeque<String> {
        &self.ahead
    }

    /// Looks at a sample's worth of lines, or on a live input at one more and any that came with it.
    /// Returns whether there is any point in asking again.
    pub fn look_ahead(&mut self) -> Result<bool, Error> {
        let mut bytes: usize = self.ahead.iter().map(String::len).sum();
        let mut rows = self.ahead.iter().filter(|line| is_substantial(line)).count();
        let mut wait = true;
        // However wide the rows are, a header and some data are needed.
        while rows < SAMPLE_ROWS
            && self.ahead.len() < HEAD_LINES
            && bytes < if rows < 4 && self.ahead.len() < 16 { 2 * MAX_LINE_BYTES } else { HEAD_BYTES }
        {
            let Some(line) = self.peek(wait)? else { return Ok(!self.scanner.ended) };
            bytes += line.len();
            rows += usize::from(is_substantial(line));
            wait = !self.live;
        }
        Ok(false)
    }

    fn peek(&mut self, wait: bool) -> Result<Option<&str>, Error> {
        let number = self.number + self.ahead.len() as u64 + 1;
        let Some(line) = self.scanner.next(wait).map_err(|problem| problem.at(number))? else {
            return Ok(None);
        };
        self.ahead.push_back(line.to_owned());
        Ok(self.ahead.back().map(String::as_str))
    }

    /// The number of bytes before the next line, unless that has been looked at.
    pub fn place(&self) -> Option<u64> {
        self.ahead.is_empty().then(|| self.scanner.dropped + self.scanner.line_start() as u64)
    }

    /// That place, and the text from there on: at least so many `bytes`, if there are that many.
    pub fn window(&mut self, bytes: usize) -> (u64, &[u8]) {
        let scanner = &mut self.scanner;
        while scanner.end - scanner.start < bytes && !scanner.ended && scanner.failure.is_none() {
            scanner.failure = scanner.refill().err();
        }
        (scanner.dropped + scanner.line_start() as u64, &scanner.buffer[scanner.line_start()..scanner.end])
    }

    /// Moves on to a place in the window, over so many `lines`, and gives the number of the first.
    pub fn pass(&mut self, place: u64, lines: u64) -> u64 {
        let start = (place - self.scanner.dropped) as usize;
        (self.scanner.start, self.scanner.searched, self.scanner.after_return) = (start, start, false);
        self.number += lines;
        self.number - lines + 1
    }

    /// Whether a row can be read without waiting on a live input.
    pub fn is_ready(&self) -> bool {
        !self.live || self.ahead.iter().any(|line| is_substantial(line))
    }
}

/// The length of the first line of a `window` with its end, and the line itself if it is UTF-8 and ends in LF or CRLF.
#[inline]
pub(crate) fn first_line(window: &[u8]) -> (usize, Option<&str>) {
    let end = memchr::memchr2(b'\n', b'\r', window).unwrap_or(window.len());
    match window[end..] {
        [b'\n', ..] => (end + 1, str::from_utf8(&window[..end]).ok()),
        [b'\r', b'\n', ..] => (end + 2, str::from_utf8(&window[..end]).ok()),
        _ => (memchr::memchr(b'\n', window).map_or(window.len(), |end| end + 1), None),
    }
}

/// Whether a line opens as comments do in one program or another.
pub(crate) fn has_comment_mark(line: &str) -> bool {
    line.starts_with(['#', '%']) || line.starts_with("//") || is_fence(line)
}

/// Text copied from a Markdown page brings its code fence along.
pub(crate) fn is_fence(line: &str) -> bool {
    line.starts_with("```")
}

/// Whether a line is neither blank nor a comment.
pub(crate) fn is_substantial(line: &str) -> bool {
    let line = trim(line);
    !has_comment_mark(line) && line.contains(|c: char| !c.is_whitespace() && !",;|\"".contains(c))
}

/// Cuts text at LF, CRLF or a bare CR.
struct Scanner {
    text: Box<dyn Read + Send>,
    /// `start..end` is unread, and `start..searched` holds no line end.
    buffer: Vec<u8>,
    start: usize,
    searched: usize,
    end: usize,
    /// A line is handed over at its CR, so that a live reader does not wait to see whether an LF follows.
    after_return: bool,
    ended: bool,
    /// The bytes that came before the buffer.
    dropped: u64,
    /// What went wrong in reading ahead, for when the lines before it have been read.
    failure: Option<Problem>,
}

impl Scanner {
    /// The next line; `None` at the end or, unless `wait`, when it has not all arrived.
    #[inline]
    fn next(&mut self, wait: bool) -> Result<Option<&str>, Problem> {
        let line = loop {
            if self.after_return && !self.ended && self.buffer[self.start..self.end] == *b"\r" {
                // The next byte tells whether this CR ends a line of its own.
                if !wait {
                    return Ok(None);
                }
                self.refill()?;
                continue;
            } else if self.after_return && self.start < self.end {
                (self.start, self.after_return) = (self.line_start(), false);
                self.searched = self.start;
            }
            if let Some(offset) = memchr::memchr2(b'\n', b'\r', &self.buffer[self.searched..self.end]) {
                let line = self.start..self.searched + offset;
                self.after_return = self.buffer[line.end] == b'\r';
                self.start = line.end + 1;
                break line;
            }
            self.searched = self.end;
            if self.end - self.start > MAX_LINE_BYTES {
                return Err(Problem::LineTooLong);
            } else if self.ended && self.start < self.end {
                break std::mem::replace(&mut self.start, self.end)..self.end;
            } else if self.ended || !wait {
                return Ok(None);
            }
            self.refill()?;
        };
        self.searched = self.start;
        if line.len() > MAX_LINE_BYTES {
            return Err(Problem::LineTooLong);
        }
        str::from_utf8(&self.buffer[line]).map(Some).map_err(|_| Problem::NotUtf8)
    }

    /// `start`, or the end of a line end that it stands within.
    fn line_start(&self) -> usize {
        self.start
            + match self.buffer[self.start..self.end] {
                [b'\n', ..] if self.after_return => 1,
                [b'\r', b'\n', ..] if self.after_return => 2, // CRLF that went through a text-mode file on Windows
                _ => 0,
            }
    }

    fn refill(&mut self) -> Result<(), Problem> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.start > 0 {
            self.dropped += self.start as u64;
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.searched, self.end) = (0, self.searched - self.start, self.end - self.start);
        }
        if self.buffer.len() < self.end + CHUNK_BYTES {
            self.buffer.resize(self.end + CHUNK_BYTES, 0);
        }
        match self.text.read(&mut self.buffer[self.end..self.end + CHUNK_BYTES]) {
            Ok(0) => self.ended = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
