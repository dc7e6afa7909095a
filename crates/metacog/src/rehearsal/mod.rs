//! Learning by rehearsal: remember a sample of the rows, practise on it, and keep only what pays.
//!
//! The controller decides when a [`Rehearse`] network takes a step, gains a unit or loses one. It
//! judges a network by its loss on the n remembered rows, in nats, plus a price for its size:
//!
//! ```text
//! n · loss + simplicity · (1 + n / 5000) · Σ over units (2 + min(parts, 8) / 2)
//! ```
//!
//! The price rises with n, because on a long stream even a useless gain is significant.

mod consolidate;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::rehearsal::{Appraisal, BATCH, Pace, Parts, Rehearse};
use learner::{
    Action, Error, Learner, MAX_CLASSES, Model, Predictor, Random, Reader, Sample, Step, Target, Task,
    Writer, require,
};
use serde::{Deserialize, Serialize};

use crate::rows::{Reservoir, Samples};

/// The most new rows in a batch. The rest of it is remembered rows.
const FRESH: usize = 8;
/// Rows tried as the place for a new unit.
const CANDIDATES: usize = 6;

/// The rows on which a unit is judged while others can still take over its work.
const PANEL: usize = 1024;
/// Fills a place that no row has taken yet.
const NO_ROW: Sample<'static> = Sample { x: &[], y: Target::Class(0), weight: 0.0 };

/// The settings of [`Rehearsal`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RehearsalConfig {
    /// The most rows remembered.
    pub memory: usize,
    /// Multiplies the loss that each unit and each of its parts must save to stay.
    pub simplicity: f64,
}

impl Default for RehearsalConfig {
    fn default() -> Self {
        Self { memory: 8000, simplicity: 1.0 }
    }
}

/// A network under the control of rehearsal.
#[derive(Debug, Clone)]
pub struct Rehearsal<N> {
    network: N,
    config: RehearsalConfig,
    memory: Reservoir,
    /// The latest rows. Every row is in one batch, whether or not it is remembered.
    latest: Samples,
    /// How many of those have not been in a batch yet.
    waiting: usize,
    random: Random,
    seen: u64,
    next_review: u64,
    /// For each class, whether a row of it has come.
    met: Vec<bool>,
    appraisals: Vec<Appraisal>,
}

impl<N: Rehearse> Rehearsal<N> {
    /// Puts `network` under control. The seed decides which rows are remembered and rehearsed.
    pub fn new(network: N, config: RehearsalConfig, seed: u64) -> Result<Self, Error> {
        require::that("memory", config.memory, config.memory >= BATCH, format_args!("at least {BATCH}"))?;
        require::within("simplicity", config.simplicity, 0.0..=1000.0)?;
        require::fits_in_memory("memory", Samples::reals(config.memory, network.shape()))?;
        let (shape, mut random) = (network.shape(), Random::new(seed));
        Ok(Self {
            network,
            config,
            memory: Reservoir::new(shape, config.memory, random.bits()),
            latest: Samples::new(shape, FRESH),
            waiting: 0,
            random,
            seen: 0,
            next_review: 16,
            met: vec![false; MAX_CLASSES],
            appraisals: Vec::new(),
        })
    }

    /// The network.
    pub fn network(&self) -> &N {
        &self.network
    }

    /// n.
    fn evidence(&self) -> f64 {
        self.memory.rows().len().max(1) as f64
    }

    /// The price of one nat of size, in nats a row.
    fn tariff(&self) -> f64 {
        self.config.simplicity * (1.0 / self.evidence() + 1.0 / 5000.0)
    }

    fn price(&self, unit: &Appraisal) -> f64 {
        self.tariff() * (2.0 + 0.5 * unit.parts.min(8) as f64)
    }

    /// The number of units that the rows seen so far can support.
    fn cap(&self) -> usize {
        let shape = self.network.shape();
        let classes = if shape.task == Task::Classify { shape.outputs } else { 0 };
        ((0.5 * (self.seen as f64).sqrt()) as usize).max(2 * classes).max(4).min(self.network.room())
    }

    /// One step on the `fresh` latest rows and random remembered ones.
    fn step(&mut self, fresh: usize) {
        let pace = Pace { rate: 1.0, evidence: self.evidence(), parts: Parts::Free };
        let mut batch = [NO_ROW; BATCH];
        let latest = self.latest.iter().skip(self.latest.len().saturating_sub(fresh));
        let fresh = batch.iter_mut().zip(latest).map(|(place, row)| *place = row).count();
        let drawn = draw(self.memory.rows(), &mut self.random, &mut batch[fresh..]);
        self.network.rehearse(&batch[..fresh + drawn], pace);
    }

    /// Tries a unit at a few rows, each the worst predicted of a random batch.
    fn grow(&mut self) -> bool {
        let rows = self.memory.rows();
        let (mut candidates, mut batch) = ([NO_ROW; CANDIDATES], [NO_ROW; BATCH]);
        let mut found = 0;
        for _ in 0..CANDIDATES {
            let drawn = draw(rows, &mut self.random, &mut batch);
            if let Some((row, _)) = self.network.worst(&batch[..drawn]).filter(|&(_, error)| error > 0.01) {
                candidates[found] = batch[row];
                found += 1;
            }
        }
        self.network.grow_best(&candidates[..found], &mut spread(rows, 512))
    }

    /// Appraises the units on up to `most` rows, and returns the loss plus the price of them all.
    fn appraise(&mut self, most: usize) -> f64 {
        let loss = self.network.appraise(&mut spread(self.memory.rows(), most), &mut self.appraisals);
        loss + self.appraisals.iter().map(|unit| self.price(unit)).sum::<f64>()
    }

    /// By the last appraisal, the unit that gains least over its price, and that gain.
    fn weakest(&self, eligible: impl Fn(usize, &Appraisal) -> bool) -> Option<(usize, f64)> {
        let units = self.appraisals.iter().enumerate();
        units
            .filter(|&(index, unit)| unit.worth.is_finite() && eligible(index, unit))
            .map(|(index, unit)| (index, unit.worth - self.price(unit)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Removes the weakest unit of at least `age` steps, if it does not pay its price on `most` rows.
    fn prune(&mut self, age: usize, most: usize) -> bool {
        self.appraise(most);
        let weakest = self.weakest(|_, unit| unit.age >= age).filter(|&(_, gain)| gain < 0.0);
        weakest.inspect(|&(unit, _)| self.network.remove(unit)).is_some()
    }
}

/// Fills `places` with random rows, if there are any, and returns how many it filled.
fn draw<'a>(rows: &'a Samples, random: &mut Random, places: &mut [Sample<'a>]) -> usize {
    let count = rows.len();
    places.iter_mut().map_while(|place| rows.get(random.below(count)).map(|row| *place = row)).count()
}

/// Up to `most` rows, evenly spaced, since a memory that is not yet full is in the order of arrival.
fn spread(rows: &Samples, most: usize) -> impl Iterator<Item = Sample<'_>> {
    let count = rows.len().min(most);
    (0..count).filter_map(move |index| rows.get(index * rows.len() / count))
}

impl<N: Rehearse> Predictor for Rehearsal<N> {
    learner::predict_with!(network);
}

impl<N: Rehearse> Learner for Rehearsal<N> {
    /// Remembers the row, adds a unit if its class is new, and rehearses. Now and then, ever less often,
    /// it removes a unit that does not pay and tries a new one.
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.shape().check(sample)?;
        let known = self.shape().outputs;
        (known..self.shape().outputs_after(sample.y)).for_each(|_| self.network.add_class());
        let error = self.network.assess(sample).error;
        self.memory.offer(sample);
        self.latest.push(sample);
        self.seen += 1;

        let (error, first) = match sample.y {
            Target::Class(class) => {
                (if class < known { error } else { 1.0 }, !core::mem::replace(&mut self.met[class], true))
            }
            Target::Values(_) => (error, self.seen <= 2),
        };
        // A unit of the usual breadth would swamp units that have had time to sharpen.
        let grew = first
            && if self.seen < 200 {
                self.network.grow(sample)
            } else {
                self.network.grow_best(&[sample], &mut spread(self.memory.rows(), 512))
            };
        let mut step = Step::new(if grew { Action::Grew } else { Action::Updated }, error);

        self.waiting += 1;
        // The longer the stream, the less each new row can teach.
        let due = if self.seen > 16_000 { FRESH } else { (1 + self.seen as usize / 64).min(FRESH / 2) };
        if self.waiting >= due {
            let fresh = core::mem::take(&mut self.waiting);
            self.step(fresh);
        }
        if self.seen >= self.next_review {
            self.next_review = self.seen + (16 + self.seen / 40).min(1000);
            step.pruned += usize::from(self.prune(100, PANEL));
            step.grown += usize::from(self.units() < self.cap() && self.grow());
        }
        Ok(step)
    }

    fn finish(&mut self) {
        if !self.memory.rows().is_empty() {
            self.consolidate();
        }
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        require::fits_in_memory("memory", Samples::reals(self.config.memory, self.shape().widened(count)?))?;
        self.network.add_inputs(count)?;
        self.memory.add_inputs(count);
        self.latest.add_inputs(count);
        Ok(())
    }

    fn model(&self) -> Box<dyn Model> {
        self.network.model()
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.network.save(&mut to.section("network"));
        self.memory.save(&mut to.section("memory"));
        self.latest.save(&mut to.section("latest"));
        self.random.save(&mut to.section("random"));
        to.count("waiting", self.waiting);
        to.bits("seen", self.seen);
        to.bits("next_review", self.next_review);
        to.counts("met", self.met.iter().take(self.shape().outputs).map(|&met| met.into()));
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.network.restore(&from.section("network"))?;
        let shape = self.shape();
        self.memory.restore(&from.section("memory"), shape)?;
        self.latest.restore(&from.section("latest"), shape)?;
        self.random = Random::load(&from.section("random"))?;
        self.waiting = from.count("waiting", FRESH - 1)?;
        self.seen = from.total("seen")?;
        self.next_review = from.total("next_review")?;
        for (met, saved) in self.met.iter_mut().zip(from.counts("met", shape.outputs, 1)?) {
            *met = saved == 1;
        }
        Ok(())
    }
}
