//! One fit to the remembered rows: the additive part, then the cuts, then the share of each.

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
use super::{link, noise, trend};
use crate::t;

/// A number has √n knots, within these bounds.
const KNOTS: (usize, usize) = (64, 200);

/// The cuts start from this share of the additive part. They do better with some of its work left to do.
const ADDITIVE_SHARE: f64 = 0.5;

/// The evidence that a time, or a column of many levels or codes, needs to be kept.
const LEAST_EVIDENCE: f64 = 6.0;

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
    let knots = ((t("knotscale", 1.0) * (count as f64).sqrt()) as usize)
        .clamp(t("knots", KNOTS.0 as f64) as usize, KNOTS.1)
        .min(problem.most_knots);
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
    let share = t("share", ADDITIVE_SHARE);
    let start_of = |terms: &Terms| {
        let mut start = terms.clone();
        start.mix(share, &constant, 1.0 - share);
        let extra = t("line", 1.0) * (1.0 - share);
        for (column, terms) in table
            .numbers
            .iter()
            .zip(&mut start.curves)
            .filter(|(column, _)| shape.task == Task::Classify || column.long_tails == [false; 2])
        {
            terms
                .iter_mut()
                .for_each(|term| axpy(extra * term.slope, &column.lines[term.line], &mut term.values));
        }
        start
    };
    let start = start_of(&whole);
    let mut scores = start.scores(&table, 0..count);
    let plain = scores.clone();
    features::leave_rows_out(&table, &whole, &kept, &mut residuals, share, &mut scores);
    residuals.scores.clone_from(&scores);
    let mut shadow = Residuals { scores: start_of(&without).scores(&table, 0..count), ..residuals.clone() };
    for at in (0..scores.len()).filter(|at| at % count < searched) {
        shadow.scores[at] += scores[at] - plain[at];
    }
    let mut boosted =
        boost([&mut residuals, &mut shadow], &columns, searched, &first_squares, problem.budget, random);

    // F = base + sharpness · (additive − base + trust · (start + cuts − additive)).
    let additive = without.scores(&table, searched..count);
    let both: Vec<_> = shadow.scores.chunks(count).flat_map(|scores| &scores[searched..]).copied().collect();
    let (held_out, [trust, sharpness]) =
        weigh_parts(&loss, shape.outputs, &rows[searched..], &base, &additive, &both);
    if t("show", 0.0) > 0.0 {
        eprintln!("trust {trust:.2} sharp {sharpness:.2} cuts {}", boosted.forest.cuts());
    }
    let mut terms = start;
    axpy(1.0, &boosted.constants, &mut terms.base);
    terms.mix(trust, &whole, 1.0 - trust);
    terms.mix(sharpness, &constant, 1.0 - sharpness);
    if trust == 0.0 {
        (boosted.forest, boosted.curvatures) = Default::default();
    }
    boosted.forest.values.iter_mut().for_each(|value| *value *= (trust * sharpness) as f32);

    // The scores of the rows as the whole model now gives them.
    let mut fitted = terms.scores(&table, 0..count);
    for (score, fitted) in fitted.chunks_mut(count).enumerate() {
        let cuts = residuals.scores[score * count..]
            .iter()
            .zip(&scores[score * count..])
            .map(|(after, before)| after - before - boosted.constants[score]);
        fitted.iter_mut().zip(cuts).for_each(|(fitted, cuts)| *fitted += trust * sharpness * cuts);
    }

    residuals.scores = fitted;
    axpy(1.0, &keep_totals(&mut residuals), &mut terms.base);

    let mut ensemble = Ensemble {
        loss,
        additive: terms.to_additive(&table),
        forest: boosted.forest,
        ..Ensemble::blank(shape)
    };
    ensemble.features = columns.into_iter().map(|column| column.feature).collect();
    ensemble.forest.keep_used(&mut ensemble.features);
    if shape.task == Task::Regress {
        for ((curve, column), terms) in
            ensemble.additive.curves.iter_mut().zip(&table.numbers).zip(&whole.curves)
        {
            let ends: Vec<_> = terms.iter().map(|term| trend::at_ends(column, &term.values)).collect();
            curve.trends = (0..2)
                .flat_map(|end| ends.iter().map(move |ends| (t("trend", 1.0) * ends[end]) as f32))
                .collect();
        }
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

/// For each curve and then each factor, whether it may be in the model. A time or a name is often only a label
/// for its row, so it must show that it bears on the target.
fn worth_keeping(table: &Table, terms: &Terms) -> Vec<bool> {
    let least = t("evidence", LEAST_EVIDENCE);
    let curves = table
        .numbers
        .iter()
        .zip(&terms.curves)
        .map(|(column, terms)| !column.is_time || evidence(terms) > least);
    let is_kept = |(column, own): (&Groups, &Vec<Term>)| match column.factor.grouping {
        // Codes say far more than any curve through them does.
        Grouping::Code => {
            let curves = table
                .numbers
                .iter()
                .zip(&terms.curves)
                .filter(|(numbers, _)| numbers.curve.input == column.factor.input);
            evidence(own)
                > curves
                    .map(|(_, terms)| t("codeev", 1.0) * evidence(terms))
                    .fold(t("codemin", 30.0), f64::max)
        }
        Grouping::Level | Grouping::Blank => column.keys <= FEW_LEVELS || evidence(own) > t("levelev", least),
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

/// How far to trust the cuts over the additive part alone, and how far to sharpen the result, by the posterior
/// mode on the rows held out. Also returns the outputs for those.
fn weigh_parts(
    loss: &Loss,
    outputs: usize,
    rows: &[Sample<'_>],
    base: &[f64],
    additive: &[f64],
    both: &[f64],
) -> (Vec<f64>, [f64; 2]) {
    /// Under this trust, the cuts are not worth their bytes.
    const LEAST_TRUST: f64 = 0.15;
    let doubts = [t("doubt", 0.18), t("doubt2", 0.07)];
    let mut weights = [1.0, 1.0];
    if rows.is_empty() {
        return (Vec::new(), weights);
    }
    let (mut residuals, _) = Residuals::new(loss.clone(), outputs, rows);
    let base = |at: usize| base[at / rows.len()];
    let offset = |at: usize, trust: f64| additive[at] - base(at) + trust * (both[at] - additive[at]);
    let score = |residuals: &mut Residuals, [trust, sharpness]: [f64; 2]| {
        residuals
            .scores
            .iter_mut()
            .enumerate()
            .for_each(|(at, score)| *score = base(at) + sharpness * offset(at, trust));
        residuals.refresh();
    };
    for which in [0, 1].repeat(4) {
        score(&mut residuals, weights);
        let (mut slope, mut curvature) =
            ((1.0 - weights[which]) / doubts[which].powi(2), doubts[which].powi(-2));
        for score in 0..residuals.width {
            let precision = residuals.dispersion(score, rows.len()).recip();
            for at in score * rows.len()..(score + 1) * rows.len() {
                let direction =
                    if which == 0 { weights[1] * (both[at] - additive[at]) } else { offset(at, weights[0]) };
                slope += precision * residuals.g[at] * direction;
                curvature += precision * residuals.h[at] * direction * direction;
            }
        }
        let moved = weights[which] + slope / curvature;
        weights[which] = if moved.is_finite() {
            moved.clamp([0.0, 0.5][which], [t("maxtrust", 1.1), 1.5][which])
        } else {
            weights[which]
        };
        if loss.task() == Task::Regress && t("sharpv", 0.0) == 0.0 {
            weights[1] = 1.0;
        }
    }
    weights[0] = if weights[0] < LEAST_TRUST { 0.0 } else { weights[0] };
    score(&mut residuals, weights);
    let mut held_out = vec![0.0; rows.len() * outputs];
    by_row(loss, &residuals.scores, rows.len(), &mut held_out, outputs);
    (held_out, weights)
}

/// Fills `outputs`, row after row, from the `scores` of so many `rows`.
fn by_row(loss: &Loss, scores: &[f64], rows: usize, outputs: &mut [f64], width: usize) {
    let mut own = vec![0.0; scores.len() / rows];
    for (row, outputs) in outputs.chunks_mut(width).enumerate() {
        own.iter_mut().enumerate().for_each(|(score, own)| *own = scores[score * rows + row]);
        loss.outputs(&own, outputs);
    }
}

/// Shifts each score so that the predictions add up to the targets, and returns the shifts.
fn keep_totals(residuals: &mut Residuals) -> Vec<f64> {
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
        residuals.g[rows.clone()].iter().sum::<f64>()
            / (residuals.h[rows].iter().sum::<f64>()
                + 1e-9
                + f64::from(residuals.loss.task() == Task::Classify))
    };
    let shifts: Vec<_> =
        (0..residuals.width).map(shift).map(|shift| if shift.is_finite() { shift } else { 0.0 }).collect();
    for (scores, shift) in residuals.scores.chunks_mut(residuals.rows).zip(&shifts) {
        scores.iter_mut().for_each(|score| *score += shift);
    }
    residuals.refresh();
    shifts
}
