//! Scoring predictions. Every program's are scored here, from CSV in the form that `seqcog predict` writes.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

pub const FIFTHS: usize = 5;

/// A smaller probability counts as this, so that one row cannot make a loss infinite.
const LEAST_PROBABILITY: f64 = 1e-6;

/// The targets of the test rows.
pub enum Targets {
    /// Each label, with its frequency among the training rows.
    Classes(Vec<(String, f64)>),
    Numbers(Vec<f64>),
}

impl Targets {
    pub fn classes(train: &[String], test: Vec<String>) -> Self {
        let mut frequencies = HashMap::new();
        for label in train {
            *frequencies.entry(label).or_insert(0.0) += 1.0 / train.len() as f64;
        }
        let with_frequency = |label: String| {
            let frequency = frequencies.get(&label).copied().unwrap_or(0.0);
            (label, frequency)
        };
        Self::Classes(test.into_iter().map(with_frequency).collect())
    }
}

/// Predictions for the test rows: `p_LABEL` for each class, or `prediction` and perhaps `lower` and `upper`.
pub struct Answers {
    /// By name. A cell that is no number is NaN.
    columns: HashMap<String, Vec<f64>>,
}

impl Answers {
    pub fn read(csv: &[u8]) -> Result<Self> {
        let mut reader = csv::Reader::from_reader(csv);
        let mut columns: Vec<_> =
            reader.headers()?.iter().map(|name| (name.to_owned(), Vec::new())).collect();
        for record in reader.records() {
            for ((_, column), cell) in columns.iter_mut().zip(&record?) {
                column.push(cell.parse().unwrap_or(f64::NAN));
            }
        }
        Ok(Self { columns: columns.into_iter().collect() })
    }

    fn column(&self, name: &str, rows: usize) -> Result<&[f64]> {
        let column = self.columns.get(name).with_context(|| format!("the predictions have no `{name}`"))?;
        ensure!(column.len() == rows, "there are {} predictions for {rows} rows", column.len());
        Ok(column)
    }

    /// The log loss over that of the training rows' class frequencies, or the RMSE over the test targets'
    /// deviation. Either is about 1 for a model that ignores its inputs.
    pub fn loss(&self, targets: &Targets) -> Result<f64> {
        match targets {
            Targets::Classes(labels) => {
                let log = |probability: f64| probability.max(LEAST_PROBABILITY).ln();
                let (mut model, mut baseline) = (0.0, 0.0);
                for (row, (label, frequency)) in labels.iter().enumerate() {
                    let is_known = *frequency > 0.0;
                    model += log(if is_known {
                        self.column(&format!("p_{label}"), labels.len())?[row]
                    } else {
                        0.0
                    });
                    baseline += log(*frequency);
                }
                Ok(model / baseline)
            }
            Targets::Numbers(truths) => {
                let predictions = self.column("prediction", truths.len())?;
                let mean = truths.iter().sum::<f64>() / truths.len() as f64;
                let errors: f64 = truths.iter().zip(predictions).map(|(y, f)| (y - f).powi(2)).sum();
                Ok((errors / truths.iter().map(|y| (y - mean).powi(2)).sum::<f64>()).sqrt())
            }
        }
    }

    /// For numbers, the share of rows that the intervals hold, in each fifth by prediction.
    pub fn coverage(&self, targets: &Targets) -> Result<Option<[f64; FIFTHS]>> {
        let Targets::Numbers(truths) = targets else { return Ok(None) };
        let rows = truths.len();
        let (predictions, lower, upper) =
            (self.column("prediction", rows)?, self.column("lower", rows)?, self.column("upper", rows)?);
        let mut order = Vec::from_iter(0..rows);
        order.sort_by(|&a, &b| predictions[a].total_cmp(&predictions[b]));
        let share = |fifth: usize| {
            let part = &order[rows * fifth / FIFTHS..rows * (fifth + 1) / FIFTHS];
            let held = part.iter().filter(|&&row| (lower[row]..=upper[row]).contains(&truths[row]));
            held.count() as f64 / part.len() as f64
        };
        Ok((rows >= FIFTHS).then(|| std::array::from_fn(share)))
    }
}

#[test]
fn the_log_loss_is_relative_to_the_training_frequencies() -> Result<()> {
    let targets = Targets::classes(&["a", "a", "a", "b"].map(String::from), vec!["b".into(), "a".into()]);
    let loss = |csv: &str| Answers::read(csv.as_bytes())?.loss(&targets);
    assert_eq!(loss("p_b,p_a\n0.25,0.75\n0.25,0.75\n")?, 1.0);
    assert_eq!(loss("p_a,p_b\n0,1\n1,0\n")?, 0.0);
    assert!(loss("p_a,p_b\n1,0\n0,1\n")?.is_finite());
    assert!(loss("p_a,p_b\n0,1\n").is_err());
    Ok(())
}

#[test]
fn fifths_go_by_the_predictions() -> Result<()> {
    let targets = Targets::Numbers(vec![0.0, 1.0, 2.0, 3.0, 4.0]);
    let answers = Answers::read(b"prediction,lower,upper\n5,4,6\n1,0,2\n2,1,3\n3,2,4\n4,3,5\n")?;
    assert_eq!(answers.coverage(&targets)?, Some([1.0, 1.0, 1.0, 1.0, 0.0]));
    assert_eq!(answers.loss(&targets)?, 2.5_f64.sqrt());
    Ok(())
}
