//! What in a table would make a random split flatter a learner.

use std::collections::{HashMap, HashSet};

use learner::{Random, Task};

use super::dataset::stem;
use super::{Dataset, Targets};
use crate::{Error, Kind, Options, Value, folded, hash_of};

/// Fewer rows show none of these for sure.
const FEWEST_ROWS: usize = 40;
/// A column's ties to the target are judged on about so many rows.
const MOST_ROWS: usize = 20_000;

/// A clock runs one way on this share of its steps, which allows for several machines one after another.
const STEADY: f64 = 0.9;
/// Beside a clock, the target must follow its neighbour by this much, and by 4 standard errors.
const DEPENDENT: f64 = 0.2;
/// With no clock, the target must follow it by this much, and the median input by `SMOOTH`.
const SUSPECT: f64 = 0.5;
const SMOOTH: f64 = 0.8;
const CLOCKS: &str =
    "t time timestamp date datetime year month week day hour minute second seconds step period epoch cycle";

/// A subject's identifier has at least so many values, and a name with one of these words or a target that is this near constant for each.
const FEWEST_SUBJECTS: usize = 8;
const SUBJECTS: &str = "id subject patient participant person speaker user customer client writer author student animal donor device";
const CONSTANT: f64 = 0.9;

/// A column gives the target away if it explains this much of it.
const GIVEAWAY: f64 = 0.99;

/// What was found. Columns are positions among the inputs.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hazards {
    /// A column of times that the rows are in order of, forwards or backwards.
    pub clock: Option<usize>,
    /// Whether the rows are plainly in time order, and depend on their neighbours.
    pub is_series: bool,
    /// Whether they depend on their neighbours, but it is not plain that their order is time.
    pub may_be_series: bool,
    /// Columns that look like a subject's identifier, or do so less their last part, each with the number of subjects.
    pub subjects: Vec<(usize, usize)>,
    /// Columns that alone give the target away.
    pub giveaways: Vec<usize>,
}

/// A cell as a number that orders it. Text is ordered by its hash, and blanks come last.
fn key(value: Value<'_>) -> f64 {
    match value {
        _ if value.is_missing() => f64::INFINITY,
        Value::Text(_) => (hash_of([value]) >> 11) as f64,
        _ => value.number("").unwrap_or(f64::INFINITY),
    }
}

/// Whether a word of `name`, which may be in camel case, is in the list.
fn has_word(name: &str, list: &str) -> bool {
    let name = folded(&name.replace("ID", " id").replace("Id", " id"));
    name.split(|c: char| !c.is_alphanumeric()).any(|word| list.split(' ').any(|known| known == word))
}

/// The share of its steps that go the commoner way, of those that go anywhere, and whether that is up. `None` if few do.
fn steadiness(values: &[f64]) -> Option<(f64, bool)> {
    let steps = || values.windows(2).filter(|pair| pair[0].is_finite() && pair[1].is_finite());
    let (ups, downs) =
        (steps().filter(|pair| pair[1] > pair[0]).count(), steps().filter(|pair| pair[1] < pair[0]).count());
    (ups + downs >= 10).then(|| (ups.max(downs) as f64 / (ups + downs) as f64, ups >= downs))
}

/// 1 if each pair has equal values, and 0 if they are no nearer than any two of `values`: a correlation, or for classes, κ.
fn likeness(values: &[f64], pairs: impl Iterator<Item = (usize, usize)>, are_classes: bool) -> f64 {
    let (known, mut counts) =
        (Vec::from_iter(values.iter().filter(|value| value.is_finite())), HashMap::new());
    let (count, size) =
        (known.len() as f64, known.iter().fold(f64::MIN_POSITIVE, |size, value| value.abs().max(size)));
    let chance = if are_classes {
        known.iter().for_each(|value| *counts.entry(value.to_bits()).or_insert(0_u64) += 1);
        1.0 - counts.values().map(|rows| rows * rows).sum::<u64>() as f64 / (count * count)
    } else {
        let mean = known.iter().map(|&value| value / size).sum::<f64>() / count;
        2.0 * known.iter().map(|&value| (value / size - mean).powi(2)).sum::<f64>() / count
    };
    let gap =
        |(a, b): (f64, f64)| if are_classes { f64::from(a != b) } else { (a / size - b / size).powi(2) };
    let pairs = pairs.map(|(a, b)| (values[a], values[b])).filter(|(a, b)| a.is_finite() && b.is_finite());
    let (sum, count) = pairs.fold((0.0, 0.0), |(sum, count), pair| (sum + gap(pair), count + 1.0));
    if chance > 1e-24 && count > 0.0 { 1.0 - sum / count / chance } else { 0.0 }
}

fn neighbours(order: &[usize]) -> impl Iterator<Item = (usize, usize)> + Clone {
    order.windows(2).map(|pair| (pair[0], pair[1]))
}

impl Dataset {
    fn keys(&self, column: usize) -> Vec<f64> {
        (0..self.len()).map(|row| key(self.cell(row, column))).collect()
    }

    pub(crate) fn kind_of(&self, column: usize) -> Kind {
        (0..self.len())
            .map(|row| self.cell(row, column).kind())
            .find(|&kind| kind != Kind::Unknown)
            .unwrap_or(Kind::Unknown)
    }

    /// The first column of times, or of numbers with a name such as `year`, that runs steadily one way.
    fn clock(&self) -> Option<usize> {
        let is_timed = |&column: &usize| match self.kind_of(column) {
            Kind::Number => has_word(&self.inputs()[column].name, CLOCKS),
            kind => kind == Kind::Time,
        };
        let runs = |column: usize| steadiness(&self.keys(column)).filter(|(share, _)| *share >= STEADY);
        // A month or an hour runs up most of the time, but comes round again and again.
        let is_clock = |&column: &usize| {
            runs(column).is_some_and(|(share, _)| share > 0.999 || self.kind_of(column) == Kind::Time)
        };
        (0..self.inputs().len()).filter(is_timed).find(is_clock)
    }

    /// Each row with its time, the earliest first: by the clock, or else by any column of times, or else as they stand.
    pub(super) fn in_time_order(&self) -> Vec<(usize, f64)> {
        if let Some(clock) = self.clock() {
            return self.in_order_of(Some(clock));
        }
        let (target, column) = (
            self.inputs().len(),
            (0..self.inputs().len()).find(|&column| self.kind_of(column) == Kind::Time),
        );
        let dependence = |order: &[(usize, f64)]| {
            let pairs = order.windows(2).map(|pair| (pair[0].0, pair[1].0));
            likeness(&self.keys(target), pairs, self.kind_of(target) == Kind::Text)
        };
        // A date of birth is no clock for rows that follow each other as they stand. Rows that are sorted by class do not.
        let (standing, dated) = (self.in_order_of(None), self.in_order_of(column));
        let keys = self.keys(target);
        let has_runs = keys.chunk_by(|a, b| a == b).count()
            > HashSet::<u64>::from_iter(keys.iter().map(|key| key.to_bits())).len();
        let is_mixed = has_runs
            || (self.kind_of(target) != Kind::Text
                && steadiness(&keys).is_some_and(|(share, _)| share < 1.0));
        if is_mixed && dependence(&standing) > dependence(&dated) + DEPENDENT { standing } else { dated }
    }

    fn in_order_of(&self, clock: Option<usize>) -> Vec<(usize, f64)> {
        let mut times =
            clock.map_or_else(|| (0..self.len()).map(|row| row as f64).collect(), |column| self.keys(column));
        // A row with no time goes with the one before it.
        (0..times.len()).for_each(|row| {
            if !times[row].is_finite() {
                times[row] = row.checked_sub(1).map_or(f64::MIN, |last| times[last])
            }
        });
        let mut order: Vec<_> = times.into_iter().enumerate().collect();
        order.sort_by(|a, b| a.1.total_cmp(&b.1));
        order
    }
}

impl Hazards {
    /// Looks through a table, whose task is as `options` would have it.
    pub fn of(data: &Dataset, options: &Options) -> Result<Self, Error> {
        let Targets { task, classes, .. } = Targets::of(data, options)?;
        let (classifies, inputs, mut hazards) =
            (task == Task::Classify, data.inputs().len(), Self::default());
        let target =
            if classifies { classes.iter().map(|&class| class as f64).collect() } else { data.keys(inputs) };
        if data.len() < FEWEST_ROWS {
            return Ok(hazards);
        }
        hazards.clock = data.clock();
        // In a random order, so that rows that tie are not neighbours for any other reason.
        let mut sample: Vec<_> = (0..data.len()).collect();
        Random::new(0).shuffle(&mut sample);
        sample.truncate(MOST_ROWS);
        let (mut is_nested, mut in_panel) = (false, 0.0_f64);
        for column in (0..inputs).filter(|&column| Some(column) != hazards.clock) {
            let sorted = |key: &dyn Fn(usize) -> f64| {
                let mut keyed = Vec::from_iter(sample.iter().map(|&row| (key(row), row)));
                keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
                keyed
            };
            let mut keyed = sorted(&|row| key(data.cell(row, column)));
            let pairs = keyed.windows(2).map(|pair| (pair[0].1, pair[1].1));
            // Even a perfect copy of the target changes class between each class and the next.
            let slack = if classifies {
                2.0 * classes.iter().max().map_or(0.0, |&last| last as f64) / sample.len() as f64
            } else {
                0.0
            };
            let is_telling = likeness(&target, pairs, classifies) >= GIVEAWAY - slack.min(0.1);

            let count = |keyed: &[(f64, usize)]| {
                keyed.chunk_by(|a, b| a.0 == b.0).filter(|rows| rows[0].0.is_finite()).count()
            };
            let kind = data.kind_of(column);
            let is_name = kind == Kind::Text && 10 * count(&keyed) >= 9 * keyed.len();
            if is_name {
                keyed = sorted(&|row| {
                    if let Value::Text(name) = data.cell(row, column) {
                        key(stem(name).into())
                    } else {
                        f64::INFINITY
                    }
                });
            }
            let alike = || {
                keyed
                    .windows(2)
                    .filter(|pair| pair[0].0 == pair[1].0 && pair[0].0.is_finite())
                    .map(|pair| (pair[0].1, pair[1].1))
            };
            let (subjects, sameness) = (count(&keyed), likeness(&target, alike(), classifies));
            let is_constant = sameness >= CONSTANT;
            if hazards.clock.is_some()
                && !is_constant
                && (2..=keyed.len() / FEWEST_SUBJECTS).contains(&subjects)
            {
                // Several shops may take turns. Then a row's neighbour is its own shop's last, which must be more like it than any of that shop's.
                let mut last = HashMap::new();
                let pairs = data
                    .keys(column)
                    .into_iter()
                    .enumerate()
                    .filter_map(|(row, key)| Some((last.insert(key.to_bits(), row)?, row)));
                in_panel = in_panel.max((likeness(&target, pairs, classifies) - sameness) / (1.0 - sameness));
            }
            let is_code = kind == Kind::Text
                || (kind == Kind::Number
                    && keyed.iter().all(|(key, _)| key.is_infinite() || key.fract() == 0.0));
            let is_named = is_code && has_word(&data.inputs()[column].name, SUBJECTS);
            if subjects >= FEWEST_SUBJECTS
                && 2 * alike().count() >= keyed.len()
                && (is_named || (kind == Kind::Text && is_constant))
            {
                hazards.subjects.push((column, subjects));
                is_nested |= is_constant;
            } else if is_telling && inputs > 1 {
                hazards.giveaways.push(column);
            }
        }

        let rows = Vec::from_iter(0..data.len());
        let dependence = likeness(&target, neighbours(&rows), classifies).max(in_panel);
        let changes = target.windows(2).filter(|pair| pair[0] != pair[1]).count();
        let is_sorted = match classifies {
            true => changes <= classes.iter().copied().max().unwrap_or(0),
            false => hazards.clock.is_none() && steadiness(&target).is_none_or(|(share, _)| share == 1.0),
        };
        if is_sorted || is_nested || dependence < DEPENDENT.max(4.0 / (rows.len() as f64).sqrt()) {
            return Ok(hazards);
        } else if hazards.clock.is_some() {
            return Ok(Self { is_series: true, ..hazards });
        }
        // A column that only rises is a counter, or else the rows are sorted by it.
        let (mut smoothness, mut is_sorted) = (Vec::new(), false);
        for values in
            (0..inputs).filter(|&column| data.kind_of(column) == Kind::Number).map(|column| data.keys(column))
        {
            if steadiness(&values).is_some_and(|(share, _)| share == 1.0) {
                is_sorted |= values
                    .windows(2)
                    .any(|pair| ((pair[1] - pair[0]) / (values[1] - values[0]) - 1.0).abs() > 1e-6);
            } else {
                smoothness.push(likeness(&values, neighbours(&rows), false));
            }
        }
        let is_suspect = dependence >= SUSPECT && !is_sorted;
        hazards.is_series = is_suspect && crate::quantile::quantile(&mut smoothness, 0.5) >= SMOOTH;
        hazards.may_be_series = is_suspect && !hazards.is_series;
        Ok(hazards)
    }
}
