//! One sheet of an Excel workbook.

mod ranges;
mod rows;

use std::io::{self, BufReader, Read};
use std::iter::Flatten;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, sync_channel};

use calamine::{Reader, SheetType, SheetVisible, Xlsx};

use self::ranges::Ranges;
use self::rows::read_rows;
use super::Input;
use super::packed::{Seekable, contain, invalid};
use crate::error::excerpt;
use crate::grid::{self, Layout, Spacing};
use crate::limits::{MAX_EXPANSION, MAX_UNPACKED_BYTES, SAMPLE_ROWS};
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
type Archive = zip::ZipArchive<BufReader<Seekable>>;

pub(super) fn open(input: Input, options: &Options, notes: &mut Vec<String>) -> Result<Opened, Error> {
    let bytes = Seekable::new(input)?;
    let (mut workbook, name, mut ranges, head, last_line) = contain(FORMAT, || {
        let mut archive =
            Archive::new(BufReader::new(bytes.clone())).map_err(|error| invalid(FORMAT, error))?;
        check_sizes(&mut archive)?;
        let mut workbook = Xlsx::new(BufReader::new(bytes)).map_err(|error| invalid(FORMAT, error))?;
        let name = choose_sheet(&mut workbook, options, notes)?;
        let ranges = Ranges::of(&mut workbook, &mut archive, &name, options, notes)?;
        let head = read_head(&mut workbook, &name, ranges.clone())?;
        let last_row = workbook.worksheet_cells_reader(&name).map_or(0, |cells| cells.dimensions().end.0);
        Ok((workbook, name, ranges, head, u64::from(last_row) + 1))
    })?;
    let layout = Layout::find(&head, Spacing::Sheet, options).ok_or(Problem::Empty)?;
    ranges.first_data_line = layout.first_line;

    // The library's cell reader borrows the workbook, so the two live on a thread of their own.
    let (sender, batches) = sync_channel(2);
    std::thread::Builder::new().spawn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let result = contain(FORMAT, || {
            read_rows(&mut workbook, &name, ranges, |record| {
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
fn check_sizes(archive: &mut Archive) -> Result<(), Error> {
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

/// The sheet asked for, or else the first visible one that is most like a table.
fn choose_sheet(
    workbook: &mut Workbook,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<String, Error> {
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
        return Ok(sheet.name.clone());
    }

    let visible: Vec<_> = sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible).collect();
    let mut best = None;
    for sheet in visible.iter().take(SEARCHED_SHEETS) {
        let head = read_head(workbook, &sheet.name, Ranges::default())?;
        let is_expected =
            |cell: &str| options.expected_columns.iter().any(|name| name.trim().eq_ignore_ascii_case(cell));
        let rank = [
            head.iter().take(50).any(|row| row.cells().take(1000).any(is_expected)),
            head.iter().filter(|row| row.filled() > 1).count() > 2,
            head.iter().filter(|row| row.cells().any(is_value)).count() > 2,
            !head.is_empty(),
        ];
        if best.as_ref().is_none_or(|(best, _)| rank > *best) {
            best = Some((rank, sheet.name.clone()));
        }
    }
    let (_, chosen) = best.ok_or(Problem::Empty)?;
    if visible.len() > 1 {
        notes.push(format!(
            "of {} sheets, `{}` is read; choose another with --sheet",
            visible.len(),
            excerpt(&chosen)
        ));
    }
    Ok(chosen)
}

fn read_head(workbook: &mut Workbook, name: &str, ranges: Ranges) -> Result<Vec<Record>, Error> {
    let (mut head, mut bytes) = (Vec::new(), 0);
    read_rows(workbook, name, ranges, |record| {
        bytes += record.bytes();
        head.extend((!record.is_blank()).then(|| record.clone()));
        let is_enough = head.len() >= SAMPLE_ROWS || bytes > BATCH_BYTES && head.len() > 3;
        if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(head)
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
