//! A first set of rules: Gaussian [short rules](crate::short) are learnt on the rows, and then put into words.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, SHOULDER, Side, Test};
use learner::{Learner, Model, Sample, Shape, Target, Task, best_class};
use metacog::rehearsal::{Rehearsal, RehearsalConfig};

use super::super::table::{Feature, Table};
use super::super::{LONGEST_LIST, ranked};
use super::{CompetingRules, Rule};
use crate::short::{ShortRules, ShortRulesConfig};

/// The draft learns from so many rows.
const DRAFT_ROWS: usize = 16_000;
/// Numbers are compressed beyond so many deviations.
const FAR: f64 = 4.0;
/// The most levels of a column that get an input of their own. A column with more also gets one for its levels' mean target.
const FLAGS: usize = 12;
/// A level's mean is shrunk as if it had so many more rows at the overall mean.
const SHRINKAGE: f64 = 10.0;
/// A new test may fail on this share of its rule's rows.
const LEFT_OUT: f64 = 0.05;

/// One input of the draft.
struct Input {
    feature: usize,
    /// Its value for each bin, unless it reads the number itself.
    by_bin: Option<Vec<f64>>,
    centre: f64,
    spread: f64,
}

impl Input {
    fn read(&self, table: &Table, row: usize) -> f64 {
        let feature = &table.features[self.feature];
        let z = (feature.values[row] - self.centre) / self.spread;
        match &self.by_bin {
            Some(values) => values[usize::from(feature.bins[row])],
            None if z.is_nan() => 0.0,
            None if z.abs() > FAR => (FAR + (z.abs() - FAR).ln_1p()).copysign(z),
            None => z,
        }
    }
}

fn moments(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count().max(1) as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

/// The inputs for one feature: its number, a flag for each common level and for blanks, and the mean target of its levels.
fn inputs_of(table: &Table, position: usize) -> Vec<Input> {
    let (feature, mut inputs) = (&table.features[position], Vec::new());
    let (bins, own) =
        (feature.marks.len() + 2, || feature.bins[..table.rows].iter().map(|&bin| usize::from(bin)));
    let coded =
        |values: Vec<f64>| Input { feature: position, by_bin: Some(values), centre: 0.0, spread: 1.0 };
    let flag = |flagged: usize, off: f64| {
        coded((0..bins).map(|bin| if bin == flagged { 1.0 } else { off }).collect())
    };
    if feature.is_ordered {
        // A few wild values must not set the scale.
        let quantile = |share: f64| feature.sorted[(share * (feature.sorted.len() - 1) as f64) as usize];
        let (low, high) =
            if feature.sorted.is_empty() { (0.0, 0.0) } else { (quantile(0.005), quantile(0.995)) };
        let (centre, spread) = match moments(feature.sorted.iter().map(|value| value.clamp(low, high))) {
            (_, 0.0) => moments(feature.sorted.iter().copied()),
            usual => usual,
        };
        inputs.extend((spread > 0.0).then_some(Input { feature: position, by_bin: None, centre, spread }));
    } else if feature.marks.len() == 2 {
        inputs.push(flag(1, -1.0));
    } else if own().any(|bin| bin != 0) {
        inputs.extend((0..feature.marks.len().min(FLAGS)).map(|bin| flag(bin, 0.0)));
    }
    let blanks = (table.rows - feature.sorted.len()) as f64;
    inputs.extend(
        (blanks >= table.least && table.rows as f64 - blanks >= table.least)
            .then(|| flag(feature.marks.len(), 0.0)),
    );
    if !feature.is_ordered && feature.marks.len() > FLAGS && table.outputs <= 2 {
        let target =
            |row: usize| if table.classifies { table.classes[row] as f64 } else { table.targets[0][row] };
        let (mean, mut sums) = (moments((0..table.rows).map(target)).0, vec![(0.0, SHRINKAGE); bins]);
        own()
            .enumerate()
            .for_each(|(row, bin)| sums[bin] = (sums[bin].0 + target(row) - mean, sums[bin].1 + 1.0));
        let spread = moments(own().map(|bin| sums[bin].0 / sums[bin].1)).1;
        inputs.extend(
            (spread > 0.0).then(|| {
                coded(sums.iter().map(|(sum, rows)| (sum / rows / spread).clamp(-FAR, FAR)).collect())
            }),
        );
    }
    inputs
}

/// The two shoulders of a bell, each moved out as far as a rule's own `rows` need. One with hardly any rows on it is left off.
fn edges(feature: &Feature, rows: &[usize], centre: f64, deviation: f64) -> Vec<Test> {
    let mut values: Vec<_> =
        rows.iter().map(|&row| feature.values[row]).filter(|value| !value.is_nan()).collect();
    values.sort_unstable_by(f64::total_cmp);
    let or_blank = (rows.len() - values.len()) as f64 > LEFT_OUT * rows.len() as f64;
    let (margin, (least, most)) = ((LEFT_OUT * values.len() as f64) as usize, feature.range());
    let (Some(&low), Some(&high)) = (values.get(margin), values.iter().rev().nth(margin)) else {
        return Vec::new();
    };
    let width = (2.0 * SHOULDER).sqrt() * deviation;
    let edge = |side, at: f64| {
        feature.test(Check::Edge {
            side,
            at: at.clamp(least, most),
            width: width.min(most - least),
            or_blank,
        })
    };
    let rows_below =
        |value: f64| feature.sorted.partition_point(|&x| x < value) as f64 / feature.sorted.len() as f64;
    let rising =
        (rows_below(centre - 0.5 * deviation) > 0.02).then(|| edge(Side::AtLeast, low.min(centre - width)));
    let falling = (rows_below(centre + 0.5 * deviation) < 0.98)
        .then(|| edge(Side::Below, high.next_up().max(centre + width)));
    rising.into_iter().chain(falling).collect()
}

/// The list that admits all but a few of a rule's own `rows`, leaving out the bins of least `log_fit` first.
fn list(feature: &Feature, rows: &[usize], log_fit: impl Fn(usize) -> f64) -> Option<Test> {
    let mut counts = vec![0.0; feature.marks.len() + 2];
    rows.iter().for_each(|&row| counts[usize::from(feature.bins[row])] += 1.0);
    let best = (0..counts.len()).filter(|&bin| counts[bin] > 0.0).map(&log_fit).fold(f64::MIN, f64::max);
    let (mut room, mut out) = (2.0 * LEFT_OUT * rows.len() as f64, Vec::new());
    for bin in ranked((0..counts.len()).map(|bin| -log_fit(bin)))
        .into_iter()
        .take_while(|&bin| log_fit(bin) < best - 0.3)
    {
        if counts[bin] <= room && (bin != feature.marks.len() || feature.has_blanks) {
            room -= counts[bin];
            out.push(bin);
        }
    }
    let floor = (out.iter().map(|&bin| log_fit(bin) - best).sum::<f64>() / out.len() as f64).exp();
    Some(Test { floor: floor.clamp(0.01, 0.7), ..excluding(feature, &out)? })
}

/// The shortest way to say that a cell is in none of these bins, as nearly as a list allows. It must leave out something.
pub(super) fn excluding(feature: &Feature, out: &[usize]) -> Option<Test> {
    let named = feature.marks.len() + usize::from(feature.has_blanks);
    let (without, with): (Vec<_>, Vec<_>) = (
        out.iter().copied().filter(|&bin| bin < named).collect(),
        (0..named).filter(|bin| !out.contains(bin)).collect(),
    );
    // Levels that are too rare to name go with those that a list does not name.
    let is_rare_out = out.contains(&(feature.marks.len() + 1)) || feature.is_all_named();
    match (with.len(), without.len()) {
        (_, 0) => None,
        (kept @ 1..=LONGEST_LIST, left) if kept <= left + 1 && is_rare_out || left > LONGEST_LIST => {
            Some(feature.among(&with, false))
        }
        (_, left) => Some(feature.among(&without[..left.min(LONGEST_LIST)], true)),
    }
}

pub(super) fn rules(table: &Table, settings: &CompetingRules, seed: u64) -> Option<Vec<Rule>> {
    let inputs: Vec<_> = (0..table.features.len()).flat_map(|feature| inputs_of(table, feature)).collect();
    let task = if table.classifies { Task::Classify } else { Task::Regress };
    let shape = Shape { task, inputs: inputs.len(), outputs: table.outputs };
    let CompetingRules { max_rules, max_conditions, decay, clarity, simplicity, .. } = *settings;
    let network =
        ShortRules::new(shape, ShortRulesConfig { max_rules, max_conditions, decay, clarity }).ok()?;
    let rows = table.rows.min(DRAFT_ROWS);
    let mut learner =
        Rehearsal::new(network, RehearsalConfig { simplicity, memory: rows.max(32) }, seed).ok()?;
    let xs: Vec<_> =
        (0..rows).flat_map(|row| inputs.iter().map(move |input| input.read(table, row))).collect();
    for (row, x) in xs.chunks(inputs.len()).enumerate() {
        let values: Vec<_> = table.targets.iter().map(|values| values[row]).collect();
        let y = if table.classifies { Target::Class(table.classes[row]) } else { Target::Values(&values) };
        learner.learn(Sample { x, y, weight: table.weights[row].clamp(1e-9, 1e9) }).ok()?;
    }
    learner.finish();

    let base = learner.network().rule_base();
    let bells = base.rules();
    let (mut decided, mut firings) = (vec![Vec::new(); bells.len()], vec![0.0; bells.len()]);
    for (row, x) in xs.chunks(inputs.len()).enumerate() {
        base.firings(x, &mut firings).ok()?;
        decided[best_class(&firings)?].push(row);
    }
    let worded = |(rule, rows): (&learner::Rule, &Vec<usize>)| {
        let mut tests = Vec::new();
        for bells in rule.conditions.chunk_by(|a, b| inputs[a.input].feature == inputs[b.input].feature) {
            let feature = &table.features[inputs[bells[0].input].feature];
            let log_fit = |bin: usize| {
                let of = |bell: &learner::Condition| {
                    Some(
                        -0.5 * ((inputs[bell.input].by_bin.as_ref()?[bin] - bell.centre) / bell.deviation)
                            .powi(2),
                    )
                };
                bells.iter().filter_map(of).sum()
            };
            tests.extend(list(feature, rows, log_fit));
            if let Input { by_bin: None, centre, spread, .. } = inputs[bells[0].input] {
                tests.extend(edges(
                    feature,
                    rows,
                    centre + spread * bells[0].centre,
                    spread * bells[0].deviation,
                ));
            }
        }
        Rule::new(tests, rule.weights.clone())
    };
    Some(bells.iter().zip(&decided).filter(|(_, rows)| !rows.is_empty()).map(worded).collect())
}
