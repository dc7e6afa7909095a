//! Dates and times in their usual spellings.

mod format;

pub use format::TimeFormat;
use jiff::civil::{Date, ISOWeekDate, Weekday};

use super::Readings;
use crate::DateOrder;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Field {
    Weekday,
    Year,
    Quarter,
    /// Of ISO 8601, and the day in it from 1 for Monday.
    Week,
    DayOfWeek,
    Month,
    MonthName,
    Day,
    /// The first and second numbers of `01/02/2024`.
    Former,
    Latter,
    Hour,
    Minute,
    Second,
    Fraction,
    Meridiem,
    /// `Z`, `UTC` or `+01:00`.
    Offset,
    /// The name in `[Europe/Berlin]`.
    Zone,
}

const FIELDS: usize = Field::Zone as usize + 1;

/// Room for nanoseconds, an offset and the longest name of a zone.
const LONGEST: usize = 96;

/// A field's value and the bytes of the cell that spell it.
#[derive(Debug, Clone, Copy)]
struct Part {
    field: Field,
    value: u32,
    start: u8,
    length: u8,
}

/// A cell that is a date, a time of day or both, under at least one [`DateOrder`].
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Stamp {
    parts: [Option<Part>; FIELDS],
    /// Seconds east of UTC.
    offset: i32,
    /// `01.02.2024`, which is written only where the day comes first.
    pub is_dotted: bool,
}

impl Stamp {
    pub fn read(cell: &str) -> Option<Self> {
        if !(4..=LONGEST).contains(&cell.len()) {
            return None;
        }
        let mut parser = Parser { cell, position: 0, stamp: Self::default() };
        (parser.stamp() && parser.stamp.readings().0 != [None, None]).then_some(parser.stamp)
    }

    /// Seconds since 1970 with the day first, and with the month first.
    pub fn readings(&self) -> Readings {
        let day_first = self.seconds(DateOrder::DayFirst);
        Readings([day_first, if self.has_order() { self.seconds(DateOrder::MonthFirst) } else { day_first }])
    }

    /// Whether the day and the month are both numbers that come before the year.
    pub fn has_order(&self) -> bool {
        self.part(Field::Former).is_some()
    }

    fn part(&self, field: Field) -> Option<Part> {
        self.parts[field as usize]
    }

    fn value(&self, field: Field) -> Option<u32> {
        self.part(field).map(|part| part.value)
    }

    fn seconds(&self, order: DateOrder) -> Option<f64> {
        let clock = self.clock()? - f64::from(self.offset);
        let Some(year) = self.part(Field::Year) else { return Some(clock) };
        let century = match (year.length, year.value) {
            (2, ..69) => 2000, // as POSIX has it
            (2, _) => 1900,
            _ => 0,
        };
        let since_1970 =
            |date: Date| date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs() as f64 + clock;
        if let Some(week) = self.value(Field::Week) {
            let day =
                Weekday::from_monday_one_offset(self.value(Field::DayOfWeek).unwrap_or(1) as i8).ok()?;
            return Some(since_1970(ISOWeekDate::new(year.value as i16, week as i8, day).ok()?.date()));
        }
        let (day, month) = match order {
            DateOrder::DayFirst => (Field::Former, Field::Latter),
            DateOrder::MonthFirst => (Field::Latter, Field::Former),
        };
        let month = match self.value(Field::Quarter) {
            Some(quarter) => (3 * quarter).checked_sub(2)?,
            None => self.value(month).or(self.value(Field::Month)).or(self.value(Field::MonthName))?,
        };
        let day = self.value(day).or(self.value(Field::Day)).unwrap_or(1);
        let date = Date::new((century + year.value) as i16, month as i8, day as i8).ok()?;
        Some(since_1970(date))
    }

    /// Seconds since midnight.
    fn clock(&self) -> Option<f64> {
        let [hour, minute, second] =
            [Field::Hour, Field::Minute, Field::Second].map(|f| self.value(f).unwrap_or(0));
        let hour = match self.value(Field::Meridiem) {
            Some(afternoon) => (1..=12).contains(&hour).then_some(hour % 12 + 12 * afternoon)?,
            None => hour,
        };
        let fraction = self
            .part(Field::Fraction)
            .map_or(0.0, |part| f64::from(part.value) / 10_f64.powi(part.length.into()));
        let seconds = 3600 * hour + 60 * minute + second;
        (minute < 60 && second <= 60 && seconds <= 86_400).then_some(f64::from(seconds) + fraction)
    }
}

/// A backtracking parser. Each method says whether it matched; [`Parser::attempt`] undoes a partial match.
#[derive(Clone, Copy)]
struct Parser<'a> {
    cell: &'a str,
    position: usize,
    stamp: Stamp,
}

impl Parser<'_> {
    fn stamp(&mut self) -> bool {
        use Field::*;
        if self.name(Weekday, &WEEKDAYS) {
            self.gap();
        }
        let ends = |p: &mut Self| p.position == p.cell.len();
        let then_clock =
            |p: &mut Self| ends(p) || (p.any(&["T", "_", " at "]) || p.gap()) && p.clock() && ends(p);
        let year = |p: &mut Self| p.number(Year, 4, 4) || p.number(Year, 2, 2);
        let month_name = |p: &mut Self| p.name(MonthName, &MONTHS);
        let spellings: [&dyn Fn(&mut Self) -> bool; 13] = [
            &|p| p.year_first() && then_clock(p),
            &|p| p.year_last() && then_clock(p),
            &|p| p.clock() && ends(p),
            // 31 Jan 2024, 31-Jan-24, 31JAN2024
            &|p| p.day() && p.joint() && month_name(p) && p.joint() && year(p) && then_clock(p),
            // Jan 31, 2024
            &|p| {
                month_name(p)
                    && p.joint()
                    && p.day()
                    && (p.gap() || p.any(&["-", "/"]))
                    && year(p)
                    && then_clock(p)
            },
            // Jan 31 10:15:00 2024
            &|p| month_name(p) && p.gap() && p.day() && p.gap() && p.clock() && p.gap() && year(p) && ends(p),
            // Jan 2024, Jan-24
            &|p| month_name(p) && (p.any(&["-"]) && year(p) || p.gap() && p.number(Year, 4, 4)) && ends(p),
            // 2024-01, 2024M01
            &|p| p.number(Year, 4, 4) && p.any(&["-", "/", "M"]) && p.number(Month, 2, 2) && ends(p),
            // 01/2024
            &|p| p.number(Month, 1, 2) && p.any(&["/", "-"]) && p.number(Year, 4, 4) && ends(p),
            &|p| p.number(Year, 4, 4) && p.any(&["-Q", " Q", "Q"]) && p.number(Quarter, 1, 1) && ends(p),
            &|p| p.any(&["Q"]) && p.number(Quarter, 1, 1) && p.joint() && p.number(Year, 4, 4) && ends(p),
            // 2024-W05, 2024-W05-1
            &|p| {
                p.number(Year, 4, 4)
                    && p.any(&["-W", "W", " W"])
                    && p.number(Week, 2, 2)
                    && (ends(p) || p.any(&["-"]) && p.number(DayOfWeek, 1, 1) && ends(p))
            },
            &|p| p.compact() && ends(p),
        ];
        spellings.into_iter().any(|spelling| self.attempt(spelling))
    }

    /// 2024-01-31, 2024/1/31, 2024-Jan-31, 2024年1月31日
    fn year_first(&mut self) -> bool {
        self.number(Field::Year, 4, 4)
            && self.any(&["-", "/", ".", "年"])
            && (self.number(Field::Month, 1, 2) || self.name(Field::MonthName, &MONTHS))
            && self.any(&["-", "/", ".", "月"])
            && self.number(Field::Day, 1, 2)
            && self.optional(&["日"])
    }

    /// 31/01/2024, 1/31/24, 31.01.2024; but not the version number 1.2.10.
    fn year_last(&mut self) -> bool {
        if !self.number(Field::Former, 1, 2) {
            return false;
        }
        let Some(mark) = ["/", "-", "."].into_iter().find(|mark| self.any(&[mark])) else { return false };
        self.stamp.is_dotted = mark == ".";
        self.number(Field::Latter, 1, 2)
            && self.any(&[mark])
            && (self.number(Field::Year, 4, 4)
                || (mark == "/" || self.position == "31.01.".len()) && self.number(Field::Year, 2, 2))
    }

    /// 20240131T101500Z
    fn compact(&mut self) -> bool {
        use Field::*;
        self.number(Year, 4, 4)
            && [Month, Day].into_iter().all(|field| self.number(field, 2, 2))
            && self.any(&["T", "_"])
            && [Hour, Minute, Second].into_iter().all(|field| self.number(field, 2, 2))
            && self.zone()
    }

    fn clock(&mut self) -> bool {
        if !(self.number(Field::Hour, 1, 2) && self.any(&[":"]) && self.number(Field::Minute, 2, 2)) {
            return false;
        }
        if self.attempt(|p| p.any(&[":"]) && p.number(Field::Second, 2, 2)) {
            self.attempt(|p| p.any(&[".", ","]) && p.number(Field::Fraction, 1, 9));
        }
        self.attempt(|p| {
            p.gap();
            let start = p.position;
            let afternoon = p.any(&["PM", "pm"]);
            (afternoon || p.any(&["AM", "am"])) && p.record(Field::Meridiem, afternoon.into(), start)
        });
        self.zone()
    }

    /// An optional Z, UTC, +01:00, +0100 or +01, and after it an optional [Europe/Berlin].
    fn zone(&mut self) -> bool {
        let start = self.position;
        self.optional(&["Z", "z", " UTC", " GMT", "UTC"]);
        self.attempt(|p| {
            p.optional(&[" "]);
            let sign = if p.any(&["+"]) { 1 } else { -i32::from(p.any(&["-"])) };
            let Some(hours) = p.digits(2, 2) else { return false };
            p.optional(&[":"]);
            let minutes = p.digits(2, 2).unwrap_or(0);
            p.stamp.offset = sign * (3600 * hours + 60 * minutes) as i32;
            // Without a date, 09:00-12:00 is a span of hours.
            sign != 0
                && hours <= 14
                && minutes < 60
                && p.stamp.parts[..Field::Hour as usize].iter().any(Option::is_some)
        });
        // The offset fixes the instant, so reading needs no rules for the zone.
        if self.position > start {
            self.record(Field::Offset, 0, start);
            self.attempt(Self::zone_name);
        }
        true
    }

    /// The suffix of RFC 9557.
    fn zone_name(&mut self) -> bool {
        if !self.any(&["[!", "["]) {
            return false;
        }
        let start = self.position;
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_-+.:".contains(byte);
        self.position += self.rest().bytes().take_while(is_in_name).count();
        self.position > start && self.record(Field::Zone, 0, start) && self.any(&["]"])
    }

    fn day(&mut self) -> bool {
        self.number(Field::Day, 1, 2) && self.optional(&["st", "nd", "rd", "th"])
    }

    /// A name in full or its first three letters, in any case.
    fn name(&mut self, field: Field, names: &[&str]) -> bool {
        let start = self.position;
        let length = self.rest().bytes().take_while(u8::is_ascii_alphabetic).count();
        let word = &self.rest()[..length];
        let spells = |name: &&str| {
            (length == 3 || length == name.len() || word.eq_ignore_ascii_case("sept"))
                && name.get(..length).is_some_and(|name| name.eq_ignore_ascii_case(word))
        };
        let Some(index) = names.iter().position(spells) else { return false };
        self.position += length;
        self.record(field, index as u32 + 1, start) && self.optional(&["."])
    }

    fn number(&mut self, field: Field, fewest: usize, most: usize) -> bool {
        let start = self.position;
        self.digits(fewest, most).is_some_and(|value| self.record(field, value, start))
    }

    fn digits(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let digits = self.rest().bytes().take(most).take_while(u8::is_ascii_digit);
        let (count, value) =
            digits.fold((0, 0), |(count, value), byte| (count + 1, 10 * value + u32::from(byte - b'0')));
        (count >= fewest).then(|| {
            self.position += count;
            value
        })
    }

    fn record(&mut self, field: Field, value: u32, start: usize) -> bool {
        let part = Part { field, value, start: start as u8, length: (self.position - start) as u8 };
        self.stamp.parts[field as usize] = Some(part);
        true
    }

    /// Spaces, with or without a comma.
    fn gap(&mut self) -> bool {
        let start = self.position;
        self.optional(&[","]);
        self.position = self.cell.len() - self.rest().trim_start().len();
        self.position > start
    }

    /// Whatever, if anything, stands between a month's name and a number.
    fn joint(&mut self) -> bool {
        self.optional(&["-", "/", "."]);
        self.gap();
        true
    }

    fn any(&mut self, choices: &[&str]) -> bool {
        let found = choices.iter().find(|choice| self.rest().starts_with(**choice));
        self.position += found.map_or(0, |choice| choice.len());
        found.is_some()
    }

    fn optional(&mut self, choices: &[&str]) -> bool {
        self.any(choices);
        true
    }

    fn attempt(&mut self, parse: impl Fn(&mut Self) -> bool) -> bool {
        let before = *self;
        let matched = parse(self);
        if !matched {
            *self = before;
        }
        matched
    }

    fn rest(&self) -> &str {
        &self.cell[self.position..]
    }
}
