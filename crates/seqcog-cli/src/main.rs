//! The `seqcog` command.

mod args;
mod checkpoint;
mod commands;
mod layout;
mod live;
mod output;
mod seen;
mod source;
mod summary;
mod text;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::{
    demo, eeg, evaluate, explain, export, forecast, inspect, learners, map, merge, monitor, predict, report,
    select, stream, train,
};

/// Learn from a table one row at a time, with nothing to tune.
///
/// DATA is a CSV, TSV, ARFF, LIBSVM, JSON Lines, xlsx or Parquet file, or `-` for standard input.
/// Results go to standard output, and notes to standard error.
#[derive(Parser)]
#[command(name = "seqcog", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The most threads to work on. No result depends on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Learn an embedded real data set and show the result
    Demo(demo::Args),
    /// List the learners, or one learner's settings
    Learners(learners::Args),
    /// Learn a table and write a model
    Train(train::Args),
    /// Write a prediction for each row
    Predict(predict::Args),
    /// Score learners or a model, beside a trivial baseline
    Evaluate(evaluate::Args),
    /// Show what a model has learnt
    Inspect(inspect::Args),
    /// Say why each row got its prediction
    Explain(explain::Args),
    /// Write an HTML page on a model and how it does on a table
    Report(report::Args),
    /// Find the columns that are worth collecting
    Select(select::Args),
    /// Draw a self-organising map of a table, with no target
    Map(map::Args),
    /// Write a model for another program to run
    Export(export::Args),
    /// Predict each row and then learn it, following drift
    Stream(stream::Args),
    /// Watch sensors for faults, with no target
    Monitor(monitor::Args),
    /// Continue a time series
    Forecast(forecast::Args),
    /// Join checkpoints of separately learnt shards into one model
    Merge(merge::Args),
    /// Classify motor-imagery trials in EEG recordings
    Eeg(eeg::Args),
}

fn main() -> ExitCode {
    let Arguments { command, threads } = Arguments::parse();
    let threads = threads.map_or_else(seqcog::parallel::cores, usize::from);
    let run = || match command {
        Command::Demo(args) => demo::run(&args),
        Command::Learners(args) => learners::run(&args),
        Command::Train(args) => train::run(&args),
        Command::Predict(args) => predict::run(&args),
        Command::Evaluate(args) => evaluate::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Select(args) => select::run(&args),
        Command::Map(args) => map::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Stream(args) => stream::run(&args),
        Command::Monitor(args) => monitor::run(&args),
        Command::Forecast(args) => forecast::run(&args),
        Command::Merge(args) => merge::run(&args),
        Command::Eeg(args) => eeg::run(&args),
    };
    match seqcog::parallel::with_threads(threads, run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::say(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
