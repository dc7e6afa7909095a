//! What to do with each row, and when to review or rebuild.

use core::time::Duration;

use learner::gain::{GainNetwork, shortfall, slack};
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{
    Action, Error, HeldOut, Learner, Model, Predictor, Random, Reader, Sample, Shape, Step, Writer, require,
};

use super::GainConfig;
use super::challenge::Challenger;
use super::config::{BLOCK_SHARE, Limits, Shares};
use super::memory::{Memory, stream};
use super::pooling::Centres;
use super::review::{Review, least_gain};
use crate::contest::Winner;
use crate::predictions::Predictions;

/// Once the memory is full, one new row in this many is remembered, at the least, so that it follows the stream.
const TURNOVER: u64 = 8;

/// Rebuilds are this factor apart, so that the earlier ones cost a third of the last in all. Up to `CHEAP_ROWS`
/// they cost little and the metric is still unsure, so there is one at each doubling.
const REBUILD_RATIO: u64 = 4;
const CHEAP_ROWS: u64 = 1000;

/// A block has a row for this many units, so that its solve costs about as much as its sums. A small network's
/// block is still long enough for matrix products to pay.
const UNITS_PER_BLOCK_ROW: usize = 2;
const SHORT_BLOCK: usize = 16;
/// A chunk of this many of the longest blocks spreads the caller's own costs.
const BLOCKS_PER_CHUNK: usize = 4;

/// A loss this many times the expected is an outlier. It ends a block that has `OUTLIER_ROWS` rows, and one for
/// each `SQUARED_UNITS_PER_ROW` of the squared units, since the solve costs their cube.
const OUTLIER: f64 = 12.0;
const OUTLIER_ROWS: usize = 8;
const SQUARED_UNITS_PER_ROW: usize = 2000;

/// Drift is a loss since the last review of this many times the expected, as in a CUSUM test. The threshold on
/// the excess is the expected loss of this share of a review period.
const DRIFT_RATIO: f64 = 1.5;
const DRIFT_THRESHOLD: f64 = 0.125;
/// The expected loss is at least this share of the least gain: after a faultless record, one mistake is no drift.
const LEAST_EXPECTED: f64 = 0.2;
/// A review costs in proportion to the memory, so two are at least one part in this many of it apart.
const REVIEW_GAP: u64 = 8;

/// After an input is added, high errors call for a review this many rows later, when a test can show that it
/// matters, and at each doubling of those. Past one part in `NEW_INPUT_SPAN` of the memory, the usual reviews do.
const NEW_INPUT_ROWS: u64 = 200;
const NEW_INPUT_SPAN: u64 = 4;

/// A class with no more rows than this is young: too few for a review to draw one of them as a candidate.
const YOUNG_CLASS: usize = 16;
/// A young class cuts the length of a block by this factor.
const YOUNG_HASTE: usize = 16;
/// The novelty criterion: a badly predicted row gets a unit on trust if no unit fires on it above this. For a
/// young class, only a unit almost on the row stands in the way.
const NOVEL: f64 = 0.05;
const NOVEL_IF_YOUNG: f64 = 0.9;

/// About twice what a job takes. Choosing the network's form takes the first time for each row, or if that is less the
/// second for the root of the rows. Then each unit takes so long for each row, and more for each output or four inputs.
const PILOT_EFFORT: (Duration, Duration) = (Duration::from_micros(400), Duration::from_millis(5));
const UNIT_NANOS: (u64, u64) = (400, 20);

/// What a row may set off that takes much longer than the row.
#[derive(Debug, Clone, Copy)]
enum Job {
    Rebuild,
    Review,
    EndContest(Winner),
}

/// Wraps a [`GainNetwork`] into a [`Learner`]. The [module](super) describes how.
#[derive(Debug, Clone)]
pub struct GainController<N> {
    pub(super) network: N,
    pub(super) config: GainConfig,
    pub(super) centres: Centres,
    pub(super) limits: Limits,
    pub(super) shares: Shares,
    pub(super) challenger: Option<Box<Challenger<N>>>,
    seed: u64,
    pub(super) random: Random,
    pub(super) memory: Memory,
    pub(super) predictions: Predictions,
    /// The number of rows, at the end of the memory, that wait for their block to fill.
    pub(super) waiting: usize,
    /// The number of rows seen in all, and when the last review and the last rebuild were held.
    pub(super) seen: u64,
    reviewed: u64,
    pub(super) rebuilt: u64,
    /// The number of rows seen when an input was added, while that is recent.
    widened: Option<u64>,
    /// The loss on new rows since the last review, and what one row was then expected to add.
    loss_since_review: f64,
    expected_loss: f64,
    /// What [`Learner::begin`] has left to do.
    job: Option<Job>,
    /// Room for one row's outputs.
    pub(super) outputs: Vec<f64>,
    /// Room for the slots that a block tries, and for those of them that have something to teach.
    tried: Vec<usize>,
    wanting: Vec<usize>,
}

impl<N: GainNetwork + Clone + 'static> GainController<N> {
    /// Takes charge of a network that has learnt nothing yet.
    pub fn new(network: N, config: GainConfig, seed: u64) -> Result<Self, Error> {
        let shape = network.shape();
        let limits = config.limits(&network, shape.outputs, Shares::WHOLE)?;
        Ok(Self {
            network,
            config,
            centres: Centres::Rows,
            limits,
            shares: Shares::WHOLE,
            challenger: None,
            seed,
            random: Random::new(seed),
            memory: Memory::new(shape, limits.rows + limits.block),
            predictions: Predictions::new(shape, limits.records),
            waiting: 0,
            seen: 0,
            reviewed: 0,
            rebuilt: 0,
            widened: None,
            loss_since_review: 0.0,
            expected_loss: 0.0,
            job: None,
            outputs: vec![0.0; shape.outputs],
            tried: Vec::new(),
            wanting: Vec::new(),
        })
    }

    /// Centres every unit on the mean of five remembered rows with different inputs, so that the model
    /// holds no training row. With fewer such rows there are no units, and none is ever added on trust.
    ///
    /// Call it before learning, and again before [`Learner::restore`]: it is not saved. A saved
    /// learner, unlike its model, still holds the remembered rows.
    #[must_use]
    pub fn with_pooled_centres(self) -> Self {
        Self { centres: Centres::Pooled, ..self }
    }

    /// The network as it now stands.
    pub fn network(&self) -> &N {
        &self.network
    }

    /// As [`Learner::understudy`].
    #[must_use]
    pub fn without_rows(&self) -> Self {
        Self {
            network: self.network.clone(),
            challenger: None,
            random: self.random.clone(),
            memory: Memory::new(self.shape(), self.limits.rows + self.limits.block),
            predictions: self.predictions.clone(),
            waiting: 0,
            outputs: self.outputs.clone(),
            tried: Vec::new(),
            wanting: Vec::new(),
            ..*self
        }
    }

    /// Refuses rows that cannot be learnt, or whose classes would not fit in the memory limit.
    fn check(&self, rows: &[Sample<'_>]) -> Result<(), Error> {
        let shape = self.shape();
        rows.iter().try_for_each(|&row| shape.check(row))?;
        match rows.iter().map(|row| shape.outputs_after(row.y)).max() {
            Some(outputs) if outputs > shape.outputs => {
                self.config.limits(&self.network, outputs, Shares::WHOLE).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Adds classes up to `outputs`, and gives up units if the memory limit then calls for it.
    fn make_room(&mut self, outputs: usize) -> Result<(), Error> {
        let known = self.shape().outputs;
        if outputs > known {
            self.drop_challenger();
            // A class that does not fit in a part of the limit ends the loan.
            self.share_out(self.shares, outputs).or_else(|_| self.share_out(Shares::WHOLE, outputs))?;
            (known..outputs).for_each(|_| self.network.add_class());
            self.predictions = self.predictions.widened(self.shape(), self.limits.records);
            self.outputs = vec![0.0; outputs];
        }
        Ok(())
    }

    /// Keeps to the limits that `shares` give for so many `outputs`. After an error nothing has changed.
    pub(super) fn share_out(&mut self, shares: Shares, outputs: usize) -> Result<(), Error> {
        let limits = self.config.limits(&self.network, outputs, shares)?;
        self.keep_to(limits);
        self.shares = shares;
        Ok(())
    }

    /// Rows beyond the limits retire into the network's sums, and units beyond them go.
    fn keep_to(&mut self, limits: Limits) {
        if limits.rows != self.limits.rows {
            // If the sums cannot be solved, the next block finds the same.
            _ = self.waiting > 0 && self.learn_block();
            self.retire_all_but(limits.rows, 0.0);
            self.memory.set_capacity(limits.rows + limits.block);
            (self.tried, self.wanting) = Default::default();
        }
        if self.units() > limits.units {
            self.network.prune_worst(0.0, limits.units);
        }
        if limits.records != self.limits.records {
            self.predictions = self.predictions.widened(self.shape(), limits.records);
        }
        self.limits = limits;
    }

    /// Whether no row has left the memory, so that a rebuild would lose nothing.
    fn remembers_all(&self) -> bool {
        self.seen == self.memory.len() as u64 && self.memory.len() <= self.limits.rows
    }

    fn remember(&mut self, sample: Sample<'_>) {
        self.memory.push(sample);
        self.seen += 1;
        self.waiting += 1;
    }

    /// Ends the wait of the latest rows: they take their places in the memory, and others may retire.
    fn settle(&mut self) {
        let (all, keep) = (self.memory.len(), self.limits.rows);
        self.memory.shuffle_in(all - core::mem::take(&mut self.waiting)..all.min(keep), self.seed);
        self.retire_all_but(keep, (keep as f64 / self.seen as f64).max(1.0 / TURNOVER as f64));
    }

    /// Leaves `keep` rows. Each of the later ones has this `chance` to take the place of another.
    fn retire_all_but(&mut self, keep: usize, chance: f64) {
        let all = self.memory.len();
        if all > keep {
            self.memory.sift(keep, chance, &mut self.random);
            let leaving =
                (keep..all).filter(|&slot| self.memory.counted[slot]).map(|slot| self.memory.get(slot));
            self.network.retire(&mut leaving.clone());
            self.challenger.iter_mut().for_each(|challenger| challenger.network.retire(&mut leaving.clone()));
            self.memory.truncate(keep);
        }
    }

    /// The row counts at which rebuilds are due: the size of the memory, a quarter of it, and so on down.
    fn rebuilds(&self) -> impl Iterator<Item = u64> + use<N> {
        core::iter::successors(self.remembers_all().then_some(self.limits.rows as u64), |&rows| {
            (rows > 1).then_some(rows / if rows > CHEAP_ROWS { REBUILD_RATIO } else { 2 })
        })
    }

    /// Learns a checked row.
    fn take(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.begin_checked(sample).map(|step| self.complete(step))
    }

    fn begin_checked(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        let (units, known) = (self.units(), self.shape().outputs);
        self.make_room(self.shape().outputs_after(sample.y))?;
        self.remember(sample);
        self.network.predict(sample.x, &mut self.outputs)?;
        let error = sample.y.error(&self.outputs[..known]);
        if known == self.outputs.len() {
            self.predictions.push(&self.outputs, sample.y);
        }
        let loss = shortfall(sample.y, &mut self.outputs);
        self.loss_since_review += loss;
        let winner = self.score_challenger(sample, loss)?;

        self.job = if self.rebuilds().any(|due| due == self.seen) {
            Some(Job::Rebuild)
        } else if let Some(winner) = winner {
            Some(Job::EndContest(winner))
        } else if self.block_is_full() || self.is_outlier(loss) {
            // Sums that cannot be solved are counted afresh at once.
            (!self.learn_block() || self.review_is_due()).then_some(Job::Review)
        } else {
            None
        };
        let action = match (loss > 0.0, self.waiting > 0 && self.job.is_none()) {
            (false, _) => Action::Skipped,
            (true, true) => Action::Reserved,
            (true, false) => Action::Updated,
        };
        Ok(Step::new(action, error).resized(units, self.units()))
    }

    fn job_effort(&self) -> Duration {
        let (rows, Shape { inputs, outputs, .. }) = (self.memory.len() as u32, self.shape());
        let unit = Duration::from_nanos(UNIT_NANOS.0 + UNIT_NANOS.1 * (inputs / 4 + outputs) as u64);
        (PILOT_EFFORT.0 * rows).min(PILOT_EFFORT.1 * rows.isqrt()) + unit * rows * self.units() as u32
    }

    /// A row that is far worse than usual ends a long block early, since the rows may have moved.
    fn is_outlier(&self, loss: f64) -> bool {
        let fewest = OUTLIER_ROWS.max(self.units().pow(2) / SQUARED_UNITS_PER_ROW);
        self.waiting >= fewest && loss > OUTLIER * self.expected_loss
    }

    /// A block spreads the cost of one solve over many rows, but is short next to the rows seen.
    /// A new class ends it early, at its first, second, fourth... row.
    fn block_is_full(&self) -> bool {
        let longest = (self.seen as usize / BLOCK_SHARE).min(self.limits.block);
        let length = (self.units() / UNITS_PER_BLOCK_ROW).max(SHORT_BLOCK).min(longest);
        let class_size = self.memory.class_size(self.memory.len() - 1);
        let is_young = class_size.is_some_and(|size| size <= YOUNG_CLASS && size.is_power_of_two());
        self.waiting >= if is_young { length / YOUNG_HASTE } else { length }
    }

    /// Learns the waiting rows, and any of as many older skipped rows that are no longer right.
    /// Returns whether the network could solve for its weights.
    pub(super) fn learn_block(&mut self) -> bool {
        let Self { network, memory, random, tried, wanting, .. } = self;
        let (all, older) = (memory.len(), memory.len() - self.waiting);
        for slots in [&mut *tried, &mut *wanting] {
            slots.clear();
            slots.reserve_exact(2 * self.limits.block);
        }
        tried.extend((0..self.waiting.min(older)).map(|_| random.below(older)));
        tried.sort_unstable();
        tried.dedup();
        tried.retain(|&slot| !memory.counted[slot]);
        tried.extend(older..all);

        // The neediest new row is the worst predicted, of a young class if there is one.
        let (mut index, mut neediest) = (0, None);
        network.predict_each(&mut tried.iter().map(|&slot| memory.get(slot)), &mut |y, outputs| {
            let slot = tried[index];
            index += 1;
            if slack(y, outputs) < 0.0 {
                wanting.push(slot);
                let loss = shortfall(y, outputs);
                if slot >= older && loss > self.expected_loss {
                    let is_young = memory.class_size(slot).is_some_and(|size| size <= YOUNG_CLASS);
                    let need = Some((is_young, loss, slot));
                    if need > neediest {
                        neediest = need;
                    }
                }
            }
        });

        // A review may be far off, so that row gets a unit now if no unit can serve it.
        let may_grow = self.centres == Centres::Rows && network.units() < self.limits.units;
        if let Some((is_young, _, slot)) = neediest.filter(|_| may_grow) {
            let row = memory.get(slot);
            if network.assess(row).familiarity < if is_young { NOVEL_IF_YOUNG } else { NOVEL } {
                network.grow_all(&[row]);
            }
        }

        let solved =
            wanting.is_empty() || network.update_all(&mut wanting.iter().map(|&slot| memory.get(slot)));
        wanting.iter().for_each(|&slot| memory.counted[slot] = true);
        if let Some(challenger) = &mut self.challenger {
            // One that cannot solve its sums falls behind, and loses.
            _ = challenger.network.update_all(&mut (older..all).map(|slot| memory.get(slot)));
        }
        self.settle();
        solved
    }

    /// The rows from one review to the next on a steady stream: until the rows that the network
    /// has learnt from double, or the memory turns over.
    fn review_period(&self) -> u64 {
        let capacity = self.limits.rows as u64;
        (self.rebuilt.min(capacity) + self.reviewed - self.rebuilt).min(TURNOVER * capacity)
    }

    /// Whether the rows since the last review were predicted clearly worse than expected.
    fn has_drifted(&self) -> bool {
        let since = (self.seen - self.reviewed) as f64;
        let allowance = DRIFT_RATIO * since + DRIFT_THRESHOLD * self.review_period() as f64;
        self.loss_since_review > allowance * self.expected_loss
    }

    fn review_is_due(&self) -> bool {
        let since = self.seen - self.reviewed;
        let is_affordable = since > self.memory.len() as u64 / REVIEW_GAP;
        let is_due = |widened: u64| {
            self.seen >= widened + NEW_INPUT_ROWS.max(2 * self.reviewed.saturating_sub(widened))
        };
        let misses_input = self.widened.is_some_and(is_due)
            && self.loss_since_review > DRIFT_RATIO * since as f64 * self.expected_loss;
        misses_input || (is_affordable && (since > self.review_period() || self.has_drifted()))
    }

    /// A challenger is of use only if `more_rows` are to come.
    fn review(&mut self, more_rows: bool) {
        let (drifted, rows) = (self.has_drifted(), self.memory.first(self.memory.len()));
        self.network.wake_inputs(&rows);
        let may_challenge = more_rows && self.shares == Shares::WHOLE;
        if (self.remembers_all() || may_challenge) && self.network.is_stale(&rows, self.limits.units, drifted)
        {
            if self.remembers_all() {
                self.rebuild();
                return;
            }
            self.start_contest();
        }
        self.converge();
    }

    /// Counts the remembered rows afresh, and grows and prunes. Sums that still cannot be solved are given up.
    pub(super) fn converge(&mut self) {
        if self.reviewer().converge() {
            self.close_review();
        } else {
            self.rebuild();
        }
    }

    /// Starts again from the memory alone. Returns a step for each row, in the order of the replay.
    fn rebuild(&mut self) -> Vec<Step> {
        self.settle();
        // Nothing of the state before may show through, or skipping earlier rebuilds would matter.
        self.random = stream(!self.seed, self.seen);
        let mut predictions = Predictions::new(self.shape(), self.limits.records);
        let steps = self.reviewer().replay(&mut predictions);
        (self.predictions, self.rebuilt) = (predictions, self.seen);
        self.close_review();
        steps
    }

    fn reviewer(&mut self) -> Review<'_, N> {
        let Self { network, memory, random, config, limits, .. } = self;
        Review::new(network, memory, random, config.unit_price, limits.units, self.centres)
    }

    fn close_review(&mut self) {
        self.widened.take_if(|widened| {
            self.seen.saturating_sub(*widened) > self.memory.len() as u64 / NEW_INPUT_SPAN
        });
        let least = LEAST_EXPECTED * least_gain(&self.memory, self.shape());
        (self.reviewed, self.loss_since_review, self.expected_loss) =
            (self.seen, 0.0, self.predictions.mean_loss().max(least));
    }

    /// Remembers `rows` and rebuilds once, in place of all that they would have set off.
    /// Their steps are the last of the replay.
    fn leap(&mut self, rows: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        let units = self.units();
        self.make_room(rows.iter().map(|row| self.shape().outputs_after(row.y)).max().unwrap_or(0))?;
        rows.iter().for_each(|&row| self.remember(row));
        let mut replay = self.rebuild();
        let (earlier, own) = replay.split_at_mut(self.memory.len() - rows.len());
        if let Some(first) = own.first_mut() {
            let grown = first.grown + earlier.iter().map(|step| step.grown).sum::<usize>();
            let pruned = first.pruned + earlier.iter().map(|step| step.pruned).sum::<usize>() + units;
            (first.grown, first.pruned) = (grown.saturating_sub(pruned), pruned.saturating_sub(grown));
        }
        steps.extend(&*own);
        Ok(())
    }
}

impl<N: GainNetwork + Clone + 'static> Learner for GainController<N> {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.check(&[sample])?;
        self.take(sample)
    }

    fn begin(&mut self, sample: Sample<'_>) -> Result<(Step, Duration), Error> {
        self.check(&[sample])?;
        let step = self.begin_checked(sample)?;
        Ok((step, self.job.map_or(Duration::ZERO, |_| self.job_effort())))
    }

    fn complete(&mut self, step: Step) -> Step {
        let units = self.units();
        match self.job.take() {
            None => return step,
            Some(Job::Rebuild) => drop(self.rebuild()),
            Some(Job::Review) => self.review(true),
            Some(Job::EndContest(winner)) => self.end_contest(winner),
        }
        step.resized(units, self.units())
    }

    fn understudy(&self) -> Option<Box<dyn Learner>> {
        Some(Box::new(self.without_rows()))
    }

    /// Skips the work that a rebuild later in the chunk would undo. The steps up to that rebuild
    /// then describe its replay, which takes the rows in an order of its own.
    fn learn_chunk(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.check(chunk)?;
        let last = self.rebuilds().find(|&due| due <= self.seen + chunk.len() as u64);
        let (leapt, rest) = chunk.split_at(last.map_or(0, |due| due.saturating_sub(self.seen) as usize));
        if !leapt.is_empty() {
            self.leap(leapt, steps)?;
        }
        let first = steps.len();
        rest.iter().try_for_each(|&sample| self.take(sample).map(|step| steps.push(step)))?;
        let learnt = steps[first..].iter_mut().rev().skip(self.waiting);
        learnt.filter(|step| step.action == Action::Reserved).for_each(|step| step.action = Action::Updated);
        Ok(())
    }

    fn chunk_size(&self) -> usize {
        match self.limits.rows.saturating_sub(self.memory.len()) {
            room @ 1.. if self.remembers_all() => room,
            _ => BLOCKS_PER_CHUNK * self.limits.block,
        }
    }

    fn finish(&mut self) {
        if self.remembers_all() {
            if self.rebuilt < self.seen {
                self.rebuild();
            }
        } else if self.reviewed < self.seen {
            self.learn_block();
            self.review(false);
        }
    }

    fn finish_with(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        if chunk.is_empty()
            || !self.remembers_all()
            || self.seen + chunk.len() as u64 > self.limits.rows as u64
        {
            self.learn_chunk(chunk, steps).map(|()| self.finish())
        } else {
            self.check(chunk).and_then(|()| self.leap(chunk, steps))
        }
    }

    /// The network ignores them until its errors show that they matter. Wider rows may mean fewer.
    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        let (mut wider, outputs) = (self.network.clone(), self.shape().outputs);
        wider.add_inputs(count)?;
        let shares = if self.challenger.is_some() { Shares::WHOLE } else { self.shares };
        let limits = self.config.limits(&wider, outputs, shares)?;
        drop(wider);
        (self.challenger, self.shares) = (None, shares);
        self.keep_to(limits);
        self.memory.add_inputs(count);
        self.widened.get_or_insert(self.seen);
        self.network.add_inputs(count)
    }

    fn lend_memory(&mut self) -> f64 {
        self.drop_challenger();
        self.lend() / 20.0
    }

    fn use_memory(&mut self, share: f64) -> Result<(), Error> {
        require::fraction("share", share)?;
        self.share_out(Shares::of_part(share), self.shape().outputs).map(|()| self.challenger = None)
    }

    /// The latest outputs that were given before their rows were learnt, in the stream or a replay.
    fn held_out(&self) -> Option<HeldOut> {
        Some(self.predictions.held_out())
    }

    fn model(&self) -> Box<dyn Model> {
        self.network.model()
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.network.save(&mut to.section("network"));
        self.memory.save(&mut to.section("memory"));
        self.predictions.save(&mut to.section("record"));
        self.random.save(&mut to.section("random"));
        to.bits("seed", self.seed);
        to.count("rows_waiting", self.waiting);
        to.bits("rows_seen", self.seen);
        to.bits("reviewed_at", self.reviewed);
        to.bits("rebuilt_at", self.rebuilt);
        to.real("loss_since_review", self.loss_since_review);
        to.real("expected_loss", self.expected_loss);
        self.widened.into_iter().for_each(|widened| to.bits("widened_at", widened));
        self.save_loan(to);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.restore_loan(from)?;
        self.network.restore(&from.section("network"))?;
        let shape = self.shape();
        self.limits = self.config.limits(&self.network, shape.outputs, self.shares)?;
        let rival = self.challenger.as_ref().map_or(shape, |challenger| challenger.network.shape());
        from.ensure("challenger", rival == shape, "has another shape")?;
        let Limits { rows, block, units, records } = self.limits;
        from.ensure("network", self.units() <= units, "has more units than the settings allow")?;
        self.memory = Memory::load(&from.section("memory"), shape, rows + block)?;
        self.predictions = Predictions::load(&from.section("record"), shape, records)?;
        self.random = Random::load(&from.section("random"))?;
        self.seed = from.bits("seed")?;
        self.waiting = from.count("rows_waiting", self.memory.len().min(block - 1))?;
        self.seen = from.total("rows_seen")?;
        let fits = self.memory.len() as u64 <= self.seen && self.memory.len() - self.waiting <= rows;
        from.ensure("rows_seen", fits, "does not match the memory")?;
        (self.reviewed, self.rebuilt) = (from.total("reviewed_at")?, from.total("rebuilt_at")?);
        from.ensure("reviewed_at", (self.rebuilt..=self.seen).contains(&self.reviewed), "is out of order")?;
        (self.loss_since_review, self.expected_loss) =
            (from.real("loss_since_review")?, from.real("expected_loss")?);
        self.widened = from.has("widened_at").then(|| from.total("widened_at")).transpose()?;
        self.outputs = vec![0.0; shape.outputs];
        Ok(())
    }
}

impl<N: GainNetwork> Predictor for GainController<N> {
    learner::predict_with!(network);
}
