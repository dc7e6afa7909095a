//! The growing learners on real tables, from standardised rows in memory.

use std::fs;

use anyhow::{Context, Result};
use learner::{Learner, Task};
use seqcog::registry::{self, Settings};
use testkit::data::Dataset;
use testkit::scaling::standardised;

use super::rows::Rows;
use super::{Bench, Line, steady_rate};

const BOTH: [Task; 2] = [Task::Classify, Task::Regress];

/// Our rate on one split, and the peer's.
type Rates = (f64, Option<f64>);

pub fn gain_training(bench: &Bench) -> Result<()> {
    compare(bench, "`gain-rbf` training", &BOTH, "river AMF", 3.0, |train, _| {
        let classifies = usize::from(train.task == Task::Classify);
        let theirs = bench.peer(|peers| peers.in_python("river_amf", &Rows::of(&[train]), &[classifies]))?;
        Ok((training_rate("gain-rbf", &Settings::new(), train)?, theirs))
    })
}

pub fn gain_prediction(bench: &Bench) -> Result<()> {
    compare(bench, "`gain-rbf` prediction", &[Task::Classify], "tuned SVC", 10.0, |train, test| {
        let model = trained("gain-rbf", &Settings::new(), train)?.model();
        let (xs, mut scores) = (test.x.concat(), vec![0.0; test.y.len() * model.shape().outputs]);
        let ours = steady_rate(test.y.len(), || Ok(model.predict_batch(&xs, &mut scores)?))?;
        Ok((
            ours,
            bench
                .peer(|peers| peers.in_python("sklearn_svc", &Rows::of(&[train, test]), &[train.y.len()]))?,
        ))
    })
}

pub fn rules_training(bench: &Bench) -> Result<()> {
    compare(bench, "`rules` training", &[Task::Regress], "exTS", 100.0, |train, _| {
        let theirs = bench.peer(|peers| peers.in_python("exts", &Rows::of(&[train]), &[]))?;
        Ok((training_rate("rules", &Settings::new(), train)?, theirs))
    })
}

/// One pass from nothing, in the chunks that the learner asks for, as `seqcog train` feeds it.
pub fn trained(name: &str, settings: &Settings, data: &Dataset) -> Result<Box<dyn Learner>> {
    let mut learner = registry::find(name)?.build(settings, data.shape(), 0)?;
    data.train_in_chunks(&mut *learner)?;
    Ok(learner)
}

pub fn training_rate(name: &str, settings: &Settings, data: &Dataset) -> Result<f64> {
    steady_rate(data.y.len(), || trained(name, settings, data).map(drop))
}

/// A line for each set of 2,000 rows or more, then their geometric mean.
fn compare(
    bench: &Bench,
    work: &str,
    tasks: &[Task],
    peer: &str,
    goal: f64,
    time: impl Fn(&Dataset, &Dataset) -> Result<Rates>,
) -> Result<()> {
    let mut all: Vec<Rates> = Vec::new();
    for &task in tasks {
        let folder = bench.data.join(if task == Task::Classify { "classification" } else { "regression" });
        let entries = fs::read_dir(&folder).with_context(|| format!("cannot list {}", folder.display()))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "csv"));
        paths.sort();
        for path in paths {
            let data =
                Dataset::read(&path, task).with_context(|| format!("cannot read {}", path.display()))?;
            if data.y.len() < 2000 {
                continue;
            }
            let (train, test) = data.shuffled(0).split_at(data.y.len() * 7 / 10);
            let (ours, theirs) = time(&standardised(&train, &train), &standardised(&test, &train))?;
            let work = &format!("{work}, {}", path.file_stem().unwrap_or_default().display());
            bench.print(&Line { work, ours, flops: None, peer, theirs, goal: None });
            all.push((ours, theirs));
        }
    }
    let mean = |rates: Vec<f64>| (rates.iter().map(|rate| rate.ln()).sum::<f64>() / rates.len() as f64).exp();
    let (ours, theirs): (Vec<f64>, Vec<Option<f64>>) = all.into_iter().unzip();
    if !ours.is_empty() {
        let (ours, theirs) = (mean(ours), theirs.into_iter().collect::<Option<_>>().map(mean));
        let work = &format!("{work}, geometric mean");
        bench.print(&Line { work, ours, flops: None, peer, theirs, goal: Some(goal) });
    }
    Ok(())
}
