//! How the cost of training grows with rows, inputs and units.

use anyhow::Result;
use learner::Task;
use seqcog::registry::{self, Settings};
use testkit::data::Dataset;
use testkit::scaling::standardised;

use super::rounded;
use super::tables::trained;

/// Each learner, with the setting that bounds its size.
const LEARNERS: [(&str, Option<&str>); 4] = [
    ("gain-rbf", Some("max_units")),
    ("rules", Some("max_rules")),
    ("os-elm", Some("nodes")),
    ("linear", None),
];

/// Rows, inputs, and a bound on the units in place of the default.
const CASES: [(usize, usize, Option<usize>); 9] = [
    (1000, 16, None),
    (10_000, 16, None),
    (100_000, 16, None),
    (10_000, 4, None),
    (10_000, 64, None),
    (10_000, 256, None),
    (10_000, 16, Some(16)),
    (10_000, 16, Some(64)),
    (10_000, 16, Some(256)),
];

pub fn run() -> Result<()> {
    println!("\nCPU microseconds to learn a row of four classes (and the units at the end):\n");
    let names: String = LEARNERS.iter().map(|(name, _)| format!(" `{name}` |")).collect();
    println!("| Rows | Inputs | Most units |{names}\n|--:|--:|--:|{}", "--:|".repeat(LEARNERS.len()));
    for (rows, inputs, units) in CASES {
        let data = clusters(rows, inputs);
        let bound = units.map_or("default".to_owned(), |units| units.to_string());
        print!("| {} | {inputs} | {bound} |", rounded(rows as f64));
        for (name, setting) in LEARNERS {
            let settings: Settings =
                setting.zip(units).map(|(key, units)| (key.to_owned(), units.into())).into_iter().collect();
            if registry::find(name)?.build(&settings, data.shape(), 0).is_err() {
                print!(" over its limit |");
                continue;
            }
            let start = cpu_time::ProcessTime::now();
            let learner = trained(name, &settings, &data)?;
            print!(" {} ({}) |", rounded(1e6 * start.elapsed().as_secs_f64() / rows as f64), learner.units());
        }
        println!();
    }
    Ok(())
}

/// Each class is 50 separate clusters, so that a learner has a use for many units.
fn clusters(rows: usize, inputs: usize) -> Dataset {
    let data = testkit::synthetic::blobs(rows, inputs, 200, 0.1 * (inputs as f64).sqrt(), 0).shuffled(0);
    let data =
        Dataset::new(Task::Classify, data.x.into_iter().zip(data.y.iter().map(|cluster| cluster % 4.0)));
    standardised(&data, &data)
}
