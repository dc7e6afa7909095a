//! Learning a block of rows between fits, when a table outgrows the memory.
//!
//! Each weight takes the step that [those rows](super::online) would have given it, had they all been predicted first,
//! but for the leaves' [higher rate](leaf_rate).
//! Steps that are each right may overshoot together, so all are cut by one share α, from the change d in each row's score:
//!
//! ```text
//! 1/p += Σ h        w += α p Σ g        α = min(1, Σ g d / Σ h d²)
//! ```

use learner::Sample;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::kernels::dot;
use linalg_core::{parallel, vectorised};

use super::boost::ridge;
use super::ensemble::Ensemble;
use super::forest::{Forest, LANES, Lanes, add_leaves};
use super::online::{HEAVIEST, LEAF_RATE, Levels, Online, standard};

/// The trees whose leaves one thread sums at a time.
const TREES_TOGETHER: usize = 16;

/// All the trees together move by about this share of the step that a block alone calls for. At 1, rare classes suffer.
const TOGETHER: f64 = 0.5;
/// The leaves' jitter adds at most about this share to the loss.
const NOISE: f64 = 0.005;

/// A level comes in bulk if a block has more of its rows than this, and than there were before. A block is a small
/// share of the rows so far, so chance hardly does that.
const IN_BULK: u32 = 8;

/// Up to [`LANES`] rows, as the ensemble saw them. Each list goes row after row.
struct Part {
    outputs: Vec<f64>,
    /// g and h for each score.
    pairs: Vec<[f64; 2]>,
    /// The z of each curve, and the slot of each factor.
    standards: Vec<f64>,
    slots: Vec<usize>,
    /// This one goes tree after tree.
    leaves: Vec<Lanes>,
    /// For each score, `Σ g z` and `Σ h z²` of each curve in turn, and `Σ g` and `Σ h`.
    moments: Vec<[f64; 2]>,
}

/// The change in each weight, before α.
struct Steps {
    /// For each score, each curve's slope in z, and then the constant.
    lines: Vec<f64>,
    levels: Vec<Vec<f32>>,
    leaves: Vec<f32>,
}

#[inline(always)]
fn add(sum: &mut [f64; 2], pair: [f64; 2]) {
    *sum = [sum[0] + pair[0], sum[1] + pair[1]];
}

impl Online {
    /// Learns `rows` of known classes, and returns the outputs that it gave them before that. There must be a score.
    /// It learns none if they bring a level in bulk, as sorted rows do: every other weight would chase that level's effect.
    pub fn absorb(&mut self, ensemble: &mut Ensemble, rows: &[Sample<'_>]) -> Option<Vec<f64>> {
        rows.iter().for_each(|row| self.admit_levels(ensemble, row.x));
        let parts = parallel::map(rows.chunks(LANES), |rows| self.read(ensemble, rows));
        let is_flooded = |(factor, levels): (usize, &Levels)| {
            let mut counts = vec![0; levels.sizes.len()];
            parts
                .iter()
                .flat_map(|part| part.slots.chunks(self.levels.len()))
                .for_each(|slots| counts[slots[factor]] += 1);
            counts.iter().zip(&levels.sizes).any(|(&count, &before)| count > before.max(IN_BULK))
        };
        if self.levels.iter().enumerate().any(is_flooded) {
            return None;
        }
        let before: f64 = self.curvatures.iter().sum();
        let lines = self.line_steps(&parts);
        let after: f64 = self.curvatures.iter().sum();
        let rate = leaf_rate((after / (after - before)).max(1.0), rows.len(), &ensemble.forest);
        let steps = Steps {
            lines,
            levels: self.level_steps(&parts, ensemble.width()),
            leaves: self.leaf_steps(&parts, ensemble, rate),
        };
        let reaches = parallel::map(&parts, |part| part.reach(&steps, ensemble));
        let [gain, curvature] = [0, 1].map(|at| reaches.iter().map(|reach| reach[at]).sum::<f64>());
        let longest = reaches.iter().map(|reach| reach[2]).fold(1.0, f64::max);
        if gain > 0.0 && curvature > 0.0 {
            self.apply(ensemble, &steps, (gain / curvature).min(longest.recip()));
        }
        for curve in ensemble.additive.curves.iter_mut().filter(|curve| !curve.trends.is_empty()) {
            rows.iter().for_each(|row| curve.reach_to(curve.read(row.x)));
        }
        Some(parts.into_iter().flat_map(|part| part.outputs).collect())
    }

    fn read(&self, ensemble: &Ensemble, rows: &[Sample<'_>]) -> Part {
        let (width, count, curves) = (ensemble.width(), rows.len(), &ensemble.additive.curves);
        let (mut scores, mut places) =
            (vec![0.0; count * width], vec![0.0; count * ensemble.additive.terms()]);
        let mut leaves = Vec::with_capacity(ensemble.forest.leaves() - ensemble.forest.cuts());
        let xs = Vec::from_iter(rows.iter().map(|row| row.x));
        ensemble.score_together(&xs, &mut scores, &mut places, |own| leaves.push(*own));
        let factors = curves.len()..ensemble.additive.terms();
        let slots = (0..count)
            .flat_map(|row| factors.clone().map(move |term| term * count + row))
            .map(|at| places[at] as usize)
            .collect();
        let mut outputs = vec![0.0; count * ensemble.shape.outputs];
        for (scores, outputs) in scores.chunks(width).zip(outputs.chunks_mut(ensemble.shape.outputs)) {
            ensemble.loss.outputs(scores, outputs);
        }

        // The loss takes all the rows for one score, and then for the next.
        let by_score = || (0..width).flat_map(|score| (0..count).map(move |row| (row, score)));
        let (targets, scores): (Vec<_>, Vec<_>) = by_score()
            .map(|(row, score)| (ensemble.loss.target(rows[row].y, score), scores[row * width + score]))
            .unzip();
        let weights = Vec::from_iter(rows.iter().map(|row| row.weight / self.mean_weight));
        let (mut g, mut h, mut pairs) = (scores.clone(), scores.clone(), vec![[0.0; 2]; scores.len()]);
        ensemble.loss.derivatives(&targets, &weights, &scores, &mut g, &mut h);
        for ((row, score), (g, h)) in by_score().zip(g.into_iter().zip(h)) {
            pairs[row * width + score] = [g.clamp(-HEAVIEST, HEAVIEST), h.min(HEAVIEST)];
        }

        let (mut standards, lines) = (Vec::with_capacity(count * (curves.len() + 1)), curves.len() + 1);
        for row in rows {
            let each = curves.iter().zip(self.standards.as_chunks().0);
            standards.extend(each.map(|(curve, own)| standard(curve.within_knots(curve.read(row.x)), own)));
            standards.push(1.0);
        }
        let mut moments = vec![[0.0; 2]; width * lines];
        for (standards, pairs) in standards.chunks(lines).zip(pairs.chunks(width)) {
            for (moments, [g, h]) in moments.chunks_mut(lines).zip(pairs) {
                moments.iter_mut().zip(standards).for_each(|(sum, z)| add(sum, [g * z, h * z * z]));
            }
        }
        Part { outputs, pairs, standards, slots, leaves, moments }
    }

    fn line_steps(&mut self, parts: &[Part]) -> Vec<f64> {
        let lines = self.standards.len() / 2 + 1;
        let mut sums = vec![[0.0; 2]; lines * self.curvatures.len()];
        parts
            .iter()
            .for_each(|part| sums.iter_mut().zip(&part.moments).for_each(|(sum, &pair)| add(sum, pair)));
        let mut steps = Vec::new();
        for (sums, curvature) in sums.chunks(lines).zip(&mut self.curvatures) {
            steps.extend(sums.iter().map(|[g, h]| g / (*curvature + h + 1.0)));
            *curvature += sums[lines - 1][1];
        }
        steps
    }

    fn level_steps(&mut self, parts: &[Part], width: usize) -> Vec<Vec<f32>> {
        let factors = self.levels.len();
        parallel::map(self.levels.iter_mut().enumerate(), |(factor, levels)| {
            let mut sums = vec![[0.0; 2]; levels.precisions.len()];
            for (slots, pairs) in
                parts.iter().flat_map(|part| part.slots.chunks(factors).zip(part.pairs.chunks(width)))
            {
                let slot = slots[factor];
                sums[slot * width..].iter_mut().zip(pairs).for_each(|(sum, &pair)| add(sum, pair));
                levels.sizes[slot] = levels.sizes[slot].saturating_add(1);
            }
            newton_steps(&sums, &mut levels.precisions, 1.0, 0.0)
        })
    }

    fn leaf_steps(&mut self, parts: &[Part], ensemble: &Ensemble, rate: f64) -> Vec<f32> {
        let width = ensemble.width();
        let sizes = Vec::from_iter(ensemble.forest.trees().map(|(_, values)| values.len()).enumerate());
        let sums = parallel::map(sizes.chunks(TREES_TOGETHER), |trees| {
            let starts = Vec::from_iter(
                trees.iter().scan(0, |end, tree| Some(core::mem::replace(end, *end + tree.1))),
            );
            let mut all = vec![[0.0; 2]; trees.iter().map(|tree| tree.1).sum()];
            for part in parts {
                let leaves = &part.leaves[trees[0].0..][..trees.len()];
                // Tree by tree within a row, so that an addition seldom waits for one to the same leaf.
                for (row, pairs) in (0..LANES).zip(part.pairs.chunks(width)) {
                    let places = starts
                        .iter()
                        .zip(leaves)
                        .map(|(start, leaves)| start + usize::from(leaves[row]) * width);
                    match *pairs {
                        [pair] => places.for_each(|at| add(&mut all[at], pair)),
                        _ => places.for_each(|at| {
                            all[at..].iter_mut().zip(pairs).for_each(|(sum, &pair)| add(sum, pair))
                        }),
                    }
                }
            }
            all
        });
        // The prior stays as it is row by row, so a leaf of few rows moves no faster.
        let ridge = ridge(ensemble.shape.task) * rate / LEAF_RATE;
        newton_steps(&sums.concat(), &mut self.leaves, rate as f32, ridge as f32)
    }

    fn apply(&self, ensemble: &mut Ensemble, steps: &Steps, share: f64) {
        let (width, additive) = (ensemble.width(), &mut ensemble.additive);
        for (score, lines) in steps.lines.chunks(additive.curves.len() + 1).enumerate() {
            for ((curve, standards), slope) in
                additive.curves.iter_mut().zip(self.standards.as_chunks().0).zip(lines)
            {
                let values = curve.values[score..].iter_mut().step_by(width);
                values
                    .zip(&curve.knots)
                    .for_each(|(value, &knot)| *value += (share * slope * standard(knot, standards)) as f32);
            }
            additive.base[score] += (share * lines[lines.len() - 1]) as f32;
        }
        let levels = additive.factors.iter_mut().map(|factor| &mut factor.values).zip(&steps.levels);
        for (values, steps) in levels.chain([(&mut ensemble.forest.values, &steps.leaves)]) {
            values.iter_mut().zip(steps).for_each(|(value, step)| *value += share as f32 * step);
        }
    }
}

/// The share of its own Newton step that a leaf takes, after so many `blocks` of so many `rows`. As those grow it can be
/// higher, which lets the leaves learn what only many rows show.
fn leaf_rate(blocks: f64, rows: usize, forest: &Forest) -> f64 {
    let (leaves, trees) = (forest.leaves() as f64, (forest.leaves() - forest.cuts()) as f64);
    (blocks * f64::min(TOGETHER / trees, 2.0 * NOISE * rows as f64 / leaves)).clamp(LEAF_RATE, 1.0)
}

/// Adds each `Σ h` to its precision, and gives `rate · Σ g` over that.
fn newton_steps(sums: &[[f64; 2]], precisions: &mut [f32], rate: f32, ridge: f32) -> Vec<f32> {
    let step = |(&[g, h], precision): (&[f64; 2], &mut f32)| {
        *precision += h as f32;
        rate * g as f32 / (*precision + ridge)
    };
    sums.iter().zip(precisions).map(step).collect()
}

impl Part {
    /// `Σ g d`, `Σ h d²`, and the most that any d is of the longest step that can be trusted.
    fn reach(&self, steps: &Steps, ensemble: &Ensemble) -> [f64; 3] {
        let (width, lines) = (ensemble.width(), ensemble.additive.curves.len() + 1);
        let along = |z| steps.lines.chunks(lines).map(move |slopes| dot(slopes, z));
        let mut changes = Vec::from_iter(self.standards.chunks(lines).flat_map(along));
        for (changes, slots) in changes.chunks_mut(width).zip(self.slots.chunks(steps.levels.len().max(1))) {
            for (steps, slot) in steps.levels.iter().zip(slots) {
                changes
                    .iter_mut()
                    .zip(&steps[slot * width..])
                    .for_each(|(change, &step)| *change += f64::from(step));
            }
        }
        vectorised(
            #[inline(always)]
            || {
                let mut start = 0;
                for ((_, values), leaves) in ensemble.forest.trees().zip(&self.leaves) {
                    add_leaves(&steps.leaves[start..], leaves, width, &mut changes);
                    start += values.len();
                }
            },
        );
        let longest = (0..width).map(|score| ensemble.loss.longest_step(score)).cycle();
        changes.iter().zip(&self.pairs).zip(longest).fold([0.0; 3], |sums, ((d, [g, h]), longest)| {
            [sums[0] + g * d, sums[1] + h * d * d, sums[2].max(d.abs() / longest)]
        })
    }
}
