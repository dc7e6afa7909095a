use std::sync::Arc;

use crate::error::excerpt;
use crate::record::{Form, Record};
use crate::value::is_missing;
use crate::value::number::{Numeral, read_plain, read_short, shift_point};
use crate::value::time::Stamp;
use crate::{DateOrder, Decimal, Error, Na, Problem, TimeFormat};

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
    pub na: Option<Na>,
}

/// How a column writes its values. While a convention is `None`, a cell that depends on it is an error.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Style {
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
    pub unit: &'static str,
    /// Most of the column's numbers are stored as fractions and shown as percentages.
    pub shows_percent: bool,
}

impl Style {
    /// The decimal mark of a cell, if that is known; `None` for one that may be a percentage.
    #[inline]
    fn decimal_of(&self, form: Form) -> Option<Option<Decimal>> {
        match form {
            Form::Number if !self.shows_percent => Some(Some(Decimal::Point)),
            Form::Number | Form::Percent => None,
            _ => Some(self.decimal),
        }
    }
}

fn mark_of(decimal: Decimal) -> u8 {
    if decimal == Decimal::Point { b'.' } else { b',' }
}

/// A number with no unit, spaces or groups.
#[inline]
fn read_bare(cell: &str, decimal: Option<Decimal>) -> Option<f64> {
    let read_long =
        || cell.parse::<f64>().ok().filter(|value| decimal == Some(Decimal::Point) && value.is_finite());
    read_plain(cell.as_bytes(), decimal.map(mark_of)).or_else(read_long)
}

impl Row {
    /// The line on which the row starts, counted from 1. In a workbook or a Parquet file, the row's number.
    pub fn line(&self) -> u64 {
        self.record.line
    }

    /// Whether the row may be a comment, a row of totals or a spacer. It deserves an answer, but is not fit to
    /// learn or to score. Only [`Options::every_row`](crate::Options::every_row) lets such rows through.
    pub fn is_doubtful(&self) -> bool {
        self.record.is_doubtful
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.record.bytes()
    }

    /// Whether the cell stood within quotes in delimited text.
    pub fn is_quoted(&self, column: usize) -> bool {
        self.record.form(column) == Form::Quoted
    }

    /// Whether the file holds the cell as a number, so that its text has to be made.
    #[inline]
    pub fn is_stored_as_number(&self, column: usize) -> bool {
        self.record.is_given_as_number(column)
    }

    /// The unit of the column's numbers in its usual spelling, such as `lb` for `5 lbs`; empty if they have none.
    #[inline]
    pub fn unit(&self, column: usize) -> &'static str {
        self.dialect.styles.get(column).map_or("", |style| style.unit)
    }

    /// The cell as written, without its quotes.
    #[inline]
    pub fn raw(&self, column: usize) -> &str {
        self.record.raw(column)
    }

    /// The cell without outer spaces; `None` if it is missing.
    #[inline]
    pub fn text(&self, column: usize) -> Option<&str> {
        let is_text = |cell: &str| match self.dialect.na {
            Some(Na::Missing) => false,
            Some(Na::Text) if matches!(cell, "NA" | "na") => true,
            _ => self.record.form(column) == Form::Literal && !cell.is_empty(),
        };
        Some(self.record.cell(column)).filter(|cell| !is_missing(cell) || is_text(cell))
    }

    /// The cell as a finite number; `None` if it is missing.
    ///
    /// # Errors
    /// An infinity or a word is a bad row. A value such as `1,234` that nothing has settled is a fatal error.
    #[inline]
    pub fn number(&self, column: usize) -> Result<Option<f64>, Error> {
        match self.record.value(column) {
            None => self.read_number(column),
            known => Ok(known),
        }
    }

    /// The cell's number, if the format or [`Row::read_numbers`] has given that already.
    #[inline]
    pub fn known_number(&self, column: usize) -> Option<f64> {
        self.record.value(column)
    }

    /// Reads the plain numbers now, so that [`Row::number`] only has to look them up. One thread can so work ahead of another.
    pub fn read_numbers(&mut self) {
        let styles = &self.dialect.styles;
        self.record.find_values(|column, form, text, cell| {
            let decimal = styles.get(column)?.decimal_of(form)?;
            let mark = decimal.map_or(b'0', mark_of);
            read_short(text.as_bytes(), cell.clone(), mark).or_else(|| read_bare(&text[cell], decimal))
        });
    }

    fn read_number(&self, column: usize) -> Result<Option<f64>, Error> {
        let style = self.style(column);
        let Some(decimal) = style.decimal_of(self.record.form(column)) else {
            return self.number_near_percentages(column);
        };
        match read_bare(self.raw(column), decimal) {
            None => self.parse(column, |cell| read_number(cell, decimal, style.unit)),
            found => Ok(found),
        }
    }

    /// As [`Row::number`], but a sheet's column of percentages gives the fractions that it stores: 0.73 for 73%.
    ///
    /// # Errors
    /// As for [`Row::number`].
    pub fn stored_number(&self, column: usize) -> Result<Option<f64>, Error> {
        let shows_percent = self.style(column).shows_percent;
        Ok(self.number(column)?.map(|number| if shows_percent { shift_point(number, -2) } else { number }))
    }

    /// Whether a cell is shown as a percentage is only formatting, so it follows the rest of its column.
    #[inline(never)]
    fn number_near_percentages(&self, column: usize) -> Result<Option<f64>, Error> {
        let is_percent = self.record.form(column) == Form::Percent;
        let places = 2 * (i32::from(self.style(column).shows_percent) - i32::from(is_percent));
        self.parse(column, |cell| {
            let number = shift_point(read_number(cell, Some(Decimal::Point), "%")?, places);
            if number.is_finite() { Ok(number) } else { Err(Problem::NotFinite(excerpt(cell))) }
        })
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
        Some(self.record.cell(column)).filter(|cell| !is_missing(cell)).map(read).transpose().map_err(
            |problem| {
                problem.at(self.line()).in_file(&self.dialect.file).in_column(&self.dialect.names[column])
            },
        )
    }
}

fn read_number(cell: &str, decimal: Option<Decimal>, unit: &'static str) -> Result<f64, Problem> {
    let value = match cell.parse::<f64>() {
        Ok(value) if decimal == Some(Decimal::Point) => value,
        _ => {
            let readings = match Numeral::read(cell) {
                Some(numeral) if numeral.unit.is_empty() || numeral.unit == unit => numeral.readings,
                Some(_) if !unit.is_empty() => return Err(Problem::OtherUnit { value: excerpt(cell), unit }),
                _ => return Err(Problem::NotANumber(excerpt(cell))),
            };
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
