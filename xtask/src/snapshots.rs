//! Checks each learner's dump against its stored snapshot, and lets a person accept what moved.

use std::io::{BufRead, Write};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cli::root;

#[derive(clap::Args)]
pub struct Args {
    /// Show what moved, and ask for each learner whether to keep it
    #[arg(long)]
    review: bool,
}

pub fn run(args: &Args) -> Result<()> {
    if args.review {
        return review();
    }
    for portable in [false, true] {
        let mut test = snapshot_test("no");
        test.envs(portable.then_some(("SEQCOG_SIMD", "portable")));
        let path = if portable { "portable" } else { "SIMD" };
        ensure!(
            test.status()?.success(),
            "snapshots moved on the {path} path; see `cargo xtask snapshots --review`"
        );
    }
    println!("Every snapshot holds, on the SIMD and the portable path.");
    Ok(())
}

fn snapshot_test(update: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).env("INSTA_UPDATE", update);
    cargo.args(["test", "--quiet", "--workspace", "--test", "it", "snapshots::"]);
    cargo
}

/// insta prints each difference, and leaves the new dump beside the old.
fn review() -> Result<()> {
    let passed = snapshot_test("new").status()?.success();
    let mut moved = Vec::new();
    for entry in root().join("crates/seqcog/tests/it/snapshots").read_dir()? {
        moved.extend(
            Some(entry?.path()).filter(|path| path.extension().is_some_and(|ending| ending == "new")),
        );
    }
    ensure!(passed || !moved.is_empty(), "the snapshot tests failed with no snapshot to review");
    moved.sort();
    let (mut answers, mut rejected) = (std::io::stdin().lock().lines(), 0);
    for new in &moved {
        let stored = new.with_extension("");
        print!("Keep the new snapshot of {}? [y/N] ", stored.file_stem().unwrap_or_default().display());
        std::io::stdout().flush()?;
        if answers.next().transpose()?.is_some_and(|answer| answer.trim().to_lowercase().starts_with('y')) {
            std::fs::rename(new, stored)?;
        } else {
            std::fs::remove_file(new)?;
            rejected += 1;
        }
    }
    ensure!(rejected == 0, "{rejected} of the {} snapshots that moved were not kept", moved.len());
    println!("{} snapshots moved and were kept.", moved.len());
    Ok(())
}
