//! The published meta-cognitive learners.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
