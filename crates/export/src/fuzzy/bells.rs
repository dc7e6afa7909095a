//! Rules of Gaussian bells on a model's scaled inputs.

use learner::Task;
use pipeline::{Form, Model, Scale};

use super::{Rule, Shape, System};
use crate::{Error, refuse};

impl System {
    pub(super) fn add_bells(&mut self, model: &Model, rules: &[learner::Rule]) -> Result<(), Error> {
        if rules.iter().flat_map(|rule| &rule.conditions).any(|set| set.half_interval > 0.0) {
            return refuse(
                "its sets are of type 2, and the format has only type 1; learn with `rules` or `mcfis`",
            );
        }
        let (features, same) = (model.features(), Scale { centre: 0.0, spread: 1.0 });
        let mut is_used = vec![false; features.len()];
        rules.iter().flat_map(|rule| &rule.conditions).for_each(|set| is_used[set.input] = true);
        let mut input = |(feature, is_used): (&pipeline::Feature, bool)| {
            let name = &model.inputs()[feature.column].name;
            let wave = |function: &str, seconds: f64| {
                format!("{function}(2π t / {seconds}), where t is `{name}` in seconds since 1970")
            };
            Some(match &feature.form {
                _ if !is_used => return None,
                Form::Number(scale) | Form::Elapsed(scale) if scale.spread == 0.0 => return None,
                Form::Number(scale) | Form::Elapsed(scale) => {
                    let (at, limit) = (
                        self.number(model, feature.column),
                        if let Form::Number(_) = feature.form { model.clip() } else { 1.0 },
                    );
                    let (low, high) = (scale.undo(-limit), scale.undo(limit));
                    self.inputs[at].about +=
                        &format!(", from {low} to {high}; for a blank, {}", scale.centre);
                    (at, *scale)
                }
                Form::Level(level) => (self.flag(name, level, &format!("`{level}`")), same),
                Form::Either(first, second) => (
                    self.input(
                        name,
                        format!("-1 if `{name}` is `{first}`, 1 if it is `{second}`, and otherwise 0"),
                        (-1.0, 1.0),
                    ),
                    same,
                ),
                Form::Sine(cycle) => {
                    (self.input(&format!("sin {name}"), wave("sin", cycle.seconds()), (-1.0, 1.0)), same)
                }
                Form::Cosine(cycle) => {
                    (self.input(&format!("cos {name}"), wave("cos", cycle.seconds()), (-1.0, 1.0)), same)
                }
            })
        };
        let inputs: Vec<_> = features.iter().zip(is_used).map(&mut input).collect();
        (0..model.network().shape().outputs).for_each(|output| self.output(model, output, "score"));
        if model.task() == Task::Classify {
            self.notes.push(format!("The probabilities are softmax({} × the scores).", model.sharpness()));
        }
        for rule in rules {
            let (mut conditions, mut weight) = (Vec::new(), 1.0);
            for set in &rule.conditions {
                match inputs[set.input] {
                    Some((at, scale)) => conditions.push(
                        self.term(at, Shape::Bell([scale.undo(set.centre), scale.spread * set.deviation])),
                    ),
                    // An input that never varied is always 0.
                    None => weight *= (-0.5 * (set.centre / set.deviation).powi(2)).exp(),
                }
            }
            let value = |(output, &value): (usize, &f64)| {
                model.target_scales().get(output).unwrap_or(&same).undo(value)
                    + model.blend().offsets().get(output).unwrap_or(&0.0)
            };
            self.rules.push(Rule {
                conditions,
                weight,
                values: rule.weights.iter().enumerate().map(value).collect(),
            });
        }
        Ok(())
    }
}
