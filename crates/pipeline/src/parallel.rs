//! Work on every core, with results that do not depend on how many there are.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;

/// Hands `take` the results of `work(0)` to `work(jobs − 1)` in that order, each as soon as it can. An error stops the work.
pub fn in_order<T: Send, E>(
    jobs: usize,
    work: impl Fn(usize) -> T + Sync,
    mut take: impl FnMut(usize, T) -> Result<(), E>,
) -> Result<(), E> {
    let (next, threads) =
        (AtomicUsize::new(0), std::thread::available_parallelism().map_or(1, usize::from).min(jobs));
    std::thread::scope(|scope| {
        let (sender, receiver) = sync_channel(threads);
        for (sender, next, work) in vec![(sender, &next, &work); threads] {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(move |&job| job < jobs);
            scope.spawn(move || taken.into_iter().try_for_each(|job| sender.send((job, work(job))).ok()));
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (job, result) in receiver {
            early.insert(job, result);
            while let Some(result) = early.remove(&due) {
                take(due, result)?;
                due += 1;
            }
        }
        Ok(())
    })
}
