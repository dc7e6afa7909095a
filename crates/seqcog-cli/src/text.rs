//! Numbers, lists and tables for people to read.

pub use seqcog::text::{counted, grouped, listed};

pub fn bytes(size: f64) -> String {
    match size {
        ..1e3 => format!("{size:.0} B"),
        ..1e6 => format!("{:.1} kB", size / 1e3),
        _ => format!("{:.1} MB", size / 1e6),
    }
}

/// To about four significant digits.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e7 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// At most `length` characters, with control characters spelt out.
pub fn shortened(text: &str, length: usize) -> String {
    seqcog::text::shortened(&table::escape_controls(text), length)
}

/// Lines up cells in columns: the first `words` columns to the left and the others to the right.
pub fn aligned(rows: &[Vec<String>], words: usize) -> Vec<String> {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
        if column < words { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
    };
    let line =
        |row: &Vec<String>| row.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  ");
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}
