//! Decision trees for classes: [`Id3`], which prints as rules, and [`MgmBoost`].
//!
//! Both run under [`metacog::revision`], and cut numbers between the knots of [`gain`](crate::gain)'s histograms.
//!
//! ```
//! use tree::learner::{Learner, Shape, Target};
//!
//! let mut learner = tree::decision::id3(Shape::classifier(2), 1)?;
//! for row in 0..200 {
//!     learner.learn_one(&[f64::from(row % 7), f64::from(row % 10)], Target::Class((row % 10 >= 3).into()))?;
//! }
//! assert_eq!(learner.model().theory().map(|rules| rules.conditions()), Some(2));
//! # Ok::<(), tree::learner::Error>(())
//! ```

mod forest;
mod growth;
mod questions;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{MAX_RULES, Theory};
use learner::{Error, Sample, Shape, Task, require};
use metacog::revision::{Evidence, Revise, Revision};
use serde::{Deserialize, Serialize};

pub use self::forest::{Forest, Node, Tree};
use self::growth::{Grower, MOST_DEPTH};
use self::questions::Questions;

/// The rows that are remembered by default.
pub const MEMORY: usize = 8000;

/// A recall counts as at least this in a geometric mean, so that one lost class does not end the boosting.
const LEAST_RECALL: f64 = 0.05;
const LEAST_ERROR: f64 = 1e-10;

/// A tree with the default settings.
pub fn id3(shape: Shape, seed: u64) -> Result<Revision<Id3>, Error> {
    Revision::new(Id3::default(), shape, MEMORY, seed)
}

/// Boosted trees with the default settings.
pub fn mgm_boost(shape: Shape, seed: u64) -> Result<Revision<MgmBoost>, Error> {
    Revision::new(MgmBoost::default(), shape, MEMORY, seed)
}

fn check(task: Task, given: &Theory) -> Result<(), Error> {
    if task != Task::Classify {
        return Err(Error::UnsupportedTask(task));
    }
    require::that("given", given.rules.len(), given.rules.is_empty(), "no rules, for this learner")
}

/// The settings of one tree, after Quinlan 1986: split in two by information gain, and then pruned.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Id3 {
    /// A subtree must save so many bits for each leaf that it adds.
    pub leaf_price: f64,
    /// The most leaves. The price is raised until the tree has no more.
    pub max_rules: usize,
}

impl Default for Id3 {
    fn default() -> Self {
        Self { leaf_price: 5.0, max_rules: MAX_RULES }
    }
}

impl Revise for Id3 {
    type Fit = Forest;

    const GROWTH: f64 = 0.125;

    fn check(&self, task: Task, given: &Theory) -> Result<(), Error> {
        require::within("leaf_price", self.leaf_price, 0.0..=1e9)?;
        require::within("max_rules", self.max_rules, 1..=MAX_RULES)?;
        check(task, given)
    }

    fn revise(&self, evidence: Evidence<'_>) -> Forest {
        let questions = Questions::of(evidence, evidence.rows);
        let mut root = Grower::new(&questions, &questions.weights, self.leaf_price).grow(MOST_DEPTH);
        let mut price = self.leaf_price;
        while root.prune(price).0 > self.max_rules {
            price = 1.2 * price + 0.1;
        }
        Forest::of_one(root.to_tree(&questions, false), evidence.shape.outputs)
    }
}

/// Which mean of the classes' recalls judges a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mean {
    /// The geometric mean, which a tree that loses a rare class cannot keep high.
    Geometric,
    /// The weighted accuracy, which makes it SAMME (Zhu and others 2009).
    Arithmetic,
}

/// The settings of boosting by the geometric mean of recalls. For K classes:
///
/// ```text
/// ε = 1 − (Π recallᶜ)^(1/K)        α = ln((1 − ε)(K − 1)/ε)        wrong rows' weights × e^α
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MgmBoost {
    /// The most trees.
    pub trees: usize,
    /// The depth of each.
    pub depth: usize,
    /// What ε is measured by.
    pub mean: Mean,
}

impl Default for MgmBoost {
    fn default() -> Self {
        Self { trees: 30, depth: 4, mean: Mean::Geometric }
    }
}

impl MgmBoost {
    fn fit(&self, evidence: Evidence<'_>, rows: &[Sample<'_>]) -> Forest {
        let (questions, classes) = (Questions::of(evidence, rows), evidence.shape.outputs);
        let (mut weights, mut trees) = (questions.weights.clone(), Vec::new());
        while trees.len() < self.trees {
            let tree = Grower::new(&questions, &weights, 0.0).grow(self.depth).to_tree(&questions, true);
            let is_bare = tree.nodes.len() == 1;
            let are_right = Vec::from_iter(
                rows.iter().zip(&questions.classes).map(|(row, &class)| tree.class_of(row.x) == class),
            );
            // For each class, the weight of its rows that were found, and of all its rows.
            let mut sums = vec![(0.0, 0.0); classes];
            for ((&class, &is_right), weight) in questions.classes.iter().zip(&are_right).zip(&weights) {
                sums[class] = (sums[class].0 + weight * f64::from(is_right), sums[class].1 + weight);
            }
            sums.retain(|&(_, all)| all > 0.0);
            let (present, total) = (sums.len() as f64, sums.iter().map(|sum| sum.1).sum::<f64>());
            let recalls = sums.iter().map(|(found, all)| (found / all).max(LEAST_RECALL).ln());
            let geometric = (recalls.sum::<f64>() / present).exp();
            let accuracy = sums.iter().map(|sum| sum.0).sum::<f64>() / total;
            // A tree that loses a rare class would end the boosting just when that class's rows most need more weight.
            let is_geometric = self.mean == Mean::Geometric && geometric * present > 1.0;
            let error = (1.0 - if is_geometric { geometric } else { accuracy }).max(LEAST_ERROR);
            let say = Some(((1.0 - error) * (present - 1.0) / error).ln()).filter(|&say| say > 0.0);
            trees.extend(say.or(trees.is_empty().then_some(1.0)).map(|say| (say, tree)));
            // After a tree that is always right, the weights would stay as they are. One that asks nothing has nothing to ask.
            let Some(say) = say.filter(|_| error > LEAST_ERROR && !is_bare) else { break };
            weights
                .iter_mut()
                .zip(&are_right)
                .filter(|(_, is_right)| !**is_right)
                .for_each(|(weight, _)| *weight *= say.exp());
            let mean = weights.iter().sum::<f64>() / weights.len() as f64;
            weights.iter_mut().for_each(|weight| *weight = (*weight / mean).max(1e-100));
        }
        Forest::of_voters(trees, classes)
    }
}

impl Revise for MgmBoost {
    type Fit = Forest;

    const GROWTH: f64 = 0.125;

    fn check(&self, task: Task, given: &Theory) -> Result<(), Error> {
        require::within("trees", self.trees, 1..=forest::MOST_TREES)?;
        require::within("depth", self.depth, 1..=10)?;
        check(task, given)
    }

    fn revise(&self, evidence: Evidence<'_>) -> Forest {
        let sharpness = evidence.sharpness(|rows| self.fit(evidence, rows));
        self.fit(evidence, evidence.rows).sharpened(sharpness.unwrap_or(1.0))
    }
}
