//! The history, the forecast and its band.

use seqcog::chart::{Chart, Layer, stacked};
use seqcog::forecast::{Backtest, Clock, Forecast, Score};

use super::series::NamedSeries;
use super::summary::level;

pub fn svg(named: &NamedSeries, forecast: &Forecast, interval: f64, backtest: Option<&Backtest>) -> String {
    let (origin, values) = (named.origin, &named.series.values);
    let x = |step: usize| named.timeline.time(step).unwrap_or(f64::NAN);
    // Enough of the past to judge by, but not so much that the forecast is a sliver.
    let horizon = forecast.points.len();
    let season = forecast.findings.periods.last().map_or(0, |&period| (2.0 * period) as usize);
    let shown = (5 * horizon).max(season.min(20 * horizon)).max(60);
    let past = (origin.saturating_sub(shown)..origin).map(|step| (x(step), values[step]));

    // Both start from the last value, so that even one step has a shape.
    let last = values[origin - 1];
    let ahead = (origin..)
        .zip(&forecast.points)
        .map(|(step, point)| (x(step), point.value, point.lower, point.upper));
    let ahead = || [(x(origin - 1), last, last, last)].into_iter().chain(ahead.clone());
    let time = named.times.first();
    let chart = Chart::new(&format!("Forecast of {}", named.target))
        .labels(time.map_or("row", |(name, _)| name), &named.target)
        .times(time.is_some_and(|(_, spelling)| spelling.clock() != Clock::Numbers))
        .with(Layer::line(past).named("history"))
        .with(
            Layer::band(ahead().map(|(x, _, low, high)| (x, low, high)))
                .named(&format!("{} band", level(interval)))
                .colour(1),
        )
        .with(Layer::line(ahead().map(|(x, value, ..)| (x, value))).named("forecast").colour(1));
    match backtest {
        Some(backtest) => stacked(&[chart, errors(backtest)]),
        None => chart.to_svg(),
    }
}

fn errors(backtest: &Backtest) -> Chart {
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
