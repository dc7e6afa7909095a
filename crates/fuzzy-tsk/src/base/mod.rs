//! The rule base that every fuzzy learner hands over, and that can be written by hand.

mod antecedents;
mod builder;
mod edit;
mod set;
mod store;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Condition, Description, Error, Hidden, Model, Predictor, Rule, Shape, Writer, require};
use linalg_core::kernels::{add_weighted_rows, exp};
use linalg_core::with_scratch;

use crate::reduction::least_mean;
use crate::{Interval, Reduction};
use antecedents::Antecedents;
use builder::Names;
pub use builder::RuleBaseBuilder;
pub(crate) use edit::Round;
pub use set::FuzzySet;
use set::Outline;

/// The largest size of a centre, deviation or consequent. Sums of their products stay finite.
pub(crate) const LARGEST: f64 = 1e150;

/// Zero-order TSK rules over Gaussian sets whose means may be uncertain.
///
/// Rule k has, for each input j that it mentions, a centre m, a deviation σ and a half-interval δ:
///
/// ```text
/// lowerₖ = exp(−Σⱼ (|xⱼ − m| + δ)² / 2σ²)        upperₖ = exp(−Σⱼ max(|xⱼ − m| − δ, 0)² / 2σ²)
/// ```
///
/// With δ = 0 the two are equal and the system is type-1. A [`Reduction`] gives the outputs. Firings
/// count only relative to each other, so an input far from every rule gets the answer of the rule
/// that fits least badly. With no rules, every output is 0.
///
/// One that is written may also have triangles and trapezoids, whose memberships multiply those. Write one with
/// [`RuleBase::named`] or [`RuleBase::builder`], and evaluate it with [`Predictor::predict`]. It prints as text,
/// and serde makes the builder's checks on what it reads.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "RuleBaseBuilder", into = "RuleBaseBuilder")]
pub struct RuleBase {
    shape: Shape,
    antecedents: Antecedents,
    /// q for each rule.
    lower_shares: Vec<f64>,
    /// The consequents' midpoints: rules × outputs.
    weights: Vec<f64>,
    /// Their half-lengths in the same layout, or empty if all are 0.
    margins: Vec<f64>,
    reduction: Reduction,
    /// The triangles and trapezoids, each after its rule and its input, in the order of the rules.
    straight: Vec<(usize, usize, FuzzySet)>,
    names: Names,
}

impl RuleBase {
    /// A rule base of the given rules, reduced by [`Reduction::Blend`].
    ///
    /// Each rule needs one weight for each output of `shape`. A rule with no conditions always fires.
    pub fn new(shape: Shape, rules: Vec<Rule>) -> Result<Self, Error> {
        shape.validate()?;
        let mut base = Self::empty(shape);
        for (index, rule) in rules.into_iter().enumerate() {
            check(shape, &rule).map_err(|error| in_rule(index, error))?;
            base.push(rule.conditions, rule.lower_share, rule.weights);
        }
        Ok(base)
    }

    /// The same rules under another type reduction.
    pub fn with_reduction(self, reduction: Reduction) -> Self {
        Self { reduction, ..self }
    }

    /// The type reduction that predictions use.
    pub fn reduction(&self) -> Reduction {
        self.reduction
    }

    /// A copy of the rules. An interval consequent is given as its midpoint, and only Gaussian sets are listed.
    pub fn rules(&self) -> Vec<Rule> {
        let rule = |rule| Rule {
            conditions: self.antecedents.conditions(rule).collect(),
            lower_share: self.lower_share(rule),
            weights: self.weights_of(rule).to_vec(),
        };
        (0..self.units()).map(rule).collect()
    }

    /// Writes each rule's lower and upper firing at `x`, not normalised: all near 0 means that no rule fits.
    pub fn memberships(&self, x: &[f64], firings: &mut [Interval]) -> Result<(), Error> {
        self.check_query(x, self.units(), firings.len())?;
        for (rule, firing) in firings.iter_mut().enumerate() {
            let log = self.log_firing(rule, x);
            *firing = Interval { low: log.low.exp(), high: log.high.exp() };
        }
        Ok(())
    }

    /// Writes each output's exact Karnik-Mendel interval `[y_l, y_r]`.
    ///
    /// It shows how far the rules disagree. It is not a prediction interval: it knows nothing of noise.
    pub fn spread(&self, x: &[f64], outputs: &mut [Interval]) -> Result<(), Error> {
        self.check_query(x, self.shape.outputs, outputs.len())?;
        self.each_spread(x, |output, spread| outputs[output] = spread);
        Ok(())
    }

    pub(crate) fn empty(shape: Shape) -> Self {
        Self {
            shape,
            antecedents: Antecedents::new(shape.inputs),
            lower_shares: Vec::new(),
            weights: Vec::new(),
            margins: Vec::new(),
            reduction: Reduction::Blend,
            straight: Vec::new(),
            names: Names::default(),
        }
    }

    fn push(
        &mut self,
        conditions: impl IntoIterator<Item = Condition>,
        lower_share: f64,
        weights: impl IntoIterator<Item = f64>,
    ) {
        self.antecedents.push(conditions);
        self.lower_shares.push(lower_share);
        self.weights.extend(weights);
    }

    fn straight_of(&self, rule: usize) -> &[(usize, usize, FuzzySet)] {
        let [start, end] =
            [rule, rule + 1].map(|rule| self.straight.partition_point(|condition| condition.0 < rule));
        &self.straight[start..end]
    }

    /// The logarithms of a rule's lower and upper firing. Both are finite.
    fn log_firing(&self, rule: usize, x: &[f64]) -> Interval {
        let mut total = self.antecedents.log_firing(rule, x);
        for &(_, input, FuzzySet { shape, half_interval }) in self.straight_of(rule) {
            if let Outline::Trapezoid(corners) = shape {
                let own = set::log_membership(corners, half_interval, x[input]);
                total = Interval { low: total.low + own.low, high: total.high + own.high };
            }
        }
        total
    }

    pub(crate) fn weights_of(&self, rule: usize) -> &[f64] {
        &self.weights[rule * self.shape.outputs..][..self.shape.outputs]
    }

    pub(crate) fn lower_share(&self, rule: usize) -> f64 {
        if self.reduction == Reduction::Blend { self.lower_shares[rule] } else { 0.5 }
    }

    /// Writes the firings over the largest upper firing, and returns the logarithm of that divisor.
    pub(crate) fn fire(&self, x: &[f64], lower: &mut [f64], upper: &mut [f64]) -> f64 {
        let mut largest = f64::MIN;
        for (rule, (lower, upper)) in lower.iter_mut().zip(&mut *upper).enumerate() {
            Interval { low: *lower, high: *upper } = self.log_firing(rule, x);
            largest = largest.max(*upper);
        }
        // Below e⁻²³⁰ ≈ 1e-100 a firing changes nothing, and its products would be slow subnormals.
        let relative = |logs: &mut [f64]| {
            logs.iter_mut()
                .for_each(|log| *log = if *log - largest < -230.0 { f64::MIN } else { *log - largest });
            exp(logs);
        };
        relative(lower);
        relative(upper);
        largest
    }

    /// Writes `F / ΣF` for each rule.
    pub(crate) fn strengths(&self, x: &[f64], strengths: &mut [f64]) {
        with_scratch(self.units(), |lower| {
            self.fire(x, lower, strengths);
            for (rule, (strength, &low)) in strengths.iter_mut().zip(&*lower).enumerate() {
                *strength = Interval { low, high: *strength }.blend(self.lower_share(rule));
            }
        });
        let total: f64 = strengths.iter().sum();
        strengths.iter_mut().for_each(|strength| *strength /= total);
    }

    /// Writes the consequents' mean under normalised `strengths`.
    pub(crate) fn conclude(&self, strengths: &[f64], outputs: &mut [f64]) {
        outputs.fill(0.0);
        add_weighted_rows(strengths, &self.weights, outputs);
    }

    fn each_spread(&self, x: &[f64], mut report: impl FnMut(usize, Interval)) {
        let rules = self.units();
        with_scratch(5 * rules, |scratch| {
            let (firings, sorted) = scratch.split_at_mut(2 * rules);
            let (lower, upper) = firings.split_at_mut(rules);
            let sorted = sorted.as_chunks_mut::<3>().0;
            self.fire(x, lower, upper);
            for output in 0..self.shape.outputs {
                // y_r is minus the least mean of the negated right ends.
                let mut end = |sign: f64| {
                    for (rule, entry) in sorted.iter_mut().enumerate() {
                        let at = rule * self.shape.outputs + output;
                        let margin = self.margins.get(at).unwrap_or(&0.0);
                        *entry = [sign * self.weights[at] - margin, lower[rule], upper[rule]];
                    }
                    sorted.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
                    let ascending = sorted.iter().map(|&[value, low, high]| (Interval { low, high }, value));
                    least_mean(ascending).map_or(0.0, |least| sign * least)
                };
                report(output, Interval { low: end(1.0), high: end(-1.0) });
            }
        });
    }

    fn check_query(&self, x: &[f64], expected: usize, found: usize) -> Result<(), Error> {
        Shape { outputs: 0, ..self.shape }.check_query(x, &[])?;
        if found == expected { Ok(()) } else { Err(Error::OutputLength { expected, found }) }
    }
}

impl Predictor for RuleBase {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.lower_shares.len()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_query(x, outputs)?;
        if self.reduction == Reduction::KarnikMendel {
            self.each_spread(x, |output, spread| outputs[output] = spread.middle());
        } else {
            with_scratch(self.units(), |strengths| {
                self.strengths(x, strengths);
                self.conclude(strengths, outputs);
            });
        }
        Ok(())
    }
}

/// A [`Description`] is linear in the firings. Karnik-Mendel reduction is not, so for a rule base
/// that uses it, the description and the firings are those of Nie-Tan reduction.
impl Model for RuleBase {
    fn describe(&self) -> Description {
        Description { hidden: Hidden::Rules(self.rules()), ..Description::default() }
    }

    fn has_other_parts(&self) -> bool {
        !self.straight.is_empty()
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        self.check_query(x, self.units(), firings.len())?;
        self.strengths(x, firings);
        Ok(())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.write(to);
    }
}

fn sized(name: &'static str, value: f64, least: f64) -> Result<(), Error> {
    require::that(
        name,
        value,
        (least..=LARGEST).contains(&value),
        format_args!("from {least:e} to {LARGEST:e}"),
    )
}

fn check(shape: Shape, rule: &Rule) -> Result<(), Error> {
    for &condition in &rule.conditions {
        require::within("input", condition.input, 0..=shape.inputs - 1)?;
        FuzzySet::of(condition).check()?;
    }
    // At 1 only the lower firings would count, and they can all be 0.
    let share = rule.lower_share;
    require::that("lower_share", share, (0.0..1.0).contains(&share), "at least 0 and below 1")?;
    let count = rule.weights.len();
    require::that("consequents", count, count == shape.outputs, format_args!("{} in number", shape.outputs))?;
    rule.weights.iter().try_for_each(|&weight| sized("consequent", weight, -LARGEST))
}

fn in_rule(index: usize, error: Error) -> Error {
    match error {
        Error::Parameter { name, allowed, value } => {
            Error::Parameter { name, allowed, value: format!("{value} in rule {index} (counting from 0)") }
        }
        other => other,
    }
}
