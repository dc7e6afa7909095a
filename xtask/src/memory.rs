//! Peak memory of the `seqcog` binary on long piped inputs. Linux only.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use learner::Random;

#[derive(clap::Args)]
pub struct Args {
    /// Divide every row count by this, for a quick look
    #[arg(long, default_value_t = 1)]
    shorten: usize,
}

pub fn run(args: &Args) -> Result<()> {
    let (binary, folder) = (crate::cli::release_binary()?, tempfile::tempdir()?);
    println!("| Command | Rows | Peak memory | Seconds |\n|---|--:|--:|--:|");
    for (command, lengths) in [
        ("train - -o model --learner linear", [2_000_000, 20_000_000]),
        ("train - -o model", [1_000_000, 4_000_000]),
        ("stream -", [1_000_000, 10_000_000]),
    ] {
        for rows in lengths.map(|rows| rows / args.shorten.max(1)) {
            let start = Instant::now();
            let peak = peak_on_pipe(&binary, folder.path(), command, rows)?;
            println!(
                "| `{command}` | {rows} | {:.1} MB | {:.1} |",
                peak as f64 / 1e6,
                start.elapsed().as_secs_f64()
            );
        }
    }
    Ok(())
}

fn peak_on_pipe(binary: &Path, folder: &Path, command: &str, rows: usize) -> Result<u64> {
    let mut seqcog = Command::new(binary);
    seqcog
        .args(command.split(' '))
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = seqcog.spawn()?;
    let pipe = child.stdin.take().context("no pipe to the command")?;
    let writer = std::thread::spawn(move || write_rows(BufWriter::new(pipe), rows));
    let peak = peak_bytes(child).with_context(|| format!("`seqcog {command}`"))?;
    ensure!(
        writer.join().is_ok_and(|written| written.is_ok()),
        "`seqcog {command}` did not read all its rows"
    );
    Ok(peak)
}

/// Waits for a process, and gives its peak resident memory.
pub fn peak_bytes(mut child: std::process::Child) -> Result<u64> {
    // The kernel's high-water mark goes with the process, so it is read until the process ends.
    let mut peak = None;
    while child.try_wait()?.is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
        peak = peak.max(kilobytes);
        std::thread::sleep(Duration::from_millis(2));
    }
    ensure!(child.wait()?.success(), "it failed");
    peak.map(|kilobytes: u64| 1024 * kilobytes).context("this benchmark needs Linux's /proc")
}

/// Six numbers, a category and a noisy target.
fn write_rows(mut pipe: impl Write, rows: usize) -> std::io::Result<()> {
    let mut random = Random::new(1);
    writeln!(pipe, "a,b,c,d,e,f,site,y")?;
    for _ in 0..rows {
        let [a, b, c, d, e, f, noise] = [(); 7].map(|()| random.below(1000));
        let site = random.below(3);
        let y = (a * b + 500 * c.abs_diff(d) + 100_000 * site + 100 * noise) / 100;
        writeln!(pipe, "{a},{b},{c},{d},{e},{f},{},{y}", ["north", "south", "east"][site])?;
    }
    pipe.flush()
}
