//! Where a row's cell lies on its column's effect.

use pipeline::{Error, Value};
use serde::Serialize;

use super::effects::{Dependence, ends, span, spread};
use super::sketch::{CURVE_WIDTH, block};
use super::wording::measured;
use super::{Effect, Measure, Summary};

/// A cell's place on an [`Effect`], for the predicted class or the first target.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Place {
    /// The curve that it is placed on: for a time, the one that moves most. There is none for a level or a blank.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measure: Option<Measure>,
    /// The mean answer for typical rows that are given this cell.
    pub answer: f64,
    /// The least and the greatest answer of the effect.
    pub range: (f64, f64),
    /// The effect as a line of text, with the cell marked.
    #[serde(skip)]
    pub(super) text: String,
}

impl Place {
    pub(super) fn new(
        summary: &Summary,
        dependence: &Dependence<'_>,
        effect: &Effect,
        cell: Value<'_>,
        output: usize,
    ) -> Result<Self, Error> {
        let number = cell.number("").ok().filter(|number| !number.is_nan() && effect.levels.is_empty());
        let steepest = effect.curves.iter().max_by(|a, b| span(a.of(output)).total_cmp(&span(b.of(output))));
        let on_curve = steepest.zip(number).map(|(curve, number)| (curve, curve.measure.read(number)));
        let (answer, mut heights, at, over) = if let Some((curve, point)) = on_curve {
            let drawn = spread(curve.points.len(), CURVE_WIDTH).filter(|&at| curve.points[at] != point);
            let labels = curve.labels([0, curve.points.len() - 1].into_iter(), effect.is_time);
            (
                dependence.answer_at(effect.column, curve.measure, point)?[output],
                drawn.clone().map(|at| curve.answers[at][output]).collect(),
                drawn.filter(|&at| curve.points[at] < point).count(),
                format!("{} from {}", measured(&effect.input, curve.measure), labels.join(" to ")),
            )
        } else {
            let answer = dependence.answer(effect.column, |_| cell)?[output];
            let mut sorted: Vec<_> = effect.of(output).filter(|&other| other != answer).collect();
            sorted.sort_by(f64::total_cmp);
            let heights: Vec<_> = spread(sorted.len(), CURVE_WIDTH).map(|at| sorted[at]).collect();
            let at = heights.partition_point(|&other| other < answer);
            (answer, heights, at, format!("{}, in order of effect", effect.input))
        };
        heights.insert(at, answer);
        let range = on_curve.map_or_else(|| ends(effect.of(output)), |(curve, _)| ends(curve.of(output)));
        let scale = (range.0.min(answer), range.1.max(answer));
        let mark = |(position, &height): (usize, &f64)| match block(height, scale) {
            block if position == at => format!("[{block}]"),
            block => block.to_string(),
        };
        let drawing: String = heights.iter().enumerate().map(mark).collect();
        let [here, low, high] =
            [answer, range.0, range.1].map(|value| summary.answer_text(effect, output, value));
        let (name, width) = (summary.answer_name(output), CURVE_WIDTH + "[ ]".len());
        let text = format!("{drawing:<width$}  {over}: {name} {low} to {high}, here {here}");
        Ok(Self { measure: on_curve.map(|(curve, _)| curve.measure), answer, range, text })
    }
}
