//! The published meta-cognitive and type-2 learners, under the protocols of their literature.

use std::path::PathBuf;

use anyhow::{Context, Result};
use learner::{Random, Task};
use seqcog::registry::{self, Settings};
use testkit::data::Dataset;
use testkit::synthetic::{lagged, mackey_glass};

#[derive(clap::Args)]
pub struct Args {
    /// A folder with `classification/NAME.csv` and `regression/NAME.csv`; sets that it lacks are left out
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Only these learners
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    learner: Vec<String>,
    /// Change a setting of each learner that runs
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Random splits or orders for each figure
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    repeats: u64,
}

/// Data sets, and their training rows in the meta-cognitive papers.
const FIXED_SIZES: [(&str, usize); 7] = [
    ("iris", 45),
    ("wine", 60),
    ("pima", 400),
    ("ionosphere", 100),
    ("glass", 109),
    ("vehicle", 424),
    ("image-segmentation", 210),
];
const SEVENTY_PERCENT: [&str; 6] = ["iris", "wine", "heart", "ionosphere", "pima", "vehicle"];
const FEW_ROWS: [&str; 7] = ["iris", "wine", "heart", "liver", "pima", "breast-cancer", "parkinsons"];
const REGRESSION: [(&str, Option<usize>); 2] = [("auto-mpg", Some(320)), ("abalone", Some(3000))];
const REGRESSORS: [&str; 2] = ["mcfis", "mcit2fis"];

pub fn run(args: &Args) -> Result<()> {
    let classify = |title, sets: &[_], learners: &[_]| {
        args.split_sets(&format!("Accuracy in % (units), {title}"), Task::Classify, sets, learners)
    };
    let sizes = FIXED_SIZES.map(|(name, rows)| (name, Some(rows)));
    classify(
        "with the papers' training sizes",
        &sizes,
        &["pbl-mcrbfn", "pbl-mcfis", "mcnn", "mcfis", "srit2nfis"],
    )?;
    classify("training on 70%", &SEVENTY_PERCENT.map(|name| (name, None)), &["srit2nfis"])?;
    classify(
        "training on 30 rows",
        &FEW_ROWS.map(|name| (name, Some(30))),
        &["srit2nfis", "pbl-mcfis", "linear"],
    )?;
    let title = "RMSE over the targets' deviation (units)";
    args.split_sets(title, Task::Regress, &REGRESSION, &["mcfis", "mcit2fis", "linear"])?;
    args.far_forecast()?;
    args.near_forecast()
}

impl Args {
    /// Random splits, stratified for classes, and scaled to [−1, 1] by the training rows.
    fn split_sets(
        &self,
        title: &str,
        task: Task,
        sets: &[(&str, Option<usize>)],
        learners: &[&str],
    ) -> Result<()> {
        let kind = if task == Task::Classify { "classification" } else { "regression" };
        let folder = self.data.clone().unwrap_or_else(testkit::data::shipped).join(kind);
        let (mut names, mut splits) = (Vec::new(), Vec::new());
        for &(name, rows) in sets {
            let path = folder.join(name).with_extension("csv");
            if path.exists() {
                let data = Dataset::read(&path, task)?;
                let rows = rows.unwrap_or(data.y.len() * 7 / 10);
                anyhow::ensure!(rows < data.y.len(), "{} needs over {rows} rows", path.display());
                splits
                    .push((0..self.repeats).map(|seed| scaled(split(&data, rows, seed))).collect::<Vec<_>>());
                names.push(name);
            }
        }
        anyhow::ensure!(!names.is_empty(), "{} has none of the data sets", folder.display());
        names.push("mean");
        let unit = |test: &Dataset| if task == Task::Classify { 0.01 } else { deviation(test) };
        let digits = if task == Task::Classify { 1 } else { 3 };
        self.table(title, &names, learners, |learner| {
            let scores = splits
                .iter()
                .map(|splits| self.mean_score(learner, splits, unit))
                .collect::<Result<Vec<_>>>()?;
            let mean = scores.iter().map(|(score, _)| score).sum::<f64>() / scores.len() as f64;
            let cells = scores.iter().map(|(score, units)| format!("{score:.digits$} ({units:.0})"));
            Ok(cells.chain([format!("{mean:.digits$}")]).collect())
        })
    }

    /// x(t+85), learnt on t = 201–3200 and tested on t = 5001–5500.
    fn far_forecast(&self) -> Result<()> {
        let rows = lagged(&series(), &[103, 97, 91, 85]);
        let (train, test) = (rows.select(201 - 18..=3200 - 18), rows.select(5001 - 18..=5500 - 18));
        let shuffled = (0..self.repeats).map(|seed| (train.shuffled(seed), test.clone())).collect();
        let runs = [vec![(train, test)], shuffled];
        let title = "Mackey-Glass, 85 steps ahead: RMSE over the targets' deviation (units)";
        self.table(title, &["time order", "shuffled"], &REGRESSORS, |learner| {
            let cell = |(error, units)| format!("{error:.3} ({units:.0})");
            runs.iter().map(|splits| self.mean_score(learner, splits, deviation).map(cell)).collect()
        })
    }

    /// x(t+6), learnt on 500 rows and tested on the next 500 against the clean series.
    fn near_forecast(&self) -> Result<()> {
        let clean = series();
        let stretch = |start: usize, noise: f64, seed: u64| {
            let mut random = Random::new(seed);
            let seen: Vec<_> = clean.iter().map(|x| x + noise / SPREAD * random.normal()).collect();
            let [seen, clean] =
                [&seen, &clean].map(|series| lagged(&series[start - 18..start + 1006], &[24, 18, 12, 6]));
            (seen.select(0..500), Dataset { y: clean.y, ..seen }.select(500..1000))
        };
        let noisy = |noise| (0..self.repeats).map(|seed| stretch(124, noise, seed)).collect::<Vec<_>>();
        let runs =
            [(0..8).map(|index| stretch(124 + 1000 * index, 0.0, 0)).collect(), noisy(0.1), noisy(0.3)];
        let title = "Mackey-Glass, 6 steps ahead: RMSE (units)";
        self.table(title, &["clean", "noise 0.1", "noise 0.3"], &REGRESSORS, |learner| {
            let cell = |(error, units)| format!("{error:.4} ({units:.0})");
            runs.iter().map(|splits| self.mean_score(learner, splits, |_| 1.0 / SPREAD).map(cell)).collect()
        })
    }

    fn table(
        &self,
        title: &str,
        columns: &[&str],
        learners: &[&str],
        row: impl Fn(&str) -> Result<Vec<String>>,
    ) -> Result<()> {
        let chosen =
            self.learner.iter().map(|name| Ok(registry::find(name)?.name)).collect::<Result<Vec<_>>>()?;
        let learners: Vec<_> =
            learners.iter().filter(|name| chosen.is_empty() || chosen.contains(name)).collect();
        if !learners.is_empty() {
            println!(
                "{title}\n\n| Learner | {} |\n|---|{}",
                columns.join(" | "),
                "---|".repeat(columns.len())
            );
            for learner in learners {
                println!("| `{learner}` | {} |", row(learner)?.join(" | "));
            }
            println!();
        }
        Ok(())
    }

    /// The mean score, in the test rows' `unit`, and the mean size over pairs of training and test rows.
    fn mean_score(
        &self,
        name: &str,
        splits: &[(Dataset, Dataset)],
        unit: impl Fn(&Dataset) -> f64,
    ) -> Result<(f64, f64)> {
        let setting = |pair: &String| {
            let (key, value) = pair.split_once('=').with_context(|| format!("`{pair}` is not KEY=VALUE"))?;
            Ok((key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
        };
        let settings = self.set.iter().map(setting).collect::<Result<Settings>>()?;
        let (mut score, mut units) = (0.0, 0.0);
        for (train, test) in splits {
            let mut learner = registry::find(name)?.build(&settings, train.shape(), 0)?;
            train.train(&mut *learner)?;
            score += test.score(&*learner)? / unit(test) / splits.len() as f64;
            units += learner.units() as f64 / splits.len() as f64;
        }
        Ok((score, units))
    }
}

/// Half the range of the Mackey-Glass series.
const SPREAD: f64 = 0.45;

/// The Mackey-Glass series, scaled to about [−1, 1].
fn series() -> Vec<f64> {
    mackey_glass(8200).into_iter().map(|x| (x - 0.87) / SPREAD).collect()
}

/// `rows` random training rows with any classes in proportion, in a random order; and the rest.
fn split(data: &Dataset, rows: usize, seed: u64) -> (Dataset, Dataset) {
    let data = data.shuffled(seed);
    if data.task == Task::Regress {
        return data.split_at(rows);
    }
    let rank = |row: usize| {
        let count = |labels: &[f64]| labels.iter().filter(|&&label| label == data.y[row]).count() as f64;
        (count(&data.y[..row]) + 0.5) / count(&data.y)
    };
    let mut ranked: Vec<_> = (0..data.y.len()).map(|row| (rank(row), row)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (train, test) = data.select(ranked.into_iter().map(|(_, row)| row)).split_at(rows);
    (train.shuffled(!seed), test)
}

fn scaled((mut train, mut test): (Dataset, Dataset)) -> (Dataset, Dataset) {
    for input in 0..train.shape().inputs {
        let scale = symmetric(&train.x.iter().map(|x| x[input]).collect::<Vec<_>>());
        train.x.iter_mut().chain(&mut test.x).for_each(|x| x[input] = scale(x[input]));
    }
    if train.task == Task::Regress {
        let scale = symmetric(&train.y);
        train.y.iter_mut().chain(&mut test.y).for_each(|y| *y = scale(*y));
    }
    (train, test)
}

/// The map that takes the range of `values` to [−1, 1].
fn symmetric(values: &[f64]) -> impl Fn(f64) -> f64 + use<> {
    let (low, high) =
        values.iter().fold((f64::MAX, f64::MIN), |(low, high), value| (value.min(low), value.max(high)));
    move |value| if high > low { (2.0 * value - low - high) / (high - low) } else { 0.0 }
}

/// The standard deviation of the targets.
fn deviation(data: &Dataset) -> f64 {
    let mean = |of: &dyn Fn(f64) -> f64| data.y.iter().map(|&y| of(y)).sum::<f64>() / data.y.len() as f64;
    let centre = mean(&|y| y);
    mean(&|y| (y - centre).powi(2)).sqrt()
}
