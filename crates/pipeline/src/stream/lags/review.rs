//! Looking through the log for lags.

use std::time::Duration;

use learner::Task;

use super::arx::{Arx, standard};
use super::log::{Log, PAST_TARGETS};
use super::selection::Selection;
use crate::columns::schema::Schema;
use crate::limits::MAX_LAG;
use crate::registry::InputRange;
use crate::{Error, Lag, Scale};

/// The fewest rows that a review needs, beyond one for each input.
const FEWEST_ROWS: usize = 20;

/// The most cells of candidates in a review, and the most classes that they are tried on.
const MOST_CELLS: usize = 1_000_000;
const MOST_CLASSES: usize = 8;

/// More than a review takes for each cell of its candidates, and for each row that a linear model then learns.
const CELL_EFFORT: Duration = Duration::from_nanos(150);
const ROW_EFFORT: Duration = Duration::from_micros(20);

/// Errors that follow one another this closely come from a series.
const SERIAL: f64 = 0.5;

/// Lags are tried if they leave a linear model less than this share of its squared error.
const WORTH_TRYING: f64 = 0.85;
/// Lags in use give way to those that leave less than this share, since the new ones were fitted to these very rows,
/// and their learner will know no others.
const WORTH_REPLACING: f64 = 0.7;

/// The candidates are the present inputs, the lags, the lags' squares, and the past targets.
pub(super) struct Review {
    /// The inputs of numbers that vary, at each lag from 0, with their scales.
    lags: Vec<(Lag, Scale)>,
    /// How many of those are present inputs, which have been taken.
    present: usize,
    target_scales: Vec<Scale>,
    selection: Selection,
}

impl Review {
    /// A generous guess at the time of one, for so many inputs that are `numbers`.
    pub fn effort(log: &Log, numbers: usize) -> Duration {
        let (rows, lags) = (log.labelled().count(), numbers * (MAX_LAG.min(log.len() / 5) + 1));
        CELL_EFFORT * (2 * rows * lags).min(MOST_CELLS) as u32 + ROW_EFFORT * rows as u32
    }

    /// Of the inputs that are `numbers`, for a task with so many `classes`.
    pub fn of(log: &Log, numbers: &[usize], task: Task, classes: usize) -> Option<Self> {
        let scale_of = |rows: &mut dyn Iterator<Item = usize>, column: usize| {
            Scale::fit(
                rows.map(|at| log.stored(at)[column]).filter(|cell| !cell.is_nan()).collect(),
                InputRange::Standard,
            )
        };
        let inputs =
            numbers.iter().map(|&input| (input, scale_of(&mut (0..log.len()).rev().take(2000), input)));
        let inputs: Vec<_> = inputs.filter(|(_, scale)| scale.spread > 0.0).collect();
        let longest = MAX_LAG.min(log.len() / 5);
        let lags: Vec<_> = (0..=longest)
            .flat_map(|rows| inputs.iter().map(move |&(input, scale)| (Lag { input, rows }, scale)))
            .collect();
        let rows: Vec<_> = log
            .labelled()
            .rev()
            .take(MOST_CELLS / (2 * lags.len()).max(1))
            .filter(|&at| at >= longest)
            .collect();
        if rows.len() < FEWEST_ROWS + inputs.len() {
            return None;
        }

        let value = |&(lag, scale): &(Lag, Scale), at: usize| {
            standard(log.lagged(at, log.stored(at), lag), scale, false)
        };
        let mut candidates: Vec<_> =
            lags.iter().flat_map(|lag| rows.iter().map(move |&at| value(lag, at))).collect();
        candidates.extend_from_within(..);
        candidates[lags.len() * rows.len()..].iter_mut().for_each(|cell| *cell *= *cell);
        let columns = log.target_columns();
        let target_scales: Vec<_> =
            columns.clone().map(|column| scale_of(&mut rows.iter().copied(), column)).collect();
        let mut targets = Vec::new();
        if task == Task::Classify {
            for class in 0..classes.min(MOST_CLASSES) {
                targets.extend(rows.iter().map(|&at| f64::from(Schema::class(log.stored(at)) == class)));
            }
        } else {
            for (column, &scale) in columns.zip(&target_scales) {
                targets.extend(rows.iter().map(|&at| standard(log.stored(at)[column], scale, true)));
            }
            for (past, &scale) in (0..PAST_TARGETS * target_scales.len()).zip(target_scales.iter().cycle()) {
                candidates.extend(rows.iter().map(|&at| standard(log.past_targets(at)[past], scale, true)));
            }
        }
        let mut selection = Selection::new(rows.len(), candidates, targets);
        (0..inputs.len()).for_each(|input| selection.take(input));
        Some(Self { lags, present: inputs.len(), target_scales, selection })
    }

    /// Whether neighbouring rows are alike, beyond what their inputs explain.
    pub fn is_serial(&self) -> bool {
        self.selection.serial_correlation() > SERIAL
    }

    /// A linear model that has been through the log, if the past helps one.
    pub fn arx(&self, log: &Log, uses_targets: bool) -> Result<Option<Arx>, Error> {
        let mut selection = self.selection.clone();
        let past_targets = if uses_targets { PAST_TARGETS * self.target_scales.len() } else { 0 };
        (0..past_targets).for_each(|past| selection.take(2 * self.lags.len() + past));
        let chosen = selection.choose(self.present..self.lags.len());
        if selection.squares() >= WORTH_TRYING * self.selection.squares() {
            return Ok(None);
        }
        let (lags, mut scales): (Vec<_>, Vec<_>) =
            (0..self.present).chain(chosen).map(|at| self.lags[at]).unzip();
        scales.extend(&self.target_scales);
        let mut arx = Arx::new(lags, scales, uses_targets)?;
        log.labelled().try_for_each(|at| arx.learn(log, at))?;
        Ok(Some(arx))
    }

    /// Lags for a learner, if they do clearly better than the `present` ones, or than none. If a learner is to
    /// start `anew` in any case, they need only do better than the present ones, which were chosen on fewer rows.
    pub fn better_lags(mut self, present: &[Lag], anew: bool) -> Option<Vec<Lag>> {
        // With these taken, the square of a lag cannot stand in for a curve in the present input.
        let count = self.lags.len();
        (0..self.present).for_each(|input| self.selection.take(count + input));
        let mut so_far = self.selection.clone();
        for at in (0..count).filter(|&at| present.contains(&self.lags[at].0)) {
            [at, count + at].into_iter().for_each(|candidate| so_far.take(candidate));
        }
        let mut lags: Vec<_> = self
            .selection
            .choose(self.present..2 * count)
            .into_iter()
            .map(|at| self.lags[at % count].0)
            .collect();
        lags.sort_unstable();
        lags.dedup();
        let share = match (present, anew) {
            ([], _) => WORTH_TRYING,
            (_, true) => 1.0,
            (_, false) => WORTH_REPLACING,
        };
        (self.selection.squares() < share * so_far.squares()).then_some(lags)
    }
}
