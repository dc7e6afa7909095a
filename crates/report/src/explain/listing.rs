//! A summary as text.

use std::fmt::{self, Formatter};

use learner::{Task, best_class};

use super::wording::signed;
use super::{Layer, Reading, Rule, Summary, Term, largest};
use pipeline::Role;
use pipeline::text::{counted, number, percent, printable, rounded, shortened};

/// A rule that covers less than this has too few rows in the sample for a score.
const FEW: f64 = 0.004;

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let all = f.alternate();
        let most = |usual: usize| if all { usize::MAX } else { usual };
        writeln!(f, "{}", printable(&self.headline()))?;
        let has_trees = self.trees.is_some();
        if has_trees {
            self.write_inputs(f, most(10))?;
            self.write_effects(f, most(self.main_effects(6)), most(8))?;
        }
        match &self.network.layer {
            Layer::None => {}
            Layer::Gaussians { gaussians, .. } if has_trees && gaussians.is_empty() => {}
            Layer::Stated { .. } => {
                if let Some(stated) = &self.stated {
                    stated.legend.iter().try_for_each(|line| writeln!(f, "{line}"))?;
                    f.write_str(&stated.listing())?;
                }
            }
            Layer::Rules { .. } => self.write_rules(f, most(64), most(self.conditions_shown()))?,
            _ => {
                writeln!(f, "\n{}, the heaviest first:", if has_trees { "Gaussian units" } else { "Units" })?;
                let shown = self.network.order.len().min(most(if has_trees { 3 } else { 10 }));
                for unit in 0..shown {
                    writeln!(f, "{:>4}  {}", unit + 1, printable(&self.unit_text(unit, most(5))))?;
                }
                write_rest(f, self.network.order.len() - shown, "more unit")?;
            }
        }
        // Beside hidden units, the linear part says little by itself.
        if self.stated.is_none() && ((self.units == 0 && !has_trees) || all) {
            let shown = self.network.coefficients.len().min(most(10));
            for output in 0..shown {
                let part = if has_trees { "The Gaussians' linear part of " } else { "" };
                writeln!(f, "\n{part}{} =", printable(&self.output_name(output)))?;
                for (coefficient, term) in self.linear_terms(output, most(20)) {
                    writeln!(f, "{}", format!("{coefficient:>12} {}", printable(&term)).trim_end())?;
                }
            }
            write_rest(f, self.network.coefficients.len() - shown, "more output")?;
        }
        if !has_trees {
            self.write_inputs(f, most(10))?;
        }
        let notes = self.notes(most(30));
        if !notes.is_empty() {
            writeln!(f)?;
        }
        notes.iter().try_for_each(|note| writeln!(f, "{}", printable(note)))?;
        if !self.machines.is_empty() {
            let machines = pipeline::text::listed(&self.machines);
            writeln!(
                f,
                "\nThat is the fleet's shared model. These machines have their own: {}.",
                printable(&machines)
            )?;
        }
        let Some(lagged) = &self.lagged else { return Ok(()) };
        let lags = Vec::from_iter(lagged.inputs[self.inputs.len()..].iter().map(|input| input.name.as_str()));
        writeln!(
            f,
            "\nThat is the model for a lone row. Rows in time order get the one below, with these lags:"
        )?;
        writeln!(f, "  {}\n", printable(&lags.join(", ")))?;
        lagged.fmt(f)
    }
}

fn write_rest(f: &mut Formatter<'_>, rest: usize, noun: &str) -> fmt::Result {
    if rest == 0 { Ok(()) } else { writeln!(f, "  … and {}", counted(rest, noun)) }
}

impl Summary {
    /// What the model is, in a sentence.
    pub(crate) fn headline(&self) -> String {
        let size = match &self.network.layer {
            Layer::None if self.units > 0 => counted(self.units, "unit"),
            Layer::None => "a linear model".to_owned(),
            Layer::Rules { rules } | Layer::Stated { rules, .. } => {
                let conditions: usize = rules.iter().map(|rule| rule.conditions.len()).sum();
                format!("{} with {} in all", counted(rules.len(), "rule"), counted(conditions, "condition"))
            }
            Layer::Gaussians { .. } => counted(self.units, "Gaussian unit"),
            Layer::Neurons { neurons, .. } => {
                let links = neurons.iter().flat_map(|neuron| &neuron.term_weights);
                let units = counted(self.units, "hidden unit");
                match (links.clone().filter(|&&weight| weight != 0.0).count(), links.count()) {
                    (kept, all) if kept < all => {
                        format!("{units} that keep {kept} of {}", counted(all, "input link"))
                    }
                    _ => units,
                }
            }
        };
        let size = match (&self.trees, self.mix) {
            (Some(trees), Some(mix)) => {
                format!("{}, mixed with {size} at a weight of {}", trees.size(), percent(mix.weight))
            }
            (Some(trees), None) => trees.size(),
            (None, _) => size,
        };
        let classes = match self.task {
            Task::Classify => format!(" ({})", counted(self.labels.len(), "class")),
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
        let idle =
            if self.rules().is_empty() && self.stated.is_none() { "Dropped inputs" } else { "In no rule" };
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
                let (shown, rest) = names.split_at(names.len().min(most));
                let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
                notes.push(format!("{}: {}{rest}.", heading(role), shown.join(", ")));
            }
        }
        notes.extend(self.recent.iter().map(|recent| {
            format!(
                "It followed drift, so a model of the latest rows gives {} of each answer.",
                percent(recent.share)
            )
        }));
        let whose = if self.trees.is_some() { "The Gaussians'" } else { "Its" };
        let chosen = self
            .network
            .chosen
            .iter()
            .filter(|_| self.stated.is_none())
            .filter_map(|(name, value)| Some((name, value.as_f64()?)));
        notes.extend(chosen.map(|(name, value)| format!("{whose} {name} is {}.", number(value))));
        notes
    }

    /// The unit at that position in a line, by its `most` telling terms. It is empty if there is no such unit.
    pub fn unit_text(&self, unit: usize, most: usize) -> String {
        if unit >= self.network.order.len() {
            let cuts = self.trees.as_ref().filter(|_| unit < self.units);
            return cuts.and_then(|trees| trees.cut_text(unit, most)).unwrap_or_default();
        }
        let weights = self.network.weights(unit);
        let label = best_class(weights).and_then(|class| self.labels.get(class)).map_or("", |label| label);
        let effect = match self.task {
            Task::Classify => format!("favours {label}"),
            Task::Regress => format!("adds {} to {}", number(weights[0]), self.targets[0]),
        };
        let listed = |sizes: Vec<f64>, joint: &str, show: &dyn Fn(usize) -> String| {
            let count = sizes.iter().filter(|&&size| size > 0.0).count();
            let mut terms: Vec<_> = largest(sizes, most.min(count)).into_iter().map(show).collect();
            terms.extend((count > most).then(|| "…".to_owned()));
            terms.join(joint)
        };
        match &self.network.layer {
            Layer::None => String::new(),
            Layer::Stated { .. } => self.stated.iter().map(|stated| stated.rules[unit].text()).collect(),
            Layer::Rules { rules } => {
                format!("IF {} THEN {}", rules[unit].clauses(most).join(" AND "), rules[unit].conclusion)
            }
            Layer::Gaussians { gaussians, .. } => {
                let centre = &gaussians[unit].centre;
                // The terms that matter and in which the centre is unusual. Of a category, only its own level.
                let size = |(term, &value): (&Term, &f64)| match term.reading {
                    Reading::Level { .. } if value < 0.5 => 0.0,
                    _ => self.inputs[term.column].importance * (0.5 + term.rescale(value).abs()) + 1e-300,
                };
                let place = listed(self.terms.iter().zip(centre).map(size).collect(), ", ", &|at| {
                    let term = &self.terms[at];
                    match &term.reading {
                        Reading::Level { level } => format!("{} {level}", term.input),
                        Reading::Either { levels } => {
                            format!("{} {}", term.input, levels[usize::from(centre[at] > 0.0)])
                        }
                        _ => format!("{} {}", term.name, term.show(centre[at], term.scale / 2.0)),
                    }
                });
                format!("{effect} near {place}")
            }
            Layer::Neurons { neurons, .. } => {
                let links = &neurons[unit].term_weights;
                let sizes = self.terms.iter().zip(links).map(|(term, weight)| (weight * term.scale).abs());
                let sum = listed(sizes.collect(), " ", &|at| {
                    format!("{} × {}", signed(links[at]), self.terms[at].name)
                });
                if sum.is_empty() {
                    format!("{effect}, whatever the inputs")
                } else {
                    format!("{effect} where {sum} is high")
                }
            }
        }
    }

    /// The linear part of one output, by its `most` telling terms: each coefficient and its term's name.
    pub(crate) fn linear_terms(&self, output: usize, most: usize) -> Vec<(String, String)> {
        let slopes =
            self.terms.iter().zip(&self.network.coefficients[output]).filter(|(_, slope)| **slope != 0.0);
        let slopes: Vec<_> = slopes.collect();
        let sizes = slopes.iter().map(|(term, slope)| (*slope * term.scale * term.deviation).abs());
        let mut lines = vec![(signed(self.network.intercept[output]), String::new())];
        lines.extend(
            largest(sizes, most)
                .into_iter()
                .map(|at| (signed(*slopes[at].1), format!("× {}", slopes[at].0.name))),
        );
        lines.extend(
            (slopes.len() > most).then(|| ("+".into(), format!("{} smaller terms", slopes.len() - most))),
        );
        lines
    }

    /// The name of an output.
    pub(crate) fn output_name(&self, output: usize) -> String {
        match self.task {
            Task::Classify => format!("score of {}", self.labels.get(output).map_or("", |label| label)),
            Task::Regress => self.targets[output].clone(),
        }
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

impl Rule {
    /// Its first `most` conditions in words, and a count of any others.
    pub(crate) fn clauses(&self, most: usize) -> Vec<String> {
        let shown =
            if self.conditions.len() <= most.saturating_add(1) { self.conditions.len() } else { most };
        let mut clauses: Vec<_> =
            self.conditions[..shown].iter().map(|condition| condition.text.clone()).collect();
        match self.conditions.len() - shown {
            0 if shown == 0 => clauses.push("anything".into()),
            0 => {}
            rest => clauses.push(format!("{rest} weaker conditions")),
        }
        clauses
    }

    /// Its coverage and precision.
    pub(crate) fn record(&self) -> String {
        match (self.precision, self.rmse) {
            _ if self.coverage < FEW => "seldom fits a row best".into(),
            (Some(precision), _) => {
                format!("covers {}, right {}", percent(self.coverage), percent(precision))
            }
            (_, Some(rmse)) => {
                format!(
                    "covers {}, off by {}",
                    percent(self.coverage),
                    rounded(rmse, (rmse / 10.0).max(self.weights[0].abs() / 1e12))
                )
            }
            _ => format!("covers {}", percent(self.coverage)),
        }
    }
}
