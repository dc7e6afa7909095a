//! Named, typed cells into stored rows.
//!
//! A stored row is the inputs, then the targets as numbers, its weight, its own number, and the target as a label. Text is
//! stored as its number in a dictionary. The target is kept both ways because the task may be open.

use std::collections::BTreeSet;

use learner::{Reader, Task};
use metacog::rows::Rows;

use crate::columns::dictionary::Dictionary;
use crate::columns::task::MOST_NUMBERED_CLASSES;
use crate::columns::value::{LARGEST, spelling};
use crate::limits::{MAX_CELL_LEVELS, MAX_CLASSES, MAX_FEATURES, MAX_LABEL_BYTES, MAX_WEIGHT};
use crate::registry::InputRange;
use crate::{Column, Error, Kind, Value};

/// The stored form of a level that has no number.
pub(crate) const UNLISTED: f64 = -1.0;

/// Distinct levels followed in one column, and in all columns together.
const MOST_LEVELS: (usize, usize) = (4096, 50_000);
const MOST_CELL_LEVELS: (usize, usize) = (MAX_CELL_LEVELS, 3 * MAX_CELL_LEVELS);

#[derive(Debug, Clone)]
pub(crate) struct Schema {
    pub inputs: Vec<Column>,
    /// One for each input; empty unless it is text.
    pub levels: Vec<Dictionary>,
    pub targets: Vec<String>,
    pub labels: Dictionary,
    /// The task, once it was given or a target has left no doubt.
    pub task: Option<Task>,
    pub keep_case: bool,
    /// What the caller has yet to be told.
    pub notes: Vec<String>,
    /// The columns whose joined spellings have been noted.
    noted: BTreeSet<usize>,
    total_levels: usize,
    most_levels: (usize, usize),
}

impl Schema {
    pub fn new(
        inputs: Vec<Column>,
        levels: Vec<Dictionary>,
        targets: Vec<String>,
        task: Option<Task>,
        keep_case: bool,
    ) -> Result<Self, Error> {
        let task = match (targets.len(), task) {
            (0, _) => return Err(Error::NoColumns),
            (1, task) => task,
            (count, Some(Task::Classify)) => return Err(Error::SeveralClassTargets(count)),
            _ => Some(Task::Regress),
        };
        match inputs.len() {
            0 => return Err(Error::NoColumns),
            count if count > MAX_FEATURES => return Err(Error::TooManyFeatures(count)),
            _ => {}
        }
        let total_levels = levels.iter().map(Dictionary::len).sum();
        let (labels, notes, noted) = (Dictionary::new(keep_case), Vec::new(), BTreeSet::new());
        Ok(Self {
            inputs,
            levels,
            targets,
            labels,
            task,
            keep_case,
            notes,
            noted,
            total_levels,
            most_levels: MOST_LEVELS,
        })
    }

    /// Follows as many levels as a learner with these inputs can tell apart.
    pub fn suited_to(self, inputs: InputRange) -> Self {
        Self { most_levels: if inputs == InputRange::Cells { MOST_CELL_LEVELS } else { MOST_LEVELS }, ..self }
    }

    /// Cells in a stored row.
    pub fn width(&self) -> usize {
        self.inputs.len() + self.targets.len() + 3
    }

    /// The numeric targets of a stored row.
    pub fn target_values<'a>(&self, row: &'a [f64]) -> &'a [f64] {
        &row[self.inputs.len()..row.len() - 3]
    }

    /// The weight that a stored row was given.
    pub fn weight(row: &[f64]) -> f64 {
        row[row.len() - 3]
    }

    /// The class of a stored row, which means something only if the task is classification.
    pub fn class(row: &[f64]) -> usize {
        row[row.len() - 1] as usize
    }

    /// The number of a stored row among all that were taken, counting from 1.
    pub fn number(row: &[f64]) -> u64 {
        row[row.len() - 2] as u64
    }

    pub fn same_targets(&self, a: &[f64], b: &[f64]) -> bool {
        self.target_values(a) == self.target_values(b) && Self::class(a) == Self::class(b)
    }

    /// `column` counts the inputs, then the targets.
    pub fn name_of(&self, column: usize) -> &str {
        self.inputs
            .iter()
            .map(|input| &input.name)
            .chain(&self.targets)
            .nth(column)
            .map_or("", String::as_str)
    }

    /// Stores the inputs of a row to predict, leaving the schema as it is.
    pub fn read_inputs(&self, inputs: &[Value<'_>], row: &mut Vec<f64>) -> Result<(), Error> {
        check_length("inputs", self.inputs.len(), inputs)?;
        row.resize(inputs.len(), 0.0);
        for (index, ((column, value), cell)) in self.inputs.iter().zip(inputs).zip(row).enumerate() {
            *cell = match (column.kind, value) {
                (Kind::Number, &Value::Number(number)) if number.abs() <= LARGEST => number,
                _ => self.stored(index, *value)?,
            };
        }
        Ok(())
    }

    #[inline(never)]
    fn stored(&self, input: usize, value: Value<'_>) -> Result<f64, Error> {
        match (self.inputs[input].kind, value) {
            (Kind::Text, _) | (Kind::Unknown, Value::Text(_)) => Ok(spelling(value)
                .map_or(f64::NAN, |text| {
                    self.levels[input].find(&text).map_or(UNLISTED, |level| level as f64)
                })),
            _ => value.number(&self.inputs[input].name),
        }
    }

    /// Stores a row to learn, and takes in its new levels, label and column kinds.
    ///
    /// Returns `false` if the row has no target, or a weight of 0. Then, and on an error, nothing changes.
    pub fn admit(
        &mut self,
        inputs: &[Value<'_>],
        targets: &[Value<'_>],
        (weight, number): (f64, u64),
        row: &mut Vec<f64>,
    ) -> Result<bool, Error> {
        self.read_inputs(inputs, row)?;
        let is_labelled = self.admit_targets(targets, (weight, number), row)?;
        if is_labelled {
            self.admit_levels(inputs, row);
        }
        Ok(is_labelled)
    }

    /// The part of [`Schema::admit`] that follows [`Schema::read_inputs`].
    pub fn admit_targets(
        &mut self,
        targets: &[Value<'_>],
        (weight, number): (f64, u64),
        row: &mut Vec<f64>,
    ) -> Result<bool, Error> {
        if !self.read_targets(targets, weight, row)? {
            return Ok(false);
        }
        let class = self.admit_label(targets[0], row[self.inputs.len()])?;
        row.extend([weight, number as f64, class as f64]);
        Ok(true)
    }

    /// Appends the targets as numbers, and says whether there are any to learn.
    fn read_targets(&self, targets: &[Value<'_>], weight: f64, row: &mut Vec<f64>) -> Result<bool, Error> {
        check_length("targets", self.targets.len(), targets)?;
        let is_class = self.is_class(targets[0]);
        for (&target, name) in targets.iter().zip(&self.targets) {
            row.push(if is_class { 0.0 } else { target.number(name)? });
        }
        Ok(!targets.iter().any(|target| target.is_missing()) && check_weight(weight)? > 0.0)
    }

    /// Whether a first target can only be a class.
    fn is_class(&self, target: Value<'_>) -> bool {
        self.task.map_or_else(|| target.kind() == Kind::Text, |task| task == Task::Classify)
    }

    /// As [`Schema::admit`], for a row to learn that holds nothing new to take in or to note. Says whether this is one.
    /// It is yet to be [enrolled](Schema::enrol).
    pub fn read_familiar(
        &self,
        inputs: &[Value<'_>],
        targets: &[Value<'_>],
        weight: f64,
        row: &mut Vec<f64>,
    ) -> bool {
        if self.read_inputs(inputs, row).is_err() || !self.read_targets(targets, weight, row).unwrap_or(false)
        {
            return false;
        }
        let is_familiar = |(index, (column, &value)): (usize, (&Column, &Value<'_>))| match column.kind {
            Kind::Unknown => value.is_missing(),
            Kind::Text => spelling(value).is_none_or(|text| match row[index] {
                UNLISTED => !self.has_room_for(index, &text),
                level => !self.is_joined_unnoted(index, level as usize, &text),
            }),
            Kind::Number | Kind::Time => true,
        };
        let label = || {
            let text = spelling(targets[0])?;
            self.labels.find(&text).filter(|&class| !self.is_joined_unnoted(inputs.len(), class, &text))
        };
        let class = if self.task == Some(Task::Regress) { Some(0) } else { label() };
        let class = class.filter(|_| self.inputs.iter().zip(inputs).enumerate().all(is_familiar));
        class.inspect(|&class| row.extend([weight, 0.0, class as f64])).is_some()
    }

    /// Gives such a row its `number`, and suits its target to a task that may since have been settled.
    pub fn enrol(&self, row: &mut [f64], number: u64) {
        row[row.len() - 2] = number as f64;
        match self.task {
            Some(Task::Regress) => row[row.len() - 1] = 0.0,
            Some(Task::Classify) => row[self.inputs.len()] = 0.0,
            None => {}
        }
    }

    /// Takes in the new levels and kinds of the `inputs` that `row` starts with.
    pub fn admit_levels(&mut self, inputs: &[Value<'_>], row: &mut [f64]) {
        for (index, &value) in inputs.iter().enumerate() {
            if self.inputs[index].kind == Kind::Unknown {
                self.inputs[index].kind = value.kind();
            }
            if self.inputs[index].kind == Kind::Text
                && let Some(text) = spelling(value)
            {
                if row[index] != UNLISTED {
                    self.note_joined(index, row[index] as usize, &text);
                } else if let Some(level) = self.add_level(index, &text) {
                    row[index] = level as f64;
                }
            }
        }
    }

    /// Numbers a level that its column does not have yet, if there is room.
    pub fn add_level(&mut self, input: usize, level: &str) -> Option<usize> {
        self.has_room_for(input, level).then(|| {
            self.total_levels += 1;
            self.levels[input].add(level)
        })
    }

    fn has_room_for(&self, input: usize, level: &str) -> bool {
        let count = self.levels[input].len();
        // Every column keeps room for a few levels, however many the others have taken.
        level.len() <= MAX_LABEL_BYTES
            && count < self.most_levels.0
            && (count < 16 || self.total_levels < self.most_levels.1)
    }

    fn admit_label(&mut self, target: Value<'_>, number: f64) -> Result<usize, Error> {
        if self.task == Some(Task::Regress) {
            return Ok(0);
        }
        let (text, classes) = (spelling(target).unwrap_or_default(), self.is_class(target));
        if let Some(class) = self.labels.find(&text) {
            self.note_joined(self.inputs.len(), class, &text);
            return Ok(class);
        }
        if !classes && (number.fract() != 0.0 || self.labels.len() >= MOST_NUMBERED_CLASSES) {
            self.task = Some(Task::Regress);
            return Ok(0);
        }
        if self.labels.len() >= MAX_CLASSES {
            return Err(Error::TooManyClasses(self.targets[0].clone()));
        }
        if text.len() > MAX_LABEL_BYTES {
            return Err(Error::LongLabel(self.targets[0].clone()));
        }
        if classes {
            self.task = Some(Task::Classify);
        }
        Ok(self.labels.add(&text))
    }

    /// `column` counts the inputs, then the target.
    fn first_spelling(&self, column: usize, entry: usize) -> &str {
        &self.levels.get(column).unwrap_or(&self.labels).spellings()[entry]
    }

    fn is_joined_unnoted(&self, column: usize, entry: usize, text: &str) -> bool {
        self.first_spelling(column, entry) != text.trim() && !self.keep_case && !self.noted.contains(&column)
    }

    fn note_joined(&mut self, column: usize, entry: usize, text: &str) {
        if self.is_joined_unnoted(column, entry, text) {
            let (first, name) = (self.first_spelling(column, entry), self.name_of(column));
            self.notes.push(format!("`{first}` and `{}` in `{name}` were taken to be the same", text.trim()));
            self.noted.insert(column);
        }
    }

    /// The inputs that a stored row stands for.
    pub fn inputs_of(&self, row: &[f64]) -> Vec<Value<'_>> {
        (self.inputs.iter().zip(&self.levels).zip(row))
            .map(|((column, levels), &cell)| match column.kind {
                Kind::Text if cell >= 0.0 => Value::Text(&levels.spellings()[cell as usize]),
                Kind::Text => Value::Missing,
                Kind::Time => Value::Time(cell),
                Kind::Number | Kind::Unknown => Value::Number(cell),
            })
            .collect()
    }

    /// Those, and then its targets.
    pub fn values_of(&self, row: &[f64], task: Task) -> Vec<Value<'_>> {
        let mut values = self.inputs_of(row);
        match task {
            Task::Classify => values.push(Value::Text(&self.labels.spellings()[Self::class(row)])),
            Task::Regress => values.extend(self.target_values(row).iter().map(|&value| Value::Number(value))),
        }
        values
    }

    /// Whether `row` starts with inputs that could have been stored.
    pub fn could_store(&self, row: &[f64]) -> bool {
        let input = |((column, levels), &cell): ((&Column, &Dictionary), &f64)| match column.kind {
            Kind::Text => cell.is_nan() || cell == UNLISTED || (0.0..levels.len() as f64).contains(&cell),
            _ => cell.is_nan() || cell.abs() <= LARGEST,
        };
        self.inputs.iter().zip(&self.levels).zip(row).all(input)
    }

    /// Reads stored rows, and checks that they are rows that [`Schema::admit`] could have made.
    pub fn load_rows(&self, from: &Reader<'_>, name: &str) -> Result<Rows, learner::Error> {
        Rows::load(from, name, self.width(), |row| {
            self.could_store(row)
                && self.target_values(row).iter().all(|value| value.abs() <= LARGEST)
                && check_weight(Self::weight(row)).is_ok_and(|weight| weight > 0.0)
                && Self::number(row) < 1 << 53
                && (Self::class(row) < self.labels.len()
                    || (self.task == Some(Task::Regress) && Self::class(row) == 0))
        })
    }
}

pub(crate) fn check_length(what: &'static str, expected: usize, values: &[Value<'_>]) -> Result<(), Error> {
    if values.len() == expected {
        Ok(())
    } else {
        Err(Error::RowLength { what, expected, found: values.len() })
    }
}

pub(crate) fn check_weight(weight: f64) -> Result<f64, Error> {
    if (0.0..=MAX_WEIGHT).contains(&weight) { Ok(weight) } else { Err(Error::BadWeight(weight)) }
}
