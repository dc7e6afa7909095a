//! Synthetic problems from the literature.
