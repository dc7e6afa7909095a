//! New tests and new rules, from histograms of the loss's slope on the rows where each rule has a say.

use learner::best_class;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Side, Test};
use linalg_core::per_row::{LANES, PerRow};

use super::super::table::Feature;
use super::super::{LONGEST_LIST, ranked};
use super::draft::excluding;
use super::pass::{LEAST_SHARE, Pass};
use super::{Contest, Rule};

/// A new test may fail on this share of the rows that its rule decides.
const LEFT_OUT: f64 = 0.06;
/// A rule is scanned on the rows where it has this share of the say.
const FAINT: f64 = 0.02;
/// A round splits one rule in so many.
const RULES_A_SPLIT: usize = 5;
/// A new edge is passed over if the rows call for under this share of it, as it would then do harm before it was fitted.
const WEAKEST: f64 = 0.1;

/// The rows where a rule has a say, each with a slope, a curvature, and its weight if the rule decides it.
type Say = (Vec<u32>, Vec<[f64; 4]>);

impl Contest<'_> {
    /// `slope` gives the loss's slope and curvature in something of a rule's.
    fn says(&self, slope: impl Fn(&Pass<'_>, usize, &Rule) -> (PerRow, PerRow)) -> Vec<Say> {
        let mut says = vec![Say::default(); self.rules.len()];
        self.visit(
            &self.rules,
            usize::MAX,
            #[inline(always)]
            |pass, batch| {
                for (at, (rule, (rows, entries))) in self.rules.iter().zip(&mut says).enumerate() {
                    let ((slope, curvature), decided) = (slope(pass, at, rule), pass.decided(at));
                    for lane in (0..LANES)
                        .filter(|&lane| pass.shares[at].0[lane] > FAINT && pass.weights.0[lane] > 0.0)
                    {
                        rows.push((batch * LANES + lane) as u32);
                        entries.push([slope.0[lane], curvature.0[lane], decided.0[lane], 0.0]);
                    }
                }
            },
        );
        says
    }

    /// The best of many tests gains about the logarithm of their number by chance.
    fn chance(&self) -> f64 {
        0.5 * (2.0 * self.table.features.len() as f64).ln()
    }

    /// Gives each learnt rule the test that promises most, if that is over `price`.
    pub(super) fn add_tests(&mut self, price: f64) {
        let says = self.says(
            #[inline(always)]
            |pass, at, rule| pass.slope(at, rule, self.variance),
        );
        let (table, least, mut sums) = (self.table, price + self.chance(), Vec::new());
        // One more than the limit lets a good test oust a poor one.
        let longest = self.settings.max_conditions.unwrap_or(usize::MAX);
        for (rule, (rows, entries)) in self
            .rules
            .iter_mut()
            .zip(says)
            .filter(|(rule, _)| rule.given.is_none() && rule.tests.len() <= longest)
        {
            let mut best = (least, None);
            for feature in &table.features {
                let siblings = || {
                    rule.tests.iter().filter(|test| (test.input, test.part) == (feature.input, feature.part))
                };
                feature.histogram(&rows, &entries, 1, &mut sums);
                let has = |sign: f64| {
                    siblings()
                        .any(|test| !matches!(test.check, Check::Edge { side, .. } if side.sign() != sign))
                };
                let sides = [Side::AtLeast, Side::Below]
                    .into_iter()
                    .filter(|side| feature.is_ordered && !has(side.sign()));
                let list =
                    siblings().all(|test| test.width() > 0.0).then(|| new_list(feature, &sums)).flatten();
                for (gain, test) in sides.filter_map(|side| new_edge(feature, &sums, side)).chain(list) {
                    best = if gain > best.0 { (gain, Some(test)) } else { best };
                }
            }
            rule.tests.extend(best.1);
        }
    }

    /// Splits the few rules whose rows most call for two conclusions, if that promises over `price`.
    pub(super) fn split_rules(&mut self, price: f64, round: usize) {
        let (table, target) = (self.table, round % self.table.outputs);
        // The slope in a value, or in a shift of votes to the rule's own class.
        let says = self.says(
            #[inline(always)]
            |pass, at, rule| {
                let share = pass.shares[at];
                if !table.classifies {
                    let weight = share * pass.weights * self.variance.recip();
                    return (weight * (pass.outputs[target] - pass.targets[target]), weight * share);
                }
                let own = best_class(&rule.conclusion).unwrap_or(0);
                let slope = share
                    * (pass.pick(rule, 0) - PerRow::from_fn(|lane| f64::from(pass.classes[lane] == own)))
                    / (pass.outputs[0] + LEAST_SHARE);
                (slope * pass.weights, slope * slope * pass.weights)
            },
        );
        let mut sums = Vec::new();
        let best = |(rule, (rows, entries)): (&Rule, &Say)| {
            let is_open = |feature: &&Feature| {
                rule.tests.iter().all(|test| {
                    (test.input, test.part) != (feature.input, feature.part) || test.width() > 0.0
                })
            };
            let splits = table.features.iter().filter(is_open).filter_map(|feature| {
                feature.histogram(rows, entries, 1, &mut sums);
                split(feature, &sums, table.least)
            });
            splits
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .filter(|(gain, _)| rule.given.is_none() && *gain > price + 2.0 * self.chance())
        };
        let splits: Vec<_> = self.rules.iter().zip(&says).map(best).collect();
        let most = self.rules.len().div_ceil(RULES_A_SPLIT).min(self.room().saturating_sub(self.rules.len()));
        for at in ranked(splits.iter().map(|split| split.as_ref().map_or(0.0, |(gain, _)| *gain)))
            .into_iter()
            .take(most)
        {
            let Some((_, halves)) = &splits[at] else { break };
            let [first, second] = halves.clone().map(|(test, shift)| {
                let mut half = self.rules[at].clone();
                if let Some(old) = half.counterpart(&test).cloned() {
                    half.tests.retain(|own| *own != old);
                }
                half.tests.push(test);
                if !table.classifies {
                    half.conclusion[target] += shift;
                }
                half
            });
            self.rules[at] = first;
            self.rules.push(second);
        }
    }
}

/// The two tests that best part a rule's rows by their slopes, each with Newton's step for its half, and the nats that they promise.
fn split(feature: &Feature, sums: &[[f64; 4]], least: f64) -> Option<(f64, [(Test, f64); 2])> {
    let marks = &feature.marks;
    let add = |a: [f64; 4], b: &[f64; 4]| core::array::from_fn(|at| a[at] + b[at]);
    let total = sums.iter().fold([0.0; 4], add);
    // The best first part of some bins, with its gain and both steps.
    let best_part = |order: &[usize], price: f64| {
        let mut own = [0.0; 4];
        let part = |(at, &bin): (usize, &usize)| {
            own = add(own, &sums[bin]);
            let sides = [own, core::array::from_fn(|at| total[at] - own[at])];
            let gain = |[g, h, ..]: [f64; 4]| g * g / (2.0 * (h + 1.0));
            let gain = gain(sides[0]) + gain(sides[1]) - gain(total) - price * at as f64;
            (sides[0][2].min(sides[1][2]) >= least).then_some((
                gain,
                at + 1,
                sides.map(|[g, h, ..]| -g / (h + 1.0)),
            ))
        };
        order.iter().enumerate().filter_map(part).max_by(|a, b| a.0.total_cmp(&b.0))
    };
    let edges = feature
        .is_ordered
        .then(|| best_part(&Vec::from_iter(0..marks.len().saturating_sub(1)), 0.0))
        .flatten()
        .map(|(gain, count, steps)| {
            let (middle, reach) = (marks[count - 1].midpoint(marks[count]), marks.len().div_ceil(8));
            let width = (marks[(count + reach).min(marks.len()) - 1] - marks[count.saturating_sub(reach)])
                .max(marks[count] - marks[count - 1]);
            // Each fits about half in the middle, so that together they fire as the rule did.
            let edge = |side: Side| {
                feature.test(Check::Edge {
                    side,
                    at: middle - 0.4 * side.sign() * width,
                    width,
                    or_blank: feature.has_blanks && side == Side::AtLeast,
                })
            };
            (gain, [(edge(Side::Below), steps[0]), (edge(Side::AtLeast), steps[1])])
        });
    let bins: Vec<_> = (if feature.is_ordered { marks.len() } else { 0 }
        ..marks.len() + usize::from(feature.has_blanks))
        .collect();
    let lists = [1.0, -1.0].into_iter().filter_map(|sign| {
        let effects = bins.iter().map(|&bin| {
            sign * (sums[bin][0] - sums[bin][1] * total[0] / (total[1] + 1e-9)) / (sums[bin][1] + 1.0).sqrt()
        });
        let order: Vec<_> = ranked(effects).into_iter().take(LONGEST_LIST).map(|at| bins[at]).collect();
        let (gain, count, steps) = best_part(&order, (bins.len() as f64).ln())?;
        Some((
            gain,
            [false, true].map(|not| {
                (Test { floor: 0.05, ..feature.among(&order[..count], not) }, steps[usize::from(not)])
            }),
        ))
    });
    edges.into_iter().chain(lists).max_by(|a, b| a.0.total_cmp(&b.0))
}

/// For a log fit in each bin: the nats that adding it to a rule's log firing could save, and the multiple of it that would.
/// `sums` hold each bin's slope and curvature.
fn promise(sums: &[[f64; 4]], log_fit: impl Fn(usize) -> f64) -> (f64, f64) {
    let mut totals = [0.0, 1e-9, 0.0, 0.0, 0.0];
    for (bin, &[g, h, ..]) in sums.iter().enumerate() {
        let u = log_fit(bin);
        totals.iter_mut().zip([g, h, g * u, h * u, h * u * u]).for_each(|(total, own)| *total += own);
    }
    let [g, h, gu, hu, huu] = totals;
    let (slope, curvature) = (gu - g * hu / h, (huu - hu * hu / h).max(0.0) + 0.3);
    if slope < 0.0 { (slope * slope / (2.0 * curvature), -slope / curvature) } else { (0.0, 0.0) }
}

/// An edge just outside the rows that a rule decides.
fn new_edge(feature: &Feature, sums: &[[f64; 4]], side: Side) -> Option<(f64, Test)> {
    let marks = &feature.marks;
    let decided: f64 = sums[..marks.len()].iter().map(|sums| sums[2]).sum();
    let inwards = |step: usize| if side == Side::AtLeast { step } else { marks.len() - 1 - step };
    let reach = |share: f64| {
        let mut passed = 0.0;
        (0..marks.len()).find(|&step| (passed += sums[inwards(step)][2], passed > share * decided).1)
    };
    let (first, last) = (reach(LEFT_OUT)?.max(1), reach(0.8)?);
    let at = marks.get(inwards(first.min(marks.len() - 1)))?.midpoint(marks[inwards(first - 1)]);
    let width = (marks[inwards(last.max(first).min(marks.len() - 1))] - at).abs();
    let or_blank = sums[marks.len()][2] > LEFT_OUT * decided;
    let edge = |width| feature.test(Check::Edge { side, at, width, or_blank });
    let trial = edge(width);
    let (gain, multiple) =
        promise(sums, |bin| trial.soft_log_fit(marks.get(bin).copied().unwrap_or(f64::NAN)));
    (multiple > WEAKEST && width > 0.0 && reach(0.3)? >= first).then(|| (gain, edge(width)))
}

/// A list that leaves out the levels where a rule does most harm, and few of the rows that it decides.
fn new_list(feature: &Feature, sums: &[[f64; 4]]) -> Option<(f64, Test)> {
    let mut room = 2.0 * LEFT_OUT * sums.iter().map(|sums| sums[2]).sum::<f64>();
    let (mut out, mut best) = (Vec::new(), None::<(f64, Test)>);
    let first = if feature.is_ordered { feature.marks.len() } else { 0 };
    for bin in ranked(sums.iter().map(|[g, h, ..]| g / (h + 1.0)))
        .into_iter()
        .take(12)
        .filter(|&bin| bin >= first && sums[bin][0] > 0.0)
    {
        if sums[bin][2] <= room {
            room -= sums[bin][2];
            out.push(bin);
            let Some(test) = excluding(feature, &out) else { continue };
            let value = |bin: usize| {
                feature.marks.get(bin).copied().unwrap_or(if bin == feature.marks.len() {
                    f64::NAN
                } else {
                    -1.0
                })
            };
            let (gain, multiple) = promise(sums, |bin| -f64::from(!test.holds(value(bin))));
            let gain = gain - (out.len() - 1) as f64 * (sums.len() as f64).ln() / 2.0;
            if best.as_ref().is_none_or(|(most, _)| gain > *most) {
                best = Some((gain, Test { floor: (-multiple.min(2.0)).exp(), ..test }));
            }
        }
    }
    best
}
