//! Short fuzzy rules.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
