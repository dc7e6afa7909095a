//! The learner.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{
    Action, Error, Learner, MAX_CLASSES, Model, Predictor, Reader, Sample, Shape, Step, Target, Task, Writer,
};
use linalg_core::dense::{self, View};
use linalg_core::with_scratch;

use crate::layer::Layer;
use crate::model::apply;
use crate::readout::Readout;
use crate::{Config, ElmModel};

/// The most rows whose features are held at once.
const BLOCK_ROWS: usize = 128;

/// Below this, solving for the weights and packing a block cost more than they save.
const FEWEST_BLOCK_ROWS: usize = 24;

/// An online sequential extreme learning machine. See the [crate] documentation.
///
/// A row costs O(p²) for `p` features, and about twice as much one at a time as in chunks. Choosing
/// the ridge doubles the cost of single rows, and adds little to long chunks.
#[derive(Debug, Clone)]
pub struct OsElm {
    config: Config,
    shape: Shape,
    layer: Layer,
    readout: Readout,
}

impl OsElm {
    /// Draws the hidden layer, which depends on the number of inputs, the config and the seed alone.
    pub fn new(shape: Shape, config: Config, seed: u64) -> Result<Self, Error> {
        shape.validate()?;
        config.validate()?;
        config.check_memory(shape)?;
        let layer = Layer::draw(shape.inputs, &config, seed);
        let readout = Readout::new(layer.features(), shape.outputs, &config).map_err(refused)?;
        Ok(Self { config, shape, layer, readout })
    }

    /// δ: the ridge now in force, whether set or chosen.
    pub fn ridge(&self) -> f64 {
        self.readout.fit.ridge()
    }

    /// [`Learner::model`], unboxed. It predicts in O(p) where the learner takes O(p²).
    pub fn to_model(&self) -> ElmModel {
        let mut weights = self.readout.fit.weights();
        weights.chunks_mut(self.shape.outputs.max(1)).for_each(|row| self.decode(row));
        ElmModel { shape: self.shape, layer: self.layer.clone(), weights, ridge: self.ridge() }
    }

    /// Classes are fitted as 0 and 1, so that a late one needs no history. The fit is linear in its
    /// targets and those sum to 1, so `2 fₖ − Σ f` is exactly the paper's fit to −1 and +1.
    fn decode(&self, outputs: &mut [f64]) {
        if self.shape.task == Task::Classify {
            let total: f64 = outputs.iter().sum();
            outputs.iter_mut().for_each(|output| *output = 2.0 * *output - total);
        }
    }

    fn grow_outputs(&mut self, outputs: usize) -> Result<(), Error> {
        if outputs > self.shape.outputs {
            self.config.check_memory(Shape { outputs, ..self.shape })?;
            self.readout.grow_outputs(outputs).map_err(refused)?;
            self.shape.outputs = outputs;
        }
        Ok(())
    }

    /// Learns a chunk. If it is the `last`, the ridge is chosen at its end too.
    fn learn_rows(
        &mut self,
        mut chunk: &[Sample<'_>],
        steps: &mut Vec<Step>,
        last: bool,
    ) -> Result<(), Error> {
        chunk.iter().try_for_each(|&sample| self.shape.check(sample))?;
        let outputs = chunk.iter().map(|sample| self.shape.outputs_after(sample.y)).max().unwrap_or(0);
        if chunk.len() < FEWEST_BLOCK_ROWS || self.config.forgetting < 1.0 {
            self.config.check_memory(Shape { outputs, ..self.shape })?;
            chunk.iter().try_for_each(|&sample| self.learn(sample).map(|step| steps.push(step)))?;
            return if last { self.readout.choose_ridge().map_err(refused) } else { Ok(()) };
        }
        self.grow_outputs(outputs)?;
        while !chunk.is_empty() {
            // A stretch at most doubles the rows seen, so that its errors are those of a recent fit.
            let until_choice = self.readout.rows_until_choice();
            let length = until_choice.min(self.readout.rows.max(BLOCK_ROWS as u64)).min(chunk.len() as u64);
            let (stretch, rest) = chunk.split_at(length as usize);
            chunk = rest;
            let choose = length == until_choice || (last && chunk.is_empty());
            // A rebuild costs about as much as learning one row for each feature.
            let defer = choose || stretch.len() > self.layer.features();
            self.learn_stretch(stretch, steps, defer).map_err(refused)?;
            match (choose, defer) {
                (true, _) => self.readout.choose_ridge().map_err(refused)?,
                (_, true) => self.readout.catch_up().map_err(refused)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Learns checked rows in blocks, and measures their errors against the fit from before them all.
    fn learn_stretch(
        &mut self,
        stretch: &[Sample<'_>],
        steps: &mut Vec<Step>,
        defer: bool,
    ) -> Result<(), linalg_core::Error> {
        let (features, outputs) = (self.layer.features(), self.shape.outputs);
        let length = stretch.len().div_ceil(stretch.len().div_ceil(BLOCK_ROWS));
        with_scratch(length * (features + outputs + 1) + features * outputs, |buffer| {
            let (buffer, beta) = buffer.split_at_mut(length * (features + outputs + 1));
            self.readout.fit.weights_into(beta)?;
            for block in stretch.chunks(length) {
                let (h, rest) = buffer.split_at_mut(block.len() * features);
                let (y, rest) = rest.split_at_mut(block.len() * outputs);
                let weights = &mut rest[..block.len()];
                self.layer.expand(block.iter().map(|sample| sample.x), h);
                dense::product(View::new(h, block.len(), features), View::new(beta, features, outputs), y);
                for ((sample, y), weight) in block.iter().zip(y.chunks_exact_mut(outputs)).zip(&mut *weights)
                {
                    steps.push(Step::new(Action::Updated, sample.y.error(y)));
                    encode(sample.y, y);
                    *weight = sample.weight;
                }
                self.readout.learn_block(h, y, weights, defer)?;
            }
            Ok(())
        })
    }
}

impl Predictor for OsElm {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.layer.nodes()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_query(x, outputs)?;
        self.layer
            .with_features(x, |features| self.readout.fit.predict(features, outputs))
            .map_err(refused)?;
        self.decode(outputs);
        Ok(())
    }

    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        let (count, width) = (self.shape.check_batch(xs, outputs)?, self.shape.outputs.max(1));
        let mut rows = xs.chunks(self.shape.inputs).zip(outputs.chunks_mut(width));
        if count < FEWEST_BLOCK_ROWS {
            return rows.try_for_each(|(x, outputs)| self.predict(x, outputs));
        }
        with_scratch(self.layer.features() * self.shape.outputs, |beta| {
            self.readout.fit.weights_into(beta).map_err(refused)?;
            beta.chunks_mut(width).for_each(|row| self.decode(row));
            rows.for_each(|(x, outputs)| apply(&self.layer, beta, x, outputs));
            Ok(())
        })
    }
}

impl Learner for OsElm {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.shape.check(sample)?;
        let known = self.shape.outputs;
        self.grow_outputs(self.shape.outputs_after(sample.y))?;
        let (features, outputs) = (self.layer.features(), self.shape.outputs);
        with_scratch(features + 2 * outputs, |buffer| {
            let (h, rest) = buffer.split_at_mut(features);
            let (y, before) = rest.split_at_mut(outputs);
            self.layer.expand(core::iter::once(sample.x), h);
            encode(sample.y, y);
            self.readout.learn(h, y, sample.weight, before).map_err(refused)?;
            Ok(Step::new(Action::Updated, sample.y.error(&before[..known])))
        })
    }

    fn learn_chunk(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.learn_rows(chunk, steps, false)
    }

    fn chunk_size(&self) -> usize {
        // Short at first, so that a caller who predicts between chunks sees the fit improve.
        if self.config.forgetting < 1.0 { 1 } else { (self.readout.rows / 8).clamp(1, 4096) as usize }
    }

    /// Chooses the ridge for all the rows seen.
    fn finish(&mut self) {
        // Only a ridge out of range is refused, and the candidates are constants.
        self.readout.choose_ridge().ok();
    }

    fn finish_with(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.learn_rows(chunk, steps, true)
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        let shape = self.shape.widened(count)?;
        self.config.check_memory(shape)?;
        if self.config.direct_link {
            self.readout.insert_features(self.layer.linked(), count).map_err(refused)?;
        }
        (self.shape, self.layer) = (shape, self.layer.widened(count, &self.config));
        Ok(())
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.to_model())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(&mut to.section("shape"));
        self.layer.save(&mut to.section("layer"));
        self.readout.save(&mut to.section("readout"));
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let (shape, layer) = load_layer(from)?;
        from.ensure("shape", self.shape.admits(shape), "is not this learner's")?;
        from.ensure("layer", layer.is_shaped_like(&self.layer), "was drawn with other settings")?;
        self.readout =
            Readout::load(&from.section("readout"), layer.features(), shape.outputs, &self.config)?;
        (self.shape, self.layer) = (shape, layer);
        Ok(())
    }

    /// Gives the fit that one learner would have reached on both sets of rows, and then finished.
    fn merge(&mut self, other: &Reader<'_>, classes: &[usize]) -> Result<(), Error> {
        let refuse = |reason: &str| Err(Error::CannotMerge(reason.to_owned()));
        let ((shape, layer), saved) = (load_layer(other)?, other.section("readout"));
        if !self.shape.admits(shape) {
            return refuse("the learners differ in their task, inputs or targets");
        }
        if !layer.matches(&self.layer) {
            return refuse("the hidden layers differ; give every shard the same seed and settings");
        }
        if let Some(reason) = self.readout.mismatch(&saved)? {
            return refuse(&reason);
        }
        if self.config.forgetting < 1.0 {
            return refuse("with `forgetting` below 1, the fit depends on the order of the rows");
        }
        let map: Vec<usize> = match shape.task {
            Task::Classify => classes.to_vec(),
            Task::Regress => (0..shape.outputs).collect(),
        };
        let is_new = |(at, class): (usize, &usize)| *class < MAX_CLASSES && !map[..at].contains(class);
        if map.len() < shape.outputs || !map.iter().enumerate().all(is_new) {
            return refuse("each of the other learner's classes needs a number of its own here");
        }
        let map = &map[..shape.outputs];
        let readout = Readout::load(&saved, layer.features(), shape.outputs, &self.config)?;
        self.grow_outputs(map.iter().max().map_or(0, |last| last + 1))?;
        self.readout.merge(&readout, map).map_err(refused)
    }
}

fn load_layer(from: &Reader<'_>) -> Result<(Shape, Layer), Error> {
    let shape = Shape::load(&from.section("shape"))?;
    Ok((shape, Layer::load(&from.section("layer"), shape.inputs)?))
}

fn encode(target: Target<'_>, row: &mut [f64]) {
    match target {
        Target::Values(values) => row.copy_from_slice(values),
        Target::Class(class) => {
            row.fill(0.0);
            row[class] = 1.0;
        }
    }
}

/// The learner's own checks are stricter than the fit's, so only a corrupt state can lead here.
fn refused(error: linalg_core::Error) -> Error {
    Error::Damaged { field: "readout".to_owned(), problem: format!("refused its input: {error}") }
}
