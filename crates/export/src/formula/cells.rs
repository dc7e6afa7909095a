//! From a row's cells to what a learner reads.

use std::f64::consts::{FRAC_PI_2, TAU};

use learner::theory::Part;
use pipeline::codes::{FILL, negative_codes};
use pipeline::tree::gain::Measure;
use pipeline::{Feature, Form, Kind, Model, Scale};

use crate::graph::{FAR, Fold, Vector, each, single};

const DAY: f64 = 86_400.0;
/// A column gets an origin if a float could be out by this many of its deviations.
const COARSEST: f64 = 2e-4;

/// What is read from a cell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    Value,
    Weekday,
    TimeOfDay,
    Hour,
    /// Days since 1970, modulo the mean year.
    DayOfMeanYear,
    /// By the calendar, from 1.
    DayOfYear,
    /// The start of the day.
    Date,
}

impl From<Measure> for Reading {
    fn from(measure: Measure) -> Self {
        match measure {
            Measure::Value => Self::Value,
            Measure::Weekday => Self::Weekday,
            Measure::TimeOfDay => Self::TimeOfDay,
            Measure::DayOfYear => Self::DayOfMeanYear,
        }
    }
}

impl From<Part> for Reading {
    fn from(part: Part) -> Self {
        match part {
            Part::Value => Self::Value,
            Part::Weekday => Self::Weekday,
            Part::Hour => Self::Hour,
            Part::DayOfYear => Self::DayOfYear,
            Part::Date => Self::Date,
        }
    }
}

pub struct Cells<'a> {
    pub model: &'a Model,
    pub origins: Vec<f64>,
    features: Vec<Feature>,
    /// With NaN for an error code too.
    cells: Vector,
}

/// The number that someone most likely wrote, to get this float.
pub fn decimal(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

impl<'a> Cells<'a> {
    pub fn of(model: &'a Model) -> Self {
        let (features, roles, columns) = (model.features(), model.roles(), 0..model.inputs().len());
        let mut scales = vec![None; columns.len()];
        for feature in &features {
            if let Form::Number(scale) = feature.form {
                scales[feature.column] = Some(scale);
            }
        }
        let origin = |column: usize| {
            let spanned = model
                .range(column)
                .map(|(low, high)| Scale { centre: low.midpoint(high), spread: (high - low) / 4.0 });
            let Some(Scale { centre, spread }) =
                scales[column].filter(|scale| scale.spread > 0.0).or(spanned)
            else {
                return 0.0;
            };
            let error = f64::from(single(centre).abs().next_up() - single(centre).abs()) / 2.0;
            match model.inputs()[column].kind {
                _ if !roles[column].is_used() => 0.0,
                // Whole weeks leave the weekday and the hour as they are.
                Kind::Time => (centre / (7.0 * DAY)).round() * 7.0 * DAY,
                Kind::Number if spread > 0.0 && error > COARSEST * spread => {
                    learner::cells::rounded_beside(centre, 10.0 * spread)
                }
                _ => 0.0,
            }
        };
        let origins = Vec::from_iter(columns.clone().map(origin));
        let given = Vector::cells(columns.len());

        // A far number is read as blank if it can only be a code. A float cannot tell the longest codes from round numbers.
        let is_exact = |code: &f64| decimal(single(*code)) == *code || f64::from(single(*code)) == *code;
        let sure = Vec::from_iter(negative_codes().into_iter().filter(is_exact));
        let screens =
            |column: usize| scales[column].filter(|_| model.tail() > 0.0 && roles[column].is_used());
        let own_codes = |column: usize| {
            let shifted = sure.iter().copied().filter(|code| {
                screens(column).is_some()
                    && origins[column] != 0.0
                    && single(code - origins[column]) != single(-origins[column])
            });
            let mut codes = Vec::from_iter(
                model.error_codes(column).chain(shifted).map(|code| single(code - origins[column])),
            );
            codes.dedup();
            Vec::from_iter(codes.into_iter().map(|code| (column, f64::from(code))))
        };
        let codes = Vec::from_iter(columns.clone().map(own_codes));
        let known = codes.concat();
        let mut is_code = given
            .pick(known.iter().map(|code| code.0))
            .equals(each(&known, |code| code.1))
            .fold(Fold::Largest, codes.iter().map(Vec::len));
        if columns.clone().any(|column| screens(column).is_some()) {
            let centres = each(columns.clone(), |column| {
                screens(column).map_or(0.0, |scale| scale.centre - origins[column])
            });
            let reaches =
                each(columns, |column| screens(column).map_or(FAR, |scale| model.clip() * scale.spread));
            let is_far = (&given - centres).abs().at_least(reaches);
            is_code = is_code + is_far * (given.abs().at_least(FILL) + given.is_among(sure));
        }
        Self { model, origins, features, cells: is_code.choose(f64::NAN, given) }
    }

    pub fn read(&self, columns: impl IntoIterator<Item = usize>) -> Vector {
        self.cells.pick(columns)
    }

    /// What a `reading` of a column has had taken off it.
    pub fn origin(&self, (column, reading): (usize, Reading)) -> f64 {
        if matches!(reading, Reading::Value | Reading::Date) { self.origins[column] } else { 0.0 }
    }

    /// The least float whose reading `passes` a test, which changes at about this `edge`. Rows often lie just on an edge,
    /// and must not be rounded across it.
    pub fn threshold(origin: f64, edge: f64, passes: impl Fn(f64) -> bool) -> f64 {
        let near = single(edge - origin);
        let meant = match origin + decimal(near) {
            _ if origin + f64::from(near) == edge => edge,
            sum => format!("{sum:.14e}").parse().unwrap_or(sum),
        };
        if passes(meant) { near } else { near.next_up() }.into()
    }

    /// Each reading of a column, with NaN for a blank.
    pub fn readings(&self, wanted: &[(usize, Reading)]) -> Vector {
        Vector::by_kind(
            wanted,
            |wanted| wanted.1,
            |reading, alike| {
                let cells = self.read(alike.iter().map(|wanted| wanted.0));
                let day = || (&cells / DAY).floor();
                let day_of = |period: f64, first: f64| {
                    (day() + each(alike, |wanted| (self.origins[wanted.0] / DAY - first).rem_euclid(period)))
                        .modulo(period)
                };
                match reading {
                    Reading::Value => cells,
                    Reading::Date => day() * DAY,
                    Reading::Weekday => (day() + 3.0).modulo(7.0),
                    Reading::TimeOfDay => cells.modulo(DAY),
                    Reading::Hour => (cells.modulo(DAY) / 3600.0).floor(),
                    Reading::DayOfMeanYear => day_of(365.2425, 0.0),
                    Reading::DayOfYear => {
                        let rest = |day: Vector, (length, most): (f64, f64)| {
                            &day - (day.or_if_blank(0.0) / length).floor().min(most) * length
                        };
                        [(36_524.0, 3.0), (1461.0, 24.0), (365.0, 3.0)]
                            .into_iter()
                            .fold(day_of(146_097.0, 11_323.0), rest)
                            + 1.0
                    }
                }
            },
        )
    }

    /// The learner's scaled inputs.
    pub fn scaled(&self) -> Vector {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        enum Sort {
            Number,
            Elapsed,
            Level,
            Wave,
        }
        let sort = |feature: &Feature| match feature.form {
            Form::Number(_) => Sort::Number,
            Form::Elapsed(_) => Sort::Elapsed,
            Form::Level(_) | Form::Either(..) => Sort::Level,
            Form::Sine(_) | Form::Cosine(_) => Sort::Wave,
        };
        Vector::by_kind(&self.features, sort, |sort, alike| {
            // Each sort of input has two constants.
            let constants = |&&Feature { column, ref form }: &&Feature| {
                let number = |level| {
                    self.model
                        .levels(column)
                        .iter()
                        .position(|known| known == level)
                        .map_or(f64::NAN, |at| at as f64)
                };
                match form {
                    Form::Number(scale) | Form::Elapsed(scale) => [
                        scale.centre - self.origins[column],
                        if scale.spread > 0.0 { scale.spread.recip() } else { 0.0 },
                    ],
                    Form::Level(level) => [f64::NAN, number(level)],
                    Form::Either(first, second) => [number(first), number(second)],
                    Form::Sine(cycle) | Form::Cosine(cycle) => {
                        let lead = if matches!(form, Form::Cosine(_)) { FRAC_PI_2 } else { 0.0 };
                        [
                            cycle.seconds(),
                            TAU * (self.origins[column] / cycle.seconds()).rem_euclid(1.0) + lead,
                        ]
                    }
                }
            };
            let (cells, all) = (
                self.read(alike.iter().map(|feature| feature.column)),
                Vec::from_iter(alike.iter().map(constants)),
            );
            let [a, b] = [0, 1].map(|at| each(&all, |constants| constants[at]));
            match sort {
                Sort::Number => self.compressed(&((cells - a) * b).or_if_blank(0.0)),
                Sort::Elapsed => ((cells - a) * b).or_if_blank(0.0).clamp(-1.0, 1.0),
                Sort::Level => cells.equals(b) - cells.equals(a),
                Sort::Wave => (cells.modulo(&a) / a * TAU + b).sin().or_if_blank(0.0),
            }
        })
    }

    fn compressed(&self, scaled: &Vector) -> Vector {
        let (limit, tail) = (self.model.clip(), self.model.tail());
        if tail == 0.0 {
            return scaled.clamp(-limit, limit);
        }
        let excess = ((scaled.abs().clamp(limit, FAR) - limit) / tail + 1.0).ln() * tail;
        scaled.clamp(-limit, limit) + scaled.at_least(0.0).choose(1.0, -1.0) * excess
    }
}
