use std::path::PathBuf;

use anyhow::{Context, Result};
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
    /// Write only the rules, in the form that --rules reads
    #[arg(long, conflicts_with_all = ["all", "json"])]
    rules: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let model = Model::load(&args.model)?;
    if args.rules {
        let advice = || {
            format!(
                "this model of `{}` has no rules that can be read back; learn with `scorecard`, `rules`, `kbann` or `tree`",
                model.learner().name
            )
        };
        return print(model.stated_rules().with_context(advice)?.to_string().lines());
    }
    let summary = Summary::of(&model)?;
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
