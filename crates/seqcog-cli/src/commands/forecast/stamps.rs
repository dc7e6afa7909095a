//! Times as the user writes them.

use jiff::civil::{Date, date};
use jiff::{Timestamp, tz::Offset};
use seqcog::forecast::Clock;
use table::{Cell, Row, TimeFormat};

/// One cell of a time.
pub enum Stamp {
    Number(f64),
    Text(String),
}

impl Stamp {
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Number(number) => Cell::Number(*number),
            Self::Text(text) => Cell::Text(text),
        }
    }
}

/// How a column writes its times.
pub enum Spelling {
    Written(TimeFormat),
    /// The date of a pair of columns, whose other holds the time of day.
    DatePart(TimeFormat),
    /// 20240131, or 202401 without the day.
    Digits {
        with_day: bool,
    },
    Number {
        decimals: usize,
    },
}

pub const DAY: f64 = 86_400.0;

impl Spelling {
    /// The spelling of a column of numbers. If they are dates, they are turned into seconds.
    pub fn of_numbers(times: &mut [f64]) -> Self {
        let given = || times.iter().filter(|time| !time.is_nan());
        for with_day in [true, false] {
            // A plain count would soon pass a day or a month that there is not.
            if given().all(|&digits| seconds_of(digits, with_day).is_some()) {
                times.iter_mut().for_each(|time| *time = seconds_of(*time, with_day).unwrap_or(f64::NAN));
                return Self::Digits { with_day };
            }
        }
        let decimals =
            |time: &f64| time.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let largest = given().fold(0.0, |most, time| time.abs().max(most));
        // Sums of tenths end in digits that mean nothing.
        let meaningful = (13.0 - largest.log10()).clamp(6.0, 330.0) as usize;
        Self::Number { decimals: given().rev().take(100).map(decimals).max().unwrap_or(0).min(meaningful) }
    }

    pub fn clock(&self) -> Clock {
        match self {
            Self::Written(format) | Self::DatePart(format) => {
                Clock::Dates { offset_seconds: format.offset_seconds() }
            }
            Self::Digits { .. } => Clock::Dates { offset_seconds: 0 },
            Self::Number { .. } => Clock::Numbers,
        }
    }

    /// `None` past the year 9999.
    pub fn spell(&self, time: f64) -> Option<Stamp> {
        Some(match self {
            Self::Written(format) => Stamp::Text(format.format(time)?),
            Self::DatePart(format) => Stamp::Text(format.format(time - time.rem_euclid(DAY))?),
            Self::Digits { with_day } => {
                let date = Offset::UTC.to_datetime(Timestamp::from_second(time as i64).ok()?);
                let month = 100.0 * f64::from(date.year()) + f64::from(date.month());
                Stamp::Number(if *with_day { 100.0 * month + f64::from(date.day()) } else { month })
            }
            Self::Number { decimals } => Stamp::Number(format!("{time:.decimals$}").parse().ok()?),
        })
    }
}

fn seconds_of(digits: f64, with_day: bool) -> Option<f64> {
    let digits =
        Some(if with_day { digits } else { 100.0 * digits + 1.0 }).filter(|_| digits.fract() == 0.0)?;
    let digits = (1700e4..2200e4).contains(&digits).then_some(digits as i32)?;
    let day = Date::new((digits / 10_000) as i16, (digits / 100 % 100) as i8, (digits % 100) as i8).ok()?;
    Some(day.duration_since(date(1970, 1, 1)).as_secs_f64())
}

/// Looks for the cell whose spelling is right for the most others: `12/31/2024` does not show whether
/// days are padded, nor `May` whether months are cut short.
#[derive(Default)]
pub struct Example {
    pub format: Option<TimeFormat>,
    latest: f64,
}

impl Example {
    pub fn see(&mut self, row: &Row, column: usize, time: f64) {
        let is_latest = self.format.is_none() || time >= self.latest;
        self.latest = if is_latest { time } else { self.latest };
        if self.format.as_ref().and_then(|format| format.format(time)).as_deref() == row.text(column) {
            return;
        }
        // The offset from UTC is that of the latest time.
        let offset = |format: &Option<TimeFormat>| format.as_ref().map(TimeFormat::offset_seconds);
        let own = row.time_format(column);
        if is_latest || offset(&own) == offset(&self.format) {
            self.format = own;
        }
    }
}
