//! Class scores into probabilities: `π = softmax(τ f)`, with the sharpness τ fitted on predictions
//! that did not see their own rows.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, HeldOut, Reader, Writer};

/// The bounds of τ, and its value before any evidence, for scores near ±1.
const SHARPNESS: (f64, f64) = (0.05, 60.0);
const PRIOR: f64 = 2.0;

/// Replaces `scores` by `softmax(sharpness · scores)`.
pub fn softmax(scores: &mut [f64], sharpness: f64) {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = (sharpness * (*score - top)).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// How often to hold out the row of that `number`, so that on average it counts as its `weight` says. The usual weight is 1.
pub fn copies(weight: f64, number: u64) -> usize {
    /// No row may push out many others.
    const MOST: f64 = 50.0;
    (weight + (number as f64 * 0.618_033_988_749_895).fract()).min(MOST) as usize
}

/// The τ of least log loss on `held_out`, whose rows have `classes` scores each.
///
/// As in Platt scaling, each label is softened by one imagined error in the whole set, so that a
/// small set with no mistakes does not give certainty.
pub fn fit_sharpness(held_out: &HeldOut, classes: usize) -> f64 {
    if classes < 2 || held_out.outputs.is_empty() {
        return PRIOR;
    }
    let doubt = 1.0 / (held_out.outputs.len() / classes + 2) as f64;
    let rows = || held_out.outputs.chunks(classes).zip(held_out.targets.chunks(classes));
    let label = |target: f64| if target > 0.0 { 1.0 - doubt } else { doubt / (classes - 1) as f64 };
    let observed: f64 = rows().flat_map(|(f, y)| f.iter().zip(y)).map(|(f, &y)| f * label(y)).sum();
    // The loss is convex in τ, and its slope is the expected score less the observed one.
    bisect(|sharpness| rows().map(|(scores, _)| moments(scores, sharpness).0).sum::<f64>() > observed)
}

/// τ and an offset for each class's score, for `softmax(τ (scores + offsets))`. τ has the least log loss on `held_out`.
/// The offsets bring the mean probabilities of some `typical` rows' scores to the classes' known `frequencies`.
///
/// One temperature cannot make a rare class both as rare as it is and as likely as it is where it is likely.
pub fn fit_with_offsets(held_out: &HeldOut, typical: &[f64], frequencies: &[f64]) -> (f64, Vec<f64>) {
    let classes = frequencies.len().max(1);
    let rows = (held_out.outputs.len() / classes) as f64;
    // An imagined row of each class, which is like any other, keeps a few lucky ones from giving certainty.
    let label = |target: f64| (rows * f64::from(target > 0.0) + 1.0) / (rows + classes as f64);
    let seen: Vec<f64> = (0..classes)
        .map(|class| held_out.targets.iter().skip(class).step_by(classes).map(|&y| label(y) / rows).sum())
        .collect();
    let observed: f64 = held_out.outputs.iter().zip(&held_out.targets).map(|(f, &y)| f * label(y)).sum();
    let sharpness = bisect(|sharpness| match_means(&held_out.outputs, sharpness, &seen).1 > observed);
    (sharpness, match_means(typical, sharpness, frequencies).0)
}

/// The offsets under which rows with these `scores` have the `wanted` mean probabilities, by iterative scaling
/// (Darroch and Ratcliff 1972), and the rows' total expected score then.
fn match_means(scores: &[f64], sharpness: f64, wanted: &[f64]) -> (Vec<f64>, f64) {
    const ROUNDS: usize = 20;
    let (rows, zeros) = (scores.chunks_exact(wanted.len().max(1)), vec![0.0; wanted.len()]);
    let (mut offsets, mut probabilities, mut expected) = (zeros.clone(), zeros.clone(), 0.0);
    for _ in 0..ROUNDS {
        let mut means = zeros.clone();
        expected = 0.0;
        for scores in rows.clone() {
            probabilities
                .iter_mut()
                .zip(scores.iter().zip(&offsets))
                .for_each(|(p, (f, offset))| *p = f + offset);
            softmax(&mut probabilities, sharpness);
            means.iter_mut().zip(&probabilities).for_each(|(mean, p)| *mean += p / rows.len() as f64);
            expected += scores.iter().zip(&probabilities).map(|(f, p)| f * p).sum::<f64>();
        }
        for (offset, (wanted, mean)) in offsets.iter_mut().zip(wanted.iter().zip(means)) {
            *offset += (wanted.max(1e-9) / mean.max(1e-30)).ln() / sharpness;
        }
    }
    (offsets, expected)
}

/// The τ from which on it `is_too_sharp`.
fn bisect(is_too_sharp: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = SHARPNESS;
    for _ in 0..14 {
        let middle = (low * high).sqrt();
        *(if is_too_sharp(middle) { &mut high } else { &mut low }) = middle;
    }
    (low * high).sqrt()
}

/// τ followed on a stream, by one Newton step on the log loss of each prediction.
#[derive(Debug, Clone, PartialEq)]
pub struct RunningSharpness {
    sharpness: f64,
    /// The loss's second derivative, summed over about the last 500 rows.
    curvature: f64,
}

impl Default for RunningSharpness {
    fn default() -> Self {
        Self { sharpness: PRIOR, curvature: 1.0 }
    }
}

impl RunningSharpness {
    /// Goes on from a τ that was fitted to some hundreds of rows.
    pub fn starting_at(sharpness: f64) -> Self {
        Self { sharpness, curvature: 20.0 }
    }

    /// The present τ.
    pub fn value(&self) -> f64 {
        self.sharpness
    }

    /// Learns from `scores` that were given before the true `class` was known.
    pub fn observe(&mut self, scores: &[f64], class: usize) {
        self.observe_weighted(scores, class, 1.0);
    }

    /// The same for a row with a weight, where the usual one is 1.
    pub fn observe_weighted(&mut self, scores: &[f64], class: usize, weight: f64) {
        let (mean, variance) = moments(scores, self.sharpness);
        if let Some(score) = scores.get(class).filter(|_| variance.is_finite()) {
            self.curvature = 0.998 * self.curvature + weight * variance + 0.002;
            let step = (weight * (score - mean) / self.curvature).clamp(-0.25, 0.25);
            self.sharpness = (self.sharpness + step).clamp(SHARPNESS.0, SHARPNESS.1);
        }
    }

    /// Writes the state.
    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("sharpness_and_curvature", &[self.sharpness, self.curvature]);
    }

    /// Reads what [`RunningSharpness::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let values = from.positives("sharpness_and_curvature", 2)?;
        Ok(Self { sharpness: values[0], curvature: values[1] })
    }
}

/// The mean and variance of the scores under their own softmax.
fn moments(scores: &[f64], sharpness: f64) -> (f64, f64) {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
    for gap in scores.iter().map(|score| score - top) {
        let share = (sharpness * gap).exp();
        total += share;
        first += share * gap;
        second += share * gap * gap;
    }
    (top + first / total, (second / total - (first / total).powi(2)).max(0.0))
}

#[cfg(test)]
mod tests {
    use learner::{Random, Target};

    use super::*;

    #[test]
    fn both_fits_recover_the_sharpness_that_drew_the_labels() {
        let mut random = Random::new(1);
        let (mut held_out, mut running) = (HeldOut::default(), RunningSharpness::default());
        for _ in 0..5000 {
            let scores = [(); 3].map(|()| random.between(-1.0, 1.0));
            let odds = scores.map(|score| (4.0 * score).exp());
            let draw = random.unit() * odds.iter().sum::<f64>();
            let class = usize::from(draw > odds[0]) + usize::from(draw > odds[0] + odds[1]);
            running.observe(&scores, class);
            held_out.outputs.extend(scores);
            held_out.targets.extend((0..3).map(|output| Target::Class(class).coded(output)));
        }
        assert!((fit_sharpness(&held_out, 3) - 4.0).abs() < 0.2);
        assert!((running.value() - 4.0).abs() < 0.6);
    }

    #[test]
    fn a_few_right_answers_do_not_give_certainty() {
        let scores = [1.0, -1.0, -1.0, 1.0].repeat(4);
        let mut probabilities = [1.0, -1.0];
        softmax(&mut probabilities, fit_sharpness(&HeldOut { outputs: scores.clone(), targets: scores }, 2));
        assert!((probabilities[0] - 0.9).abs() < 1e-3, "the rule of succession gives 9 in 10");
    }
}
