//! One sheet of an Excel workbook.

use std::io::{self, BufReader, Read};
use std::iter::Flatten;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, sync_channel};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use jiff::civil::{Date, DateTime, Time};

use super::Input;
use super::packed::{Seekable, contain, invalid, push_moment, push_number, push_real, push_text};
use crate::error::excerpt;
use crate::grid::{self, Layout, Spacing};
use crate::limits::{MAX_COLUMNS, MAX_EXPANSION, MAX_UNPACKED_BYTES, SAMPLE_ROWS};
use crate::record::Record;
use crate::source::{Opened, Source};
use crate::value::is_value;
use crate::{Error, Options, Problem};

const FORMAT: &str = "xlsx";
/// Rows are sampled, and cross between threads, in batches of about this size.
const BATCH_BYTES: usize = 1 << 20;
/// The data is looked for on this many sheets.
const SEARCHED_SHEETS: usize = 20;

type Workbook = Xlsx<BufReader<Seekable>>;

pub(super) fn open(input: Input, options: &Options, notes: &mut Vec<String>) -> Result<Opened, Error> {
    let bytes = Seekable::new(input)?;
    let (mut workbook, name, head, last_line) = contain(FORMAT, || {
        check_sizes(bytes.clone())?;
        let mut workbook = Xlsx::new(BufReader::new(bytes)).map_err(|error| invalid(FORMAT, error))?;
        let (name, head) = choose_sheet(&mut workbook, options, notes)?;
        let last_row = workbook.worksheet_cells_reader(&name).map_or(0, |cells| cells.dimensions().end.0);
        Ok((workbook, name, head, u64::from(last_row) + 1))
    })?;
    let layout = Layout::find(&head, Spacing::Sheet, options).ok_or(Problem::Empty)?;

    // The library's cell reader borrows the workbook, so the two live on a thread of their own.
    let (sender, batches) = sync_channel(2);
    std::thread::Builder::new().spawn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let result = contain(FORMAT, || {
            read_rows(&mut workbook, &name, |record| {
                bytes += record.bytes();
                batch.push(Ok(record.clone()));
                if bytes < BATCH_BYTES {
                    return ControlFlow::Continue(());
                }
                bytes = 0;
                sender.send(std::mem::take(&mut batch)).map_or(ControlFlow::Break(()), ControlFlow::Continue)
            })
        });
        batch.extend(result.err().map(Err));
        _ = sender.send(batch); // The table may have been dropped.
    })?;
    Ok(grid::open(Sheet { rows: batches.into_iter().flatten(), line: 0, last_line }, layout, options, notes))
}

/// Refuses a workbook that unpacks to too much, by what it declares and then by what it does.
fn check_sizes(bytes: Seekable) -> Result<(), Error> {
    let mut archive = zip::ZipArchive::new(BufReader::new(bytes)).map_err(|error| invalid(FORMAT, error))?;
    if !archive.file_names().flatten().any(|name| name.to_ascii_lowercase().ends_with("workbook.xml")) {
        return Err(Problem::Unsupported(
            "this zip archive is not an .xlsx workbook; unpack it, or save it as one",
        )
        .into());
    }
    if archive.decompressed_size().is_some_and(|size| size > MAX_UNPACKED_BYTES.into()) {
        return Err(Problem::TooLarge("the unpacked workbook").into());
    }
    let mut allowance = MAX_UNPACKED_BYTES;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|error| invalid(FORMAT, error))?;
        let plausible = part.compressed_size().saturating_mul(MAX_EXPANSION).max(BATCH_BYTES as u64);
        let size = io::copy(&mut part.take(plausible.min(allowance) + 1), &mut io::sink());
        let size = size.map_err(|error| invalid(FORMAT, error))?;
        if size > plausible {
            return Err(Problem::TooCompressed.into());
        }
        allowance = allowance.checked_sub(size).ok_or(Problem::TooLarge("the unpacked workbook"))?;
    }
    Ok(())
}

/// The sheet asked for, or else the first visible one that is most like a table, with its first rows.
fn choose_sheet(
    workbook: &mut Workbook,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<(String, Vec<Record>), Error> {
    let sheets: Vec<_> = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
        .cloned()
        .collect();
    if let Some(wanted) = &options.sheet {
        let by_name =
            sheets.iter().find(|sheet| sheet.name.trim().to_lowercase() == wanted.trim().to_lowercase());
        let by_position = || sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let sheet = by_name.or_else(by_position).ok_or_else(|| {
            let present: Vec<_> = sheets
                .iter()
                .take(SEARCHED_SHEETS)
                .map(|sheet| format!("`{}`", excerpt(&sheet.name)))
                .collect();
            Problem::NoSuchSheet { wanted: excerpt(wanted), present: present.join(", ") }
        })?;
        return Ok((sheet.name.clone(), read_head(workbook, &sheet.name)?));
    }

    let visible: Vec<_> = sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible).collect();
    let mut best = None;
    for sheet in visible.iter().take(SEARCHED_SHEETS) {
        let head = read_head(workbook, &sheet.name)?;
        let is_expected =
            |cell: &str| options.expected_columns.iter().any(|name| name.trim().eq_ignore_ascii_case(cell));
        let rank = [
            head.iter().take(50).any(|row| row.cells().take(1000).any(is_expected)),
            head.iter().filter(|row| row.filled() > 1).count() > 2,
            head.iter().filter(|row| row.cells().any(is_value)).count() > 2,
            !head.is_empty(),
        ];
        if best.as_ref().is_none_or(|(best, _)| rank > *best) {
            best = Some((rank, (sheet.name.clone(), head)));
        }
    }
    let (_, chosen) = best.ok_or(Problem::Empty)?;
    if visible.len() > 1 {
        notes.push(format!(
            "of {} sheets, `{}` is read; choose another with --sheet",
            visible.len(),
            excerpt(&chosen.0)
        ));
    }
    Ok(chosen)
}

fn read_head(workbook: &mut Workbook, name: &str) -> Result<Vec<Record>, Error> {
    let (mut head, mut bytes) = (Vec::new(), 0);
    read_rows(workbook, name, |record| {
        bytes += record.bytes();
        head.extend((!record.is_blank()).then(|| record.clone()));
        let is_enough = head.len() >= SAMPLE_ROWS || bytes > BATCH_BYTES && head.len() > 3;
        if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(head)
}

/// Visits each row up to the last that has a value. A row ends with its last value.
fn read_rows(
    workbook: &mut Workbook,
    name: &str,
    mut visit: impl FnMut(&Record) -> ControlFlow<()>,
) -> Result<(), Error> {
    const LAST_ROW: u64 = 1 << 20;
    let mut cells = workbook.worksheet_cells_reader(name).map_err(|error| invalid(FORMAT, error))?;
    let mut record = Record { line: 1, ..Record::default() };
    while let Some(cell) = cells.next_cell().map_err(|error| invalid(FORMAT, error))? {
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
            if visit(&record).is_break() {
                return Ok(());
            }
            record.clear(record.line + 1);
        }
        record.spans.resize(column, Default::default());
        push_value(&mut record, cell.get_value());
        record.check_limits().map_err(|problem| problem.at(line))?;
    }
    _ = visit(&record);
    Ok(())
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

struct Sheet {
    rows: Flatten<mpsc::IntoIter<Vec<Result<Record, Error>>>>,
    line: u64,
    last_line: u64,
}

impl Source for Sheet {
    fn read(&mut self, record: &mut Record, _: &mut Vec<String>) -> Result<bool, Error> {
        let Some(next) = self.rows.next() else { return Ok(false) };
        *record = next?;
        self.line = record.line;
        Ok(true)
    }

    fn progress(&self) -> Option<f64> {
        Some(self.line as f64 / self.last_line.max(self.line).max(1) as f64)
    }
}
