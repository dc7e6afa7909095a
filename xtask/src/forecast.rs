//! `seqcog forecast` on long series beside its baselines, on short ones beside statsforecast, and on two plants.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cpu_time::ProcessTime;
use seqcog::forecast::{Clock, History, Options, Series, Times, forecast};
use table::{Kind, Row, Table};

use crate::cli::output;
use crate::python::Python;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with `series/`, `competitions/` and `plant/`; what it lacks is left out
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The learner in the NARX model
    #[arg(long, value_name = "NAME", default_value = seqcog::forecast::DEFAULT_LEARNER)]
    learner: String,
    /// Run AutoETS and AutoTheta on the competitions' series
    #[arg(long)]
    peers: bool,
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
    let options = Options { learner: args.learner.clone(), ..Options::default() };
    if folder.join("competitions").is_dir() {
        competitions(&folder.join("competitions"), &options, args.peers)?;
    } else {
        ensure!(!args.peers, "--peers needs --data with a folder `competitions`; see benches/data/README.md");
    }
    for (name, unit) in [("tanks", 1.0), ("silverbox", 1000.0)] {
        if let Some(path) =
            Some(folder.join(format!("plant/sysid-{name}.csv.gz"))).filter(|path| path.is_file())
        {
            println!("Free-run RMSE on the {name}: {:.2}\n", unit * free_run(&path, &options)?);
        }
    }
    backtests(Some(folder.join("series")).filter(|inner| inner.is_dir()).unwrap_or(folder), &options)
}

/// Rows of a name and two numbers or times, as the two columns of each name.
pub fn read_long(path: &Path) -> Result<Vec<[Vec<f64>; 2]>> {
    let (mut table, mut row) = (Table::open(path, &table::Options::default())?, Row::default());
    let (is_dated, mut name, mut all) =
        (table.columns()[1].kind == Kind::Time, None, Vec::<[Vec<f64>; 2]>::new());
    while table.read_row(&mut row)? {
        if name.replace(row.raw(0).to_owned()).as_deref() != Some(row.raw(0)) {
            all.push(Default::default());
        }
        let cells = [if is_dated { row.time(1)? } else { row.number(1)? }, row.number(2)?];
        for (column, cell) in all.last_mut().into_iter().flatten().zip(cells) {
            column.push(cell.context("a cell is empty")?);
        }
    }
    Ok(all)
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn competitions(folder: &Path, options: &Options, peers: bool) -> Result<()> {
    println!(
        "| Series | Forecaster | MASE | 90% band holds | CPU ms a series | Our time over its |\n|---|---|--:|--:|--:|--:|"
    );
    for (kind, period) in [("monthly", 12), ("quarterly", 4), ("yearly", 1)] {
        let [pasts, futures] =
            ["train", "test"].map(|part| read_long(&folder.join(format!("{kind}.{part}.csv.gz"))));
        let (series, mut scores) = (Vec::from_iter(pasts?.into_iter().zip(futures?)), Vec::new());
        for ([times, past], [_, future]) in &series {
            let (start, clock) = (ProcessTime::now(), Clock::Dates { offset_seconds: 0 });
            let next = History::new(Times { times, clock, local: None }, past, &[])?
                .forecast(future.len(), options)?
                .1;
            let (seconds, outcomes) = (start.elapsed().as_secs_f64(), next.points.iter().zip(future));
            let scale = mean(past[period..].iter().zip(past).map(|(new, old)| (new - old).abs()));
            let error = mean(outcomes.clone().map(|(point, truth)| (point.value - truth).abs()));
            scores.push([
                error / scale,
                mean(outcomes.map(|(point, truth)| (point.lower..=point.upper).contains(truth).into())),
                seconds,
            ]);
        }
        let ours = [0, 1, 2].map(|at| mean(scores.iter().map(|scores| scores[at])));
        let line = |name: &str, [mase, held, seconds]: [f64; 3]| {
            println!(
                "| {kind} | {name} | {mase:.3} | {:.1}% | {:.1} | {:.2} |",
                100.0 * held,
                1e3 * seconds,
                ours[2] / seconds
            );
        };
        line("seqcog", ours);
        if peers {
            let file = tempfile::NamedTempFile::new()?;
            serde_json::to_writer(
                &file,
                &Vec::from_iter(series.iter().map(|([_, past], [_, future])| [past, future])),
            )?;
            let python = Python::with("forecasters", &["requirements-forecast.txt"], &[])?;
            for printed in
                output(python.script("forecasters.py", 1).arg(file.path()).arg(period.to_string()))?.lines()
            {
                let [name, mase, held, seconds] = Vec::from_iter(printed.split(' '))[..] else { continue };
                line(name, [mase.parse()?, held.parse()?, seconds.parse()?]);
            }
        }
    }
    println!();
    Ok(())
}

/// The error on the test rows after the first 50, given only their input.
fn free_run(path: &Path, options: &Options) -> Result<f64> {
    let [[input, values], [future, truth]] =
        read_long(path)?.try_into().ok().context("there must be train and test rows")?;
    let series = Series { inputs: vec![[input, future].concat()], ..Series::new(values) };
    let points = forecast(&series, truth.len(), options)?.points;
    Ok(mean(points.iter().zip(truth).skip(50).map(|(point, truth)| (point.value - truth).powi(2))).sqrt())
}

fn backtests(folder: PathBuf, options: &Options) -> Result<()> {
    let present = SERIES.map(|(name, season)| (name, season, folder.join(format!("{name}.csv"))));
    let present: Vec<_> = present.into_iter().filter(|(.., path)| path.is_file()).collect();
    ensure!(!present.is_empty(), "{} holds none of the series", folder.display());

    println!(
        "| Series | Horizon | RMSE | Last value | Seasonal naive | Linear AR | Over the best | 90% band holds | CPU s |"
    );
    println!("|---|{}", "--:|".repeat(8));
    for (name, season, path) in present {
        let series = read(&path)?;
        for horizon in [1, 12, season] {
            let start = ProcessTime::now();
            series.forecast(horizon, options)?;
            let seconds = start.elapsed().as_secs_f64();
            let scores = series.backtest(horizon, options)?;
            let [last, seasonal, linear] = scores.baselines().map(|(_, score)| score.rmse);
            let errors = [scores.forecast.rmse, last, seasonal, linear].map(seqcog::text::number).join(" | ");
            let (ratio, coverage) = (scores.ratio(), 100.0 * scores.coverage);
            println!("| {name} | {horizon} | {errors} | {ratio:.3} | {coverage:.0}% | {seconds:.2} |");
        }
    }
    Ok(())
}

/// Two columns, the last of them the target. The first is the time if it only rises, and otherwise an input.
fn read(path: &Path) -> Result<History> {
    let mut table = Table::open(path, &table::Options::default())?;
    let is_dated = table.columns().first().is_some_and(|column| column.kind == Kind::Time);
    let (mut row, mut first, mut values) = (Row::default(), Vec::new(), Vec::new());
    while table.read_row(&mut row)? {
        first.push(if is_dated { row.time(0)? } else { row.number(0)? }.context("a cell is empty")?);
        values.push(row.number(1)?.unwrap_or(f64::NAN));
    }
    let clock = if is_dated { Clock::Dates { offset_seconds: 0 } } else { Clock::Numbers };
    let rows = Vec::from_iter((0..values.len()).map(|row| row as f64));
    let (times, inputs) = if first.is_sorted() { (&first, vec![]) } else { (&rows, vec![&first[..]]) };
    Ok(History::new(Times { times, clock, local: None }, &values, &inputs)?)
}
