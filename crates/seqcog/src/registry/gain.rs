//! The default learner.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
