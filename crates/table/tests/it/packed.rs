//! Workbooks, and what they share with Parquet files. `tests/files/make.py` wrote the fixtures.

use std::io::{Cursor, Write};

use table::{Options, Row, Table};

use crate::{expecting, path, read, read_fixture};

fn sheet(name: &str) -> Options {
    Options { sheet: Some(name.into()), ..Options::default() }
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
    for options in [sheet("series"), sheet("3"), expecting(&["Level"])] {
        assert_eq!(read_fixture("pumps.xlsx", &options), "level / 1 / _ / 3");
    }
    let error = Table::open(&path("pumps.xlsx"), &sheet("4")).err().unwrap().to_string();
    assert!(error.ends_with("the sheets are `Read me`, `Data`, `Series`"), "{error}");
}

#[test]
fn a_merged_range_has_its_value_in_each_row_but_a_title_stays_one() {
    assert_eq!(
        read_fixture("ranges.xlsx", &sheet("Merged")),
        "site dose before after / 'north' 1 5 5 / 'north' 2 6 7 / 'Autumn' _ _ _ / 'south' 3 8 9 / _ 4 1 2"
    );
    let merged = read_fixture("everyday/merged.xlsx", &Options::default());
    assert!(merged.matches(" / '").count() == 120 && !merged.contains('_'), "{merged}");
    let as_stored = read_fixture("everyday/merged.xlsx", &Options { as_stored: true, ..Options::default() });
    assert_eq!(as_stored.matches('_').count(), 117);
}

#[test]
fn a_column_of_percentages_is_read_as_it_is_shown() {
    assert_eq!(
        read_fixture("ranges.xlsx", &sheet("Percent")),
        "most few quoted escaped / 7 0.07 0.07 0.07 / 12.5 0.125 0.125 0.125 / 100 1 1 1"
    );
    let [workbook, text] =
        ["xlsx", "csv"].map(|kind| read_fixture(&format!("everyday/percent.{kind}"), &Options::default()));
    assert_eq!(workbook, text);

    let (mut table, mut row) =
        (Table::open(&path("ranges.xlsx"), &sheet("Percent")).unwrap(), Row::default());
    table.read_row(&mut row).unwrap();
    assert_eq!(
        [0, 1].map(|at| (row.unit(at), row.stored_number(at).unwrap())),
        [("%", Some(0.07)), ("", Some(0.07))]
    );
}

#[test]
fn a_declared_row_of_totals_is_never_data() {
    for every_row in [false, true] {
        assert_eq!(read_fixture("ranges.xlsx", &Options { every_row, ..sheet("Totals") }), "x y / 1 2 / 3 4");
    }
    assert_eq!(read_fixture("ranges.xlsx", &sheet("Plain")), "x y / 1 2 / 3 4 / 4 6");
    assert_eq!(read_fixture("everyday/totals-row.xlsx", &Options::default()).matches(" / ").count(), 120);
}

#[test]
fn an_empty_row_of_a_sheet_is_no_row_and_a_caller_that_counts_is_told() {
    let mut table =
        Table::open(&path("pumps.xlsx"), &Options { every_row: true, ..Options::default() }).unwrap();
    assert_eq!(crate::describe(&mut table), read_fixture("pumps.xlsx", &Options::default()));
    assert!(table.notes().iter().any(|note| note.ends_with("left out, the first on line 5")));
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
