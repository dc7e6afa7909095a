//! When to fit afresh, and which rows to remember for that.

use core::time::Duration;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{
    Action, CellKind, Error, Learner, Model, Predictor, Random, Reader, Sample, Shape, Step, Target, Task,
    Writer, require,
};
use linalg_core::{parallel, with_scratch};
use metacog::rows::{Rows, write_sample};

use super::boost::Budget;
use super::config::{GainTreesConfig, LOAN, Limits, row_width};
use super::ensemble::Ensemble;
use super::fit::{Fit, Problem, fit};
use super::online::Online;
use super::saved::Precision;

/// A fit is due when the rows have grown by this share. Fits then cost about three times the last one.
const GROWTH: f64 = 0.45;
/// One is held after the first share for a new input or class, and after the second for a mean loss this many times
/// the expected. A drifting stream is surprising all the time.
const SOONEST: f64 = 1.0 / 16.0;
const SOON: f64 = 0.25;
const SURPRISE: f64 = 1.5;

/// Beyond the memory, a fit has no more rows than the last had. So within a table it is held only for a loss this many times the expected.
const UNSTEADY: f64 = 1.1;

/// A block has this share of a fit's rows, so that it moves the weights little. It has between so many.
const BLOCK_SHARE: usize = 16;
const BLOCK_ROWS: (usize, usize) = (64, 8192);

/// A fit between rows will soon be replaced, so it has at most this many cuts for each row, but may have the second number.
const PASSING_CUTS: (usize, usize) = (2, 100);

/// About twice what a fit takes for a row: in itself, for each of its cells, and for each of its scores. Its knots and
/// rounds cost as much as this many times the root of the rows would.
const ROW_NANOS: [usize; 3] = [24_000, 1000, 10_000];
const ROOT_ROWS: usize = 40;

/// Once the memory is full, one new row in this many is remembered, at the least.
const TURNOVER: u64 = 8;

/// The share of the rows that a fit holds out, and the most that it does.
const HELD_OUT: (f64, f64) = (1.0 / 7.0, 2000.0);

/// Whether a fit to so many `rows` holds out the one with this `number`, counting from 0. One that is not held
/// out never is later. The golden ratio spreads them evenly, and out of step with any period in the rows.
pub fn is_held_out(number: u64, rows: u64) -> bool {
    let lot = (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) as f64 / u64::MAX as f64;
    lot < HELD_OUT.0.min(HELD_OUT.1 / rows as f64)
}

/// The rows that a fit held out, with what it would have predicted for each had it not learnt them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LeftOut {
    /// Each row's number, counting from 0.
    pub numbers: Vec<u64>,
    /// Its outputs, and its targets as [`Target::coded`] gives them, row after row.
    pub outputs: Vec<f64>,
    #[allow(missing_docs)]
    pub targets: Vec<f64>,
    /// For values, their spreads.
    pub spreads: Vec<f64>,
}

/// `gain-trees`. The [module](super) describes it.
#[derive(Debug, Clone)]
pub struct GainTrees {
    config: GainTreesConfig,
    limits: Limits,
    /// The share of the limit that is its own, the share that it now has, and the share of that which it has lent.
    whole: f64,
    shares: [f64; 2],
    seed: u64,
    random: Random,
    kinds: Vec<CellKind>,
    zeros: Vec<f64>,
    ensemble: Ensemble,
    online: Online,
    /// Laid out as [`row_width`] says.
    memory: Rows,
    /// The rows seen in all, and when the last fit was held.
    seen: u64,
    fitted: u64,
    /// The latest rows, which are remembered but wait for a fit.
    deferred: usize,
    /// Whether [`Learner::begin`] has left a fit to do.
    owes_fit: bool,
    /// The loss since the last fit, and what one row was then expected to add. That is 0 once the shape has changed.
    debt: f64,
    expected_loss: f64,
}

impl GainTrees {
    /// A learner whose inputs are all numbers, on any scale. [`Learner::read_cells`] says otherwise, and allows blanks.
    pub fn new(shape: Shape, config: GainTreesConfig, seed: u64) -> Result<Self, Error> {
        Self::in_share(shape, config, 1.0, seed)
    }

    /// As [`GainTrees::new`], for part of a learner that leaves it this `share` of `max_memory`.
    pub fn in_share(shape: Shape, config: GainTreesConfig, share: f64, seed: u64) -> Result<Self, Error> {
        shape.validate()?;
        require::fraction("share", share)?;
        let ensemble = Ensemble::blank(shape);
        Ok(Self {
            limits: config.limits(shape, share, 0.0)?,
            config,
            whole: share,
            shares: [share, 0.0],
            seed,
            random: Random::new(seed),
            kinds: vec![CellKind::Number; shape.inputs],
            zeros: vec![0.0; if shape.task == Task::Regress { shape.outputs } else { 0 }],
            online: Online::blank(&ensemble),
            ensemble,
            memory: Rows::new(row_width(shape)),
            seen: 0,
            fitted: 0,
            deferred: 0,
            owes_fit: false,
            debt: 0.0,
            expected_loss: 0.0,
        })
    }

    /// One with the same settings that has learnt nothing, for so many `inputs`.
    pub fn anew(&self, inputs: usize) -> Result<Self, Error> {
        Self::in_share(Shape { inputs, ..self.shape() }, self.config, self.whole, self.seed)
    }

    /// A copy of the part that predicts, with its rare levels pooled.
    pub fn to_model(&self) -> Ensemble {
        self.online.publish(&self.ensemble)
    }

    /// The part that predicts, as it now stands.
    pub fn ensemble(&self) -> &Ensemble {
        &self.ensemble
    }

    /// As [`Learner::understudy`].
    #[must_use]
    pub fn without_rows(&self) -> Self {
        Self {
            random: self.random.clone(),
            kinds: self.kinds.clone(),
            zeros: self.zeros.clone(),
            ensemble: self.ensemble.clone(),
            online: self.online.clone(),
            memory: Rows::new(row_width(self.shape())),
            ..*self
        }
    }

    /// The number of rows that it has been given.
    pub fn rows_seen(&self) -> u64 {
        self.seen
    }

    /// Refuses rows that cannot be learnt, or whose classes would not fit in the memory limit.
    pub fn check(&self, rows: &[Sample<'_>]) -> Result<(), Error> {
        rows.iter().try_for_each(|&row| self.ensemble.check(row))?;
        match rows.iter().map(|row| self.shape().outputs_after(row.y)).max() {
            Some(outputs) if outputs > self.shape().outputs => {
                self.config.limits(Shape { outputs, ..self.shape() }, self.whole, 0.0).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// How many of so many more `rows` it would put off until one fit. A few rows are not worth a fit.
    pub fn would_defer(&self, rows: usize) -> usize {
        let room = self.limits.rows.min(self.limits.fitted).saturating_sub(self.memory.len());
        let is_worth_it = self.deferred > 0 || rows.min(room) as f64 > GROWTH * self.seen as f64;
        if self.remembers_all() && is_worth_it { rows.min(room) } else { 0 }
    }

    /// Fits any rows that were deferred, and appends their steps. Each reports the fit's mean error on the rows held out.
    pub fn catch_up(&mut self, steps: &mut Vec<Step>) -> Option<LeftOut> {
        let (rows @ 1.., units) = (core::mem::take(&mut self.deferred), self.units()) else { return None };
        let left_out = self.refit(usize::MAX);
        let (width, task) = (self.shape().outputs, self.shape().task);
        let error = |(outputs, targets): (&[f64], &[f64])| {
            learner::best_class(targets)
                .filter(|_| task == Task::Classify)
                .map_or(Target::Values(targets), Target::Class)
                .error(outputs)
                .powi(2)
        };
        let errors = left_out.outputs.chunks(width).zip(left_out.targets.chunks(width)).map(error);
        let mean = errors.sum::<f64>() / left_out.numbers.len().max(1) as f64;
        // A class is either right or wrong, so the mistakes are dealt out evenly.
        let error = |row: usize| {
            if task == Task::Classify {
                (mean * (row + 1) as f64).floor() - (mean * row as f64).floor()
            } else {
                mean.sqrt()
            }
        };
        steps.extend((0..rows - 1).map(|row| Step::new(Action::Updated, error(row))));
        steps.push(self.step(units, error(rows - 1)));
        Some(left_out)
    }

    /// How many of the first of these `rows` it would [absorb](GainTrees::absorb) at once. While it remembers every row, none.
    pub fn would_absorb(&self, rows: &[Sample<'_>]) -> usize {
        let (shape, most) = (self.shape(), self.limits.rows.min(self.limits.fitted));
        if self.seen < most as u64
            || self.fitted < most as u64 / 2
            || self.deferred > 0
            || self.ensemble.width() == 0
        {
            return 0;
        }
        let block = rows.iter().take((most / BLOCK_SHARE).min(BLOCK_ROWS.1));
        let count = block.take_while(|row| shape.outputs_after(row.y) == shape.outputs).count();
        if count < BLOCK_ROWS.0 { 0 } else { count }
    }

    /// Learns rows together, and returns the outputs that it gave them before that, row after row.
    /// `None` says that they must be learnt one by one after all.
    pub fn absorb(&mut self, rows: &[Sample<'_>]) -> Result<Option<Vec<f64>>, Error> {
        let is_block = !rows.is_empty() && self.would_absorb(rows) == rows.len();
        require::that("rows", rows.len(), is_block, "as many as it would absorb")?;
        parallel::map(rows.chunks(BLOCK_ROWS.0), |rows| self.check(rows))
            .into_iter()
            .collect::<Result<(), _>>()?;
        let Some(outputs) = self.online.absorb(&mut self.ensemble, rows) else { return Ok(None) };
        for (&row, outputs) in rows.iter().zip(outputs.chunks(self.shape().outputs)) {
            let loss = self.ensemble.loss.of(outputs, row.y).min(1e200);
            self.debt += loss;
            self.remember(row, loss);
        }
        if self.fit_is_due() && self.is_steady() {
            self.expected_loss = self.expected_loss.min(self.debt / (self.seen - self.fitted) as f64);
            (self.fitted, self.debt) = (self.seen, 0.0);
        } else if self.fit_is_due() {
            self.refit(usize::MAX);
        }
        Ok(Some(outputs))
    }

    fn is_steady(&self) -> bool {
        self.debt < UNSTEADY * (self.seen - self.fitted) as f64 * self.expected_loss
    }

    /// As [`Learner::begin`], and writes the `outputs` and `spreads` that it gave before that, for the classes known by then.
    pub fn begin_predicting(
        &mut self,
        sample: Sample<'_>,
        outputs: &mut [f64],
        spreads: &mut [f64],
    ) -> Result<(Step, Duration), Error> {
        self.check(&[sample])?;
        let (units, known) = (self.units(), self.shape().outputs);
        require::that("outputs", outputs.len(), outputs.len() == known, "as many as the learner has")?;
        require::that(
            "spreads",
            spreads.len(),
            [0, self.zeros.len()].contains(&spreads.len()),
            "none, or one for each target",
        )?;
        self.catch_up(&mut Vec::new());
        self.make_room(sample.y);
        let loss = with_scratch(self.shape().outputs, |all| {
            self.online.learn(&mut self.ensemble, sample, all);
            outputs.copy_from_slice(&all[..known]);
            self.ensemble.loss.of(all, sample.y).min(1e200)
        });
        if !spreads.is_empty() {
            self.ensemble.spreads(sample.x, outputs, spreads)?;
        }
        self.debt += loss;
        self.remember(sample, loss);
        self.owes_fit = self.fit_is_due() || (self.shape().outputs > known && self.is_too_large());
        let effort = if self.owes_fit { self.fit_effort() } else { Duration::ZERO };
        Ok((self.step(units, sample.y.error(outputs)), effort))
    }

    fn fit_effort(&self) -> Duration {
        let (rows, inputs, width) =
            (self.memory.len().min(self.limits.fitted), self.kinds.len(), self.ensemble.width());
        let row = Duration::from_nanos((ROW_NANOS[0] + ROW_NANOS[1] * inputs + ROW_NANOS[2] * width) as u64);
        row * (rows + ROOT_ROWS * rows.isqrt()) as u32
    }

    fn step(&self, units_before: usize, error: f64) -> Step {
        Step::new(Action::Updated, error).resized(units_before, self.units())
    }

    /// Adds the classes up to a row's own. Each starts as likely as one row in all so far.
    fn make_room(&mut self, y: Target<'_>) {
        let shape = Shape { outputs: self.shape().outputs_after(y), ..self.shape() };
        if shape == self.shape() {
            return;
        }
        // A class that does not fit in a part of the limit ends the loan.
        _ = self.keep_to(shape, self.shares).or_else(|_| self.keep_to(shape, [self.whole, 0.0]));
        self.ensemble.forest.truncate(self.limits.budget.leaves);
        self.online.keep_within(&self.ensemble, self.limits.slots);
        while self.shape() != shape {
            let (width, top) =
                (self.ensemble.width(), self.ensemble.additive.base.iter().copied().fold(0.0, f32::max));
            self.ensemble.add_class(top - (self.seen as f32 + 1.0).ln());
            if self.ensemble.width() > width {
                self.online.add_score(width);
            }
        }
        self.expected_loss = 0.0;
    }

    /// Keeps to the limits that `shares` give for a `shape`. After an error nothing has changed.
    fn keep_to(&mut self, shape: Shape, shares: [f64; 2]) -> Result<(), Error> {
        (self.limits, self.shares) = (self.config.limits(shape, shares[0], shares[1])?, shares);
        while self.memory.len() > self.limits.rows {
            let last = self.memory.len() - 1;
            self.memory.swap(self.random.below(last + 1), last);
            self.memory.truncate(last);
        }
        self.memory.shrink_to(self.limits.rows);
        Ok(())
    }

    /// Whether a fit would lose nothing.
    fn remembers_all(&self) -> bool {
        self.seen == self.memory.len() as u64 && self.memory.len() <= self.limits.fitted
    }

    /// Once the memory is full it is a random sample, leaning to recent rows.
    fn remember(&mut self, sample: Sample<'_>, loss: f64) {
        let (capacity, number) = (self.limits.rows, self.seen);
        self.seen += 1;
        let slot = if self.memory.len() < capacity {
            Some(self.memory.len())
        } else {
            self.random.reservoir_slot(number.min(TURNOVER * capacity as u64), capacity)
        };
        if let Some(slot) = slot {
            let row = self.memory.place(slot, capacity);
            let (own, rest) = row.split_at_mut(row.len() - 2);
            write_sample(sample, own);
            rest.copy_from_slice(&[number as f64, loss]);
        }
    }

    /// Whether late classes have taken the additive part past its share of the memory. Only a new fit can mend that.
    fn is_too_large(&self) -> bool {
        let (additive, Limits { knots, terms, slots, .. }) = (&self.ensemble.additive, self.limits);
        // The tails may add half as many knots again.
        let room = terms * (knots + knots / 2 + 2);
        additive.slots() > slots
            || additive.terms() > terms
            || additive.curves.iter().map(|curve| curve.knots.len()).sum::<usize>() > room
    }

    fn fit_is_due(&self) -> bool {
        // A fit costs in proportion to the memory, and has something new only once that has turned over in part.
        let (since, rows) =
            ((self.seen - self.fitted) as f64, self.fitted.min(TURNOVER * self.limits.rows as u64) as f64);
        let is_last_chance =
            self.remembers_all() && self.memory.len() == self.limits.rows.min(self.limits.fitted);
        let is_surprised = self.debt > (SURPRISE * since + SOONEST * rows) * self.expected_loss;
        let has_changed = self.expected_loss == 0.0 && is_surprised;
        since
            > rows
                * if has_changed || is_last_chance {
                    SOONEST
                } else if is_surprised {
                    SOON
                } else {
                    GROWTH
                }
    }

    /// Fits the remembered rows afresh. If some rows are gone, the new fit takes over only if it does clearly better
    /// on rows since the last one than the present model did when they came.
    fn refit(&mut self, most_cuts: usize) -> LeftOut {
        let (shape, remembers_all) = (self.shape(), self.remembers_all());
        // Nothing of the state before may show through, so that the fit depends on the memory alone.
        let mut random = Random::new(self.seed ^ self.seen.wrapping_mul(0x2545_f491_4f6c_dd1d));
        let mut rows: Vec<_> = self.memory.iter().map(|row| Remembered::of(row, shape)).collect();
        random.shuffle(&mut rows);
        rows.truncate(self.limits.fitted);
        let first = if remembers_all { 0 } else { self.fitted };
        let candidates = rows.iter().filter(|row| row.number >= first).count() as u64;
        let is_held = |row: &Remembered<'_>| row.number >= first && is_held_out(row.number, candidates);
        rows.sort_by_key(is_held);
        let searched = rows.partition_point(|row| !is_held(row)).max(1);

        let Limits { budget, knots, terms, slots, .. } = self.limits;
        let problem = Problem {
            shape,
            kinds: &self.kinds,
            zeros: &self.zeros,
            budget: Budget { cuts: budget.cuts.min(most_cuts), ..budget },
            most_knots: knots,
            most_terms: terms,
            most_slots: slots,
        };
        let Fit { mut ensemble, online, held_out } =
            fit(&problem, &Vec::from_iter(rows.iter().map(|row| row.sample)), searched, &mut random);
        ensemble.takes_blanks = self.ensemble.takes_blanks;

        let (mut left_out, mut losses, mut leads) = (LeftOut::default(), 0.0, Vec::new());
        let mut spreads = vec![0.0; self.zeros.len()];
        for (row, outputs) in rows[searched..].iter().zip(held_out.chunks(shape.outputs)) {
            let loss = ensemble.loss.of(outputs, row.sample.y).min(1e200);
            losses += loss;
            leads.push(row.loss - loss);
            _ = ensemble.spreads(row.sample.x, outputs, &mut spreads);
            left_out.numbers.push(row.number);
            left_out.targets.extend((0..shape.outputs).map(|output| row.sample.y.coded(output)));
            left_out.spreads.extend(&spreads);
        }
        let count = leads.len().max(1) as f64;
        // One standard error.
        if remembers_all
            || self.is_too_large()
            || leads.iter().sum::<f64>() > leads.iter().fold(0.0, |length: f64, lead| length.hypot(*lead))
        {
            (self.ensemble, self.online, self.expected_loss) = (ensemble, online, losses / count);
        } else {
            self.expected_loss = self.debt / (self.seen - self.fitted).max(1) as f64;
        }
        (self.fitted, self.debt) = (self.seen, 0.0);
        LeftOut { outputs: held_out, ..left_out }
    }

    fn widen(&mut self, count: usize, value: f64) -> Result<(), Error> {
        if count > 0 {
            let shape = self.shape().widened(count)?;
            self.config.limits(shape, self.shares[0], self.shares[1])?;
            self.catch_up(&mut Vec::new());
            self.keep_to(shape, self.shares)?;
            self.memory.widen(self.kinds.len(), count, value);
            self.kinds.resize(shape.inputs, CellKind::Number);
            (self.ensemble.shape, self.expected_loss) = (shape, 0.0);
        }
        Ok(())
    }
}

/// A row of the memory.
struct Remembered<'a> {
    sample: Sample<'a>,
    number: u64,
    loss: f64,
}

impl<'a> Remembered<'a> {
    fn of(row: &'a [f64], shape: Shape) -> Self {
        let ((x, y), last) = (row[..row.len() - 3].split_at(shape.inputs), &row[row.len() - 3..]);
        let y = if shape.task == Task::Classify { Target::Class(y[0] as usize) } else { Target::Values(y) };
        Self { sample: Sample { x, y, weight: last[0] }, number: last[1] as u64, loss: last[2] }
    }
}

impl Learner for GainTrees {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.begin(sample).map(|(step, _)| self.complete(step))
    }

    fn begin(&mut self, sample: Sample<'_>) -> Result<(Step, Duration), Error> {
        with_scratch(self.shape().outputs, |outputs| self.begin_predicting(sample, outputs, &mut []))
    }

    fn complete(&mut self, step: Step) -> Step {
        if !core::mem::take(&mut self.owes_fit) {
            return step;
        }
        let units = self.units();
        self.refit((PASSING_CUTS.0 * self.memory.len()).max(PASSING_CUTS.1));
        step.resized(units, self.units())
    }

    fn understudy(&self) -> Option<Box<dyn Learner>> {
        Some(Box::new(self.without_rows()))
    }

    fn learn_chunk(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.check(chunk)?;
        self.catch_up(steps);
        chunk.iter().try_for_each(|&sample| self.learn(sample).map(|step| steps.push(step)))
    }

    fn defer(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.check(chunk)?;
        let (deferred, mut rest) = chunk.split_at(self.would_defer(chunk.len()));
        for &sample in deferred {
            self.make_room(sample.y);
            self.remember(sample, 0.0);
        }
        self.deferred += deferred.len();
        while !rest.is_empty() {
            self.catch_up(steps);
            let (count, units) = (self.would_absorb(rest), self.units());
            let block = rest.split_off(..count.max(1)).unwrap_or_default();
            let Some(outputs) = (count > 0).then(|| self.absorb(block)).transpose()?.flatten() else {
                self.learn_chunk(block, steps)?;
                continue;
            };
            let errors = block
                .iter()
                .zip(outputs.chunks(self.shape().outputs))
                .map(|(row, outputs)| row.y.error(outputs));
            steps.extend(errors.map(|error| Step::new(Action::Updated, error)));
            steps.last_mut().into_iter().for_each(|last| *last = self.step(units, last.error));
        }
        Ok(())
    }

    fn chunk_size(&self) -> usize {
        self.limits.rows
    }

    fn finish(&mut self) {
        // Beyond the memory, a few more rows would not change the verdict on a fit.
        let is_due = self.remembers_all()
            || (self.seen - self.fitted) as f64
                > SOONEST * self.fitted.min(TURNOVER * self.limits.rows as u64) as f64
                && !(self.is_steady() && self.fitted >= self.limits.rows.min(self.limits.fitted) as u64);
        if self.catch_up(&mut Vec::new()).is_none()
            && self.fitted < self.seen
            && is_due
            && !self.memory.is_empty()
        {
            self.refit(usize::MAX);
        }
    }

    fn finish_with(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.defer(chunk, steps)?;
        self.catch_up(steps);
        self.finish();
        Ok(())
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.widen(count, 0.0)
    }

    /// Here the cells are the whole row.
    fn read_cells(&mut self, kinds: &[CellKind], zeros: &[f64]) -> Result<(), Error> {
        require::that("kinds", kinds.len(), kinds.len() >= self.kinds.len(), "one for each input")?;
        let fits = zeros.len() == self.zeros.len() && zeros.iter().all(|zero| zero.is_finite());
        require::that("zeros", zeros.len(), fits, "one finite number for each target")?;
        self.widen(kinds.len() - self.kinds.len(), f64::NAN)?;
        (self.kinds, self.zeros, self.ensemble.takes_blanks) = (kinds.to_vec(), zeros.to_vec(), true);
        Ok(())
    }

    fn lend_memory(&mut self) -> f64 {
        self.catch_up(&mut Vec::new());
        self.keep_to(self.shape(), [self.shares[0], LOAN]).map_or(0.0, |()| LOAN)
    }

    fn use_memory(&mut self, share: f64) -> Result<(), Error> {
        require::fraction("share", share)?;
        self.keep_to(self.shape(), [share * self.whole, 0.0])
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.to_model())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.ensemble.write(&mut to.section("ensemble"), Precision::Singles);
        self.online.save(&mut to.section("online"));
        self.random.save(&mut to.section("random"));
        self.memory.save(to, "memory");
        to.counts("kinds", self.kinds.iter().map(|&kind| kind as usize));
        to.reals("zeros", &self.zeros);
        to.reals("shares", &self.shares);
        to.bits("seed", self.seed);
        to.totals("rows", [self.seen, self.fitted, self.deferred as u64]);
        to.reals("losses", &[self.debt, self.expected_loss]);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let ensemble = Ensemble::load(&from.section("ensemble"))?;
        let shape = ensemble.shape;
        from.ensure("ensemble", self.shape().admits(shape), "is not this learner's")?;
        let (shares, rows, losses) =
            (from.reals("shares", 2)?, from.totals("rows", 3)?, from.reals("losses", 2)?);
        from.ensure("shares", shares.iter().all(|share| (0.0..=1.0).contains(share)), "is out of range")?;
        (self.shares, self.limits) =
            ([shares[0], shares[1]], self.config.limits(shape, shares[0], shares[1])?);
        self.memory = Rows::load(from, "memory", row_width(shape), |row| {
            let Remembered { sample, loss, number } = Remembered::of(row, shape);
            ensemble.check(sample).is_ok()
                && shape.outputs_after(sample.y) == shape.outputs
                && loss.is_finite()
                && number < rows[0]
        })?;
        let held = self.memory.len() as u64;
        let fits = rows[1] <= rows[0] && rows[2] <= held && held <= rows[0].min(self.limits.rows as u64);
        from.ensure("rows", fits, "does not match the memory")?;
        (self.seen, self.fitted, self.deferred) = (rows[0], rows[1], rows[2] as usize);
        (self.debt, self.expected_loss) = (losses[0], losses[1]);
        self.kinds = from
            .counts("kinds", shape.inputs, CellKind::ALL.len() - 1)?
            .into_iter()
            .map(|kind| CellKind::ALL[kind])
            .collect();
        self.zeros = from.reals("zeros", self.zeros.len())?;
        (self.seed, self.random) = (from.bits("seed")?, Random::load(&from.section("random"))?);
        (self.online, self.ensemble) = (Online::load(&from.section("online"), &ensemble)?, ensemble);
        Ok(())
    }
}

impl Predictor for GainTrees {
    learner::predict_with!(ensemble);

    fn sharpness(&self) -> Option<f64> {
        self.ensemble.sharpness()
    }

    fn spreads(&self, x: &[f64], outputs: &[f64], spreads: &mut [f64]) -> Result<(), Error> {
        self.ensemble.spreads(x, outputs, spreads)
    }
}
