//! Keeps the champion's encoding in step with the rows, and calls for a challenger when that is not enough.

use learner::{Reader, Task, Writer};
use metacog::rows::Rows;

use super::contender::Contender;
use super::memory::{RECENT, Remembered};
use super::succession::{Cause, Succession};

use crate::model::context::Context;
use crate::{Error, Order};

/// The rows from one review to the next are this share of all so far, within bounds.
const REVIEW_SHARE: u64 = 20;
const REVIEW_ROWS: (u64, u64) = (RECENT as u64, 5000);
/// A target that has not varied in this many rows has told nothing yet.
const SILENCE: u64 = 16;

#[derive(Default)]
pub(super) struct Steward {
    pub succession: Succession,
    /// The rows up to this number were surveyed before any was learnt, and hold no surprise.
    pub surveyed: u64,
    /// The number of rows at which the target first varied, if that was after a silence.
    woke_at: u64,
    has_varied: bool,
    reviewed_at: u64,
    /// The moments of drift that have been noticed, and whether the last was in the latest [`RECENT`] rows.
    drifts: u64,
    is_alarmed: bool,
    /// How many times those rows had come when that was last checked.
    checks: u64,
}

impl Steward {
    pub fn new(surveyed: u64) -> Self {
        Self { surveyed, ..Self::default() }
    }

    /// Notes whether a row's target differs from those before it.
    pub fn listen(&mut self, context: &Context, remembered: &Remembered, row: &[f64]) {
        if !self.has_varied
            && remembered.latest().is_some_and(|latest| !context.schema.same_targets(latest, row))
        {
            self.has_varied = true;
            // Labels need no scale, and a task that is known needs no settling.
            if remembered.shown() >= SILENCE && context.schema.task != Some(Task::Classify) {
                self.woke_at = remembered.shown();
            }
        }
    }

    /// Whether a live stream's first rows, or its first since a silence, are still coming. They are all
    /// remembered, so the learner can be built on them afresh and lose nothing.
    pub fn is_settling(&self, context: &Context, rows: u64) -> bool {
        context.options.order == Order::Live && rows.saturating_sub(self.woke_at) <= RECENT as u64
    }

    /// A feed that was dead repeated one row, which says nothing of the scales or the rule of the live one.
    pub fn without_silence(&self, context: &Context, rows: Rows) -> Rows {
        let cells = context.schema.inputs.len();
        let is_copy = |at: &usize| {
            let (first, row) = (rows.row(0), rows.row(*at));
            let is_same = |(a, b): (&f64, &f64)| a.total_cmp(b).is_eq();
            context.schema.same_targets(first, row) && first[..cells].iter().zip(row).all(is_same)
        };
        let (dead, live): (Vec<_>, Vec<_>) = (0..rows.len()).partition(is_copy);
        if self.woke_at > 0 && dead.len() as u64 >= SILENCE && live.len() as u64 >= SILENCE {
            rows.select(&live)
        } else {
            rows
        }
    }

    /// Whether to do so now: each time that those rows have doubled, and on the last of them.
    pub fn settles_at(&self, rows: u64) -> bool {
        let since = rows.saturating_sub(self.woke_at);
        (since > 1 && since.is_power_of_two()) || since == RECENT as u64
    }

    /// So many rows to come were shuffled with the latest, and so are `alike`. The more they are, the longer it waits.
    pub fn review_is_due(&mut self, rows: u64, alike: u64) -> bool {
        let wait = (rows / REVIEW_SHARE).clamp(REVIEW_ROWS.0, REVIEW_ROWS.1.max(alike / 2));
        let is_due = rows >= self.reviewed_at + wait;
        self.reviewed_at = if is_due { rows } else { self.reviewed_at };
        is_due
    }

    /// Looks at the `remembered` rows for what one row cannot show. `tainted` says that codes have been learnt.
    pub fn review(
        &mut self,
        context: &Context,
        champion: &mut Contender,
        remembered: &Rows,
        rows: u64,
        tainted: bool,
    ) -> Result<(), Error> {
        let survey = context.survey(remembered, champion.encoder.task);
        let has_grown = champion.review(&survey)?;
        self.succession.challenger().map(|challenger| challenger.review(&survey)).transpose()?;
        if (has_grown || tainted) && self.succession.is_open(rows, true) {
            self.succession.start(context, champion, Cause::Hindsight, remembered, rows)?;
        } else if self.succession.is_open(rows, false)
            && (std::mem::take(&mut champion.is_cramped) || survey.finds_stale(&champion.encoder, RECENT))
        {
            self.succession.start(context, champion, Cause::Stale, remembered, rows)?;
        }
        Ok(())
    }

    /// Whether a challenger should start from the latest rows. After a jump in the error it waits until
    /// those are all from after the jump.
    pub fn suspects_drift(&mut self, champion: &Contender, rows: u64) -> bool {
        let check = rows / RECENT as u64;
        if std::mem::replace(&mut self.checks, check) == check {
            return false;
        }
        let drifts = champion.tracker.drifts();
        let has_jumped = std::mem::replace(&mut self.is_alarmed, drifts > self.drifts);
        self.drifts = drifts;
        !self.is_alarmed
            && (has_jumped || champion.tracker.trails_experts())
            && self.succession.is_open(rows, has_jumped)
    }

    /// Takes note of a new champion.
    pub fn follow(&mut self, champion: &Contender) {
        (self.drifts, self.is_alarmed) = (champion.tracker.drifts(), false);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.succession.save(to);
        to.totals("marks", [self.surveyed, self.woke_at, self.reviewed_at, self.drifts, self.checks]);
        to.flag("has_varied", self.has_varied);
        to.flag("alarmed", self.is_alarmed);
    }

    pub fn load(
        from: &Reader<'_>,
        context: &Context,
        champion: &Contender,
        remembered: &Remembered,
    ) -> Result<Self, Error> {
        if !from.has("marks") {
            // A checkpoint of format 1.
            let differs =
                |row| remembered.latest().is_some_and(|latest| !context.schema.same_targets(latest, row));
            return Ok(Self {
                has_varied: remembered.iter().any(differs),
                drifts: champion.tracker.drifts(),
                checks: remembered.shown() / RECENT as u64,
                ..Self::default()
            });
        }
        let marks = from.totals("marks", 5)?;
        let [surveyed, woke_at, reviewed_at, drifts, checks] = std::array::from_fn(|at| marks[at]);
        let (has_varied, is_alarmed) = (from.flag("has_varied")?, from.flag("alarmed")?);
        let succession = Succession::load(from, context, champion)?;
        Ok(Self { succession, surveyed, woke_at, has_varied, reviewed_at, drifts, is_alarmed, checks })
    }
}
