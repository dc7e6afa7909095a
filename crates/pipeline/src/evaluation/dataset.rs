//! Rows held in memory, so that they can be learnt more than once.

use crate::columns::dictionary::Dictionary;
use crate::columns::schema::{check_length, check_weight};
use crate::limits::MAX_DATASET_CELLS;
use crate::{Column, Error, Value};

/// A table in memory.
#[derive(Debug, Clone)]
pub struct Dataset {
    inputs: Vec<Column>,
    targets: Vec<String>,
    cells: Vec<Cell>,
    /// The text of every cell, one after another.
    text: String,
    pub(super) weights: Vec<f64>,
    /// Each row's number among the `group_names`, or nothing if no row has a group.
    pub(super) groups: Vec<Option<usize>>,
    pub(super) group_names: Dictionary,
}

/// Ranges are into [`Dataset::text`].
#[derive(Debug, Clone, Copy)]
enum Cell {
    Missing,
    Number(f64),
    Written(f64, u32, u32),
    Time(f64),
    Text(u32, u32),
}

const MOST_TEXT_BYTES: usize = 300_000_000;

impl Dataset {
    /// A table with no rows yet.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<Column>>,
        targets: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let (inputs, targets) =
            (inputs.into_iter().map(Into::into).collect(), targets.into_iter().map(Into::into).collect());
        Self {
            inputs,
            targets,
            cells: Vec::new(),
            text: String::new(),
            weights: Vec::new(),
            groups: Vec::new(),
            group_names: Dictionary::new(false),
        }
    }

    /// Adds a row, unless a target is missing.
    pub fn push(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<(), Error> {
        self.push_with(inputs, targets, 1.0, "").map(drop)
    }

    /// The same with a [weight](crate::Trainer::weigh), and the name of a group whose rows must stay in one fold, which may be blank.
    /// It says whether the row was added, as one of weight 0 is not.
    pub fn push_with(
        &mut self,
        inputs: &[Value<'_>],
        targets: &[Value<'_>],
        weight: f64,
        group: &str,
    ) -> Result<bool, Error> {
        check_length("inputs", self.inputs.len(), inputs)?;
        check_length("targets", self.targets.len(), targets)?;
        if targets.iter().any(|target| target.is_missing()) || check_weight(weight)? == 0.0 {
            return Ok(false);
        }
        if self.cells.len() + self.width() > MAX_DATASET_CELLS || self.text.len() > MOST_TEXT_BYTES {
            return Err(Error::DatasetTooLarge);
        }
        for &value in inputs.iter().chain(targets) {
            let start = self.text.len() as u32;
            if let Value::Written(_, text) | Value::Text(text) = value {
                self.text.push_str(text);
            }
            let end = u32::try_from(self.text.len()).map_err(|_| Error::DatasetTooLarge)?;
            self.cells.push(match value {
                Value::Missing => Cell::Missing,
                Value::Number(number) => Cell::Number(number),
                Value::Written(number, _) => Cell::Written(number, start, end),
                Value::Time(time) => Cell::Time(time),
                Value::Text(_) => Cell::Text(start, end),
            });
        }
        if !group.trim().is_empty() {
            self.groups.resize(self.weights.len(), None);
            self.groups
                .push(Some(self.group_names.find(group).unwrap_or_else(|| self.group_names.add(group))));
        }
        self.weights.push(weight);
        Ok(true)
    }

    /// The number of named groups.
    pub fn group_count(&self) -> usize {
        self.group_names.len()
    }

    /// If nearly every row has a group of its own, but names such as `S01_3` share all but their last part, goes by that part.
    /// Gives a name and what it became.
    pub fn group_by_stems(&mut self) -> Option<(String, String)> {
        let names = self.group_names.spellings().to_vec();
        let mut stems = Dictionary::new(false);
        let numbers: Vec<_> = names
            .iter()
            .map(|name| stem(name))
            .map(|stem| stems.find(stem).unwrap_or_else(|| stems.add(stem)))
            .collect();
        (10 * names.len() >= 9 * self.groups.iter().flatten().count()
            && (2..=names.len() / 2).contains(&stems.len()))
        .then(|| {
            self.groups.iter_mut().flatten().for_each(|group| *group = numbers[*group]);
            self.group_names = stems;
            (names[0].to_string(), stem(&names[0]).to_owned())
        })
    }

    pub(super) fn group(&self, row: usize) -> Option<usize> {
        self.groups.get(row).copied().flatten()
    }

    /// The weight of a row.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    /// A cell. Columns count the inputs and then the targets.
    pub fn cell(&self, row: usize, column: usize) -> Value<'_> {
        let text = |start: u32, end: u32| &self.text[start as usize..end as usize];
        match self.cells.chunks_exact(self.width()).nth(row).and_then(|cells| cells.get(column)) {
            None | Some(Cell::Missing) => Value::Missing,
            Some(&Cell::Number(number)) => Value::Number(number),
            Some(&Cell::Written(number, start, end)) => Value::Written(number, text(start, end)),
            Some(&Cell::Time(time)) => Value::Time(time),
            Some(&Cell::Text(start, end)) => Value::Text(text(start, end)),
        }
    }

    /// The input columns.
    pub fn inputs(&self) -> &[Column] {
        &self.inputs
    }

    /// The names of the targets.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.cells.len() / self.width()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    fn width(&self) -> usize {
        (self.inputs.len() + self.targets.len()).max(1)
    }

    /// Calls `visit` with the inputs and targets of each of these rows. Numbers past the end are passed over.
    pub fn visit(
        &self,
        rows: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(&[Value<'_>], &[Value<'_>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut values, count) = (Vec::new(), self.len());
        for row in rows.into_iter().filter(|&row| row < count) {
            values.clear();
            values.extend((0..self.width()).map(|column| self.cell(row, column)));
            let (inputs, targets) = values.split_at(self.inputs.len());
            visit(inputs, targets)?;
        }
        Ok(())
    }
}

/// A name less its last part.
pub fn stem(name: &str) -> &str {
    name.rsplit_once(['_', '-', '.', ' ', '/']).map_or(name, |(stem, _)| stem)
}
