//! `bench speed`: our rows per second beside the peers', on the same rows and in one run.

mod commands;
mod growth;
mod least_squares;
pub mod peers;
pub mod rows;
pub mod tables;

use std::path::PathBuf;

use anyhow::Result;
use cpu_time::ProcessTime;
use linalg_core::dense::{self, View};

use peers::Peers;

#[derive(clap::Args)]
pub struct Args {
    /// Time the peers too. Needs Python 3.11, Java and a C compiler, and installs under target/peers
    #[arg(long)]
    peers: bool,
    /// A folder with classification/, regression/, splits/ and streams/ [default: benches/data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Run only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    OsElm,
    LeastSquares,
    GainTrain,
    GainPredict,
    Rules,
    Stream,
    Train,
    /// How cost grows with rows, inputs and units
    Growth,
}

/// What the parts share.
pub struct Bench {
    data: PathBuf,
    peers: Option<Peers>,
    /// Floating-point operations per second.
    peak: f64,
}

/// One line of the table.
struct Line<'a> {
    work: &'a str,
    /// Rows per second.
    ours: f64,
    /// The operations that a row needs, where that is known.
    flops: Option<f64>,
    peer: &'a str,
    theirs: Option<f64>,
    /// The least ratio that we aim for.
    goal: Option<f64>,
}

pub fn run(args: &Args) -> Result<()> {
    let bench = Bench {
        data: args.data.clone().unwrap_or_else(testkit::data::shipped),
        peers: args.peers.then(Peers::new).transpose()?,
        peak: peak()?,
    };
    let wanted = |part| args.only.is_empty() || args.only.contains(&part);
    let level = linalg_core::simd_level();
    println!("{level:?} kernels. One core peaks at {:.0} GFLOP/s in a matrix product.\n", bench.peak / 1e9);
    println!("| Work | Rows/s | Of peak | Peer | Its rows/s | Ratio | Goal |\n|---|--:|--:|---|--:|--:|--:|");
    type Timing = fn(&Bench) -> Result<()>;
    let parts: [(Part, Timing); 8] = [
        (Part::OsElm, least_squares::os_elm),
        (Part::LeastSquares, least_squares::bare),
        (Part::GainTrain, tables::gain_training),
        (Part::GainPredict, tables::gain_prediction),
        (Part::Rules, tables::rules_training),
        (Part::Stream, commands::stream),
        (Part::Train, commands::train),
        (Part::Growth, |_| growth::run()),
    ];
    parts.into_iter().filter(|(part, _)| wanted(*part)).try_for_each(|(_, time)| time(&bench))
}

impl Bench {
    /// A peer's rate, if peers were asked for.
    fn peer(&self, time: impl FnOnce(&Peers) -> Result<f64>) -> Result<Option<f64>> {
        self.peers.as_ref().map(time).transpose()
    }

    fn print(&self, line: &Line<'_>) {
        let Line { work, ours, flops, peer, theirs, goal } = *line;
        let share =
            flops.map_or_else(String::new, |flops| format!("{:.0}%", 100.0 * flops * ours / self.peak));
        let (their_rate, ratio) = match theirs {
            Some(theirs) => (rounded(theirs), format!("{}×", rounded(ours / theirs))),
            None => Default::default(),
        };
        let goal = goal.map_or_else(String::new, |goal| {
            format!(
                "{goal}×{}",
                if theirs.is_some_and(|theirs| ours < goal * theirs) { ", missed" } else { "" }
            )
        });
        println!("| {work} | {} | {share} | {peer} | {their_rate} | {ratio} | {goal} |", rounded(ours));
    }
}

/// Rows per CPU second of `step`, which does `rows` rows: the best of five timings, as the peers get.
pub fn steady_rate(rows: usize, mut step: impl FnMut() -> Result<()>) -> Result<f64> {
    let (mut best, whole) = (0.0_f64, ProcessTime::now());
    for _ in 0..5 {
        let (start, mut done) = (ProcessTime::now(), 0);
        while start.elapsed().as_secs_f64() < 0.1 {
            step()?;
            done += rows;
        }
        best = best.max(done as f64 / start.elapsed().as_secs_f64());
        if whole.elapsed().as_secs_f64() > 1.0 {
            break;
        }
    }
    Ok(best)
}

fn peak() -> Result<f64> {
    const SIZE: usize = 384;
    let (values, mut out) = (vec![0.5; SIZE * SIZE], vec![0.0; SIZE * SIZE]);
    let matrix = View::new(&values, SIZE, SIZE);
    steady_rate(2 * SIZE.pow(3), || {
        dense::product(matrix, matrix, &mut out);
        Ok(())
    })
}

/// Three significant digits, with commas between thousands.
fn rounded(value: f64) -> String {
    let spare = value.log10().floor() as i32 - 2;
    if spare < 0 {
        return format!("{value:.*}", spare.unsigned_abs().min(4) as usize);
    }
    let mut digits = format!("{:.0}", (value / 10.0_f64.powi(spare)).round() * 10.0_f64.powi(spare));
    for at in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

#[test]
fn figures_keep_three_digits() {
    let figures = [0.04321, 2.5, 99.94, 123.4, 1234.0, 98_765.0, 12_345_678.0].map(rounded);
    assert_eq!(figures, ["0.0432", "2.50", "99.9", "123", "1,230", "98,800", "12,300,000"]);
}
