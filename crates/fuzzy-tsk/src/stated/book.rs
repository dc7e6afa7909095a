//! Stated rules, ready to answer.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Form, Statement, Test, Theory, Unit};
use learner::{Error, Reader, Shape, Task, Writer};
use linalg_core::with_scratch;
use metacog::revision::Fit;

/// A scorecard, or rules that compete. It answers from the numbers that are printed, and from nothing else.
#[derive(Debug, Clone, PartialEq)]
pub struct Rulebook {
    theory: Theory,
    task: Task,
    outputs: usize,
    units: Vec<Unit>,
    /// Each rule's conclusion in the learner's own units: rules × outputs.
    conclusions: Vec<f64>,
}

impl Rulebook {
    pub(super) fn new(theory: Theory, Shape { task, outputs, .. }: Shape, units: &[Unit]) -> Self {
        let unit = |output: usize| units.get(output).copied().unwrap_or(Unit::SAME);
        let conclusion = |rule: &Statement| {
            let is_offset = theory.form == Form::Scorecard && !rule.items.is_empty();
            let origin = move |output| if is_offset { 0.0 } else { unit(output).centre };
            let figures = rule.conclusion.spelt_out(outputs, origin).into_iter().enumerate();
            figures.map(move |(output, figure)| {
                ((figure - origin(output)) / unit(output).spread).clamp(-1e100, 1e100)
            })
        };
        let conclusions = theory.rules.iter().flat_map(conclusion).collect();
        Self { theory, task, outputs, units: units.to_vec(), conclusions }
    }

    /// Writes the firing of each of the first rules. Those of rules that compete sum to 1.
    fn fire(&self, cells: &[f64], firings: &mut [f64]) {
        let rules = firings.iter_mut().zip(&self.theory.rules);
        if self.theory.form == Form::Scorecard {
            return rules.for_each(|(firing, rule)| {
                *firing = rule.tests().map(|test| test.fit(test.read(cells))).product()
            });
        }
        for (firing, rule) in rules {
            *firing =
                rule.weight.ln() + rule.tests().map(|test| test.soft_log_fit(test.read(cells))).sum::<f64>();
        }
        metacog::calibration::softmax(firings, 1.0);
    }
}

impl Fit for Rulebook {
    fn outputs(&self) -> usize {
        self.outputs
    }

    /// The start of a scorecard is not counted.
    fn units(&self) -> usize {
        self.theory.rules.len().saturating_sub((self.theory.form == Form::Scorecard).into())
    }

    fn freedom(&self) -> f64 {
        // A condition has an edge and a width, and was the best of many.
        (self.theory.rules.len() + 4 * self.theory.conditions()) as f64
    }

    fn answer(&self, cells: &[f64], outputs: &mut [f64]) {
        outputs.fill(0.0);
        with_scratch(self.theory.rules.len(), |firings| {
            self.fire(cells, firings);
            for (firing, conclusion) in firings.iter().zip(self.conclusions.chunks(self.outputs.max(1))) {
                outputs.iter_mut().zip(conclusion).for_each(|(output, figure)| *output += firing * figure);
            }
        });
        if self.task == Task::Classify && self.theory.form != Form::Scorecard {
            outputs.iter_mut().for_each(|share| *share = share.max(1e-30).ln());
        }
    }

    fn firings(&self, cells: &[f64], firings: &mut [f64]) {
        self.fire(cells, firings);
    }

    fn theory(&self) -> Option<&Theory> {
        Some(&self.theory)
    }

    fn visit_tests(&mut self, visit: &mut dyn FnMut(&mut Test)) {
        self.theory.visit_tests(visit);
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.theory.save(to, "rules");
        to.count("known", self.outputs);
        to.reals("centres", &Vec::from_iter(self.units.iter().map(|unit| unit.centre)));
        to.reals("spreads", &Vec::from_iter(self.units.iter().map(|unit| unit.spread)));
    }

    fn load(from: &Reader<'_>, shape: Shape) -> Result<Self, Error> {
        let (theory, outputs) =
            (Theory::load(from, "rules", shape.inputs)?, from.count("known", shape.outputs)?);
        let is_flat = matches!(theory.form, Form::Scorecard | Form::Competing)
            && theory.rules.iter().all(Statement::is_flat);
        from.ensure(
            "rules",
            is_flat && theory.outputs() <= outputs,
            "is not a list of flat rules for these outputs",
        )?;
        let targets = if shape.task == Task::Regress { shape.outputs } else { 0 };
        let units = from.reals("centres", targets)?.into_iter().zip(from.positives("spreads", targets)?);
        let units: Vec<_> = units.map(|(centre, spread)| Unit { centre, spread }).collect();
        Ok(Self::new(theory, Shape { outputs, ..shape }, &units))
    }
}
