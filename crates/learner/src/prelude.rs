//! What `std` would have put in scope.

pub use alloc::borrow::ToOwned;
pub use alloc::boxed::Box;
pub use alloc::string::{String, ToString};
pub use alloc::vec::Vec;

pub use num_traits::Float;

/// The one method of `f64` that we use and [`Float`] lacks.
pub trait Remainder {
    /// From 0 up to `period`.
    fn rem_euclid(self, period: Self) -> Self;
}

impl Remainder for f64 {
    fn rem_euclid(self, period: Self) -> Self {
        num_traits::Euclid::rem_euclid(&self, &period)
    }
}
