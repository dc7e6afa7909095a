//! Projection on a growing basis.
