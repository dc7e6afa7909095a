//! What [`Model::predict`] does, as a [graph](crate::graph).

mod cells;
mod detail;
mod gain_trees;
mod network;
mod stated;

use learner::Task;
use learner::theory::Form;
use pipeline::auto::{AutoModel, FADE, SHARPNESS};
use pipeline::{Familiarity, Model};

pub use self::cells::Cells;
use crate::graph::{Vector, each};
use crate::{Error, refuse};

/// How far an output may stray, as a probability or in its target's deviations.
const TOLERANCE: f64 = 1e-3;

pub struct Formula<'a> {
    pub model: &'a Model,
    /// What is taken off each column before it is made a float.
    pub origins: Vec<f64>,
    /// The values, or the probabilities.
    pub outputs: Vector,
}

impl<'a> Formula<'a> {
    pub fn of(model: &'a Model) -> Result<Self, Error> {
        let (cells, main) = (Cells::of(model), model.network());
        if main.shape().outputs == 0 {
            return refuse("it has learnt no class yet");
        }
        let scaled = cells.scaled();
        let mut scores = match model.auto() {
            Some(auto) => mixed(auto, &cells, &scaled)?,
            None if !main.has_other_parts() => network::outputs(main, &scaled)?,
            None => stated::outputs(&cells)?,
        };
        if let Some((share, recent)) = model.blend().recent() {
            scores = scores.towards(network::outputs(recent, &scaled)?, share);
        }
        let outputs = match model.task() {
            Task::Regress => values(model, scores)?,
            Task::Classify => {
                let offsets = each(model.blend().offsets(), |&offset| offset).padded(scores.width);
                let probabilities = ((scores + offsets) * model.sharpness()).softmax();
                match main.theory().map(|theory| theory.form) {
                    Some(Form::Scorecard) => probabilities,
                    _ => {
                        let trust = 1.0 / (((novelty(&cells, &scaled) - 1.0) * 0.5).max(0.0).squared() + 1.0);
                        each(model.class_frequencies(), |share| share).towards(probabilities, trust)
                    }
                }
            }
        };
        Ok(Self { model, origins: cells.origins, outputs })
    }

    /// The names of the outputs.
    pub fn names(&self) -> Vec<&'a str> {
        match self.model.task() {
            Task::Classify => self.model.labels().iter().map(|label| &**label).collect(),
            Task::Regress => self.model.targets().iter().map(String::as_str).collect(),
        }
    }

    /// What a reader of either format must know.
    pub fn notes(&self) -> Vec<String> {
        let shares = Vec::from_iter(self.model.class_frequencies().iter().map(|share| format!("{share:.6}")));
        let balance = format!(
            "Its label is the class whose probability is highest over its share of the rows: {}.",
            shares.join(", ")
        );
        let source = format!("{} from a model of `{}`.", crate::MARK, self.model.learner().name);
        [source].into_iter().chain(self.model.balances_labels().then_some(balance)).collect()
    }
}

fn values(model: &Model, scores: Vector) -> Result<Vector, Error> {
    let scales = model.target_scales();
    // A target that never varied has a spread of a millionth of its size.
    let is_lost = |at: &usize| {
        scales[*at].centre.abs() * f64::from(f32::EPSILON) > TOLERANCE * scales[*at].spread
            && scales[*at].spread != 1e-6 * scales[*at].centre.abs()
    };
    if let Some(at) = (0..scales.len()).find(is_lost) {
        return refuse(format!(
            "`{}` varies too little beside its size for a float to hold it; subtract {} from it, and train again",
            model.targets()[at],
            scales[at].centre.round()
        ));
    }
    Ok((scores * each(scales, |scale| scale.spread) + each(scales, |scale| scale.centre))
        .max(each(model.floors(), |floor| floor)))
}

fn mixed(auto: &AutoModel, cells: &Cells<'_>, scaled: &Vector) -> Result<Vector, Error> {
    let (mut outputs, beyond_reach) = gain_trees::outputs(&auto.trees, cells)?;
    let classifies = cells.model.task() == Task::Classify;
    if let Some(gaussians) = &auto.gaussians {
        let mut theirs = network::outputs(&gaussians.network, scaled)?;
        if classifies {
            theirs = (theirs * gaussians.sharpness).softmax();
        }
        let say = (1.0 - beyond_reach / FADE).max(0.0) * gaussians.weight;
        outputs = outputs.towards(theirs.padded(outputs.width), say);
    }
    Ok(if classifies { outputs.max(1e-30).ln() / SHARPNESS } else { outputs })
}

/// Right wherever it is over 1.
fn novelty(cells: &Cells<'_>, scaled: &Vector) -> Vector {
    let Familiarity { means, radii, ranges } = cells.model.familiarity();
    let middles = each(&ranges, |&(column, middle, _)| middle - cells.origins[column]);
    let gaps = (cells.read(ranges.iter().map(|range| range.0)) - middles).or_if_blank(0.0);
    let beyond = (gaps.abs() / each(&ranges, |range| range.2)).largest();
    if means.is_empty() {
        return beyond;
    }
    let nearness = each(radii, |radius| radius * radius) / scaled.distances(&means).max(1e-20);
    beyond.max(1.0 / nearness.largest().sqrt().max(1e-15))
}
