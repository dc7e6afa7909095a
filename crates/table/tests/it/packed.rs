//! Workbooks and Parquet files. `tests/files/make.py` wrote the fixtures.

use std::io::{Cursor, Write};
use std::path::PathBuf;

use table::{Options, Table};

use crate::{describe, expecting, read, read_with};

fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)
}

/// Reads a fixture as a file and as a pipe, which must agree.
fn read_fixture(name: &str, options: &Options) -> String {
    let from_file = describe(&mut Table::open(&path(name), options).unwrap());
    assert_eq!(from_file, read_with(std::fs::read(path(name)).unwrap(), options));
    from_file
}

#[test]
fn a_workbook_gives_the_table_on_its_data_sheet() {
    let expected = format!(
        "when shift flow typed open run state / @1706745599 @23400 1.234 2.5 'TRUE' 93600 'ok' / \
         @1706745600 @50400 _ 1.234 'FALSE' 90 _ / @1706832000 @79200 {} 1234 'TRUE' _ 'stuck'",
        1e-30
    );
    assert_eq!(read_fixture("pumps.xlsx", &Options::default()), expected);
}

#[test]
fn a_sheet_is_chosen_by_name_by_position_or_by_its_columns() {
    let sheet = |name: &str| Options { sheet: Some(name.into()), ..Options::default() };
    for options in [sheet("series"), sheet("3"), expecting(&["Level"])] {
        assert_eq!(read_fixture("pumps.xlsx", &options), "level / 1 / _ / 3");
    }
    let error = Table::open(&path("pumps.xlsx"), &sheet("4")).err().unwrap().to_string();
    assert!(error.ends_with("the sheets are `Read me`, `Data`, `Series`"), "{error}");
}

#[test]
fn parquet_types_become_numbers_times_and_text() {
    let expected = format!(
        "single half unsigned price day when shift position.x position.y open state / \
         0.1 0.5 4000000000 -0.05 @1706659200 @1706696100.5 @23400 1 _ 'true' 'ok' / \
         _ -1024 0 1234.5 @-86400 _ _ _ _ _ _ / -2.5 {} _ _ _ @0 @1 3 4 'false' 'né'",
        2_f64.powi(-24)
    );
    assert_eq!(read_fixture("types.parquet", &Options::default()), expected);
}

#[test]
fn parquet_is_read_across_codecs_batches_and_row_groups() {
    let rows: String = (0..600).map(|n| format!(" / {0} {0} {0} {0}", n * n)).collect();
    assert_eq!(read_fixture("codecs.parquet", &Options::default()), format!("snappy gzip zstd lz4{rows}"));
}

#[test]
fn a_file_cut_short_is_an_error() {
    for (name, format) in [("pumps.xlsx", "xlsx"), ("types.parquet", "Parquet")] {
        let bytes = std::fs::read(path(name)).unwrap();
        assert!(read(&bytes[..bytes.len() / 2]).starts_with(&format!("data: not valid {format}")));
    }
}

#[test]
fn what_unpacks_to_too_much_is_refused() {
    assert!(
        read(std::fs::read(path("huge-page.parquet")).unwrap()).contains("larger than the limit of 256 MiB")
    );
    let zip_of = |name: &str| {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&vec![b' '; 4 << 20]).unwrap();
        archive.finish().unwrap().into_inner()
    };
    assert!(read(zip_of("xl/workbook.xml")).contains("200 times its size"));
    assert!(read(zip_of("data.csv")).contains("not an .xlsx workbook"));
}
