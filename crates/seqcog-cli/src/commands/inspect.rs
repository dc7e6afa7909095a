use std::path::PathBuf;

use anyhow::Result;
use seqcog::Model;
use seqcog::explain::Summary;

use crate::output::{note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// A model or a checkpoint
    model: PathBuf,
    /// List every rule, unit, condition, input and effect, however many
    #[arg(long)]
    all: bool,
    /// Write every parameter at full precision, which is enough to rebuild the predictions
    #[arg(long, conflicts_with = "all")]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let summary = Summary::of(&Model::load(&args.model)?)?;
    if args.json {
        return print_json(&summary);
    }
    let (usual, whole) = (summary.to_string(), format!("{summary:#}"));
    print(if args.all { whole.lines() } else { usual.lines() })?;
    if !args.all && usual != whole {
        note("--all lists what is left out here");
    }
    Ok(())
}
