use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use seqcog::Repairs;
use seqcog::explain::{Explainer, Explanation};
use serde::Serialize;
use table::{escape_controls, escape_json_controls};

use crate::args::{PlaceArgs, ReadArgs};
use crate::layout::{select, select_names};
use crate::output::note;
use crate::source::Source;

#[derive(clap::Args)]
pub struct Args {
    /// A model or a checkpoint
    model: PathBuf,
    /// The rows to explain, or `-`. Columns go by name, and others are ignored
    data: PathBuf,
    /// The most rules or units, and the most inputs, to name for each row
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    top: u16,
    /// Show these columns of DATA with each row, separated by commas
    #[arg(long, value_name = "COLS")]
    keep: Vec<String>,
    /// Explain each row by itself, though the model has lags
    #[arg(long)]
    no_lags: bool,
    /// Write one JSON object for each row, a line each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Line {
    /// Counted from 1, with skipped rows and without the header.
    row: u64,
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    kept: serde_json::Map<String, serde_json::Value>,
    #[serde(flatten)]
    why: Explanation,
}

pub fn run(args: &Args) -> Result<()> {
    let (model, mut source) = Source::to_answer(&args.model, &args.data, &args.read, &args.place)?;
    let (columns, names) = (select(&source.table, &args.keep)?, select_names(&source.table, &args.keep)?);
    let (mut explainers, mut output, mut row) = (HashMap::new(), BufWriter::new(io::stdout().lock()), 0);
    let (mut gap, mut repairs, mut sequence) = ("", Repairs::default(), model.sequence());
    source.for_each_row(|record, reading| {
        row += 1;
        let Ok(record) = record else { return Ok(()) };
        if args.no_lags {
            sequence = model.sequence();
        }
        let (answering, inputs) = sequence.next(record.machine, record.inputs)?;
        let explainer = match explainers.entry(std::ptr::from_ref(answering)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Explainer::new(answering)?),
        };
        let why = explainer.explain(&inputs, args.top.into())?;
        repairs += answering.predict(&inputs)?.repairs;
        let kept = names.iter().zip(columns.iter().map(|&column| record.row.raw(column)));
        if args.json {
            let kept = kept.map(|(name, cell)| (name.clone(), cell.into())).collect();
            writeln!(output, "{}", escape_json_controls(&serde_json::to_string(&Line { row, kept, why })?))?;
        } else {
            let kept: String = kept.map(|(name, cell)| format!(", {name} {cell}")).collect();
            write!(output, "{gap}Row {row}{}: {why}", escape_controls(&kept))?;
            gap = "\n";
        }
        Ok(if reading.is_ready { Ok(()) } else { output.flush() }?)
    })?;
    source.parser.report_skipped();
    repairs.note().into_iter().for_each(note);
    Ok(output.flush()?)
}
