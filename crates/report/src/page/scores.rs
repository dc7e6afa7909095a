//! How well the model did.

use super::{Report, paragraph, row, table};
use crate::chart::{Chart, Layer};
use crate::explain::largest;
use pipeline::evaluation::{CalibrationBin, Confusion, Scores};
use pipeline::text::{markup, number, percent, shortened};

/// A confusion matrix of more classes than this cannot be read.
const MOST_CLASSES: usize = 40;
/// The most targets whose residuals are drawn.
const MOST_TARGETS: usize = 6;

impl Report<'_> {
    pub(super) fn scores(&self) -> String {
        let beside = |lines: &[(&str, f64, f64)], show: fn(f64) -> String| {
            let line = |&(name, own, baseline): &(&str, f64, f64)| {
                let [own, baseline] = [own, baseline]
                    .map(|score| if score.is_nan() { "undefined".into() } else { show(score) });
                vec![name.to_owned(), own, baseline]
            };
            table("", &["", "Model", "Baseline"], lines.iter().map(line))
        };
        match self.scorer.scores() {
            Scores::Classify { model, baseline, confusion, calibration } => {
                let mut lines = vec![
                    ("Accuracy", model.accuracy, baseline.accuracy),
                    ("Mean accuracy of the classes", model.balanced_accuracy, baseline.balanced_accuracy),
                    ("Log loss (lower is better)", model.log_loss, baseline.log_loss),
                    (
                        "Calibration error (lower is better)",
                        model.calibration_error,
                        baseline.calibration_error,
                    ),
                ];
                let ranked = [
                    ("Area under the ROC curve", model.roc_auc, baseline.roc_auc),
                    ("Average precision", model.pr_auc, baseline.pr_auc),
                    ("Sensitivity", model.sensitivity, baseline.sensitivity),
                    ("Specificity", model.specificity, baseline.specificity),
                ];
                let ranked = ranked.into_iter().take(if self.scorer.positive().is_some() { 4 } else { 2 });
                lines.extend(ranked.map(|(name, own, baseline)| {
                    (name, own.unwrap_or(f64::NAN), baseline.unwrap_or(f64::NAN))
                }));
                let scores = beside(&lines, |score| format!("{score:.3}"))
                    + &paragraph("aside", "The baseline always gives the training rows' class frequencies.");
                let scores = row([format!("<div>{scores}</div>"), reliability(&calibration)]);
                format!(
                    "<h2>Scores</h2>{scores}{}<h2>Mistakes</h2>{}",
                    self.curves(),
                    row([matrix(&confusion), mistakes(&confusion)])
                )
            }
            Scores::Regress { model, baseline, by_target } => {
                let lines = [
                    ("Root mean squared error", model.rmse, baseline.rmse),
                    ("Mean absolute error", model.mae, baseline.mae),
                    ("RMSE over the target's deviation", model.nrmse, baseline.nrmse),
                    ("R²", model.r2, baseline.r2),
                ];
                let mut scores = beside(&lines, number);
                scores += &paragraph("aside", "The baseline always gives the training rows' mean.");
                if by_target.len() > 1 {
                    let lines = self.summary.targets.iter().zip(&by_target);
                    let lines =
                        lines.map(|(name, own)| vec![shortened(name, 40), number(own.rmse), number(own.r2)]);
                    scores += &table("", &["Target", "RMSE", "R²"], lines);
                }
                let residuals: String =
                    (0..by_target.len().min(MOST_TARGETS)).map(|at| self.residuals(at)).collect();
                format!(
                    "<h2>Scores</h2>{}<h2>Residuals</h2>{residuals}",
                    row([format!("<div>{scores}</div>"), self.coverage()])
                )
            }
        }
    }

    fn residuals(&self, target: usize) -> String {
        let name = &self.summary.targets[target];
        let pairs = || self.drawn.iter().map(|row| (row.prediction.values[target], row.truths[target]));
        let guesses = || pairs().map(|(guess, _)| guess);
        let ends = [guesses().fold(f64::NAN, f64::min), guesses().fold(f64::NAN, f64::max)];
        let chart = |title: &str, y: &str, dots: Layer, ideal: [(f64, f64); 2]| {
            let chart = Chart::new(title).size(520, 320).labels(&format!("predicted {name}"), y);
            chart.with(dots).with(Layer::line(ideal).colour(1).dashed()).to_svg()
        };
        let residuals = Layer::dots(pairs().map(|(guess, truth)| (guess, truth - guess)));
        row([
            chart("True against predicted", name, Layer::dots(pairs()), ends.map(|end| (end, end))),
            chart("What the model missed", "true less predicted", residuals, ends.map(|end| (end, 0.0))),
        ])
    }

    /// How often prediction intervals held the truth.
    fn coverage(&self) -> String {
        let held = |level: f64| {
            let intervals = self
                .drawn
                .iter()
                .filter_map(|row| Some((row, self.model.intervals(&row.prediction, level).ok()?)));
            let cases = intervals.flat_map(|(row, intervals)| intervals.into_iter().zip(&row.truths));
            let (held, all) = cases.fold((0.0, 0.0), |(held, all), ((low, high), truth)| {
                (held + f64::from((low..=high).contains(truth)), all + 1.0)
            });
            (level, held / all)
        };
        let points = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95].map(held);
        calibration_chart(&points, "level of the prediction interval (%)", "held the truth (%)")
    }
}

/// How often the model was right at each confidence. Thin bins are joined to the next, as they say little.
fn reliability(bins: &[CalibrationBin]) -> String {
    let enough = (bins.iter().map(|bin| bin.rows).sum::<u64>() / 10).clamp(1, 20) as f64;
    let mut joined: Vec<[f64; 3]> = Vec::new();
    for bin in bins.iter().filter(|bin| bin.rows > 0) {
        let [rows, confidence, right] = joined.pop_if(|last| last[0] < enough).unwrap_or_default();
        joined.push([rows + bin.rows as f64, confidence + bin.confidence, right + bin.right as f64]);
    }
    let points: Vec<_> =
        joined.iter().map(|[rows, confidence, right]| (confidence / rows, right / rows)).collect();
    calibration_chart(&points, "probability given to the prediction (%)", "right (%)")
}

fn calibration_chart(shares: &[(f64, f64)], x: &str, y: &str) -> String {
    let points = || shares.iter().map(|(claimed, found)| (100.0 * claimed, 100.0 * found));
    let chart = Chart::new("Calibration").size(440, 270).labels(x, y).y_range(0.0, 100.0);
    let ideal = Layer::line([(0.0, 0.0), (100.0, 100.0)]).grey().dashed().named("ideal");
    chart.with(ideal).with(Layer::line(points()).named("model")).with(Layer::dots(points())).to_svg()
}

fn matrix(Confusion { labels, matrix }: &Confusion) -> String {
    if labels.len() > MOST_CLASSES {
        return String::new();
    }
    let name = |label: &String| {
        format!(r#"<span title="{}">{}</span>"#, markup(label), markup(&shortened(label, 24)))
    };
    let across: usize = labels.iter().map(|label| label.chars().count().max(3)).sum();
    let class = if across > 60 && across > 3 * labels.len() { "upright" } else { "" };
    let header: String =
        labels.iter().map(|label| format!(r#"<th class="{class}">{}</th>"#, name(label))).collect();
    let line = |(truth, counts): (usize, &Vec<u64>)| {
        let rows = counts.iter().sum::<u64>() as f64;
        let cell = |(guess, &count): (usize, &u64)| match count {
            0 => "<td></td>".to_owned(),
            _ => {
                let (colour, depth) =
                    (if guess == truth { "0 114 178" } else { "213 94 0" }, (count as f64 / rows).sqrt());
                format!(r#"<td style="background:rgb({colour}/{:.2})">{count}</td>"#, 0.5 * depth)
            }
        };
        let found = if rows > 0.0 { markup(&percent(counts[truth] as f64 / rows)) } else { String::new() };
        let cells: String = counts.iter().enumerate().map(cell).collect();
        format!("<tr><th>{}</th>{cells}<td>{found}</td></tr>", name(&labels[truth]))
    };
    let lines: String = matrix.iter().enumerate().map(line).collect();
    let caption = paragraph("aside", "Rows are true classes; columns are predictions.");
    format!(
        r#"<div class="scroll">{caption}<table class="matrix"><tr><th></th>{header}<th>found</th></tr>{lines}</table></div>"#
    )
}

/// The commonest confusions, if there are too many classes to see them at a glance.
fn mistakes(Confusion { labels, matrix }: &Confusion) -> String {
    let cells = matrix.iter().enumerate().flat_map(|(truth, counts)| {
        counts
            .iter()
            .enumerate()
            .filter(move |&(guess, &count)| guess != truth && count > 0)
            .map(move |cell| (truth, cell))
    });
    let cells: Vec<_> = cells.collect();
    if labels.len() <= 5 {
        return String::new();
    } else if cells.is_empty() {
        return paragraph("", "There were none.");
    }
    let most = if labels.len() > MOST_CLASSES { 20 } else { 6 };
    let lines = largest(cells.iter().map(|(_, (_, count))| **count as f64), most).into_iter().map(|at| {
        let (truth, (guess, count)) = cells[at];
        vec![
            format!("{} taken for {}", shortened(&labels[truth], 40), shortened(&labels[guess], 40)),
            count.to_string(),
        ]
    });
    table("", &["Commonest", "Rows"], lines)
}
