//! The part of `auto` that predicts.

use learner::{Description, Error, Model, Predictor, Reader, Shape, Task, Writer};
use linalg_core::with_scratch;
use metacog::calibration::softmax;
use rbf_seq::gain::GainModel;
use tree::gain::Ensemble;

/// A class's score is the logarithm of its probability over this, less the middle of the two highest. A clear
/// lead is then about ±1, as it is for the other learners, with whose scores a stream mixes these.
pub const SHARPNESS: f64 = 3.0;

/// Gaussians can follow neither a trend nor a plateau. Their weight falls to 0 as a row goes this many spans
/// [beyond](Ensemble::beyond_reach) the rows that were learnt.
pub const FADE: f64 = 0.1;

/// Trees, mixed with Gaussians if those earned a weight.
///
/// ```text
/// probabilities or values = (1 − weight) · trees + weight · Gaussians
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct AutoModel {
    /// They read the last inputs.
    pub trees: Ensemble,
    /// They read the first.
    pub gaussians: Option<Weighted<GainModel>>,
    /// The number of inputs in all.
    pub(super) inputs: usize,
    /// Whether the units are cuts, as in `gain-trees`, or Gaussians.
    pub(super) counts_cuts: bool,
}

/// A network's say in the mix.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Weighted<N> {
    /// Its outputs are values, or scores.
    pub network: N,
    /// From 0 to 1.
    pub weight: f64,
    /// τ, which makes `softmax(τ · scores)` its probabilities.
    pub sharpness: f64,
}

/// The last `count` inputs of a row that has `inputs`.
pub(super) fn cells(x: &[f64], inputs: usize, count: usize) -> Result<&[f64], Error> {
    if x.len() == inputs {
        Ok(&x[inputs - count..])
    } else {
        Err(Error::InputLength { expected: inputs, found: x.len() })
    }
}

impl<N: Predictor> Weighted<&N> {
    /// Hands `work` the network's probabilities or values for a row. It may know fewer classes than the trees.
    pub(super) fn answer<T>(self, x: &[f64], work: impl FnOnce(&[f64]) -> T) -> Result<T, Error> {
        let shape = self.network.shape();
        with_scratch(shape.outputs, |outputs| {
            self.network.predict(&x[..shape.inputs], outputs)?;
            self.to_probabilities(outputs);
            Ok(work(outputs))
        })
    }

    fn to_probabilities(self, outputs: &mut [f64]) {
        if self.network.shape().task == Task::Classify {
            softmax(outputs, self.sharpness);
        }
    }
}

/// Turns what the trees gave into probabilities, if it is for classes.
pub(super) fn to_probabilities(task: Task, outputs: &mut [f64]) {
    if task == Task::Classify {
        linalg_core::kernels::exp(outputs);
    }
}

/// Moves the trees' probabilities or values towards the `others` by this `weight`.
pub(super) fn mix(outputs: &mut [f64], others: &[f64], weight: f64) {
    let others = others.iter().copied().chain(std::iter::repeat(0.0));
    outputs.iter_mut().zip(others).for_each(|(output, other)| *output += weight * (other - *output));
}

/// Turns probabilities into scores.
fn to_scores(probabilities: &mut [f64]) {
    probabilities.iter_mut().for_each(|probability| *probability = probability.max(1e-30).ln() / SHARPNESS);
    let top = |[first, second]: [f64; 2], &score: &f64| [first.max(score), second.max(first.min(score))];
    let [first, second] = probabilities.iter().fold([f64::MIN; 2], top);
    let middle = if probabilities.len() > 1 { first.midpoint(second) } else { first - 1.0 };
    probabilities.iter_mut().for_each(|score| *score -= middle);
}

/// Predicts rows of so many `inputs`, laid one after another.
pub(super) fn predict<N: Predictor>(
    trees: &Ensemble,
    gaussians: Option<Weighted<&N>>,
    inputs: usize,
    xs: &[f64],
    outputs: &mut [f64],
) -> Result<(), Error> {
    let (shape, rows) = (trees.shape(), xs.len().div_ceil(inputs));
    if outputs.len() != rows * shape.outputs {
        return Err(Error::OutputLength { expected: rows * shape.outputs, found: outputs.len() });
    }
    xs.chunks(inputs).last().map(|x| cells(x, inputs, shape.inputs)).transpose()?;
    trees.predict_each(xs.chunks(inputs).map(|x| &x[inputs - shape.inputs..]), outputs)?;
    to_probabilities(shape.task, outputs);
    if let Some(gaussians) = gaussians.filter(|gaussians| gaussians.network.shape().outputs > 0) {
        let Shape { inputs: first, outputs: known, .. } = gaussians.network.shape();
        with_scratch(rows * (first + known), |scratch| {
            let (firsts, others) = scratch.split_at_mut(rows * first);
            firsts
                .chunks_mut(first)
                .zip(xs.chunks(inputs))
                .for_each(|(firsts, x)| firsts.copy_from_slice(&x[..first]));
            gaussians.network.predict_batch(firsts, others)?;
            for ((outputs, others), x) in
                outputs.chunks_mut(shape.outputs).zip(others.chunks_mut(known)).zip(xs.chunks(inputs))
            {
                let say = (1.0 - trees.beyond_reach(cells(x, inputs, shape.inputs)?) / FADE).max(0.0);
                gaussians.to_probabilities(others);
                mix(outputs, others, say * gaussians.weight);
            }
            Ok::<_, Error>(())
        })?;
    }
    if shape.task == Task::Classify {
        outputs.chunks_mut(shape.outputs.max(1)).for_each(to_scores);
    }
    Ok(())
}

impl AutoModel {
    /// Reads what [`Model::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let (trees, inputs) =
            (Ensemble::load(&from.section("trees"))?, from.count("inputs", u32::MAX as usize)?);
        let shape = trees.shape();
        from.ensure("inputs", shape.inputs <= inputs, "is too few for the trees")?;
        let gaussians = || {
            let (network, mix) = (GainModel::load(&from.section("gaussians"))?, from.positives("mix", 2)?);
            let Shape { task, inputs: first, outputs } = network.shape();
            let fits = task == shape.task && first <= inputs && outputs <= shape.outputs && mix[0] <= 1.0;
            from.ensure("gaussians", fits, "does not fit the trees").map(|()| Weighted {
                network,
                weight: mix[0],
                sharpness: mix[1],
            })
        };
        Ok(Self {
            gaussians: from.has("mix").then(gaussians).transpose()?,
            trees,
            inputs,
            counts_cuts: from.flag("counts_cuts")?,
        })
    }

    /// The model that a learner handed over, if it is one of these.
    pub fn of(model: &dyn Model) -> Option<&Self> {
        (model as &dyn std::any::Any).downcast_ref()
    }

    fn cells<'a>(&self, x: &'a [f64]) -> Result<&'a [f64], Error> {
        cells(x, self.inputs, self.trees.shape().inputs)
    }
}

impl Predictor for AutoModel {
    fn shape(&self) -> Shape {
        Shape { inputs: self.inputs, ..self.trees.shape() }
    }

    fn units(&self) -> usize {
        if self.counts_cuts {
            self.trees.units()
        } else {
            self.gaussians.as_ref().map_or(0, |gaussians| gaussians.network.units())
        }
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.cells(x).and_then(|_| self.predict_batch(x, outputs))
    }

    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        let gaussians = self
            .gaussians
            .as_ref()
            .map(|&Weighted { ref network, weight, sharpness }| Weighted { network, weight, sharpness });
        predict(&self.trees, gaussians, self.inputs, xs, outputs)
    }

    fn sharpness(&self) -> Option<f64> {
        Some(SHARPNESS)
    }

    fn spreads(&self, x: &[f64], outputs: &[f64], spreads: &mut [f64]) -> Result<(), Error> {
        self.trees.spreads(self.cells(x)?, outputs, spreads)
    }
}

impl Model for AutoModel {
    /// That of the Gaussians.
    fn describe(&self) -> Description {
        self.gaussians.as_ref().map(|gaussians| gaussians.network.describe()).unwrap_or_default()
    }

    fn has_other_parts(&self) -> bool {
        true
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        match (self.cells(x)?, &self.gaussians) {
            (cells, _) if self.counts_cuts => self.trees.firings(cells, firings),
            (_, Some(Weighted { network, .. })) => network.firings(&x[..network.shape().inputs], firings),
            (_, None) => Shape { inputs: 0, outputs: 0, ..self.shape() }.check_query(&[], firings),
        }
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.trees.save(&mut to.section("trees"));
        to.count("inputs", self.inputs);
        to.flag("counts_cuts", self.counts_cuts);
        if let Some(Weighted { network, weight, sharpness }) = &self.gaussians {
            network.save(&mut to.section("gaussians"));
            to.reals("mix", &[*weight, *sharpness]);
        }
    }
}
