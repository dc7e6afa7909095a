//! What the scores mean, and the slope and curvature of the loss along each.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Target, Task};
use linalg_core::kernels::{exp, sigmoid};
use serde::Serialize;

/// Scores are cut off at ± this before an exponential.
const FARTHEST: f64 = 30.0;
/// No row's curvature is less, or a sure mistake would call for an endless step.
const LEAST_CURVATURE: f64 = 1e-5;

/// The longest Newton steps. Under an exponential the curvature soon changes; otherwise this only keeps weights finite.
const LONGEST_IN_LOG_ODDS: f64 = 8.0;
const LONGEST_IN_LOGS: f64 = 1.5;
const LONGEST_IN_DEVIATIONS: f64 = 1e6;

/// How a score F gives the value of a target.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "link", rename_all = "snake_case")]
#[allow(missing_docs)] // Each variant documents its fields.
pub enum Link {
    /// `origin + unit · F`, fitted by least squares.
    Identity { origin: f64, unit: f64 },
    /// `origin + unit · exp F`, fitted as a Tweedie variable: its variance goes as this `power` of its mean.
    /// Beyond the `ceiling` c, which no target passed, it goes on along its tangent: `exp c · (1 + F − c)`.
    Log { origin: f64, unit: f64, power: f64, ceiling: f64 },
}

impl Link {
    /// The value for a score.
    pub fn value(self, score: f64) -> f64 {
        match self {
            Self::Identity { origin, unit } => origin + unit * score,
            Self::Log { origin, unit, ceiling, .. } => {
                origin + unit * score.max(-FARTHEST).min(ceiling).exp() * (1.0 + (score - ceiling).max(0.0))
            }
        }
    }

    /// A value less the origin, in units.
    pub(super) fn scaled(self, value: f64) -> f64 {
        let (Self::Identity { origin, unit } | Self::Log { origin, unit, .. }) = self;
        (value - origin) / unit
    }
}

/// The loss of a model.
#[derive(Debug, Clone, PartialEq)]
pub enum Loss {
    /// Log loss, of the softmax of the scores. If the first class is `pinned`, its score is 0 and is not kept.
    #[allow(missing_docs)]
    Classes { pinned: bool },
    /// One link for each target.
    Values(Vec<Link>),
}

impl Loss {
    /// The number of scores that are kept for so many outputs.
    pub(super) fn width(&self, outputs: usize) -> usize {
        outputs.saturating_sub((*self == Self::Classes { pinned: true }).into())
    }

    pub(super) fn task(&self) -> Task {
        if let Self::Values(_) = self { Task::Regress } else { Task::Classify }
    }

    /// Writes the values, or the logarithms of the probabilities.
    pub(super) fn outputs(&self, scores: &[f64], outputs: &mut [f64]) {
        if let Self::Values(links) = self {
            outputs
                .iter_mut()
                .zip(links.iter().zip(scores))
                .for_each(|(output, (link, &f))| *output = link.value(f));
            return;
        }
        let (pinned, kept) = outputs.split_at_mut(outputs.len() - scores.len());
        pinned.fill(0.0);
        kept.copy_from_slice(scores);
        let top = outputs.iter().copied().fold(f64::MIN, f64::max);
        let total = top + outputs.iter().map(|score| (score - top).exp()).sum::<f64>().ln();
        outputs.iter_mut().for_each(|score| *score -= total);
    }

    /// What a score is fitted to: 1 or 0 for a class, or a scaled value.
    pub(super) fn target(&self, y: Target<'_>, score: usize) -> f64 {
        match (self, y) {
            (Self::Values(links), Target::Values(values)) => links[score].scaled(values[score]),
            (Self::Classes { pinned }, Target::Class(class)) => {
                f64::from(class == score + usize::from(*pinned))
            }
            _ => 0.0,
        }
    }

    /// Writes g, which is minus the slope, and the expected curvature h. `weights` has one entry for each
    /// row, and the others have all the rows for one score and then for the next.
    pub(super) fn derivatives(
        &self,
        targets: &[f64],
        weights: &[f64],
        scores: &[f64],
        g: &mut [f64],
        h: &mut [f64],
    ) {
        let rows = weights.len();
        match self {
            Self::Classes { pinned } => {
                h.copy_from_slice(scores);
                if *pinned && scores.len() == rows {
                    sigmoid(h);
                } else {
                    h.iter_mut().for_each(|score| *score = score.clamp(-FARTHEST, FARTHEST));
                    exp(h);
                    let totals = &mut g[..rows];
                    totals.fill((*pinned).into());
                    h.chunks(rows).for_each(|odds| linalg_core::kernels::axpy(1.0, odds, totals));
                    totals.iter_mut().for_each(|total| *total = total.recip());
                    h.chunks_mut(rows).for_each(|odds| {
                        odds.iter_mut().zip(&*totals).for_each(|(odds, share)| *odds *= share)
                    });
                }
                for ((g, h), y) in g.chunks_mut(rows).zip(h.chunks_mut(rows)).zip(targets.chunks(rows)) {
                    for ((g, h), (y, weight)) in g.iter_mut().zip(h).zip(y.iter().zip(weights)) {
                        (*g, *h) = (weight * (y - *h), weight * (*h * (1.0 - *h)).max(LEAST_CURVATURE));
                    }
                }
            }
            Self::Values(links) => {
                let each = g
                    .chunks_mut(rows)
                    .zip(h.chunks_mut(rows))
                    .zip(targets.chunks(rows).zip(scores.chunks(rows)));
                for (link, ((g, h), (y, f))) in links.iter().zip(each) {
                    link.derivatives(y, weights, f, g, h);
                }
            }
        }
    }

    /// The longest step along a score that its curvature can be trusted for.
    pub(super) fn longest_step(&self, score: usize) -> f64 {
        match self {
            Self::Classes { .. } => LONGEST_IN_LOG_ODDS,
            Self::Values(links) if matches!(links[score], Link::Log { .. }) => LONGEST_IN_LOGS,
            Self::Values(_) => LONGEST_IN_DEVIATIONS,
        }
    }

    /// The loss of one row: its log loss, or its squared error in the links' units.
    pub(super) fn of(&self, outputs: &[f64], y: Target<'_>) -> f64 {
        match y {
            Target::Class(class) => outputs.get(class).map_or(FARTHEST, |log| (-log).min(FARTHEST)),
            Target::Values(values) => values.iter().zip(outputs).map(|(y, f)| (y - f).powi(2)).sum(),
        }
    }
}

impl Link {
    fn derivatives(self, targets: &[f64], weights: &[f64], scores: &[f64], g: &mut [f64], h: &mut [f64]) {
        let Self::Log { power, .. } = self else {
            g.iter_mut()
                .zip(targets.iter().zip(scores).zip(weights))
                .for_each(|(g, ((y, f), w))| *g = w * (y - f));
            return h.copy_from_slice(weights);
        };
        // g = y μ^(1 − p) − μ^(2 − p) and h = μ^(2 − p).
        for ((g, h), f) in g.iter_mut().zip(&mut *h).zip(scores) {
            let f = f.clamp(-FARTHEST, FARTHEST);
            (*g, *h) = ((1.0 - power) * f, (2.0 - power) * f);
        }
        exp(g);
        exp(h);
        for ((g, h), (y, weight)) in g.iter_mut().zip(h).zip(targets.iter().zip(weights)) {
            (*g, *h) = (weight * (y * *g - *h), weight * h.max(LEAST_CURVATURE));
        }
    }
}

/// Rows in the middle of a fit: what each score should be, is, and would gain by moving.
#[derive(Clone)]
pub(super) struct Residuals {
    pub loss: Loss,
    pub rows: usize,
    pub width: usize,
    pub weights: Vec<f64>,
    /// These four have all the rows for one score, and then for the next.
    pub targets: Vec<f64>,
    pub scores: Vec<f64>,
    pub g: Vec<f64>,
    pub h: Vec<f64>,
}

impl Residuals {
    /// Starts from the constant scores of least loss, which it also returns.
    pub fn new(loss: Loss, outputs: usize, rows: &[learner::Sample<'_>]) -> (Self, Vec<f64>) {
        let (count, width) = (rows.len(), loss.width(outputs));
        let total: f64 = rows.iter().map(|row| row.weight).sum();
        let weights: Vec<_> = rows.iter().map(|row| row.weight * count as f64 / total).collect();
        let targets: Vec<_> = (0..width)
            .flat_map(|score| rows.iter().map(move |row| (row.y, score)))
            .map(|(y, score)| loss.target(y, score))
            .collect();
        let constant = |(score, targets): (usize, &[f64])| {
            let sum = linalg_core::kernels::dot(targets, &weights);
            // Half a row of each class keeps an unseen one possible.
            match &loss {
                Loss::Classes { pinned: true } => ((sum + 0.5) / (count as f64 - sum + 0.5)).ln(),
                Loss::Classes { pinned: false } => ((sum + 0.5) / count as f64).ln(),
                Loss::Values(links) => match links[score] {
                    Link::Identity { .. } => sum / count as f64,
                    Link::Log { .. } => (sum / count as f64).ln().max(-FARTHEST),
                },
            }
        };
        let base: Vec<_> = targets.chunks(count).enumerate().map(constant).collect();
        let scores: Vec<_> = base.iter().flat_map(|&base| core::iter::repeat_n(base, count)).collect();
        let (g, h) = (scores.clone(), scores.clone());
        let mut residuals = Self { loss, rows: count, width, weights, targets, scores, g, h };
        residuals.refresh();
        (residuals, base)
    }

    /// Brings g and h up to date with the scores.
    pub fn refresh(&mut self) {
        self.loss.derivatives(&self.targets, &self.weights, &self.scores, &mut self.g, &mut self.h);
    }

    /// The g, h and scores of one score.
    pub fn of(&mut self, score: usize) -> (&[f64], &[f64], &mut [f64]) {
        let rows = score * self.rows..(score + 1) * self.rows;
        (&self.g[rows.clone()], &self.h[rows.clone()], &mut self.scores[rows])
    }

    /// φ, the variance of g over h, on the first `rows` rows. For classes it is known to be 1.
    pub fn dispersion(&self, score: usize, rows: usize) -> f64 {
        if self.loss.task() == Task::Classify {
            return 1.0;
        }
        let [g, h] = [&self.g, &self.h].map(|all| &all[score * self.rows..][..rows]);
        (linalg_core::kernels::dot(g, g) / sum(h)).max(1e-12)
    }

    pub fn longest_step(&self, score: usize) -> f64 {
        self.loss.longest_step(score)
    }
}

/// A sum in eight lanes, which is vectorised.
pub(super) fn sum(values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<8>();
    let lanes = groups
        .iter()
        .fold([0.0; 8], |sums: [f64; 8], group| core::array::from_fn(|lane| sums[lane] + group[lane]));
    lanes.iter().chain(rest).sum()
}
