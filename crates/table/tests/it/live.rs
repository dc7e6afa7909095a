//! A live input is never asked for more than the next row needs.

use std::collections::VecDeque;
use std::io::Read;

use table::{Kind, Options, Row, Table};

use crate::cells;

/// Gives one piece to each read, and panics where a pipe would block.
struct Sensor(VecDeque<&'static str>);

impl Read for Sensor {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let piece = self.0.pop_front().expect("the reader waited for input that it did not need");
        buffer[..piece.len()].copy_from_slice(piece.as_bytes());
        Ok(piece.len())
    }
}

#[track_caller]
fn check(pieces: &[&'static str], expected: &[&str]) -> Table {
    let options = Options { live: true, ..Options::default() };
    let mut table = Table::from_reader(Sensor(pieces.iter().copied().collect()), "data", &options).unwrap();
    let mut row = Row::default();
    for expected in expected {
        assert!(table.read_row(&mut row).unwrap());
        assert_eq!(cells(&table, &row).unwrap(), *expected);
    }
    table
}

#[test]
fn each_row_is_handed_over_when_its_line_arrives() {
    check(&["a,b\n", "1,2\n"], &["1 2"]);
    check(&["1,2\r"], &["1 2"]);
    check(&["a,b\r", "\n1,", "2\r", "\n3,4\r"], &["1 2", "3 4"]);
    check(&["21.5\n"], &["21.5"]);
    check(&["5\n"], &["5"]);
    check(&["level\n", "1\n", "\n", "3\n"], &["1", "_", "3"]);
    check(&["Booting\n", "Sensor ready\n", "a b c\n", "1 2 3\n"], &["1 2 3"]);
    check(&["a,b\n1,2\n\n# idle\n3,"], &["1 2"]);
    check(&["k,b\n", "total,1\n"], &["'total' 1"]);
    check(&["{\"a\":1}\n"], &["1"]);
    check(&["1 1:5 2:6\n"], &["5 6 1"]);
    check(&["@relation r\n", "@attribute x real\n", "@data\n", "1\n"], &["1"]);
}

#[test]
fn what_the_first_row_leaves_open_is_settled_by_later_ones() {
    let table = check(&["a;b\n", "1;\n", "0,5;ok\n", "1,234;ok\n"], &["1 _", "0.5 'ok'", "1.234 'ok'"]);
    assert_eq!(table.columns()[1].kind, Kind::Text);
    check(&["a;b\n1,234;1\n0,5;2\n"], &["1.234 1"]);
}
