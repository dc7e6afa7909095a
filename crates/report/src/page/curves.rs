//! What each cut of a class's probability would find, and what it would cost.

use pipeline::evaluation::Cut;
use pipeline::text::{number, percent, shortened};

use super::{Report, paragraph, row, table};
use crate::chart::{Chart, Layer};

/// More curves than this cannot be told apart.
const MOST_CURVES: usize = 8;
const THRESHOLDS: [f64; 13] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];

/// A class's cuts, and the last of them, which has all its rows and all the others.
struct Curve<'a> {
    label: &'a str,
    cuts: Vec<Cut>,
    all: Cut,
}

impl Curve<'_> {
    /// The sensitivity and the specificity.
    fn rates(&self, cut: &Cut) -> (f64, f64) {
        (cut.true_positives / self.all.true_positives, 1.0 - cut.false_positives / self.all.false_positives)
    }

    fn roc(&self) -> Layer {
        let points = self
            .cuts
            .iter()
            .map(|cut| self.rates(cut))
            .map(|(found, cleared)| (100.0 - 100.0 * cleared, 100.0 * found));
        Layer::line([(0.0, 0.0)].into_iter().chain(points))
    }

    /// In steps, so that its area is the average precision.
    fn precision_and_recall(&self) -> Layer {
        let recalls = || self.cuts.iter().map(|cut| 100.0 * self.rates(cut).0);
        let steps = [0.0]
            .into_iter()
            .chain(recalls())
            .zip(recalls())
            .zip(&self.cuts)
            .filter(|((from, to), _)| from < to);
        Layer::line(
            steps.flat_map(|((from, to), cut)| [from, to].map(|recall| (recall, 100.0 * cut.precision()))),
        )
    }

    fn table(&self, chosen: Option<f64>) -> String {
        let mut thresholds = Vec::from_iter(THRESHOLDS.into_iter().chain(chosen));
        thresholds.sort_by(f64::total_cmp);
        thresholds.dedup();
        let line = |threshold: f64| {
            let cut = self.cuts[..self.cuts.partition_point(|cut| cut.threshold >= threshold)].last()?;
            let ((found, cleared), called) = (self.rates(cut), cut.true_positives + cut.false_positives);
            let shares = [
                found,
                cleared,
                cut.precision(),
                called / (self.all.true_positives + self.all.false_positives),
            ];
            Some(Vec::from_iter([number(threshold)].into_iter().chain(shares.map(percent))))
        };
        table(
            "cuts",
            &["Cut", "Sensitivity", "Specificity", "Precision", "Called"],
            thresholds.into_iter().filter_map(line),
        )
    }
}

impl Report<'_> {
    pub(super) fn curves(&self) -> String {
        let curve = |(label, ranking): (_, &pipeline::evaluation::Ranking)| {
            let cuts = ranking.cuts();
            let all = *cuts.last().filter(|all| all.true_positives > 0.0 && all.false_positives > 0.0)?;
            Some(Curve { label, cuts, all })
        };
        let curves: Vec<_> = self.scorer.rankings().filter_map(curve).take(MOST_CURVES + 1).collect();
        if !(1..=MOST_CURVES).contains(&curves.len()) {
            return String::new();
        }
        let chart = |title: &str,
                     x: &str,
                     y: &str,
                     chance: Option<[(f64, f64); 2]>,
                     draw: fn(&Curve<'_>) -> Layer| {
            let chart = Chart::new(title).size(440, 340).labels(x, y).y_range(0.0, 100.0);
            let own = curves
                .iter()
                .enumerate()
                .map(|(at, curve)| draw(curve).colour(at).named(&shortened(curve.label, 16)));
            chance
                .map(|ends| Layer::line(ends).grey().dashed().named("chance"))
                .into_iter()
                .chain(own)
                .fold(chart, Chart::with)
                .to_svg()
        };
        let positive = self.scorer.positive().map(|_| &curves[0]);
        let prevalence =
            positive.map(|curve| [0.0, 100.0].map(|recall| (recall, 100.0 * curve.all.precision())));
        let charts = row([
            chart(
                "ROC curve",
                "false alarms: 100 − specificity (%)",
                "sensitivity (%)",
                Some([(0.0, 0.0), (100.0, 100.0)]),
                |curve| curve.roc(),
            ),
            chart(
                "Precision and recall",
                "recall, or sensitivity (%)",
                "precision (%)",
                prevalence,
                |curve| curve.precision_and_recall(),
            ),
        ]);
        let Some(curve) = positive else {
            return format!(
                "<h2>Cuts</h2>{}{charts}",
                paragraph(
                    "",
                    "Each class is set against the rest. Name a positive class for a table of its cuts."
                )
            );
        };
        let about = format!(
            "A cut calls a row {} if its probability is at least that. Sensitivity is the share of such rows that are found, \
            specificity the share of the others that are not called, and precision the share of the calls that are right.",
            shortened(curve.label, 60)
        );
        let advice = "A cut that is chosen on these rows will do a little worse on new ones.";
        format!(
            "<h2>Cuts</h2>{}{charts}{}{}",
            paragraph("", &about),
            curve.table(self.positive.threshold),
            paragraph("aside", advice)
        )
    }
}
