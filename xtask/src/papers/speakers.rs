//! Parkinson's disease from the voice, with and without one speaker's recordings on both sides of a split.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::Args;
use crate::cli::{output, release_binary};
use crate::speed::peers::Peers;

pub fn run(args: &Args, folder: &Path) -> Result<()> {
    let data = folder.join("raw/parkinsons.data");
    if !data.is_file() {
        eprintln!("Parkinson's is left out: it needs raw/parkinsons.data under --data");
        return Ok(());
    }
    let (scratch, peers) = (tempfile::tempdir()?, args.peers.then(Peers::new).transpose()?);
    let folds = scratch.path().join("folds.csv");
    println!("\nMean ± standard deviation over five folds, ten times.\n");
    println!("| Folds | Learner | Accuracy | Balanced accuracy | ROC AUC |\n|---|---|--:|--:|--:|");
    for (name, flag) in [("by rows", "--ignore"), ("by speaker", "--group")] {
        let mut command = Command::new(release_binary()?);
        command.arg("evaluate").arg(&data).args(["--target", "status", flag, "name", "--split", "random"]);
        let printed = output(command.args(["--repeats", "10", "--json", "--predictions"]).arg(&folds))?;
        let mut all = vec![("`auto`", serde_json::from_str::<Value>(&printed)?)];
        if let Some(peers) = &peers {
            let printed = output(peers.script("speakers.py", 1).arg(&data).arg(&folds))?;
            all.push(("tuned SVM", serde_json::from_str(&printed)?));
        }
        for (learner, scores) in all {
            let cells = ["accuracy", "balanced_accuracy", "roc_auc"].map(|figure| {
                let values = Vec::from_iter(
                    scores["folds"].as_array().into_iter().flatten().filter_map(|fold| fold[figure].as_f64()),
                );
                let mean = values.iter().sum::<f64>() / values.len() as f64;
                let squares = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
                format!("{mean:.3} ± {:.3}", (squares / (values.len() - 1) as f64).sqrt())
            });
            println!("| {name} | {learner} | {} |", cells.join(" | "));
        }
    }
    Ok(())
}
