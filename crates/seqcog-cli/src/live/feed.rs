//! Rows from a reading thread, so that a quiet pipe holds up neither a signal nor a checkpoint.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use table::{Row, Table};

use crate::output::note;

/// Rows that are read ahead. They are taken all at once, so that the reader is not woken for each.
const AHEAD: usize = 128;

pub struct Feed {
    rows: Receiver<Result<Row, table::Error>>,
    taken: VecDeque<Result<Row, table::Error>>,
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
        let (sender, rows) = sync_channel(AHEAD);
        std::thread::spawn(move || {
            let (mut row, mut notes_shown) = (Row::default(), table.notes().len());
            loop {
                let read = table.read_row(&mut row);
                table.notes().iter().skip(notes_shown).for_each(note);
                notes_shown = table.notes().len();
                let goes_on = read.as_ref().map_or_else(table::Error::is_bad_row, |&more| more);
                if matches!(read, Ok(false)) || sender.send(read.map(|_| row.clone())).is_err() || !goes_on {
                    break;
                }
            }
        });
        Self { rows, taken: VecDeque::new(), stopped, quiet: false }
    }

    /// Reports a lull as soon as no row is waiting, and then ten times a second.
    pub fn next(&mut self) -> Event {
        if self.stopped.load(Ordering::Relaxed) {
            return Event::End;
        }
        if self.taken.is_empty() {
            self.taken.extend(self.rows.try_iter().take(AHEAD));
        }
        if let Some(row) = self.taken.pop_front() {
            self.quiet = false;
            return Event::Row(row);
        }
        let received = self.rows.recv_timeout(Duration::from_millis(if self.quiet { 100 } else { 0 }));
        self.quiet = received.is_err();
        match received {
            Ok(row) => Event::Row(row),
            Err(RecvTimeoutError::Timeout) => Event::Lull,
            Err(RecvTimeoutError::Disconnected) => Event::End,
        }
    }
}
