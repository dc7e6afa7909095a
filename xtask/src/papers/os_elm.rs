//! Tables II to IV of Liang, Huang, Saratchandran and Sundararajan (2006), rerun.

use std::path::Path;

use anyhow::{Context, Result};
use elm::{Config, Node, OsElm};
use learner::{Learner, Task};
use rbf_seq::ran::{Benchmark, Preset, Ran, RanConfig};
use testkit::data::Dataset;
use testkit::ranges::as_published;
use testkit::scaling::standardised_score;
use testkit::synthetic::{lagged, mackey_glass_trapezoidal};

use super::Args;

struct Problem {
    name: &'static str,
    source: Source,
    training_rows: usize,
    nodes: usize,
    /// The range of an RBF node's `b`.
    spreads: [f64; 2],
    /// The published test scores of OS-ELM with sigmoid and with RBF nodes.
    os_elm: [f64; 2],
    /// The published test score and units of each growing network.
    growing: &'static [(Preset, f64, f64)],
}

enum Source {
    /// Split afresh for each trial.
    Random(&'static str),
    /// The first rows are the standard training set. Each trial shuffles them.
    Standard(&'static str),
    /// Each trial starts 100 steps later, and tests on the 500 rows after its training rows.
    MackeyGlass,
}

const USUAL_SPREADS: [f64; 2] = [0.2, 4.2];

#[rustfmt::skip]
const PROBLEMS: [Problem; 7] = {
    use Preset::{GapRbf, Mran, Ran, RanEkf};
    use Source::{MackeyGlass, Random, Standard};
    [
        Problem {
            name: "auto-MPG", source: Random("regression/auto-mpg.csv"), training_rows: 320,
            nodes: 25, spreads: USUAL_SPREADS, os_elm: [0.0745, 0.0759],
            growing: &[(Ran, 0.3080, 4.44), (RanEkf, 0.1387, 5.14), (Mran, 0.1376, 4.46), (GapRbf, 0.1404, 3.12)],
        },
        Problem {
            name: "abalone", source: Random("regression/abalone.csv"), training_rows: 3000,
            nodes: 25, spreads: USUAL_SPREADS, os_elm: [0.0777, 0.0783],
            growing: &[(Ran, 0.0978, 345.58), (RanEkf, 0.0794, 409.0), (Mran, 0.0837, 87.571), (GapRbf, 0.0966, 23.62)],
        },
        Problem {
            name: "California", source: Random("regression/california-housing.csv"), training_rows: 8000,
            nodes: 50, spreads: USUAL_SPREADS, os_elm: [0.1332, 0.1341],
            growing: &[(Ran, 0.1531, 3552.0), (RanEkf, 0.1495, 200.0), (Mran, 0.1586, 64.0), (GapRbf, 0.1386, 18.0)],
        },
        Problem {
            name: "Mackey-Glass", source: MackeyGlass, training_rows: 4000,
            nodes: 120, spreads: USUAL_SPREADS, os_elm: [0.0183, 0.0186],
            growing: &[(Ran, 0.0466, 39.0), (RanEkf, 0.0240, 23.0), (Mran, 0.0337, 16.0), (GapRbf, 0.0368, 13.0)],
        },
        Problem {
            name: "segment", source: Random("classification/image-segmentation.csv"), training_rows: 1500,
            nodes: 180, spreads: [3.0, 11.0], os_elm: [0.9488, 0.9453],
            growing: &[(Mran, 0.9330, 53.1), (GapRbf, 0.8993, 44.2)],
        },
        Problem {
            name: "satimage", source: Standard("classification/satimage.csv"), training_rows: 4435,
            nodes: 400, spreads: [3.0, 11.0], os_elm: [0.8893, 0.8901],
            growing: &[(Mran, 0.8636, 20.4)],
        },
        Problem {
            name: "DNA", source: Standard("classification/dna.csv"), training_rows: 2000,
            nodes: 200, spreads: [20.0, 60.0], os_elm: [0.9343, 0.9437],
            growing: &[(Mran, 0.8685, 5.0)],
        },
    ]
};

/// A learner to build for each trial.
#[derive(Clone)]
enum Method {
    Elm(Config),
    Growing(RanConfig),
}

pub fn run(args: &Args, folder: &Path) -> Result<()> {
    println!("Test RMSE, or % correct, as mean ± standard deviation; units in brackets.\n");
    println!("| Data | Method | Published | Ours | Trials |\n|---|---|--:|--:|--:|");
    for problem in &PROBLEMS {
        let Some(data) = problem.load(folder)? else {
            eprintln!("{} is left out: its file is not in {}", problem.name, folder.display());
            continue;
        };
        let line =
            |name: &str, published, method, scale| problem.line(args, &data, name, published, &method, scale);
        let [min_spread, max_spread] = problem.spreads;
        for ((node, name), score) in
            [(Node::Sigmoid, "sigmoid"), (Node::Rbf, "RBF")].into_iter().zip(problem.os_elm)
        {
            let config = Config { min_spread, max_spread, ..Config::published(node, problem.nodes) };
            line(
                &format!("OS-ELM, {name}"),
                Some((score, problem.nodes as f64)),
                Method::Elm(config),
                Scale::Published,
            )?;
        }
        for &(preset, score, units) in problem.growing {
            let (config, scale, form) = problem.growing_settings(preset, data.task);
            line(
                &format!("{}, {form}", published_name(preset)),
                Some((score, units)),
                Method::Growing(config),
                scale,
            )?;
        }
        line("`os-elm`, defaults", None, Method::Elm(Config::default()), Scale::Standard)?;
        line("`ekf-rbf`, defaults", None, Method::Growing(Preset::EkfRbf.config()), Scale::Standard)?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Scale {
    /// The paper's ranges.
    Published,
    /// Standardised by the training rows. Errors are still reported in the paper's units.
    Standard,
}

fn published_name(preset: Preset) -> &'static str {
    match preset {
        Preset::Ran => "RAN",
        Preset::RanEkf => "RAN-EKF",
        Preset::Mran => "MRAN",
        _ => "GAP-RBF",
    }
}

impl Problem {
    fn load(&self, folder: &Path) -> Result<Option<Dataset>> {
        let (Source::Random(file) | Source::Standard(file)) = self.source else {
            return Ok(Some(lagged(&mackey_glass_trapezoidal(10_000), &[50, 56, 62, 68])));
        };
        let (path, task) =
            (folder.join(file), if file.starts_with("regression") { Task::Regress } else { Task::Classify });
        if !path.exists() {
            return Ok(None);
        }
        let mut data =
            Dataset::read(&path, task).with_context(|| format!("cannot read {}", path.display()))?;
        if self.name == "abalone" {
            // The paper has eight inputs, so sex is one number: F, I, M. It was read as indicators of M, F, I.
            for x in &mut data.x {
                x.splice(..3, [2.0 * x[0] + x[2]]);
            }
        }
        Ok(Some(as_published(data)))
    }

    fn split(&self, data: &Dataset, trial: u64) -> (Dataset, Dataset) {
        match self.source {
            Source::Random(_) => data.shuffled(trial).split_at(self.training_rows),
            Source::Standard(_) => {
                let (train, test) = data.split_at(self.training_rows);
                (train.shuffled(trial), test)
            }
            Source::MackeyGlass => data
                .select((100 * trial as usize..).take(self.training_rows + 500))
                .split_at(self.training_rows),
        }
    }

    /// The classic form where we have thresholds for it, and otherwise the preset as we ship it.
    fn growing_settings(&self, preset: Preset, task: Task) -> (RanConfig, Scale, &'static str) {
        // On the larger tables a classic full filter reaches thousands of parameters, and takes hours.
        let slow = self.training_rows > 1000 && matches!(preset, Preset::RanEkf | Preset::Mran);
        match self.source {
            Source::MackeyGlass => (preset.classic(Benchmark::MackeyGlass), Scale::Published, "classic"),
            _ if task == Task::Classify || slow => (preset.config(), Scale::Standard, "our preset"),
            _ => (preset.classic(Benchmark::UnitRange), Scale::Published, "classic"),
        }
    }

    fn line(
        &self,
        args: &Args,
        data: &Dataset,
        name: &str,
        published: Option<(f64, f64)>,
        method: &Method,
        scale: Scale,
    ) -> Result<()> {
        let (start, mut scores, mut units) = (cpu_time::ProcessTime::now(), Vec::new(), 0);
        for trial in 0..args.trials {
            let (train, test) = self.split(data, trial);
            // The split has used the trial's number as a seed, so the nodes take another.
            let mut learner: Box<dyn Learner> = match method {
                Method::Elm(config) => Box::new(OsElm::new(train.shape(), *config, !trial)?),
                Method::Growing(config) => Box::new(Ran::new(train.shape(), config.clone())?),
            };
            scores.push(match scale {
                Scale::Standard => standardised_score(&mut *learner, &train, &test)?,
                Scale::Published => {
                    train.train(&mut *learner).and_then(|()| test.score(&*learner.model()))?
                }
            });
            units += learner.units();
            if start.elapsed().as_secs_f64() > args.seconds {
                break;
            }
        }
        let trials = scores.len() as f64;
        let mean = scores.iter().sum::<f64>() / trials;
        let deviation =
            (scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / (trials - 1.0)).sqrt();
        let show = |score: f64| match data.task {
            Task::Classify => format!("{:.2}", 100.0 * score),
            Task::Regress => format!("{score:.4}"),
        };
        let published =
            published.map_or_else(String::new, |(score, units)| format!("{} ({units:.0})", show(score)));
        let spread = if scores.len() > 1 { format!(" ± {}", show(deviation)) } else { String::new() };
        println!(
            "| {} | {name} | {published} | {}{spread} ({:.0}) | {trials} |",
            self.name,
            show(mean),
            units as f64 / trials
        );
        Ok(())
    }
}
