//! The two formats' text.

use super::{Shape, System, Variable};
use crate::{Error, refuse};

/// fuzzylite passes over a rule that fires under 1e-6. A weighted mean is the same whatever its weights are multiplied by.
const LIFT: f64 = 1e250;

fn figures(numbers: impl IntoIterator<Item = f64>) -> String {
    let figure = |number: f64| {
        if number == 0.0 || (1e-4..1e15).contains(&number.abs()) {
            (number + 0.0).to_string()
        } else {
            format!("{number:e}")
        }
    };
    Vec::from_iter(numbers.into_iter().map(figure)).join(" ")
}

impl Variable {
    fn range(&self) -> String {
        figures([self.range.0, self.range.1])
    }
}

impl System {
    /// The notes, and what each variable holds, as comments.
    fn preface(&self, mark: char) -> Vec<String> {
        let inputs = self.inputs.iter().map(|input| format!("Input {}: {}", input.name, input.about));
        let outputs = self.outputs.iter().map(|output| format!("Output {}: {}", output.name, output.about));
        self.notes.iter().cloned().chain(inputs).chain(outputs).map(|line| format!("{mark} {line}")).collect()
    }

    pub fn to_fll(&self) -> String {
        let mut lines = self.preface('#');
        lines.push(format!("Engine: {}", self.name));
        let heading = |kind: &str, variable: &Variable| {
            format!(
                "{kind}Variable: {}\n  enabled: true\n  range: {}\n  lock-range: false",
                variable.name,
                variable.range()
            )
        };
        for input in &self.inputs {
            lines.push(heading("Input", input));
            lines.extend(input.terms.iter().zip(1..).map(|(shape, number)| match *shape {
                Shape::Trapezoid(corners) => format!("  term: set{number} Trapezoid {}", figures(corners)),
                Shape::Shoulders(both) => format!("  term: set{number} GaussianProduct {}", figures(both)),
                Shape::Bell(bell) => format!("  term: set{number} Gaussian {}", figures(bell)),
            }));
        }
        for (at, output) in self.outputs.iter().enumerate() {
            let defuzzifier = if self.is_sum { "WeightedSum" } else { "WeightedAverage" };
            lines.push(heading("Output", output));
            lines.push(format!("  aggregation: none\n  defuzzifier: {defuzzifier} TakagiSugeno\n  default: nan\n  lock-previous: false"));
            lines.extend(self.rules.iter().zip(1..).map(|(rule, number)| {
                format!("  term: rule{number} Constant {}", figures([rule.values[at]]))
            }));
        }
        lines.push("RuleBlock: rules\n  enabled: true\n  conjunction: AlgebraicProduct\n  disjunction: none\n  implication: none\n  activation: General".into());
        for (rule, number) in self.rules.iter().zip(1..) {
            let conditions = rule
                .conditions
                .iter()
                .map(|&(input, term)| format!("{} is set{}", self.inputs[input].name, term + 1));
            let conclusions = self.outputs.iter().map(|output| format!("{} is rule{number}", output.name));
            let [conditions, conclusions] =
                [Vec::from_iter(conditions), Vec::from_iter(conclusions)].map(|parts| parts.join(" and "));
            let weight = rule.weight * if self.is_sum { 1.0 } else { LIFT };
            lines.push(format!(
                "  rule: if {conditions} then {conclusions}{}",
                if weight == 1.0 { String::new() } else { format!(" with {}", figures([weight])) }
            ));
        }
        lines.join("\n") + "\n"
    }

    pub fn to_fis(&self) -> Result<String, Error> {
        let (mut lines, Self { name, inputs, outputs, rules, .. }) = (self.preface('%'), self);
        lines.push(format!(
            "[System]\nName='{name}'\nType='sugeno'\nVersion=2.0\nNumInputs={}\nNumOutputs={}\nNumRules={}",
            inputs.len(),
            outputs.len(),
            rules.len()
        ));
        let defuzzifier = if self.is_sum { "wtsum" } else { "wtaver" };
        lines.push(format!("AndMethod='prod'\nOrMethod='max'\nImpMethod='prod'\nAggMethod='sum'\nDefuzzMethod='{defuzzifier}'"));
        let heading = |kind: &str, number: usize, variable: &Variable, terms: usize| {
            format!(
                "\n[{kind}{number}]\nName='{}'\nRange=[{}]\nNumMFs={terms}",
                variable.name,
                variable.range()
            )
        };
        for (input, number) in inputs.iter().zip(1..) {
            lines.push(heading("Input", number, input, input.terms.len()));
            lines.extend(input.terms.iter().zip(1..).map(|(shape, number)| match *shape {
                Shape::Trapezoid(corners) => {
                    format!("MF{number}='set{number}':'trapmf',[{}]", figures(corners))
                }
                Shape::Shoulders([a, b, c, d]) => {
                    format!("MF{number}='set{number}':'gauss2mf',[{}]", figures([b, a, d, c]))
                }
                Shape::Bell([centre, deviation]) => {
                    format!("MF{number}='set{number}':'gaussmf',[{}]", figures([deviation, centre]))
                }
            }));
        }
        for (at, output) in outputs.iter().enumerate() {
            lines.push(heading("Output", at + 1, output, rules.len()));
            lines.extend(rules.iter().zip(1..).map(|(rule, number)| {
                format!("MF{number}='rule{number}':'constant',[{}]", figures([rule.values[at]]))
            }));
        }
        lines.push("\n[Rules]".into());
        for (rule, number) in rules.iter().zip(1..) {
            let mut terms = vec![0; inputs.len()];
            for &(input, term) in &rule.conditions {
                if std::mem::replace(&mut terms[input], term + 1) > 0 {
                    return refuse(format!(
                        "a rule has two conditions on {} that are not one trapezoid, and FIS takes one; use FLL",
                        inputs[input].about
                    ));
                }
            }
            let terms = Vec::from_iter(terms.iter().map(usize::to_string)).join(" ");
            lines.push(format!(
                "{terms},{} ({}) : 1",
                format!(" {number}").repeat(outputs.len()),
                figures([rule.weight])
            ));
        }
        Ok(lines.join("\n") + "\n")
    }
}
