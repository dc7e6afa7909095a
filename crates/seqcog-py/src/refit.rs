//! Fitting a model's weights on more rows.

use pyo3::prelude::*;
use seqcog::file::File;

use crate::block::Block;
use crate::error::Result;
use crate::model::Model;
use crate::shared::Shared;

#[pyclass(frozen, module = "seqcog._native")]
pub struct Refit(Shared<seqcog::refit::Refit>);

fn read(sums: &[u8]) -> Result<seqcog::refit::Refit> {
    Ok(seqcog::refit::Refit::from_file(&File::from_bytes(sums)?)?)
}

#[pymethods]
impl Refit {
    #[new]
    fn new(py: Python<'_>, sums: &[u8]) -> Result<Self> {
        py.detach(|| Ok(Self(Shared::new(read(sums)?))))
    }

    #[staticmethod]
    fn start(py: Python<'_>, model: &Model) -> Result<Self> {
        py.detach(|| Ok(Self(Shared::new(seqcog::refit::Refit::new(&model.0)?))))
    }

    fn to_bytes(&self, py: Python<'_>) -> Result<Vec<u8>> {
        Ok(self.0.with(py, |refit| refit.to_file()?.to_bytes())?)
    }

    fn learn(&self, py: Python<'_>, inputs: Block, targets: Block) -> Result<()> {
        self.0.run(py, move |refit, go_on| inputs.each_example(&targets, go_on, |x, y| refit.learn(x, y)))
    }

    fn hold_out(&self, py: Python<'_>, inputs: Block, targets: Block) -> Result<()> {
        self.0.run(py, move |refit, go_on| inputs.each_example(&targets, go_on, |x, y| refit.hold_out(x, y)))
    }

    fn merge(&self, py: Python<'_>, other: &[u8]) -> Result<()> {
        self.0.with(py, |refit| Ok(refit.merge(read(other)?)?))
    }

    fn next_model(&self, py: Python<'_>) -> Result<Option<Model>> {
        self.0.run(py, |refit, _| Ok(refit.next_model()?.map(Model)))
    }

    fn finish(&self, py: Python<'_>) -> Result<Model> {
        self.0.run(py, |refit, _| Ok(Model(refit.finish()?)))
    }
}
