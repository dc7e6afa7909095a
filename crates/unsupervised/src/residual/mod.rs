//! Monitoring a machine by the residuals of its sensors.
//!
//! Each sensor is predicted from its own last two readings, by recursive least squares that forgets:
//!
//! ```text
//! e = (x − w₀ − w₁ x₋₁ − w₂ x₋₂) / σ        m ← 0.9 m + 0.1 e
//! ```
//!
//! The score is the largest of four measures, each over a limit that the normal rows set: the length of the
//! vector `m`, that length after whitening (Lowry and others 1992), one sensor's own `m`, and a jump that has
//! not been taken back (Page 1954). A row is learnt only while its score is low, so a fault is never learnt.

mod channel;
mod joint;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Writer, require};
use metacog::rows::Rows;

use self::channel::{Channel, Watch};
use self::joint::{Joint, lengths};

/// The usual number of first rows that are taken as normal.
pub const NORMAL_ROWS: usize = 400;

/// The fewest rows that can be taken as normal.
pub const FEWEST_NORMAL_ROWS: usize = 30;

/// The most columns. The time for a row grows as their square.
pub const MAX_COLUMNS: usize = 2000;

/// The most cells in the normal rows.
pub const MAX_NORMAL_CELLS: usize = 20_000_000;

/// A row is learnt while its score is under this. Any lower, and drift closes the gate on itself;
/// any higher, and a fault that grows slowly is learnt.
const GATE: f64 = 0.8;

/// A cause has at least this share of the greatest blame, and no more than so many are named.
const LEAST_BLAME: f64 = 0.25;
const MOST_CAUSES: usize = 3;

/// The first rows of a change are its transient, and are no part of a new normal.
const TRANSIENT: usize = 20;

/// Readings are limited to this size, so that differences between them are finite.
const LARGEST: f64 = 1e150;

/// Learns what is normal from the first rows, and scores each later one. NaN is a blank.
#[derive(Debug, Clone)]
pub struct Detector {
    normal_rows: usize,
    slots: Vec<Slot>,
    /// There is none while the normal rows are being gathered.
    joint: Option<Joint>,
    /// Those normal rows, or else the latest of the rows since one was last learnt.
    kept: Rows,
    /// Whether the last row raised an alarm.
    is_alarmed: bool,
}

#[derive(Debug, Clone)]
enum Slot {
    /// A column that has had too few readings, with those.
    Waiting(Vec<f64>),
    Watched(Box<Channel>),
    /// A column that rose on every normal row, as a row number or a clock does.
    Counter,
}

/// What a [`Detector`] makes of a row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verdict {
    /// Above 1 is an alarm. It is 0 for a row that is taken as normal.
    pub score: f64,
    /// For an alarm, the columns most to blame, the worst first.
    pub causes: Vec<usize>,
}

impl Verdict {
    /// Whether the score is above 1.
    pub fn is_alarm(&self) -> bool {
        self.score > 1.0
    }
}

impl Detector {
    /// A detector that takes its first `normal_rows` as normal.
    pub fn new(columns: usize, normal_rows: usize) -> Result<Self, Error> {
        check_size(columns, normal_rows)?;
        let slots = vec![Slot::Waiting(Vec::new()); columns];
        Ok(Self { normal_rows, slots, joint: None, kept: Rows::new(columns), is_alarmed: false })
    }

    /// Adds columns after the others. Each is watched once it has had as many readings as there were normal rows.
    pub fn add_columns(&mut self, count: usize) -> Result<(), Error> {
        check_size(self.slots.len().saturating_add(count), self.normal_rows)?;
        self.kept.widen(self.slots.len(), count, f64::NAN);
        self.slots.resize(self.slots.len() + count, Slot::Waiting(Vec::new()));
        Ok(())
    }

    /// How many rows are taken as normal.
    pub fn normal_rows(&self) -> usize {
        self.normal_rows
    }

    /// How many of them are still to come.
    pub fn rows_wanted(&self) -> usize {
        if self.joint.is_some() { 0 } else { self.normal_rows.saturating_sub(self.kept.len()) }
    }

    /// Whether the last row raised an alarm.
    pub fn is_alarmed(&self) -> bool {
        self.is_alarmed
    }

    /// Whether a column has a say in the score.
    pub fn watches(&self, column: usize) -> bool {
        self.channel(column).is_some()
    }

    /// Whether a column is left out, since it rose on every normal row.
    pub fn is_counter(&self, column: usize) -> bool {
        matches!(self.slots.get(column), Some(Slot::Counter))
    }

    fn channel(&self, column: usize) -> Option<&Channel> {
        match self.slots.get(column) {
            Some(Slot::Watched(channel)) => Some(channel),
            _ => None,
        }
    }

    /// Scores a row as the next one, and changes nothing.
    pub fn score(&self, row: &[f64]) -> Result<Verdict, Error> {
        Ok(self.judge(&self.assess(&self.checked(row)?)))
    }

    /// Scores a row, and learns it if it is normal.
    pub fn step(&mut self, row: &[f64]) -> Result<Verdict, Error> {
        let row = self.checked(row)?;
        if self.joint.is_none() {
            self.kept.push(&row);
            return self.calibrate_if_due().map(|()| Verdict::default());
        }
        let watches = self.assess(&row);
        let verdict = self.judge(&watches);
        let is_normal = verdict.score < GATE;
        for ((slot, watch), &reading) in self.slots.iter_mut().zip(watches).zip(&row) {
            match slot {
                Slot::Watched(channel) => channel.advance(watch, is_normal).map_err(failed)?,
                Slot::Waiting(readings) if is_normal && !reading.is_nan() => {
                    readings.push(reading);
                    if readings.len() >= self.normal_rows {
                        *slot = Slot::calibrated(readings)?.0;
                    }
                }
                _ => {}
            }
        }
        if is_normal {
            self.kept.clear();
        } else {
            self.kept.push(&row);
            if self.kept.len() >= 2 * (self.normal_rows + TRANSIENT) {
                self.keep_latest(self.normal_rows + TRANSIENT);
            }
        }
        self.is_alarmed = verdict.is_alarm();
        Ok(verdict)
    }

    /// Takes the state that is raising an alarm as the new normal, and says whether there was one.
    ///
    /// Its rows so far count among the normal ones. If those are too few, the next rows make up the number.
    pub fn accept(&mut self) -> Result<bool, Error> {
        if !core::mem::take(&mut self.is_alarmed) {
            return Ok(false);
        }
        self.keep_latest(self.kept.len().saturating_sub(TRANSIENT).min(self.normal_rows));
        self.slots.fill(Slot::Waiting(Vec::new()));
        self.joint = None;
        self.calibrate_if_due().map(|()| true)
    }

    fn keep_latest(&mut self, count: usize) {
        self.kept.rotate(self.kept.len() - count);
        self.kept.truncate(count);
    }

    fn checked(&self, row: &[f64]) -> Result<Vec<f64>, Error> {
        if row.len() != self.slots.len() {
            return Err(Error::InputLength { expected: self.slots.len(), found: row.len() });
        }
        Ok(row.iter().map(|reading| reading.clamp(-LARGEST, LARGEST)).collect())
    }

    fn calibrate_if_due(&mut self) -> Result<(), Error> {
        if self.rows_wanted() > 0 {
            return Ok(());
        }
        let (normal, mut members, mut all) = (self.kept.take(), Vec::new(), Vec::new());
        for (column, slot) in self.slots.iter_mut().enumerate() {
            let watches;
            (*slot, watches) = Slot::calibrated(&Vec::from_iter(normal.iter().map(|row| row[column])))?;
            if !watches.is_empty() {
                members.push(column);
                all.push(watches);
            }
        }
        self.joint = Some(Joint::calibrate(members, &all).map_err(failed)?);
        Ok(())
    }

    fn assess(&self, row: &[f64]) -> Vec<Watch> {
        let assess = |(column, &reading)| {
            self.channel(column).map_or_else(Watch::default, |channel| channel.assess(reading))
        };
        row.iter().enumerate().map(assess).collect()
    }

    fn judge(&self, watches: &[Watch]) -> Verdict {
        let Some(joint) = &self.joint else { return Verdict::default() };
        let alone = |column: usize| {
            let (watch, channel) = (&watches[column], self.channel(column));
            channel.map_or(0.0, |channel| channel.score(watch))
        };
        let smoothed: Vec<_> = joint.members.iter().map(|&member| watches[member].smoothed).collect();
        let score = (0..watches.len()).map(alone).chain(lengths(joint.shares(&smoothed))).fold(0.0, f64::max);
        let mut verdict = Verdict { score, causes: Vec::new() };
        if verdict.is_alarm() {
            let mut blames: Vec<_> = (0..watches.len()).map(|column| alone(column).powi(2)).collect();
            for (&member, shares) in joint.members.iter().zip(joint.shares(&smoothed)) {
                blames[member] = shares.into_iter().fold(blames[member], f64::max);
            }
            // A column that would raise the alarm by itself is a cause, however large another is.
            let least = (LEAST_BLAME * blames.iter().copied().fold(0.0, f64::max)).min(1.0);
            verdict.causes.extend((0..blames.len()).filter(|&column| blames[column] >= least));
            verdict.causes.sort_by(|&a, &b| blames[b].total_cmp(&blames[a]));
            verdict.causes.truncate(MOST_CAUSES);
        }
        verdict
    }

    /// Writes all that is needed to go on. It may hold rows.
    pub fn save(&self, to: &mut Writer<'_>) {
        to.count("columns", self.slots.len());
        to.count("normal_rows", self.normal_rows);
        to.flag("alarmed", self.is_alarmed);
        self.kept.save(to, "kept");
        self.joint.iter().for_each(|joint| joint.save(to));
        for (column, slot) in self.slots.iter().enumerate() {
            let to = &mut to.section(&column.to_string());
            match slot {
                Slot::Waiting(readings) => to.reals("readings", readings),
                Slot::Watched(channel) => channel.save(to),
                Slot::Counter => to.flag("counter", true),
            }
        }
    }

    /// Reads what [`Detector::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let columns = from.count("columns", MAX_COLUMNS)?;
        let new = Self::new(columns, from.count("normal_rows", MAX_NORMAL_CELLS)?)?;
        let slot = |column: usize| match from.section(&column.to_string()) {
            from if from.has("counter") => Ok(Slot::Counter),
            from if from.has("readings") => from.all_reals("readings").map(Slot::Waiting),
            from => Channel::load(&from).map(|channel| Slot::Watched(Box::new(channel))),
        };
        Ok(Self {
            slots: (0..columns).map(slot).collect::<Result<_, _>>()?,
            joint: from.has("members").then(|| Joint::load(from, columns)).transpose()?,
            kept: Rows::load(from, "kept", columns, |_| true)?,
            is_alarmed: from.flag("alarmed")?,
            ..new
        })
    }
}

impl Slot {
    /// What a column's normal readings make of it. If it is watched, its state after each comes too.
    fn calibrated(readings: &[f64]) -> Result<(Self, Vec<Watch>), Error> {
        let present: Vec<_> = readings.iter().copied().filter(|reading| !reading.is_nan()).collect();
        if present.len() < FEWEST_NORMAL_ROWS {
            return Ok((Self::Waiting(present), Vec::new()));
        } else if present.is_sorted_by(|a, b| a < b) {
            return Ok((Self::Counter, Vec::new()));
        }
        let (channel, watches) = Channel::calibrate(readings).map_err(failed)?;
        Ok((Self::Watched(Box::new(channel)), watches))
    }
}

fn check_size(columns: usize, normal_rows: usize) -> Result<(), Error> {
    require::within("the number of columns", columns, 1..=MAX_COLUMNS)?;
    require::within("normal_rows", normal_rows, FEWEST_NORMAL_ROWS..=MAX_NORMAL_CELLS / columns)
}

/// Readings are scaled and limited before they are learnt, so only a damaged state can fail.
fn failed(error: linalg_core::Error) -> Error {
    Error::Damaged { field: "the detector".into(), problem: format!("cannot go on: {error}") }
}
