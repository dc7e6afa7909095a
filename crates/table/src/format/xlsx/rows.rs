//! A sheet's cells as rows of text.

use std::fmt::Write;
use std::ops::ControlFlow;

use calamine::{DataRef, ExcelDateTime};
use jiff::civil::{Date, DateTime, Time};

use super::ranges::Ranges;
use super::{FORMAT, Workbook};
use crate::format::packed::{invalid, push_moment, push_number, push_real, push_text, push_with};
use crate::limits::MAX_COLUMNS;
use crate::record::{Form, Record};
use crate::value::number::shift_point;
use crate::{Error, Problem};

/// Visits each row up to the last that has a value. A row ends with its last value.
pub(super) fn read_rows(
    workbook: &mut Workbook,
    name: &str,
    mut ranges: Ranges,
    mut visit: impl FnMut(&Record) -> ControlFlow<()>,
) -> Result<(), Error> {
    const LAST_ROW: u64 = 1 << 20;
    let mut cells = workbook.worksheet_cells_reader(name).map_err(|error| invalid(FORMAT, error))?;
    let mut record = Record { line: 1, ..Record::default() };
    let formats = cells.styles().iter().map(|style| style.number_format.as_ref());
    let percent_styles: Vec<bool> = formats
        .map(|format| {
            ranges.shows_percentages && format.is_some_and(|format| is_percentage(&format.format_code))
        })
        .collect();
    let mut finish = |record: &mut Record| {
        let is_kept = ranges.apply(record).map_err(|problem| problem.at(record.line))?;
        Ok::<_, Error>(if is_kept { visit(record) } else { ControlFlow::Continue(()) })
    };
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(|error| invalid(FORMAT, error))? {
        let (row, column) = cell.get_position();
        let (line, column) = (u64::from(row) + 1, column as usize);
        if *cell.get_value() == DataRef::Empty {
            continue;
        } else if (line, column) < (record.line, record.len()) || line > LAST_ROW {
            return Err(invalid(FORMAT, "its cells are out of order or off the sheet"));
        } else if column >= MAX_COLUMNS {
            return Err(Problem::TooManyColumns.at(line));
        }
        while record.line < line {
            if finish(&mut record)?.is_break() {
                return Ok(());
            }
            record.clear(record.line + 1);
        }
        record.spans.resize(column, Default::default());
        match cell.get_value() {
            DataRef::Float(fraction) if percent_styles.get(style) == Some(&true) => {
                push_with(&mut record, Form::Percent, |text| write!(text, "{}%", shift_point(*fraction, 2)));
            }
            value => push_value(&mut record, value),
        }
        record.check_limits().map_err(|problem| problem.at(line))?;
    }
    finish(&mut record).map(drop)
}

/// Whether a number format multiplies by 100. A `%` that is quoted or escaped is only shown.
fn is_percentage(format: &str) -> bool {
    let mut characters = format.chars();
    while let Some(c) = characters.next() {
        match c {
            '%' => return true,
            '"' => _ = characters.find(|&c| c == '"'),
            '[' => _ = characters.find(|&c| c == ']'),
            '\\' | '_' | '*' => _ = characters.next(),
            _ => {}
        }
    }
    false
}

fn push_value(record: &mut Record, value: &DataRef) {
    match value {
        DataRef::Int(number) => push_number(record, number),
        DataRef::Float(number) => push_real(record, *number),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => record.push(text),
        DataRef::SharedString(text) => record.push(text),
        DataRef::Bool(truth) => record.push(if *truth { "TRUE" } else { "FALSE" }),
        DataRef::DateTime(span) if span.is_duration() => {
            push_real(record, (span.as_f64() * 86_400e3).round() / 1e3)
        }
        DataRef::DateTime(serial) => match moment(serial) {
            Some(moment) if serial.as_f64() < 1.0 => push_text(record, moment.time()),
            Some(moment) => push_moment(record, moment),
            None => push_real(record, serial.as_f64()),
        },
        DataRef::Error(error) => push_text(record, error),
        DataRef::Empty => record.push(""),
    }
}

fn moment(serial: &ExcelDateTime) -> Option<DateTime> {
    const LAST_DAY: f64 = 2_957_000.0; // in 9999, by either date system
    (0.0..LAST_DAY).contains(&serial.as_f64()).then_some(())?;
    let (year, month, day, hour, minute, second, millisecond) = serial.to_ymd_hms_milli();
    let time = Time::new(hour as i8, minute as i8, second as i8, i32::from(millisecond) * 1_000_000).ok()?;
    // A time of day alone is on day 0, which no calendar has.
    let date =
        if serial.as_f64() < 1.0 { Ok(Date::ZERO) } else { Date::new(year as i16, month as i8, day as i8) };
    Some(date.ok()?.to_datetime(time))
}
