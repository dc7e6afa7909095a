//! The crate as its users see it.

mod ahead;
mod arff;
mod forms;
mod layouts;
mod limits;
mod live;
#[cfg(all(feature = "parquet", feature = "xlsx"))]
mod packed;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod text_formats;
mod values;
mod writer;

use std::io::Cursor;
use std::path::PathBuf;

use table::{Error, Kind, Options, Row, Table};

fn open(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Table, Error> {
    Table::from_reader(Cursor::new(bytes.as_ref().to_vec()), "data", options)
}

/// The names and then each row, joined by ` / `. Numbers are bare, times follow `@`, text is in single quotes
/// and a missing cell is `_`. An error stands in place of its row.
fn describe(table: &mut Table) -> String {
    let names: Vec<&str> = table.columns().iter().map(|column| column.name.as_str()).collect();
    let (mut lines, mut row) = (vec![names.join(" ")], Row::default());
    loop {
        let cells = match table.read_row(&mut row) {
            Ok(false) => return lines.join(" / "),
            Ok(true) => cells(table, &row),
            Err(error) => Err(error),
        };
        lines.push(cells.unwrap_or_else(|error| error.to_string()));
    }
}

fn cells(table: &Table, row: &Row) -> Result<String, Error> {
    let cell = |(index, column): (usize, &table::Column)| {
        let cell = match column.kind {
            Kind::Number => row.number(index)?.map(|number| number.to_string()),
            Kind::Time => row.time(index)?.map(|seconds| format!("@{seconds}")),
            Kind::Text | Kind::Unknown => row.text(index).map(|text| format!("'{text}'")),
        };
        Ok(cell.unwrap_or_else(|| "_".into()))
    };
    Ok(table.columns().iter().enumerate().map(cell).collect::<Result<Vec<_>, Error>>()?.join(" "))
}

fn read_with(bytes: impl AsRef<[u8]>, options: &Options) -> String {
    open(bytes, options).map_or_else(|error| error.to_string(), |mut table| describe(&mut table))
}

fn read(bytes: impl AsRef<[u8]>) -> String {
    read_with(bytes, &Options::default())
}

fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)
}

/// Reads a fixture as a file and as a pipe, which must agree.
fn read_fixture(name: &str, options: &Options) -> String {
    let from_file = describe(&mut Table::open(&path(name), options).unwrap());
    assert_eq!(from_file, read_with(std::fs::read(path(name)).unwrap(), options));
    from_file
}

/// Reads each file, and reports all that do not give what is expected. `…` there stands for any text.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    check_with(&Options::default(), cases);
}

#[track_caller]
fn check_with(options: &Options, cases: &[(&str, &str)]) {
    let mut failures = String::new();
    for (file, expected) in cases {
        let found = read_with(file, options);
        if !fits(&found, expected) {
            failures += &format!("\n{file:?}\n  gave     {found}\n  expected {expected}");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn fits(text: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return text == pattern };
    text.strip_prefix(start)
        .is_some_and(|text| (0..=text.len()).filter_map(|at| text.get(at..)).any(|text| fits(text, rest)))
}

fn expecting(names: &[&str]) -> Options {
    Options { expected_columns: names.iter().map(|&name| name.into()).collect(), ..Options::default() }
}
