//! Benchmarks and snapshot review.

mod accuracy;
mod cli;
mod devices;
mod eeg;
mod everyday;
mod forecast;
mod learning;
mod memory;
mod papers;
mod plant;
mod presets;
mod python;
mod rules;
mod snapshots;
mod speed;
mod streams;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Run a benchmark
    #[command(subcommand)]
    Bench(Bench),
    /// Check each learner's snapshot
    Snapshots(snapshots::Args),
}

#[derive(Subcommand)]
enum Bench {
    /// Scores and sizes on fixed splits, beside the peers'
    Accuracy(accuracy::Args),
    /// Loss, CPU time and size on real tables of mixed types, beside LightGBM's and CatBoost's
    Everyday(everyday::Args),
    /// Published methods on the problems of their literature
    Papers(papers::Args),
    /// The meta-cognitive and type-2 learners, under the protocols of their literature
    Presets(presets::Args),
    /// What given rules are worth beside few rows
    Rules(rules::Args),
    /// Rows a second, beside the peers'
    Speed(speed::Args),
    /// Peak memory on long piped inputs
    Memory(memory::Args),
    /// Drifting streams, intervals and latency
    Streams(streams::Args),
    /// Soft sensors, fleets and monitoring
    Plant(plant::Args),
    /// Backtests of forecasts, beside naive and linear ones
    Forecast(forecast::Args),
    /// Accuracy within a few kilobytes of flash, beside emlearn's
    Devices(devices::Args),
    /// Motor-imagery recordings
    Eeg(eeg::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(Bench::Accuracy(args)) => accuracy::run(&args),
        Task::Bench(Bench::Everyday(args)) => everyday::run(&args),
        Task::Bench(Bench::Papers(args)) => papers::run(&args),
        Task::Bench(Bench::Presets(args)) => presets::run(&args),
        Task::Bench(Bench::Rules(args)) => rules::run(&args),
        Task::Bench(Bench::Speed(args)) => speed::run(&args),
        Task::Bench(Bench::Memory(args)) => memory::run(&args),
        Task::Bench(Bench::Streams(args)) => streams::run(&args),
        Task::Bench(Bench::Plant(args)) => plant::run(&args),
        Task::Bench(Bench::Forecast(args)) => forecast::run(&args),
        Task::Bench(Bench::Devices(args)) => devices::run(&args),
        Task::Bench(Bench::Eeg(args)) => eeg::run(&args),
        Task::Snapshots(args) => snapshots::run(&args),
    }
}
