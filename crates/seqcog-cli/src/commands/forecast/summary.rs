//! What was found in a series, and how a backtest went.

use seqcog::forecast::{Backtest, Findings, Method, Options, Score, Transform, Trend};
use seqcog::registry;
use seqcog::text::{percent, rounded};

use serde_json::{Value, json};

use super::series::NamedSeries;
use super::sheet::Sheet;
use crate::output::{note, say};
use crate::text::{aligned, counted, figure, grouped, listed, shortened};

/// Says on standard error what the forecast rests on.
pub fn findings(named: &NamedSeries<'_>, findings: &Findings, horizon: usize, options: &Options) {
    let learner = registry::find(&options.learner).map_or(options.learner.as_str(), |entry| entry.name);
    let mut lines = vec![("target", target(named)), ("time", time(named))];
    let periods = findings.periods.iter().map(|&period| rounded(period, 0.01)).collect();
    lines.push(("periods", joined(periods, "none")));

    // Each step of a day has a peak of its own, of which the largest stands for all.
    let peaks = findings.peaks.chunk_by(|a, b| a.occasion.to_string() == b.occasion.to_string());
    let peaks =
        peaks.filter_map(|alike| alike.iter().max_by(|a, b| a.effect.abs().total_cmp(&b.effect.abs())));
    let peaks: Vec<_> = peaks
        .map(|peak| {
            format!("{} ({}{})", peak.occasion, if peak.effect > 0.0 { "+" } else { "" }, figure(peak.effect))
        })
        .collect();
    lines.extend((!peaks.is_empty()).then(|| ("peaks", listed(peaks))));

    let transform = match findings.transform {
        Transform::None => None,
        Transform::SquareRoot => Some("square roots"),
        Transform::Logarithm => Some("logarithms"),
    };
    let trend = match findings.trend {
        Trend::Level => None,
        Trend::Line => Some("a straight trend removed"),
        Trend::Walk => Some("changes modelled"),
        Trend::Drift => Some("changes modelled, with a steady drift"),
    };
    let form = [transform, findings.season_removed.then_some("season removed"), trend];
    lines.push((
        "form",
        joined(form.into_iter().flatten().map(String::from).collect(), "no trend or season to remove"),
    ));
    lines.push(("lags", runs(&findings.lags)));

    let mut unused = Vec::new();
    for ((name, lags), known) in named
        .sheet
        .inputs
        .iter()
        .map(|input| &input.name)
        .zip(&findings.input_lags)
        .zip(named.history.series.known_ahead())
    {
        let future = match lags.first() {
            None => {
                unused.push(name);
                continue;
            }
            Some(lag) if known + lag >= horizon => "the file has every value that is needed".into(),
            Some(_) if known == 0 => "its future is not given, so it is forecast too".into(),
            Some(_) => format!("given for {}, and forecast after that", counted(known, "step")),
        };
        lines.push(("input", format!("{} at lags {}; {future}", shortened(name, 40), runs(lags))));
    }
    lines.extend((!unused.is_empty()).then(|| ("unused", format!("no help: {}", listed(unused)))));

    let size = findings
        .units
        .map_or("not used, as the series is short and shows nothing for it to learn".into(), |units| {
            counted(units, "unit")
        });
    lines.push(("learner", format!("{learner}: {size}")));
    let mut weights = findings.weights.clone();
    weights.retain(|(_, weight)| *weight >= 0.005);
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));
    let share = |&(method, weight): &(Method, f64)| format!("{method} {:.0}%", 100.0 * weight);
    lines.push(("blend", joined(weights.iter().map(share).collect(), "")));
    lines.iter().for_each(|(label, line)| say(format_args!("{label:<10}{line}")));

    if findings.steps_used >= 10_000 && findings.steps_used < named.history.series.origin() {
        note(format_args!("{} were learnt from, the latest", counted(findings.steps_used, "step")));
    }
    if horizon > findings.steps_checked {
        let reach = counted(findings.steps_checked, "step");
        note(format_args!(
            "errors could be measured only {reach} ahead; beyond that the band is extrapolated"
        ));
    }
}

fn target(named: &NamedSeries<'_>) -> String {
    let values = named.history.series.values[..named.history.series.origin()]
        .iter()
        .skip_while(|value| value.is_nan());
    let (steps, missing) = (values.clone().count(), values.filter(|value| value.is_nan()).count());
    let gaps = if missing > 0 { format!(", and {} missing", grouped(missing as u64)) } else { String::new() };
    format!("{}: {}{gaps}", shortened(&named.sheet.target.name, 40), counted(steps - missing, "value"))
}

fn time(named: &NamedSeries<'_>) -> String {
    if named.sheet.spellings.is_empty() {
        return "none: each row is one step, oldest first".into();
    }
    let clock = if named.history.is_local() { ", by the local clock" } else { "" };
    format!("{}: a step of {}{clock}", listed(named.sheet.time_names()), named.history.timeline.step())
}

fn joined(parts: Vec<String>, otherwise: &str) -> String {
    if parts.is_empty() { otherwise.into() } else { parts.join(", ") }
}

/// "1-3, 12".
fn runs(lags: &[usize]) -> String {
    let run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    joined(lags.chunk_by(|a, b| a + 1 == *b).map(run).collect(), "none")
}

pub fn backtest(backtest: &Backtest) -> Vec<String> {
    let Backtest { horizon, findings, .. } = backtest;
    let row = |name: String, score: &Score| {
        let last = score.rmse_by_step.last().copied().filter(|_| *horizon > 1);
        [name].into_iter().chain([score.rmse, score.mae].into_iter().chain(last).map(figure)).collect()
    };
    let header = ["method".into(), "RMSE".into(), "MAE".into(), format!("RMSE at step {horizon}")];
    let mut rows =
        vec![header[..3 + usize::from(*horizon > 1)].to_vec(), row("forecast".into(), &backtest.forecast)];
    rows.extend(backtest.baselines().map(|(method, score)| match (method, findings.naive_period) {
        (Method::SeasonalNaive, Some(period)) => row(format!("{method} ({period})"), score),
        (Method::SeasonalNaive, None) => row(format!("{method} (no season)"), score),
        _ => row(method.to_string(), score),
    }));
    let title = format!(
        "{} ahead from {} in the last {}, with {}",
        counted(*horizon, "step"),
        counted(backtest.origins, "origin"),
        counted(backtest.steps_tested, "step"),
        counted(backtest.fits, "fit")
    );
    let verdicts = [
        format!("The forecast's RMSE is {} times that of the best baseline.", figure(backtest.ratio())),
        format!("The {} band held {} of the values.", level(backtest.interval), percent(backtest.coverage)),
    ];
    [vec![title, String::new()], aligned(&rows, 1), vec![String::new()], verdicts.into()].concat()
}

/// Says on standard error how many of the series were forecast.
pub fn many(sheet: &Sheet, done: u64) {
    let by = listed(sheet.by.iter().map(|column| &column.name));
    let all = grouped(sheet.groups.len() as u64);
    say(format_args!(
        "{}: {} of {all} series done, by {by}",
        shortened(&sheet.target.name, 40),
        grouped(done)
    ));
}

/// A line for each series.
pub fn backtests(sheet: &Sheet, backtests: &[(Vec<&str>, Backtest)]) -> Vec<String> {
    let header = ["RMSE", "MAE", "over the best baseline", "band held"].map(String::from);
    let row = |(key, scores): &(Vec<&str>, Backtest)| {
        let figures = [scores.forecast.rmse, scores.forecast.mae, scores.ratio()].map(figure);
        key.iter().map(|word| shortened(word, 40)).chain(figures).chain([percent(scores.coverage)]).collect()
    };
    let header = sheet.by.iter().map(|column| shortened(&column.name, 40)).chain(header).collect();
    aligned(&Vec::from_iter([header].into_iter().chain(backtests.iter().map(row))), sheet.by.len())
}

pub fn backtests_as_json(sheet: &Sheet, backtests: &[(Vec<&str>, Backtest)]) -> Vec<Value> {
    let with_key = |(key, scores): &(Vec<&str>, Backtest)| {
        let mut scores = json!(scores);
        scores["by"] = sheet.by.iter().map(|column| &column.name).zip(key.iter().copied()).collect();
        scores
    };
    backtests.iter().map(with_key).collect()
}

/// An interval's level, as it was asked for.
pub fn level(interval: f64) -> String {
    format!("{}%", rounded(100.0 * interval, 1e-6))
}
