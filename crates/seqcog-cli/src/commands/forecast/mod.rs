mod columns;
mod plot;
mod series;
mod stamps;
mod summary;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use seqcog::forecast::{self, DEFAULT_HORIZON, Forecast, MAX_LAGS, Options};
use seqcog::text::rounded;
use table::Cell;

use crate::args::{FormatArgs, LearnerArgs, ReadArgs};
use crate::output::{self, print, print_json};
use crate::source::name_of;
use series::NamedSeries;

#[derive(clap::Args)]
#[command(mut_arg("learner", LearnerArgs::naming(forecast::DEFAULT_LEARNER)))]
pub struct Args {
    /// The series, or `-`. Rows at the end with an empty target give the inputs' future values
    data: PathBuf,
    /// How many steps to forecast [default: the rows at the end that give future inputs, or 10]
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,
    /// The share of the true values that should lie between `lower` and `upper`
    #[arg(long, value_name = "LEVEL", default_value_t = 0.9)]
    interval: f64,
    /// Score forecasts from origins in the past, beside three baselines, instead of forecasting
    #[arg(long, conflicts_with = "format")]
    backtest: bool,
    /// Write the backtest as JSON
    #[arg(long, requires = "backtest")]
    json: bool,
    /// Draw the history, the forecast and its band; with --backtest, the errors too
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    /// The seasonal periods in steps, such as `24,168`, or `none` [default: found]
    #[arg(long, value_name = "STEPS", value_parser = periods)]
    period: Option<List<f64>>,
    /// The lags: `12` for 1 to 12, or a list such as `1-3,12` [default: found]
    #[arg(long, value_parser = lags)]
    lags: Option<List<usize>>,
    #[command(flatten)]
    columns: columns::ColumnArgs,
    #[command(flatten)]
    learner: LearnerArgs,
    #[command(flatten)]
    read: ReadArgs,
}

/// clap would take a field spelt `Vec` for a flag that is repeated.
type List<T> = Vec<T>;

fn periods(text: &str) -> Result<Vec<f64>, &'static str> {
    if matches!(text.trim().to_lowercase().as_str(), "none" | "0" | "1") {
        return Ok(Vec::new());
    }
    text.split(',').map(|period| period.trim().parse().or(Err("give numbers of steps, or `none`"))).collect()
}

fn lags(text: &str) -> Result<Vec<usize>, String> {
    let number = |text: &str| text.trim().parse::<usize>().or(Err("write them as `12` or `1-3,12`"));
    let mut lags = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((if part == text { "1" } else { part }, part));
        lags.extend((number(first)?..=number(last)?).take(MAX_LAGS + 1));
    }
    if (1..=MAX_LAGS).contains(&lags.len()) {
        Ok(lags)
    } else {
        Err(format!("give from 1 to {MAX_LAGS} lags"))
    }
}

pub fn run(args: &Args) -> Result<()> {
    let seqcog::Options { learner, settings, seed, .. } = args.learner.options_or(forecast::DEFAULT_LEARNER);
    let (periods, lags) = (args.period.clone(), args.lags.clone());
    let options = Options { learner, settings, seed, interval: args.interval, periods, lags };
    options.check(args.horizon.unwrap_or(DEFAULT_HORIZON))?;
    args.plot
        .iter()
        .try_for_each(|plot| output::check_destination(plot, output::Product::Plot, &[&args.data]))?;

    let named = NamedSeries::read(&args.data, &args.read, &args.columns)?;
    let horizon = args.horizon.unwrap_or_else(|| named.series.default_horizon());
    let in_file = |error| anyhow!("{}: {error}", name_of(&args.data));
    let forecast = || forecast::forecast(&named.series, horizon, &options).map_err(in_file);

    if args.backtest {
        let backtest = forecast::backtest(&named.series, horizon, &options).map_err(in_file)?;
        summary::findings(&named, &backtest.findings, horizon, &options);
        if let Some(path) = &args.plot {
            output::write_file(path, &plot::svg(&named, &forecast()?, args.interval, Some(&backtest)))?;
        }
        return if args.json { print_json(&backtest) } else { print(summary::backtest(&backtest)) };
    }
    // A horizon that outruns the calendar is refused before any work is done.
    named.stamps(horizon - 1)?;
    let forecast = forecast()?;
    summary::findings(&named, &forecast.findings, horizon, &options);
    if let Some(path) = &args.plot {
        output::write_file(path, &plot::svg(&named, &forecast, args.interval, None))?;
    }
    write(&named, &forecast, &args.format)
}

fn write(named: &NamedSeries, forecast: &Forecast, format: &FormatArgs) -> Result<()> {
    let names = named.time_names().into_iter().chain(["forecast", "lower", "upper"].map(String::from));
    let mut writer = output::rows(&names.collect::<Vec<_>>(), format)?;
    for (ahead, point) in forecast.points.iter().enumerate() {
        // Digits far below the band's width are noise.
        let grain = (1e-5 * point.upper - 1e-5 * point.lower).max(1e-13 * point.value.abs());
        let tidy = |value: f64| rounded(value, grain).parse().ok().filter(|tidy: &f64| tidy.is_finite());
        let numbers =
            [point.value, point.lower, point.upper].map(|value| Cell::Number(tidy(value).unwrap_or(value)));
        writer.write_row(named.stamps(ahead)?.iter().map(stamps::TimeCell::cell).chain(numbers))?;
    }
    Ok(writer.flush()?)
}
