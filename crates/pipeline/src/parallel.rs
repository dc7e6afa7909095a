//! Work on several threads, with results that do not depend on how many there are.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;

/// How many threads this process can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Does `work` for each of `0..jobs` on so many threads, and hands the results to `take` in order, until it fails.
pub fn in_order<T: Send, E>(
    jobs: usize,
    threads: usize,
    work: impl Fn(usize) -> T + Sync,
    mut take: impl FnMut(usize, T) -> Result<(), E>,
) -> Result<(), E> {
    if threads.min(jobs) <= 1 {
        return (0..jobs).try_for_each(|job| take(job, work(job)));
    }
    let (next, work) = (&AtomicUsize::new(0), &work);
    std::thread::scope(|scope| {
        let (sender, results) = sync_channel(threads);
        for sender in vec![sender; threads.min(jobs)] {
            let claimed = std::iter::repeat_with(move || next.fetch_add(1, Ordering::Relaxed))
                .take_while(move |&job| job < jobs);
            scope.spawn(move || {
                claimed.map(|job| (job, work(job))).try_for_each(|done| sender.send(done).ok())
            });
        }
        let (mut waiting, mut due) = (BTreeMap::new(), 0);
        for (job, result) in results {
            waiting.insert(job, result);
            while let Some(result) = waiting.remove(&due) {
                take(due, result)?;
                due += 1;
            }
        }
        Ok(())
    })
}
