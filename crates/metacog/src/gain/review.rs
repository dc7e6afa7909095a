//! Going over the remembered rows: which count, which are offered as units, and at what price.

use core::ops::RangeInclusive;

use learner::gain::{GainNetwork, shortfall, slack, target_variance};
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Action, Random, Sample, Shape, Step, Target, Task};

use super::memory::Memory;
use super::pooling::{self, Centres};
use crate::predictions::Predictions;

/// The least fall in loss that is worth a unit: a twentieth of the loss of one row on the boundary between
/// two classes, or this share of the targets' variance, which is estimated from so many rows.
const LEAST_HINGE_GAIN: f64 = 0.1;
const LEAST_VARIANCE_GAIN: f64 = 1e-3;
const VARIANCE_ROWS: usize = 1000;
/// At this many units the price reaches the mean loss of a row, which is about what a unit gains from noise.
const NOISE_UNITS: f64 = 100.0;
/// Units are pruned below this share of the price: hysteresis, so that one on the edge does not come and go.
const PRUNING_SHARE: f64 = 0.5;

/// A round offers this many candidates for each unit, within these bounds, so that trying them costs about
/// as much as the refit does.
const CANDIDATES_PER_UNIT: f64 = 0.75;
const CANDIDATES: RangeInclusive<usize> = 32..=160;
/// A round may pass the budget by one part in this many, so that good units can displace poor ones.
const OVERSHOOT: usize = 8;

/// The looks at each row that a refit may take: few in a round, as another refit follows, and more at the end.
const PASSES: usize = 3;
const FINAL_PASSES: usize = 6;
/// A refit leaves out rows with this much slack, like shrinking in an SVM solver. One in `SHRUNK_STRIDE` of them
/// stays, so that the weights cannot stray where the others lie.
const SHRINKING_SLACK: f64 = 1.0;
const SHRUNK_STRIDE: usize = 8;

/// Units are grown back, at most so many times, if pruning raised the loss by this factor and their price on top.
const MOST_REGROWTHS: usize = 3;
const PRUNING_TOLERANCE: f64 = 1.1;

/// No stage of a replay is halved to fewer rows than this, which are too few to choose units by.
const SHORTEST_STAGE: usize = 16;
/// The last stage holds one row in this many. They are predicted by a network that is nearly the final
/// one, as calibration needs.
const LAST_STAGE: usize = 5;

/// The least fall in loss that is worth a unit, even on rows with no noise.
pub(super) fn least_gain(memory: &Memory, shape: Shape) -> f64 {
    match shape.task {
        Task::Classify => LEAST_HINGE_GAIN,
        Task::Regress => {
            LEAST_VARIANCE_GAIN
                * target_variance(&memory.first(memory.len().min(VARIANCE_ROWS)), shape.outputs)
        }
    }
}

/// How the network does on one row.
#[derive(Debug, Clone, Copy)]
struct Mark {
    weight: f64,
    /// The loss, times the weight.
    loss: f64,
    slack: f64,
}

/// One review or replay. The memory is in random order, so its first rows are a fair sample.
pub(super) struct Review<'a, N> {
    network: &'a mut N,
    memory: &'a mut Memory,
    random: &'a mut Random,
    /// θ.
    unit_price: f64,
    least_gain: f64,
    budget: usize,
    centres: Centres,
    /// Whether the network could solve its sums at the last refit.
    solved: bool,
}

impl<'a, N: GainNetwork> Review<'a, N> {
    pub fn new(
        network: &'a mut N,
        memory: &'a mut Memory,
        random: &'a mut Random,
        unit_price: f64,
        budget: usize,
        centres: Centres,
    ) -> Self {
        network.dismiss_all();
        memory.counted.fill(false);
        Self {
            least_gain: least_gain(memory, network.shape()),
            network,
            memory,
            random,
            unit_price,
            budget,
            centres,
            solved: true,
        }
    }

    /// Builds the network anew, from ever more of the rows. Each is predicted before it is let in.
    pub fn replay(mut self, predictions: &mut Predictions) -> Vec<Step> {
        let all = self.memory.len();
        self.reset();
        let mut steps = Vec::with_capacity(all);
        for end in stages(all) {
            let (start, units) = (steps.len(), self.network.units());
            let marks = self.mark(end, |slot, y, outputs| {
                if slot >= start {
                    predictions.push(outputs, y);
                    let action = if slack(y, outputs) < 0.0 { Action::Updated } else { Action::Skipped };
                    steps.push(Step::new(action, y.error(outputs)));
                }
            });
            self.round(&marks);
            if end == all {
                self.converge();
            }
            report_growth(&mut steps[start..], units, self.network.units());
        }
        // Earlier predictions came from a network that was much worse than this one.
        predictions.keep_latest(all.div_ceil(2));
        steps
    }

    /// Has the network pick its form to suit the memory.
    fn reset(&mut self) {
        let (blank, mut rows) =
            (vec![0.0; self.network.shape().inputs], self.memory.first(self.memory.len()));
        // The form holds the mean of the inputs, which would give so few rows away.
        if self.centres == Centres::Pooled && !pooling::can_pool(&rows) {
            rows.iter_mut().for_each(|row| row.x = &blank);
        }
        self.network.reset(&rows, self.budget);
    }

    /// Holds a round on all rows, then prunes and refits. Returns whether the network could solve for its weights.
    pub fn converge(&mut self) -> bool {
        let marks = self.mark(self.memory.len(), |_, _, _| {});
        let price = self.price(&marks);
        self.round(&marks);
        self.prune(price);
        self.solved
    }

    /// Prunes and refits. The units of the last round, admitted at `price`, are not judged at a higher one.
    fn prune(&mut self, price: f64) {
        let (all, units) = (self.memory.len(), self.network.units());
        let marks = self.mark(all, |_, _, _| {});
        self.recount(&marks);
        let price = price.min(self.price(&marks));
        self.network.prune_worst(PRUNING_SHARE * price, self.budget);
        self.refit(&marks, FINAL_PASSES);

        // A unit's worth is judged on the rows that count. If it served its own rows so well that they
        // were skipped, it looked worthless: so look again, and grow back what is missed.
        let total = |marks: &[Mark]| marks.iter().map(|mark| mark.loss).sum::<f64>();
        let allowed = PRUNING_TOLERANCE * total(&marks) + price * (1 + units - self.network.units()) as f64;
        if marks.iter().any(|mark| mark.slack >= 0.0) {
            for _ in 0..MOST_REGROWTHS {
                let marks = self.mark(all, |_, _, _| {});
                if total(&marks) <= allowed {
                    break;
                }
                self.grow(&marks, self.budget);
                self.solved = self.network.refit(&self.memory.first(all), FINAL_PASSES);
            }
        }
    }

    /// Marks the first `count` rows, and shows `observe` their outputs.
    fn mark(&self, count: usize, mut observe: impl FnMut(usize, Target<'_>, &[f64])) -> Vec<Mark> {
        let mut marks = Vec::with_capacity(count);
        self.network.predict_each(&mut (0..count).map(|slot| self.memory.get(slot)), &mut |y, outputs| {
            let slot = marks.len();
            observe(slot, y, outputs);
            let weight = self.memory.get(slot).weight;
            marks.push(Mark { weight, slack: slack(y, outputs), loss: weight * shortfall(y, outputs) });
        });
        marks
    }

    /// Offers badly predicted rows as units, up to `most` units in all. Only the marked rows take part.
    fn grow(&mut self, marks: &[Mark], most: usize) {
        self.recount(marks);
        let (units, price) = (self.network.units(), self.price(marks));
        let count = (CANDIDATES_PER_UNIT * units as f64) as usize;
        let drawn = self.draw(marks, count.clamp(*CANDIDATES.start(), *CANDIDATES.end()));
        let mut candidates = self.memory.select(&drawn);
        let means;
        if self.centres == Centres::Pooled && units < most {
            let sample = self.memory.first(marks.len().min(pooling::SEARCHED));
            means = pooling::means(self.network, &candidates, &sample);
            let pooled = candidates.iter().zip(&means);
            candidates =
                pooled.filter_map(|(&row, mean)| Some(Sample { x: mean.as_ref()?, ..row })).collect();
        }
        if units < most && !candidates.is_empty() {
            let counting = self.memory.select(&slots(marks, |slot, _| self.memory.counted[slot]));
            self.network.grow_best(&counting, &candidates, price, most - units);
        }
    }

    /// Grows, and refits to the marked rows.
    fn round(&mut self, marks: &[Mark]) {
        self.grow(marks, self.budget + self.budget.div_ceil(OVERSHOOT));
        self.refit(marks, PASSES);
    }

    /// Refits to the rows near the margin, and a sample of the others.
    fn refit(&mut self, marks: &[Mark], passes: usize) {
        let near = slots(marks, |slot, mark| mark.slack < SHRINKING_SLACK || slot % SHRUNK_STRIDE == 0);
        self.solved = self.network.refit(&self.memory.select(&near), passes);
    }

    /// Has the network count just those rows that have something to teach.
    fn recount(&mut self, marks: &[Mark]) {
        let joining = slots(marks, |slot, mark| mark.slack < 0.0 && !self.memory.counted[slot]);
        let leaving = slots(marks, |slot, mark| mark.slack >= 0.0 && self.memory.counted[slot]);
        self.network.enlist(&self.memory.select(&joining));
        self.network.dismiss(&self.memory.select(&leaving));
        joining.iter().chain(&leaving).for_each(|&slot| self.memory.counted[slot] ^= true);
    }

    /// Up to `count` different slots, with chances in proportion to loss (Efraimidis and Spirakis 2006).
    fn draw(&mut self, marks: &[Mark], count: usize) -> Vec<usize> {
        let wanting = marks.iter().enumerate().filter(|(_, mark)| mark.loss > 0.0);
        let mut keys: Vec<_> =
            wanting.map(|(slot, mark)| (-self.random.unit().ln() / mark.loss, slot)).collect();
        if count < keys.len() {
            keys.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0));
        }
        let mut drawn: Vec<_> = keys.iter().take(count).map(|&(_, slot)| slot).collect();
        drawn.sort_unstable();
        drawn
    }

    /// The gain that a unit must bring. Noise alone gives gains of about the mean loss v of a row, so
    /// the price passes that as the number of units K grows, and growth stops.
    ///
    /// ```text
    /// price = θ (least gain + v K / NOISE_UNITS)
    /// ```
    fn price(&self, marks: &[Mark]) -> f64 {
        let share = self.network.units() as f64 / NOISE_UNITS;
        let total: f64 = marks.iter().map(|mark| mark.weight * self.least_gain + mark.loss * share).sum();
        self.unit_price * total / marks.len() as f64
    }
}

fn slots(marks: &[Mark], wanted: impl Fn(usize, Mark) -> bool) -> Vec<usize> {
    (0..marks.len()).filter(|&slot| wanted(slot, marks[slot])).collect()
}

/// The number of rows let in by each stage of a replay. The first stages double, and the last is short.
fn stages(all: usize) -> Vec<usize> {
    let halves =
        core::iter::successors(Some(all / 2), |&end| Some(end / 2)).take_while(|&end| end >= SHORTEST_STAGE);
    let mut ends: Vec<_> =
        halves.chain([all - all.div_ceil(LAST_STAGE), all]).filter(|&end| end > 0).collect();
    ends.sort_unstable();
    ends
}

/// Spreads a stage's change of size over its steps.
fn report_growth(steps: &mut [Step], before: usize, after: usize) {
    let count = steps.len();
    let grown = after.saturating_sub(before);
    let mut reported = 0;
    for (index, step) in steps.iter_mut().enumerate() {
        let is_last = index + 1 == count;
        if step.action == Action::Updated || is_last {
            step.grown = grown * (index + 1) / count - reported;
            step.pruned = if is_last { before.saturating_sub(after) } else { 0 };
            reported += step.grown;
            if step.grown > 0 && step.action == Action::Updated {
                step.action = Action::Grew;
            }
        }
    }
}
