//! Measures of how good predictions are, gathered one row at a time.

use std::sync::Arc;

use serde::Serialize;

/// The probability that log loss takes in place of any smaller one, as in scikit-learn.
const LEAST_PROBABILITY: f64 = f64::EPSILON;

const CALIBRATION_BINS: usize = 10;

/// Scores for classes, by the rows' weights. One that is undefined on the rows is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ClassScores {
    /// The share of rows that were right.
    pub accuracy: f64,
    /// The mean of that over the true classes.
    pub balanced_accuracy: f64,
    /// Its geometric mean, which is 0 if any class is never found.
    pub geometric_mean: f64,
    /// The mean of −ln(probability of the true class).
    pub log_loss: f64,
    /// The mean gap between confidence and accuracy, over ten bins of confidence.
    pub calibration_error: f64,
    /// The chance that a positive row is given more probability than a negative one, a tie counting half.
    /// Among over two classes with none named positive, it is the mean over each against the rest.
    pub roc_auc: Option<f64>,
    /// The average precision, likewise.
    pub pr_auc: Option<f64>,
    /// The share of the positive rows that were called so.
    pub sensitivity: Option<f64>,
    /// The share of the others that were not.
    pub specificity: Option<f64>,
}

/// Scores for one regression target, in its own units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ValueScores {
    /// Root mean squared error.
    pub rmse: f64,
    /// Mean absolute error.
    pub mae: f64,
    /// The share of the variance explained. It is NaN, and `null` in JSON, if the target never varied.
    pub r2: f64,
    /// RMSE over the target's standard deviation, likewise.
    pub nrmse: f64,
}

/// Rows whose confidence fell in one tenth of the range.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct CalibrationBin {
    /// How many.
    pub rows: u64,
    /// The sum of their confidences.
    pub confidence: f64,
    /// How many were right.
    pub right: u64,
}

/// Counts of true against predicted labels.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Confusion {
    /// In alphabetical order, or in numerical order if they are numbers.
    pub labels: Vec<String>,
    /// A row for each true label, with a count for each predicted one.
    pub matrix: Vec<Vec<u64>>,
}

/// Gathers [`ClassScores`]. Classes are numbered by the caller.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClassScorer {
    /// Rows grow as needed. The first count of each is for no prediction at all.
    counts: Vec<Vec<u64>>,
    /// For each class, the weight of its rows, of those that were found, and of all that were called it.
    weights: Vec<[f64; 3]>,
    log_loss: f64,
    /// For each bin, the weighted sum of confidence less success.
    gaps: [f64; CALIBRATION_BINS],
    bins: [CalibrationBin; CALIBRATION_BINS],
}

impl ClassScorer {
    /// Counts one row: the class predicted, the probability given to that, and that given to the truth.
    pub fn add(&mut self, truth: usize, predicted: Option<usize>, confidence: f64, probability: f64) {
        self.add_weighted(truth, predicted, [confidence, probability], 1.0);
    }

    /// The same for a row with a weight. The confusion matrix and the bins still count it once.
    pub fn add_weighted(
        &mut self,
        truth: usize,
        predicted: Option<usize>,
        [confidence, probability]: [f64; 2],
        weight: f64,
    ) {
        let (is_right, classes) = (predicted == Some(truth), truth.max(predicted.unwrap_or(0)) + 1);
        self.weights.resize(self.weights.len().max(classes), [0.0; 3]);
        self.weights[truth][0] += weight;
        self.weights[truth][1] += weight * f64::from(is_right);
        predicted.into_iter().for_each(|class| self.weights[class][2] += weight);
        self.counts.resize(self.counts.len().max(truth + 1), Vec::new());
        let (row, column) = (&mut self.counts[truth], predicted.map_or(0, |class| class + 1));
        row.resize(row.len().max(column + 1), 0);
        row[column] += 1;
        self.log_loss -= weight * probability.clamp(LEAST_PROBABILITY, 1.0).ln();
        let at = ((confidence * CALIBRATION_BINS as f64) as usize).min(CALIBRATION_BINS - 1);
        self.gaps[at] += weight * (confidence - f64::from(is_right));
        let bin = &mut self.bins[at];
        (bin.rows, bin.confidence, bin.right) =
            (bin.rows + 1, bin.confidence + confidence, bin.right + u64::from(is_right));
    }

    fn count(&self, truth: usize, predicted: usize) -> u64 {
        self.counts.get(truth).and_then(|row| row.get(predicted + 1)).copied().unwrap_or(0)
    }

    /// The scores so far, but for those that need a positive class.
    pub fn scores(&self) -> ClassScores {
        let total = self.weights.iter().map(|own| own[0]).sum::<f64>().max(f64::MIN_POSITIVE);
        let recalls: Vec<_> =
            self.weights.iter().filter(|own| own[0] > 0.0).map(|own| own[1] / own[0]).collect();
        let mean =
            |of: fn(f64) -> f64| recalls.iter().copied().map(of).sum::<f64>() / recalls.len().max(1) as f64;
        ClassScores {
            accuracy: self.weights.iter().map(|own| own[1]).sum::<f64>() / total + 0.0,
            balanced_accuracy: mean(|recall| recall),
            geometric_mean: mean(f64::ln).exp(),
            log_loss: self.log_loss / total + 0.0,
            calibration_error: self.gaps.iter().map(|gap| gap.abs()).sum::<f64>() / total,
            roc_auc: None,
            pr_auc: None,
            sensitivity: None,
            specificity: None,
        }
    }

    /// The sensitivity and the specificity for a class.
    pub(super) fn rates(&self, positive: usize) -> (Option<f64>, Option<f64>) {
        let [own, found, called] = self.weights.get(positive).copied().unwrap_or_default();
        let others: f64 = (self.weights.iter().enumerate())
            .filter(|&(class, _)| class != positive)
            .map(|(_, own)| own[0])
            .sum();
        (
            (own > 0.0).then(|| found / own),
            (others > 0.0).then(|| (1.0 - (called - found) / others).clamp(0.0, 1.0)),
        )
    }

    /// The rows in each tenth of confidence, from the least sure up.
    pub fn calibration(&self) -> &[CalibrationBin] {
        &self.bins
    }

    /// The confusion matrix, given each class's label.
    pub fn confusion(&self, labels: &[Arc<str>]) -> Confusion {
        let order = label_order(labels);
        let row = |&truth: &usize| order.iter().map(|&predicted| self.count(truth, predicted)).collect();
        Confusion {
            labels: order.iter().map(|&class| labels[class].to_string()).collect(),
            matrix: order.iter().map(row).collect(),
        }
    }
}

/// The positions of `labels` in the order that a person expects: numbers by size, then words.
pub fn label_order(labels: &[Arc<str>]) -> Vec<usize> {
    let size = |class: usize| labels[class].parse().unwrap_or(f64::INFINITY);
    let mut order: Vec<_> = (0..labels.len()).collect();
    order.sort_by_cached_key(|&class| labels[class].to_lowercase());
    order.sort_by(|&a, &b| size(a).total_cmp(&size(b)));
    order
}

/// Gathers [`ValueScores`].
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ValueScorer {
    weight: f64,
    mae: f64,
    mean: f64,
    /// Roots of mean squares, which unlike the squares cannot overflow.
    rmse: f64,
    deviation: f64,
}

impl ValueScorer {
    /// Counts one row.
    pub fn add(&mut self, truth: f64, predicted: f64) {
        self.add_weighted(truth, predicted, 1.0);
    }

    /// The same for a row with a weight above 0.
    pub fn add_weighted(&mut self, truth: f64, predicted: f64, weight: f64) {
        let (error, gap) = ((truth - predicted).abs().min(1e301), truth - self.mean);
        self.weight += weight;
        let share = weight / self.weight;
        self.mean += gap * share;
        self.mae += (error - self.mae) * share;
        let (kept, new) = ((1.0 - share).sqrt(), share.sqrt());
        self.rmse = hypot(kept * self.rmse, new * error);
        self.deviation = kept * hypot(self.deviation, new * gap);
    }

    /// The scores so far.
    pub fn scores(&self) -> ValueScores {
        let nrmse = if self.deviation > 0.0 { (self.rmse / self.deviation).min(1e100) } else { f64::NAN };
        ValueScores { rmse: self.rmse, mae: self.mae, r2: 1.0 - nrmse * nrmse, nrmse }
    }
}

/// [`f64::hypot`] is slow, and is needed only where the squares overflow or vanish.
fn hypot(a: f64, b: f64) -> f64 {
    Some(a * a + b * b).filter(|sum| sum.is_normal()).map_or_else(|| a.hypot(b), f64::sqrt)
}
