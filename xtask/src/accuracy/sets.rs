//! Tables with fixed splits, and a learner's results on them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use learner::{Hidden, Predictor as _, Task};
use seqcog::evaluation::{self, Dataset, Scorer, Scores};
use seqcog::{Options, Value};

/// A table whose last column is the target.
#[derive(Clone)]
pub struct Set {
    pub name: String,
    pub task: Task,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The numbers of the training rows and of the test rows, for each split.
    pub splits: Vec<(Vec<usize>, Vec<usize>)>,
}

/// Means over a set's splits.
pub struct Outcome {
    /// Accuracy or NRMSE.
    pub score: f64,
    pub units: f64,
    /// For `auto`, whose units they are.
    pub gaussians: Option<f64>,
    /// For a learner with trees.
    pub cuts: Option<f64>,
    /// For a rule base, the conditions in a rule.
    pub conditions: Option<f64>,
    pub calibration_error: Option<f64>,
    /// The size of the model file.
    pub bytes: f64,
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

impl Set {
    /// Every table for these tasks that has a split: `splits/NAME.0.txt` and so on, each a list of
    /// row numbers of which the first 70% train.
    pub fn read_all(folder: &Path, tasks: &[Task]) -> Result<Vec<Self>> {
        let mut sets = Vec::new();
        for &task in tasks {
            let tables = folder.join(if task == Task::Classify { "classification" } else { "regression" });
            for entry in fs::read_dir(tables).into_iter().flatten() {
                let path = entry?.path();
                if path.extension().is_some_and(|extension| extension == "csv") {
                    let set = Self::read(&path, task, &folder.join("splits"));
                    sets.extend(set.with_context(|| format!("cannot read {}", path.display()))?);
                }
            }
        }
        ensure!(
            !sets.is_empty(),
            "{} has no table in classification/ or regression/ with a file in splits/",
            folder.display()
        );
        sets.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(sets)
    }

    /// A table with no splits.
    pub fn table(path: &Path, task: Task) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().display().to_string();
        let mut reader = csv::Reader::from_path(path)?;
        let header = reader.headers()?.iter().map(str::to_owned).collect();
        Ok(Self {
            name,
            task,
            header,
            rows: reader.deserialize().collect::<Result<_, _>>()?,
            splits: Vec::new(),
        })
    }

    fn read(path: &Path, task: Task, split_folder: &Path) -> Result<Option<Self>> {
        let Self { name, header, rows, .. } = Self::table(path, task)?;
        let mut splits = Vec::new();
        for text in
            (0..).map_while(|seed| fs::read_to_string(split_folder.join(format!("{name}.{seed}.txt"))).ok())
        {
            let mut train: Vec<usize> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
            ensure!(train.iter().all(|&row| row < rows.len()), "a split names a row past the end");
            let test = train.split_off(train.len() * 7 / 10);
            splits.push((train, test));
        }
        Ok((!splits.is_empty()).then_some(Self { name, task, header, rows, splits }))
    }

    pub fn test_rows(&self) -> usize {
        self.splits[0].1.len()
    }

    pub fn dataset(&self) -> Result<Dataset> {
        let (inputs, target) = self.header.split_at(self.header.len() - 1);
        let mut data = Dataset::new(inputs.iter().map(String::as_str), target);
        for row in &self.rows {
            let cells =
                row.iter().map(|cell| cell.parse().map_or(Value::Text(cell), |n| Value::Written(n, cell)));
            let cells: Vec<_> = cells.collect();
            data.push(&cells[..inputs.len()], &cells[inputs.len()..])?;
        }
        Ok(data)
    }

    /// Trains a model on each split, and scores it.
    pub fn measure(&self, options: &Options) -> Result<Outcome> {
        let data = self.dataset()?;
        let split = |(train, test): &(Vec<usize>, Vec<usize>)| {
            let options = Options { task: Some(self.task), ..options.clone() };
            let model = evaluation::train(&data, train.iter().copied(), options)?;
            let mut scorer = Scorer::new(&model);
            evaluation::score(&model, &data, test, &mut scorer)?;
            let (score, calibration_error) = match scorer.scores() {
                Scores::Classify { model, .. } => (model.accuracy, Some(model.calibration_error)),
                Scores::Regress { model, .. } => (model.nrmse, None),
            };
            let conditions = match model.network().describe().hidden {
                Hidden::Rules(rules) => mean(rules.iter().map(|rule| rule.conditions.len() as f64)),
                _ => model
                    .network()
                    .theory()
                    .map(|theory| theory.conditions() as f64 / model.units().max(1) as f64),
            };
            let bytes = model.to_file().to_bytes()?.len() as f64;
            let (units, cuts) = (model.units() as f64, model.auto().map(|auto| auto.trees.units() as f64));
            let gaussians = (model.learner().name == "auto").then_some(units);
            Ok(Outcome { score, units, gaussians, cuts, conditions, calibration_error, bytes })
        };
        let all = self
            .splits
            .iter()
            .map(split)
            .collect::<Result<Vec<_>>>()
            .with_context(|| format!("on {}", self.name))?;
        let each = |figure: fn(&Outcome) -> f64| mean(all.iter().map(figure)).unwrap_or(f64::NAN);
        Ok(Outcome {
            score: each(|split| split.score),
            units: each(|split| split.units),
            gaussians: mean(all.iter().filter_map(|split| split.gaussians)),
            cuts: mean(all.iter().filter_map(|split| split.cuts)),
            conditions: mean(all.iter().filter_map(|split| split.conditions)),
            calibration_error: mean(all.iter().filter_map(|split| split.calibration_error)),
            bytes: each(|split| split.bytes),
        })
    }
}
