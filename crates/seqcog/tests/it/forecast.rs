//! Forecasts, against series whose future is known.

use std::f64::consts::TAU;

use jiff::civil::{Date, date};
use seqcog::forecast::{
    Clock, DEFAULT_LEARNER, Error, Irregularity, Options, Series, TimeCandidate, TimeClue, TimeColumn,
    Timeline, Trend, backtest, forecast,
};
use seqcog::learner::{Random, Task};
use seqcog::registry;

/// `value(t)` plus normal noise.
fn noisy(length: usize, noise: f64, value: impl Fn(f64) -> f64) -> Series {
    let mut random = Random::new(1);
    Series::new((0..length).map(|t| value(t as f64) + noise * random.normal()))
}

fn walk(length: usize) -> Series {
    let mut level = 0.0;
    Series::new(noisy(length, 1.0, |_| 0.0).values.into_iter().map(|change| {
        level += change;
        level
    }))
}

#[track_caller]
fn assert_continues(
    series: &Series,
    tolerance: f64,
    value: impl Fn(f64) -> f64,
) -> seqcog::forecast::Findings {
    let next = forecast(series, 12, &Options::default()).unwrap();
    for (point, t) in next.points.iter().zip(series.origin()..) {
        assert!((point.value - value(t as f64)).abs() <= tolerance, "{point:?} at {t}: {:?}", next.findings);
        assert!(point.lower <= point.value && point.value <= point.upper);
    }
    next.findings
}

#[test]
fn trend_and_season_are_found_through_noise_gaps_and_a_wild_value() {
    let value = |t: f64| 0.05 * t + 3.0 * (TAU * t / 12.0).sin() + (TAU * t / 4.0).cos();
    let mut series = noisy(300, 0.3, value);
    series.values[100..115].fill(f64::NAN);
    series.values[115] = -9999.0;
    let findings = assert_continues(&series, 0.3, value);
    assert_eq!((findings.periods, findings.trend, findings.wild_values), (vec![12.0], Trend::Line, 1));
}

#[test]
fn a_period_need_not_be_whole_and_noise_has_none() {
    let value = |t: f64| (TAU * t / 23.7).sin();
    let periods = assert_continues(&noisy(600, 0.2, value), 0.25, value).periods;
    assert!(periods.len() == 1 && (periods[0] - 23.7).abs() < 0.1, "{periods:?}");
    let noise = Series { calendar: vec![7.0], ..noisy(400, 1.0, |_| 0.0) };
    assert!(assert_continues(&noise, 0.5, |_| 0.0).periods.is_empty());
}

#[test]
fn short_constant_huge_and_tiny_series_continue() {
    assert_continues(&noisy(8, 0.0, |t| 3.0 - t), 1e-6, |t| 3.0 - t);
    assert_continues(&noisy(25, 0.0, |t| 1.1f64.powf(t)), 0.01, |t| 1.1f64.powf(t));
    for size in [0.0, 5.1, -1.7e308] {
        assert_continues(&noisy(40, 0.0, |_| size), 0.0, |_| size);
    }
    for size in [1e-300, 1e306] {
        let value = |t: f64| size * (t + 9.0 * (TAU * t / 6.0).sin());
        assert_continues(&noisy(60, 0.0, value), 0.05 * size, value);
    }
}

#[test]
fn a_random_walks_band_widens_with_the_root_of_time() {
    let (series, options) = (walk(2000), Options::default());
    let next = forecast(&series, 16, &options).unwrap();
    for step in [1, 4, 16] {
        let point = next.points[step - 1];
        let ratio = (point.upper - point.lower) / (2.0 * 1.645 * (step as f64).sqrt());
        assert!((0.8..1.25).contains(&ratio), "{ratio} at {step}");
    }
    assert_eq!(forecast(&series, 3, &options).unwrap().points, next.points[..3]);
}

#[test]
fn a_backtest_of_a_random_walk_finds_nothing_to_gain() {
    let series = walk(1200);
    let scores = backtest(&series, 1, &Options::default()).unwrap();
    let changes = series.values[899..].windows(2).map(|pair| (pair[1] - pair[0]).powi(2));
    assert!((scores.last_value.rmse - (changes.sum::<f64>() / 300.0).sqrt()).abs() < 1e-12);
    assert!((0.98..1.03).contains(&scores.ratio()), "{scores:?}");
    assert!((0.85..0.95).contains(&scores.coverage), "{scores:?}");
}

/// With one origin, the backtest must give what a forecast from the first half alone gives.
#[test]
fn a_backtest_knows_nothing_after_its_origin() {
    let (mut series, options) = (noisy(120, 0.5, |t| 10.0 + 2.0 * (TAU * t / 6.0).sin()), Options::default());
    series.values[60..].iter_mut().for_each(|value| *value = 1000.0 - 50.0 * *value);
    let scores = backtest(&series, 60, &options).unwrap();
    let blind = forecast(&Series::new(series.values[..60].iter().copied()), 60, &options).unwrap();
    let errors =
        blind.points.iter().zip(&series.values[60..]).map(|(point, truth)| (point.value - truth).abs());
    assert_eq!((scores.origins, scores.forecast.rmse_by_step), (1, errors.collect()));
}

#[test]
fn the_learner_follows_chaos_that_no_line_can() {
    let series = Series::new(testkit::synthetic::mackey_glass(1700).split_off(200));
    let scores = backtest(&series, 12, &Options::default()).unwrap();
    assert!(scores.forecast.rmse < 0.2 * scores.linear_ar.rmse, "{scores:?}");
}

#[test]
fn an_input_serves_as_far_as_it_is_known() {
    let input = noisy(204, 1.0, |_| 0.0).values;
    let effect = |delay: usize| (0..200).map(|t: usize| 3.0 * input[t.saturating_sub(delay)]).collect();
    let [given, leading] = [(0, 203), (2, 200)].map(|(delay, known)| {
        let series =
            Series { values: effect(delay), inputs: vec![input[..known].to_vec()], calendar: vec![] };
        forecast(&series, 4, &Options::default()).unwrap().points
    });
    for (points, inputs) in [(given, &input[200..203]), (leading, &input[198..200])] {
        for (point, input) in points.iter().zip(inputs) {
            assert!((point.value - 3.0 * input).abs() < 0.1 && point.upper - point.lower < 1.0, "{points:?}");
        }
        let blind = points[inputs.len()];
        assert!(blind.upper - blind.lower > 5.0, "{points:?}");
    }
}

#[test]
fn every_regressor_forecasts() {
    let series = noisy(50, 0.1, |t| t.sin());
    for entry in registry::all().filter(|entry| entry.tasks.contains(&Task::Regress) && !entry.is_recurrent())
    {
        let next =
            forecast(&series, 2, &Options { learner: entry.name.into(), ..Options::default() }).unwrap();
        assert!(
            next.findings.units.is_some() == (entry.name != DEFAULT_LEARNER)
                && (next.points[0].value - 50f64.sin()).abs() < 0.5,
            "{}",
            entry.name
        );
    }
}

#[test]
fn no_small_series_panics_or_gives_a_value_that_is_not_finite() {
    let mut random = Random::new(2);
    let cells = [f64::NAN, 0.0, 0.0, 1.0, 2.0, -3.5, 1e-320, 1e9, f64::MAX, f64::MIN];
    let mut answered = 0;
    for _ in 0..150 {
        let (length, first, kinds) = (random.below(28), random.below(4), 2 + random.below(5));
        let mut column =
            |length| (0..length).map(|_| cells[(first + random.below(2 * kinds)) % 10]).collect::<Vec<_>>();
        let (times, values, input) = (column(length), column(length), column(length + first));
        for clock in [Clock::Numbers, Clock::Dates { offset_seconds: 0 }] {
            let _ = Timeline::new(&times, clock)
                .map(|timeline| (timeline.time(99), timeline.series(&values, &[])));
        }
        let series = Series { values, inputs: vec![input], calendar: vec![4.0] };
        let _ = backtest(&series, 2, &Options::default());
        if let Ok(next) = forecast(&series, 40, &Options::default()) {
            answered += 1;
            assert!(next.points.iter().all(|at| at.lower.is_finite() && at.upper.is_finite()), "{series:?}");
            assert!(next.points.iter().all(|at| (at.lower..=at.upper).contains(&at.value)), "{series:?}");
        }
    }
    assert!(answered > 75);
}

fn seconds(day: Date) -> f64 {
    day.duration_since(date(1970, 1, 1)).as_secs_f64()
}

#[test]
fn the_calendar_continues() {
    let next = |days: Vec<Date>| {
        let times: Vec<_> = days.into_iter().map(seconds).collect();
        let timeline = Timeline::new(&times, Clock::Dates { offset_seconds: 0 }).unwrap();
        assert_eq!(timeline.irregularities(), []);
        [0, 1].map(|ahead| timeline.time(times.len() + ahead).unwrap())
    };
    let months = || (7..=12).map(|month| date(2023, month, 30)).chain([date(2024, 1, 30)]);
    let days = |step: i64| date(2024, 1, 1).series(jiff::Span::new().days(step));
    let weekdays = days(1).filter(|day| day.weekday().to_monday_zero_offset() < 5);
    let cases = [
        (months().collect(), [date(2024, 2, 29), date(2024, 3, 30)]),
        (months().map(Date::last_of_month).collect(), [date(2024, 2, 29), date(2024, 3, 31)]),
        ((2018..2024).map(|year| date(year, 1, 1)).collect(), [date(2024, 1, 1), date(2025, 1, 1)]),
        (days(28).take(6).collect(), [date(2024, 6, 17), date(2024, 7, 15)]),
        (weekdays.take(9).collect(), [date(2024, 1, 12), date(2024, 1, 15)]),
    ];
    for (days, expected) in cases {
        assert_eq!(next(days), expected.map(seconds));
    }
}

#[test]
fn faults_in_the_times_are_mended_and_named() {
    let times = [1.0, 2.0, 3.0, 1e15, 4.0, 4.0, f64::NAN, 8.0, 7.0, 9.0];
    let timeline = Timeline::new(&times, Clock::Numbers).unwrap();
    let series = timeline.series(&[1.0, 2.0, 3.0, 0.0, 3.0, 5.0, 0.0, 8.0, 7.0, 9.0], &[]).unwrap();
    assert_eq!(format!("{:?}", series.values), "[1.0, 2.0, 3.0, 4.0, NaN, NaN, 7.0, 8.0, 9.0]");
    let expected = [
        Irregularity::NoTime { row: 6, rows: 1 },
        Irregularity::Unsorted { row: 4 },
        Irregularity::Stray { row: 3, rows: 1 },
        Irregularity::Shared { row: 5, rows: 1 },
        Irregularity::Gaps { row: 8, steps: 2, longest: 2 },
    ];
    assert_eq!(timeline.irregularities(), expected);

    let restarted: Vec<_> = (0..20).chain(900..903).map(f64::from).collect();
    assert!(matches!(Timeline::new(&restarted, Clock::Numbers), Err(Error::CutOff { row: 20, times: 3 })));
}

#[test]
fn the_time_is_the_first_column_that_bears_out_its_clue() {
    let numbers =
        |name, values| TimeCandidate { clue: TimeClue::in_name(name).unwrap(), values, is_dated: false };
    let months = numbers("Month", &[1.0, 1.0, 1.0, 2.0]);
    let days = numbers("day", &[19_700_130.0, 19_700_131.0, 19_700_201.0, 19_700_202.0]);
    assert_eq!(TimeColumn::find(&[months]), None);
    let time = TimeColumn::find(&[months, days]).unwrap();
    assert_eq!((time.position, time.times[2]), (1, 31.0 * 86_400.0));
    assert_eq!(time.numbering.unwrap().number_at(59.0 * 86_400.0), Some(19_700_301.0));
    assert_eq!(TimeColumn::find(&[numbers("t", &[])]).unwrap().times, [0.0; 0]);
}

#[test]
fn a_date_and_a_time_of_day_are_added() {
    let dated = |values| TimeCandidate { clue: TimeClue::Dates, values, is_dated: true };
    let time = TimeColumn::find(&[dated(&[60.0, 120.0]), dated(&[864_000.0, 864_000.0])]).unwrap();
    assert_eq!((time.position, time.time_of_day, time.times), (1, Some(0), vec![864_060.0, 864_120.0]));
}
