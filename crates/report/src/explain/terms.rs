//! A network's inputs, before scaling.

use serde::Serialize;

use pipeline::registry::InputRange;
use pipeline::text::{moment, rounded};
use pipeline::{Cycle, Form, Model, Scale};

/// A number that is read from an input column, in the column's own units.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Term {
    /// The column's name, with how it is read if that is not plain.
    pub name: String,
    /// The column's name.
    pub input: String,
    /// How it is read.
    #[serde(flatten)]
    pub reading: Reading,
    /// Its value when the cell is missing.
    pub missing: f64,
    /// The values between which it is read as it is.
    pub limits: (f64, f64),
    /// w: a value that lies d beyond a limit is read as lying `w ln(1 + d / w)` beyond it, or on it if w is 0.
    pub tail: f64,
    /// The values that are read as missing.
    pub error_codes: Vec<f64>,
    /// The difference that the learner saw as 1.
    pub scale: f64,
    /// The least and greatest value learnt.
    pub range: (f64, f64),
    /// The column's position.
    #[serde(skip)]
    pub(crate) column: usize,
    /// About how far it varies, as the learner saw it.
    #[serde(skip)]
    pub(crate) deviation: f64,
    /// Whether it has only taken the two values of its range.
    #[serde(skip)]
    pub(crate) two_valued: bool,
}

/// How a [`Term`] is read from its cell.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[allow(missing_docs)] // Each variant documents its field.
pub enum Reading {
    /// The number itself.
    Number,
    /// 1 for this level, and otherwise 0.
    Level { level: String },
    /// −1 for the first level, +1 for the second, and otherwise 0.
    Either { levels: [String; 2] },
    /// Seconds since 1970.
    Time,
    /// `sin(2π seconds / cycle)`.
    Sine { cycle: Cycle },
    /// `cos(2π seconds / cycle)`.
    Cosine { cycle: Cycle },
}

impl Term {
    /// One for each input of the model's network.
    pub(crate) fn all(model: &Model) -> Vec<Self> {
        model.features().into_iter().map(|feature| Self::new(model, feature.column, feature.form)).collect()
    }

    fn new(model: &Model, column: usize, form: Form) -> Self {
        let input = model.inputs()[column].name.clone();
        let plain = |name: String, reading: Reading, low: f64, two_valued: bool| Self {
            name,
            input: input.clone(),
            reading,
            missing: 0.0,
            limits: (low, 1.0),
            tail: 0.0,
            error_codes: model.error_codes(column).collect(),
            scale: 1.0,
            range: (low, 1.0),
            column,
            deviation: if two_valued { (1.0 - low) / 2.0 } else { 0.7 },
            two_valued,
        };
        let scaled = |reading: Reading, scale: Scale, limit: f64, standard: bool| {
            let limits = (scale.undo(-limit), scale.undo(limit));
            let (low, high) = model.range(column).unwrap_or(limits);
            Self {
                missing: scale.centre,
                limits,
                scale: if scale.spread > 0.0 { scale.spread } else { 1.0 },
                range: (low, high),
                deviation: if standard { 1.0 } else { 0.5 },
                // The variance is (high − mean)(mean − low) only if every value is at one end or the other.
                two_valued: standard && (scale.apply(low) * scale.apply(high) + 1.0).abs() < 1e-9,
                ..plain(input.clone(), reading, 0.0, false)
            }
        };
        let wave = |function: &str, cycle: Cycle| {
            format!("{function}({input} in its {})", ["day", "week", "year"][cycle as usize])
        };
        match form {
            Form::Number(scale) => Self {
                tail: model.tail() * scale.spread,
                ..scaled(
                    Reading::Number,
                    scale,
                    model.clip(),
                    model.learner().inputs != InputRange::Symmetric,
                )
            },
            Form::Elapsed(scale) => scaled(Reading::Time, scale, 1.0, false),
            Form::Level(level) => {
                plain(format!("{input}={level}"), Reading::Level { level: level.to_string() }, 0.0, true)
            }
            Form::Either(first, second) => {
                let levels = [first.to_string(), second.to_string()];
                plain(format!("{input} ({first} = -1, {second} = 1)"), Reading::Either { levels }, -1.0, true)
            }
            Form::Sine(cycle) => plain(wave("sin", cycle), Reading::Sine { cycle }, -1.0, false),
            Form::Cosine(cycle) => plain(wave("cos", cycle), Reading::Cosine { cycle }, -1.0, false),
        }
    }

    /// The value for which the learner sees `scaled`.
    pub(crate) fn unscale(&self, scaled: f64) -> f64 {
        Scale { centre: self.missing, spread: self.scale }.undo(scaled)
    }

    /// What the learner sees for `value`.
    pub(crate) fn rescale(&self, value: f64) -> f64 {
        (value - self.missing) / self.scale
    }

    /// The cell for which the term has `value`. The two differ only beyond the limits.
    pub(crate) fn cell(&self, value: f64) -> f64 {
        let near = value.clamp(self.limits.0, self.limits.1);
        if self.tail > 0.0 {
            near + (self.tail * ((value - near).abs() / self.tail).min(600.0).exp_m1()).copysign(value - near)
        } else {
            value
        }
    }

    /// How far the cell moves when the term moves by 1 from `value`.
    pub(crate) fn stretch(&self, value: f64) -> f64 {
        if self.tail > 0.0 {
            1.0 + (self.cell(value) - value.clamp(self.limits.0, self.limits.1)).abs() / self.tail
        } else {
            1.0
        }
    }

    /// The term's value for a `cell`.
    pub(crate) fn value(&self, cell: f64) -> f64 {
        let near = cell.clamp(self.limits.0, self.limits.1);
        if self.tail > 0.0 {
            near + (self.tail * ((cell - near).abs() / self.tail).ln_1p()).copysign(cell - near)
        } else {
            near
        }
    }

    /// The cell for a value, to the precision that something of size `step` calls for.
    pub(crate) fn show(&self, value: f64, step: f64) -> String {
        match self.reading {
            Reading::Time => moment(value, step / 4.0),
            _ => rounded(self.cell(value), step.min(self.scale) / 5.0),
        }
    }
}
