//! Reading ahead gives the rows, lines, errors and notes that reading in turn does.

use std::path::Path;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use table::{Options, Row, Table};

fn cells(row: &Row, width: usize) -> String {
    let cell = |column| format!("{:?} {:?}", row.raw(column), row.number(column).ok());
    format!("{} {:?}", row.is_doubtful(), Vec::from_iter((0..width).map(cell)))
}

/// Every row or error after its line, and then the notes. Also gives the number of rows that were passed over.
fn read(path: &Path, options: &Options, most_rows: Option<usize>) -> (Vec<String>, usize) {
    let (mut table, mut row) = (Table::open(path, options).unwrap(), Row::default());
    let (width, mut all, mut passed) = (table.columns().len(), Vec::new(), 0);
    let mut next = |table: &mut Table, all: &mut Vec<String>| {
        match table.read_row(&mut row) {
            Ok(false) => return false,
            Ok(true) => all.push(format!("{} {}", row.line(), cells(&row, width))),
            Err(error) => all.push(error.to_string()),
        }
        true
    };
    while next(&mut table, &mut all) {
        let Some(most_rows) = most_rows else { continue };
        let stretches = table.read_ahead(most_rows, |rows| {
            let mut gathered = Vec::new();
            rows.offer(|row| (row.raw(0) != "13").then(|| gathered.push(cells(row, width))).is_some());
            assert!(gathered.len() <= most_rows);
            Some(gathered)
        });
        for stretch in stretches {
            while table.is_before(&stretch) && next(&mut table, &mut all) {}
            for (first, gathered) in table.pass(stretch).into_iter() {
                passed += gathered.len();
                all.extend(gathered.iter().zip(first..).map(|(cells, line)| format!("{line} {cells}")));
            }
        }
    }
    all.extend_from_slice(table.notes());
    (all, passed)
}

/// Gives the share of the rows that were passed over.
#[track_caller]
fn compare(path: &Path, options: &Options, most_rows: usize) -> f64 {
    let ((in_turn, _), (ahead, passed)) = (read(path, options, None), read(path, options, Some(most_rows)));
    assert_eq!(ahead.iter().zip(&in_turn).find(|(ahead, in_turn)| ahead != in_turn), None);
    assert_eq!(ahead.len(), in_turn.len());
    passed as f64 / in_turn.len() as f64
}

#[test]
fn untidy_text_reads_as_it_does_in_turn() {
    const ODD: [&[u8]; 14] = [
        b"",
        b";;",
        b"# a remark",
        b"a;b;name",
        b"```",
        b"1;2",
        b"1;2;x;;",
        b"1;2;\"two\n3;4;plain\n5;6;lines\"",
        b"1;2;\"never closed",
        b"1;2;\xff",
        b"1;2;x\r3;4;y",
        b"Total;9;x",
        b"1;1.234;x",
        b"1,5;2,25;x",
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.csv");
    let mut shares = 0.0;
    for seed in 0..24 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (end, mut text) = (["\n", "\r\n", "\r\r\n", "\r"][seed as usize % 4], b"a;b;name".to_vec());
        for row in 0..12_000 {
            text.extend(end.as_bytes());
            if row > 1100 && random.random_range(0..[300, 40][seed as usize / 12]) == 0 {
                text.extend(ODD[random.random_range(0..ODD.len())]);
            } else {
                let name = ["x", "\"y;z\"", ""][row % 3];
                text.extend(format!("{};{row};{name}", random.random_range(0..500)).as_bytes());
            }
        }
        text.extend([end, "Total;7;", end][..seed as usize / 4 % 4].concat().as_bytes());
        std::fs::write(&path, text).unwrap();
        let options = Options { every_row: seed % 3 == 0, ..Options::default() };
        shares += compare(&path, &options, [7, 64, 1024][seed as usize % 3]);
    }
    // Half the files have the line ends that can be read ahead.
    assert!(shares > 6.0, "{shares}");
}

#[test]
fn nearly_all_of_a_tidy_file_is_read_ahead_and_none_of_a_pipe() {
    let text = (0..200_000).fold("a,b,day\n".to_owned(), |text, row| {
        text + &format!("{row}0,0.5,2024-01-31\n") + if row % 500 == 0 { "\n# a remark\n" } else { "" }
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    assert!(compare(file.path(), &Options::default(), 1024) > 0.99);

    let mut pipe = crate::open(&text, &Options::default()).unwrap();
    (0..2000).for_each(|_| assert!(pipe.read_row(&mut Row::default()).unwrap()));
    assert!(pipe.read_ahead(1024, |_| Some(())).is_empty());
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_reads_as_it_does_in_turn() {
    let folder = tempfile::tempdir().unwrap();
    for (key, part) in (0..8).map(|part| (format!("key={}", part / 3), format!("{part}.parquet"))) {
        std::fs::create_dir_all(folder.path().join(&key)).unwrap();
        std::fs::copy(crate::path("codecs.parquet"), folder.path().join(key).join(part)).unwrap();
    }
    for most_rows in [3, 1024] {
        assert!(compare(folder.path(), &Options::default(), most_rows) > 0.7);
    }
}
