//! Learning a row between fits.
//!
//! Each weight that the row touches has a variance p, and takes its share of one Kalman step:
//!
//! ```text
//! w += p g / (1 + h Σ p)        1/p += h
//! ```

use learner::cells::{FEWEST_TO_SHOW, is_rare_level};
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Sample, Writer};
use linalg_core::with_scratch;

use super::additive::{Factor, Grouping};
use super::backfit::{Term, Terms};
use super::boost::ridge;
use super::ensemble::{Ensemble, widen};
use super::features::FEW_LEVELS;

use super::loss::Residuals;
use super::table::{Groups, Table};

/// A leaf's variance is this share of what its own rows would leave, since many trees share the work.
pub(super) const LEAF_RATE: f64 = 0.025;
/// A new level among a few has at least this prior variance, however alike those few were.
const NEW_LEVEL_VARIANCE: f64 = 0.1;
/// The curves are tilted after this many rows, which spreads the cost of moving every knot.
const TILT_ROWS: usize = 8;

/// What the rows so far have told of each weight.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Online {
    /// The mean weight of the rows that were fitted, and for each score their `Σ h`.
    pub mean_weight: f64,
    pub curvatures: Vec<f64>,
    /// `Σ h` for each weight of the forest.
    pub leaves: Vec<f32>,
    pub levels: Vec<Levels>,
    /// For each curve, the mean and deviation that make its number z.
    pub standards: Vec<f64>,
    /// `Σ g z` for each curve and score, over the rows since the last tilt.
    tilts: Vec<f64>,
    waiting: usize,
    /// The slots that factors may still gain.
    spare_slots: usize,
}

/// For one factor.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Levels {
    /// 1/p for each weight, and for each score of a new slot.
    pub precisions: Vec<f32>,
    prior: Vec<f32>,
    /// The rows of each slot.
    pub sizes: Vec<u32>,
}

impl Online {
    pub fn blank(ensemble: &Ensemble) -> Self {
        Self { mean_weight: 1.0, curvatures: vec![0.0; ensemble.width()], ..Self::default() }
    }

    /// The state after a fit of `terms` to `rows`. The levels that it pooled get slots of their own, as they would have row by row.
    pub fn after(
        ensemble: &mut Ensemble,
        table: &Table,
        terms: &Terms,
        residuals: &mut Residuals,
        rows: &[Sample<'_>],
        leaves: Vec<f32>,
        most_slots: usize,
    ) -> Self {
        let mut spare_slots =
            most_slots.saturating_sub(table.groups.iter().map(|groups| groups.factor.slots.len()).sum());
        let each = ensemble.additive.factors.iter_mut().zip(&table.groups).zip(&terms.factors);
        let levels = each
            .map(|((factor, groups), terms)| {
                Levels::after(factor, groups, terms, residuals, rows, &mut spare_slots)
            })
            .collect();
        Self {
            mean_weight: rows.iter().map(|row| row.weight).sum::<f64>() / rows.len() as f64,
            curvatures: residuals.h.chunks(rows.len()).map(super::loss::sum).collect(),
            leaves,
            levels,
            standards: table.numbers.iter().flat_map(|numbers| [numbers.mean, numbers.deviation]).collect(),
            tilts: vec![0.0; table.numbers.len() * residuals.width],
            waiting: 0,
            spare_slots,
        }
    }

    /// Drops each curve, and then each factor, that is not `kept`.
    pub fn retain(&mut self, ensemble: &mut Ensemble, kept: &[bool]) {
        let (curves, factors) = kept.split_at(ensemble.additive.curves.len());
        self.standards = self
            .standards
            .chunks(2)
            .zip(curves)
            .filter(|(_, kept)| **kept)
            .flat_map(|(pair, _)| pair)
            .copied()
            .collect();
        self.tilts.truncate(self.standards.len() / 2 * ensemble.width());
        retain(&mut self.levels, factors);
        ensemble.retain(kept);
    }

    /// Learns a row, and writes the `outputs` that it gave before that.
    pub fn learn(&mut self, ensemble: &mut Ensemble, sample: Sample<'_>, outputs: &mut [f64]) {
        // With one score, which is the usual case, each loop over the scores compiles away.
        if ensemble.width() == 1 {
            self.learn_as::<true>(ensemble, sample, outputs)
        } else {
            self.learn_as::<false>(ensemble, sample, outputs)
        }
    }

    fn learn_as<const ONE: bool>(
        &mut self,
        ensemble: &mut Ensemble,
        sample: Sample<'_>,
        outputs: &mut [f64],
    ) {
        let (width, curves) = (ensemble.width(), ensemble.additive.curves.len());
        let trees = ensemble.forest.leaves() - ensemble.forest.cuts();
        self.admit_levels(ensemble, sample.x);
        with_scratch(5 * width + ensemble.additive.terms() + trees, |scratch| {
            let width = if ONE { 1 } else { width };
            let (places, rest) = scratch.split_at_mut(ensemble.additive.terms());
            let (leaves, rest) = rest.split_at_mut(trees);
            let ((scores, rest), mut sums) = (rest.split_at_mut(width), [0.0; 1]);
            let (targets, rest) = rest.split_at_mut(width);
            let (g, rest) = rest.split_at_mut(width);
            let (h, rest) = rest.split_at_mut(width);
            let gains = if ONE { &mut sums } else { &mut rest[..width] };
            let mut each = leaves.iter_mut();
            ensemble.score(sample.x, scores, places, |leaf| {
                each.next().into_iter().for_each(|place| *place = f64::from_bits(leaf as u64))
            });
            ensemble.loss.outputs(scores, outputs);
            // Leaves and slots are kept as bits, which cost nothing to read back.
            places[curves..].iter_mut().for_each(|slot| *slot = f64::from_bits(*slot as u64));
            if width == 0 {
                return;
            }
            targets
                .iter_mut()
                .enumerate()
                .for_each(|(score, target)| *target = ensemble.loss.target(sample.y, score));
            ensemble.loss.derivatives(targets, &[sample.weight / self.mean_weight], scores, g, h);

            // First Σ p, and then each score's g / (1 + h Σ p).
            let (rate, ridge) = (LEAF_RATE as f32, ridge(ensemble.shape.task) as f32);
            let weights_of =
                |place: &f64| place.to_bits() as usize * width..(place.to_bits() as usize + 1) * width;
            gains
                .iter_mut()
                .zip(&self.curvatures)
                .for_each(|(sum, curvature)| *sum = (curvature + 1.0).recip());
            for own in leaves.iter().map(weights_of) {
                gains
                    .iter_mut()
                    .zip(&self.leaves[own])
                    .for_each(|(sum, curvature)| *sum += f64::from(rate / (curvature + ridge)));
            }
            for (levels, own) in self.levels.iter().zip(places[curves..].iter().map(weights_of)) {
                gains
                    .iter_mut()
                    .zip(&levels.precisions[own])
                    .for_each(|(sum, precision)| *sum += f64::from(precision.recip()));
            }
            for (score, gain) in gains.iter_mut().enumerate() {
                let longest = ensemble.loss.longest_step(score) / *gain;
                *gain =
                    (g[score] / (1.0 + h[score] * *gain)).clamp(-longest, longest).clamp(-HEAVIEST, HEAVIEST);
                h[score] = h[score].min(HEAVIEST);
                ensemble.additive.base[score] += (*gain / (self.curvatures[score] + 1.0)) as f32;
                self.curvatures[score] += h[score];
            }

            let step = |values: &mut [f32], precisions: &mut [f32], rate: f32, ridge: f32| {
                for ((value, precision), (&gain, &h)) in
                    values.iter_mut().zip(precisions).zip(gains.iter().zip(&*h))
                {
                    *value += gain as f32 * rate / (*precision + ridge);
                    *precision += h as f32;
                }
            };
            for own in leaves.iter().map(weights_of) {
                step(&mut ensemble.forest.values[own.clone()], &mut self.leaves[own], rate, ridge);
            }
            for ((factor, levels), slot) in
                ensemble.additive.factors.iter_mut().zip(&mut self.levels).zip(&places[curves..])
            {
                step(
                    &mut factor.values[weights_of(slot)],
                    &mut levels.precisions[weights_of(slot)],
                    1.0,
                    0.0,
                );
                let size = &mut levels.sizes[slot.to_bits() as usize];
                *size = size.saturating_add(1);
            }
            self.tilt(ensemble, sample.x, gains, h);
        });
    }

    /// Gives each new level of a row a slot, which starts as the pooled one is.
    pub fn admit_levels(&mut self, ensemble: &mut Ensemble, x: &[f64]) {
        for (factor, levels) in ensemble.additive.factors.iter_mut().zip(&mut self.levels) {
            if let Some(key) = factor.grouping.key(x[factor.input]).filter(|_| self.spare_slots > 0)
                && let Err(at) = factor.slots.binary_search_by_key(&key, |&(key, _)| key)
            {
                factor.slots.insert(at, (key, levels.sizes.len() as u32));
                factor.values.extend_from_within(..levels.prior.len());
                levels.precisions.extend(&levels.prior);
                levels.sizes.push(0);
                self.spare_slots -= 1;
            }
        }
    }

    /// Moves each curve's slope, as a linear model would be.
    fn tilt(&mut self, ensemble: &mut Ensemble, x: &[f64], g: &[f64], h: &[f64]) {
        let (curves, standards) = (&mut ensemble.additive.curves, self.standards.as_chunks().0);

        for ((curve, standards), tilts) in
            curves.iter_mut().zip(standards).zip(self.tilts.chunks_mut(g.len()))
        {
            let value = curve.read(x);
            curve.reach_to(value);
            let z = standard(curve.within_knots(value), standards);
            tilts.iter_mut().zip(g).for_each(|(tilt, g)| *tilt += g * z);
        }
        self.waiting = (self.waiting + 1) % TILT_ROWS;
        if self.waiting == 0 {
            // Even if all the numbers are alike, the steps together do not overshoot.
            let caution = (TILT_ROWS * curves.len()) as f64;
            for ((curve, standards), tilts) in
                curves.iter_mut().zip(standards).zip(self.tilts.chunks_mut(g.len()))
            {
                for (score, tilt) in tilts.iter_mut().enumerate() {
                    let slope =
                        core::mem::take(tilt) / (self.curvatures[score] + caution * h[score].max(1.0));
                    let values = curve.values[score..].iter_mut().step_by(g.len());
                    values
                        .zip(&curve.knots)
                        .for_each(|(value, &knot)| *value += (slope * standard(knot, standards)) as f32);
                }
            }
        }
    }

    /// Forgets the leaves that the forest has dropped, and keeps to so many slots.
    pub fn keep_within(&mut self, ensemble: &Ensemble, most_slots: usize) {
        self.spare_slots = self.spare_slots.min(most_slots.saturating_sub(ensemble.additive.slots()));
        self.leaves.truncate(ensemble.forest.values.len());
    }

    /// Follows [`Ensemble::add_class`], from so many scores.
    pub fn add_score(&mut self, width: usize) {
        widen(&mut self.leaves, width, 0.0);
        for levels in &mut self.levels {
            let prior = NEW_LEVEL_VARIANCE.recip() as f32;
            widen(&mut levels.precisions, width, prior);
            levels.prior.push(prior);
        }
        self.curvatures.push(0.0);
        self.tilts = vec![0.0; self.standards.len() / 2 * (width + 1)];
    }

    /// A copy of the ensemble that others may see: rare levels are pooled, and weights rounded.
    pub fn publish(&self, ensemble: &Ensemble) -> Ensemble {
        let (mut model, size) =
            (ensemble.clone(), |index: usize, slot: usize| self.levels[index].sizes[slot] as usize);
        // Codes are always many, though few of them may have slots.
        let keys =
            |factor: &Factor| if factor.grouping == Grouping::Code { usize::MAX } else { factor.slots.len() };
        model.pool(|index, factor, _, slot| is_rare_level(size(index, slot), keys(factor)));
        for (index, factor) in
            ensemble.additive.factors.iter().enumerate().filter(|(_, factor)| !is_rare_level(1, keys(factor)))
        {
            let scarce =
                factor.slots.iter().filter(|&&(_, slot)| size(index, slot as usize) < FEWEST_TO_SHOW);
            model.scarce.extend(scarce.map(|&(key, _)| (factor.input, key)));
        }
        model.round();
        model.drop_idle_terms();
        model
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        let singles = |values: &[f32]| Vec::from_iter(values.iter().map(|&value| f64::from(value)));
        to.real("mean_weight", self.mean_weight);
        to.reals("curvatures", &self.curvatures);
        to.singles("leaves", &singles(&self.leaves));
        to.singles(
            "precisions",
            &self
                .levels
                .iter()
                .flat_map(|levels| singles(&levels.prior).into_iter().chain(singles(&levels.precisions)))
                .collect::<Vec<_>>(),
        );
        to.counts("sizes", self.levels.iter().flat_map(|levels| &levels.sizes).map(|&size| size as usize));
        to.reals("standards", &self.standards);
        to.reals("tilts", &self.tilts);
        to.count("waiting", self.waiting);
        to.count("spare_slots", self.spare_slots);
    }

    pub fn load(from: &Reader<'_>, ensemble: &Ensemble) -> Result<Self, Error> {
        let (width, curves, factors) =
            (ensemble.width(), ensemble.additive.curves.len(), &ensemble.additive.factors);
        let slots: usize = factors.iter().map(|factor| factor.slots.len() + 1).sum();
        let mut precisions = from
            .positives("precisions", (slots + factors.len()) * width)?
            .into_iter()
            .map(|value| value as f32);
        let mut sizes = from.counts("sizes", slots, u32::MAX as usize)?.into_iter().map(|size| size as u32);
        let levels = |factor: &Factor| Levels {
            prior: precisions.by_ref().take(width).collect(),
            precisions: precisions.by_ref().take(factor.values.len()).collect(),
            sizes: sizes.by_ref().take(factor.slots.len() + 1).collect(),
        };
        let (leaves, curvatures) =
            (from.reals("leaves", ensemble.forest.values.len())?, from.reals("curvatures", width)?);
        let standards = from.reals("standards", 2 * curves)?;
        from.ensure("leaves", leaves.iter().chain(&curvatures).all(|&sum| sum >= 0.0), "is negative")?;
        from.ensure("standards", standards.chunks(2).all(|pair| pair[1] > 0.0), "has no spread")?;
        Ok(Self {
            mean_weight: from.positives("mean_weight", 1)?[0],
            curvatures,
            leaves: leaves.into_iter().map(|sum| sum as f32).collect(),
            levels: factors.iter().map(levels).collect(),
            standards,
            tilts: from.reals("tilts", curves * width)?,
            waiting: from.count("waiting", TILT_ROWS - 1)?,
            spare_slots: from.count("spare_slots", u32::MAX as usize)?,
        })
    }
}

/// A curve's z.
#[inline]
pub(super) fn standard(value: f64, &[mean, deviation]: &[f64; 2]) -> f64 {
    ((value - mean) / deviation).clamp(-super::table::FAR, super::table::FAR)
}

/// No g or h of one row counts as more than this, which keeps every weight within single precision.
pub(super) const HEAVIEST: f64 = 1e6;

/// Keeps the items whose entry in `kept` is true.
pub(super) fn retain<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    items.retain(|_| kept.next() == Some(&true));
}

impl Levels {
    fn after(
        factor: &mut Factor,
        groups: &Groups,
        terms: &[Term],
        residuals: &Residuals,
        rows: &[Sample<'_>],
        spare_slots: &mut usize,
    ) -> Self {
        let least = if groups.keys <= FEW_LEVELS { NEW_LEVEL_VARIANCE } else { 0.0 };
        let prior = |(score, term): (usize, &Term)| {
            (residuals.dispersion(score, rows.len()) / term.variance().max(least)) as f32
        };
        let prior: Vec<_> = terms.iter().enumerate().map(prior).collect();
        let (width, mut slots, mut sizes) = (prior.len(), groups.slots.clone(), groups.sizes.clone());

        let pooled =
            (0..rows.len()).filter(|&row| slots[row] == 0 && terms.iter().any(|term| term.values[0] != 0.0));
        let mut pooled: Vec<_> =
            pooled.filter_map(|row| Some((factor.grouping.key(rows[row].x[factor.input])?, row))).collect();
        pooled.sort_unstable();
        for run in pooled.chunk_by(|a, b| a.0 == b.0).take(*spare_slots) {
            run.iter().for_each(|&(_, row)| slots[row] = sizes.len() as u32);
            factor.slots.push((run[0].0, sizes.len() as u32));
            factor.values.extend_from_within(..width);
            sizes.push(run.len() as u32);
            *spare_slots -= 1;
        }
        factor.slots.sort_unstable();

        let (mut precisions, mut moments) = (prior.repeat(sizes.len()), vec![0.0; sizes.len() * width]);
        for (score, (g, h)) in residuals.g.chunks(rows.len()).zip(residuals.h.chunks(rows.len())).enumerate()
        {
            for ((&slot, g), &h) in slots.iter().zip(g).zip(h) {
                precisions[slot as usize * width + score] += h as f32;
                moments[slot as usize * width + score] += g;
            }
        }
        for at in groups.sizes.len() * width..moments.len() {
            let longest = residuals.longest_step(at % width);
            factor.values[at] += (moments[at] / f64::from(precisions[at])).clamp(-longest, longest) as f32;
        }
        Self { precisions, prior, sizes }
    }
}
