//! The distance between a series' times, and how to take it again.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

use crate::series::{mean, range};
use pipeline::quantile::quantile;
use pipeline::text::{counted, rounded};

pub(crate) const DAY: f64 = 86_400.0;
pub(crate) const WEEK: f64 = 7.0 * DAY;
pub(crate) const YEAR: f64 = 365.2425 * DAY;
const MONTH: f64 = YEAR / 12.0;
const UNITS: [(f64, &str); 5] =
    [(WEEK, "week"), (DAY, "day"), (3600.0, "hour"), (60.0, "minute"), (1.0, "second")];

/// What a series' times are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// Plain numbers.
    Numbers,
    /// Seconds since 1970 UTC.
    Dates {
        /// How far east of UTC the calendar is that they follow.
        offset_seconds: i32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Number(f64),
    Seconds(f64),
    /// On this day of the month, or on the last if the month is shorter.
    Months {
        count: i64,
        day: i8,
        offset: Offset,
    },
}

impl Step {
    /// The usual step between `times`, of which there are several, all different and in ascending order.
    pub fn find(times: &[f64], clock: Clock) -> Self {
        let mut gaps: Vec<_> = times.windows(2).map(|pair| (pair[1] - pair[0]).min(f64::MAX)).collect();
        let (quartile, median) = (quantile(&mut gaps, 0.25), quantile(&mut gaps, 0.5));
        let is_dated = clock != Clock::Numbers;
        if let Clock::Dates { offset_seconds } = clock
            && let Some(months) = Self::months(times, &gaps, quartile, offset_seconds)
        {
            return months;
        }
        // With many values missing, the median gap is several steps.
        let divides = |step: &f64| {
            let whole = gaps.iter().filter(|&gap| is_whole(gap / step, 0.05)).count();
            3.0 * step >= median && 10 * whole >= 9 * gaps.len()
        };
        let rough =
            [median, quartile].into_iter().chain(is_dated.then_some(DAY)).find(divides).unwrap_or(median);

        // Times that jitter or were rounded give the step as a mean, of which the plainest form is taken.
        let single: Vec<_> =
            gaps.iter().map(|gap| gap / rough).filter(|ratio| ratio.round() == 1.0).collect();
        let (low, high) = range(&single);
        let mean = if single.is_empty() { rough } else { rough * mean(single.iter().copied()) };
        let doubt = rough * ((high - low).max(0.0) / single.len().max(1) as f64 + 1e-9);
        let nearest = |unit: f64| ((mean / unit).round() * unit).max(unit);
        let units = UNITS.iter().map(|&(unit, _)| unit).filter(|_| is_dated);
        // Dates with no time of day must get none.
        let grain = units.clone().find(|unit| gaps.iter().all(|gap| is_whole(gap / unit, 1e-9)));
        let decimal = |digits: usize| format!("{mean:.digits$e}").parse().ok();
        // Such as the twelfths of a year.
        let fraction = (0.01..1.0).contains(&mean).then(|| mean.recip().round().recip());
        let decimals = [decimal(0), decimal(1), fraction].into_iter().chain((2..16).map(decimal)).flatten();
        let plainest = units.map(nearest).chain(decimals).find(|step| (step - mean).abs() <= doubt);
        let step = grain.map(nearest).or(plainest).unwrap_or(mean);
        if is_dated { Self::Seconds(step) } else { Self::Number(step) }
    }

    fn months(times: &[f64], gaps: &[f64], usual: f64, offset_seconds: i32) -> Option<Self> {
        let (count, offset) = ((usual / MONTH).round(), Offset::from_seconds(offset_seconds).ok()?);
        // Four weeks, 30 days and 13 weeks come close to months, but never vary.
        let is_even = gaps.iter().all(|gap| is_whole(gap / usual, 1e-9));
        if count < 1.0 || (usual - count * MONTH).abs() > 3.0 * DAY || is_even {
            return None;
        }
        let dates: Vec<_> = times.iter().rev().take(24).filter_map(|&time| civil(time, offset)).collect();
        let mostly = |test: &dyn Fn(&DateTime) -> bool| {
            5 * dates.iter().filter(|date| test(date)).count() >= 4 * dates.len()
        };
        let day = quantile(&mut dates.iter().map(|date| date.day().into()).collect::<Vec<_>>(), 0.5) as i8;
        let is_last = |date: &DateTime| date.day() == date.days_in_month();
        let is_on_day = mostly(&|date| date.day() == day.min(date.days_in_month()));
        // The first or the last working day moves about a little.
        let day = match () {
            () if dates.iter().all(is_last) => 31,
            () if is_on_day => day,
            () if mostly(&|date| date.days_in_month() - date.day() <= 3) => 31,
            () if mostly(&|date| (date.day() - day).abs() <= 3 || is_last(date)) => day,
            () => return None,
        };
        Some(Self::Months { count: count as i64, day, offset })
    }

    /// In the times' own unit; for months, on average.
    pub fn length(self) -> f64 {
        match self {
            Self::Number(length) | Self::Seconds(length) => length,
            Self::Months { count, .. } => count as f64 * MONTH,
        }
    }

    /// Whether `gap` is a whole number of steps, give or take rounding and the calendar.
    pub fn fits(self, gap: f64) -> bool {
        is_whole(gap / self.length(), if matches!(self, Self::Months { .. }) { 0.2 } else { 0.05 })
    }

    /// `None` past the end of the calendar or of the numbers.
    pub fn advance(self, time: f64, steps: usize) -> Option<f64> {
        let Self::Months { count, day, offset } = self else {
            return Some(time + steps as f64 * self.length()).filter(|time| time.is_finite());
        };
        let from = civil(time, offset)?;
        let months = Span::new().try_months(count.checked_mul(steps as i64)?).ok()?;
        let month = from.first_of_month().checked_add(months).ok()?;
        let date = month.with().day(day.min(month.days_in_month())).build().ok()?;
        Some(offset.to_timestamp(date).ok()?.as_second() as f64)
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let plain = |length: f64| rounded(length, length * 1e-5);
        f.write_str(&match *self {
            Self::Number(length) => plain(length),
            Self::Seconds(length) => match UNITS.iter().find(|(unit, _)| length % unit == 0.0) {
                Some((unit, name)) => counted((length / unit) as u64, name),
                None => format!("{} seconds", plain(length)),
            },
            Self::Months { count, .. } if count % 12 == 0 => counted(count as u64 / 12, "year"),
            Self::Months { count, .. } => counted(count as u64, "month"),
        })
    }
}

fn is_whole(ratio: f64, tolerance: f64) -> bool {
    ratio > 0.5 && (ratio - ratio.round()).abs() <= tolerance
}

pub(crate) fn civil(time: f64, offset: Offset) -> Option<DateTime> {
    Timestamp::from_second(time.round() as i64).ok().map(|time| offset.to_datetime(time))
}
