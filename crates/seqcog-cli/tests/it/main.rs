//! The `seqcog` binary, as its users run it.

mod cases;
mod commands;
mod eeg;
mod evaluate;
mod forecast;
mod formats;
mod keeping;
mod merge;
mod methods;
mod plant;
mod reading;
mod refusals;
mod rules;
mod stream;
mod threads;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use seqcog::learner::Random;

/// A scratch folder to run commands in.
struct Shell(tempfile::TempDir);

/// What a command wrote.
#[derive(Debug)]
struct Ran {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

impl Shell {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Copies a file of tests/cases here, and returns its text.
    fn case(&self, name: &str) -> String {
        self.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name))
    }

    /// Copies a file of benches/data here, such as `classification/iris.csv`, and returns its text.
    fn data(&self, name: &str) -> String {
        self.copy(&testkit::data::shipped().join(name))
    }

    fn copy(&self, path: &Path) -> String {
        let text = std::fs::read_to_string(path).unwrap();
        self.write(path.file_name().unwrap().to_str().unwrap(), &text);
        text
    }

    /// `arguments` are split at spaces. All three streams are pipes.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seqcog"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a command with `input` on its standard input. It may fail, but not panic.
    fn pipe(&self, input: &str, arguments: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(matches!(output.status.code(), Some(0..=2)), "`{arguments}` crashed: {stderr}");
        Ran { succeeded: output.status.success(), stdout, stderr }
    }

    /// Runs a command that must succeed.
    fn run(&self, arguments: &str) -> Ran {
        self.pipe("", arguments).ok()
    }

    /// Runs a command that must fail with one line of error, and returns that.
    fn refusal(&self, arguments: &str) -> String {
        self.pipe("", arguments).error()
    }
}

impl Ran {
    #[track_caller]
    fn ok(self) -> Self {
        assert!(self.succeeded, "{}", self.stderr);
        self
    }

    #[track_caller]
    fn error(self) -> String {
        let last = self.stderr.lines().last().unwrap_or_default();
        assert!(!self.succeeded && last.starts_with("error: "), "{self:?}");
        last.to_owned()
    }

    fn column(&self, name: &str) -> Vec<String> {
        column(&self.stdout, name)
    }

    fn numbers(&self, name: &str) -> Vec<f64> {
        numbers(&self.stdout, name)
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A column of CSV text.
fn column(text: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let position = reader.headers().unwrap().iter().position(|found| found == name).expect(name);
    reader.records().map(|record| record.unwrap()[position].to_owned()).collect()
}

/// An empty cell is NaN.
fn numbers(text: &str, name: &str) -> Vec<f64> {
    column(text, name)
        .iter()
        .map(|cell| if cell.is_empty() { f64::NAN } else { cell.parse().unwrap() })
        .collect()
}

/// The header of CSV text, with some of its rows.
fn with_rows(text: &str, rows: std::ops::Range<usize>) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    [&lines[..1], &lines[1..][rows]].concat().concat()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "expected {phrases:?} in:\n{text}");
}

fn table(header: &str, rows: usize, mut row: impl FnMut(usize, &mut Random) -> String) -> String {
    let mut random = Random::new(1);
    (0..rows).fold(format!("{header}\n"), |text, at| text + &row(at, &mut random) + "\n")
}

fn text_of(shell: &Shell, name: &str) -> String {
    String::from_utf8(shell.read(name)).unwrap()
}
