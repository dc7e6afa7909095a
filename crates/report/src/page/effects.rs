//! Each column's effect, as curves or bars.

use learner::Task;
use pipeline::text::{counted, markup, shortened};

use super::{Report, paragraph, row};
use crate::chart::{Chart, Layer, colour};
use crate::explain::{Effect, EffectCurve, Measure, ends, measured};

/// Effects past the first few are folded away, and those past the most are left out.
const OPEN_EFFECTS: usize = 12;
const MOST_EFFECTS: usize = 60;
const MOST_BARS: usize = 12;
/// The size of a chart, of which three fit side by side.
const SIZE: (u32, u32) = (340, 220);
/// The pixels that the longest bar may take.
const BAR_TRACK: f64 = 120.0;

impl Report<'_> {
    pub(super) fn effects(&self) -> String {
        let effects = &self.summary.effects;
        if effects.is_empty() {
            return String::new();
        }
        let drawn = |effects: &[Effect]| row(effects.iter().map(|effect| self.effect(effect)));
        let (open, rest) =
            effects[..effects.len().min(MOST_EFFECTS)].split_at(self.summary.main_effects(OPEN_EFFECTS));
        let folded = match rest.len() {
            0 => String::new(),
            count => format!(
                "<details><summary>{}</summary>{}</details>",
                counted(count, "lesser effect"),
                drawn(rest)
            ),
        };
        let about = format!(
            "Each shows {}. A bar starts at the answer for those rows as they are. Each chart has a scale of its own.",
            self.summary.effects_legend()
        );
        format!("<h2>Effects</h2>{}{}{folded}", paragraph("", &about), drawn(open))
    }

    fn effect(&self, effect: &Effect) -> String {
        // Classes share an axis, but each target has units of its own.
        let together = if self.summary.task == Task::Classify { effect.shown.len().max(1) } else { 1 };
        let mut blocks = String::new();
        for outputs in effect.shown.chunks(together) {
            blocks.extend(effect.curves.iter().map(|curve| self.curve(effect, curve, outputs)));
            if effect.curves.is_empty() || !effect.levels.is_empty() {
                blocks += &self.level_bars(effect, outputs);
            }
        }
        blocks
    }

    fn curve(&self, effect: &Effect, curve: &EffectCurve, outputs: &[usize]) -> String {
        let summary = &self.summary;
        let classifies = summary.task == Task::Classify;
        let (x_label, x_unit, x_start) = match curve.measure {
            Measure::Value => ("", 1.0, 0.0),
            Measure::Weekday => ("1 is Monday, and 7 is Sunday", 1.0, 1.0),
            Measure::TimeOfDay => ("hour", 3600.0, 0.0),
            Measure::DayOfYear => ("day", 1.0, 1.0),
        };
        let (y_label, y_unit) =
            if classifies { ("probability (%)", 100.0) } else { (summary.answer_name(outputs[0]), 1.0) };
        let xs = curve.points.iter().map(|point| x_start + point / x_unit);
        let mut chart = Chart::new(&measured(&effect.input, curve.measure))
            .size(SIZE.0, SIZE.1)
            .labels(x_label, y_label)
            .times(effect.is_time && curve.measure == Measure::Value);
        for &output in outputs {
            let (name, hue) = if classifies { (summary.answer_name(output), output) } else { ("", 0) };
            chart = chart.with(
                Layer::line(xs.clone().zip(curve.of(output).map(|y| y * y_unit))).named(name).colour(hue),
            );
            if let Some(blank) = &effect.blank {
                let line = Layer::line(xs.clone().map(|x| (x, blank[output] * y_unit))).colour(hue).dashed();
                chart = chart.with(line.named(if Some(&output) == outputs.last() { "if blank" } else { "" }));
            }
        }
        chart.to_svg()
    }

    /// Bars for the first of the `outputs`, and figures for them all.
    fn level_bars(&self, effect: &Effect, outputs: &[usize]) -> String {
        let (summary, first) = (&self.summary, outputs[0]);
        let usual = effect.usual[first];
        let (low, high) = ends(effect.of(first).chain([usual]));
        let pixel = |value: f64| BAR_TRACK * (value - low) / (high - low).max(f64::MIN_POSITIVE);
        let bars = summary.bars(effect, MOST_BARS);
        let line = |&(name, answer): &(&str, &[f64])| {
            let (left, right) = (pixel(answer[first].min(usual)), pixel(answer[first].max(usual)));
            let bar = format!(
                r#"<svg width="{}" height="11" aria-hidden="true"><rect x="{left:.1}" width="{:.1}" height="11" fill="{}"/></svg>"#,
                BAR_TRACK + 1.0,
                (right - left).max(1.0),
                colour(usize::from(answer[first] < usual)),
            );
            let figure =
                |&output: &usize| format!("<td>{}</td>", summary.answer_text(effect, output, answer[output]));
            let figures: String = outputs.iter().map(figure).collect();
            format!("<tr><td>{}</td><td>{bar}</td>{figures}</tr>", markup(&shortened(name, 24)))
        };
        let heading =
            |&output: &usize| format!("<th>{}</th>", markup(&shortened(summary.answer_name(output), 16)));
        let rest = match effect.levels.len().saturating_sub(MOST_BARS) + effect.more_levels {
            0 => String::new(),
            rest => format!("<small>and {}</small>", counted(rest, "more level")),
        };
        format!(
            r#"<div class="effect"><table><tr><th colspan="2">{}</th>{}</tr>{}</table>{rest}</div>"#,
            markup(&shortened(&effect.input, 40)),
            outputs.iter().map(heading).collect::<String>(),
            bars.iter().map(line).collect::<String>(),
        )
    }
}
