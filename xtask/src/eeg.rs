//! The EEG pipeline on subject 1 of PhysioNet's EEG Motor Movement/Imagery Dataset, which is not shipped.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use eeg::edf::Edf;
use eeg::{BandPass, CspConfig, CutterConfig, Filters, Rejection, Setup};
use learner::Random;
use testkit::recording::Recording;

use crate::cli::{output, release_binary};

/// Each task, its runs, and the trials of 45 that MNE 1.13.2's CSP with scikit-learn's LDA gets right.
const TASKS: [(&str, [u32; 3], u32); 3] = [
    ("imagined fists/feet", IMAGINED, 43),
    ("real fists/feet", [5, 9, 13], 43),
    ("imagined left/right", [4, 8, 12], 26),
];
const IMAGINED: [u32; 3] = [6, 10, 14];

/// Runs; λ of the six filters fitted to all their trials (the first set is also MNE's); trials that `mad` and `z` drop.
const SHARES: [([u32; 3], [f64; 6], [usize; 2]); 2] = [
    (IMAGINED, [0.690481, 0.663220, 0.656066, 0.303815, 0.248068, 0.173502], [1, 2]),
    ([4, 8, 12], [0.723787, 0.687118, 0.638943, 0.377163, 0.370358, 0.344066], [1, 1]),
];

/// As MNE reads them: a run, the first samples of Fc5, the sum of C3, and the labels of its first two trials.
const READINGS: [(u32, [f64; 4], f64, [&str; 2]); 3] = [
    (4, [-5.0, -12.0, -77.0, -66.0], 31114.0, ["T2", "T1"]),
    (6, [73.0, 63.0, 82.0, 63.0], 205569.0, ["T2", "T1"]),
    (10, [-142.0, -119.0, -116.0, -93.0], 13700.0, ["T1", "T2"]),
];

#[derive(clap::Args)]
pub struct Args {
    /// The folder with S001R04.edf to S001R14.edf, or one that has it as `eeg`
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Draws of the artifacts
    #[arg(long, default_value_t = 10)]
    seeds: u64,
    /// A `seqcog` binary to use in place of a fresh release build
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

struct Bench {
    folder: PathBuf,
    binary: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let folder = Some(args.data.join("eeg")).filter(|folder| folder.is_dir()).unwrap_or(args.data.clone());
    let bench = Bench { folder, binary: args.binary.clone().map_or_else(release_binary, Ok)? };
    bench.check_reader()?;
    bench.check_filters()?;
    println!("The samples, events, eigenvalues and dropped trials match their reference values.\n");

    println!("| Right of 45, each run held out in turn | {} |", TASKS.map(|task| task.0).join(" | "));
    println!(
        "|---|---|---|---|\n| MNE CSP + LDA (recorded) | {} |",
        TASKS.map(|task| task.2.to_string()).join(" | ")
    );
    for flags in [
        "",
        "--adapt",
        "--reject none",
        "--learner linear",
        "--learner linear --reject none",
        "--learner gain-rbf",
    ] {
        let scores =
            TASKS.iter().map(|&(_, runs, _)| bench.evaluate(runs, flags)).collect::<Result<Vec<_>>>()?;
        println!(
            "| {} | {} |",
            if flags.is_empty() { "default".into() } else { format!("`{flags}`") },
            scores.join(" | ")
        );
    }

    println!("\n| Artifacts in 3 of 30 training trials, {} draws | accuracy |\n|---|---|", args.seeds);
    for (rule, accuracy) in RULES.iter().zip(bench.with_artifacts(args.seeds)?) {
        println!("| `--reject {rule}` | {:.1}% |", 100.0 * accuracy);
    }
    Ok(())
}

const RULES: [&str; 3] = ["mad", "z", "none"];

impl Bench {
    fn path(&self, run: u32) -> PathBuf {
        self.folder.join(format!("S001R{run:02}.edf"))
    }

    /// A whole run, without its periods of rest among the events.
    fn load(&self, run: u32) -> Result<Recording> {
        let path = self.path(run);
        let mut edf = Edf::open(File::open(&path).with_context(|| path.display().to_string())?)?;
        let channels: Vec<_> = (0..edf.signals().len()).collect();
        let frames =
            (0..edf.records()).map(|record| edf.frames(record, &channels)).collect::<Result<Vec<_>, _>>()?;
        let events = edf.events().iter().filter(|event| event.label != "T0");
        Ok(Recording {
            labels: edf.signals().iter().map(|signal| signal.label.clone()).collect(),
            rate: edf.signals()[0].rate as usize,
            frames: frames.concat(),
            events: events.map(|event| (event.onset, event.label.clone())).collect(),
        })
    }

    fn check_reader(&self) -> Result<()> {
        for (run, first, sum, labels) in READINGS {
            let recording = self.load(run)?;
            let channel = |label: &str| {
                let start = recording.labels.iter().position(|found| found == label).unwrap_or(usize::MAX);
                recording.frames.iter().copied().skip(start).step_by(recording.labels.len())
            };
            let trials = recording
                .events
                .iter()
                .take(2)
                .map(|(onset, label)| ((160.0 * onset).round(), label.as_str()));
            ensure!(
                channel("Fc5.").take(4).eq(first) && channel("C3..").sum::<f64>() == sum,
                "run {run} has other samples"
            );
            ensure!(trials.eq([672.0, 2000.0].into_iter().zip(labels)), "run {run} has other events");
        }
        Ok(())
    }

    fn check_filters(&self) -> Result<()> {
        for (runs, expected, drops) in SHARES {
            let paths = runs.map(|run| self.path(run));
            let (setup, trials) = Setup::choose(&paths, &["T1", "T2"], &[], CutterConfig::default(), drop)?;
            let fit = |rule| Filters::fit(&setup, &trials, rule, CspConfig::default());
            let csp = fit(Rejection::None)?.csp;
            let shares = csp.shares();
            ensure!(
                shares.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5),
                "runs {runs:?} have λ = {shares:?}"
            );
            let dropped =
                [fit(Rejection::MedianDeviation)?, fit(Rejection::ZScore)?].map(|fit| fit.dropped.len());
            ensure!(dropped == drops, "runs {runs:?} lose {dropped:?} trials");
        }
        Ok(())
    }

    fn seqcog(&self, words: &str, files: &[impl AsRef<Path>]) -> Result<String> {
        output(
            Command::new(&self.binary)
                .arg("eeg")
                .args(words.split_whitespace())
                .args(files.iter().map(AsRef::as_ref)),
        )
    }

    fn evaluate(&self, runs: [u32; 3], flags: &str) -> Result<String> {
        let json =
            self.seqcog(&format!("evaluate --json {flags} --events T1,T2"), &runs.map(|run| self.path(run)))?;
        Ok(serde_json::from_str::<serde_json::Value>(&json)?["correct"].to_string())
    }

    /// The accuracy under each of [`RULES`] on clean trials, after training on trials of which three have an
    /// artifact: noise from four random spatial sources, with five times the signal's amplitude in the band.
    fn with_artifacts(&self, seeds: u64) -> Result<[f64; 3]> {
        let clean = IMAGINED.iter().map(|&run| self.load(run)).collect::<Result<Vec<_>>>()?;
        let size = 5.0 * white_noise_as_loud_as(&clean[0])?;
        let scratch = tempfile::tempdir()?;
        let files = ["model", "first.edf", "second.edf"].map(|name| scratch.path().join(name));
        let (mut right, mut total) = ([0; 3], 0);
        for seed in 0..seeds {
            let mut random = Random::new(seed);
            for (held_out, &run) in IMAGINED.iter().enumerate() {
                let mut training = [1, 2].map(|step| clean[(held_out + step) % 3].clone());
                let mut trials: Vec<_> = (0..2)
                    .flat_map(|file| training[file].events.iter().map(move |event| (file, event.0)))
                    .collect();
                random.shuffle(&mut trials);
                trials[..3]
                    .iter()
                    .for_each(|&(file, onset)| training[file].add_artifact(onset, size, &mut random));
                training
                    .iter()
                    .zip(&files[1..])
                    .try_for_each(|(recording, path)| std::fs::write(path, recording.to_edf()))?;
                for (rule, right) in RULES.iter().zip(&mut right) {
                    self.seqcog(&format!("train --events T1,T2 --reject {rule} -o"), &files)?;
                    let rows = self.seqcog("predict", &[files[0].clone(), self.path(run)])?;
                    *right +=
                        rows.lines().filter(|row| row.ends_with(",T1,T1") || row.ends_with(",T2,T2")).count();
                }
                total += clean[held_out].events.len();
            }
        }
        Ok(right.map(|right| right as f64 / total.max(1) as f64))
    }
}

/// The root mean square of the white noise that is as strong as the recording once both are band-passed.
fn white_noise_as_loud_as(recording: &Recording) -> Result<f64> {
    let CutterConfig { band, order, .. } = CutterConfig::default();
    let energy = |mut frames: Vec<f64>, channels| -> Result<f64> {
        BandPass::new(channels, recording.rate as f64, band, order)?.filter(&mut frames)?;
        Ok(frames.iter().map(|sample| sample * sample).sum())
    };
    let power = energy(recording.frames.clone(), recording.labels.len())? / recording.frames.len() as f64;
    let impulse = std::iter::once(1.0).chain([0.0; 999]).collect();
    Ok((power / energy(impulse, 1)?).sqrt())
}
