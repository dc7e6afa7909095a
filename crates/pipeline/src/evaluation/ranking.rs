//! How well probabilities rank the rows of one class above the others.

use serde::Serialize;

/// What comes of calling a row positive if its probability is at least a threshold. Figures are weights of rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Cut {
    /// The least probability that is called positive.
    pub threshold: f64,
    /// The positive rows that are called so.
    pub true_positives: f64,
    /// The negative rows that are.
    pub false_positives: f64,
}

/// The rows at each probability. Past its room it joins neighbours, which then tie.
#[derive(Debug, Clone)]
pub struct Ranking {
    /// Unlike in [`Ranking::cuts`], each holds only its own rows.
    steps: Vec<Cut>,
    room: usize,
}

impl Ranking {
    pub(super) fn new(room: usize) -> Self {
        Self { steps: Vec::new(), room: room.max(4) }
    }

    pub(super) fn add(&mut self, probability: f64, is_positive: bool, weight: f64) {
        if self.steps.len() >= 2 * self.room {
            self.steps = self.sorted();
            if self.steps.len() > self.room {
                self.steps = self.steps.chunks(2).map(joined).collect();
            }
        }
        let [true_positives, false_positives] = if is_positive { [weight, 0.0] } else { [0.0, weight] };
        let mut step = Cut { threshold: probability + 0.0, true_positives, false_positives };
        if let Some(last) = self.steps.pop_if(|last| last.threshold == probability) {
            step = joined(&[last, step]);
        }
        self.steps.push(step);
    }

    fn sorted(&self) -> Vec<Cut> {
        let mut steps = self.steps.clone();
        steps.sort_by(|a, b| b.threshold.total_cmp(&a.threshold));
        steps.chunk_by(|a, b| a.threshold == b.threshold).map(joined).collect()
    }

    /// A cut at each probability, from the highest down. The last calls every row positive.
    pub fn cuts(&self) -> Vec<Cut> {
        let mut cuts = self.sorted();
        (1..cuts.len()).for_each(|at| cuts[at] = joined(&cuts[at - 1..=at]));
        cuts
    }

    /// The area under the ROC curve by trapezoids, and the average precision `Σ (recallₙ − recallₙ₋₁) precisionₙ`.
    pub fn areas(&self) -> (Option<f64>, Option<f64>) {
        let (mut last, mut roc, mut precision) = (Cut::default(), 0.0, 0.0);
        for cut in self.cuts() {
            roc += (cut.false_positives - last.false_positives)
                * cut.true_positives.midpoint(last.true_positives);
            precision += (cut.true_positives - last.true_positives) * cut.precision();
            last = cut;
        }
        let (positives, negatives) = (last.true_positives, last.false_positives);
        (
            (positives > 0.0 && negatives > 0.0).then(|| roc / positives / negatives),
            (positives > 0.0).then(|| precision / positives),
        )
    }
}

impl Cut {
    /// The share of the rows called positive that are.
    pub fn precision(&self) -> f64 {
        self.true_positives / (self.true_positives + self.false_positives)
    }
}

/// The rows of all these, at the threshold of the last.
fn joined(steps: &[Cut]) -> Cut {
    steps.iter().fold(Cut::default(), |all, step| Cut {
        threshold: step.threshold,
        true_positives: all.true_positives + step.true_positives,
        false_positives: all.false_positives + step.false_positives,
    })
}
