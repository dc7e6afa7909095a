//! One table, written in many forms, gives the same rows.

use std::io::Read;

use jiff::Timestamp;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use table::{Options, Table};

use crate::describe;

struct Dice(Xoshiro256PlusPlus);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.0.random_range(0..odds) == 0
    }
}

#[derive(Clone, Copy)]
enum Value {
    Hundredths(i64),
    Minutes(i64),
    Text(&'static str),
    Missing,
}

const NAMES: [&str; 6] = ["flow", "Temp (°C)", "size, cm", "x", "名前", "label"];
const WORDS: [&str; 8] = ["ash", "red oak", "a,b", "c;d", "5\" pipe", "né", "two\nlines", "it's|so"];

fn invent(dice: &mut Dice) -> Vec<Vec<Value>> {
    // The first column is never missing, since a row of empty cells is a blank row.
    let kinds: Vec<u8> = (0..dice.pick(&[2, 3, 6]))
        .map(|column| if column == 0 { 0 } else { dice.pick(&[0, 0, 1, 2]) })
        .collect();
    let cell = |dice: &mut Dice, row: usize, column: usize| match kinds[column] {
        _ if column > 0 && row > 0 && dice.one_in(8) => Value::Missing,
        0 => Value::Hundredths(
            dice.0.random_range(-999_999_999..999_999_999) / dice.pick(&[1, 1000, 1_000_000]),
        ),
        // The 13th of a month, which shows the order of day and month.
        1 if row == 0 => Value::Minutes(12 * 24 * 60),
        1 => Value::Minutes(dice.0.random_range(0..30_000_000)),
        _ => Value::Text(dice.pick(&WORDS)),
    };
    (0..dice.pick(&[3, 10, 40]))
        .map(|row| (0..kinds.len()).map(|column| cell(dice, row, column)).collect())
        .collect()
}

fn expected(rows: &[Vec<Value>], has_header: bool) -> String {
    let name =
        |column: usize| if has_header { NAMES[column].into() } else { format!("column{}", column + 1) };
    let cell = |value: &Value| match *value {
        Value::Hundredths(count) => (count as f64 / 100.0).to_string(),
        Value::Minutes(count) => format!("@{}", 60 * count),
        Value::Text(text) => format!("'{text}'"),
        Value::Missing => "_".into(),
    };
    let names = (0..rows[0].len()).map(name).collect::<Vec<String>>().join(" ");
    rows.iter().fold(names, |text, row| text + " / " + &row.iter().map(cell).collect::<Vec<_>>().join(" "))
}

#[derive(Clone, Copy)]
struct Spelling {
    /// The decimal mark and the thousands separator.
    marks: (&'static str, &'static str),
    time: &'static str,
    missing: &'static str,
}

const PLAIN: Spelling = Spelling { marks: (".", ""), time: "%Y-%m-%dT%H:%M", missing: "?" };

fn spell(value: Value, spelling: Spelling) -> String {
    match value {
        Value::Hundredths(count) => {
            let mut whole = (count.abs() / 100).to_string();
            (1..whole.len()).rev().skip(2).step_by(3).for_each(|at| whole.insert_str(at, spelling.marks.1));
            format!("{}{whole}{}{:02}", if count < 0 { "-" } else { "" }, spelling.marks.0, count.abs() % 100)
        }
        Value::Minutes(count) => {
            Timestamp::from_second(60 * count).unwrap().strftime(spelling.time).to_string()
        }
        Value::Text(text) => text.into(),
        Value::Missing => spelling.missing.into(),
    }
}

fn delimited(dice: &mut Dice, rows: &[Vec<Value>], has_header: bool) -> Vec<String> {
    let separator = dice.pick(&[",", ", ", ";", "\t", "|", " "]);
    let spelling = Spelling {
        marks: dice.pick(&[(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u{a0}")]),
        time: dice.pick(&[
            PLAIN.time,
            "%d/%m/%Y %H:%M",
            "%-m/%-d/%Y %-I:%M %p",
            "%d.%m.%Y %T",
            "%d %b %Y %R",
        ]),
        missing: dice.pick(&["", "NA", "NaN", "?", "null"]),
    };
    let (quotes_all, end) = (dice.one_in(4), separator.repeat(dice.pick(&[0, 0, 0, 1, 2])));
    let line = |cells: Vec<String>| {
        let quote = |cell: &String| {
            let is_unsafe = cell.contains([separator.chars().next().unwrap(), '"', '\n'])
                || cell.is_empty() && separator == " ";
            let cell = if quotes_all || is_unsafe {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell.clone()
            };
            if separator == " " { format!("{cell:>12}") } else { cell }
        };
        cells.iter().map(quote).collect::<Vec<_>>().join(separator) + &end
    };
    let width = rows[0].len();
    let header = line(NAMES[..width].iter().map(|&name| name.into()).collect());
    let mut lines = match dice.pick(&[0, 0, 1, 2]) {
        1 if has_header => {
            vec!["Report".to_owned() + &separator.repeat(dice.pick(&[0, width - 1])), String::new()]
        }
        2 => vec!["# Exported: 2024-01-31, 10:15".into(), "# Source: lab".into()],
        _ => Vec::new(),
    };
    lines.extend(has_header.then(|| header.clone()));
    for row in rows {
        lines.push(line(row.iter().map(|&value| spell(value, spelling)).collect()));
        lines.extend(dice.one_in(20).then(|| separator.repeat(dice.pick(&[0, width - 1]))));
        lines.extend((has_header && dice.one_in(30)).then(|| header.clone()));
    }
    lines
}

fn json_lines(rows: &[Vec<Value>]) -> Vec<String> {
    let member = |(name, &value): (&&str, &Value)| match value {
        Value::Hundredths(_) => format!("{name:?}: {}", spell(value, PLAIN)),
        Value::Missing => format!("{name:?}: null"),
        _ => format!("{name:?}: {:?}", spell(value, PLAIN)),
    };
    rows.iter()
        .map(|row| format!("{{{}}}", NAMES.iter().zip(row).map(member).collect::<Vec<_>>().join(", ")))
        .collect()
}

fn arff(rows: &[Vec<Value>]) -> Vec<String> {
    let declare = |(name, value): (&&str, &Value)| match value {
        Value::Hundredths(_) => format!("@attribute {name:?} numeric"),
        Value::Minutes(_) => format!("@attribute {name:?} date"),
        _ => format!("@attribute {name:?} string"),
    };
    let cell = |&value: &Value| {
        if let Value::Text(text) = value { format!("{text:?}") } else { spell(value, PLAIN) }
    };
    let data = rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join(","));
    let attributes = NAMES.iter().zip(&rows[0]).map(declare);
    ["@relation r".into()].into_iter().chain(attributes).chain(["@data".into()]).chain(data).collect()
}

#[cfg(feature = "gzip")]
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

/// Gives a few bytes to each read, so that characters and line ends are cut in two.
struct Trickle(std::io::Cursor<Vec<u8>>, usize);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

#[test]
fn every_form_of_a_table_gives_the_same_rows() {
    let mut failures = Vec::new();
    for seed in 0..2000 {
        let dice = &mut Dice(Xoshiro256PlusPlus::seed_from_u64(seed));
        let rows = invent(dice);
        let (lines, has_header) = match dice.0.random_range(0..10) {
            0 => (json_lines(&rows), true),
            1 => (arff(&rows), true),
            form => (delimited(dice, &rows, form > 3), form > 3),
        };
        let line_end = dice.pick(&["\n", "\r\n", "\r"]);
        let text = lines.join(line_end) + &line_end.repeat(dice.pick(&[0, 1, 3]));
        let marked = format!("\u{feff}{text}");
        let bytes = match dice.0.random_range(0..6) {
            0 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            1 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            2 => marked.into_bytes(),
            _ => text.clone().into_bytes(),
        };
        #[cfg(feature = "gzip")]
        let bytes = if seed % 10 == 0 { gzip(&bytes) } else { bytes };
        let reader = Trickle(std::io::Cursor::new(bytes), dice.pick(&[1, 7, usize::MAX]));
        let found =
            Table::from_reader(reader, "data", &Options::default()).map(|mut table| describe(&mut table));
        if found.as_ref().ok() != Some(&expected(&rows, has_header)) {
            failures.push(format!("seed {seed}:\n{}\ngave {found:?}", lines.join("\n")));
        }
    }
    failures.sort_by_key(String::len);
    assert!(
        failures.is_empty(),
        "{} failed, such as\n{}",
        failures.len(),
        failures[..failures.len().min(3)].join("\n\n")
    );
}
