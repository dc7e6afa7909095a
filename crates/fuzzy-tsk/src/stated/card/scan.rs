//! The test on each feature that best splits the residuals where a parent rule fires, from histograms.
//!
//! A test with fits u, under a parent that fires p, gains `(Σ p g (u − ū))² / 2 (Σ p² h (u − ū)² + ridge)` for each score.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Side, Test};
use linalg_core::dense::Matrix;
use linalg_core::per_row::vectorised;

use super::super::table::Feature;
use super::super::{LONGEST_LIST, ranked};
use super::{Search, TRUTH};

/// The spans of the ramps that are tried, in bins. Tuning finds those between.
const SPANS: u64 = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 7 | 1 << 11 | 1 << 16 | 1 << 22 | 1 << 28;
/// Rows where the parent fires less are passed over.
const FAINT: f64 = 0.01;

/// A test, and its gain in nats less its own price.
pub(super) struct Idea {
    pub gain: f64,
    pub test: Test,
}

/// A feature's sums by bin: the parent's firing, that on the rows which it covers, and then g and h for each score.
struct Sums<'a> {
    bins: &'a [f64],
    total: &'a [f64],
    scores: usize,
    ridge: f64,
    variance: f64,
    least: f64,
    /// Whether the parent fires nearly everywhere, so that a test and its opposite are one idea.
    is_root: bool,
}

impl Sums<'_> {
    #[inline(always)]
    fn bin(&self, bin: usize) -> &[f64] {
        &self.bins[bin * self.total.len()..][..self.total.len()]
    }

    /// From `Σ p g u`, `Σ p² h u` and `Σ p² h u²` for one score.
    #[inline(always)]
    fn gain(&self, score: usize, [slope, weight, square]: [f64; 3]) -> f64 {
        let mean = weight / (self.total[3 + 2 * score] + 1e-9);
        let spread = (square - mean * weight).max(0.0) + self.ridge;
        (slope - mean * self.total[2 + 2 * score]).powi(2) / (2.0 * self.variance * spread)
    }

    /// The best rising and the best falling ramp.
    #[inline(always)]
    fn ramps(&self, feature: &Feature, prices: &[f64]) -> [Option<Idea>; 2] {
        let (marks, width) = (&feature.marks, self.total.len());
        let (blanks, mut best) = (self.bin(marks.len()), [(0.0, 0, 0, false); 2]);
        // What lies in each bin and those above it.
        let mut above = self.bins[..marks.len() * width].to_vec();
        (0..above.len().saturating_sub(width)).rev().for_each(|at| above[at] += above[at + width]);
        let mut slope = vec![[0.0; 3]; self.scores];
        for first in 0..marks.len().saturating_sub(1) {
            slope.fill([0.0; 3]);
            for last in first + 1..marks.len() {
                let run = marks[last] - marks[first];
                if SPANS >> (last - first) & 1 == 1 || last + 1 == marks.len() {
                    let (rise, top) = (run.recip(), &above[last * width..][..width]);
                    for with_blanks in [false, true].into_iter().take(1 + usize::from(blanks[0] > 0.0)) {
                        let (mut gain, blank) = (-prices[last - first], f64::from(with_blanks));
                        for (score, on_slope) in slope.iter().enumerate() {
                            let [g, h] =
                                [2, 3].map(|at| top[at + 2 * score] + blank * blanks[at + 2 * score]);
                            let sums = [
                                g + rise * on_slope[0],
                                h + rise * on_slope[1],
                                h + rise * (rise * on_slope[2]),
                            ];
                            gain += self.gain(score, sums);
                        }
                        if gain > best[0].0 || gain > best[1].0 {
                            let are_true = self.are_true(marks, first, last, blank);
                            for (best, _) in best
                                .iter_mut()
                                .zip(are_true)
                                .filter(|(best, is_true)| *is_true && gain > best.0)
                            {
                                *best = (gain, first, last, with_blanks);
                            }
                        }
                    }
                }
                for (on_slope, &[g, h]) in slope.iter_mut().zip(self.bin(last)[2..].as_chunks().0) {
                    *on_slope = [on_slope[0] + g * run, on_slope[1] + h * run, on_slope[2] + h * run * run];
                }
            }
        }
        [Side::AtLeast, Side::Below].map(|side| {
            let (gain, first, last, with_blanks) = best[side as usize];
            let or_blank = blanks[0] > 0.0 && with_blanks == (side == Side::AtLeast);
            let edge = || Check::Edge {
                side,
                at: marks[first].midpoint(marks[last]),
                width: (marks[last] - marks[first]) / 2.0,
                or_blank,
            };
            (gain > 0.0).then(|| Idea { gain, test: feature.test(edge()) })
        })
    }

    /// Whether enough of the rising ramp's firing falls where its words hold, and of the falling one's.
    #[inline(always)]
    fn are_true(&self, marks: &[f64], first: usize, last: usize, blank: f64) -> [bool; 2] {
        let (rise, blanks) = ((marks[last] - marks[first]).recip(), self.bin(marks.len()));
        let (mut fired, mut up, mut down) = (blank * blanks[0], blank * blanks[1], (1.0 - blank) * blanks[1]);
        for (bin, mark) in marks.iter().enumerate() {
            let (fit, sums) = ((rise * (mark - marks[first])).clamp(0.0, 1.0), self.bin(bin));
            fired += fit * sums[0];
            if fit >= 0.5 { up += fit * sums[1] } else { down += (1.0 - fit) * sums[1] }
        }
        // Narrowing can mend a small shortfall.
        let needed = |fired: f64| self.least.max((TRUTH - 0.05) * fired);
        let sides = [up >= needed(fired), down >= needed(self.total[0] - fired)];
        if self.is_root { [sides[0] && sides[1]; 2] } else { sides }
    }

    /// The best list of the `bins`, taken from either end of their order by residual.
    fn list(&self, bins: &[usize], price: impl Fn(usize) -> f64) -> Option<(f64, Vec<usize>)> {
        let (mut best, mut sums) = (None, vec![0.0; self.total.len()]);
        for (lead, is_tempered) in (0..self.scores).flat_map(|lead| [(lead, false), (lead, true)]) {
            let (g, h) = (2 + 2 * lead, 3 + 2 * lead);
            let mean = self.total[g] / (self.total[h] + 1e-9);
            let effect = |&bin: &usize| {
                let (sums, weight) = (self.bin(bin), self.bin(bin)[h] + 3.0 * self.ridge);
                (sums[g] - mean * sums[h]) / if is_tempered { weight.sqrt() } else { weight }
            };
            let mut order: Vec<_> = ranked(bins.iter().map(effect)).into_iter().map(|at| bins[at]).collect();
            for _ in 0..2 {
                order.reverse();
                sums.fill(0.0);
                for length in 1..=LONGEST_LIST.min(bins.len().max(2) - 1).min(bins.len()) {
                    sums.iter_mut().zip(self.bin(order[length - 1])).for_each(|(sum, own)| *sum += own);
                    let gain = |score| {
                        self.gain(score, [sums[2 + 2 * score], sums[3 + 2 * score], sums[3 + 2 * score]])
                    };
                    let gain = (0..self.scores).map(gain).sum::<f64>() - price(length);
                    let is_wide = sums[0] >= self.least && self.total[0] - sums[0] >= self.least;
                    if is_wide && gain > best.as_ref().map_or(0.0, |(most, _)| *most) {
                        best = Some((gain, order[..length].to_vec()));
                    }
                }
            }
        }
        best
    }
}

impl Search<'_> {
    /// For each of the `features`, the best tests to add to `parent`, if any gains. `residuals` take the place of the card's own.
    pub(super) fn scan(&self, parent: &[Test], residuals: &Matrix, features: &[usize]) -> Vec<Vec<Idea>> {
        let (table, card, scores) = (self.rows.table, &self.card, self.rows.scores());
        let [firings, holds] = [false, true].map(|crisp| table.firings(parent, crisp, self.rows.span));
        let rows: Vec<_> = (0..firings.len() as u32).filter(|&row| firings[row as usize] > FAINT).collect();
        let groups = (2 + 2 * scores).div_ceil(4);
        let (mut entries, mut total) = (vec![[0.0; 4]; rows.len() * groups], vec![0.0; 4 * groups]);
        for (entry, row) in
            entries.as_flattened_mut().chunks_mut(4 * groups).zip(rows.iter().map(|&row| row as usize))
        {
            let firing = firings[row];
            (entry[0], entry[1]) = (firing, firing * holds[row]);
            for score in 0..scores {
                entry[2 + 2 * score] = firing * residuals.row(score)[row];
                entry[3 + 2 * score] = firing * firing * card.curvatures.row(score)[row];
            }
            total.iter_mut().zip(entry).for_each(|(total, own)| *total += *own);
        }
        let (mut histogram, is_root) = (Vec::new(), total[0] > 0.9 * self.rows.count);
        let ideas = |&position: &usize| {
            let feature = &table.features[position];
            let siblings = || parent.iter().filter(|test| table.position(test) == position);
            if total[0] < 2.0 * table.least
                || siblings().any(|test| !matches!(test.check, Check::Edge { .. }))
            {
                return Vec::new();
            }
            vectorised(
                #[inline(always)]
                || feature.histogram(&rows, &entries, groups, &mut histogram),
            );
            let (bins, least, variance) = (histogram.as_flattened(), table.least, card.variance);
            let sums = Sums { bins, total: &total, scores, ridge: self.ridge(), variance, least, is_root };
            let first = if feature.is_ordered { feature.marks.len() } else { 0 };
            let bins: Vec<_> = (first..feature.marks.len() + usize::from(feature.has_blanks)).collect();
            let list = sums
                .list(&bins, |length| self.list_price(feature, length))
                .filter(|_| siblings().count() == 0);
            let sides = list.iter().flat_map(|(gain, bins)| {
                [false, true].map(|not| Idea { gain: *gain, test: feature.among(bins, not) })
            });
            let mut ideas: Vec<_> = sides.collect();
            if feature.is_ordered {
                let prices: Vec<_> =
                    (0..feature.marks.len()).map(|span| self.ramp_price(feature, span as f64)).collect();
                let is_new = |idea: &Idea| siblings().all(|test| !super::same_side(test, &idea.test));
                let ramps = vectorised(
                    #[inline(always)]
                    || sums.ramps(feature, &prices),
                );
                ideas.extend(ramps.into_iter().flatten().filter(is_new));
            }
            ideas
        };
        features.iter().map(ideas).collect()
    }
}
