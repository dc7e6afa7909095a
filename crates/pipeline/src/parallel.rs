//! Work on several threads, with results that do not depend on how many there are.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;

pub use linalg_core::parallel::{map, threads};

/// As much as a program's first thread usually has.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// Runs `work`, and lets what it trains and predicts use so many `threads`. Otherwise that stays on the caller's thread,
/// unless the caller is in a rayon pool of its own.
///
/// ```
/// # extern crate pipeline as seqcog;
/// use seqcog::parallel::{threads, with_threads};
///
/// assert_eq!((threads(), with_threads(3, threads)), (1, 3));
/// ```
pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = || rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().ok();
    match (threads > 1).then(pool).flatten() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Runs `work` on this thread, and `aside` on another if there is one.
pub fn beside<T>(aside: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    if threads() == 1 {
        let outcome = work();
        aside();
        return outcome;
    }
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| aside());
        work()
    })
}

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
