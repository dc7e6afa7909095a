//! `bench speed`: our rows per second beside the peers', on the same rows and in one run.

mod commands;
mod growth;
pub mod large;
mod least_squares;
pub mod peers;
pub mod rows;
pub mod tables;

use std::cell::{OnceCell, RefCell};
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
    /// Run each part this often, and give the medians
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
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
    /// The default `train`, on the sets of 2,000 rows or more
    Command,
    /// Whole commands on 2 million rows
    Large,
    /// Time and memory at 20 million rows, which need 7 GB in the temporary folder
    Huge,
    /// How cost grows with rows, inputs and units
    Growth,
}

/// What the parts share.
pub struct Bench {
    data: PathBuf,
    peers: Option<Peers>,
    /// Floating-point operations per second.
    peak: f64,
    /// What each line has had in each run of the present part.
    results: RefCell<Vec<Measured>>,
    large: OnceCell<large::Files>,
}

struct Measured {
    work: String,
    peer: String,
    flops: Option<f64>,
    goal: Option<f64>,
    rates: Vec<(f64, Option<f64>)>,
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
        results: RefCell::default(),
        large: OnceCell::new(),
    };
    let wanted = |part| args.only.is_empty() || args.only.contains(&part);
    let level = linalg_core::simd_level();
    let (cores, peak) = (seqcog::parallel::cores(), bench.peak / 1e9);
    println!(
        "{}, {cores} cores, {level:?} kernels. One core peaks at {peak:.0} GFLOP/s in a matrix product.\n",
        processor()
    );
    println!(
        "| Work | Rows/s | Of peak | Peer | Its rows/s | Ratio | Range | Goal |\n|---|--:|--:|---|--:|--:|--:|--:|"
    );
    type Timing = fn(&Bench) -> Result<()>;
    let parts: [(Part, Timing); 9] = [
        (Part::OsElm, least_squares::os_elm),
        (Part::LeastSquares, least_squares::bare),
        (Part::GainTrain, tables::gain_training),
        (Part::GainPredict, tables::gain_prediction),
        (Part::Rules, tables::rules_training),
        (Part::Stream, commands::stream),
        (Part::Train, commands::train),
        (Part::Command, tables::whole_command),
        (Part::Large, large::commands),
    ];
    for (_, time) in parts.into_iter().filter(|(part, _)| wanted(*part)) {
        (0..args.runs).try_for_each(|_| time(&bench))?;
        bench.results.take().iter().for_each(|line| line.print(bench.peak));
    }
    wanted(Part::Huge).then(large::scaling).transpose()?;
    wanted(Part::Growth).then(growth::run).transpose().map(drop)
}

fn processor() -> String {
    let about = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = about.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    name.map_or(std::env::consts::ARCH, |name| name.1).into()
}

impl Bench {
    /// A peer's rate, if peers were asked for.
    fn peer(&self, time: impl FnOnce(&Peers) -> Result<f64>) -> Result<Option<f64>> {
        self.peers.as_ref().map(time).transpose()
    }

    fn record(&self, &Line { work, ours, flops, peer, theirs, goal }: &Line<'_>) {
        let mut results = self.results.borrow_mut();
        match results.iter_mut().find(|known| known.work == work && known.peer == peer) {
            Some(known) => known.rates.push((ours, theirs)),
            None => results.push(Measured {
                work: work.into(),
                peer: peer.into(),
                flops,
                goal,
                rates: vec![(ours, theirs)],
            }),
        }
    }
}

/// The least, the median and the greatest.
fn spread(values: impl Iterator<Item = f64>) -> Option<[f64; 3]> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    Some([*values.first()?, values[values.len() / 2], *values.last()?])
}

impl Measured {
    fn print(&self, peak: f64) {
        let Self { work, peer, flops, goal, rates } = self;
        let ours = spread(rates.iter().map(|rates| rates.0)).unwrap_or_default()[1];
        let theirs = spread(rates.iter().filter_map(|rates| rates.1))
            .map_or_else(String::new, |rates| rounded(rates[1]));
        let ratios = spread(rates.iter().filter_map(|&(ours, theirs)| Some(ours / theirs?)));
        let share = flops.map_or_else(String::new, |flops| format!("{:.0}%", 100.0 * flops * ours / peak));
        let ratio = ratios
            .map(|ratios| ratios.map(rounded))
            .map_or(" | ".into(), |[low, median, high]| format!("{median}× | {low}–{high}"));
        let verdict = |goal: f64| if ratios.is_some_and(|ratios| ratios[1] < goal) { ", missed" } else { "" };
        let goal = goal.map_or_else(String::new, |goal| format!("{goal}×{}", verdict(goal)));
        println!("| {work} | {} | {share} | {peer} | {theirs} | {ratio} | {goal} |", rounded(ours));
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
