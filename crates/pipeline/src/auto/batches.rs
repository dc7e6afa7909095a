//! Rows that come many at a time: put off for one fit while the trees have room, and then learnt in blocks.

use learner::{Action, Error, Learner, Predictor, Sample, Step};
use tree::gain::LeftOut;

use super::Auto;
use super::model::to_probabilities;
use super::smooth::Smooth;

/// Before a first batch of over twice this many rows, both parts are tried on this many.
const PILOT_ROWS: usize = 4000;
/// They are weighed again if so many rows wait and as many more come, since the trees gain more from those.
const SECOND_LOOK: std::ops::Range<u64> = 12_000..24_000;

/// Of a table, the Gaussians learn every row up to this many, then every second one of as many again, and so on.
/// They cost many times what the trees do, and have stopped growing by then.
const FULL_ROWS: u64 = 200_000;

impl Auto {
    /// Has the last of the `steps` report the change since there were so many `units`, and the others none.
    fn report(&self, units: usize, steps: &mut [Step]) {
        steps.iter_mut().for_each(|step| *step = Step::new(Action::Updated, step.error));
        steps.last_mut().into_iter().for_each(|last| *last = last.resized(units, self.units()));
    }

    /// Learns checked rows that the trees have no room to defer, in blocks where they can.
    fn take_many(&mut self, mut rows: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.catch_up(steps);
        let mut spreads = vec![0.0; self.targets()];
        while !rows.is_empty() {
            let count = self.trees.would_absorb(rows);
            let block = rows.split_off(..count.max(1)).unwrap_or_default();
            let (units, shape, start, seen) =
                (self.units(), self.shape(), steps.len(), self.trees.rows_seen());
            let own = block.iter().map(|&row| self.for_trees(row)).collect::<Result<Vec<_>, _>>()?;
            let Some(mut all) = (count > 0).then(|| self.trees.absorb(&own)).transpose()?.flatten() else {
                block.iter().try_for_each(|&row| self.take(row).map(|step| steps.push(step)))?;
                continue;
            };
            to_probabilities(shape.task, &mut all);
            let stride = 1 + (seen / FULL_ROWS) as usize;
            for (at, outputs) in all.chunks_mut(shape.outputs).enumerate() {
                let is_recorded = rows.len() + block.len() - at <= self.most_recorded;
                steps.push(if is_recorded || (self.smooth.is_some() && at % stride == 0) {
                    self.trees.spreads(own[at].x, outputs, &mut spreads)?;
                    let (error, _) = self.follow_trees(block[at], outputs, &mut spreads);
                    self.complete(Step::new(Action::Updated, error))
                } else {
                    Step::new(Action::Updated, block[at].y.error(outputs))
                });
            }
            // More rows of the table that they failed on are no reason to try them again.
            if self.smooth.is_none() {
                self.sleep();
            }
            self.report(units, &mut steps[start..]);
        }
        Ok(())
    }

    /// Weighs the Gaussians on the rows that both parts have held out.
    fn weigh(&mut self, mut left_out: LeftOut) {
        let shape = self.shape();
        to_probabilities(shape.task, &mut left_out.outputs);
        self.with_smooth(|smooth| smooth.weigh(&mut left_out));
        if self.smooth.as_ref().is_some_and(|smooth| smooth.weight == 0.0) {
            self.sleep();
        }
        self.record.keep_latest(0);
        let rows = left_out.outputs.chunks_mut(shape.outputs).zip(left_out.targets.chunks(shape.outputs));
        rows.zip(left_out.spreads.chunks_mut(shape.outputs))
            .for_each(|((outputs, targets), spreads)| self.record(outputs, targets, spreads));
    }

    /// Learns any deferred rows, and says whether there were some.
    pub(super) fn catch_up(&mut self, steps: &mut Vec<Step>) -> bool {
        let (units, first) = (self.units(), steps.len());
        self.trees
            .catch_up(steps)
            .map(|left_out| self.conclude(left_out, units, &mut steps[first..]))
            .is_some()
    }

    /// Follows a fit of the trees, before which there were so many `units`.
    fn conclude(&mut self, left_out: LeftOut, units: usize, steps: &mut [Step]) {
        self.weigh(left_out);
        self.with_smooth(Smooth::finish);
        self.report(units, steps);
    }

    /// Takes checked rows that the trees have room to defer. Given a place for the `steps`, the trees are fitted
    /// while the Gaussians learn.
    fn put_off(
        &mut self,
        rows: &[Sample<'_>],
        steps: Option<&mut Vec<Step>>,
    ) -> Result<Option<LeftOut>, Error> {
        let first = self.trees.rows_seen();
        self.wake_if_due(rows.len());
        if first == 0 && rows.len() > 2 * PILOT_ROWS && self.smooth.is_some() {
            let (mut pilot, few) =
                (self.clone(), (0..PILOT_ROWS).map(|row| rows[row * rows.len() / PILOT_ROWS]));
            pilot
                .put_off(&Vec::from_iter(few), Some(&mut Vec::new()))?
                .into_iter()
                .for_each(|left_out| pilot.weigh(left_out));
            self.smooth.take_if(|_| pilot.smooth.is_none());
        }
        if SECOND_LOOK.contains(&first) && rows.len() as u64 >= first && self.smooth.is_some() {
            let mut pilot = self.clone();
            pilot.trees.catch_up(&mut Vec::new()).into_iter().for_each(|left_out| pilot.weigh(left_out));
            self.smooth.take_if(|_| pilot.smooth.is_none());
        }
        self.trees.defer(
            &rows.iter().map(|&row| self.for_trees(row)).collect::<Result<Vec<_>, _>>()?,
            &mut Vec::new(),
        )?;
        let (left_out, outcome) = linalg_core::parallel::join(
            self.smooth.is_some(),
            || steps.and_then(|steps| self.trees.catch_up(steps)),
            || self.smooth.as_mut().map(|smooth| smooth.defer(rows, first)),
        );
        // More rows of the batch that they failed on are no reason to try them again.
        if !matches!(outcome, Some(Ok(()))) {
            self.sleep();
        }
        Ok(left_out)
    }

    /// As [`Learner::defer`], and says whether it ended with a fit, which it does only if the rows are the `last`.
    pub(super) fn take_chunk(
        &mut self,
        chunk: &[Sample<'_>],
        steps: &mut Vec<Step>,
        last: bool,
    ) -> Result<bool, Error> {
        self.check(chunk)?;
        let (deferred, rest) = chunk.split_at(self.trees.would_defer(chunk.len()));
        let (units, first, fits) = (self.units(), steps.len(), last || !rest.is_empty());
        if !deferred.is_empty()
            && let Some(left_out) = self.put_off(deferred, fits.then_some(&mut *steps))?
        {
            self.conclude(left_out, units, &mut steps[first..]);
        }
        if rest.is_empty() {
            Ok(fits && !deferred.is_empty())
        } else {
            self.take_many(rest, steps).map(|()| false)
        }
    }
}
