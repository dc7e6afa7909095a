//! Whether a challenger should replace a champion, judged on rows that neither has seen.
//!
//! Both predict each row before they learn it. With losses a for the champion and b for the
//! challenger, the challenger wins a round of rows if
//!
//! ```text
//! Σ (a − b) > margin · Σ a        and        Σ (a − b) > 2 √Σ (a − b)²
//! ```
//!
//! The second test is a paired one, which no handful of rows can pass. Two rounds running win the contest.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Writer};

/// A champion has more to lose the more it has learnt, so a round is this share of its rows, within bounds.
const ROUND_SHARE: u64 = 40;
const ROUND_ROWS: (u64, u64) = (50, 2000);
/// Standard errors by which the challenger must lead in a round.
const SIGNIFICANCE: f64 = 2.0;
const WINS_NEEDED: u64 = 2;
/// A challenger goes after this many rounds without progress, or this many in all.
const PATIENCE: u64 = 3;
const MOST_ROUNDS: u64 = 20;
/// Progress is a round in which its loss, over the champion's, falls to this share of its best so far.
const PROGRESS: f64 = 0.95;

/// The score so far.
#[derive(Debug, Clone, PartialEq)]
pub struct Contest {
    margin: f64,
    round_rows: u64,
    rows: u64,
    wins: u64,
    /// Σ a, Σ (a − b) and Σ (a − b)² in this round.
    sums: [f64; 3],
    /// The least Σ b / Σ a of a round, and the rounds since.
    best_ratio: f64,
    stalled: u64,
    /// The mean of a − b in the last round.
    lead: f64,
}

/// How a contest ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Winner {
    /// The challenger is dropped.
    Champion,
    /// The challenger takes over.
    Challenger,
}

impl Contest {
    /// A contest against a champion that has learnt `age` rows, to be won by the share `margin` of its loss.
    pub fn new(age: u64, margin: f64) -> Self {
        let round_rows = (age / ROUND_SHARE).clamp(ROUND_ROWS.0, ROUND_ROWS.1);
        Self {
            margin,
            round_rows,
            rows: 0,
            wins: 0,
            sums: [0.0; 3],
            best_ratio: f64::MAX,
            stalled: 0,
            lead: 0.0,
        }
    }

    /// Whether the challenger won the last round.
    pub fn is_promising(&self) -> bool {
        self.wins > 0
    }

    /// The loss that the challenger saved on a row of the last round, on average.
    pub fn lead(&self) -> f64 {
        self.lead
    }

    /// Counts one row's losses, and names the winner if that ends the contest.
    pub fn record(&mut self, champion: f64, challenger: f64) -> Option<Winner> {
        let [champion, challenger] = [champion, challenger].map(|loss| loss.min(1e100));
        let lead = champion - challenger;
        self.sums.iter_mut().zip([champion, lead, lead * lead]).for_each(|(sum, term)| *sum += term);
        self.rows += 1;
        if !self.rows.is_multiple_of(self.round_rows) {
            return None;
        }
        let [loss, lead, squares] = core::mem::take(&mut self.sums);
        self.lead = lead / self.round_rows as f64;
        let won = lead > self.margin * loss && lead > SIGNIFICANCE * squares.sqrt();
        self.wins = if won { self.wins + 1 } else { 0 };
        let ratio = ((loss - lead) / loss.max(1e-100)).min(1e100);
        self.stalled = if won || ratio < PROGRESS * self.best_ratio { 0 } else { self.stalled + 1 };
        self.best_ratio = self.best_ratio.min(ratio);
        let is_spent = self.stalled >= PATIENCE || (!won && self.rows / self.round_rows >= MOST_ROUNDS);
        if self.wins >= WINS_NEEDED { Some(Winner::Challenger) } else { is_spent.then_some(Winner::Champion) }
    }

    /// Writes the score.
    pub fn save(&self, to: &mut Writer<'_>) {
        to.totals("counts", [self.round_rows, self.rows, self.wins, self.stalled]);
        to.reals("sums", &self.sums);
        to.reals("margin_ratio_lead", &[self.margin, self.best_ratio, self.lead]);
    }

    /// Reads what [`Contest::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let (counts, sums) = (from.totals("counts", 4)?, from.reals("sums", 3)?);
        let reals = from.reals("margin_ratio_lead", 3)?;
        let (round_rows, sums) = (counts[0].max(1), [sums[0], sums[1], sums[2]]);
        Ok(Self {
            margin: reals[0],
            round_rows,
            rows: counts[1],
            wins: counts[2],
            stalled: counts[3],
            sums,
            best_ratio: reals[1],
            lead: reals[2],
        })
    }
}
