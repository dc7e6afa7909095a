//! Work that may be shared among threads.
//!
//! It is shared only with the feature `threads`, and only if the caller is working in a rayon pool. So no
//! thread is ever started here. Callers cut their work into the same parts for any number of threads.

#[cfg(feature = "threads")]
use rayon::prelude::*;

#[cfg(not(feature = "std"))]
use crate::prelude::*;

/// The threads that work would be shared among.
pub fn threads() -> usize {
    #[cfg(feature = "threads")]
    if rayon::current_thread_index().is_some() {
        return rayon::current_num_threads();
    }
    1
}

/// Runs both, at the same time if that `is_worth_it`. Handing work over takes some microseconds.
pub fn join<A: Send, B: Send>(
    is_worth_it: bool,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    match is_worth_it && threads() > 1 {
        #[cfg(feature = "threads")]
        true => rayon::join(a, b),
        _ => (a(), b()),
    }
}

/// The result of `work` on each of the `parts`, in their order.
pub fn map<T: Send, R: Send>(parts: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let parts = parts.into_iter();
    match parts.size_hint().0 > 1 && threads() > 1 {
        #[cfg(feature = "threads")]
        true => Vec::from_iter(parts).into_par_iter().map(&work).collect(),
        _ => parts.map(work).collect(),
    }
}
