//! Telling the user which lines were set aside.

use crate::columns::schema::Schema;
use crate::text::{grouped, printable};

/// Runs of lines named in one note.
const NAMED: usize = 8;
/// Runs that are followed. Shuffled rows must be kept until they join up.
const MOST_RUNS: usize = 2000;
/// A code is spoken of again when its rows have grown by this factor, and at the end.
const GROWTH: u64 = 100;
/// The most codes that are followed, and the most jumps in the line numbers.
const MOST_CODES: usize = 200;
const MOST_JUMPS: usize = 200_000;

/// The line of the caller's file that each row came from, if it said.
#[derive(Debug, Clone, Default)]
pub(crate) struct Lines {
    /// A row and its line, wherever that is not the line after the last row's.
    jumps: Vec<(u64, u64)>,
}

impl Lines {
    pub fn record(&mut self, row: u64, line: u64) {
        if self.of(row) != Some(line) {
            self.jumps.pop_if(|&mut (last, _)| last == row);
            self.jumps.drain(..if self.jumps.len() >= MOST_JUMPS { MOST_JUMPS / 2 } else { 0 });
            self.jumps.push((row, line));
        }
    }

    pub fn of(&self, row: u64) -> Option<u64> {
        let earlier = match self.jumps.last() {
            Some(&(last, _)) if last <= row => &self.jumps,
            _ => &self.jumps[..self.jumps.partition_point(|&(first, _)| first <= row)],
        };
        earlier.last().map(|&(first, line)| line.saturating_add(row - first))
    }

    /// Such as "lines 5, 80 to 95 and 12 more", for `count` rows of which these are the first runs.
    fn name(&self, runs: &[[u64; 2]], count: u64) -> String {
        let lines: Option<Vec<_>> =
            runs.iter().map(|&[first, last]| Some([self.of(first)?, self.of(last)?])).collect();
        let (noun, named) = lines.map_or(("row", runs.to_vec()), |lines| ("line", lines));
        let run = |&[first, last]: &[u64; 2]| {
            if first == last { first.to_string() } else { format!("{first} to {last}") }
        };
        let named = named.iter().map(run).collect::<Vec<_>>().join(", ");
        match (count, count.saturating_sub(runs.iter().map(|[first, last]| last - first + 1).sum())) {
            (1, _) => format!("{noun} {named}"),
            (_, 0) => format!("{noun}s {named}"),
            (_, more) => format!("{noun}s {named} and {} more", grouped(more)),
        }
    }
}

/// What has been set aside since the program began. It is not saved.
#[derive(Debug, Clone, Default)]
pub(crate) struct SetAside(Vec<Entry>);

#[derive(Debug, Clone, Default)]
struct Entry {
    column: usize,
    value: f64,
    /// The rows that have been spoken of, and those that have not, with the first few runs of their numbers.
    told: u64,
    untold: u64,
    numbers: Vec<[u64; 2]>,
    proved_real: bool,
}

impl SetAside {
    pub fn add(&mut self, column: usize, value: f64, row: u64) {
        if self.0.len() < MOST_CODES && self.find(column, value).is_none() {
            self.0.push(Entry { column, value, ..Entry::default() });
        }
        if let Some(Entry { untold, numbers, .. }) = self.find(column, value) {
            *untold += 1;
            numbers.insert(numbers.partition_point(|run| run[0] < row), [row; 2]);
            numbers.dedup_by(|later, run| {
                let joins = later[0] <= run[1] + 1;
                run[1] = if joins { run[1].max(later[1]) } else { run[1] };
                joins
            });
            numbers.truncate(MOST_RUNS);
        }
    }

    pub fn withdraw(&mut self, column: usize, value: f64) {
        self.find(column, value).into_iter().for_each(|entry| entry.proved_real = true);
    }

    fn find(&mut self, column: usize, value: f64) -> Option<&mut Entry> {
        self.0.iter_mut().find(|entry| (entry.column, entry.value) == (column, value))
    }

    pub fn widen(&mut self, at: usize, count: usize) {
        self.0.iter_mut().filter(|entry| entry.column >= at).for_each(|entry| entry.column += count);
    }

    pub fn take_notes(
        &mut self,
        schema: &Schema,
        lines: &Lines,
        end: bool,
        is_settled: impl Fn(usize, f64) -> bool,
    ) -> Vec<String> {
        let mut notes = Vec::new();
        for Entry { column, value, told, untold, numbers, proved_real } in &mut self.0 {
            let name = || printable(schema.name_of(*column));
            let shown = || {
                if (1e-6..1e15).contains(&value.abs()) || *value == 0.0 {
                    value.to_string()
                } else {
                    format!("{value:e}")
                }
            };
            if *proved_real {
                notes.extend(
                    (*told > 0)
                        .then(|| format!("{} in `{}` proved to be a real value after all", shown(), name())),
                );
            } else if *untold > 0
                && (end || (*told + *untold >= GROWTH * *told && is_settled(*column, *value)))
            {
                let fate = if *column < schema.inputs.len() { "read as blank" } else { "not learnt" };
                numbers.truncate(NAMED);
                let place = lines.name(&std::mem::take(numbers), *untold);
                notes.push(format!(
                    "{place}: {} in `{}` was taken for an error code, and {fate}",
                    shown(),
                    name()
                ));
                *told += std::mem::take(untold);
            }
        }
        self.0.retain(|entry| !entry.proved_real);
        notes
    }
}
