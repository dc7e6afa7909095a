//! Writing a rule base by hand. The builder is also the form that serde reads and writes, and that is printed.

use core::fmt;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Condition, Error, Predictor, Rule, Shape, Task, require};
use serde::{Deserialize, Serialize};

use super::set::Outline;
use super::{FuzzySet, RuleBase, in_rule};
use crate::{Interval, Reduction};

/// The names of a rule base's inputs, their terms and its outputs. One that was built by positions has none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Names {
    pub inputs: Vec<(String, Vec<(String, FuzzySet)>)>,
    pub outputs: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    conditions: Vec<(usize, FuzzySet)>,
    consequents: Vec<Interval>,
    lower_share: f64,
}

/// Collects rules for [`RuleBase::builder`] and [`RuleBase::named`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct RuleBaseBuilder {
    task: Task,
    inputs: usize,
    outputs: usize,
    #[serde(default)]
    names: Names,
    rules: Vec<Written>,
    #[serde(default)]
    reduction: Reduction,
    /// The first name that a rule used and that was not declared.
    #[serde(skip)]
    fault: Option<Error>,
}

impl RuleBase {
    /// Starts a rule base with so many inputs and outputs, which go by their positions.
    pub fn builder(inputs: usize, outputs: usize) -> RuleBaseBuilder {
        let (names, rules, reduction) = Default::default();
        RuleBaseBuilder { task: Task::Regress, inputs, outputs, names, rules, reduction, fault: None }
    }

    /// Starts a rule base whose inputs, terms and outputs have names. The crate's front page has an example.
    pub fn named() -> RuleBaseBuilder {
        Self::builder(0, 0)
    }
}

impl RuleBaseBuilder {
    /// Adds an input, with the names of its sets.
    pub fn input<'a>(mut self, name: &str, terms: impl IntoIterator<Item = (&'a str, FuzzySet)>) -> Self {
        self.names
            .inputs
            .push((name.into(), terms.into_iter().map(|(term, set)| (term.into(), set)).collect()));
        Self { inputs: self.inputs + 1, ..self }
    }

    /// Adds an output.
    pub fn output(mut self, name: &str) -> Self {
        self.names.outputs.push(name.into());
        Self { outputs: self.outputs + 1, ..self }
    }

    /// Adds "IF each input named is its term THEN these outputs". A consequent is a number or a range.
    pub fn when<'a>(
        mut self,
        conditions: impl IntoIterator<Item = (&'a str, &'a str)>,
        consequents: impl IntoIterator<Item = impl Into<Interval>>,
    ) -> Self {
        let (inputs, rule) = (&self.names.inputs, self.rules.len());
        let unknown = |name, value: &str, known: Vec<&str>| {
            in_rule(
                rule,
                Error::Parameter {
                    name,
                    allowed: format!("one of {}", known.join(", ")),
                    value: format!("`{value}`"),
                },
            )
        };
        let condition = |(input, term): (&str, &str)| {
            let at = inputs.iter().position(|(name, _)| name == input);
            let at =
                at.ok_or_else(|| unknown("input", input, inputs.iter().map(|(name, _)| &**name).collect()))?;
            let set = inputs[at].1.iter().find(|(name, _)| name == term);
            Ok((
                at,
                set.ok_or_else(|| {
                    unknown("term", term, inputs[at].1.iter().map(|(name, _)| &**name).collect())
                })?
                .1,
            ))
        };
        let conditions: Result<Vec<_>, Error> = conditions.into_iter().map(condition).collect();
        self.fault = self.fault.or(conditions.clone().err());
        self.rule(conditions.unwrap_or_default(), consequents)
    }

    /// Adds "IF each input listed is in its set THEN these outputs".
    ///
    /// Inputs go by index, and any may be left out. A consequent is a number or a range.
    pub fn rule(
        mut self,
        conditions: impl IntoIterator<Item = (usize, FuzzySet)>,
        consequents: impl IntoIterator<Item = impl Into<Interval>>,
    ) -> Self {
        let (conditions, consequents) =
            (conditions.into_iter().collect(), consequents.into_iter().map(Into::into).collect());
        self.rules.push(Written { conditions, consequents, lower_share: 0.5 });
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
        self.fault.map_or(Ok(()), Err)?;
        let bell = |&(input, FuzzySet { shape, half_interval }): &(usize, FuzzySet)| match shape {
            Outline::Gaussian([centre, deviation]) => {
                Some(Condition { input, centre, deviation, half_interval })
            }
            Outline::Trapezoid(_) => None,
        };
        let rule = |rule: &Written| Rule {
            conditions: rule.conditions.iter().filter_map(bell).collect(),
            lower_share: rule.lower_share,
            weights: rule.consequents.iter().map(|consequent| consequent.middle()).collect(),
        };
        let shape = Shape { task: self.task, inputs: self.inputs, outputs: self.outputs };
        let mut base =
            RuleBase::new(shape, self.rules.iter().map(rule).collect())?.with_reduction(self.reduction);
        for (at, rule) in self.rules.iter().enumerate() {
            for &Interval { low, high } in &rule.consequents {
                let holds = low <= high && high - low <= super::LARGEST;
                require::that(
                    "consequent",
                    format_args!("{low}..={high}"),
                    holds,
                    "a range from low to high",
                )
                .map_err(|error| in_rule(at, error))?;
            }
            base.straight.extend(
                rule.conditions
                    .iter()
                    .filter(|condition| bell(condition).is_none())
                    .map(|&(input, set)| (at, input, set)),
            );
        }
        let consequents = || self.rules.iter().flat_map(|rule| &rule.consequents);
        if consequents().any(|consequent| consequent.low < consequent.high) {
            base.margins = consequents().map(|range| (range.high - range.low) / 2.0).collect();
        }
        base.names = self.names;
        base.check_written().map(|()| base)
    }
}

impl RuleBase {
    /// Checks the trapezoids and the names.
    pub(super) fn check_written(&self) -> Result<(), Error> {
        for &(rule, input, set) in &self.straight {
            require::within("input", input, 0..=self.shape.inputs - 1)
                .and(set.check())
                .map_err(|error| in_rule(rule, error))?;
        }
        let Names { inputs, outputs } = &self.names;
        let is_whole = (inputs.len(), outputs.len()) == (self.shape.inputs, self.shape.outputs)
            || self.names == Names::default();
        require::that("names", inputs.len() + outputs.len(), is_whole, "one for each input and each output")?;
        let are_distinct = |mut names: Vec<&String>| {
            names.sort_unstable();
            let twin = names.windows(2).find(|pair| pair[0] == pair[1]);
            twin.map_or(Ok(()), |pair| {
                require::that("name", format_args!("`{}` twice", pair[0]), false, "used once")
            })
        };
        are_distinct(inputs.iter().map(|(name, _)| name).chain(outputs).collect())?;
        inputs.iter().try_for_each(|(_, terms)| {
            are_distinct(terms.iter().map(|(name, _)| name).collect())
                .and(terms.iter().try_for_each(|(_, set)| set.check()))
        })
    }
}

impl From<RuleBase> for RuleBaseBuilder {
    fn from(base: RuleBase) -> Self {
        let Shape { task, inputs, outputs } = base.shape;
        let rule = |rule: usize| {
            let bells =
                base.antecedents.conditions(rule).map(|condition| (condition.input, FuzzySet::of(condition)));
            let mut conditions: Vec<_> =
                bells.chain(base.straight_of(rule).iter().map(|&(_, input, set)| (input, set))).collect();
            conditions.sort_by_key(|&(input, _)| input);
            let margin = |output: usize| base.margins.get(rule * outputs + output).unwrap_or(&0.0);
            let consequent = |(output, weight): (usize, &f64)| Interval {
                low: weight - margin(output),
                high: weight + margin(output),
            };
            Written {
                conditions,
                consequents: base.weights_of(rule).iter().enumerate().map(consequent).collect(),
                lower_share: base.lower_shares[rule],
            }
        };
        let rules = (0..base.units()).map(rule).collect();
        Self { task, inputs, outputs, rules, names: base.names, reduction: base.reduction, fault: None }
    }
}

impl TryFrom<RuleBaseBuilder> for RuleBase {
    type Error = Error;

    fn try_from(builder: RuleBaseBuilder) -> Result<Self, Error> {
        builder.build()
    }
}

/// A line for each term that has a name, and then one for each rule. Without names, the inputs are `x0`, `x1` and the outputs `y0`, `y1`.
impl fmt::Display for RuleBase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RuleBaseBuilder { names, rules, .. } = self.clone().into();
        for (input, terms) in &names.inputs {
            terms.iter().try_for_each(|(term, set)| writeln!(f, "{input} is {term}: {set}"))?;
        }
        let condition = |(input, set): &(usize, FuzzySet)| match names.inputs.get(*input) {
            Some((name, terms)) => terms
                .iter()
                .find(|(_, own)| own == set)
                .map_or(format!("{name} is {set}"), |(term, _)| format!("{name} is {term}")),
            None => format!("x{input} is {set}"),
        };
        let consequent = |(output, &Interval { low, high }): (usize, &Interval)| {
            let name = names.outputs.get(output).cloned().unwrap_or(format!("y{output}"));
            // Twelve digits hide what rounding does to a range's ends.
            let [low, high] = [low, high].map(|end| format!("{end:.11e}").parse().unwrap_or(end));
            if low == high { format!("{name} is {low}") } else { format!("{name} is {low} to {high}") }
        };
        rules.iter().try_for_each(|rule| {
            let conditions = if rule.conditions.is_empty() {
                "anything".into()
            } else {
                Vec::from_iter(rule.conditions.iter().map(condition)).join(" AND ")
            };
            writeln!(
                f,
                "IF {conditions} THEN {}",
                Vec::from_iter(rule.consequents.iter().enumerate().map(consequent)).join(", ")
            )
        })
    }
}
