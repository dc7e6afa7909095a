//! One fit to the remembered rows: the additive part, then the cuts, then the share of each.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{CellKind, Random, Sample, Shape, Task};
use linalg_core::kernels::{axpy, dot};

use super::additive::Grouping;
use super::backfit::{Stage, Term, Terms, evidence};
use super::boost::{Budget, boost};
use super::ensemble::Ensemble;
use super::features::{self, FEW_LEVELS};
use super::loss::{Link, Loss, Residuals};
use super::online::Online;
use super::table::{Groups, Table};
use super::trust::{Trust, by_row};
use super::{knots, link, noise, trend};

/// A number has √n knots, and at least this many.
const FEWEST_KNOTS: usize = 64;

/// The cuts start from this share of the additive part. They do better with some of its work left to do.
const ADDITIVE_SHARE: f64 = 0.5;

/// The evidence that a time or a column of many levels needs to be kept, and that whole numbers need to be codes.
const LEAST_EVIDENCE: f64 = 6.0;
const EVIDENCE_OF_CODES: f64 = 30.0;

/// For the shift that keeps a total.
const NEWTON_STEPS: usize = 5;

/// What a fit is told.
pub(super) struct Problem<'a> {
    pub shape: Shape,
    pub kinds: &'a [CellKind],
    pub zeros: &'a [f64],
    pub budget: Budget,
    /// The most knots on a curve, curves and factors in all, and slots in all factors.
    pub most_knots: usize,
    pub most_terms: usize,
    pub most_slots: usize,
}

pub(super) struct Fit {
    pub ensemble: Ensemble,
    pub online: Online,
    /// The outputs for each row held out, nearly as if it had not been learnt.
    pub held_out: Vec<f64>,
}

/// Fits `rows`, which are in random order. Those after the first `searched` are held out, as far as they can be.
pub(super) fn fit(problem: &Problem<'_>, rows: &[Sample<'_>], searched: usize, random: &mut Random) -> Fit {
    let (&Problem { shape, kinds, zeros, .. }, count) = (problem, rows.len());
    let loss = match shape.task {
        Task::Classify => Loss::Classes { pinned: shape.outputs <= 2 },
        Task::Regress => Loss::Values(
            zeros.iter().enumerate().map(|(target, &zero)| link::choose(rows, kinds, target, zero)).collect(),
        ),
    };
    if loss.width(shape.outputs) == 0 {
        let ensemble = Ensemble::blank(shape);
        return Fit {
            online: Online::blank(&ensemble),
            ensemble,
            held_out: vec![0.0; (count - searched) * shape.outputs],
        };
    }
    let knots = count.isqrt().clamp(FEWEST_KNOTS, knots::MOST).min(problem.most_knots);
    let table = Table::of(rows, kinds, knots, problem.most_slots);
    let (residuals, base) = Residuals::new(loss.clone(), shape.outputs, rows);
    let first_squares: Vec<_> = residuals.g.chunks(count).map(|g| dot(g, g) + 1e-9).collect();
    let constant = Terms::constant(&table, &base);

    let (mut whole, mut residuals) = constant.clone().fitted(&table, residuals, searched);
    let mut without = whole.clone();
    whole.sweep(&table, &mut residuals, Stage::All, 1.0, count);

    let mut kept = worth_keeping(&table, &whole);
    whole.keep_best(&mut kept, problem.most_terms);
    let columns = features::choose(&table, &whole, &kept, knots, &mut residuals);
    [&mut whole, &mut without].into_iter().for_each(|terms| drop_columns(terms, &table, &kept));
    let [start, shadow_start] =
        [&whole, &without].map(|terms| start_of(terms, &constant, &table, shape.task));
    let mut own_effects = vec![0.0; residuals.scores.len()];
    features::leave_rows_out(&table, &whole, &kept, &mut residuals, ADDITIVE_SHARE, &mut own_effects);
    let mut shadow = Residuals { scores: shadow_start.scores(&table, 0..count), ..residuals.clone() };
    for (scores, effects) in shadow.scores.chunks_mut(count).zip(own_effects.chunks(count)) {
        axpy(1.0, &effects[..searched], &mut scores[..searched]);
    }
    residuals.scores = start.scores(&table, 0..count);
    axpy(1.0, &own_effects, &mut residuals.scores);
    let before = residuals.scores.clone();
    let mut boosted =
        boost([&mut residuals, &mut shadow], &columns, searched, &first_squares, problem.budget, random);

    let both: Vec<_> = shadow.scores.chunks(count).flat_map(|scores| &scores[searched..]).copied().collect();
    let (Trust { cuts, sharpness }, held_out) = Trust::fit(
        &loss,
        shape.outputs,
        &rows[searched..],
        &base,
        &without.scores(&table, searched..count),
        &both,
    );
    let mut terms = start;
    terms.mix(cuts, &whole, 1.0 - cuts);
    terms.mix(sharpness, &constant, 1.0 - sharpness);
    let mut scores = terms.scores(&table, 0..count);
    axpy(cuts * sharpness, &residuals.scores, &mut scores);
    axpy(-cuts * sharpness, &before, &mut scores);
    residuals.scores = scores;
    axpy(cuts * sharpness, &boosted.constants, &mut terms.base);
    let mut additive = terms.to_additive(&table);
    for ((curve, column), terms) in additive
        .curves
        .iter_mut()
        .zip(&table.numbers)
        .zip(&whole.curves)
        .filter(|_| shape.task == Task::Regress)
    {
        trend::add(curve, column, terms, rows, &mut residuals.scores);
    }
    additive
        .base
        .iter_mut()
        .zip(keep_totals(&mut residuals, zeros))
        .for_each(|(base, shift)| *base += shift as f32);
    boosted.forest.values.iter_mut().for_each(|value| *value *= (cuts * sharpness) as f32);
    if cuts == 0.0 {
        (boosted.forest, boosted.curvatures) = Default::default();
    }

    let mut ensemble = Ensemble { loss, additive, forest: boosted.forest, ..Ensemble::blank(shape) };
    ensemble.features = columns.into_iter().map(|column| column.feature).collect();
    ensemble.forest.keep_used(&mut ensemble.features);
    if shape.task == Task::Regress {
        let rows = &rows[..count.min(noise::MOST_ROWS)];
        let mut predictions = vec![0.0; rows.len() * shape.outputs];
        by_row(&ensemble.loss, &residuals.scores, count, &mut predictions, shape.outputs);
        ensemble.noise = noise::fit(rows, kinds, &predictions, problem.most_terms / 4);
    }
    ensemble.set_steps(&residuals);
    let mut online = Online::after(
        &mut ensemble,
        &table,
        &whole,
        &mut residuals,
        rows,
        boosted.curvatures,
        problem.most_slots,
    );
    online.retain(&mut ensemble, &kept);
    ensemble.round();
    Fit { ensemble, online, held_out }
}

/// What the cuts start from: a share of the additive part, but the whole of its lines, which steps follow badly.
/// A value's line in a long-tailed number is not trusted so far.
fn start_of(terms: &Terms, constant: &Terms, table: &Table, task: Task) -> Terms {
    let mut start = terms.clone();
    start.mix(ADDITIVE_SHARE, constant, 1.0 - ADDITIVE_SHARE);
    for (column, terms) in table.numbers.iter().zip(&mut start.curves) {
        for term in terms.iter_mut().filter(|_| task == Task::Classify || !column.has_long_tail) {
            axpy((1.0 - ADDITIVE_SHARE) * term.slope, &column.lines[term.line], &mut term.values);
        }
    }
    start
}

/// For each curve and then each factor, whether it may be in the model. A time or a name is often only a label
/// for its row, so it must show that it bears on the target.
fn worth_keeping(table: &Table, terms: &Terms) -> Vec<bool> {
    let curves = table
        .numbers
        .iter()
        .zip(&terms.curves)
        .map(|(column, terms)| !column.is_time || evidence(terms) > LEAST_EVIDENCE);
    let is_kept = |(column, own): (&Groups, &Vec<Term>)| match column.factor.grouping {
        // Codes say far more than any curve through them does.
        Grouping::Code => {
            let curves = table
                .numbers
                .iter()
                .zip(&terms.curves)
                .filter(|(numbers, _)| numbers.curve.input == column.factor.input);
            evidence(own) > curves.map(|(_, terms)| evidence(terms)).fold(EVIDENCE_OF_CODES, f64::max)
        }
        Grouping::Level | Grouping::Blank => column.keys <= FEW_LEVELS || evidence(own) > LEAST_EVIDENCE,
    };
    let factors = table.groups.iter().zip(&terms.factors).map(is_kept);
    curves.chain(factors).collect()
}

/// Moves the mean effect of each column that is not `kept` into the constant.
fn drop_columns(terms: &mut Terms, table: &Table, kept: &[bool]) {
    let counts =
        table.numbers.iter().map(|_| None).chain(table.groups.iter().map(|column| Some(&column.sizes)));
    for ((column, sizes), _) in
        terms.curves.iter_mut().chain(&mut terms.factors).zip(counts).zip(kept).filter(|(_, kept)| !**kept)
    {
        for (term, base) in column.iter_mut().zip(&mut terms.base) {
            let size = |at: usize| sizes.map_or(1.0, |sizes| f64::from(sizes[at]));
            let (total, count) =
                term.values.iter().enumerate().fold((0.0, 0.0), |(total, count), (at, value)| {
                    (total + size(at) * value, count + size(at))
                });
            *base += total / count;
            term.values.fill(0.0);
            term.slope = 0.0;
        }
    }
}

/// Shifts each score so that the predictions add up to the targets, and returns the shifts. A target that is never
/// below its zero will not be predicted below that either.
fn keep_totals(residuals: &mut Residuals, zeros: &[f64]) -> Vec<f64> {
    residuals.refresh();
    let shift = |score: usize| {
        let rows = score * residuals.rows..(score + 1) * residuals.rows;
        if let Loss::Values(links) = &residuals.loss
            && let Link::Log { .. } = links[score]
        {
            let means: Vec<_> = residuals.scores[rows.clone()]
                .iter()
                .map(|&f| links[score].scaled(links[score].value(f)))
                .collect();
            return (dot(&residuals.targets[rows], &residuals.weights) / dot(&means, &residuals.weights))
                .ln();
        }
        if let Loss::Values(links) = &residuals.loss {
            let (targets, scores, weights) =
                (&residuals.targets[rows.clone()], &residuals.scores[rows], &residuals.weights);
            let floor = Some(links[score].scaled(zeros[score]))
                .filter(|floor| targets.iter().all(|y| y >= floor))
                .unwrap_or(f64::MIN);
            // Newton's method, on a function that is convex and linear in pieces.
            let step = |shift: f64, _| {
                let (total, slope) = scores.iter().zip(weights).fold((0.0, 0.0), |(total, slope), (f, w)| {
                    (total + w * (f + shift).max(floor), slope + w * f64::from(f + shift > floor))
                });
                shift + (dot(targets, weights) - total) / slope.max(1.0)
            };
            return (0..NEWTON_STEPS).fold(0.0, step);
        }
        residuals.g[rows.clone()].iter().sum::<f64>() / (residuals.h[rows].iter().sum::<f64>() + 1.0)
    };
    let shifts: Vec<_> =
        (0..residuals.width).map(shift).map(|shift| if shift.is_finite() { shift } else { 0.0 }).collect();
    for (scores, shift) in residuals.scores.chunks_mut(residuals.rows).zip(&shifts) {
        scores.iter_mut().for_each(|score| *score += shift);
    }
    residuals.refresh();
    shifts
}
