//! ARFF.

use table::{Options, Row};

use crate::{check, fits, open, read_fixture};

#[test]
fn arff_is_read_as_weka_and_keel_write_it() {
    let weka = "% A note\n@RELATION 'a b'\n\n@ATTRIBUTE 'x 1'\tREAL\n@attribute day date \"yyyy-MM-dd\"\n\
                @attribute note string\n@attribute class{1,2}\n@DATA\n";
    let keel = "@relation k\r\n@attribute y {a, b c}\r\n@attribute x integer [0, 9]\r\n@inputs x\r\n@outputs y\r\n@data\r\n";
    check(&[
        (
            &format!("{weka}1.234,1970-01-02,'it\\'s, 5 %',1 % why\n% end\n?,?,\"b\",2,{{3}}\n"),
            "x 1 day note class / 1.234 @86400 'it's, 5 %' '1' / _ _ 'b' '2'",
        ),
        (&format!("{weka}{{0 5, 2 'a, b', 3 2}}\n{{}}\n"), "x 1 day note class / 5 _ 'a, b' '2' / 0 _ _ '1'"),
        (&format!("{weka}1 ? a 2\n"), "x 1 day note class / 1 _ 'a' '2'"),
        (
            &format!("{weka}1,?\n{{4 1}}\n1,?,'a\n"),
            "… / data, line 9: the row has 2… / …no attribute 4 / …line 11: a quote…",
        ),
        (&format!("{keel}b c, 4\r\na, <null>\r\n"), "x y / 4 'b c' / _ 'a'"),
        (
            "@relation r\n@attribute bag relational\n",
            "data, line 2: not valid ARFF: `bag` has the type `relational`…",
        ),
        ("@relation r\n@attribute x real\n", "data: not valid ARFF: there is no @data line"),
    ]);
}

#[test]
fn everyday_files_are_read_as_weka_reads_them() {
    for (name, expected) in [
        ("comment", "x c / 1 'a' / 2 'b' / 3 'a' / 4 'b'"),
        ("tabs", "x s c / 1 'p, q' 'a' / 2 'r' 'b' / 3 's' 'a'"),
        ("multiline", "x c / 1 'a' / 2 'b'"),
        ("na-level", "x region / 0 'NA' / 1.01 'EU' / 2.02 'AS' / …"),
        ("yymmdd", "d v / @1704067200 0 / @1704153600 1 / …"),
        ("us-monthly", "d v / @1577836800 1 / @1580515200 2 / …"),
    ] {
        let found = read_fixture(&format!("everyday/{name}.arff"), &Options::default());
        assert!(fits(&found, expected), "{name}: {found}");
    }
}

#[test]
fn only_a_bare_question_mark_is_missing_and_only_a_bare_percent_is_a_comment() {
    let head = "@relation r % why\n@attribute x real% why\n@attribute s string\n@attribute c {NA,'5%'} % why\n@data % why\n";
    check(&[
        (&format!("{head}?,'?',NA\n1,null,?\n{{0 2}} % why\n"), "x s c / _ '?' 'NA' / 1 'null' _ / 2 _ 'NA'"),
        (&format!("{head}1,it's,'5%'% it's\n{{1 a% b}}\n"), "x s c / 1 'it's' '5%' / …`}` is lacking"),
        (&format!("{head}1 'p, q, r' NA {{2}}\n1,,NA,\n"), "x s c / 1 'p, q, r' 'NA' / 1 _ 'NA'"),
        (&format!("{head}1,a,NA,b\n"), "x s c / data, line 6: the row has 4 columns…"),
    ]);
}

#[test]
fn a_declaration_may_run_over_lines_but_data_may_not_come_early() {
    check(&[
        (
            "@relation r\n@attribute\n x\n real\n@attribute c\n{\n a, % why\n\n b\n}\n@data\n{0 1}\n",
            "x c / 1 'a'",
        ),
        ("@relation r\n@attribute d date\n 'dd/MM/yy'\n@data\n02/01/70\n", "d / @86400"),
        (
            "@relation r\n@attribute x real\n1\n@data\n",
            "data, line 2: not valid ARFF: `1` comes before @data",
        ),
        ("@relation r\n@attribute c {a}\na\na\n", "data, line 2: not valid ARFF: `a` comes before @data"),
    ]);
}

fn dated(pattern: &str, cell: &str) -> String {
    format!("@relation r\n@attribute d date \"{pattern}\"\n@data\n\"{cell}\"\n")
}

#[test]
fn a_date_is_read_by_its_declared_pattern() {
    for (pattern, cell, expected) in [
        ("dd/MM/yyyy", "01/02/2020", "2020-02-01"),
        ("M/d/yy", "1/2/68", "1968-01-02"),
        ("yyyyMMddHHmm", "202002011015", "2020-02-01T10:15:00"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2020-02-01T10:15:07.250+05:30", "2020-02-01T10:15:07.25+05:30"),
        ("yyyy-MM-dd HH:mmX", "2020-02-01 10:15Z", "2020-02-01T10:15:00+00:00"),
        ("yyyy-MM-dd HH:mm Z", "2020-02-01 10:15 -0800", "2020-02-01T10:15:00-08:00"),
        ("EEE, MMM d, ''yy h:mm a", "Sat, Feb 1, '20 12:05 AM", "2020-02-01T00:05:00"),
        ("d MMMM yyyy h 'o''clock' a", "1 February 2020 3 o'clock PM", "2020-02-01T15:00:00"),
        ("yyyy.DDD", "2020.060", "2020-02-29"),
        ("MM.yyyy", "02.2020", "2020-02"),
        ("yyyy", "2020", "2020"),
        ("HH.mm", "10.15", "10:15:00"),
    ] {
        let (mut table, mut row) = (open(dated(pattern, cell), &Options::default()).unwrap(), Row::default());
        assert!(table.read_row(&mut row).unwrap() && table.notes().is_empty());
        assert_eq!(row.raw(0), expected);
    }
    check(&[
        (&dated("MM/dd/yyyy", "13/01/2020"), "d / data, line 4: …does not fit the pattern of `d`…"),
        (&dated("yyyy-MM-dd", "2021-02-29"), "d / data, line 4: …does not fit…"),
        (&dated("yyyy-mm-dd", "1970-01-02"), "d / @86400"),
    ]);
    let as_stored = Options { as_stored: true, ..Options::default() };
    assert!(crate::read_with(dated("yy-MM-dd", "02-01-70"), &as_stored).contains("day or the month"));
    let table = open(dated("yyyy-'W'ww", "2020-W05"), &Options::default()).unwrap();
    assert!(table.notes()[0].contains("is not understood"));
}
