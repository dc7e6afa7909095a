//! Rows into columns: each number as its place among knots, and each level as its slot.

use learner::cells::{FEWEST_TO_SHOW, is_rare_level};
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{CellKind, Sample};
use linalg_core::parallel;

use super::additive::{Curve, Factor, Grouping, Measure, place, to_places};
use super::knots;

/// The day of the year repeats only in a longer span than this, in seconds.
const OVER_A_YEAR: f64 = 400.0 * 86_400.0;
/// A column has a long tail if a value lies this many deviations from its mean.
const LONG_TAIL: f64 = 5.0;
/// A standardised value counts as no more than this in a line.
pub(super) const FAR: f64 = 4.0;

pub(super) struct Table {
    pub numbers: Vec<Numbers>,
    pub groups: Vec<Groups>,
}

/// The rows of a curve that has no values yet.
pub(super) struct Numbers {
    pub curve: Curve,
    pub is_time: bool,
    pub places: Vec<f32>,
    /// The rows that are blank, and so say nothing of the knot at which they are read.
    pub blanks: Vec<usize>,
    /// The share of the rows below each knot.
    pub ranks: Vec<f64>,
    /// The two lines that a curve may follow for free, at each knot: the standardised value, and the mean of
    /// that and the normal score, which suits a skewed column.
    pub lines: [Vec<f64>; 2],
    /// Whether a few rows lie far out. A line is then a guess there.
    pub has_long_tail: bool,
    pub mean: f64,
    pub deviation: f64,
}

/// The rows of a factor that has no values yet.
pub(super) struct Groups {
    pub factor: Factor,
    pub slots: Vec<u32>,
    /// The number of rows in each slot.
    pub sizes: Vec<u32>,
    /// The number of distinct keys, pooled or not.
    pub keys: usize,
}

impl Table {
    /// Up to about `most_knots` for each number, and `most_slots` in all the factors.
    pub fn of(rows: &[Sample<'_>], kinds: &[CellKind], most_knots: usize, mut most_slots: usize) -> Self {
        let read = |(input, &kind): (usize, &CellKind)| {
            let cells: Vec<_> = rows.iter().map(|row| row.x[input]).collect();
            let (mut numbers, mut sorted, mut span) = (Vec::new(), Vec::new(), 0.0);
            for &measure in Measure::of(kind) {
                sorted = ascending(
                    cells.iter().map(|&cell| measure.read(cell) + 0.0).filter(|value| !value.is_nan()),
                );
                if let (Measure::Value, [first, .., last]) = (measure, &sorted[..]) {
                    span = last - first;
                }
                if measure != Measure::DayOfYear || span > OVER_A_YEAR {
                    numbers.extend(Numbers::of(
                        &cells,
                        &sorted,
                        input,
                        measure,
                        kind == CellKind::Time,
                        most_knots,
                    ));
                }
            }
            let groupings = [
                (Grouping::Level, kind == CellKind::Level),
                (Grouping::Code, kind == CellKind::Number && may_be_codes(&sorted, most_knots)),
                (Grouping::Blank, (1..cells.len()).contains(&sorted.len())),
            ];
            (numbers, groupings)
        };
        let (mut numbers, mut groups) = (Vec::new(), Vec::new());
        for (input, (own, groupings)) in parallel::map(kinds.iter().enumerate(), read).into_iter().enumerate()
        {
            numbers.extend(own);
            for (grouping, _) in groupings.into_iter().filter(|(_, holds)| *holds) {
                let group = Groups::of(
                    &Vec::from_iter(rows.iter().map(|row| row.x[input])),
                    input,
                    grouping,
                    most_slots,
                );
                most_slots -= group.factor.slots.len();
                groups.push(group);
            }
        }
        Self { numbers, groups }
    }
}

/// Sorts as integers, which compare faster than [`f64::total_cmp`] does.
fn ascending(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let flipped = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let mut keys = Vec::from_iter(values.map(|value| flipped(value.to_bits() as i64)));
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flipped(key) as u64)).collect()
}

/// Whether the values are whole numbers that mostly repeat, and are too many for a knot each.
fn may_be_codes(sorted: &[f64], most_knots: usize) -> bool {
    let runs = || sorted.chunk_by(|a, b| a == b);
    runs().all(|run| Grouping::Code.key(run[0]).is_some())
        && runs().count() > most_knots
        && 2 * runs().map(<[f64]>::len).filter(|&rows| rows >= FEWEST_TO_SHOW).sum::<usize>() > sorted.len()
}

/// The normal quantile, by Tukey's lambda approximation, and short of the far tails.
fn normal_score(rank: f64) -> f64 {
    let rank = rank.clamp(0.002, 0.998);
    4.91 * (rank.powf(0.14) - (1.0 - rank).powf(0.14))
}

impl Numbers {
    fn of(
        cells: &[f64],
        sorted: &[f64],
        input: usize,
        measure: Measure,
        is_time: bool,
        most: usize,
    ) -> Option<Self> {
        let knots = Some(knots::choose(sorted, most)).filter(|knots| knots.len() > 1)?;
        let count = sorted.len() as f64;
        let rank = |&knot: &f64| {
            let [below, up_to] = [
                sorted.partition_point(|&value| value < knot),
                sorted.partition_point(|&value| value <= knot),
            ];
            (below + up_to) as f64 / 2.0 / count
        };
        let (median, span) = (sorted[sorted.len() / 2], knots[knots.len() - 1] - knots[0]);
        // Measured from the median in spans, so that no size or offset loses digits.
        let offsets = || sorted.iter().map(|value| (value - median) / span);
        let offset = offsets().sum::<f64>() / count;
        let deviation = span * (offsets().map(|value| (value - offset).powi(2)).sum::<f64>() / count).sqrt();
        let (ranks, blank): (Vec<_>, _) =
            (knots.iter().map(rank).collect(), place(&knots, median).round() as usize);
        let mean = median + span * offset;
        let standard: Vec<_> =
            knots.iter().map(|knot| ((knot - mean) / deviation).clamp(-FAR, FAR)).collect();
        let mixed = standard.iter().zip(&ranks).map(|(z, &rank)| z.midpoint(normal_score(rank))).collect();
        let curve =
            Curve { input, measure, knots, blank, values: Vec::new(), trends: Vec::new(), reach: [0; 2] };
        let mut places = Vec::from_iter(cells.iter().map(|&cell| curve.read_cell(cell)));
        to_places(&curve.knots, &mut places);
        let places = places.iter().map(|&place| place as f32).collect();
        let blanks = (0..cells.len()).filter(|&row| cells[row].is_nan()).collect();
        deviation.is_normal().then_some(Self {
            blanks,
            curve,
            is_time,
            places,
            ranks,
            lines: [standard, mixed],
            has_long_tail: [sorted[0], sorted[sorted.len() - 1]]
                .into_iter()
                .any(|end| (end - mean).abs() > LONG_TAIL * deviation),
            mean,
            deviation,
        })
    }
}

impl Groups {
    fn of(cells: &[f64], input: usize, grouping: Grouping, most: usize) -> Self {
        let mut keys: Vec<_> = cells.iter().filter_map(|&cell| grouping.key(cell)).collect();
        keys.sort_unstable();
        let mut runs: Vec<_> = keys.chunk_by(|a, b| a == b).collect();
        let keys = runs.len();
        runs.retain(|run| !is_rare_level(run.len(), keys));
        if runs.len() > most {
            runs.sort_by_key(|run| core::cmp::Reverse(run.len()));
            runs.truncate(most);
            runs.sort_by_key(|run| run[0]);
        }
        let slots = runs.iter().map(|run| run[0]).zip(1..).collect();
        let factor = Factor { input, grouping, slots, values: Vec::new() };
        let slots: Vec<_> = cells.iter().map(|&cell| factor.slot_of(cell) as u32).collect();
        let mut sizes = vec![0; runs.len() + 1];
        slots.iter().for_each(|&slot| sizes[slot as usize] += 1);
        Self { factor, slots, sizes, keys }
    }
}
