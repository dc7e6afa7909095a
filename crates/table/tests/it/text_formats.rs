//! LIBSVM and JSON Lines.

use table::{Options, Table};

use crate::{check, describe, expecting, path, read_with};

#[test]
fn libsvm_rows_are_filled_with_zeros_and_end_with_the_label() {
    check(&[
        (
            "+1 1:0.5 3:1.234 \n-1 qid:4 2:7 # why\n1\n",
            "column1 column2 column3 label / 0.5 0 1.234 1 / 0 7 0 -1 / 0 0 0 1",
        ),
        ("# by scikit-learn\nash 0:1 1:2\n", "column0 column1 label / 1 2 'ash'"),
        ("1 1:1\n1 1:2\n1 oops\n", "column1 label / 1 1 / 2 1 / data, line 3: not a valid LIBSVM row…"),
        ("7 10:15\n8 10:16\n", "column1 column2 / 7 @36900 / 8 @36960"),
    ]);
    assert_eq!(
        read_with("1 1:5\n", &expecting(&["column1", "column2", "label"])),
        "column1 column2 label / 5 0 1"
    );
}

#[test]
fn a_libsvm_file_is_as_wide_as_its_widest_row() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "1 1:5\n".repeat(3000) + "2 3:7\n").unwrap();
    assert!(
        describe(&mut Table::open(file.path(), &Options::default()).unwrap()).ends_with("5 0 0 1 / 0 0 7 2")
    );
}

#[test]
fn several_labels_on_a_libsvm_row_are_refused_wherever_they_stand() {
    let error = Table::open(&path("everyday/multilabel.libsvm"), &Options::default()).err().unwrap();
    assert!(
        !error.is_bad_row() && error.to_string().contains("line 3: `1,2` is several labels, and multilabel")
    );
    check(&[
        ("1,2 1:0.5\n3 1:0.25\n", "data, line 1: `1,2` is several labels…"),
        ("1.5 1:0.5\n", "column1 label / 0.5 1.5"),
        ("1,5 10:15\n2,5 10:16\n", "column1 column2 / 1.5 @36900 / 2.5 @36960"),
    ]);
}

#[test]
fn json_lines_are_matched_by_key_and_flattened() {
    check(&[
        ("{\"a\":1.234,\"y\":\"\\u00e9\\\"\"}\n\n{\"Y\":true, \"a\":NaN}\n", "a y / 1.234 'é\"' / _ 'true'"),
        ("{\"a\":1,\"y\":0}\n{\"a\":null,\"b\":2,\"y\":1}\n", "a b y / 1 _ 0 / _ 2 1"),
        ("{\"p\":{\"x\":1,\"rgb\":[2,3]},\"e\":[]}\n", "p.x p.rgb.0 p.rgb.1 / 1 2 3"),
        ("{\"t\":1,\"T\":2}\n{\"T\":4,\"t\":3}\n", "t T_2 / 1 2 / 3 4"),
        ("[1,\"a\"]\n[2,\"b\"]\n", "column1 column2 / 1 'a' / 2 'b'"),
        (
            "{\"a\":1}\n{\"a\":\n{\"a\":Infinity}\n{\"a\":4}",
            "a / 1 / data, line 2: …ends too soon / …not a finite number / 4",
        ),
        ("[\n {\"a\": 1}\n]\n", "data: this is one JSON document, not JSON Lines…"),
        (&format!("{{\"a\":{}", "[".repeat(100_000)), "data, line 1: not a valid JSON row…"),
    ]);
}
