//! `bench papers`: published methods on the problems of their literature.

mod methods;
mod os_elm;
mod speakers;

use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// A folder laid out like benches/data; sets that it lacks are left out [default: benches/data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Run MiniSom and scikit-learn too. Needs Python 3.11, and installs under target/peers
    #[arg(long)]
    peers: bool,
    /// Run only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The most trials for a line of the OS-ELM paper, which has 50
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u64).range(1..=50))]
    trials: u64,
    /// Start no more trials of such a line after this many CPU seconds
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    OsElm,
    /// Recurrent networks, trees and the self-organising map
    Methods,
    /// Parkinson's disease, by rows and by speaker
    Speakers,
}

pub fn run(args: &Args) -> Result<()> {
    let folder = args.data.clone().unwrap_or_else(testkit::data::shipped);
    let parts = [
        (Part::OsElm, os_elm::run as fn(_, _) -> _),
        (Part::Methods, methods::run),
        (Part::Speakers, speakers::run),
    ];
    parts
        .into_iter()
        .filter(|(part, _)| args.only.is_empty() || args.only.contains(part))
        .try_for_each(|(_, run)| run(args, &folder))
}
