//! The growing learners on real tables, from standardised rows in memory.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use learner::{Learner, Task};
use seqcog::registry::{self, Settings};
use testkit::data::Dataset;
use testkit::scaling::standardised;

use super::commands::{seconds, write_csv};
use super::peers::Peers;
use super::rows::Rows;
use super::{Bench, Line, steady_rate};
use crate::cli::release_binary;

const BOTH: [Task; 2] = [Task::Classify, Task::Regress];

/// Our rate on one split, and the peer's.
type Rates = (f64, Option<f64>);

/// The default learner and its Gaussian part.
const GAIN_LEARNERS: [&str; 2] = ["auto", "gain-rbf"];

pub fn gain_training(bench: &Bench) -> Result<()> {
    compare(bench, &GAIN_LEARNERS, "training", &BOTH, ("river AMF", None), training_rate, mondrian_forest)
}

pub fn whole_command(bench: &Bench) -> Result<()> {
    let rate = |_: &str, train: &Dataset, _: &Dataset| {
        let folder = tempfile::tempdir()?;
        write_csv(train, &folder.path().join("rows.csv"))?;
        let mut command = Command::new(release_binary()?);
        Ok(train.y.len() as f64
            / seconds(command.current_dir(&folder).args(["train", "rows.csv", "-o", "model"]))?)
    };
    compare(
        bench,
        &["seqcog train"],
        "by the wall clock",
        &BOTH,
        ("river AMF", Some(3.0)),
        rate,
        mondrian_forest,
    )
}

fn mondrian_forest(peers: &Peers, train: &Dataset, _test: &Dataset) -> Result<f64> {
    peers.in_python("river_amf", &Rows::of(&[train]), &[usize::from(train.task == Task::Classify)])
}

pub fn gain_prediction(bench: &Bench) -> Result<()> {
    let svc = |peers: &Peers, train: &Dataset, test: &Dataset| {
        peers.in_python("sklearn_svc", &Rows::of(&[train, test]), &[train.y.len()])
    };
    compare(
        bench,
        &GAIN_LEARNERS,
        "prediction",
        &[Task::Classify],
        ("tuned SVC", Some(10.0)),
        prediction_rate,
        svc,
    )
}

pub fn rules_training(bench: &Bench) -> Result<()> {
    compare(
        bench,
        &["gaussian-rules", "rules"],
        "training",
        &[Task::Regress],
        ("exTS", Some(100.0)),
        training_rate,
        |peers, train, _| peers.in_python("exts", &Rows::of(&[train]), &[]),
    )
}

/// One pass from nothing, in the chunks that the learner asks for, as `seqcog train` feeds it.
pub fn trained(name: &str, settings: &Settings, data: &Dataset) -> Result<Box<dyn Learner>> {
    let mut learner = registry::find(name)?.build(settings, data.shape(), 0)?;
    data.train_in_chunks(&mut *learner)?;
    Ok(learner)
}

fn training_rate(name: &str, train: &Dataset, _test: &Dataset) -> Result<f64> {
    steady_rate(train.y.len(), || trained(name, &Settings::new(), train).map(drop))
}

fn prediction_rate(name: &str, train: &Dataset, test: &Dataset) -> Result<f64> {
    let model = trained(name, &Settings::new(), train)?.model();
    let (xs, mut scores) = (test.x.concat(), vec![0.0; test.y.len() * model.shape().outputs]);
    steady_rate(test.y.len(), || Ok(model.predict_batch(&xs, &mut scores)?))
}

/// For each learner, a line for each set of 2,000 rows or more, then their geometric mean.
fn compare(
    bench: &Bench,
    learners: &[&str],
    work: &str,
    tasks: &[Task],
    (peer, goal): (&str, Option<f64>),
    our_rate: fn(&str, &Dataset, &Dataset) -> Result<f64>,
    their_rate: impl Fn(&Peers, &Dataset, &Dataset) -> Result<f64>,
) -> Result<()> {
    let mut all: Vec<Vec<Rates>> = vec![Vec::new(); learners.len()];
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
            let (train, test) = (standardised(&train, &train), standardised(&test, &train));
            let theirs = bench.peer(|peers| their_rate(peers, &train, &test))?;
            for (name, rates) in learners.iter().zip(&mut all) {
                let ours = our_rate(name, &train, &test)?;
                let work = &format!("`{name}` {work}, {}", path.file_stem().unwrap_or_default().display());
                bench.record(&Line { work, ours, flops: None, peer, theirs, goal: None });
                rates.push((ours, theirs));
            }
        }
    }
    let mean = |rates: Vec<f64>| (rates.iter().map(|rate| rate.ln()).sum::<f64>() / rates.len() as f64).exp();
    for (name, rates) in learners.iter().zip(all).filter(|(_, rates)| !rates.is_empty()) {
        let (ours, theirs): (Vec<f64>, Vec<Option<f64>>) = rates.into_iter().unzip();
        let (ours, theirs) = (mean(ours), theirs.into_iter().collect::<Option<_>>().map(mean));
        let work = &format!("`{name}` {work}, geometric mean");
        bench.record(&Line { work, ours, flops: None, peer, theirs, goal });
    }
    Ok(())
}
