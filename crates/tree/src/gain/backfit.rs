//! Fitting the additive part, one column at a time (Hastie and Tibshirani 1990).
//!
//! Each column's prior variance is the one of best marginal likelihood, so a useless column vanishes by itself.

use core::ops::{Range, RangeInclusive};

use learner::Task;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::kernels::dot;

use super::additive::{Additive, Curve, Factor, Measure};
use super::loss::Residuals;
use super::smoother::{Posterior, Sums};
use super::table::{Groups, Numbers, Table};

/// The first sweeps take short steps, so that the first columns do not take what is the later ones'.
const FIRST_STEPS: [f64; 3] = [0.3, 0.6, 0.9];
/// Up to this many more follow, while each leaves less than this share of the loss.
const MOST_SWEEPS: usize = 8;
const PAYS: f64 = 0.92;
/// With this many numbers, their lines are settled first. Each curve would otherwise bend to the others' errors.
const MANY_NUMBERS: usize = 50;
const LINE_STEPS: [f64; 2] = [0.3, 0.7];

/// The prior variances are half decades from 10⁻⁵, numbered up to this.
const LAST_PRIOR: usize = 13;

fn variance(prior: usize) -> f64 {
    1e-5 * 10_f64.sqrt().powi(prior as i32)
}

/// One score's weights for one column.
#[derive(Clone)]
pub(super) struct Term {
    pub values: Vec<f64>,
    /// Twice the log of how much likelier the rows are with the column than without.
    pub evidence: f64,
    /// For a curve, by how much less that is than its fit would say: the price of its bends.
    pub complexity: f64,
    /// For a curve, which of its lines it follows, and how steeply.
    pub line: usize,
    pub slope: f64,
    prior: Option<usize>,
}

impl Term {
    /// After the first sweep, a prior moves by at most a decade.
    fn priors(&self) -> RangeInclusive<usize> {
        self.prior.map_or(0..=LAST_PRIOR, |prior| prior.saturating_sub(2)..=LAST_PRIOR.min(prior + 2))
    }

    /// Returns the changes, none longer than `longest`.
    fn move_towards(&mut self, best: impl IntoIterator<Item = f64>, share: f64, longest: f64) -> Vec<f64> {
        let step = |(value, best): (&mut f64, f64)| {
            let change = (share * (best - *value)).clamp(-longest, longest);
            *value += change;
            change
        };
        self.values.iter_mut().zip(best).map(step).collect()
    }

    pub fn variance(&self) -> f64 {
        variance(self.prior.unwrap_or(0))
    }
}

/// What a sweep may move. A time's own curve can mimic its calendar's, and the day of the year can mimic a
/// trend. So one of the two is given a start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Straight lines in the numbers and times.
    Lines,
    /// All but the bends in a time.
    Calendar,
    /// All but the day of the year.
    History,
    All,
}

/// The weights of an additive model of a [`Table`].
#[derive(Clone)]
pub(super) struct Terms {
    pub base: Vec<f64>,
    /// For each column, a term for each score.
    pub curves: Vec<Vec<Term>>,
    pub factors: Vec<Vec<Term>>,
}

impl Terms {
    /// The model that is `base` everywhere.
    pub fn constant(table: &Table, base: &[f64]) -> Self {
        let terms = |length| {
            vec![
                Term {
                    values: vec![0.0; length],
                    evidence: 0.0,
                    complexity: 0.0,
                    line: 1,
                    slope: 0.0,
                    prior: None
                };
                base.len()
            ]
        };
        Self {
            curves: table.numbers.iter().map(|column| terms(column.ranks.len())).collect(),
            factors: table.groups.iter().map(|column| terms(column.sizes.len())).collect(),
            base: base.to_vec(),
        }
    }

    /// Moves each term this `share` of the way to its best on the first `rows` rows. The scores of all rows follow.
    /// Returns the share of `Σ g²` that is left.
    pub fn sweep(
        &mut self,
        table: &Table,
        residuals: &mut Residuals,
        stage: Stage,
        share: f64,
        rows: usize,
    ) -> f64 {
        /// The scores of several classes all move at once, and would overshoot together.
        const SEVERAL_CLASSES: f64 = 0.7;
        let is_coupled = residuals.loss.task() == Task::Classify && residuals.width > 1;
        let share = if is_coupled { SEVERAL_CLASSES * share } else { share };
        let squares = |residuals: &Residuals| {
            residuals.g.chunks(residuals.rows).map(|g| dot(&g[..rows], &g[..rows])).sum::<f64>()
        };
        let before = squares(residuals);
        // Among many numbers, some would bend by luck alone.
        let count = table.numbers.len();
        let bend_price = if count >= MANY_NUMBERS { 2.0 * (count as f64).ln() } else { 0.0 };
        for (column, terms) in table.numbers.iter().zip(&mut self.curves) {
            let is_straight = match (stage, column.curve.measure) {
                (Stage::Lines, Measure::Value) => true,
                (Stage::Lines, _) | (Stage::History, Measure::DayOfYear) => continue,
                (Stage::Calendar, Measure::Value) => column.is_time,
                _ => false,
            };
            for (score, term) in terms.iter_mut().enumerate() {
                // A time is not held back, or its calendar would take what is its own.
                let share = if column.is_time && column.curve.measure == Measure::Value && !is_coupled {
                    1.0
                } else {
                    share
                };
                move_curve(column, term, residuals, score, (!is_straight).then_some(bend_price), share, rows);
            }
            residuals.refresh();
        }
        for (column, terms) in table.groups.iter().zip(&mut self.factors).filter(|_| stage != Stage::Lines) {
            for (score, term) in terms.iter_mut().enumerate() {
                self.base[score] += move_factor(column, term, residuals, score, share, rows);
            }
            residuals.refresh();
        }
        squares(residuals) / before
    }

    /// The fit to the first `rows` rows, and its residuals.
    pub fn fitted(self, table: &Table, residuals: Residuals, rows: usize) -> (Self, Residuals) {
        let has =
            |measure| table.numbers.iter().any(|column| column.is_time && column.curve.measure == measure);
        let fit = |first: Stage| {
            let (mut terms, mut residuals) = (self.clone(), residuals.clone());
            let mut sweep = |stage, share| terms.sweep(table, &mut residuals, stage, share, rows);
            if table.numbers.len() >= MANY_NUMBERS {
                (0..MOST_SWEEPS).all(|done| sweep(Stage::Lines, LINE_STEPS[done.min(1)]) < PAYS);
            }
            let [.., left] = FIRST_STEPS.map(|share| sweep(first, share));
            if left < PAYS || has(Measure::Value) {
                (0..MOST_SWEEPS).all(|_| sweep(Stage::All, 1.0) < PAYS);
            }
            (terms, residuals)
        };
        // Minus twice the log of the marginal likelihood, up to what two such fits have in common.
        let cost = |(terms, residuals): &(Self, Residuals)| {
            let misfit: f64 =
                (0..residuals.width).map(|score| rows as f64 * residuals.dispersion(score, rows).ln()).sum();
            misfit + terms.curves.iter().flatten().map(|term| term.complexity).sum::<f64>()
        };
        let seasonal = fit(Stage::Calendar);
        // Only values go on beyond their range, where the two readings differ.
        let historical =
            (has(Measure::DayOfYear) && residuals.loss.task() == Task::Regress).then(|| fit(Stage::History));
        historical.filter(|historical| cost(historical) < cost(&seasonal)).unwrap_or(seasonal)
    }

    /// Leaves no more than `most` of the columns `kept`: those with the most evidence.
    pub fn keep_best(&self, kept: &mut [bool], most: usize) {
        let mut ranked: Vec<_> = self
            .curves
            .iter()
            .chain(&self.factors)
            .map(|terms| evidence(terms))
            .zip(kept)
            .filter(|(_, kept)| **kept)
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().skip(most).for_each(|(_, kept)| *kept = false);
    }

    /// `self ← own · self + theirs · other`.
    pub fn mix(&mut self, own: f64, other: &Self, theirs: f64) {
        let mix = |ours: &mut [f64], others: &[f64]| {
            ours.iter_mut().zip(others).for_each(|(a, b)| *a = own * *a + theirs * b)
        };
        mix(&mut self.base, &other.base);
        let pairs = self
            .curves
            .iter_mut()
            .chain(&mut self.factors)
            .flatten()
            .zip(other.curves.iter().chain(&other.factors).flatten());
        pairs.for_each(|(ours, others)| mix(&mut ours.values, &others.values));
    }

    /// The scores of some rows: all of them for one score, and then for the next.
    pub fn scores(&self, table: &Table, rows: Range<usize>) -> Vec<f64> {
        let mut all: Vec<_> =
            self.base.iter().flat_map(|&base| core::iter::repeat_n(base, rows.len())).collect();
        for (score, scores) in all.chunks_mut(rows.len().max(1)).enumerate() {
            for (column, terms) in table.numbers.iter().zip(&self.curves) {
                add_curve(&terms[score].values, &column.places[rows.clone()], scores);
            }
            for (column, terms) in table.groups.iter().zip(&self.factors) {
                add_factor(&terms[score].values, &column.slots[rows.clone()], scores);
            }
        }
        all
    }

    pub fn to_additive(&self, table: &Table) -> Additive {
        let interleaved = |terms: &[Term]| {
            let length = terms.first().map_or(0, |term| term.values.len());
            (0..length).flat_map(|at| terms.iter().map(move |term| term.values[at] as f32)).collect()
        };
        let (curves, factors) =
            (table.numbers.iter().zip(&self.curves), table.groups.iter().zip(&self.factors));
        Additive {
            base: self.base.iter().map(|&base| base as f32).collect(),
            curves: curves
                .map(|(column, terms)| Curve { values: interleaved(terms), ..column.curve.clone() })
                .collect(),
            factors: factors
                .map(|(column, terms)| Factor { values: interleaved(terms), ..column.factor.clone() })
                .collect(),
        }
    }
}

/// The most evidence that any score has for a column.
pub(super) fn evidence(terms: &[Term]) -> f64 {
    terms.iter().map(|term| term.evidence).fold(f64::MIN, f64::max)
}

fn add_curve(values: &[f64], places: &[f32], scores: &mut [f64]) {
    let mut padded = [0.0; 257];
    padded[..values.len()].copy_from_slice(values);
    for (score, &place) in scores.iter_mut().zip(places) {
        let knot = usize::from(place as u8);
        *score += padded[knot] + f64::from(place - knot as f32) * (padded[knot + 1] - padded[knot]);
    }
}

fn add_factor(values: &[f64], slots: &[u32], scores: &mut [f64]) {
    scores.iter_mut().zip(slots).for_each(|(score, &slot)| *score += values[slot as usize]);
}

/// A curve bends only for more evidence than the `bend_price`, and not at all without one.
fn move_curve(
    column: &Numbers,
    term: &mut Term,
    residuals: &mut Residuals,
    score: usize,
    bend_price: Option<f64>,
    share: f64,
    rows: usize,
) {
    let (precision, longest) = (residuals.dispersion(score, rows).recip(), residuals.longest_step(score));
    let (knots, (g, h, scores)) = (column.ranks.len(), residuals.of(score));
    // For each knot, over the rows that lie a share t of the way to the next: Σh, Σht, Σht², Σg and Σgt.
    let mut spans = [[0.0; 5]; 256];
    for ((&place, &g), &h) in column.places[..rows].iter().zip(g).zip(h) {
        let knot = place as u8;
        let (t, sums) = (f64::from(place - f32::from(knot)), &mut spans[usize::from(knot)]);
        *sums = [sums[0] + h, sums[1] + h * t, sums[2] + h * t * t, sums[3] + g, sums[4] + g * t];
    }
    for &row in column.blanks.iter().take_while(|&&row| row < rows) {
        let sums = &mut spans[column.curve.blank];
        (sums[0], sums[3]) = ((sums[0] - h[row]).max(sums[1]), sums[3] - g[row]);
    }
    let mut sums =
        Sums { diagonal: vec![0.0; knots + 1], beside: vec![0.0; knots], moments: vec![0.0; knots + 1] };
    for (knot, span) in spans[..knots].iter().enumerate() {
        let [h, ht, htt, g, gt] = span.map(|sum| sum * precision);
        sums.diagonal[knot] += h - 2.0 * ht + htt;
        sums.moments[knot] += g - gt;
        (sums.diagonal[knot + 1], sums.beside[knot], sums.moments[knot + 1]) = (htt, ht - htt, gt);
    }
    sums.diagonal.pop();
    sums.beside.pop();
    sums.moments = sums.times(&term.values).iter().zip(&sums.moments).map(|(own, rest)| own + rest).collect();

    // The walk's steps are half by rank and half by knot.
    let steps: Vec<_> =
        column.ranks.windows(2).map(|pair| (pair[1] - pair[0]).midpoint(1.0 / (knots - 1) as f64)).collect();
    let solve =
        |prior: usize, line: usize| (sums.solve(variance(prior), &steps, &column.lines[line]), prior, line);
    let likelier = |a: &(Posterior, usize, usize), b: &(Posterior, usize, usize)| {
        let [a, b] =
            [a, b].map(|(fit, prior, _)| fit.evidence - bend_price.filter(|_| *prior > 0).unwrap_or(0.0));
        a.total_cmp(&b)
    };
    let best = term
        .priors()
        .filter(|&prior| prior > 0 && bend_price.is_some())
        .chain([0])
        .map(|prior| solve(prior, term.line))
        .max_by(likelier);
    let others = best
        .iter()
        .flat_map(|&(_, prior, line)| [prior, 0].map(|prior| solve(prior, 1 - line)))
        .max_by(likelier)
        .filter(|_| !column.has_long_tail);
    let Some((best, prior, line)) =
        others.into_iter().chain(best).max_by(likelier).filter(|best| best.0.evidence.is_finite())
    else {
        return;
    };

    term.complexity =
        2.0 * dot(&best.values, &sums.moments) - dot(&best.values, &sums.times(&best.values)) - best.evidence;
    add_curve(&term.move_towards(best.values, share, longest), &column.places, scores);
    (term.prior, term.line, term.slope, term.evidence) = (
        bend_price.and(Some(prior)).filter(|&prior| prior > 0 || bend_price == Some(0.0)),
        line,
        best.slope,
        best.evidence - sums.flat_evidence(),
    );
}

/// For each slot, `Σ h` and `Σ h r` over the dispersion. r is the working response less its mean, which is returned too.
pub(super) fn slot_sums(
    column: &Groups,
    term: &Term,
    g: &[f64],
    h: &[f64],
    precision: f64,
) -> (Vec<[f64; 2]>, f64) {
    let mut sums = vec![[0.0; 2]; term.values.len()];
    for ((&slot, g), h) in column.slots.iter().zip(g).zip(h) {
        let sums = &mut sums[slot as usize];
        *sums = [sums[0] + h, sums[1] + g];
    }
    sums.iter_mut()
        .zip(&term.values)
        .for_each(|([h, g], value)| (*h, *g) = (*h * precision, (*g + *h * value) * precision));
    let mean = sums.iter().map(|[_, moment]| moment).sum::<f64>() / sums.iter().map(|[h, _]| h).sum::<f64>();
    sums.iter_mut().for_each(|[h, moment]| *moment -= mean * *h);
    (sums, mean)
}

/// `w = Σ h r / (Σ h + 1/v)` for each slot. Returns the change in the constant.
fn move_factor(
    column: &Groups,
    term: &mut Term,
    residuals: &mut Residuals,
    score: usize,
    share: f64,
    rows: usize,
) -> f64 {
    let (precision, longest) = (residuals.dispersion(score, rows).recip(), residuals.longest_step(score));
    let (g, h, scores) = residuals.of(score);
    let (sums, mean) = slot_sums(column, term, &g[..rows], h, precision);
    let evidence = |variance: f64| {
        // One logarithm serves a product of several.
        let of = |slots: &[[f64; 2]]| {
            let (fit, volume) = slots.iter().fold((0.0, 1.0), |(fit, volume), [h, moment]| {
                (fit + moment * moment * variance / (1.0 + h * variance), volume * (1.0 + h * variance))
            });
            fit - f64::ln(volume)
        };
        sums.chunks(8).map(of).sum::<f64>()
    };
    let best =
        term.priors().map(|prior| (evidence(variance(prior)), prior)).max_by(|a, b| a.0.total_cmp(&b.0));
    let Some((evidence, prior)) = best.filter(|best| best.0.is_finite()) else { return 0.0 };
    (term.prior, term.evidence) = (Some(prior), evidence);

    let best = |[h, moment]: &[f64; 2]| moment / (h + variance(prior).recip());
    let drift =
        sums.iter().map(|sums| sums[0] * best(sums)).sum::<f64>() / sums.iter().map(|[h, _]| h).sum::<f64>();
    let shift = (share * (mean - drift)).clamp(-longest, longest);
    let mut changes = term.move_towards(sums.iter().map(best), share, longest);
    changes.iter_mut().for_each(|change| *change += shift);
    add_factor(&changes, &column.slots, scores);
    shift
}
