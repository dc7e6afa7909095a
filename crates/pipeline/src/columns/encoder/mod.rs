//! Stored rows into a learner's inputs and targets.

mod fit;
mod saved;
mod scale;

use std::f64::consts::TAU;
use std::sync::Arc;

use learner::{Shape, Task};
use serde::Serialize;

pub use self::scale::Scale;

use crate::columns::dictionary::Dictionary;
use crate::columns::schema::Schema;

/// Scaled inputs are limited to ± this.
pub const CLIP: f64 = 8.0;

/// No value that a scale was fitted on lies this many deviations out, since a sample has at most 100² rows.
const WILD: f64 = 100.0;

/// The limit on scaled targets, and on scaled inputs when clipping is off.
const FAR: f64 = 1e12;

/// How one input column is fed to the learner.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Code {
    Identifier,
    /// No value seen yet.
    Empty,
    Number(Scale),
    /// The levels that are told apart, in ascending order. Two share one input; others get one each.
    Category(Vec<usize>),
    /// The ways of reading a time that bear on the target.
    Time(Option<Scale>, Vec<Cycle>),
}

impl Code {
    fn width(&self) -> usize {
        match self {
            Self::Identifier | Self::Empty => 0,
            Self::Number(_) => 1,
            Self::Category(levels) if levels.len() == 2 => 1,
            Self::Category(levels) => levels.len(),
            Self::Time(elapsed, cycles) => usize::from(elapsed.is_some()) + 2 * cycles.len(),
        }
    }

    /// Whether the column can affect a prediction.
    pub fn is_used(&self) -> bool {
        self.width() > 0 && !matches!(self, Self::Number(scale) if scale.spread == 0.0)
    }

    /// Whether the column's range must stay out of a model, since it would give a row away.
    pub fn is_private(&self) -> bool {
        !matches!(self, Self::Number(_) | Self::Time(..))
    }

    /// Whether information in `cell` is lost, so that many such cells call for a new code.
    pub fn loses(&self, cell: f64) -> bool {
        match self {
            _ if cell.is_nan() => false,
            Self::Empty => true,
            Self::Number(scale) => scale.apply(cell).abs() > CLIP,
            Self::Category(levels) => slot(levels, cell).is_none(),
            Self::Identifier | Self::Time(..) => false,
        }
    }
}

fn slot(levels: &[usize], cell: f64) -> Option<usize> {
    (cell >= 0.0).then(|| levels.binary_search(&(cell as usize)).ok()).flatten()
}

/// A period of the calendar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cycle {
    /// The time of day.
    Day,
    /// The day of the week.
    Week,
    /// The time of year.
    Year,
}

impl Cycle {
    const ALL: [Self; 3] = [Self::Day, Self::Week, Self::Year];

    /// Its length.
    pub fn seconds(self) -> f64 {
        86_400.0 * [1.0, 7.0, 365.2425][self as usize]
    }

    /// How far through the cycle a time is, from 0 to 1. Cycles start at midnight on Thursday 1 January 1970.
    fn phase(self, time: f64) -> f64 {
        (time / self.seconds()).rem_euclid(1.0)
    }
}

/// One input of the learner.
#[derive(Debug, Clone, PartialEq)]
pub struct Feature {
    /// The position, among the model's inputs, of the column that it comes from.
    pub column: usize,
    /// How it is derived. A missing cell or an unseen level always gives 0.
    pub form: Form,
}

/// How a [`Feature`] is derived from its column.
#[derive(Debug, Clone, PartialEq)]
pub enum Form {
    /// The scaled number, limited to ±[`Model::clip`](crate::Model::clip).
    Number(Scale),
    /// 1 for this level and 0 for the others.
    Level(Arc<str>),
    /// −1 for the first level and +1 for the second.
    Either(Arc<str>, Arc<str>),
    /// The scaled time in seconds, limited to ±1, which is the span that was learnt.
    Elapsed(Scale),
    /// `sin(2π seconds / cycle)`.
    Sine(Cycle),
    /// `cos(2π seconds / cycle)`.
    Cosine(Cycle),
}

/// Cells that could not be used as they were.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Repairs {
    /// Missing cells, which were filled in.
    pub filled: u64,
    /// Numbers far outside their column's range, which were limited.
    pub clipped: u64,
    /// Levels that the model does not tell apart.
    pub unseen: u64,
}

impl std::ops::AddAssign for Repairs {
    fn add_assign(&mut self, other: Self) {
        self.filled += other.filled;
        self.clipped += other.clipped;
        self.unseen += other.unseen;
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Encoder {
    pub task: Task,
    /// One for each input column.
    pub codes: Vec<Code>,
    /// One for each regression target.
    pub targets: Vec<Scale>,
    pub clip: bool,
}

impl Encoder {
    /// The learner's inputs. There is always one, if only a constant.
    pub fn width(&self) -> usize {
        self.codes.iter().map(Code::width).sum::<usize>().max(1)
    }

    /// The shape of a new learner.
    pub fn shape(&self) -> Shape {
        Shape { task: self.task, inputs: self.width(), outputs: self.targets.len() }
    }

    pub fn limit(&self) -> f64 {
        if self.clip { CLIP } else { FAR }
    }

    /// Appends the learner's inputs for a stored row.
    pub fn encode(&self, row: &[f64], x: &mut Vec<f64>) -> Repairs {
        let (start, limit, mut repairs) = (x.len(), self.limit(), Repairs::default());
        for (code, &cell) in self.codes.iter().zip(row) {
            match code {
                _ if cell.is_nan() => {
                    repairs.filled += u64::from(code.is_used());
                    x.resize(x.len() + code.width(), 0.0);
                }
                Code::Identifier | Code::Empty => {}
                Code::Number(scale) => {
                    let scaled = scale.apply(cell);
                    repairs.clipped += u64::from(scaled.abs() > limit);
                    x.push(scaled.clamp(-limit, limit));
                }
                Code::Category(levels) => {
                    let slot = slot(levels, cell);
                    repairs.unseen += u64::from(slot.is_none());
                    match levels.len() {
                        2 => x.push(slot.map_or(0.0, |slot| [-1.0, 1.0][slot])),
                        count => x.extend((0..count).map(|level| f64::from(Some(level) == slot))),
                    }
                }
                Code::Time(elapsed, cycles) => {
                    x.extend(elapsed.map(|scale| scale.apply(cell).clamp(-1.0, 1.0)));
                    x.extend(
                        cycles.iter().flat_map(|cycle| <[f64; 2]>::from((TAU * cycle.phase(cell)).sin_cos())),
                    );
                }
            }
        }
        if x.len() == start {
            x.push(0.0);
        }
        repairs
    }

    /// Whether a target of a stored row is so far from the rest that it is more likely a typing error
    /// or a sensor's error code than a value. A least-squares fit would follow it at any cost.
    pub fn is_wild(&self, row: &[f64]) -> bool {
        let mut targets = self.targets.iter().zip(&row[self.codes.len()..]);
        self.clip && targets.any(|(scale, &value)| scale.apply(value).abs() > WILD)
    }

    /// Appends the scaled regression targets of a stored row.
    pub fn encode_targets(&self, row: &[f64], y: &mut Vec<f64>) {
        let values = self.targets.iter().zip(&row[self.codes.len()..]);
        y.extend(values.map(|(scale, &value)| scale.apply(value).clamp(-FAR, FAR)));
    }

    pub fn features(&self, schema: &Schema) -> Vec<Feature> {
        let mut features = Vec::new();
        for (column, code) in self.codes.iter().enumerate() {
            let level = |&level: &usize| schema.levels[column].spellings()[level].clone();
            let forms = match code {
                Code::Identifier | Code::Empty => vec![],
                Code::Number(scale) => vec![Form::Number(*scale)],
                Code::Category(levels) if levels.len() == 2 => {
                    vec![Form::Either(level(&levels[0]), level(&levels[1]))]
                }
                Code::Category(levels) => levels.iter().map(level).map(Form::Level).collect(),
                Code::Time(elapsed, cycles) => {
                    let waves = cycles.iter().flat_map(|&cycle| [Form::Sine(cycle), Form::Cosine(cycle)]);
                    elapsed.map(Form::Elapsed).into_iter().chain(waves).collect()
                }
            };
            features.extend(forms.into_iter().map(|form| Feature { column, form }));
        }
        if features.is_empty() {
            features.push(Feature { column: 0, form: Form::Number(Scale { centre: 0.0, spread: 0.0 }) });
        }
        features
    }

    /// Copies of the encoder and schema that name only the levels in use, for a model that others will see.
    pub fn pruned(&self, schema: &Schema) -> (Self, Schema) {
        let (mut encoder, mut pruned) = (self.clone(), schema.clone());
        for ((code, kept), all) in encoder.codes.iter_mut().zip(&mut pruned.levels).zip(&schema.levels) {
            *kept = Dictionary::new(schema.keep_case);
            if let Code::Category(levels) = code {
                levels.iter_mut().for_each(|level| *level = kept.add(&all.spellings()[*level]));
            }
        }
        if self.task == Task::Regress {
            pruned.labels = Dictionary::new(schema.keep_case);
        }
        pruned.task = Some(self.task);
        pruned.notes.clear();
        (encoder, pruned)
    }
}
