//! A checkpoint file that only this process may write.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use seqcog::file::{File, Lock};

use crate::layout::Layout;
use crate::output::{Product, check_destination, note};
use crate::seen::Seen;
use crate::text::{counted, grouped};

#[derive(clap::Args)]
pub struct CheckpointArgs {
    /// Keep all that is needed to go on learning in this file. It holds training rows
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint, or start it if there is none
    #[arg(long, requires = "checkpoint")]
    resume: bool,
}

pub struct Checkpoint {
    pub path: PathBuf,
    pub seen: Seen,
    /// Rows skipped as unreadable by earlier runs.
    skipped_before: u64,
    _lock: Lock,
}

impl CheckpointArgs {
    /// Locks the checkpoint, if one is asked for, and reads it if it is there to be resumed.
    pub fn claim(&self, in_use: &[&Path]) -> Result<(Option<Checkpoint>, Option<File>)> {
        let Some(path) = &self.checkpoint else { return Ok((None, None)) };
        let name = path.display();
        if !path.is_file() {
            check_destination(path, Product::Checkpoint, in_use)?;
        }
        let lock = Lock::take(path).with_context(|| format!("cannot use {name}"))?;
        let checkpoint =
            Checkpoint { path: path.clone(), seen: Seen::default(), skipped_before: 0, _lock: lock };
        if !path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            return Ok((Some(checkpoint), None));
        }
        ensure!(self.resume, "{name} exists already; pass --resume to go on from it, or choose another name");
        Ok((Some(checkpoint), Some(File::open(path, |file| Ok(file.clone()))?)))
    }
}

impl Checkpoint {
    /// Reads what [`Checkpoint::write`] added to `file`, and returns how many data rows it has had.
    pub fn resume(&mut self, file: &File, rows_taken: u64) -> u64 {
        let from = file.archive.reader();
        self.skipped_before = from.total("source.skipped").unwrap_or(0);
        self.seen = Seen::load(&from.section("source.seen"), rows_taken + self.skipped_before);
        rows_taken + self.skipped_before
    }

    /// Says where the feed should be picked up after so many `rows`.
    pub fn announce(&self, rows: u64) {
        let (name, next) = (self.path.display(), grouped(rows + 1));
        note(format_args!(
            "resuming {name}: {} already learnt, so the feed goes on from data row {next}",
            counted(rows, "row")
        ));
    }

    /// `skipped` counts this run's unreadable rows.
    pub fn write(&self, mut file: File, layout: &Layout, skipped: u64) -> Result<()> {
        layout.record(&mut file);
        let mut to = file.archive.writer();
        to.bits("source.skipped", self.skipped_before + skipped);
        self.seen.save(&mut to.section("source.seen"));
        file.write(&self.path).map(drop).context("the checkpoint was not updated, and any earlier one stands")
    }
}
