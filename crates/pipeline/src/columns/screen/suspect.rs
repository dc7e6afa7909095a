//! One far value of one column, and the evidence on whether it is an error code.
//!
//! Three things prove it real: other far values near it, a run that does not end, and a column that
//! foretells it. Otherwise the evidence adds up as log odds, and it is taken for a code while they are above 0.

use learner::{Error, Random, Reader, Task, Writer};
use metacog::rows::Rows;

use super::tail::{Tail, is_surely_code, looks_like_code};
use crate::Kind;
use crate::columns::schema::Schema;

/// Most far values are real. So a lone one must lie some 8 times as far out as a thin tail reaches.
const PRIOR: f64 = -7.0;
/// Distance alone never outweighs the signs of a state.
const MOST_SURPRISE: f64 = 15.0;
/// For each of: digits that people choose for codes, a sign that the column never has, and an exact repeat.
const HINT: f64 = 5.0;
/// For a value that repeats because it is a state: 0, a common value, or one of a discrete column's few.
const STATE: f64 = -14.0;

/// A value on over this share of the rows, in many spells, is common.
const COMMON: f64 = 0.2;
/// A run has lasted if it is this share of all the rows so far, within bounds. The upper one is more than a
/// day of minutes, which is a long outage.
const LASTING_SHARE: u64 = 10;
const LASTING_ROWS: (u64, u64) = (30, 2000);
/// The first rows of this many spells, drawn from all, are kept.
const MOST_SPELLS: usize = 32;
/// −ln of the chance with which a column may seem to foretell a value by luck.
const LUCK: f64 = 4.6;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Suspect {
    pub value: f64,
    pub is_code_like: bool,
    /// Whether the evidence, when last weighed, was for a code.
    pub is_code: bool,
    /// Whether the rows that were learnt before that have been looked through.
    pub is_reviewed: bool,
    /// The rows that had it, and the runs of consecutive rows that those formed.
    pub rows: u64,
    spells: u64,
    /// The length of the latest run, and the screen's clock at its end.
    pub run: u64,
    pub seen_at: u64,
    /// The number of the latest row that is part of the evidence.
    pub last_row: u64,
    /// A spell is one event however long it lasts, so each is known by its first row.
    pub first_rows: Rows,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Code,
    /// It is believed for want of evidence, which may yet come.
    Doubtful,
    Real,
}

/// What a value is judged against.
pub(super) struct Case<'a> {
    pub schema: &'a Schema,
    pub task: Task,
    pub column: usize,
    pub tail: Tail,
    /// The column's suspects, the one being judged among them.
    pub suspects: &'a [Suspect],
    /// A sample of the rows.
    pub sample: &'a [&'a [f64]],
    pub clock: u64,
}

impl Suspect {
    pub fn new(value: f64, width: usize) -> Self {
        let (is_code_like, first_rows) = (looks_like_code(value), Rows::new(width));
        Self {
            value,
            is_code_like,
            is_code: false,
            is_reviewed: false,
            rows: 0,
            spells: 0,
            run: 0,
            seen_at: 0,
            last_row: 0,
            first_rows,
        }
    }

    /// Adds a row to the evidence, and keeps it if there is `room`.
    pub fn observe(&mut self, row: &[f64], clock: u64, starts_spell: bool, room: bool) {
        if starts_spell {
            let slot = Random::new(self.spells).reservoir_slot(self.spells, MOST_SPELLS);
            if let Some(slot) = slot.filter(|&slot| room || slot < self.first_rows.len()) {
                self.first_rows.put(slot, row);
            }
            (self.spells, self.run) = (self.spells + 1, 0);
        }
        (self.rows, self.run, self.seen_at) = (self.rows + 1, self.run + 1, clock);
        self.last_row = self.last_row.max(Schema::number(row));
    }

    /// Whether the series has stayed at this value for too long to be expected back.
    pub fn has_lasted(&self, clock: u64) -> bool {
        let long = (clock / LASTING_SHARE).clamp(LASTING_ROWS.0, LASTING_ROWS.1);
        !self.is_code_like && self.seen_at == clock && self.run >= long
    }

    pub fn judge(&self, case: &Case<'_>) -> Verdict {
        let Case { tail, suspects, clock, .. } = *case;
        let (repeats, is_plain) = (self.rows > 1, !self.is_code_like);
        let is_common = self.spells >= LASTING_ROWS.0 && self.rows as f64 > COMMON * clock as f64;
        let is_neighbour = |other: &Self| {
            other.value != self.value && !other.is_code_like && tail.are_neighbours(self.value, other.value)
        };
        let neighbours: Vec<_> = suspects.iter().filter(|other| is_plain && is_neighbour(other)).collect();
        let weights = [
            (self.is_code_like, HINT),
            (self.is_code_like && tail.has_foreign_sign(self.value), HINT),
            (repeats && tail.is_varied, HINT),
            (repeats && is_plain && (self.value == 0.0 || is_common || !tail.is_varied), STATE),
        ];
        let found: f64 = weights.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum();
        let odds = PRIOR + tail.surprise(self.value).min(MOST_SURPRISE) + found;
        // Two slips of the decimal point can lie near each other, but they seldom come running.
        let is_in_mode = match neighbours[..] {
            [] => false,
            [other] => odds <= 0.0 || other.last_row.abs_diff(self.last_row) == 1,
            _ => true,
        };
        match odds > 0.0 {
            _ if is_in_mode || self.has_lasted(clock) => Verdict::Real,
            true if !is_surely_code(self.value) && self.is_explained(case) => Verdict::Real,
            true => Verdict::Code,
            false => Verdict::Doubtful,
        }
    }

    /// Whether the rows with this value stand out in another column: an input, or for an input, the target too.
    fn is_explained(&self, case: &Case<'_>) -> bool {
        let (schema, inputs) = (case.schema, case.schema.inputs.len());
        let mut columns: Vec<_> = schema.inputs.iter().map(|input| input.kind).enumerate().collect();
        match case.task {
            _ if case.column >= inputs => {}
            Task::Classify => columns.push((schema.width() - 1, Kind::Text)),
            Task::Regress => {
                columns.extend((inputs..inputs + schema.targets.len()).map(|target| (target, Kind::Number)))
            }
        }
        // Every spell has a time, which explains nothing.
        columns.retain(|&(column, kind)| column != case.column && kind != Kind::Time);
        let numbers = self.first_rows.iter().map(Schema::number);
        let span = numbers.clone().min().unwrap_or(0)..=numbers.max().unwrap_or(0);
        let needed = LUCK + ((3 * self.first_rows.len() * columns.len()).max(1) as f64).ln();
        columns.into_iter().any(|(column, kind)| {
            // A logger that writes a code in every column explains none of them.
            let is_measured = |cell: &f64| {
                !cell.is_nan()
                    && (kind == Kind::Text
                        || !(is_surely_code(*cell) || self.is_code_like && looks_like_code(*cell)))
            };
            let own: Vec<_> = self.first_rows.iter().map(|row| row[column]).filter(is_measured).collect();
            // Nor does a counter or a drifting input, when a sensor begins to fail: so compare with rows of that time.
            let is_comparable =
                |row: &[f64]| kind == Kind::Text || !self.is_code_like || span.contains(&Schema::number(row));
            let others = case
                .sample
                .iter()
                .filter(|row| row[case.column] != self.value && is_comparable(row))
                .map(|row| row[column]);
            association(&own, others.filter(|cell| !cell.is_nan()).collect(), kind == Kind::Number) > needed
        })
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.real("value", self.value);
        to.flag("is_code", self.is_code);
        to.flag("reviewed", self.is_reviewed);
        to.totals("counts", [self.rows, self.spells, self.run, self.seen_at, self.last_row]);
        self.first_rows.save(to, "first_rows");
    }

    pub fn load(from: &Reader<'_>, schema: &Schema) -> Result<Self, Error> {
        let counts = from.totals("counts", 5)?;
        let [rows, spells, run, seen_at, last_row] = std::array::from_fn(|at| counts[at]);
        let first_rows = schema.load_rows(from, "first_rows")?;
        Ok(Self {
            is_code: from.flag("is_code")?,
            is_reviewed: from.flag("reviewed")?,
            rows,
            spells,
            run,
            seen_at,
            last_row,
            first_rows,
            ..Self::new(from.real("value")?, 1)
        })
    }
}

/// −ln of the chance that so many of the `own` cells would share a value, or a range if they are
/// `ordered`, that so few of the `others` do.
fn association(own: &[f64], mut others: Vec<f64>, ordered: bool) -> f64 {
    others.sort_unstable_by(f64::total_cmp);
    let share = |count: usize| count.max(1) as f64 / (others.len() + 1) as f64;
    let within = |low: f64, high: f64| {
        others.partition_point(|&cell| cell <= high) - others.partition_point(|&cell| cell < low)
    };
    let hits = |low: f64, high: f64| own.iter().filter(|cell| (low..=high).contains(cell)).count();
    // Where most values come once, as names and measurements do, an unseen one is no surprise (Good 1953).
    let singles = others.chunk_by(|a, b| a == b).filter(|run| run.len() == 1).count();
    let same =
        own.iter().map(|&cell| chernoff(hits(cell, cell), own.len(), share(within(cell, cell).max(singles))));
    let mut best = same.fold(0.0, f64::max);
    if let (true, Some(&low), Some(&high)) = (ordered, others.first(), others.last()) {
        // The first and last rows are extremes of any counter, so a few cells must lie well outside to count.
        let outside = if own.len() < 3 { high - low } else { f64::NEG_INFINITY };
        for &cell in own.iter().filter(|&&cell| (low - cell).max(cell - high) > outside) {
            for (low, high) in [(f64::MIN, cell), (cell, f64::MAX)] {
                best = best.max(chernoff(hits(low, high), own.len(), share(within(low, high))));
            }
        }
        let (low, high) =
            own.iter().fold((f64::MAX, f64::MIN), |(low, high), &cell| (low.min(cell), high.max(cell)));
        if let inner @ 1.. = own.len().saturating_sub(2) {
            best = best.max(chernoff(inner, inner, share(within(low, high))));
        }
    }
    best
}

/// −ln of Chernoff's bound on the chance of at least `hits` in `trials`, each of chance `share`.
fn chernoff(hits: usize, trials: usize, share: f64) -> f64 {
    let term = |count: usize, chance: f64| {
        if count == 0 { 0.0 } else { count as f64 * (count as f64 / trials as f64 / chance).ln() }
    };
    if hits as f64 > share * trials as f64 {
        term(hits, share) + term(trials - hits, 1.0 - share)
    } else {
        0.0
    }
}
