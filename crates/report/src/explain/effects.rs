//! Each column's effect: the partial dependence of the whole model on it, over typical rows.

use learner::Task;
use pipeline::tree::gain::Measure;
use pipeline::{Cycle, Error, Kind, Model, Value};
use serde::Serialize;

use super::columns::{Column, FARTHEST};
use super::{largest, variation};

/// About the most multiplications to spend on a model's effects.
const BUDGET: f64 = 2e9;
/// The most points on a curve, and the most bars.
const MOST_POINTS: usize = 49;
const MOST_BARS: usize = 48;
/// However dear a prediction is, this many columns get an effect, over this many rows.
const FEWEST_COLUMNS: usize = 16;
const FEWEST_ROWS: usize = 4;
/// The most outputs that are drawn for one column.
const MOST_SHOWN: usize = 3;
/// A cycle is averaged out of a curve over time if the curve spans this many of them.
const MANY_CYCLES: f64 = 8.0;
/// Of a time's curves, one that spans less than this share of the whole effect is left out.
const FLAT: f64 = 0.01;
/// Stands for a level that the model does not know.
const UNKNOWN_LEVEL: &str = "\0\u{1}";
const DAY: f64 = 86_400.0;

/// The mean answer for typical rows when one column is set to each of its values.
///
/// An answer has the value of each target, or the probability of each class.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Effect {
    /// The column's name.
    pub input: String,
    /// The mean answer for the rows as they are.
    pub usual: Vec<f64>,
    /// One for a number. For a time, one for its course and one for each cycle, unless that is flat.
    pub curves: Vec<EffectCurve>,
    /// Levels, or whole numbers that are codes: those farthest from the usual answer first.
    pub levels: Vec<EffectBar>,
    /// How many weaker ones are left out.
    pub more_levels: usize,
    /// The answer for a level that is rare or new, if the column has over two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<Vec<f64>>,
    /// The answer for a blank, if that has an effect of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blank: Option<Vec<f64>>,
    #[serde(skip)]
    pub(crate) column: usize,
    #[serde(skip)]
    pub(crate) is_time: bool,
    /// The outputs that are worth drawing: at least one.
    #[serde(skip)]
    pub(crate) shown: Vec<usize>,
}

/// Answers along a number.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct EffectCurve {
    /// What is varied.
    pub measure: Measure,
    /// Its values, in ascending order.
    pub points: Vec<f64>,
    /// The answer at each.
    pub answers: Vec<Vec<f64>>,
}

/// The answer for one level.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct EffectBar {
    /// Its name.
    pub level: String,
    /// The answer.
    pub answer: Vec<f64>,
}

impl EffectCurve {
    /// One output at each point.
    pub(crate) fn of(&self, output: usize) -> impl Iterator<Item = f64> + Clone {
        self.answers.iter().map(move |answer| answer[output])
    }
}

impl Effect {
    /// One output of every answer.
    pub(crate) fn of(&self, output: usize) -> impl Iterator<Item = f64> + Clone {
        let curves = self.curves.iter().flat_map(|curve| &curve.answers);
        let bars = self.levels.iter().map(|bar| &bar.answer).chain(&self.other).chain(&self.blank);
        curves.chain(bars).map(move |answer| answer[output])
    }
}

/// The least and the greatest.
pub(crate) fn ends(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

/// How far apart those are.
pub(crate) fn span(values: impl Iterator<Item = f64>) -> f64 {
    let (low, high) = ends(values);
    (high - low).max(0.0)
}

/// Up to `most` positions below `count`, evenly spread from the first to the last.
pub(crate) fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let steps = count.min(most).saturating_sub(1).max(1);
    (0..count.min(most)).map(move |at| (at * (count - 1) + steps / 2) / steps)
}

/// Averages a model's answers over typical rows.
pub(super) struct Dependence<'a> {
    model: &'a Model,
    columns: Vec<Column<'a>>,
    rows: Vec<Vec<Value<'a>>>,
    /// How many columns the budget allows.
    most: usize,
}

impl<'a> Dependence<'a> {
    /// It keeps as many of the `rows` as it can afford for so many `used` columns.
    pub fn new(
        model: &'a Model,
        columns: Vec<Column<'a>>,
        mut rows: Vec<Vec<Value<'a>>>,
        used: usize,
    ) -> Self {
        let curves = (BUDGET / (variation::cost(model) * MOST_POINTS as f64)) as usize;
        rows.truncate((curves / used.max(1)).max(FEWEST_ROWS));
        Self { model, columns, most: (curves / rows.len().max(1)).max(FEWEST_COLUMNS), rows }
    }

    /// The effects of the columns that have any importance, the most important first.
    pub fn effects(&self, importances: &[f64]) -> Result<Vec<Effect>, Error> {
        let leaders = largest(importances.iter().copied(), self.most).into_iter();
        let leaders = leaders.filter(|&column| importances[column] > 0.0);
        leaders.map(|column| self.effect(&self.columns[column])).collect()
    }

    /// The mean answer when each row's cell of a column gives way to a `new` one.
    pub fn answer<'v>(&self, column: usize, new: impl Fn(Value<'a>) -> Value<'v>) -> Result<Vec<f64>, Error> {
        let (mut batch, mut mean) = (self.model.batch(), vec![0.0; self.model.network().shape().outputs]);
        for row in &self.rows {
            let mut cells: Vec<Value<'_>> = row.clone();
            cells[column] = new(row[column]);
            batch.push(&cells)?;
        }
        for prediction in batch.predict_apart()? {
            for (mean, value) in
                mean.iter_mut().zip(prediction.values.iter().chain(&prediction.probabilities))
            {
                *mean += value.clamp(-FARTHEST, FARTHEST) / self.rows.len() as f64;
            }
        }
        Ok(mean)
    }

    /// The mean answer when a measure of a column is at `point`.
    pub fn answer_at(&self, column: usize, measure: Measure, point: f64) -> Result<Vec<f64>, Error> {
        let range = self.columns[column].range;
        self.answer(column, |cell| match (cell, range) {
            (Value::Time(time), Some(range)) => Value::Time(moved(time, measure, point, range)),
            _ => Value::Number(point),
        })
    }

    fn effect(&self, column: &Column<'a>) -> Result<Effect, Error> {
        let (model, at) = (self.model, column.position);
        let curve = |(measure, points): (Measure, Vec<f64>)| {
            let answers = points.iter().map(|&point| self.answer_at(at, measure, point));
            Ok(EffectCurve { measure, answers: answers.collect::<Result<_, Error>>()?, points })
        };
        let bar = |cell: Value<'a>| {
            let level = match cell {
                Value::Text(level) => level.to_owned(),
                code => code.number("")?.to_string(),
            };
            Ok(EffectBar { level, answer: self.answer(at, |_| cell)? })
        };
        let levels: Vec<_> = self.groups(column).into_iter().map(bar).collect::<Result<_, Error>>()?;
        let answer = |wanted: bool, cell: Value<'a>| wanted.then(|| self.answer(at, |_| cell)).transpose();
        let mut effect = Effect {
            input: model.inputs()[at].name.clone(),
            usual: self.answer(at, |cell| cell)?,
            curves: self.grids(column).into_iter().map(curve).collect::<Result<_, Error>>()?,
            more_levels: column.groups().saturating_sub(levels.len()),
            levels,
            other: answer(column.levels.len() > 2, UNKNOWN_LEVEL.into())?,
            blank: answer(column.has_blank_effect(), Value::Missing)?,
            column: at,
            is_time: column.kind == Kind::Time,
            shown: Vec::new(),
        };
        effect.shown = match (model.task(), effect.usual.len()) {
            (Task::Regress, targets) => (0..targets.min(MOST_SHOWN)).collect(),
            // One class says all, and the rarer is usually the one that is looked for.
            (Task::Classify, 2) => largest(model.class_frequencies().iter().map(|share| -share), 1),
            (Task::Classify, classes) => {
                largest((0..classes).map(|class| span(effect.of(class))), MOST_SHOWN)
            }
        };
        let moves = |curve: &EffectCurve| {
            effect.shown.iter().any(|&at| span(curve.of(at)) > FLAT * span(effect.of(at)))
        };
        if effect.curves.iter().any(moves) {
            effect.curves = effect.curves.iter().filter(|curve| moves(curve)).cloned().collect();
        }
        let leading = if model.task() == Task::Regress { &effect.shown[..1] } else { &effect.shown };
        let strength = |bar: &EffectBar| {
            leading.iter().map(|&at| (bar.answer[at] - effect.usual[at]).abs()).sum::<f64>()
        };
        effect.levels.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        Ok(effect)
    }

    /// The levels or codes that get a bar: all, or else the strongest and some common ones.
    fn groups(&self, column: &Column<'a>) -> Vec<Value<'a>> {
        let width = self.model.auto().map_or(0, |auto| auto.trees.additive.base.len());
        let mut cells =
            column.strongest(if column.levels.is_empty() { MOST_BARS } else { MOST_BARS * 3 / 4 }, width);
        for level in column.levels.iter().map(|level| Value::Text(level)).take(MOST_BARS) {
            if cells.len() < MOST_BARS && !cells.contains(&level) {
                cells.push(level);
            }
        }
        cells
    }

    /// Each measure that gets a curve, with its points. Knots and ranges are rounded so as to show no one row.
    fn grids(&self, column: &Column<'a>) -> Vec<(Measure, Vec<f64>)> {
        let even = |(low, high): (f64, f64), count: usize| {
            Vec::from_iter((0..count).map(|at| low + (high - low) * (at as f64 / (count - 1) as f64)))
        };
        let reads_terms = self.model.blend().recent().is_some()
            || self.model.auto().is_none_or(|auto| auto.gaussians.is_some());
        let has = |cycle: Cycle| reads_terms && column.cycles.contains(&cycle);
        let two_valued = column.number.as_ref().is_some_and(|(_, term)| term.two_valued);
        let grid = |measure: Measure| {
            let points = match (column.knots(measure), measure) {
                (Some(knots), _) => spread(knots.len(), MOST_POINTS).map(|at| knots[at]).collect(),
                (_, Measure::Value) if reads_terms && !column.places.is_empty() => even(
                    column.range.filter(|(low, high)| low < high)?,
                    if two_valued { 2 } else { MOST_POINTS },
                ),
                (_, Measure::Weekday) if has(Cycle::Week) => even((0.0, 6.0), 7),
                (_, Measure::TimeOfDay) if has(Cycle::Day) => even((0.0, DAY * 23.0 / 24.0), 24),
                (_, Measure::DayOfYear) if has(Cycle::Year) => even((0.0, 360.0), 25),
                _ => return None,
            };
            Some((measure, points))
        };
        let measures = [Measure::Value, Measure::Weekday, Measure::TimeOfDay, Measure::DayOfYear];
        measures.into_iter().filter(|_| column.kind != Kind::Text).filter_map(grid).collect()
    }
}

/// A moment whose `measure` is about `point`, and whose other measures are as near those of `time` as can be.
fn moved(time: f64, measure: Measure, point: f64, (low, high): (f64, f64)) -> f64 {
    let [day, week, year] = [Cycle::Day, Cycle::Week, Cycle::Year].map(Cycle::seconds);
    let by_whole = |period: f64, distance: f64| time + period * (distance / period).round();
    let distance = point - measure.read(time);
    let (moved, period) = match measure {
        Measure::Value => match [week, day].into_iter().find(|period| high - low >= MANY_CYCLES * period) {
            Some(period) if (low..=high).contains(&point) => (by_whole(period, distance), period),
            Some(period) => return by_whole(period, distance),
            None => return point,
        },
        Measure::Weekday => (time + distance * day, week),
        Measure::TimeOfDay => (time + distance, day),
        Measure::DayOfYear => (by_whole(week, distance * day), week * (year / week).round()),
    };
    [moved, moved + period, moved - period]
        .into_iter()
        .find(|time| (low..=high).contains(time))
        .unwrap_or(moved)
}
