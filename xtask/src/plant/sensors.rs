//! `stream` with sparse and late targets, and on a fleet.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use seqcog::{Options, Reply, Stream, StreamOptions, Value};
use table::{Row, Table};

use super::Args;
use crate::cli::release_binary;
use crate::memory::peak_bytes;

/// A record, how many rows there are for each target, and how many rows late that comes.
const CASES: [(&str, usize, usize); 7] = [
    ("debutanizer", 1, 0),
    ("debutanizer", 1, 8),
    ("debutanizer", 10, 8),
    ("sru-h2s", 1, 10),
    ("sru-h2s", 30, 30),
    ("gas-turbine-nox", 1, 24),
    ("gas-turbine-nox", 24, 24),
];
const MOST_ROWS: usize = 15_000;

/// A machine's first rows are not scored.
const WARM_UP: usize = 30;

pub fn run(args: &Args) -> Result<()> {
    println!(
        "\n| Record | Rows a target | Delay | Last target | `--no-lags` | Default | By key | Its 90% bands hold |\n|---|{}",
        "--:|".repeat(7)
    );
    for (name, every, delay) in CASES {
        let cells = read(&args.data.join(format!("plant/{name}.csv.gz")))?;
        let rows = cells[1..].iter().take(MOST_ROWS).map(|row| row.iter().map(|cell| cell.parse()).collect());
        let case = Case { names: &cells[0], rows: rows.collect::<Result<_, _>>()?, every, delay };
        let last = (0..case.rows.len()).map(|at| case.truth(at.saturating_sub(delay + 1) / every * every));
        let (keyed, held) = case.by_key()?;
        let errors = [last.collect(), case.delayed(false)?, case.delayed(true)?, keyed]
            .map(|answers: Vec<f64>| seqcog::text::number(case.rmse(&answers)));
        println!("| {name} | {every} | {delay} | {} | {:.1}% |", errors.join(" | "), 100.0 * held);
    }
    fleets(args)
}

struct Case<'a> {
    names: &'a [String],
    /// The target is last.
    rows: Vec<Vec<f64>>,
    every: usize,
    delay: usize,
}

impl Case<'_> {
    fn truth(&self, at: usize) -> f64 {
        self.rows[at][self.names.len() - 1]
    }

    fn inputs(&self, at: usize) -> Vec<Value<'static>> {
        self.rows[at][..self.names.len() - 1].iter().copied().map(Value::Number).collect()
    }

    /// Over all rows after the first fifth.
    fn scored(&self) -> std::ops::Range<usize> {
        self.rows.len() / 5..self.rows.len()
    }

    fn rmse(&self, answers: &[f64]) -> f64 {
        (self.scored().map(|at| (answers[at] - self.truth(at)).powi(2)).sum::<f64>()
            / self.scored().len() as f64)
            .sqrt()
    }

    fn stream(&self, delay: usize) -> Result<Stream> {
        let (target, inputs) = self.names.split_last().context("there are no columns")?;
        let options = StreamOptions { delay, interval: Some(0.9), ..StreamOptions::default() };
        Ok(Stream::new(inputs.iter().map(String::as_str), [target], Options::default(), options)?)
    }

    fn delayed(&self, has_lags: bool) -> Result<Vec<f64>> {
        let mut stream =
            if has_lags { self.stream(self.delay)? } else { self.stream(self.delay)?.without_lags() };
        let answer = |at: usize| {
            let target = if at.is_multiple_of(self.every) { self.truth(at).into() } else { Value::Missing };
            Ok(stream.step(&self.inputs(at), &[target])?.values.first().copied().unwrap_or(f64::NAN))
        };
        (0..self.rows.len()).map(answer).collect()
    }

    /// The answers, and the share of all the true values that their bands hold.
    fn by_key(&self) -> Result<(Vec<f64>, f64)> {
        let (mut stream, mut answers, mut held) = (self.stream(0)?, Vec::new(), 0);
        for at in 0..self.rows.len() {
            if let Reply::Predicted(prediction) =
                stream.step_by_key(&at.to_string(), &self.inputs(at), &[Value::Missing])?
            {
                answers.push(prediction.values.first().copied().unwrap_or(f64::NAN));
            }
            let holds = stream.intervals().iter().any(|&(low, high)| (low..=high).contains(&self.truth(at)));
            held += usize::from(holds && self.scored().contains(&at));
            if let Some(due) = at.checked_sub(self.delay).filter(|due| due.is_multiple_of(self.every)) {
                stream.step_by_key(&due.to_string(), &self.inputs(due), &[self.truth(due).into()])?;
            }
        }
        Ok((answers, held as f64 / self.scored().len() as f64))
    }
}

fn fleets(args: &Args) -> Result<()> {
    let (cells, folder) = (read(&args.data.join("plant/fleet-200.csv.gz"))?, tempfile::tempdir()?);
    let binary = args.binary.as_ref().map_or_else(release_binary, |path| Ok(path.canonicalize()?))?;
    let machines = cells[1..].iter().map(|row| &row[0]).collect::<std::collections::HashSet<_>>().len();
    println!("\n| Machines | RMSE | Peak memory | Seconds |\n|--:|--:|--:|--:|");
    for copies in [1, 10] {
        let rows = || cells[1..].iter().flat_map(|row| (0..copies).map(move |copy| (copy, row)));
        let mut file = std::io::BufWriter::new(std::fs::File::create(folder.path().join("fleet.csv"))?);
        writeln!(file, "{}", cells[0].join(","))?;
        rows().try_for_each(|(copy, row)| writeln!(file, "{copy}-{}", row.join(",")))?;
        file.flush()?;
        let (start, answers) = (std::time::Instant::now(), folder.path().join("answers.csv"));
        let mut command = std::process::Command::new(&binary);
        command
            .args(["stream", "fleet.csv", "--by", "machine"])
            .current_dir(&folder)
            .stdout(std::fs::File::create(&answers)?);
        let peak = peak_bytes(command.stderr(std::process::Stdio::null()).spawn()?)?;
        let (seconds, mut squares) = (start.elapsed().as_secs_f64(), Vec::new());
        for (answer, (_, row)) in read(&answers)?[1..].iter().zip(rows()).skip(WARM_UP * machines * copies) {
            squares.push((answer[1].parse::<f64>()? - row[row.len() - 1].parse::<f64>()?).powi(2));
        }
        let rmse = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
        println!("| {} | {rmse:.3} | {:.1} MB | {seconds:.1} |", machines * copies, peak as f64 / 1e6);
    }
    Ok(())
}

/// The names, and then each row's cells.
fn read(path: &Path) -> Result<Vec<Vec<String>>> {
    let (mut table, mut row) = (Table::open(path, &Default::default())?, Row::default());
    let mut cells = vec![Vec::from_iter(table.columns().iter().map(|column| column.name.clone()))];
    while table.read_row(&mut row)? {
        cells.push((0..cells[0].len()).map(|at| row.raw(at).to_owned()).collect());
    }
    Ok(cells)
}
