//! The rules of `scorecard`, `rules` and `kbann`, drawn.

use learner::theory::{Check, Form, Test};
use pipeline::text::{markup, shortened};
use pipeline::{Kind, StatedRule, StatedRules};

use super::learnt::{fit_chart, rule_section};
use super::{Report, bars, paragraph};
use crate::chart::colour;

/// The most conditions that are drawn over the data. Any more are given in words alone.
const MOST_DRAWN: usize = 150;

impl Report<'_> {
    pub(super) fn stated(&self, stated: &StatedRules) -> String {
        let legend = paragraph("", &stated.legend.join(" ").replace('`', "\""));
        let is_card = stated.form == Form::Scorecard;
        let card = if is_card { self.card(stated) } else { String::new() };
        let drawing = "Each curve is a condition's fit, from 0 to 1. Behind it are the scored rows in grey, and in colour those that the rule covers.";
        let mut drawn = 0;
        let section = |(at, rule): (usize, &StatedRule)| {
            let hue = if is_card { usize::from(self.lead(at) < 0.0) } else { rule.class.unwrap_or(0) };
            let tests = rule.conditions.iter().map(|(_, test)| test.as_ref());
            drawn += rule.conditions.len();
            // `AT LEAST` is one clause for all its items.
            let is_drawn = drawn <= MOST_DRAWN && rule.clauses.len() == rule.conditions.len() + 1;
            let drawings = tests
                .map(|test| test.filter(|_| is_drawn).map(|test| self.fit_of(at, test, stated.form, hue)))
                .chain([None]);
            let (last, conditions) = rule.clauses.split_last()?;
            let figures = conditions
                .iter()
                .zip(drawings)
                .map(|((keyword, words), drawing)| (&**keyword, &**words, drawing.unwrap_or_default()));
            Some(rule_section(at, hue, &rule.remark(), figures, (&last.0, &last.1)))
        };
        let sections: Vec<_> =
            stated.rules[..self.summary.rules().len()].iter().enumerate().filter_map(section).collect();
        let sections = paragraph("aside", drawing) + &super::learnt::folded(&sections);
        if is_card {
            format!(
                "<h2>Scorecard</h2>{legend}{card}<details><summary>Each rule over the data</summary>{sections}</details>"
            )
        } else {
            format!("<h2>Rules</h2>{legend}{sections}")
        }
    }

    /// A rule's largest points.
    fn lead(&self, rule: usize) -> f64 {
        self.summary.rules()[rule]
            .weights
            .iter()
            .copied()
            .max_by(|a, b| a.abs().total_cmp(&b.abs()))
            .unwrap_or(0.0)
    }

    /// The start, and then each rule with a bar for its points.
    fn card(&self, stated: &StatedRules) -> String {
        let count = self.summary.rules().len();
        let largest = (0..count).map(|at| self.lead(at).abs()).fold(f64::MIN_POSITIVE, f64::max);
        let line = |at: usize| {
            let (rule, lead) = (&stated.rules[at], if at < count { self.lead(at) } else { 0.0 });
            let words = |(keyword, words): &(String, String)| format!("<b>{keyword}</b> {}", markup(words));
            let conditions = match &rule.clauses[..] {
                [(keyword, _)] => format!("<b>{keyword}</b>"),
                clauses => Vec::from_iter(clauses[..clauses.len() - 1].iter().map(words)).join(" "),
            };
            let length = 50.0 * lead.abs() / largest;
            let bar = format!(
                r#"<div class="bar" style="margin-left:{:.1}%;width:{length:.1}%;background:{}"></div>"#,
                if lead < 0.0 { 50.0 - length } else { 50.0 },
                colour(usize::from(lead < 0.0))
            );
            let (points, remark) = (markup(&rule.conclusion), markup(&rule.remark()));
            format!(
                r#"<div class="line"><span>{conditions}</span><b>{points}</b><span class="axis">{bar}</span><small>{remark}</small></div>"#
            )
        };
        format!(
            r#"<div class="card">{}</div>"#,
            (count..stated.rules.len()).chain(0..count).map(line).collect::<String>()
        )
    }

    fn fit_of(&self, rule: usize, test: &Test, form: Form, hue: usize) -> String {
        let fit = |value: f64| {
            if form == Form::Competing { test.soft_log_fit(value).exp() } else { test.fit(value) }
        };
        let rows = self.drawn.iter().map(|row| (test.read(&row.cells), row.covers[rule]));
        if let Check::Among { values, blank, negated } = &test.check {
            let named =
                values.iter().take(8).map(|&value| (shortened(&self.model.value_of(test, value), 14), value));
            let cases = named
                .chain(blank.then(|| ("blank".into(), f64::NAN)))
                .chain([("other".into(), f64::INFINITY)]);
            let bar = |(name, value): (String, f64)| (name, fit(value), format!("fit {:.2}", fit(value)));
            return if *negated || values.len() > 1 || test.floor > 0.0 {
                bars(colour(hue), cases.map(bar))
            } else {
                String::new()
            };
        }
        // The far tails would squeeze the edge out of sight.
        let mut values: Vec<_> =
            rows.clone().map(|(value, _)| value).filter(|value| !value.is_nan()).collect();
        values.sort_unstable_by(f64::total_cmp);
        let (Check::Edge { at, .. } | Check::About { centre: at, .. }) = test.check else {
            return String::new();
        };
        let end =
            |share: usize| values.get(values.len().saturating_sub(1) * share / 100).copied().unwrap_or(at);
        let margin = (end(99) - end(1)).max(test.width()) / 20.0;
        let range = (end(1).min(at - margin), end(99).max(at + margin));
        let is_time =
            self.model.inputs()[test.input].kind == Kind::Time && test.part == learner::theory::Part::Value;
        fit_chart(range, rows.filter(|(value, _)| !value.is_nan()), fit, hue).times(is_time).to_svg()
    }
}
