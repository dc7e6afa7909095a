//! Separators, headers, quotes and whatever else surrounds delimited data.

use table::{Kind, Options, Row};

use crate::{check, describe, expecting, open, read, read_with};

#[test]
fn separators_are_told_from_what_stands_within_cells() {
    check(&[
        ("1,5;2,5\n3,5;4\n", "column1 column2 / 1.5 2.5 / 3.5 4"),
        ("1,5 2,5\n3,5 4,5\n", "column1 column2 / 1.5 2.5 / 3.5 4.5"),
        ("1,5\n3,5\n", "column1 column2 / 1 5 / 3 5"),
        ("level\n1,5\n3,25\n", "level / 1.5 / 3.25"),
        ("100 200\n300 400\n", "column1 column2 / 100 200 / 300 400"),
        ("1970-01-01 00:01\n1970-01-01 00:02\n", "column1 / @60 / @120"),
        ("when,x\n1970-01-01 00:01,5\n", "when x / @60 5"),
        ("city\nNew York\nLos Angeles\n", "city / 'New York' / 'Los Angeles'"),
        ("tags,x\na;b;c,1\nd;e;f,2\n", "tags x / 'a;b;c' 1 / 'd;e;f' 2"),
        ("name;x\nLee, A;1\nRay, B;2\n", "name x / 'Lee, A' 1 / 'Ray, B' 2"),
        (
            "sepal length  kind\n5.1  iris one\n4.9  iris two\n",
            "sepal length kind / 5.1 'iris one' / 4.9 'iris two'",
        ),
        ("sep=:\na:b\n1:2\n", "a b / 1 2"),
        ("a\tb\tc\n1\t\t3\n", "a b c / 1 _ 3"),
    ]);
    let given = |delimiter| Options { delimiter: Some(delimiter), ..Options::default() };
    assert_eq!(read_with("a~b\n1~2\n", &given(b'~')), "a b / 1 2");
    assert!(read_with("a\n", &given(b'"')).contains("delimiter"));
}

#[test]
fn the_header_is_found_below_titles_and_comments() {
    check(&[
        ("Report,,\n,,\na,b,c\n1,2,3\n", "a b c / 1 2 3"),
        ("Rate,100\nSite,North\n\na,b,c,d\n1,2,3,4\n5,6,7,8\n9,1,2,3\n", "a b c d / 1 2 3 4…"),
        ("My report\n\nlevel\n1\n2\n", "level / 1 / 2"),
        ("# made: today, by me\na,b\n1,2\n# paused\n3,4\n", "a b / 1 2 / 3 4"),
        ("# a,b\n1,2\n3,4\n", "a b / 1 2 / 3 4"),
        ("# a b\n1 2\n3 4\n", "a b / 1 2 / 3 4"),
        ("# Source: lab\n1 2\n3 4\n", "column1 column2 / 1 2 / 3 4"),
        ("#,a\n1,2\n3,4\n", "# a / 1 2 / 3 4"),
        ("%fat,age\n1,2\n3,4\n", "%fat age / 1 2 / 3 4"),
        ("colour,x\n#ff0000,1\n#00ff00,2\n", "colour x / '#ff0000' 1 / '#00ff00' 2"),
        ("a,b\n1,2\n#N/A,4\n", "a b / 1 2 / _ 4"),
        ("Inputs,,Output\na,b,y\n1,2,3\n", "a b y / 1 2 3"),
        ("mass,speed\nkg,m/s\n1,2\n3,4\n", "mass speed / 1 2 / 3 4"),
        ("a b\nr1 1 2\nr2 3 4\n", "column1 a b / 'r1' 1 2 / 'r2' 3 4"),
        (",a\n0,5\n1,6\n", "column1 a / 0 5 / 1 6"),
        ("land,2019,2020\nx,1,5\ny,7,2\nz,3,3\n", "land 2019 2020 / 'x' 1 5…"),
        ("0,1,2,3\n5,1,7,2\n4,4,1,9\n2,8,3,3\n", "0 1 2 3 / 5 1 7 2…"),
        ("0,1,kind\n5,1,a\n4,4,b\n2,8,a\n3,3,a\n", "0 1 kind / 5 1 'a'…"),
        ("| a | b |\n|---|--:|\n| 1 | 2 |\n| 3 | 4 |\n", "a b / 1 2 / 3 4"),
        ("```csv\na,b\n1,2\n```\n", "a b / 1 2"),
        ("a,b\n", "a b"),
        ("x,X, x ,x_2\n1,2,3,4\n", "x X_3 x_4 x_2 / 1 2 3 4"),
    ]);
}

#[test]
fn a_first_row_of_data_is_never_taken_for_a_header() {
    check(&[
        ("red,1\nblue,2\n", "column1 column2 / 'red' 1 / 'blue' 2"),
        ("?,NA,x\n1,2,y\n3,4,x\n", "column1 column2 column3 / _ _ 'x' / 1 2 'y' / 3 4 'x'"),
        ("1,oops,3\n4,5,6\n7,8,9\n", "column1 column2 column3 / data, line 1, column `column2`… / 4 5 6…"),
        ("y,n\nn,n\ny,y\n", "column1 column2 / 'y' 'n'…"),
        ("vote,party\nn,n\ny,y\n", "vote party / 'n' 'n' / 'y' 'y'"),
    ]);
}

#[test]
fn the_caller_may_know_better() {
    let given = |header| Options { header: Some(header), ..Options::default() };
    assert_eq!(read_with("5,7\n1,2\n", &given(true)), "5 7 / 1 2");
    assert_eq!(read_with("a,b\nc,d\n", &given(false)), "column1 column2 / 'a' 'b' / 'c' 'd'");
    assert_eq!(
        read_with("Site,North\nsize,kind\nbig,ash\n", &expecting(&["KIND"])),
        "size kind / 'big' 'ash'"
    );
    assert_eq!(read_with("3,7\n1,2\n", &expecting(&["3"])), "column1 column2 / 3 7 / 1 2");
}

#[test]
fn rows_that_are_not_data_are_left_out() {
    check(&[
        ("a,b\n1,2\n\n  \n,\n3,4\n,\n", "a b / 1 2 / 3 4"),
        ("a,b\n1,2\n\u{feff}A,b\n3,4\n", "a b / 1 2 / 3 4"),
        ("a,b,,\n1,2,,\n3,4\n", "a b / 1 2 / 3 4"),
        ("k,b\nx,2\ny,4\nTotal,6\n\n", "k b / 'x' 2 / 'y' 4"),
        ("k,b\ntotal,2\ny,4\ntotal,6\n", "k b / 'total' 2 / 'y' 4 / 'total' 6"),
    ]);
    let mut table = open("Report\nk,b\n,\nx,2\nTotal,2\n", &Options::default()).unwrap();
    describe(&mut table);
    assert!(crate::fits(
        &table.notes().join("|"),
        "…starts on line 2…|…the first on line 3|…on line 5…totals"
    ));
}

#[test]
fn a_blank_line_within_one_column_is_a_missing_value() {
    check(&[
        ("level\n1\n\n\n4\n\n\n", "level / 1 / _ / _ / 4"),
        ("level\r\n1\r\n\"\"\r\n3", "level / 1 / _ / 3"),
        ("level\r\r\n1\r\r\n2\r\r\n", "level / 1 / 2"),
        ("\n1\n\n3\n", "column1 / 1 / _ / 3"),
    ]);
}

#[test]
fn a_ragged_row_is_named_and_reading_goes_on() {
    check(&[
        (
            "a,b\n1,2\n3\n4,5,6\n7,8\n",
            "a b / 1 2 / data, line 3: the row has 1 column, … / data, line 4: …3 columns… / 7 8",
        ),
        ("a,b,c\n1,2\n3,4\n", "a b c / data, line 2: the row has 2 columns, but the table has 3 / …"),
        ("a,b\n1,2,3\n4,5,6\n", "a b / data, line 2: the row has 3 columns, but the table has 2 / …"),
        ("a,b,c\n1,2\n", "a b c / data, line 2: the row has 2 columns…"),
    ]);
}

#[test]
fn quotes_hold_anything_but_do_not_swallow_the_file() {
    check(&[
        (
            "\"a\nb\",c\n\"x,\"\"y\"\"\n\nz\", \"2\"\nw,oops\nv,4\n",
            "a\nb c / 'x,\"y\"\n\nz' 2 / data, line 6, … / 'v' 4",
        ),
        ("a,b\n5\" disk,1\n\"Big\" Jim,2\n", "a b / '5\" disk' 1 / '\"Big\" Jim' 2"),
        ("a,b\n1,x\n2,\"y\n3,z\n", "a b / 1 'x' / data, line 3: a quote opens here… / 3 'z'"),
        (
            "a,b\n1,x\n2,\"y\n3,z\n4,\"w\"\n",
            "a b / 1 'x' / data, line 3: a quote opens here… / 3 'z' / 4 'w'",
        ),
    ]);
    let long = format!("a,b\n1,\"x\n{}3,z\"\n", "2,y\n".repeat(2000));
    assert!(read(long).starts_with("a b / data, line 2: a quote opens here"));
}

#[test]
fn a_stray_word_never_retypes_a_column() {
    let kind = |cells: &[&str]| {
        let rows: String =
            (0..60).map(|row| cells[row % cells.len()].replace('#', &row.to_string()) + ",0\n").collect();
        open(format!("x,y\n{rows}"), &Options::default()).unwrap().columns()[0].kind
    };
    assert_eq!(kind(&["#.5", "ERR", "ERR"]), Kind::Number);
    assert_eq!(kind(&["2", "3", "4", "5more"]), Kind::Text);
    assert_eq!(kind(&["1#", "2#", "PC #"]), Kind::Text);
    assert_eq!(kind(&["", "NA"]), Kind::Unknown);
    check(&[(
        "x,y\n1,0\noops,0\n3,0\n",
        "x y / 1 0 / data, line 3, column `x`: `oops` is not a number / 3 0",
    )]);
}

#[test]
fn text_is_decoded_by_its_mark_or_by_its_name() {
    let named = |label: &str| Options { encoding: Some(label.into()), ..Options::default() };
    let latin = b"a,b\n1,caf\xe9\n";
    assert!(
        read(latin).starts_with("data, line 2: the text is not UTF-8") && read(latin).contains("--encoding")
    );
    assert_eq!(read_with(latin, &named("latin1")), "a b / 1 'café'");
    assert!(read_with(latin, &named("klingon")).contains("not a known encoding"));
    let noisy =
        read(["a,b\n", &"1,2\n".repeat(2000)].concat().bytes().chain(*b"\xff\n3\n4,5\n").collect::<Vec<_>>());
    assert!(crate::fits(&noisy, "… / data, line 2002: the text is not UTF-8… / data, line 2003: … / 4 5"));
    let unmarked: Vec<u8> = "ab,c\n1,2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(read(&unmarked).contains("--encoding utf-16le"));
    assert_eq!(read_with(&unmarked, &named("utf-16le")), "ab c / 1 2");
    check(&[("", "data: the file is empty"), ("\u{feff}\n \n", "data: the file is empty")]);
}

#[test]
fn messages_are_one_line_without_controls() {
    let found = read("\"a\nb\",c\n1,2\n2,2\n\x1b[2J\u{9b},3\n");
    assert!(found.ends_with("column `a\\nb`: `\\u{1b}[2J\\u{9b}` is not a number"), "{found}");
}

#[test]
fn a_file_reports_its_progress_and_a_row_outlives_its_table() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("a,b\n{}", " 1.5 ,x\n".repeat(100_000))).unwrap();
    let mut table = table::Table::open(file.path(), &Options::default()).unwrap();
    assert!(table.progress().unwrap() < 0.2);
    let (mut row, mut last) = (Row::default(), Row::default());
    while table.read_row(&mut row).unwrap() {
        last.clone_from(&row);
    }
    assert_eq!(table.progress(), Some(1.0));
    drop(table);
    let parsed = std::thread::spawn(move || (last.line(), last.raw(0).to_owned(), last.number(0).unwrap()));
    assert_eq!(parsed.join().unwrap(), (100_001, " 1.5 ".to_owned(), Some(1.5)));
}
