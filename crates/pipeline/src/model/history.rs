//! How learning went, in a bounded number of stretches.

use learner::{Error, Reader, Step, Tally, Task, Writer};
use serde::Serialize;

const MOST_STRETCHES: usize = 48;

/// What happened over some consecutive rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Stretch {
    /// What was done with the rows of this stretch.
    pub tally: Tally,
    /// The units at its end.
    pub units: usize,
    /// Errors made before learning: the share of wrong classes, or the RMSE in the (first) target's units.
    pub error: f64,
}

/// What a learner did with one row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Decision {
    /// The row's number among all that were given, from 1.
    pub row: u64,
    /// Its [line](crate::Trainer::at_line), if that is known.
    pub line: Option<u64>,
    /// What was done. The error is in the (first) target's units.
    pub step: Step,
    /// The learner's units afterwards.
    pub units: usize,
}

/// Stretches of equal length, which doubles whenever there are too many.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct History {
    /// Here `error` is a sum of squares.
    stretches: Vec<Stretch>,
    length: u64,
    units: usize,
}

impl History {
    pub fn new(units: usize) -> Self {
        Self { stretches: Vec::new(), length: 1, units }
    }

    /// `unit` is the size of an error of 1.
    pub fn record(&mut self, step: &Step, unit: f64) {
        if self.stretches.last().is_none_or(|last| last.tally.rows() >= self.length) {
            if self.stretches.len() >= MOST_STRETCHES {
                self.stretches = self.stretches.chunks(2).map(joined).collect();
                self.length *= 2;
            }
            self.stretches.push(Stretch::default());
        }
        self.units = (self.units + step.grown).saturating_sub(step.pruned);
        if let Some(last) = self.stretches.last_mut() {
            last.tally.record(step);
            last.error += (step.error * unit).min(1e100).powi(2);
            last.units = self.units;
        }
    }

    pub fn units(&self) -> usize {
        self.units
    }

    /// Accounts for units that came or went between rows, as in finishing or starting again.
    pub fn resize(&mut self, units: usize) {
        if let Some(last) = self.stretches.last_mut() {
            last.tally.grown += units.saturating_sub(self.units) as u64;
            last.tally.pruned += self.units.saturating_sub(units) as u64;
            last.units = units;
        }
        self.units = units;
    }

    /// Adds the counts of a shard that was learnt elsewhere.
    pub fn append(&mut self, other: &Self) {
        self.stretches.extend(&other.stretches);
        if self.stretches.len() > MOST_STRETCHES {
            self.stretches = self.stretches.chunks(2).map(joined).collect();
        }
        self.length = self.length.max(other.length);
    }

    pub fn tally(&self) -> Tally {
        joined(&self.stretches).tally
    }

    pub fn stretches(&self, task: Task) -> Vec<Stretch> {
        let averaged = |stretch: &Stretch| {
            let mean = stretch.error / stretch.tally.rows().max(1) as f64;
            Stretch { error: if task == Task::Classify { mean } else { mean.sqrt() }, ..*stretch }
        };
        self.stretches.iter().map(averaged).collect()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        let counts = |&Stretch { tally, units, .. }: &Stretch| {
            [tally.skipped, tally.reserved, tally.learnt, tally.grown, tally.pruned, units as u64]
        };
        to.totals("counts", self.stretches.iter().flat_map(counts));
        to.reals("squared_errors", &self.stretches.iter().map(|stretch| stretch.error).collect::<Vec<_>>());
        to.bits("length", self.length);
        to.count("units", self.units);
    }

    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let errors = from.all_reals("squared_errors")?;
        let valid = errors.len() <= MOST_STRETCHES && errors.iter().all(|error| (0.0..1e250).contains(error));
        from.ensure("squared_errors", valid, "is out of range")?;
        let counts = from.totals("counts", 6 * errors.len())?;
        let stretch = |(counts, error): (&[u64], f64)| {
            let [skipped, reserved, learnt, grown, pruned] = std::array::from_fn(|at| counts[at]);
            Stretch {
                tally: Tally { skipped, reserved, learnt, grown, pruned },
                units: counts[5] as usize,
                error,
            }
        };
        let stretches = counts.chunks(6).zip(errors).map(stretch).collect();
        Ok(Self { stretches, length: from.total("length")?, units: from.count("units", i32::MAX as usize)? })
    }
}

fn joined(stretches: &[Stretch]) -> Stretch {
    stretches.iter().fold(Stretch::default(), |Stretch { tally: sum, error, .. }, next| Stretch {
        tally: Tally {
            skipped: sum.skipped + next.tally.skipped,
            reserved: sum.reserved + next.tally.reserved,
            learnt: sum.learnt + next.tally.learnt,
            grown: sum.grown + next.tally.grown,
            pruned: sum.pruned + next.tally.pruned,
        },
        units: next.units,
        error: error + next.error,
    })
}
