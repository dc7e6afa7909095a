//! Soft sensors, fleets and monitoring, on the records of real plants.

mod monitoring;
mod sensors;

use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with `plant/`; see benches/data/README.md
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Time river's HalfSpaceTrees on the same rows
    #[arg(long)]
    peers: bool,
    /// The command to measure on the fleet [default: a release build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    monitoring::run(args)?;
    sensors::run(args)
}
