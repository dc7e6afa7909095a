//! A series together with its calendar and its local clock.

use std::collections::HashMap;

use jiff::tz::Offset;

use crate::backtest::backtest_on;
use crate::series::Day;
use crate::step::{DAY, Step, WEEK, civil};
use crate::{Backtest, Clock, Error, Forecast, Irregularity, Options, Series, Timeline, Zone, forecast_on};

/// The most that a zone's clocks change by.
const HOUR: f64 = 3600.0;

/// Rows are taken to follow UTC only if that leaves less than this share of the misfit.
const UTC_MARGIN: f64 = 0.8;

/// Below this step, the steps that are learnt from span too few months for the calendar to show.
const FINEST_DATED: f64 = 900.0;

/// The time of each row.
#[derive(Debug, Clone, Copy)]
pub struct Times<'a> {
    /// In any order. NaN marks a row with none.
    pub times: &'a [f64],
    /// What they are.
    pub clock: Clock,
    /// For dates whose offset from UTC may change: each row's, in seconds east, and the zone of those to come.
    pub local: Option<(&'a [i32], &'a Zone)>,
}

/// A time that is forecast.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Moment {
    /// Its step of the series. The hour that a clock shows twice is one step.
    pub step: usize,
    /// As [`Times::times`] are.
    pub time: f64,
    /// Its offset from UTC, in seconds east.
    pub offset_seconds: i32,
}

/// Stamped rows as a series. Unlike a bare [`Series`], it knows the days of the month and the local clock.
///
/// ```
/// # mod seqcog { pub use ::forecast; }
/// use seqcog::forecast::{Clock, History, Options, Times};
///
/// // Six years of days from 1970, with a peak on each 1 January.
/// let times: Vec<_> = (0..2190).map(|day| 86_400.0 * f64::from(day)).collect();
/// let mut sales = vec![10.0; 2190];
/// [0, 365, 730, 1096, 1461, 1826].into_iter().for_each(|day| sales[day] = 90.0);
/// let clock = Clock::Dates { offset_seconds: 0 };
/// let history = History::new(Times { times: &times, clock, local: None }, &sales, &[])?;
/// let (moments, next) = history.forecast(2, &Options::default())?;
/// assert_eq!((moments[1].time, next.points[1].value.round()), (2191.0 * 86_400.0, 90.0));
/// # Ok::<(), seqcog::forecast::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct History {
    /// The rows on their steps.
    pub series: Series,
    /// Where the rows fell. If [it is local](History::is_local), its times are those on the wall.
    pub timeline: Timeline,
    irregularities: Vec<Irregularity>,
    clock: Clock,
    zone: Zone,
    is_local: bool,
    /// The time of the last value.
    latest: f64,
}

impl History {
    /// Lays out columns that have a value, or NaN, for each row.
    pub fn new(times: Times<'_>, values: &[f64], inputs: &[&[f64]]) -> Result<Self, Error> {
        let Times { times, clock, local } = times;
        let fixed = if let Clock::Dates { offset_seconds } = clock { offset_seconds } else { 0 };
        let zone = local.map_or(Zone::fixed(fixed), |(_, zone)| zone.clone());
        let lay_out = |stamps: &[f64], clock: Clock, is_local: bool| {
            let timeline = Timeline::new(stamps, clock)?;
            let series = timeline.series(values, inputs)?;
            let irregularities = timeline.irregularities().to_vec();
            let latest = timeline
                .rows_at(series.origin().saturating_sub(1))
                .map(|row| times[row])
                .fold(f64::MIN, f64::max);
            Ok(Self { series, timeline, irregularities, clock, zone: zone.clone(), is_local, latest })
        };
        let universal: Result<Self, Error> = lay_out(times, clock, false);
        let Some((offsets, _)) = local else { return universal };
        if offsets.len() != times.len() {
            return Err(Error::ColumnLength { expected: times.len(), found: offsets.len() });
        }
        let on_the_wall: Vec<_> =
            times.iter().zip(offsets).map(|(time, &offset)| time + f64::from(offset)).collect();
        let local = lay_out(&on_the_wall, Clock::Dates { offset_seconds: 0 }, true);
        match (universal, local) {
            (Ok(universal), _) if !universal.follows_the_wall(times, offsets, values) => Ok(universal),
            // A clock that changes makes gaps and repeats of its own, which are nothing to remark on.
            (Ok(universal), Ok(local)) if local.timeline.spacing().length() <= HOUR => {
                Ok(Self { irregularities: universal.irregularities, ..local })
            }
            (universal, local) => local.or(universal),
        }
    }

    /// Whether the rows follow the local clock, as people do, and not UTC, as the sun does.
    fn follows_the_wall(&self, times: &[f64], offsets: &[i32], values: &[f64]) -> bool {
        let mut order: Vec<_> = (0..times.len()).filter(|&row| times[row].is_finite()).collect();
        order.sort_unstable_by(|&a, &b| times[a].total_cmp(&times[b]));
        let changes = order.windows(2).filter(|pair| offsets[pair[0]] != offsets[pair[1]]);
        let (step, mut votes, mut last) = (self.timeline.spacing().length().min(DAY), 0, f64::MIN);
        for pair in changes {
            let (gap, change) =
                (times[pair[1]] - times[pair[0]], f64::from(offsets[pair[1]]) - f64::from(offsets[pair[0]]));
            // Offsets that change often or by much are those of several places.
            if change.abs() > HOUR || times[pair[1]] - last < 2.0 * WEEK {
                return false;
            }
            last = times[pair[1]];
            votes += i32::from((gap + change) % step == 0.0) - i32::from(gap % step == 0.0);
        }
        if votes != 0 {
            return votes > 0;
        }
        // The stamps suit both, so compare each value after a change with that of a week before, by each clock.
        let by_time: HashMap<_, _> = order.iter().map(|&row| (times[row].to_bits(), row)).collect();
        let misfits = |row: usize| {
            let before = *by_time.get(&(times[row] - WEEK).to_bits())?;
            let change = f64::from(offsets[row]) - f64::from(offsets[before]);
            let locally = *by_time.get(&(times[row] - WEEK + change).to_bits()).filter(|_| change != 0.0)?;
            Some([before, locally].map(|other| (values[row] - values[other]).abs()))
                .filter(|[a, b]| !(a + b).is_nan())
        };
        let [by_utc, locally] = order
            .iter()
            .filter_map(|&row| misfits(row))
            .fold([0.0; 2], |sums, [a, b]| [sums[0] + a, sums[1] + b]);
        by_utc >= UTC_MARGIN * locally
    }

    /// Whether the steps follow the local clock across a change of its offset.
    pub fn is_local(&self) -> bool {
        self.is_local
    }

    /// What was done about the times.
    pub fn irregularities(&self) -> &[Irregularity] {
        &self.irregularities
    }

    /// The first `count` times after the last value.
    pub fn moments(&self, count: usize) -> Result<Vec<Moment>, Error> {
        let (origin, length) = (self.series.origin(), self.timeline.spacing().length());
        // An hour that is shown twice has its steps twice, and the last value may lie within it.
        let in_hour =
            if self.is_local && length <= HOUR { (HOUR / length).ceil().min(1e5) as usize } else { 0 };
        let (mut moments, mut step, mut spare) = (Vec::new(), origin.saturating_sub(in_hour), in_hour);
        while moments.len() < count || spare > 0 {
            spare -= usize::from(moments.len() >= count);
            let time = self.timeline.time(step).ok_or(Error::PastTheCalendar)?;
            let at = |time, offset_seconds| Moment { step: step.max(origin), time, offset_seconds };
            let on_the_wall = |offset: i32| {
                let time = time - f64::from(offset);
                self.zone.offset_at(time).map(|offset| at(time, offset)).ok_or(Error::PastTheCalendar)
            };
            match self.clock {
                Clock::Numbers => moments.push(at(time, 0)),
                Clock::Dates { .. } if !self.is_local => moments.push(on_the_wall(0)?),
                Clock::Dates { .. } => {
                    let [before, after] = self.zone.offsets_around(time).ok_or(Error::PastTheCalendar)?;
                    let offsets = match in_hour {
                        1.. if before < after => &[][..],
                        1.. if before > after => &[before, after],
                        _ => &[before],
                    };
                    for &offset in offsets {
                        moments.extend(Some(on_the_wall(offset)?).filter(|new| {
                            step >= origin && before <= after || new.time > self.latest && before > after
                        }));
                    }
                }
            }
            step += 1;
        }
        moments.sort_by(|a, b| a.time.total_cmp(&b.time));
        moments.truncate(count);
        Ok(moments)
    }

    /// As [`forecast`](crate::forecast), with a point for each of the next `horizon` [moments](History::moments).
    pub fn forecast(&self, horizon: usize, options: &Options) -> Result<(Vec<Moment>, Forecast), Error> {
        options.check(horizon)?;
        let (origin, moments) = (self.series.origin(), self.moments(horizon)?);
        let end = moments
            .iter()
            .map(|moment| moment.step + 1)
            .max()
            .unwrap_or(origin)
            .min(origin + crate::MAX_HORIZON);
        let Forecast { points, findings } =
            forecast_on(&self.series, &self.days(end, options), end - origin, options)?;
        let points = moments.iter().map(|moment| points[moment.step.min(end - 1) - origin]).collect();
        Ok((moments, Forecast { points, findings }))
    }

    /// As [`backtest`](crate::backtest).
    pub fn backtest(&self, horizon: usize, options: &Options) -> Result<Backtest, Error> {
        backtest_on(&self.series, &self.days(self.series.origin(), options), horizon, options)
    }

    /// The place of each step before `end` in the calendar; none if that could not matter.
    fn days(&self, end: usize, options: &Options) -> Vec<Day> {
        let (Step::Seconds(length @ FINEST_DATED..=WEEK), Clock::Dates { offset_seconds }) =
            (self.timeline.spacing(), self.clock)
        else {
            return Vec::new();
        };
        if options.periods.as_ref().is_some_and(Vec::is_empty) {
            return Vec::new();
        }
        let offset = Offset::from_seconds(offset_seconds).unwrap_or(Offset::UTC);
        let day = |step: usize| {
            // Stamps may jitter about their step.
            let grain = length.min(HOUR);
            let time = civil((self.timeline.time(step)? / grain).round() * grain, offset)?;
            let second = if length < DAY {
                time.time().duration_since(jiff::civil::Time::MIN).as_secs() as u32
            } else {
                0
            };
            Some(Day {
                date: time.date(),
                second,
                starts_month: false,
                ends_month: false,
                is_week: length == WEEK,
            })
        };
        // One more day shows whether the last ends its month.
        let mut days: Vec<_> = (0..end + 1 + (DAY / length) as usize).map_while(day).collect();
        let mut months: Vec<_> = days.chunk_by_mut(|a, b| a.date.month() == b.date.month()).collect();
        let count = months.len();
        for (index, month) in months.iter_mut().enumerate() {
            let (first, last) = (month[0].date, month[month.len() - 1].date);
            for day in month.iter_mut() {
                day.starts_month = day.date == first && (index > 0 || first.day() == 1);
                day.ends_month = day.date == last && index + 1 < count;
            }
        }
        days
    }
}
