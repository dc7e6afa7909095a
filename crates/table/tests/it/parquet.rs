//! Parquet files and folders. `tests/files/make.py` wrote the fixtures.

use parquet::file::metadata::ParquetMetaDataReader;
use table::{Na, Options, Row, Table};

use crate::{describe, expecting, fits, path, read, read_fixture};

fn plainly(name: &str) -> String {
    read_fixture(name, &Options::default())
}

/// The first two rows as they are written.
fn written(name: &str) -> [String; 2] {
    let (mut table, mut row) = (Table::open(&path(name), &Options::default()).unwrap(), Row::default());
    [(); 2].map(|()| {
        table.read_row(&mut row).unwrap();
        (0..table.columns().len()).map(|column| row.raw(column)).collect::<Vec<_>>().join("|")
    })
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
    let cell = |n: usize| if n % 300 < 200 { format!(" {}", n * n) } else { " _".into() };
    let rows: String = (0..600).map(|n| format!(" /{}", cell(n).repeat(5))).collect();
    assert_eq!(
        read_fixture("codecs.parquet", &Options::default()),
        format!("snappy gzip zstd lz4 brotli{rows}")
    );
    assert!(plainly("everyday/brotli.parquet").starts_with("x z y / 0.126 0.788 'yes'"));
}

#[test]
fn a_page_that_lies_about_its_size_is_refused_in_every_codec() {
    let file = std::fs::File::open(path("codecs.parquet")).unwrap();
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
    for chunk in metadata.row_group(0).columns() {
        for change in [-1, 1] {
            let mut bytes = std::fs::read(path("codecs.parquet")).unwrap();
            // The higher of the two bytes of the unpacked size.
            let size = &mut bytes[chunk.data_page_offset() as usize + 4];
            *size = size.wrapping_add_signed(change);
            let found = read(bytes);
            assert!(found.ends_with("does not unpack to the size that it declares"), "{found}");
        }
    }
}

#[test]
fn rows_well_before_a_damaged_page_are_read() {
    let file = std::fs::File::open(path("codecs.parquet")).unwrap();
    let (start, length) =
        ParquetMetaDataReader::new().parse_and_finish(&file).unwrap().row_group(0).column(1).byte_range();
    let mut bytes = std::fs::read(path("codecs.parquet")).unwrap();
    // The checksum of the page that starts at row 200.
    bytes[(start + length) as usize - 8..][..4].fill(0);
    let found = read(bytes);
    assert!((100..203).contains(&found.split(" / ").count()) && found.contains("Parquet"), "{found}");
}

#[test]
fn an_index_comes_first_or_not_at_all() {
    assert_eq!(plainly("named-index.parquet"), "day shop x y / @86400 'a' 1 2");
    assert_eq!(plainly("range.parquet"), "year y / 1930 7 / 1935 8");
    assert!(plainly("everyday/dask-index.parquet").starts_with("x z y / "));
    let asked_for = read_fixture("everyday/dask-index.parquet", &expecting(&["__null_dask_index__"]));
    assert!(asked_for.starts_with("__null_dask_index__ x z y / 0 0.126"));

    assert!(plainly("everyday/date-index.parquet").starts_with("index sales / @1704067200 10.24 / "));
    let without = Options { drops_unnamed_dates: true, ..Options::default() };
    assert!(read_fixture("everyday/date-index.parquet", &without).starts_with("sales / 10.24 / "));
    assert!(read_fixture("named-index.parquet", &without).starts_with("day shop"));
}

#[test]
fn zones_and_durations_come_from_the_arrow_schema() {
    assert_eq!(
        written("arrow.parquet"),
        [
            "2024-12-31T19:00:00-05:00[America/New_York]|2025-01-01T05:30:00+05:30|2025-01-01|2025-01-01|1500|1.5|0.0015|1.5|NA|NA",
            "2025-06-30T20:00:00-04:00[America/New_York]|2025-07-01T05:30:00+05:30|2025-07-01|2025-07-01|-1|-0.001|-0.000001|||1.5",
        ]
    );
    assert!(plainly("arrow.parquet").contains(&" @1735689600".repeat(4)));
    let table = Table::open(&path("arrow.parquet"), &Options::default()).unwrap();
    assert_eq!(table.notes(), ["`unknown` is read as UTC: its zone `Mars/Olympus` is unknown"]);
    assert_eq!(
        written("everyday/berlin-monthly.parquet")[1],
        "2015-02-01T00:00:00+01:00[Europe/Berlin]|12.47"
    );
    assert_eq!(written("everyday/duration.parquet")[0], "2399|39.98");
}

#[test]
fn a_period_is_told_by_its_start() {
    assert_eq!(
        written("periods.parquet"),
        [
            "2025-01|2024-07|2025Q1|2025-01|2025-02|2025-02-10|2025-02-06|2025-02-12|2025-02-12|2025-02-12 10:00:00|2025-02-12 10:30:00",
            "1969-01|1969-07|1969Q3|1969-07|1969-07|1969-07-21|1969-07-17|1969-07-21|1969-07-21|1969-07-21 02:00:00|1969-07-21 02:56:00",
        ]
    );
    assert_eq!(plainly("periods.parquet").matches('@').count(), 22);
    assert_eq!(written("everyday/period.parquet"), ["2015-01|10.24", "2015-02|12.47"]);
    let raw = Options { as_stored: true, ..Options::default() };
    assert!(read_fixture("everyday/period.parquet", &raw).starts_with("month sales / 540 10.24"));
}

#[test]
fn a_dictionary_is_a_category_and_only_null_is_missing() {
    let rows = plainly("everyday/categorical.parquet");
    assert!(
        rows.starts_with("zip code x y / '90210' '1' 0.788 'NA' / ") && rows.contains("'01234'"),
        "{rows}"
    );
    // Text that holds numbers is read as in any other file.
    assert!(fits(&plainly("arrow.parquet"), "… 'NA' _ / … _ 1.5"));
    let missing = Options { na: Some(Na::Missing), ..Options::default() };
    assert!(fits(&read_fixture("arrow.parquet", &missing), "… 1.5 _ _ / …"));
}

fn read_folder(folder: &std::path::Path) -> String {
    Table::open(folder, &Options::default())
        .map_or_else(|error| error.to_string(), |mut table| describe(&mut table))
}

#[test]
fn a_folder_is_read_in_the_order_of_its_parts_with_its_keys() {
    assert_eq!(
        read_folder(&path("parts")),
        "region x y / 'NA' 1 _ / 'NA' 2.5 'b' / 'South Asia' 3 'c' / _ 4 'd'"
    );
}

#[test]
fn a_folder_that_is_not_one_table_is_refused_by_the_part_at_fault() {
    let folder = tempfile::tempdir().unwrap();
    let with = |fixture: &str, name: &str| {
        std::fs::copy(path(fixture), folder.path().join(name)).unwrap();
        read_folder(folder.path())
    };
    assert!(read_folder(folder.path()).ends_with("holds no Parquet files"));
    assert_eq!(with("named-index.parquet", "a"), "day shop x y / @86400 'a' 1 2");
    assert!(fits(
        &with("everyday/brotli.parquet", "b"),
        "…b: only one of this part and `…a` has the column `day`…"
    ));
    assert!(fits(&with("everyday/percent.csv", "b"), "…b: this is not Parquet…"));
    std::fs::create_dir(folder.path().join("_delta_log")).unwrap();
    assert!(read_folder(folder.path()).contains("Delta table"));
}
