//! The trees' parameters, by the names of columns and levels and in the user's units.

use pipeline::tree::gain::{self, Additive, Ensemble, Feature, Grouping, Link, Loss, Measure, TREND_REACH};
use pipeline::{Kind, Model, Scale};
use serde::Serialize;

/// `scores = base + Σ curves + Σ factors + Σ the row's leaf in each tree`, with one score for each output.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Trees {
    /// How each target's score gives its value. Empty for classes, whose probabilities are the scores' softmax.
    pub links: Vec<Link>,
    /// The least that each target is predicted to be.
    pub floors: Vec<f64>,
    /// A curve's trend goes on for this many spans of its knots.
    pub trend_reach: f64,
    /// The part that takes one column at a time.
    #[serde(flatten)]
    pub additive: Sum,
    /// The numbers that cuts compare.
    pub features: Vec<CutFeature>,
    /// The trees.
    pub forest: Vec<Tree>,
    /// The logarithm of each target's spread, to which the width of its interval is proportional.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spreads: Option<Sum>,
}

/// `base + Σ curves + Σ factors`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Sum {
    /// The constant scores.
    pub base: Vec<f64>,
    /// The scores of numbers and times.
    pub curves: Vec<Curve>,
    /// The scores of levels, codes and blanks.
    pub factors: Vec<Factor>,
}

/// Scores that are linear between knots.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Curve {
    /// The name of the column.
    pub input: String,
    /// Whether that is a target, whose prediction is read. It is so only among the spreads.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub of_prediction: bool,
    /// The number that is read from the cell.
    pub measure: Measure,
    /// The number that a blank is read as.
    pub blank: f64,
    /// In ascending order.
    pub knots: Vec<f64>,
    /// The scores at each.
    pub scores: Vec<Vec<f64>>,
    /// What the scores gain over one span of the knots, below the first and above the last; or empty.
    pub trends: Vec<Vec<f64>>,
    /// For a curve with trends, the numbers beyond which any Gaussians lose their say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<[f64; 2]>,
    #[serde(skip)]
    pub(crate) is_time: bool,
}

/// Scores for particular cells.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Factor {
    /// The name of the column.
    pub input: String,
    /// The cells.
    pub keys: Vec<Key>,
    /// The scores of each, and last those of any other cell.
    pub scores: Vec<Vec<f64>>,
}

/// A cell that a [`Factor`] tells apart.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Key {
    /// A level.
    Level(String),
    /// A whole number.
    Code(i64),
    /// A blank.
    Blank,
}

/// A number that is read from a row for cuts to compare.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[allow(missing_docs)] // Each variant documents its fields.
pub enum CutFeature {
    /// The number that a curve reads.
    Number { curve: usize },
    /// A rank for each key of a factor, and last that of any other cell.
    Rank { factor: usize, ranks: Vec<u8> },
    /// `a − ratio · b`, for the numbers of two curves, each kept between its own first and last knot.
    Contrast { curves: [usize; 2], ratio: f64 },
}

/// All rows start in leaf 0.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Tree {
    /// In the order in which they are made.
    pub cuts: Vec<Cut>,
    /// The scores of each leaf.
    pub leaves: Vec<Vec<f64>>,
}

/// Cut q of a tree, counting from 1, moves the rows of `leaf` whose `feature` is `at_least` so much to leaf q.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Cut {
    pub leaf: usize,
    pub feature: usize,
    pub at_least: f64,
}

/// The Gaussians' say: `answer = (1 − weight) · trees + weight · Gaussians`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Mix {
    /// From 0 to 1.
    pub weight: f64,
    /// How many of the outputs the Gaussians have. They give any later class no chance.
    pub outputs: usize,
    /// τ, which makes `softmax(τ · outputs)` their probabilities.
    pub sharpness: f64,
}

impl Mix {
    pub(super) fn of(model: &Model) -> Option<Self> {
        let gaussians = model.auto()?.gaussians.as_ref()?;
        let outputs = learner::Predictor::shape(&gaussians.network).outputs;
        Some(Self { weight: gaussians.weight, outputs, sharpness: gaussians.sharpness })
    }
}

impl Trees {
    pub(super) fn of(model: &Model) -> Option<Self> {
        let Ensemble { loss, additive, features, forest, noise, .. } = &model.auto()?.trees;
        let scales = model.target_scales();
        let namer = Namer { model, width: additive.base.len(), predictions: &[] };
        let link = |(&link, scale): (&Link, &Scale)| match link {
            Link::Identity { origin, unit } => {
                Link::Identity { origin: scale.undo(origin), unit: unit * scale.spread }
            }
            Link::Log { origin, unit, power, ceiling } => {
                Link::Log { origin: scale.undo(origin), unit: unit * scale.spread, power, ceiling }
            }
        };
        let feature = |feature: &Feature| match *feature {
            Feature::Knot { curve } => CutFeature::Number { curve },
            Feature::Group { factor, ref bins } => {
                let slots = namer.keys(&additive.factors[factor]).1.into_iter();
                CutFeature::Rank {
                    factor,
                    ranks: slots.map(|slot| *bins.get(slot).unwrap_or(&bins[0])).collect(),
                }
            }
            Feature::Contrast { curves, ratio, .. } => CutFeature::Contrast { curves, ratio },
        };
        let cut = |&gain::Cut { leaf, feature, bin }: &gain::Cut| Cut {
            leaf: leaf.into(),
            feature: feature.into(),
            at_least: match &features[usize::from(feature)] {
                Feature::Knot { curve } => threshold(&additive.curves[*curve].knots, bin),
                Feature::Group { .. } => f64::from(bin) + 1.0,
                Feature::Contrast { knots, .. } => threshold(knots, bin),
            },
        };
        let tree = |(cuts, leaves): (&[gain::Cut], &[f32])| Tree {
            cuts: cuts.iter().map(cut).collect(),
            leaves: (0..=cuts.len()).map(|leaf| namer.scores(leaves, leaf)).collect(),
        };
        let spreads = || {
            let mut sum = Namer { predictions: scales, ..namer }.sum(noise);
            sum.base
                .iter_mut()
                .zip(scales)
                .for_each(|(base, scale)| *base += scale.spread.max(f64::MIN_POSITIVE).ln());
            sum
        };
        Some(Self {
            links: match loss {
                Loss::Values(links) => links.iter().zip(scales).map(link).collect(),
                Loss::Classes { .. } => Vec::new(),
            },
            floors: model.floors(),
            trend_reach: TREND_REACH,
            additive: namer.sum(additive),
            features: features.iter().map(feature).collect(),
            forest: forest.trees().map(tree).collect(),
            spreads: (!scales.is_empty()).then(spreads),
        })
    }
}

#[derive(Clone, Copy)]
struct Namer<'a> {
    model: &'a Model,
    /// The scores that are kept. Of two classes, the first has none.
    width: usize,
    /// The scales of the predictions, if those are inputs that come before the columns.
    predictions: &'a [Scale],
}

impl Namer<'_> {
    fn name(self, input: usize) -> String {
        match input.checked_sub(self.predictions.len()) {
            Some(column) => self.model.inputs()[column].name.clone(),
            None => self.model.targets()[input].clone(),
        }
    }

    /// The scores at one position in a list of weights.
    fn scores(self, weights: &[f32], at: usize) -> Vec<f64> {
        let pinned = self.model.network().shape().outputs.saturating_sub(self.width);
        let kept = weights.iter().skip(at * self.width).take(self.width);
        std::iter::repeat_n(0.0, pinned).chain(kept.map(|&score| f64::from(score))).collect()
    }

    /// A factor's keys, and their slots followed by that of any other cell.
    fn keys(self, factor: &gain::Factor) -> (Vec<Key>, Vec<usize>) {
        if factor.grouping == Grouping::Blank {
            let slot = |wanted| {
                factor.slots.iter().find(|&&(key, _)| key == wanted).map_or(0, |&(_, slot)| slot as usize)
            };
            return (vec![Key::Blank], vec![slot(1), slot(0)]);
        }
        let column = factor.input.checked_sub(self.predictions.len());
        let levels = column.map_or(&[][..], |column| self.model.levels(column));
        let named = |&(key, slot): &(i64, u32)| {
            let key = match usize::try_from(key) {
                _ if factor.grouping == Grouping::Code => Key::Code(key),
                Ok(level) => Key::Level(levels.get(level)?.to_string()),
                Err(_) => Key::Blank,
            };
            Some((key, slot as usize))
        };
        let (keys, mut slots): (Vec<_>, Vec<_>) = factor.slots.iter().filter_map(named).unzip();
        slots.push(0);
        (keys, slots)
    }

    fn sum(self, additive: &Additive) -> Sum {
        let curve = |curve: &gain::Curve| {
            let scale = self.predictions.get(curve.input);
            let knots: Vec<_> =
                curve.knots.iter().map(|&knot| scale.map_or(knot, |scale| scale.undo(knot))).collect();
            let sides = if curve.trends.is_empty() { 0 } else { 2 };
            let (first, last) = (knots[0], knots[knots.len() - 1]);
            let [below, above] =
                curve.reach.map(|steps| f64::from(steps) * gain::REACH_STEP * (last - first));
            Curve {
                reach: (sides > 0).then_some([first - below, last + above]),
                input: self.name(curve.input),
                of_prediction: scale.is_some(),
                measure: curve.measure,
                blank: knots[curve.blank],
                scores: (0..knots.len()).map(|knot| self.scores(&curve.values, knot)).collect(),
                trends: (0..sides).map(|side| self.scores(&curve.trends, side)).collect(),
                knots,
                is_time: scale.is_none()
                    && self.model.inputs()[curve.input - self.predictions.len()].kind == Kind::Time,
            }
        };
        let factor = |factor: &gain::Factor| {
            let (keys, slots) = self.keys(factor);
            let scores = slots.into_iter().map(|slot| self.scores(&factor.values, slot)).collect();
            Factor { input: self.name(factor.input), keys, scores }
        };
        Sum {
            base: self.scores(&additive.base, 0),
            curves: additive.curves.iter().map(curve).collect(),
            factors: additive.factors.iter().map(factor).collect(),
        }
    }
}

/// The least number whose nearest knot comes after knot `bin`.
///
/// That is half way to the next, but round numbers often lie just there, so it is found as the trees round it.
fn threshold(knots: &[f64], bin: u8) -> f64 {
    let Some(&[from, to]) = knots.get(usize::from(bin)..usize::from(bin) + 2) else { return f64::MAX };
    let (mut under, mut over) = (from, to);
    loop {
        let middle = under.midpoint(over);
        if !(under < middle && middle < over) {
            return over;
        }
        let is_over = (f64::from(bin) + (middle - from) / (to - from) + 0.5) as u8 > bin;
        *if is_over { &mut over } else { &mut under } = middle;
    }
}
