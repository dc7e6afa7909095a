//! The resource-allocating family.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
