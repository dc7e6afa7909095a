//! The end of a pass: search a little further, then give up all that does not pay.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::rehearsal::{BATCH, Pace, Parts, Prices, Rehearse};

use super::{PANEL, Rehearsal, spread};

/// Rounds of growth, and the most rounds of removing parts.
const ROUNDS: usize = 12;
/// The rows on which the last removals are decided.
const JURY: usize = 2048;
/// The most units that it tries to do without.
const TRIALS: usize = 48;

impl<N: Rehearse> Rehearsal<N> {
    /// Takes about 17 rounds of `75 + 2√n` steps, and one more for each unit that it tries to do without.
    pub(super) fn consolidate(&mut self) {
        let round = 75 + (2.0 * self.evidence().sqrt()) as usize;
        self.explore(round / 2);
        self.practise(2 * round, 1.0, 0.2, Parts::Free);
        self.prune_all(round, Parts::Free, PANEL);
        self.try_without(round);

        // An input chosen from d by chance saves about ln d nats.
        let choice = (self.network.shape().inputs as f64).ln();
        let input = self.config.simplicity * 0.6 * choice / self.evidence();
        let prices = Prices { part: 2.0 * self.tariff(), input };
        for _ in 0..ROUNDS {
            if self.simplify(prices) == 0 {
                break;
            }
            self.practise(round / 2, 0.6, 0.1, Parts::Fixed);
        }
        self.prune_all(round, Parts::Fixed, JURY);
        self.practise(2 * round, 0.5, 0.0, Parts::Fixed);
    }

    /// Grows to the cap, and keeps exchanging the weakest units and parts for new ones.
    fn explore(&mut self, round: usize) {
        for _ in 0..ROUNDS {
            self.prune(2 * round, PANEL);
            for _ in 0..self.cap().saturating_sub(self.network.units()).div_ceil(4) {
                self.grow();
            }
            self.practise(round, 1.0, 1.0, Parts::OneSpare);
            self.simplify(Prices { part: f64::NEG_INFINITY, input: 0.0 });
        }
    }

    fn prune_all(&mut self, round: usize, parts: Parts, rows: usize) {
        while self.prune(0, rows) {
            // One unit among hundreds leaves little to mend.
            self.practise(round / (self.network.units() / 16).max(4), 0.5, 0.2, parts);
        }
    }

    /// An appraisal overrates a unit whose work others could learn. So remove the weakest, let the
    /// rest adapt, and undo it if the whole is worse. Stop at the second such failure.
    fn try_without(&mut self, round: usize) {
        self.practise(round, 0.5, 0.05, Parts::Free);
        let mut best = self.appraise(usize::MAX);
        let mut spared = None;
        for _ in 0..TRIALS {
            let Some((unit, _)) = self.weakest(|unit, _| Some(unit) != spared) else { break };
            let before = (self.network.clone(), self.appraisals.clone());
            self.network.remove(unit);
            self.practise(round, 1.0, 0.05, Parts::Free);
            let cost = self.appraise(usize::MAX);
            if cost < best {
                best = cost;
                spared = spared.map(|spared| spared - usize::from(spared > unit));
            } else {
                (self.network, self.appraisals) = before;
                if spared.replace(unit).is_some() {
                    break;
                }
            }
        }
    }

    fn simplify(&mut self, prices: Prices) -> usize {
        self.network.simplify(&mut spread(self.memory.rows(), JURY), prices)
    }

    /// Takes `steps` steps on remembered rows, at a rate that falls evenly from `first` to `last`.
    /// Rows are dealt as from a shuffled deck, so the batches' errors cancel sooner than independent ones would.
    fn practise(&mut self, steps: usize, first: f64, last: f64, parts: Parts) {
        let evidence = self.evidence();
        let mut deck: Vec<_> = self.memory.rows().iter().collect();
        let (size, mut dealt) = (BATCH.min(deck.len()), 0);
        for step in 0..steps {
            if dealt + size > deck.len() {
                dealt = 0;
            }
            for place in dealt..dealt + size {
                let other = place + self.random.below(deck.len() - place);
                deck.swap(place, other);
            }
            let rate = first + (last - first) * step as f64 / steps as f64;
            self.network.rehearse(&deck[dealt..dealt + size], Pace { rate, evidence, parts });
            dealt += size;
        }
    }
}
