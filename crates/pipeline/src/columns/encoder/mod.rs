//! Stored rows into a learner's inputs and targets.

mod fit;
mod growth;
mod saved;
mod scale;

use std::f64::consts::TAU;
use std::sync::Arc;

use learner::{CellKind, MAX_INPUT, Shape, Task};
use serde::Serialize;

pub(crate) use self::fit::{Survey, are_identifiers};
pub(crate) use self::growth::{Change, Growth};
pub use self::scale::Scale;

use crate::Kind;
use crate::columns::dictionary::Dictionary;
use crate::columns::schema::{Schema, UNLISTED};

/// Scaled inputs beyond ± this are compressed.
const FAR_INPUT: f64 = 8.0;

/// w in `8 + w ln(1 + (z − 8) / w)`. A narrower tail blurs large values together, and a wider one leaves
/// the largest beyond the reach of every unit.
const TAIL: f64 = 2.0;

/// The limit on scaled targets, and on scaled inputs when compression is off.
const FAR: f64 = 1e12;

/// How one input column is fed to the learner.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Code {
    Identifier,
    /// No value seen yet.
    Empty,
    Number(Scale),
    /// The levels that are told apart, in ascending order.
    Category(Vec<usize>),
    /// The ways of reading a time that bear on the target.
    Time(Option<Scale>, Vec<Cycle>),
}

impl Code {
    /// The inputs that it has when an encoder is first fitted.
    fn parts(&self) -> Vec<Part> {
        match self {
            Self::Identifier | Self::Empty => vec![],
            Self::Number(_) => vec![Part::Value],
            Self::Category(levels) if levels.len() == 2 => vec![Part::Either(levels[0], levels[1])],
            Self::Category(levels) => levels.iter().copied().map(Part::Level).collect(),
            Self::Time(elapsed, cycles) => elapsed
                .map(|_| Part::Value)
                .into_iter()
                .chain(cycles.iter().copied().flat_map(Part::waves))
                .collect(),
        }
    }

    /// Whether the column can affect a prediction.
    pub fn is_used(&self) -> bool {
        match self {
            Self::Identifier | Self::Empty => false,
            Self::Number(scale) => scale.spread > 0.0,
            Self::Category(levels) => !levels.is_empty(),
            Self::Time(elapsed, cycles) => elapsed.is_some() || !cycles.is_empty(),
        }
    }

    /// Whether the column's range must stay out of a model, since it would give a row away.
    pub fn is_private(&self) -> bool {
        !matches!(self, Self::Number(_) | Self::Time(..))
    }
}

fn slot(levels: &[usize], cell: f64) -> Option<usize> {
    (cell >= 0.0).then(|| levels.binary_search(&(cell as usize)).ok()).flatten()
}

/// One input of the learner. Inputs are only ever added, so each keeps its place.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Input {
    column: usize,
    part: Part,
}

/// What an input reads from its column.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Part {
    /// Always 0: a learner needs an input even when no column has one.
    Nothing,
    /// The scaled number or time.
    Value,
    Level(usize),
    /// Two levels share one input.
    Either(usize, usize),
    Sine(Cycle),
    Cosine(Cycle),
}

impl Part {
    fn waves(cycle: Cycle) -> [Self; 2] {
        [Self::Sine(cycle), Self::Cosine(cycle)]
    }

    /// The input for a `cell`, if that is neither a scaled number nor one level. Apart, it leaves the loop over those short.
    #[inline(never)]
    fn of_other(self, code: &Code, cell: f64) -> f64 {
        match (self, code) {
            (Self::Value, Code::Time(Some(scale), _)) => scale.apply(cell).clamp(-1.0, 1.0),
            (Self::Either(first, second), _) => {
                f64::from(cell == second as f64) - f64::from(cell == first as f64)
            }
            (Self::Sine(cycle), _) if !cell.is_nan() => (TAU * cycle.phase(cell)).sin(),
            (Self::Cosine(cycle), _) if !cell.is_nan() => (TAU * cycle.phase(cell)).cos(),
            _ => 0.0,
        }
    }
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
    /// The scaled number, [compressed](crate::Model::tail) beyond ±[`Model::clip`](crate::Model::clip).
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
    /// Numbers far outside their column's range, which were compressed, or limited by a model of format 1.
    pub clipped: u64,
    /// Levels that the model does not tell apart.
    pub unseen: u64,
}

impl Repairs {
    /// In words; nothing if no cell was repaired.
    pub fn note(self) -> Option<String> {
        let Self { filled, clipped, unseen } = self;
        let parts = [
            (filled, "cell", "filled in for a missing value"),
            (clipped, "value", "far out of range"),
            (unseen, "cell", "with a rare or unseen category"),
        ];
        let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
        parts
            .map(|(count, noun, what)| format!("{} {what}", crate::text::counted(count, noun)))
            .reduce(|all, next| format!("{all}; {next}"))
    }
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
    /// The width of the compression, which is 0 in format 1: that clipped.
    pub tail: f64,
    /// Whether the scaled inputs are followed by each column's own cell.
    pub gives_cells: bool,
    inputs: Vec<Input>,
}

impl Encoder {
    fn new(task: Task, codes: Vec<Code>, targets: Vec<Scale>, clip: bool, tail: f64) -> Self {
        Self { inputs: Self::first_inputs(&codes), task, codes, targets, clip, tail, gives_cells: false }
    }

    fn first_inputs(codes: &[Code]) -> Vec<Input> {
        let parts = codes
            .iter()
            .enumerate()
            .flat_map(|(column, code)| code.parts().into_iter().map(move |part| Input { column, part }));
        let inputs: Vec<_> = parts.collect();
        if inputs.is_empty() { vec![Input { column: 0, part: Part::Nothing }] } else { inputs }
    }

    /// The scaled inputs.
    pub fn width(&self) -> usize {
        self.inputs.len()
    }

    /// All the numbers that [`Encoder::encode`] gives.
    pub fn length(&self) -> usize {
        self.width() + if self.gives_cells { self.codes.len() } else { 0 }
    }

    /// What a learner that [reads cells](learner::Learner::read_cells) is told.
    pub fn cells(&self, schema: &Schema) -> (Vec<CellKind>, Vec<f64>) {
        let kind = |input: &crate::Column| match input.kind {
            Kind::Text => CellKind::Level,
            Kind::Time => CellKind::Time,
            Kind::Number | Kind::Unknown => CellKind::Number,
        };
        (
            schema.inputs.iter().map(kind).collect(),
            self.targets.iter().map(|scale| scale.apply(0.0).clamp(-FAR, FAR)).collect(),
        )
    }

    /// Adds columns that have had no value yet.
    pub fn add_columns(&mut self, count: usize) {
        self.codes.resize(self.codes.len() + count, Code::Empty);
    }

    /// The shape of a new learner.
    pub fn shape(&self) -> Shape {
        Shape { task: self.task, inputs: self.width(), outputs: self.targets.len() }
    }

    pub fn limit(&self) -> f64 {
        if self.clip { FAR_INPUT } else { FAR }
    }

    /// The size of an error of 1, in the first target's units.
    pub fn error_unit(&self) -> f64 {
        self.targets.first().map_or(1.0, |scale| scale.spread)
    }

    /// Appends the learner's inputs for a stored row.
    pub fn encode(&self, row: &[f64], x: &mut Vec<f64>) -> Repairs {
        let (limit, mut repairs, start) = (self.limit(), Repairs::default(), x.len());
        for (code, &cell) in self.codes.iter().zip(row) {
            match code {
                _ if cell.is_nan() => repairs.filled += u64::from(code.is_used()),
                Code::Category(_) if self.gives_cells => repairs.unseen += u64::from(cell == UNLISTED),
                Code::Category(levels) => repairs.unseen += u64::from(slot(levels, cell).is_none()),
                _ => {}
            }
        }
        x.resize(start + self.inputs.len(), 0.0);
        for (x, &Input { column, part }) in x[start..].iter_mut().zip(&self.inputs) {
            *x = match (part, &self.codes[column]) {
                (Part::Value, Code::Number(scale)) => match scale.apply(row[column]) {
                    near if near.abs() <= limit => near,
                    far => {
                        repairs.clipped += 1;
                        self.compressed(far)
                    }
                },
                (Part::Level(level), _) => f64::from(row[column] == level as f64),
                (_, code) => part.of_other(code, row[column]),
            };
        }
        if self.gives_cells {
            let cell = |(code, cell): (&Code, &f64)| {
                if *code == Code::Identifier { f64::NAN } else { cell.clamp(-MAX_INPUT, MAX_INPUT) }
            };
            x.extend(self.codes.iter().zip(row).map(cell));
        }
        repairs
    }

    #[cold]
    fn compressed(&self, far: f64) -> f64 {
        let limit = self.limit();
        let excess =
            if self.clip && self.tail > 0.0 { (far.abs().min(1e300) - limit) / self.tail } else { 0.0 };
        (limit + self.tail * excess.ln_1p()).copysign(far)
    }

    /// Appends the scaled regression targets of a stored row.
    pub fn encode_targets(&self, row: &[f64], y: &mut Vec<f64>) {
        let values = self.targets.iter().zip(&row[self.codes.len()..]);
        y.extend(values.map(|(scale, &value)| scale.apply(value).clamp(-FAR, FAR)));
    }

    pub fn features(&self, schema: &Schema) -> Vec<Feature> {
        let feature = |&Input { column, part }: &Input| {
            let name = |level: usize| schema.levels[column].spellings()[level].clone();
            let form = match (part, &self.codes[column]) {
                (Part::Value, Code::Number(scale)) => Form::Number(*scale),
                (Part::Value, Code::Time(Some(scale), _)) => Form::Elapsed(*scale),
                (Part::Level(level), _) => Form::Level(name(level)),
                (Part::Either(first, second), _) => Form::Either(name(first), name(second)),
                (Part::Sine(cycle), _) => Form::Sine(cycle),
                (Part::Cosine(cycle), _) => Form::Cosine(cycle),
                (Part::Value | Part::Nothing, _) => Form::Number(Scale { centre: 0.0, spread: 0.0 }),
            };
            Feature { column, form }
        };
        self.inputs.iter().map(feature).collect()
    }

    /// Tells these `levels` of a column apart too, although no scaled input does.
    pub fn add_levels(&mut self, column: usize, levels: impl Iterator<Item = usize>) {
        if let Some(code @ Code::Empty) = self.codes.get_mut(column) {
            *code = Code::Category(Vec::new());
        }
        if let Some(Code::Category(known)) = self.codes.get_mut(column) {
            known.extend(levels);
            known.sort_unstable();
            known.dedup();
        }
    }

    /// The number that [`Encoder::pruned`] gives a level.
    pub fn pruned_level(&self, column: usize, level: usize) -> Option<usize> {
        if let Some(Code::Category(levels)) = self.codes.get(column) {
            slot(levels, level as f64)
        } else {
            None
        }
    }

    /// Copies of the encoder and schema that name only the levels in use, for a model that others will see.
    pub fn pruned(&self, schema: &Schema) -> (Self, Schema) {
        let (mut encoder, mut pruned) = (self.clone(), schema.clone());
        for ((code, kept), all) in encoder.codes.iter_mut().zip(&mut pruned.levels).zip(&schema.levels) {
            *kept = Dictionary::new(schema.keep_case);
            // A number that has not varied may have had a single row, and its scale is not used.
            if let (Code::Number(Scale { centre, spread: 0.0 }), true) = (&mut *code, self.gives_cells) {
                *centre = 0.0;
            }
            if let Code::Category(levels) = code {
                levels.iter_mut().for_each(|level| *level = kept.add(&all.spellings()[*level]));
            }
        }
        for Input { column, part } in &mut encoder.inputs {
            let renumbered = |level: usize| self.pruned_level(*column, level).unwrap_or(0);
            *part = match *part {
                Part::Level(level) => Part::Level(renumbered(level)),
                Part::Either(first, second) => Part::Either(renumbered(first), renumbered(second)),
                other => other,
            };
        }
        if self.task == Task::Regress {
            pruned.labels = Dictionary::new(schema.keep_case);
        }
        pruned.task = Some(self.task);
        pruned.notes.clear();
        (encoder, pruned)
    }
}
