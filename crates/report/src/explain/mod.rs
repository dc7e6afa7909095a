//! What a model has learnt, and why it answers as it does, in the user's names and units.
//!
//! Both a [`Summary`] and an [`Explanation`] print as text and serialise in full.
//!
//! ```
//! # mod seqcog { pub use {pipeline::*, report::*}; }
//! use seqcog::explain::{Explainer, Summary};
//! use seqcog::{Options, Trainer};
//!
//! let mut trainer = Trainer::new(["grams"], ["fruit"], Options::learner("rules"))?;
//! for step in (0..40).map(f64::from) {
//!     trainer.learn(&[(140.0 + step).into()], &["apple".into()])?;
//!     trainer.learn(&[(5.0 + step / 10.0).into()], &["cherry".into()])?;
//! }
//! let model = trainer.finish()?;
//! assert!(Summary::of(&model)?.to_string().contains("THEN cherry"));
//!
//! let why = Explainer::new(&model)?.explain(&[7.0.into()], 3)?;
//! assert!(why.units[0].text.ends_with("THEN cherry"));
//! assert_eq!(why.inputs[0].name, "grams");
//! # Ok::<(), seqcog::Error>(())
//! ```

mod columns;
mod cuts;
mod effects;
mod listing;
mod network;
mod place;
mod row;
mod sketch;
mod stated;
mod terms;
pub mod trees;
mod typical;
mod variation;
mod wording;

pub use learner::Gaussian;
use learner::{Tally, Task};
use serde::Serialize;

use self::columns::Column;
use self::effects::Dependence;
pub(crate) use self::effects::ends;
pub use self::effects::{Effect, EffectBar, EffectCurve};
pub use self::network::{Condition, Layer, Network, Neuron, Rule};
pub use self::place::Place;
pub use self::row::{Explainer, Explanation, InputEffect, UnitShare};
pub use self::stated::Points;
pub use self::terms::{Reading, Term};
use self::trees::{Mix, Trees};
use self::variation::Variations;
pub(crate) use self::wording::measured;
use pipeline::registry::{InputRange, Settings};
pub use pipeline::tree::gain::Measure;
use pipeline::{Error, Model, Role};

/// All that a model has learnt. Its predictions can be rebuilt from this alone.
///
/// It prints a listing that leaves out the lesser units of a large model; `{:#}` leaves out nothing.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    /// The learner's name.
    pub learner: &'static str,
    /// What it predicts.
    pub task: Task,
    /// The number of hidden units or rules; for `gain-trees`, of cuts.
    pub units: usize,
    /// Training rows that had a target.
    pub rows_seen: u64,
    /// What the learner did with them.
    pub tally: Tally,
    /// The learner's settings.
    pub settings: Settings,
    /// The names of the targets.
    pub targets: Vec<String>,
    /// The class of each output; empty for regression.
    pub labels: Vec<String>,
    /// The share of the training rows in each class.
    pub class_frequencies: Vec<f64>,
    /// τ: the class probabilities of a row that is not novel are `softmax(τ · outputs)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharpness: Option<f64>,
    /// The input columns.
    pub inputs: Vec<Input>,
    /// The numbers that are read from them.
    pub terms: Vec<Term>,
    /// What turns terms into outputs. Beside trees it is the Gaussians, which count only if there is a mix.
    #[serde(flatten)]
    pub network: Network,
    /// The curves, level effects and cuts of `auto` and `gain-trees`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trees: Option<Trees>,
    /// The network's say beside the trees, if it has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mix: Option<Mix>,
    /// For a model with trees, the effect of each column, the most important first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    /// The model of the latest rows that is mixed in, if drift was followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recent: Option<Recent>,
    /// The model for rows whose past is known. Its inputs end with the lags, which have names such as `flow[t-3]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lagged: Option<Box<Summary>>,
    /// The machines of a fleet that have a model of their own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<String>,
    /// Beside stated rules, the least that each target may be predicted to be.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub floors: Vec<f64>,
    /// The rules of `scorecard`, `rules` or `kbann`, as they are printed.
    #[serde(skip)]
    pub stated: Option<pipeline::StatedRules>,
}

/// An input column.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Input {
    /// Its name.
    pub name: String,
    /// What the model makes of it.
    pub role: Role,
    /// Whether any rule, unit, coefficient, curve or cut depends on it.
    pub used: bool,
    /// Its share of how far the outputs move when one input at a time varies, around typical rows.
    pub importance: f64,
}

/// A second network: `outputs = main + share · (recent − main)`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Recent {
    /// Its weight.
    pub share: f64,
    /// Its parameters.
    #[serde(flatten)]
    pub network: Network,
}

impl Summary {
    /// Describes a model.
    pub fn of(model: &Model) -> Result<Self, Error> {
        let lagged = model.lagged().map(|(_, lagged)| Self::of(lagged).map(Box::new)).transpose()?;
        Ok(Self { lagged, ..Self::with_probes(model)?.0 })
    }

    /// The effect of each column, the most important first, for a model of any learner.
    pub fn effects_of(model: &Model) -> Result<Vec<Effect>, Error> {
        let summary = Self::with_probes(model)?.0;
        let columns = Column::all(model, &summary.terms);
        let typical = typical::rows(model, &columns);
        Dependence::new(model, columns, typical, summary.ranked_inputs().len())
            .effects(&Vec::from_iter(summary.inputs.iter().map(|input| input.importance)))
    }

    /// A summary, with what it varied the inputs by.
    fn with_probes(model: &Model) -> Result<(Self, Variations<'_>, Dependence<'_>), Error> {
        let terms = Term::all(model);
        let mut network = Network::new(model, &terms, model.network().describe(), model.support());
        let stated = model.stated_rules();
        if let Some(stated) = &stated {
            network = Network::stated(model, stated, network.chosen);
        }
        let mut recent = model.blend().recent().map(|(share, recent)| Recent {
            share,
            network: Network::new(model, &terms, recent.describe(), &[]),
        });

        for network in recent.iter_mut().map(|recent| &mut recent.network).chain([&mut network]) {
            network
                .intercept
                .iter_mut()
                .zip(model.blend().offsets())
                .for_each(|(intercept, offset)| *intercept += offset);
        }

        let roles = model.roles();
        let mut used = vec![false; roles.len()];
        for network in recent.iter().map(|recent| &recent.network).chain([&network]) {
            let terms = terms.iter().zip(network.terms_used(terms.len()));
            terms.for_each(|(term, uses)| used[term.column] |= uses && roles[term.column].is_used());
        }
        let reads_cells = model.learner().inputs == InputRange::Cells;
        model.cells_used().into_iter().for_each(|column| used[column] = true);
        if (reads_cells || model.network().has_other_parts()) && model.auto().is_none() && stated.is_none() {
            // What it does with its inputs is not described.
            used = roles.iter().map(|role| role.is_used()).collect();
        }
        let columns = Column::all(model, &terms);
        let typical = if reads_cells { typical::rows(model, &columns) } else { Vec::new() };
        let variations = Variations::new(model, &columns, &used)?;
        let importances = variations.importances(&typical)?;
        let dependence = Dependence::new(model, columns, typical, used.iter().filter(|&&used| used).count());
        let input = |(column, input): (usize, &pipeline::Column)| Input {
            name: input.name.clone(),
            role: roles[column],
            used: used[column],
            importance: importances[column],
        };
        let classifies = model.task() == Task::Classify;
        let summary = Self {
            learner: model.learner().name,
            task: model.task(),
            units: model.units(),
            rows_seen: model.rows_seen(),
            tally: model.tally(),
            settings: model.settings().clone(),
            targets: model.targets().to_vec(),
            labels: model.labels().iter().filter(|_| classifies).map(ToString::to_string).collect(),
            class_frequencies: if classifies { model.class_frequencies() } else { Vec::new() },
            sharpness: classifies.then(|| model.sharpness()),
            inputs: model.inputs().iter().enumerate().map(input).collect(),
            terms,
            network,
            trees: Trees::of(model),
            mix: Mix::of(model),
            effects: if model.auto().is_some() { dependence.effects(&importances)? } else { Vec::new() },
            recent,
            lagged: None,
            floors: if stated.is_some() { model.floors() } else { Vec::new() },
            stated,
            machines: model.machines().keys().cloned().collect(),
        };
        Ok((summary, variations, dependence))
    }

    /// The inputs in use, the most important first.
    pub fn ranked_inputs(&self) -> Vec<&Input> {
        let mut inputs: Vec<_> = self.inputs.iter().filter(|input| input.used).collect();
        inputs.sort_by(|a, b| b.importance.total_cmp(&a.importance));
        inputs
    }

    /// The rules, or none if the model is not a rule base.
    pub fn rules(&self) -> &[Rule] {
        match &self.network.layer {
            Layer::Rules { rules } | Layer::Stated { rules, .. } => rules,
            _ => &[],
        }
    }
}

/// The positions of the `most` largest sizes, largest first.
pub(crate) fn largest(sizes: impl IntoIterator<Item = f64>, most: usize) -> Vec<usize> {
    let mut sizes: Vec<_> = sizes.into_iter().enumerate().collect();
    sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
    sizes.into_iter().take(most).map(|(position, _)| position).collect()
}
