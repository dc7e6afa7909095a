use std::path::PathBuf;

use anyhow::{Result, ensure};
use seqcog::report::Report;

use crate::args::{PlaceArgs, PositiveArgs, ReadArgs};
use crate::output::{Product, check_destination, say, write_file};
use crate::source::{Source, name_of};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// A model or a checkpoint
    model: PathBuf,
    /// Rows to score it on, with their targets, or `-`. Use rows that it was not trained on
    data: PathBuf,
    /// The page to write. It shows names, labels and the spread of the rows
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// A column that says how much each row counts in the scores
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    #[command(flatten)]
    positive: PositiveArgs,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args) -> Result<()> {
    check_destination(&args.output, Product::Page, &[&args.model, &args.data])?;
    let (model, mut source) = Source::with_model(&args.model, &args.data, &args.read, &args.place)?;
    source.parser.layout.require_targets()?;
    source.parser.layout.weigh_by(&source.table, args.weight.as_ref(), None)?;
    let mut report = Report::with_positive(&model, &args.positive.asked())?;
    source.for_each_record(|record, _| {
        Ok(report.add_weighted(record.inputs, record.targets, record.weight)?)
    })?;
    ensure!(report.rows() > 0, "{} has no rows with a target to score", name_of(&args.data));

    // The page is for sharing, so it does not give the folder.
    let name = name_of(args.data.file_name().map_or(&*args.data, AsRef::as_ref));
    write_file(&args.output, report.to_html(&name))?;
    report.warnings().iter().for_each(|warning| say(format_args!("warning: {warning}")));
    say(format_args!("wrote {}, on {}", args.output.display(), counted(report.rows(), "row")));
    Ok(())
}
