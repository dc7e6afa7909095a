use std::sync::Arc;

use crate::error::excerpt;
use crate::record::Record;
use crate::value::is_missing;
use crate::value::number::{Numeral, read_plain};
use crate::value::time::Stamp;
use crate::{DateOrder, Decimal, Error, Problem, TimeFormat};

/// One row of a [`Table`](crate::Table). Its cells are parsed on demand, on any thread.
///
/// The caller picks the accessor, whatever the column's [`Kind`](crate::Kind). A column past the last is missing.
#[derive(Debug, Clone, Default)]
pub struct Row {
    pub(crate) record: Record,
    pub(crate) dialect: Arc<Dialect>,
}

/// What a row needs to know of its file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Dialect {
    pub file: String,
    pub names: Vec<String>,
    pub styles: Vec<Style>,
}

/// How a column writes its values. While a convention is `None`, a cell that depends on it is an error.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Style {
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
    pub unit: &'static str,
}

impl Row {
    /// The line on which the row starts, counted from 1. In a workbook or a Parquet file, the row's number.
    pub fn line(&self) -> u64 {
        self.record.line
    }

    /// The cell as written, without its quotes.
    #[inline]
    pub fn raw(&self, column: usize) -> &str {
        self.record.raw(column)
    }

    /// The cell without outer spaces; `None` if it is missing.
    #[inline]
    pub fn text(&self, column: usize) -> Option<&str> {
        Some(self.record.cell(column)).filter(|cell| !is_missing(cell))
    }

    /// The cell as a finite number; `None` if it is missing.
    ///
    /// # Errors
    /// An infinity or a word is a bad row. A value such as `1,234` that nothing has settled is a fatal error.
    #[inline]
    pub fn number(&self, column: usize) -> Result<Option<f64>, Error> {
        let decimal =
            if self.record.is_native(column) { Some(Decimal::Point) } else { self.style(column).decimal };
        let mark = decimal.map(|decimal| if decimal == Decimal::Point { b'.' } else { b',' });
        let raw = self.raw(column);
        let read_long = || raw.parse::<f64>().ok().filter(|value| mark == Some(b'.') && value.is_finite());
        if let Some(value) = read_plain(raw.as_bytes(), mark).or_else(read_long) {
            return Ok(Some(value));
        }
        self.parse(column, |cell| read_number(cell, decimal, self.style(column).unit))
    }

    /// The cell in seconds since 1970 UTC, or since midnight for a time of day alone; `None` if it is missing.
    /// A time that names no offset is taken as UTC.
    ///
    /// # Errors
    /// Anything else is a bad row. A date such as `01/02/2024` that nothing has settled is a fatal error.
    pub fn time(&self, column: usize) -> Result<Option<f64>, Error> {
        self.parse(column, |cell| {
            let stamp = Stamp::read(cell).ok_or_else(|| Problem::NotATime(excerpt(cell)))?;
            let Some(order) = self.date_order(column, &stamp) else {
                return stamp.readings().agreed().ok_or_else(|| Problem::AmbiguousDate(excerpt(cell)));
            };
            let first = if order == DateOrder::DayFirst { "day" } else { "month" };
            stamp.readings().0[order as usize]
                .ok_or_else(|| Problem::OtherDateOrder { value: excerpt(cell), first })
        })
    }

    /// The spelling of the cell, in which to write other times; `None` unless the cell is a time.
    pub fn time_format(&self, column: usize) -> Option<TimeFormat> {
        let cell = self.text(column)?;
        let stamp = Stamp::read(cell)?;
        Some(TimeFormat::new(cell, stamp, self.date_order(column, &stamp).unwrap_or(DateOrder::DayFirst)))
    }

    fn date_order(&self, column: usize, stamp: &Stamp) -> Option<DateOrder> {
        self.style(column).date_order.or(stamp.is_dotted.then_some(DateOrder::DayFirst))
    }

    #[inline]
    fn style(&self, column: usize) -> Style {
        self.dialect.styles.get(column).copied().unwrap_or_default()
    }

    #[inline(never)]
    fn parse(
        &self,
        column: usize,
        read: impl Fn(&str) -> Result<f64, Problem>,
    ) -> Result<Option<f64>, Error> {
        self.text(column).map(read).transpose().map_err(|problem| {
            problem.at(self.line()).in_file(&self.dialect.file).in_column(&self.dialect.names[column])
        })
    }
}

fn read_number(cell: &str, decimal: Option<Decimal>, unit: &str) -> Result<f64, Problem> {
    let value = match cell.parse::<f64>() {
        Ok(value) if decimal == Some(Decimal::Point) => value,
        _ => {
            let numeral =
                Numeral::read(cell).filter(|numeral| numeral.unit.is_empty() || numeral.unit == unit);
            let readings = numeral.ok_or_else(|| Problem::NotANumber(excerpt(cell)))?.readings;
            match decimal {
                None => readings.agreed().ok_or_else(|| Problem::AmbiguousNumber(excerpt(cell)))?,
                Some(decimal) => readings.0[decimal as usize].ok_or_else(|| Problem::OtherDecimal {
                    value: excerpt(cell),
                    mark: if decimal == Decimal::Point { "point" } else { "comma" },
                })?,
            }
        }
    };
    if value.is_finite() { Ok(value) } else { Err(Problem::NotFinite(excerpt(cell))) }
}
