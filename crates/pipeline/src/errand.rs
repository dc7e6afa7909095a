//! A long job that a stream's rows do not wait for.
//!
//! Its result is taken up a fixed number of rows later, so no prediction depends on a clock or on the threads.
//! Where the caller allows threads, it runs on one of its own. Otherwise it is done at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use learner::{Error, Reader, Writer};

use crate::parallel::{STACK_BYTES, threads};

/// A job is given a row for each such slice of its expected time, and no row but the last waits longer for its thread.
const SLICE: Duration = Duration::from_millis(10);

/// The machines of a fleet may all search for lags at once. Beyond this many for each thread, the caller does them.
const JOBS_PER_THREAD: usize = 4;
static JOBS: AtomicUsize = AtomicUsize::new(0);

/// The rows to give a job that should take less than the `effort`. With none, it is done at once.
pub(crate) fn rows_for(effort: Duration) -> u64 {
    (effort.as_micros() / SLICE.as_micros()) as u64
}

/// A value, which may be away for a job to be done on it.
pub(crate) struct Errand<T> {
    value: OnceLock<T>,
    /// Where the value will come back, and how long the rows so far have allowed for that.
    away: Option<(Mutex<Receiver<T>>, Instant)>,
    rows_left: u64,
}

impl<T: Send + 'static> Errand<T> {
    pub fn idle(value: T) -> Self {
        Self { value: value.into(), away: None, rows_left: 0 }
    }

    /// Starts a `job` whose result is due after so many `rows`.
    pub fn start(&mut self, rows: u64, job: impl FnOnce(&mut T) + Send + 'static) {
        self.finish();
        self.rows_left = rows;
        let has_room = threads() > 1 && JOBS.load(Ordering::Relaxed) < JOBS_PER_THREAD * threads();
        if rows == 0 || !has_room {
            return job(self.get_mut());
        }
        let ((send_out, out), (send_back, back)) =
            (channel::<(T, Box<dyn FnOnce(&mut T) + Send>)>(), channel());
        let helper = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            for (mut value, job) in out {
                job(&mut value);
                JOBS.fetch_sub(1, Ordering::Relaxed);
                _ = send_back.send(value);
            }
        });
        if helper.is_err() {
            return job(self.get_mut());
        }
        JOBS.fetch_add(1, Ordering::Relaxed);
        _ = self.value.take().map(|value| send_out.send((value, Box::new(job))));
        self.away = Some((Mutex::new(back), Instant::now()));
    }

    /// Whether the result is not yet due.
    pub fn is_busy(&self) -> bool {
        self.rows_left > 0
    }

    /// Counts a row, and says whether the result is due. Rows that come quickly wait a little for the job, lest the last wait long.
    pub fn tick(&mut self) -> bool {
        self.rows_left = self.rows_left.saturating_sub(1);
        if let Some((back, allowed)) = &mut self.away {
            *allowed += SLICE;
            let back = back.get_mut().unwrap_or_else(PoisonError::into_inner);
            _ = back
                .recv_timeout(allowed.saturating_duration_since(Instant::now()).min(SLICE))
                .map(|value| self.value.set(value));
            self.away.take_if(|_| self.value.get().is_some());
        }
        !self.is_busy()
    }

    /// The value after the job, for which it waits.
    pub fn get(&self) -> &T {
        self.value.get_or_init(|| {
            let back = self.away.as_ref().and_then(|(back, _)| back.lock().ok()?.recv().ok());
            back.expect("a job has panicked")
        })
    }

    fn get_mut(&mut self) -> &mut T {
        self.get();
        self.value.get_mut().expect("the value is back")
    }

    /// Makes the result due now.
    pub fn finish(&mut self) -> &mut T {
        self.rows_left = 0;
        self.get_mut()
    }

    pub fn into_value(self) -> T {
        self.get();
        self.value.into_inner().expect("the value is back")
    }

    /// The value is for the caller to save.
    pub fn save_wait(&self, to: &mut Writer<'_>) {
        self.is_busy().then(|| to.bits("rows_left", self.rows_left));
    }

    pub fn restore_wait(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.rows_left = if from.has("rows_left") { from.total("rows_left")? } else { 0 };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parallel::with_threads;

    #[test]
    fn rows_go_on_during_a_job_and_its_result_is_due_at_a_fixed_row() {
        with_threads(2, || {
            let (mut errand, (release, released)) = (Errand::idle(0), channel());
            errand.start(3, move |value| *value = released.recv().unwrap());
            assert_eq!([errand.tick(), errand.tick()], [false; 2]);
            release.send(7).unwrap();
            assert!(errand.tick());
            assert_eq!(*errand.get(), 7);
        });
    }

    #[test]
    fn no_thread_is_started_unasked() {
        let mut errand = Errand::idle(None);
        errand.start(2, |thread| *thread = Some(std::thread::current().id()));
        assert_eq!([errand.tick(), errand.tick()], [false, true]);
        assert_eq!(*errand.get(), Some(std::thread::current().id()));
    }
}
