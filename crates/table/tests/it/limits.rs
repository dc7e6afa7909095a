//! Input past a limit is refused, even if it never ends.

use std::io::{Read, repeat};

use table::limits::MAX_COLUMNS;
use table::{Options, Table};

use crate::{check, describe, open};

fn read_endless(start: &'static str, byte: u8) -> String {
    Table::from_reader(start.as_bytes().chain(repeat(byte)), "data", &Options::default())
        .map_or_else(|error| error.to_string(), |mut table| describe(&mut table))
}

#[test]
fn endless_input_is_refused() {
    assert_eq!(read_endless("", b'a'), "data, line 1: the row is longer than the limit of 16 MiB");
    assert!(read_endless("a,b\n1,\"", b'a').contains("line 2: the row is longer"));
    assert!(read_endless("a,b\n1,2\n", b'\n').contains("blank lines is past the limit"));
    assert!(read_endless("{\"a\":1}\n", b'\n').contains("blank lines is past the limit"));
}

#[test]
fn columns_are_limited_in_every_format() {
    let too_many = "data, line …: there are more columns than the limit of 100000";
    check(&[
        (&"1,".repeat(MAX_COLUMNS + 1), too_many),
        ("1 1:1 4000000000:1\n", too_many),
        ("1 1:1 99999999999999999999999:1\n", too_many),
        (&format!("[{}1]", "1,".repeat(MAX_COLUMNS)), too_many),
        (&"@attribute x real\n".repeat(MAX_COLUMNS + 1), too_many),
    ]);
    let widest = format!("{}x\n{}1\n", "x,".repeat(MAX_COLUMNS - 1), "1,".repeat(MAX_COLUMNS - 1));
    assert_eq!(open(widest, &Options::default()).unwrap().columns().len(), MAX_COLUMNS);
}

#[cfg(feature = "gzip")]
#[test]
fn gzip_is_read_across_members_and_never_unpacked_whole() {
    use crate::forms::gzip;
    use crate::read;
    let members = [gzip(b"a,b\n1,2\n"), gzip(b"a,b\n3,4\n")].concat();
    assert_eq!(read(&members), "a b / 1 2 / 3 4");
    assert!(read(&members[..members.len() - 10]).contains("cannot be read"));
    let spaces = gzip(format!("{}\n", " ".repeat(1 << 20)).as_bytes()).repeat(4000);
    assert!(read([members, spaces].concat()).contains("blank lines is past the limit"));
    assert!(read(gzip(&vec![b'a'; 1 << 20]).repeat(4000)).contains("the row is longer"));
}

#[cfg(feature = "gzip")]
#[test]
fn gzip_may_be_padded_with_zeros_but_with_nothing_else() {
    use crate::forms::gzip;
    use crate::{read, read_fixture};
    assert_eq!(read_fixture("everyday/padded.gz", &Options::default()).matches(" / ").count(), 120);
    assert_eq!(
        read([gzip(b"a,b\n1,2\n"), vec![0; 100_000], gzip(b"3,4\n"), vec![0]].concat()),
        "a b / 1 2 / 3 4"
    );
    assert!(read([gzip(b"a,b\n1,2\n"), b"\0\x003,4\n".to_vec()].concat()).contains("cannot be read"));
    let endless = std::io::Cursor::new(gzip(b"a,b\n1,2\n")).chain(repeat(0));
    assert!(Table::from_reader(endless, "data", &Options::default()).is_err());
}

#[test]
fn a_tar_archive_is_refused_as_one() {
    let with_mark = |mark: &str| format!("{:\0<257}{mark:\0<255}a,b\n1,2\n", "data.csv");
    let refusal = "data: this is a tar archive…";
    check(&[
        (&with_mark("ustar\x0000"), refusal),
        (&with_mark("ustar  "), refusal),
        (&format!("{:x<257}ustard,b\n1,2\n", "m"), "m…ustard b / 1 2"),
    ]);
    #[cfg(feature = "gzip")]
    assert!(crate::fits(&crate::read(std::fs::read(crate::path("everyday/one.tar.gz")).unwrap()), refusal));
}

#[test]
fn numbers_that_are_read_ahead_keep_their_columns_in_the_widest_row() {
    let cells = Vec::from_iter((0..table::limits::MAX_COLUMNS).map(|column| column.to_string()));
    let text = format!("{}\n", cells.join(",")).repeat(2);
    let mut table =
        table::Table::from_reader(std::io::Cursor::new(text), "wide", &table::Options::default()).unwrap();
    let mut row = table::Row::default();
    while table.read_row(&mut row).unwrap() && row.line() < 2 {}
    row.read_numbers();
    assert!((0..cells.len()).all(|column| row.known_number(column) == Some(column as f64)));
}
