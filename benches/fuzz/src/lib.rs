//! What the fuzz targets for tables share.

use std::io::Cursor;

use table::{Error, Options, Row, Table};

/// Reads a table with every accessor, and checks that what comes out keeps the crate's promises.
pub fn read_table(bytes: Vec<u8>, options: &Options) {
    let printable = |text: &str| assert!(!text.contains(char::is_control), "{text:?}");
    let report = |error: Error| printable(&error.to_string());
    let Ok(mut table) = Table::from_reader(Cursor::new(bytes), "data", options).map_err(report) else {
        return;
    };
    let mut row = Row::default();
    // A few bytes can rightly stand for millions of cells.
    for _ in 0..(5000 / table.columns().len()).max(2) {
        if table.read_row(&mut row).map_err(report) == Ok(false) {
            break;
        }
        for column in 0..=table.columns().len().min(100) {
            for value in [row.number(column), row.stored_number(column), row.time(column)] {
                assert!(value.map_err(report).ok().flatten().is_none_or(f64::is_finite));
            }
            row.time_format(column).and_then(|format| format.format(1e9 + 0.5));
        }
    }
    table.notes().iter().for_each(|note| printable(note));
}
