//! A network's parameters with the scaling taken out.

use learner::{Activation, Description, Gaussian, Hidden, Task, best_class};
use serde::Serialize;

use super::{Term, largest, wording};
use pipeline::evaluation::label_order;
use pipeline::{Model, Scale, Support};

/// Maps terms v to outputs, which are class scores or values in the targets' own units:
///
/// ```text
/// output[o] = intercept[o] + Σⱼ coefficients[o][j] v[j] + Σₖ firingₖ(v) weightsₖ[o]
/// ```
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Network {
    /// One constant for each output.
    pub intercept: Vec<f64>,
    /// For each output, one coefficient for each term; or empty.
    pub coefficients: Vec<Vec<f64>>,
    /// The hidden units, in the order in which they are numbered from 1.
    #[serde(flatten)]
    pub layer: Layer,
    /// Values that the learner chose for itself.
    pub chosen: serde_json::Map<String, serde_json::Value>,
    /// For each unit here, its position in the learner's model.
    #[serde(skip)]
    pub(crate) order: Vec<usize>,
}

/// A hidden layer.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "layer", rename_all = "lowercase")]
#[allow(missing_docs)] // Each variant documents its fields.
pub enum Layer {
    /// A purely linear model.
    None,
    /// Fuzzy rules, whose firings are divided by their sum.
    Rules { rules: Vec<Rule> },
    /// Rules on the cells themselves, which fire as their `form` says.
    Stated { form: learner::theory::Form, rules: Vec<Rule> },
    /// Units that fire `exp(−‖M z‖² / width²)` with `z[j] = (v[j] − centre[j]) / scale[j]`.
    /// `metric` holds the rows of M as `(term, entry)` pairs, or is empty for the identity.
    Gaussians { metric: Vec<Vec<(usize, f64)>>, gaussians: Vec<Gaussian> },
    /// Units that fire `activation(bias + Σⱼ term_weights[j] v[j])`.
    Neurons { activation: Activation, neurons: Vec<Neuron> },
}

/// A rule. It fires `q · lower + (1 − q) · upper`, each the product of that fit over its conditions.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Rule {
    /// Its conditions, the strongest first.
    pub conditions: Vec<Condition>,
    /// What it concludes, in words.
    pub conclusion: String,
    /// The class that it favours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Its score or value for each output.
    pub weights: Vec<f64>,
    /// q.
    pub lower_share: f64,
    /// The share of a sample of the training rows that it fits better than any other rule does.
    pub coverage: f64,
    /// The share of those rows that had its class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<f64>,
    /// How far those rows' first target lay from its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// For a stated rule, what multiplies its say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// For a stated rule, what was seen on the training rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<pipeline::Observed>,
    /// `given`, `changed` or `new`, if the learner started from rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<&'static str>,
}

/// A bell over one term, whose middle lies anywhere in `centre ± half_interval`; or a stated rule's test.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Condition {
    /// The condition in words.
    pub text: String,
    /// The name of the input column.
    pub input: String,
    /// The position of the term.
    pub term: usize,
    /// The middle of the bell.
    pub centre: f64,
    /// Its standard deviation.
    pub deviation: f64,
    /// 0, but for a type-2 rule.
    pub half_interval: f64,
    /// The fields of a stated rule's [test](learner::theory::Test), which take the place of the four above. A fact has none.
    pub test: Option<serde_json::Map<String, serde_json::Value>>,
}

impl Serialize for Condition {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { text, input, term, centre, deviation, half_interval, test } = self.clone();
        let bell = [
            ("term", term.into()),
            ("centre", centre.into()),
            ("deviation", deviation.into()),
            ("half_interval", half_interval.into()),
        ];
        let fields =
            test.unwrap_or_else(|| bell.into_iter().map(|(name, value)| (name.to_owned(), value)).collect());
        serializer.collect_map(
            [("text".to_owned(), text.into()), ("input".to_owned(), input.into())].into_iter().chain(fields),
        )
    }
}

/// An additive unit.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Neuron {
    /// One weight for each term.
    pub term_weights: Vec<f64>,
    /// The constant added to their sum.
    pub bias: f64,
    /// One weight for each output.
    pub weights: Vec<f64>,
}

impl Condition {
    /// The lower and the upper fit of a value of its term, from 0 to 1. They differ only in a type-2 rule.
    pub fn fit(&self, value: f64) -> (f64, f64) {
        let bell = |distance: f64| (-0.5 * (distance.max(0.0) / self.deviation).powi(2)).exp();
        let distance = (value - self.centre).abs();
        (bell(distance + self.half_interval), bell(distance - self.half_interval))
    }
}

impl Network {
    pub(super) fn new(model: &Model, terms: &[Term], from: Description, support: &[Support]) -> Self {
        let same = Scale { centre: 0.0, spread: 1.0 };
        let scale = |output: usize| model.target_scales().get(output).copied().unwrap_or(same);
        let stretched = |weights: &[f64]| -> Vec<f64> {
            weights.iter().enumerate().map(|(output, weight)| weight * scale(output).spread).collect()
        };
        // w · x = w′ · v + offset.
        let unscaled = |weights: &[f64], factor: f64| -> Vec<f64> {
            weights.iter().zip(terms).map(|(weight, term)| weight * (factor / term.scale)).collect()
        };
        let offset =
            |weights: &[f64]| weights.iter().zip(terms).map(|(w, term)| w * term.rescale(0.0)).sum::<f64>();
        let by_weight = |weights: Vec<&Vec<f64>>| {
            largest(weights.iter().map(|weights| weights.iter().map(|w| w * w).sum()), usize::MAX)
        };

        let (layer, order) = match &from.hidden {
            Hidden::None => (Layer::None, Vec::new()),
            Hidden::Rules(rules) => {
                let rule = |at: usize| {
                    Rule::new(model, terms, &rules[at], support.get(at).copied().unwrap_or_default())
                };
                let order = reading_order(model, rules, support);
                (Layer::Rules { rules: order.iter().copied().map(rule).collect() }, order)
            }
            Hidden::Gaussians { metric, units } => {
                let order = by_weight(units.iter().map(|unit| &unit.weights).collect());
                let gaussians = order.iter().map(|&at| Gaussian {
                    centre: terms.iter().zip(&units[at].centre).map(|(term, &x)| term.unscale(x)).collect(),
                    width: units[at].width,
                    weights: stretched(&units[at].weights),
                });
                (Layer::Gaussians { metric: metric.clone(), gaussians: gaussians.collect() }, order)
            }
            Hidden::Neurons { activation, units } => {
                let order = by_weight(units.iter().map(|unit| &unit.weights).collect());
                let neurons = order.iter().map(|&at| Neuron {
                    term_weights: unscaled(&units[at].input_weights, 1.0),
                    bias: units[at].bias + offset(&units[at].input_weights),
                    weights: stretched(&units[at].weights),
                });
                (Layer::Neurons { activation: *activation, neurons: neurons.collect() }, order)
            }
        };
        // The firings of rules sum to 1, so each rule's value carries the target's centre.
        let carried = matches!(&layer, Layer::Rules { rules } if !rules.is_empty());
        let intercept = |output: usize| {
            let scaled =
                from.bias.get(output).unwrap_or(&0.0) + from.linear.get(output).map_or(0.0, |w| offset(w));
            if carried { scaled * scale(output).spread } else { scale(output).undo(scaled) }
        };
        let coefficients =
            from.linear.iter().enumerate().map(|(at, weights)| unscaled(weights, scale(at).spread));
        Self {
            intercept: (0..model.network().shape().outputs).map(intercept).collect(),
            coefficients: coefficients.collect(),
            layer,
            chosen: from.chosen.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect(),
            order,
        }
    }

    /// The output weights of the unit at that position.
    pub(crate) fn weights(&self, unit: usize) -> &[f64] {
        match &self.layer {
            Layer::None => &[],
            Layer::Rules { rules } | Layer::Stated { rules, .. } => &rules[unit].weights,
            Layer::Gaussians { gaussians, .. } => &gaussians[unit].weights,
            Layer::Neurons { neurons, .. } => &neurons[unit].weights,
        }
    }

    /// For each term, whether anything depends on it.
    pub(super) fn terms_used(&self, terms: usize) -> Vec<bool> {
        let mut used = vec![false; terms];
        let mut mark =
            |weights: &Vec<f64>| used.iter_mut().zip(weights).for_each(|(used, &w)| *used |= w != 0.0);
        self.coefficients.iter().for_each(&mut mark);
        match &self.layer {
            Layer::None | Layer::Stated { .. } => {}
            Layer::Rules { rules } => {
                rules.iter().flat_map(|rule| &rule.conditions).for_each(|c| used[c.term] = true)
            }
            Layer::Gaussians { gaussians, .. } if gaussians.is_empty() => {}
            Layer::Gaussians { metric, .. } if metric.is_empty() => used.fill(true),
            Layer::Gaussians { metric, .. } => {
                metric.iter().flatten().for_each(|&(term, _)| used[term] = true)
            }
            Layer::Neurons { neurons, .. } => {
                neurons.iter().map(|neuron| &neuron.term_weights).for_each(mark)
            }
        }
        used
    }
}

/// Rules by class and then by coverage, or by their value.
fn reading_order(model: &Model, rules: &[learner::Rule], support: &[Support]) -> Vec<usize> {
    if model.task() == Task::Regress {
        return largest(rules.iter().map(|rule| -rule.weights[0]), usize::MAX);
    }
    let mut order =
        largest((0..rules.len()).map(|at| support.get(at).map_or(0.0, |s| s.coverage)), usize::MAX);
    let classes = label_order(model.labels());
    order.sort_by_cached_key(|&at| {
        best_class(&rules[at].weights).and_then(|own| classes.iter().position(|&class| class == own))
    });
    order
}

impl Rule {
    fn new(model: &Model, terms: &[Term], rule: &learner::Rule, support: Support) -> Self {
        let strengths = rule.conditions.iter().map(|condition| strength(condition, &terms[condition.input]));
        let condition = |at: usize| {
            let (set, term) = (rule.conditions[at], &terms[rule.conditions[at].input]);
            let centre = term.unscale(set.centre);
            let [deviation, half_interval] =
                [set.deviation, set.half_interval].map(|size| (size * term.scale).min(f64::MAX));
            let text = wording::condition(term, centre, deviation, half_interval);
            Condition {
                text,
                input: term.input.clone(),
                term: set.input,
                centre,
                deviation,
                half_interval,
                test: None,
            }
        };
        let classifies = model.task() == Task::Classify;
        let values =
            model.target_scales().iter().zip(&rule.weights).map(|(scale, &weight)| scale.undo(weight));
        let weights = if classifies { rule.weights.clone() } else { values.collect() };
        let label = best_class(&weights).filter(|_| classifies).and_then(|class| model.labels().get(class));
        let score = (support.coverage > 0.0).then_some(support.score);
        Self {
            conditions: largest(strengths, usize::MAX).into_iter().map(condition).collect(),
            conclusion: wording::conclusion(model, &weights),
            label: label.map(ToString::to_string),
            weights,
            lower_share: rule.lower_share,
            coverage: support.coverage,
            precision: score.filter(|_| classifies),
            rmse: score.filter(|_| !classifies),
            weight: None,
            observed: None,
            origin: None,
        }
    }
}

/// The standard deviation of a condition's log fit over the rows, taking its term as normal or as an even pair.
fn strength(condition: &learner::Condition, term: &Term) -> f64 {
    let precision = 0.5 / condition.deviation.powi(2);
    if term.two_valued {
        let [low, high] =
            [term.range.0, term.range.1].map(|end| (term.rescale(end) - condition.centre).powi(2));
        precision * (high - low).abs() / 2.0
    } else {
        precision * term.deviation * (2.0 * term.deviation.powi(2) + 4.0 * condition.centre.powi(2)).sqrt()
    }
}
