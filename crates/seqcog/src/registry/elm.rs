//! OS-ELM and the linear learner.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
