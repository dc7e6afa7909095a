//! Which column of a table is the time, and what its numbers mean.

use jiff::civil::{Date, ISOWeekDate, Weekday, date};
use jiff::tz::Offset;

use crate::series::present;
use crate::step::{Clock, DAY, civil};

/// Names under which numbers are times, whatever they hold.
const CERTAIN: [&str; 7] = ["time", "timestamp", "date", "datetime", "ds", "epoch", "unixtime"];

/// Names under which they are times if they seldom repeat. `month` may just as well run from 1 to 12.
const LIKELY: [&str; 13] = [
    "t", "year", "quarter", "month", "week", "day", "hour", "minute", "second", "step", "period", "index",
    "yr",
];

/// Why a column may be the time. The strongest reason sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeClue {
    /// The user named it.
    Given,
    /// It holds dates or times of day.
    Dates,
    /// It holds numbers, under a name such as `time`.
    CertainName,
    /// It holds numbers, under a name such as `month`.
    LikelyName,
    /// It holds numbers, and comes first.
    FirstColumn,
}

impl TimeClue {
    /// What the name of a column of numbers suggests.
    pub fn in_name(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        // As in `time_s` or `t (ms)`.
        let word = name.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let is_likely = CERTAIN.contains(&word) || LIKELY.contains(&name.strip_suffix('s').unwrap_or(&name));
        CERTAIN
            .contains(&name.as_str())
            .then_some(Self::CertainName)
            .or(is_likely.then_some(Self::LikelyName))
    }
}

/// A column that may be the time.
#[derive(Debug, Clone, Copy)]
pub struct TimeCandidate<'a> {
    /// Why it may be.
    pub clue: TimeClue,
    /// One for each row. NaN marks a missing cell.
    pub values: &'a [f64],
    /// Whether they were written as dates or times of day, and so are seconds.
    pub is_dated: bool,
}

impl TimeCandidate<'_> {
    fn is_time(&self) -> bool {
        let values = self.values;
        if self.clue <= TimeClue::CertainName {
            return true;
        }
        let mut sorted: Vec<_> = present(values).collect();
        let is_digits = Numbering::of(values).clock() != Clock::Numbers;
        sorted.sort_unstable_by(f64::total_cmp);
        sorted.dedup();
        let mut gaps: Vec<_> = sorted.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable_by(f64::total_cmp);
        let usual = gaps.get(gaps.len() / 2).copied().unwrap_or(f64::NAN);
        let is_even =
            10 * gaps.iter().filter(|&gap| (gap - usual).abs() <= 0.02 * usual).count() >= 7 * gaps.len();
        let (pairs, rises) =
            (values.windows(2).len(), values.windows(2).filter(|two| two[1] > two[0]).count());
        let is_in_order = 10 * rises.max(pairs - rises) >= 9 * pairs;
        let seldom_repeats = 10 * sorted.len() >= 9 * values.len();
        seldom_repeats
            && match self.clue {
                TimeClue::LikelyName => is_digits || is_even || is_in_order,
                // Shuffled numbers from 1 to n are a rank or an identifier.
                _ => is_digits || (is_even && is_in_order),
            }
    }
}

/// The time of a table's rows.
#[derive(Debug, Clone, PartialEq)]
pub struct TimeColumn {
    /// Its position among the candidates.
    pub position: usize,
    /// That of a second column with the time of day, if the first has only dates.
    pub time_of_day: Option<usize>,
    /// How it is written, unless it [is dated](TimeCandidate::is_dated).
    pub numbering: Option<Numbering>,
    /// Each row's time, for a [`Timeline`](crate::Timeline).
    pub times: Vec<f64>,
}

impl TimeColumn {
    /// Takes a time of day, with a date if there is one, or else the first candidate that bears out its clue.
    pub fn find(candidates: &[TimeCandidate<'_>]) -> Option<Self> {
        let dated = |at: usize, test: fn(f64) -> bool| {
            candidates[at].is_dated && present(candidates[at].values).all(test)
        };
        let clock = (0..candidates.len()).find(|&at| dated(at, |time| (0.0..=DAY).contains(&time)));
        let date = clock.and_then(|clock| {
            (0..candidates.len()).find(|&at| at != clock && dated(at, |time| time % DAY == 0.0))
        });
        let position = date.or(clock).or_else(|| candidates.iter().position(TimeCandidate::is_time))?;
        let (TimeCandidate { values, is_dated, .. }, time_of_day) = (candidates[position], date.and(clock));
        let numbering = (!is_dated).then(|| Numbering::of(values));
        let times = match (time_of_day, numbering) {
            (Some(at), _) => {
                values.iter().zip(candidates[at].values).map(|(date, clock)| date + clock).collect()
            }
            (_, Some(numbering)) => {
                values.iter().map(|&number| numbering.time_of(number).unwrap_or(f64::NAN)).collect()
            }
            _ => values.to_vec(),
        };
        Some(Self { position, time_of_day, numbering, times })
    }
}

/// How a column of numbers writes its times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)] // Each variant documents its field.
pub enum Numbering {
    /// As dates: 20240131, or 202401 without the day.
    Digits { with_day: bool },
    /// As the year and the week of ISO 8601: 202452.
    Weeks,
    /// As they are, to so many decimals.
    Plain { decimals: u16 },
}

impl Numbering {
    fn of(numbers: &[f64]) -> Self {
        // A plain count would soon pass a day, a month or a week that there is not.
        let mut dated =
            [Self::Digits { with_day: true }, Self::Digits { with_day: false }, Self::Weeks].into_iter();
        if let Some(numbering) =
            dated.find(|numbering| present(numbers).all(|number| numbering.time_of(number).is_some()))
        {
            return numbering;
        }
        let decimals =
            |time: f64| time.to_string().split_once('.').map_or(0, |(_, digits)| digits.len() as u16);
        let largest = present(numbers).fold(0.0, |most, time| time.abs().max(most));
        // Sums of tenths end in digits that mean nothing.
        let meaningful = (13.0 - largest.log10()).clamp(6.0, 330.0) as u16;
        Self::Plain {
            decimals: present(numbers).rev().take(100).map(decimals).max().unwrap_or(0).min(meaningful),
        }
    }

    /// What the times are.
    pub fn clock(self) -> Clock {
        match self {
            Self::Digits { .. } | Self::Weeks => Clock::Dates { offset_seconds: 0 },
            Self::Plain { .. } => Clock::Numbers,
        }
    }

    /// The number that the column would hold at `time`. `None` past the year 9999.
    pub fn number_at(self, time: f64) -> Option<f64> {
        let date = || civil(time, Offset::UTC).map(|time| time.date());
        let join = |high: f64, low: i8| 100.0 * high + f64::from(low);
        match self {
            Self::Digits { with_day } => date().map(|date| {
                let month = join(date.year().into(), date.month());
                if with_day { join(month, date.day()) } else { month }
            }),
            Self::Weeks => date().map(Date::iso_week_date).map(|date| join(date.year().into(), date.week())),
            Self::Plain { decimals } => format!("{time:.*}", decimals.into()).parse().ok(),
        }
    }

    fn time_of(self, number: f64) -> Option<f64> {
        let digits = match self {
            Self::Plain { .. } => return Some(number),
            Self::Digits { with_day: true } => number,
            _ => 100.0 * number + 1.0,
        };
        let digits =
            (number.fract() == 0.0 && (1700e4..2200e4).contains(&digits)).then_some(digits as i32)?;
        let (year, middle, last) =
            ((digits / 10_000) as i16, (digits / 100 % 100) as i8, (digits % 100) as i8);
        let day = match self {
            Self::Weeks => ISOWeekDate::new(year, middle, Weekday::Monday).ok()?.date(),
            _ => Date::new(year, middle, last).ok()?,
        };
        Some(day.duration_since(date(1970, 1, 1)).as_secs_f64())
    }
}
