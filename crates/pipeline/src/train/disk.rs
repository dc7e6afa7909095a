//! Shuffling a table that is larger than the buffer, through a temporary file.
//!
//! Each bufferful is shuffled and written as a run. At the end the buffer is filled again and again
//! with an equal share of every run, so each of those is a fair sample of the whole table.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::deck::gather;
use super::spool::Spool;

use crate::{Error, Order, Staged, Trainer, Value};

/// Gives a [`Trainer`] a finite table of any size in a truly random order.
///
/// It does nothing until the trainer's buffer is full. From then on it needs 8 bytes of disk for each
/// cell, in a file with no name in the system's temporary folder. Without room there, it says so in a
/// [note](Trainer::take_notes), and the trainer goes on in one pass. It also lets a model count its rules on
/// every row, where it would otherwise count them on those that the learner remembers.
///
/// ```
/// # extern crate pipeline as seqcog;
/// use seqcog::{DiskShuffle, Options, Trainer};
///
/// let (mut trainer, mut disk) = (Trainer::new(["x"], ["y"], Options::default())?, DiskShuffle::default());
/// for x in (0..100).map(f64::from) {
///     disk.learn(&mut trainer, &[x.into()], &[(x / 2.0).into()])?;
/// }
/// disk.deal(&mut trainer, |_| true)?;
/// assert_eq!(trainer.finish()?.rows_seen(), 100);
/// # Ok::<(), seqcog::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct DiskShuffle {
    file: Option<File>,
    /// The number of rows in each run, and of cells in a row.
    runs: Vec<u64>,
    width: usize,
    has_failed: bool,
}

impl DiskShuffle {
    /// As [`Trainer::learn`]. Call [`DiskShuffle::deal`] before the trainer finishes or is saved.
    pub fn learn(
        &mut self,
        trainer: &mut Trainer,
        inputs: &[Value<'_>],
        targets: &[Value<'_>],
    ) -> Result<(), Error> {
        self.make_room(trainer)?;
        trainer.learn(inputs, targets)
    }

    /// As [`Trainer::learn_staged`].
    pub fn learn_staged(&mut self, trainer: &mut Trainer, staged: Staged) -> Result<(), Error> {
        trainer.take_staged(staged, |trainer| self.make_room(trainer))
    }

    #[inline]
    fn make_room(&mut self, trainer: &mut Trainer) -> Result<(), Error> {
        if trainer.context.census.rows == 0 && trainer.context.entry.states_rules() {
            trainer.spool = Some(Spool::new(trainer.context.schema.width()));
        }
        if trainer.deck.is_full()
            && trainer.options().order == Order::Shuffled
            && !self.has_failed
            && let Err(error) = self.write_run(trainer)
        {
            self.give_up(trainer, &error);
            self.deal_runs(trainer, &mut |_| true)?;
        }
        Ok(())
    }

    /// Has the trainer learn all that was written, but for a last bufferful. It tells `go_on` every few
    /// rows what share is done, and stops with [`Error::Interrupted`] if that answers `false`.
    pub fn deal(mut self, trainer: &mut Trainer, mut go_on: impl FnMut(f64) -> bool) -> Result<(), Error> {
        if !self.runs.is_empty()
            && let Err(error) = self.write_run(trainer)
        {
            self.give_up(trainer, &error);
        }
        self.deal_runs(trainer, &mut go_on)
    }

    fn give_up(&mut self, trainer: &mut Trainer, error: &io::Error) {
        self.has_failed = true;
        let folder = std::env::temp_dir();
        let note = format!(
            "cannot mix all the rows in {} ({error}); set TMPDIR to a folder with room",
            folder.display()
        );
        trainer.context.schema.notes.push(note);
    }

    /// Empties the buffer into the file. After an error the buffer still has its rows.
    fn write_run(&mut self, trainer: &mut Trainer) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        let order = trainer.deck.mixed();
        gather(&trainer.deck.rows, &order, |_, rows| file.write_all(bytemuck::cast_slice(rows.cells())))?;
        self.runs.push(trainer.deck.rows.len() as u64);
        self.width = trainer.context.schema.width();
        trainer.deck.clear();
        Ok(())
    }

    fn deal_runs(&mut self, trainer: &mut Trainer, go_on: &mut dyn FnMut(f64) -> bool) -> Result<(), Error> {
        let (Some(mut file), runs) = (self.file.take(), std::mem::take(&mut self.runs)) else {
            return Ok(());
        };
        let (width, expected) = (self.width, trainer.context.schema.width());
        if !runs.is_empty() && width != expected {
            return Err(Error::RowLength { what: "cells", expected, found: width });
        }
        let deals =
            runs.iter().sum::<u64>().div_ceil(trainer.deck.capacity.saturating_sub(runs.len()).max(1) as u64);
        for deal in 0..deals {
            // Its memory is kept, since fresh pages are slow to come.
            let mut bufferful = trainer
                .drain_while(&mut |share| go_on(((deal as f64 - 1.0 + share) / deals as f64).max(0.0)))?;
            let share = |rows: u64| rows * deal / deals..rows * (deal + 1) / deals;
            let mut cells = bufferful.resize(runs.iter().map(|&rows| share(rows).count()).sum());
            let mut run_start = 0;
            for &rows in &runs {
                file.seek(SeekFrom::Start((run_start + share(rows).start) * 8 * width as u64))?;
                let cells = cells.split_off_mut(..share(rows).count() * width).unwrap_or_default();
                file.read_exact(bytemuck::cast_slice_mut(cells))?;
                run_start += rows;
            }
            trainer.deck.rows = bufferful;
        }
        Ok(())
    }
}
