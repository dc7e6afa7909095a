//! The recursively trained perceptron.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
