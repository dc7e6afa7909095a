//! Numbers and times, and the conventions that they depend on.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use table::{DateOrder, Decimal, Options, Row};

use crate::{check, fits, open, read, read_with};

/// The first row of a table whose first column is `cell`.
fn row_with(cell: &str) -> Row {
    let mut row = Row::default();
    open(format!("x\ty\n{cell}\t0\n"), &Options::default()).unwrap().read_row(&mut row).unwrap();
    row
}

#[test]
fn plain_numbers_are_rounded_as_the_standard_library_rounds_them() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let write = |_| {
        let size = random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-3..14));
        format!("{size:.*}", random.random_range(0..16))
    };
    let cells: Vec<String> = (0..20_000).map(write).collect();
    let (mut table, mut row) = (open(cells.join("\n"), &Options::default()).unwrap(), Row::default());
    for cell in cells {
        assert!(table.read_row(&mut row).unwrap());
        assert_eq!(row.number(0).unwrap().map(f64::to_bits), cell.parse().ok().map(f64::to_bits), "{cell}");
    }
}

#[test]
fn numbers_are_read_as_people_write_them() {
    let spellings = [
        "-1234.5",
        "-1.2345E+03",
        "-1,234.5",
        "-1.234,5",
        "-1\u{a0}234,5",
        "-1'234.5",
        "\u{2212}1234.5",
        "(1234.5)",
        "1234.5-",
        "-$1,234.50",
        "$-1234.5",
        "($1,234.50)",
        "-1234,5 €",
        "-1234.5 kg",
        "-1234.5%",
        "-１２３４.５",
        "-1,2345e3",
    ];
    for cell in spellings {
        assert_eq!(row_with(cell).number(0).ok(), Some(Some(-1234.5)), "{cell}");
    }
    assert_eq!(row_with("12,34,567").number(0).unwrap(), Some(1_234_567.0));
    for cell in ["", "NA", "n/a", "NaN", "nan", "?", "NULL", "#N/A"] {
        assert_eq!(row_with(cell).number(0).unwrap(), None, "{cell}");
    }
    for cell in [
        "inf",
        "-Infinity",
        "1e999",
        "-",
        ".",
        "1.2.3",
        "1,23,4",
        "--1",
        "1 2",
        "3 cats",
        "0x10",
        "#DIV/0!",
        "1-2",
    ] {
        assert!(row_with(cell).number(0).is_err_and(|error| error.is_bad_row()), "{cell}");
    }
    assert_eq!(
        [row_with("Na").text(0), row_with("None").text(0), row_with("01").text(0)],
        ["Na", "None", "01"].map(Some)
    );
}

#[test]
fn a_decimal_mark_is_settled_by_other_cells_or_not_at_all() {
    check(&[
        ("a,b\n1.234,1\n", "a b / 1.234 1"),
        ("a,b\n\"1,234\",0.5\n", "a b / 1234 0.5"),
        ("a;b\n1,234;0,5\n", "a b / 1.234 0.5"),
        ("a\tb\n1.234\t0,5\n", "a b / 1234 0.5"),
        ("a;b\n1.234;0.500\n", "a b / 1.234 0.5"),
        (
            "a;b\n1.234;1\n",
            "a b / data, line 2, column `a`: `1.234` could…--decimal point or --decimal comma",
        ),
        ("a,b\n\"1,234\",1\n", "a b / data, line 2, column `a`: `1,234` could…"),
        (
            "a;b\n1,5;1\n2,5;1\n3.5;1\n",
            "a b / 1.5 1 / 2.5 1 / data, line 4, …not a number with a decimal comma…",
        ),
        ("a,b\n1 kg,1\n2 kg,1\n3 g,1\n", "a b / 1 1 / 2 1 / data, line 4, column `a`: `3 g` is not in kg…"),
    ]);
    assert!(row_with("1,234").number(0).is_err_and(|error| !error.is_bad_row()));
    let given = |decimal| Options { decimal: Some(decimal), ..Options::default() };
    assert_eq!(read_with("a;b\n1.234;1,234\n", &given(Decimal::Point)), "a b / 1.234 1234");
    assert_eq!(read_with("a;b\n1.234;1,234\n", &given(Decimal::Comma)), "a b / 1234 1.234");
    assert_eq!(read_with("1,5\n2,5\n", &given(Decimal::Comma)), "column1 / 1.5 / 2.5");
}

#[test]
fn the_cell_that_settles_a_convention_may_come_late() {
    let rows = |row: &str| row.repeat(3000);
    assert!(read(format!("a;b\n{}0,5;1\n", rows("1,234;1\n"))).starts_with("a b / 1.234 1 /"));
    assert!(read(format!("a;b\n{}0,5;1\n1,234;1\n", rows("1;1\n"))).ends_with("/ 0.5 1 / 1.234 1"));
    assert!(read(format!("a,b\n{}13/01/1970,1\n", rows("02/01/1970,1\n"))).starts_with("a b / @86400 1 /"));
    assert!(read(format!("a,b\n{}x,1\n", rows(",1\n"))).ends_with("/ 'x' 1"));
}

#[test]
fn a_date_order_is_settled_by_other_cells_or_not_at_all() {
    check(&[
        ("d\n02/01/1970\n13/01/1970\n", "d / @86400 / @1036800"),
        ("d\n1/2/1970\n1/13/70\n", "d / @86400 / @1036800"),
        ("d\n02.01.1970\n", "d / @86400"),
        (
            "d\n01/01/1970\n01/02/1970\n",
            "d / @0 / data, line 3, column `d`: `01/02/1970` could…--date-order…",
        ),
        ("d\n13/01/1970\n14/01/1970\n01/15/1970\n", "d / … / data, line 4, …not a date with the day first…"),
        ("d\n1970-01-01\n1970-01-01\n1970-02-30\n", "d / @0 / @0 / …`1970-02-30` is not a date or a time"),
    ]);
    let given = Options { date_order: Some(DateOrder::MonthFirst), ..Options::default() };
    assert!(fits(&read_with("d\n01/02/1970\n", &given), "d / @86400"));
}

/// A cell; its instant, by `date -u +%s`; and the cell's spelling of 32 days and an hour later, or whole days.
const TIMES: [(&str, f64, &str); 20] = [
    ("2024-01-31", 1_706_659_200.0, "2024-03-03"),
    ("2024/1/31", 1_706_659_200.0, "2024/3/3"),
    ("31.01.2024", 1_706_659_200.0, "03.03.2024"),
    ("1/31/24", 1_706_659_200.0, "3/3/24"),
    ("31 Jan 2024", 1_706_659_200.0, "03 Mar 2024"),
    ("31-JAN-24", 1_706_659_200.0, "03-MAR-24"),
    ("January 31, 2024", 1_706_659_200.0, "March 03, 2024"),
    ("2024年1月31日", 1_706_659_200.0, "2024年3月3日"),
    ("2024-01", 1_704_067_200.0, "2024-02"),
    ("Jan 2024", 1_704_067_200.0, "Feb 2024"),
    ("2024-Q1", 1_704_067_200.0, "2024-Q1"),
    ("1749-01", -6_974_035_200.0, "1749-02"),
    ("2024-01-31 23:15", 1_706_742_900.0, "2024-03-04 00:15"),
    ("2024-01-31T23:15:00.250Z", 1_706_742_900.25, "2024-03-04T00:15:00.250Z"),
    ("2024-02-01T04:45:00+05:30", 1_706_742_900.0, "2024-03-04T05:45:00+05:30"),
    ("1/31/2024 11:15 PM", 1_706_742_900.0, "3/4/2024 12:15 AM"),
    ("Wed, 31 Jan 2024 18:15:00 -0500", 1_706_742_900.0, "Sun, 03 Mar 2024 19:15:00 -0500"),
    ("Wed Jan 31 23:15:00 2024", 1_706_742_900.0, "Mon Mar 04 00:15:00 2024"),
    ("20240131T231500Z", 1_706_742_900.0, "20240304T001500Z"),
    ("9:05:30", 32_730.0, "10:05:30"),
];

#[test]
fn times_are_read_and_written_again_in_their_own_spelling() {
    for (cell, seconds, later) in TIMES {
        let row = row_with(cell);
        assert_eq!(row.time(0).ok(), Some(Some(seconds)), "{cell}");
        let format = row.time_format(0).unwrap();
        let hour = if seconds % 86_400.0 == 0.0 { 0.0 } else { 3600.0 };
        assert_eq!(format.format(seconds).as_deref(), Some(cell));
        assert_eq!(format.format(seconds + 32.0 * 86_400.0 + hour).as_deref(), Some(later));
        assert_eq!([format.format(f64::NAN), format.format(1e308)], [None, None]);
    }
    assert_eq!(row_with("1970-01-01").time_format(0).unwrap().format(60.0).unwrap(), "1970-01-01 00:01:00");
    for cell in ["1.2.10", "10-19", "09:00-12:00", "25:00", "May", "2024", "1/2", "Marches 2024"] {
        assert!(row_with(cell).time(0).is_err(), "{cell}");
    }
}

#[test]
fn a_time_may_name_its_zone() {
    for (cell, seconds) in [
        ("2025-01-01T00:00:00+01:00[Europe/Berlin]", 1_735_686_000.0),
        ("2025-01-01 00:00:00.500000000-03:00[!America/Argentina/ComodRivadavia]", 1_735_700_400.5),
        ("2025-01-01T00:00:00Z[UTC]", 1_735_689_600.0),
        ("2025-01-01T00:00+01:00[+01:00]", 1_735_686_000.0),
    ] {
        let row = row_with(cell);
        assert_eq!(row.time(0).ok(), Some(Some(seconds)), "{cell}");
        assert_eq!(row.time_format(0).unwrap().format(seconds).as_deref(), Some(cell));
    }
    for cell in ["2025-01-01T00:00[Europe/Berlin]", "2025-01-01T00:00Z[]", "2025-01-01T00:00Z[UTC"] {
        assert!(row_with(cell).time(0).is_err(), "{cell}");
    }
}
