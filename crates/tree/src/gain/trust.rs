//! How far to believe the cuts, by the rows that were held out.
//!
//! ```text
//! F = base + sharpness · (additive − base + trust · (start + cuts − additive))
//! ```

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Sample, Task};

use super::loss::{Loss, Residuals};

/// For the trust and the sharpness: the scale of a prior around 1, and the bounds.
const DOUBTS: [f64; 2] = [0.18, 0.07];
const BOUNDS: [(f64, f64); 2] = [(0.0, 1.1), (0.5, 1.5)];
/// The prior is Student's t with these degrees of freedom, so that clear evidence overrules it.
const FREEDOM: f64 = 4.0;
/// Under this trust, the cuts are not worth their bytes.
const LEAST_TRUST: f64 = 0.15;
const NEWTON_STEPS: usize = 4;

pub(super) struct Trust {
    pub cuts: f64,
    /// It is 1 for values.
    pub sharpness: f64,
}

impl Trust {
    /// The posterior mode on `rows`, and the outputs for them that it gives. `additive` are their scores under
    /// that part alone, and `both` those under the start and the cuts.
    pub fn fit(
        loss: &Loss,
        outputs: usize,
        rows: &[Sample<'_>],
        base: &[f64],
        additive: &[f64],
        both: &[f64],
    ) -> (Self, Vec<f64>) {
        let mut weights = [1.0; 2];
        if rows.is_empty() {
            return (Self { cuts: 1.0, sharpness: 1.0 }, Vec::new());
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
        for which in [0, 1][..if loss.task() == Task::Classify { 2 } else { 1 }].repeat(NEWTON_STEPS) {
            score(&mut residuals, weights);
            let mut curvature =
                (FREEDOM + 1.0) / (FREEDOM * DOUBTS[which].powi(2) + (1.0 - weights[which]).powi(2));
            let mut slope = (1.0 - weights[which]) * curvature;
            for score in 0..residuals.width {
                let precision = residuals.dispersion(score, rows.len()).recip();
                for at in score * rows.len()..(score + 1) * rows.len() {
                    let direction = if which == 0 {
                        weights[1] * (both[at] - additive[at])
                    } else {
                        offset(at, weights[0])
                    };
                    slope += precision * residuals.g[at] * direction;
                    curvature += precision * residuals.h[at] * direction * direction;
                }
            }
            if (slope / curvature).is_finite() {
                weights[which] = (weights[which] + slope / curvature).clamp(BOUNDS[which].0, BOUNDS[which].1);
            }
        }
        weights[0] = if weights[0] < LEAST_TRUST { 0.0 } else { weights[0] };
        score(&mut residuals, weights);
        let mut held_out = vec![0.0; rows.len() * outputs];
        by_row(loss, &residuals.scores, rows.len(), &mut held_out, outputs);
        (Self { cuts: weights[0], sharpness: weights[1] }, held_out)
    }
}

/// Fills `outputs`, row after row, from the `scores` of so many `rows`.
pub(super) fn by_row(loss: &Loss, scores: &[f64], rows: usize, outputs: &mut [f64], width: usize) {
    let mut own = vec![0.0; scores.len() / rows];
    for (row, outputs) in outputs.chunks_mut(width).enumerate() {
        own.iter_mut().enumerate().for_each(|(score, own)| *own = scores[score * rows + row]);
        loss.outputs(&own, outputs);
    }
}
