//! One HTML page that shows how a model does on some rows, and what it has learnt.
//!
//! The page has no script and refers to nothing outside itself.

mod curves;
mod effects;
mod learnt;
mod scores;
mod stated;

use learner::{Random, best_class};

use crate::explain::Summary;
use pipeline::evaluation::Scorer;
use pipeline::text::{counted, markup, percent, shortened};
use pipeline::{Error, Model, Positive, Prediction, Value};

/// The most rows that are drawn, and the most numbers kept for them.
const MOST_DRAWN: (usize, usize) = (2000, 2_000_000);

/// Takes rows one at a time, in bounded memory, and writes the page.
pub struct Report<'a> {
    model: &'a Model,
    batch: pipeline::Batch<'a>,
    summary: Summary,
    scorer: Scorer,
    positive: Positive,
    /// A fair sample of the rows. The scores go by all of them.
    drawn: Vec<Drawn>,
    random: Random,
    overlap: pipeline::Overlap<'a>,
    novel: u64,
}

struct Drawn {
    /// The network's scaled inputs.
    x: Vec<f64>,
    /// The position in the model of the rule that fits best.
    rule: Option<usize>,
    /// For stated rules: the row's cells, and whether each rule covers it.
    cells: Vec<f64>,
    covers: Vec<bool>,
    prediction: Prediction,
    /// The true values of a regression.
    truths: Vec<f64>,
}

impl<'a> Report<'a> {
    /// A report with no rows yet.
    pub fn new(model: &'a Model) -> Result<Self, Error> {
        Self::with_positive(model, &Positive::default())
    }

    /// The same, with a choice of the class that is looked for.
    pub fn with_positive(model: &'a Model, positive: &Positive) -> Result<Self, Error> {
        let positive = positive.for_model(model)?;
        let (summary, scorer) = (Summary::of(model)?, Scorer::with_positive(model, &positive));
        Ok(Self {
            model,
            batch: model.batch(),
            summary,
            scorer,
            positive,
            drawn: vec![],
            random: Random::new(0),
            overlap: model.overlap(),
            novel: 0,
        })
    }

    /// Scores a row, unless a target is missing. After an error the report is as it was.
    pub fn add(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<(), Error> {
        self.add_weighted(inputs, targets, 1.0)
    }

    /// The same for a row with a weight in the scores and the curves. Charts of single rows take no notice of it.
    pub fn add_weighted(
        &mut self,
        inputs: &[Value<'_>],
        targets: &[Value<'_>],
        weight: f64,
    ) -> Result<(), Error> {
        let (model, before) = (self.model, self.scorer.rows());
        self.batch.push(inputs)?;
        let mut prediction = self.batch.predict()?.pop().unwrap_or_default();
        self.positive.apply(model, &mut prediction);
        self.scorer.add_weighted(model, &prediction, targets, weight)?;
        if self.scorer.rows() == before {
            return Ok(());
        }
        self.overlap.add(inputs, targets)?;
        self.novel += u64::from(prediction.novelty > 1.0);

        let width = self.summary.terms.len() + 2 * self.summary.network.intercept.len();
        if let Some(slot) = self.random.reservoir_slot(before, MOST_DRAWN.0.min(MOST_DRAWN.1 / width)) {
            let (mut x, mut firings) = (model.encode(inputs)?, vec![0.0; self.summary.rules().len()]);
            let (mut cells, mut covers) = (Vec::new(), Vec::new());
            if let Some(theory) = model.network().theory() {
                cells = x.split_off(self.summary.terms.len());
                theory.covers(&cells, &mut covers);
            } else if !firings.is_empty() {
                model.network().firings(&x, &mut firings)?;
            }
            x.truncate(self.summary.terms.len());
            x.shrink_to_fit();
            let truths = targets.iter().take(prediction.values.len()).map(|&value| value.number(""));
            let truths = truths.collect::<Result<_, _>>()?;
            self.drawn.push(Drawn { x, rule: best_class(&firings), cells, covers, prediction, truths });
            if slot + 1 < self.drawn.len() {
                self.drawn.swap_remove(slot);
            }
        }
        Ok(())
    }

    /// The rows scored.
    pub fn rows(&self) -> u64 {
        self.scorer.rows()
    }

    /// Reasons not to trust the scores. They head the page too.
    pub fn warnings(&self) -> Vec<String> {
        let trained = match self.overlap.trained_share() {
            0.0 => None,
            0.9.. => Some("these rows".to_owned()),
            share => Some(format!("about {} of these rows", percent(share))),
        };
        let trained = trained.map(|rows| {
            format!("The model was trained on {rows}, so the scores flatter it. Score rows that it has not seen, or cross-validate.")
        });
        let novel = self.novel as f64 / self.rows().max(1) as f64;
        let novel = (novel > 0.05).then(|| {
            format!(
                "{} of the rows are unlike any that the model learnt. Check their units and source.",
                percent(novel)
            )
        });
        trained.into_iter().chain(novel).collect()
    }

    /// The page. `source` says where the rows came from. With no rows, it shows only what was learnt.
    pub fn to_html(&self, source: &str) -> String {
        let title = markup(&format!("A model of {}", shortened(&self.summary.targets.join(", "), 80)));
        let headline = markup(&self.summary.headline());
        let scored = markup(&format!("Scored on {} of {source}.", counted(self.rows(), "row")));
        let (scored, scores) = if self.rows() > 0 { (scored, self.scores()) } else { Default::default() };
        let warnings: String = self.warnings().iter().map(|text| paragraph("warning", text)).collect();
        let sections = [scores, self.inputs(), self.effects(), self.network(), self.history()].join("\n");
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{}</style>
</head>
<body>
<h1>{title}</h1>
<p>{headline} {scored}</p>
{warnings}
{sections}
</body>
</html>
"#,
            include_str!("style.css")
        )
    }
}

fn paragraph(class: &str, text: &str) -> String {
    format!(r#"<p class="{class}">{}</p>"#, markup(text))
}

/// A table of plain text, with a header unless that is empty.
fn table(class: &str, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header: String = header.iter().map(|name| format!("<th>{}</th>", markup(name))).collect();
    let cells =
        |row: Vec<String>| row.iter().map(|cell| format!("<td>{}</td>", markup(cell))).collect::<String>();
    let rows = [header].into_iter().chain(rows.into_iter().map(cells)).filter(|row| !row.is_empty());
    let rows: String = rows.map(|row| format!("<tr>{row}</tr>")).collect();
    format!(r#"<div class="scroll"><table class="lines {class}">{rows}</table></div>"#)
}

/// A table of bars, from each one's name, its length from 0 to 1, and the figure to print.
fn bars(colour: &str, bars: impl IntoIterator<Item = (String, f64, String)>) -> String {
    let row = |(name, length, figure): (String, f64, String)| {
        let bar =
            format!(r#"<div class="bar" style="width:{:.1}%;background:{colour}"></div>"#, 100.0 * length);
        format!(
            r#"<tr><td>{}</td><td class="track">{bar}</td><td>{}</td></tr>"#,
            markup(&name),
            markup(&figure)
        )
    };
    format!("<table>{}</table>", bars.into_iter().map(row).collect::<String>())
}

/// Blocks side by side, as far as the window allows.
fn row(blocks: impl IntoIterator<Item = String>) -> String {
    format!(r#"<div class="row">{}</div>"#, blocks.into_iter().collect::<String>())
}
