//! Recursively trained perceptrons.
