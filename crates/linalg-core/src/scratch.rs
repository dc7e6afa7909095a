//! Working memory for functions that take `&self`.

#[cfg(feature = "std")]
use core::cell::RefCell;

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::{LANES, Lanes, flat_mut};

#[cfg(feature = "std")]
thread_local! {
    /// A stack, so that each depth of nesting keeps meeting the buffer that it grew.
    static SPARE: RefCell<Vec<Vec<Lanes>>> = const { RefCell::new(Vec::new()) };
}

/// Lends `work` a buffer of `len` zeros, aligned to a cache line.
///
/// Calls may nest. The buffers belong to the thread and are kept, so a repeated call allocates nothing.
/// Without `std` there are no threads to keep them, and each call allocates.
///
/// ```
/// let sum = linalg_core::with_scratch(3, |buffer| {
///     buffer[1] = 2.0;
///     buffer.iter().sum::<f64>()
/// });
/// assert_eq!(sum, 2.0);
/// ```
#[inline]
pub fn with_scratch<T>(len: usize, work: impl FnOnce(&mut [f64]) -> T) -> T {
    with_dirty_lanes(len.div_ceil(LANES), |lanes| {
        lanes.fill(Lanes::ZERO);
        work(&mut flat_mut(lanes)[..len])
    })
}

/// As [`with_scratch`], for bytes.
#[inline]
pub fn with_byte_scratch<T>(len: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
    with_scratch(len.div_ceil(8), |reals| work(&mut pulp::bytemuck::cast_slice_mut(reals)[..len]))
}

/// As [`with_scratch`], but the buffer holds whatever its last user left.
#[inline]
pub(crate) fn with_dirty_lanes<T>(len: usize, work: impl FnOnce(&mut [Lanes]) -> T) -> T {
    let mut buffer = borrow(len);
    let result = work(&mut buffer[..len]);
    give_back(buffer);
    result
}

// `try_with`, because another thread-local's destructor may predict after this one is gone.
#[cfg(feature = "std")]
fn borrow(len: usize) -> Vec<Lanes> {
    let mut buffer = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
    if buffer.len() < len {
        buffer.resize(len, Lanes::ZERO);
    }
    buffer
}

#[cfg(feature = "std")]
fn give_back(buffer: Vec<Lanes>) {
    SPARE.try_with(|spare| spare.borrow_mut().push(buffer)).ok();
}

#[cfg(not(feature = "std"))]
fn borrow(len: usize) -> Vec<Lanes> {
    vec![Lanes::ZERO; len]
}

#[cfg(not(feature = "std"))]
fn give_back(_: Vec<Lanes>) {}
