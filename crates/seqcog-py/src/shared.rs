//! State that is worked on while the interpreter runs other threads, and that Ctrl-C can leave.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::Result;

/// How long Ctrl-C may go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Shared<T> {
    state: Arc<Mutex<T>>,
    /// How many a long job may use.
    pub threads: AtomicUsize,
}

impl<T: Send + 'static> Shared<T> {
    pub fn new(state: T) -> Self {
        Self { state: Arc::new(Mutex::new(state)), threads: 1.into() }
    }

    /// Does a short job on this thread.
    pub fn with<R: Send>(&self, py: Python<'_>, job: impl FnOnce(&mut T) -> R + Send) -> R {
        py.detach(|| job(&mut lock(&self.state)))
    }

    /// Does a long job on a thread of its own, while this one watches for signals.
    ///
    /// One step of a learner can take seconds. So after Ctrl-C this returns at once, and leaves the job
    /// to stop when it next asks whether to go on. Until then, other calls wait for the state.
    pub fn run<R: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&mut T, &dyn Fn() -> bool) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let (wanted, (sender, mut receiver)) = (Arc::new(AtomicBool::new(true)), mpsc::channel());
        let (state, still_wanted) = (self.state.clone(), wanted.clone());
        let threads = self.threads.load(Ordering::Relaxed);
        let work = move || {
            let job = || job(&mut lock(&state), &|| still_wanted.load(Ordering::Relaxed));
            _ = sender.send(seqcog::parallel::with_threads(threads, job));
        };
        std::thread::Builder::new().spawn(work).map_err(PyErr::from)?;
        loop {
            let receiver = &mut receiver;
            match py.detach(move || receiver.recv_timeout(PATIENCE)) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => {
                    py.check_signals().inspect_err(|_| wanted.store(false, Ordering::Relaxed))?;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("seqcog panicked, which is a bug in it").into());
                }
            }
        }
    }
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
