mod columns;
mod plot;
mod series;
mod sheet;
mod stamps;
mod summary;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use seqcog::chart::stacked;
use seqcog::forecast::{
    self, Backtest, DEFAULT_HORIZON, Findings, Forecast, MAX_LAGS, Moment, Options, Point,
};
use seqcog::text::rounded;
use table::Cell;

use crate::args::{FormatArgs, LearnerArgs, ReadArgs};
use crate::output::{self, Progress, note, print, print_json};
use crate::text::grouped;
use series::NamedSeries;
use sheet::Sheet;

/// With --by, the plot shows so many first series.
const MOST_PLOTTED: usize = 12;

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

    let sheet = Sheet::read(&args.data, &args.read, &args.columns)?;
    let (is_many, count) = (!sheet.by.is_empty(), sheet.groups.len());
    let names = sheet.by.iter().map(|column| column.name.clone()).chain(sheet.time_names());
    let names: Vec<_> = names.chain(["forecast", "lower", "upper"].map(String::from)).collect();
    let (mut writer, mut backtests, mut charts, mut done) = (None, Vec::new(), Vec::new(), 0);
    let progress = is_many.then(Progress::new);
    let notes = |notes: Vec<String>| match &progress {
        Some(progress) => progress.notes(notes),
        None => notes.into_iter().for_each(note),
    };
    let work = |group: usize| {
        let is_plotted = args.plot.is_some() && group < MOST_PLOTTED;
        Outcome::of(NamedSeries::of(&sheet, &sheet.groups[group])?, args, &options, is_plotted)
    };
    seqcog::parallel::in_order(count, seqcog::parallel::threads(), work, |group, outcome| {
        let Outcome { named, horizon, next, backtest } = match outcome {
            Err(error) if is_many => {
                notes(vec![format!("{error}; this series is left out")]);
                return Ok(());
            }
            outcome => outcome?,
        };
        let findings: Option<&Findings> = backtest
            .as_ref()
            .map(|scores| &scores.findings)
            .or(next.as_ref().map(|(_, next)| &next.findings));
        notes(named.notes_on_times());
        findings
            .filter(|_| !is_many)
            .inspect(|findings| summary::findings(&named, findings, horizon, &options));
        notes(findings.map(|findings| named.notes_on_values(findings)).unwrap_or_default());
        if let Some((moments, next)) = &next {
            if args.plot.is_some() && group < MOST_PLOTTED {
                charts.push(plot::history(&named, moments, next, args.interval));
                charts.extend(backtest.as_ref().map(plot::errors));
            }
            if !args.backtest {
                let writer = match &mut writer {
                    Some(writer) => writer,
                    None => writer.insert(output::rows(&names, &args.format)?),
                };
                for (moment, point) in moments.iter().zip(&next.points) {
                    let (stamps, key) = (named.stamps(moment)?, named.key().map(Cell::Text));
                    writer.write_row(
                        key.chain(stamps.iter().map(stamps::TimeCell::cell)).chain(cells(point)),
                    )?;
                }
            }
        }
        backtests.extend(backtest.map(|scores| (Vec::from_iter(named.key()), scores)));
        done += 1;
        progress.iter().for_each(|progress| {
            progress.show(Some((group + 1) as f64 / count as f64), format_args!("{} series", grouped(done)));
        });
        anyhow::Ok(())
    })?;
    drop(progress);
    ensure!(done > 0, "{}: none of its series could be forecast", sheet.file);
    if is_many {
        summary::many(&sheet, done);
    }
    if let Some(path) = &args.plot {
        output::write_file(path, &if let [chart] = &charts[..] { chart.to_svg() } else { stacked(&charts) })?;
        if count > MOST_PLOTTED {
            note(format_args!("the plot shows the first {MOST_PLOTTED} of {} series", grouped(count as u64)));
        }
    }
    match (writer, &backtests[..]) {
        (Some(mut writer), _) => Ok(writer.flush()?),
        (_, [(_, scores)]) if !is_many => {
            if args.json {
                print_json(scores)
            } else {
                print(summary::backtest(scores))
            }
        }
        _ if args.json => print_json(&summary::backtests_as_json(&sheet, &backtests)),
        _ => print(summary::backtests(&sheet, &backtests)),
    }
}

/// What was asked for one series.
struct Outcome<'a> {
    named: NamedSeries<'a>,
    horizon: usize,
    next: Option<(Vec<Moment>, Forecast)>,
    backtest: Option<Backtest>,
}

impl<'a> Outcome<'a> {
    fn of(named: NamedSeries<'a>, args: &Args, options: &Options, is_plotted: bool) -> Result<Self> {
        let (history, failure) = (&named.history, |error| named.failure(error));
        let horizon = args.horizon.unwrap_or_else(|| history.series.default_horizon());
        let backtest =
            args.backtest.then(|| history.backtest(horizon, options)).transpose().map_err(failure)?;
        let next = (!args.backtest || is_plotted)
            .then(|| history.forecast(horizon, options))
            .transpose()
            .map_err(failure)?;
        next.iter()
            .filter_map(|(moments, _)| moments.last())
            .try_for_each(|last| named.stamps(last).map(drop))?;
        Ok(Self { named, horizon, next, backtest })
    }
}

fn cells(point: &Point) -> [Cell<'static>; 3] {
    // Digits far below the band's width are noise.
    let grain = (1e-5 * point.upper - 1e-5 * point.lower).max(1e-13 * point.value.abs());
    let tidy = |value: f64| rounded(value, grain).parse().ok().filter(|tidy: &f64| tidy.is_finite());
    [point.value, point.lower, point.upper].map(|value| Cell::Number(tidy(value).unwrap_or(value)))
}
