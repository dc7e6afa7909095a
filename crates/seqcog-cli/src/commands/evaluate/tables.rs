//! Scores as tables of text.

use seqcog::evaluation::{Confusion, Figures, Scores};

use super::Entrant;
use crate::text::{aligned, bytes, figure, grouped, shortened};

/// Each measure's name in JSON and in a table, and whether a ranking has room for it.
const MEASURES: [(&str, &str, bool); 11] = [
    ("accuracy", "accuracy", true),
    ("balanced_accuracy", "balanced accuracy", true),
    ("geometric_mean", "geometric mean", false),
    ("log_loss", "log loss", true),
    ("roc_auc", "ROC AUC", true),
    ("pr_auc", "PR AUC", false),
    ("sensitivity", "sensitivity", false),
    ("specificity", "specificity", false),
    ("rmse", "RMSE", true),
    ("mae", "MAE", true),
    ("r2", "R²", true),
];

fn measures(scores: &Scores) -> impl Iterator<Item = (&'static str, &'static str, bool)> + Clone {
    let figures = scores.figures();
    MEASURES.into_iter().filter(move |measure| figures.iter().any(|(name, _)| *name == measure.0))
}

fn shown(name: &str, value: Option<f64>, places: usize) -> String {
    match value {
        None => "undefined".into(),
        Some(value) if ["rmse", "mae"].contains(&name) || value.abs() >= 100.0 => figure(value),
        Some(value) => format!("{value:.places$}"),
    }
}

fn baseline_name(scores: &Scores) -> &'static str {
    match scores {
        Scores::Classify { .. } => "baseline (majority)",
        Scores::Regress { .. } => "baseline (mean)",
    }
}

/// `heading`, every score beside the baseline's, and the confusion matrix.
pub fn scores(
    heading: Vec<String>,
    scores: &Scores,
    positive: Option<&str>,
    spread: &Figures,
) -> Vec<String> {
    let [own, baseline] = [scores.figures(), scores.baseline_figures()].map(Figures);
    let has_spread = spread.0.iter().any(|(_, spread)| spread.is_some());
    let row = |cells: [String; 4]| cells.into_iter().take(3 + usize::from(has_spread)).collect::<Vec<_>>();
    let mut rows = vec![row(["", "model", baseline_name(scores), "spread over folds"].map(String::from))];
    let is_plural = matches!(scores, Scores::Classify { confusion, .. } if confusion.labels.len() > 2);
    let is_shown = |(name, ..): &(&str, _, _)| {
        positive.is_some()
            || !["pr_auc", "sensitivity", "specificity"].contains(name)
            || (*name == "pr_auc" && is_plural)
    };
    for (name, title, _) in measures(scores).filter(is_shown) {
        let spread = spread
            .get(name)
            .map_or("undefined".into(), |spread| format!("± {}", shown(name, Some(spread), 4)));
        rows.push(row([
            title.into(),
            shown(name, own.get(name), 4),
            shown(name, baseline.get(name), 4),
            spread,
        ]));
    }
    let mut blocks = vec![heading, aligned(&rows, 1)];
    if let Scores::Classify { confusion, .. } = scores {
        let means = is_plural.then(|| "The AUCs are means over each class against the rest.".into());
        blocks.extend(
            positive
                .map(|label| format!("The positive class is `{}`.", shortened(label, 80)))
                .or(means)
                .map(|line| vec![line]),
        );
        blocks.push(confusion_lines(confusion));
    }
    blocks.join(&String::new())
}

fn confusion_lines(Confusion { labels, matrix }: &Confusion) -> Vec<String> {
    const MOST_CLASSES: usize = 30;
    if labels.len() > MOST_CLASSES {
        return vec![format!(
            "The confusion matrix of {} classes is too wide to show; --json has it.",
            labels.len()
        )];
    }
    // Long labels would not fit above their columns, and cut short they might look alike.
    let numbered = labels.iter().map(|label| label.chars().count() + 2).sum::<usize>() > 80;
    let heading = |(class, label): (usize, &String)| {
        if numbered { format!("({})", class + 1) } else { shortened(label, 80) }
    };
    let mut rows = vec![
        std::iter::once("true \\ predicted".into()).chain(labels.iter().enumerate().map(heading)).collect(),
    ];
    for (class, (label, counts)) in labels.iter().zip(matrix).enumerate() {
        let number = if numbered { format!("({}) ", class + 1) } else { String::new() };
        rows.push(
            std::iter::once(number + &shortened(label, 40))
                .chain(counts.iter().map(u64::to_string))
                .collect(),
        );
    }
    aligned(&rows, 1)
}

pub fn ranking(results: &[Entrant], is_curve: bool) -> Vec<String> {
    let first = &results[0].evaluation.scores;
    let measures = measures(first).filter(|measure| measure.2);
    let titles = ["learner"]
        .into_iter()
        .chain(is_curve.then_some("rows"))
        .chain(measures.clone().map(|measure| measure.1));
    let mut rows = vec![Vec::from_iter(titles.chain(["units", "size", "rows/s"]).map(String::from))];
    for Entrant { name, trained_rows, within_noise, evaluation: result, .. } in results {
        let own = Figures(result.scores.figures());
        let cell = |(name, ..): (&str, _, _)| match result.spread.get(name) {
            Some(spread) => format!("{} ± {}", shown(name, own.get(name), 3), shown(name, Some(spread), 3)),
            None => shown(name, own.get(name), 3),
        };
        let costs = [
            grouped(result.units.round() as u64),
            bytes(result.model_bytes),
            grouped(result.rows_per_second as u64),
        ];
        let name = format!("{name}{}", if *within_noise == Some(true) { " *" } else { "" });
        rows.push(
            [name]
                .into_iter()
                .chain(is_curve.then(|| grouped(*trained_rows as u64)))
                .chain(measures.clone().map(cell))
                .chain(costs)
                .collect(),
        );
    }
    let baseline = Figures(results[results.len() - 1].evaluation.scores.baseline_figures());
    let figures = measures.clone().map(|(name, ..)| shown(name, baseline.get(name), 3));
    rows.push(
        [baseline_name(first).into()].into_iter().chain(is_curve.then(String::new)).chain(figures).collect(),
    );

    let mut lines = aligned(&rows, 1);
    lines.push(String::new());
    lines.extend(
        (results[0].evaluation.folds.len() > 1)
            .then(|| "± is the standard deviation over the folds.".to_owned()),
    );
    let by = measures.map(|measure| measure.1).next().unwrap_or_default();
    lines.extend((!is_curve).then(|| format!("* has the best {by}, or is within the noise of it: a paired test cannot tell them apart at the 5% level.")));
    lines
}
