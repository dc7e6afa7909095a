//! What the model has learnt, and how that went.

use learner::Task;

use super::{Report, bars, paragraph, row, table};
use crate::chart::{Chart, Layer, colour};
use crate::explain::{Condition, Reading};
use pipeline::Stretch;
use pipeline::text::{counted, markup, percent, rounded, shortened};

const MOST_INPUTS: usize = 16;
const MOST_UNITS: usize = 12;
const MOST_RULES: usize = 64;
/// Rules past this many are folded away, and so are not in the way of what follows.
const OPEN_RULES: usize = 12;
const BINS: usize = 24;

impl Report<'_> {
    pub(super) fn inputs(&self) -> String {
        let inputs = self.summary.ranked_inputs();
        let top = inputs.first().map_or(1.0, |input| input.importance.max(1e-300));
        let shown = inputs.iter().take(MOST_INPUTS);
        let shown = shown
            .map(|input| (shortened(&input.name, 48), input.importance / top, percent(input.importance)));
        let mut about =
            format!("It uses {} of {}.", inputs.len(), counted(self.summary.inputs.len() as u64, "input"));
        about += " Each bar is an input's share of how far the answer moves when one input at a time varies.";
        if inputs.len() > MOST_INPUTS {
            about += &format!(" These {MOST_INPUTS} matter most.");
        }
        let notes: String = self.summary.notes(40).iter().map(|note| paragraph("aside", note)).collect();
        format!("<h2>Inputs</h2>{}{}{notes}", paragraph("", &about), bars(colour(0), shown))
    }

    pub(super) fn network(&self) -> String {
        let summary = &self.summary;
        let (units, outputs) = (summary.network.order.len(), summary.network.coefficients.len());
        let among = |all: usize, most: usize, which: &str| match all > most {
            true => paragraph("aside", &format!("These are the {most} {which} of {all}.")),
            false => String::new(),
        };
        if let Some(stated) = &summary.stated {
            self.stated(stated)
        } else if !summary.rules().is_empty() {
            let drawing = "Each curve is a condition's fit, from 0 to 1. Behind it are the scored rows in grey, \
                and in colour those that this rule fits best.";
            let shown = summary.main_rules(MOST_RULES);
            let rules = folded(&Vec::from_iter(shown.iter().map(|&rule| self.rule(rule))));
            let legend = paragraph("", &summary.legend().join(" ")) + &paragraph("aside", drawing);
            format!("<h2>Rules</h2>{legend}{}{rules}", among(units, MOST_RULES, "that cover most"))
        } else if units > 0 {
            let lines = (0..units.min(MOST_UNITS))
                .map(|unit| vec![(unit + 1).to_string(), summary.unit_text(unit, 5)]);
            let say = summary.mix.map(|mix| {
                format!(
                    "These Gaussians give {} of each answer, and the trees the rest.",
                    percent(mix.weight)
                )
            });
            let say = say.map(|say| paragraph("", &say)).unwrap_or_default();
            format!(
                "<h2>Units</h2>{say}{}{}",
                among(units, MOST_UNITS, "heaviest"),
                table("words", &[], lines)
            )
        } else if summary.trees.is_some() || outputs == 0 {
            String::new()
        } else {
            let formula = |output: usize| {
                let lines = summary.linear_terms(output, MOST_INPUTS).into_iter();
                let lines = lines.map(|(coefficient, term)| vec![coefficient, shortened(&term, 48)]);
                table("words", &[&shortened(&summary.output_name(output), 48), ""], lines)
            };
            let formulas = row((0..outputs.min(MOST_UNITS)).map(formula));
            format!("<h2>Coefficients</h2>{}{formulas}", among(outputs, MOST_UNITS, "first outputs"))
        }
    }

    fn rule(&self, at: usize) -> String {
        let rules = self.summary.rules();
        let rule = &rules[at];
        // Rules are in order of class, so neighbouring classes differ in colour.
        let hue = rules[..=at].chunk_by(|a, b| a.label == b.label).count() - 1;
        let clauses = rule.clauses(self.summary.conditions_shown() + 1);
        let figures = clauses.iter().enumerate().map(|(position, clause)| {
            let set = rule.conditions.get(position).filter(|condition| condition.text == *clause);
            (
                if position == 0 { "IF" } else { "AND" },
                &**clause,
                set.map(|condition| self.membership(at, condition, hue)).unwrap_or_default(),
            )
        });
        rule_section(at, hue, &rule.record(), figures, ("THEN", &rule.conclusion))
    }

    /// A condition's membership function, over histograms of all the rows and of the rule's own.
    fn membership(&self, rule: usize, condition: &Condition, hue: usize) -> String {
        let term = &self.summary.terms[condition.term];
        let (low, high) = term.range;
        if term.two_valued {
            let names = match &term.reading {
                Reading::Level { level } => ["other".to_owned(), level.clone()],
                Reading::Either { levels } => levels.clone(),
                _ => [low, high].map(|end| rounded(end, (high - low) / 1e6)),
            };
            let fits = names.iter().zip([low, high].map(|end| condition.fit(end).1));
            return bars(
                colour(hue),
                fits.map(|(name, fit)| (shortened(name, 12), fit, format!("fit {fit:.2}"))),
            );
        }
        let range = (low.max(term.limits.0), high.min(term.limits.1));
        let rows = self.drawn.iter().map(|row| {
            (term.unscale(row.x[condition.term]), row.rule == Some(self.summary.network.order[rule]))
        });
        let mut chart =
            fit_chart(range, rows, |value| condition.fit(value).1, hue).times(term.reading == Reading::Time);
        if condition.half_interval > 0.0 {
            chart = chart.with(curve(range, |value| condition.fit(value).0).colour(hue).dashed());
        }
        chart.to_svg()
    }

    pub(super) fn history(&self) -> String {
        // A table is fitted at once by the learners of stated rules, so their rows were not predicted on the way.
        if self.summary.stated.is_some() && self.model.options().order != pipeline::Order::Live {
            return String::new();
        }
        let history = self.model.history();
        let rows =
            |stretches: &[Stretch]| stretches.iter().map(|stretch| stretch.tally.rows()).sum::<u64>() as f64;
        // An error rate over a handful of rows is mostly noise.
        let joined = (12.0 * history.len() as f64 / rows(&history).max(1.0)).ceil().max(1.0) as usize;
        let series = |value: &dyn Fn(&[Stretch]) -> f64| {
            let mut seen = 0.0;
            Layer::line(history.chunks(joined).map(|stretches| {
                seen += rows(stretches);
                (seen, value(stretches))
            }))
        };
        let sum = |stretches: &[Stretch], of: &dyn Fn(&Stretch) -> f64| stretches.iter().map(of).sum::<f64>();
        let mean = |stretches: &[Stretch], power: i32| {
            sum(stretches, &|stretch| stretch.error.powi(power) * stretch.tally.rows() as f64)
                / rows(stretches)
        };
        let share =
            |of: fn(&Stretch) -> u64| series(&|all| 100.0 * sum(all, &|one| of(one) as f64) / rows(all));
        let count = |of: fn(&Stretch) -> u64| series(&|all| sum(all, &|one| of(one) as f64));
        let chart = |title: &str, y: &str| Chart::new(title).size(520, 220).labels("rows seen", y);

        let errors = match self.summary.task {
            Task::Classify => {
                chart("Errors before learning", "wrong (%)").with(series(&|all| 100.0 * mean(all, 1)))
            }
            Task::Regress => chart("Errors before learning", "RMSE").with(series(&|all| mean(all, 2).sqrt())),
        };
        let noun = match &self.summary {
            summary if !summary.rules().is_empty() => "rules",
            summary if summary.trees.is_some() && summary.units > summary.network.order.len() => "cuts",
            _ => "units",
        };
        let size = chart("Size", noun).with(series(&|all| all.last().map_or(0.0, |last| last.units as f64)));
        let decisions = chart("What was done with each row", "rows (%)")
            .y_range(0.0, 100.0)
            .with(share(|stretch| stretch.tally.learnt).named("learnt"))
            .with(share(|stretch| stretch.tally.reserved).named("put aside").colour(1))
            .with(share(|stretch| stretch.tally.skipped).named("skipped").colour(2).dashed());
        let changes = chart("Growth and pruning", noun)
            .with(count(|stretch| stretch.tally.grown).named("added"))
            .with(count(|stretch| stretch.tally.pruned).named("removed").colour(1).dashed());
        let about = paragraph(
            "aside",
            "Each row was predicted before it was learnt. The last point includes the end of the pass.",
        );
        format!(
            "<h2>Learning history</h2>{about}{}",
            row([errors, size, decisions, changes].map(|chart| chart.to_svg()))
        )
    }
}

/// Sections of rules, with those past the first few folded away.
pub(super) fn folded(rules: &[String]) -> String {
    match rules.split_at_checked(OPEN_RULES).filter(|(_, rest)| rest.len() > 3) {
        Some((open, rest)) => format!(
            "{}<details><summary>{} more rules</summary>{}</details>",
            open.concat(),
            rest.len(),
            rest.concat()
        ),
        None => rules.concat(),
    }
}

/// One rule. Each figure is a keyword, a condition in words, and its drawing.
pub(super) fn rule_section<'a>(
    at: usize,
    hue: usize,
    record: &str,
    figures: impl Iterator<Item = (&'a str, &'a str, String)>,
    (keyword, conclusion): (&str, &str),
) -> String {
    let figure = |(keyword, clause, drawing): (&str, &str, String)| {
        let (words, detail) =
            clause.split_at(clause.rfind(" (").filter(|_| clause.ends_with(')')).unwrap_or(clause.len()));
        format!(
            "<figure><figcaption><b>{keyword}</b> {}<small>{}</small></figcaption>{drawing}</figure>",
            markup(words),
            markup(detail)
        )
    };
    format!(
        r#"<section class="rule" style="border-left-color:{}"><header><b>Rule {}</b><small>{}</small></header><div class="sets">{}</div><p><b>{keyword}</b> {}</p></section>"#,
        colour(hue),
        at + 1,
        markup(record),
        figures.map(figure).collect::<String>(),
        markup(conclusion),
    ) + "\n"
}

fn curve((low, high): (f64, f64), fit: impl Fn(f64) -> f64) -> Layer {
    Layer::line(
        (0..=60).map(|step| low + f64::from(step) / 60.0 * (high - low)).map(|value| (value, fit(value))),
    )
}

/// A fit over histograms of all the `rows`' values, and of those that are marked as a rule's own.
pub(super) fn fit_chart(
    (low, high): (f64, f64),
    rows: impl Iterator<Item = (f64, bool)>,
    fit: impl Fn(f64) -> f64,
    hue: usize,
) -> Chart {
    let (mut all, mut own) = ([0.0; BINS], [0.0; BINS]);
    for (value, is_own) in rows {
        let bin = (((value - low) / (high - low) * BINS as f64) as usize).min(BINS - 1);
        all[bin] += 1.0;
        own[bin] += f64::from(is_own);
    }
    // Each has its own height, or a rule that covers few rows would not show.
    let histogram = |counts: [f64; BINS], height: f64| {
        let tallest = counts.into_iter().fold(1.0, f64::max);
        let corner = |bin: usize, side: usize| {
            (low + (bin + side) as f64 / BINS as f64 * (high - low), 0.0, height * counts[bin] / tallest)
        };
        Layer::band((0..BINS).flat_map(|bin| [corner(bin, 0), corner(bin, 1)]))
    };
    let chart = Chart::new("").size(246, 92).y_range(0.0, 1.0).without_y_axis();
    chart
        .with(histogram(all, 0.75).grey())
        .with(histogram(own, 0.55).colour(hue))
        .with(curve((low, high), fit).colour(hue))
}
