//! Rows held in memory, so that they can be learnt more than once.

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
        Self { inputs, targets, cells: Vec::new(), text: String::new() }
    }

    /// Adds a row, unless a target is missing.
    pub fn push(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<(), Error> {
        crate::columns::schema::check_length("inputs", self.inputs.len(), inputs)?;
        crate::columns::schema::check_length("targets", self.targets.len(), targets)?;
        if targets.iter().any(|target| target.is_missing()) {
            return Ok(());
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
        Ok(())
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
        let text = |start: u32, end: u32| &self.text[start as usize..end as usize];
        let mut values = Vec::new();
        for cells in rows.into_iter().filter_map(|row| self.cells.chunks_exact(self.width()).nth(row)) {
            values.clear();
            values.extend(cells.iter().map(|&cell| match cell {
                Cell::Missing => Value::Missing,
                Cell::Number(number) => Value::Number(number),
                Cell::Written(number, start, end) => Value::Written(number, text(start, end)),
                Cell::Time(time) => Value::Time(time),
                Cell::Text(start, end) => Value::Text(text(start, end)),
            }));
            let (inputs, targets) = values.split_at(self.inputs.len());
            visit(inputs, targets)?;
        }
        Ok(())
    }
}
