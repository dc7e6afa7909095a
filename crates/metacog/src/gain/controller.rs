//! What to do with each row, and when to review or rebuild.

use learner::gain::{GainNetwork, shortfall};
use learner::{
    Action, Error, HeldOut, Learner, Model, Predictor, Random, Reader, Sample, Shape, Step, Writer,
};

use super::GainConfig;
use super::config::Limits;
use super::memory::Memory;
use super::record::Record;
use super::review::{Review, visit};

/// Once the memory is full, one new row in this many is remembered, at the least.
const TURNOVER: u64 = 8;

/// A class with no more rows than this may be given units on trust.
const YOUNG_CLASS: usize = 16;

/// So may a badly predicted row that is less familiar than this.
const UNFAMILIAR: f64 = 0.05;

/// Wraps a [`GainNetwork`] into a [`Learner`]. The [module](super) describes how.
#[derive(Debug, Clone)]
pub struct GainController<N> {
    network: N,
    config: GainConfig,
    limits: Limits,
    seed: u64,
    random: Random,
    memory: Memory,
    record: Record,
    /// The number of rows, at the end of the memory, that wait for their block to fill.
    waiting: usize,
    /// The number of rows seen in all, and when the last review and the last rebuild were held.
    seen: u64,
    reviewed: u64,
    rebuilt: u64,
    /// The loss on new rows since the last review, and what one row was then expected to add.
    debt: f64,
    expected_loss: f64,
    /// Room for one row's outputs.
    outputs: Vec<f64>,
}

impl<N: GainNetwork> GainController<N> {
    /// Takes charge of a network that has learnt nothing yet.
    pub fn new(network: N, config: GainConfig, seed: u64) -> Result<Self, Error> {
        let shape = network.shape();
        let limits = config.limits(&network, shape.outputs)?;
        Ok(Self {
            network,
            config,
            limits,
            seed,
            random: Random::new(seed),
            memory: Memory::new(shape, limits.rows + limits.block),
            record: Record::new(shape, limits.records),
            waiting: 0,
            seen: 0,
            reviewed: 0,
            rebuilt: 0,
            debt: 0.0,
            expected_loss: 0.0,
            outputs: vec![0.0; shape.outputs],
        })
    }

    /// The network as it now stands.
    pub fn network(&self) -> &N {
        &self.network
    }

    /// Refuses rows that cannot be learnt, or whose classes would not fit in the memory limit.
    fn check(&self, rows: &[Sample<'_>]) -> Result<(), Error> {
        let shape = self.shape();
        rows.iter().try_for_each(|&row| shape.check(row))?;
        match rows.iter().map(|row| shape.outputs_after(row.y)).max() {
            Some(outputs) if outputs > shape.outputs => self.config.limits(&self.network, outputs).map(drop),
            _ => Ok(()),
        }
    }

    /// Puts a checked row in the memory, after making room for its class.
    fn remember(&mut self, sample: Sample<'_>) -> Result<(), Error> {
        let outputs = self.shape().outputs_after(sample.y);
        if outputs > self.shape().outputs {
            self.limits = self.config.limits(&self.network, outputs)?;
            if self.units() > self.limits.units {
                self.network.prune_worst(0.0, self.limits.units);
            }
            (self.shape().outputs..outputs).for_each(|_| self.network.add_class());
            self.record = self.record.widened(self.shape(), self.limits.records);
            self.outputs = vec![0.0; outputs];
        }
        self.memory.push(sample);
        self.seen += 1;
        self.waiting += 1;
        Ok(())
    }

    /// The row counts at which rebuilds are due: the size of the memory, its half, its quarter...
    fn rebuilds(&self) -> impl Iterator<Item = u64> + use<N> {
        std::iter::successors(Some(self.limits.rows as u64), |&rows| (rows > 1).then_some(rows / 2))
    }

    /// Learns a checked row.
    fn take(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        let (units, known) = (self.units(), self.shape().outputs);
        self.remember(sample)?;
        self.network.predict(sample.x, &mut self.outputs)?;
        let error = sample.y.error(&self.outputs[..known]);
        if known == self.outputs.len() {
            self.record.push(&self.outputs, sample.y);
        }
        let loss = shortfall(sample.y, &mut self.outputs);
        self.debt += loss;

        if self.rebuilds().any(|due| due == self.seen) {
            self.rebuild();
        } else if self.block_is_full() {
            self.learn_block();
            if self.review_is_due() {
                self.review();
            }
        }
        let (grown, pruned) = (self.units().saturating_sub(units), units.saturating_sub(self.units()));
        let action = match (loss > 0.0, self.waiting > 0) {
            (false, _) => Action::Skipped,
            (true, true) => Action::Reserved,
            (true, false) if grown > 0 => Action::Grew,
            (true, false) => Action::Updated,
        };
        Ok(Step { action, grown, pruned, error })
    }

    /// A block spreads the cost of one solve over many rows, but is short next to the rows seen.
    /// A new class ends it early, at its first, second, fourth... row.
    fn block_is_full(&self) -> bool {
        let length = (self.seen as usize / 16).min((self.units() / 2).max(16)).min(self.limits.block);
        let class_size = self.memory.class_size(self.memory.len() - 1);
        let is_young = class_size.is_some_and(|size| size <= YOUNG_CLASS && size.is_power_of_two());
        self.waiting >= if is_young { length / 16 } else { length }
    }

    /// Learns the waiting rows, and any of as many older skipped rows that are no longer right.
    fn learn_block(&mut self) {
        let (all, older) = (self.memory.len(), self.memory.len() - self.waiting);
        let mut slots: Vec<_> = (0..self.waiting.min(older)).map(|_| self.random.below(older)).collect();
        slots.sort_unstable();
        slots.dedup();
        slots.retain(|&slot| !self.memory.counted[slot]);
        slots.extend(older..all);
        let mut wanting = Vec::new();
        visit(&self.network, &self.memory.select(&slots), |index, y, outputs| {
            let loss = shortfall(y, outputs);
            if Review::counts(y, loss) {
                wanting.push((slots[index], loss));
            }
        });

        // A review may be far off, so the worst new row gets a unit now if no unit can serve it.
        let worst = wanting.iter().filter(|(slot, _)| *slot >= older).max_by(|a, b| a.1.total_cmp(&b.1));
        if let Some(&(slot, loss)) = worst.filter(|_| self.units() < self.limits.units) {
            let row = self.memory.get(slot);
            let is_young = self.memory.class_size(slot).is_some_and(|size| size <= YOUNG_CLASS);
            let familiarity = self.network.assess(row).familiarity;
            if loss > 2.0 * self.expected_loss && familiarity < if is_young { 0.9 } else { UNFAMILIAR } {
                self.network.grow_all(&[row]);
            }
        }

        let slots: Vec<_> = wanting.iter().map(|&(slot, _)| slot).collect();
        if !slots.is_empty() {
            self.network.update_all(&self.memory.select(&slots));
            slots.iter().for_each(|&slot| self.memory.counted[slot] = true);
        }
        self.waiting = 0;

        let keep = self.limits.rows;
        if all > keep {
            self.memory.sift(
                keep,
                (keep as f64 / self.seen as f64).max(1.0 / TURNOVER as f64),
                &mut self.random,
            );
            let leaving: Vec<_> = (keep..all).filter(|&slot| self.memory.counted[slot]).collect();
            self.network.retire(&self.memory.select(&leaving));
            self.memory.truncate(keep);
        }
    }

    /// On a steady stream, each time the rows have grown by half or the memory has turned over.
    /// Sooner if they are predicted worse than expected, but never so soon that reviews take over.
    fn review_is_due(&self) -> bool {
        let usual = (self.reviewed / 2).min(TURNOVER * self.limits.rows as u64);
        let since = self.seen - self.reviewed;
        since > self.memory.len() as u64 / 8
            && (since > usual || self.debt > usual as f64 * self.expected_loss * 1.5)
    }

    fn review(&mut self) {
        let order = self.memory.shuffled(&mut self.random);
        let is_full = self.seen > self.limits.rows as u64;
        if is_full && self.network.is_stale(&self.memory.select(&order), self.limits.units) {
            self.rebuild();
        } else {
            self.reviewer(&order).revise();
            self.close_review();
        }
    }

    /// Starts again from the memory alone. Returns a step for each row, in the order of the replay.
    fn rebuild(&mut self) -> Vec<Step> {
        // Nothing of the state before may show through, or skipping earlier rebuilds would matter.
        self.random = Random::new(self.seed ^ self.seen.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let order = self.memory.shuffled(&mut self.random);
        let mut record = Record::new(self.shape(), self.limits.records);
        let steps = self.reviewer(&order).replay(&mut record);
        (self.record, self.rebuilt, self.waiting) = (record, self.seen, 0);
        self.close_review();
        steps
    }

    fn reviewer<'a>(&'a mut self, order: &'a [usize]) -> Review<'a, N> {
        let Self { network, memory, random, config, limits, .. } = self;
        Review::new(network, memory, order, random, config.unit_price, limits.units)
    }

    fn close_review(&mut self) {
        (self.reviewed, self.debt, self.expected_loss) = (self.seen, 0.0, self.record.mean_loss());
    }

    /// Remembers `rows` and rebuilds once, in place of all that they would have set off.
    /// Their steps are the last of the replay.
    fn leap(&mut self, rows: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        let units = self.units();
        rows.iter().try_for_each(|&row| self.remember(row))?;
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

impl<N: GainNetwork> Learner for GainController<N> {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.check(&[sample])?;
        self.take(sample)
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
        match (self.limits.rows as u64).saturating_sub(self.seen) {
            0 => 4 * self.limits.block,
            room => room as usize,
        }
    }

    fn finish(&mut self) {
        if self.seen <= self.limits.rows as u64 {
            if self.rebuilt < self.seen {
                self.rebuild();
            }
        } else if self.reviewed < self.seen {
            self.learn_block();
            self.review();
        }
    }

    fn finish_with(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        if chunk.is_empty() || self.seen + chunk.len() as u64 > self.limits.rows as u64 {
            self.learn_chunk(chunk, steps).map(|()| self.finish())
        } else {
            self.check(chunk).and_then(|()| self.leap(chunk, steps))
        }
    }

    /// The latest outputs that were given before their rows were learnt, in the stream or a replay.
    fn held_out(&self) -> Option<HeldOut> {
        Some(self.record.held_out())
    }

    fn model(&self) -> Box<dyn Model> {
        self.network.model()
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.network.save(&mut to.section("network"));
        self.memory.save(&mut to.section("memory"));
        self.record.save(&mut to.section("record"));
        self.random.save(&mut to.section("random"));
        to.bits("seed", self.seed);
        to.count("rows_waiting", self.waiting);
        to.bits("rows_seen", self.seen);
        to.bits("reviewed_at", self.reviewed);
        to.bits("rebuilt_at", self.rebuilt);
        to.real("loss_since_review", self.debt);
        to.real("expected_loss", self.expected_loss);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.network.restore(&from.section("network"))?;
        let shape = self.shape();
        self.limits = self.config.limits(&self.network, shape.outputs)?;
        let Limits { rows, block, units, records } = self.limits;
        from.ensure("network", self.units() <= units, "has more units than the settings allow")?;
        self.memory = Memory::load(&from.section("memory"), shape, rows + block)?;
        self.record = Record::load(&from.section("record"), shape, records)?;
        self.random = Random::load(&from.section("random"))?;
        self.seed = from.bits("seed")?;
        self.waiting = from.count("rows_waiting", self.memory.len().min(block - 1))?;
        self.seen = from.total("rows_seen")?;
        let settled = self.seen.checked_sub(self.waiting as u64).map(|settled| settled.min(rows as u64));
        from.ensure(
            "rows_seen",
            settled == Some((self.memory.len() - self.waiting) as u64),
            "does not match the memory",
        )?;
        (self.reviewed, self.rebuilt) = (from.total("reviewed_at")?, from.total("rebuilt_at")?);
        from.ensure("reviewed_at", self.reviewed <= self.seen, "is in the future")?;
        (self.debt, self.expected_loss) = (from.real("loss_since_review")?, from.real("expected_loss")?);
        self.outputs = vec![0.0; shape.outputs];
        Ok(())
    }
}

impl<N: GainNetwork> Predictor for GainController<N> {
    fn shape(&self) -> Shape {
        self.network.shape()
    }

    fn units(&self) -> usize {
        self.network.units()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.network.predict(x, outputs)
    }

    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.network.predict_batch(xs, outputs)
    }
}
