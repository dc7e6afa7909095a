//! The additive part: a curve for each number, and an effect for each level.

use learner::CellKind;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use serde::Serialize;

const DAY: f64 = 86_400.0;
const DAYS_A_YEAR: f64 = 365.2425;

/// A trend goes on for this many times the span of its curve's knots, and then stays level.
pub const TREND_REACH: f64 = 10.0;

/// A share of the span of a curve's knots, which is too coarse to give a row's value away.
pub const REACH_STEP: f64 = 1.0 / 32.0;

/// `scores = base + Σ curves + Σ factors`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Additive {
    /// One constant for each score.
    pub base: Vec<f32>,
    /// The effects of numbers.
    pub curves: Vec<Curve>,
    /// The effects of levels, and of blanks.
    pub factors: Vec<Factor>,
}

/// The number that a [`Curve`] reads from its input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The number itself, or a time's seconds.
    Value,
    /// 0 for Monday, to 6.
    Weekday,
    /// Seconds since midnight.
    TimeOfDay,
    /// Whole days since 1970, modulo 365.2425.
    DayOfYear,
}

impl Measure {
    pub(super) const ALL: [Self; 4] = [Self::Value, Self::Weekday, Self::TimeOfDay, Self::DayOfYear];

    /// Those that a cell of this kind has.
    pub(super) fn of(kind: CellKind) -> &'static [Self] {
        match kind {
            CellKind::Number => &Self::ALL[..1],
            CellKind::Level => &[],
            CellKind::Time => &Self::ALL,
        }
    }

    /// NaN for a blank.
    #[inline]
    pub fn read(self, cell: f64) -> f64 {
        match self {
            Self::Value => cell,
            // 1 January 1970 was a Thursday.
            Self::Weekday => ((cell / DAY).floor() + 3.0).rem_euclid(7.0),
            Self::TimeOfDay => cell.rem_euclid(DAY),
            Self::DayOfYear => (cell / DAY).floor().rem_euclid(DAYS_A_YEAR),
        }
    }
}

/// A function that is linear between knots.
#[derive(Debug, Clone, PartialEq)]
pub struct Curve {
    /// The position of the input.
    pub input: usize,
    /// What is read from it.
    pub measure: Measure,
    /// At least two, in ascending order.
    pub knots: Vec<f64>,
    /// The position of the knot at which a blank is read.
    pub blank: usize,
    /// The scores at each knot in turn.
    pub values: Vec<f32>,
    /// What each score gains over one span of the knots, below the first and then above the last; or empty.
    pub trends: Vec<f32>,
    /// For a curve with trends, how far beyond each end the rows have been, in [`REACH_STEP`]s.
    pub reach: [u8; 2],
}

impl Curve {
    /// The number for a row.
    #[inline]
    pub(super) fn read(&self, x: &[f64]) -> f64 {
        self.read_cell(x[self.input])
    }

    #[inline]
    pub(super) fn read_cell(&self, cell: f64) -> f64 {
        let value = self.measure.read(cell);
        if value.is_nan() { self.knots[self.blank] } else { value }
    }

    #[inline]
    pub(super) fn within_knots(&self, value: f64) -> f64 {
        value.max(self.knots[0]).min(self.knots[self.knots.len() - 1])
    }

    /// For a curve with trends, the end that `value` lies beyond, and by how many spans of the knots.
    #[inline]
    pub(super) fn beyond(&self, value: f64) -> Option<(usize, f64)> {
        if self.trends.is_empty() {
            return None;
        }
        let beyond = value - self.within_knots(value);
        let spans = || (beyond.abs() / (self.knots[self.knots.len() - 1] - self.knots[0])).min(TREND_REACH);
        (beyond != 0.0).then(|| (usize::from(beyond > 0.0), spans()))
    }

    /// Notes that a row has had this `value`.
    pub(super) fn reach_to(&mut self, value: f64) {
        if let Some((end, spans)) = self.beyond(value) {
            self.reach[end] = self.reach[end].max((spans / REACH_STEP).ceil() as u8);
        }
    }

    /// Adds the scores at `value`, which has this [`place`].
    #[inline(always)]
    fn add(&self, value: f64, place: f64, scores: &mut [f64]) {
        let (knot, width) = (usize::from(place as u8).min(self.knots.len() - 2), scores.len());
        let (low, high) = self.values[knot * width..][..2 * width].split_at(width);
        for (score, (&low, &high)) in scores.iter_mut().zip(low.iter().zip(high)) {
            *score += f64::from(low) + (place - f64::from(knot as u8)) * (f64::from(high) - f64::from(low));
        }
        if let Some((end, spans)) = self.beyond(value) {
            let trends = &self.trends[end * width..];
            scores.iter_mut().zip(trends).for_each(|(score, &trend)| *score += spans * f64::from(trend));
        }
    }
}

/// Where `value` lies among the `knots`: 2.5 is half way from the third to the fourth.
#[inline]
pub(super) fn place(knots: &[f64], value: f64) -> f64 {
    place_above(knots, knots[1..knots.len() - 1].partition_point(|&knot| knot <= value), value)
}

#[inline(always)]
fn place_above(knots: &[f64], below: usize, value: f64) -> f64 {
    f64::from(below as u32) + ((value - knots[below]) / (knots[below + 1] - knots[below])).clamp(0.0, 1.0)
}

/// Turns each value into its [`place`]. Several searches go abreast, so that no step waits for the one before.
pub(super) fn to_places(knots: &[f64], values: &mut [f64]) {
    const ABREAST: usize = 8;
    let (groups, rest) = values.as_chunks_mut::<ABREAST>();
    for values in groups {
        let (mut belows, mut size) = ([0; ABREAST], knots.len() - 1);
        while size > 1 {
            let half = size / 2;
            for (below, &value) in belows.iter_mut().zip(&*values) {
                *below =
                    core::hint::select_unpredictable(knots[*below + half] <= value, *below + half, *below);
            }
            size -= half;
        }
        values.iter_mut().zip(belows).for_each(|(value, below)| *value = place_above(knots, below, *value));
    }
    rest.iter_mut().for_each(|value| *value = place(knots, *value));
}

/// How a [`Factor`] sorts the cells of its input into groups, each of which has a whole number for its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    /// By level. A blank has the key −1.
    Level,
    /// By whole number, for a column of codes.
    Code,
    /// A blank has the key 1, and any other cell 0.
    Blank,
}

impl Grouping {
    pub(super) const ALL: [Self; 3] = [Self::Level, Self::Code, Self::Blank];

    /// The key of a cell, if it has one.
    #[inline]
    pub fn key(self, cell: f64) -> Option<i64> {
        /// No code has more digits, and the difference of two such keys can be stored.
        const LARGEST: f64 = 1e15;
        let whole = (cell.abs() < LARGEST && cell as i64 as f64 == cell).then_some(cell as i64);
        match self {
            Self::Level if cell.is_nan() => Some(-1),
            Self::Level => whole.filter(|&level| level >= 0),
            Self::Code => whole,
            Self::Blank => Some(cell.is_nan().into()),
        }
    }
}

/// An effect for each group of cells.
#[derive(Debug, Clone, PartialEq)]
pub struct Factor {
    /// The position of the input.
    pub input: usize,
    /// How its cells are grouped.
    pub grouping: Grouping,
    /// Each key, in ascending order, with its slot. All other cells are pooled in slot 0.
    pub slots: Vec<(i64, u32)>,
    /// The scores of each slot in turn.
    pub values: Vec<f32>,
}

impl Factor {
    /// Adds a row's scores, and returns its slot.
    #[inline]
    fn add(&self, x: &[f64], scores: &mut [f64]) -> usize {
        let slot = self.slot_of(x[self.input]);
        let values = &self.values[slot * scores.len()..];
        scores.iter_mut().zip(values).for_each(|(score, &value)| *score += f64::from(value));
        slot
    }
    #[inline]
    pub(super) fn slot_of(&self, cell: f64) -> usize {
        let found = |key| self.slots.binary_search_by_key(&key, |&(key, _)| key).ok();
        self.grouping.key(cell).and_then(found).map_or(0, |at| self.slots[at].1 as usize)
    }
}

impl Additive {
    /// The number of curves and factors.
    pub(super) fn terms(&self) -> usize {
        self.curves.len() + self.factors.len()
    }

    pub(super) fn slots(&self) -> usize {
        self.factors.iter().map(|factor| factor.slots.len()).sum()
    }

    /// Writes the scores, and the row's place on each curve and then its slot in each factor.
    #[inline]
    pub(super) fn score(&self, x: &[f64], scores: &mut [f64], places: &mut [f64]) {
        scores.iter_mut().zip(&self.base).for_each(|(score, &base)| *score = base.into());
        let (places, slots) = places.split_at_mut(self.curves.len());
        for (curve, place) in self.curves.iter().zip(places) {
            let value = curve.read(x);
            *place = self::place(&curve.knots, value);
            curve.add(value, *place, scores);
        }
        for (factor, place) in self.factors.iter().zip(slots) {
            *place = factor.add(x, scores) as f64;
        }
    }

    /// The same for some `rows`. The scores go row after row, and the places term after term.
    pub(super) fn score_together(&self, rows: &[&[f64]], scores: &mut [f64], places: &mut [f64]) {
        let (width, mut places) = (self.base.len(), places.chunks_mut(rows.len()));
        scores.iter_mut().zip(self.base.iter().cycle()).for_each(|(score, &base)| *score = base.into());
        for (curve, places) in self.curves.iter().zip(&mut places) {
            places.iter_mut().zip(rows).for_each(|(place, x)| *place = curve.read(x));
            to_places(&curve.knots, places);
            if width == 1 && curve.trends.is_empty() {
                // The usual case, in which the loops over the scores compile away.
                scores
                    .iter_mut()
                    .zip(places)
                    .for_each(|(score, place)| curve.add(0.0, *place, core::slice::from_mut(score)));
            } else {
                scores
                    .chunks_mut(width)
                    .zip(rows)
                    .zip(places)
                    .for_each(|((scores, x), place)| curve.add(curve.read(x), *place, scores));
            }
        }
        for (factor, places) in self.factors.iter().zip(places) {
            scores
                .chunks_mut(width)
                .zip(rows)
                .zip(places)
                .for_each(|((scores, x), place)| *place = factor.add(x, scores) as f64);
        }
    }

    /// Every list of weights. Each holds one weight for each score, again and again.
    pub(super) fn weights(&mut self) -> impl Iterator<Item = &mut Vec<f32>> {
        let curves = self.curves.iter_mut().flat_map(|curve| [&mut curve.values, &mut curve.trends]);
        curves.chain(self.factors.iter_mut().map(|factor| &mut factor.values)).chain([&mut self.base])
    }
}
