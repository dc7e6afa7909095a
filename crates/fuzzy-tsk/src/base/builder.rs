//! Writing a rule base by hand.

use learner::{Condition, Error, Rule, Shape, require};

use super::{RuleBase, in_rule};
use crate::{Interval, Reduction};

/// A Gaussian fuzzy set, such as "warm".
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FuzzySet {
    centre: f64,
    deviation: f64,
    half_interval: f64,
}

impl FuzzySet {
    /// The type-1 set `exp(−(x − centre)² / 2 deviation²)`.
    pub const fn about(centre: f64, deviation: f64) -> Self {
        Self { centre, deviation, half_interval: 0.0 }
    }

    /// The interval type-2 set whose mean lies anywhere within `half_interval` (δ) of the centre.
    pub const fn give_or_take(self, half_interval: f64) -> Self {
        Self { half_interval, ..self }
    }
}

/// Collects rules for [`RuleBase::builder`].
#[derive(Debug, Clone)]
#[must_use]
pub struct RuleBaseBuilder {
    shape: Shape,
    rules: Vec<Rule>,
    consequents: Vec<Interval>,
    reduction: Reduction,
}

impl RuleBase {
    /// Starts a rule base with so many inputs and outputs. The crate's front page has an example.
    pub fn builder(inputs: usize, outputs: usize) -> RuleBaseBuilder {
        RuleBaseBuilder {
            shape: Shape::regressor(inputs, outputs),
            rules: Vec::new(),
            consequents: Vec::new(),
            reduction: Reduction::default(),
        }
    }
}

impl RuleBaseBuilder {
    /// Adds "IF each input listed is in its set THEN these outputs".
    ///
    /// Inputs go by index, and any may be left out. A consequent is a number or a range.
    pub fn rule(
        mut self,
        conditions: impl IntoIterator<Item = (usize, FuzzySet)>,
        consequents: impl IntoIterator<Item = impl Into<Interval>>,
    ) -> Self {
        let condition = |(input, FuzzySet { centre, deviation, half_interval })| Condition {
            input,
            centre,
            deviation,
            half_interval,
        };
        let start = self.consequents.len();
        self.consequents.extend(consequents.into_iter().map(Into::into));
        self.rules.push(Rule {
            conditions: conditions.into_iter().map(condition).collect(),
            lower_share: 0.5,
            weights: self.consequents[start..].iter().map(|consequent| consequent.middle()).collect(),
        });
        self
    }

    /// Sets q, for [`Reduction::Blend`], of the rule added last. It is ½ otherwise.
    pub fn lower_share(mut self, lower_share: f64) -> Self {
        if let Some(rule) = self.rules.last_mut() {
            rule.lower_share = lower_share;
        }
        self
    }

    /// Chooses the type reduction.
    pub fn reduction(self, reduction: Reduction) -> Self {
        Self { reduction, ..self }
    }

    /// Checks the rules. An error names the rule at fault.
    pub fn build(self) -> Result<RuleBase, Error> {
        let mut base = RuleBase::new(self.shape, self.rules)?.with_reduction(self.reduction);
        for (at, &Interval { low, high }) in self.consequents.iter().enumerate() {
            let holds = low <= high && high - low <= super::LARGEST;
            require::that("consequent", format_args!("{low}..={high}"), holds, "a range from low to high")
                .map_err(|error| in_rule(at / self.shape.outputs, error))?;
        }
        if self.consequents.iter().any(|consequent| consequent.low < consequent.high) {
            base.margins = self.consequents.iter().map(|range| (range.high - range.low) / 2.0).collect();
        }
        Ok(base)
    }
}
