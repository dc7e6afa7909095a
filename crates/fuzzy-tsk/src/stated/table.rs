//! The remembered rows, a column at a time, as both searches read them.

use learner::cells::FEWEST_TO_SHOW;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Part, Test, Unit};
use learner::{CellKind, Target, Task};
use linalg_core::per_row::{LANES, vectorised};
use metacog::revision::Evidence;

/// A number is scanned in so many bins of equal share, with finer ones in its tails.
const BINS: usize = 32;
const TAILS: [f64; 2] = [0.005, 0.015];
/// Only the commonest levels can be named, as a bin's number is a byte.
const MOST_LEVELS: usize = 254;

/// One part of one cell.
pub(super) struct Feature {
    pub input: usize,
    pub part: Part,
    pub values: Vec<f64>,
    /// The mean of each bin in ascending order, or the levels that may be named, the commonest first.
    pub marks: Vec<f64>,
    /// Each row's position among the marks. Blanks come after those, and then rare levels.
    pub bins: Vec<u8>,
    pub is_ordered: bool,
    pub is_time: bool,
    pub has_blanks: bool,
    /// The values in ascending order, if they have one.
    pub sorted: Vec<f64>,
}

/// Rows are padded to whole batches with blanks of weight 0. Any first part of them is a fair sample.
pub(super) struct Table {
    pub rows: usize,
    pub classifies: bool,
    pub outputs: usize,
    pub features: Vec<Feature>,
    /// Each time's date, which only a given rule tests.
    dates: Vec<Feature>,
    /// Their mean is 1.
    pub weights: Vec<f64>,
    pub classes: Vec<usize>,
    /// For each target, values of mean 0 and deviation 1.
    pub targets: Vec<Vec<f64>>,
    /// What turns those into the user's units.
    pub units: Vec<Unit>,
    /// The fewest rows that a learnt rule may cover, or leave out.
    pub least: f64,
}

impl Table {
    pub fn new(Evidence { shape, kinds, rows, units, .. }: Evidence<'_>) -> Self {
        let padded = |values: &mut dyn Iterator<Item = f64>, pad: f64| {
            let mut values: Vec<_> = values.collect();
            values.resize(rows.len().next_multiple_of(LANES), pad);
            values
        };
        // A table of a few dozen rows is no secret from whoever has its rules, and could not spare five.
        let least = (rows.len() / 200).clamp((rows.len() / 10).clamp(1, FEWEST_TO_SHOW), 20);
        let (mut features, mut dates) = (Vec::new(), Vec::new());
        for (input, &kind) in kinds.iter().enumerate() {
            let feature = |&part: &Part| {
                let values = padded(&mut rows.iter().map(|row| part.of(row.x[input])), f64::NAN);
                Feature::new(input, part, kind, values, rows.len(), least.min(FEWEST_TO_SHOW))
            };
            features.extend(Part::searched(kind).iter().map(feature));
            dates.extend((kind == CellKind::Time).then(|| feature(&Part::Date)));
        }
        let mean_weight = rows.iter().map(|row| row.weight).sum::<f64>() / rows.len() as f64;
        let weights = padded(&mut rows.iter().map(|row| row.weight / mean_weight), 0.0);
        let mean = |value: &dyn Fn(usize) -> f64| {
            (0..rows.len()).map(|row| weights[row] * value(row)).sum::<f64>() / rows.len().max(1) as f64
        };
        let standardised = |(target, unit): (usize, &Unit)| {
            let centre = mean(&|row| rows[row].y.coded(target));
            let spread = mean(&|row| (rows[row].y.coded(target) - centre).powi(2)).sqrt();
            // A target that has not varied differs from its mean only by rounding.
            let spread = if spread > 1e-12 * centre.abs() { spread } else { 1.0 };
            let values = padded(&mut rows.iter().map(|row| (row.y.coded(target) - centre) / spread), 0.0);
            let spread = (unit.spread * spread).clamp(1e-300, 1e300);
            (values, Unit { centre: (unit.centre + unit.spread * centre).clamp(-1e300, 1e300), spread })
        };
        let (targets, units) = units.iter().enumerate().map(standardised).unzip();
        let class = |row: usize| {
            if let Some(Target::Class(class)) = rows.get(row).map(|row| row.y) { class } else { 0 }
        };
        Self {
            rows: rows.len(),
            classifies: shape.task == Task::Classify,
            outputs: shape.outputs,
            classes: (0..weights.len()).map(class).collect(),
            least: least as f64,
            features,
            dates,
            weights,
            targets,
            units,
        }
    }

    /// The length of a first part that has up to `most` rows, with its padding.
    pub fn span(&self, most: usize) -> usize {
        self.weights.len().min(most.next_multiple_of(LANES))
    }

    /// The position of the feature that a test reads. It is the cell's own for a date, and for a calendar part of what is no time.
    pub fn position(&self, test: &Test) -> usize {
        let first = self.features.partition_point(|feature| feature.input < test.input);
        first + if self.features[first].is_time && test.part != Part::Date { test.part as usize } else { 0 }
    }

    pub fn feature(&self, test: &Test) -> &Feature {
        let date = self.dates.iter().find(|date| (date.input, date.part) == (test.input, test.part));
        date.unwrap_or_else(|| &self.features[self.position(test)])
    }

    /// Writes the product of the tests' [fits](Test::fit) for the first rows, or if `crisp`, whether they all hold.
    pub fn fire(&self, tests: &[Test], crisp: bool, firings: &mut [f64]) {
        let (rows, padding) = firings.split_at_mut(self.rows.min(firings.len()));
        rows.fill(1.0);
        padding.fill(0.0);
        for test in tests {
            vectorised(
                #[inline(always)]
                || multiply(test, crisp, &self.feature(test).values, rows),
            );
        }
    }

    pub fn firings(&self, tests: &[Test], crisp: bool, span: usize) -> Vec<f64> {
        let mut firings = vec![0.0; span];
        self.fire(tests, crisp, &mut firings);
        firings
    }

    /// Each class's share of the rows, as if half a row of each had been seen too.
    pub fn class_shares(&self) -> Vec<f64> {
        let mut counts = vec![0.5; self.outputs];
        self.classes
            .iter()
            .zip(&self.weights)
            .take(self.rows)
            .for_each(|(&class, weight)| counts[class] += weight);
        counts.iter().map(|count| count / (self.rows as f64 + 0.5 * self.outputs as f64)).collect()
    }
}

/// The usual kinds of test have loops without branches, which the compiler turns into vector instructions.
#[inline(always)]
fn multiply(test: &Test, crisp: bool, values: &[f64], firings: &mut [f64]) {
    let (blank, floor) = (f64::from(test.holds(f64::NAN)), if crisp { 0.0 } else { test.floor });
    let rows = firings.iter_mut().zip(values);
    match test.check {
        _ if floor > 0.0 => rows.for_each(|(firing, &value)| *firing *= test.fit(value)),
        Check::Edge { side, at, width, .. } if width > 0.0 && !crisp => {
            let slope = (0.5 / width).min(f64::MAX) * side.sign();
            for (firing, &value) in rows {
                let fit = 0.5 + slope * (value - at);
                let fit = if fit < 0.0 { 0.0 } else { fit };
                let fit = if fit > 1.0 { 1.0 } else { fit };
                *firing *= if value.is_nan() { blank } else { fit };
            }
        }
        Check::Edge { side, at, .. } => {
            let (sign, least) = (side.sign(), if side.is_closed() { 0.0 } else { f64::from_bits(1) });
            for (firing, &value) in rows {
                let fit = if sign * (value - at) >= least { 1.0 } else { 0.0 };
                *firing *= if value.is_nan() { blank } else { fit };
            }
        }
        Check::Among { values: ref named, negated, .. } if named.len() <= super::LONGEST_LIST => {
            let mut list = [f64::NAN; super::LONGEST_LIST];
            list[..named.len()].copy_from_slice(named);
            for (firing, &value) in rows {
                let fit = if list.iter().fold(false, |any, &named| any | (value == named)) != negated {
                    1.0
                } else {
                    0.0
                };
                *firing *= if value.is_nan() { blank } else { fit };
            }
        }
        _ if crisp => rows.for_each(|(firing, &value)| *firing *= f64::from(test.holds(value))),
        _ => rows.for_each(|(firing, &value)| *firing *= test.fit(value)),
    }
}

impl Feature {
    /// A level is named only if it is on `fewest` of the first `rows`.
    fn new(input: usize, part: Part, kind: CellKind, values: Vec<f64>, rows: usize, fewest: usize) -> Self {
        let mut sorted: Vec<_> =
            values.iter().filter(|value| !value.is_nan()).map(|value| value + 0.0).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let has_blanks = sorted.len() < rows;
        let mut runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();
        let is_time = kind == CellKind::Time && part == Part::Value;
        let is_ordered = kind != CellKind::Level
            && !matches!(part, Part::Weekday | Part::Date)
            && (runs.len() > 2 || is_time);
        let (marks, bins);
        if is_ordered {
            let tails = TAILS.iter().flat_map(|&tail| [tail, 1.0 - tail]);
            let shares = (0..BINS).map(|bin| bin as f64 / BINS as f64).chain(tails).chain([1.0]);
            let mut tops: Vec<_> = match runs.len() {
                ..=BINS => runs.iter().map(|run| run[0]).collect(),
                _ => shares.map(|share| sorted[(share * (sorted.len() - 1) as f64) as usize]).collect(),
            };
            tops.sort_unstable_by(f64::total_cmp);
            tops.dedup();
            let bin = |value: f64| {
                if value.is_nan() { tops.len() } else { tops.partition_point(|&top| top < value) }
            };
            let mean = |bin: usize| {
                let end = |bin: usize| sorted.partition_point(|&value| value <= tops[bin]);
                let own = &sorted[bin.checked_sub(1).map_or(0, end)..end(bin)];
                (own[0] + own.iter().map(|value| value - own[0]).sum::<f64>() / own.len() as f64)
                    .min(tops[bin])
            };
            (marks, bins) =
                ((0..tops.len()).map(mean).collect(), values.iter().map(|&value| bin(value) as u8).collect());
        } else {
            runs.retain(|run| run.len() >= fewest && (kind != CellKind::Level || run[0] >= 0.0));
            runs.sort_by_key(|run| core::cmp::Reverse(run.len()));
            runs.truncate(MOST_LEVELS);
            let mut places: Vec<_> = runs.iter().map(|run| run[0]).zip(0_u8..).collect();
            places.sort_by(|a, b| a.0.total_cmp(&b.0));
            let bin = |&value: &f64| match places.binary_search_by(|place| place.0.total_cmp(&(value + 0.0)))
            {
                Ok(place) => places[place].1,
                Err(_) => (places.len() + usize::from(!value.is_nan())) as u8,
            };
            (marks, bins) = (runs.iter().map(|run| run[0]).collect(), values.iter().map(bin).collect());
        }
        Self { input, part, values, marks, bins, is_ordered, is_time, has_blanks, sorted }
    }

    pub fn test(&self, check: Check) -> Test {
        Test { input: self.input, part: self.part, check, floor: 0.0 }
    }

    /// The test for being in these bins or, if `negated`, in none. Of two levels, it names the other instead of saying "not".
    pub fn among(&self, bins: &[usize], negated: bool) -> Test {
        let mut values: Vec<_> = bins.iter().filter_map(|&bin| self.marks.get(bin)).copied().collect();
        values.sort_by(f64::total_cmp);
        let is_pair = !self.has_blanks && self.marks.len() == 2 && !self.is_ordered && self.is_all_named();
        match bins {
            &[bin] if negated && is_pair && bin < 2 => self.among(&[1 - bin], false),
            _ => self.test(Check::Among { values, blank: bins.contains(&self.marks.len()), negated }),
        }
    }

    /// Whether no level is too rare to name.
    pub fn is_all_named(&self) -> bool {
        let rows = |mark: &f64| {
            self.sorted.partition_point(|x| x <= mark) - self.sorted.partition_point(|x| x < mark)
        };
        self.marks.iter().map(rows).sum::<usize>() == self.sorted.len()
    }

    pub fn range(&self) -> (f64, f64) {
        (self.sorted.first().copied().unwrap_or(0.0), self.sorted.last().copied().unwrap_or(0.0))
    }

    /// The edges that leave some rows on each side, and so say something.
    pub fn telling_range(&self) -> (f64, f64) {
        let margin = (self.sorted.len() / 200).max(FEWEST_TO_SHOW - 1).min(self.sorted.len() / 10);
        let ends = self.sorted.get(margin).zip(self.sorted.iter().rev().nth(margin));
        let (low, high) =
            ends.filter(|(low, high)| low < high).map_or(self.range(), |(low, high)| (*low, *high));
        let next = self.sorted.get(self.sorted.partition_point(|&value| value <= low)).unwrap_or(&high);
        let previous =
            self.sorted[..self.sorted.partition_point(|&value| value < high)].last().unwrap_or(&low);
        (low.midpoint(*next), high.midpoint(*previous))
    }

    /// Where a value lies among the marks of an ordered feature, as a fraction of a bin.
    pub fn place(&self, value: f64) -> f64 {
        match self.marks.partition_point(|&mark| mark <= value) {
            0 => 0.0,
            end if end == self.marks.len() => (end - 1) as f64,
            end => (end - 1) as f64 + (value - self.marks[end - 1]) / (self.marks[end] - self.marks[end - 1]),
        }
    }

    /// For each bin, the sums of the `entries` of these `rows`, which have `groups` fours each.
    #[inline(always)]
    pub fn histogram(&self, rows: &[u32], entries: &[[f64; 4]], groups: usize, sums: &mut Vec<[f64; 4]>) {
        sums.clear();
        sums.resize((self.marks.len() + 2) * groups, [0.0; 4]);
        let add = |sum: &mut [f64; 4], entry: &[f64; 4]| {
            *sum = core::array::from_fn(|lane| sum[lane] + entry[lane])
        };
        if groups == 1 {
            return rows
                .iter()
                .zip(entries)
                .for_each(|(&row, entry)| add(&mut sums[usize::from(self.bins[row as usize])], entry));
        }
        for (&row, entries) in rows.iter().zip(entries.chunks_exact(groups)) {
            let sums = &mut sums[usize::from(self.bins[row as usize]) * groups..][..groups];
            sums.iter_mut().zip(entries).for_each(|(sum, entry)| add(sum, entry));
        }
    }
}

/// The rows where a rule's words hold.
#[derive(Debug, Clone, Default)]
pub(super) struct Cover {
    bits: Vec<u32>,
    pub count: f64,
}

impl Cover {
    /// Two rules say nearly the same if their covers correlate by more than this.
    const ALIKE: f64 = 0.8;

    pub fn of(holds: &[f64]) -> Self {
        let word = |rows: &[f64]| {
            rows.iter().enumerate().map(|(bit, &holds)| u32::from(holds > 0.0) << bit).sum::<u32>()
        };
        let bits: Vec<_> = holds.chunks(32).map(word).collect();
        Self { count: bits.iter().map(|word| f64::from(word.count_ones())).sum(), bits }
    }

    /// Whether it is nearly the same as `other` among so many `rows` or, if `either_way`, nearly its opposite.
    pub fn is_like(&self, other: &Self, rows: f64, either_way: bool) -> bool {
        let both: u32 = self.bits.iter().zip(&other.bits).map(|(a, b)| (a & b).count_ones()).sum();
        let covariance = f64::from(both) * rows - self.count * other.count;
        let spreads = (self.count * (rows - self.count) * other.count * (rows - other.count)).sqrt();
        (if either_way { covariance.abs() } else { covariance }) > Self::ALIKE * spreads
    }
}
