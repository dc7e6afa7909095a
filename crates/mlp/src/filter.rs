//! Recursive Gauss-Newton and its damped, hybrid and decomposed forms, on the Kalman filter.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Predictor, Reader, Writer};
use linalg_core::ekf::{Blocks, Ekf};
use linalg_core::kernels::axpy;

use crate::{Layout, Method, MlpConfig, Perceptron};

/// A layout is given up for a finer one if its blocks have more entries than this, since the work
/// per row is proportional to their number.
pub(crate) const MAX_COVARIANCES: f64 = 5e5;

/// If even the neurons are too large, they are cut into blocks of this size.
pub(crate) const SLICE: usize = 64;

#[derive(Debug, Clone)]
pub(crate) struct Filter {
    /// Holds `P × unforgotten`.
    ekf: Ekf,
    /// The product of the factors λ that have not been applied yet. Applying one takes a pass over `P`.
    unforgotten: f64,
    steps: u64,
    /// 0, 1, 2, …, one for each block.
    numbers: Vec<usize>,
}

impl Filter {
    pub fn new(network: &Perceptron, config: &MlpConfig) -> Self {
        let mut filter = Self { ekf: Ekf::default(), unforgotten: 1.0, steps: 0, numbers: Vec::new() };
        filter.extend(network, config);
        filter
    }

    /// Takes in the weights at the end of the network that it lacks.
    pub fn extend(&mut self, network: &Perceptron, config: &MlpConfig) {
        let ends = block_ends(network, config);
        // More weights can only make the layout finer, so every old boundary stays.
        for block in (0..self.ekf.blocks()).rev() {
            let range = self.ekf.block_range(block);
            let cuts = ends.iter().copied().filter(|&end| range.start < end && end < range.end);
            let sizes = sizes_between(range.start, cuts.chain([range.end]));
            if sizes.len() > 1 {
                self.ekf.split(block, &sizes);
            }
        }
        for (block, &end) in ends.iter().enumerate() {
            let fresh = self.ekf.parameters()..end;
            let variances: Vec<_> = fresh.map(|index| starting_variance(network, index, config)).collect();
            if block == self.ekf.blocks() {
                self.ekf.push_block(&variances);
            } else if !variances.is_empty() {
                self.ekf.append(block, &variances);
            }
        }
        self.numbers = (0..ends.len()).collect();
    }

    /// Takes in the weights that new inputs have given `network`, at the places `fresh`.
    pub fn add_inputs(&mut self, network: &Perceptron, fresh: &[usize], config: &MlpConfig) {
        let fresh: Vec<_> =
            fresh.iter().map(|&index| (index, starting_variance(network, index, config))).collect();
        let sizes = sizes_between(0, block_ends(network, config));
        self.ekf.interleave(&fresh, &sizes);
        self.numbers = (0..sizes.len()).collect();
    }

    /// Adds one step's correction to `change`. `jacobian` is as for [`Ekf::update`].
    pub fn step(
        &mut self,
        network: &Perceptron,
        config: &MlpConfig,
        (errors, noise): (&[f64], f64),
        mut jacobian: impl FnMut(usize, &mut [f64]),
        change: &mut [f64],
    ) {
        // The first rows were linearised about poor weights, so step n counts in proportion to about (n + 100)².
        let fading = 2.0 / (self.steps as f64 + 100.0);
        self.unforgotten *= config.forgetting * (1.0 - fading);
        if self.unforgotten < 0.95 {
            self.ekf.forget(core::mem::replace(&mut self.unforgotten, 1.0));
        }

        let hybrid = matches!(config.method, Method::Hrpe | Method::Hrlm);
        let is_hidden = |&block: &usize| self.ekf.block_range(block).start < network.hidden_weights();
        let (hidden, linear) =
            self.numbers.split_at(if hybrid { self.numbers.partition_point(is_hidden) } else { 0 });
        let together = if config.shared_innovation { usize::MAX } else { 1 };
        for group in hidden.chunks(together).chain(linear.chunks(together)) {
            axpy(
                1.0,
                self.ekf.update(Blocks::Only(group), errors, noise * self.unforgotten, &mut jacobian),
                change,
            );
        }

        // Damping is a measurement that one weight did not move. With one block, the step is then
        // (λ P⁻¹ + j jᵀ/R + n ρ eᵢ eᵢᵀ)⁻¹ j e / R.
        if matches!(config.method, Method::Rlm | Method::Hrlm) {
            let damped = if hybrid { network.hidden_weights() } else { change.len() };
            let index = (self.steps % damped as u64) as usize;
            let noise = self.unforgotten / (damped as f64 * config.damping);
            axpy(1.0, self.ekf.observe(index, -change[index], noise), change);
        }

        // Forgetting also fades the prior, and on a stuck input the weights would then wander without
        // bound. Put it back for one output weight at a time, as a measurement that the weight is 0.
        let linear = change.len() - network.hidden_weights();
        if config.forgetting < 1.0 && linear > 0 {
            let index = network.hidden_weights() + (self.steps % linear as u64) as usize;
            let faded = (linear as f64 * (1.0 - config.forgetting)).min(1.0);
            let noise = self.unforgotten * starting_variance(network, index, config) / faded;
            axpy(1.0, self.ekf.observe(index, -network.weights[index] - change[index], noise), change);
        }
        self.steps += 1;
    }

    /// `θᵢ² / Pᵢᵢ`: about twice the loss that removing a weight would add, once the others have adjusted.
    pub fn saliency(&self, network: &Perceptron, index: usize) -> f64 {
        network.weights[index].powi(2) / self.ekf.variance(index).max(f64::MIN_POSITIVE)
    }

    /// Moves a weight to 0, and the others so as to make up for it.
    pub fn cancel(&mut self, network: &mut Perceptron, index: usize) {
        network.correct(self.ekf.observe(index, -network.weights[index], 0.0));
    }

    /// No step will move this weight again.
    pub fn freeze(&mut self, index: usize) {
        self.ekf.freeze(index);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("starting_variances", &self.ekf.starting_variances());
        to.reals("covariances", &self.ekf.covariances());
        to.real("unforgotten", self.unforgotten);
        to.bits("steps", self.steps);
    }

    pub fn load(network: &Perceptron, config: &MlpConfig, from: &Reader<'_>) -> Result<Self, Error> {
        let sizes = sizes_between(0, block_ends(network, config));
        let ekf =
            Ekf::import(&sizes, &from.all_reals("starting_variances")?, &from.all_reals("covariances")?);
        let unforgotten = from.real("unforgotten")?;
        from.ensure("unforgotten", (0.5..=1.0).contains(&unforgotten), "is out of range")?;
        Ok(Self {
            ekf: ekf.map_err(|problem| from.damaged("covariances", problem))?,
            unforgotten,
            steps: from.total("steps")?,
            numbers: (0..sizes.len()).collect(),
        })
    }
}

/// A layer's weights share its variance, so that what reaches a neuron does not grow with the width.
fn starting_variance(network: &Perceptron, index: usize, config: &MlpConfig) -> f64 {
    let (inputs, units) = (network.shape().inputs as f64, network.units() as f64);
    if let Some(fed_back) = network.fed_back {
        return crate::recurrent::starting_variance(network, index, fed_back);
    }
    let variance = match index.checked_sub(network.hidden_weights()) {
        _ if network.is_bias(index) => 1.0,
        None => 3.0 / inputs,
        Some(index) if index % network.output_range(0).len() < network.units() => 4.0 / units,
        Some(_) => 1.0 / inputs,
    };
    config.starting_variance * variance
}

/// Where each block ends, in the coarsest layout that the settings allow and that is quick.
fn block_ends(network: &Perceptron, config: &MlpConfig) -> Vec<usize> {
    let (hidden, all) = (network.hidden_weights(), network.weights.len());
    let units = (0..network.units()).map(|unit| network.unit_range(unit));
    let neurons = units.chain((0..network.shape().outputs).map(|output| network.output_range(output)));
    let hybrid = matches!(config.method, Method::Hrpe | Method::Hrlm);
    let coarsest = if hybrid { config.layout.max(Layout::Layer) } else { config.layout };
    let layouts = [
        (Layout::Whole, vec![all]),
        (Layout::Layer, if all > hidden { vec![hidden, all] } else { vec![all] }),
        (Layout::Neuron, neurons.clone().map(|range| range.end).collect()),
    ];
    let quick = |ends: &[usize]| {
        sizes_between(0, ends.iter().copied()).iter().map(|&size| (size as f64).powi(2)).sum::<f64>()
            <= MAX_COVARIANCES
    };
    match layouts.into_iter().find(|(layout, ends)| *layout >= coarsest && quick(ends)) {
        Some((_, ends)) => ends,
        None => neurons
            .flat_map(|range| range.clone().step_by(SLICE).map(move |start| range.end.min(start + SLICE)))
            .collect(),
    }
}

fn sizes_between(mut start: usize, ends: impl IntoIterator<Item = usize>) -> Vec<usize> {
    ends.into_iter().map(|end| end - core::mem::replace(&mut start, end)).collect()
}

#[cfg(test)]
mod tests {
    use learner::{Random, Shape};
    use linalg_core::kernels::dot;

    use super::*;

    /// Keeps `H = P⁻¹` by its definition, and checks that each step solves `H Δ = j e / R`.
    #[test]
    fn each_step_solves_the_normal_equations() {
        for (method, damping) in [(Method::Rpe, 0.0), (Method::Rlm, 0.02)] {
            let config = MlpConfig { method, damping, ..MlpConfig::default() };
            let network = Perceptron::new(Shape::regressor(2, 1), 1, false);
            let (mut filter, mut random) = (Filter::new(&network, &config), Random::new(1));
            let mut hessian = [[0.0; 5]; 5];
            (0..5).for_each(|i| hessian[i][i] = 1.0 / starting_variance(&network, i, &config));
            for step in 0..40 {
                // Every direction is excited at once, so that no variance meets its ceiling.
                let slopes: [f64; 5] =
                    std::array::from_fn(|i| f64::from(i == step % 5) + random.between(-0.5, 0.5));
                let factor = 1.0 - 2.0 / (step as f64 + 100.0);
                for (i, j) in (0..25).map(|entry| (entry / 5, entry % 5)) {
                    hessian[i][j] = factor * hessian[i][j] + slopes[i] * slopes[j] / 0.01;
                }
                hessian[step % 5][step % 5] += 5.0 * damping;
                let mut change = [0.0; 5];
                filter.step(
                    &network,
                    &config,
                    (&[0.7], 0.01),
                    |_, row| row.copy_from_slice(&slopes),
                    &mut change,
                );
                for (row, slope) in hessian.iter().zip(slopes) {
                    assert!((dot(row, &change) - slope * 70.0).abs() < 1e-8, "{method:?} at step {step}");
                }
            }
        }
    }
}
