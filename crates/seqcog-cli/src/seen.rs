//! Which rows a checkpoint has had, so that `--skip-seen` can tell its own log from another.

use std::ops::Range;

use anyhow::{Result, ensure};
use seqcog::learner::{Error, Reader, Writer};
use seqcog::{Value, hash_of};
use table::Row;

use crate::layout::Layout;
use crate::text::{counted, grouped};

/// A log is known by this many first rows, since a machine may start up with the same few each time.
const HEAD: usize = 16;

/// Comments may stand among those first rows.
const MOST_HELD: usize = 10_000;

/// Beyond this many logs, the oldest count as one.
const MOST_LOGS: usize = 400;

/// The logs that were read, oldest first.
#[derive(Default)]
pub struct Seen {
    logs: Vec<Log>,
    /// The one that this run adds to.
    current: Option<usize>,
}

/// Rows that were read one after another, by their hashes.
#[derive(Default)]
struct Log {
    rows: u64,
    /// It is empty if the rows are not on record.
    head: Vec<u32>,
    /// The last row is kept out of the sum, since its line may have been only half written.
    sum: u32,
    last: u32,
}

/// The hash of a row's inputs and targets, however its numbers are spelled.
pub fn hash(row: &Row, layout: &Layout) -> u32 {
    let value = |at: usize| match row.number(at) {
        Ok(number) => number.map_or(Value::Missing, Value::Number),
        Err(_) => row.text(at).map_or(Value::Missing, Value::Text),
    };
    hash_of(layout.inputs.iter().chain(&layout.targets).filter_map(|(_, at)| at.map(value))) as u32
}

impl Log {
    fn of(hash: u32) -> Self {
        Self { rows: 1, head: vec![hash], sum: 0, last: hash }
    }

    fn append(&mut self, later: &Self) {
        if self.head.len() as u64 == self.rows {
            self.head.extend(later.head.iter().take(HEAD - self.head.len()));
        }
        self.sum = self.sum.wrapping_add(self.last).wrapping_add(later.sum);
        (self.rows, self.last) = (self.rows.saturating_add(later.rows), later.last);
    }
}

impl Seen {
    /// Notes a row that has been learnt, or passed over as unreadable.
    pub fn add(&mut self, hash: u32) {
        if self.current.is_none() {
            if self.logs.len() == MOST_LOGS {
                let second = self.logs.remove(1);
                self.logs[0].append(&second);
            }
            self.logs.push(Log::default());
        }
        let current = *self.current.get_or_insert(self.logs.len() - 1);
        self.logs[current].append(&Log::of(hash));
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.count("count", self.logs.len());
        to.counts("heads", self.logs.iter().map(|log| log.head.len()));
        to.totals("rows", self.logs.iter().map(|log| log.rows));
        let hashes = self.logs.iter().flat_map(|log| [&log.sum, &log.last].into_iter().chain(&log.head));
        to.totals("hashes", hashes.map(|&hash| hash.into()));
    }

    /// Of a checkpoint that has had so many `rows`. One from format 1, Python or a merge has no other record.
    pub fn load(from: &Reader<'_>, rows: u64) -> Self {
        let read = || {
            let heads = from.counts("heads", from.count("count", MOST_LOGS)?, HEAD)?;
            let hashes = from.totals("hashes", heads.iter().map(|head| 2 + head).sum())?;
            let mut hashes = hashes.into_iter().map(|hash| hash as u32);
            let log = |(rows, head)| {
                let [sum, last] = std::array::from_fn(|_| hashes.next().unwrap_or(0));
                Log { rows, sum, last, head: hashes.by_ref().take(head).collect() }
            };
            Ok::<_, Error>(from.totals("rows", heads.len())?.into_iter().zip(heads).map(log).collect())
        };
        let unknown = |_| Vec::from_iter((rows > 0).then(|| Log { rows, ..Log::default() }));
        Self { logs: read().unwrap_or_else(unknown), current: None }
    }
}

/// Passes over the rows at the start of a feed that have been seen.
pub struct Skipper<T> {
    /// The logs that the rows since the last whole one may be.
    candidates: Range<usize>,
    read: Log,
    /// The first of those rows, in case they prove to be new.
    held: Vec<T>,
    passed: u64,
    /// How many of them were only counted, for want of a record.
    unchecked: u64,
}

impl<T> Skipper<T> {
    pub fn new(seen: &Seen) -> Self {
        Self {
            candidates: 0..seen.logs.len(),
            read: Log::default(),
            held: Vec::new(),
            passed: 0,
            unchecked: 0,
        }
    }

    /// Takes the next row. Once the rows prove to be new it gives those back, and its work is done.
    pub fn offer(&mut self, seen: &mut Seen, hash: u32, row: T) -> Result<Option<Vec<T>>> {
        self.read.append(&Log::of(hash));
        self.hold(row);
        let Some(at) = self.matching(seen) else { return Ok(Some(std::mem::take(&mut self.held))) };
        let log = &mut seen.logs[at];
        if self.read.rows == log.rows {
            ensure!(
                log.head.is_empty() || log.sum == self.read.sum,
                "it begins as a log that the checkpoint has had, but its first {} differ from that one's; {ADVICE}",
                counted(self.passed + log.rows, "row")
            );
            self.passed += log.rows;
            self.unchecked += if log.head.is_empty() { log.rows } else { 0 };
            *log = std::mem::take(&mut self.read);
            self.held.clear();
            // Logs that were fed one by one may come again as one.
            (seen.current, self.candidates) = (Some(at), at + 1..seen.logs.len().min(at + 2));
        }
        Ok(None)
    }

    /// Takes a row that is no part of the record, since `train` would have left it out.
    pub fn hold(&mut self, row: T) {
        self.held.extend((self.read.rows <= HEAD as u64 && self.held.len() < MOST_HELD).then_some(row));
    }

    /// What the user should hear, once the rows have proved to be new.
    pub fn remark(&self, seen: &Seen) -> Option<String> {
        match (self.passed, self.unchecked) {
            (0, _) if !seen.logs.is_empty() => {
                Some("these are not rows that the checkpoint has had, so none is passed over".into())
            }
            (_, 1..) => Some(format!(
                "the checkpoint has no record of its first {}, so that many were passed over unchecked",
                counted(self.unchecked, "row")
            )),
            _ => None,
        }
    }

    /// Refuses a feed that ended in the middle of a log, since its rows could not be checked.
    pub fn end(&self, seen: &Seen) -> Result<()> {
        let expected = self.matching(seen).map_or(0, |at| seen.logs[at].rows);
        ensure!(
            self.read.rows == 0,
            "it has only {}, where the checkpoint has had {}; {ADVICE}",
            counted(self.passed + self.read.rows, "row"),
            grouped(self.passed + expected)
        );
        Ok(())
    }

    fn matching(&self, seen: &Seen) -> Option<usize> {
        let mut long_enough = self.candidates.clone().filter(|&at| seen.logs[at].rows >= self.read.rows);
        // The last line of a short log may have been only half written.
        let compared = |log: &Log| match log.rows == self.read.rows && (3..=HEAD as u64).contains(&log.rows) {
            true => &self.read.head[..self.read.head.len() - 1],
            false => &self.read.head[..],
        };
        let known = long_enough.clone().find(|&at| seen.logs[at].head.starts_with(compared(&seen.logs[at])));
        known.or_else(|| long_enough.find(|&at| seen.logs[at].head.is_empty()))
    }
}

const ADVICE: &str = "give only the rows that are new, and leave out --skip-seen";
