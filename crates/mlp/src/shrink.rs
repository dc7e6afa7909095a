//! Going over remembered rows, to fit them better or to shed weights.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Predictor, Random, Sample, Task};

use crate::filter::Filter;
use crate::trainer::Trainer;

/// A phase of learning with forgetting looks at its loss after this many steps.
const STEPS_PER_CHECK: usize = 4000;

/// It ends after this many looks in a row with no gain, or after the most looks.
const PATIENCE: usize = 4;
const MAX_CHECKS: usize = 50;

impl Trainer {
    /// One more pass, in a random order.
    pub fn rehearse(&mut self, rows: &mut [Sample<'_>], random: &mut Random) {
        random.shuffle(rows);
        for &row in &*rows {
            self.meet(row);
            self.step();
        }
    }

    /// Structural learning with forgetting: gradient descent on
    ///
    /// ```text
    /// loss + ε Σ |w| + c Σₖ (1 − |hₖ|)
    /// ```
    ///
    /// first without the last term, then with it, then with ε only for weights below θ, so that the
    /// others regain their size. Those below θ are then removed, and the rest refitted.
    pub fn forget_weights(&mut self, rows: &mut [Sample<'_>], random: &mut Random) {
        // A smooth function needs hidden outputs between the extremes.
        let clarification =
            if self.network.shape().task == Task::Classify { self.config.clarification } else { 0.0 };
        let min_weight = self.config.min_weight;
        self.velocity.fill(0.0);
        for (clarification, spared) in
            [(0.0, f64::INFINITY), (clarification, f64::INFINITY), (clarification, min_weight)]
        {
            let (mut least, mut stalled) = (f64::INFINITY, 0);
            for _ in 0..MAX_CHECKS {
                for _ in 0..STEPS_PER_CHECK {
                    self.forgetful_step(rows[random.below(rows.len())], clarification, spared);
                }
                let sizes = self.prunable().map(|index| self.network.weights[index].abs().min(spared));
                let loss = self.config.decay * sizes.sum::<f64>() + self.mean_loss(rows);
                (least, stalled) = if loss < 0.995 * least { (loss, 0) } else { (least, stalled + 1) };
                if stalled == PATIENCE {
                    break;
                }
            }
        }
        let faint: Vec<_> =
            self.prunable().filter(|&index| self.network.weights[index].abs() < min_weight).collect();
        faint.into_iter().for_each(|index| self.remove(index));
        self.remove_dead_units();

        // The covariance was that of weights which have since moved far.
        if let Some(filter) = &mut self.filter {
            *filter = Filter::new(&self.network, &self.config);
            (0..self.removed.len())
                .filter(|&index| self.removed[index])
                .for_each(|index| filter.freeze(index));
        }
        (0..2).for_each(|_| self.rehearse(rows, random));
    }

    fn forgetful_step(&mut self, row: Sample<'_>, clarification: f64, spared: f64) {
        self.meet(row);
        self.gradient.fill(0.0);
        let mut squares = self.gather(1.0);
        if clarification > 0.0 {
            let signals = &self.lesson.signals;
            self.network.add_hidden_gradient(
                signals,
                |unit| clarification * signals[unit].signum(),
                &mut self.gradient,
            );
            squares += clarification;
        }
        self.descend(squares);

        // Biases do not decay, and no weight decays past zero.
        let decay = self.config.decay * self.config.learning_rate / (1.0 - self.config.momentum);
        for run in self.network.decaying_runs() {
            for weight in &mut self.network.weights[run] {
                *weight -= if weight.abs() < spared { weight.clamp(-decay, decay) } else { 0.0 };
            }
        }
    }

    /// Removes the least salient tenth of the weights and retrains, again and again, and keeps the
    /// network with the least Bayesian information criterion.
    pub fn prune_by_saliency(&mut self, rows: &mut [Sample<'_>], random: &mut Random) {
        let (mut best, mut least, mut stalled) = (self.clone(), self.information_criterion(rows), 0);
        while stalled < PATIENCE && self.prunable().next().is_some() {
            for _ in 0..self.prunable().count().div_ceil(10) {
                self.remove_least_salient();
            }
            self.remove_dead_units();
            self.rehearse(rows, random);
            let criterion = self.information_criterion(rows);
            stalled += 1;
            if criterion < least {
                (best, least, stalled) = (self.clone(), criterion, 0);
            }
        }
        *self = best;
    }

    fn remove_least_salient(&mut self) {
        let Some(filter) = &self.filter else { return };
        let saliencies = self.prunable().map(|index| (index, filter.saliency(&self.network, index)));
        if let (Some((index, _)), Some(filter)) =
            (saliencies.min_by(|a, b| a.1.total_cmp(&b.1)), &mut self.filter)
        {
            filter.cancel(&mut self.network, index);
            self.remove(index);
        }
    }

    /// `−2 ln likelihood + weights × ln observations`.
    fn information_criterion(&mut self, rows: &[Sample<'_>]) -> f64 {
        let (shape, loss) = (self.network.shape(), self.mean_loss(rows));
        let (observations, misfit) = match shape.task {
            Task::Classify => (rows.len(), 2.0 * loss),
            Task::Regress => (rows.len() * shape.outputs, loss.max(1e-12).ln()),
        };
        let weights = self.removed.iter().filter(|&&removed| !removed).count();
        observations as f64 * misfit + weights as f64 * (observations as f64).ln()
    }

    fn mean_loss(&mut self, rows: &[Sample<'_>]) -> f64 {
        let losses = rows.iter().map(|&row| {
            self.study(row);
            self.lesson.loss
        });
        losses.sum::<f64>() / rows.iter().map(|row| row.weight).sum::<f64>()
    }

    /// The weights that are left, but for biases.
    fn prunable(&self) -> impl Iterator<Item = usize> {
        self.network.decaying_runs().flatten().filter(|&index| !self.removed[index])
    }

    /// Removes each unit that feeds no output, or that no input feeds. The outputs do not change.
    fn remove_dead_units(&mut self) {
        let units = self.network.units();
        let rows: Vec<_> =
            (0..self.network.shape().outputs).map(|output| self.network.output_range(output).start).collect();
        for unit in 0..units {
            let incoming = self.network.unit_range(unit);
            let is_constant = incoming.clone().skip(1).all(|index| self.removed[index]);
            if is_constant || rows.iter().all(|row| self.removed[row + unit]) {
                let constant = self.network.weights[incoming.start].tanh();
                for row in &rows {
                    self.network.weights[row + units] += self.network.weights[row + unit] * constant;
                }
                incoming.chain(rows.iter().map(|row| row + unit)).for_each(|index| self.remove(index));
            }
        }
    }
}
