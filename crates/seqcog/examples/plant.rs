//! Writes the records of a simulated plant to the current folder, for docs/plant.md.
//!
//! A heater warms a liquid, which takes six minutes to flow through a pipe into a stirred tank.

use std::fs::File;
use std::io::{BufWriter, Result, Write};

use seqcog::learner::Random;

const MINUTES: usize = 3000;
const PIPE_MINUTES: usize = 6;

/// The laboratory takes one sample in so many, and answers up to so many minutes later.
const SAMPLING: usize = 5;
const LONGEST_WAIT: usize = 40;

struct Reading {
    heat: f64,
    flow: f64,
    pressure: f64,
    purity: f64,
}

/// From minute `leak` on, the pressure is low.
fn simulate(seed: u64, leak: usize) -> Vec<Reading> {
    let (mut random, mut readings) = (Random::new(seed), Vec::<Reading>::new());
    let (mut heat, mut flow, mut tank, offset) = (0.0, 0.0, 0.0, seed as f64 % 4.0);
    for minute in 0..MINUTES {
        (heat, flow) = (0.7 * heat + 0.7 * random.normal(), 0.9 * flow + 0.4 * random.normal());
        let arriving =
            minute.checked_sub(PIPE_MINUTES).map_or(0.0, |then| (readings[then].heat - 70.0) / 5.0);
        tank += 0.6 * (arriving.tanh() - 0.3 * flow - tank);
        readings.push(Reading {
            heat: 70.0 + 5.0 * heat,
            flow: 12.0 + flow,
            pressure: 3.0 + 0.05 * random.normal() - if minute >= leak { 0.3 } else { 0.0 },
            purity: 90.0 + offset + 3.0 * tank + 0.1 * random.normal(),
        });
    }
    readings
}

fn create(name: &str, header: &str) -> Result<impl Write> {
    let mut file = BufWriter::new(File::create_new(name)?);
    writeln!(file, "{header}").map(|()| file)
}

fn main() -> Result<()> {
    let sensors =
        |Reading { heat, flow, pressure, .. }: &Reading| format!("{heat:.2},{flow:.2},{pressure:.3}");
    let readings = simulate(0, MINUTES);

    let mut file = create("tank.csv", "heat,flow,pressure,purity")?;
    readings.iter().try_for_each(|reading| writeln!(file, "{},{:.2}", sensors(reading), reading.purity))?;
    file.flush()?;

    let (mut file, mut random, mut at_lab) =
        (create("lab.csv", "sample,heat,flow,pressure,purity")?, Random::new(9), Vec::new());
    for (minute, reading) in readings.iter().enumerate() {
        writeln!(file, "S{minute},{},", sensors(reading))?;
        at_lab.extend((minute % SAMPLING == 0).then(|| (minute, minute + random.below(LONGEST_WAIT))));
        for (sample, _) in at_lab.extract_if(.., |(_, due)| *due == minute) {
            writeln!(file, "S{sample},,,,{:.2}", readings[sample].purity)?;
        }
    }
    file.flush()?;

    let (mut file, tanks) = (
        create("fleet.csv", "tank,heat,flow,pressure,purity")?,
        Vec::from_iter((1..=8).map(|seed| simulate(seed, MINUTES))),
    );
    for minute in 0..1000 {
        for (tank, readings) in (1..).zip(&tanks) {
            writeln!(file, "T{tank},{},{:.2}", sensors(&readings[minute]), readings[minute].purity)?;
        }
    }
    file.flush()?;

    let mut file = create("leak.csv", "heat,flow,pressure")?;
    simulate(0, 2000).iter().try_for_each(|reading| writeln!(file, "{}", sensors(reading)))?;
    file.flush()
}
