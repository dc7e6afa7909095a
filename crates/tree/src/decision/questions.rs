//! What a tree may ask of a row, with each row's answer as a bin.

use learner::cells::is_rare_level;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Part, Side, Test};
use learner::{CellKind, Sample, Target};
use metacog::revision::Evidence;

use crate::gain::knots;

const KNOTS: usize = 96;
/// Only the commonest levels can be asked for, as a bin's number is a byte.
const MOST_LEVELS: usize = 254;

pub(super) struct Questions {
    pub columns: Vec<Column>,
    pub classes: Vec<usize>,
    pub outputs: usize,
    /// Their mean is 1.
    pub weights: Vec<f64>,
}

/// One part of one cell.
pub(super) struct Column {
    input: usize,
    part: Part,
    pub is_ordered: bool,
    /// The knots or the levels, in ascending order. Each has a bin. Then come blanks, and then rare levels.
    pub marks: Vec<f64>,
    /// The edge between each knot and the next.
    edges: Vec<f64>,
    pub bins: Vec<u8>,
    has_blanks: bool,
    has_rare: bool,
}

/// Which bins go to the first side.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Cut {
    /// Those up to this one, and blanks if so.
    UpTo(usize, bool),
    /// This one alone.
    Only(usize),
}

impl Questions {
    pub fn of(Evidence { shape, kinds, .. }: Evidence<'_>, rows: &[Sample<'_>]) -> Self {
        let parts = |(input, &kind): (usize, &CellKind)| {
            Part::searched(kind).iter().map(move |&part| Column::of(rows, input, part, kind))
        };
        let mean = rows.iter().map(|row| row.weight).sum::<f64>() / rows.len() as f64;
        Self {
            columns: kinds.iter().enumerate().flat_map(parts).collect(),
            classes: rows
                .iter()
                .map(|row| if let Target::Class(class) = row.y { class } else { 0 })
                .collect(),
            outputs: shape.outputs,
            weights: rows.iter().map(|row| row.weight / mean).collect(),
        }
    }
}

impl Column {
    fn of(rows: &[Sample<'_>], input: usize, part: Part, kind: CellKind) -> Self {
        let values = Vec::from_iter(rows.iter().map(|row| part.of(row.x[input]) + 0.0));
        let mut sorted: Vec<_> = values.iter().copied().filter(|value| !value.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let is_ordered = kind != CellKind::Level && part != Part::Weekday;
        let marks = if is_ordered { knots::choose(&sorted, KNOTS) } else { common_levels(&sorted) };
        let edge = |pair: &[f64]| {
            let third = pair[1] / 3.0 - pair[0] / 3.0;
            let middle = knots::roundest(pair[0] + third, pair[1] - third).filter(|&middle| middle > pair[0]);
            // Between whole numbers, the next one says it best.
            if pair[1] - pair[0] == 1.0 && sorted.iter().take(50).all(|value| value.fract() == 0.0) {
                pair[1]
            } else {
                middle.unwrap_or(pair[1])
            }
        };
        let edges = Vec::from_iter(marks.windows(2).filter(|_| is_ordered).map(edge));
        let bin = |&value: &f64| match value {
            _ if value.is_nan() => marks.len(),
            _ if is_ordered => edges.partition_point(|&edge| edge <= value),
            _ => marks.binary_search_by(|mark| mark.total_cmp(&value)).unwrap_or(marks.len() + 1),
        };
        let bins = Vec::from_iter(values.iter().map(|value| bin(value) as u8));
        let has_rare = bins.iter().any(|&bin| usize::from(bin) > marks.len());
        Self {
            input,
            part,
            is_ordered,
            marks,
            edges,
            bins,
            has_blanks: sorted.len() < values.len(),
            has_rare,
        }
    }

    pub fn is_first(&self, cut: Cut, bin: usize) -> bool {
        match cut {
            Cut::UpTo(last, with_blanks) => bin <= last || (with_blanks && bin == self.marks.len()),
            Cut::Only(own) => bin == own,
        }
    }

    /// The words for each side of a cut.
    pub fn tests(&self, cut: Cut) -> [Test; 2] {
        let only = |bin: usize, negated| Check::Among {
            values: self.marks.get(bin).copied().into_iter().collect(),
            blank: bin == self.marks.len(),
            negated,
        };
        let checks =
            match cut {
                Cut::UpTo(last, with_blanks) => [(Side::Below, with_blanks), (Side::AtLeast, !with_blanks)]
                    .map(|(side, blanks)| Check::Edge {
                        side,
                        at: self.edges[last],
                        width: 0.0,
                        or_blank: blanks && self.has_blanks,
                    }),
                Cut::Only(bin) if self.marks.len() == 2 && !self.has_blanks && !self.has_rare => {
                    [only(bin, false), only(1 - bin, false)]
                }
                Cut::Only(bin) => [only(bin, false), only(bin, true)],
            };
        checks.map(|check| Test { input: self.input, part: self.part, check, floor: 0.0 })
    }
}

fn common_levels(sorted: &[f64]) -> Vec<f64> {
    let mut runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();
    let levels = runs.len();
    runs.retain(|run| run[0] >= 0.0 && !is_rare_level(run.len(), levels));
    runs.sort_by_key(|run| core::cmp::Reverse(run.len()));
    let mut marks: Vec<_> = runs.iter().take(MOST_LEVELS).map(|run| run[0]).collect();
    marks.sort_unstable_by(f64::total_cmp);
    marks
}
