//! Zero-order TSK and interval type-2 fuzzy rule bases.

pub mod short;
