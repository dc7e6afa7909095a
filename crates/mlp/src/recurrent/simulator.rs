//! Running the networks down a record.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Description, Error, Model, Predictor, Reader, Shape, Writer, require};
use linalg_core::with_scratch;

use super::{Feedback, RecurrentConfig};
use crate::{MlpConfig, Perceptron};

/// On the cascaded tanks, one network in ten goes astray. The median of three seldom does.
pub(super) const NETWORKS: usize = 3;
/// A record starts as if its first row had held for so many steps.
const SETTLING: usize = 40;
/// A fed-back output is limited to this size, so that no run can overflow.
const FARTHEST: f64 = 1e6;

/// Where everything lies among a network's inputs, which are its state: h, then c, then each input's lags with the newest first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Wiring {
    pub shape: Shape,
    pub config: RecurrentConfig,
    /// The length of h, and that of h and c together.
    pub fed_back: (usize, usize),
    /// α.
    pub inertia: f64,
}

impl Wiring {
    pub fn new(shape: Shape, config: RecurrentConfig) -> Result<Self, Error> {
        config.check(shape)?;
        let (fed_back, inertia) = match config.feedback {
            Feedback::Hidden => ((config.units, config.units), 0.0),
            Feedback::Output => ((0, shape.outputs), 0.5),
            Feedback::Both => ((config.units, config.units + shape.outputs), 0.0),
        };
        let wiring = Self { shape, config, fed_back, inertia };
        wiring.inner().validate()?;
        let weights = (wiring.width() * (config.units + shape.outputs)) as f64;
        // Beside the sensitivities, each weight has up to 64 covariances.
        require::fits_in_memory(
            "lags",
            NETWORKS as f64 * weights * (2 * (config.units + shape.outputs) + 70) as f64,
        )
        .map(|()| wiring)
    }

    pub fn width(self) -> usize {
        self.fed_back.1 + self.shape.inputs * self.config.lags
    }

    /// The shape of each network.
    pub fn inner(self) -> Shape {
        Shape { inputs: self.width(), ..self.shape }
    }

    pub fn training(self) -> MlpConfig {
        MlpConfig { units: self.config.units, link: true, passes: 1, ..MlpConfig::default() }
    }

    /// Moves a row into the lags. If it `is_first`, the network settles on it.
    pub fn admit(self, network: &Perceptron, x: &[f64], state: &mut [f64], is_first: bool) {
        for (lags, &x) in state[self.fed_back.1..].chunks_mut(self.config.lags).zip(x) {
            lags.rotate_right(1);
            lags[..if is_first { self.config.lags } else { 1 }].fill(x);
        }
        if is_first {
            state[..self.fed_back.1].fill(0.0);
            with_scratch(self.shape.outputs, |outputs| {
                (0..SETTLING).for_each(|_| self.step(network, state, outputs))
            });
        }
    }

    pub fn step(self, network: &Perceptron, state: &mut [f64], outputs: &mut [f64]) {
        with_scratch(network.signals(), |signals| {
            network.forward(state, signals, outputs);
            self.feed_back(signals, outputs, state);
        });
    }

    pub fn feed_back(self, signals: &[f64], outputs: &[f64], state: &mut [f64]) {
        let (hidden, context) = state[..self.fed_back.1].split_at_mut(self.fed_back.0);
        hidden.copy_from_slice(&signals[..hidden.len()]);
        for (c, f) in context.iter_mut().zip(outputs) {
            *c = (self.inertia * *c + (1.0 - self.inertia) * f).clamp(-FARTHEST, FARTHEST);
        }
    }

    /// The networks' median for a row. `states` has each one's in turn.
    pub fn answer<'a>(
        self,
        networks: impl Iterator<Item = &'a Perceptron>,
        x: &[f64],
        states: &mut [f64],
        is_first: bool,
        outputs: &mut [f64],
    ) -> Result<(), Error> {
        self.shape.check_query(x, outputs)?;
        with_scratch(NETWORKS * outputs.len(), |all| {
            for ((network, state), own) in
                networks.zip(states.chunks_mut(self.width())).zip(all.chunks_mut(outputs.len()))
            {
                self.admit(network, x, state, is_first);
                self.step(network, state, own);
            }
            for (at, output) in outputs.iter_mut().enumerate() {
                let mut each: [f64; NETWORKS] =
                    core::array::from_fn(|network| all[network * self.shape.outputs + at]);
                each.sort_unstable_by(f64::total_cmp);
                *output = each[NETWORKS / 2];
            }
        });
        Ok(())
    }

    pub fn advance<'a>(
        self,
        networks: impl Iterator<Item = &'a Perceptron>,
        x: &[f64],
        states: &mut Vec<f64>,
        outputs: &mut [f64],
    ) -> Result<(), Error> {
        self.shape.check_query(x, outputs)?;
        let is_first = states.len() != NETWORKS * self.width();
        states.resize(NETWORKS * self.width(), 0.0);
        self.answer(networks, x, states, is_first, outputs)
    }
}

/// Frozen recurrent networks. [`Predictor::advance`] runs them down a record, and [`Predictor::predict`] answers a row that has held for long.
#[derive(Debug, Clone, PartialEq)]
pub struct Simulator {
    pub(super) wiring: Wiring,
    pub(super) networks: Vec<Perceptron>,
}

const FEEDBACKS: [Feedback; 3] = [Feedback::Hidden, Feedback::Output, Feedback::Both];

impl Simulator {
    /// Reads what [`Model::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let (units, lags) = (from.count("units", usize::MAX)?, from.count("lags", usize::MAX)?);
        let config = RecurrentConfig {
            units,
            lags,
            feedback: FEEDBACKS[from.count("feedback", FEEDBACKS.len() - 1)?],
        };
        let wiring = Wiring::new(Shape::load(from)?, config)?;
        let networks = (0..NETWORKS)
            .map(|at| Perceptron::load(&from.section(&at.to_string())))
            .collect::<Result<Vec<_>, _>>()?;
        let fit =
            networks.iter().all(|network| (network.shape(), network.units()) == (wiring.inner(), units));
        from.ensure("units", fit, "is not that of the networks").map(|()| Self { wiring, networks })
    }
}

impl Predictor for Simulator {
    fn shape(&self) -> Shape {
        self.wiring.shape
    }

    fn units(&self) -> usize {
        NETWORKS * self.wiring.config.units
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        with_scratch(NETWORKS * self.wiring.width(), |states| {
            self.wiring.answer(self.networks.iter(), x, states, true, outputs)
        })
    }

    fn is_recurrent(&self) -> bool {
        true
    }

    fn advance(&self, x: &[f64], state: &mut Vec<f64>, outputs: &mut [f64]) -> Result<(), Error> {
        self.wiring.advance(self.networks.iter(), x, state, outputs)
    }
}

impl Model for Simulator {
    fn describe(&self) -> Description {
        Description::default()
    }

    fn has_other_parts(&self) -> bool {
        true
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        Shape { outputs: self.units(), ..self.shape() }.check_query(x, firings)?;
        let mut state = vec![0.0; self.wiring.width()];
        self.networks.iter().zip(firings.chunks_mut(self.wiring.config.units)).try_for_each(
            |(network, firings)| {
                self.wiring.admit(network, x, &mut state, true);
                network.firings(&state, firings)
            },
        )
    }

    fn save(&self, to: &mut Writer<'_>) {
        let RecurrentConfig { units, lags, feedback } = self.wiring.config;
        self.wiring.shape.save(to);
        [("units", units), ("lags", lags), ("feedback", feedback as usize)]
            .into_iter()
            .for_each(|(name, count)| to.count(name, count));
        self.networks
            .iter()
            .enumerate()
            .for_each(|(at, network)| network.save(&mut to.section(&at.to_string())));
    }
}
