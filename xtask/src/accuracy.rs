//! Scores and sizes on fixed splits, through the same pipeline as `seqcog train`.

pub mod sets;
mod stress;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use learner::Task;

use self::sets::{Outcome, Set, mean};
use crate::learning::LearnerArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with classification/, regression/ and splits/ [default: the sets in benches/data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    learner: LearnerArgs,
    /// Measure what noise columns, wrong labels and memory limits cost
    #[arg(long)]
    stress: bool,
}

/// The peer that we aim to match.
const SVM: &str = "batch-rbf-svm";

pub fn run(args: &Args) -> Result<()> {
    let options = args.learner.options()?;
    let tasks = seqcog::registry::find(&options.learner)?.tasks;
    let sets = Set::read_all(&args.data.clone().unwrap_or_else(testkit::data::shipped), tasks)?;
    if args.stress {
        return stress::run(&sets, &options);
    }

    let (peers, mut totals) = (Peers::read()?, Totals::default());
    for &task in tasks {
        let measure = if task == Task::Classify { "Accuracy" } else { "NRMSE" };
        let mut lines = Vec::new();
        for set in sets.iter().filter(|set| set.task == task) {
            let ours = set.measure(&options)?;
            let (svm, best) = (peers.of(&set.name, SVM), peers.best_sequential(&set.name, task));
            if let Some(svm) = svm {
                totals.add(&ours, svm);
            }
            lines.push((set, figures(&ours, svm, best)));
        }
        print_table(measure, &lines);
    }
    totals.print();
    Ok(())
}

/// Our sizes and the SVM's, summed over the sets that have both.
#[derive(Default)]
struct Totals {
    units: (f64, f64),
    bytes: (f64, f64),
}

impl Totals {
    fn add(&mut self, ours: &Outcome, svm: &Peer) {
        // Where trees do part of the work, a count of units says little about the size.
        let units = svm.units.filter(|_| ours.cuts.is_none());
        for (sums, ours, theirs) in
            [(&mut self.units, ours.units, units), (&mut self.bytes, ours.bytes, svm.bytes)]
        {
            if let Some(theirs) = theirs {
                *sums = (sums.0 + ours, sums.1 + theirs);
            }
        }
    }

    fn print(&self) {
        let ((units, vectors), (ours, theirs)) = (self.units, self.bytes);
        if vectors > 0.0 {
            let share = 100.0 * units / vectors;
            println!("{units:.0} units in all, against {vectors:.0} support vectors: {share:.1}%");
        }
        if theirs > 0.0 {
            let share = 100.0 * ours / theirs;
            println!("{:.0} kB in all, against the SVMs' {:.0} kB: {share:.1}%", ours / 1e3, theirs / 1e3);
        }
    }
}

/// Each column's heading and decimals, in the order of [`figures`]. The first is the score.
const COLUMNS: [(&str, usize); 11] = [
    ("", 3),
    ("Tuned SVM", 3),
    ("Best one-pass peer", 3),
    ("Units", 0),
    ("Gaussians", 0),
    ("Cuts", 0),
    ("Support vectors", 0),
    ("Conditions a rule", 1),
    ("Calibration error", 3),
    ("Model, kB", 1),
    ("SVM, kB", 1),
];

type Figures = [Option<f64>; COLUMNS.len()];

fn figures(ours: &Outcome, svm: Option<&Peer>, best: Option<f64>) -> Figures {
    [
        Some(ours.score),
        svm.map(|svm| svm.score),
        best,
        ours.cuts.is_none().then_some(ours.units),
        ours.gaussians,
        ours.cuts,
        svm.and_then(|svm| svm.units),
        ours.conditions,
        ours.calibration_error,
        Some(ours.bytes / 1e3),
        svm.and_then(|svm| svm.bytes).map(|bytes| bytes / 1e3),
    ]
}

/// A line for each set and one of means, without the columns that are empty.
fn print_table(measure: &str, lines: &[(&Set, Figures)]) {
    let shown: Vec<_> =
        (0..COLUMNS.len()).filter(|&c| lines.iter().any(|(_, line)| line[c].is_some())).collect();
    if shown.is_empty() {
        return;
    }
    let cells =
        |cell: &dyn Fn(usize) -> String| shown.iter().map(|&c| cell(c)).collect::<Vec<_>>().join(" | ");
    let number = |figure: Option<f64>, c: usize| {
        figure.map_or("–".into(), |figure| format!("{figure:.*}", COLUMNS[c].1))
    };
    println!("| Set | Test rows | {} |", cells(&|c| if c == 0 { measure } else { COLUMNS[c].0 }.into()));
    println!("|---|--:|{}", "--:|".repeat(shown.len()));
    for (set, line) in lines {
        println!("| {} | {} | {} |", set.name, set.test_rows(), cells(&|c| number(line[c], c)));
    }
    // A mean over only some of the sets could not be compared with its neighbours.
    let column = |c: usize| lines.iter().map(|(_, line)| line[c]).collect::<Option<Vec<_>>>().and_then(mean);
    println!("| **mean** | | {} |\n", cells(&|c| number(column(c), c)));
}

/// What one peer scored on one set.
struct Peer {
    score: f64,
    bytes: Option<f64>,
    units: Option<f64>,
}

/// The figures of benches/data/peers.csv, by set and peer.
struct Peers(HashMap<(String, String), Peer>);

impl Peers {
    fn read() -> Result<Self> {
        let mut peers = HashMap::new();
        for record in csv::Reader::from_path(testkit::data::shipped().join("peers.csv"))?.deserialize() {
            let record: HashMap<String, String> = record?;
            let number = |column: &str| record[column].parse().ok();
            let is_score =
                record["protocol"] == "holdout" && ["accuracy", "nrmse"].contains(&&*record["metric"]);
            if let Some(score) = number("value").filter(|_| is_score) {
                let peer = Peer { score, bytes: number("size_bytes"), units: number("units") };
                peers.insert((record["dataset"].clone(), record["peer"].clone()), peer);
            }
        }
        Ok(Self(peers))
    }

    fn of(&self, set: &str, peer: &str) -> Option<&Peer> {
        self.0.get(&(set.to_owned(), peer.to_owned()))
    }

    /// The best score of any peer but the SVM, picked with hindsight.
    fn best_sequential(&self, set: &str, task: Task) -> Option<f64> {
        let peers = self.0.iter().filter(|((name, peer), _)| name == set && peer != SVM);
        peers.map(|(_, peer)| peer.score).reduce(if task == Task::Classify { f64::max } else { f64::min })
    }
}
