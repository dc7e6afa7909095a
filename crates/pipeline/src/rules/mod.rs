//! Rule files: one grammar for the rules that learners start from and that models are printed in.

mod binding;
mod grammar;
mod tokens;
mod wording;

use std::fmt::Display;

use learner::theory::Form;

pub(crate) use self::binding::Binding;
use self::grammar::{Conclusion, Rule};
pub(crate) use self::wording::{Wording, exact, name};
use crate::Error;
use crate::columns::value::folded;
use crate::limits::MAX_RULE_BYTES;
use crate::registry::Settings;
use crate::text::shortened;

/// The setting that holds the text of the rules that a learner starts from.
pub const GIVEN: &str = "given";

fn fault(line: usize, problem: impl Display) -> Error {
    Error::Rules { line, problem: crate::text::printable(&problem.to_string()).into_owned() }
}

/// Rules that have been read, but not yet matched with any columns.
///
/// ```
/// # extern crate pipeline as seqcog;
/// use seqcog::{Options, RuleFile, Trainer};
///
/// let rules = "IF grams is at least 50 THEN apple \n OTHERWISE cherry";
/// assert_eq!(RuleFile::parse(rules)?.learner(), "rules");
///
/// let mut trainer = Trainer::new(["grams"], ["fruit"], Options::from_rules(rules)?)?;
/// trainer.learn(&[150.0.into()], &["apple".into()])?;
/// assert_eq!(trainer.finish()?.predict(&[7.0.into()])?.label.as_deref(), Some("cherry"));
/// # Ok::<(), seqcog::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct RuleFile {
    /// The rules for each fact come before those that use it.
    rules: Vec<Rule>,
    facts: Vec<String>,
}

impl Rule {
    fn adds_points(&self) -> bool {
        matches!(self.conclusion, Conclusion::Points(_))
    }

    fn facts(&self) -> impl Iterator<Item = &grammar::Item> {
        self.items.iter().filter(|item| item.test.is_none())
    }

    fn is_logic(&self) -> bool {
        self.at_least.is_some() || self.items.iter().any(|item| item.negated || item.test.is_none())
    }
}

impl RuleFile {
    /// Reads the text of a rule file. An error names the line and the cause.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_RULE_BYTES {
            return Err(fault(
                1,
                format_args!("a rule file may be at most {} MB", MAX_RULE_BYTES / 1_000_000),
            ));
        }
        let rules = grammar::rules(&tokens::of(text)?)?;
        if rules.is_empty() {
            return Err(fault(1, "there are no rules; each has the form `IF … THEN …`"));
        } else if let Some(second) = rules.iter().filter(|rule| rule.items.is_empty()).nth(1) {
            return Err(fault(second.line, "there can be only one START or OTHERWISE"));
        }
        let (mut facts, mut known) = (Vec::new(), std::collections::HashSet::new());
        facts.extend(
            rules
                .iter()
                .flat_map(Rule::facts)
                .filter(|item| known.insert(folded(&item.name)))
                .map(|item| item.name.clone())
                .take(rules.len() + 1),
        );
        let file = Self { rules, facts };
        Ok(Self { rules: file.in_order()?, ..file })
    }

    /// The rules that a learner's settings start it from, if there are any.
    pub(crate) fn given(settings: &Settings) -> Result<Option<Self>, Error> {
        let text = settings.get(GIVEN).and_then(serde_json::Value::as_str);
        text.filter(|text| !text.is_empty()).map(Self::parse).transpose()
    }

    /// The learner that suits them: `scorecard` for points, `kbann` for facts or `AT LEAST`, and otherwise `rules`.
    pub fn learner(&self) -> &'static str {
        match self.form() {
            Form::Scorecard => "scorecard",
            Form::Logic => "kbann",
            Form::Competing | Form::Tree => "rules",
        }
    }

    fn form(&self) -> Form {
        match (self.rules.iter().any(Rule::is_logic), self.rules.iter().any(Rule::adds_points)) {
            (true, _) => Form::Logic,
            (_, true) => Form::Scorecard,
            _ => Form::Competing,
        }
    }

    /// Refuses rules that one of the built-in learners cannot start from, and names one that can.
    pub(crate) fn check_for(&self, learner: &str) -> Result<(), Error> {
        let problem = |rule: &Rule| match learner {
            "rules" | "scorecard" if rule.is_logic() => {
                Some(format!("`{learner}` takes no facts, NOT or AT LEAST; use the learner `kbann`"))
            }
            "rules" | "kbann" if rule.adds_points() => {
                Some(format!("`{learner}` takes no points; use the learner `scorecard`"))
            }
            _ => None,
        };
        let faults = self.rules.iter().filter_map(|rule| Some((rule.line, problem(rule)?)));
        faults.min().map_or(Ok(()), |(line, problem)| Err(fault(line, problem)))
    }

    pub(crate) fn facts(&self) -> &[String] {
        &self.facts
    }

    /// The line of each rule, in the order of a bound theory.
    pub(crate) fn lines(&self) -> impl Iterator<Item = usize> {
        self.rules.iter().map(|rule| rule.line)
    }

    fn fact(&self, name: &str) -> Option<usize> {
        crate::position_of(name, self.facts.iter().map(String::as_str))
    }

    /// The fact that a rule concludes. A name is a fact if some rule asks for it.
    fn concluded(&self, rule: &Rule) -> Option<usize> {
        match &rule.conclusion {
            Conclusion::Names(names) if matches!(names[..], [(_, None)]) && !rule.items.is_empty() => {
                self.fact(&names[0].0)
            }
            _ => None,
        }
    }

    fn in_order(&self) -> Result<Vec<Rule>, Error> {
        let concluded: Vec<_> = self.rules.iter().map(|rule| self.concluded(rule)).collect();
        let mut waiting = vec![0; self.facts.len()];
        concluded.iter().flatten().for_each(|&fact| waiting[fact] += 1);
        let used = |item: &grammar::Item| {
            let problem = || {
                format!(
                    "`{}` is a fact that no rule concludes; to test a column, write `COLUMN is …`",
                    shortened(&item.name, 60)
                )
            };
            self.fact(&item.name).filter(|&fact| waiting[fact] > 0).ok_or_else(|| fault(item.line, problem()))
        };
        let used = self
            .rules
            .iter()
            .map(|rule| rule.facts().map(&used).collect())
            .collect::<Result<Vec<Vec<_>>, _>>()?;
        let (mut left, mut rules) = (Vec::from_iter(0..self.rules.len()), Vec::new());
        while !left.is_empty() {
            let Some(next) = left.iter().position(|&at| used[at].iter().all(|&fact| waiting[fact] == 0))
            else {
                // Following what each waits for must come round.
                let step = |at: usize| {
                    used[at]
                        .iter()
                        .find(|&&fact| waiting[fact] > 0)
                        .and_then(|&fact| left.iter().copied().find(|&at| concluded[at] == Some(fact)))
                };
                let at = std::iter::successors(Some(left[0]), |&at| step(at))
                    .take(left.len() + 1)
                    .last()
                    .unwrap_or(left[0]);
                let fact = &self.facts[concluded[at].unwrap_or(0)];
                return Err(fault(
                    self.rules[at].line,
                    format_args!("`{}` depends on itself, in a cycle of rules", shortened(fact, 60)),
                ));
            };
            let at = left.remove(next);
            concluded[at].into_iter().for_each(|fact| waiting[fact] -= 1);
            rules.push(self.rules[at].clone());
        }
        Ok(rules)
    }
}

#[cfg(test)]
mod tests;
