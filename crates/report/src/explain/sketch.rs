//! Effects as text: small tables, with curves and bars drawn in block characters.

use std::fmt::{self, Formatter};

use learner::Task;
use pipeline::text::{counted, printable, rounded, shortened};

use super::effects::{ends, span, spread};
use super::wording::{measured, point};
use super::{Effect, EffectCurve, Summary};

const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The most characters in a curve, in a bar, and in a name.
pub(super) const CURVE_WIDTH: usize = 19;
const BAR_WIDTH: f64 = 12.0;
const NAME_WIDTH: usize = 28;
/// The most points of a curve that are given in figures. Dates are wider.
const FIGURES: usize = 7;
const DATE_FIGURES: usize = 4;
/// Figures tell apart this many steps from an effect's least answer to its greatest.
const STEPS: f64 = 30.0;

/// An effect is drawn to its own scale, so that of an input with less importance than this would mislead.
const SLIGHT: f64 = 0.01;

/// The block whose height shows where `value` lies from `low` to `high`.
pub(super) fn block(value: f64, (low, high): (f64, f64)) -> char {
    BLOCKS[(((value - low) / (high - low) * BLOCKS.len() as f64) as usize).min(BLOCKS.len() - 1)]
}

impl EffectCurve {
    /// The points at these positions, each as exactly as tells it from its neighbours on the curve.
    pub(crate) fn labels(&self, positions: impl Iterator<Item = usize>, is_time: bool) -> Vec<String> {
        let label = |at: usize| {
            let near = &self.points[at.saturating_sub(1)..self.points.len().min(at + 2)];
            let gap = near.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::MAX, f64::min);
            point(self.points[at], self.measure, is_time, if is_time { 2.0 * gap } else { gap / 2.0 })
        };
        positions.map(label).collect()
    }
}

impl Summary {
    /// What effects are given in.
    pub(crate) fn effects_legend(&self) -> String {
        let answer = if self.task == Task::Classify { "probability" } else { "prediction" };
        format!("the mean {answer} for typical rows, as one input at a time is set to each value")
    }

    /// How many of the first `most` effects are worth showing unasked.
    pub(crate) fn main_effects(&self, most: usize) -> usize {
        self.effects
            .iter()
            .take(most)
            .filter(|effect| self.inputs[effect.column].importance >= SLIGHT)
            .count()
    }

    /// The target or the class of an output.
    pub(crate) fn answer_name(&self, output: usize) -> &str {
        let names = if self.task == Task::Classify { &self.labels } else { &self.targets };
        names.get(output).map_or("", |name| name)
    }

    /// One output of an answer, as exactly as the effect's size calls for.
    pub(crate) fn answer_text(&self, effect: &Effect, output: usize, value: f64) -> String {
        let step = span(effect.of(output)) / STEPS;
        match self.task {
            Task::Classify => format!("{}%", rounded(100.0 * value, (100.0 * step).clamp(0.01, 1.0))),
            Task::Regress => rounded(value, step.max(value.abs() / 1e6)),
        }
    }

    /// The bars of an effect: up to `most` levels, any other level, and a blank.
    pub(crate) fn bars<'e>(&self, effect: &'e Effect, most: usize) -> Vec<(&'e str, &'e [f64])> {
        let levels = effect.levels.iter().take(most).map(|bar| (&bar.level[..], &bar.answer[..]));
        let other = effect.other.iter().map(|answer| ("(rare or new)", &answer[..]));
        levels.chain(other).chain(effect.blank.iter().map(|answer| ("(blank)", &answer[..]))).collect()
    }

    pub(super) fn write_effects(&self, f: &mut Formatter<'_>, columns: usize, levels: usize) -> fmt::Result {
        if !self.effects.is_empty() {
            writeln!(f, "\nEffects: {}.", self.effects_legend())?;
        }
        for effect in self.effects.iter().take(columns) {
            for (at, curve) in effect.curves.iter().enumerate() {
                write_table(f, &self.curve_table(effect, curve, at == 0 && effect.levels.is_empty()))?;
            }
            if effect.curves.is_empty() || !effect.levels.is_empty() {
                write_table(f, &self.bar_table(effect, levels))?;
                let rest = effect.levels.len().saturating_sub(levels) + effect.more_levels;
                if rest > 0 {
                    writeln!(f, "    … and {}", counted(rest, "more level"))?;
                }
            }
        }
        match self.effects.len().saturating_sub(columns) {
            0 => Ok(()),
            rest => writeln!(f, "\n  … and {}", counted(rest, "lesser effect")),
        }
    }

    fn curve_table(&self, effect: &Effect, curve: &EffectCurve, with_blank: bool) -> Vec<Line> {
        let has_dates = effect.is_time && curve.measure == super::Measure::Value;
        let positions = spread(curve.points.len(), if has_dates { DATE_FIGURES } else { FIGURES });
        let blank = effect.blank.as_ref().filter(|_| with_blank);
        let mut labels = curve.labels(positions.clone(), effect.is_time);
        labels.extend(blank.map(|_| "(blank)".to_owned()));
        let line = |&output: &usize| {
            let answers = positions.clone().map(|at| &curve.answers[at]).chain(blank);
            let range = ends(effect.of(output));
            Line {
                name: self.answer_name(output).to_owned(),
                figures: answers.map(|answer| self.answer_text(effect, output, answer[output])).collect(),
                drawing: spread(curve.points.len(), CURVE_WIDTH)
                    .map(|at| block(curve.answers[at][output], range))
                    .collect(),
            }
        };
        let name = measured(&shortened(&effect.input, NAME_WIDTH), curve.measure);
        [Line { name, figures: labels, drawing: String::new() }]
            .into_iter()
            .chain(effect.shown.iter().map(line))
            .collect()
    }

    fn bar_table(&self, effect: &Effect, most: usize) -> Vec<Line> {
        let first = effect.shown.first().copied().unwrap_or(0);
        let (low, high) = ends(effect.of(first));
        let line = |(name, answer): (&str, &[f64])| Line {
            name: name.to_owned(),
            figures: effect
                .shown
                .iter()
                .map(|&output| self.answer_text(effect, output, answer[output]))
                .collect(),
            drawing: "■"
                .repeat(1 + ((BAR_WIDTH - 1.0) * (answer[first] - low) / (high - low)).round() as usize),
        };
        let names =
            effect.shown.iter().map(|&output| shortened(&printable(self.answer_name(output)), NAME_WIDTH));
        let head = Line {
            name: shortened(&effect.input, NAME_WIDTH),
            figures: names.collect(),
            drawing: String::new(),
        };
        [head].into_iter().chain(self.bars(effect, most).into_iter().map(line)).collect()
    }
}

struct Line {
    name: String,
    figures: Vec<String>,
    drawing: String,
}

/// The first line is the heading, and the others are indented.
fn write_table(f: &mut Formatter<'_>, lines: &[Line]) -> fmt::Result {
    let name = |(at, line): (usize, &Line)| match at {
        0 => printable(&line.name).into_owned(),
        _ => format!("  {}", shortened(&printable(&line.name), NAME_WIDTH)),
    };
    let names: Vec<_> = lines.iter().enumerate().map(name).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    writeln!(f)?;
    for (name, line) in names.iter().zip(lines) {
        let mut text = format!("  {name:<width$}");
        for (at, figure) in line.figures.iter().enumerate() {
            let width = lines.iter().map(|line| line.figures[at].chars().count()).max().unwrap_or(0);
            text += &format!("  {figure:>width$}");
        }
        writeln!(f, "{}", format!("{text}  {}", line.drawing).trim_end())?;
    }
    Ok(())
}
