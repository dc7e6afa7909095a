//! A checkpoint file that only this process may write.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use seqcog::file::File;

use crate::output::{check_destination, note};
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
    /// Rows skipped as unreadable by earlier runs.
    skipped_before: u64,
    /// The checkpoint is replaced at each write, so the lock is on a file beside it.
    lock_path: PathBuf,
    _lock: Handle,
}

impl CheckpointArgs {
    /// Locks the checkpoint, if one is asked for, and reads it if it is there to be resumed.
    pub fn claim(&self, in_use: &[&Path]) -> Result<(Option<Checkpoint>, Option<File>)> {
        let Some(path) = &self.checkpoint else { return Ok((None, None)) };
        let name = path.display();
        if !path.is_file() {
            check_destination(path, in_use)?;
        }
        let mut lock_path = path.canonicalize().unwrap_or_else(|_| path.clone()).into_os_string();
        lock_path.push(".lock");
        let lock = lock(lock_path.as_ref()).with_context(|| format!("cannot use {name}"))?;
        let mut checkpoint =
            Checkpoint { path: path.clone(), skipped_before: 0, lock_path: lock_path.into(), _lock: lock };
        if !path.exists() {
            return Ok((Some(checkpoint), None));
        }
        ensure!(self.resume, "{name} exists already; pass --resume to go on from it, or choose another name");
        let file = File::open(path, |file| Ok(file.clone()))?;
        checkpoint.skipped_before = file.archive.reader().total("source.skipped").unwrap_or(0);
        Ok((Some(checkpoint), Some(file)))
    }
}

fn lock(path: &Path) -> Result<Handle> {
    loop {
        let file = std::fs::File::options().append(true).create(true).open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!("another process is writing this checkpoint; stop it, or choose another name")
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        // The last holder may have removed the file between our opening and locking it.
        let held = Handle::from_file(file)?;
        if Handle::from_path(path).is_ok_and(|now| now == held) {
            return Ok(held);
        }
    }
}

impl Checkpoint {
    /// Says where the feed should be picked up, and returns the data rows before that.
    pub fn announce(&self, rows_taken: u64) -> u64 {
        let rows = rows_taken + self.skipped_before;
        let (name, next) = (self.path.display(), grouped(rows + 1));
        note(format_args!(
            "resuming {name}: {} already learnt, so the feed goes on from data row {next}",
            counted(rows, "row")
        ));
        rows
    }

    /// `skipped` counts this run's unreadable rows.
    pub fn write(&self, mut file: File, skipped: u64) -> Result<()> {
        file.archive.writer().bits("source.skipped", self.skipped_before + skipped);
        file.write(&self.path).map(drop).context("the checkpoint was not updated, and any earlier one stands")
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        // One left behind does no harm.
        let _ = std::fs::remove_file(&self.lock_path);
    }
}
