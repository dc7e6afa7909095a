use std::path::PathBuf;

use anyhow::{Result, anyhow};

use seqcog::selection::{Selection, select};
use seqcog::{Options, Task};

use crate::args::{ColumnArgs, LearnArgs, ReadArgs, TASKS, TrainingArgs, one_of};
use crate::output::{Progress, print, print_json};
use crate::source::{Source, name_of};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The table, or `-`
    data: PathBuf,
    /// What to predict [default: text, or a few distinct whole numbers, means classes]
    #[arg(long, value_parser = one_of(TASKS))]
    task: Option<Task>,
    /// The same seed and rows give the same result, on any number of cores
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write JSON, with the lists `keep` and `ignore`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    columns: ColumnArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let training = TrainingArgs {
        columns: args.columns.clone(),
        learn: LearnArgs::for_task(args.task),
        read: args.read.clone(),
    };
    let (mut source, options) = Source::to_learn(&args.data, &training, false)?;
    let data = source.read_all()?.0;
    let progress = Progress::new();
    let selection = select(&data, &Options { seed: args.seed, ..options }, |share| {
        progress.show(Some(share), "searching")
    });
    drop(progress);
    let selection = selection.map_err(|error| anyhow!("{}: {error}", name_of(&args.data)))?;
    if args.json {
        return print_json(&selection);
    }
    let Selection { keep, ignore, error, error_of_all, rows, .. } = selection;
    let (target, all) = (data.targets().join(", "), counted(data.inputs().len(), "column"));
    if keep.is_empty() {
        return print([format!("None of the {all} was found to tell anything of {target}.")]);
    }
    let mut lines = vec![format!("Keep {} of {all} to predict {target}:", keep.len())];
    lines.extend(keep.iter().map(|name| format!("  {name}")));
    lines.push(String::new());
    lines.push(format!("On {}, a small network's error with these is {error:.3} of that with no column. With all it is {error_of_all:.3}.", counted(rows, "row")));
    lines.push("The choice was fitted to those rows, so confirm it on others with `evaluate --test`.".into());
    if !ignore.is_empty() {
        lines.extend([String::new(), ignore_flags(&ignore)]);
    }
    print(lines)
}

/// As a POSIX shell takes them. A name with a comma needs a flag of its own.
fn ignore_flags(names: &[String]) -> String {
    let (apart, plain): (Vec<_>, Vec<_>) = names.iter().cloned().partition(|name| name.contains(','));
    let flag = |list: String| match list.chars().all(|c| c.is_alphanumeric() || "_,.".contains(c)) {
        true => format!("--ignore {list}"),
        false => format!("--ignore='{}'", list.replace('\'', r"'\''")),
    };
    Vec::from_iter((!plain.is_empty()).then(|| plain.join(",")).into_iter().chain(apart).map(flag)).join(" ")
}
