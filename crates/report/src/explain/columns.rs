//! What a model tells of each column's cells, and so which cells are ordinary.

use learner::Random;
use learner::theory::{Check, Test};
use pipeline::tree::gain::{Curve, Factor, Grouping, Measure};
use pipeline::{Cycle, Kind, Model, Value};

use super::{Reading, Term, largest};

/// How many cells stand for a column of numbers that has knots, and for one of times, which has cycles to cover.
const NUMBERS: usize = 9;
const TIMES: usize = 24;
/// Of the levels or codes that only the trees tell apart, this many stand for the common ones, and this many
/// for the strong ones.
const COMMON_GROUPS: usize = 16;
const STRONG_GROUPS: usize = 8;
/// A model does not record how often a column was blank. One whose blanks have an effect is taken to have this many.
const BLANK_SHARE: f64 = 0.1;
/// The weight of a value just inside the edge of a rule's test.
const EDGE_SHARE: f64 = 0.03;
/// This much weight is spread over all levels alike, so that one which no cluster has still counts.
const EVEN_SHARE: f64 = 0.1;
/// Cells are kept within ± this, so that their differences are finite.
pub(super) const FARTHEST: f64 = 1e300;

/// One input column, as the model sees it.
pub(super) struct Column<'a> {
    pub position: usize,
    pub kind: Kind,
    /// The positions of its terms. One that was added late lies apart from the others.
    pub places: Vec<usize>,
    /// The term that reads its number, after that term's position.
    pub number: Option<(usize, Term)>,
    pub cycles: Vec<Cycle>,
    pub range: Option<(f64, f64)>,
    pub levels: &'a [std::sync::Arc<str>],
    /// The levels that terms read.
    pub flags: Vec<Flag<'a>>,
    pub curves: Vec<&'a Curve>,
    pub factors: Vec<&'a Factor>,
    /// What stated rules ask of it.
    pub tests: Vec<&'a Test>,
}

/// A level whose share of some rows is `offset + slope · the mean of a term`.
pub(super) struct Flag<'a> {
    pub level: &'a str,
    place: usize,
    offset: f64,
    slope: f64,
}

impl Flag<'_> {
    pub fn share(&self, mean: &[f64]) -> f64 {
        (self.offset + self.slope * mean[self.place]).clamp(0.0, 1.0)
    }
}

impl<'a> Column<'a> {
    /// One for each input of the model.
    pub fn all(model: &'a Model, terms: &[Term]) -> Vec<Self> {
        let column = |(position, input): (usize, &pipeline::Column)| Self {
            position,
            kind: input.kind,
            places: Vec::new(),
            number: None,
            cycles: Vec::new(),
            range: model.range(position).map(|(low, high)| (low.max(-FARTHEST), high.min(FARTHEST))),
            levels: model.levels(position),
            flags: Vec::new(),
            curves: Vec::new(),
            factors: Vec::new(),
            tests: Vec::new(),
        };
        let mut columns: Vec<_> = model.inputs().iter().enumerate().map(column).collect();
        terms.iter().enumerate().for_each(|(place, term)| columns[term.column].add_term(place, term));
        if let Some(additive) = model.auto().map(|auto| &auto.trees.additive) {
            additive.curves.iter().for_each(|curve| columns[curve.input].curves.push(curve));
            additive.factors.iter().for_each(|factor| columns[factor.input].factors.push(factor));
        }
        let rules = model.network().theory().into_iter().flat_map(|theory| &theory.rules);
        rules.flat_map(|rule| rule.tests()).for_each(|test| columns[test.input].tests.push(test));
        for column in &mut columns {
            let ends = |knots: &[f64]| Some((*knots.first()?, *knots.last()?));
            column.range = column.range.or_else(|| ends(column.knots(Measure::Value)?));
        }
        columns
    }

    fn add_term(&mut self, place: usize, term: &Term) {
        self.places.push(place);
        let levels = self.levels;
        let flag = |name: &str, offset: f64, slope: f64| {
            levels.iter().find(|level| &***level == name).map(|level| Flag { level, place, offset, slope })
        };
        match &term.reading {
            Reading::Number => self.number = Some((place, term.clone())),
            Reading::Level { level } => self.flags.extend(flag(level, 0.0, 1.0)),
            Reading::Either { levels: [first, second] } => {
                self.flags.extend(flag(first, 0.5, -0.5).into_iter().chain(flag(second, 0.5, 0.5)));
            }
            Reading::Sine { cycle } => self.cycles.push(*cycle),
            Reading::Time | Reading::Cosine { .. } => {}
        }
    }

    /// Those of the trees' curve of this measure.
    pub fn knots(&self, measure: Measure) -> Option<&'a [f64]> {
        self.curves.iter().find(|curve| curve.measure == measure).map(|curve| &curve.knots[..])
    }

    /// Whether the trees or the rules give a blank an effect of its own.
    pub fn has_blank_effect(&self) -> bool {
        let names_blank = |test: &&Test| {
            matches!(test.check, Check::Edge { or_blank: true, .. } | Check::Among { blank: true, .. })
        };
        self.tests.iter().any(names_blank)
            || self.factors.iter().any(|factor| match factor.grouping {
                Grouping::Level => factor.slots.first().is_some_and(|&(key, _)| key < 0),
                Grouping::Code => false,
                Grouping::Blank => true,
            })
    }

    /// The levels that no term reads. They are in order of first appearance, so common ones tend to come first.
    pub fn unflagged(&self) -> impl Iterator<Item = &'a str> {
        let levels = self.levels.iter().map(|level| &**level);
        levels.filter(|&level| self.flags.iter().all(|flag| flag.level != level))
    }

    fn grouped(&self) -> Option<&'a Factor> {
        self.factors.iter().copied().find(|factor| factor.grouping != Grouping::Blank)
    }

    /// How many levels or codes it tells apart.
    pub fn groups(&self) -> usize {
        self.levels.len().max(self.codes().len())
    }

    fn codes(&self) -> &'a [(i64, u32)] {
        self.grouped().filter(|factor| factor.grouping == Grouping::Code).map_or(&[], |factor| &factor.slots)
    }

    /// The levels or codes that have the largest scores of their own. No prediction is needed to find them.
    pub fn strongest(&self, most: usize, width: usize) -> Vec<Value<'a>> {
        let Some(factor) = self.grouped() else { return Vec::new() };
        let size = |&(_, slot): &(i64, u32)| {
            let scores = factor.values.iter().skip(slot as usize * width).take(width);
            scores.map(|&score| f64::from(score).abs()).sum()
        };
        let cell = |at: usize| match (factor.grouping, factor.slots[at].0) {
            (Grouping::Code, code) => Some(Value::Number(code as f64)),
            (_, level) => Some(Value::Text(self.levels.get(usize::try_from(level).ok()?)?)),
        };
        largest(factor.slots.iter().map(size), most).into_iter().filter_map(cell).collect()
    }

    /// A few cells that stand for all of the column's, with weights that sum to 1.
    pub fn ordinary(&self, model: &Model) -> Vec<(Value<'a>, f64)> {
        let trees = model.auto().map(|auto| &auto.trees);
        let mut cells = match self.kind {
            Kind::Text if trees.is_none() && self.tests.is_empty() && !self.flags.is_empty() => {
                self.flags.iter().map(|flag| (flag.level.into(), 1.0)).collect()
            }
            Kind::Text => self.ordinary_levels(model),
            Kind::Time => self.times(TIMES).into_iter().map(|time| (Value::Time(time), 1.0)).collect(),
            Kind::Number | Kind::Unknown => self.ordinary_numbers(trees.is_some()),
        };
        normalise(&mut cells);
        let each = 1.0 / self.groups().max(1) as f64;
        for strong in self.strongest(STRONG_GROUPS, trees.map_or(0, |trees| trees.additive.base.len())) {
            if cells.iter().all(|&(cell, _)| cell != strong) {
                cells.push((strong, each));
            }
        }
        // A rule may turn on a value that is far from the ordinary ones.
        for test in self.tests.iter().filter(|_| self.kind == Kind::Number) {
            match test.check {
                Check::Edge { side, at, width, .. } => {
                    cells.push((Value::Number(at + side.sign() * width), EDGE_SHARE))
                }
                Check::Among { ref values, .. } => {
                    cells.extend(values.iter().map(|&value| (Value::Number(value), 0.5)))
                }
                Check::About { .. } => {}
            }
        }
        cells.extend(self.has_blank_effect().then_some((Value::Missing, BLANK_SHARE)));
        normalise(&mut cells);
        cells
    }

    fn ordinary_levels(&self, model: &Model) -> Vec<(Value<'a>, f64)> {
        let (clusters, even) =
            (model.typical_inputs().count().max(1) as f64, EVEN_SHARE / self.levels.len().max(1) as f64);
        let share =
            |flag: &Flag<'_>| model.typical_inputs().map(|mean| flag.share(mean)).sum::<f64>() / clusters;
        let mut cells: Vec<_> = self.flags.iter().map(|flag| (flag.level.into(), share(flag))).collect();
        let rest = (1.0 - cells.iter().map(|(_, share)| share).sum::<f64>()).max(0.0);
        let others: Vec<_> = self.unflagged().take(COMMON_GROUPS).collect();
        cells.extend(others.iter().map(|&level| (level.into(), rest / others.len() as f64)));
        cells.into_iter().map(|(cell, share)| (cell, share + even)).collect()
    }

    fn ordinary_numbers(&self, has_trees: bool) -> Vec<(Value<'a>, f64)> {
        let term = self.number.as_ref().map(|(_, term)| term);
        let codes: Vec<_> = self.codes().iter().map(|&(code, _)| code as f64).collect();
        let numbers = match (self.knots(Measure::Value), term) {
            _ if !codes.is_empty() => middles(&codes, COMMON_GROUPS),
            // Most knots are quantiles.
            (Some(knots), _) => middles(knots, NUMBERS),
            (_, Some(term)) if term.two_valued => vec![term.range.0, term.range.1],
            // Three points with the number's mean and variance.
            (_, Some(term)) => {
                [-1.0, 0.0, 1.0].map(|side| term.unscale(side * 1.5f64.sqrt() * term.deviation)).to_vec()
            }
            (None, None) => Vec::new(),
        };
        let weights = match term {
            Some(term) if has_trees && codes.is_empty() => tilted(&numbers, term.missing),
            _ => vec![1.0; numbers.len()],
        };
        numbers.into_iter().map(|number| number.clamp(-FARTHEST, FARTHEST).into()).zip(weights).collect()
    }

    /// Moments spread over its range. Even steps could all fall on one weekday or hour.
    pub fn times(&self, count: usize) -> Vec<f64> {
        let (Some((low, high)), mut random) = (self.range, Random::new(0)) else { return Vec::new() };
        (0..count)
            .map(|at| low + (high - low) * (at as f64 + random.between(0.0, 1.0)) / count as f64)
            .collect()
    }
}

fn normalise(cells: &mut [(Value<'_>, f64)]) {
    let total = cells.iter().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
    cells.iter_mut().for_each(|(_, weight)| *weight /= total);
}

/// The middle one of each of up to `most` equal runs of the values.
fn middles(values: &[f64], most: usize) -> Vec<f64> {
    let count = most.min(values.len());
    (0..count).map(|run| values[(2 * run + 1) * values.len() / (2 * count)]).collect()
}

/// The most even weights that give ascending `values` this `mean`. So a column that is nearly always 0 counts as that.
fn tilted(values: &[f64], mean: f64) -> Vec<f64> {
    /// The logarithm of the greatest ratio of two weights, and the halvings that find the right one.
    const STEEPEST: f64 = 40.0;
    const HALVINGS: usize = 24;
    let (low, high) = match *values {
        [low, .., high] if (high - low).is_normal() => (low, high),
        _ => return vec![1.0; values.len()],
    };
    let share = |value: f64| (value - low) / (high - low);
    let weights = |slope: f64| values.iter().map(move |&value| (slope * share(value)).exp());
    let (mut least, mut most) = (-STEEPEST, STEEPEST);
    for _ in 0..HALVINGS {
        let slope = least.midpoint(most);
        let excess: f64 =
            weights(slope).zip(values).map(|(w, &value)| w * (share(value) - share(mean))).sum();
        *if excess > 0.0 { &mut most } else { &mut least } = slope;
    }
    weights(least).collect()
}
