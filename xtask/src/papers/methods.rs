//! Recurrent networks, decision trees and the self-organising map.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use learner::Task;
use seqcog::evaluation::{self, Protocol, Scores};
use seqcog::map::{Map, SIDE};
use seqcog::{Options, Trainer};
use testkit::data::Dataset;
use testkit::scaling::standardised;

use super::Args;
use crate::accuracy::sets::{Set, mean};
use crate::forecast::read_long;
use crate::speed::peers::Peers;
use crate::speed::rows::Rows;
use crate::speed::steady_rate;
use crate::speed::tables::trained;

pub fn run(args: &Args, folder: &Path) -> Result<()> {
    let peers = args.peers.then(Peers::new).transpose()?;
    if let Some(path) = Some(folder.join("plant/sysid-tanks.csv.gz")).filter(|path| path.is_file()) {
        tanks(&path)?;
    }
    recalls(folder)?;
    let tables = |names: &'static [&str]| {
        let paths = names.iter().map(|name| (*name, folder.join(format!("classification/{name}.csv"))));
        paths.filter(|(_, path)| path.is_file()).map(|(name, path)| {
            let data = Dataset::read(&path, Task::Classify)?.shuffled(0);
            let (train, test) = data.split_at(data.y.len() * 7 / 10);
            anyhow::Ok((name, standardised(&train, &train), standardised(&test, &train)))
        })
    };
    println!("\n| Set | `tree`, rows/s | scikit-learn's | Ratio |\n|---|--:|--:|--:|");
    for table in tables(&["vehicle", "image-segmentation", "satimage"]) {
        let (name, train, _) = table?;
        let ours = steady_rate(train.y.len(), || trained("tree", &Default::default(), &train).map(drop))?;
        let theirs = peers.as_ref().map(|peers| peers.in_python("sklearn_tree", &Rows::of(&[&train]), &[]));
        let beside =
            theirs.transpose()?.map_or(" | ".into(), |theirs| format!("{theirs:.0} | {:.1}×", ours / theirs));
        println!("| {name} | {ours:.0} | {beside} |");
    }
    println!(
        "\n| Set | Quantisation error | MiniSom's | Topographic error | Speed over MiniSom's |\n|---|--:|--:|--:|--:|"
    );
    tables(&["iris", "wine", "image-segmentation", "satimage"])
        .try_for_each(|table| table.and_then(|(name, train, test)| map(name, &train, &test, peers.as_ref())))
}

fn tanks(path: &Path) -> Result<()> {
    let [[inflows, levels], [future, truth]] =
        read_long(path)?.try_into().ok().context("there must be train and test rows")?;
    println!("\n| `feedback` | Free-run RMSE on the tanks, median of five seeds |\n|---|--:|");
    for feedback in ["hidden", "output", "both"] {
        let error = |seed| {
            let options = Options { seed, ..Options::learner("recurrent").set("feedback", feedback) };
            let mut trainer = Trainer::new(["u"], ["y"], options)?;
            inflows
                .iter()
                .zip(&levels)
                .try_for_each(|(&u, &y)| trainer.learn(&[u.into()], &[y.into()]).map(drop))?;
            let model = trainer.finish()?;
            let mut batch = model.batch();
            future.iter().try_for_each(|&u| batch.push(&[u.into()]))?;
            let squares = batch
                .predict()?
                .into_iter()
                .zip(&truth)
                .skip(50)
                .map(|(ours, y)| (ours.values[0] - y).powi(2));
            mean(squares).map(f64::sqrt).context("there are too few test rows")
        };
        let mut errors = (0..5).map(error).collect::<Result<Vec<_>>>()?;
        errors.sort_by(f64::total_cmp);
        println!("| {feedback} | {:.2} |", errors[2]);
    }
    Ok(())
}

fn recalls(folder: &Path) -> Result<()> {
    println!("\nAccuracy, and the geometric mean of recalls, by five folds.\n");
    println!("| Set | `tree` | `mgm-boost` | `mean=arithmetic` |\n|---|--:|--:|--:|");
    let boost = Options { task: Some(Task::Classify), ..Options::learner("mgm-boost") };
    let candidates =
        [Options { learner: "tree".into(), ..boost.clone() }, boost.clone(), boost.set("mean", "arithmetic")];
    for file in [
        "classification/glass",
        "classification/image-segmentation",
        "classification/pima",
        "streams/shuttle",
    ] {
        let Ok(mut set) = Set::table(&folder.join(format!("{file}.csv")), Task::Classify) else { continue };
        thin_large_classes(&mut set);
        print!("| {} |", set.name);
        for outcome in
            evaluation::evaluate(&set.dataset()?, Protocol::CrossValidation(5), &candidates, |_| ())?
        {
            if let Scores::Classify { model, .. } = outcome?.scores {
                print!(" {:.3}, {:.3} |", model.accuracy, model.geometric_mean);
            }
        }
        println!();
    }
    Ok(())
}

/// Keeps a tenth of each class of over a thousand rows, so that the table fits the learners' memory with all its rare rows.
fn thin_large_classes(set: &mut Set) {
    let mut sizes = HashMap::new();
    set.rows.iter().for_each(|row| *sizes.entry(row.last().cloned()).or_insert(0) += 1);
    let mut place = 0;
    set.rows.retain(|row| {
        place += 1;
        sizes[&row.last().cloned()] <= 1000 || place % 10 == 0
    });
}

/// Errors on held-out rows. The topographic error is the share whose two nearest nodes do not touch.
fn map(name: &str, train: &Dataset, test: &Dataset, peers: Option<&Peers>) -> Result<()> {
    let (rows, inputs) = (train.x.concat(), train.shape().inputs);
    let (map, mut distance, mut torn) = (Map::fit(&rows, inputs, 0)?, 0.0, 0.0);
    for x in &test.x {
        let mut nodes = Vec::from_iter(map.squared_distances(x)?.into_iter().enumerate());
        nodes.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (a, b) = (nodes[0].0, nodes[1].0);
        distance += nodes[0].1.sqrt() / test.y.len() as f64;
        torn += f64::from((a / SIDE).abs_diff(b / SIDE) > 1 || (a % SIDE).abs_diff(b % SIDE) > 1)
            / test.y.len() as f64;
    }
    let ours = steady_rate(1, || Ok(Map::fit(&rows, inputs, 0).map(drop)?))?;
    let theirs = |figure| {
        let figure = peers.map(|peers| peers.in_python(figure, &Rows::of(&[train, test]), &[train.y.len()]));
        figure.transpose()
    };
    let error = theirs("minisom_error")?.map_or_else(String::new, |error| format!("{error:.2}"));
    let ratio = theirs("minisom_rate")?.map_or_else(String::new, |rate| format!("{:.0}×", ours / rate));
    println!("| {name} | {distance:.2} | {error} | {torn:.2} | {ratio} |");
    Ok(())
}
