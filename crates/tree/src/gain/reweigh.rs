//! Moving a model's weights towards their best on more rows, from sums that add across shards.
//!
//! Each weight's own Newton step is `d = Σ g φ / (Σ h φ² + λ)`. Taken together those overshoot, so the curves', the
//! factors' and the leaves' steps each get a length. The three minimise the loss, whose slope along them the sums give
//! exactly, and whose curvature a sample of the rows gives well enough.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Sample, Task, Writer};
use linalg_core::dense::lu_solve;
use linalg_core::kernels::axpy;

use super::ensemble::Ensemble;

/// λ. A weight that few rows touch stays near where the fit put it.
const RIDGE: f64 = 20.0;
/// The curves with the constant, the factors, and the leaves.
const PARTS: usize = 3;
/// With fewer sampled rows than this, the steps are averaged instead, which cannot overshoot.
const FEWEST_SAMPLED: usize = 100;

/// The sums of one pass over some rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Reweighing {
    /// `Σ g φ` and `Σ h φ²` for each weight: the constant's, the curves', the factors' and the leaves'.
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
    /// `Σ h` is the constant's curvature, and this is `Σ g²`.
    squares: f64,
}

impl Ensemble {
    fn lists(&mut self) -> impl Iterator<Item = (usize, &mut Vec<f32>)> {
        let curves = self.additive.curves.iter_mut().map(|curve| (0, &mut curve.values));
        let factors = self.additive.factors.iter_mut().map(|factor| (1, &mut factor.values));
        [(0, &mut self.additive.base)]
            .into_iter()
            .chain(curves)
            .chain(factors)
            .chain([(2, &mut self.forest.values)])
    }

    /// Hands `visit` the part, the first weight and φ of each group of scores that a row touches, and the row's g and h.
    fn touch(
        &self,
        sample: Sample<'_>,
        mut visit: impl FnMut(usize, usize, f64, &[f64], &[f64]),
    ) -> Result<(), Error> {
        self.check(sample)?;
        let width = self.width();
        if width == 0 {
            return Ok(());
        }
        let ([mut scores, mut g, mut h], mut places, mut leaves) =
            ([(); 3].map(|()| vec![0.0; width]), vec![0.0; self.additive.terms()], Vec::new());
        self.score(sample.x, &mut scores, &mut places, |leaf| leaves.push(leaf));
        let targets: Vec<_> = (0..width).map(|score| self.loss.target(sample.y, score)).collect();
        self.loss.derivatives(&targets, &[sample.weight], &scores, &mut g, &mut h);
        let mut visit = |part, first, share| visit(part, first, share, &g, &h);
        let (mut start, (places, slots)) = (width, places.split_at(self.additive.curves.len()));
        visit(0, 0, 1.0);
        for (curve, place) in self.additive.curves.iter().zip(places) {
            let knot = (*place as usize).min(curve.knots.len() - 2);
            visit(0, start + knot * width, 1.0 - (place - knot as f64));
            visit(0, start + (knot + 1) * width, place - knot as f64);
            start += curve.values.len();
        }
        for (factor, &slot) in self.additive.factors.iter().zip(slots) {
            visit(1, start + slot as usize * width, 1.0);
            start += factor.values.len();
        }
        leaves.into_iter().for_each(|leaf| visit(2, start + leaf * width, 1.0));
        Ok(())
    }
}

impl Reweighing {
    /// Empty sums for a model. Every other method takes the same model.
    pub fn new(model: &Ensemble) -> Self {
        let zeros = vec![0.0; model.clone().lists().map(|(_, list)| list.len()).sum()];
        Self { slopes: zeros.clone(), curvatures: zeros, squares: 0.0 }
    }

    /// Adds a row.
    pub fn learn(&mut self, model: &Ensemble, sample: Sample<'_>) -> Result<(), Error> {
        model.touch(sample, |_, first, share, g, h| {
            let sums = self.slopes.iter_mut().zip(&mut self.curvatures).skip(first);
            for ((slope, curvature), (g, h)) in sums.zip(g.iter().zip(h)) {
                (*slope, *curvature) = (*slope + share * g, *curvature + share * share * h);
                self.squares += if first == 0 { g * g } else { 0.0 };
            }
        })
    }

    /// Adds the sums of other rows.
    pub fn merge(&mut self, other: &Self) {
        axpy(1.0, &other.slopes, &mut self.slopes);
        axpy(1.0, &other.curvatures, &mut self.curvatures);
        self.squares += other.squares;
    }

    /// The model after one step, and about the share of the loss that this removes. `sampled` are a fair sample of the rows.
    pub fn step(&self, model: &Ensemble, sampled: &[Sample<'_>]) -> Result<(Ensemble, f64), Error> {
        let (mut moved, width) = (model.clone(), model.width());
        let longest = (0..width).map(|score| model.loss.longest_step(score)).cycle();
        let steps: Vec<_> = self
            .slopes
            .iter()
            .zip(&self.curvatures)
            .zip(longest)
            .map(|((g, h), longest)| (g / (h + RIDGE)).clamp(-longest, longest))
            .collect();
        let parts: Vec<_> =
            moved.lists().flat_map(|(part, list)| core::iter::repeat_n(part, list.len())).collect();
        let mut slopes = vec![[0.0; PARTS]; width];
        (0..steps.len()).for_each(|at| slopes[at % width][parts[at]] += steps[at] * self.slopes[at]);

        let (mut curvatures, mut totals) = (vec![[0.0; PARTS * PARTS]; width], vec![0.0; width]);
        for &sample in sampled {
            let mut moves = vec![([0.0; PARTS], 0.0); width];
            model.touch(sample, |part, first, share, _, h| {
                for ((moves, own), (step, &h)) in moves.iter_mut().zip(steps[first..].iter().zip(h)) {
                    (moves[part], *own) = (moves[part] + share * step, h);
                }
            })?;
            for ((curvatures, total), (moves, h)) in curvatures.iter_mut().zip(&mut totals).zip(moves) {
                curvatures
                    .iter_mut()
                    .enumerate()
                    .for_each(|(at, sum)| *sum += h * moves[at / PARTS] * moves[at % PARTS]);
                *total += h;
            }
        }

        let average = 1.0 / (1 + 2 * model.additive.terms() + model.forest.trees().count()) as f64;
        // The scores of several classes all move at once, and would overshoot together.
        let caution = if model.shape.task == Task::Classify && width > 1 { 0.5 } else { 1.0 };
        let lengths = |score: usize| {
            let (mut system, mut lengths) =
                (curvatures[score].map(|sum| sum * self.curvatures[score] / totals[score]), slopes[score]);
            // No length is then above 1, nor does one hang on a few sampled rows.
            (0..PARTS).for_each(|part| {
                system[part * (PARTS + 1)] =
                    (1.05 * system[part * (PARTS + 1)]).max(slopes[score][part]) + 1e-12
            });
            let is_solved =
                sampled.len() >= FEWEST_SAMPLED && lu_solve(&mut system, PARTS, &mut lengths).is_ok();
            if is_solved && lengths.iter().all(|length| length.is_finite()) {
                lengths.map(|length| caution * length)
            } else {
                [average; PARTS]
            }
        };
        let lengths: Vec<_> = (0..width).map(lengths).collect();
        let weights = moved.lists().flat_map(|(_, list)| list).enumerate();
        weights.for_each(|(at, weight)| *weight += (lengths[at % width][parts[at]] * steps[at]) as f32);
        moved.round();
        let gain: f64 = lengths
            .as_flattened()
            .iter()
            .zip(slopes.as_flattened())
            .map(|(length, slope)| length * slope)
            .sum();
        Ok((moved, gain / self.squares.max(f64::MIN_POSITIVE)))
    }

    /// Writes the sums.
    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("slopes", &self.slopes);
        to.reals("curvatures", &self.curvatures);
        to.real("squares", self.squares);
    }

    /// Reads what [`Reweighing::save`] wrote.
    pub fn load(from: &Reader<'_>, model: &Ensemble) -> Result<Self, Error> {
        let length = Self::new(model).slopes.len();
        Ok(Self {
            slopes: from.reals("slopes", length)?,
            curvatures: from.reals("curvatures", length)?,
            squares: from.real("squares")?,
        })
    }
}
