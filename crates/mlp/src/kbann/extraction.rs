//! Reading a network back as `AT LEAST` rules, one for each of its units.
//!
//! From the bottom up, a unit becomes a hard threshold on a few links with whole points. Those are then changed one at a time
//! to lower the mean of `1 − (the network's probability of the rules' answer)`, plus a price for each link.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Conclusion, Form, Item, Origin, SURE, Signal, Statement, Test, Theory};
use learner::{Random, best_class};
use linalg_core::kernels::dot;
use metacog::calibration::softmax;
use metacog::revision::{Evidence, Fit};

use super::STRENGTH;
use super::network::{Role, RuleNetwork, Wiring, sigmoid};

/// The most remembered rows that it is read on, and the made-up rows beside them.
const ROWS: usize = 2000;
const MOST_LINKS: usize = 16;
const MOST_POINTS: i32 = 3;
const LINK_PRICE: f64 = 0.0003;
const SWEEPS: usize = 3;

/// A unit that is true if the points of its links that hold reach `needed`. Negative points count when a link does not hold.
#[derive(Debug, Clone)]
struct Threshold {
    links: Vec<(usize, i32)>,
    needed: i32,
}

fn score(points: i32, source: f64) -> i32 {
    if (source > 0.5) == (points > 0) { points.abs() } else { 0 }
}

impl Threshold {
    fn holds(&self, sources: &[f64]) -> bool {
        self.links.iter().map(|&(source, points)| score(points, sources[source])).sum::<i32>() >= self.needed
    }
}

/// A network of which some units are hard.
struct Hybrid {
    /// With every class's logit measured from that of the `otherwise`.
    network: RuleNetwork,
    hard: Vec<Option<Threshold>>,
    otherwise: usize,
}

impl Hybrid {
    /// Works out the units from `first` on, and returns the class: the first whose hard unit holds, or else the likeliest of the others.
    fn answer(&self, sources: &mut [f64], first: usize) -> usize {
        for (weights, hard) in self.network.weights.iter().zip(&self.hard).skip(first) {
            sources[weights.len()] = match hard {
                Some(hard) => f64::from(hard.holds(sources)),
                None => sigmoid(dot(weights, &sources[..weights.len()])),
            };
        }
        let firing = |(class, unit): (usize, &Option<usize>)| {
            unit.filter(|_| class != self.otherwise).map_or(0.5, |unit| sources[self.network.source(unit)])
        };
        best_class(&Vec::from_iter(self.network.logits.iter().enumerate().map(firing))).unwrap_or(0)
    }

    /// The threshold on the `candidates` that gains most, where `gains` is what each row gains if the unit holds.
    fn refine(start: Vec<(usize, i32)>, rows: &[Vec<f64>], gains: &[f64]) -> Threshold {
        let rows: Vec<_> = rows.iter().zip(gains).filter(|(_, gain)| **gain != 0.0).collect();
        let sum = |links: &[(usize, i32)], row: &[f64]| {
            links.iter().map(|&(source, points)| score(points, row[source])).sum::<i32>()
        };
        // The best count, and its gain less the price of the links.
        let judge = |links: &[(usize, i32)], sums: &mut dyn Iterator<Item = i32>| {
            let mut by_sum =
                vec![0.0; links.iter().map(|link| link.1.unsigned_abs() as usize).sum::<usize>() + 1];
            sums.zip(&rows).for_each(|(sum, (_, gain))| by_sum[sum as usize] += **gain);
            (1..by_sum.len() - 1).rev().for_each(|sum| by_sum[sum] += by_sum[sum + 1]);
            let best = (1..by_sum.len()).max_by(|&a, &b| by_sum[a].total_cmp(&by_sum[b]));
            best.map_or((f64::MIN, 1), |best| {
                (
                    by_sum[best] - LINK_PRICE * links.iter().filter(|link| link.1 != 0).count() as f64,
                    best as i32,
                )
            })
        };
        let (signs, mut links) = (Vec::from_iter(start.iter().map(|link| link.1.signum())), start);
        links.iter_mut().for_each(|link| link.1 -= link.1.signum());
        loop {
            let sums: Vec<_> = rows.iter().map(|(row, _)| sum(&links, row)).collect();
            let (gain, needed) = judge(&links, &mut sums.iter().copied());
            let changed = |(at, size): (usize, i32)| {
                let (mut new, (source, old)) = (links.clone(), links[at]);
                new[at].1 = signs[at] * size;
                let moved = |(sum, (row, _)): (&i32, &(&Vec<f64>, &f64))| {
                    sum - score(old, row[source]) + score(new[at].1, row[source])
                };
                (judge(&new, &mut sums.iter().zip(&rows).map(moved)).0, new)
            };
            let changes = (0..links.len())
                .flat_map(|at| (0..=MOST_POINTS).rev().map(move |size| (at, size)))
                .map(changed);
            match changes.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(better, _)| *better > gain + 1e-9) {
                Some((_, new)) => links = new,
                None => {
                    return Threshold {
                        links: links.into_iter().filter(|link| link.1 != 0).collect(),
                        needed,
                    };
                }
            }
        }
    }

    /// A unit's largest links by weight times deviation, each with one more than its rounded points, so that 0 keeps its sign.
    fn candidates(&self, unit: usize, rows: &[Vec<f64>]) -> Vec<(usize, i32)> {
        let weights = &self.network.weights[unit];
        let size = |source: usize| {
            let mean = rows.iter().map(|row| row[source]).sum::<f64>() / rows.len() as f64;
            (source, weights[source].abs() * (mean * (1.0 - mean)).max(1e-6).sqrt())
        };
        let mut sizes: Vec<_> =
            (1..weights.len()).filter(|&source| weights[source] != 0.0).map(size).collect();
        sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
        sizes.truncate(MOST_LINKS);
        let largest = sizes.iter().fold(0.0, |most: f64, &(source, _)| most.max(weights[source].abs()));
        let points =
            |weight: f64| (f64::from(MOST_POINTS) * weight / largest).round() as i32 + weight.signum() as i32;
        sizes.into_iter().map(|(source, _)| (source, points(weights[source]))).collect()
    }
}

/// The rules, and the share of the remembered rows on which they give the network's answer.
pub(super) fn read(network: &RuleNetwork, evidence: Evidence<'_>, is_refined: bool) -> (Theory, f64) {
    // The network was wired on the rows of its last revision, but its units depend only on the rules and the classes.
    let shape = learner::Shape { outputs: network.outputs(), ..evidence.shape };
    let (wiring, given) = (Wiring::new(Evidence { rows: &[], shape, ..evidence }, STRENGTH), evidence.given);
    let real = &evidence.rows[..evidence.rows.len().min(ROWS)];
    if real.is_empty() || !is_refined || network.outputs() == 0 || wiring.roles.len() != network.weights.len()
    {
        let as_given =
            |(at, rule): (usize, &Statement)| Statement { origin: Origin::Given(at), ..rule.clone() };
        return (
            Theory { form: Form::Logic, rules: given.rules.iter().enumerate().map(as_given).collect() },
            1.0,
        );
    }
    // Each made-up row mixes two real ones, column by column.
    let mut random = Random::new(evidence.seed);
    let mut mixed = |_| {
        let pair = [(); 2].map(|()| real[random.below(real.len())].x);
        Vec::from_iter((0..shape.inputs).map(|column| pair[random.below(2)][column]))
    };
    let cells: Vec<_> = real.iter().map(|row| row.x.to_vec()).chain((0..ROWS).map(&mut mixed)).collect();
    let chances = |cells: &Vec<f64>| {
        let mut chances = vec![0.0; shape.outputs];
        network.answer(cells, &mut chances);
        softmax(&mut chances, network.sharpness.recip());
        chances
    };
    let chances: Vec<_> = cells.iter().map(chances).collect();
    let sources = |cells: &Vec<f64>| {
        let signals = network.signals.iter().map(|test| f64::from(test.holds(test.read(cells))));
        Vec::from_iter([1.0].into_iter().chain(signals).chain(network.weights.iter().map(|_| 0.0)))
    };
    let mut rows: Vec<_> = cells.iter().map(sources).collect();

    let default = given.rules.iter().position(|rule| rule.items.is_empty());
    let shares: Vec<_> = (0..shape.outputs).map(|class| chances.iter().map(|row| row[class]).sum()).collect();
    let otherwise =
        default.map(|at| given.rules[at].conclusion.pairs()[0].0).or(best_class(&shares)).unwrap_or(0);
    let mut hybrid = Hybrid { network: network.clone(), hard: vec![None; network.weights.len()], otherwise };
    if let Some(base) = network.logits[otherwise] {
        for &unit in network.logits.iter().flatten().filter(|&&unit| unit != base) {
            hybrid.network.weights[unit]
                .iter_mut()
                .zip(&network.weights[base])
                .for_each(|(own, base)| *own -= base);
        }
    }
    let is_open = |unit: usize| match wiring.roles[unit] {
        _ if network.logits[otherwise] == Some(unit) => false,
        Role::Rule(at) => !given.rules[at].is_fixed,
        Role::Either => false,
        Role::Empty => true,
    };
    for unit in (0..SWEEPS).flat_map(|_| 0..network.weights.len()) {
        let source = network.source(unit);
        if !is_open(unit) {
            hybrid.hard[unit] = Some(as_wired(&wiring, network, unit, given));
            continue;
        }
        let gain = |(row, chances): (&mut Vec<f64>, &Vec<f64>)| {
            hybrid.answer(row, 0);
            let [off, on] = [0.0, 1.0].map(|firing| {
                row[source] = firing;
                chances[hybrid.answer(row, unit + 1)]
            });
            (on - off) / cells.len() as f64
        };
        let gains: Vec<_> = rows.iter_mut().zip(&chances).map(gain).collect();
        hybrid.hard[unit] = Some(Hybrid::refine(hybrid.candidates(unit, &rows), &rows, &gains));
    }

    let theory = statements(&hybrid, &wiring, given, default);
    let mut holds = Vec::new();
    let mut agrees = |cells: &[f64]| {
        theory.covers(cells, &mut holds);
        theory.first_to_conclude(&holds).map(|at| theory.rules[at].conclusion.pairs()[0].0)
            == network.class_at(cells)
    };
    let agreement = real.iter().filter(|row| agrees(row.x)).count() as f64 / real.len() as f64;
    (theory, agreement)
}

/// The threshold that a unit stands for in the given rules.
fn as_wired(wiring: &Wiring, network: &RuleNetwork, unit: usize, given: &Theory) -> Threshold {
    let (weights, signals) = (&wiring.network.weights[unit], &wiring.network.signals);
    let (needed, step) = match wiring.roles[unit] {
        Role::Rule(at) => (
            given.rules[at].needed() as i32,
            given.rules[at].items.iter().map(|item| item.times).min().unwrap_or(1),
        ),
        _ => (1, 1),
    };
    let least =
        weights[1..].iter().map(|weight| weight.abs()).filter(|&size| size > 0.0).fold(f64::MAX, f64::min);
    let link = |(at, weight): (usize, &f64)| {
        let source = match signals.get(at) {
            Some(signal) => 1 + network.signals.iter().position(|own| own == signal)?,
            None => network.source(at - signals.len()),
        };
        (*weight != 0.0).then(|| (source, (weight / least * f64::from(step)).round() as i32))
    };
    Threshold { links: weights[1..].iter().enumerate().filter_map(link).collect(), needed }
}

fn opposite(test: &Test) -> Option<Test> {
    let check = match test.check.clone() {
        Check::Edge { side, at, width, or_blank: false } => {
            Check::Edge { side: side.opposite(), at, width, or_blank: true }
        }
        Check::Among { values, blank, negated } => Check::Among { values, blank, negated: !negated },
        _ => return None,
    };
    Some(Test { check, ..test.clone() })
}

/// A hard unit's items. Levels of one column that count alike make one list, and a test is negated in its own words.
fn items(threshold: &Threshold, network: &RuleNetwork, wiring: &Wiring) -> (Vec<Item>, i32) {
    let (mut items, mut needed): (Vec<Item>, _) = (Vec::new(), threshold.needed);
    for &(source, points) in &threshold.links {
        let (negated, times) = (points < 0, points.unsigned_abs());
        let Some(test) = network.signals.get(source - 1) else {
            let fact = wiring.facts.iter().position(|&unit| network.source(unit) == source);
            items.extend(fact.map(|fact| Item { signal: Signal::Fact(fact), negated, times }));
            continue;
        };
        let list =
            items.iter_mut().filter(|item| (item.negated, item.times) == (negated, times)).find_map(|item| {
                match &mut item.signal {
                    Signal::Test(Test {
                        input,
                        part,
                        check: Check::Among { values, blank, negated: false },
                        ..
                    }) if (*input, *part) == (test.input, test.part) => Some((values, blank)),
                    _ => None,
                }
            });
        if let (Some((values, blank)), Check::Among { values: own, blank: is_blank, negated: false }) =
            (list, &test.check)
        {
            values.extend(own);
            *blank |= is_blank;
            // A cell is at most one of the levels, so all but one of their negations always hold.
            needed -= if negated { times as i32 } else { 0 };
        } else {
            items.push(Item { signal: Signal::Test(test.clone()), negated, times });
        }
    }
    for item in items.iter_mut().filter(|item| item.negated) {
        if let Signal::Test(test) = &item.signal
            && let Some(opposite) = opposite(test)
        {
            (item.signal, item.negated) = (Signal::Test(opposite), false);
        }
    }
    (items, needed)
}

fn statements(hybrid: &Hybrid, wiring: &Wiring, given: &Theory, default: Option<usize>) -> Theory {
    let (network, class) = (&hybrid.network, |class| Conclusion::Votes(vec![(class, SURE)]));
    let mut rules = Vec::new();
    for (unit, (role, threshold)) in wiring.roles.iter().zip(hybrid.hard.iter().flatten()).enumerate() {
        let (conclusion, origin) = match *role {
            Role::Rule(at) if given.rules[at].is_fixed => {
                rules.push(Statement { origin: Origin::Given(at), ..given.rules[at].clone() });
                continue;
            }
            Role::Rule(at) => (given.rules[at].conclusion.clone(), Origin::Changed(at)),
            Role::Empty => {
                (class(network.logits.iter().position(|&own| own == Some(unit)).unwrap_or(0)), Origin::New)
            }
            Role::Either => continue,
        };
        let (mut items, needed) = items(threshold, network, wiring);
        let total: u32 = items.iter().map(|item| item.times).sum();
        let (needed, least) =
            ((needed.max(0) as u32).min(total), items.iter().map(|item| item.times).min().unwrap_or(1));
        let at_least = (needed + least <= total).then_some(needed);
        items.iter_mut().filter(|_| at_least.is_none()).for_each(|item| item.times = 1);
        items.sort_by_key(|item| {
            (
                core::cmp::Reverse(item.times),
                if let Signal::Test(test) = &item.signal { test.input + 1 } else { 0 },
            )
        });
        let rule = Statement { items, at_least, origin, ..Statement::new([], conclusion) };
        if !rule.items.is_empty()
            && rule.conclusion.pairs().first().is_none_or(|pair| pair.0 != hybrid.otherwise)
        {
            let is_same = |old: &Statement| {
                old.needed() == rule.needed()
                    && old.items.len() == rule.items.len()
                    && old.items.iter().all(|item| rule.items.contains(item))
            };
            rules.push(match origin {
                Origin::Changed(at) if is_same(&given.rules[at]) => {
                    Statement { origin: Origin::Given(at), ..given.rules[at].clone() }
                }
                _ => rule,
            });
        }
    }
    // Only facts that reach a class are kept. Those for classes go in the order in which they are tried.
    let mut is_used = vec![false; given.facts()];
    rules.sort_by_key(|rule| rule.conclusion.pairs().first().map(|pair| pair.0));
    rules.reverse();
    rules.retain(|rule| {
        let is_kept = !matches!(rule.conclusion, Conclusion::Fact(fact) if !is_used[fact]);
        for item in rule.items.iter().filter(|_| is_kept) {
            if let Signal::Fact(fact) = item.signal {
                is_used[fact] = true;
            }
        }
        is_kept
    });
    rules.reverse();
    rules.push(match default {
        Some(at) => Statement { origin: Origin::Given(at), ..given.rules[at].clone() },
        None => Statement {
            weight: learner::theory::OTHERWISE_WEIGHT,
            ..Statement::new([], class(hybrid.otherwise))
        },
    });
    Theory { form: Form::Logic, rules }
}
