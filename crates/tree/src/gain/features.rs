//! Choosing what the cuts may ask of a row, and each row's answers.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::dense::symmetric_eigen;
use linalg_core::kernels::dot;

use super::additive::{Grouping, place};
use super::backfit::{Term, Terms, evidence, slot_sums};
use super::forest::{Feature, MOST_FEATURES, nearest};
use super::knots;
use super::loss::Residuals;
use super::table::{Groups, Table};

/// A column with no more levels than this gets a flag for each. With more, a row's own target would show
/// through its level's effect, so the cuts see that effect as the earlier rows give it.
pub(super) const FEW_LEVELS: usize = 8;
/// The knots of a contrast, or of the levels' effects.
const COARSE_KNOTS: usize = 32;
/// Of the effects on several scores, the cuts see this many principal components.
const COMPONENTS: usize = 2;
/// Two numbers that are correlated within these bounds differ in a way that cuts on either cannot follow.
const CORRELATED: (f64, f64) = (0.5, 0.9995);
/// Correlations and coarse knots are taken on this many rows, and among this many numbers.
const SAMPLE_ROWS: usize = 2000;
const MOST_PAIRED: usize = 200;

/// A feature, with its bin in each row.
pub(super) struct Column {
    pub feature: Feature,
    pub bins: Vec<u8>,
    /// That of the column which it comes from.
    evidence: f64,
}

/// The features of the columns that are `kept`, numbers first. `residuals` are those of the `terms`.
pub(super) fn choose(
    table: &Table,
    terms: &Terms,
    kept: &[bool],
    most_knots: usize,
    residuals: &mut Residuals,
) -> Vec<Column> {
    let (curves, factors) = kept.split_at(table.numbers.len());
    let knots =
        table.numbers.iter().enumerate().filter(|&(curve, _)| curves[curve]).map(|(curve, numbers)| Column {
            feature: Feature::Knot { curve },
            bins: numbers.places.iter().map(|&place| nearest(place.into())).collect(),
            evidence: evidence(&terms.curves[curve]),
        });
    let mut columns: Vec<_> = knots.collect();
    if most_knots >= COARSE_KNOTS {
        columns.extend(contrasts(table, terms, curves));
    }
    for (factor, groups) in table.groups.iter().enumerate().filter(|&(factor, _)| factors[factor]) {
        let (terms, levels) = (&terms.factors[factor], groups.factor.slots.len());
        let column = |by_slot: Vec<u8>, by_row: Option<Vec<u8>>| Column {
            bins: by_row.unwrap_or_else(|| groups.slots.iter().map(|&slot| by_slot[slot as usize]).collect()),
            feature: Feature::Group { factor, bins: by_slot },
            evidence: evidence(terms),
        };
        let is_few = groups.keys <= FEW_LEVELS && groups.factor.grouping != Grouping::Code;
        if is_few {
            // Of two levels, one flag tells both.
            let flagged = 1..=if levels <= 2 { levels.saturating_sub(1) } else { levels };
            columns.extend(
                flagged.map(|flag| column((0..=levels).map(|slot| (slot == flag).into()).collect(), None)),
            );
        }
        if levels > 2 {
            let ranked = ranked_effects(groups, terms, residuals, !is_few);
            columns.extend(ranked.into_iter().map(|(by_slot, by_row)| column(by_slot, Some(by_row))));
        }
    }
    if columns.len() > MOST_FEATURES {
        columns.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        columns.truncate(MOST_FEATURES);
    }
    columns
}

fn coarse_knots(values: &[f64]) -> Option<Vec<f64>> {
    let mut sample: Vec<_> = values.iter().rev().take(SAMPLE_ROWS).map(|value| value + 0.0).collect();
    sample.sort_unstable_by(f64::total_cmp);
    Some(knots::choose(&sample, COARSE_KNOTS)).filter(|knots| knots.len() > 1)
}

fn binned(values: &[f64], knots: &[f64]) -> Vec<u8> {
    values.iter().map(|&value| nearest(place(knots, value))).collect()
}

/// `a − ratio · b` for the most correlated pairs of numbers, as many as there are numbers.
fn contrasts(table: &Table, terms: &Terms, kept: &[bool]) -> Vec<Column> {
    let mut wide: Vec<_> = (0..kept.len())
        .filter(|&curve| kept[curve] && table.numbers[curve].ranks.len() > FEW_LEVELS)
        .collect();
    wide.sort_by(|&a, &b| evidence(&terms.curves[b]).total_cmp(&evidence(&terms.curves[a])));
    wide.truncate(MOST_PAIRED);
    let along = |values: &[f64], place: f32| {
        let knot = (place as usize).min(values.len() - 2);
        values[knot] + (f64::from(place) - knot as f64) * (values[knot + 1] - values[knot])
    };
    // Each number's sample, centred and of length 1, with the length that it had.
    let unit = |&curve: &usize| {
        let numbers = &table.numbers[curve];
        let mut z: Vec<_> =
            numbers.places.iter().take(SAMPLE_ROWS).map(|&place| along(&numbers.lines[0], place)).collect();
        let mean = z.iter().sum::<f64>() / z.len() as f64;
        z.iter_mut().for_each(|z| *z -= mean);
        let length = dot(&z, &z).sqrt();
        z.iter_mut().for_each(|z| *z /= length);
        (z, length * numbers.deviation)
    };
    let units: Vec<_> = wide.iter().map(unit).collect();
    let pairs = (0..wide.len())
        .flat_map(|a| (0..a).map(move |b| (a, b)))
        .map(|(a, b)| (dot(&units[a].0, &units[b].0), a, b));
    let mut pairs: Vec<_> =
        pairs.filter(|pair| (CORRELATED.0..CORRELATED.1).contains(&pair.0.abs())).collect();
    pairs.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let contrast = |&(correlation, a, b): &(f64, usize, usize)| {
        let (curves, ratio) = ([wide[a], wide[b]], (units[a].1 / units[b].1).copysign(correlation));
        let [a, b] = curves.map(|curve| &table.numbers[curve]);
        let difference = |(&x, &y): (&f32, &f32)| along(&a.curve.knots, x) - ratio * along(&b.curve.knots, y);
        let values: Vec<_> = a.places.iter().zip(&b.places).map(difference).collect();
        let knots = coarse_knots(&values).filter(|knots| knots.iter().all(|knot| knot.is_finite()))?;
        let (bins, evidence) = (
            binned(&values, &knots),
            evidence(&terms.curves[curves[0]]).min(evidence(&terms.curves[curves[1]])),
        );
        Some(Column { feature: Feature::Contrast { curves, ratio, knots }, bins, evidence })
    };
    pairs.iter().take(wide.len()).filter_map(contrast).collect()
}

/// The levels binned by their effect, or by its main components if there are several scores: a bin for each
/// slot, and one for each row. If `from_earlier` rows, a row's effect is as those before it give it (Prokhorenkova et al. 2018).
fn ranked_effects(
    groups: &Groups,
    terms: &[Term],
    residuals: &mut Residuals,
    from_earlier: bool,
) -> Vec<(Vec<u8>, Vec<u8>)> {
    let width = terms.len();
    let by_row = |(score, term): (usize, &Term)| -> Vec<f64> {
        if !from_earlier {
            return groups.slots.iter().map(|&slot| term.values[slot as usize]).collect();
        }
        let precision = residuals.dispersion(score, residuals.rows).recip();
        let (g, h, _) = residuals.of(score);
        let (_, mean) = slot_sums(groups, term, g, h, precision);
        let mut sums = vec![(term.variance().recip(), 0.0); term.values.len()];
        let effect = |((&slot, g), h): ((&u32, &f64), &f64)| {
            let (weight, moment) = sums[slot as usize];
            sums[slot as usize] =
                (weight + precision * h, moment + precision * (g + h * (term.values[slot as usize] - mean)));
            moment / weight
        };
        groups.slots.iter().zip(g).zip(h).map(effect).collect()
    };
    let effects: Vec<_> = terms.iter().enumerate().map(by_row).collect();
    let sample = |score: usize| &effects[score][effects[score].len().saturating_sub(SAMPLE_ROWS)..];
    let products: Vec<_> = (0..width * width).map(|at| dot(sample(at / width), sample(at % width))).collect();
    let axes = symmetric_eigen(&products, width).map_or(Vec::new(), |(_, axes)| axes);
    let along = |axis: &[f64]| {
        // The sign of an eigenvector is an accident.
        let sign = axis.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs()))?.signum();
        let project = |lists: &mut dyn Iterator<Item = &Vec<f64>>, length: usize| {
            let mut sums = vec![0.0; length];
            lists
                .zip(axis)
                .for_each(|(list, weight)| linalg_core::kernels::axpy(sign * weight, list, &mut sums));
            sums
        };
        let by_row = project(&mut effects.iter(), groups.slots.len());
        let by_slot = project(&mut terms.iter().map(|term| &term.values), groups.sizes.len());
        coarse_knots(&by_row).map(|knots| (binned(&by_slot, &knots), binned(&by_row, &knots)))
    };
    axes.chunks(width).rev().take(COMPONENTS).filter_map(along).collect()
}

/// Takes each row out of the effects of its own levels, in `scores` that hold this `share` of the `terms`.
pub(super) fn leave_rows_out(
    table: &Table,
    terms: &Terms,
    kept: &[bool],
    residuals: &mut Residuals,
    share: f64,
    scores: &mut [f64],
) {
    let factors =
        table.groups.iter().zip(&terms.factors).zip(&kept[table.numbers.len()..]).filter(|(_, kept)| **kept);
    for ((groups, terms), _) in factors {
        for ((score, term), scores) in terms.iter().enumerate().zip(scores.chunks_mut(residuals.rows)) {
            let (precision, prior) =
                (residuals.dispersion(score, residuals.rows).recip(), term.variance().recip());
            let (g, h, _) = residuals.of(score);
            let (sums, mean) = slot_sums(groups, term, g, h, precision);
            for (((&slot, g), h), score) in groups.slots.iter().zip(g).zip(h).zip(scores) {
                let [weight, moment] = sums[slot as usize];
                let own = precision * (g + h * (term.values[slot as usize] - mean));
                *score += share
                    * ((moment - own) / ((weight - precision * h).max(0.0) + prior)
                        - moment / (weight + prior));
            }
        }
    }
}
