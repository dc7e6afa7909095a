//! A model's rules in words, each with what was observed on the training rows that it covers.

use std::fmt;

use learner::cells::{FEWEST_TO_SHOW, rounded_beside};
use learner::theory::{Conclusion, Form, Origin, Signal, Statement, Test, Theory};
use learner::{Reader, Target, Task, Writer, best_class};
use serde::Serialize;

use super::{Model, Support};
use crate::Error;
use crate::rules::{RuleFile, Wording, exact, name};
use crate::text::{counted, grouped, percent};

/// In a table of at least so many rows, nothing is kept of a rule's rows if they are few enough to be told from it.
const LARGE_TABLE: u64 = 50;

/// What was seen on some rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Seen {
    /// How many they are.
    pub rows: u64,
    /// The share of them in the rule's own class, or each target's mean. It is empty for a fact, and if they are too few to show.
    pub figures: Vec<f64>,
}

/// What was seen of one rule.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Observed {
    /// On the rows where its words hold, ignoring any ±.
    pub covered: Seen,
    /// On the rows where it has the most say. A scorecard has none.
    pub decided: Seen,
}

impl Seen {
    fn add(&mut self, rule: &Statement, target: Target<'_>) {
        self.rows += 1;
        match target {
            Target::Class(class) => self.figures[0] += f64::from(own_class(rule) == Some(class)),
            Target::Values(values) => {
                self.figures.iter_mut().zip(values).for_each(|(sum, value)| *sum += value)
            }
        }
    }

    /// Such as `543 rows, 57% bad`.
    fn words(&self, class: Option<usize>, wording: &Wording<'_>) -> String {
        let figure = |(at, &figure): (usize, &f64)| match class {
            Some(class) => format!(", {} {}", percent(figure), name(wording.output(class))),
            None if self.figures.len() == 1 => format!(", mean {}", exact(figure)),
            None => format!(", mean {} {}", name(wording.output(at)), exact(figure)),
        };
        format!(
            "{} row{}{}",
            self.rows,
            if self.rows == 1 { "" } else { "s" },
            String::from_iter(self.figures.iter().enumerate().map(figure))
        )
    }
}

/// Every rule's, and the number of rows that they were counted on.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Observations {
    rules: Vec<Observed>,
    rows: u64,
}

/// The class whose rate a rule shows: the one that it gives most.
fn own_class(rule: &Statement) -> Option<usize> {
    let pairs = rule.conclusion.pairs();
    best_class(&Vec::from_iter(pairs.iter().map(|pair| pair.1))).map(|at| pairs[at].0)
}

/// Counts rows for a learner's model.
pub(crate) struct Observer<'a> {
    network: &'a dyn learner::Model,
    theory: &'a Theory,
    /// Its figures are sums until the end.
    seen: Observations,
    /// For each rule, the squares of its value's errors on the rows that it decides.
    squares: Vec<f64>,
    x: Vec<f64>,
    holds: Vec<bool>,
    firings: Vec<f64>,
}

impl<'a> Observer<'a> {
    pub fn new(network: &'a dyn learner::Model) -> Option<Self> {
        let (theory, shape) = (network.theory()?, network.shape());
        let none = Seen {
            rows: 0,
            figures: vec![0.0; if shape.task == Task::Classify { 1 } else { shape.outputs }],
        };
        let seen = Observations {
            rules: vec![Observed { covered: none.clone(), decided: none }; theory.rules.len()],
            rows: 0,
        };
        let (squares, firings) = (vec![0.0; theory.rules.len()], vec![0.0; network.units()]);
        Some(Self { network, theory, seen, squares, x: vec![0.0; shape.inputs], holds: Vec::new(), firings })
    }

    /// Values are in the user's units.
    pub fn add(&mut self, cells: &[f64], target: Target<'_>) -> Result<(), Error> {
        self.seen.rows += 1;
        let mut strongest = || {
            let first = self.x.len() - cells.len();
            self.x[first..].copy_from_slice(cells);
            self.network.firings(&self.x, &mut self.firings).map(|()| best_class(&self.firings))
        };
        if self.theory.form == Form::Tree {
            strongest()?
                .into_iter()
                .for_each(|at| self.seen.rules[at].covered.add(&self.theory.rules[at], target));
            return Ok(());
        }
        self.theory.covers(cells, &mut self.holds);
        let winner = match self.theory.form {
            Form::Scorecard | Form::Tree => None,
            Form::Logic => self.theory.first_to_conclude(&self.holds),
            Form::Competing => strongest()?,
        };
        let rules = self.theory.rules.iter().zip(&mut self.seen.rules).zip(&self.holds);
        rules.filter(|(_, holds)| **holds).for_each(|((rule, seen), _)| seen.covered.add(rule, target));
        if let Some((at, rule)) = winner.map(|at| (at, &self.theory.rules[at])) {
            self.seen.rules[at].decided.add(rule, target);
            if let (Target::Values(values), [(target, value), ..]) = (target, rule.conclusion.pairs()) {
                self.squares[at] += (values[*target] - value).abs().min(1e100).powi(2);
            }
        }
        Ok(())
    }

    /// `spreads` are the targets' deviations, which say how exactly a mean is worth giving.
    pub fn finish(mut self, spreads: &[f64]) -> (Observations, Vec<Support>) {
        let (all, fewest) = (self.seen.rows, FEWEST_TO_SHOW as u64);
        let is_telling =
            |rows: u64| rows == 0 || (all >= LARGE_TABLE && rows != all && rows.min(all - rows) < fewest);
        for (Observed { covered, decided }, rule) in self.seen.rules.iter_mut().zip(&self.theory.rules) {
            for seen in [covered, decided] {
                if is_telling(seen.rows) || matches!(rule.conclusion, Conclusion::Fact(_)) {
                    seen.figures.clear();
                }
                for (at, figure) in seen.figures.iter_mut().enumerate() {
                    let mean = (*figure / seen.rows as f64).clamp(-1e300, 1e300);
                    *figure = spreads.get(at).map_or(mean, |spread| {
                        rounded_beside(mean, spread.min(mean.abs().max(spread / 100.0)) / 10.0)
                    });
                }
            }
        }
        let support = |(Observed { decided, .. }, squares): (&Observed, &f64)| {
            let error = (squares / decided.rows as f64).sqrt();
            let score = decided.figures.first().map_or(0.0, |&rate| {
                if spreads.is_empty() { rate } else { rounded_beside(error, error / 10.0) }
            });
            Support { coverage: decided.rows as f64 / all.max(1) as f64, score }
        };
        let support = self
            .seen
            .rules
            .iter()
            .zip(&self.squares)
            .filter(|_| self.theory.form == Form::Competing)
            .map(support)
            .collect();
        (self.seen, support)
    }
}

impl Observations {
    pub fn save(&self, to: &mut Writer<'_>) {
        if !self.rules.is_empty() {
            to.bits("rows", self.rows);
            let all = || self.rules.iter().flat_map(|rule| [&rule.covered, &rule.decided]);
            to.totals("counts", all().flat_map(|seen| [seen.rows, seen.figures.len() as u64]));
            to.reals("figures", &Vec::from_iter(all().flat_map(|seen| seen.figures.clone())));
        }
    }

    pub fn load(from: &Reader<'_>, network: &dyn learner::Model) -> Result<Self, learner::Error> {
        let Some(count) = network.theory().map(|theory| theory.rules.len()).filter(|&count| count > 0) else {
            return Ok(Self::default());
        };
        let (counts, mut figures) =
            (from.totals("counts", 4 * count)?, from.all_reals("figures")?.into_iter());
        let mut seen =
            |rows, length: u64| Seen { rows, figures: figures.by_ref().take(length as usize).collect() };
        let rules = counts
            .chunks(4)
            .map(|own| Observed { covered: seen(own[0], own[1]), decided: seen(own[2], own[3]) });
        Ok(Self { rules: rules.collect(), rows: from.total("rows")? })
    }
}

/// A model's rules. It prints as a rule file, from which a learner can start.
#[derive(Debug, Clone, PartialEq)]
pub struct StatedRules {
    /// How they give an answer.
    pub form: Form,
    /// The rules, in the order of the model's [theory](learner::Model::theory). A scorecard's start is the last.
    pub rules: Vec<StatedRule>,
    /// How to read them, a sentence at a time.
    pub legend: Vec<String>,
    /// The rows that they were counted on. That is a fair sample if it is under [`Model::rows_seen`].
    pub counted: u64,
    /// The lines of the given rules that learning dropped.
    pub dropped: Vec<usize>,
}

/// One rule in words.
#[derive(Debug, Clone, PartialEq)]
pub struct StatedRule {
    /// Each keyword, with what follows it.
    pub clauses: Vec<(String, String)>,
    /// Each item in words, with its test if it has one.
    pub conditions: Vec<(String, Option<Test>)>,
    /// What it concludes, in words.
    pub conclusion: String,
    /// The class that it gives most.
    pub class: Option<usize>,
    /// What was seen of it.
    pub observed: Observed,
    /// That in words, such as `543 rows, 57% bad`.
    pub record: String,
    /// `given`, `changed` or `new`, if the learner started from rules.
    pub origin: Option<&'static str>,
}

impl StatedRule {
    /// The rule on one line.
    pub fn text(&self) -> String {
        Vec::from_iter(self.clauses.iter().map(|(keyword, words)| format!("{keyword} {words}"))).join(" ")
    }

    /// Its record and its origin.
    pub fn remark(&self) -> String {
        self.origin.map_or(self.record.clone(), |origin| format!("{}; {origin}", self.record))
    }
}

impl Model {
    fn wording<'a>(&'a self, facts: &'a [String]) -> Wording<'a> {
        Wording { schema: &self.context.schema, facts, classifies: self.task() == Task::Classify }
    }

    /// A value of what a test reads, as its rule would name it: a level, a date, a weekday or a number.
    pub fn value_of(&self, test: &Test, value: f64) -> String {
        self.wording(&[]).value(test, value)
    }

    /// Its rules, if it is of `scorecard`, `rules`, `kbann` or `tree`.
    pub fn stated_rules(&self) -> Option<StatedRules> {
        let (theory, given) = (self.network().theory()?, RuleFile::given(self.settings()).ok().flatten());
        let (wording, counted) =
            (self.wording(given.as_ref().map_or(&[], RuleFile::facts)), self.observed.rows);
        let rule = |(rule, observed): (&Statement, &Observed)| {
            let class = own_class(rule).filter(|_| wording.classifies);
            let test =
                |signal: &Signal| if let Signal::Test(test) = signal { Some(test.clone()) } else { None };
            let origin = match rule.origin {
                Origin::New => "new",
                Origin::Given(_) => "given",
                Origin::Changed(_) => "changed",
            };
            let [covered, decided] =
                [&observed.covered, &observed.decided].map(|seen| seen.words(class, &wording));
            StatedRule {
                clauses: wording.clauses(rule, theory.form),
                conditions: rule.items.iter().map(|item| (wording.item(item), test(&item.signal))).collect(),
                conclusion: wording.conclusion(rule, theory.form),
                record: if theory.form == Form::Competing {
                    format!("covers {covered}; decides {decided}")
                } else {
                    covered
                },
                observed: observed.clone(),
                origin: given.as_ref().map(|_| origin),
                class,
            }
        };
        let is_kept = |at| {
            theory.rules.iter().any(|rule| [Origin::Given(at), Origin::Changed(at)].contains(&rule.origin))
        };
        let mut dropped: Vec<_> = given
            .iter()
            .flat_map(RuleFile::lines)
            .enumerate()
            .filter(|&(at, _)| !is_kept(at))
            .map(|(_, line)| line)
            .collect();
        dropped.sort_unstable();
        let rules = theory.rules.iter().zip(&self.observed.rules).map(rule).collect();
        Some(StatedRules {
            form: theory.form,
            rules,
            legend: self.legend(theory, &wording, &dropped),
            counted,
            dropped,
        })
    }

    /// It explains only the wordings that are used.
    fn legend(&self, theory: &Theory, wording: &Wording<'_>, dropped: &[usize]) -> Vec<String> {
        let tests = || theory.rules.iter().flat_map(Statement::tests);
        let (mut lines, mut scores) = (
            Vec::new(),
            Vec::from_iter(theory.rules.iter().flat_map(|rule| rule.conclusion.pairs()).map(|pair| pair.0)),
        );
        scores.dedup();
        let mut say = |is_needed: bool, line: &str| lines.extend(is_needed.then(|| line.to_owned()));
        let (is_graded, has_floors) =
            (tests().any(|test| test.width() > 0.0), tests().any(|test| test.floor > 0.0));
        say(
            self.balances_labels(),
            "The label is the class whose chance is highest for its share of the rows. To keep that, start from these rules with `balance`.",
        );
        match theory.form {
            Form::Scorecard => {
                let total = match scores[..] {
                    _ if !wording.classifies && self.floors().contains(&0.0) => {
                        "The total is the prediction, or 0 if it is less.".to_owned()
                    }
                    _ if !wording.classifies => "The total is the prediction.".to_owned(),
                    [class] if self.labels().len() <= 2 => format!(
                        "The total is the log odds of {}: 0 is an even chance, and +2.2 is 90%.",
                        name(wording.output(class))
                    ),
                    _ => "Each class's chance is in proportion to exp(its total).".to_owned(),
                };
                say(true, &format!("Add the points of every rule that applies to the start. {total}"));
                say(
                    is_graded,
                    "`at least 50 (±10)` gives none of the points at 40, half at 50 and all at 60. `below` is the reverse, and AND multiplies.",
                );
                say(
                    self.repairs().filled > 0,
                    "A blank fails a condition that does not say `blank`, and passes `not …` unless that says it.",
                );
            }
            Form::Competing => {
                say(
                    true,
                    "Rules compete: each has a say in proportion to how well it fits a row, and decides the rows that it fits best.",
                );
                say(
                    is_graded,
                    "`at least 50 (±10)` fits fully from 60, 14% at 50 and hardly at all at 40. `below` is the reverse, and AND multiplies.",
                );
                say(
                    is_graded && self.repairs().filled > 0,
                    "A blank fits such a condition by half, or fully if it says `or blank`.",
                );
                let has_weights =
                    theory.rules.iter().any(|rule| wording.conclusion(rule, theory.form).contains(" WITH "));
                say(has_weights, "A rule's weight multiplies its say.");
                let has_votes =
                    theory.rules.iter().any(|rule| wording.conclusion(rule, theory.form).contains("(vote "));
                say(
                    has_votes,
                    "A vote is the share of its say that a rule gives to a class. It is fitted, and is not a rate.",
                );
                say(
                    !wording.classifies,
                    "The answer is a blend of the rules' values, which are fitted, and are not means.",
                );
            }
            Form::Tree => {
                say(
                    true,
                    "Each rule is a path down a tree, so just one holds of a row. Its votes are the probabilities.",
                );
                say(true, "A blank in a column that had none in training goes the way that most rows did.");
            }
            Form::Logic => {
                let agreement = self.network().describe().chosen.first().map_or(1.0, |chosen| chosen.1);
                say(
                    true,
                    &format!(
                        "The network predicts. These rules were read from it, and give its answer on {} of the training rows.",
                        percent(agreement)
                    ),
                );
                say(
                    true,
                    "A fact holds if any rule for it does, and the first rule for a class that holds decides.",
                );
            }
        }
        say(has_floors, "`(else 0.2)` is how well a condition fits where it does not hold.");
        let rows = match (self.observed.rows, self.rows_seen().saturating_sub(self.wild_targets())) {
            (counted, all) if counted < all => {
                format!("a fair sample of {} of the {} training rows", grouped(counted), grouped(all))
            }
            (all, _) => format!("all {}", counted(all, "training row")),
        };
        let figure = if wording.classifies { "rate" } else { "mean" };
        say(
            true,
            &format!(
                "A rule covers the rows where its words hold, ignoring any ±. Counts and {figure}s were observed on {rows}."
            ),
        );
        let lines_dropped = crate::text::listed(dropped);
        say(
            !dropped.is_empty(),
            &format!(
                "Learning dropped the given {} {lines_dropped}.",
                if dropped.len() == 1 { "rule on line" } else { "rules on lines" }
            ),
        );
        lines
    }
}

impl StatedRules {
    /// The rules without the legend.
    pub fn listing(&self) -> String {
        /// Remarks line up, unless a rule is longer than this.
        const WIDEST: usize = 84;
        if self.form == Form::Competing {
            let block = |(at, rule): (usize, &StatedRule)| {
                let clauses: String =
                    rule.clauses.iter().map(|(keyword, words)| format!("  {keyword:<4} {words}\n")).collect();
                format!("\nRule {}: {}\n{clauses}", at + 1, rule.remark())
            };
            return self.rules.iter().enumerate().map(block).collect();
        }
        let mut lines: Vec<_> = self.rules.iter().map(|rule| (rule.text(), rule.remark())).collect();
        lines.rotate_right(usize::from(self.form == Form::Scorecard).min(self.rules.len()));
        let width = lines
            .iter()
            .map(|(text, _)| text.chars().count())
            .filter(|&width| width <= WIDEST)
            .max()
            .unwrap_or(0);
        lines
            .into_iter()
            .fold("\n".to_owned(), |all, (text, remark)| all + &format!("{text:<width$}  # {remark}\n"))
    }
}

impl fmt::Display for StatedRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.legend.iter().try_for_each(|line| writeln!(f, "# {line}"))?;
        f.write_str(&self.listing())
    }
}
