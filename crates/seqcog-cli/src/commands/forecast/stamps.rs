//! Times as the user writes them.

use seqcog::forecast::{Clock, Numbering};
use table::{Cell, Row, TimeFormat};

/// One cell of a time.
pub enum TimeCell {
    Number(f64),
    Text(String),
}

impl TimeCell {
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Number(number) => Cell::Number(*number),
            Self::Text(text) => Cell::Text(text),
        }
    }
}

impl std::fmt::Display for TimeCell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// How a column writes its times.
pub enum Spelling {
    Written(TimeFormat),
    /// The date of a pair of columns, whose other holds the time of day.
    DatePart(TimeFormat),
    Numbers(Numbering),
}

impl Spelling {
    pub fn clock(&self) -> Clock {
        match self {
            Self::Written(format) | Self::DatePart(format) => {
                Clock::Dates { offset_seconds: format.offset_seconds() }
            }
            Self::Numbers(numbering) => numbering.clock(),
        }
    }

    /// `None` past the year 9999.
    pub fn spell(&self, time: f64, offset_seconds: i32) -> Option<TimeCell> {
        Some(match self {
            Self::Written(format) => TimeCell::Text(format.format_at(time, offset_seconds)?),
            Self::DatePart(format) => TimeCell::Text(format.format(time - time.rem_euclid(86_400.0))?),
            Self::Numbers(numbering) => TimeCell::Number(numbering.number_at(time)?),
        })
    }
}

/// Looks for the cell whose spelling is right for the most others: `12/31/2024` does not show whether
/// days are padded, nor `May` whether months are cut short.
#[derive(Default)]
pub struct Example {
    pub format: Option<TimeFormat>,
    latest: f64,
}

impl Example {
    /// Gives the cell's offset from UTC.
    pub fn see(&mut self, row: &Row, column: usize, time: f64) -> i32 {
        let is_latest = self.format.is_none() || time >= self.latest;
        self.latest = if is_latest { time } else { self.latest };
        let offset = |format: &Option<TimeFormat>| format.as_ref().map_or(0, TimeFormat::offset_seconds);
        if self.format.as_ref().and_then(|format| format.format(time)).as_deref() == row.text(column) {
            return offset(&self.format);
        }
        let own = row.time_format(column);
        let own_offset = offset(&own);
        // The offset from UTC is that of the latest time.
        if is_latest || own_offset == offset(&self.format) {
            self.format = own;
        }
        own_offset
    }
}
