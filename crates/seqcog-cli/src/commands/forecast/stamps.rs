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
    pub fn spell(&self, time: f64) -> Option<TimeCell> {
        Some(match self {
            Self::Written(format) => TimeCell::Text(format.format(time)?),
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
