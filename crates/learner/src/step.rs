use serde::{Deserialize, Serialize};

/// What a learner did with a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// The row held nothing new and changed nothing.
    Skipped,
    /// The row was put aside, to be tried again later.
    Reserved,
    /// The row adjusted the existing parameters.
    Updated,
    /// The row added a unit.
    Grew,
}

/// The report of one row.
///
/// Over a learner's life, the units it began with plus `grown` minus `pruned` is its size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    /// What was done with the row.
    pub action: Action,
    /// Units added, counting any that replayed rows added.
    pub grown: usize,
    /// Units removed.
    pub pruned: usize,
    /// The error before learning: 0 or 1 for a class, the root mean square over outputs for values.
    pub error: f64,
}

impl Step {
    /// A step that pruned nothing, and added one unit if `action` is [`Action::Grew`].
    pub fn new(action: Action, error: f64) -> Self {
        Self { action, grown: usize::from(action == Action::Grew), pruned: 0, error }
    }

    /// The same row's step, once the units have gone on from so many `before` to so many `after`.
    #[must_use]
    pub fn resized(self, before: usize, after: usize) -> Self {
        let (gained, lost) = (self.grown + after, self.pruned + before);
        let action = match self.action {
            Action::Updated | Action::Grew if gained > lost => Action::Grew,
            Action::Grew => Action::Updated,
            other => other,
        };
        Self { action, grown: gained.saturating_sub(lost), pruned: lost.saturating_sub(gained), ..self }
    }
}

/// Counts of what was done over many rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Rows that held nothing new.
    pub skipped: u64,
    /// Rows put aside when they arrived.
    pub reserved: u64,
    /// Rows that adjusted parameters or added a unit.
    pub learnt: u64,
    /// Units added.
    pub grown: u64,
    /// Units removed.
    pub pruned: u64,
}

impl Tally {
    /// Counts one step.
    pub fn record(&mut self, step: &Step) {
        let rows = match step.action {
            Action::Skipped => &mut self.skipped,
            Action::Reserved => &mut self.reserved,
            Action::Updated | Action::Grew => &mut self.learnt,
        };
        *rows = rows.saturating_add(1);
        self.grown = self.grown.saturating_add(step.grown as u64);
        self.pruned = self.pruned.saturating_add(step.pruned as u64);
    }

    /// The number of rows counted.
    pub fn rows(&self) -> u64 {
        self.skipped.saturating_add(self.reserved).saturating_add(self.learnt)
    }
}
