//! Backtests of `seqcog forecast`, beside the best of its three baselines.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cpu_time::ProcessTime;
use seqcog::forecast::{Clock, Options, Series, Timeline, backtest, forecast};
use table::{Kind, Row, Table};

#[derive(clap::Args)]
pub struct Args {
    /// A folder with `series/NAME.csv`; series that it lacks are left out
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The learner in the NARX model
    #[arg(long, value_name = "NAME", default_value = seqcog::forecast::DEFAULT_LEARNER)]
    learner: String,
}

/// Each series, and its longest horizon: a season or a cycle, where it has one.
const SERIES: [(&str, usize); 8] = [
    ("box-jenkins-gas-furnace", 24),
    ("exchange-rate", 60),
    ("mackey-glass", 85),
    ("melbourne-min-temperature", 365),
    ("power-demand", 336),
    ("seattle-max-temperature", 365),
    ("sunspots-monthly", 132),
    ("sunspots-yearly", 22),
];

pub fn run(args: &Args) -> Result<()> {
    let folder = args.data.clone().unwrap_or_else(testkit::data::shipped);
    let folder = Some(folder.join("series")).filter(|inner| inner.is_dir()).unwrap_or(folder);
    let present = SERIES.map(|(name, season)| (name, season, folder.join(format!("{name}.csv"))));
    let present: Vec<_> = present.into_iter().filter(|(.., path)| path.is_file()).collect();
    ensure!(!present.is_empty(), "{} holds none of the series", folder.display());

    let options = Options { learner: args.learner.clone(), ..Options::default() };
    println!(
        "| Series | Horizon | RMSE | Last value | Seasonal naive | Linear AR | Over the best | 90% band holds | CPU s |"
    );
    println!("|---|{}", "--:|".repeat(8));
    for (name, season, path) in present {
        let series = read(&path)?;
        for horizon in [1, 12, season] {
            let start = ProcessTime::now();
            forecast(&series, horizon, &options)?;
            let seconds = start.elapsed().as_secs_f64();
            let scores = backtest(&series, horizon, &options)?;
            let [last, seasonal, linear] = scores.baselines().map(|(_, score)| score.rmse);
            let errors = [scores.forecast.rmse, last, seasonal, linear].map(seqcog::text::number).join(" | ");
            let (ratio, coverage) = (scores.ratio(), 100.0 * scores.coverage);
            println!("| {name} | {horizon} | {errors} | {ratio:.3} | {coverage:.0}% | {seconds:.2} |");
        }
    }
    Ok(())
}

/// Two columns, the last of them the target. The first is the time if it only rises, and otherwise an input.
fn read(path: &std::path::Path) -> Result<Series> {
    let mut table = Table::open(path, &table::Options::default())?;
    let is_dated = table.columns().first().is_some_and(|column| column.kind == Kind::Time);
    let (mut row, mut first, mut values) = (Row::default(), Vec::new(), Vec::new());
    while table.read_row(&mut row)? {
        first.push(if is_dated { row.time(0)? } else { row.number(0)? }.context("a cell is empty")?);
        values.push(row.number(1)?.unwrap_or(f64::NAN));
    }
    if !first.is_sorted() {
        return Ok(Series { inputs: vec![first], ..Series::new(values) });
    }
    let clock = if is_dated { Clock::Dates { offset_seconds: 0 } } else { Clock::Numbers };
    Ok(Timeline::new(&first, clock)?.series(&values, &[])?)
}
