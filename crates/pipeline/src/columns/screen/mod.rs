//! The one place that decides whether a far value is an error code.
//!
//! A number beyond its column's fences is a [`Suspect`] until it proves real, and then the fences move
//! out past it. While the evidence is for a code, such an input is read as blank. A row with such a
//! target is set aside, and is given back if the verdict changes.

mod report;
mod suspect;
pub(crate) mod tail;

use std::borrow::Cow;

use learner::{Error, Reader, Task, Writer};
use metacog::rows::Rows;

pub(crate) use self::report::{Lines, SetAside};
use self::suspect::{Case, Suspect, Verdict};
use self::tail::Tail;
pub(crate) use self::tail::is_surely_code;
use crate::Kind;
use crate::columns::schema::Schema;

/// More rows than this add little to a tail, or to the share of rows in a range.
const SAMPLE_ROWS: usize = 5000;
/// The most suspects in a column. The one with the fewest rows makes way.
const MOST_SUSPECTS: usize = 8;
/// The most cells in the suspects' rows.
const MOST_CELLS: usize = 500_000;
/// The latest rows set aside that can still be given back.
const MOST_HELD: usize = 100;
/// A run of this many rows may be a jump.
const RUN: u64 = 3;
const NOTHING_REAL: [f64; 2] = [f64::MAX, f64::MIN];

#[derive(Debug, Clone)]
pub(crate) struct Screen {
    /// These four have an entry for each input, and then for each target.
    tails: Vec<Tail>,
    /// The least and greatest far value that proved real.
    real: Vec<[f64; 2]>,
    fences: Vec<[f64; 2]>,
    suspects: Vec<Vec<Suspect>>,
    /// Rows observed, which tells a run from a series that has come back.
    clock: u64,
    /// How many of the rows to come have been observed already, in a preview.
    previewed: u64,
    /// Whether the order of the rows means anything, so that consecutive ones form a run.
    pub is_ordered: bool,
    /// The codes of inputs, each after its column, that were judged elsewhere: by a shard's template, or another shard.
    inherited: Vec<(usize, f64)>,
    held: Rows,
    /// Rows that proved real, for the caller to take.
    pub released: Rows,
    pub set_aside: SetAside,
}

impl Screen {
    /// A screen that passes everything until it is first shown some rows.
    pub fn new(schema: &Schema) -> Self {
        let (columns, rows) = (schema.inputs.len() + schema.targets.len(), Rows::new(schema.width()));
        Self {
            tails: vec![Tail::OPEN; columns],
            real: vec![NOTHING_REAL; columns],
            fences: vec![Tail::OPEN.fences(NOTHING_REAL); columns],
            suspects: vec![Vec::new(); columns],
            clock: 0,
            previewed: 0,
            is_ordered: true,
            inherited: Vec::new(),
            held: rows.clone(),
            released: rows,
            set_aside: SetAside::default(),
        }
    }

    /// Takes these values of inputs for codes, with no trial.
    pub fn inherit(&mut self, codes: &[(usize, f64)]) {
        for code in codes {
            self.inherited.extend((!self.inherited.contains(code)).then_some(code));
        }
    }

    /// Sets the fences from `rows` and the `known` rows, and judges the far values in `rows` before they are
    /// [passed](Screen::pass), with all the evidence that they hold.
    pub fn preview<'a>(
        &mut self,
        schema: &Schema,
        task: Task,
        rows: &'a Rows,
        known: impl Iterator<Item = &'a [f64]>,
    ) {
        let sample: Vec<_> =
            known.chain(rows.iter().step_by(rows.len().div_ceil(SAMPLE_ROWS).max(1))).collect();
        // Rows that are still waiting from an earlier preview come first.
        let fresh: Vec<_> = rows.iter().skip(self.previewed as usize).collect();
        let start = self.clock;
        (self.clock, self.previewed) = (start + fresh.len() as u64, rows.len() as u64);
        self.weigh(schema, task, fresh, &sample, Some(start));
    }

    /// Sets the fences from `rows` that have been passed, and returns those that newly prove to hold a code.
    pub fn review<'a>(&mut self, schema: &Schema, task: Task, rows: &[&'a [f64]]) -> Vec<&'a [f64]> {
        self.weigh(schema, task, rows.to_vec(), rows, None);
        let mut codes = Vec::new();
        for (column, suspects) in self.suspects.iter_mut().enumerate() {
            for suspect in suspects.iter_mut().filter(|suspect| suspect.is_code) {
                codes.extend(
                    (!std::mem::replace(&mut suspect.is_reviewed, true)).then_some((column, suspect.value)),
                );
            }
        }
        let mut is_tainted = |row: &&[f64]| {
            let held = codes.iter().filter(|&&(column, value)| row[column] == value);
            held.map(|&(column, value)| self.set_aside.add(column, value, Schema::number(row))).count() > 0
        };
        rows.iter().copied().filter(&mut is_tainted).collect()
    }

    /// Whether rows that were previewed are still to be passed.
    pub fn is_previewing(&self) -> bool {
        self.previewed > 0
    }

    /// How many of those there are, if they come in a random order.
    pub fn shuffled_to_come(&self) -> u64 {
        if self.is_ordered { 0 } else { self.previewed }
    }

    /// Forgets which values proved real, for rows so few that the proof was weak.
    pub fn reopen(&mut self) {
        self.real.fill(NOTHING_REAL);
    }

    /// Adds `rows` to the evidence, in their order from the time `start`, and judges every suspect.
    /// Rows with no start have been passed, and count only if they were not far then.
    fn weigh(
        &mut self,
        schema: &Schema,
        task: Task,
        mut rows: Vec<&[f64]>,
        sample: &[&[f64]],
        start: Option<u64>,
    ) {
        let tails =
            linalg_core::parallel::map(0..self.tails.len(), |column| tail_of(schema, task, column, sample));
        tails.into_iter().enumerate().for_each(|(column, tail)| self.set_tail(column, tail));
        let has_far = |rows: &[&[f64]]| rows.iter().any(|row| self.has_far(row));
        if linalg_core::parallel::map(rows.chunks(SAMPLE_ROWS), has_far).contains(&true) {
            rows.sort_by_key(|row| Schema::number(row));
            for (row, clock) in rows.into_iter().zip(start.unwrap_or(0) + 1..) {
                let mut columns = 0..self.fences.len();
                let is_unheard = |known: &Suspect| start.is_some() || known.last_row < Schema::number(row);
                while let Some(column) = columns.find(|&column| {
                    self.is_far(column, row[column]) && self.find(column, row[column]).is_none_or(is_unheard)
                }) {
                    self.observe(column, row, clock);
                    // A far mode must be recognised before it crowds out the codes.
                    if self.suspects[column].len() > MOST_SUSPECTS {
                        self.judge(schema, task, column, sample, clock);
                    }
                }
            }
        }
        (0..self.tails.len()).for_each(|column| self.judge(schema, task, column, sample, self.clock));
    }

    /// Blanks the codes among a row's inputs, and says whether the row is to be learnt.
    /// `sample` gives rows to judge a new suspect against.
    pub fn pass<'a>(
        &mut self,
        schema: &Schema,
        task: Task,
        row: &mut [f64],
        sample: impl Fn() -> Vec<&'a [f64]>,
    ) -> bool {
        let is_previewed = self.is_previewing();
        if is_previewed {
            self.previewed -= 1
        } else {
            self.clock += 1
        }
        for &(column, value) in &self.inherited {
            if row[column] == value {
                self.set_aside.add(column, value, Schema::number(row));
                row[column] = f64::NAN;
            }
        }
        if !self.has_far(row) {
            return true;
        }
        let mut columns = 0..self.fences.len();
        while let Some(column) = columns.find(|&column| self.is_far(column, row[column])) {
            if !is_previewed || self.find(column, row[column]).is_none() {
                self.observe(column, row, self.clock);
                let is_due =
                    |suspect: &Suspect| suspect.rows.is_power_of_two() || suspect.has_lasted(self.clock);
                if self.find(column, row[column]).is_some_and(is_due) {
                    let sample = sample();
                    self.set_tail(column, tail_of(schema, task, column, &sample));
                    self.judge(schema, task, column, &sample, self.clock);
                }
            }
        }
        if !self.note_codes(row) {
            return true;
        }
        let is_held = self.rejects(schema, row);
        self.blank(&mut row[..schema.inputs.len()]);
        if is_held {
            self.held.push(row);
            self.held.rotate(self.held.len().saturating_sub(MOST_HELD));
            self.held.truncate(MOST_HELD);
        }
        !is_held
    }

    /// Blanks the codes among the inputs of a row, which teaches the screen nothing.
    pub fn blank(&self, inputs: &mut [f64]) {
        if self.inherited.is_empty() && !self.has_far(inputs) {
            return;
        }
        for (column, cell) in inputs.iter_mut().enumerate() {
            let is_judged =
                self.is_far(column, *cell) && (self.is_code(column, *cell) || is_surely_code(*cell));
            if is_judged || self.inherited.contains(&(column, *cell)) {
                *cell = f64::NAN;
            }
        }
    }

    /// Whether a target of the row is a code.
    pub fn rejects(&self, schema: &Schema, row: &[f64]) -> bool {
        (schema.inputs.len()..self.fences.len()).any(|column| self.is_code(column, row[column]))
    }

    /// `rows` as they would be passed.
    pub fn cleaned<'a>(&self, schema: &Schema, rows: &'a Rows) -> Cow<'a, Rows> {
        if self.inherited.is_empty() && !self.suspects.iter().flatten().any(|suspect| suspect.is_code) {
            return Cow::Borrowed(rows);
        }
        let mut cleaned = Rows::new(schema.width());
        for row in rows.iter().filter(|row| !self.rejects(schema, row)) {
            let copy = cleaned.place(cleaned.len(), rows.len());
            copy.copy_from_slice(row);
            self.blank(&mut copy[..schema.inputs.len()]);
        }
        Cow::Owned(cleaned)
    }

    /// `column` counts the inputs, then the targets.
    pub fn is_code(&self, column: usize, value: f64) -> bool {
        self.find(column, value).is_some_and(|suspect| suspect.is_code)
    }

    /// The value at which a column has stood for the last few rows, if that may yet prove a real jump.
    pub fn run_at(&self, column: usize) -> Option<f64> {
        let is_running = |suspect: &&Suspect| {
            suspect.is_code && suspect.seen_at == self.clock && suspect.run >= RUN && !suspect.is_code_like
        };
        self.suspects.get(column)?.iter().find(is_running).map(|suspect| suspect.value)
    }

    /// The codes of the first `inputs` columns that a model should know. A rare slip would only give its rows away.
    pub fn input_codes(&self, inputs: usize) -> Vec<(usize, f64)> {
        let all = self.suspects[..inputs]
            .iter()
            .enumerate()
            .flat_map(|(column, all)| all.iter().map(move |one| (column, one)));
        all.filter(|(_, suspect)| {
            suspect.is_code && (suspect.rows >= learner::cells::FEWEST_TO_SHOW as u64 || suspect.is_code_like)
        })
        .map(|(column, suspect)| (column, suspect.value))
        .filter(|code| !self.inherited.contains(code))
        .chain(self.inherited.iter().copied())
        .collect()
    }

    /// Makes room for `count` more inputs after the first `at`.
    pub fn widen(&mut self, at: usize, count: usize) {
        self.tails.splice(at..at, vec![Tail::OPEN; count]);
        self.real.splice(at..at, vec![NOTHING_REAL; count]);
        self.fences.splice(at..at, vec![Tail::OPEN.fences(NOTHING_REAL); count]);
        self.suspects.splice(at..at, vec![Vec::new(); count]);
        let kept = self.suspects.iter_mut().flatten().map(|suspect| &mut suspect.first_rows);
        kept.chain([&mut self.held, &mut self.released]).for_each(|rows| rows.widen(at, count, f64::NAN));
        self.set_aside.widen(at, count);
    }

    fn is_far(&self, column: usize, cell: f64) -> bool {
        cell < self.fences[column][0] || cell > self.fences[column][1]
    }

    /// Most rows have no such cell, and with no branch for each the search is vectorised.
    fn has_far(&self, cells: &[f64]) -> bool {
        self.fences
            .iter()
            .zip(cells)
            .fold(false, |any, ([low, high], cell)| any | (cell < low) | (cell > high))
    }

    fn find(&self, column: usize, value: f64) -> Option<&Suspect> {
        self.suspects.get(column)?.iter().find(|suspect| suspect.value == value)
    }

    fn set_tail(&mut self, column: usize, tail: Tail) {
        self.tails[column] = tail;
        self.fences[column] = self.tails[column].fences(self.real[column]);
    }

    fn observe(&mut self, column: usize, row: &[f64], clock: u64) {
        let known = self.suspects[column].iter().position(|suspect| suspect.value == row[column]);
        let starts_spell =
            !self.is_ordered || known.is_none_or(|at| self.suspects[column][at].seen_at + 1 < clock);
        let kept = || self.suspects.iter().flatten().map(|suspect| suspect.first_rows.len()).sum::<usize>();
        let (room, suspects) = (starts_spell && kept() * row.len() < MOST_CELLS, &mut self.suspects[column]);
        suspects.extend(known.is_none().then(|| Suspect::new(row[column], row.len())));
        let at = known.unwrap_or(suspects.len() - 1);
        suspects[at].observe(row, clock, starts_spell, room);
    }

    /// Weighs the column's suspects. The fences move past those that are real, and the rows of any
    /// that are no longer taken for codes are given back.
    fn judge(&mut self, schema: &Schema, task: Task, column: usize, sample: &[&[f64]], clock: u64) {
        let (tail, mut suspects) = (self.tails[column], std::mem::take(&mut self.suspects[column]));
        let case = Case { schema, task, column, tail, suspects: &suspects, sample, clock };
        let verdict = |suspect: &Suspect| {
            if self.is_far(column, suspect.value) { suspect.judge(&case) } else { Verdict::Doubtful }
        };
        let verdicts: Vec<_> = suspects.iter().map(verdict).collect();
        for (suspect, _) in suspects.iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Verdict::Real) {
            let [low, high] = self.real[column];
            self.real[column] = [low.min(suspect.value), high.max(suspect.value)];
        }
        self.fences[column] = tail.fences(self.real[column]);
        let mut cleared = Vec::new();
        for (suspect, verdict) in suspects.iter_mut().zip(verdicts) {
            let is_code = verdict == Verdict::Code && self.is_far(column, suspect.value);
            cleared.extend((suspect.is_code && !is_code).then_some(suspect.value));
            suspect.is_code = is_code;
        }
        suspects.retain(|suspect| self.is_far(column, suspect.value));
        if suspects.len() > MOST_SUSPECTS {
            suspects.remove((0..MOST_SUSPECTS).min_by_key(|&at| suspects[at].rows).unwrap_or(0));
        }
        self.suspects[column] = suspects;
        for value in cleared {
            self.set_aside.withdraw(column, value);
            for row in self.held.take().iter() {
                let is_cleared = row[column] == value && !self.rejects(schema, row);
                if is_cleared { self.released.push(row) } else { self.held.push(row) }
            }
        }
    }

    /// Records each code in a row, and says whether there was any.
    fn note_codes(&mut self, row: &[f64]) -> bool {
        let mut any = false;
        for (column, suspects) in self.suspects.iter().enumerate() {
            for suspect in suspects.iter().filter(|suspect| suspect.is_code && suspect.value == row[column]) {
                self.set_aside.add(column, suspect.value, Schema::number(row));
                any = true;
            }
        }
        any
    }

    /// What the user has yet to hear. Until the `end`, a value that may be a jump is not spoken of.
    pub fn take_notes(&mut self, schema: &Schema, lines: &Lines, end: bool) -> Vec<String> {
        let is_settled = |column: usize, value: f64| {
            let mut suspects = self.suspects[column].iter().filter(|suspect| suspect.value == value);
            suspects.all(|suspect| suspect.is_code_like || suspect.seen_at < self.clock)
        };
        self.set_aside.take_notes(schema, lines, end, is_settled)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        Tail::save(&self.tails, to);
        to.reals("real", self.real.as_flattened());
        to.counts("suspects", self.suspects.iter().map(Vec::len));
        for (index, suspect) in self.suspects.iter().flatten().enumerate() {
            suspect.save(&mut to.section(&index.to_string()));
        }
        to.bits("clock", self.clock);
        to.bits("previewed", self.previewed);
        save_codes(&self.inherited, to);
        self.held.save(to, "held");
    }

    /// A checkpoint of format 1 has no screen.
    pub fn load(from: &Reader<'_>, schema: &Schema, rows: u64) -> Result<Self, Error> {
        let mut screen = Self { clock: rows, ..Self::new(schema) };
        if from.has("clock") {
            let (columns, mut indices) = (screen.tails.len(), 0..);
            screen.tails = Tail::load(from, columns)?;
            screen.real = from.reals("real", 2 * columns)?.as_chunks().0.to_vec();
            screen.fences =
                screen.tails.iter().zip(&screen.real).map(|(tail, &real)| tail.fences(real)).collect();
            for (suspects, count) in
                screen.suspects.iter_mut().zip(from.counts("suspects", columns, MOST_SUSPECTS)?)
            {
                let load = |index: usize| Suspect::load(&from.section(&index.to_string()), schema);
                *suspects = indices.by_ref().take(count).map(load).collect::<Result<_, _>>()?;
            }
            screen.previewed = from.total("previewed")?;
            screen.inherited = load_codes(from, schema)?;
            (screen.clock, screen.held) = (from.total("clock")?, schema.load_rows(from, "held")?);
        }
        Ok(screen)
    }
}

/// Writes the codes of inputs, if there are any.
pub(crate) fn save_codes(codes: &[(usize, f64)], to: &mut Writer<'_>) {
    if !codes.is_empty() {
        let (columns, values): (Vec<_>, Vec<_>) = codes.iter().copied().unzip();
        to.counts("error_code_columns", columns);
        to.reals("error_codes", &values);
    }
}

pub(crate) fn load_codes(from: &Reader<'_>, schema: &Schema) -> Result<Vec<(usize, f64)>, Error> {
    if !from.has("error_codes") {
        return Ok(Vec::new());
    }
    let values = from.all_reals("error_codes")?;
    let columns = from.counts("error_code_columns", values.len(), schema.inputs.len().saturating_sub(1))?;
    Ok(columns.into_iter().zip(values).collect())
}

fn tail_of(schema: &Schema, task: Task, column: usize, sample: &[&[f64]]) -> Tail {
    let is_quantity =
        schema.inputs.get(column).map_or(task == Task::Regress, |input| input.kind == Kind::Number);
    let values = sample.iter().map(|row| row[column]).filter(|cell| !cell.is_nan());
    if is_quantity { Tail::fit(values.collect()) } else { Tail::OPEN }
}
