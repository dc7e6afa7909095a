//! Forecasts from history as it really is: with outages, steps, peaks and clocks that change.

use std::f64::consts::TAU;

use jiff::civil::{Date, date};
use jiff::{Span, Timestamp};
use seqcog::forecast::{Clock, Findings, History, Occasion, Options, Series, Times, Zone, forecast};
use seqcog::learner::Random;

const UTC: Clock = Clock::Dates { offset_seconds: 0 };

/// The forecast, the true means, and what was found.
struct Outcome {
    values: Vec<f64>,
    means: Vec<f64>,
    findings: Findings,
}

impl Outcome {
    #[track_caller]
    fn within(self, tolerance: f64) -> Findings {
        let squares: f64 =
            self.values.iter().zip(&self.means).map(|(value, mean)| (value - mean).powi(2)).sum();
        let rmse = (squares / self.values.len() as f64).sqrt();
        assert!(rmse < tolerance, "{rmse}: {:?}", self.findings);
        self.findings
    }

    fn total_ratio(&self) -> f64 {
        self.values.iter().sum::<f64>() / self.means.iter().sum::<f64>()
    }
}

/// `past` steps from 1 January 2021, each drawn from its mean by `draw`, and a forecast of `horizon` more.
fn dated(
    step: Span,
    [past, horizon]: [usize; 2],
    mean: impl Fn(usize, Date) -> f64,
    mut draw: impl FnMut(usize, f64) -> f64,
) -> Outcome {
    let days: Vec<_> = date(2021, 1, 1).series(step).take(past + horizon).collect();
    let means: Vec<_> = days.iter().enumerate().map(|(at, &day)| mean(at, day)).collect();
    let times: Vec<_> =
        days[..past].iter().map(|day| day.duration_since(date(1970, 1, 1)).as_secs_f64()).collect();
    let values: Vec<_> = (0..past).map(|at| draw(at, means[at])).collect();
    let history = History::new(Times { times: &times, clock: UTC, local: None }, &values, &[]).unwrap();
    let next = history.forecast(horizon, &Options::default()).unwrap().1;
    Outcome {
        values: next.points.iter().map(|point| point.value).collect(),
        means: means[past..].into(),
        findings: next.findings,
    }
}

/// Days with noise of 4, and then spoilt by `fault`.
fn daily(
    lengths: [usize; 2],
    mean: impl Fn(usize, Date) -> f64,
    fault: impl Fn(usize, f64) -> f64,
) -> Outcome {
    let mut random = Random::new(1);
    dated(Span::new().days(1), lengths, mean, |at, mean| fault(at, mean + 4.0 * random.normal()))
}

fn week(_: usize, day: Date) -> f64 {
    100.0 + 10.0 * f64::from(day.weekday().to_monday_zero_offset() >= 5)
}

fn runs(findings: &Findings) -> Vec<(usize, usize)> {
    findings.discounted.iter().map(|run| (run.start, run.end)).collect()
}

#[test]
fn an_unfinished_month_and_a_slump_set_neither_trend_nor_season() {
    let mean = |at: usize, _| (1000.0 + 10.0 * at as f64) * (1.0 + 0.15 * (TAU * at as f64 / 12.0).sin());
    for (spoilt, share) in [(59..60, 0.2), (40..46, 0.5), (52..57, 0.0)] {
        let mut random = Random::new(1);
        let draw =
            |at, mean| mean * (1.0 + 0.02 * random.normal()) * if spoilt.contains(&at) { share } else { 1.0 };
        let findings = dated(Span::new().months(1), [60, 12], mean, draw).within(50.0);
        assert_eq!(runs(&findings), [(spoilt.start, spoilt.end)]);
    }
}

#[test]
fn error_codes_and_outages_are_discounted_and_named() {
    let faults = [(30, 38), (120, 121), (200, 215), (290, 293), (297, 300)];
    let fault = |at, value| match faults.iter().position(|&(start, end)| (start..end).contains(&at)) {
        Some(1 | 4) => -9999.0,
        Some(_) => value / 4.0,
        None => value,
    };
    assert_eq!(runs(&daily([300, 14], week, fault).within(2.0)), faults);
    assert_eq!(runs(&daily([300, 14], week, |_, value| value).within(2.0)), []);
}

#[test]
fn a_real_step_is_followed_though_only_five_points_are_seen() {
    for (start, size) in [(295, 60.0), (295, -60.0), (280, 25.0), (150, 60.0)] {
        let mean = |at, day| week(at, day) + if at >= start { size } else { 0.0 };
        let findings = daily([300, 28], mean, |_, value| value).within(5.0);
        assert!(
            matches!(findings.lasting_steps[..], [step] if step.abs_diff(start) <= 1)
                && findings.wild_values == 0
        );
    }
}

#[test]
fn a_peak_keeps_its_day_of_the_month_or_of_the_year() {
    type Peak = (fn(Date) -> bool, Occasion);
    let peaks: [Peak; 4] = [
        (|day| day.day() == 15, Occasion::DayOfMonth(15)),
        (|day| day == day.last_of_month(), Occasion::MonthEnd),
        (|day| (day.month(), day.day()) == (2, 14), Occasion::Date { month: 2, day: 14 }),
        (
            |day| day.day() <= 7 && day.weekday() == jiff::civil::Weekday::Monday,
            Occasion::Weekday { month: None, week: 1, weekday: 0 },
        ),
    ];
    for (is_peak, occasion) in peaks {
        let mean = |at, day| week(at, day) + 150.0 * f64::from(is_peak(day));
        let findings = daily([750, 62], mean, |_, value| value).within(3.0);
        assert!(
            matches!(findings.peaks[..], [peak] if peak.occasion == occasion && (peak.effect - 150.0).abs() < 10.0),
            "{findings:?}"
        );
        assert_eq!(runs(&findings), []);
    }
}

#[test]
fn a_rare_job_that_keeps_time_needs_no_calendar() {
    let (mut random, mean) = (Random::new(1), |at: usize| if at % 75 == 20 { 200.0 } else { 10.0 });
    let series = Series::new((0..380).map(|at| mean(at) * (1.0 + 0.05 * random.normal())));
    let next = forecast(&series, 75, &Options::default()).unwrap();
    assert!(
        next.points.iter().zip(380..).all(|(point, at)| (point.value / mean(at) - 1.0).abs() < 0.15),
        "{next:?}"
    );
}

#[test]
fn skewed_and_intermittent_demand_keep_their_totals() {
    let mut random = Random::new(1);
    let draws: [fn(&mut Random) -> f64; 2] = [
        |random| (random.normal() - 0.5).exp(),
        |random| if random.unit() < 0.15 { 2.0 * random.unit() / 0.15 } else { 0.0 },
    ];
    for draw in draws {
        let shop = |_| dated(Span::new().days(1), [390, 60], |_, _| 50.0, |_, mean| mean * draw(&mut random));
        let shops: Vec<_> = (0..12).map(shop).collect();
        let ratio = shops.iter().map(Outcome::total_ratio).sum::<f64>() / 12.0;
        assert!((0.88..1.12).contains(&ratio), "{ratio}");
        assert!(shops.iter().all(|shop| shop.findings.peaks.is_empty() && shop.findings.wild_values <= 1));
    }
}

#[test]
fn only_a_quantity_that_has_been_negative_may_fall_below_zero() {
    for first in [1000.0, 800.0] {
        let mut random = Random::new(1);
        let series = Series::new((0..60).map(|at| first - 15.0 * f64::from(at) + 20.0 * random.normal()));
        let last = forecast(&series, 24, &Options::default()).unwrap().points[23];
        assert!(
            if first < 900.0 { last.value < -300.0 } else { last.lower == 0.0 && last.value < 60.0 },
            "{last:?}"
        );
    }
}

#[test]
fn a_spike_that_an_input_explains_is_no_outlier() {
    let (mut random, is_offer) =
        (Random::new(1), |at: usize| f64::from([23, 61, 140, 177, 202].contains(&at)));
    let values = (0..200).map(|at| 100.0 + 300.0 * is_offer(at) + 4.0 * random.normal()).collect();
    let series = Series { values, inputs: vec![(0..204).map(is_offer).collect()], calendar: vec![] };
    let next = forecast(&series, 4, &Options::default()).unwrap();
    assert!(next.findings.discounted.is_empty() && (next.points[2].value - 400.0).abs() < 20.0, "{next:?}");
}

#[test]
fn a_slow_plant_is_simulated_from_its_input() {
    let (mut random, mut state, mut input, mut values) = (Random::new(1), [0.0; 3], Vec::new(), Vec::new());
    for _ in 0..900 {
        let [flow, upper, lower] = state;
        state = [
            0.97 * flow + 0.25 * random.normal(),
            upper + 0.05 * (flow - upper),
            lower + 0.05 * (upper - lower),
        ];
        input.push(state[0]);
        values.push(5.0 + state[2] + 0.002 * random.normal());
    }
    let means = values.split_off(600);
    let next = forecast(&Series { values, inputs: vec![input], calendar: vec![] }, 300, &Options::default())
        .unwrap();
    Outcome { values: next.points.iter().map(|point| point.value).collect(), means, findings: next.findings }
        .within(0.05);
}

#[test]
fn load_follows_the_clock_that_it_kept() {
    let berlin = jiff::tz::db().get("Europe/Berlin").unwrap();
    let local = |time: f64| Timestamp::from_second(time as i64).unwrap().to_zoned(berlin.clone());
    // Two days after the clocks went forward and back, and just before they do.
    let ends = ["2024-04-02T00:00Z", "2024-10-29T00:00Z", "2024-03-30T12:00Z", "2024-10-27T00:00Z"];
    for (end, by_the_wall) in ends.map(|end| (end, true)).into_iter().chain([(ends[0], false)]) {
        let end = end.parse::<Timestamp>().unwrap().as_second() as f64;
        let hour = |time: f64| if by_the_wall { f64::from(local(time).hour()) } else { time / 3600.0 % 24.0 };
        let load = |time: f64| if (8.0..18.0).contains(&hour(time)) { 100.0 } else { 20.0 };
        let times: Vec<_> = (-360..=0).map(|hours| end + 3600.0 * f64::from(hours)).collect();
        let offsets: Vec<_> = times.iter().map(|&time| local(time).offset().seconds()).collect();
        let (zone, mut random) = (Zone::find(Some("Europe/Berlin"), &times, &offsets), Random::new(1));
        let values: Vec<_> = times.iter().map(|&time| load(time) + random.normal()).collect();
        let history =
            History::new(Times { times: &times, clock: UTC, local: Some((&offsets, &zone)) }, &values, &[])
                .unwrap();
        assert_eq!((history.is_local(), history.irregularities()), (by_the_wall, &[][..]));
        let (moments, next) = history.forecast(48, &Options::default()).unwrap();
        for ((moment, point), hours) in moments.iter().zip(next.points).zip(1..) {
            let time = end + 3600.0 * f64::from(hours);
            assert_eq!((moment.time, moment.offset_seconds), (time, local(time).offset().seconds()));
            assert!((point.value - load(time)).abs() < 3.0, "{point:?} at {}", local(time));
        }
    }
}
