//! A summary as text.

use std::fmt::{self, Formatter};

use learner::Task;

use super::{Layer, Summary, largest};
use pipeline::Role;
use pipeline::text::{counted, number, percent, printable, shortened};

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let all = f.alternate();
        let most = |usual: usize| if all { usize::MAX } else { usual };
        writeln!(f, "{}", printable(&self.headline()))?;
        match &self.network.layer {
            Layer::None => {}
            Layer::Rules { .. } => self.write_rules(f, most(64), most(self.conditions_shown()))?,
            _ => {
                writeln!(f, "\nUnits, the heaviest first:")?;
                let shown = self.network.order.len().min(most(10));
                for unit in 0..shown {
                    writeln!(f, "{:>4}  {}", unit + 1, printable(&self.unit_text(unit, most(5))))?;
                }
                write_rest(f, self.network.order.len() - shown, "more unit")?;
            }
        }
        // Beside hidden units, the linear part says little by itself.
        if self.units == 0 || all {
            let shown = self.network.coefficients.len().min(most(10));
            for output in 0..shown {
                writeln!(f, "\n{} =", printable(&self.output_name(output)))?;
                for (coefficient, term) in self.linear_terms(output, most(20)) {
                    writeln!(f, "{}", format!("{coefficient:>12} {}", printable(&term)).trim_end())?;
                }
            }
            write_rest(f, self.network.coefficients.len() - shown, "more output")?;
        }
        self.write_inputs(f, most(10))?;
        let notes = self.notes(most(30));
        if !notes.is_empty() {
            writeln!(f)?;
        }
        notes.iter().try_for_each(|note| writeln!(f, "{}", printable(note)))
    }
}

fn write_rest(f: &mut Formatter<'_>, rest: usize, noun: &str) -> fmt::Result {
    if rest == 0 { Ok(()) } else { writeln!(f, "  … and {}", counted(rest as u64, noun)) }
}

impl Summary {
    /// What the model is, in a sentence.
    pub(crate) fn headline(&self) -> String {
        let count = |count: usize, noun| counted(count as u64, noun);
        let size = match &self.network.layer {
            Layer::None => "a linear model".to_owned(),
            Layer::Rules { rules } => {
                let conditions = rules.iter().map(|rule| rule.conditions.len()).sum();
                format!("{} with {} in all", count(rules.len(), "rule"), count(conditions, "condition"))
            }
            Layer::Gaussians { .. } => count(self.units, "Gaussian unit"),
            Layer::Neurons { neurons, .. } => {
                let links = neurons.iter().flat_map(|neuron| &neuron.term_weights);
                match (links.clone().filter(|&&weight| weight != 0.0).count(), links.count()) {
                    (kept, all) if kept < all => {
                        format!(
                            "{} that keep {kept} of {}",
                            count(self.units, "hidden unit"),
                            count(all, "input link")
                        )
                    }
                    _ => count(self.units, "hidden unit"),
                }
            }
        };
        let classes = match self.task {
            Task::Classify => format!(" ({})", count(self.labels.len(), "class")),
            Task::Regress => String::new(),
        };
        let rows = counted(self.rows_seen, "row");
        format!("{}: {size}, for {}{classes}, learnt from {rows}.", self.learner, self.targets.join(", "))
    }

    /// How to read the rules.
    pub(crate) fn legend(&self) -> Vec<&'static str> {
        let type_2 = self.rules().iter().flat_map(|rule| &rule.conditions).any(|set| set.half_interval > 0.0);
        let mut lines = vec![
            "Rules compete: each has a say in proportion to how well it fits a row.",
            match self.task {
                Task::Classify => {
                    "A rule covers the training rows that it fits best, and is right on those of its class."
                }
                Task::Regress => {
                    "A rule covers the training rows that it fits best. Its value alone is off by an RMS error on those."
                }
            },
        ];
        lines.extend(
            type_2.then_some("[a, b] is the interval in which the middle of a type-2 condition lies."),
        );
        lines
    }

    /// Rules that name many inputs each are cut to their strongest conditions.
    pub(crate) fn conditions_shown(&self) -> usize {
        let conditions: usize = self.rules().iter().map(|rule| rule.conditions.len()).sum();
        if conditions > 12 * self.rules().len() { 6 } else { 24 }
    }

    /// The positions of the `most` rules that cover most, in their order.
    pub(crate) fn main_rules(&self, most: usize) -> Vec<usize> {
        let mut shown = largest(self.rules().iter().map(|rule| rule.coverage), most);
        shown.sort_unstable();
        shown
    }

    /// Inputs that play no part, naming up to `most` of each kind, and anything else that a reader should know.
    pub(crate) fn notes(&self, most: usize) -> Vec<String> {
        let idle = if self.rules().is_empty() { "Dropped inputs" } else { "In no rule" };
        let heading = |role: Role| match role {
            Role::Number | Role::Category | Role::Time => idle,
            Role::Stamp => "Left out, as times that showed no bearing",
            Role::Identifier => "Left out, as identifiers",
            Role::Constant => "Left out, as constant",
            Role::Empty => "Left out, as empty",
        };
        let mut notes = Vec::new();
        for role in [Role::Number, Role::Identifier, Role::Constant, Role::Empty, Role::Stamp] {
            let inputs =
                self.inputs.iter().filter(|input| !input.used && heading(input.role) == heading(role));
            let names: Vec<_> = inputs.map(|input| input.name.as_str()).collect();
            if !names.is_empty() {
                let rest = if names.len() > most {
                    format!(" and {} more", names.len() - most)
                } else {
                    String::new()
                };
                notes.push(format!(
                    "{}: {}{rest}.",
                    heading(role),
                    names[..names.len().min(most)].join(", ")
                ));
            }
        }
        notes.extend(self.recent.iter().map(|recent| {
            format!(
                "It followed drift, so a model of the latest rows gives {} of each answer.",
                percent(recent.share)
            )
        }));
        let chosen = self.network.chosen.iter().filter_map(|(name, value)| Some((name, value.as_f64()?)));
        notes.extend(chosen.map(|(name, value)| format!("Its {name} is {}.", number(value))));
        notes
    }

    fn write_rules(&self, f: &mut Formatter<'_>, rules: usize, conditions: usize) -> fmt::Result {
        self.legend().iter().try_for_each(|line| writeln!(f, "{line}"))?;
        let shown = self.main_rules(rules);
        for (at, rule) in shown.iter().map(|&at| (at, &self.rules()[at])) {
            writeln!(f, "\nRule {}: {}", at + 1, rule.record())?;
            for (at, clause) in rule.clauses(conditions).iter().enumerate() {
                writeln!(f, "  {:<4} {}", if at == 0 { "IF" } else { "AND" }, printable(clause))?;
            }
            writeln!(f, "  THEN {}", printable(&rule.conclusion))?;
        }
        write_rest(f, self.rules().len() - shown.len(), "lesser rule")
    }

    fn write_inputs(&self, f: &mut Formatter<'_>, most: usize) -> fmt::Result {
        let inputs = self.ranked_inputs();
        let names: Vec<_> =
            inputs.iter().take(most).map(|input| shortened(&printable(&input.name), 60)).collect();
        let Some(width) = names.iter().map(|name| name.chars().count()).max() else { return Ok(()) };
        writeln!(f, "\nInputs that matter most:")?;
        for (name, input) in names.iter().zip(&inputs) {
            writeln!(f, "  {name:<width$}  {:>4}", percent(input.importance))?;
        }
        write_rest(f, inputs.len() - names.len(), "more input")
    }
}
