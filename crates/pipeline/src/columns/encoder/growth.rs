//! New inputs for an encoder that is in use: a level, a column or a cycle that shows itself late.
//!
//! Each was 0 on the rows before, so a learner can take it and keep what it knows.

use std::collections::BTreeMap;

use learner::cells::FEWEST_TO_SHOW;
use learner::{Error, Reader, Writer};

use super::fit::{FEW_LEVELS, FEWEST_IN_FURTHER_LEVEL, LEVELS_BESIDE_CELLS, LEVELS_ON_TRUST, Survey};
use super::{Code, Encoder, Input, Part, Scale, slot};
use crate::Kind;
use crate::columns::schema::Schema;
use crate::limits::{MAX_FEATURES, MAX_LEVELS};
use crate::quantile::quantile;
use crate::registry::InputRange;

/// A column that has woken is scaled again on each new value, until it has had this many.
const WAKE_VALUES: usize = 20;
/// A woken column's spread, over the median distance from its constant. For normal values that is their deviation.
const SPREAD: f64 = 1.5;

/// A change that a learner must agree to.
pub(crate) struct Change {
    column: usize,
    code: Code,
    parts: Vec<Part>,
}

impl Change {
    /// The number of inputs that it adds.
    pub fn inputs(&self) -> usize {
        self.parts.len()
    }

    pub fn apply(self, encoder: &mut Encoder) {
        encoder.inputs.extend(self.parts.into_iter().map(|part| Input { column: self.column, part }));
        encoder.codes[self.column] = self.code;
    }

    fn levels(column: usize, known: &[usize], new: Vec<usize>) -> Self {
        let mut levels = [known, &new].concat();
        levels.sort_unstable();
        Self { column, code: Code::Category(levels), parts: new.into_iter().map(Part::Level).collect() }
    }
}

/// What has been seen that the encoder does not pass on yet.
#[derive(Debug, Clone, Default)]
pub(crate) struct Growth {
    /// Rows so far, by column and level.
    unseen: BTreeMap<(usize, usize), u64>,
    /// For each column that is waking, its constant if it had one, and its values since.
    waking: BTreeMap<usize, (Option<f64>, Vec<f64>)>,
}

impl Growth {
    /// Scales the columns that wake in `row`, and returns their positions and the changes that it calls for.
    pub fn observe(
        &mut self,
        row: &[f64],
        schema: &Schema,
        range: InputRange,
        encoder: &mut Encoder,
    ) -> (Vec<usize>, Vec<Change>) {
        let (mut woken, mut changes) = (Vec::new(), Vec::new());
        let room = MAX_FEATURES.saturating_sub(encoder.width());
        for (column, (code, &cell)) in encoder.codes.iter_mut().zip(row).enumerate() {
            match code {
                _ if cell.is_nan() => {}
                Code::Number(scale)
                    if scale.spread == 0.0 && cell != scale.centre && !self.waking.contains_key(&column) =>
                {
                    self.waking.insert(column, (Some(scale.centre), Vec::new()));
                    woken.push(column);
                }
                Code::Category(levels)
                    if range == InputRange::Cells && levels.len() >= LEVELS_BESIDE_CELLS => {}
                Code::Category(levels) if cell >= 0.0 && slot(levels, cell).is_none() => {
                    let count = self.unseen.entry((column, cell as usize)).or_default();
                    *count += 1;
                    // As in a survey, a level among many must come twice. One that was refused is offered ever less often.
                    if levels.len() < LEVELS_ON_TRUST
                        && count.is_power_of_two()
                        && (*count > 1 || levels.len() < FEW_LEVELS)
                        && (range != InputRange::Cells || *count >= FEWEST_TO_SHOW as u64)
                    {
                        changes.push(Change::levels(column, levels, vec![cell as usize]));
                    }
                }
                Code::Empty => changes.push(match schema.inputs[column].kind {
                    Kind::Text => Change::levels(
                        column,
                        &[],
                        Vec::from_iter((cell >= 0.0 && range != InputRange::Cells).then_some(cell as usize)),
                    ),
                    Kind::Time => Change { column, code: Code::Time(None, Vec::new()), parts: Vec::new() },
                    Kind::Number | Kind::Unknown => {
                        self.waking.insert(column, (None, Vec::new()));
                        Change {
                            column,
                            code: Code::Number(Scale { centre: cell, spread: 0.0 }),
                            parts: vec![Part::Value],
                        }
                    }
                }),
                _ => {}
            }
        }
        self.waking.retain(|&column, (constant, values)| {
            if !row[column].is_nan() && Some(row[column]) != *constant {
                values.push(row[column]);
                if let Code::Number(scale) = &mut encoder.codes[column] {
                    *scale = constant.map_or_else(
                        || Scale::fit(values.clone(), range),
                        |centre| {
                            let mut distances: Vec<_> =
                                values.iter().map(|value| (value - centre).abs()).collect();
                            Scale { centre, spread: SPREAD * quantile(&mut distances, 0.5) }.suited_to(range)
                        },
                    );
                }
            }
            values.len() < WAKE_VALUES
        });
        changes.truncate(room);
        (woken, changes)
    }

    /// The changes that only many rows can show: a cycle, names that prove to repeat, and levels beyond the first hundred.
    pub fn review(&self, survey: &Survey<'_>, encoder: &Encoder) -> Vec<Change> {
        let change = |(column, code): (usize, &Code)| match code {
            Code::Time(elapsed, known) => {
                let mut cycles = survey.late_cycles(column);
                cycles.retain(|cycle| !known.contains(cycle));
                let parts = cycles.iter().flat_map(|&cycle| Part::waves(cycle)).collect();
                cycles.extend(known);
                cycles.sort_by_key(|&cycle| cycle as usize);
                Some(Change { column, code: Code::Time(*elapsed, cycles), parts })
            }
            Code::Identifier => match survey.repeated_names(column)? {
                Code::Category(levels) => Some(Change::levels(column, &[], levels)),
                _ => None,
            },
            Code::Category(known) if known.len() >= LEVELS_ON_TRUST => {
                let waiting = self.unseen.range((column, 0)..(column + 1, 0));
                let common = waiting.filter(|&(&(_, level), &count)| {
                    count >= FEWEST_IN_FURTHER_LEVEL && slot(known, level as f64).is_none()
                });
                let new: Vec<_> = common
                    .map(|(&(_, level), _)| level)
                    .take(MAX_LEVELS.saturating_sub(known.len()))
                    .collect();
                (!new.is_empty() && survey.levels_bear_on_target(column, known))
                    .then(|| Change::levels(column, known, new))
            }
            _ => None,
        };
        let mut room = MAX_FEATURES.saturating_sub(encoder.width());
        let fits = |change: &Change| {
            change.inputs() > 0 && room.checked_sub(change.inputs()).map(|left| room = left).is_some()
        };
        encoder.codes.iter().enumerate().filter_map(change).filter(fits).collect()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.count("levels", self.unseen.len());
        to.totals(
            "unseen",
            self.unseen.iter().flat_map(|(&(column, level), &count)| [column as u64, level as u64, count]),
        );
        for (column, (constant, values)) in &self.waking {
            to.reals(&format!("{column}.constant"), constant.as_slice());
            to.reals(&format!("{column}.values"), values);
        }
    }

    /// A checkpoint of format 1 has none of this.
    pub fn load(from: &Reader<'_>, schema: &Schema) -> Result<Self, Error> {
        let mut growth = Self::default();
        if from.has("levels") {
            for entry in from.totals("unseen", 3 * from.count("levels", 1 << 24)?)?.chunks(3) {
                let (column, level) = (entry[0] as usize, entry[1] as usize);
                from.ensure(
                    "unseen",
                    schema.levels.get(column).is_some_and(|levels| level < levels.len()),
                    "is out of range",
                )?;
                growth.unseen.insert((column, level), entry[2]);
            }
        }
        for (column, from) in
            (0..schema.inputs.len()).map(|column| (column, from.section(&column.to_string())))
        {
            if from.has("values") {
                growth.waking.insert(column, (from.all_reals("constant")?.pop(), from.all_reals("values")?));
            }
        }
        Ok(growth)
    }
}
