//! `auto`, the default learner: `gain-trees` and `gain-rbf`, weighted by how they did on rows not yet learnt.
//!
//! The trees read a table's own cells, and the Gaussians its scaled inputs. Gaussians that earn no weight are
//! dropped, and tried again once the rows have grown fourfold. Without them, this is how the pipeline runs `gain-trees`.

mod batches;
mod model;
mod smooth;
mod weight;

use std::time::Duration;

use learner::{
    Action, CellKind, Error, HeldOut, Learner, Model, Predictor, Reader, Sample, Shape, Step, Target, Task,
    Writer,
};
use linalg_core::with_scratch;
use metacog::gain::{ByteSize, GainConfig};
use metacog::predictions::Predictions;
use tree::{GainTrees, GainTreesConfig};

pub use self::model::{AutoModel, FADE, SHARPNESS, Weighted};
use self::model::{cells, to_probabilities};
use self::smooth::Smooth;

/// The shares of `max_memory`: for the trees, the Gaussians, the rows withheld from those, and the errors kept for intervals.
const TREES: f64 = 0.45;
const GAUSSIANS: f64 = 0.47;
const WITHHELD: f64 = 0.05;
const RECORD: f64 = 0.02;

const MOST_RECORDED: usize = 2000;

/// Row by row, Gaussians with no weight are dropped once they have had as many rows as the trees had before
/// them, within these bounds. They are looked at this often.
const TRIAL_ROWS: (u64, u64) = (3000, 20_000);
const VERDICT_ROWS: u64 = 1000;
/// They are tried again when the rows have grown by this factor.
const RETRY: u64 = 4;

/// The settings of `auto`: those of `gain-rbf`, with room for both parts.
pub fn default_config() -> GainConfig {
    let (trees, gaussians) = (GainTreesConfig::default(), GainConfig::default());
    GainConfig {
        max_memory: ByteSize(trees.max_memory.0 + gaussians.max_memory.0),
        max_rows: trees.max_rows,
        ..gaussians
    }
}

/// The learner.
#[derive(Debug, Clone)]
pub struct Auto {
    trees: GainTrees,
    smooth: Option<Smooth>,
    /// That of the whole learner, or `None` for the trees alone.
    config: Option<GainConfig>,
    seed: u64,
    /// The inputs that the Gaussians read, and whether the trees have cells of their own after those.
    scaled: usize,
    has_cells: bool,
    /// The share of the memory limit that it may use.
    share: f64,
    /// The number of rows at which the Gaussians were last dropped or started.
    changed_at: u64,
    /// The latest values that were predicted before they were learnt, in spreads.
    record: Predictions,
    most_recorded: usize,
}

impl Auto {
    /// Until it is told to [read cells](Learner::read_cells), both parts read the same inputs.
    pub fn new(shape: Shape, config: GainConfig, seed: u64) -> Result<Self, Error> {
        let GainConfig { max_memory, max_rows, unit_price, max_units } = config;
        learner::require::within("max_units", max_units, 1..=100_000)?;
        let trees = GainTreesConfig { max_memory, max_rows, unit_price, ..GainTreesConfig::default() };
        let mut auto = Self {
            config: Some(config),
            ..Self::with(GainTrees::in_share(shape, trees, TREES, seed)?, max_memory, seed)
        };
        auto.wake();
        Ok(auto)
    }

    /// With no Gaussians before that row.
    pub(crate) fn with_gaussians_from(self, row: u64) -> Self {
        Self { smooth: None, changed_at: row / RETRY, ..self }
    }

    /// `gain-trees`.
    pub fn trees_alone(shape: Shape, config: GainTreesConfig, seed: u64) -> Result<Self, Error> {
        Ok(Self::with(GainTrees::in_share(shape, config, 1.0 - 2.0 * RECORD, seed)?, config.max_memory, seed))
    }

    fn with(trees: GainTrees, limit: ByteSize, seed: u64) -> Self {
        let shape = trees.shape();
        let fitting = (RECORD * limit.0 as f64) as usize / (16 * shape.outputs.max(1));
        let most_recorded = if shape.task == Task::Regress { fitting.min(MOST_RECORDED) } else { 0 };
        let record = Predictions::new(shape, most_recorded);
        Self {
            trees,
            smooth: None,
            config: None,
            seed,
            scaled: shape.inputs,
            has_cells: false,
            share: 1.0,
            changed_at: 0,
            record,
            most_recorded,
        }
    }

    /// Starts new Gaussians, if there is room for any.
    fn wake(&mut self) {
        let Some(config) = self.config else { return };
        let (shape, limit) = (self.trees.shape(), config.max_memory.0 as f64);
        let shape = Shape {
            inputs: self.scaled,
            outputs: if shape.task == Task::Classify { 0 } else { shape.outputs },
            ..shape
        };
        let max_rows = config.max_rows.min(GainConfig::default().max_rows);
        let own = GainConfig { max_memory: ByteSize((GAUSSIANS * limit) as u64), max_rows, ..config };
        self.smooth = Smooth::new(shape, own, (WITHHELD * limit) as usize, self.seed).ok();
        self.changed_at = self.trees.rows_seen();
        if let share @ ..1.0 = self.share {
            self.with_smooth(|smooth| smooth.learner.use_memory(share));
        }
    }

    fn sleep(&mut self) {
        (self.smooth, self.changed_at) = (None, self.trees.rows_seen().max(1));
    }

    fn wake_if_due(&mut self, coming: usize) {
        if self.smooth.is_none() && self.trees.rows_seen() + coming as u64 >= RETRY * self.changed_at.max(1) {
            self.wake();
        }
    }

    /// Gaussians that cannot go on, for want of memory, are dropped.
    fn with_smooth(&mut self, work: impl FnOnce(&mut Smooth) -> Result<(), Error>) {
        if self.smooth.as_mut().is_some_and(|smooth| work(smooth).is_err()) {
            self.sleep();
        }
    }

    fn voiced(&self) -> Option<&Smooth> {
        self.smooth.as_ref().filter(|smooth| smooth.weight > 0.0 && smooth.learner.units() > 0)
    }

    fn for_trees<'a>(&self, sample: Sample<'a>) -> Result<Sample<'a>, Error> {
        Ok(Sample { x: cells(sample.x, self.shape().inputs, self.trees.shape().inputs)?, ..sample })
    }

    fn check(&self, rows: &[Sample<'_>]) -> Result<(), Error> {
        let check = |&row: &Sample<'_>| {
            self.trees.check(&[self.for_trees(row)?])?;
            Shape { inputs: self.scaled, ..self.shape() }.check(Sample { x: &row.x[..self.scaled], ..row })
        };
        match rows {
            [row] => check(row),
            _ => linalg_core::parallel::map(rows.chunks(4096), |rows| rows.iter().try_for_each(check))
                .into_iter()
                .collect(),
        }
    }

    fn record(&mut self, outputs: &mut [f64], targets: &[f64], spreads: &mut [f64]) {
        for ((output, spread), target) in outputs.iter_mut().zip(&mut *spreads).zip(targets) {
            [*output, *spread] = [*output, *target].map(|value| (value / *spread).clamp(-1e100, 1e100));
        }
        self.record.push(outputs, Target::Values(spreads));
    }

    /// Learns a checked row, when none is deferred.
    fn take(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.begin_checked(sample).map(|(step, _)| self.complete(step))
    }

    fn begin_checked(&mut self, sample: Sample<'_>) -> Result<(Step, Duration), Error> {
        let (units, shape, own) = (self.units(), self.shape(), self.for_trees(sample)?);
        self.wake_if_due(1);
        with_scratch(shape.outputs + self.targets(), |scratch| {
            let (outputs, spreads) = scratch.split_at_mut(shape.outputs);
            let (_, effort) = self.trees.begin_predicting(own, outputs, spreads)?;
            to_probabilities(shape.task, outputs);
            let (error, more) = self.follow_trees(sample, outputs, spreads);
            Ok((Step::new(Action::Updated, error).resized(units, self.units()), effort + more))
        })
    }

    fn targets(&self) -> usize {
        if self.shape().task == Task::Regress { self.shape().outputs } else { 0 }
    }

    /// Begins the rest for a row that the trees gave these probabilities or values for. Returns the error of the mix,
    /// and the effort that the Gaussians have left.
    fn follow_trees(
        &mut self,
        sample: Sample<'_>,
        outputs: &mut [f64],
        spreads: &mut [f64],
    ) -> (f64, Duration) {
        let mut effort = Duration::ZERO;
        self.with_smooth(|smooth| smooth.begin(sample, outputs, spreads).map(|left| effort = left));
        let error = sample.y.error(outputs);
        if let Target::Values(targets) = sample.y {
            self.record(outputs, targets, spreads);
            // The older half came from a learner that knew much less than this one.
            self.record.keep_latest(self.trees.rows_seen().div_ceil(2).min(MOST_RECORDED as u64) as usize);
        }
        let trial = self.changed_at.clamp(TRIAL_ROWS.0, TRIAL_ROWS.1);
        if self.smooth.as_ref().is_some_and(|smooth| {
            smooth.weight == 0.0 && smooth.rows >= trial && smooth.rows.is_multiple_of(VERDICT_ROWS)
        }) {
            self.sleep();
        }
        (error, effort)
    }
}

impl Predictor for Auto {
    fn shape(&self) -> Shape {
        let shape = self.trees.shape();
        Shape { inputs: self.scaled + if self.has_cells { shape.inputs } else { 0 }, ..shape }
    }

    fn units(&self) -> usize {
        if self.config.is_none() {
            self.trees.units()
        } else {
            self.voiced().map_or(0, |smooth| smooth.learner.units())
        }
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        cells(x, self.shape().inputs, 0).and_then(|_| self.predict_batch(x, outputs))
    }

    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        model::predict(
            self.trees.ensemble(),
            self.voiced().map(Smooth::weighted),
            self.shape().inputs,
            xs,
            outputs,
        )
    }

    fn sharpness(&self) -> Option<f64> {
        Some(SHARPNESS)
    }

    fn spreads(&self, x: &[f64], outputs: &[f64], spreads: &mut [f64]) -> Result<(), Error> {
        self.trees.spreads(cells(x, self.shape().inputs, self.trees.shape().inputs)?, outputs, spreads)
    }
}

impl Learner for Auto {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.begin(sample).map(|(step, _)| self.complete(step))
    }

    fn begin(&mut self, sample: Sample<'_>) -> Result<(Step, Duration), Error> {
        self.check(&[sample])?;
        self.catch_up(&mut Vec::new());
        self.begin_checked(sample)
    }

    fn complete(&mut self, step: Step) -> Step {
        let units = self.units();
        self.trees.complete(step);
        self.smooth.iter_mut().for_each(|smooth| _ = smooth.learner.complete(step));
        step.resized(units, self.units())
    }

    fn understudy(&self) -> Option<Box<dyn Learner>> {
        let (trees, smooth) = (self.trees.without_rows(), self.smooth.as_ref().map(Smooth::without_rows));
        Some(Box::new(Self { trees, smooth, record: self.record.clone(), ..*self }))
    }

    fn learn_chunk(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.check(chunk)?;
        self.catch_up(steps);
        chunk.iter().try_for_each(|&sample| self.take(sample).map(|step| steps.push(step)))
    }

    fn defer(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        self.take_chunk(chunk, steps, false).map(drop)
    }

    /// As many as the Gaussians remember, or as are worth deferring.
    fn chunk_size(&self) -> usize {
        GainConfig::default()
            .max_rows
            .max(self.trees.rows_seen().min(self.trees.chunk_size() as u64) as usize)
    }

    fn finish(&mut self) {
        if !self.catch_up(&mut Vec::new()) {
            self.trees.finish();
            self.with_smooth(|smooth| if smooth.weight > 0.0 { smooth.finish() } else { Ok(()) });
        }
    }

    fn finish_with(&mut self, chunk: &[Sample<'_>], steps: &mut Vec<Step>) -> Result<(), Error> {
        if !self.take_chunk(chunk, steps, true)? && !self.catch_up(steps) {
            self.finish();
        }
        Ok(())
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.shape().widened(count)?;
        if !self.has_cells {
            self.catch_up(&mut Vec::new());
            self.trees.add_inputs(count)?;
        }
        self.scaled += count;
        self.with_smooth(|smooth| smooth.add_inputs(count));
        Ok(())
    }

    fn read_cells(&mut self, kinds: &[CellKind], zeros: &[f64]) -> Result<(), Error> {
        if self.has_cells {
            if kinds.len() > self.trees.shape().inputs {
                self.catch_up(&mut Vec::new());
            }
            return self.trees.read_cells(kinds, zeros);
        }
        let mut trees = self.trees.anew(kinds.len())?;
        trees.read_cells(kinds, zeros)?;
        (self.trees, self.has_cells) = (trees, true);
        Ok(())
    }

    fn lend_memory(&mut self) -> f64 {
        self.catch_up(&mut Vec::new());
        let least = self
            .trees
            .lend_memory()
            .min(self.smooth.as_mut().map_or(1.0, |smooth| smooth.learner.lend_memory()));
        self.share = 1.0 - least;
        (TREES + GAUSSIANS) * least
    }

    fn use_memory(&mut self, share: f64) -> Result<(), Error> {
        self.trees.use_memory(share)?;
        self.share = share;
        self.with_smooth(|smooth| smooth.learner.use_memory(share));
        Ok(())
    }

    /// None are needed for classes.
    fn held_out(&self) -> Option<HeldOut> {
        Some(self.record.held_out())
    }

    fn model(&self) -> Box<dyn Model> {
        let gaussians = self.voiced().map(Smooth::weighted).map(|Weighted { network, weight, sharpness }| {
            Weighted { network: network.network().to_model(), weight, sharpness }
        });
        Box::new(AutoModel {
            trees: self.trees.to_model(),
            gaussians,
            inputs: self.shape().inputs,
            counts_cuts: self.config.is_none(),
        })
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.trees.save(&mut to.section("trees"));
        self.smooth.iter().for_each(|smooth| smooth.save(&mut to.section("gaussians")));
        self.record.save(&mut to.section("record"));
        to.real("share", self.share);
        to.bits("changed_at", self.changed_at);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let shape = self.trees.shape();
        self.trees.restore(&from.section("trees"))?;
        self.smooth.take_if(|_| !from.has("gaussians.weight"));
        let outputs = self.trees.shape().outputs;
        self.smooth.iter_mut().try_for_each(|smooth| smooth.restore(&from.section("gaussians"), outputs))?;
        self.record = Predictions::load(&from.section("record"), shape, self.most_recorded.max(1))?;
        (self.share, self.changed_at) = (from.real("share")?.clamp(0.0, 1.0), from.total("changed_at")?);
        Ok(())
    }
}
