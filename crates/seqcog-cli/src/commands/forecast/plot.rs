//! The history, the forecast and its band.

use seqcog::chart::{Chart, Layer};
use seqcog::forecast::{Backtest, Clock, Forecast, Moment, Score};

use super::series::NamedSeries;
use super::summary::level;

pub fn history(named: &NamedSeries<'_>, moments: &[Moment], forecast: &Forecast, interval: f64) -> Chart {
    let (series, sheet) = (&named.history.series, named.sheet);
    let (origin, values) = (series.origin(), &series.values);
    let x = |step: usize| named.history.timeline.time(step).unwrap_or(f64::NAN);
    // Enough of the past to judge by, but not so much that the forecast is a sliver.
    let horizon = forecast.points.len();
    let season = forecast.findings.periods.last().map_or(0, |&period| (2.0 * period) as usize);
    let shown = (5 * horizon).max(season.min(20 * horizon)).max(60);
    let discounted = || forecast.findings.discounted.iter().cloned().flatten();
    let first = discounted().chain([origin.saturating_sub(shown)]).min().unwrap_or(0);
    let is_kept = |step: &usize| !forecast.findings.discounted.iter().any(|run| run.contains(step));
    let kept = || (first..origin).filter(is_kept).map(|step| (x(step), values[step]));
    // An error code is drawn at the edge, or it would flatten all the rest.
    let (low, high) =
        kept().fold((f64::MAX, f64::MIN), |(low, high), (_, value)| (value.min(low), value.max(high)));
    let reach = (high - low).max(high.abs());
    let odd: Vec<_> = discounted()
        .map(|step| (x(step), values[step]))
        .filter(|(_, value)| !value.is_nan())
        .map(|(x, value)| (x, value.max(low - reach).min(high + reach)))
        .collect();

    // Both start from the last value, so that even one step has a shape.
    let last = kept().rfind(|(_, value)| !value.is_nan()).map(|(x, value)| (x, value, value, value));
    let ahead = moments
        .iter()
        .zip(&forecast.points)
        .map(|(moment, point)| (x(moment.step), point.value, point.lower, point.upper));
    let ahead = || last.into_iter().chain(ahead.clone());
    let key = String::from_iter(named.key().map(|word| format!(", {word}")));
    let chart = Chart::new(&format!("Forecast of {}{key}", sheet.target.name))
        .labels(sheet.spellings.first().map_or("row", |(name, _)| name), &sheet.target.name)
        .times(sheet.clock() != Clock::Numbers)
        .with(Layer::line(kept()).named("history"))
        .with(
            Layer::band(ahead().map(|(x, _, low, high)| (x, low, high)))
                .named(&format!("{} band", level(interval)))
                .colour(1),
        )
        .with(Layer::line(ahead().map(|(x, value, ..)| (x, value))).named("forecast").colour(1));
    if odd.is_empty() { chart } else { chart.with(Layer::dots(odd).named("discounted").colour(2)) }
}

pub fn errors(backtest: &Backtest) -> Chart {
    let layer = |name: &str, score: &Score, colour: usize| {
        let points = (1..).map(f64::from).zip(score.rmse_by_step.iter().copied());
        if backtest.horizon > 1 { Layer::line(points) } else { Layer::dots(points) }
            .named(name)
            .colour(colour)
    };
    let chart =
        Chart::new("Backtest").labels("steps ahead", "RMSE").with(layer("forecast", &backtest.forecast, 1));
    let baselines = backtest.baselines().into_iter().zip(2..);
    baselines.fold(chart, |chart, ((method, score), colour)| {
        chart.with(layer(&method.to_string(), score, colour).dashed())
    })
}
