//! The part that predicts.

use learner::cells::is_rare_level;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Description, Error, Model, Predictor, Sample, Shape, Task, Writer};
use linalg_core::{vectorised, with_byte_scratch, with_scratch};

use super::additive::{Additive, Curve, Factor, Grouping, REACH_STEP};
use super::forest::{Bins, Feature, Forest, LANES, Lanes, MOST_FEATURES, add_leaves, signed};
use super::loss::{Link, Loss, Residuals};

/// Weights are rounded to this share of the errors' deviation, and at most to this much of a logarithm. Most then take a
/// byte, and the rounding of 400 trees adds under a thousandth to the loss.
const VALUE_STEP: f64 = 1.0 / 512.0;
const CLASS_STEP: f32 = 1.0 / 256.0;
/// Single precision holds whole numbers of steps, up to some hundreds, only if a step is at least this.
const FINEST_STEP: f64 = 1.0 / 65_536.0;

/// An additive part and a forest, whose scores add up.
///
/// It gives the value of each target, or the logarithm of each class's probability.
#[derive(Debug, Clone, PartialEq)]
pub struct Ensemble {
    pub(super) shape: Shape,
    /// Whether NaN is a blank, and not a mistake.
    pub(super) takes_blanks: bool,
    /// How scores become outputs.
    pub loss: Loss,
    /// The curves and factors.
    pub additive: Additive,
    /// What the cuts ask of a row.
    pub features: Vec<Feature>,
    /// The cuts.
    pub forest: Forest,
    /// For values, the logarithm of each one's spread. Its inputs are the outputs, and then the row.
    pub noise: Additive,
    /// For each score, the power of two that its weights are multiples of in a model.
    pub(super) steps: Vec<f32>,
    /// In a model that has just been handed over, each level that it tells apart on few rows, after its input.
    pub(super) scarce: Vec<(usize, i64)>,
}

impl Ensemble {
    /// One that knows nothing.
    pub(super) fn blank(shape: Shape) -> Self {
        let (loss, noise) = match shape.task {
            Task::Classify => (Loss::Classes { pinned: shape.outputs <= 2 }, 0),
            Task::Regress => {
                (Loss::Values(vec![Link::Identity { origin: 0.0, unit: 1.0 }; shape.outputs]), shape.outputs)
            }
        };
        let (width, zeros) =
            (loss.width(shape.outputs), |width| Additive { base: vec![0.0; width], ..Additive::default() });
        let (features, forest, steps) = (Vec::new(), Forest::default(), vec![CLASS_STEP; width]);
        Self {
            shape,
            takes_blanks: false,
            loss,
            additive: zeros(width),
            features,
            forest,
            noise: zeros(noise),
            scarce: Vec::new(),
            steps,
        }
    }

    /// The most spans by which a row lies beyond all earlier ones, on any curve that has trends.
    pub fn beyond_reach(&self, x: &[f64]) -> f64 {
        let curves =
            self.additive.curves.iter().filter(|curve| !curve.trends.is_empty() && curve.input < x.len());
        let excess = |curve: &Curve| {
            curve.beyond(curve.read(x)).map(|(end, spans)| spans - f64::from(curve.reach[end]) * REACH_STEP)
        };
        curves.filter_map(excess).fold(0.0, f64::max)
    }

    /// Each input that a prediction or its spread reads, once or more.
    pub fn inputs_used(&self) -> impl Iterator<Item = usize> {
        let inputs = |additive: &Additive| {
            Vec::from_iter(
                additive
                    .curves
                    .iter()
                    .map(|curve| curve.input)
                    .chain(additive.factors.iter().map(|factor| factor.input)),
            )
        };
        let noise = inputs(&self.noise).into_iter().filter_map(|input| input.checked_sub(self.shape.outputs));
        inputs(&self.additive).into_iter().chain(noise)
    }

    fn level_factors(&mut self) -> impl Iterator<Item = (usize, &mut Factor)> {
        let noise = self
            .noise
            .factors
            .iter_mut()
            .filter_map(|factor| Some((factor.input.checked_sub(self.shape.outputs)?, factor)));
        let all = self.additive.factors.iter_mut().map(|factor| (factor.input, factor)).chain(noise);
        all.filter(|(_, factor)| factor.grouping == Grouping::Level)
    }

    /// Hands `visit` each input of levels, once or more, with levels that it tells apart.
    pub fn visit_levels(&mut self, mut visit: impl FnMut(usize, &[usize])) {
        for (input, factor) in self.level_factors() {
            visit(
                input,
                &Vec::from_iter(factor.slots.iter().filter_map(|&(key, _)| usize::try_from(key).ok())),
            );
        }
    }

    /// Pools the levels that are rare, or do not exist, in columns that have so many `levels` each. A learner may have seen only some of those.
    pub fn pool_rare_levels(&mut self, levels: impl Fn(usize) -> usize) {
        let scarce = core::mem::take(&mut self.scarce);
        self.pool(|_, factor, key, _| {
            let levels = levels(factor.input);
            factor.grouping == Grouping::Level
                && (key >= levels as i64
                    || (is_rare_level(1, levels) && scarce.contains(&(factor.input, key))))
        });
        let targets = self.shape.outputs;
        self.noise.factors.retain(|factor| {
            factor.grouping != Grouping::Level
                || factor
                    .input
                    .checked_sub(targets)
                    .is_some_and(|input| factor.slots.iter().all(|&(key, _)| key < levels(input) as i64))
        });
    }

    /// Moves into slot 0 each key for which `is_pooled`, given the factor's position, the factor, the key and its slot.
    pub(super) fn pool(&mut self, is_pooled: impl Fn(usize, &Factor, i64, usize) -> bool) {
        let width = self.width();
        for (index, factor) in self.additive.factors.iter_mut().enumerate() {
            let kept: Vec<_> = factor
                .slots
                .iter()
                .copied()
                .filter(|&(key, slot)| !is_pooled(index, factor, key, slot as usize))
                .collect();
            let slots: Vec<_> = [0].into_iter().chain(kept.iter().map(|&(_, slot)| slot as usize)).collect();
            factor.slots = kept.into_iter().map(|(key, _)| key).zip(1..).collect();
            factor.values =
                slots.iter().flat_map(|slot| &factor.values[slot * width..][..width]).copied().collect();
            for feature in &mut self.features {
                if let Feature::Group { factor, bins } = feature
                    && *factor == index
                {
                    *bins = slots.iter().map(|&slot| *bins.get(slot).unwrap_or(&bins[0])).collect();
                }
            }
        }
    }

    /// Gives each level of each input the `new` number that it has, if any. The new numbers keep their order.
    pub fn renumber_levels(&mut self, new: impl Fn(usize, usize) -> Option<usize>) {
        for (input, factor) in self.level_factors() {
            for (key, _) in &mut factor.slots {
                *key = usize::try_from(*key)
                    .ok()
                    .and_then(|level| new(input, level))
                    .map_or(*key, |level| level as i64);
            }
        }
    }

    pub(super) fn width(&self) -> usize {
        self.additive.base.len()
    }

    pub(super) fn set_steps(&mut self, residuals: &Residuals) {
        let step = |score| {
            (VALUE_STEP * residuals.dispersion(score, residuals.rows).sqrt())
                .clamp(FINEST_STEP, 1.0)
                .log2()
                .floor()
                .exp2() as f32
        };
        self.steps = (0..self.width())
            .map(|score| match &self.loss {
                Loss::Values(links) if matches!(links[score], Link::Identity { .. }) => step(score),
                Loss::Values(_) => step(score).min(CLASS_STEP),
                Loss::Classes { .. } => CLASS_STEP,
            })
            .collect();
    }

    /// Rounds every weight to its step.
    pub(super) fn round(&mut self) {
        let round = |weights: &mut Vec<f32>, steps: &[f32]| {
            for (weight, step) in weights.iter_mut().zip(steps.iter().cycle()) {
                *weight = super::saved::whole(*weight, *step) as f32 * step;
            }
        };
        self.additive
            .weights()
            .chain([&mut self.forest.values])
            .for_each(|weights| round(weights, &self.steps));
        self.noise.weights().for_each(|weights| round(weights, &[super::saved::NOISE_STEP]));
    }

    /// Refuses inputs that are too few or many, or are not finite and not blanks, or are over `limit`.
    pub(super) fn check_inputs(&self, x: &[f64], limit: f64) -> Result<(), Error> {
        if x.len() != self.shape.inputs {
            return Err(Error::InputLength { expected: self.shape.inputs, found: x.len() });
        }
        let is_bad = |value: &f64| (value.abs() > limit) | (value.is_nan() & !self.takes_blanks);
        // A fold is vectorised, where a search is not.
        match x
            .iter()
            .fold(false, |any, value| any | is_bad(value))
            .then(|| x.iter().position(is_bad))
            .flatten()
        {
            None => Ok(()),
            Some(index) if x[index].is_finite() => Err(Error::HugeValue { value: x[index] }),
            Some(index) => Err(Error::NonFiniteInput { index, value: x[index] }),
        }
    }

    /// As [`Shape::check`], but for blanks.
    pub(super) fn check(&self, sample: Sample<'_>) -> Result<(), Error> {
        self.check_inputs(sample.x, learner::MAX_INPUT)?;
        Shape { inputs: 0, ..self.shape }.check(Sample { x: &[], ..sample })
    }

    fn check_query(&self, x: &[f64], outputs: &[f64], expected: usize) -> Result<(), Error> {
        self.check_inputs(x, f64::MAX)?;
        Shape { inputs: 0, outputs: expected, ..self.shape }.check_query(&[], outputs)
    }

    /// Writes the additive scores and the row's `places`, and returns its bins.
    #[inline]
    fn read(&self, x: &[f64], scores: &mut [f64], places: &mut [f64]) -> Bins {
        self.additive.score(x, scores, places);
        let mut bins = [0; MOST_FEATURES];
        bins.iter_mut()
            .zip(&self.features)
            .for_each(|(bin, feature)| *bin = feature.bin(&self.additive, x, |term| places[term]));
        bins
    }

    /// Writes the scores and the row's `places`, and hands `visit` each of its leaves.
    #[inline]
    pub(super) fn score(
        &self,
        x: &[f64],
        scores: &mut [f64],
        places: &mut [f64],
        mut visit: impl FnMut(usize),
    ) {
        let (bins, values) = (self.read(x, scores, places), &self.forest.values);
        if let [score] = scores {
            let mut sum = 0.0;
            self.forest.walk(&bins, |leaf| {
                sum += f64::from(values[leaf]);
                visit(leaf);
            });
            *score += sum;
        } else {
            self.forest.walk(&bins, |leaf| {
                let values = &values[leaf * scores.len()..];
                scores.iter_mut().zip(values).for_each(|(score, &value)| *score += f64::from(value));
                visit(leaf);
            });
        }
    }

    /// As [`Ensemble::score`] for 1 to [`LANES`] rows, of at least one score. It hands over each tree's leaves.
    pub(super) fn score_together(
        &self,
        rows: &[&[f64]],
        scores: &mut [f64],
        places: &mut [f64],
        mut visit_leaves: impl FnMut(&Lanes),
    ) {
        let width = self.width();
        self.additive.score_together(rows, scores, places);
        with_scratch(scores.len(), |sums| {
            with_byte_scratch(LANES * self.features.len(), |bins| {
                let bins = bins.as_chunks_mut().0;
                for (bins, feature) in bins.iter_mut().zip(&self.features) {
                    for (lane, (bin, x)) in bins.iter_mut().zip(rows).enumerate() {
                        *bin =
                            signed(feature.bin(&self.additive, x, |term| places[term * rows.len() + lane]));
                    }
                }
                vectorised(
                    #[inline(always)]
                    || {
                        self.forest.route(
                            bins,
                            #[inline(always)]
                            |first, leaves| {
                                add_leaves(&self.forest.values[first * width..], leaves, width, sums);
                                visit_leaves(leaves);
                            },
                        )
                    },
                );
                scores.iter_mut().zip(sums).for_each(|(score, sum)| *score += *sum);
            })
        });
    }

    /// As [`Predictor::predict_batch`], for rows that lie anywhere.
    pub fn predict_each<'a>(
        &self,
        mut rows: impl ExactSizeIterator<Item = &'a [f64]>,
        outputs: &mut [f64],
    ) -> Result<(), Error> {
        /// Fewer rows are walked one by one.
        const FEWEST_TOGETHER: usize = 16;
        let (width, each) = (self.width(), self.shape.outputs.max(1));
        Shape { inputs: 0, outputs: rows.len() * self.shape.outputs, ..self.shape }
            .check_query(&[], outputs)?;
        for outputs in outputs.chunks_mut(LANES * each) {
            let count = outputs.len() / each;
            if count < FEWEST_TOGETHER || width == 0 {
                outputs
                    .chunks_mut(each)
                    .zip(&mut rows)
                    .try_for_each(|(outputs, x)| self.predict(x, outputs))?;
                continue;
            }
            let xs: [&[f64]; LANES] = core::array::from_fn(|_| rows.next().unwrap_or_default());
            xs[..count].iter().try_for_each(|x| self.check_inputs(x, f64::MAX))?;
            with_scratch(count * (width + self.additive.terms()), |scratch| {
                let (scores, places) = scratch.split_at_mut(count * width);
                self.score_together(&xs[..count], scores, places, |_| {});
                scores
                    .chunks(width)
                    .zip(outputs.chunks_mut(each))
                    .for_each(|(scores, outputs)| self.loss.outputs(scores, outputs));
            });
        }
        Ok(())
    }

    /// Drops each curve, and then each factor, that is not `kept`. No feature may read one of those.
    pub(super) fn retain(&mut self, kept: &[bool]) {
        let (curves, factors) = kept.split_at(self.additive.curves.len());
        let renumber =
            |term: &mut usize, kept: &[bool]| *term = kept[..*term].iter().filter(|&&kept| kept).count();
        for feature in &mut self.features {
            match feature {
                Feature::Knot { curve } => renumber(curve, curves),
                Feature::Group { factor, .. } => renumber(factor, factors),
                Feature::Contrast { curves: pair, .. } => {
                    pair.iter_mut().for_each(|curve| renumber(curve, curves))
                }
            }
        }
        super::online::retain(&mut self.additive.curves, curves);
        super::online::retain(&mut self.additive.factors, factors);
    }

    /// Drops the terms that are 0 everywhere, and that no cut reads.
    pub(super) fn drop_idle_terms(&mut self) {
        let Additive { curves, factors, .. } = &self.additive;
        let acts = |weights: &[f32]| weights.iter().any(|&weight| weight != 0.0);
        let curves_kept = curves.iter().map(|curve| acts(&curve.values) || acts(&curve.trends));
        let mut kept: Vec<_> = curves_kept.chain(factors.iter().map(|factor| acts(&factor.values))).collect();
        for feature in &self.features {
            match feature {
                Feature::Knot { curve } => kept[*curve] = true,
                Feature::Group { factor, .. } => kept[curves.len() + factor] = true,
                Feature::Contrast { curves, .. } => curves.iter().for_each(|&curve| kept[curve] = true),
            }
        }
        self.retain(&kept);
    }

    /// Adds a class whose score is `level` everywhere.
    pub(super) fn add_class(&mut self, level: f32) {
        let width = self.width();
        self.shape.outputs += 1;
        if self.loss.width(self.shape.outputs) > width {
            let base = [&self.additive.base[..], &[level]].concat();
            self.additive
                .weights()
                .chain([&mut self.forest.values])
                .for_each(|weights| widen(weights, width, 0.0));
            self.additive.base = base;
            self.steps.push(CLASS_STEP);
        }
    }
}

/// Puts `value` after every `width` weights.
pub(super) fn widen(weights: &mut Vec<f32>, width: usize, value: f32) {
    *weights =
        weights.chunks(width.max(1)).flat_map(|scores| scores.iter().copied().chain([value])).collect();
    weights.shrink_to_fit();
}

impl Predictor for Ensemble {
    fn shape(&self) -> Shape {
        self.shape
    }

    /// The cuts.
    fn units(&self) -> usize {
        self.forest.cuts()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.check_query(x, outputs, self.shape.outputs)?;
        with_scratch(self.width() + self.additive.terms(), |scratch| {
            let (scores, places) = scratch.split_at_mut(self.width());
            self.score(x, scores, places, |_| {});
            self.loss.outputs(scores, outputs);
        });
        Ok(())
    }

    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.predict_each(xs.chunks(self.shape.inputs), outputs)
    }

    fn sharpness(&self) -> Option<f64> {
        Some(1.0)
    }

    fn spreads(&self, x: &[f64], outputs: &[f64], spreads: &mut [f64]) -> Result<(), Error> {
        /// The bound on a spread's logarithm.
        const WIDEST: f64 = 250.0;
        self.check_query(x, outputs, self.shape.outputs)?;
        self.check_query(x, spreads, self.noise.base.len())?;
        with_scratch(outputs.len() + x.len() + self.noise.terms(), |scratch| {
            let (inputs, places) = scratch.split_at_mut(outputs.len() + x.len());
            inputs.iter_mut().zip(outputs.iter().chain(x)).for_each(|(input, &value)| *input = value);
            self.noise.score(inputs, spreads, places);
        });
        spreads.iter_mut().for_each(|spread| *spread = spread.clamp(-WIDEST, WIDEST).exp());
        Ok(())
    }
}

impl Model for Ensemble {
    /// It has no network. Its own fields say all.
    fn describe(&self) -> Description {
        Description::default()
    }

    fn has_other_parts(&self) -> bool {
        true
    }

    /// 1 for each cut that moves the row, and otherwise 0.
    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        self.check_query(x, firings, self.units())?;
        let bins = self.read(x, &mut vec![0.0; self.width()], &mut vec![0.0; self.additive.terms()]);
        let mut firings = firings.iter_mut();
        for (cuts, _) in self.forest.trees() {
            (1..).zip(cuts).zip(&mut firings).fold(0, |leaf, ((new, cut), firing)| {
                let moves = leaf == cut.leaf && bins[usize::from(cut.feature)] > cut.bin;
                *firing = moves.into();
                if moves { new } else { leaf }
            });
        }
        Ok(())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.write(to, super::saved::Precision::Steps);
    }
}
