//! Measures of how good predictions are, gathered one row at a time.

use std::sync::Arc;

use serde::Serialize;

/// The probability that log loss takes in place of any smaller one.
const LEAST_PROBABILITY: f64 = 1e-15;

const CALIBRATION_BINS: usize = 10;

/// Scores for classes.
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
}

/// Scores for one regression target, in its own units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ValueScores {
    /// Root mean squared error.
    pub rmse: f64,
    /// Mean absolute error.
    pub mae: f64,
    /// The share of the variance explained; 0 if the target never varied and was missed.
    pub r2: f64,
    /// RMSE over the target's standard deviation.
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
    log_loss: f64,
    bins: [CalibrationBin; CALIBRATION_BINS],
}

impl ClassScorer {
    /// Counts one row: the class predicted, the probability given to that, and that given to the truth.
    pub fn add(&mut self, truth: usize, predicted: Option<usize>, confidence: f64, probability: f64) {
        self.counts.resize(self.counts.len().max(truth + 1), Vec::new());
        let (row, column) = (&mut self.counts[truth], predicted.map_or(0, |class| class + 1));
        row.resize(row.len().max(column + 1), 0);
        row[column] += 1;
        self.log_loss -= probability.max(LEAST_PROBABILITY).ln();
        let bin = &mut self.bins[((confidence * CALIBRATION_BINS as f64) as usize).min(CALIBRATION_BINS - 1)];
        bin.rows += 1;
        bin.confidence += confidence;
        bin.right += u64::from(predicted == Some(truth));
    }

    fn count(&self, truth: usize, predicted: usize) -> u64 {
        self.counts.get(truth).and_then(|row| row.get(predicted + 1)).copied().unwrap_or(0)
    }

    /// The scores so far.
    pub fn scores(&self) -> ClassScores {
        let rows = self.bins.iter().map(|bin| bin.rows).sum::<u64>().max(1) as f64;
        let totals =
            self.counts.iter().map(|row| row.iter().sum::<u64>()).enumerate().filter(|&(_, total)| total > 0);
        let recalls: Vec<_> =
            totals.map(|(class, total)| self.count(class, class) as f64 / total as f64).collect();
        let mean =
            |of: fn(f64) -> f64| recalls.iter().copied().map(of).sum::<f64>() / recalls.len().max(1) as f64;
        ClassScores {
            accuracy: self.bins.iter().map(|bin| bin.right).sum::<u64>() as f64 / rows,
            balanced_accuracy: mean(|recall| recall),
            geometric_mean: mean(f64::ln).exp(),
            log_loss: self.log_loss / rows + 0.0,
            calibration_error: self
                .bins
                .iter()
                .map(|bin| (bin.confidence - bin.right as f64).abs())
                .sum::<f64>()
                / rows,
        }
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
    rows: f64,
    mean_absolute_error: f64,
    mean: f64,
    /// Roots of sums of squares, which unlike the sums cannot overflow.
    error_norm: f64,
    spread_norm: f64,
}

impl ValueScorer {
    /// Counts one row.
    pub fn add(&mut self, truth: f64, predicted: f64) {
        let (error, gap) = ((truth - predicted).abs().min(1e301), truth - self.mean);
        self.rows += 1.0;
        self.mean += gap / self.rows;
        self.mean_absolute_error += (error - self.mean_absolute_error) / self.rows;
        self.error_norm = self.error_norm.hypot(error);
        self.spread_norm = self.spread_norm.hypot(gap * (1.0 - 1.0 / self.rows).sqrt());
    }

    /// The scores so far.
    pub fn scores(&self) -> ValueScores {
        let nrmse = match (self.error_norm, self.spread_norm) {
            (0.0, _) => 0.0,
            (_, 0.0) => 1.0,
            (error, spread) => (error / spread).min(1e100),
        };
        ValueScores {
            rmse: self.error_norm / self.rows.max(1.0).sqrt(),
            mae: self.mean_absolute_error,
            r2: 1.0 - nrmse * nrmse,
            nrmse,
        }
    }
}
