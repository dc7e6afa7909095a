//! Rows from a reading thread, so that a quiet pipe holds up neither a signal nor a checkpoint.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::time::Duration;

use table::{Row, Table};

use crate::output::note;

/// Rows, or runs of a file's rows, that are read ahead. They are taken all at once, so that the reader is not woken for each.
const ROWS_AHEAD: usize = 128;
const RUNS_AHEAD: usize = 2;
/// A run ends at so many rows or bytes.
const RUN_ROWS: usize = 2048;
const RUN_BYTES: usize = 1 << 20;
/// The rows that go back to the reader together, and the most bytes in one whose buffers are worth keeping.
const SPENT_ROWS: usize = 256;
const SPENT_BYTES: usize = 4096;

pub struct Feed {
    runs: Receiver<Vec<Result<Row, table::Error>>>,
    taken: VecDeque<Result<Row, table::Error>>,
    /// Rows that have been used go back to the reader, since freeing what another thread allocated is slow.
    spent: Vec<Row>,
    returns: Sender<Vec<Row>>,
    stopped: Arc<AtomicBool>,
    /// Whether the last call found nothing waiting.
    quiet: bool,
}

pub enum Event {
    Row(Result<Row, table::Error>),
    /// No row is waiting.
    Lull,
    /// The data has ended, or a signal has asked for a stop.
    End,
}

impl Feed {
    pub fn start(mut table: Table, stopped: Arc<AtomicBool>) -> Self {
        let (sender, runs) = sync_channel(if table.is_whole() { RUNS_AHEAD } else { ROWS_AHEAD });
        let (returns, returned) = channel::<Vec<Row>>();
        std::thread::spawn(move || {
            let (mut notes_shown, mut has_ended, mut spent) = (table.notes().len(), false, Vec::new());
            while !has_ended {
                spent.extend(returned.try_iter().flatten());
                let run;
                (run, has_ended) = read_run(&mut table, &mut spent);
                table.notes().iter().skip(notes_shown).for_each(note);
                notes_shown = table.notes().len();
                has_ended |= sender.send(run).is_err();
            }
        });
        Self { runs, taken: VecDeque::new(), spent: Vec::new(), returns, stopped, quiet: false }
    }

    /// Lets the reader use the buffers of a row that it gave.
    pub fn give_back(&mut self, row: Row) {
        if row.line() > 0 && row.bytes() <= SPENT_BYTES {
            self.spent.push(row);
        }
        if self.spent.len() == SPENT_ROWS {
            _ = self.returns.send(std::mem::replace(&mut self.spent, Vec::with_capacity(SPENT_ROWS)));
        }
    }

    /// Reports a lull as soon as no row is waiting, and then ten times a second.
    pub fn next(&mut self) -> Event {
        if self.stopped.load(Ordering::Relaxed) {
            return Event::End;
        }
        while self.taken.is_empty() {
            match self.runs.recv_timeout(Duration::from_millis(if self.quiet { 100 } else { 0 })) {
                Ok(run) if run.len() > 1 => self.taken = run.into(),
                Ok(row) => {
                    self.taken.extend(row.into_iter().chain(self.runs.try_iter().take(ROWS_AHEAD).flatten()))
                }
                Err(RecvTimeoutError::Disconnected) => return Event::End,
                Err(RecvTimeoutError::Timeout) => {
                    self.quiet = true;
                    return Event::Lull;
                }
            }
        }
        self.quiet = false;
        self.taken.pop_front().map_or(Event::Lull, Event::Row)
    }
}

/// The next rows, and whether they are the last. From a pipe it takes one, since the next may be long in coming.
fn read_run(table: &mut Table, spent: &mut Vec<Row>) -> (Vec<Result<Row, table::Error>>, bool) {
    let most = if table.is_whole() { RUN_ROWS } else { 1 };
    let (mut run, mut bytes) = (Vec::with_capacity(most), 0);
    while run.len() < most && bytes < RUN_BYTES {
        let mut row = spent.pop().unwrap_or_default();
        match table.read_row(&mut row) {
            Ok(false) => return (run, true),
            Ok(true) => {
                row.read_numbers();
                bytes += row.bytes();
                run.push(Ok(row));
            }
            Err(error) => {
                let is_last = !error.is_bad_row();
                run.push(Err(error));
                return (run, is_last);
            }
        }
    }
    (run, false)
}
