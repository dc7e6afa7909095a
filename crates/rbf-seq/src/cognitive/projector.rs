//! Output weights fitted by least squares.

use learner::cognitive::{Memory, Projection, Rows};
use learner::{Error, Model, Predictor, Reader, Sample, Writer};
use linalg_core::{LeastSquares, with_scratch};

use crate::gaussians::GaussianNetwork;

#[derive(Debug, Clone)]
pub(super) struct Projector {
    pub config: Projection,
    /// `None` until there is a unit.
    fit: Option<LeastSquares>,
    memory: Memory,
}

impl Projector {
    pub fn new(config: Projection, seed: u64) -> Self {
        Self { config, fit: None, memory: Memory::new(config.memory, seed) }
    }

    pub fn rows(&self) -> &Rows {
        self.memory.rows()
    }

    pub fn add_unit(&mut self, network: &mut GaussianNetwork, sample: Sample<'_>) {
        self.memory.keep(sample);
        self.refit(network);
    }

    pub fn update(&mut self, network: &mut GaussianNetwork, firings: &[f64], sample: Sample<'_>) {
        let Some(fit) = &mut self.fit else { return };
        self.memory.offer(sample);
        with_scratch(fit.outputs(), |targets| {
            targets.iter_mut().enumerate().for_each(|(output, target)| *target = sample.y.coded(output));
            fit.update(firings, targets, sample.weight).and_then(|()| solve(fit, network)).ok();
        });
    }

    /// The settings and rows have been checked against tighter limits than the fit's own, so it refuses none.
    pub fn refit(&mut self, network: &mut GaussianNetwork) {
        let sizes = [network.units(), network.shape().outputs];
        let fitted = |mut fit: LeastSquares| {
            let fire = |x: &[f64], firings: &mut [f64]| drop(network.firings(x, firings));
            self.memory.rows().design(sizes, fire, |h, y, c| fit.update_chunk(h, y, c))?;
            solve(&fit, network).map(|()| fit)
        };
        self.fit = LeastSquares::new(sizes[0], sizes[1], self.config.ridge).and_then(fitted).ok();
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        if let Some(fit) = &self.fit {
            to.reals("factor", &fit.export());
        }
        self.memory.save(&mut to.section("memory"));
    }

    pub fn restore(&mut self, from: &Reader<'_>, network: &GaussianNetwork) -> Result<(), Error> {
        if network.units() > 0 {
            let (state, outputs) = (from.all_reals("factor")?, network.shape().outputs);
            let import = |mut fit: LeastSquares| fit.import(network.units(), outputs, &state).map(|()| fit);
            let fit = LeastSquares::new(0, 0, self.config.ridge).and_then(import);
            self.fit = Some(fit.map_err(|error| from.damaged("factor", error))?);
        }
        self.memory.restore(&from.section("memory"), network.shape())
    }
}

fn solve(fit: &LeastSquares, network: &mut GaussianNetwork) -> Result<(), linalg_core::Error> {
    with_scratch(fit.features() * fit.outputs(), |weights| {
        fit.weights_into(weights)?;
        let rows = weights.chunks_exact(fit.outputs().max(1));
        rows.enumerate().for_each(|(unit, weights)| network.set_weights(unit, weights));
        Ok(())
    })
}
