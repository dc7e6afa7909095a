//! The units, and how rules become them.

use learner::cells::{FEWEST_TO_SHOW, is_rare_level, rounded_beside};
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Conclusion, Part, Side, Signal, Test, Theory};
use learner::{CellKind, Error, Random, Reader, Shape, Writer, best_class};
use linalg_core::kernels::dot;
use linalg_core::with_scratch;
use metacog::revision::{Evidence, Fit};

/// The most levels of a column that get a signal of their own.
const MOST_LEVELS: usize = 64;
/// New links start within ± this.
const FAINT: f64 = 0.01;
/// A fixed rule's links are so many times as strong.
const FIRM: f64 = 5.0;
/// The starting variances of a weight that a rule gave, and of a new link.
const VARIANCES: (f64, f64) = (1.0, 0.05);

/// A network whose inputs are tests of cells. Unit u reads the *sources* before it: 1, the signals, and the earlier units.
#[derive(Debug, Clone, PartialEq)]
pub struct RuleNetwork {
    pub(super) signals: Vec<Test>,
    /// For each unit, a weight for each of its sources.
    pub(super) weights: Vec<Vec<f64>>,
    /// For each class, the unit whose sum is its logit. Those come last. The class that has none has a logit of 0.
    pub(super) logits: Vec<Option<usize>>,
    pub(super) sharpness: f64,
    /// The rules that were read from it, and the share of the rows on which they give its answer.
    pub(super) reading: Option<(Theory, f64)>,
}

/// What a unit stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The given rule at this position.
    Rule(usize),
    /// Any of several rules with one conclusion.
    Either,
    /// A class that no rule speaks of.
    Empty,
}

/// A network as the rules give it.
pub(super) struct Wiring {
    pub network: RuleNetwork,
    pub roles: Vec<Role>,
    /// For each weight, how far it is free to move. It is 0 where there is no link.
    pub variances: Vec<Vec<f64>>,
    /// The unit of each fact.
    pub facts: Vec<usize>,
}

/// A list of levels links each of them.
fn parts(test: &Test) -> Vec<Test> {
    let Check::Among { ref values, blank, negated: false } = test.check else { return vec![test.clone()] };
    let among = |values, blank| Test {
        check: Check::Among { values, blank, negated: false },
        floor: 0.0,
        ..test.clone()
    };
    values
        .iter()
        .map(|&value| among(vec![value], false))
        .chain(blank.then(|| among(Vec::new(), true)))
        .collect()
}

/// A signal for each common level, for a blank, and for each quartile of a number.
fn signals_of(input: usize, Evidence { kinds, rows, .. }: Evidence<'_>) -> Vec<Test> {
    let mut sorted: Vec<_> =
        rows.iter().map(|row| row.x[input] + 0.0).filter(|cell| !cell.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let (mut runs, mut checks): (Vec<_>, _) = (sorted.chunk_by(|a, b| a == b).collect(), Vec::new());
    let has_blanks = !sorted.is_empty() && sorted.len() < rows.len();
    if kinds[input] == CellKind::Level || (runs.len() <= 2 && kinds[input] == CellKind::Number) {
        let levels = runs.len();
        runs.retain(|run| {
            !is_rare_level(run.len(), levels)
                && (run.len() >= FEWEST_TO_SHOW || rows.len() < 10 * FEWEST_TO_SHOW)
                && run.len() < rows.len()
                && (kinds[input] != CellKind::Level || run[0] >= 0.0)
        });
        runs.sort_by_key(|run| core::cmp::Reverse(run.len()));
        checks.extend(runs.iter().take(MOST_LEVELS).map(|run| Check::Among {
            values: vec![run[0]],
            blank: false,
            negated: false,
        }));
    } else if runs.len() > 1 {
        // A column that is nearly all one value is told by its other values.
        let is_flat = sorted[sorted.len() / 4] == sorted[3 * sorted.len() / 4];
        let values = if is_flat { runs.iter().map(|run| run[0]).collect() } else { sorted.clone() };
        let quartiles = [1, 2, 3].map(|quarter| values[quarter * values.len() / 4]);
        let half = (quartiles[2] - quartiles[0]) / 2.0;
        let edge = |at| Check::Edge {
            side: Side::AtLeast,
            at: rounded_beside(at, half),
            width: rounded_beside(half, half),
            or_blank: false,
        };
        checks.extend(quartiles.map(edge));
    }
    checks.extend(has_blanks.then(|| Check::Among { values: Vec::new(), blank: true, negated: false }));
    checks.dedup();
    checks.into_iter().map(|check| Test { input, part: Part::Value, check, floor: 0.0 }).collect()
}

impl Wiring {
    /// Whether every fact that is used has rules, and all of those come before its use.
    pub fn is_ordered(given: &Theory) -> bool {
        let last = |fact| given.rules.iter().rposition(|rule| rule.conclusion == Conclusion::Fact(fact));
        let is_ready = |at, signal: &Signal| !matches!(*signal, Signal::Fact(fact) if last(fact).is_none_or(|last| last >= at));
        given
            .rules
            .iter()
            .enumerate()
            .all(|(at, rule)| rule.items.iter().all(|item| is_ready(at, &item.signal)))
    }

    /// With no rows, it has only the links that the rules give.
    pub fn new(evidence: Evidence<'_>, strength: f64) -> Self {
        let Evidence { given, shape, rows, seed, .. } = evidence;
        let mut signals: Vec<_> = (0..shape.inputs).flat_map(|input| signals_of(input, evidence)).collect();
        for part in given.rules.iter().flat_map(|rule| rule.tests()).flat_map(parts) {
            if !signals.contains(&part) {
                signals.push(part);
            }
        }
        let network = RuleNetwork {
            signals,
            weights: Vec::new(),
            logits: vec![None; shape.outputs],
            sharpness: 1.0,
            reading: None,
        };
        let mut wiring =
            Self { network, roles: Vec::new(), variances: Vec::new(), facts: vec![0; given.facts()] };
        let mut random = (!rows.is_empty()).then(|| Random::new(seed));

        let class_of = |at: usize| given.rules[at].conclusion.pairs().first().map(|pair| pair.0);
        let otherwise =
            (0..given.rules.len()).find(|&at| given.rules[at].items.is_empty()).and_then(class_of);
        let rules_of = |is_own: &dyn Fn(usize) -> bool| {
            Vec::from_iter(
                (0..given.rules.len()).filter(|&at| is_own(at) && !given.rules[at].items.is_empty()),
            )
        };
        let mut facts: Vec<_> = (0..given.facts())
            .map(|fact| (fact, rules_of(&|at| given.rules[at].conclusion == Conclusion::Fact(fact))))
            .collect();
        facts.sort_by_key(|(_, rules)| rules.last().copied());
        for (fact, rules) in facts {
            let units: Vec<_> =
                rules.iter().map(|&at| wiring.add_rule(given, at, strength, &mut random)).collect();
            wiring.facts[fact] =
                if let [unit] = units[..] { unit } else { wiring.add_either(given, &units, strength) };
        }
        let classes: Vec<_> =
            (0..shape.outputs).map(|class| rules_of(&|at| class_of(at) == Some(class))).collect();
        let mut alternatives = |rules: &Vec<usize>| {
            Vec::from_iter(
                rules
                    .iter()
                    .filter(|_| rules.len() > 1)
                    .map(|&at| wiring.add_rule(given, at, strength, &mut random)),
            )
        };
        let alternatives: Vec<_> = classes.iter().map(&mut alternatives).collect();
        for (class, (rules, units)) in classes.iter().zip(alternatives).enumerate() {
            wiring.network.logits[class] = match rules[..] {
                [] if Some(class) == otherwise => None,
                [] => {
                    // Beside an OTHERWISE, a class that no rule speaks of starts as if its rule had failed.
                    let unit = wiring.add(
                        Role::Empty,
                        &[(0, -strength / 2.0 * f64::from(otherwise.is_some()))],
                        VARIANCES.0,
                    );
                    Some(wiring.link_to_all(unit, &mut random))
                }
                [at] => Some(wiring.add_rule(given, at, strength, &mut random)),
                _ => Some(wiring.add_either(given, &units, strength)),
            };
            if let (Some(unit), true) = (wiring.network.logits[class], Some(class) == otherwise) {
                // It must win when no rule holds.
                wiring.network.weights[unit][0] += strength / 2.0;
            }
        }
        wiring
    }

    /// Adds a unit with a weight for each of these sources, and returns its position.
    fn add(&mut self, role: Role, links: &[(usize, f64)], variance: f64) -> usize {
        let sources = self.network.source(self.roles.len());
        let (mut weights, mut variances) = (vec![0.0; sources], vec![0.0; sources]);
        for &(source, weight) in links {
            (weights[source], variances[source]) = (weights[source] + weight, variance);
        }
        self.network.weights.push(weights);
        self.variances.push(variances);
        self.roles.push(role);
        self.roles.len() - 1
    }

    fn link_to_all(&mut self, unit: usize, random: &mut Option<Random>) -> usize {
        let links = self.network.weights[unit]
            .iter_mut()
            .zip(&mut self.variances[unit])
            .skip(1)
            .take(self.network.signals.len());
        for (weight, variance) in links.filter(|(_, variance)| **variance == 0.0) {
            (*weight, *variance) =
                (random.as_mut().map_or(0.0, |random| random.between(-FAINT, FAINT)), VARIANCES.1);
        }
        unit
    }

    fn add_rule(&mut self, given: &Theory, at: usize, strength: f64, random: &mut Option<Random>) -> usize {
        let rule = &given.rules[at];
        let (strength, variance) =
            if rule.is_fixed { (FIRM * strength, 0.0) } else { (strength, VARIANCES.0) };
        let mut links = vec![(0, -(f64::from(rule.needed()) - 0.5) * strength)];
        for item in &rule.items {
            let weight = f64::from(item.times) * strength;
            let sources = match &item.signal {
                Signal::Fact(fact) => vec![self.network.source(self.facts[*fact])],
                Signal::Test(test) => parts(test)
                    .iter()
                    .filter_map(|part| Some(1 + self.network.signals.iter().position(|own| own == part)?))
                    .collect(),
            };
            links.extend(
                sources.into_iter().map(|source| (source, if item.negated { -weight } else { weight })),
            );
            links.extend(item.negated.then_some((0, weight)));
        }
        let unit = self.add(Role::Rule(at), &links, variance);
        if rule.is_fixed || rule.tests().next().is_none() { unit } else { self.link_to_all(unit, random) }
    }

    fn add_either(&mut self, given: &Theory, units: &[usize], strength: f64) -> usize {
        let is_fixed =
            units.iter().all(|&unit| matches!(self.roles[unit], Role::Rule(at) if given.rules[at].is_fixed));
        let (strength, variance) = if is_fixed { (FIRM * strength, 0.0) } else { (strength, VARIANCES.0) };
        let links: Vec<_> = units
            .iter()
            .map(|&unit| (self.network.source(unit), strength))
            .chain([(0, -strength / 2.0)])
            .collect();
        self.add(Role::Either, &links, variance)
    }
}

pub(super) fn sigmoid(sum: f64) -> f64 {
    1.0 / (1.0 + (-sum).exp())
}

impl RuleNetwork {
    /// The position of a unit among the sources. After the last unit, it is their number.
    pub(super) fn source(&self, unit: usize) -> usize {
        1 + self.signals.len() + unit
    }

    /// Writes the first sources: 1 and the signals.
    pub(super) fn sense(&self, cells: &[f64], sources: &mut [f64]) {
        sources[0] = 1.0;
        sources[1..]
            .iter_mut()
            .zip(&self.signals)
            .for_each(|(source, test)| *source = test.fit(test.read(cells)));
    }

    /// Works out the other sources, and each class's logit.
    pub(super) fn forward(&self, sources: &mut [f64], logits: &mut [f64]) {
        logits.fill(0.0);
        for (unit, weights) in self.weights.iter().enumerate() {
            let sum = dot(weights, &sources[..weights.len()]);
            sources[weights.len()] = sigmoid(sum);
            if unit >= self.units() {
                logits
                    .iter_mut()
                    .zip(&self.logits)
                    .filter(|(_, own)| **own == Some(unit))
                    .for_each(|(logit, _)| *logit = sum);
            }
        }
    }

    pub(super) fn class_at(&self, cells: &[f64]) -> Option<usize> {
        let mut logits = vec![0.0; self.logits.len()];
        self.answer(cells, &mut logits);
        best_class(&logits)
    }
}

impl Fit for RuleNetwork {
    fn outputs(&self) -> usize {
        self.logits.len()
    }

    /// Those below the classes.
    fn units(&self) -> usize {
        self.logits.iter().flatten().next().copied().unwrap_or(self.weights.len())
    }

    fn freedom(&self) -> f64 {
        self.weights.iter().flatten().filter(|weight| **weight != 0.0).count() as f64
    }

    fn answer(&self, cells: &[f64], outputs: &mut [f64]) {
        with_scratch(self.source(self.weights.len()), |sources| {
            self.sense(cells, sources);
            self.forward(sources, outputs);
        });
        outputs.iter_mut().for_each(|logit| *logit *= self.sharpness);
    }

    fn firings(&self, cells: &[f64], firings: &mut [f64]) {
        with_scratch(self.source(self.weights.len()), |sources| {
            self.sense(cells, sources);
            self.forward(sources, &mut []);
            firings.copy_from_slice(&sources[self.source(0)..][..firings.len()]);
        });
    }

    fn theory(&self) -> Option<&Theory> {
        self.reading.as_ref().map(|(theory, _)| theory)
    }

    fn chosen(&self) -> Vec<(&'static str, f64)> {
        Vec::from_iter(self.reading.as_ref().map(|&(_, agreement)| ("agreement", agreement)))
    }

    fn visit_tests(&mut self, visit: &mut dyn FnMut(&mut Test)) {
        self.signals.iter_mut().for_each(&mut *visit);
        self.reading.iter_mut().for_each(|(theory, _)| theory.visit_tests(visit));
    }

    fn save(&self, to: &mut Writer<'_>) {
        Test::save_all(&self.signals, to, "signals");
        to.count("unit_count", self.weights.len());
        to.reals("weights", &self.weights.concat());
        to.count("known", self.logits.len());
        to.counts("logits", self.logits.iter().map(|unit| unit.map_or(0, |unit| unit + 1)));
        to.real("sharpness", self.sharpness);
        if let Some((theory, agreement)) = &self.reading {
            theory.save(to, "rules");
            to.real("agreement", *agreement);
        }
    }

    fn load(from: &Reader<'_>, shape: Shape) -> Result<Self, Error> {
        let (signals, units) =
            (Test::load_all(from, "signals", shape.inputs)?, from.count("unit_count", 10_000)?);
        let lengths = (0..units).map(|unit| 1 + signals.len() + unit);
        let numbers = from.reals("weights", lengths.clone().sum())?;
        from.ensure("weights", numbers.iter().all(|weight| weight.abs() < 1e100), "is out of range")?;
        let mut numbers = numbers.into_iter();
        let logits = from.counts("logits", from.count("known", shape.outputs)?, units)?;
        let reading = || -> Result<_, Error> {
            let theory = Theory::load(from, "rules", shape.inputs)?;
            from.ensure("rules", theory.outputs() <= logits.len(), "names an unknown class")?;
            Ok((theory, from.real("agreement")?))
        };
        Ok(Self {
            weights: lengths.map(|length| numbers.by_ref().take(length).collect()).collect(),
            sharpness: from.positives("sharpness", 1)?[0].min(1e3),
            reading: from.has("rules").then(reading).transpose()?,
            logits: logits.into_iter().map(|unit| unit.checked_sub(1)).collect(),
            signals,
        })
    }
}
