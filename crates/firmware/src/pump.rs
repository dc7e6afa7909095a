//! Two learners beside a simulated pump, which live through a loss of power.

use alloc::vec::Vec;
use core::fmt::Write;

use elm::learner::{Archive, Learner, Random, Shape, Target, best_class};
use elm::{Config, OsElm};
use rbf_seq::cognitive::{ProjectedConfig, RbfNetwork};
use rbf_seq::metacog::threshold::{ThresholdConfig, ThresholdController};

const ROWS: u32 = 1000;
const REPORT_EVERY: u32 = 100;

/// One reading, scaled to about ±1.
struct Reading {
    /// The speed, the valve's opening and the temperature.
    sensors: [f64; 3],
    flow: f64,
    cavitates: bool,
}

impl Reading {
    /// The impeller wears as the rows go by.
    fn at(row: u32, random: &mut Random) -> Self {
        let [speed, valve, temperature] = [(); 3].map(|()| random.between(-1.5, 1.5));
        let flow = (1.0 - 0.0002 * f64::from(row)) * libm::tanh(speed + 0.5 * valve) + 0.02 * random.normal();
        Self {
            sensors: [speed, valve, temperature],
            flow,
            cavitates: speed * speed + temperature - valve > 1.2,
        }
    }
}

pub fn run(out: &mut impl Write) -> Option<()> {
    let flow = || {
        OsElm::new(Shape::regressor(3, 1), Config { nodes: 16, forgetting: 0.995, ..Config::default() }, 1)
            .ok()
    };
    let error = follow(out, "os-elm", flow, |reading| Target::Values(core::slice::from_ref(&reading.flow)))?;

    let faults = || {
        let mut config = ProjectedConfig::default();
        (config.growth.max_units, config.projection.memory) = (16, 64);
        let network = RbfNetwork::projected(Shape { outputs: 2, ..Shape::classifier(3) }, config, 1).ok()?;
        ThresholdController::new(network, ThresholdConfig { reserve: 16, ..ThresholdConfig::pbl_mcrbfn() })
            .ok()
    };
    let mistakes = follow(out, "pbl-mcrbfn", faults, |reading| Target::Class(reading.cavitates.into()))?;
    // To know nothing is to err by 0.6, and on a third of the rows.
    (error < 0.1 && mistakes < 0.15).then_some(())
}

/// Predicts each row and then learns it. Gives the mean error after the power came back.
fn follow<L: Learner>(
    out: &mut impl Write,
    name: &str,
    build: impl Fn() -> Option<L>,
    target: fn(&Reading) -> Target<'_>,
) -> Option<f64> {
    let (mut learner, mut random, mut errors) = (build()?, Random::new(7), 0.0);
    let mut outputs = alloc::vec![0.0; learner.shape().outputs];
    for row in 1..=ROWS {
        let reading = Reading::at(row, &mut random);
        learner.predict(&reading.sensors, &mut outputs).ok()?;
        errors += match target(&reading) {
            Target::Class(class) => f64::from(best_class(&outputs) != Some(class)),
            Target::Values(values) => (outputs[0] - values[0]).abs(),
        };
        learner.learn_one(&reading.sensors, target(&reading)).ok()?;
        if row % REPORT_EVERY == 0 {
            writeln!(out, "{name}, row {row}: {} units, predicted {:.6}", learner.units(), outputs[0])
                .ok()?;
        }
        if row == ROWS / 2 {
            // A real board would write these to its flash.
            let bytes: Vec<u8> = postcard::to_allocvec(&Archive::of(|to| learner.save(to))).ok()?;
            learner.predict(&reading.sensors, &mut outputs).ok()?;
            drop(learner);

            let before = outputs.clone();
            learner = build()?;
            learner.restore(&postcard::from_bytes::<Archive>(&bytes).ok()?.reader()).ok()?;
            learner.predict(&reading.sensors, &mut outputs).ok().filter(|()| outputs == before)?;
            writeln!(out, "{name}: saved and restored {} bytes", bytes.len()).ok()?;
            errors = 0.0;
        }
    }
    let error = errors / f64::from(ROWS / 2);
    writeln!(out, "{name}: mean error {error:.6}").ok().map(|()| error)
}
