//! Consequents fitted by least squares.

use learner::cognitive::{Memory, Projection, Rows};
use learner::{Error, Predictor, Reader, Sample, Shape, Writer};
use linalg_core::LeastSquares;

use super::layer::Layer;
use crate::RuleBase;
use crate::tuner::{absorb, solve, unfit};

#[derive(Debug, Clone)]
pub(super) struct Projector {
    pub config: Projection,
    fit: LeastSquares,
    memory: Memory,
}

impl Projector {
    pub fn new(shape: Shape, config: Projection, seed: u64) -> Result<Self, Error> {
        let fit = LeastSquares::new(0, shape.outputs, config.ridge).map_err(unfit)?;
        Ok(Self { config, fit, memory: Memory::new(config.memory, seed) })
    }

    pub fn rows(&self) -> &Rows {
        self.memory.rows()
    }

    pub fn add_class(&mut self, base: &mut RuleBase) {
        self.refit(base).ok();
    }

    pub fn add_rule(&mut self, base: &mut RuleBase, sample: Sample<'_>) {
        self.memory.keep(sample);
        self.refit(base).ok();
    }

    pub fn update(&mut self, layer: &mut Layer, sample: Sample<'_>) {
        self.memory.offer(sample);
        absorb(&mut self.fit, &mut layer.base, &layer.pass.strengths, sample).ok();
    }

    /// The settings and rows have been checked against tighter limits than the fit's own, so it refuses none.
    fn refit(&mut self, base: &mut RuleBase) -> Result<(), linalg_core::Error> {
        let sizes = [base.units(), base.shape().outputs];
        self.fit = LeastSquares::new(sizes[0], sizes[1], self.config.ridge)?;
        self.memory.rows().design(
            sizes,
            |x, h| base.strengths(x, h),
            |h, y, c| self.fit.update_chunk(h, y, c),
        )?;
        solve(&self.fit, base)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("factor", &self.fit.export());
        self.memory.save(&mut to.section("memory"));
    }

    pub fn restore(&mut self, from: &Reader<'_>, base: &RuleBase) -> Result<(), Error> {
        let imported = self.fit.import(base.units(), base.shape().outputs, &from.all_reals("factor")?);
        imported.map_err(|error| from.damaged("factor", error))?;
        self.memory.restore(&from.section("memory"), base.shape())
    }
}
