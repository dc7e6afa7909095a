use std::fmt::Write;

use jiff::civil::Time;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::{Field, MONTHS, Part, Stamp, WEEKDAYS};
use crate::DateOrder;

/// Writes other instants in the spelling, and at the UTC offset, of one cell. See [`Row::time_format`].
///
/// [`Row::time_format`]: crate::Row::time_format
#[derive(Debug, Clone)]
pub struct TimeFormat {
    example: String,
    stamp: Stamp,
    order: DateOrder,
}

impl TimeFormat {
    pub(crate) fn new(example: &str, stamp: Stamp, order: DateOrder) -> Self {
        Self { example: example.to_owned(), stamp, order }
    }

    /// The cell's offset from UTC, in seconds east; 0 if it names none.
    pub fn offset_seconds(&self) -> i32 {
        self.stamp.offset
    }

    /// The name of the cell's zone, if it has one: `Europe/Berlin`.
    pub fn zone(&self) -> Option<&str> {
        let part = self.stamp.part(Field::Zone)?;
        self.example.get(part.start.into()..usize::from(part.start + part.length))
    }

    /// Spells `seconds` since 1970, to the precision of the cell. `None` outside the years −9999 to 9999.
    pub fn format(&self, seconds: f64) -> Option<String> {
        self.format_at(seconds, self.stamp.offset)
    }

    /// The same at another offset from UTC, if the cell names one.
    pub fn format_at(&self, seconds: f64, offset_seconds: i32) -> Option<String> {
        let offset = self.stamp.part(Field::Offset).map_or(self.stamp.offset, |_| offset_seconds);
        let decimals = self.stamp.part(Field::Fraction).map_or(0, |part| part.length);
        let ticks_per_second = 10_f64.powi(decimals.into());
        let ticks = ((seconds - seconds.floor()) * ticks_per_second).round();
        let whole =
            SignedDuration::try_from_secs_f64(seconds.floor() + (ticks / ticks_per_second).floor()).ok()?;
        let time = Offset::from_seconds(offset).ok()?.to_datetime(Timestamp::from_duration(whole).ok()?);

        let mut parts: Vec<Part> = self.stamp.parts.into_iter().flatten().collect();
        parts.sort_by_key(|part| part.start);
        let is_date =
            |part: &&Part| matches!(part.field, Field::Day | Field::Month | Field::Former | Field::Latter);
        let date_digits =
            parts.iter().filter(is_date).map(|part| usize::from(part.length)).min().unwrap_or(2);
        let (mut text, mut copied) = (String::new(), 0);
        for part in parts {
            let (start, length) = (usize::from(part.start), usize::from(part.length));
            text.push_str(&self.example[copied..start]);
            copied = start + length;
            let written = &self.example[start..copied];
            let is_day = (part.field == Field::Former) == (self.order == DateOrder::DayFirst);
            let (value, digits): (i32, usize) = match part.field {
                Field::Weekday | Field::MonthName | Field::Meridiem => {
                    let word = match part.field {
                        Field::Weekday => WEEKDAYS[time.weekday().to_monday_zero_offset() as usize],
                        Field::MonthName => MONTHS[time.month() as usize - 1],
                        _ => ["AM", "PM"][usize::from(time.hour() >= 12)],
                    };
                    text.push_str(&spell_like(word, written));
                    continue;
                }
                Field::Offset if offset != self.stamp.offset => {
                    text.push_str(&offset_like(offset, written));
                    continue;
                }
                Field::Offset | Field::Zone => {
                    text.push_str(written);
                    continue;
                }
                Field::Year if self.stamp.part(Field::Week).is_some() => {
                    (time.iso_week_date().year().into(), 4)
                }
                Field::Week => (time.iso_week_date().week().into(), 2),
                Field::DayOfWeek => (time.weekday().to_monday_one_offset().into(), 1),
                Field::Year if length == 2 => ((time.year() % 100).into(), 2),
                Field::Year => (time.year().into(), 4),
                Field::Quarter => (((time.month() + 2) / 3).into(), 1),
                Field::Day => (time.day().into(), date_digits),
                Field::Former | Field::Latter if is_day => (time.day().into(), date_digits),
                Field::Month | Field::Former | Field::Latter => (time.month().into(), date_digits),
                Field::Hour if self.stamp.part(Field::Meridiem).is_some() => {
                    (((time.hour() + 11) % 12 + 1).into(), 1 + usize::from(written.starts_with('0')))
                }
                Field::Hour => (time.hour().into(), length),
                Field::Minute => (time.minute().into(), 2),
                Field::Second => (time.second().into(), 2),
                Field::Fraction => ((ticks % ticks_per_second) as i32, length),
            };
            write!(text, "{value:0digits$}").ok()?;
        }
        text.push_str(&self.example[copied..]);
        // Spreadsheets leave the time of day off at midnight.
        let has = |field| self.stamp.part(field).is_some();
        if (has(Field::Day) || has(Field::Former)) && !has(Field::Hour) && time.time() != Time::midnight() {
            write!(text, " {}", time.time()).ok()?;
        }
        Some(text)
    }
}

/// An offset with the prefix, the colon and the minutes that `written` has.
fn offset_like(seconds: i32, written: &str) -> String {
    let (prefix, digits) =
        written.split_once(['+', '-']).unwrap_or((written.trim_end_matches(['Z', 'z']), ":"));
    let (sign, hours, minutes) =
        (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 3600, seconds.abs() / 60 % 60);
    match digits.len() {
        2 if minutes == 0 => format!("{prefix}{sign}{hours:02}"),
        4 => format!("{prefix}{sign}{hours:02}{minutes:02}"),
        _ => format!("{prefix}{sign}{hours:02}:{minutes:02}"),
    }
}

/// `word`, cut short and cased as `written` is.
fn spell_like(word: &str, written: &str) -> String {
    let word = if written.len() == 3 { &word[..3] } else { word };
    if written.bytes().all(|byte| byte.is_ascii_uppercase()) {
        word.to_ascii_uppercase()
    } else if written.bytes().all(|byte| byte.is_ascii_lowercase()) {
        word.to_ascii_lowercase()
    } else {
        word.to_owned()
    }
}
