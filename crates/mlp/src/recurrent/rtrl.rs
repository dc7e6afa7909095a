//! Real-time recurrent learning (Williams and Zipser 1989), on the recursive Gauss-Newton filter.
//!
//! With `S = ∂h/∂θ` and `C = ∂c/∂θ`:
//!
//! ```text
//! S ← diag(1 − h²) (∂sum/∂θ + U S + G C)        J = V S + ∂f/∂θ        C ← α C + (1 − α) J
//! ```

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Predictor, Random, Reader, Sample, Writer};
use linalg_core::kernels::{add_weighted_rows, axpy, dot};

use super::simulator::Wiring;
use crate::Perceptron;
use crate::network::interleaved;
use crate::trainer::Trainer;

/// The sensitivities are scaled down if one passes this.
const MOST_SENSITIVE: f64 = 1000.0;
/// The hidden layer starts nearly linear and is trusted, so that it keeps its memory while the outputs are learnt.
const HIDDEN_VARIANCE: f64 = 0.03;

#[derive(Debug, Clone)]
pub(super) struct Rtrl {
    trainer: Trainer,
    pub state: Vec<f64>,
    /// S, and then C: a row for each number that is fed back.
    sensitivities: Vec<f64>,
    /// Room for the new S, and then J.
    slopes: Vec<f64>,
}

/// That of a weight of a network whose first inputs are so many `hidden` units, and so many `all` with its outputs.
pub(crate) fn starting_variance(network: &Perceptron, index: usize, (hidden, all): (usize, usize)) -> f64 {
    let (units, lagged) = (network.units(), (network.shape().inputs - all) as f64);
    match index.checked_sub(network.hidden_weights()) {
        None => match (index % network.unit_range(0).len()).checked_sub(1) {
            Some(input) if input < hidden => HIDDEN_VARIANCE / units as f64,
            Some(input) if input >= all => HIDDEN_VARIANCE / lagged,
            _ => HIDDEN_VARIANCE,
        },
        Some(place) if place % network.output_range(0).len() < units => 4.0 / units as f64,
        Some(_) => {
            if network.is_bias(index) {
                1.0
            } else {
                1.0 / lagged
            }
        }
    }
}

/// A random orthogonal matrix, by Gram and Schmidt's method.
fn rotation(size: usize, random: &mut Random) -> Vec<Vec<f64>> {
    let mut rows: Vec<Vec<f64>> = Vec::new();
    while rows.len() < size {
        let mut row = Vec::from_iter((0..size).map(|_| random.normal()));
        rows.iter().for_each(|earlier| axpy(-dot(earlier, &row), earlier, &mut row));
        let length = dot(&row, &row).sqrt();
        rows.extend((length > 1e-6).then(|| row.iter().map(|entry| entry / length).collect()));
    }
    rows
}

impl Rtrl {
    pub fn new(wiring: Wiring, random: &mut Random) -> Self {
        let (units, (hidden, all), outputs) = (wiring.config.units, wiring.fed_back, wiring.shape.outputs);
        let (mut network, lagged) =
            (Perceptron::new(wiring.inner(), units, true), (wiring.width() - all) as f64);
        network.fed_back = Some(wiring.fed_back);
        for (unit, turn) in rotation(units, random).into_iter().enumerate() {
            for (place, index) in network.unit_range(unit).enumerate() {
                network.weights[index] = match place.checked_sub(1) {
                    // U = 0.45 (I + Q) has memories of every length, and is stable.
                    Some(input) if input < hidden => 0.45 * (f64::from(input == unit) + turn[input]),
                    Some(input) if input >= all => 0.2 * random.normal() / lagged.sqrt(),
                    _ => 0.1 * random.normal(),
                };
            }
        }
        let rows = Vec::from_iter((0..outputs).map(|output| network.output_range(output).start));
        for index in rows.iter().flat_map(|&start| start..start + units) {
            network.weights[index] = 0.3 * random.normal() / (units as f64).sqrt();
        }
        let (weights, mut trainer) = (network.weights.len(), Trainer::of(network, wiring.training()));
        // The outputs' direct link is to the lags alone.
        rows.iter()
            .flat_map(|&start| (start + units + 1..).take(all))
            .for_each(|index| trainer.remove(index));
        Self {
            trainer,
            state: vec![0.0; wiring.width()],
            sensitivities: vec![0.0; all * weights],
            slopes: Vec::new(),
        }
    }

    pub fn network(&self) -> &Perceptron {
        &self.trainer.network
    }

    pub fn replay<'a>(
        &mut self,
        wiring: Wiring,
        rows: impl Iterator<Item = Sample<'a>> + Clone,
        passes: usize,
    ) {
        (0..passes)
            .flat_map(|_| rows.clone().enumerate())
            .for_each(|(at, row)| self.learn(wiring, row, at == 0));
    }

    /// Moves the state and its sensitivities on by a row, and leaves J at the end of the slopes.
    fn trace(&mut self, wiring: Wiring, sample: Sample<'_>, is_first: bool) {
        wiring.admit(&self.trainer.network, sample.x, &mut self.state, is_first);
        if is_first {
            self.sensitivities.fill(0.0);
        }
        self.trainer.meet(Sample { x: &self.state, ..sample });
        let (Trainer { network, lesson, .. }, (hidden, all)) = (&self.trainer, wiring.fed_back);
        let (weights, units) = (network.weights.len(), network.units());
        self.slopes.clear();
        self.slopes.resize((units + wiring.shape.outputs) * weights, 0.0);
        let (new, jacobian) = self.slopes.split_at_mut(units * weights);
        for (unit, (row, h)) in new.chunks_mut(weights).zip(&lesson.signals).enumerate() {
            add_weighted_rows(&network.weights[network.unit_range(unit)][1..=all], &self.sensitivities, row);
            axpy(1.0, &lesson.signals[units..], &mut row[network.unit_range(unit)]);
            row.iter_mut().for_each(|slope| *slope *= 1.0 - h * h);
        }
        for (output, row) in jacobian.chunks_mut(weights).enumerate() {
            add_weighted_rows(&network.weights[network.output_range(output)][..units], new, row);
            axpy(1.0, &lesson.signals, &mut row[network.output_range(output)]);
        }

        let (of_hidden, of_context) = self.sensitivities.split_at_mut(hidden * weights);
        of_hidden.copy_from_slice(&new[..hidden * weights]);
        of_context
            .iter_mut()
            .zip(&*jacobian)
            .for_each(|(c, j)| *c = wiring.inertia * *c + (1.0 - wiring.inertia) * j);
        let largest = self
            .sensitivities
            .iter()
            .fold(0.0, |largest, slope| if slope.abs() > largest { slope.abs() } else { largest });
        if largest > MOST_SENSITIVE {
            self.sensitivities.iter_mut().for_each(|slope| *slope *= MOST_SENSITIVE / largest);
        }
        wiring.feed_back(&lesson.signals, &lesson.outputs, &mut self.state);
    }

    pub fn learn(&mut self, wiring: Wiring, sample: Sample<'_>, is_first: bool) {
        self.trace(wiring, sample, is_first);
        let Trainer { network, lesson, config, velocity, filter: Some(filter), noise, .. } =
            &mut self.trainer
        else {
            return;
        };
        let (weights, units) = (network.weights.len(), network.units());
        let jacobian = |output: usize, row: &mut [f64]| {
            row.copy_from_slice(&self.slopes[(units + output) * weights..][..weights])
        };
        velocity.fill(0.0);
        filter.step(network, config, (&lesson.errors, *noise / lesson.precision), jacobian, velocity);
        network.correct(velocity);
        // The state becomes what the new weights would have made it.
        for (at, (value, slopes)) in self.state.iter_mut().zip(self.sensitivities.chunks(weights)).enumerate()
        {
            let (moved, limit) =
                (*value + dot(slopes, velocity), if at < wiring.fed_back.0 { 1.0 } else { 1e6 });
            *value = if moved.is_nan() { 0.0 } else { moved.clamp(-limit, limit) };
        }
    }

    pub fn add_inputs(&mut self, count: usize) {
        let (before, fresh) = (self.network().weights.len(), self.network().clone().add_inputs(count));
        self.trainer.add_inputs(count);
        self.sensitivities =
            self.sensitivities.chunks(before).flat_map(|row| interleaved(row, &fresh)).collect();
        self.state.resize(self.state.len() + count, 0.0);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.trainer.save(to);
        to.reals("state", &self.state);
        to.reals("sensitivities", &self.sensitivities);
    }

    pub fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.trainer.restore(from)?;
        self.state = from.reals("state", self.state.len())?;
        self.sensitivities = from.reals("sensitivities", self.sensitivities.len())?;
        from.ensure(
            "sensitivities",
            self.sensitivities.iter().all(|slope| slope.abs() <= 2.0 * MOST_SENSITIVE),
            "is out of range",
        )
    }
}

#[cfg(test)]
mod tests {
    use learner::{Shape, Target};

    use super::super::{Feedback, RecurrentConfig};
    use super::*;

    #[test]
    fn after_20_steps_the_jacobian_matches_central_differences() {
        for feedback in [Feedback::Hidden, Feedback::Output, Feedback::Both] {
            let wiring =
                Wiring::new(Shape::regressor(2, 2), RecurrentConfig { units: 3, lags: 2, feedback }).unwrap();
            let mut random = Random::new(1);
            let (start, rows) =
                (Rtrl::new(wiring, &mut random), [(); 20].map(|()| [random.normal(), random.normal()]));
            let run = |index: usize, nudge: f64| {
                let mut member = start.clone();
                member.trainer.network.weights[index] += nudge;
                rows.iter()
                    .for_each(|x| member.trace(wiring, Sample::new(x, Target::Values(&[0.0; 2])), false));
                member
            };
            let (weights, slopes) = (start.network().weights.len(), run(0, 0.0).slopes);
            for index in (0..weights).filter(|&index| !start.trainer.removed[index]) {
                let [up, down] = [1e-5, -1e-5].map(|nudge| run(index, nudge).trainer.lesson.outputs[1]);
                assert!(
                    (slopes[4 * weights + index] - (up - down) / 2e-5).abs() < 1e-8,
                    "{feedback:?} {index}"
                );
            }
        }
    }
}
