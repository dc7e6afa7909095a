use std::path::PathBuf;

use anyhow::{Result, anyhow};
use seqcog::chart::map_to_svg;
use seqcog::map::{Mapper, SIDE};
use seqcog::{Kind, Options, folded};
use table::Cell;

use crate::args::{FormatArgs, ReadArgs};
use crate::layout::{Layout, names_in, one_column, select};
use crate::output::{self, Product, check_destination, say, write_file};
use crate::source::{self, Source, name_of};
use crate::summary;
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The table to map, or `-`. It needs no target
    data: PathBuf,
    /// Where to draw the map
    #[arg(short, long, value_name = "FILE.svg", required_unless_present = "rows")]
    output: Option<PathBuf>,
    /// Write each row's `node` from 1, its `x` and `y` from the top left, and its `distance` from the node
    #[arg(long)]
    rows: bool,
    /// Colour the rows by this column, which is not mapped [default: the last, if it is text]
    #[arg(long, value_name = "COL", alias = "target")]
    label: Option<String>,
    /// Map the last column too, though it is text
    #[arg(long, conflicts_with = "label")]
    no_label: bool,
    /// Columns to leave out, separated by commas
    #[arg(long, value_name = "COLS")]
    ignore: Vec<String>,
    /// The same seed and rows give the same map
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args) -> Result<()> {
    args.output.iter().try_for_each(|path| check_destination(path, Product::Plot, &[&args.data]))?;
    let table = source::open(
        &args.data,
        &args.read,
        names_in(args.ignore.iter().chain(&args.label)).collect(),
        false,
    )?;
    let mut left_out = select(&table, &args.ignore)?;
    let last = match &Layout::without_targets(&table, &left_out).inputs[..] {
        [_, .., (column, Some(at))] if column.kind == Kind::Text && !args.no_label => {
            Some((*at, column.name.clone()))
        }
        _ => None,
    };
    let label = one_column(&table, args.label.as_ref(), "--label")?.or(last);
    left_out.extend(label.as_ref().map(|(at, _)| *at));
    let layout = Layout::without_targets(&table, &left_out);
    let (mut mapper, mut source) =
        (Mapper::new(layout.input_columns()), Source::new(table, layout, name_of(&args.data), &args.read));

    // Each label keeps its first spelling.
    let (mut labels, mut spellings, mut are_read) =
        (Vec::new(), std::collections::HashMap::new(), Vec::new());
    source.for_each_row(|record, _| {
        if let Ok(record) = &record {
            mapper.push(record.inputs)?;
            let cell = label.as_ref().map(|(at, _)| record.row.text(*at).unwrap_or_default().trim());
            labels.extend(
                cell.map(|cell| spellings.entry(folded(cell)).or_insert_with(|| cell.to_owned()).clone()),
            );
        }
        are_read.push(record.is_ok());
        Ok(())
    })?;
    source.parser.report_skipped();
    let name = name_of(&args.data);
    anyhow::ensure!(are_read.contains(&true), "{name} has no rows to map");
    let map = mapper
        .fit(&Options { seed: args.seed, ..Options::default() })
        .map_err(|error| anyhow!("{name}: {error}"))?;
    summary::of_inputs(
        &map.columns,
        label.as_ref().map(|(_, name)| ("colours", format!("{name}, which is not mapped"))),
    )
    .into_iter()
    .for_each(say);

    if let Some(path) = &args.output {
        write_file(path, map_to_svg(&map, label.as_ref().map(|(_, name)| (name.as_str(), &labels[..]))))?;
        say(format_args!("wrote {}, of {}", path.display(), counted(map.places.len(), "row")));
    }
    if args.rows {
        let (mut writer, mut places) = (
            output::rows(&["node", "x", "y", "distance"].map(String::from), &args.format)?,
            map.places.iter(),
        );
        let cells = |&(node, distance): &(usize, f64)| {
            [node, node % SIDE, node / SIDE].map(|from_0| from_0 as f64 + 1.0).into_iter().chain([distance])
        };
        for is_read in are_read {
            writer.write_row(places.by_ref().take(is_read.into()).flat_map(cells).map(Cell::Number))?;
        }
        writer.flush()?;
    }
    Ok(())
}
