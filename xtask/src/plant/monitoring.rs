//! `monitor` on the records of the Skoltech Anomaly Benchmark.

use std::path::Path;

use anyhow::{Context, Result};
use cpu_time::ProcessTime;
use seqcog::Value;
use seqcog::monitor::{Monitor, NORMAL_ROWS};
use table::{Kind, Row, Table};

use super::Args;
use crate::python::Python;
use crate::speed::peers::printed_number;

/// The rows scored in each stretch of the fault-free record, and the rows from one's start to the next's.
const STRETCH: usize = 4000;
const STRIDE: usize = 500;

struct Reading {
    run: String,
    sensors: Vec<f64>,
    is_fault: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut counts, mut areas) = ([[0.0; 2]; 2], Vec::new());
    for run in read(&args.data.join("plant/skab.csv.gz"))?.chunk_by(|a, b| a.run == b.run) {
        let mut scored = [Vec::new(), Vec::new()];
        for (score, reading) in scores(run)?.into_iter().zip(run).skip(NORMAL_ROWS) {
            counts[usize::from(reading.is_fault)][usize::from(score > 1.0)] += 1.0;
            scored[usize::from(reading.is_fault)].push(score);
        }
        let [healthy, faulty] = scored;
        let wins = |fault: &f64| {
            healthy
                .iter()
                .map(|other| (f64::from(fault > other) + f64::from(fault >= other)) / 2.0)
                .sum::<f64>()
        };
        areas.push(faulty.iter().map(wins).sum::<f64>() / (healthy.len() * faulty.len()) as f64);
    }
    let healthy = read(&args.data.join("plant/skab-anomaly-free.csv.gz"))?;
    let mut shares = Vec::new();
    for stretch in healthy.windows(NORMAL_ROWS + STRETCH).step_by(STRIDE) {
        shares.push(scores(stretch)?.iter().filter(|&&score| score > 1.0).count() as f64 / STRETCH as f64);
    }
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let [[quiet, false_alarms], [missed, found]]: [[f64; 2]; 2] = counts;
    println!(
        "| AUC | F1 | False alarms | Missed | Alarms on the fault-free record | On its worst stretch |\n|--:|--:|--:|--:|--:|--:|"
    );
    let rates = [
        false_alarms / (quiet + false_alarms),
        missed / (missed + found),
        mean(&shares),
        shares.iter().copied().fold(0.0, f64::max),
    ];
    let f1 = 2.0 * found / (2.0 * found + missed + false_alarms);
    println!(
        "| {:.3} | {f1:.3} | {} |",
        mean(&areas),
        rates.map(|rate| format!("{:.1}%", 100.0 * rate)).join(" | ")
    );

    let start = ProcessTime::now();
    scores(&healthy)?;
    let rate = healthy.len() as f64 / start.elapsed().as_secs_f64();
    println!("\n{rate:.0} rows a CPU second");
    if args.peers {
        let file = tempfile::NamedTempFile::new()?;
        let cells = healthy.iter().flat_map(|reading| &reading.sensors);
        std::fs::write(&file, cells.flat_map(|cell| cell.to_ne_bytes()).collect::<Vec<_>>())?;
        let (python, width) =
            (Python::with("venv", &["requirements.txt"], &[])?, healthy[0].sensors.len().to_string());
        let theirs = printed_number(
            python.script("peers.py", 1).arg("river_half_space_trees").arg(file.path()).args([&width, "0"]),
        )?;
        println!("river's HalfSpaceTrees: {theirs:.0}, so the ratio is {:.0}", rate / theirs);
    }
    Ok(())
}

fn scores(readings: &[Reading]) -> Result<Vec<f64>> {
    let width = readings.first().context("a record has no rows")?.sensors.len();
    let mut monitor = Monitor::new(vec!["sensor"; width], NORMAL_ROWS)?;
    let score = |reading: &Reading| {
        let row: Vec<_> = reading.sensors.iter().copied().map(Value::Number).collect();
        Ok(monitor.step("", &row)?.score)
    };
    readings.iter().map(score).collect()
}

fn read(path: &Path) -> Result<Vec<Reading>> {
    let (mut table, mut row, mut readings) =
        (Table::open(path, &Default::default())?, Row::default(), Vec::new());
    let columns = table.columns().to_vec();
    let [run, fault, change] =
        ["run", "anomaly", "changepoint"].map(|name| columns.iter().position(|column| column.name == name));
    let is_sensor =
        |&at: &usize| columns[at].kind == Kind::Number && ![run, fault, change].contains(&Some(at));
    while table.read_row(&mut row)? {
        let sensors = (0..columns.len()).filter(is_sensor).map(|at| Ok(row.number(at)?.unwrap_or(f64::NAN)));
        readings.push(Reading {
            run: run.map_or("", |at| row.raw(at)).into(),
            sensors: sensors.collect::<Result<_>>()?,
            is_fault: fault.map(|at| row.number(at)).transpose()?.flatten() == Some(1.0),
        });
    }
    Ok(readings)
}
