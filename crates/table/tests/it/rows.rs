//! What counts as a row for a caller that answers each, and what `NA` means.

use table::{Na, Options, Row};

use crate::{check, check_with, open};

fn every_row() -> Options {
    Options { every_row: true, ..Options::default() }
}

#[test]
fn whatever_could_be_data_is_a_row() {
    check_with(
        &every_row(),
        &[
            ("k,x\n,\na,1\n,\nb,2\n,\n", "k x / _ _ / 'a' 1 / _ _ / 'b' 2 / _ _"),
            ("k\tx\na\t1\n\t\nb\t2\n", "k x / 'a' 1 / _ _ / 'b' 2"),
            (",\na,1\nb,2\n", "column1 column2 / _ _ / 'a' 1 / 'b' 2"),
            (
                "a,,,\nb,1,2,3\nc,4,9,6\n",
                "column1 column2 column3 column4 / 'a' _ _ _ / 'b' 1 2 3 / 'c' 4 9 6",
            ),
            ("x\n1\n\"\"\n\n", "x / 1 / _"),
            ("k,x\na,1\n# 2 fuel,\nb,2\n", "k x / 'a' 1 / '# 2 fuel' _ / 'b' 2"),
            ("k,x\na,1\nTotal,2\n,\n", "k x / 'a' 1 / 'Total' 2 / _ _"),
        ],
    );
}

#[test]
fn what_could_not_be_data_is_still_left_out() {
    check_with(
        &every_row(),
        &[
            ("k,x\n\na,1\n  \n# paused\nk,x\nb,2\n\n", "k x / 'a' 1 / 'b' 2"),
            ("x,y\n1,2\n# paused,\n3,4\n5,6\n7,8\nTotal,20\n,\n", "x y / 1 2 / 3 4 / 5 6 / 7 8 / _ _"),
            ("Report,\n,\nk,x\na,1\n", "k x / 'a' 1"),
        ],
    );
    check(&[
        ("k,x\na,1\n# 2 fuel,\n,\nb,2\nTotal,3\n,\n", "k x / 'a' 1 / 'b' 2"),
        ("x\n1\n\n# paused\n\n2\n", "x / 1 / _ / _ / 2"),
    ]);
}

#[test]
fn rows_that_learning_would_leave_out_are_marked() {
    let doubtful = |file: &str| {
        let (mut table, mut row) = (open(file, &every_row()).unwrap(), Row::default());
        std::iter::from_fn(|| table.read_row(&mut row).unwrap().then(|| row.is_doubtful()))
            .collect::<Vec<_>>()
    };
    assert_eq!(doubtful("k,x\na,1\n# b,\n,\nc,\nTotal,2\n"), [false, true, true, false, true]);
    assert_eq!(doubtful("k,x\nTotal,1\na,1\nTotal,2\n"), [false; 3]);
}

#[test]
fn na_may_be_text_but_never_a_number() {
    let file = "x,region\nNA,NA\n1,EU\n2,?\n";
    check(&[(file, "x region / _ _ / 1 'EU' / 2 _")]);
    check_with(
        &Options { na: Some(Na::Text), ..Options::default() },
        &[(file, "x region / _ 'NA' / 1 'EU' / 2 _")],
    );
}
