//! A second network on trial, and the room that is found for it inside `max_memory`.

use learner::gain::{GainNetwork, shortfall};
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Predictor, Reader, Sample, Writer};

use super::GainController;
use super::config::{Shares, twentieths};
use super::review::Review;
use crate::contest::{Contest, Winner};
use crate::predictions::Predictions;

/// It learnt the same remembered rows, so a small lead is enough.
const MARGIN: f64 = 0.05;
/// The twentieths of the limit that are lent if the units allow, and the fewest that the rows and the
/// network each keep. A network that fills its share leaves 4 to lend.
const LOAN: f64 = 8.0;
const LEAST_KEPT: (f64, u8) = (4.0, 5);

/// A network of a new form, which learns each block beside the present one.
#[derive(Debug, Clone)]
pub(super) struct Challenger<N> {
    pub network: N,
    contest: Contest,
}

impl<N: GainNetwork + Clone + 'static> GainController<N> {
    /// Frees part of the limit and returns its twentieths. No unit goes, and rows that go stay in the sums.
    pub(super) fn lend(&mut self) -> f64 {
        let (limit, outputs) = (self.config.max_memory.0, self.shape().outputs);
        let holds =
            |&share: &f64| self.network.units_within(twentieths(share, limit), outputs) >= self.units();
        let network = (LEAST_KEPT.1..Shares::WHOLE.network as u8)
            .map(f64::from)
            .find(holds)
            .unwrap_or(Shares::WHOLE.network);
        let rows = (Shares { network, rows: 0.0, ..Shares::WHOLE }.spare() - LOAN).max(LEAST_KEPT.0);
        let shares = Shares { rows, network, ..Shares::WHOLE };
        self.share_out(shares, outputs).map_or(0.0, |()| shares.spare())
    }

    /// Builds a challenger from the memory. The rows must then be counted afresh.
    pub(super) fn start_contest(&mut self) {
        let room =
            twentieths(self.lend(), self.config.max_memory.0).saturating_sub(size_of::<Challenger<N>>());
        let (shape, mut network) = (self.shape(), self.network.clone());
        let budget = network.units_within(room, shape.outputs).min(self.config.max_units);
        if budget > 0 {
            let Self { memory, random, config, .. } = self;
            Review::new(&mut network, memory, random, config.unit_price, budget, self.centres)
                .replay(&mut Predictions::new(shape, 1));
            self.challenger =
                Some(Box::new(Challenger { network, contest: Contest::new(self.seen, MARGIN) }));
        } else {
            self.take_back();
        }
    }

    /// Sets the challenger's loss on a new row beside the network's own.
    pub(super) fn score_challenger(
        &mut self,
        sample: Sample<'_>,
        loss: f64,
    ) -> Result<Option<Winner>, Error> {
        let Some(challenger) = &mut self.challenger else { return Ok(None) };
        challenger.network.predict(sample.x, &mut self.outputs)?;
        let theirs = shortfall(sample.y, &mut self.outputs);
        Ok(challenger.contest.record(sample.weight * loss, sample.weight * theirs))
    }

    pub(super) fn end_contest(&mut self, winner: Winner) {
        _ = self.learn_block();
        let challenger = self.challenger.take().filter(|_| winner == Winner::Challenger);
        self.take_back();
        if let Some(challenger) = challenger {
            (self.network, self.rebuilt) = (challenger.network, self.seen);
            self.predictions.keep_latest(0);
            self.converge();
        }
    }

    pub(super) fn drop_challenger(&mut self) {
        if self.challenger.take().is_some() {
            self.take_back();
        }
    }

    fn take_back(&mut self) {
        // The whole limit has held this shape before.
        _ = self.share_out(Shares::WHOLE, self.shape().outputs);
    }

    pub(super) fn save_loan(&self, to: &mut Writer<'_>) {
        if self.shares != Shares::WHOLE {
            to.reals("shares", &[self.shares.rows, self.shares.network, self.shares.predictions]);
        }
        if let Some(challenger) = &self.challenger {
            to.flag("challenged", true);
            challenger.network.save(&mut to.section("challenger"));
            challenger.contest.save(&mut to.section("contest"));
        }
    }

    /// The controller's own network must still be new.
    pub(super) fn restore_loan(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        if from.has("shares") {
            let shares = from.positives("shares", 3)?;
            self.shares = Shares { rows: shares[0], network: shares[1], predictions: shares[2] };
            from.ensure("shares", self.shares.spare() >= 0.0, "is over the limit")?;
        }
        if from.has("challenged") {
            let mut network = self.network.clone();
            network.restore(&from.section("challenger"))?;
            self.challenger =
                Some(Box::new(Challenger { network, contest: Contest::load(&from.section("contest"))? }));
        }
        Ok(())
    }
}
