//! pandas' periods, which are stored as counts of months, days and so on from 1970.

use jiff::Span;
use jiff::civil::{Date, date};

use super::column::{DAY, Meaning, SECOND};

const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const EPOCH: Date = date(1970, 1, 1);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Period {
    /// Period 0 starts in month `first`, counted from January 1970.
    Months {
        length: i64,
        first: i64,
    },
    /// Period 0 starts on day `first`.
    Weeks {
        first: i64,
    },
    BusinessDays,
}

impl Period {
    /// What the counts of a frequency such as `M`, `Q-MAR` or `15min` mean. A multiple makes no difference.
    pub fn meaning(frequency: &str) -> Option<Meaning> {
        let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, end) = frequency.split_once('-').unwrap_or((frequency, ""));
        let end_among = |names: &[&str]| names.iter().position(|name| *name == end).map(|at| at as i64);
        // A fiscal year bears the number of the year in which it ends.
        let first = end_among(&MONTHS).map_or(0, |month| month - 11);
        Some(match unit {
            "Y" | "A" => Meaning::Period(Self::Months { length: 12, first }),
            "Q" => Meaning::Period(Self::Months { length: 3, first }),
            "M" => Meaning::Period(Self::Months { length: 1, first: 0 }),
            // Week 1, if it ends on a Sunday, starts three days before 1970.
            "W" => Meaning::Period(Self::Weeks { first: end_among(&WEEKDAYS).unwrap_or(0) - 10 }),
            "B" => Meaning::Period(Self::BusinessDays),
            "D" => Meaning::Moment(DAY),
            "h" | "H" => Meaning::Moment(3600 * SECOND),
            "min" | "T" => Meaning::Moment(60 * SECOND),
            "s" | "S" => Meaning::Moment(SECOND),
            "ms" | "L" => Meaning::Moment(1_000_000),
            "us" | "U" => Meaning::Moment(1_000),
            "ns" | "N" => Meaning::Moment(1),
            _ => return None,
        })
    }

    /// A calendar quarter as `2025Q1`, and any other period as the month or the day on which it starts.
    /// `None` outside the calendar.
    pub fn spell(self, count: i128) -> Option<String> {
        let count = i64::from(i32::try_from(count).ok()?);
        let day = |days: i64| Some(EPOCH.checked_add(Span::new().try_days(days).ok()?).ok()?.to_string());
        match self {
            Self::Months { length, first } => {
                let months = count * length + first;
                let (year, month) = (1970 + months.div_euclid(12), months.rem_euclid(12));
                Some(match (length, first) {
                    (3, 0) => format!("{year:04}Q{}", month / 3 + 1),
                    _ => format!("{year:04}-{:02}", month + 1),
                })
            }
            Self::Weeks { first } => day(7 * count + first),
            // 1970 began three days after a Monday.
            Self::BusinessDays => day((count + 3).div_euclid(5) * 7 + (count + 3).rem_euclid(5) - 3),
        }
    }
}
