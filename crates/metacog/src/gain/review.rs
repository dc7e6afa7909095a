//! Going over the remembered rows: which count, which are offered as units, and at what price.

use learner::gain::{GainNetwork, shortfall};
use learner::{Action, Predictor, Random, Sample, Step, Target, Task};

use super::memory::Memory;
use super::record::Record;

/// Hands `work` the place, target and outputs of each row.
pub(super) fn visit(
    network: &impl Predictor,
    rows: &[Sample<'_>],
    mut work: impl FnMut(usize, Target<'_>, &mut [f64]),
) {
    const BATCH: usize = 256;
    let (width, mut xs, mut outputs) = (network.shape().outputs, Vec::new(), Vec::new());
    for (batch, rows) in rows.chunks(BATCH).enumerate() {
        xs.clear();
        rows.iter().for_each(|row| xs.extend(row.x));
        outputs.resize(rows.len() * width, 0.0);
        network.predict_batch(&xs, &mut outputs).expect("remembered rows were checked on arrival");
        for (index, (row, outputs)) in rows.iter().zip(outputs.chunks_mut(width)).enumerate() {
            work(batch * BATCH + index, row.y, outputs);
        }
    }
}

/// One review or replay.
pub(super) struct Review<'a, N> {
    network: &'a mut N,
    memory: &'a mut Memory,
    /// The memory's slots, in random order.
    order: &'a [usize],
    random: &'a mut Random,
    /// θ.
    unit_price: f64,
    budget: usize,
    /// The price of a unit in the latest round.
    price: f64,
}

impl Review<'_, ()> {
    /// Whether a row with this loss has anything to teach.
    pub fn counts(y: Target<'_>, loss: f64) -> bool {
        loss > 0.0 || y.task() == Task::Regress
    }
}

impl<'a, N: GainNetwork> Review<'a, N> {
    pub fn new(
        network: &'a mut N,
        memory: &'a mut Memory,
        order: &'a [usize],
        random: &'a mut Random,
        unit_price: f64,
        budget: usize,
    ) -> Self {
        network.dismiss_all();
        memory.counted.fill(false);
        Self { network, memory, order, random, unit_price, budget, price: 0.0 }
    }

    /// Improves the network as it stands.
    pub fn revise(mut self) {
        self.converge();
    }

    /// Builds the network anew, from ever more of the rows. Each is predicted before it is let in.
    pub fn replay(mut self, record: &mut Record) -> Vec<Step> {
        let all = self.order.len();
        self.network.reset(&self.memory.select(self.order), self.budget);
        let mut steps = Vec::with_capacity(all);
        for end in stages(all) {
            let (start, units) = (steps.len(), self.network.units());
            let losses = self.losses(end, |index, y, outputs| {
                if index >= start {
                    record.push(outputs, y);
                    steps.push(Step::new(Action::Updated, y.error(outputs)));
                }
            });
            self.round(&losses, start);
            if end == all {
                self.converge();
            }
            let skipped = steps[start..].iter_mut().zip(&losses[start..]).filter(|(_, loss)| **loss == 0.0);
            skipped.for_each(|(step, _)| step.action = Action::Skipped);
            report_growth(&mut steps[start..], units, self.network.units());
        }
        // Earlier predictions came from a network that was much worse than this one.
        record.keep_latest(all.div_ceil(3));
        steps
    }

    /// Holds rounds on all rows while the network grows much, then prunes.
    fn converge(&mut self) {
        let all = self.order.len();
        for _ in 0..3 {
            let units = self.network.units();
            let losses = self.losses(all, |_, _, _| {});
            self.round(&losses, all);
            if self.network.units() as f64 <= units as f64 * 1.15 {
                break;
            }
        }
        let losses = self.losses(all, |_, _, _| {});
        self.recount(&losses);
        self.network.prune_worst(self.price * 0.5, self.budget);
        self.network.refit(&self.memory.select(self.order), 8);
    }

    /// The weighted loss of each of the first `count` rows.
    fn losses(&self, count: usize, mut observe: impl FnMut(usize, Target<'_>, &[f64])) -> Vec<f64> {
        let rows = self.memory.select(&self.order[..count]);
        let mut losses = Vec::with_capacity(count);
        visit(self.network, &rows, |index, y, outputs| {
            observe(index, y, outputs);
            losses.push(rows[index].weight * shortfall(y, outputs));
        });
        losses
    }

    /// Has the network count just those rows that have something to teach, and returns their slots.
    fn recount(&mut self, losses: &[f64]) -> Vec<usize> {
        let (mut counting, mut joining, mut leaving) = (Vec::new(), Vec::new(), Vec::new());
        for (&slot, &loss) in self.order.iter().zip(losses) {
            let counts = Review::counts(self.memory.get(slot).y, loss);
            match (std::mem::replace(&mut self.memory.counted[slot], counts), counts) {
                (false, true) => joining.push(slot),
                (true, false) => leaving.push(slot),
                _ => {}
            }
            counting.extend(counts.then_some(slot));
        }
        self.network.enlist(&self.memory.select(&joining));
        self.network.dismiss(&self.memory.select(&leaving));
        counting
    }

    /// Offers badly predicted rows as units, and refits. `losses` are those of the rows let in so far.
    fn round(&mut self, losses: &[f64], _fitted: usize) {
        let counting = self.recount(losses);
        let units = self.network.units();
        let rows = self.memory.select(&self.order[..losses.len()]);
        self.price = self.unit_price * price(&rows, losses, counting.len(), units);

        // A draw without replacement, with chances in proportion to loss (Efraimidis and Spirakis 2006).
        let wanting = losses.iter().enumerate().filter(|(_, loss)| **loss > 0.0);
        let mut draw: Vec<_> =
            wanting.map(|(index, loss)| (-self.random.unit().ln() / loss, index)).collect();
        let offers = ((units as f64 * 0.75) as usize).clamp(32, 256);
        if offers < draw.len() {
            draw.select_nth_unstable_by(offers, |a, b| a.0.total_cmp(&b.0));
            draw.truncate(offers);
            draw.sort_unstable_by_key(|&(_, index)| index);
        }
        let candidates: Vec<_> = draw.iter().map(|&(_, index)| rows[index]).collect();

        // Going over the budget for a while lets good units displace poor ones.
        let room = (self.budget + self.budget.div_ceil(8)).saturating_sub(units);
        if room > 0 && !candidates.is_empty() {
            self.network.grow_best(&self.memory.select(&counting), &candidates, self.price, room);
        }
        self.network.refit(&rows, 3);
    }
}

/// The gain that a unit must bring. Noise alone gives gains near the loss of a typical row, so the
/// price is tied to that, and rises with the number of units.
fn price(rows: &[Sample<'_>], losses: &[f64], _counting: usize, units: usize) -> f64 {
    let count = rows.len() as f64;
    let noise = losses.iter().sum::<f64>() / count;
    let weight = rows.iter().map(|row| row.weight).sum::<f64>() / count;
    let floor = match rows[0].y {
        Target::Class(_) => 0.1,
        Target::Values(values) => {
            let steps = rows.windows(2).flat_map(|pair| {
                (0..values.len()).map(|output| (pair[0].y.coded(output) - pair[1].y.coded(output)).powi(2))
            });
            1e-3 * steps.sum::<f64>() / (2.0 * count)
        }
    };
    weight * floor + noise * (0.1 + units as f64 / 100.0)
}

/// The number of rows let in by each stage of a replay. The first stages double; the last are short,
/// so that their rows are predicted by a network that is nearly the final one.
fn stages(all: usize) -> Vec<usize> {
    let doubling = std::iter::successors(Some(all / 2), |&end| Some(end / 2)).take_while(|&end| end >= 16);
    let mut ends: Vec<_> = doubling.chain([all * 2 / 3, all * 5 / 6, all]).filter(|&end| end > 0).collect();
    ends.sort_unstable();
    ends.dedup();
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
