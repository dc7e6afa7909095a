//! The rules of `scorecard`, `rules` and `kbann`, for a summary and for one row.

use learner::theory::{Check, Form, Statement, Test};
use learner::{Task, best_class};
use pipeline::{Error, Model, StatedRule, StatedRules};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Condition, Layer, Network, Rule, UnitShare, largest};

/// How a row's points add up on a scorecard.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Points {
    /// The class or target that they are for.
    pub of: String,
    /// Those that every row starts with.
    pub start: f64,
    /// That, plus the points of every rule that is listed.
    pub total: f64,
}

/// A test's fields, with its levels by name.
fn fields(model: &Model, test: &Test) -> Map<String, Value> {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(test) else { return Map::new() };
    fields.remove("input");
    if let (Check::Among { values, .. }, pipeline::Kind::Text) =
        (&test.check, model.inputs()[test.input].kind)
    {
        fields.insert("values".into(), values.iter().map(|&level| model.value_of(test, level)).collect());
    }
    fields
}

impl Network {
    /// A scorecard's start is the intercept.
    pub(super) fn stated(model: &Model, stated: &StatedRules, chosen: Map<String, Value>) -> Self {
        let (statements, outputs) = (
            model.network().theory().map_or(&[][..], |theory| &theory.rules),
            model.network().shape().outputs,
        );
        let is_start = |rule: &Statement| stated.form == Form::Scorecard && rule.items.is_empty();
        let figures = |rule: &Statement| {
            let has_origin = stated.form != Form::Scorecard || is_start(rule);
            rule.conclusion.spelt_out(outputs, |target| {
                model.target_scales().get(target).filter(|_| has_origin).map_or(0.0, |scale| scale.centre)
            })
        };
        let rule = |(at, (rule, words)): (usize, (&Statement, &StatedRule))| {
            let condition = |(text, test): &(String, Option<Test>)| Condition {
                text: text.clone(),
                input: test.as_ref().map_or(String::new(), |test| model.inputs()[test.input].name.clone()),
                test: Some(test.as_ref().map_or(Map::new(), |test| fields(model, test))),
                ..Condition::default()
            };
            let (support, classifies) = (
                model.support().get(at).filter(|_| !words.observed.decided.figures.is_empty()),
                model.task() == Task::Classify,
            );
            let rows = if stated.form == Form::Competing {
                words.observed.decided.rows
            } else {
                words.observed.covered.rows
            };
            Rule {
                conditions: words.conditions.iter().map(condition).collect(),
                conclusion: words.conclusion.clone(),
                label: words.class.map(|class| model.labels()[class].to_string()),
                weights: figures(rule),
                lower_share: 0.5,
                coverage: rows as f64 / stated.counted.max(1) as f64,
                precision: support.filter(|_| classifies).map(|support| support.score),
                rmse: support.filter(|_| !classifies).map(|support| support.score),
                weight: Some(rule.weight),
                observed: Some(words.observed.clone()),
                origin: words.origin,
            }
        };
        let rules: Vec<_> = statements
            .iter()
            .zip(&stated.rules)
            .enumerate()
            .filter(|(_, (rule, _))| !is_start(rule))
            .map(rule)
            .collect();
        let intercept = statements.iter().find(|rule| is_start(rule)).map_or(vec![0.0; outputs], figures);
        Self {
            intercept,
            coefficients: Vec::new(),
            order: (0..rules.len()).collect(),
            layer: Layer::Stated { form: stated.form, rules },
            chosen,
        }
    }
}

/// The rules that bear on the row `x`. A card's are all listed, with the points that they add for the `output`, or for the one class that has any.
pub(super) fn explain(
    model: &Model,
    summary: &super::Summary,
    x: &[f64],
    output: usize,
    most: usize,
) -> Result<(Vec<UnitShare>, Option<Points>), Error> {
    let (Some(stated), Some(theory), rules) = (&summary.stated, model.network().theory(), summary.rules())
    else {
        return Ok(Default::default());
    };
    let unit = |at: usize, share: f64| UnitShare {
        number: at + 1,
        share,
        text: stated.rules[at].text(),
        fit: None,
        points: None,
    };
    let mut firings = vec![0.0; model.units()];
    model.network().firings(x, &mut firings)?;
    Ok(match stated.form {
        Form::Competing | Form::Tree => (
            largest(firings.iter().copied(), most)
                .into_iter()
                .filter(|&at| firings[at] > super::row::NEGLIGIBLE)
                .map(|at| unit(at, firings[at]))
                .collect(),
            None,
        ),
        Form::Logic => {
            let mut holds = Vec::new();
            theory.covers(&x[x.len() - model.inputs().len()..], &mut holds);
            let deciding = theory.first_to_conclude(&holds);
            let facts = (0..rules.len()).filter(|&at| holds[at] && stated.rules[at].class.is_none()).rev();
            (
                deciding
                    // The network predicts, and the rules that were read from it may disagree.
                    .map(|at| unit(at, (stated.rules[at].class == Some(output)).into()))
                    .into_iter()
                    .chain(facts.map(|at| unit(at, 0.0)))
                    .take(most)
                    .collect(),
                None,
            )
        }
        Form::Scorecard => {
            let starts = &summary.network.intercept;
            let is_named = |class: usize| {
                f64::from(
                    theory.rules.iter().flat_map(|rule| rule.conclusion.pairs()).any(|pair| pair.0 == class),
                )
            };
            let named: Vec<_> = (0..starts.len()).map(is_named).collect();
            let output = best_class(&named).filter(|_| named.iter().sum::<f64>() == 1.0).unwrap_or(output);
            let points: Vec<_> = rules
                .iter()
                .zip(&firings)
                .map(|(rule, fit)| fit * rule.weights.get(output).unwrap_or(&0.0))
                .collect();
            let size: f64 = points.iter().map(|points| points.abs()).sum();
            let applying = largest(points.iter().map(|points| points.abs()), usize::MAX)
                .into_iter()
                .filter(|&at| points[at] != 0.0);
            let units = applying
                .map(|at| UnitShare {
                    fit: Some(firings[at]),
                    points: Some(points[at]),
                    ..unit(at, points[at] / size)
                })
                .collect();
            let of = summary.labels.get(output).or(summary.targets.get(output)).cloned().unwrap_or_default();
            (
                units,
                starts.get(output).map(|&start| Points {
                    of,
                    start,
                    total: start + points.iter().sum::<f64>(),
                }),
            )
        }
    })
}
