//! A few short rules.
